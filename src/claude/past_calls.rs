//! The tool calls in any transcript of Claude Code's, or in its `stream-json` output.

use std::collections::HashMap;
use std::io::{self, Read};

use serde::Deserialize;

use super::shapes::{Block, Body};
use super::tool_call::tool_call;
use super::{Line, Lines};
use crate::event::{Moment, ToolCall};

pub struct PastCall {
    pub call: ToolCall,
    pub line: u64,
    pub at: Option<Moment>,
    /// Calls with the same one shared a context.
    pub context: String,
    /// `None` if the transcript has no result for it.
    pub has_failed: Option<bool>,
}

#[derive(Default)]
pub struct PastCalls {
    pub calls: Vec<PastCall>,
    pub entries: u64,
    pub unreadable_lines: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    r#type: String,
    subtype: Option<String>,
    timestamp: Option<Moment>,
    #[serde(alias = "session_id")]
    session_id: Option<String>,
    agent_id: Option<String>,
    #[serde(rename = "parent_tool_use_id")]
    parent: Option<String>,
    is_sidechain: Option<bool>,
    #[serde(borrow)]
    message: Option<Body<'a>>,
}

pub fn past_calls(mut transcript: impl Read) -> io::Result<PastCalls> {
    let (mut found, mut places, mut compactions) = (PastCalls::default(), HashMap::new(), 0);
    let (mut lines, mut chunk, mut number) = (Lines::default(), vec![0; 64 * 1024], 0);
    let mut take = |line: Line| {
        number += 1;
        let Line::Whole(bytes) = line else { return found.unreadable_lines += 1 };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let Ok(entry) = serde_json::from_slice::<Entry>(bytes) else {
            return found.unreadable_lines += u64::from(!bytes.is_empty());
        };
        found.entries += 1;
        compactions += u32::from(entry.r#type == "system" && entry.subtype.as_deref() == Some("compact_boundary"));
        let context = format!(
            "{:?} {compactions} {:?} {}",
            entry.session_id,
            entry.agent_id.or(entry.parent),
            entry.is_sidechain == Some(true)
        );
        let content = entry.message.and_then(|message| serde_json::from_str::<Vec<Block>>(message.content?.get()).ok());
        for block in content.into_iter().flatten() {
            match (block.r#type.as_str(), block.id.or(block.tool_use_id), block.name) {
                ("tool_use", Some(id), Some(tool)) if !places.contains_key(&id) => {
                    let call = tool_call(&id, &tool, block.input);
                    places.insert(id, found.calls.len());
                    found.calls.push(PastCall {
                        call,
                        line: number,
                        at: entry.timestamp,
                        context: context.clone(),
                        has_failed: None,
                    });
                }
                ("tool_result", Some(id), _) if let Some(&place) = places.get(&id) => {
                    found.calls[place].has_failed = Some(block.is_error == Some(true));
                }
                _ => {}
            }
        }
    };
    while let length @ 1.. = transcript.read(&mut chunk)? {
        lines.push(&chunk[..length]).into_iter().for_each(&mut take);
    }
    lines.push(b"\n").into_iter().for_each(take);
    Ok(found)
}
