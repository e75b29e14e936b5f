//! Reads the lines that Claude Code writes. Any of them may be new to us, malformed or forged, so
//! each is read only as far as its type needs, and none is fatal.

use std::mem::replace;
use std::time::Duration;

use serde_json::value::RawValue;
use uuid::Uuid;

use super::input::{BEFORE, BOUNDARY, FIRST_INITIALIZE, SERVER_STATUS, ask, refusal};
use super::servers::{self, Servers};
use super::shapes::{
    Block, ControlRequest, ControlResponse, Greeting, Head, HookCall, HookInput, Lifecycle, Retry, Said, Tasks,
    TurnResult, Usage,
};
use super::tool_call::{MAX_ID, exact_call, tool_call};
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

    fn control_request(&mut self, id: &str, line: &str) -> Parsed {
        let request = serde_json::from_str::<ControlRequest>(line)?.request;
        Ok(match (request.subtype.as_str(), request.input, request.message) {
            ("hook_callback", Some(input), _) => {
                let input: HookInput = serde_json::from_str(input.get())?;
                if input.hook_event_name == BOUNDARY && input.agent_id.is_none() {
                    self.hook_watch.excuse();
                }
                hook(id, input)
            }
            ("mcp_message", _, Some(message)) => {
                vec![mcp::serve(id, serde_json::from_str(message.get())?, &self.tools)]
            }
            _ => vec![Output::Reply(refusal(id))],
        })
    }

    fn system(&mut self, subtype: &str, line: &str) -> Parsed {
        let event = match subtype {
            "init" => {
                (self.responded, self.api_error) = (false, None);
                return Ok(self.servers(line).into_iter().chain([Output::Event(SessionEvent::TurnStarted)]).collect());
            }
            "background_tasks_changed" => SessionEvent::Background(serde_json::from_str::<Tasks>(line)?.tasks.len()),
            "api_retry" => {
                self.hook_watch.excuse();
                let millis = serde_json::from_str::<Retry>(line)?.retry_delay_ms;
                SessionEvent::Retrying(Duration::from_millis(millis as u64))
            }
            _ => return Ok(Vec::new()),
        };
        Ok(vec![Output::Event(event)])
    }

    /// A process's first turn says which servers failed to start, but not why.
    fn servers(&mut self, init: &str) -> Option<Output> {
        if self.has_seen_servers {
            return None;
        }
        let servers: Servers = serde_json::from_str(init).ok()?;
        self.has_slow_servers = servers.any_pending();
        self.has_seen_servers = !self.has_slow_servers;
        Some(if servers.all_work() { Output::Event(servers.into_event()) } else { Output::Reply(ask(SERVER_STATUS)) })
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
                self.hook_watch.excuse();
            }
            return Ok(Vec::new());
        }
        if thread == Thread::Main && self.hook_watch.response(said.message.id.map(|id| clip(&id, MAX_ID))) {
            return Ok(vec![Output::Event(SessionEvent::HookSkipped)]);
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
        let mut events = Vec::new();
        for block in blocks(said.message.content) {
            let Some(id) = block.tool_use_id else { continue };
            let error = (block.is_error == Some(true)).then(|| text_of(block.content));
            let lost = error.as_deref().and_then(servers::lost);
            events.extend([SessionEvent::ToolEnded { id: clip(&id, MAX_ID), error }].into_iter().chain(lost));
        }
        if said.thread() == Thread::Main {
            self.responded = false;
            if !events.is_empty() {
                self.hook_watch.tool_result();
            }
        }
        Ok(events.into_iter().map(Output::Event).collect())
    }

    fn result(&mut self, line: &str) -> Parsed {
        let result: TurnResult = serde_json::from_str(line)?;
        self.hook_watch.excuse();
        let text = clip(&result.result.unwrap_or_default().0, MAX_TEXT);
        let reason = result.terminal_reason.unwrap_or_default();
        let error = if text.is_empty() { clip(&reason, MAX_ID) } else { text.clone() };
        // A failed turn has the subtype `success`, and an interrupted one may not be an error.
        let end = match (reason.as_str(), self.api_error.take().as_deref()) {
            ("aborted_tools" | "aborted_streaming", _) => TurnEnd::Interrupted,
            ("hook_stopped", _) => TurnEnd::Halted,
            ("blocking_limit" | "prompt_too_long", _) => TurnEnd::PromptTooLong,
            _ if result.is_error != Some(true) => TurnEnd::Completed { final_text: text },
            (_, Some("server_error" | "rate_limit")) => TurnEnd::Unavailable { error },
            _ => TurnEnd::Failed { error },
        };
        // Subagents' models are listed too. With more than one, the main thread's hooks have told already.
        let windows: Vec<_> = result.model_usage.into_iter().flatten().map(|(_, usage)| usage.context_window).collect();
        let window = windows.first().filter(|_| windows.len() == 1).copied().flatten().map(SessionEvent::Window);
        let slow_servers = self.has_slow_servers.then(|| Output::Reply(ask(SERVER_STATUS)));
        Ok(slow_servers
            .into_iter()
            .chain(window.into_iter().chain([SessionEvent::TurnEnded(end)]).map(Output::Event))
            .collect())
    }
}

fn control_response(line: &str) -> Parsed {
    let response = serde_json::from_str::<ControlResponse>(line)?.response;
    let event = match (response.request_id.as_str(), response.subtype.as_str(), response.response) {
        (FIRST_INITIALIZE, "success", greeting) => {
            let greeting = greeting.and_then(|greeting| serde_json::from_str::<Greeting>(greeting.get()).ok());
            let version = greeting.map(|greeting| SessionEvent::Version(clip(&greeting.claude_code_version, 20)));
            return Ok([SessionEvent::Ready].into_iter().chain(version).map(Output::Event).collect());
        }
        (SERVER_STATUS, "success", Some(status)) => serde_json::from_str::<Servers>(status.get())?.into_event(),
        _ => return Ok(Vec::new()),
    };
    Ok(vec![Output::Event(event)])
}

fn hook(id: &str, input: HookInput) -> Vec<Output> {
    let call = |call: &HookCall| tool_call(&call.tool_use_id, &call.tool_name, call.tool_input);
    let kind = match input.hook_event_name.as_str() {
        BEFORE => HookKind::Before(
            tool_call(&input.tool_use_id, &input.tool_name, input.tool_input),
            exact_call(&input.tool_name, input.tool_input, &input.cwd),
        ),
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
