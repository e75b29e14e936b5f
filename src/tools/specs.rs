//! The tools as a model is offered them. This wording is in every request, so it is kept short.

use serde_json::{Value, json};

use crate::claude::ToolSpec;
use crate::config::Charter;

/// Only those that the settings let the agent use.
pub fn offered(Charter { may, roles, board, .. }: &Charter) -> Vec<ToolSpec> {
    let (text, id, flag) = (json!({ "type": "string" }), json!({ "type": "integer" }), json!({ "type": "boolean" }));
    let list = json!({ "type": "array", "items": text });
    let mut read = json!({ "in": about(&text, "A #channel or a name"), "thread": id, "search": text, "before": id });
    if !may.read.globs().is_empty() || !may.start.globs().is_empty() {
        read["agent"] = about(&text, "Instead, this agent's state, final texts and tool names");
    }
    let mut tools = vec![
        tool(
            "send",
            "Write to a person, an agent or a #channel. It wakes an agent, at a cost; a post wakes only those it \
             @-mentions. Any answer comes as mail: do not wait for it.",
            &["to", "text"],
            json!({
                "to": text,
                "text": text,
                "re": about(&id, "The message that this answers"),
                "urgency": { "enum": ["now", "next", "queued", "later"], "description": "Interrupt; next tool call (default); own turn; no wake" },
                "priority": about(&id, "1 (first) to 4"),
                "owes": { "enum": ["nothing", "ack", "reply", "report"], "description": "What you want back; a new direct message gets reply" },
                "deadline": about(&text, "Such as 2h"),
                "refs": about(&list, "Tasks, PRs, commits"),
                "invite": about(&list, "Names to add to the channel; opens a new one"),
                "close": flag,
            }),
        ),
        tool("read", "Look up past messages. With no arguments: your team, channels and open obligations.", &[], read),
        tool(
            "handoff",
            "End this session and go on in a fresh one, from your note. Call it when asked.",
            &["note"],
            json!({ "note": text, "unfinished": about(&flag, "Carry on at once") }),
        ),
        tool(
            "remember",
            "Keep one self-contained fact, decision or lesson in your private memory.",
            &["text"],
            json!({ "text": text, "cortex": about(&text, "soul (who you are), curiosity (open questions) or any other"), "links": { "type": "array", "items": id }, "revises": id }),
        ),
        tool("recall", "Search your memory; a question works.", &["query"], json!({ "query": text })),
        tool("forget", "Delete a memory.", &["id"], json!({ "id": id })),
        tool(
            "habit",
            "Remind yourself when a call matches a pattern such as Bash(git push*). A name alone removes; nothing lists.",
            &[],
            json!({ "name": text, "tool_patterns": list, "reminder": text, "on": { "enum": ["after", "failure", "before"] }, "repeat": about(&text, "session, always or 30m") }),
        ),
    ];
    if *board {
        tools.push(tool(
            "task",
            "The team's board. A task wakes its assignee once all that it comes `after` is done; the end of a parent's \
             last child wakes the parent's. So add, end your turn and wait. End your own with done or fail. To comment, \
             `send` to #task/ID.",
            &["action"],
            json!({
                "action": { "enum": ["add", "claim", "done", "fail", "stop", "edit", "reopen", "show", "list"] },
                "id": about(&id, "Left out, claim takes the next that is ready"),
                "title": text,
                "text": about(&text, "The description; for done, fail or stop, the result or reason"),
                "to": about(&text, "The assignee; \"\" for none"),
                "parent": id,
                "after": { "type": "array", "items": id },
                "priority": about(&id, "1 (first) to 4"),
            }),
        ));
        tools.push(tool(
            "decision",
            "ask: seek approval of a plan. propose: a team decision, with why. share: offer a memory of yours. The answer \
             comes as mail, and the team is told of accepted decisions and memories. accept, reject: what was put to \
             you. supersede: replace one that you accepted.",
            &["action"],
            json!({
                "action": { "enum": ["ask", "propose", "share", "accept", "reject", "supersede", "withdraw", "show", "list"] },
                "id": about(&id, "With propose, the decision to replace"),
                "text": about(&text, "With list, words to search for"),
                "why": text,
                "to": about(&text, "Who is to answer; your operator by default"),
                "memory": id,
            }),
        ));
    }
    if !roles.is_empty() {
        let properties = json!({ "question": about(&id, "Its number"), "answer": text, "role": about(&text, "For the last question") });
        tools.push(tool(
            "form",
            "Answer a question of your formation, and get the next.",
            &["question", "answer"],
            properties,
        ));
    }
    if !may.start.globs().is_empty() {
        tools.push(tool(
            "start",
            "Start a copy of an agent for one job, with an empty workspace and memory. It knows only your text. Its \
             report comes as mail: do not wait for it.",
            &["to", "text"],
            json!({
                "to": about(&text, &format!("One of: {}", may.start.globs().join(", "))),
                "text": text,
                "usd": { "type": "number", "description": "Its allowance, out of your budget" },
            }),
        ));
    }
    tools
}

fn tool(name: &'static str, description: &'static str, required: &[&str], properties: Value) -> ToolSpec {
    let mut schema = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema["required"] = required.into();
    }

    ToolSpec { name, description, schema: schema.to_string() }
}

fn about(kind: &Value, description: &str) -> Value {
    let mut described = kind.clone();
    described["description"] = description.into();
    described
}
