//! How quick and how good `recall` is, on both stores, and how quickly habits are matched.

use std::time::Instant;

use fastrand::Rng;
use serde_json::json;
use verger::config::{Budget, Embeddings};
use verger::event::{Subject, ToolCall, Usd};
use verger::habits::{Habit, HabitSet, Repeat, Trigger};
use verger::memory::Cortex;
use verger::store::{Keepsake, Store};
use verger::tools::{self, meaning};

use crate::report::{Report, Samples};
use crate::support::Team;
use crate::support::postgres::Postgres;

type Call = &'static dyn Fn(usize) -> (String, Subject);

const MEMORIES: &str = include_str!("../recall/memories.tsv");
const QUESTIONS: &str = include_str!("../recall/held-out.tsv");

pub fn recall(report: &mut Report) {
    let server = Postgres::with("", "host all all all scram-sha-256");
    for (name, team) in [("SQLite", Team::on_sqlite()), ("PostgreSQL", Team::on_postgres(server.database()))] {
        ["dev", "qa"].iter().for_each(|agent| team.agent(agent, ""));
        team.ok(&["status"]);
        println!("  {name}");
        quality(report, &team.lease("qa"));
        speed(report, &team.lease("dev"));
    }
}

pub fn habits(report: &mut Report) {
    let pattern = |number: usize| match number % 5 {
        0 | 1 => format!("Bash(tool{number} run*)"),
        2 => format!("Bash(* --flag{number}*)"),
        3 => format!("{{Edit,Write}}(src/part{number}/**/*.rs)"),
        _ => format!("mcp__server{number}__*"),
    };
    let habit = |number| Habit {
        name: format!("habit {number}"),
        patterns: vec![pattern(number).try_into().unwrap()],
        reminder: "Take care.".to_owned(),
        on: Trigger::After,
        repeat: Repeat::Session,
    };
    let (set, mut random) = (HabitSet::new((0..1_000).map(habit).collect()).unwrap(), Rng::with_seed(1));
    let calls: [(&str, Call); 4] = [
        ("a command", &|n| ("Bash".to_owned(), Subject::Command(format!("tool{n} run --quiet")))),
        ("a line of three", &|n| {
            ("Bash".to_owned(), Subject::Command(format!("cd app && cargo test --flag{n} 2>&1 | tail -n {n}")))
        }),
        ("an edit", &|n| ("Edit".to_owned(), Subject::Path(format!("/workspace/src/part{n}/deep/file.rs")))),
        ("an MCP tool", &|n| {
            (format!("mcp__server{n}__search"), Subject::Text(format!("{{\"query\":\"words {n}\"}}")))
        }),
    ];
    for (what, call) in calls {
        let calls: Vec<_> = (0..5_000)
            .map(|_| call(random.usize(..2_000)))
            .map(|(tool, subject)| ToolCall { id: String::new(), tool, subject, timeout: None })
            .collect();
        let started = Instant::now();
        let fired: usize = calls.iter().map(|call| set.matching(call, Trigger::After).count()).sum();
        let mean = started.elapsed().as_secs_f64() * 1e6 / calls.len() as f64;
        assert!(fired > 0);
        report.target(&format!("matching {what} against 1,000 habits, mean"), mean, "µs", 50.0);
    }
}

pub fn keepsake(text: String) -> Keepsake {
    Keepsake { id: None, cortex: Cortex::default(), text, created_at: None, resonance: None, links: Vec::new() }
}

/// Word ranks are log-uniform, which is how real text has them.
pub fn words(random: &mut Rng, count: usize) -> String {
    let word = |rank: u64| {
        // Each three ranks share their first four letters.
        let (mut family, mut own) = (Rng::with_seed(rank / 3), Rng::with_seed(!rank));
        (0..4).map(|_| family.lowercase()).chain((0..3).map(|_| own.lowercase())).chain([' ']).collect::<String>()
    };
    (0..count).map(|_| word(20_000_f64.powf(random.f64()) as u64)).collect()
}

