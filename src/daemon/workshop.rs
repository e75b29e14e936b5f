//! Starts containers for an agent: with its image, files, secrets and network.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::io::AsyncWriteExt;
use tokio::sync::{OnceCell, watch};

use super::{Outlets, blueprint};
use crate::config::{Home, Launch, MODEL_PORT, Network, PROXY_PORT};
use crate::event::RefusedHost;
use crate::message::{Name, joined};
use crate::sandbox::{Chunk, Engine, Host, Running, SandboxError, Spec, Stdin, Stdout, gate};

/// The most of a job's output that is read, and of the end of its complaints that is kept, in bytes.
const MAX_OUTPUT: usize = 1024 * 1024;
const MAX_COMPLAINT: usize = 2_048;
const SHOWN_LINES: usize = 8;
/// Ends the job with its input, and so with whoever started it. Its container is gone by the time that Podman
/// could be asked for its exit code, so that comes as the last line.
const JOB: &str = "exec 3<&0; { read -r _ <&3; kill -KILL $$; } & \"$@\" </dev/null 3<&-; printf '\\n%s' $? >&2";

pub struct Workshop {
    pub home: Home,
    pub agent: Name,
    pub engine: Engine,
    /// What it holds applies at once, in containers that run too.
    pub network: watch::Sender<Network>,
    host: OnceCell<Host>,
    report: Box<dyn Fn(RefusedHost) + Send + Sync>,
}

/// A container that waits at its gate.
pub struct Started {
    pub name: String,
    pub stdin: Stdin,
    pub stdout: Stdout,
    pub model: TcpListener,
    pub outlets: Outlets,
    pub lost_guard: BoxFuture<'static, ()>,
}

/// How a job ended. Secrets are masked in it.
pub struct Finished {
    /// `None` if it was killed, ran out of time or said too much.
    pub code: Option<i32>,
    pub output: String,
    pub complaint: String,
}

impl Workshop {
    pub fn new(
        home: Home,
        agent: Name,
        network: Network,
        report: impl Fn(RefusedHost) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (engine, network) = (Engine::new(&home.run_folder()), watch::Sender::new(network));
        Arc::new(Self { home, agent, engine, network, host: OnceCell::new(), report: Box::new(report) })
    }

    pub async fn host(&self) -> Result<&Host, SandboxError> {
        self.host.get_or_try_init(|| self.engine.host()).await
    }

    /// With no `job` it is the session's container. Any other has no way to the model, and removes itself.
    pub async fn start(
        self: &Arc<Self>,
        launch: &Launch,
        job: Option<&str>,
        command: Vec<String>,
    ) -> Result<Started, SandboxError> {
        self.engine.connect().await?;
        let mut spec = blueprint(&self.home, &self.agent, launch, gate::around(command))?;
        if let Some(job) = job {
            spec = Spec { name: format!("{}.{job}", spec.name), removes_itself: true, ..spec };
            self.engine.remove(&spec.name).await?;
        }
        let Running { stdin, stdout, pid, listeners: [model, proxy], lost_guard } =
            self.engine.start(&spec, self.host().await?, [MODEL_PORT, PROXY_PORT]).await?;
        let (workshop, mask) = (self.clone(), launch.secrets.mask());
        let report = move |host: RefusedHost| {
            if mask.applied(host.to.to_string()) == host.to.to_string() {
                (workshop.report)(host);
            }
        };
        let outlets = Outlets::open(pid, proxy, self.network.subscribe(), report).await;
        let outlets =
            outlets.map_err(|error| SandboxError::Podman { action: "forward the ports", cause: error.to_string() })?;
        Ok(Started { name: spec.name, stdin, stdout, model, outlets, lost_guard })
    }

    /// Runs a command to its end, with no model. With `is_noisy` its output counts as complaint, of which only the end is kept.
    pub async fn run(
        self: &Arc<Self>,
        launch: &Launch,
        job: &str,
        command: Vec<String>,
        patience: Duration,
        is_noisy: bool,
    ) -> Result<Finished, SandboxError> {
        let script = if is_noisy { format!("exec >&2; {JOB}") } else { JOB.to_owned() };
        let wrapped = ["sh", "-c", &script, "sh"].map(String::from).into_iter().chain(command).collect();
        let Started { name, mut stdin, mut stdout, model, outlets, lost_guard } =
            self.start(launch, Some(job), wrapped).await?;
        drop(model);
        let (mut output, mut complaint) = (Vec::new(), Vec::new());
        let work = async {
            let _ = stdin.write_all(gate::opening(&launch.secrets).as_bytes()).await;
            while let Some(chunk) = stdout.next().await.filter(|_| output.len() <= MAX_OUTPUT) {
                match chunk {
                    Chunk::Out(bytes) => output.extend(bytes),
                    Chunk::Err(bytes) => complaint.extend(bytes),
                }
                complaint.drain(..complaint.len().saturating_sub(MAX_COMPLAINT));
            }
            (output.len() > MAX_OUTPUT).then_some("it printed more than 1 MiB")
        };
        let cut_off = tokio::select! {
            done = tokio::time::timeout(patience, work) => done.unwrap_or(Some("it ran out of time")),
            () = lost_guard => Some("a read-only file of its checkout was replaced"),
            never = outlets.follow_rules() => never,
        };
        self.engine.remove(&name).await?;
        let text = |bytes| launch.secrets.mask().applied(String::from_utf8_lossy(bytes).into_owned());
        let complaint = text(&complaint);
        let ended = complaint
            .rsplit_once('\n')
            .and_then(|(words, code)| Some((words, code.parse().ok()?)))
            .filter(|_| cut_off.is_none());
        Ok(Finished {
            code: ended.map(|(_, code)| code),
            output: text(&output),
            complaint: ended.map_or_else(
                || format!("{complaint}\n{}", cut_off.unwrap_or("it was killed")),
                |(words, _)| words.to_owned(),
            ),
        })
    }
}

impl Finished {
    /// Its exit code and its last words.
    pub fn failure(&self) -> String {
        let lines: Vec<_> = self.complaint.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
        let code = self.code.map(|code| format!("exit code {code}"));
        joined(
            code.as_deref().into_iter().chain(lines[lines.len().saturating_sub(SHOWN_LINES)..].iter().copied()),
            "\n",
        )
    }
}
