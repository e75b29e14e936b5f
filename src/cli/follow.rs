//! Waits for an agent's daemon to change the store, on any host and through its restarts.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::error::{CliError, Result};
use crate::config::Home;
use crate::control::Watch;
use crate::message::Name;
use crate::store::{Store, StoreError};

/// How often to look for the daemon of an agent that has none, or for a server that is away.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

pub struct Follower<'a> {
    store: &'a Store,
    folder: PathBuf,
    agent: Name,
    watch: Option<Watch>,
}

impl<'a> Follower<'a> {
    pub fn new(home: &Home, store: &'a Store, agent: &Name) -> Self {
        Self { store, folder: home.run_folder(), agent: agent.clone(), watch: None }
    }

    /// False once the deadline has passed. A daemon greets each new watcher, so no change falls between two.
    pub fn await_change(&mut self, deadline: Option<Instant>) -> bool {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return false;
        }
        self.watch = self.watch.take().or_else(|| Watch::open(&self.folder, &self.agent));
        match self.watch.as_mut().map(|watch| watch.next(left)) {
            Some(Ok(Some(_))) => {}
            Some(Ok(None) | Err(_)) => self.watch = None,
            None if self.runs_elsewhere() && self.store.await_writes_of(&self.agent, left).is_ok() => {}
            None => sleep(LOOK_AGAIN.min(left.unwrap_or(LOOK_AGAIN))),
        }
        true
    }

    /// A server that is away gives no news, and is no reason to stop following.
    pub fn look<T: Default>(&self, read: Result<T>) -> Result<T> {
        match read {
            Err(CliError::Store(StoreError::Unavailable(_))) if self.store.is_shared() => Ok(T::default()),
            other => other,
        }
    }

    fn runs_elsewhere(&self) -> bool {
        matches!(self.store.elsewhere(&self.agent), Ok(Some(there)) if there.is_alive())
    }
}
