//! A person's terminal in a container.

use std::io::{self, IsTerminal};
use std::process::ExitStatus;

use tokio::process::Command;

/// A command that joins a container does not inherit its first one's secrets, so that leaves them in memory.
const HOLD: &str = "export -p >/tmp/.environment && echo && exec cat >/dev/null";
/// The agent can write the files that a shell reads as it starts, so none is read.
const ENTER: &str = ". /tmp/.environment; [ $# = 0 ] || exec \"$@\"; \
                     command -v bash >/dev/null && INPUTRC=/dev/null exec bash --noprofile --norc; exec sh";

/// The container's own command. It prints a line when it can be entered, and ends with its input.
pub fn holder() -> Vec<String> {
    ["sh", "-c", HOLD].map(String::from).into()
}

/// Runs the command, or else a shell, on this process's standard streams.
pub async fn enter(container: &str, command: &[String], has_screen: bool) -> io::Result<ExitStatus> {
    let mut podman = Command::new("podman");
    podman.args(["exec", "--interactive", "--detach-keys="]);
    if has_screen && io::stdin().is_terminal() {
        podman.args(["--tty", "--env=TERM"]);
    }
    podman.args([container, "sh", "-c", ENTER, "sh"]).args(command).status().await
}
