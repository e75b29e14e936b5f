//! What to do next, with which every error ends. No match here has a wildcard, so a new error cannot go without.

use std::env;
use std::io::ErrorKind;

use super::error::CliError;
use crate::board::Objection;
use crate::config::KeyError;
use crate::daemon::DaemonError;
use crate::sandbox::SandboxError;
use crate::store::{Refusal, StoreError};
use crate::supervisor::Failure;

/// For an error whose own words end in it.
const SAID: Option<&str> = None;
const DOCTOR: Option<&str> = Some("`verger doctor` checks this machine, and says how to mend it");
/// `{}` stands for the command.
const USAGE: Option<&str> = Some("`verger {} --help` has the options, and examples");

pub fn next_step(error: &CliError) -> Option<String> {
    let advice = match error {
        CliError::Usage(_) | CliError::Config(_) | CliError::Daemon(DaemonError::Config(_)) => SAID,
        CliError::CommandFailed(_)
        | CliError::ReaderLeft
        | CliError::Root
        | CliError::NoAgents
        | CliError::NoBoard(_) => SAID,
        CliError::NameTaken(_) | CliError::NoSystemd | CliError::NoReplyYet(_) => SAID,
        CliError::BadInput(_) | CliError::BadName(_) => USAGE,
        CliError::BadData(_) => Some("correct that, and run the command again"),
        CliError::Key(KeyError::Missing(_)) => SAID,
        CliError::Key(KeyError::Unreadable(..) | KeyError::Malformed(_) | KeyError::Subscription(_)) => {
            Some("put an API key from the Anthropic Console there, and nothing else")
        }
        CliError::Store(error) | CliError::Daemon(DaemonError::Store(error)) => about_store(error),
        CliError::Sandbox(SandboxError::Service(_) | SandboxError::NoImage(_)) => SAID,
        CliError::Sandbox(SandboxError::Build { .. }) => Some("correct that Containerfile, and run the command again"),
        CliError::Sandbox(SandboxError::Podman { .. } | SandboxError::Folder(..))
        | CliError::DidNotStart(..)
        | CliError::Demo(_) => DOCTOR,
        CliError::Daemon(DaemonError::AlreadyRunning(_)) => Some("`verger stop NAME` ends that daemon"),
        CliError::Daemon(DaemonError::Failed(Failure::ThresholdTooLow { .. })) => SAID,
        CliError::Daemon(DaemonError::Failed(Failure::KeepsDying { .. })) => {
            Some("`verger logs NAME` shows each failure, and `verger start NAME` tries again")
        }
        CliError::Io { cause, .. } | CliError::Daemon(DaemonError::Io(cause)) => about_system(cause.kind()),
        CliError::Embedding(_) => Some("check memory.embeddings"),
        CliError::Port { .. } => Some("`--port 0` takes any that is free"),
        CliError::NoTerminal(instead) => Some(*instead),
        CliError::NoReply(_) => Some("`verger status` and `verger logs NAME` show what happened"),
        CliError::BadImage(_) => Some("try another version, with `verger image build --claude VERSION`"),
        CliError::NoPreviousImage(_) => Some("`verger image build --claude VERSION` builds any earlier version"),
        CliError::NotConfirmed => Some("run the command again, and type the agent's name"),
        CliError::ChecksFailed(_) | CliError::Unhealthy(_) => {
            Some("mend what is shown above, and run `verger {}` again")
        }
    };
    advice.map(|advice| advice.replace("{}", &env::args_os().nth(1).unwrap_or_default().to_string_lossy()))
}

fn about_system(kind: ErrorKind) -> Option<&'static str> {
    let known = [
        (ErrorKind::NotFound, "check the path"),
        (ErrorKind::PermissionDenied, "check its owner and its permissions"),
        (ErrorKind::AlreadyExists, "choose another name, or remove that file"),
        (ErrorKind::StorageFull, "free some disk space"),
        (ErrorKind::InvalidData, "save it as UTF-8"),
        (ErrorKind::IsADirectory, "name a file"),
    ];
    known.into_iter().find(|(known, _)| *known == kind).map(|(_, advice)| advice).or(DOCTOR)
}

