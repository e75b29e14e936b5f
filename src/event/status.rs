use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Moment, Usd};
use crate::config::{Endpoint, Grant, Network};

/// What a daemon publishes of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub state: State,
    /// Set when the state is `Waiting`. A daemon that stops leaves it for the next.
    pub wait: Option<Wait>,
    /// Why it failed or is starting again, or what it is doing.
    pub detail: Option<String>,
    /// A file that could not be reloaded; the last good settings are in use.
    pub config_error: Option<String>,
    /// Changed settings wait for the next safe point.
    pub change_pending: bool,
    /// That of its latest container.
    pub claude_version: Option<String>,
    /// The latest hosts that the agent tried and may still not reach, oldest first.
    pub refused: Vec<RefusedHost>,
    /// MCP servers that did not work when they were last tried, each with the reason.
    pub failed_servers: BTreeMap<String, String>,
    /// As it is written, with no raises.
    pub daily_budget: Option<Usd>,
    /// The context at which its session ends, in tokens.
    pub cycle_at: Option<u64>,
    /// Why the `notify` command failed when it last ran.
    pub notify_error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefusedHost {
    pub to: Endpoint,
    pub why: Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closed {
    NotAllowed,
    /// Only a wildcard allows it, and it has no public address.
    NotPublic,
}

impl RefusedHost {
    /// Whether it would be refused again.
    pub fn stands(&self, network: &Network) -> bool {
        match network.grant(&self.to) {
            None => true,
            Some(Grant::Public) => self.why == Closed::NotPublic,
            Some(Grant::Named) => false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Stopped,
    Starting,
    Asleep,
    Idle,
    Working,
    Cycling,
    Waiting,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub reason: WaitReason,
    pub detail: String,
    /// When the next attempt is made, if time alone ends the wait.
    pub until: Option<Moment>,
    /// Nothing is wrong: work that the agent needs is under way.
    #[serde(default)]
    pub is_progress: bool,
}

impl Wait {
    pub fn new(reason: WaitReason, detail: impl fmt::Display) -> Self {
        Self { reason, detail: detail.to_string(), until: None, is_progress: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitReason {
    RateLimit,
    Outage,
    Credentials,
    Balance,
    Model,
    Budget,
    Store,
    Approval,
    Podman,
    Image,
    Setup,
}

impl State {
    pub const ALL: [Self; 8] = [
        Self::Failed,
        Self::Waiting,
        Self::Working,
        Self::Cycling,
        Self::Starting,
        Self::Idle,
        Self::Asleep,
        Self::Stopped,
    ];
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stopped => "stopped",
            Self::Starting => "starting",
            Self::Asleep => "asleep",
            Self::Idle => "idle",
            Self::Working => "working",
            Self::Cycling => "cycling",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
        })
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::RateLimit => "rate limit",
            Self::Outage => "outage",
            Self::Credentials => "credentials",
            Self::Balance => "balance",
            Self::Model => "model",
            Self::Budget => "budget",
            Self::Store => "store",
            Self::Approval => "approval",
            Self::Podman => "Podman",
            Self::Image => "image",
            Self::Setup => "setup",
        })
    }
}
