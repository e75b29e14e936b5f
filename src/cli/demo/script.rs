//! The model's part in the demo. Each step answers only to its cue, so the demo shows what really reached the model.

use std::time::Duration;

use serde_json::json;

use crate::scripted::{Model, Reply};

pub const CYCLE_AT: u64 = 100_000;

pub fn play(model: &Model) {
    let fix = json!({ "file_path": "/workspace/add.sh", "old_string": "$1 - $2", "new_string": "$1 + $2" });
    let note = "add.sh subtracted; it is fixed and the test passes. Still to do: git init, and commit.";
    let steps = [
        ("test.sh` fails", Reply::text("I'll run the test first.").and_bash("sh test.sh")),
        ("2 + 3 = -1", Reply::tool("Read", json!({ "file_path": "/workspace/add.sh" }))),
        ("$1 - $2", Reply::text("It subtracts.").and_tool("Edit", fix)),
        ("run the tests again", Reply::verger("remember", json!({ "text": "The tests here run with `sh test.sh`." }))),
        ("Remembered", Reply::bash("sh test.sh").context(CYCLE_AT + 4_000)),
        ("Call `handoff`", Reply::verger("handoff", json!({ "note": note, "unfinished": true }))),
        ("Still to do: git init", Reply::verger("recall", json!({ "query": "How do I run the tests?" }))),
        ("sh test.sh", Reply::bash("sh test.sh && git init -q && git add . && git commit -m 'Make add.sh add'")),
        (
            "2 files changed",
            Reply::text("add.sh subtracted its arguments. It now adds, the test passes, and the fix is committed."),
        ),
    ];
    let mut steps = steps.into_iter();
    while let Some(request) = model.next(Duration::from_secs(3_600)) {
        // This error makes the agent wait, which ends the demo as a failure.
        request.reply(match steps.next() {
            Some((cue, reply)) if request.news().contains(cue) => reply,
            Some((cue, _)) => Reply::error(402, &format!("the script expected {cue:?}")),
            None => Reply::error(402, "the script has ended"),
        });
    }
}
