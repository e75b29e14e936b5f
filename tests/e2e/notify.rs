//! The `notify` command.

use std::fs;
use std::sync::mpsc;

use serde_json::{Value, json};
use verger::scripted::Reply;

use crate::HOSTILE;
use crate::support::*;

fn await_alert(team: &Team, event: &str) -> Value {
    eventually(|| alerts(team).into_iter().find(|alert| alert["event"] == event))
}

fn alerts(team: &Team) -> Vec<Value> {
    let lines = fs::read_to_string(team.home.config.join("told")).unwrap_or_default();
    lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// The setting that the manual gives under this comment.
fn documented(comment: &str) -> &'static str {
    include_str!("../../docs/watching.md").split(comment).nth(1).unwrap().lines().nth(1).unwrap()
}

#[test]
#[ignore = "needs scripts/test"]
fn the_operator_is_told_of_each_thing_that_needs_them() {
    let team = Team::new();
    team.configure("notify = [\"sh\", \"-c\", \"cat >>told\"]");
    team.agent("dev", "approve = [\"Bash(git push*)\"]\nbudget.daily_usd = 1");
    team.ok(&["start", "dev"]);
    let mut request = team.ask("Go.");
    for _ in 0..10 {
        request = team.step(&request, Reply::verger("send", json!({ "to": "ada", "text": HOSTILE })));
    }
    let written = await_alert(&team, "message");
    assert_eq!((&written["agent"], &written["title"]), (&json!("dev"), &json!("dev wrote to ada")));
    assert_has(written["text"].as_str().unwrap(), "\\u001b[2J");

    let curl = "curl -s https://refused.example; curl -s https://refused.example";
    let costly = json!({ "input_tokens": 1, "output_tokens": 85_000 });
    team.step(&request, Reply::bash(curl).usage(costly.clone())).reply(Reply::bash("git push"));
    assert_has(await_alert(&team, "refused_host")["text"].as_str().unwrap(), "refused.example");
    assert_has(await_alert(&team, "budget")["text"].as_str().unwrap(), "of today's $1.00 is spent");
    assert_eq!(await_alert(&team, "approval")["id"], 1);
    team.ok(&["approve", "1"]);
    team.request().reply(Reply::bash("true").usage(costly));
    assert_eq!(await_alert(&team, "waiting")["title"], "dev is waiting: budget");
    let count = |event| alerts(&team).iter().filter(|alert| alert["event"] == event).count();
    assert_eq!(["message", "refused_host", "budget", "approval", "waiting"].map(count), [3, 1, 1, 1, 1]);

    // What was held back goes before the daemon does.
    team.edit("agents/dev/agent.toml", "session.cycle_at = 20000");
    team.request().reply(Reply::verger("handoff", json!({ "note": "Go on.", "unfinished": true })));
    team.request().reply(Reply::bash("true").context(50_000));
    assert_has(await_alert(&team, "failed")["text"].as_str().unwrap(), "session.cycle_at is 20000");
    eventually(|| alerts(&team).into_iter().find(|alert| alert["more"] == 6));
    assert!(!team.home.config.join("ran").exists());
}

#[test]
#[ignore = "needs scripts/test"]
fn the_manuals_examples_work_and_a_command_that_fails_shows_in_the_status() {
    let mut team = Team::new();
    let shown = team.scratch.path().join("shown");
    team.shell(&format!(
        "mkdir bin; echo 'printf \"%s|\" \"$@\" >{}' >bin/notify-send; chmod +x bin/*",
        shown.display()
    ));
    let path = format!("{}/bin:{}", team.scratch.path().display(), std::env::var("PATH").unwrap());
    team.env.push(("PATH", path.into()));
    team.configure(documented("# On the desktop"));
    team.agent("dev", "");
    team.ok(&["start", "dev"]);
    let write = || {
        team.ask("Write.").reply(Reply::text(HOSTILE));
        team.await_state("idle");
    };
    write();
    let arguments = eventually(|| fs::read_to_string(&shown).ok().filter(|text| text.ends_with("`|")));
    assert_once_in_order(&arguments, &["--|dev wrote to ada|MARK-hostile", "&lt;script&gt;", "$(touch ran)"]);
    assert!(!team.home.config.join("ran").exists());

    let (tell, told) = mpsc::channel();
    let hook = web::serve(move |asked, client| {
        web::respond(client, 200, "", b"");
        tell.send(serde_json::from_slice::<Value>(&asked.body).unwrap()).unwrap();
    });
    let reconfigure = |setting: &str| {
        let before = team.history("reloaded").len();
        team.configure(setting);
        eventually(|| (team.history("reloaded").len() > before).then_some(()));
    };
    reconfigure(
        &documented("# To a webhook")
            .replace("https://hooks.example.com", &format!("http://{hook}"))
            .replace("\"curl\"", "\"curl\", \"--noproxy\", \"*\""),
    );
    write();
    assert_eq!(told.recv_timeout(PATIENCE).unwrap()["event"], "message");

    reconfigure("notify = [\"sh\", \"-c\", \"echo MARK-broken >&2; exit 3\"]");
    write();
    eventually(|| {
        team.ok(&["status"]).contains("the notify command failed: sh: exit status: 3: MARK-broken").then_some(())
    });
}
