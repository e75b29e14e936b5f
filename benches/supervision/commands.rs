//! Each command and agent tool of `commands.txt`, on both stores, for a new team and for one with ten busy years behind it.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;
use verger::store::Store;
use verger::tools;

use crate::knowledge::{keepsake, words};
use crate::report::{Report, Samples};
use crate::support::Team;
use crate::support::postgres::Postgres;

const ROUNDS: usize = 20;
const SELDOM: usize = 3;
/// The work of these is as large as what they are asked to go through.
const GROWS_BY_NATURE: [&str; 4] = ["memory export", "habits stats", "store backup", "doctor"];

struct Subject {
    team: Team,
    dev: Store,
    last_id: String,
}

pub fn small_and_large(report: &mut Report) {
    let server = Postgres::with("", "host all all all scram-sha-256");
    for (store, other) in [("sqlite", "postgres"), ("postgres", "sqlite")] {
        println!("  {store}: medians for the new team and the large one");
        let team = || if store == "postgres" { Team::on_postgres(server.database()) } else { Team::on_sqlite() };
        let mut subjects = [Subject::new(team(), 1_000), Subject::new(team(), 1_000_000)];
        // A server drops a connection that was silent while the other store was filled.
        subjects.iter_mut().for_each(|subject| subject.dev = lease(&subject.team));
        let lines = include_str!("commands.txt").lines().filter(|line| !line.starts_with('#') && !line.contains(other));
        let mut timed: Vec<_> =
            lines.map(|line| (line.replace(&format!("{store} "), ""), [(); 2].map(|()| Samples::default()))).collect();
        for round in 0..ROUNDS {
            for (line, samples) in timed.iter_mut().filter(|(line, _)| round < SELDOM || !line.starts_with("seldom")) {
                for side in [round % 2, 1 - round % 2] {
                    samples[side].push(subjects[side].run(line.trim_start_matches("seldom "), round));
                }
            }
        }
        for (line, [small, large]) in &timed {
            let (what, ratio) = (line.trim_start_matches("seldom "), large.median() / small.median());
            let label = format!("{what:<30.30}{:>7.2} ms{:>9.2} ms", small.median(), large.median());
            if what.starts_with("tool") {
                report.target(&label, large.median(), "ms", 10.0);
            } else if GROWS_BY_NATURE.iter().any(|verb| what.starts_with(verb)) {
                report.figure(&label, ratio, "x");
            } else {
                report.target(&label, ratio, "x", 2.0);
            }
        }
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

fn lease(team: &Team) -> Store {
    let dev = team.lease("dev");
    dev.adopt(team.home.load_agent(dev.me()).unwrap().charter);
    dev
}

impl Subject {
    /// For each ten messages there is a task and a memory, and for each thousand a decision and four days of spend.
    fn new(team: Team, messages: i64) -> Self {
        team.configure("board = true\nchannels.team = { members = [\"*\"], keep = 1000000 }");
        team.agent("dev", "may = { read = [\"qa\"], start = [\"qa\"] }");
        ["qa", "idle"].iter().for_each(|name| team.agent(name, ""));
        team.ok(&["status"]);
        let up_to =
            |count| format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})");
        let (text, dev) = (" some words.".repeat(25), lease(&team));
        let said = json!({ "kind": "said", "text": text, "subagent": false });
        team.run_sql(&format!(
            "{} INSERT INTO messages (sender, voice, address, place, post, thread, sent_at, text, terms)
             SELECT CASE i % 2 WHEN 1 THEN 'dev' ELSE 'ada' END, CASE i % 2 WHEN 1 THEN 'agent' ELSE 'person' END,
                    CASE WHEN i % 3 = 0 THEN '#team' WHEN i % 2 = 1 THEN 'ada' ELSE 'dev' END,
                    CASE i % 3 WHEN 0 THEN '#team' ELSE 'ada dev' END, CASE i % 3 WHEN 0 THEN i / 3 END, nullif(i - i % 5, i), i,
                    'w' || (i % 50) || '{text}', CASE i % 3 WHEN 0 THEN '=#team' ELSE '=ada =dev' END || ' some word w' || (i % 50) FROM n;
             UPDATE channels SET posts = {messages} / 3;
             INSERT INTO deliveries (recipient, message, sender, bytes, stage, delivered_at, seen_at)
             SELECT CASE sender WHEN 'dev' THEN 'ada' ELSE 'dev' END, id, sender, 300,
                    CASE WHEN id <= {ROUNDS} THEN 'set_aside' ELSE 'kept' END, 1, 1 FROM messages;
             {} INSERT INTO activity (owner, number, session, at, body) SELECT 'dev', i, 1, i, '{said}' FROM n;
             {} INSERT INTO spend (day, owner, cost)
             SELECT (2000 + i / 336) || '-' || substr(CAST(101 + i / 28 % 12 AS TEXT), 2) || '-' || substr(CAST(101 + i % 28 AS TEXT), 2), 'dev', 1 FROM n",
            up_to(messages),
            up_to(messages / 20),
            up_to(messages / 250),
        ));
        crate::board::fill(&team, messages / 10);
        let mut random = Rng::with_seed(1);
        let memories: Vec<_> = (0..messages / 10).map(|_| keepsake(words(&mut random, 25))).collect();
        team.open_store(Box::new(|_| None)).import(dev.me(), &memories).unwrap();
        // Daemons would have kept the search index up to date.
        team.ok(&["read", "--search", "words"]);
        team.write("export", "{\"text\":\"A fact.\"}\n");
        let call = json!({ "type": "tool_use", "id": "1", "name": "Bash", "input": { "command": "ls" } });
        team.write(
            "transcript",
            &format!("{}\n", json!({ "type": "assistant", "message": { "content": [call] } })).repeat(100),
        );

        Self { team, dev, last_id: String::new() }
    }

    /// Words are split at spaces, and then an underscore stands for one.
    fn run(&mut self, line: &str, round: usize) -> Duration {
        let file = |name: &str| self.team.home.config.join(name).display().to_string();
        let values = [
            ("{n}", round.to_string()),
            ("{aside}", (round + 1).to_string()),
            ("{id}", self.last_id.clone()),
            ("{words}", words(&mut Rng::with_seed(round as u64), 3)),
            ("{export}", file("export")),
            ("{transcript}", file("transcript")),
            ("{folder}", file("pages")),
        ];
        let filled = |word: &str| {
            let spaced = if word.contains("tool_patterns") { word.to_owned() } else { word.replace('_', " ") };
            values.iter().fold(spaced, |word, (name, value)| word.replace(name, value))
        };
        let words: Vec<_> = line.split(' ').map(filled).collect();
        let (budget, started) = (self.team.home.load_agent(self.dev.me()).unwrap().budget, Instant::now());
        let said = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["tool", tool, arguments] => {
                let Ok(tools::Call::Store(call)) = tools::parse(tool, arguments, &Default::default()) else {
                    panic!("{line}")
                };
                call.run(&self.dev, budget).unwrap().unwrap()
            }
            ref command => self.team.ok(command),
        };
        let elapsed = started.elapsed();
        let number = said.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
        self.last_id = number.filter(|_| line != "approve").unwrap_or(&self.last_id).to_owned();
        elapsed
    }
}
