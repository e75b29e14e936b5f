//! Rootless Podman: an agent's container, the image it runs, and the service that runs it.

mod attach;
mod extend;
pub mod gate;
mod host;
pub mod image;
pub mod inside;
mod service;
mod shares;
mod spec;
pub mod terminal;
mod wire;

use std::io;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use attach::{Chunk, Stdin, Stdout};
use futures_util::future::BoxFuture;
pub use host::Host;
use podman_api::Podman;
use podman_api::opts::{ContainerDeleteOpts, ContainerWaitOpts};
use serde::Deserialize;
pub use spec::{Spec, Volume};

use self::wire::Wire;
use crate::event::Blame;

/// How long Podman may take over anything but creating a container.
const PATIENCE: Duration = Duration::from_secs(120);
/// The first container of an image waits while Podman maps the owners of all its files.
const CREATE_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("cannot start Podman's service: {0}; `verger doctor` checks the set-up")]
    Service(String),
    #[error("cannot {action}: {cause}")]
    Podman { action: &'static str, cause: String },
    #[error("the image {0} is missing; `verger image build` makes verger's, and `podman pull` fetches any other")]
    NoImage(String),
    #[error("cannot build {}: {cause}", file.display())]
    Build { file: PathBuf, cause: String },
    #[error("cannot prepare {0}: {1}")]
    Folder(PathBuf, io::Error),
}

type Result<T, E = SandboxError> = std::result::Result<T, E>;

/// The user's Podman service.
#[derive(Clone)]
pub struct Engine {
    socket: PathBuf,
    podman: Podman,
}

/// A container that has been started.
pub struct Running<const PORTS: usize> {
    pub stdin: Stdin,
    pub stdout: Stdout,
    pub pid: u32,
    /// Bound on the container's own loopback, one for each port that was asked for.
    pub listeners: [TcpListener; PORTS],
    /// Ends if the agent can come to write what was mounted read-only.
    pub lost_guard: BoxFuture<'static, ()>,
}

/// How a container ended.
pub struct Exit {
    pub how: String,
    pub blame: Blame,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct State {
    running: bool,
    pid: u32,
    exit_code: i32,
    #[serde(rename = "OOMKilled")]
    oom_killed: bool,
}

impl Engine {
    /// `fallback` holds the socket of a user who has no runtime folder.
    pub fn new(fallback: &Path) -> Self {
        Self::at(service::socket_path(fallback))
    }

    pub fn at(socket: PathBuf) -> Self {
        Self { podman: Podman::unix(&socket), socket }
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Starts the service if it is not up.
    pub async fn connect(&self) -> Result<()> {
        service::ensure(&self.socket).await
    }

    pub async fn require_image(&self, image: &str) -> Result<()> {
        let exists = within(PATIENCE, "look for the image", self.podman.images().get(image).exists()).await?;
        if exists { Ok(()) } else { Err(SandboxError::NoImage(image.to_owned())) }
    }

    pub async fn host(&self) -> Result<Host> {
        within(PATIENCE, "ask Podman about the host", self.wire().get("/info")).await.map(Host::from_info)
    }

    /// The command is to wait for its input, as [`gate`] makes any command do.
    pub async fn start<const N: usize>(&self, spec: &Spec, host: &Host, ports: [u16; N]) -> Result<Running<N>> {
        let (name, shares) = (&spec.name, spec.shares()?);
        let body = spec.body(host, &shares).to_string().into();
        let create = self.wire().post("/containers/create", "application/json", body);
        drop(within(CREATE_PATIENCE, "create the container", create).await?);
        // Attaching comes first, or the first output would be lost.
        let (stdin, stdout) = within(PATIENCE, "attach to the container", attach::open(self.wire(), name)).await?;
        within(CREATE_PATIENCE, "start the container", self.podman.containers().get(name).start(None)).await?;
        let pid = self.state(name).await?.pid;
        let listen =
            async { inside::listen(pid, &ports).await?.try_into().map_err(|_| io::Error::other("a port is missing")) };
        let listeners = match within(PATIENCE, "listen in the container", listen).await {
            Err(_) if !self.state(name).await?.running => {
                let cause = "it ended at once; its image needs `sh`".to_owned();
                return Err(SandboxError::Podman { action: "start the container", cause });
            }
            bound => bound?,
        };
        shares::verify(&shares, pid)?;
        Ok(Running { stdin, stdout, pid, listeners, lost_guard: Box::pin(shares::await_lost_guard(shares, pid)) })
    }

    /// To be asked once the container's output has ended.
    pub async fn exit_of(&self, name: &str) -> Exit {
        // The output ends a moment before Podman knows the exit code.
        let options = ContainerWaitOpts::builder().build();
        let _ = tokio::time::timeout(Duration::from_secs(1), self.podman.containers().get(name).wait(&options)).await;
        let (how, blame) = match self.state(name).await {
            Ok(State { oom_killed: true, .. }) => ("it ran out of memory (sandbox.memory)".to_owned(), Blame::Input),
            Ok(State { running: true, .. }) => ("the connection to it was lost".to_owned(), Blame::Nobody),
            Ok(State { exit_code: 137 | 143 | ..0, .. }) => ("it was killed".to_owned(), Blame::Nobody),
            // 126 and 127 say that the program could not be run, which is the image's fault.
            Ok(State { exit_code: code, .. }) => (
                format!("it exited with code {code}"),
                if matches!(code, 126 | 127) { Blame::Nobody } else { Blame::Input },
            ),
            Err(_) => ("Podman lost it, or went away".to_owned(), Blame::Nobody),
        };
        Exit { how, blame }
    }

    /// Kills and removes the container, if there is one.
    pub async fn remove(&self, name: &str) -> Result<()> {
        let options = ContainerDeleteOpts::builder().force(true).timeout(0_usize).volumes(true).build();
        let container = self.podman.containers().get(name);
        let delete = async {
            let mut attempts = 0;
            loop {
                attempts += 1;
                match container.delete(&options).await {
                    Err(_) if !container.exists().await? => return Ok(()),
                    // Podman fails to kill a container that is just ending by itself.
                    Err(_) if attempts < 5 => tokio::time::sleep(Duration::from_millis(20 * attempts)).await,
                    outcome => return outcome,
                }
            }
        };
        within(PATIENCE, "remove the container", delete).await
    }

    async fn state(&self, name: &str) -> Result<State> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Inspection {
            state: State,
        }
        let path = format!("/containers/{name}/json");
        Ok(within(PATIENCE, "inspect the container", self.wire().get::<Inspection>(&path)).await?.state)
    }

    fn wire(&self) -> Wire<'_> {
        Wire(&self.socket)
    }
}

async fn within<T, E: ToString>(
    patience: Duration,
    action: &'static str,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    let outcome = tokio::time::timeout(patience, work).await.map_err(|_| "Podman did not answer in time".to_owned());
    outcome
        .and_then(|done| done.map_err(|error| error.to_string()))
        .map_err(|cause| SandboxError::Podman { action, cause })
}
