//! Starts and clears the agent's container, one step after another, beside the loop.

use std::future::pending;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::sync::{OnceCell, mpsc, watch};
use tokio::task::JoinHandle;

use super::builder::Builder;
use super::clerk::Clerk;
use super::{Input, Inputs, Outlets, blueprint};
use crate::briefing;
use crate::claude::{self, Line, Lines, Wire, transcript};
use crate::config::{AgentConfig, ApiKey, Budget, Home, Launch, MODEL_PORT, Mask, Network, PROXY_PORT};
use crate::event::{Blame, Clearing, Recovered, RefusedHost, Transcript, Wait, WaitReason};
use crate::gateway::Gateway;
use crate::message::{Name, clip};
use crate::sandbox::{self, Chunk, Engine, Host, Running, SandboxError, Stdout, gate};
use crate::store::{self, Resumption, Store};
use crate::supervisor::Event;
use crate::tools;

/// A session that leaves this many lines unread has hung, and is given no more.
const MAX_UNREAD: usize = 512;
/// How much of the end of standard error is kept to explain an exit, in bytes.
const STDERR_TAIL: usize = 2_048;

/// The loop's end of a container. Dropping it closes the streams and the gateway.
pub struct Session {
    pub wire: Wire,
    pub stdin: Stdin,
    pub oddities: u64,
    /// For the secrets that this container was given.
    pub mask: Mask,
    heard: mpsc::Receiver<Heard>,
}

pub enum Heard {
    Line(Line),
    /// The container has ended, or never began.
    Ended(Event),
}

#[derive(Clone)]
pub struct Stdin(mpsc::Sender<String>);

impl Stdin {
    pub fn write(&self, line: String) {
        let _ = self.0.try_send(line);
    }
}

impl Session {
    pub async fn hear(session: Option<&mut Self>, clerk: &Clerk) -> Heard {
        clerk.has_room().await;
        if let Some(session) = session
            && let Some(heard) = session.heard.recv().await
        {
            return heard;
        }
        pending().await
    }
}

pub struct Keeper {
    place: Arc<Place>,
    /// Each step waits for the one before, so a removal cannot overtake a start.
    last_step: Option<JoinHandle<()>>,
}

struct Place {
    home: Home,
    agent: Name,
    container: String,
    engine: Engine,
    host: OnceCell<Host>,
    builder: Builder,
    network: watch::Sender<Network>,
    clerk: Clerk,
    inputs: Inputs,
}

impl Keeper {
    pub fn new(home: Home, agent: Name, clerk: Clerk, inputs: Inputs) -> Self {
        let (container, engine) = (home.container_name(&agent), Engine::new(&home.run_folder()));
        let (builder, network) =
            (Builder::new(&home, &agent, engine.clone(), inputs.clone()), watch::Sender::default());
        let place = Place { home, agent, container, engine, host: OnceCell::new(), builder, network, clerk, inputs };
        Self { place: Arc::new(place), last_step: None }
    }

    /// Applies at once, in a container that runs too.
    pub fn set_network(&self, network: &Network) {
        self.place.network.send_replace(network.clone());
    }

    pub fn clear(&mut self, clearing: Clearing, config: &AgentConfig) {
        let place = self.place.clone();
        let (launch, key_file, budget) = (config.launch.clone(), config.api.key_file.clone(), config.budget);
        self.then(async move {
            let cleared = place.remove_and_check(&launch).await;
            match cleared.and_then(|()| ApiKey::read(&key_file).map_err(key_wait)) {
                Ok(_) => place.clerk.clone().tell_supervisor(move |store| {
                    Ok(Event::Cleared(Ok(Box::new(place.recover(store, &clearing, budget)?))))
                }),
                Err(wait) => drop(place.inputs.send(Input::Event(Event::Cleared(Err(wait))))),
            }
        });
    }

    pub fn launch(&mut self, to: Resumption, config: &AgentConfig) -> Session {
        let place = self.place.clone();
        let wire =
            Wire::new(briefing::system_prompt(&place.agent, &config.launch.role), tools::offered(&config.charter.may));
        let ((stdin, lines), (tell, heard)) = (mpsc::channel(MAX_UNREAD), mpsc::channel(1));
        let stdin = Stdin(stdin);
        stdin.write(gate::opening(&config.launch.secrets));
        stdin.write(wire.initialize());
        self.set_network(&config.policy.network);
        let (launch, api, prices) = (config.launch.clone(), config.api.clone(), config.prices.clone());
        self.then(async move {
            let Started { stdin, stdout, model, outlets, lost_guard } = match place.start(&launch, to).await {
                Ok(started) => started,
                Err(wait) => return drop(tell.send(Heard::Ended(Event::LaunchBlocked(wait))).await),
            };
            let (key_file, inputs) = (api.key_file.clone(), place.inputs.clone());
            let key = Box::new(move || ApiKey::read(&key_file).map_err(key_wait));
            let report = Arc::new(move |report| drop(inputs.send(Input::Gateway(report))));
            let gateway = Gateway::new(api, prices, key, report).serve(model);
            let stderr = tokio::select! {
                biased;
                () = tell.closed() => return,
                () = feed(stdin, lines) => return,
                () = lost_guard => {
                    let cause = "a read-only file of its checkout was replaced on the host".to_owned();
                    return drop(tell.send(Heard::Ended(Event::Died { cause, blame: Blame::Nobody })).await);
                }
                stderr = drain(stdout, &tell) => stderr,
                never = gateway => match never {},
                never = outlets.follow_rules() => match never {},
            };
            let (exit, stderr) = (place.engine.exit_of(&place.container).await, launch.secrets.mask().applied(stderr));
            let last_words =
                stderr.lines().rfind(|line| !line.trim().is_empty()).map(|line| format!(": {}", clip(line, 300)));
            let cause = exit.how + &last_words.unwrap_or_default();
            let _ = tell.send(Heard::Ended(Event::Died { cause, blame: exit.blame })).await;
        });
        Session { wire, stdin, oddities: 0, mask: config.launch.secrets.mask(), heard }
    }

