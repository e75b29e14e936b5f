//! The parts of Claude Code's output lines that are read.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Text;
use super::tool_call::MAX_ID;
use crate::event::Thread;
use crate::message::clip;

#[derive(Deserialize)]
pub struct Head {
    pub r#type: String,
    pub subtype: Option<String>,
    pub request_id: Option<String>,
}

#[derive(Deserialize)]
pub struct ControlRequest<'a> {
    #[serde(borrow)]
    pub request: Request<'a>,
}

#[derive(Deserialize)]
pub struct Request<'a> {
    pub subtype: String,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    pub message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct ControlResponse<'a> {
    #[serde(borrow)]
    pub response: Response<'a>,
}

#[derive(Deserialize)]
pub struct Response<'a> {
    pub subtype: String,
    pub request_id: String,
    #[serde(borrow)]
    pub response: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HookInput<'a> {
    pub hook_event_name: String,
    pub cwd: String,
    pub agent_id: Option<String>,
    pub context_window: Option<HookWindow>,
    pub tool_use_id: String,
    pub tool_name: String,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    pub tool_calls: Vec<HookCall<'a>>,
}

#[derive(Deserialize)]
pub struct HookWindow {
    pub context_window_size: u64,
}

#[derive(Deserialize)]
pub struct HookCall<'a> {
    pub tool_use_id: String,
    pub tool_name: String,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct Tasks {
    pub tasks: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Retry {
    pub retry_delay_ms: f64,
}

#[derive(Deserialize)]
pub struct Lifecycle {
    pub command_uuid: String,
    pub state: String,
}

#[derive(Deserialize)]
pub struct Said<'a> {
    #[serde(borrow)]
    pub message: Body<'a>,
    pub parent_tool_use_id: Option<String>,
    pub error: Option<String>,
}

impl Said<'_> {
    pub fn thread(&self) -> Thread {
        self.parent_tool_use_id.as_ref().map_or(Thread::Main, |id| Thread::Subagent(clip(id, MAX_ID)))
    }
}

#[derive(Deserialize)]
pub struct Body<'a> {
    pub id: Option<String>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Usage {
    pub input_tokens: Option<u32>,
    pub cache_creation_input_tokens: Option<u32>,
    pub cache_read_input_tokens: Option<u32>,
}

#[derive(Deserialize)]
pub struct Block<'a> {
    pub r#type: String,
    pub text: Option<Text>,
    pub id: Option<String>,
    pub name: Option<String>,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Option<String>,
    pub is_error: Option<bool>,
    pub content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct TurnResult {
    pub result: Option<Text>,
    pub terminal_reason: Option<String>,
    pub is_error: Option<bool>,
    #[serde(rename = "modelUsage")]
    pub model_usage: Option<BTreeMap<String, ModelUsage>>,
}

#[derive(Deserialize)]
pub struct ModelUsage {
    #[serde(rename = "contextWindow")]
    pub context_window: Option<u64>,
}

#[derive(Deserialize)]
pub struct Greeting {
    pub claude_code_version: String,
}
