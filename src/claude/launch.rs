use std::collections::BTreeMap;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::config::{Launch, MODEL_PORT, McpServer, WORKSPACE};

/// Claude Code takes the project's settings from here and not from the workspace, where the agent could write them.
const PROJECT_ROOT: &str = crate::config::KIT;
pub const SETTINGS_FILE: &str = "/opt/verger/.claude/settings.json";
pub const SKILLS_FOLDER: &str = "/opt/verger/.claude/skills";
/// It holds settings too, so each container gets an empty one, and only the transcripts in it last.
pub const STATE_FOLDER: &str = "/opt/verger/claude";
pub const TRANSCRIPTS_FOLDER: &str = "/opt/verger/claude/projects";

/// What Claude Code usually reads from a project and here does not, and what takes its place.
pub const IGNORED_IN_WORKSPACE: [(&str, &str); 4] = [
    (".mcp.json", "give each server an [mcp.NAME] table in agent.toml"),
    (".claude/settings.json", "copy it to settings.json beside agent.toml"),
    (".claude/settings.local.json", "copy it to settings.json beside agent.toml"),
    ("CLAUDE.local.md", "copy its text to role.md beside agent.toml"),
];
/// The same for the user's home.
pub const IGNORED_IN_HOME: [(&str, &str); 7] = [
    (".claude.json", "give each of its MCP servers an [mcp.NAME] table in verger.toml"),
    (".claude/CLAUDE.md", "copy its text to an agent's role.md"),
    (".claude/settings.json", "copy it to settings.json beside verger.toml"),
    (".claude/skills", "link it as `skills` beside verger.toml"),
    (".claude/agents", "copy it to the workspace's .claude"),
    (".claude/commands", "copy it to the workspace's .claude"),
    (".claude/plugins", "copy their skills to `skills` beside verger.toml"),
];

pub fn command(launch: &Launch, session: Uuid, resume: bool) -> Vec<String> {
    // These outrank the operator's settings file. WebFetch's check would ask a host that cannot be reached.
    let pinned = json!({ "env": { "CLAUDE_CODE_SIMPLE": "0", "ANTHROPIC_BASE_URL": gateway_url() }, "skipWebFetchPreflight": true });
    let fixed = "claude --input-format stream-json --output-format stream-json --verbose \
                 --permission-mode bypassPermissions --setting-sources=project --strict-mcp-config --settings";
    let own = [
        pinned.to_string(),
        format!("--project-config-root={PROJECT_ROOT}"),
        // This brings back the workspace's CLAUDE.md, skills and subagents.
        format!("--add-dir={WORKSPACE}"),
        format!("--model={}", launch.model),
        format!("--tools={}", launch.tools.join(",")),
        format!("--{}={session}", if resume { "resume" } else { "session-id" }),
    ];
    let servers: BTreeMap<_, _> = launch.servers.iter().map(|(name, server)| (name, describe(server))).collect();
    let servers = (!servers.is_empty()).then(|| format!("--mcp-config={}", json!({ "mcpServers": servers })));
    fixed.split(' ').map(String::from).chain(own).chain(servers).collect()
}

/// The variables that supervision rests on.
pub fn environment() -> [(&'static str, String); 9] {
    [
        ("CLAUDE_CONFIG_DIR", STATE_FOLDER),
        ("ANTHROPIC_BASE_URL", &gateway_url()),
        ("ANTHROPIC_API_KEY", "verger-placeholder"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        // Sessions cycle, and memory is verger's.
        ("DISABLE_AUTO_COMPACT", "1"),
        ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
        ("CLAUDE_CODE_EAGER_FLUSH", "1"),
        ("CLAUDE_CODE_NO_MODEL_FALLBACK", "1"),
        // Enough to ride out a blip. Longer waits are the supervisor's, which can show them and sleep through them.
        ("CLAUDE_CODE_MAX_RETRIES", "2"),
    ]
    .map(|(name, value)| (name, value.to_owned()))
}

fn describe(server: &McpServer) -> Value {
    match server {
        McpServer::Command { command, env } => json!({ "command": command[0], "args": command[1..], "env": env }),
        McpServer::Url { url, headers } => {
            let kind = if url.split('?').next().is_some_and(|path| path.ends_with("/sse")) { "sse" } else { "http" };
            json!({ "type": kind, "url": url, "headers": headers })
        }
    }
}

fn gateway_url() -> String {
    format!("http://127.0.0.1:{MODEL_PORT}")
}
