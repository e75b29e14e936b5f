//! One agent: a habit fires, a nudge fires, the session cycles and the work goes on.

use serde_json::json;

use super::script::{Play, project};
use crate::scripted::Reply;

const CYCLE_AT: u64 = 100_000;
/// What the model reports at each step.
const CONTEXTS: [u64; 9] = [14_000, 31_000, 56_000, 79_000, CYCLE_AT + 4_000, CYCLE_AT + 6_000, 15_000, 27_000, 42_000];
const HABIT: &str = r#"[[habit]]
name = "test-after-edit"
tool_patterns = ["{Edit,Write}(*.sh)", "Bash(sed -i*)"]
reminder = "You changed a script: run the tests again before you commit."
"#;

pub fn play() -> Play {
    let settings = format!("session.cycle_at = {CYCLE_AT}\nnudge.after_tool_calls = 3\n");
    let own =
        [("agent.toml", settings.as_str()), ("role.md", "You are a careful developer."), ("habits/demo.toml", HABIT)];
    let own = own.map(|(file, text)| (format!("agents/dev/{file}"), text.to_owned()));
    let fix = json!({ "file_path": "/workspace/add.sh", "old_string": "$1 - $2", "new_string": "$1 + $2" });
    let note = "add.sh subtracted; it is fixed and the test passes. Still to do: git init, and commit.";
    let steps = [
        ("test.sh` fails", Reply::text("I'll run the test first.").and_bash("sh test.sh")),
        ("2 + 3 = -1", Reply::tool("Read", json!({ "file_path": "/workspace/add.sh" }))),
        ("$1 - $2", Reply::text("It subtracts.").and_tool("Edit", fix)),
        ("run the tests again", Reply::verger("remember", json!({ "text": "The tests here run with `sh test.sh`." }))),
        ("Remembered", Reply::bash("sh test.sh")),
        ("Call `handoff`", Reply::verger("handoff", json!({ "note": note, "unfinished": true }))),
        ("Still to do: git init", Reply::verger("recall", json!({ "query": "How do I run the tests?" }))),
        ("sh test.sh", Reply::bash("sh test.sh && git init -q && git add . && git commit -m 'Make add.sh add'")),
        (
            "2 files changed",
            Reply::text("add.sh subtracted its arguments. It now adds, the test passes, and the fix is committed."),
        ),
    ];
    Play {
        files: own.into_iter().chain(project("state/agents/dev/workspace")).collect(),
        lead: "dev",
        job: "`sh test.sh` fails in your workspace. Find out why, fix it, and commit the fix in a new git repository.",
        steps: steps
            .into_iter()
            .zip(CONTEXTS)
            .map(|((cue, reply), tokens)| ("dev", cue, reply.context(tokens)))
            .collect(),
    }
}
