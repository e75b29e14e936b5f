//! Each command and agent tool of `commands.txt`, on both stores, for a new team and for one with ten busy years behind it.

use std::fs;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;
use verger::config::DEFAULT_IMAGE;
use verger::store::Store;
use verger::tools;

use crate::knowledge::{keepsake, words};
use crate::report::{Report, Samples};
use crate::support::database::Database;
use crate::support::postgres::Postgres;
use crate::support::{Team, podman};

const LINES: &str = include_str!("commands.txt");
const ROUNDS: usize = 20;
const SELDOM: usize = 3;
/// The work of these is as large as what they are asked to go through.
const GROWS_BY_NATURE: [&str; 5] = ["report --since", "memory export", "habits stats", "store backup", "doctor"];
/// `start` waits for `run`, `store copy` fills the second store here, and the rest are in the parts `views` and `wake`.
const TIMED_OTHERWISE: [&str; 6] = ["run", "store copy", "chat", "top", "web", "tool handoff"];
const IMAGE: &str = "localhost/verger-agent:bench";

struct Subject {
    team: Team,
    last_id: String,
}

pub fn small_and_large(report: &mut Report) {
    let server = Postgres::with("", "host all all all scram-sha-256");
    let tags = [IMAGE.to_owned(), format!("{IMAGE}-previous")];
    tags.iter().for_each(|tag| assert_eq!(podman(&["tag", DEFAULT_IMAGE, tag]).code, 0));
    let on_sqlite = [1_000, 1_000_000].map(Subject::filled);
    on_sqlite[0].require_every_command_and_tool();
    let on_postgres = on_sqlite.each_ref().map(|subject| subject.copied_to(server.database(), report));
    compare(report, "sqlite", on_sqlite);
    compare(report, "postgres", on_postgres);
    tags.iter().for_each(|tag| assert_eq!(podman(&["untag", tag, tag]).code, 0));
    whole_team(report);
}

fn compare(report: &mut Report, store: &str, mut subjects: [Subject; 2]) {
    println!("  {store}: medians for the new team and the large one");
    let other = if store == "sqlite" { "postgres" } else { "sqlite" };
    let lines = LINES.lines().filter(|line| !line.starts_with('#') && !line.contains(other));
    let mut timed: Vec<_> =
        lines.map(|line| (line.replace(&format!("{store} "), ""), [(); 2].map(|()| Samples::default()))).collect();
    let devs = subjects.each_ref().map(|subject| lease(&subject.team));
    for round in 0..ROUNDS {
        for (line, samples) in timed.iter_mut().filter(|(line, _)| round < SELDOM || !line.starts_with("seldom")) {
            for side in [round % 2, 1 - round % 2] {
                samples[side].push(subjects[side].run(&devs[side], line.trim_start_matches("seldom "), round));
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

/// For these it is the number of agents that counts.
fn whole_team(report: &mut Report) {
    for agents in [3, 30] {
        let team = Team::on_sqlite();
        (0..agents).for_each(|number| team.agent(&format!("agent{number}"), ""));
        // This starts Podman's service.
        team.ok(&["shell", "agent0", "true"]);
        for verb in ["enable", "restart", "disable"] {
            let time = elapsed(|| drop(team.ok(&[verb, "--all"])));
            report.figure(&format!("{verb} --all, for {agents} agents"), time.as_secs_f64(), "s");
        }
    }
}

fn elapsed(action: impl FnOnce()) -> Duration {
    let started = Instant::now();
    action();
    started.elapsed()
}

pub fn time(action: impl Fn()) -> Samples {
    let mut samples = Samples::default();
    (0..50).for_each(|_| samples.push(elapsed(&action)));
    samples
}

fn lease(team: &Team) -> Store {
    let dev = team.lease("dev");
    dev.adopt(team.home.load_agent(dev.me()).unwrap().charter);
    dev
}

fn write_files(team: &Team) {
    let channel = "channels.team = { members = [\"*\"], keep = 1000000 }";
    team.configure(&format!("board = true\nsandbox.image = {IMAGE:?}\n{channel}"));
    team.agent("dev", "may = { read = [\"qa\"], start = [\"qa\"] }");
    ["qa", "idle"].iter().for_each(|name| team.agent(name, ""));
    team.write("agents/dev/roles/developer.md", "A guide.");
    team.write("export", "{\"text\":\"A fact.\"}\n");
    let call = json!({ "type": "tool_use", "id": "1", "name": "Bash", "input": { "command": "ls" } });
    let entry = json!({ "type": "assistant", "message": { "content": [call] } });
    team.write("transcript", &format!("{entry}\n").repeat(100));
    team.ok(&["status"]);
}

impl Subject {
    /// For each ten messages there is a task and a memory, and for each thousand a decision and four days of spend.
    fn filled(messages: i64) -> Self {
        let team = Team::on_sqlite();
        write_files(&team);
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
        Self { team, last_id: String::new() }
    }

    fn copied_to(&self, database: Database, report: &Report) -> Self {
        let mut team = Team::on_sqlite();
        // `dev`'s handle is silent for minutes, and makes no probes.
        team.use_store(database.url() + "?keepalives_idle=600");
        write_files(&team);
        self.team.ok(&["store", "backup", team.home.store_file().to_str().unwrap()]);
        let size = fs::metadata(team.home.store_file()).unwrap().len() >> 20;
        let time = elapsed(|| drop(team.ok(&["store", "copy"])));
        report.figure(&format!("store copy, of {size} MiB"), time.as_secs_f64(), "s");
        team.database = Some(database);
        Self { team, last_id: String::new() }
    }

    /// Each command has a manual page.
    fn require_every_command_and_tool(&self) {
        let folder = self.team.scratch.path().join("manual");
        self.team.ok(&["man", folder.to_str().unwrap()]);
        let commands = fs::read_dir(folder).unwrap().filter_map(|page| {
            Some(page.unwrap().file_name().to_str()?.strip_prefix("verger-")?.strip_suffix(".1")?.replace('-', " "))
        });
        let charter = self.team.home.load_agent(&self.team.home.agent("dev").unwrap()).unwrap().charter;
        let tools = tools::offered(&charter).into_iter().map(|tool| format!("tool {}", tool.name));
        let bare = |line| ["seldom ", "sqlite ", "postgres "].into_iter().fold(line, str::trim_start_matches);
        let is_timed =
            |name: &String| LINES.lines().map(bare).chain(TIMED_OTHERWISE).any(|line| line.starts_with(name));
        let untimed: Vec<_> = commands.chain(tools).filter(|name| !is_timed(name)).collect();
        assert!(untimed.is_empty(), "commands.txt lacks {untimed:?}");
    }

    /// Words are split at spaces, and then an underscore stands for one.
    fn run(&mut self, dev: &Store, line: &str, round: usize) -> Duration {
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
        let (budget, started) = (self.team.home.load_agent(dev.me()).unwrap().budget, Instant::now());
        let said = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["tool", tool, arguments] => {
                let Ok(tools::Call::Store(call)) = tools::parse(tool, arguments, &Default::default()) else {
                    panic!("{line}")
                };
                call.run(dev, budget).unwrap().unwrap()
            }
            ref command => self.team.ok(command),
        };
        let elapsed = started.elapsed();
        let number = said.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
        self.last_id = number.filter(|_| line != "approve").unwrap_or(&self.last_id).to_owned();
        elapsed
    }
}
