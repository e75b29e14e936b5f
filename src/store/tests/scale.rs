//! Work is counted in steps of SQLite's virtual machine, or in the rows that PostgreSQL reads, which are the same on any
//! computer.

use std::cell::Cell;
use std::time::Duration;

use rusqlite::{Statement, StatementStatus};

use super::TaskFilter::*;
use super::board::add;
use super::*;
use crate::board::{Kind, Motion, Outcome, Verdict};
use crate::event::Ending;

thread_local!(static STEPS: Cell<i32> = const { Cell::new(0) });

pub fn count_steps(statement: &Statement) {
    STEPS.set(STEPS.get().saturating_add(statement.reset_status(StatementStatus::VmStep)));
}

fn steps_of_a_day(history: i64, has_statistics: bool) -> i32 {
    let store = Fixture::new();
    let (ada, dev, qa) = (&store.ada, &store.dev, store.site.lease("qa"));
    store.fill(history, "kept");
    let filler = |n| Keepsake {
        id: None,
        cortex: Default::default(),
        text: format!("m{n}"),
        created_at: None,
        resonance: None,
        links: Vec::new(),
    };
    dev.import(dev.me(), &(0..history / 3 + 60).map(filler).collect::<Vec<_>>()).unwrap();
    let entries = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
                   INSERT INTO activity (owner, number, session, at, body, public) SELECT 'dev', i, 0, 0, '', NULL FROM n";
    store.site.owner().db.run(entries, params![history + 2_000]).unwrap();
    // In each state, for this agent and for none, with and without a parent.
    let board = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
                 INSERT INTO tasks (author, moved_by, assignee, parent, priority, status, is_reminded, created_at, ended_at, title, description)
                 SELECT 'ada', 'ada', CASE WHEN i % 3 > 0 THEN 'dev' END, CASE WHEN i % 2 = 0 THEN i - 1 END, 4,
                        CASE i % 3 WHEN 0 THEN 'ready' WHEN 1 THEN 'active' ELSE 'done' END, 1, 0, CASE WHEN i % 3 = 2 THEN 1 END, 'x', '' FROM n";
    store.site.owner().db.run(board, params![history / 6 * 6 + 1_200]).unwrap();
    for rows in [
        "INSERT INTO dependencies SELECT id, id - 2 FROM tasks WHERE id > 2",
        "INSERT INTO task_changes (task, owner, at, field, value) SELECT id, 'ada', 0, '', '' FROM tasks",
        "INSERT INTO task_spend SELECT id, 'dev', 1 FROM tasks",
        "INSERT INTO proposals (kind, status, asker, asked_at, edition, terms, rationale, text)
         SELECT CASE id % 3 WHEN 0 THEN 'call' WHEN 1 THEN 'decision' ELSE 'learning' END,
                CASE id % 3 WHEN 0 THEN 'used' ELSE 'accepted' END, 'dev', 0, CASE WHEN id % 3 > 0 THEN id END, '', '', 'x' FROM tasks",
    ] {
        store.site.owner().db.run(rows, &[]).unwrap();
    }
    dev.adopt(Charter { board: true, ..Charter::default() });
    store.site.database.iter().filter(|_| has_statistics).for_each(|database| drop(database.as_superuser("ANALYZE")));
    dev.read(&Selection { search: Some("x".to_owned()), ..Selection::default() }).unwrap();
    let work = || {
        let Some(database) = &store.site.database else { return STEPS.get() };
        for handle in [ada, dev, &qa] {
            handle.db.run("SELECT pg_stat_force_next_flush()", &[]).unwrap();
        }
        // A backend reports its counts as it ends.
        let is_ending = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename IN ('owner', 'postgres')";
        while database.as_superuser(is_ending) != "1" {}
        let rows = "SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)";
        database.as_superuser(rows).parse().unwrap()
    };
    let before = work();

    let asked = qa.send(&Draft { deadline: Some(Duration::ZERO), ..draft("dev", "Hello.") }).unwrap().id;
    let seen = [store.send(), ada.send(&draft("#team", "Hello.")).unwrap().id, asked];
    store.collect();
    store.respond(&seen);
    dev.send(&draft("ada", "Hello.")).unwrap();
    dev.run_due().unwrap();
    let completed = Change::TurnCompleted { final_text: "Done.".to_owned(), unprompted_since: Some(Moment(0)) };
    dev.apply(&[completed.clone(), completed, Change::Rested, Change::Acquitted]).unwrap();
    for place in ["ada", "#team"] {
        dev.read(&Selection { place: Some(place.to_owned()), limit: 20, ..Selection::default() }).unwrap();
    }
    dev.read(&Selection { thread: Some(asked), limit: 20, ..Selection::default() }).unwrap();
    dev.read(&Selection { place: Some("ada".to_owned()), before: Some(50), limit: 20, ..Selection::default() })
        .unwrap();
    dev.recall("fact", None).unwrap();
    dev.remember(dev.me(), &Note { text: Some("A fact.".to_owned()), links: Some(vec![1]), ..Note::default() })
        .unwrap();
    dev.unembedded(dev.me(), "model", 0, 16).unwrap();
    dev.memories(dev.me(), Some(&Default::default()), 50, 20).unwrap();
    let goal = add(ada, "Goal", "dev", None, &[]);
    let first = add(dev, "First", "qa", Some(goal), &[]);
    let second = add(dev, "Second", "dev", Some(goal), &[first]);
    dev.settle(Usd(0), Charge { cost: Usd(1), ..Charge::default() }, BUDGET).unwrap();
    qa.end_task(first, Outcome::Done, "").unwrap();
    dev.end_task(second, Outcome::Failed, "").unwrap();
    qa.claim_task(None).unwrap();
    qa.send(&draft(goal.channel().as_str(), "Hello.")).unwrap();
    dev.admit("CALL").unwrap();
    ada.answer(ada.proposals(ProposalFilter::Pending, 20).unwrap()[0].id, Verdict::Accept, "").unwrap();
    dev.admit("CALL").unwrap();
    ada.decide(&Motion::new(Kind::Decision, "x")).unwrap();
    dev.proposals(ProposalFilter::Current, 20).unwrap();
    let own = || Some(name("dev"));
    for filter in [Open(None), Open(own()), Ready, All(None), All(own()), OnTop, ChildrenOf(goal)] {
        dev.tasks(&filter, 20).unwrap();
    }
    ada.task_spend(goal).unwrap();
    ada.task_changes(goal, 20).unwrap();
    ada.standing(dev.me()).unwrap();
    ada.owed(Some(dev.me()), 20).unwrap();
    ada.received(20).unwrap();
    store.recover(Blame::Input, &seen, true);
    ada.cancel(asked).unwrap();
    let ending = Some(Ending::Reconstruct { why: String::new(), carry_on: true });
    dev.recover(
        &Clearing { ending, stopped_by: Some(name("ada")), ..Clearing::default() },
        &Transcript::default(),
        BUDGET,
    )
    .unwrap();
    work() - before
}

#[test]
fn everyday_work_does_not_grow_with_the_history() {
    for has_statistics in [false, true] {
        let (short, long) = (steps_of_a_day(100, has_statistics), steps_of_a_day(5_000, has_statistics));
        // PostgreSQL also counts dead index entries, whose number depends on other transactions. A walk adds 1,600 or more.
        let slack = if scratch::Database::if_wanted().is_some() { 300 } else { 0 };
        assert!(short > 0 && long.abs_diff(short) <= slack, "{short} and {long}");
    }
}