fn about_store(error: &StoreError) -> Option<&'static str> {
    match error {
        StoreError::TooNew { .. } | StoreError::RunsElsewhere { .. } | StoreError::NotShared => SAID,
        StoreError::Unavailable(_) => Some("try again; `verger doctor` checks the store"),
        StoreError::Misconfigured(_) => Some("`verger store --help` shows how a store is set up"),
        StoreError::Damaged(_) | StoreError::Contended(_) => {
            Some("`verger doctor` checks the store; if it is damaged, restore a backup")
        }
        StoreError::Superseded => Some("`verger status` shows where it runs now"),
        StoreError::InDoubt(_) => Some("look before you repeat it; `verger send --id KEY` is safe to repeat"),
        StoreError::Refused(refusal) => about_refusal(refusal),
    }
}

fn about_refusal(refusal: &Refusal) -> Option<&'static str> {
    match refusal {
        Refusal::NoDebtor | Refusal::NotAMember(..) | Refusal::UnknownMention { .. } | Refusal::NotGranted(_) => SAID,
        Refusal::TooManyHabits | Refusal::TooManyChannels(_) => SAID,
        Refusal::UnknownName { .. } | Refusal::Gone(_) | Refusal::ToSelf | Refusal::NotStartable(_) => {
            Some("`verger status` lists the agents")
        }
        Refusal::UnknownChannel { .. } | Refusal::ChannelExists(_) | Refusal::NotTheOpener(_) => {
            Some("`verger channel list` shows the channels")
        }
        Refusal::Closed(_) => Some("`verger channel create` opens it again"),
        Refusal::Text(_) => Some("give some text, and put a long one in a file that the agent can read"),
        Refusal::QueueFull(_) => Some("`verger status` says why it does not take them"),
        Refusal::UnknownMessage(_) => Some("`verger inbox` and `verger read` show the ids"),
        Refusal::NotSetAside(_) | Refusal::NothingToCancel(_) => Some("`verger trace ID` shows how far it has come"),
        Refusal::KeyInUse(_) | Refusal::BadKey => Some("give another --id"),
        Refusal::OriginTaken(_) => Some("give another --from"),
        Refusal::UnknownMemory(_) => Some("`verger memory list NAME` shows the ids"),
        Refusal::UnknownHabit(_) => Some("`verger habits list NAME` shows its habits"),
        Refusal::Name(_)
        | Refusal::TooManyRefs
        | Refusal::TooManyLinks
        | Refusal::DeadlineForNothing
        | Refusal::NotAChannel => USAGE,
        Refusal::OutsideAuthority
        | Refusal::Formation(_)
        | Refusal::MayNot { .. }
        | Refusal::InstanceLimit(_)
        | Refusal::BadAllowance(_) => USAGE,
        Refusal::Board(objection) => about_board(objection),
    }
}

fn about_board(objection: &Objection) -> Option<&'static str> {
    use Objection::*;
    match objection {
        Title | NoChange | TooMany(..) | TooDeep | TaskChannel | OnlyTalk | BadJudge(_) | TooManyPending
        | OnTheBoard(_) => SAID,
        Ended(..) | OpenChildren(..) | NotYourWording(_) | NotYoursToSupersede(..) => SAID,
        Text(..) => USAGE,
        UnknownTask(_) | NothingToClaim | Taken(..) | NotReopenable(..) | NotYourTask(_) => {
            Some("`verger task list --all` shows the tasks")
        }
        Circular(_) | NotStarted(..) => Some("`verger task tree` shows what waits for what"),
        UnknownProposal(_) | Settled(..) | NotTheJudge(..) | NotInForce(..) | NotTheAsker(_) => {
            Some("`verger approve --all` and `verger decision list --all` show the record")
        }
    }
}
