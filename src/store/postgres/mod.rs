//! The PostgreSQL back end: one connection, made again whenever it is needed.
//!
//! Inside a transaction a statement whose answer nobody needs is held back, and travels with the next that has one.

mod admin;
mod copy;
mod failure;
mod grants;
mod greeting;
mod link;
mod presence;
mod search;
mod tls;
mod url;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use admin::Admin;
pub use copy::Copied;
pub use search::message_terms;
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
pub use url::{Login, check_url};

use self::failure::{Failure, with_causes};
use self::link::{Answer, Link, Listener, Request};
use self::url::Target;
use super::database::{Company, Lease};
use super::sql::{FromRow, Value, damaged, decoded, params};
use super::{Result, SHARED_MIGRATIONS, StoreError};
use crate::config::Server;
use crate::message::{Name, Voice, joined};

const ANNOUNCE: &str = "SELECT announce($1)";
const MAX_HELD_BACK: usize = 500;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

type OutageReport = Box<dyn Fn(&StoreError) + Send>;

pub struct Postgres {
    link: RefCell<Option<Link>>,
    /// It runs only while this handle is in use, so there is no thread to hand over to.
    runtime: Runtime,
    target: Target,
    /// `None` for the role that owns the store.
    principal: Option<(Name, Voice)>,
    pub team: OnceLock<String>,
    held_back: RefCell<Vec<Request>>,
    transaction: Cell<Transaction>,
    /// Those that the open transaction wakes.
    to_wake: RefCell<BTreeSet<Name>>,
    /// When to see to the wake-ups that the server has put off.
    announce_at: Cell<Option<Instant>>,
    /// Numbers the writes under a lease.
    writes: Cell<i64>,
    news: Arc<News>,
    on_outage: OnceLock<OutageReport>,
    followed: RefCell<Option<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Transaction {
    None,
    /// The server has heard nothing of it yet.
    HeldBack,
    Open,
}

#[derive(Default)]
struct News {
    came: Notify,
    listener: OnceLock<Listener>,
}

impl News {
    fn tell(&self) {
        self.came.notify_one();
        self.listener.get().into_iter().for_each(|listener| listener());
    }
}

impl Postgres {
    pub fn open(server: &Server, me: &Name, voice: Voice) -> Result<Self> {
        Self::connect_as(server, Some((me.clone(), voice)))
    }

    pub fn begin(&self, company: Company, lease: Option<&Lease>) -> Result<()> {
        self.begin_bare()?;
        self.writes.update(|count| count + 1);
        let (format, agent, epoch) =
            (SHARED_MIGRATIONS.len() as i64, lease.map(|lease| &lease.agent), lease.map(|lease| lease.epoch));
        self.run(
            "SELECT begin_write($1, $2, $3, $4, $5)",
            params![company == Company::None, format, agent, epoch, self.writes.get()],
        )
    }

    /// Under a lease the outcome is always known, however long that takes.
    pub fn commit(&self, lease: Option<&Lease>) -> Result<()> {
        // Nothing but its opening makes a sign of life, which no view shows.
        let is_empty = self.transaction.get() == Transaction::HeldBack && self.held_back.borrow().len() <= 2;
        if self.principal.is_some() && !is_empty {
            self.run("SELECT tell_views()", &[])?;
        }
        let to_wake = self.to_wake.take();
        if !to_wake.is_empty() {
            self.run(ANNOUNCE, params![joined(&to_wake, " ")])?;
        }
        self.run("COMMIT", &[])?;
        let requests = self.prepare_held_back()?;
        let outcome = self.on_link(async |link| link.exchange(&requests).await);
        self.transaction.set(Transaction::None);
        match (outcome, lease) {
            (Ok(answers), _) => {
                answers
                    .iter()
                    .rev()
                    .nth(1)
                    .filter(|_| !to_wake.is_empty())
                    .into_iter()
                    .for_each(|answer| self.note_announcement(answer));
                Ok(())
            }
            (Err(Failure::Lost(why)), Some(lease)) => self.learn_outcome(lease, why),
            (Err(Failure::Lost(why)), None) => Err(StoreError::InDoubt(why)),
            (Err(failure), _) => Err(failure.into()),
        }
    }

    pub fn roll_back(&self) {
        self.held_back.take();
        self.to_wake.take();
        if self.transaction.replace(Transaction::None) == Transaction::Open && self.script("ROLLBACK").is_err() {
            self.link.take();
        }
    }

    pub fn run(&self, sql: &str, params: &[Value]) -> Result<()> {
        if self.transaction.get() == Transaction::None {
            return self.query(sql, params).map(drop);
        }
        if self.held_back.borrow().len() == MAX_HELD_BACK {
            self.flush()?;
        }
        self.held_back.borrow_mut().push(Request::new(sql, params));
        Ok(())
    }

    pub fn query(&self, sql: &str, params: &[Value]) -> Result<Answer> {
        if self.transaction.get() == Transaction::None {
            self.require_link()?;
        }
        self.held_back.borrow_mut().push(Request::new(sql, params));
        Ok(self.flush()?.pop().unwrap_or_default())
    }

