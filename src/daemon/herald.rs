//! Runs the operator's `notify` command. An alert reaches it only as JSON on its standard input.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::{Input, Inputs, now};
use crate::config::{Home, Policy};
use crate::event::{Alert, Moment};
use crate::message::{Name, first_line};
use crate::view::harmless;

const PATIENCE: Duration = Duration::from_secs(10);
/// How much of its complaint is read, in bytes.
const MAX_COMPLAINT: u64 = 4 * 1024;

pub struct Herald {
    /// Why the command failed when it last ran.
    pub error: Option<String>,
    agent: Name,
    command: Vec<String>,
    folder: PathBuf,
    host: String,
    inputs: Inputs,
    running: JoinSet<()>,
}

#[derive(Serialize)]
struct Notification<'a> {
    agent: &'a Name,
    host: &'a str,
    at: Moment,
    #[serde(flatten)]
    alert: Alert,
}

impl Herald {
    pub fn new(home: &Home, policy: &Policy, inputs: Inputs) -> Self {
        Self {
            error: None,
            agent: policy.name.clone(),
            command: policy.notify.clone(),
            folder: home.config.clone(),
            host: home.host().name,
            inputs,
            running: JoinSet::new(),
        }
    }

    pub fn set_command(&mut self, command: &[String]) {
        if command != self.command {
            (self.command, self.error) = (command.to_vec(), None);
        }
    }

    pub fn announce(&mut self, alert: Alert) {
        let Some((program, arguments)) = self.command.split_first() else { return };
        let alert = Alert { text: harmless(&alert.text), ..alert };
        let json = serde_json::to_string(&Notification { agent: &self.agent, host: &self.host, at: now(), alert });
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).env_remove("NOTIFY_SOCKET").kill_on_drop(true);
        let (inputs, program) = (self.inputs.clone(), program.clone());
        while self.running.try_join_next().is_some() {}
        self.running.spawn(async move {
            let outcome = timeout(PATIENCE, run(command, json.unwrap_or_default() + "\n")).await;
            let outcome =
                outcome.unwrap_or_else(|_| Err(io::Error::other(format!("it took more than {}s", PATIENCE.as_secs()))));
            let error = outcome.err().map(|error| format!("{program}: {error}"));
            error.iter().for_each(|error| tracing::warn!("the notify command failed: {}", harmless(error)));
            let _ = inputs.send(Input::Notified { error });
        });
    }

    pub async fn finish(&mut self) {
        while self.running.join_next().await.is_some() {}
    }
}

async fn run(mut command: Command, json: String) -> io::Result<()> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // It need not read.
        let _ = stdin.write_all(json.as_bytes()).await;
    }
    let (stderr, mut complaint) = (child.stderr.take(), Vec::new());
    let listen = async {
        if let Some(mut stderr) = stderr {
            let _ = (&mut stderr).take(MAX_COMPLAINT).read_to_end(&mut complaint).await;
            let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
        }
        // Something that it leaves running may hold the pipe, so only its own end counts.
        std::future::pending().await
    };
    let status = tokio::select! { biased; status = listen => status, status = child.wait() => status? };
    if status.success() {
        Ok(())
    } else {
        Err(io::Error::other(format!("{status}: {}", first_line(&String::from_utf8_lossy(&complaint), 200))))
    }
}
