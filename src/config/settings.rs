//! Checked settings as plain data, which every layer may use.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::{Network, Prices, Repo, Schedule, Secrets, StoreUrl};
use crate::event::Usd;
use crate::habits::{HabitSet, PatternSet};
use crate::memory::formation::Role;
use crate::message::{Channel, May, Name, Names};

/// Where an agent's workspace and home are, inside its container.
pub const WORKSPACE: &str = "/workspace";
pub const HOME: &str = "/home/agent";
/// Where it finds what the operator and verger provide.
pub const KIT: &str = "/opt/verger";
pub const DEFAULT_IMAGE: &str = "localhost/verger-agent";

/// What `verger.toml` alone decides.
#[derive(Clone, Debug, PartialEq)]
pub struct Team {
    pub roster: Roster,
    /// Without one, the store is a SQLite file.
    pub store: Option<StoreUrl>,
    pub board: bool,
    /// As it is for an agent that sets none of it.
    pub api: Api,
}

/// Who is on the team, as this host's files have it.
#[derive(Clone, Debug, PartialEq)]
pub struct Roster {
    /// The person who runs verger here.
    pub me: Name,
    pub agents: Vec<Name>,
    /// `#team` is among them, whether it is written or not.
    pub channels: BTreeMap<Channel, DeclaredChannel>,
    pub has_team_cap: bool,
}

/// A channel of `verger.toml`. Every person is in it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `members` and `keep`")]
pub struct DeclaredChannel {
    pub members: Names,
    /// How many of its latest messages are kept.
    pub keep: NonZeroU32,
}

impl Default for DeclaredChannel {
    fn default() -> Self {
        Self { members: Names::all(), keep: const { NonZeroU32::new(10_000).expect("it is not zero") } }
    }
}

/// The settings that the store acts on for an agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Charter {
    pub may: May,
    pub schedules: Vec<Schedule>,
    /// Those that it is to choose among. There are none once it has a role.
    pub roles: Vec<Role>,
    pub board: bool,
    pub raises_alerts: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AgentConfig {
    pub launch: Launch,
    pub policy: Policy,
    pub api: Api,
    pub budget: Budget,
    pub prices: Prices,
    pub charter: Charter,
    pub embeddings: Option<Embeddings>,
}

/// An OpenAI-style endpoint.
#[derive(Clone, Debug, PartialEq)]
pub struct Embeddings {
    /// With no slash at its end.
    pub url: String,
    pub model: String,
    pub key_file: Option<PathBuf>,
}

/// Settings that are fixed for the life of a container.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub model: String,
    pub tools: Vec<String>,
    pub role: String,
    pub image: String,
    /// Changes when `verger image` puts another image under the same name.
    pub image_stamp: String,
    pub repo: Option<Repo>,
    /// The secret that is git's password for the repository's server, and for no other.
    pub git_token: Option<&'static str>,
    /// A shell command that readies the workspace.
    pub setup: Option<String>,
    /// A folder of the user's, in place of the agent's private one.
    pub workspace: Option<PathBuf>,
    pub mounts: Vec<Mount>,
    pub env: BTreeMap<String, String>,
    pub secrets: Secrets,
    pub limits: Limits,
    pub servers: BTreeMap<String, McpServer>,
    /// The folders of the team's skills and the agent's, by name.
    pub skills: BTreeMap<String, PathBuf>,
    /// The text of the operator's settings file for Claude Code.
    pub claude_settings: Option<String>,
    /// Each extends the image before it: the team's, then the agent's.
    pub recipes: Vec<Recipe>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum McpServer {
    /// Runs inside the container.
    Command {
        command: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Url {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

/// A Containerfile, and the folder that it can copy from.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Recipe {
    pub path: PathBuf,
    pub text: String,
    pub context: PathBuf,
    pub files: Vec<BuildFile>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct BuildFile {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub source: PathBuf,
    pub target: String,
    pub writable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub memory_bytes: u64,
    pub cpus: Option<f64>,
    pub pids: u64,
}

/// Settings that the supervisor follows. `None` is `off`.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub name: Name,
    /// A program and its arguments, or nothing.
    pub notify: Vec<String>,
    pub cycle_at: CycleAt,
    pub sleep_after: Option<Duration>,
    pub stall_after: Option<Duration>,
    pub resume: bool,
    pub nudge: Nudge,
    pub habits: HabitSet,
    /// The calls that wait for a person.
    pub approve: PatternSet,
    pub network: Network,
    /// The names of the MCP servers.
    pub servers: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Nudge {
    pub tools: PatternSet,
    pub after: Option<Duration>,
    pub after_tool_calls: Option<u64>,
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CycleAt {
    /// 75% of the window, and 300,000 tokens at most: long contexts cost more and work worse.
    Default,
    Percent(u64),
    Tokens(u64),
}

impl CycleAt {
    /// The context at which to cycle, if it can be known yet.
    pub fn tokens(self, window: Option<u64>) -> Option<u64> {
        let share = |percent: u64| window.map(|window| window / 100 * percent);
        match self {
            Self::Default => Some(share(75).unwrap_or(u64::MAX).min(300_000)),
            Self::Percent(percent) => share(percent),
            Self::Tokens(tokens) => Some(tokens),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Api {
    /// With no slash at its end.
    pub base_url: String,
    pub key_file: PathBuf,
    /// Whether the API's own tools may be used. They reach the web, which the container cannot.
    pub server_tools: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    pub daily: Usd,
    pub team_daily: Option<Usd>,
}
