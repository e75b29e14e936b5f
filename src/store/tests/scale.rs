//! Work is counted in steps of SQLite's virtual machine, which is the same on any computer.

use std::cell::Cell;
use std::time::Duration;

use rusqlite::{Statement, StatementStatus};

use super::*;
use crate::event::Ending;

thread_local!(static STEPS: Cell<i32> = const { Cell::new(0) });

pub fn count_steps(statement: &Statement) {
    STEPS.set(STEPS.get().saturating_add(statement.reset_status(StatementStatus::VmStep)));
}

fn steps_of_a_day(history: i64) -> i32 {
    let store = Fixture::new();
    let (ada, dev, qa) = (&store.ada, &store.dev, lease(&store.folder, "qa"));
    store.fill(history, "kept");
    dev.db.index_messages(i64::MAX).unwrap();
    STEPS.set(0);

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
    STEPS.get()
}

#[test]
fn everyday_work_does_not_grow_with_the_history() {
    assert_eq!(steps_of_a_day(100), steps_of_a_day(5_000));
}
