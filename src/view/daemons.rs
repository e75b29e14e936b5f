//! What the daemons on this host say of themselves. A view that lasts keeps its connections, so it wakes none of them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use crate::config::Home;
use crate::control::{self, Vitals, Watch};
use crate::message::Name;

/// A daemon answers in well under a millisecond, unless it is frozen.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Daemons {
    folder: PathBuf,
    watched: BTreeMap<Name, (Watch, Daemon)>,
}

#[derive(Clone)]
pub(super) struct Daemon {
    /// `None` if it does not answer.
    pub vitals: Option<Vitals>,
    pub pid: Option<i32>,
    /// It runs an older build of verger than this one.
    pub is_outdated: bool,
}

impl Daemons {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.run_folder(), watched: BTreeMap::new() }
    }

    /// New ones are all asked before any is waited for.
    pub(super) fn refresh(&mut self, names: &[Name]) {
        self.watched.retain(|_, (watch, daemon)| match watch.latest() {
            Ok(None) => false,
            Ok(vitals) => {
                daemon.vitals = vitals;
                true
            }
            Err(_) => true,
        });
        if names.len() > 500 {
            control::allow_descriptors();
        }
        let new = names.iter().filter(|name| !self.watched.contains_key(name));
        let asked: Vec<_> = new.filter_map(|name| Some((name, Watch::open(&self.folder, name)?))).collect();
        let (deadline, own_build) = (Instant::now() + PATIENCE, built_at("self"));
        for (name, mut watch) in asked {
            let Some(answer) = watch.next(Some(deadline.saturating_duration_since(Instant::now()))).transpose() else {
                continue;
            };
            let pid = watch.daemon().ok().map(|pid| pid.as_raw_pid());
            let is_outdated = pid.and_then(built_at).is_some_and(|daemon| Some(daemon) < own_build);
            self.watched.insert(name.clone(), (watch, Daemon { vitals: answer.ok(), pid, is_outdated }));
        }
    }

    pub(super) fn get(&self, name: &Name) -> Option<Daemon> {
        self.watched.get(name).map(|(_, daemon)| daemon.clone())
    }
}

/// When the file that a process runs was written, even if it has since been replaced.
fn built_at(process: impl Display) -> Option<SystemTime> {
    fs::metadata(format!("/proc/{process}/exe")).ok()?.modified().ok()
}
