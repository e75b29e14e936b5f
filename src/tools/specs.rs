//! The tools as a model is offered them. This wording is in every request, so it is kept short.

use serde_json::{Value, json};

use crate::claude::ToolSpec;
use crate::message::May;

/// Only those that the settings let the agent use.
pub fn offered(may: &May) -> Vec<ToolSpec> {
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
            "End this session and go on in a fresh one, which starts from your note alone. Call it when asked.",
            &["note"],
            json!({ "note": text, "unfinished": about(&flag, "Whether to carry on at once") }),
        ),
        tool(
            "remember",
            "Keep a fact, decision or lesson in your private memory. Write one at a time, so that it makes sense alone.",
            &["text"],
            json!({ "text": text }),
        ),
        tool("recall", "Search your memory, by words or with a question.", &["query"], json!({ "query": text })),
    ];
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
    ToolSpec {
        name,
        description,
        schema: json!({ "type": "object", "properties": properties, "required": required }).to_string(),
    }
}

fn about(kind: &Value, description: &str) -> Value {
    let mut described = kind.clone();
    described["description"] = description.into();
    described
}
