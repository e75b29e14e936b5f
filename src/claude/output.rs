//! Reads the lines that Claude Code writes. Any of them may be new to us, malformed or forged, so
//! each is read only as far as its type needs, and none is fatal.

use std::mem::replace;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::input::{BEFORE, BOUNDARY, FIRST_INITIALIZE, refusal};
use super::tool_call::{MAX_ID, tool_call};
use super::{Text, ToolRequest, Wire, mcp};
use crate::event::{Hook, HookKind, RequestId, SessionEvent, Thread, Ticket, TurnEnd};
use crate::message::{MAX_TEXT, clip};

/// The most blocks or calls that are taken from one line.
const MAX_PARTS: usize = 256;

#[derive(Debug, PartialEq)]
pub enum Output {
    Event(SessionEvent),
    Tool(ToolRequest),
    /// A line to write back, which needs no decision.
    Reply(String),
    /// Says what could not be understood.
    Odd(String),
}

type Parsed = serde_json::Result<Vec<Output>>;

impl Wire {
    pub fn read(&mut self, line: &[u8]) -> Vec<Output> {
        let line = &*String::from_utf8_lossy(line);
        let Ok(head) = serde_json::from_str::<Head>(line) else {
            return vec![Output::Odd("a line that is not an event".to_owned())];
        };
        let kind = clip(&head.r#type, 60);
        let request = clip(&head.request_id.unwrap_or_default(), MAX_ID);
        let parsed = match kind.as_str() {
            "control_request" => self.control_request(&request, line),
            "control_response" => control_response(line),
            "system" => self.system(&head.subtype.unwrap_or_default(), line),
            "command_lifecycle" => self.lifecycle(line),
            "assistant" => self.assistant(line),
            "user" => self.user(line),
            "result" => self.result(line),
            "tool_progress" | "control_cancel_request" | "rate_limit_event" | "keep_alive" => Ok(Vec::new()),
            _ => Ok(vec![Output::Odd(format!("an event of the unknown type `{kind}`"))]),
        };
        parsed.unwrap_or_else(|_| {
            // The session waits for an answer to every request.
            let reply = (kind == "control_request").then(|| Output::Reply(refusal(&request)));
            reply.into_iter().chain([Output::Odd(format!("a `{kind}` event of an unknown shape"))]).collect()
        })
    }

    fn control_request(&self, id: &str, line: &str) -> Parsed {
        let request = serde_json::from_str::<ControlRequest>(line)?.request;
        Ok(match (request.subtype.as_str(), request.input, request.message) {
            ("hook_callback", Some(input), _) => hook(id, serde_json::from_str(input.get())?),
            ("mcp_message", _, Some(message)) => vec![mcp::serve(id, serde_json::from_str(message.get())?, self.tools)],
            _ => vec![Output::Reply(refusal(id))],
        })
    }

    fn system(&mut self, subtype: &str, line: &str) -> Parsed {
        let event = match subtype {
            "init" => {
                (self.responded, self.api_error) = (false, None);
                SessionEvent::TurnStarted
            }
            "background_tasks_changed" => SessionEvent::Background(serde_json::from_str::<Tasks>(line)?.tasks.len()),
            "api_retry" => {
                let millis = serde_json::from_str::<Retry>(line)?.retry_delay_ms;
                SessionEvent::Retrying(Duration::from_millis(millis as u64))
            }
            _ => return Ok(Vec::new()),
        };
        Ok(vec![Output::Event(event)])
    }

    fn lifecycle(&mut self, line: &str) -> Parsed {
        let Lifecycle { command_uuid, state } = serde_json::from_str(line)?;
        let ours = Uuid::parse_str(&command_uuid).ok().map(|id| id.as_u64_pair()).filter(|ids| ids.0 == self.nonce);
        let taken = ours.filter(|_| state == "started").map(|(_, ticket)| SessionEvent::Taken(Ticket(ticket)));
        self.responded &= taken.is_none();
        Ok(taken.into_iter().map(Output::Event).collect())
    }

    fn assistant(&mut self, line: &str) -> Parsed {
        let said: Said = serde_json::from_str(line)?;
        let thread = said.thread();
        if let Some(error) = said.error {
            if thread == Thread::Main {
                self.api_error = Some(clip(&error, MAX_ID));
            }
            return Ok(Vec::new());
        }
        let mut events = Vec::new();
        if thread == Thread::Main && !replace(&mut self.responded, true) {
            let Usage { input_tokens, cache_creation_input_tokens, cache_read_input_tokens } =
                said.message.usage.unwrap_or_default();
            let parts = [input_tokens, cache_creation_input_tokens, cache_read_input_tokens];
            events.push(SessionEvent::Responded { context_tokens: parts.into_iter().flatten().map(u64::from).sum() });
        }
        events.extend(blocks(said.message.content).filter_map(|block| {
            let thread = thread.clone();
            match block.r#type.as_str() {
                "text" => Some(SessionEvent::Said { thread, text: block.text?.0 }),
                "tool_use" => {
                    Some(SessionEvent::ToolStarted { thread, call: tool_call(&block.id?, &block.name?, block.input) })
                }
                _ => None,
            }
        }));
        Ok(events.into_iter().map(Output::Event).collect())
    }

    fn user(&mut self, line: &str) -> Parsed {
        let said: Said = serde_json::from_str(line)?;
        let ended = blocks(said.message.content).filter_map(|block| {
            let error = (block.is_error == Some(true)).then(|| text_of(block.content));
            Some(Output::Event(SessionEvent::ToolEnded { id: clip(&block.tool_use_id?, MAX_ID), error }))
        });
        self.responded &= said.thread() != Thread::Main;
        Ok(ended.collect())
    }

