//! A daemon in the background, where there is no systemd.

use std::env;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::message::Name;

/// Starts `verger run` in a session of its own, so that it outlives the terminal.
pub fn spawn(agent: &Name, log: &Path) -> io::Result<Child> {
    let log = File::options().create(true).append(true).open(log)?;
    let mut command = Command::new("setsid");
    command.arg(env::current_exe()?).args(["run", agent.as_str()]).env_remove("ANTHROPIC_API_KEY");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn()
}
