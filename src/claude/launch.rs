use std::collections::BTreeMap;

use serde_json::json;
use uuid::Uuid;

use crate::config::{HOME, Launch};
use crate::message::Name;

/// Where the gateway listens, on the container's own loopback.
pub const GATEWAY_PORT: u16 = 4819;

pub fn command(launch: &Launch, session: Uuid, resume: bool) -> Vec<String> {
    // The agent can write settings files; these values outrank them all.
    let pinned = json!({ "env": { "CLAUDE_CODE_SIMPLE": "0", "ANTHROPIC_BASE_URL": gateway_url() } });
    let fixed = "claude --input-format stream-json --output-format stream-json --verbose \
                 --permission-mode bypassPermissions --setting-sources=project --strict-mcp-config --settings";
    let own = [
        pinned.to_string(),
        format!("--model={}", launch.model),
        format!("--tools={}", launch.tools.join(",")),
        format!("--{}={session}", if resume { "resume" } else { "session-id" }),
    ];
    fixed.split(' ').map(String::from).chain(own).collect()
}

/// Defaults, then the user's variables, then those that supervision rests on.
pub fn environment(agent: &Name, launch: &Launch) -> BTreeMap<String, String> {
    let email = format!("{agent}@verger.invalid");
    let defaults = [
        ("GIT_AUTHOR_NAME", agent.as_str()),
        ("GIT_COMMITTER_NAME", agent.as_str()),
        ("GIT_AUTHOR_EMAIL", &email),
        ("GIT_COMMITTER_EMAIL", &email),
    ];
    let gateway = gateway_url();
    let fixed = [
        ("HOME", HOME),
        ("CLAUDE_CONFIG_DIR", &format!("{HOME}/.claude")),
        ("ANTHROPIC_BASE_URL", &gateway),
        ("ANTHROPIC_API_KEY", "verger-placeholder"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        // Sessions cycle, and memory is verger's.
        ("DISABLE_AUTO_COMPACT", "1"),
        ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
        ("CLAUDE_CODE_EAGER_FLUSH", "1"),
        ("CLAUDE_CODE_NO_MODEL_FALLBACK", "1"),
        // Enough to ride out a blip. Longer waits are the supervisor's, which can show them and sleep through them.
        ("CLAUDE_CODE_MAX_RETRIES", "2"),
    ];
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    defaults.map(owned).into_iter().chain(launch.env.clone()).chain(fixed.map(owned)).collect()
}

fn gateway_url() -> String {
    format!("http://127.0.0.1:{GATEWAY_PORT}")
}
