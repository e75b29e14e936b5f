//! `verger rm`.

use std::fs;

use super::error::{CliError, Result};
use super::output::{print, read_answer, remark};
use super::running::{find_systemd, halt};
use super::{open_store, present_or_removed};
use crate::config::Home;
use crate::daemon::remove_state;
use crate::message::Name;
use crate::sandbox::image;

pub fn run(home: &Home, typed: &str, purge: bool) -> Result {
    let store = open_store(home)?;
    let name = present_or_removed(home, &store, typed)?;
    if name.is_instance() {
        return Err(CliError::BadInput(format!("{name} is an instance; `verger stop {name}` ends and removes it")));
    }
    let real_folder = |agent: &Name| fs::canonicalize(home.agent_folder(agent)).ok();
    if let Some(twin) = home.agents().iter().find(|other| **other != name && real_folder(other) == real_folder(&name)) {
        return Err(CliError::BadInput(format!(
            "{name} and {twin} share one folder through a link; give each its own first"
        )));
    }
    if purge {
        confirm(home, &name)?;
    }
    let systemd = find_systemd(home);
    store.refuse_if_running_elsewhere(&name)?;
    halt(home, &name, systemd.as_ref())?;
    systemd
        .map_or(Ok(()), |systemd| systemd.disable(std::slice::from_ref(&name)))
        .map_err(CliError::io(format!("disable {name}")))?;
    if home.agent_file(&name).exists() {
        fs::rename(home.agent_file(&name), home.removed_file(&name)).map_err(CliError::io(format!("remove {name}")))?;
    }
    store.remove_agent(&name, purge)?;
    let _ = fs::remove_file(home.credential_file(&name));
    let failed = || CliError::io(format!("delete {name}'s files"));
    for agent in home.with_state().iter().filter(|agent| agent.is_instance() && agent.base() == name) {
        remove_state(home, agent).map_err(failed())?;
    }
    if !purge {
        return print(format!("{name} is removed. Its memory and files stay: `verger new {name}` brings it back"));
    }
    remove_state(home, &name).and_then(|()| home.delete_settings(&name)).map_err(failed())?;
    image::untag(&home.image_name(&name));
    let folder = home.agent_folder(&name);
    let left =
        if folder.exists() { format!(", but for files of yours in {}", folder.display()) } else { String::new() };
    print(format!("{name} is deleted{left}"))
}

fn confirm(home: &Home, name: &Name) -> Result {
    remark(format!(
        "This deletes {name}'s settings, memory and history, and {}, with any work that it has not pushed.\nType its name to go on:",
        home.agent_state(name).display()
    ));
    if read_answer()?.trim() == name.as_str() { Ok(()) } else { Err(CliError::NotConfirmed) }
}
