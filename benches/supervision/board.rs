//! The board with a hundred tasks and with a hundred thousand, on both stores.

use std::time::Instant;

use serde_json::{Value, json};
use verger::store::Store;
use verger::tools;

use crate::commands::time;
use crate::report::{Report, Samples};
use crate::support::Team;
use crate::support::postgres::Postgres;

const TARGET: f64 = 10.0;

pub fn small_and_large(report: &mut Report) {
    let server = Postgres::with("", "host all all all scram-sha-256");
    for on_postgres in [false, true] {
        println!("  {}: 100 tasks, then 100,000", if on_postgres { "PostgreSQL" } else { "SQLite" });
        let [small, large] = [100, 100_000].map(|tasks| {
            let team = if on_postgres { Team::on_postgres(server.database()) } else { Team::on_sqlite() };
            measure(&filled(team, tasks))
        });
        for ((what, small, _), (_, large, has_target)) in small.into_iter().zip(large) {
            let label = format!("{what}: {:.2} ms small; large, p99 {:.2}", small.median(), large.percentile(99));
            if has_target {
                report.target(&label, large.median(), "ms", TARGET)
            } else {
                report.figure(&label, large.median(), "ms")
            }
        }
    }
}

/// Each with whether it is listing or waking, for which there is a target.
fn measure(team: &Team) -> Vec<(&'static str, Samples, bool)> {
    let [dev, qa] = ["dev", "qa"].map(|name| team.lease(name));
    let config = team.home.load_agent(dev.me()).unwrap();
    [&dev, &qa].iter().for_each(|store| store.adopt(config.charter.clone()));
    let call = |store: &Store, tool: &str, arguments: Value| {
        let Ok(tools::Call::Store(call)) = tools::parse(tool, &arguments.to_string(), &Default::default()) else {
            panic!()
        };
        call.run(store, config.budget).unwrap().unwrap()
    };
    let add = |to: &str, after: &[i64]| {
        let added = call(&dev, "task", json!({ "action": "add", "title": "A new one", "to": to, "after": after }));
        added.split(' ').nth(2).unwrap().parse::<i64>().unwrap()
    };
    let is_woken = || assert!(qa.inbox(config.budget).unwrap().wakes());
    let (mut assigning, mut unblocking) = (Samples::default(), Samples::default());
    for _ in 0..100 {
        let started = Instant::now();
        add("qa", &[]);
        is_woken();
        assigning.push(started.elapsed());
        let first = add("dev", &[]);
        add("qa", &[first]);
        qa.collect(false).unwrap();
        let started = Instant::now();
        call(&dev, "task", json!({ "action": "done", "id": first, "text": "It works." }));
        is_woken();
        unblocking.push(started.elapsed());
        qa.collect(false).unwrap();
    }
    let tool = |tool, arguments: Value| time(|| drop(call(&dev, tool, arguments.clone())));
    let command = |words: &[&str]| time(|| drop(team.ok(words)));
    let claim = time(|| {
        add("", &[]);
        call(&qa, "task", json!({ "action": "claim" }));
    });
    vec![
        ("assign, to a read inbox", assigning, true),
        ("done, to the dependent's", unblocking, true),
        ("tool list", tool("task", json!({ "action": "list" })), true),
        ("tool list, one's own", tool("task", json!({ "action": "list", "to": "dev" })), true),
        ("tool add and claim", claim, false),
        ("tool decision search", tool("decision", json!({ "action": "list", "text": "w7 deploys" })), false),
        ("task list", command(&["task", "list"]), true),
        ("task tree", command(&["task", "tree"]), true),
        ("task show", command(&["task", "show", "7"]), false),
        ("task add", command(&["task", "add", "One more", "--to", "qa"]), false),
        ("decision list", command(&["decision", "list"]), false),
    ]
}

fn filled(team: Team, tasks: i64) -> Team {
    team.configure("board = true");
    ["dev", "qa"].iter().for_each(|agent| team.agent(agent, ""));
    team.ok(&["status"]);
    fill(&team, tasks);
    team
}

/// Goals of four parts in a chain. Half are done, and the rest are open. There is a decision for each hundred tasks.
pub fn fill(team: &Team, tasks: i64) {
    team.run_sql(&format!(
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {tasks} - 1)
         INSERT INTO tasks (author, moved_by, assignee, parent, priority, status, created_at, ended_at, title, description)
         SELECT 'ada', 'ada', CASE WHEN i % 5 > 1 THEN 'dev' END, CASE WHEN i % 5 > 0 THEN i - i % 5 + 1 END, 1 + i % 4,
                CASE WHEN i % 10 < 5 THEN 'done' WHEN i % 5 < 2 THEN 'ready' ELSE 'waiting' END, i,
                CASE WHEN i % 10 < 5 THEN i END, 'Part ' || i, '{words}' FROM n;
         INSERT INTO dependencies SELECT id, id - 1 FROM tasks WHERE (id - 1) % 5 > 1;
         INSERT INTO task_changes (task, owner, at, field, value) SELECT id, 'ada', 0, 'title', title FROM tasks;
         INSERT INTO task_spend SELECT id, 'dev', 1000 FROM tasks;
         INSERT INTO proposals (kind, status, asker, asked_at, edition, terms, rationale, text)
         SELECT 'decision', 'accepted', 'dev', 0, id, ' w' || (id / 100 % 50) || ' {words}', '', '{words}' FROM tasks WHERE id % 100 = 0;",
        words = "some words ".repeat(30)
    ));
}