    fn then(&mut self, step: impl Future<Output = ()> + Send + 'static) {
        let previous = self.last_step.take();
        self.last_step = Some(tokio::spawn(async move {
            if let Some(previous) = previous {
                let _ = previous.await;
            }
            step.await;
        }));
    }
}

/// A container that waits at its gate.
struct Started {
    stdin: sandbox::Stdin,
    stdout: Stdout,
    model: TcpListener,
    outlets: Outlets,
    lost_guard: BoxFuture<'static, ()>,
}

impl Place {
    async fn remove_and_check(&self, launch: &Launch) -> Result<(), Wait> {
        let checks = async {
            self.engine.connect().await?;
            self.engine.remove(&self.container).await?;
            self.host().await?;
            self.engine.require_image(&launch.image).await
        };
        checks.await.map_err(podman_wait)?;
        self.builder.require(launch).await
    }

    async fn start(&self, launch: &Launch, to: Resumption) -> Result<Started, Wait> {
        self.engine.connect().await.map_err(podman_wait)?;
        self.builder.require(launch).await?;
        let running = async {
            let command = gate::around(claude::command(launch, to.claude_id, to.begun));
            let spec = blueprint(&self.home, &self.agent, launch, command)?;
            self.engine.start(&spec, self.host().await?, [MODEL_PORT, PROXY_PORT]).await
        };
        let Running { stdin, stdout, pid, listeners: [model, proxy], lost_guard } =
            running.await.map_err(podman_wait)?;
        let (inputs, mask) = (self.inputs.clone(), launch.secrets.mask());
        let report = move |host: RefusedHost| {
            if mask.applied(host.to.to_string()) == host.to.to_string() {
                let _ = inputs.send(Input::Event(Event::Refused(host)));
            }
        };
        let served = async {
            Ok((TcpListener::from_std(model)?, Outlets::open(pid, proxy, self.network.subscribe(), report).await?))
        };
        let (model, outlets) = served.await.map_err(|error: std::io::Error| Wait::new(WaitReason::Podman, error))?;
        Ok(Started { stdin, stdout, model, outlets, lost_guard })
    }

    async fn host(&self) -> Result<&Host, SandboxError> {
        self.host.get_or_try_init(|| self.engine.host()).await
    }

    /// Runs on the clerk's thread. Only `Store::recover` may not run twice, so nothing after it can fail.
    fn recover(&self, store: &Store, clearing: &Clearing, budget: Budget) -> store::Result<Recovered> {
        let transcripts = self.home.transcripts(&self.agent);
        for forgotten in store.prune_sessions()? {
            let _ = transcript::remove(&transcripts, forgotten);
        }
        let last = store.resumption()?;
        let transcript =
            if last.in_doubt { transcript::read(&transcripts, last.claude_id) } else { Transcript::default() };
        let (recovered, next) = store.recover(clearing, &transcript, budget)?;
        let _ = self.inputs.send(Input::Resume(next));
        Ok(recovered)
    }
}

/// Returns only when the loop has let go. A write that fails shows as the end of the output.
async fn feed(mut stdin: sandbox::Stdin, mut lines: mpsc::Receiver<String>) {
    while let Some(line) = lines.recv().await {
        let _ = stdin.write_all(line.as_bytes()).await;
    }
}

/// Passes on the output until it ends, and gives the end of standard error.
async fn drain(mut stdout: Stdout, tell: &mpsc::Sender<Heard>) -> String {
    let (mut lines, mut stderr) = (Lines::default(), Vec::new());
    while let Some(chunk) = stdout.next().await {
        match chunk {
            Chunk::Out(bytes) => {
                for line in lines.push(&bytes) {
                    let _ = tell.send(Heard::Line(line)).await;
                }
            }
            Chunk::Err(bytes) => {
                stderr.extend(bytes);
                stderr.drain(..stderr.len().saturating_sub(STDERR_TAIL));
            }
        }
    }
    String::from_utf8_lossy(&stderr).into_owned()
}

fn podman_wait(error: SandboxError) -> Wait {
    Wait::new(WaitReason::Podman, error)
}

fn key_wait(error: crate::config::KeyError) -> Wait {
    Wait::new(WaitReason::Credentials, error)
}
