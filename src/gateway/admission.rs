//! Reads a request far enough to price it, and to tell whether it would have the API reach the web.
//! A key that stands twice is an error throughout, so the API cannot be shown another value than this.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// Content nests three deep in a real request: a tool's result, a document in it, the document's own.
const MAX_DEPTH: usize = 5;

#[derive(Deserialize)]
pub struct Asked {
    pub model: String,
    pub max_tokens: Option<u32>,
    tools: Option<Vec<Tool>>,
    mcp_servers: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
struct Tool {
    r#type: Option<String>,
}

/// A request, a message, a block or a source: whatever can hold further blocks.
#[derive(Deserialize)]
struct Part<'a> {
    r#type: Option<String>,
    #[serde(borrow)]
    messages: Option<&'a RawValue>,
    content: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
}

impl Asked {
    pub fn reaches_out(&self, body: &[u8]) -> bool {
        let runs_on_server = |tool: &Tool| tool.r#type.as_ref().is_some_and(|kind| kind != "custom");
        // Few bodies have the word, plain or escaped, and the others are spared a second reading.
        let may_name_url =
            ["\"url\"", "\\u006", "\\u007"].iter().any(|sign| memchr::memmem::find(body, sign.as_bytes()).is_some());
        self.tools.iter().flatten().any(runs_on_server)
            || self.mcp_servers.as_ref().is_some_and(|servers| !servers.is_empty())
            || may_name_url && serde_json::from_slice(body).map_or(true, |body| has_url_source(body, 2 * MAX_DEPTH))
    }
}

/// The API fetches an image or a document that is given by its address.
fn has_url_source(json: &RawValue, depth_left: usize) -> bool {
    let within = |inner: &RawValue| depth_left == 0 || has_url_source(inner, depth_left - 1);
    match json.get().as_bytes().first() {
        Some(b'[') => {
            serde_json::from_str::<Vec<&RawValue>>(json.get()).map_or(true, |items| items.into_iter().any(within))
        }
        Some(b'{') => serde_json::from_str::<Part>(json.get()).map_or(true, |part| {
            part.r#type.as_deref() == Some("url")
                || [part.messages, part.content, part.source].into_iter().flatten().any(within)
        }),
        _ => false,
    }
}
