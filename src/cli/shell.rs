//! `verger shell`. It gets a container of its own, with the agent's files, secrets and network, so it
//! neither wakes the agent nor ends when the agent sleeps or cycles.

use std::process;

use tokio::io::AsyncWriteExt;
use tokio::sync::watch;

use super::block_on;
use super::error::{CliError, Result};
use super::output::{has_screen, remark};
use super::running::prepare;
use crate::briefing::notices;
use crate::config::{AgentConfig, Home, PROXY_PORT};
use crate::daemon::{Outlets, blueprint};
use crate::event::RefusedHost;
use crate::message::Name;
use crate::sandbox::{Engine, Running, Spec, gate, terminal};

pub fn run(home: &Home, agent: &Name, command: &[String]) -> Result {
    prepare(home, std::slice::from_ref(agent))?;
    let config = home.load_agent(agent)?;
    let own = blueprint(home, agent, &config.launch, gate::around(terminal::holder()))?;
    let spec = Spec { name: format!("{}.shell-{}", own.name, process::id()), removes_itself: true, ..own };
    let engine = Engine::new(&home.run_folder());
    block_on(async {
        let outcome = enter(&engine, &spec, &config, command).await;
        engine.remove(&spec.name).await?;
        outcome
    })?
}

async fn enter(engine: &Engine, spec: &Spec, config: &AgentConfig, command: &[String]) -> Result {
    let failed = || CliError::io("open the shell");
    engine.connect().await?;
    let Running { mut stdin, mut stdout, pid, listeners: [proxy], .. } =
        engine.start(spec, &engine.host().await?, [PROXY_PORT]).await?;
    let rules = watch::Sender::new(config.policy.network.clone());
    let report = |host: RefusedHost| remark(format!("verger: {}", notices::why_refused(&host)));
    let _outlets = Outlets::open(pid, proxy, rules.subscribe(), report).await.map_err(failed())?;
    stdin.write_all(gate::opening(&config.launch.secrets).as_bytes()).await.map_err(failed())?;
    stdout.next().await;
    match terminal::enter(&spec.name, command, has_screen()).await.map_err(failed())?.code() {
        Some(0) => Ok(()),
        code => Err(CliError::CommandFailed(code.and_then(|code| code.try_into().ok()).unwrap_or(1))),
    }
}
