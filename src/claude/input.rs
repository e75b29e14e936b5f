//! The lines that are written to Claude Code. One that is not JSON would end the process.

use serde_json::{Value, json};
use uuid::Uuid;

use super::ToolSpec;
use super::hook_watch::HookWatch;
use super::mcp::SERVER;
use crate::event::{HookAnswer, RequestId, Ticket};

pub(super) const FIRST_INITIALIZE: &str = "initialize";
pub(super) const SERVER_STATUS: &str = "mcp_status";
pub(super) const BEFORE: &str = "PreToolUse";
pub(super) const BOUNDARY: &str = "PostToolBatch";
/// An unanswered hook lets the agent go on, so it is given longer than any wait for the store.
const HOOK_TIMEOUT_SECONDS: u32 = 7 * 24 * 3_600;

/// One process's end of the protocol.
pub struct Wire {
    system_prompt: String,
    pub(super) tools: Vec<ToolSpec>,
    /// Makes this process's input ids its own: a resumed session drops input whose id it has seen.
    pub(super) nonce: u64,
    /// The current response has been reported. Each of its blocks comes as a line of its own.
    pub(super) responded: bool,
    /// The session's own word for why its last request failed.
    pub(super) api_error: Option<String>,
    pub(super) has_seen_servers: bool,
    /// Some were still connecting when the turn began.
    pub(super) has_slow_servers: bool,
    pub(super) hook_watch: HookWatch,
}

impl Wire {
    pub fn new(system_prompt: String, tools: Vec<ToolSpec>) -> Self {
        Self {
            system_prompt,
            tools,
            nonce: Uuid::new_v4().as_u64_pair().0,
            responded: false,
            api_error: None,
            has_seen_servers: false,
            has_slow_servers: false,
            hook_watch: HookWatch::default(),
        }
    }

    /// Every hook costs Claude Code about a millisecond a call, so a session starts with only one.
    pub fn initialize(&self) -> String {
        self.register(FIRST_INITIALIZE, &[BOUNDARY])
    }

    /// Adds the hook that comes before each call, to a running session.
    pub fn watch_calls(&self) -> String {
        self.register("watch-calls", &[BEFORE, BOUNDARY])
    }

    pub fn say(&self, ticket: Ticket, text: &str) -> String {
        line(&json!({
            "type": "user",
            "uuid": Uuid::from_u64_pair(self.nonce, ticket.0),
            // Turns off slash commands and `@file`.
            "client_composed": true,
            "parent_tool_use_id": null,
            "message": { "role": "user", "content": text },
        }))
    }

    fn register(&self, id: &str, events: &[&str]) -> String {
        let hook = |&event: &&str| {
            let mut matcher = json!({ "hookCallbackIds": [event], "timeout": HOOK_TIMEOUT_SECONDS });
            // Otherwise a call whose hook could not be read would run unapproved.
            if event == BEFORE {
                matcher["onFailure"] = "block".into();
            }
            (event.to_owned(), json!([matcher]))
        };
        let request = json!({
            "subtype": "initialize",
            "hooks": events.iter().map(hook).collect::<serde_json::Map<_, _>>(),
            "sdkMcpServers": [SERVER],
            "appendSystemPrompt": self.system_prompt,
            // Otherwise a resumed session keeps the role that it began with.
            "systemPromptSnapshot": false,
        });
        line(&json!({ "type": "control_request", "request_id": id, "request": request }))
    }
}

pub fn interrupt() -> String {
    ask("interrupt")
}

/// A request with no arguments, whose id is its name.
pub(super) fn ask(subtype: &str) -> String {
    line(&json!({ "type": "control_request", "request_id": subtype, "request": { "subtype": subtype } }))
}

pub fn answer_hook(request: &RequestId, answer: &HookAnswer) -> String {
    let response = match answer {
        HookAnswer::Proceed => json!({}),
        HookAnswer::Add(text) => {
            json!({ "hookSpecificOutput": { "hookEventName": BOUNDARY, "additionalContext": text } })
        }
        HookAnswer::Hold(text) | HookAnswer::Halt(text) => json!({
            "continue": matches!(answer, HookAnswer::Hold(_)),
            // Without one the reason is given again, after the next mail, where it would contradict an approval.
            "stopReason": "the earlier turn ended at a call that was held",
            "hookSpecificOutput": { "hookEventName": BEFORE, "permissionDecision": "deny", "permissionDecisionReason": text },
        }),
    };
    success(&request.0, &response)
}

pub(super) fn success(request: &str, response: &Value) -> String {
    line(&json!({
        "type": "control_response",
        "response": { "subtype": "success", "request_id": request, "response": response },
    }))
}

pub(super) fn refusal(request: &str) -> String {
    line(&json!({
        "type": "control_response",
        "response": { "subtype": "error", "request_id": request, "error": "verger does not serve this request" },
    }))
}

fn line(value: &Value) -> String {
    format!("{value}\n")
}
