//! The thread that talks to the store, so that a slow disk or a held lock never stops the loop.
//!
//! Jobs run in the order given. One that finds the store unavailable is tried until it works, so
//! nothing is lost or reordered while the disk is full or the server is away.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tokio::sync::{Notify, mpsc, watch};

use super::{Input, Inputs};
use crate::control::Vitals;
use crate::store::{Result, Store, StoreError};
use crate::supervisor::Event;

/// With this many jobs waiting, wake-ups and the container's output are left unread.
const MAX_BACKLOG: usize = 64;
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How long the last writes may take. Those that are cut off are made good at the next start.
const FINISH_PATIENCE: Duration = Duration::from_secs(5);

type Job = Box<dyn FnMut(&Store) -> Result<()> + Send>;

#[derive(Clone)]
pub struct Clerk {
    jobs: mpsc::UnboundedSender<Job>,
    backlog: watch::Sender<usize>,
    inputs: Inputs,
}

impl Clerk {
    /// `woken` is notified when a shared store has news.
    pub fn start(
        open: impl Fn() -> Result<Store> + Send + 'static,
        inputs: Inputs,
        vitals: watch::Sender<Vitals>,
        woken: Arc<Notify>,
    ) -> io::Result<Self> {
        let (jobs, mut queue) = mpsc::unbounded_channel::<Job>();
        let backlog = watch::Sender::new(0);
        let clerk = Self { jobs, backlog: backlog.clone(), inputs: inputs.clone() };
        let work = move || {
            let alarm = Alarm { inputs: inputs.clone(), vitals: vitals.clone() };
            let outcome = alarm.insist(open).and_then(|store| {
                let outage = alarm.clone();
                store.listen(move || woken.notify_one(), move |error| outage.set(Some(error.to_string())));
                vitals.send_modify(|vitals| vitals.store_id = store.id());
                while let Some(mut job) = store.next_of(&mut queue) {
                    alarm.insist(|| job(&store))?;
                    store
                        .take_alerts()
                        .into_iter()
                        .for_each(|alert| drop(inputs.send(Input::Event(Event::Alert(alert)))));
                    backlog.send_modify(|jobs| *jobs -= 1);
                    vitals.send_modify(|_| ());
                }
                Ok(())
            });
            if let Err(error) = outcome {
                let _ = inputs.send(Input::Fatal(error));
            }
        };
        thread::Builder::new().name("store".to_owned()).spawn(work)?;
        Ok(clerk)
    }

    /// `work` may run more than once. `then` runs once it has worked, on the clerk's thread.
    pub fn ask<T>(&self, work: impl Fn(&Store) -> Result<T> + Send + 'static, then: impl FnOnce(T) + Send + 'static) {
        let mut then = Some(then);
        self.backlog.send_modify(|jobs| *jobs += 1);
        let _ = self.jobs.send(Box::new(move |store| {
            let value = work(store)?;
            if let Some(then) = then.take() {
                then(value);
            }
            Ok(())
        }));
    }

    /// Runs on the clerk's thread, once the jobs that it has been given so far are done.
    pub fn afterwards(&self, action: impl FnOnce() + Send + 'static) {
        self.ask(|_| Ok(()), |()| action());
    }

    pub fn tell(&self, work: impl Fn(&Store) -> Result<Input> + Send + 'static) {
        let inputs = self.inputs.clone();
        self.ask(work, move |input| drop(inputs.send(input)));
    }

    pub fn tell_supervisor(&self, work: impl Fn(&Store) -> Result<Event> + Send + 'static) {
        self.tell(move |store| work(store).map(Input::Event));
    }

    pub async fn has_room(&self) {
        self.backlog_below(MAX_BACKLOG).await;
    }

    pub fn is_idle(&self) -> bool {
        *self.backlog.borrow() == 0
    }

    pub async fn finish(&self) {
        self.ask(Store::release_lease, drop);
        let _ = tokio::time::timeout(FINISH_PATIENCE, self.backlog_below(1)).await;
    }

    async fn backlog_below(&self, limit: usize) {
        let _ = self.backlog.subscribe().wait_for(|&jobs| jobs < limit).await;
    }
}

/// Tells the supervisor and any watcher of trouble with the store, and of its end.
#[derive(Clone)]
struct Alarm {
    inputs: Inputs,
    vitals: watch::Sender<Vitals>,
}

impl Alarm {
    fn insist<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            match work() {
                // Only the taking of a lease can be left in doubt, and that does no harm twice.
                Err(error @ (StoreError::Unavailable(_) | StoreError::InDoubt(_))) => self.set(Some(error.to_string())),
                outcome => {
                    self.set(None);
                    return outcome;
                }
            }
            thread::sleep(RETRY_PAUSE);
        }
    }

    fn set(&self, trouble: Option<String>) {
        if self.vitals.borrow().store_trouble != trouble {
            self.vitals.send_modify(|vitals| vitals.store_trouble.clone_from(&trouble));
            let _ = self.inputs.send(Input::Event(Event::StoreTrouble(trouble)));
        }
    }
}
