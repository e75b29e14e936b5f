use std::io;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http_body_util::StreamBody;
use hyper::body::Frame;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use uuid::Uuid;

pub(super) type Response = hyper::Response<StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>>;

/// What the model says, or how the API fails.
#[derive(Clone, Debug)]
pub struct Reply {
    blocks: Vec<Value>,
    usage: Value,
    error: Option<(u16, String)>,
    headers: Vec<(&'static str, String)>,
}

/// The rest of an answer that has begun.
pub struct Stream {
    /// `None` ends the body.
    chunks: mpsc::UnboundedSender<Option<String>>,
    rest: String,
}

impl Reply {
    pub fn text(text: &str) -> Self {
        Self::empty().with_block(json!({ "type": "text", "text": text }))
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::empty().and_tool(name, input)
    }

    pub fn bash(command: &str) -> Self {
        Self::tool("Bash", json!({ "command": command }))
    }

    /// A call to one of verger's own tools.
    pub fn verger(tool: &str, input: Value) -> Self {
        Self::tool(&format!("mcp__verger__{tool}"), input)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self { error: Some((status, message.to_owned())), ..Self::empty() }
    }

    pub fn and_tool(self, name: &str, input: Value) -> Self {
        let id = format!("toolu_{}", Uuid::new_v4().simple());
        self.with_block(json!({ "type": "tool_use", "id": id, "name": name, "input": input }))
    }

    pub fn and_bash(self, command: &str) -> Self {
        self.and_tool("Bash", json!({ "command": command }))
    }

    /// Reports this much input, nearly all of it cached, as it is in a real session.
    pub fn context(self, tokens: u64) -> Self {
        let part = tokens / 50;
        self.usage(json!({
            "input_tokens": part,
            "cache_creation_input_tokens": part,
            "cache_read_input_tokens": tokens - 2 * part,
            "output_tokens": 50,
        }))
    }

    pub fn usage(self, usage: Value) -> Self {
        Self { usage, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    fn empty() -> Self {
        Self { blocks: Vec::new(), usage: Value::Null, error: None, headers: Vec::new() }.context(10_000)
    }

    fn with_block(mut self, block: Value) -> Self {
        self.blocks.push(block);
        self
    }

    pub(super) fn start(self, request: &Value) -> (Response, Stream) {
        let (status, kind, first, rest) = match &self.error {
            Some((status, message)) => (*status, "application/json", String::new(), error_body(*status, message)),
            None if request["stream"] == true => {
                let (first, rest) = self.events(request);
                (200, "text/event-stream", first, rest)
            }
            None => (200, "application/json", String::new(), self.message(request).to_string()),
        };
        let (chunks, mut queued) = mpsc::unbounded_channel();
        let _ = chunks.send(Some(first));
        let body = stream::poll_fn(move |context| {
            queued.poll_recv(context).map(|chunk| match chunk {
                Some(chunk) => chunk.map(|text: String| Ok(Frame::data(text.into()))),
                None => Some(Err(io::Error::other("the script cut the answer"))),
            })
        });
        let head = hyper::Response::builder().status(status).header("content-type", kind);
        let head = self.headers.iter().fold(head, |head, (name, value)| head.header(*name, value));
        (
            head.body(StreamBody::new(body.boxed())).expect("scripts give valid statuses and headers"),
            Stream { chunks, rest },
        )
    }

    fn message(&self, request: &Value) -> Value {
        let calls_tools = self.blocks.iter().any(|block| block["type"] == "tool_use");
        json!({
            "id": format!("msg_{}", Uuid::new_v4().simple()),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": self.blocks,
            "stop_reason": if calls_tools { "tool_use" } else { "end_turn" },
            "usage": self.usage,
        })
    }

    /// The event that opens the stream, and all the others.
    fn events(&self, request: &Value) -> (String, String) {
        let mut message = self.message(request);
        let stop = json!({ "stop_reason": message["stop_reason"].take() });
        message["content"] = json!([]);
        message["usage"]["output_tokens"] = self.usage["output_tokens"].as_u64().min(Some(1)).into();
        let mut rest = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let mut opening = block.clone();
            let delta = if block["type"] == "text" {
                opening["text"] = "".into();
                json!({ "type": "text_delta", "text": block["text"] })
            } else {
                opening["input"] = json!({});
                json!({ "type": "input_json_delta", "partial_json": block["input"].to_string() })
            };
            rest.push(json!({ "type": "content_block_start", "index": index, "content_block": opening }));
            rest.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
            rest.push(json!({ "type": "content_block_stop", "index": index }));
        }
        rest.push(json!({ "type": "message_delta", "delta": stop, "usage": self.usage }));
        rest.push(json!({ "type": "message_stop" }));
        (event(&json!({ "type": "message_start", "message": message })), rest.iter().map(event).collect())
    }
}

impl Stream {
    /// Keeps the stream alive, as the API does while the model thinks.
    pub fn ping(&self) {
        let _ = self.chunks.send(Some(event(&json!({ "type": "ping" }))));
    }

    pub fn finish(self) {
        let _ = self.chunks.send(Some(self.rest));
        let _ = self.chunks.send(None);
    }
}

fn event(data: &Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default())
}

fn error_body(status: u16, message: &str) -> String {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    json!({ "type": "error", "error": { "type": kind, "message": message } }).to_string()
}
