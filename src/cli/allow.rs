use std::time::{Duration, Instant};

use super::args::Allow;
use super::error::{CliError, Result};
use super::follow::Follower;
use super::open_store;
use super::output::{print, read_answer, remark};
use crate::config::{Home, HostRule};
use crate::event::{Activity, Moment};
use crate::message::{Name, joined};
use crate::store::Store;
use crate::view::{AgentView, Line, STRONG, table};

/// A daemon reads a saved file within some 50 ms.
const RELOAD_PATIENCE: Duration = Duration::from_secs(2);

pub fn run(home: &Home, command: &Allow) -> Result {
    let (agent, typed) = match command.words.split_first() {
        Some((name, hosts)) if !command.all => (Some(home.agent(name)?), hosts),
        _ => (None, command.words.as_slice()),
    };
    let parse = |host: &String| {
        HostRule::try_from(host.clone()).map_err(|error| CliError::BadInput(format!("`{host}`: {error}")))
    };
    let mut hosts = typed.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let (store, agents) = (open_store(home)?, agent.clone().map_or_else(|| home.agents(), |agent| vec![agent]));
    let views = agents.iter().map(|name| AgentView::read(home, &store, name)).collect::<Result<Vec<_>, _>>()?;
    if command.refused {
        hosts.extend(pick(&views)?);
    } else if hosts.is_empty() {
        return Err(CliError::BadInput("name the hosts to allow, or give --refused".to_owned()));
    }
    if hosts.is_empty() {
        return print("Nothing was changed");
    }

    let mut running = Vec::new();
    for name in views.iter().filter(|view| view.pid.is_some()).map(|view| &view.name) {
        running.push((name, store.last_entry_before(name, Moment(i64::MAX))?, home.load_agent(name).ok()));
    }
    let changed = home.allow(agent.as_ref(), &hosts)?;
    let deadline = Instant::now() + RELOAD_PATIENCE;
    for (name, last_entry, before) in running {
        match home.load_agent(name) {
            Ok(after) if Some(&after) == before.as_ref() => {}
            Ok(_) => await_reload(home, &store, name, last_entry, deadline)?,
            Err(error) => {
                remark(format!("{name} keeps its last good settings until this is mended: {}", error.summary))
            }
        }
    }
    let hosts = joined(&hosts, ", ");
    if changed.is_empty() {
        return print(format!("Already allowed: {hosts}"));
    }
    changed.iter().try_for_each(|file| print(format!("Allowed {hosts} in {}", file.display())))
}

/// The agents chose these hosts, so none is allowed unless a person picks it.
fn pick(agents: &[AgentView]) -> Result<Vec<HostRule>> {
    let mut refused: Vec<(HostRule, &Name)> = Vec::new();
    for (host, name) in agents.iter().flat_map(|agent| agent.refused_hosts.iter().map(|to| (to.rule(), &agent.name))) {
        if refused.iter().all(|(listed, _)| *listed != host) {
            refused.push((host, name));
        }
    }
    if refused.is_empty() {
        remark("No host has been refused.");
        return Ok(Vec::new());
    }
    let rows = (1..)
        .zip(&refused)
        .map(|(number, (host, name)): (u32, _)| [number.into(), Line::styled(STRONG, host), name.into()]);
    table(Some(["", "HOST", "TRIED BY"]), rows).into_iter().for_each(remark);
    remark("Which are to be allowed? Give their numbers, `all`, or nothing:");
    let answer = read_answer()?;
    if answer.trim() == "all" {
        return Ok(refused.into_iter().map(|(host, _)| host).collect());
    }
    let chosen = |word: &str| {
        let listed = word.parse::<usize>().ok().and_then(|number| refused.get(number.checked_sub(1)?));
        listed
            .map(|(host, _)| host.clone())
            .ok_or_else(|| CliError::BadInput(format!("`{word}` is not a number in the list")))
    };
    answer.replace(',', " ").split_whitespace().map(chosen).collect()
}

fn await_reload(home: &Home, store: &Store, agent: &Name, mut last_entry: i64, deadline: Instant) -> Result {
    let mut follower = Follower::new(home, store, agent);
    loop {
        let entries = store.history(agent, last_entry)?;
        if entries.iter().any(|entry| matches!(entry.activity, Activity::Reloaded { .. })) {
            return Ok(());
        }
        match entries.last() {
            Some(last) => last_entry = last.number,
            None if follower.await_change(Some(deadline)) => {}
            None => break,
        }
    }
    remark(format!("{agent}'s daemon has not read the change yet"));
    Ok(())
}