    fn result(&mut self, line: &str) -> Parsed {
        let result: TurnResult = serde_json::from_str(line)?;
        let text = clip(&result.result.unwrap_or_default().0, MAX_TEXT);
        let reason = result.terminal_reason.unwrap_or_default();
        let error = if text.is_empty() { clip(&reason, MAX_ID) } else { text.clone() };
        // A failed turn has the subtype `success`, and an interrupted one may not be an error.
        let end = match (reason.as_str(), self.api_error.take().as_deref()) {
            ("aborted_tools" | "aborted_streaming", _) => TurnEnd::Interrupted,
            ("blocking_limit" | "prompt_too_long", _) => TurnEnd::PromptTooLong,
            _ if result.is_error != Some(true) => TurnEnd::Completed { final_text: text },
            (_, Some("server_error" | "rate_limit")) => TurnEnd::Unavailable { error },
            _ => TurnEnd::Failed { error },
        };
        // Subagents' models are listed too. With more than one, the main thread's hooks have told already.
        let windows: Vec<_> = result.model_usage.into_iter().flatten().map(|(_, usage)| usage.context_window).collect();
        let window = windows.first().filter(|_| windows.len() == 1).copied().flatten().map(SessionEvent::Window);
        Ok(window.into_iter().chain([SessionEvent::TurnEnded(end)]).map(Output::Event).collect())
    }
}

fn control_response(line: &str) -> Parsed {
    let response = serde_json::from_str::<ControlResponse>(line)?.response;
    let is_ready = response.request_id == FIRST_INITIALIZE && response.subtype == "success";
    Ok(is_ready.then_some(Output::Event(SessionEvent::Ready)).into_iter().collect())
}

fn hook(id: &str, input: HookInput) -> Vec<Output> {
    let call = |call: &HookCall| tool_call(&call.tool_use_id, &call.tool_name, call.tool_input);
    let kind = match input.hook_event_name.as_str() {
        BEFORE => HookKind::Before(tool_call(&input.tool_use_id, &input.tool_name, input.tool_input)),
        BOUNDARY => HookKind::Boundary(input.tool_calls.iter().take(MAX_PARTS).map(call).collect()),
        _ => return vec![Output::Reply(refusal(id))],
    };
    let thread = input.agent_id.map_or(Thread::Main, |id| Thread::Subagent(clip(&id, MAX_ID)));
    let window = input.context_window.filter(|_| thread == Thread::Main).map(|window| window.context_window_size);
    let hook = SessionEvent::Hook(Hook { request: RequestId(id.to_owned()), thread, kind });
    window.map(SessionEvent::Window).into_iter().chain([hook]).map(Output::Event).collect()
}

/// The blocks that can be read. Content that is one string has none.
pub(super) fn blocks(content: Option<&RawValue>) -> impl Iterator<Item = Block<'_>> {
    let raw: Vec<&RawValue> = content.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
    raw.into_iter().take(MAX_PARTS).filter_map(|block| serde_json::from_str(block.get()).ok())
}

/// Content that is one string, or the text blocks of it.
pub(super) fn text_of(content: Option<&RawValue>) -> String {
    match content.and_then(|raw| serde_json::from_str::<Text>(raw.get()).ok()) {
        Some(text) => text.0,
        None => blocks(content).filter_map(|block| Some(block.text?.0)).collect::<Vec<_>>().join("\n"),
    }
}

#[derive(Deserialize)]
struct Head {
    r#type: String,
    subtype: Option<String>,
    request_id: Option<String>,
}

#[derive(Deserialize)]
struct ControlRequest<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    subtype: String,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ControlResponse {
    response: Response,
}

#[derive(Deserialize)]
struct Response {
    subtype: String,
    request_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookInput<'a> {
    hook_event_name: String,
    agent_id: Option<String>,
    context_window: Option<HookWindow>,
    tool_use_id: String,
    tool_name: String,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    tool_calls: Vec<HookCall<'a>>,
}

#[derive(Deserialize)]
struct HookWindow {
    context_window_size: u64,
}

#[derive(Deserialize)]
struct HookCall<'a> {
    tool_use_id: String,
    tool_name: String,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Tasks {
    tasks: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Retry {
    retry_delay_ms: f64,
}

#[derive(Deserialize)]
struct Lifecycle {
    command_uuid: String,
    state: String,
}

#[derive(Deserialize)]
struct Said<'a> {
    #[serde(borrow)]
    message: Body<'a>,
    parent_tool_use_id: Option<String>,
    error: Option<String>,
}

impl Said<'_> {
    fn thread(&self) -> Thread {
        self.parent_tool_use_id.as_ref().map_or(Thread::Main, |id| Thread::Subagent(clip(id, MAX_ID)))
    }
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    usage: Option<Usage>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Usage {
    input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct Block<'a> {
    r#type: String,
    text: Option<Text>,
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    is_error: Option<bool>,
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct TurnResult {
    result: Option<Text>,
    terminal_reason: Option<String>,
    is_error: Option<bool>,
    #[serde(rename = "modelUsage")]
    model_usage: Option<std::collections::BTreeMap<String, ModelUsage>>,
}

#[derive(Deserialize)]
struct ModelUsage {
    #[serde(rename = "contextWindow")]
    context_window: Option<u64>,
}
