//! `verger run`: the thin driver. It turns I/O into events, and the supervisor's actions into I/O.

mod actions;
mod blueprint;
mod clerk;
mod container;
mod files;
mod footprint;
pub mod git;
mod herald;
mod inputs;
mod ledger;
mod nursery;
mod outlets;
mod preparer;
mod scribe;
mod workshop;

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::mem::replace;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use jiff::Timestamp;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook_tokio::Signals;
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until};

pub use self::blueprint::blueprint;
use self::clerk::Clerk;
use self::container::{Keeper, Session};
use self::files::Files;
use self::herald::Herald;
use self::ledger::Ledger;
use self::nursery::Nursery;
pub use self::nursery::remove_state;
use self::outlets::Outlets;
use self::scribe::Scribe;
pub use self::workshop::{Started, Workshop};
use crate::config::{AgentConfig, Charter, ConfigError, Home, Team};
use crate::control::{self, Lock, Vitals, Watch};
use crate::event::{Activity, Change, Moment, Status};
use crate::gateway::Report;
use crate::message::Name;
use crate::service;
use crate::store::{DueCommand, Resumption, Store, StoreError};
use crate::supervisor::{Event, Failure, Supervisor};

/// Agents that wait for the same thing come back spread over this long, in milliseconds.
const MAX_STAGGER: u64 = 3_000;
/// A timer does not count the time that the machine is suspended, so a long one is checked against the clock.
const LONGEST_NAP: Duration = Duration::from_secs(10 * 60);
/// A step of the clock above this is a suspend or a correction, and not time in which the agent was silent.
const CLOCK_JUMP: Duration = Duration::from_secs(2);
/// A resting daemon shrinks once it has been left alone this long. Work that trails a turn would undo it any sooner.
const LULL: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("{0} is already running")]
    AlreadyRunning(Name),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error("cannot set up the daemon: {0}")]
    Io(#[from] io::Error),
}

/// Whatever reaches the loop from the daemon's other tasks and threads.
enum Input {
    Event(Event),
    Gateway(Report),
    /// Which conversation the next container is to hold.
    Resume(Resumption),
    Due(Vec<DueCommand>),
    /// How often a shared store wants a sign of life.
    ProbeEvery(Option<Duration>),
    /// The `notify` command has ended.
    Notified {
        error: Option<String>,
    },
    Fatal(StoreError),
}

type Inputs = mpsc::UnboundedSender<Input>;

struct Daemon {
    name: Name,
    config: AgentConfig,
    supervisor: Supervisor,
    clerk: Clerk,
    keeper: Keeper,
    ledger: Ledger,
    nursery: Nursery,
    scribe: Scribe,
    herald: Herald,
    /// That of the agent's own habits, as the supervisor has them.
    habits_version: i64,
    home: Home,
    files: Files,
    session: Option<Session>,
    resumption: Option<Resumption>,
    /// Writes gathered in one round of the loop, to go in one transaction.
    changes: Vec<Change>,
    published: Option<(Status, Moment)>,
    vitals: watch::Sender<Vitals>,
    is_ready: bool,
    probe_period: Option<Duration>,
    outcome: Option<Result<(), DaemonError>>,
}

