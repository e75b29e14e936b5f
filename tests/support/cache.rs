//! What the prompt cache needs of one request after another.

use serde_json::{Value, json};
use verger::scripted::Request;

/// Whether the later request begins with the whole of the earlier one.
pub fn extends(later: &Request, earlier: &Request) -> bool {
    let length = earlier.json()["messages"].as_array().unwrap().len();
    prefix(later, length) == prefix(earlier, length)
}

/// The part of a request that the prompt cache is keyed on, as far as `messages`.
fn prefix(request: &Request, messages: usize) -> Value {
    fn without_cache_marks(value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(without_cache_marks).collect(),
            Value::Object(fields) => {
                let kept = fields.iter().filter(|(key, _)| *key != "cache_control");
                let field = |(key, value): (&String, &Value)| match value {
                    // To the API a string is one text block.
                    Value::String(text) if key == "content" => (key.clone(), json!([{ "type": "text", "text": text }])),
                    _ => (key.clone(), without_cache_marks(value)),
                };
                Value::Object(kept.map(field).collect())
            }
            other => other.clone(),
        }
    }
    let body = request.json();
    without_cache_marks(&json!([body["tools"], body["system"], body["messages"].as_array().unwrap()[..messages]]))
}
