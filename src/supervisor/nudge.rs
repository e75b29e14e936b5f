//! The memory nudge. It has no deadline: it rides on a tool result, so it cannot wake anyone.

use std::time::Duration;

use super::Supervisor;
use crate::briefing::notices;
use crate::event::{Activity, ToolCall};
use crate::message::envelope;

/// After this many nudges in a row, the agent is left alone until it uses its memory or cycles.
const MAX_IGNORED: u32 = 4;

/// Work done since the last memory call or nudge.
#[derive(Default)]
pub struct Nudger {
    worked: Duration,
    calls: u64,
    ignored: u32,
}

impl Nudger {
    pub fn worked(&mut self, time: Duration) {
        self.worked = self.worked.saturating_add(time);
    }
}

impl Supervisor {
    pub(super) fn nudge_after(&mut self, calls: &[ToolCall]) -> Option<String> {
        let (settings, nudger) = (&self.policy.nudge, &mut self.nudger);
        if calls.iter().any(|call| !settings.tools.matching(call).is_empty()) {
            *nudger = Nudger::default();
            return None;
        }
        nudger.calls += calls.len() as u64;
        let patience = 1 << nudger.ignored;
        let due = settings.after.is_some_and(|after| nudger.worked >= after.saturating_mul(patience))
            || settings.after_tool_calls.is_some_and(|after| nudger.calls >= after.saturating_mul(patience.into()));
        if !due || nudger.ignored >= MAX_IGNORED {
            return None;
        }
        let tools: Vec<_> = settings.tools.tool_globs().filter(|tool| !self.is_tool_down(tool)).collect();
        let text = match &settings.text {
            _ if tools.is_empty() => return None,
            Some(text) => text.clone(),
            None if tools.iter().any(|tool| tool.starts_with("mcp__verger__")) => notices::NUDGE.to_owned(),
            None => notices::nudge_towards(&tools),
        };
        self.nudger = Nudger { ignored: self.nudger.ignored + 1, ..Nudger::default() };
        let nudge = envelope::reminder(&text);
        self.record(Activity::Nudged { text });
        Some(nudge)
    }
}
