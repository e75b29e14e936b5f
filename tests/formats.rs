//! Each released format, as a store that it wrote. `tests/formats/README.md` says how one is added.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use support::database::{Database, psql};
use support::*;
use verger::config::Budget;
use verger::event::{Clearing, Transcript, Usd};

const RELEASED: [u32; 1] = [1];

fn folder(format: u32) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/formats/{format}"))
}

fn stored(format: u32, file: &str) -> String {
    fs::read_to_string(folder(format).join(file)).unwrap()
}

fn restored(format: u32) -> Team {
    let mut team = Team::on_sqlite();
    match Database::if_wanted() {
        Some(database) => {
            // Roles are the server's, so each copy takes a team id of its own.
            let dump = stored(format, "postgres.sql").replace("TEAMTEAM", &format!("{:08x}", fastrand::u32(..)));
            let file = team.write("dump.sql", &dump);
            psql(&database.url(), &format!("\\i '{}'", file.display())).unwrap();
            team.use_store(database.url());
            team.database = Some(database);
        }
        None => {
            fs::create_dir_all(&team.home.state).unwrap();
            fs::copy(folder(format).join("sqlite.db"), team.home.store_file()).unwrap();
        }
    }
    team.configure("board = true");
    ["dev", "qa"].iter().for_each(|agent| team.agent(agent, ""));
    team
}

/// A later release may show more of a thing, and not less.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, value)| now.get(key).is_some_and(|own| holds(own, value)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(own, value)| holds(own, value))
        }
        _ => now == then,
    }
}

#[test]
fn every_released_format_opens_whole_and_its_agent_goes_on() {
    for format in RELEASED {
        let team = restored(format);
        for line in stored(format, "shown.jsonl").lines() {
            let (command, then): (Vec<String>, Value) = serde_json::from_str(line).unwrap();
            let printed = team.ok(&command.iter().map(String::as_str).collect::<Vec<_>>());
            let now = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
            assert!(holds(&now, &then), "format {format}, {command:?}:\n{now}\n{then}");
        }
        if team.store.is_some() {
            // It was last run on another host.
            team.run_sql("UPDATE agents SET heard_at = NULL");
        }
        // An approval of a call lapses in a day, and this store grows older.
        let now = jiff::Timestamp::now().as_millisecond();
        team.run_sql(&format!("UPDATE proposals SET answered_at = {now} WHERE kind = 'call' AND status = 'accepted'"));
        let (dev, budget) = (team.lease("dev"), Budget { daily: Usd(1_000_000), team_daily: None });
        dev.adopt(team.home.load_agent(dev.me()).unwrap().charter);
        let (recovered, _) = dev
            .recover(&Clearing::default(), &Transcript { begun: true, whole: true, ..Transcript::default() }, budget)
            .unwrap();
        assert!(
            recovered.session.number == 2 && recovered.inbox.command.is_some() && recovered.inbox.approval.is_some()
        );
        assert_has(&dev.collect(false).unwrap().0[0].message.text, "still queued");
        assert_eq!(
            dev.admit(r#"Bash {"command":"git push"} in "/workspace""#).unwrap(),
            verger::board::Admission::Granted
        );
        assert!(team.send("After all this time.").parse::<i64>().unwrap() > 10);
    }
}

/// A released format is changed by a migration, and never in place.
#[test]
fn a_new_store_has_the_same_tables_and_rules_as_a_migrated_one() {
    let new = Team::new();
    new.ok(&["status"]);
    for format in RELEASED {
        let old = restored(format);
        old.ok(&["status"]);
        assert_eq!(structure(&old), structure(&new), "format {format}");
    }
}

fn structure(team: &Team) -> Vec<String> {
    let Some(database) = &team.database else {
        let file = rusqlite::Connection::open(team.home.store_file()).unwrap();
        let mut query = file
            .prepare(
                "SELECT sql FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'message_index_%' ORDER BY name",
            )
            .unwrap();
        return query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    };
    let parts = database.as_superuser(
        "SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default) FROM information_schema.columns
         WHERE table_schema = 'verger'
         UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'verger'
         UNION ALL SELECT concat_ws(' ', tablename, policyname, cmd, qual, with_check) FROM pg_policies
         UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'verger'::regnamespace ORDER BY 1",
    );
    parts.replace(&database.as_superuser("SELECT id FROM team"), "").lines().map(str::to_owned).collect()
}
