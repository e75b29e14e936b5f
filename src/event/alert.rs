//! What the operator's `notify` command is told of.

use serde::Serialize;

/// The share of a limit from which the operator is told or shown that it is near, in percent.
pub const NEAR_LIMIT: u64 = 80;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alert {
    pub event: AlertKind,
    /// In verger's own words, and with nothing of an agent's but names.
    pub title: String,
    pub text: String,
    /// That of the message, or of the approval or decision.
    pub id: Option<i64>,
    /// How many earlier ones of its kind it also stands for.
    pub more: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    Message,
    Approval,
    RefusedHost,
    Budget,
    Failed,
    Waiting,
}

impl Alert {
    /// A notification is a glance, and services refuse long ones.
    const MAX_TEXT: usize = 1_000;

    pub fn new(event: AlertKind, title: String, text: &str) -> Self {
        Self { event, title, text: crate::message::clip(text.trim(), Self::MAX_TEXT), id: None, more: 0 }
    }
}
