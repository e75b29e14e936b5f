//! The MCP server behind verger's tools. Its messages ride on Claude Code's control channel.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Output;
use super::input::success;
use super::tool_call::MAX_ID;
use crate::event::RequestId;
use crate::message::clip;

pub(super) const SERVER: &str = "verger";
/// The most that Claude Code allows, in characters.
const MAX_RESULT: usize = 500_000;

#[derive(PartialEq)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub schema: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolRequest {
    pub request: RequestId,
    /// The id of the model's tool call.
    pub call: String,
    pub tool: String,
    /// JSON, as the model wrote it.
    pub arguments: String,
}

#[derive(Deserialize)]
pub(super) struct Rpc<'a> {
    id: Option<u64>,
    method: String,
    #[serde(borrow, default)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params<'a> {
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Meta,
}

#[derive(Default, Deserialize)]
struct Meta {
    #[serde(default, rename = "claudecode/toolUseId")]
    call: String,
}

pub(super) fn serve(request: &str, Rpc { id, method, params }: Rpc, tools: &[ToolSpec]) -> Output {
    let result = match (method.as_str(), id) {
        ("initialize", _) => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": SERVER, "version": env!("CARGO_PKG_VERSION") },
        }),
        ("tools/list", _) => json!({ "tools": tools.iter().map(listing).collect::<Vec<_>>() }),
        ("tools/call", Some(id)) => {
            return Output::Tool(ToolRequest {
                // The answer needs both ids, and its giver need know of neither.
                request: RequestId(format!("{id} {request}")),
                call: clip(&params.meta.call, MAX_ID),
                tool: clip(&params.name, MAX_ID),
                arguments: params.arguments.map_or("{}", RawValue::get).to_owned(),
            });
        }
        // A notification has no answer in MCP, but the control channel waits for one.
        ("ping", _) | (_, None) => json!({}),
        (_, Some(id)) => {
            let error = json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "no such method" } });
            return Output::Reply(success(request, &json!({ "mcp_response": error })));
        }
    };
    Output::Reply(respond(request, id, &result))
}

pub fn answer_tool(request: &RequestId, result: Result<&str, &str>) -> String {
    let (id, request) = request.0.split_once(' ').unwrap_or_default();
    let (Ok(text) | Err(text)) = result;
    respond(
        request,
        id.parse().ok(),
        &json!({ "content": [{ "type": "text", "text": text }], "isError": result.is_err() }),
    )
}

fn listing(tool: &ToolSpec) -> Value {
    // Without the first, a session that has ToolSearch hides the tool behind it. Without the second, a long result is
    // replaced by the name of a file. Each tool bounds its own.
    let meta = json!({ "anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": MAX_RESULT });
    json!({ "name": tool.name, "description": tool.description, "inputSchema": serde_json::from_str::<Value>(&tool.schema).unwrap_or_default(), "_meta": meta })
}

fn respond(request: &str, id: Option<u64>, result: &Value) -> String {
    let mut response = json!({ "jsonrpc": "2.0", "result": result });
    if let Some(id) = id {
        response["id"] = id.into();
    }
    success(request, &json!({ "mcp_response": response }))
}
