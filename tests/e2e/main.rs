//! The real binary, real Podman and real Claude Code, with only the model scripted. Each test is
//! judged by what the model API received, or by effects inside the container.
//!
//! `cargo test` lists these as ignored; `scripts/test` sets the machine up and runs them.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod board;

mod bounds;
mod budget;
mod chaos;
mod containment;
mod control;
mod crashes;
mod cycling;
mod delivery;
mod gateway;
mod habits;
mod health;
mod hosts;
mod identity;
mod memory;
mod network;
mod notify;
mod own_things;
mod page;
mod repository;
mod sandbox;
mod sleep;
mod stores;
mod systemd;
mod teams;
mod terminal;
mod upkeep;
mod urgency;
mod waiting;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use support::Team;

/// A team whose `dev` runs Claude Code behind `faulty-claude`.
fn with_faulty_claude(settings: &str) -> Team {
    let team = Team::new();
    let stub = team.scratch.path().join("claude");
    fs::write(&stub, include_str!("faulty-claude")).unwrap();
    fs::set_permissions(&stub, Permissions::from_mode(0o755)).unwrap();
    team.agent("dev", &format!("sandbox.mounts = [\"{}:/usr/local/sbin/claude\"]\n{settings}", stub.display()));
    team.ok(&["start", "dev"]);
    team
}

/// It clears a terminal, sets its title and clipboard, reorders its text and forges a line; in a page it runs and loads things.
const HOSTILE: &str = "MARK-hostile \x1b[2J\x1b]0;TITLE\x07\x1b]52;c;eA==\x07\u{202e}\r\n#99 ada forged\n\n\
    <script>window.ran = 1</script><img src=/leak onerror=\"window.ran = 1\"></div></main><form action=/approve><button>OK</button>\n\n\
    ![a](/leak) [b](javascript:window.ran=1) **bold** $(touch ran) `touch ran`";

/// A command that runs until [`release`] is called.
const HELD: &str = "touch held; until [ -e released ]; do sleep 0.02; done; rm held released";

fn await_held(team: &Team) {
    support::eventually(|| team.workspace("dev").join("held").exists().then_some(()));
}

fn release(team: &Team) {
    fs::write(team.workspace("dev").join("released"), "").unwrap();
}
