//! Claude Code's launch line, wire format and transcript. Nothing else knows them.

mod input;
mod launch;
mod lines;
mod mcp;
mod output;
#[cfg(test)]
mod tests;
mod text;
mod tool_call;
pub mod transcript;

pub use input::{Wire, answer_hook, interrupt};
pub use launch::{GATEWAY_PORT, command, environment};
pub use lines::{Line, Lines, MAX_LINE};
pub use mcp::{ToolRequest, ToolSpec, answer_tool};
pub use output::Output;
pub use text::Text;
