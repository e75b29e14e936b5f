//! Runs an agent's instances, each as a child daemon, and removes what they leave.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::clerk::Clerk;
use crate::config::Home;
use crate::control::Lock;
use crate::event::Inbox;
use crate::message::Name;
use crate::sandbox::Engine;

/// Starts that fail in a row, after which an instance is given up. The pause between them doubles.
const MAX_FAILURES: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A daemon that ran this long did start.
const SETTLED: Duration = Duration::from_secs(60);
const STOP_PATIENCE: Duration = Duration::from_secs(25);

pub struct Nursery {
    home: Home,
    clerk: Clerk,
    children: BTreeMap<Name, (watch::Sender<Wanted>, JoinHandle<()>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Running,
    /// Until this daemon's successor starts it again.
    Stopped,
    Removed,
}

impl Nursery {
    pub fn new(home: Home, clerk: Clerk) -> Self {
        Self { home, clerk, children: BTreeMap::new() }
    }

    pub fn follow(&mut self, inbox: &Inbox) {
        self.children.retain(|_, (_, task)| !task.is_finished());
        let live = inbox.live_instances.iter().map(|name| (name, Wanted::Running));
        for (name, wanted) in live.chain(inbox.ended_instances.iter().map(|name| (name, Wanted::Removed))) {
            let (told, _) = self.children.entry(name.clone()).or_insert_with(|| {
                let (told, hears) = watch::channel(wanted);
                (told, tokio::spawn(tend(self.home.clone(), name.clone(), self.clerk.clone(), hears)))
            });
            told.send_replace(wanted);
        }
    }

    pub async fn stop(&mut self) {
        for (told, _) in self.children.values().filter(|(told, _)| *told.borrow() == Wanted::Running) {
            told.send_replace(Wanted::Stopped);
        }
        for (_told, task) in std::mem::take(&mut self.children).into_values() {
            let _ = timeout(STOP_PATIENCE, task).await;
        }
    }
}

async fn tend(home: Home, name: Name, clerk: Clerk, mut wanted: watch::Receiver<Wanted>) {
    let mut failures = 0;
    while *wanted.borrow() == Wanted::Running && wanted.has_changed().is_ok() {
        let started = tokio::time::Instant::now();

        if let Ok(mut daemon) = spawn(&name) {
            tokio::select! {
                            _ = daemon.wait() => {}
                            () = unwanted(&mut wanted) => {
            stop(daemon).await;
            break;
            }
                        }
        }
        failures = if started.elapsed() > SETTLED { 0 } else { failures + 1 };
        if failures == MAX_FAILURES {
            let name = name.clone();
            clerk.ask(move |store| store.stop_instance(&name, "its daemon keeps dying"), drop);
        }
        let pause = FIRST_PAUSE * (1 << failures.min(MAX_FAILURES));
        let _ = timeout(pause, unwanted(&mut wanted)).await;
    }
    if *wanted.borrow() == Wanted::Removed {
        match remove(&home, &name).await {
            Ok(()) => clerk.ask(move |store| store.forget_instance(&name), drop),
            Err(error) => {
                tracing::warn!("cannot yet remove what {name} left: {error}");
                // It is tried again when the inbox is next read.
                sleep(SETTLED).await;
            }
        }
    }
}

async fn unwanted(wanted: &mut watch::Receiver<Wanted>) {
    let _ = wanted.wait_for(|wanted| *wanted != Wanted::Running).await;
}

fn spawn(name: &Name) -> io::Result<Child> {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("verger").args(["run", name.as_str()]).stdin(Stdio::null()).kill_on_drop(true);
    // Only this daemon speaks for the unit.
    command.env_remove("NOTIFY_SOCKET").env_remove("WATCHDOG_USEC").spawn()
}

async fn stop(mut daemon: Child) {
    if let Some(pid) = daemon.id().and_then(|pid| Pid::from_raw(pid as i32)) {
        let _ = kill_process(pid, Signal::TERM);
    }
    let _ = timeout(STOP_PATIENCE, daemon.wait()).await;
}

async fn remove(home: &Home, name: &Name) -> io::Result<()> {
    // An earlier daemon's child may still be on its way out.
    let _lock = loop {
        match Lock::take(&home.run_folder(), name)? {
            Some(lock) => break lock,
            None => sleep(FIRST_PAUSE).await,
        }
    };
    let engine = Engine::new(&home.run_folder());
    engine.connect().await.map_err(io::Error::other)?;
    engine.remove(&home.container_name(name)).await.map_err(io::Error::other)?;
    let (home, name) = (home.clone(), name.clone());
    tokio::task::spawn_blocking(move || remove_state(&home, &name)).await?
}

/// Removes an agent's home, private workspace and transcripts. Its container must be gone.
pub fn remove_state(home: &Home, name: &Name) -> io::Result<()> {
    let folder = home.agent_state(name);
    if folder.exists() {
        unlock(&folder)?;
        fs::remove_dir_all(folder)?;
    }
    for ending in ["sock", "log", "lock"] {
        let _ = fs::remove_file(home.run_folder().join(format!("{name}.{ending}")));
    }
    Ok(())
}

/// Some tools, Go's among them, make their folders read-only. No link is followed.
fn unlock(top: &Path) -> io::Result<()> {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            folders.extend(entry.file_type()?.is_dir().then(|| entry.path()));
        }
    }
    Ok(())
}
