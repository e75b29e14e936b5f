//! The example team takes a change through review and QA. Nothing directs it but its messages.

use serde_json::json;

use super::script::{Play, project};
use crate::cli::examples;
use crate::scripted::Reply;

pub fn play() -> Play {
    // The repository starts out empty, so the developer's set-up gives it a past.
    let past = project(".").map(|(path, text)| format!("printf %s '{text}' >{path}; ")).concat()
        + "git add .; git commit -qm 'Add add.sh'";
    let with_repo = |(path, text): (&str, &str)| {
        let setup = if path == "agents/developer/agent.toml" { format!("setup = {past:?}\n") } else { String::new() };
        let sandbox = if path.ends_with("agent.toml") {
            format!("\n[sandbox]\nrepo = \"../../app.git\"\n{setup}")
        } else {
            String::new()
        };
        (path.to_owned(), format!("{text}{sandbox}"))
    };
    let send =
        |to: &str, text: &str| Reply::verger("send", json!({ "to": to, "text": text, "refs": ["developer/add"] }));
    let commit = "sh test.sh && git switch -qc developer/add && git commit -qam 'Make add.sh add' && git push -q && git log --oneline";
    let mend = "echo 'echo $((${1:?} + ${2:?}))' >add.sh && sh test.sh && git commit -qam 'Refuse a missing number' && git push -q && git log --oneline";
    let objection =
        "changes needed. add.sh:1 given one number dies with a syntax error that names no cause. This blocks.";
    let steps = vec![
        ("developer", "test.sh` fails", Reply::bash("sed -i 's/ - / + /' add.sh && sh test.sh")),
        ("developer", "2 + 3 = 5", Reply::bash(commit)),
        ("developer", "This call did not run", Reply::bash(commit)),
        ("developer", "Make add.sh add", send("reviewer", "Please review developer/add: add.sh subtracted.")),
        ("developer", "Sent as message", Reply::text("It is with the reviewer.")),
        (
            "reviewer",
            "Please review",
            Reply::bash("git fetch -q origin && git switch -q developer/add && git show --stat && sh add.sh 2 || true"),
        ),
        ("reviewer", "A diff hides", send("developer", objection)),
        ("reviewer", "This call did not run", send("developer", objection)),
        ("reviewer", "Sent as message", Reply::text("I asked for a change.")),
        ("developer", "changes needed", Reply::bash(mend)),
        (
            "developer",
            "Refuse a missing number",
            send("reviewer", "A missing number is now refused by name. Please look again."),
        ),
        ("developer", "Sent as message", Reply::text("It is with the reviewer again.")),
        ("reviewer", "look again", Reply::bash("git pull -q && sh add.sh 2 || true")),
        ("reviewer", "parameter not set", send("developer", "approved.")),
        ("reviewer", "Sent as message", Reply::text("Approved.")),
        ("developer", "approved", send("qa", "Please test developer/add, which the reviewer has approved.")),
        ("developer", "Sent as message", Reply::text("It is with QA.")),
        (
            "qa",
            "Please test",
            Reply::bash("git fetch -q origin && git switch -q developer/add && sh test.sh && sh add.sh -2 2000000"),
        ),
        (
            "qa",
            "1999998",
            send("developer", "passed. I tried the test, negative and large numbers. I did not try fractions."),
        ),
        ("qa", "Sent as message", Reply::text("Reported.")),
        (
            "developer",
            "passed",
            Reply::text(
                "add.sh now adds, and refuses a missing number. Branch developer/add is approved and has passed QA.",
            ),
        ),
    ];
    Play {
        files: examples::FILES.map(with_repo).into(),
        lead: "developer",
        job: "`sh test.sh` fails in your workspace. Fix it, and take the fix through review and QA.",
        steps,
    }
}