/// Supervises one agent until it is told to stop, or gives up.
pub async fn run(home: Home, name: Name) -> Result<(), DaemonError> {
    footprint::use_one_heap();
    control::allow_descriptors();
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    if name.is_instance() {
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::TERM))
            .map_err(io::Error::from)?;
    }
    Home::make_private(&home.run_folder())?;
    let lock = take_lock(&home, &name).await?;
    let (inputs, mut received) = mpsc::unbounded_channel();
    let (files, config) = Files::watch(&home, &name, inputs.clone())?;
    let team = home.load_team()?;

    // Listening comes before the lease: a sender either finds the socket, or has committed by the first read.
    let (woken, vitals) = (
        Arc::new(Notify::new()),
        watch::Sender::new(Vitals { version: env!("CARGO_PKG_VERSION").to_owned(), ..Vitals::default() }),
    );
    control::serve(&lock, woken.clone(), vitals.subscribe())?;
    let clerk =
        Clerk::start(lease(&home, &name, team, config.charter.clone()), inputs.clone(), vitals.clone(), woken.clone())?;
    clerk.tell(|store| Ok(Input::ProbeEvery(store.probe_period())));
    let inherited = |store: &Store| Ok(Event::Inherited(Box::new(store.published(store.me())?.0)));
    clerk.tell_supervisor(inherited);

    let stagger = Duration::from_millis(RandomState::new().hash_one(name.as_str()) % MAX_STAGGER);
    let mut daemon = Daemon {
        supervisor: Supervisor::new(config.policy.clone(), stagger, now()),
        nursery: Nursery::new(home.clone(), clerk.clone()),
        herald: Herald::new(&home, &config.policy, inputs.clone()),
        keeper: Keeper::new(home.clone(), name.clone(), config.policy.network.clone(), clerk.clone(), inputs),
        ledger: Ledger::new(clerk.clone()),
        scribe: Scribe::new(clerk.clone()),
        habits_version: 0,
        session: None,
        resumption: None,
        changes: vec![Change::Record(Activity::Started)],
        published: None,
        is_ready: false,
        probe_period: None,
        outcome: None,
        home,
        name,
        config,
        clerk,
        files,
        vitals,
    };
    daemon.clerk.ask(Store::resume_formation, drop);
    daemon.settle_role();
    daemon.embed_memories();
    daemon.handle(Event::Tick);
    // Deadlines are due even while it waits for its sandbox.
    daemon.read_inbox();
    daemon.report();

    let watchdog = service::watchdog_period();
    let (mut fed_at, mut has_worked) = (Instant::now(), true);
    loop {
        if let Some(outcome) = daemon.outcome.take() {
            daemon.nursery.stop().await;
            daemon.clerk.finish().await;
            daemon.say_last_words(&outcome, &mut received).await;
            return outcome;
        }
        let tick = watchdog.into_iter().chain(daemon.probe_period).min();
        let (steady, wall) = (Instant::now(), now());
        let nap = daemon.supervisor.next_deadline().map(|deadline| deadline.since(wall).min(LONGEST_NAP));
        let may_shrink = replace(&mut has_worked, true);
        tokio::select! {
            // In this order a flood from the container delays nothing else, and the gateway's account
            // of a failed request comes before the session's.
            biased;
            Some(_) = signals.next() => daemon.handle(Event::Stop),
            () = sleep_until(fed_at + tick.unwrap_or_default()), if tick.is_some() => {
                service::notify_watchdog();
                daemon.probe_store();
                (fed_at, has_worked) = (Instant::now(), may_shrink);
            }
            Some(input) = received.recv() => daemon.on_input(input),
            () = async { daemon.clerk.has_room().await; woken.notified().await } => daemon.read_inbox(),
            () = sleep(nap.unwrap_or_default()), if nap.is_some() => daemon.handle(Event::Tick),
            heard = Session::hear(daemon.session.as_mut(), &daemon.clerk) => daemon.on_heard(heard),
            () = sleep(LULL), if may_shrink && daemon.is_resting() => {
                daemon.shrink();
                has_worked = false;
                continue;
            }
        }
        if now().since(wall) > steady.elapsed() + CLOCK_JUMP {
            daemon.handle(Event::Progress);
        }
        daemon.report();
    }
}

fn now() -> Moment {
    Timestamp::now().into()
}

/// The lock can be busy for a moment with no daemon behind it, while a dead one's container is swept up.
async fn take_lock(home: &Home, name: &Name) -> Result<Lock, DaemonError> {
    for _ in 0..1_500 {
        if let Some(lock) = Lock::take(&home.run_folder(), name)? {
            return Ok(lock);
        }
        let mut other = Watch::open(&home.run_folder(), name);
        if other.as_mut().is_some_and(|other| !matches!(other.next(Some(Duration::from_secs(1))), Ok(None))) {
            break;
        }
        sleep(Duration::from_millis(20)).await;
    }
    Err(DaemonError::AlreadyRunning(name.clone()))
}

fn lease(
    home: &Home,
    name: &Name,
    team: Team,
    charter: Charter,
) -> impl Fn() -> Result<Store, StoreError> + Send + use<> {
    let (home, name) = (home.clone(), name.clone());
    move || {
        let folder = home.run_folder();
        let store = Store::lease(
            &home.access(&team, &name),
            name.clone(),
            Box::new(move |agent| control::knock(&folder, agent)),
        )?;
        store.introduce(&team.roster)?;
        store.adopt(charter.clone());
        Ok(store)
    }
}
