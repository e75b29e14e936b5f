//! What Claude Code's tools take, as far as patterns and deadlines care.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Text;
use crate::board::MAX_CALL;
use crate::event::{Subject, ToolCall};
use crate::message::clip;

/// The most of a subject that patterns see, in bytes.
const MAX_SUBJECT: usize = 256 * 1024;
pub const MAX_ID: usize = 200;
const BASH_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_BASH_TIMEOUT: Duration = Duration::from_secs(3_600);

#[derive(Default, Deserialize)]
struct Input {
    command: Option<Text>,
    timeout: Option<f64>,
    #[serde(alias = "notebook_path")]
    file_path: Option<Text>,
    path: Option<Text>,
    pattern: Option<Text>,
    #[serde(alias = "skill", alias = "url")]
    subagent_type: Option<Text>,
}

pub fn tool_call(id: &str, tool: &str, raw: Option<&RawValue>) -> ToolCall {
    let raw = raw.map_or("{}", RawValue::get);
    let input: Input = serde_json::from_str(raw).unwrap_or_default();
    let clipped = |text: Text| clip(&text.0, MAX_SUBJECT);
    let subject = match tool {
        "Bash" => input.command.map(clipped).map(Subject::Command),
        "Read" | "Edit" | "Write" | "NotebookEdit" => input.file_path.map(clipped).map(Subject::Path),
        "Glob" | "Grep" => input.path.map(clipped).map(Subject::Path).or(input.pattern.map(clipped).map(Subject::Text)),
        "Agent" | "Skill" | "WebFetch" => input.subagent_type.map(clipped).map(Subject::Text),
        _ => None,
    };
    let declared = input.timeout.and_then(|millis| Duration::try_from_secs_f64(millis / 1e3).ok());
    ToolCall {
        id: clip(id, MAX_ID),
        tool: clip(tool, MAX_ID),
        subject: subject.unwrap_or_else(|| Subject::Text(clip(raw, MAX_SUBJECT))),
        timeout: (tool == "Bash").then(|| declared.unwrap_or(BASH_TIMEOUT).min(MAX_BASH_TIMEOUT)),
    }
}

/// All that decides what a call does, on one line, and the same for two calls that differ only in their spelling as JSON.
pub fn exact_call(tool: &str, raw: Option<&RawValue>, folder: &str) -> Option<String> {
    let raw = Some(raw.map_or("{}", RawValue::get)).filter(|raw| raw.len() + tool.len() + folder.len() <= MAX_CALL)?;
    let mut input: BTreeMap<String, serde_json::Value> = serde_json::from_str(raw).ok()?;
    // It only labels the command, and a model rewords it at every try.
    if tool == "Bash" {
        input.remove("description");
    }
    Some(format!("{} {} in {folder:?}", tool.escape_debug(), serde_json::to_string(&input).ok()?))
}

/// A call as a person writes it: `Bash(git push)`, `Edit(src/main.rs)` or `mcp__notes__add`.
pub fn typed_call(text: &str) -> Option<ToolCall> {
    let (tool, argument) = text
        .trim()
        .split_once('(')
        .map_or(Some((text.trim(), "")), |(tool, rest)| Some((tool, rest.strip_suffix(')')?)))?;
    let input =
        serde_json::json!({ "command": argument, "file_path": argument, "path": argument, "subagent_type": argument });
    let mut call = tool_call("", tool, Some(&serde_json::value::to_raw_value(&input).ok()?));
    if let Subject::Text(text) = &mut call.subject {
        argument.clone_into(text);
    }
    (!tool.is_empty() && !tool.contains(char::is_whitespace)).then_some(call)
}
