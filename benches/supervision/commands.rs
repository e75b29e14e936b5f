//! Each command and agent tool on a new store, and on one that is at its limits.

use std::time::Instant;

use fastrand::Rng;
use serde_json::json;

use verger::tools;

use crate::knowledge::{keepsake, words};
use crate::report::{Report, Samples};
use crate::support::Team;

pub fn small_and_large(report: &mut Report) {
    let teams = [(1_000, 50, 20), (1_000_000, 50_000, 10_000)]
        .map(|(messages, history, memories)| filled(messages, history, memories));
    println!("  small: 1,000 messages, 50 log entries, 20 memories; large: 1,000,000, 50,000 and 10,000");
    let mut compare = |what: &str, action: &dyn Fn(usize)| {
        let [small, large] = [0, 1].map(|team| time(|| action(team)).median());
        let label = format!("{what}: {small:.2} ms small, {large:.2} ms large");
        if ["send", "read", "status"].iter().any(|verb| what.trim_start_matches("tool ").starts_with(verb)) {
            report.target(&label, large / small, "x", 2.0);
        } else {
            report.figure(&label, large / small, "x");
        }
    };
    let asked = words(&mut Rng::with_seed(3), 3);
    let commands: [&[&str]; 21] = [
        &["send", "dev", "Hello."],
        &["send", "#team", "Hello."],
        &["status"],
        &["read", "#team"],
        &["read", "dev", "--before", "500"],
        &["read", "--thread", "7"],
        &["read", "--search", "words"],
        &["read", "--search", "w7 words"],
        &["owed"],
        &["report"],
        &["channel", "list"],
        &["inbox"],
        &["trace", "7"],
        &["logs", "dev", "-n", "50"],
        &["logs", "dev", "--since", "1s"],
        &["budget"],
        &["check"],
        &["memory", "list", "dev"],
        &["memory", "search", "dev", &asked],
        &["habits", "list"],
        &["habits", "stats"],
    ];
    for command in commands {
        compare(&command.join(" "), &|team| drop(teams[team].ok(command)));
    }
    let stores = teams.each_ref().map(|team| team.lease("dev"));
    let budget = teams[0].home.load_agent(stores[0].me()).unwrap().budget;
    let calls = [
        ("send", json!({ "to": "ada", "text": "Hello." })),
        ("read", json!({ "in": "#team" })),
        ("read", json!({ "search": "w11" })),
        ("read", json!({})),
        ("recall", json!({ "query": format!("What do I know of {asked}?") })),
        ("remember", json!({ "text": "A fact about the build." })),
    ];
    for (tool, arguments) in calls {
        let Ok(tools::Call::Store(call)) = tools::parse(tool, &arguments.to_string(), &Default::default()) else {
            panic!("{tool}")
        };
        compare(
            &format!("tool {tool} {:.16}", if tool == "read" { arguments.to_string() } else { String::new() }),
            &|team| drop(call.run(&stores[team], budget).unwrap().unwrap()),
        );
    }
}

pub fn time(action: impl Fn()) -> Samples {
    let mut samples = Samples::default();
    for _ in 0..50 {
        let started = Instant::now();
        action();
        samples.push(started.elapsed());
    }
    samples
}

fn filled(messages: i64, history: i64, memories: usize) -> Team {
    let team = Team::new();
    team.agent("dev", "");
    team.ok(&["status"]);
    let store = rusqlite::Connection::open(team.home.store_file()).unwrap();
    let up_to = |count| format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})");
    let (numbers, entries) = (up_to(messages), up_to(history));
    let said = json!({ "kind": "said", "text": "Some words. ".repeat(20), "subagent": false });
    let fill = format!(
        "BEGIN;
         {numbers} INSERT INTO messages (sender, voice, address, place, post, thread, sent_at, text)
         SELECT iif(i % 2, 'dev', 'ada'), iif(i % 2, 'agent', 'person'), iif(i % 3, iif(i % 2, 'ada', 'dev'), '#team'),
                iif(i % 3, 'ada dev', '#team'), iif(i % 3, NULL, i / 3), nullif(i - i % 5, i), i,
                'w' || (i % 50) || replace(printf('%.25c', 'x'), 'x', ' some words.') FROM n;
         UPDATE channels SET posts = {messages} / 3, keep = 1000000;
         INSERT INTO deliveries (recipient, message, sender, bytes, stage, delivered_at, seen_at)
         SELECT iif(sender = 'dev', 'ada', 'dev'), id, sender, 300, 'kept', 1, 1 FROM messages;
         {entries} INSERT INTO activity (owner, number, session, at, body, public) SELECT 'dev', i, 1, i, '{said}', NULL FROM n;"
    );
    store.execute_batch(&fill).unwrap();
    store.execute_batch("COMMIT").unwrap();
    let mut random = Rng::with_seed(1);
    let memories: Vec<_> = (0..memories).map(|_| keepsake(words(&mut random, 25))).collect();
    team.open_store(Box::new(|_| None)).import(&team.home.agent("dev").unwrap(), &memories).unwrap();
    // Daemons would have kept the search index up to date.
    team.ok(&["read", "--search", "words"]);
    team
}
