//! The keys of `agent.toml` and `verger.toml`, as written. The second gives defaults for the first.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::Deserialize;
use toml::Spanned;

use super::values::{BaseUrl, Count, Cpus, InsidePort, Pause, Reminder, ServerName, Size, Threshold, Variable, Word};
use super::{DeclaredChannel, Endpoint, HostRule, Price, Schedule, StoreUrl};
use crate::event::Usd;
use crate::habits::Pattern;
use crate::message::{Channel, Name, Names};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    pub model: Option<Word>,
    pub tools: Option<Vec<Word>>,
    pub approve: Option<Vec<Pattern>>,
    pub api: Api,
    pub sandbox: Sandbox,
    pub network: Network,
    pub mcp: BTreeMap<ServerName, Spanned<Mcp>>,
    pub session: Session,
    pub nudge: Nudge,
    pub memory: Memory,
    pub budget: Budget,
    pub may: May,
    pub schedule: Option<Vec<Schedule>>,
    pub channels: BTreeMap<Spanned<Channel>, DeclaredChannel>,
    pub me: Option<Spanned<Name>>,
    pub store: Option<Spanned<StoreUrl>>,
    pub board: Option<Spanned<bool>>,
    pub notify: Option<Spanned<Vec<String>>>,
    pub prices: BTreeMap<Spanned<String>, Price>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Api {
    pub base_url: Option<BaseUrl>,
    pub key_file: Option<String>,
    pub server_tools: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Sandbox {
    pub image: Option<Word>,
    pub repo: Option<Spanned<String>>,
    pub setup: Option<String>,
    pub workspace: Option<Spanned<String>>,
    pub mounts: Option<Vec<Spanned<String>>>,
    pub env: BTreeMap<Variable, String>,
    pub secrets: BTreeMap<Variable, Spanned<String>>,
    pub memory: Option<Size>,
    pub cpus: Option<Cpus>,
    pub pids: Option<NonZeroU64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Network {
    pub allow: Option<Vec<HostRule>>,
    pub forward: BTreeMap<InsidePort, Endpoint>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `command` or `url`")]
pub struct Mcp {
    pub command: Vec<String>,
    pub env: BTreeMap<Variable, String>,
    pub url: Option<Spanned<String>>,
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Session {
    pub cycle_at: Option<Threshold>,
    pub sleep_after: Option<Pause>,
    pub stall_after: Option<Spanned<Pause>>,
    pub resume: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Nudge {
    pub tool_patterns: Option<Vec<Pattern>>,
    pub after: Option<Pause>,
    pub after_tool_calls: Option<Count>,
    pub text: Option<Reminder>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Budget {
    pub daily_usd: Option<Usd>,
    pub team_daily_usd: Option<Spanned<Usd>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct May {
    pub write: Option<Names>,
    pub interrupt: Option<Names>,
    pub read: Option<Names>,
    pub start: Option<Names>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Memory {
    pub embeddings: Option<Embeddings>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `url` and `model`")]
pub struct Embeddings {
    pub url: Spanned<String>,
    pub model: Word,
    pub key_file: Option<String>,
}
