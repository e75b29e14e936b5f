//! Durable state, a file per subject.
//!
//! A handle acts as one principal. Queries are written once, in the SQL that SQLite and PostgreSQL share, over the
//! few value types of `sql`. Whatever is one database's own stays in `sqlite` or `postgres`.
//!
//! Some queries ask for one value as a range, or order by `column + 0`. That leaves either planner only the index that is
//! meant, where it might otherwise walk a whole history in order of id. `tests/scale.rs` holds them to it.

mod agents;
mod alerts;
mod board;
mod changes;
mod channels;
mod database;
mod deliveries;
mod formation;
mod habits;
mod history;
mod inbox;
mod instances;
mod leases;
mod memories;
mod messages;
mod obligations;
mod operations;
mod postgres;
mod principals;
mod reading;
mod recalling;
mod recovery;
mod refusal;
mod schedules;
mod search;
mod sending;
mod sessions;
mod spend;
mod sql;
mod sqlite;
mod standing;

#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::os::fd::OwnedFd;
use std::path::Path;

pub use board::{ProposalFilter, TaskFilter};
pub use channels::ChannelView;
pub use history::{Entry, Reading};
pub use instances::Instance;
use jiff::Timestamp;
use jiff::civil::Date;
pub use leases::Elsewhere;
pub use memories::{Keepsake, Note};
pub use messages::{Progress, Stage, Trace};
pub use postgres::{Admin, Copied, Login, check_url};
pub use principals::Principal;
pub use reading::{Glimpse, Selection};
pub use refusal::Refusal;
pub use schedules::DueCommand;
pub use sending::Receipt;
pub use sessions::Resumption;
pub use spend::DaySpend;
pub use sqlite::bell_of;
pub use standing::Standing;

use self::database::{Company, Database, Durability, Lease};
use self::postgres::Postgres;
use self::sql::damaged;
use self::sqlite::Sqlite;
use crate::board::Objection;
use crate::config::{Access, Charter, Host, Location};
use crate::event::{Alert, Moment, Usd};
use crate::message::{Name, Voice};

