use std::collections::BTreeMap;

use crate::event::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deadline {
    /// The configuration files have stopped changing.
    Reload,
    /// A schedule or an obligation has come due.
    Due,
    /// The session has been idle for `sleep_after`.
    Sleep,
    /// A start or a turn has made no progress, or an interrupt has had no effect.
    Stall,
    /// It is time to try again whatever was waited for.
    Wait,
    /// The pause after a death is over. No container starts while this is set.
    Restart,
    /// A background task has ended, and has had time to start its turn. The container stays while this is set.
    News,
    /// Clearing up for a stop has taken too long.
    Stop,
    /// An alert that was held back is due.
    Alert,
}

#[derive(Default)]
pub struct Deadlines(BTreeMap<Deadline, Moment>);

impl Deadlines {
    pub fn set(&mut self, deadline: Deadline, at: Moment) {
        self.0.insert(deadline, at);
    }

    pub fn clear(&mut self, deadline: Deadline) {
        self.0.remove(&deadline);
    }

    pub fn is_set(&self, deadline: Deadline) -> bool {
        self.0.contains_key(&deadline)
    }

    pub fn earliest(&self) -> Option<Moment> {
        self.0.values().min().copied()
    }

    pub fn take_due(&mut self, now: Moment) -> Option<Deadline> {
        let (&deadline, _) = self.0.iter().filter(|&(_, &at)| at <= now).min_by_key(|&(_, &at)| at)?;
        self.clear(deadline);
        Some(deadline)
    }
}
