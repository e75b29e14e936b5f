//! Each command and agent tool on a new store, and on one that is at its limits.

use std::time::Instant;

use fastrand::Rng;
use serde_json::json;
use verger::message::Name;
use verger::store::Store;
use verger::{memory, tools};

use crate::report::{Report, Samples};
use crate::support::Team;

pub fn small_and_large(report: &mut Report) {
    let teams = [(50, 20), (50_000, 10_000)].map(|(history, memories)| filled(history, memories));
    println!("  small: 50 messages each way, 50 log entries, 20 memories; large: 50,000, 50,000 and 10,000");
    let compare = |what: &str, action: &dyn Fn(usize)| {
        let [small, large] = [0, 1].map(|team| time(|| action(team)).median());
        report.figure(&format!("{what}: {small:.2} ms small, {large:.2} ms large"), large / small, "x");
    };
    let commands: [&[&str]; 8] = [
        &["send", "dev", "Hello."],
        &["status"],
        &["inbox"],
        &["trace", "7"],
        &["logs", "dev", "-n", "50"],
        &["logs", "dev", "--since", "1s"],
        &["budget"],
        &["check"],
    ];
    for command in commands {
        compare(&command.join(" "), &|team| drop(teams[team].ok(command)));
    }

    let lease = |team: &Team| Store::lease(&team.home.store_file(), Name::agent("dev").unwrap(), Box::new(|_| None));
    let stores = teams.each_ref().map(|team| lease(team).unwrap());
    let calls = [
        ("send", json!({ "to": "ada", "text": "Hello." })),
        ("recall", json!({ "query": "What do I know of w3, w40 and w700?" })),
        ("remember", json!({ "text": "A fact about the build." })),
    ];
    for (tool, arguments) in calls {
        let Ok(tools::Call::Store(call)) = tools::parse(tool, &arguments.to_string(), &Default::default()) else {
            panic!("{tool}")
        };
        compare(&format!("tool {tool}"), &|team| drop(call.run(&stores[team]).unwrap().unwrap()));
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

fn filled(history: i64, memories: usize) -> Team {
    let team = Team::new();
    team.agent("dev", "");
    team.ok(&["status"]);
    let store = rusqlite::Connection::open(team.home.store_file()).unwrap();
    let numbers = format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {history})");
    let said = json!({ "kind": "said", "text": "Some words. ".repeat(20), "subagent": false });
    let fill = format!(
        "BEGIN;
         {numbers} INSERT INTO messages (sender, voice, sent_at, text)
             SELECT name, iif(is_agent, 'agent', 'person'), i, printf('%.300c', 'x') FROM n, principals;
         INSERT INTO deliveries (recipient, message, bytes, stage, delivered_at, seen_at, owed)
             SELECT iif(sender = 'dev', 'ada', 'dev'), id, 300, 'kept', 1, 1, 0 FROM messages;
         {numbers} INSERT INTO activity SELECT 'dev', i, 1, i, '{said}' FROM n;"
    );
    store.execute_batch(&fill).unwrap();
    // Word ranks are log-uniform, which is how real text has them.
    let mut random = Rng::with_seed(1);
    for _ in 0..memories {
        let text = (0..25).map(|_| format!("w{} ", 20_000_f64.powf(random.f64()) as u32)).collect::<String>();
        let insert = "INSERT INTO memories (owner, created_at, text, terms) VALUES ('dev', 0, ?, ?)";
        store.execute(insert, [&text, &memory::terms(&text).join(" ")]).unwrap();
    }
    store.execute_batch("COMMIT").unwrap();
    team
}