/// Each takes the tables from the format before it to its own. Released ones never change.
const SHARED_MIGRATIONS: [&str; 1] = [concat!(include_str!("schema.sql"), include_str!("board/schema.sql"))];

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
    #[error("{agent} is running on {host}; stop it there first. If that host is dead, try again in {seconds}s")]
    RunsElsewhere { agent: Name, host: String, seconds: u64 },
    #[error("{0}")]
    Misconfigured(String),
    #[error("this needs a PostgreSQL store; set `store = \"postgres://…\"` in verger.toml")]
    NotShared,
    #[error("the connection to the store broke during the commit, so it may or may not have been done: {0}")]
    InDoubt(String),
    /// The write met another, or must meet none. It is made again alone.
    #[error("the store refuses a write: {0}")]
    Contended(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl From<Objection> for StoreError {
    fn from(objection: Objection) -> Self {
        Refusal::Board(objection).into()
    }
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Connects to an agent's daemon, if it runs. The daemon looks at the store when the connection closes.
pub type Doorbell = Box<dyn Fn(&Name) -> Option<OwnedFd> + Send>;

pub struct Store {
    db: Database,
    me: Name,
    voice: Voice,
    host: Host,
    lease: Option<Lease>,
    doorbell: Doorbell,
    charter: RefCell<Charter>,
    /// Counts this agent's history entries, to know when to prune.
    recorded: Cell<i64>,
    alerts: RefCell<Vec<Alert>>,
    /// The day and the budget that the operator was last told this agent is near.
    warned_of: Cell<Option<(Date, Usd)>>,
}

impl Store {
    /// Opens the store for a person. A SQLite one is created if need be.
    pub fn open(access: &Access, me: Name, doorbell: Doorbell) -> Result<Self> {
        Self::open_as(access, me, Voice::Person, doorbell)
    }

    pub fn me(&self) -> &Name {
        &self.me
    }

    /// Whether other hosts may use it too.
    pub fn is_shared(&self) -> bool {
        self.db.server().is_some()
    }

    /// Tells one shared store from another, whatever address it is reached by.
    pub fn id(&self) -> Option<String> {
        self.db.server()?.team.get().cloned()
    }

    /// Checks a file's structure from end to end, or that a server's policies are in force.
    pub fn check(&self) -> Result<()> {
        match &self.db {
            Database::Sqlite(file) => file.check(),
            Database::Postgres(server) => server.check(),
        }
    }

    /// Writes a copy of a SQLite store into an empty file, while others go on using it.
    pub fn back_up(&self, into: &Path) -> Result<()> {
        match &self.db {
            Database::Sqlite(file) => file.back_up(into),
            Database::Postgres(_) => Err(StoreError::Misconfigured(
                "this store is on PostgreSQL; back it up with `pg_dump --enable-row-security` as its owner".to_owned(),
            )),
        }
    }

    fn open_as(access: &Access, me: Name, voice: Voice, doorbell: Doorbell) -> Result<Self> {
        let db = match &access.location {
            Location::File(path) => Database::Sqlite(Sqlite::open(path)?),
            Location::Server(server) => Database::Postgres(Box::new(Postgres::open(server, &me, voice)?)),
        };
        Ok(Self::over(db, me, voice, access.host.clone(), doorbell))
    }

    fn over(db: Database, me: Name, voice: Voice, host: Host, doorbell: Doorbell) -> Self {
        Self {
            db,
            me,
            voice,
            host,
            lease: None,
            doorbell,
            charter: RefCell::default(),
            recorded: Cell::new(0),
            alerts: RefCell::default(),
            warned_of: Cell::default(),
        }
    }

    /// `body` runs a second time if its first meets another write.
    fn write<T>(&self, durability: Durability, body: impl Fn(&mut Write) -> Result<T>) -> Result<T> {
        match self.attempt(durability, Company::Any, &body) {
            Err(StoreError::Contended(_)) => self.write_alone(durability, body),
            outcome => outcome,
        }
    }

    fn write_alone<T>(&self, durability: Durability, body: impl Fn(&mut Write) -> Result<T>) -> Result<T> {
        self.attempt(durability, Company::None, &body)
    }

    fn attempt<T>(
        &self,
        durability: Durability,
        company: Company,
        body: &dyn Fn(&mut Write) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.db.begin(durability, company, self.lease.as_ref()).and_then(|()| {
            let now = Timestamp::now().into();
            let mut write =
                Write { store: self, db: &self.db, me: &self.me, now, company, rung: Vec::new(), alerts: Vec::new() };
            let value = body(&mut write)?;
            self.db.commit(self.lease.as_ref())?;
            self.alerts.borrow_mut().append(&mut write.alerts);
            // The doorbells close only now. The kernel does the same if this process is killed first.
            drop(write);
            Ok(value)
        });
        outcome.inspect_err(|_| self.db.roll_back())
    }
}

/// An open write transaction.
struct Write<'a> {
    store: &'a Store,
    db: &'a Database,
    me: &'a Name,
    now: Moment,
    company: Company,
    rung: Vec<OwnedFd>,
    alerts: Vec<Alert>,
}

impl Write<'_> {
    fn wake(&mut self, agent: &Name) {
        match self.db {
            Database::Sqlite(_) => self.rung.extend((self.store.doorbell)(agent)),
            Database::Postgres(server) => server.notify(agent),
        }
    }

    /// Has the write start over with no other beside it, unless it is so already.
    fn require_solitude(&self) -> Result<()> {
        if self.company == Company::Any && self.store.is_shared() {
            Err(StoreError::Contended(String::new()))
        } else {
            Ok(())
        }
    }
}

fn require_known_format(found: i64) -> Result<usize> {
    let known = SHARED_MIGRATIONS.len() as i64;
    if found > known { Err(StoreError::TooNew { found, known }) } else { usize::try_from(found).map_err(damaged) }
}
