//! These run under a real `systemd --user`, which `scripts/with-systemd` starts.

use std::env;
use std::fs;
use std::path::PathBuf;

use rustix::process::{Signal, kill_process};
use verger::scripted::Reply;

use crate::support::*;
use crate::{HELD, await_held};

/// A team that uses `podman.socket`, and the name of its `dev`'s unit.
fn team_with(settings: &str) -> (Team, String) {
    let mut team = Team::new();
    team.env.retain(|(name, _)| *name != "VERGER_PODMAN_SOCKET");
    team.agent("dev", settings);
    team.ok(&["status"]);
    let unit = format!("verger-{}@dev.service", team.home.tag());
    (team, unit)
}

fn systemctl(team: &Team, arguments: &[&str]) -> String {
    Ran::from(team.program("systemctl").arg("--user").args(arguments).output().unwrap()).stdout.trim().to_owned()
}

fn property(team: &Team, unit: &str, name: &str) -> String {
    systemctl(team, &["show", "--value", "--property", name, unit])
}

#[test]
#[ignore = "needs scripts/test"]
fn start_uses_systemd_with_readiness_a_status_line_journal_fields_and_hardening() {
    let (team, unit) = team_with("");
    systemctl(&team, &["stop", "podman.socket", "podman.service"]);
    assert_eq!(team.ok(&["start", "dev"]), "dev is asleep\n");
    assert_eq!(property(&team, "podman.socket", "ActiveState"), "active");
    assert_eq!(property(&team, &unit, "MainPID"), team.status()["pid"].to_string());
    assert_has(team.inside("echo RAN"), "RAN");
    eventually(|| (property(&team, &unit, "StatusText") == "idle").then_some(()));

    let process = fs::read_to_string(format!("/proc/{}/status", team.status()["pid"])).unwrap();
    assert_once_in_order(process, &["NoNewPrivs:\t1", "Seccomp:\t2"]);
    let fields = ["VERGER_AGENT=dev", "VERGER_STATE=asleep", &format!("_PID={}", team.status()["pid"])];
    eventually(|| {
        Ran::from(team.program("journalctl").args(fields).output().unwrap())
            .stdout
            .contains("dev is asleep")
            .then_some(())
    });

    team.ok(&["stop", "dev"]);
    assert_eq!(property(&team, &unit, "ActiveState"), "inactive");
    assert!(!team.has_container("dev"));
}

#[test]
#[ignore = "needs scripts/test"]
fn run_starts_the_podman_socket() {
    let (team, _) = team_with("");
    systemctl(&team, &["stop", "podman.socket", "podman.service"]);
    let daemon = team.spawn(&["run", "dev"]);
    team.await_state("asleep");
    assert_eq!(property(&team, "podman.socket", "ActiveState"), "active");
    team.ok(&["stop", "dev"]);
    assert_eq!(finish(daemon).code, 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_killed_daemon_leaves_no_container_and_is_restarted() {
    let (team, unit) = team_with("");
    team.ok(&["start", "dev"]);
    team.ask("KEPT").reply(Reply::bash(HELD));
    await_held(&team);
    let container = team.pid(Victim::Container).unwrap();
    team.kill(Victim::Daemon);
    eventually(|| (property(&team, &unit, "SubState") == "auto-restart").then_some(()));
    assert!(rustix::process::test_kill_process(container).is_err());
    assert_once_in_order(team.request().conversation(), &["KEPT", "was restarted"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn the_watchdog_is_fed_by_the_loop_and_replaces_a_frozen_daemon() {
    let (team, unit) = team_with("");
    let overrides = PathBuf::from(env::var_os("XDG_RUNTIME_DIR").unwrap()).join(format!("systemd/user/{unit}.d"));
    fs::create_dir_all(&overrides).unwrap();
    fs::write(overrides.join("quick.conf"), "[Service]\nWatchdogSec=3s\nWatchdogSignal=SIGKILL").unwrap();
    team.ok(&["start", "dev"]);
    team.assert_no_request(7_000);
    assert_eq!(property(&team, &unit, "NRestarts"), "0");

    kill_process(team.pid(Victim::Daemon).unwrap(), Signal::STOP).unwrap();
    assert_has(team.ask("KEPT").news(), "KEPT");
    assert_eq!(property(&team, &unit, "NRestarts"), "1");
}

#[test]
#[ignore = "needs scripts/test"]
fn bad_configuration_is_not_restarted() {
    let (team, unit) = team_with("");
    team.ok(&["start", "dev"]);
    team.edit("agents/dev/agent.toml", "modle = 1");
    systemctl(&team, &["restart", &unit]);
    assert_eq!(property(&team, &unit, "ExecMainStatus"), "78");
    assert_eq!(property(&team, &unit, "SubState"), "failed");
    assert_has(team.ok(&["status"]), "unknown key `modle` (it cannot start)");
}

#[test]
#[ignore = "needs scripts/test"]
fn enable_and_disable_install_and_remove_the_units_from_an_installed_binary() {
    let (team, unit) = team_with("");
    team.agent("qa", "");
    let installed = team.scratch.path().join("my 100% bin/verger");
    fs::create_dir(installed.parent().unwrap()).unwrap();
    assert!(team.program("cp").arg(binary()).arg(&installed).status().unwrap().success());
    let enabled = Ran::from(team.program(&installed).args(["enable", "--all"]).output().unwrap());
    assert_has(&enabled.stdout, "dev is asleep\nqa is asleep");
    assert_has(&enabled.stderr, "loginctl enable-linger");
    assert_eq!(fs::read_link(format!("/proc/{}/exe", team.status()["pid"])).unwrap(), installed);

    let target = unit.replace("@dev.service", ".target");
    assert_eq!(systemctl(&team, &["is-enabled", &unit, &target]), "enabled\nenabled");
    systemctl(&team, &["stop", &target]);
    team.await_state("stopped");
    // This is what a boot does.
    systemctl(&team, &["start", "default.target"]);
    team.await_state("asleep");

    let units = PathBuf::from(env::var_os("HOME").unwrap()).join(".config/systemd/user");
    let files = || fs::read_dir(&units).unwrap().filter(|file| format!("{file:?}").contains(&team.home.tag())).count();
    team.ok(&["disable", "dev"]);
    assert!(team.status()["state"] == "stopped" && files() > 0);
    team.ok(&["disable", "qa"]);
    assert_eq!(files(), 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_hardened_daemon_builds_an_image_and_serves_the_proxy() {
    let server = web::serve(|_, client| web::respond(client, 200, "", b"MARK-served"));
    let (team, _) = team_with(&format!("network.allow = [\"{server}\"]"));
    team.write("skills/own/SKILL.md", "---\ndescription: MARK-skill\n---\n");
    team.ok(&["start", "dev"]);
    team.edit("agents/dev/Containerfile", "RUN echo MARK-built >/built");
    let seen = team.step(&team.ask("Work."), Reply::bash(&format!("cat /built; curl -sp {server}")));
    assert_has(seen.news(), "MARK-built\nMARK-served");
    assert_has(seen.conversation(), "MARK-skill");
    team.ok(&["stop", "dev"]);
    assert_eq!(podman(&["rmi", &team.home.image_name(&verger::message::Name::agent("dev").unwrap())]).code, 0);
}
