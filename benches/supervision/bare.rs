//! The floor: Claude Code in the container that verger would give it, with no daemon, store or
//! gateway. The scripted model answers directly on the container's loopback.

use std::sync::mpsc;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use uuid::Uuid;
use verger::claude::{self, Line, Lines};
use verger::config::{Launch, MODEL_PORT};
use verger::daemon::blueprint;
use verger::message::Name;
use verger::sandbox::{Chunk, Engine, Host, Running, Spec, inside};
use verger::scripted::Model;

use crate::support::{PATIENCE, Team, binary};

pub struct Bare {
    runtime: Runtime,
    engine: Engine,
    host: Host,
    launch: Launch,
    spec: Spec,
    session: Uuid,
    has_begun: bool,
    has_hook: bool,
}

pub struct Session {
    pub model: Model,
    /// Its container's first process.
    pub pid: u32,
    input: UnboundedSender<String>,
    turn_ends: mpsc::Receiver<()>,
}

impl Bare {
    /// With `has_hook` it has the one hook that verger registers, and gets an empty answer at once.
    pub fn new(team: &Team, has_hook: bool) -> Self {
        Self::named(team, &format!("bare-{has_hook}"), has_hook)
    }

    pub fn named(team: &Team, name: &str, has_hook: bool) -> Self {
        inside::HELPER.get_or_init(binary);
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let engine = Engine::at(team.scratch.path().join("podman.sock"));
        let host = runtime.block_on(engine.host()).unwrap();
        let (name, launch) = (Name::agent(name).unwrap(), team.home.default_launch().unwrap());
        let spec = blueprint(&team.home, &name, &launch, Vec::new()).unwrap();
        Self { runtime, engine, host, launch, spec, session: Uuid::new_v4(), has_begun: false, has_hook }
    }

    /// Starts a container, which resumes the last one's session.
    pub fn start(&mut self) -> Session {
        self.spec.command = claude::command(&self.launch, self.session, std::mem::replace(&mut self.has_begun, true));
        let session = self.attach();
        let hooks = if self.has_hook { json!({ "PostToolBatch": [{ "hookCallbackIds": ["h"] }] }) } else { json!({}) };
        let initialize = json!({ "subtype": "initialize", "hooks": hooks });
        session.write(json!({ "type": "control_request", "request_id": "i", "request": initialize }));
        session
    }

    /// Runs another supervisor in the container instead. Its last argument is the tools that verger's agent has.
    pub fn start_peer(&mut self, command: &[&str]) -> Session {
        self.spec.image = "localhost/verger-peers".to_owned();
        self.spec.command = command.iter().map(|&word| word.to_owned()).chain([self.launch.tools.join(",")]).collect();
        self.attach()
    }

    fn attach(&self) -> Session {
        let Running { mut stdin, mut stdout, pid, listeners: [listener], .. } =
            self.runtime.block_on(self.engine.start(&self.spec, &self.host, [MODEL_PORT])).unwrap();
        let ((input, mut queued), (ended, turn_ends)) = (unbounded_channel::<String>(), mpsc::channel());
        self.runtime.spawn(async move {
            while let Some(line) = queued.recv().await {
                stdin.write_all(format!("{line}\n").as_bytes()).await.unwrap();
            }
        });
        let answers = input.clone();
        self.runtime.spawn(async move {
            let mut lines = Lines::default();
            while let Some(chunk) = stdout.next().await {
                let bytes = match chunk {
                    Chunk::Out(bytes) => bytes,
                    Chunk::Err(bytes) => {
                        eprint!("{}", String::from_utf8_lossy(&bytes));
                        continue;
                    }
                };
                for line in lines.push(&bytes) {
                    let Line::Whole(line) = line else { continue };
                    let event: Value = serde_json::from_slice(&line).unwrap();
                    if event["type"] == "control_request" {
                        let response =
                            json!({ "subtype": "success", "request_id": event["request_id"], "response": {} });
                        answers.send(json!({ "type": "control_response", "response": response }).to_string()).unwrap();
                    } else if event["type"] == "result" {
                        // The session may be gone before its last turn ends.
                        let _ = ended.send(());
                    }
                }
            }
        });
        Session { model: Model::serve(listener).unwrap(), pid, input, turn_ends }
    }

    pub fn remove(&self) {
        self.runtime.block_on(self.engine.remove(&self.spec.name)).unwrap();
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        self.remove();
    }
}

impl Session {
    pub fn say(&self, text: &str) {
        let message = json!({ "role": "user", "content": text });
        self.write(json!({ "type": "user", "uuid": Uuid::new_v4(), "client_composed": true, "message": message }));
    }

    pub fn write(&self, line: impl ToString) {
        self.input.send(line.to_string()).unwrap();
    }

    pub fn await_turn_end(&self) {
        self.turn_ends.recv_timeout(PATIENCE).unwrap();
    }
}