/// Through the tool, with the write that strengthens what is found.
fn speed(report: &mut Report, store: &Store) {
    let mut random = Rng::with_seed(2);
    let many: Vec<_> = (0..100_000).map(|number| keepsake(words(&mut random, 10 + number % 31))).collect();
    let started = Instant::now();
    store.import(store.me(), &many).unwrap();
    report.figure("  importing 100,000 memories", started.elapsed().as_secs_f64(), "s");
    let mut time = |tool: &str, field: &str, length: &dyn Fn(usize) -> usize| {
        let mut samples = Samples::default();
        for round in 0..1_000 {
            let arguments = json!({ field: words(&mut random, length(round)) }).to_string();
            let started = Instant::now();
            let Ok(tools::Call::Store(call)) = tools::parse(tool, &arguments, &Default::default()) else { panic!() };
            assert!(call.run(store, Budget { daily: Usd(1), team_daily: None }).unwrap().unwrap().contains("emory"));
            samples.push(started.elapsed());
        }
        samples
    };
    let (recalls, remembers) = (time("recall", "query", &|round| 2 + round % 7), time("remember", "text", &|_| 25));
    report.times("  recall, with 2 to 8 words", &recalls);
    report.target("  at p99", recalls.percentile(99), "ms", 10.0);
    report.times("  remember", &remembers);
}

/// The mean reciprocal rank of the first right answer among the first eight, and how often there is one.
fn quality(report: &mut Report, store: &Store) {
    let texts: Vec<_> = MEMORIES.lines().map(|line| line.split_once('\t').unwrap().1).collect();
    let questions: Vec<_> = QUESTIONS.lines().map(|line| line.split_once('\t').unwrap()).collect();
    assert_eq!(
        store.import(store.me(), &texts.iter().map(|&text| keepsake(text.to_owned())).collect::<Vec<_>>()).unwrap(),
        texts.len() as u64
    );
    let judge = |what: &str, search: &dyn Fn(&str) -> Vec<i64>| {
        let place = |(answers, question): &(&str, &str)| {
            search(question).iter().take(8).position(|id| answers.split(',').any(|answer| answer == id.to_string()))
        };
        let places: Vec<_> = questions.iter().filter_map(place).collect();
        let mean = places.iter().map(|place| 100.0 / (place + 1) as f64).sum::<f64>() / questions.len() as f64;
        report.figure(&format!("  {what}: {} of {} found; MRR", places.len(), questions.len()), mean, "%");
        mean
    };

    let plain = rusqlite::Connection::open_in_memory().unwrap();
    plain.execute_batch("CREATE VIRTUAL TABLE notes USING fts5 (text, tokenize = porter)").unwrap();
    texts.iter().for_each(|text| assert_eq!(plain.execute("INSERT INTO notes VALUES (?)", [text]).unwrap(), 1));
    let floor = judge("plain BM25, by FTS5 with stemming", &|question| {
        let words: Vec<_> = question
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(|word| format!("\"{word}\""))
            .collect();
        let mut query = plain.prepare("SELECT rowid FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 8").unwrap();
        query.query_map([words.join(" OR ")], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    });
    let ids = |found: Vec<verger::memory::Recalled>| found.iter().map(|one| one.memory.id).collect();

    let url = std::env::var("VERGER_TEST_EMBEDDINGS").expect("scripts/bench starts one");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let embedder = meaning::embedder(&Embeddings { url, model: "all-minilm".to_owned(), key_file: None }).unwrap();
    let memories = store.unembedded(store.me(), embedder.model(), 0, i64::MAX).unwrap();
    let vectors = runtime.block_on(embedder.embed(&texts)).unwrap();
    store.keep_vectors(store.me(), embedder.model(), &memories.into_iter().zip(vectors).collect::<Vec<_>>()).unwrap();
    judge("with all-MiniLM-L6-v2", &|question| {
        let meaning = runtime.block_on(meaning::meaning_of(&embedder, question)).unwrap();
        ids(store.search_memory(store.me(), question, Some(&meaning)).unwrap())
    });
    // Asked in turn, so each question's finds weigh on those that follow.
    let ours = judge("recall, by words and resonance", &|question| ids(store.recall(question, None).unwrap()));
    report.target("  points below plain BM25", floor - ours, "", 0.0);
}
