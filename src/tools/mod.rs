//! The tools that an agent calls. Their wording is in every model request, so it is kept short.

use std::fmt::Write;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::briefing::MAX_NOTE;
use crate::claude::{Text, ToolSpec};
use crate::config::Mask;
use crate::message::{Draft, MAX_TEXT, MessageId, check_text, clip, envelope};
use crate::store::{Store, StoreError};

pub const TOOLS: &[ToolSpec] = &[
    ToolSpec {
        name: "send",
        description: "Send a message to a person or another agent, by name. It wakes an agent, so send only what \
                      needs saying. Any answer comes as mail: do not wait for it.",
        schema: || {
            let re = json!({ "type": "integer", "description": "The id of the message that this answers" });
            object(&["to", "text"], json!({ "to": { "type": "string" }, "text": { "type": "string" }, "re": re }))
        },
    },
    ToolSpec {
        name: "handoff",
        description: "End this session and go on in a fresh one, which starts from your note alone. Call it when asked.",
        schema: || {
            let unfinished = json!({ "type": "boolean", "description": "Whether to carry on at once" });
            object(&["note"], json!({ "note": { "type": "string" }, "unfinished": unfinished }))
        },
    },
    ToolSpec {
        name: "remember",
        description: "Keep a fact, decision or lesson in your private memory. Write one at a time, so that it makes \
                      sense alone.",
        schema: || object(&["text"], json!({ "text": { "type": "string" } })),
    },
    ToolSpec {
        name: "recall",
        description: "Search your memory, by words or with a question.",
        schema: || object(&["query"], json!({ "query": { "type": "string" } })),
    },
];

/// A call whose arguments have been read.
#[derive(Debug, PartialEq)]
pub enum Call {
    /// The supervisor decides on this one.
    Handoff {
        note: String,
        unfinished: Option<bool>,
    },
    Store(StoreCall),
}

#[derive(Debug, PartialEq)]
pub enum StoreCall {
    Send(Draft),
    Remember(String),
    Recall(String),
}

/// The error is for the model to read.
pub fn parse(tool: &str, arguments: &str, mask: &Mask) -> Result<Call, String> {
    let masked = |text: Text| mask.applied(text.0);
    // No text within its own limit takes more than this, even with every character escaped.
    check_text(arguments, 8 * MAX_TEXT).map_err(|error| format!("Bad arguments: {error}."))?;
    Ok(match tool {
        "send" => {
            let Send { to, text, re } = read(arguments)?;
            Call::Store(StoreCall::Send(Draft { to: to.0, text: masked(text), re, key: None }))
        }
        "handoff" => {
            let Handoff { note, unfinished } = read(arguments)?;
            let note = masked(note);
            check_text(&note, MAX_NOTE).map_err(|error| format!("Not saved: {error}."))?;
            Call::Handoff { note, unfinished }
        }
        "remember" => Call::Store(StoreCall::Remember(masked(read::<Remember>(arguments)?.text))),
        "recall" => Call::Store(StoreCall::Recall(read::<Recall>(arguments)?.query.0)),
        _ => return Err("There is no such tool.".to_owned()),
    })
}

impl StoreCall {
    /// The inner result is the model's to read. The outer error is the store's own trouble.
    pub fn run(&self, store: &Store) -> Result<Result<String, String>, StoreError> {
        let outcome = match self {
            Self::Send(draft) => store.send(draft).map(|id| format!("Sent as message {id}.")),
            Self::Remember(text) => store.remember(text).map(|_| "Remembered.".to_owned()),
            Self::Recall(query) => store.recall(query).map(|memories| {
                let mut found = String::new();
                for memory in &memories {
                    let text = envelope::inert(&memory.text).replace('\n', "\n  ");
                    let _ = writeln!(found, "- ({:.10}) {text}", memory.created_at.to_string());
                }
                if memories.is_empty() { "Nothing in your memory matches.".to_owned() } else { found }
            }),
        };
        match outcome {
            Err(StoreError::Refused(refusal)) => Ok(Err(envelope::inert(&format!("Not done: {refusal}.")))),
            other => other.map(Ok),
        }
    }
}

fn object(required: &[&str], properties: Value) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}

fn read<T: DeserializeOwned>(arguments: &str) -> Result<T, String> {
    serde_json::from_str(arguments).map_err(|error| envelope::inert(&clip(&format!("Bad arguments: {error}"), 500)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Send {
    to: Text,
    text: Text,
    re: Option<MessageId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Handoff {
    note: Text,
    unfinished: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Remember {
    text: Text,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recall {
    query: Text,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(tool: &str, arguments: &str) -> Result<Call, String> {
        super::parse(tool, arguments, &Mask::default())
    }

    #[test]
    fn bad_arguments_are_explained_to_the_model() {
        assert!(parse("send", r#"{"to":"qa"}"#).unwrap_err().contains("missing field `text`"));
        assert!(parse("recall", r#"{"query":"x","limit":1}"#).unwrap_err().contains("unknown field `limit`"));
        let long = json!({ "note": "n".repeat(MAX_NOTE + 1) }).to_string();
        assert_eq!(parse("handoff", &long).unwrap_err(), "Not saved: the text is longer than the limit of 16 KiB.");
    }

    #[test]
    fn half_an_emoji_does_not_lose_the_text() {
        let Ok(Call::Store(StoreCall::Remember(text))) = parse("remember", r#"{"text":"cut \ud83d"}"#) else {
            panic!()
        };
        assert!(text.starts_with("cut \u{fffd}"));
    }
}
