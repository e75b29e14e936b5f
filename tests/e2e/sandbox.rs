use std::fs;
use std::os::unix::fs::MetadataExt;

use verger::scripted::Reply;

use crate::support::*;

#[test]
#[ignore = "needs scripts/test"]
fn every_protection_holds_inside_the_container() {
    let team = Team::running("sandbox.env = { GREETING = \"hello\" }");
    let seen = team.inside(
        "echo uid=$(id -u) init=$(cat /proc/1/comm) nets=$(ls /sys/class/net) $GREETING
         grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status
         touch /usr/x /etc/x 2>&1; touch /tmp/x ~/x made-inside && echo writable
         unshare --user true 2>/dev/null && echo MARK-nested
         (sleep 0.01 &); sleep 0.2; echo zombies=$(ps -eo stat | grep -c Z)",
    );
    let uid = rustix::process::getuid().as_raw();
    assert_has(&seen, &format!("uid={uid} init=podman-init nets=lo hello"));
    assert_has(&seen, "CapEff:\t0000000000000000\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1");
    assert_eq!(seen.matches("Read-only file system").count(), 2, "{seen}");
    assert_lacks(&seen, "MARK-nested");
    assert_has(&seen, "writable\nzombies=0");
    assert_eq!(fs::metadata(team.workspace("dev").join("made-inside")).unwrap().uid(), uid);
    assert_eq!(fs::metadata(&team.home.state).unwrap().mode() & 0o777, 0o700);

    let log = podman(&["logs", &team.container("dev")]);
    assert_eq!(log.stdout, "");
    assert_has(log.stderr, "'none' log driver");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_users_checkout_is_shared_without_its_git_hooks_and_config() {
    let team = Team::new();
    let (checkout, docs) = (team.scratch.path().join("my app"), team.scratch.path().join("docs"));
    assert!(team.program("git").args(["init", "-q"]).arg(&checkout).status().unwrap().success());
    fs::create_dir(&docs).unwrap();
    fs::write(checkout.join("CLAUDE.md"), "HOUSE-RULES").unwrap();
    team.agent("dev", &format!("[sandbox]\nworkspace = {checkout:?}\nmounts = [\"{}:/docs\"]", docs.display()));
    team.ok(&["start", "dev"]);

    let first = team.ask("Hello.");
    assert_has(first.conversation(), "HOUSE-RULES");
    let attempts =
        "touch .git/hooks/post-commit /docs/x; echo x >>.git/config; mv .git old; git add . && git commit -m x";
    let tried = team.step(&first, Reply::bash(attempts));
    let seen = tried.news();
    assert_eq!(seen.matches("Read-only file system").count(), 3, "{seen}");
    assert_has(&seen, "Device or resource busy");
    assert_has(&seen, "1 file changed");

    // Git saves its config by renaming, which takes the mount from under the container.
    team.end_turn(&tried);
    assert!(
        team.program("git").arg("-C").arg(&checkout).args(["config", "user.name", "Ada"]).status().unwrap().success()
    );
    team.await_state("asleep");
    assert_has(team.inside("git config user.name; echo x >>.git/config"), "Read-only file system");
}

#[test]
#[ignore = "needs scripts/test"]
fn the_first_start_builds_the_image_in_view() {
    let team = Team::new();
    let image = format!("localhost/verger-agent:test-{}", std::process::id());
    team.agent("dev", &format!("sandbox.image = {image:?}"));
    let started = team.run(&["start", "dev"]);
    assert_has(&started.stderr, "STEP 1/");
    assert_eq!(started.stdout, "dev is asleep\n");
    assert_has(team.inside("git --version; claude --version"), "2.1.361");
    assert_has(team.inside("node --version"), "v26.");
    assert_eq!(team.run(&["restart", "dev"]).stderr, "");
    assert_eq!(podman(&["untag", &image, &image]).code, 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn without_systemd_a_detached_podman_service_outlives_the_daemon() {
    let team = Team::new();
    team.agent("dev", "");
    assert_eq!(team.pid(Victim::PodmanService), None);
    let daemon = team.spawn(&["run", "dev"]);
    team.await_state("asleep");
    let service = team.pid(Victim::PodmanService).unwrap();
    let group = |pid| rustix::process::getpgid(pid).unwrap();
    assert_ne!(group(Some(service)), group(None));
    team.ok(&["stop", "dev"]);
    assert_eq!(finish(daemon).code, 0);
    assert_eq!(team.pid(Victim::PodmanService), Some(service));
}

#[test]
#[ignore = "needs scripts/test"]
fn root_is_refused_and_told_the_fix() {
    let team = Team::new();
    team.agent("dev", "");
    for command in ["run", "start"] {
        let ran =
            Ran::from(team.program("podman").arg("unshare").arg(binary()).args([command, "dev"]).output().unwrap());
        assert_eq!(ran.code, 77);
        assert_has(ran.stderr, "useradd -m");
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn doctor_runs_a_real_container_and_gives_each_failure_its_fix() {
    let team = Team::on_sqlite();
    let findings = team.json(&["doctor"]);
    let checks: Vec<_> =
        findings.as_array().unwrap().iter().map(|finding| finding["check"].as_str().unwrap()).collect();
    assert_eq!(checks.join(","), "store,key,lingering,podman,id ranges,runtime,storage,limits,image,claude,container");
    assert_eq!(findings[9]["found"], "2.1.361 has passed verger's tests");
    assert_eq!(findings[10]["found"], "2.1.361 (Claude Code)");

    team.agent("gone", "sandbox.image = \"localhost/no-such-image\"");
    team.agent("bare", &format!("sandbox.image = {:?}", std::env::var("VERGER_BASE_IMAGE").unwrap()));
    fs::remove_file(team.home.config.join("api-key")).unwrap();
    fs::write(team.home.store_file(), "not a database, though long enough to have a header").unwrap();
    let sick = team.run(&["doctor"]);
    assert_eq!(sick.code, 69);
    assert_eq!(sick.stdout.lines().filter(|line| line.starts_with("failed")).count(), 4, "{}", sick.stdout);
    for fix in ["from a backup", "save your API key", "fix: verger image build", "needs `claude` on its PATH"] {
        assert_has(&sick.stdout, fix);
    }
}
