use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::*;
use crate::with_faulty_claude;

#[test]
#[ignore = "needs scripts/test"]
fn huge_lines_unknown_events_bad_text_and_floods_all_pass() {
    let team = with_faulty_claude("");
    team.end_turn(&team.ask("Hello."));
    // Neither of these ever reads.
    let _watcher = verger::control::Watch::open(&team.home.run_folder(), &verger::message::Name::agent("dev").unwrap());
    let mut follower = team.spawn(&["logs", "dev", "-f"]);
    let request = team.ask("FAULT-NOISE");
    team.end_turn(&request);

    let skipped: Vec<_> = team.history("skipped").iter().map(|entry| entry["what"].to_string()).collect();
    assert_once_in_order(skipped.concat(), &["longer than 32 MiB", "from_the_future", "not an event"]);
    let said: Vec<_> = team.history("said").iter().map(|entry| entry["text"].as_str().unwrap().to_owned()).collect();
    assert!(said[1].starts_with("big xxx") && said[1].len() <= 4_096);
    assert!(said[2].starts_with("half \u{fffd}"));
    assert!(team.workspace("dev").join("odd-request-answered").exists());
    assert_eq!((team.history("died").len(), team.json(&["inbox"]).as_array().unwrap().len()), (0, 2));
    follower.kill().unwrap();
    follower.wait().unwrap();
}

#[test]
#[ignore = "needs scripts/test"]
fn a_write_over_a_large_file_passes_through_the_real_claude_code() {
    let team = Team::running("");
    let content = "a line of some length, to fill a file\n".repeat(140_000);
    let write = Reply::tool("Write", json!({ "file_path": "/workspace/large", "content": content }));
    let next = team.step(&team.ask("Write."), write);
    assert_eq!(fs::read_to_string(team.workspace("dev").join("large")).unwrap(), content);
    assert!(next.bytes.len() > 5_000_000);
    assert_eq!(team.history("skipped").len(), 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_full_disk_fails_a_send_loudly_and_heals() {
    let small_disk = PathBuf::from(std::env::var_os("VERGER_SMALL_DISK").expect("scripts/test mounts one"));
    let disk = tempfile::tempdir_in(small_disk).unwrap();
    let team = Team::on_sqlite();
    fs::create_dir(&team.home.state).unwrap();
    std::os::unix::fs::symlink(disk.path().join("verger.db"), team.home.store_file()).unwrap();
    team.agent("dev", "");
    team.ok(&["start", "dev"]);
    let request = team.ask("MARK-BEFORE");

    let mut ballast = fs::File::create(disk.path().join("ballast")).unwrap();
    while ballast.write_all(&[0; 4_096]).is_ok() {}
    let refused = team.run(&["send", "dev", &"REFUSED ".repeat(10_000)]);
    assert_eq!((refused.code, refused.stdout.as_str()), (75, ""));
    assert_has(refused.stderr, "disk is full");
    request.reply(Reply::text(&"A long reply. ".repeat(9_000)));
    assert_has(team.await_status(|status| status["reason"] == "store")["detail"].to_string(), "disk is full");

    ballast.set_len(0).unwrap();
    let next = team.ask("MARK-AFTER");
    assert_once_in_order(next.conversation(), &["MARK-BEFORE", "MARK-AFTER"]);
    assert_lacks(next.conversation(), "REFUSED");
    assert_has(team.ok(&["inbox"]), "A long reply.");
}
