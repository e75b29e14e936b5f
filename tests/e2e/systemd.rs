//! These run under a real `systemd --user`, which `scripts/with-systemd` starts.

use std::env;
use std::fs;
use std::path::PathBuf;

use rustix::process::{Signal, kill_process};
use serde_json::json;
use verger::scripted::{Reply, Request};

use crate::support::github::GitHub;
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
    team.ok(&["start", "dev"]);
    let only_started = team.status()["pid"].clone();
    team.ok(&["disable", "qa"]);
    assert_eq!((files(), property(&team, &target, "ActiveState").as_str()), (0, "inactive"));
    assert_eq!((property(&team, &unit, "ActiveState").as_str(), &team.status()["pid"]), ("active", &only_started));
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

#[test]
#[ignore = "needs scripts/test"]
fn the_tutorials_team_takes_a_change_through_review_and_a_failed_check_and_the_report_tells_it() {
    let mut team = Team::new();
    team.env.retain(|(name, _)| *name != "VERGER_PODMAN_SOCKET");
    let github = GitHub::serve(&mut team);
    team.env.push(("GH_TOKEN", github::TOKEN.into()));
    assert_has(team.ok(&["new", "--team", "--repo", "https://github.com/acme/app"]), "at most $40.00 a day");
    let developer = fs::read_to_string(team.home.config.join("agents/developer/agent.toml")).unwrap();
    team.agent("developer", &developer.replace("\"5m\"", "\"2s\""));
    team.ok(&["enable", "--all"]);
    team.ok(&["send", "#team", "Work through the issues labelled ready"]);

    // A habit of the example's holds some calls once.
    let call = |agent: &str, request: &Request, reply: &dyn Fn() -> Reply| {
        request.reply(reply());
        let result = team.request_of(agent);
        if !result.news().contains("This call did not run") {
            return result;
        }
        result.reply(reply());
        team.request_of(agent)
    };
    let turn = |agent: &str, cue: &str, command: &str, printed: &str, to: &str, text: &str| {
        let woken = team.request_of(agent);
        assert_has(woken.news(), cue);
        let ran = call(agent, &woken, &|| Reply::bash(command));
        assert_has(ran.news(), printed);
        let mail = json!({ "to": to, "text": text, "refs": ["developer/add"] });
        call(agent, &ran, &|| Reply::verger("send", mail.clone())).reply(Reply::text(&format!("I told {to}.")));
    };
    ["reviewer", "qa"].iter().for_each(|agent| team.request_of(agent).reply(Reply::text("Not for me.")));
    let fix =
        |change: &str, name: &str| format!("{change} && git commit -qam '{name}' && git push -q && git log --oneline");
    let first = fix("git switch -qc developer/add && sed -i s/-/*/ add.sh", "First try");
    turn("developer", "labelled ready", &first, "First try", "reviewer", "Please review.");
    let look = "git fetch -q origin && git show origin/developer/add:add.sh";
    turn("reviewer", "Please review", look, "$1 * $2", "developer", "changes needed: it multiplies");
    turn("developer", "it multiplies", &fix("sed -i 's/*/+/' add.sh", "Add"), "Add", "reviewer", "Mended.");
    turn("reviewer", "Mended", look, "$1 + $2", "developer", "approved");
    team.request_of("developer").reply(Reply::text("Good."));

    let sha = github.git(&["rev-parse", "developer/add"]).trim().to_owned();
    let run = |name, conclusion| json!({ "name": name, "conclusion": conclusion, "html_url": "https://github.com/x" });
    github.answer("actions/runs", &json!({ "workflow_runs": [run("lint", "failure"), run("unit", "success")] }));
    github
        .answer(&format!("commits/{sha}/status"), &json!({ "statuses": [{ "context": "deploy", "state": "error" }] }));
    github.answer("pulls", &json!([{ "number": 7, "head": { "ref": "developer/add", "sha": sha } }]));
    turn(
        "developer",
        "Check deploy failed on pull request 7",
        &fix("echo >>add.sh", "Please lint"),
        "Please lint",
        "ada",
        "May I merge?",
    );
    team.assert_no_request(3_000);
    assert_eq!(
        github.git(&["log", "--format=%an: %s", "main..developer/add"]),
        "developer: Please lint\ndeveloper: Add\ndeveloper: First try\n"
    );

    let report = team.ok(&["report", "--since", "12h"]);

    let (waiting, work) = report.split_once("\ndeveloper  ").unwrap();
    assert!(waiting.starts_with("Waiting for you") && waiting.contains("May I merge?"), "{report}");
    let story = [
        "woken by ada: Work through",
        "wrote to reviewer: Please review",
        "woken by reviewer: changes needed",
        "wrote to reviewer: Mended",
        "woken by reviewer: approved",
        "woken by schedule (outside): Check lint failed",
        "refs: developer/add",
        "said last: I told ada.",
    ];
    assert_once_in_order(work.split_once("\nqa  ").unwrap().0, &story);
    assert_eq!(team.json(&["report"])["spent_usd"], team.json(&["budget"])["team_spent_usd"]);
    team.ok(&["rm", "qa"]);
    team.ok(&["disable", "--all"]);
    assert_eq!(systemctl(&team, &["is-enabled", &format!("verger-{}.target", team.home.tag())]), "disabled");
}
