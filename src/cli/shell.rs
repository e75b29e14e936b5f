//! `verger shell`. It gets a container of its own, with the agent's files, secrets and network, so it
//! neither wakes the agent nor ends when the agent sleeps or cycles.

use std::process;

use tokio::io::AsyncWriteExt;

use super::block_on;
use super::error::{CliError, Result};
use super::output::{has_screen, remark};
use super::running::prepare;
use crate::briefing::notices;
use crate::config::{Home, Launch};
use crate::daemon::{Started, Workshop};
use crate::message::Name;
use crate::sandbox::{gate, terminal};

pub fn run(home: &Home, agent: &Name, command: &[String]) -> Result {
    prepare(home, std::slice::from_ref(agent))?;
    let config = home.load_agent(agent)?;
    let report = |host| remark(format!("verger: {}", notices::why_refused(&host)));
    let workshop = Workshop::new(home.clone(), agent.clone(), config.policy.network, report);
    block_on(async {
        let started =
            workshop.start(&config.launch, Some(&format!("shell-{}", process::id())), terminal::holder()).await?;
        let name = started.name.clone();
        let outcome = enter(started, &config.launch, command).await;
        workshop.engine.remove(&name).await?;
        outcome
    })?
}

async fn enter(mut container: Started, launch: &Launch, command: &[String]) -> Result {
    let failed = || CliError::io("open the shell");
    drop(container.model);
    container.stdin.write_all(gate::opening(&launch.secrets).as_bytes()).await.map_err(failed())?;
    container.stdout.next().await;
    match terminal::enter(&container.name, command, has_screen()).await.map_err(failed())?.code() {
        Some(0) => Ok(()),
        code => Err(CliError::CommandFailed(code.and_then(|code| code.try_into().ok()).unwrap_or(1))),
    }
}