    /// Goes with the commit. It names nothing but the recipient.
    pub fn notify(&self, recipient: &Name) {
        self.to_wake.borrow_mut().insert(recipient.clone());
    }

    fn connect_as(server: &Server, principal: Option<(Name, Voice)>) -> Result<Self> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_io().enable_time().max_io_events_per_tick(8).build();
        let this = Self {
            link: RefCell::default(),
            runtime: runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?,
            target: Target::parse(server)?,
            principal,
            team: OnceLock::new(),
            held_back: RefCell::default(),
            transaction: Cell::new(Transaction::None),
            to_wake: RefCell::default(),
            announce_at: Cell::new(None),
            writes: Cell::new(0),
            news: Arc::default(),
            on_outage: OnceLock::new(),
            followed: RefCell::default(),
        };
        this.require_link().map(|()| this)
    }

    fn begin_bare(&self) -> Result<()> {
        self.require_link()?;
        self.transaction.set(Transaction::HeldBack);
        self.run("BEGIN", &[])
    }

    fn require_link(&self) -> Result<()> {
        if self.link.borrow().as_ref().is_some_and(|link| !link.client.is_closed()) {
            return Ok(());
        }
        self.link.take();
        self.followed.take();
        let (config, tls, news) = (self.target.config()?, self.target.trust.client()?, self.news.clone());
        // The handshake is not covered by `connect_timeout`.
        let patience =
            config.get_connect_timeout().copied().unwrap_or_default() * (config.get_hosts().len() as u32 + 1);
        let opened = self
            .runtime
            .block_on(async { timeout(patience, Link::open(&config, tls, Arc::new(move || news.tell()))).await });
        let link = opened.map_err(|_| Failure::silence(patience))?;
        self.link.replace(Some(link.map_err(|error| failure::of_connecting(&error, self.principal.as_ref()))?));
        self.greet().inspect_err(|_| drop(self.link.take()))?;
        // Whatever was announced while nobody listened is found by looking.
        self.news.tell();
        Ok(())
    }

    /// The connection broke around a commit, which may even be on its way still. This bars it, and then looks.
    fn learn_outcome(&self, lease: &Lease, why: String) -> Result<()> {
        let bar = "UPDATE agents SET barred = $3 WHERE name = $1 AND epoch = $2 RETURNING writes = $3";
        loop {
            match self
                .query(bar, params![lease.agent, lease.epoch, self.writes.get()])
                .and_then(|answer| decoded(answer.rows))
            {
                Ok(verdict) => {
                    return match verdict[..] {
                        [true] => Ok(()),
                        [false] => Err(StoreError::Unavailable(why)),
                        _ => Err(StoreError::Superseded),
                    };
                }
                Err(error @ StoreError::Unavailable(_)) => {
                    self.on_outage.get().into_iter().for_each(|report| report(&error))
                }
                Err(error) => return Err(error),
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    fn one<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<T> {
        decoded(self.query(sql, params)?.rows)?.pop().ok_or_else(|| damaged("a row is missing"))
    }

    /// Several statements with no parameters. Nothing may be held back.
    fn script(&self, sql: &str) -> Result<()> {
        Ok(self.on_link(async |link| link.client.batch_execute(sql).await)?)
    }

    fn flush(&self) -> Result<Vec<Answer>> {
        let requests = self.prepare_held_back()?;
        if self.transaction.get() == Transaction::HeldBack {
            self.transaction.set(Transaction::Open);
        }
        Ok(self.on_link(async |link| link.exchange(&requests).await)?)
    }

    fn prepare_held_back(&self) -> Result<Vec<Request>> {
        let requests = self.held_back.take();
        let is_daemons = matches!(self.principal, Some((_, Voice::Agent)));
        self.on_link(async |link| link.prepare(&requests, !is_daemons).await)?;
        Ok(requests)
    }

    /// A link that is silent for two periods is taken for half open. The owner's work may take any time.
    fn on_link<T>(&self, work: impl AsyncFnOnce(&mut Link) -> Result<T, tokio_postgres::Error>) -> Result<T, Failure> {
        let patience = if self.principal.is_some() { self.target.period * 2 } else { Duration::MAX };
        let mut link = self.link.borrow_mut();
        let open = link.as_mut().ok_or_else(|| Failure::Lost("the connection is closed".to_owned()))?;
        let outcome = self.runtime.block_on(async { timeout(patience, work(open)).await });
        let outcome = outcome
            .map_or_else(|_| Err(Failure::silence(patience)), |done| done.map_err(|error| Failure::from(&error)));
        match outcome {
            Err(Failure::Lost(_)) => *link = None,
            // To a session whose login has been revoked everything is forbidden or missing. The transaction is over either way.
            Err(Failure::Answered(StoreError::Damaged(_) | StoreError::Refused(_))) if self.team.get().is_some() => {
                let probe = async { timeout(patience, open.client.batch_execute("ROLLBACK; SELECT FROM team")).await };
                if !matches!(self.runtime.block_on(probe), Ok(Ok(()))) {
                    *link = None;
                    return Err(Failure::Answered(StoreError::Unavailable(
                        "this login no longer reaches the team".to_owned(),
                    )));
                }
            }
            _ => {}
        }
        outcome
    }
}
