use std::cell::{Cell, OnceCell};
use std::time::Instant;

use bytes::Bytes;
use hyper::http::request::Parts;
use serde_json::Value;
use tokio::sync::oneshot;

use super::reply::{Reply, Response, Stream};

/// A request that waits for its answer. It can still be looked at once it has one.
pub struct Request {
    pub received_at: Instant,
    pub head: Parts,
    pub bytes: Bytes,
    json: OnceCell<Value>,
    answer: Cell<Option<oneshot::Sender<Response>>>,
}

impl Request {
    pub(super) fn new(received_at: Instant, head: Parts, bytes: Bytes, answer: oneshot::Sender<Response>) -> Self {
        Self { received_at, head, bytes, json: OnceCell::new(), answer: Cell::new(Some(answer)) }
    }

    /// Null if the body is not JSON.
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| serde_json::from_slice(&self.bytes).unwrap_or_default())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn session(&self) -> &str {
        self.header("x-claude-code-session-id").unwrap_or_default()
    }

    pub fn is_from(&self, agent: &str) -> bool {
        self.system_prompt().contains(&format!("You are {agent},"))
    }

    pub fn is_subagent(&self) -> bool {
        self.header("x-claude-code-agent-id").is_some()
    }

    pub fn system_prompt(&self) -> String {
        text_in(&self.json()["system"])
    }

    /// All the text of the conversation: prompts, answers and tool results.
    pub fn conversation(&self) -> String {
        text_in(&self.json()["messages"])
    }

    /// The text that has come since the model last spoke.
    pub fn news(&self) -> String {
        let messages = self.json()["messages"].as_array().map_or(&[][..], Vec::as_slice);
        let after = messages.rsplit(|message| message["role"] == "assistant").next().unwrap_or_default();
        after.iter().map(text_in).collect::<Vec<_>>().join("\n")
    }

    pub fn reply(&self, reply: Reply) {
        self.begin(reply).finish();
    }

    /// Streams the answer with no look at the request, whose parsing a benchmark would otherwise time.
    pub fn reply_unread(&self, reply: Reply) {
        self.answer(reply, &serde_json::json!({ "stream": true })).finish();
    }

    /// Sends the start of an answer. Dropping the rest breaks the connection.
    pub fn begin(&self, reply: Reply) -> Stream {
        self.answer(reply, self.json())
    }

    fn answer(&self, reply: Reply, request: &Value) -> Stream {
        let (response, stream) = reply.start(request);
        if let Some(answer) = self.answer.take() {
            let _ = answer.send(response);
        }
        stream
    }
}

fn text_in(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_in).collect::<Vec<_>>().join("\n"),
        Value::Object(part) => part.get("text").or(part.get("content")).map(text_in).unwrap_or_default(),
        Value::Null | Value::Bool(_) | Value::Number(_) => String::new(),
    }
}
