//! Signs of life, and news of other hosts.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::link::Answer;
use super::{ANNOUNCE, Postgres};
use crate::message::Name;
use crate::store::sql::{Value, params};
use crate::store::{Result, StoreError};

impl Postgres {
    pub fn period(&self) -> Duration {
        self.target.period
    }

    /// A daemon finds out within three periods that it is cut off.
    pub(super) fn lease_life(&self) -> Duration {
        self.target.period * 4
    }

    pub fn hold(&self, agent: &Name) -> Result<()> {
        let update = "UPDATE agents SET writes = 0, barred = 0, heard_at = clock(), lease_life = $2 WHERE name = $1";
        self.run(update, params![agent, self.lease_life().as_millis() as u64])
    }

    pub fn release(&self, agent: &Name) -> Result<()> {
        self.run("UPDATE agents SET heard_at = NULL WHERE name = $1", params![agent])
    }

    pub fn report_to(
        &self,
        on_news: impl Fn() + Send + Sync + 'static,
        on_outage: impl Fn(&StoreError) + Send + 'static,
    ) {
        self.news.listener.get_or_init(|| Arc::new(on_news));
        self.on_outage.get_or_init(|| Box::new(on_outage));
    }

    /// Listens meanwhile, and sees to wake-ups that were put off. One that fails is found by its recipient's next probe.
    pub fn idle<T>(&self, until: impl Future<Output = T>) -> T {
        let mut until = pin!(until);
        while let Some(due) = self.announce_at.get() {
            if Instant::now() < due
                && let Ok(value) = self.runtime.block_on(async { timeout_at(due, &mut until).await })
            {
                return value;
            }
            self.announce_at.take();
            self.query(ANNOUNCE, params![""]).iter().for_each(|answer| self.note_announcement(answer));
        }
        self.runtime.block_on(until)
    }

    pub(super) fn note_announcement(&self, answer: &Answer) {
        if let Some([Value::Integer(millis @ 1..)]) = answer.rows.first().map(Vec::as_slice) {
            // A little late, since under such a load another write has mostly come by then.
            let due = Instant::now() + Duration::from_millis(millis.unsigned_abs() + 5);
            self.announce_at.set(self.announce_at.get().or(Some(due)));
        }
    }

    pub fn ask_for_next_write(&self) -> Result<()> {
        self.follow("")?;
        self.run("SELECT setval('is_watched', 1)", &[])
    }

    pub fn await_news(&self, patience: Duration) -> bool {
        self.idle(async { timeout(patience, self.news.came.notified()).await }).is_ok()
    }

    /// An agent's writes, or with no name the team's.
    fn follow(&self, name: &str) -> Result<()> {
        self.require_link()?;
        if self.followed.borrow().as_deref() != Some(name) {
            self.script(&format!("UNLISTEN *; LISTEN \"verger>{name}\""))?;
            self.followed.replace(Some(name.to_owned()));
        }
        Ok(())
    }

    pub fn await_writes_of(&self, agent: &Name, patience: Option<Duration>) -> Result<()> {
        if self.followed.borrow().as_deref() == Some(agent.as_str()) {
            self.await_news(patience.unwrap_or(Duration::MAX).min(self.period()));
        }
        self.follow(agent.as_str())?;
        let watch =
            "UPDATE agents SET watched_until = clock() + $2 * 2 WHERE name = $1 AND watched_until < clock() + $2";
        self.run(watch, params![agent, self.period().as_millis() as u64 * 2])
    }
}
