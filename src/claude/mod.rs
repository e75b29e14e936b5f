//! Claude Code's launch line, wire format and transcript. Nothing else knows them.

mod hook_watch;
mod input;
mod launch;
mod lines;
mod mcp;
mod output;
mod past_calls;
mod servers;
mod shapes;
#[cfg(test)]
mod tests;
mod text;
mod tool_call;
pub mod transcript;

pub use input::{Wire, answer_hook, interrupt};
pub use launch::{
    IGNORED_IN_HOME, IGNORED_IN_WORKSPACE, SETTINGS_FILE, SKILLS_FOLDER, STATE_FOLDER, TRANSCRIPTS_FOLDER, command,
    environment,
};
pub use lines::{Line, Lines, MAX_LINE};
pub use mcp::{ToolRequest, ToolSpec, answer_tool};
pub use output::Output;
pub use past_calls::{PastCall, past_calls};
pub use text::Text;
pub use tool_call::typed_call;
