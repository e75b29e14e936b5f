use std::io;
use std::process::ExitCode;

use super::output::{print, remark};
use crate::config::{ConfigError, KeyError};
use crate::daemon::DaemonError;
use crate::gateway::EmbeddingError;
use crate::message::{BadName, MessageId, Name};
use crate::sandbox::SandboxError;
use crate::store::{Refusal, StoreError};
use crate::supervisor::Failure;
use crate::ui::UiError;
use crate::view::{Line, STRONG, TROUBLE};

pub type Result<T = (), E = CliError> = std::result::Result<T, E>;

// From sysexits.h.
const USAGE: u8 = 64;
const BAD_DATA: u8 = 65;
const NO_SUCH_NAME: u8 = 67;
const UNAVAILABLE: u8 = 69;
const CANNOT_CREATE: u8 = 73;
const IO_ERROR: u8 = 74;
const TRY_AGAIN: u8 = 75;
const NOT_PERMITTED: u8 = 77;
const BAD_CONFIGURATION: u8 = 78;

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error(transparent)]
    Usage(#[from] clap::Error),
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    BadData(String),
    #[error(transparent)]
    BadName(#[from] BadName),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Daemon(#[from] DaemonError),
    #[error(transparent)]
    Embedding(#[from] EmbeddingError),
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    #[error(
        "verger does not run agents as root, because their containers would not be rootless. Make an ordinary user \
         (`useradd -m NAME && loginctl enable-linger NAME`) and run it as that user"
    )]
    Root,
    #[error("there are no agents yet; `verger new NAME` makes one")]
    NoAgents,
    #[error("the board is off; put `board = true` at the top of {}", .0.display())]
    NoBoard(std::path::PathBuf),
    #[error("the name `{0}` is taken; choose another")]
    NameTaken(Name),
    #[error(
        "your account has no systemd manager running. `sudo loginctl enable-linger $USER` starts one; then log in again. Without it, use `verger start`"
    )]
    NoSystemd,
    #[error("{0} did not start: {1}")]
    DidNotStart(Name, String),
    #[error("no reply yet; `verger trace {0}` shows how far the message has come")]
    NoReplyYet(MessageId),
    #[error("{0}")]
    NoReply(String),
    #[error("the new image does not work, so agents keep the one they have: {0}")]
    BadImage(String),
    #[error("no build has replaced {0}, so there is nothing to go back to")]
    NoPreviousImage(String),
    #[error("this needs a terminal")]
    NoTerminal(&'static str),
    #[error("cannot listen on port {port}: {cause}")]
    Port { port: u16, cause: io::Error },
    #[error("nothing was removed")]
    NotConfirmed,
    #[error("the demo did not finish: {0}")]
    Demo(String),
    #[error("files with mistakes: {0}")]
    ChecksFailed(usize),
    #[error("checks that failed: {0}")]
    Unhealthy(usize),
    /// A command in `verger shell` ended so, and has said why itself.
    #[error("the command exited with code {0}")]
    CommandFailed(u8),
    /// Whoever reads the output has closed it, as `head` does.
    #[error("the output is closed")]
    ReaderLeft,
}

impl From<UiError> for CliError {
    fn from(error: UiError) -> Self {
        match error {
            UiError::Store(error) => error.into(),
            UiError::Io(cause) => Self::io("keep the view up")(cause),
        }
    }
}

impl CliError {
    pub fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { action: action.into(), cause }
    }

    pub fn report(&self) -> ExitCode {
        match self {
            Self::ReaderLeft | Self::CommandFailed(_) => {}
            Self::Usage(help) if !help.use_stderr() => drop(print(help.render().to_string().trim_end())),
            // These bring their own heading.
            Self::Usage(_) | Self::Config(_) | Self::Daemon(DaemonError::Config(_)) => {
                remark(self.to_string().trim_end())
            }
            _ => remark(Line::styled(TROUBLE, "error").plain(format!(": {self}")).hanging("       ")),
        }
        if let Some(advice) = super::advice::next_step(self) {
            remark(Line::styled(STRONG, " help").plain(format!(": {advice}")));
        }
        self.code().into()
    }

    fn code(&self) -> u8 {
        match self {
            Self::ReaderLeft => 0,
            Self::CommandFailed(code) => *code,
            Self::Usage(help) if !help.use_stderr() => 0,
            Self::Usage(_) | Self::NotConfirmed | Self::NoTerminal(_) | Self::BadInput(_) | Self::BadName(_) => USAGE,
            Self::Config(_) | Self::Key(_) | Self::NoAgents | Self::NoBoard(_) | Self::ChecksFailed(_) => {
                BAD_CONFIGURATION
            }
            Self::Daemon(DaemonError::Config(_) | DaemonError::Failed(Failure::ThresholdTooLow { .. })) => {
                BAD_CONFIGURATION
            }
            Self::Store(error) | Self::Daemon(DaemonError::Store(error)) => match error {
                StoreError::Refused(
                    Refusal::UnknownName { .. }
                    | Refusal::UnknownChannel { .. }
                    | Refusal::UnknownMention { .. }
                    | Refusal::Gone(_),
                ) => NO_SUCH_NAME,
                StoreError::Refused(Refusal::QueueFull(_))
                | StoreError::Unavailable(_)
                | StoreError::InDoubt(_)
                | StoreError::RunsElsewhere { .. } => TRY_AGAIN,
                StoreError::Misconfigured(_) | StoreError::NotShared => BAD_CONFIGURATION,
                StoreError::Refused(Refusal::NotGranted(_)) => NOT_PERMITTED,
                StoreError::Refused(_) => BAD_DATA,
                StoreError::Damaged(_)
                | StoreError::Contended(_)
                | StoreError::TooNew { .. }
                | StoreError::Superseded => UNAVAILABLE,
            },
            Self::Daemon(DaemonError::AlreadyRunning(_)) | Self::NoReplyYet(_) => TRY_AGAIN,
            Self::Daemon(DaemonError::Io(_)) | Self::Io { .. } | Self::Port { .. } => IO_ERROR,
            Self::Daemon(DaemonError::Failed(Failure::KeepsDying { .. }))
            | Self::Sandbox(_)
            | Self::Embedding(_)
            | Self::NoSystemd
            | Self::DidNotStart(..)
            | Self::NoReply(_)
            | Self::Demo(_)
            | Self::BadImage(_)
            | Self::NoPreviousImage(_)
            | Self::Unhealthy(_) => UNAVAILABLE,
            Self::BadData(_) => BAD_DATA,
            Self::Root => NOT_PERMITTED,
            Self::NameTaken(_) => CANNOT_CREATE,
        }
    }
}
