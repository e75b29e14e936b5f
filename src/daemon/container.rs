//! Starts and clears the agent's container, one step after another, beside the loop.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::clerk::Clerk;
use super::preparer::Preparer;
use super::{Input, Inputs, Started, Workshop};
use crate::briefing;
use crate::claude::{self, Line, Lines, Wire, transcript};
use crate::config::{AgentConfig, ApiKey, Budget, Home, Launch, Mask, Network};
use crate::event::{Blame, Clearing, Recovered, Wait, WaitReason};
use crate::gateway::Gateway;
use crate::message::{Name, clip, first_line};
use crate::sandbox::{self, Chunk, SandboxError, Stdout, gate};
use crate::store::{self, DueCommand, Resumption, Store};
use crate::supervisor::Event;
use crate::tools;

const COMMAND_PATIENCE: Duration = Duration::from_secs(5 * 60);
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
    /// Each schedule's latest run.
    commands: BTreeMap<String, JoinHandle<()>>,
}

struct Place {
    workshop: Arc<Workshop>,
    container: String,
    preparer: Preparer,
    clerk: Clerk,
    inputs: Inputs,
}

impl Keeper {
    pub fn new(home: Home, agent: Name, network: Network, clerk: Clerk, inputs: Inputs) -> Self {
        let (container, refusals) = (home.container_name(&agent), inputs.clone());
        let workshop =
            Workshop::new(home, agent, network, move |host| drop(refusals.send(Input::Event(Event::Refused(host)))));
        let place =
            Place { preparer: Preparer::new(workshop.clone(), inputs.clone()), workshop, container, clerk, inputs };
        Self { place: Arc::new(place), last_step: None, commands: BTreeMap::new() }
    }

    pub fn set_network(&self, network: &Network) {
        self.place.workshop.network.send_replace(network.clone());
    }

    /// Beside the session, or with none. A run is skipped while the last goes on, or the workspace is not ready.
    pub fn run_command(&mut self, DueCommand { key, command }: DueCommand, launch: &Launch) {
        self.commands.retain(|_, run| !run.is_finished());
        let (place, launch) = (self.place.clone(), launch.clone());
        self.commands.entry(key.clone()).or_insert_with(|| {
            tokio::spawn(async move {
                let shown = first_line(&command.join(" "), 60);
                let ran = match place.preparer.ready_for_job(&launch).await {
                    Ok(true) => place
                        .workshop
                        .run(&launch, &key, command, COMMAND_PATIENCE, false)
                        .await
                        .map_err(|error| error.to_string()),
                    Ok(false) => return,
                    Err(error) => Err(error),
                };
                let outcome = match ran {
                    // grep and `gh pr checks` exit with 1 to give an answer.
                    Ok(ran) if ran.code == Some(0) || ran.code == Some(1) && ran.complaint.trim().is_empty() => {
                        Ok(ran.output)
                    }
                    Ok(ran) => Err(format!("`{shown}` failed: {}", ran.failure())),
                    Err(error) => Err(format!("`{shown}` did not run: {error}")),
                };
                place
                    .clerk
                    .ask(move |store| store.command_ended(&key, outcome.as_deref().map_err(String::as_str)), drop);
            })
        });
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
        let wire = Wire::new(
            briefing::system_prompt(&place.workshop.agent, &config.launch.role),
            tools::offered(&config.charter),
        );
        let ((stdin, lines), (tell, heard)) = (mpsc::channel(MAX_UNREAD), mpsc::channel(1));
        let stdin = Stdin(stdin);
        stdin.write(gate::opening(&config.launch.secrets));
        stdin.write(wire.initialize());

        let (launch, api, prices) = (config.launch.clone(), config.api.clone(), config.prices.clone());
        self.then(async move {
            let (Started { stdin, stdout, outlets, lost_guard, .. }, model) = match place.start(&launch, to).await {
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
                never = gateway => never,
                never = outlets.follow_rules() => never,
            };
            let (exit, stderr) =
                (place.workshop.engine.exit_of(&place.container).await, launch.secrets.mask().applied(stderr));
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

impl Place {
    async fn remove_and_check(&self, launch: &Launch) -> Result<(), Wait> {
        let engine = &self.workshop.engine;
        let checks = async {
            engine.connect().await?;
            engine.remove(&self.container).await?;
            self.workshop.host().await?;
            engine.require_image(&launch.image).await
        };
        checks.await.map_err(podman_wait)?;
        self.preparer.require(launch).await
    }

    async fn start(&self, launch: &Launch, to: Resumption) -> Result<(Started, TcpListener), Wait> {
        self.workshop.engine.connect().await.map_err(podman_wait)?;
        self.preparer.require(launch).await?;
        let started = self
            .workshop
            .start(launch, None, claude::command(launch, to.claude_id, to.begun))
            .await
            .map_err(podman_wait)?;
        let model = started
            .model
            .try_clone()
            .and_then(TcpListener::from_std)
            .map_err(|error| Wait::new(WaitReason::Podman, error))?;
        Ok((started, model))
    }

    /// Runs on the clerk's thread. Only `Store::recover` may not run twice, so nothing after it can fail.
    fn recover(&self, store: &Store, clearing: &Clearing, budget: Budget) -> store::Result<Recovered> {
        let transcripts = self.workshop.home.transcripts(&self.workshop.agent);
        for forgotten in store.prune_sessions()? {
            let _ = transcript::remove(&transcripts, forgotten);
        }
        let last = store.resumption()?;
        let transcript = transcript::read(&transcripts, last.claude_id, last.in_doubt);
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
    String::from_utf8_lossy_owned(stderr)
}

fn podman_wait(error: SandboxError) -> Wait {
    Wait::new(WaitReason::Podman, error)
}

fn key_wait(error: crate::config::KeyError) -> Wait {
    Wait::new(WaitReason::Credentials, error)
}
