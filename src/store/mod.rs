//! Durable state, a file per subject.
//!
//! A handle acts as one principal. Queries are written in the SQL that SQLite and PostgreSQL share,
//! over the few value types of `sql`; whatever is SQLite's own stays in `sqlite` and `sqlite_search`.

mod agents;
mod changes;
mod channels;
mod deliveries;
mod history;
mod instances;
mod memories;
mod messages;
mod obligations;
mod reading;
mod recovery;
mod refusal;
mod schedules;
mod sending;
mod sessions;
mod spend;
mod sql;
mod sqlite;
mod sqlite_search;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::os::fd::OwnedFd;
use std::path::Path;

pub use agents::Standing;
pub use channels::ChannelView;
pub use history::Entry;
pub use instances::Instance;
use jiff::Timestamp;
pub use messages::{Progress, Stage, Trace};
pub use reading::{Glimpse, Selection};
pub use refusal::Refusal;
pub use schedules::DueCommand;
pub use sending::Receipt;
pub use sessions::Resumption;
pub use spend::DaySpend;

use self::sql::params;
use self::sqlite::{Database, Durability};
use crate::config::Charter;
use crate::event::Moment;
use crate::message::{Name, Voice};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store cannot be used: {0}")]
    Unavailable(String),
    #[error("the store holds something unreadable: {0}")]
    Damaged(String),
    #[error("the store has format {found}, and this verger knows only up to {known}; upgrade verger")]
    TooNew { found: i64, known: i64 },
    #[error("another daemon has taken over this agent")]
    Superseded,
    #[error(transparent)]
    Refused(#[from] Refusal),
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Connects to an agent's daemon, if it runs. The daemon looks at the store when the connection closes.
pub type Doorbell = Box<dyn Fn(&Name) -> Option<OwnedFd> + Send>;

pub struct Store {
    db: Database,
    me: Name,
    voice: Voice,
    /// The epoch of a daemon's lease. Once another daemon has a later one, no write goes through.
    lease: Option<i64>,
    doorbell: Doorbell,
    charter: RefCell<Charter>,
}

impl Store {
    /// Opens the store for a person, creating it if need be.
    pub fn open(path: &Path, me: Name, doorbell: Doorbell) -> Result<Self> {
        Ok(Self {
            db: Database::open(path)?,
            me,
            voice: Voice::Person,
            lease: None,
            doorbell,
            charter: RefCell::default(),
        })
    }

    pub fn me(&self) -> &Name {
        &self.me
    }

    /// Checks the database's structure from end to end.
    pub fn check(&self) -> Result<()> {
        self.db.check()
    }

    fn write<T>(&self, durability: Durability, body: impl FnOnce(&mut Write) -> Result<T>) -> Result<T> {
        let transaction = self.db.begin(durability)?;
        if let Some(epoch) = self.lease
            && self.db.first("SELECT epoch FROM agents WHERE name = $1", params![self.me])? != Some(epoch)
        {
            return Err(StoreError::Superseded);
        }
        let mut write =
            Write { store: self, db: &self.db, me: &self.me, now: Timestamp::now().into(), rung: Vec::new() };
        let value = body(&mut write)?;
        transaction.commit()?;
        // The doorbells close only now. The kernel does the same if this process is killed first.
        drop(write);
        Ok(value)
    }
}

/// An open write transaction.
struct Write<'a> {
    store: &'a Store,
    db: &'a Database,
    me: &'a Name,
    now: Moment,
    rung: Vec<OwnedFd>,
}

impl Write<'_> {
    fn wake(&mut self, agent: &Name) {
        self.rung.extend((self.store.doorbell)(agent));
    }
}
