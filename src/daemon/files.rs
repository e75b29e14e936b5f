//! Watches an agent's configuration. Folders are watched and not files, since editors save by renaming.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{DaemonError, Input, Inputs};
use crate::config::{AgentConfig, ApiKey, ConfigError, Home, Sources};
use crate::message::Name;
use crate::supervisor::Event;

pub struct Files {
    home: Home,
    agent: Name,
    watcher: RecommendedWatcher,
    interests: Arc<Mutex<Interests>>,
    key: Option<ApiKey>,
    key_file: Option<PathBuf>,
}

/// Real paths, as the watcher reports them. They need not exist yet.
#[derive(Default)]
struct Interests {
    paths: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Interests {
    fn cover(&self, changed: &Path) -> bool {
        self.paths.iter().any(|path| path.starts_with(changed))
            || self.folders.iter().any(|folder| changed.parent() == Some(folder))
    }
}

impl Files {
    pub fn watch(home: &Home, agent: &Name, inputs: Inputs) -> Result<(Self, AgentConfig), DaemonError> {
        let interests = Arc::<Mutex<Interests>>::default();
        let shared = interests.clone();
        let on_change = move |change: notify::Result<notify::Event>| {
            let interests = shared.lock().unwrap_or_else(PoisonError::into_inner);
            // An error or an overflow may hide a change.
            if change
                .map_or(true, |change| change.need_rescan() || change.paths.iter().any(|path| interests.cover(path)))
            {
                let _ = inputs.send(Input::Event(Event::FilesTouched));
            }
        };
        // The default also reports reads, so that each reload would cause another.
        let watcher = RecommendedWatcher::new(on_change, Config::default().with_event_kinds(EventKindMask::CORE))
            .map_err(|error| io::Error::other(format!("{error}; `fs.inotify.max_user_instances` may be too low")))?;
        let mut files =
            Self { home: home.clone(), agent: agent.clone(), watcher, interests, key: None, key_file: None };
        let config = files.load()?;
        files.key_changed(&config.api.key_file);
        Ok((files, config))
    }

    pub fn load(&mut self) -> Result<AgentConfig, ConfigError> {
        // Watching first leaves no moment in which a change is neither read nor reported.
        self.renew_watches();
        self.home.load_agent(&self.agent)
    }

    /// Whether the file holds another key than when this was last asked.
    pub fn key_changed(&mut self, key_file: &Path) -> bool {
        if self.key_file.replace(key_file.to_owned()).as_deref() != Some(key_file) {
            self.renew_watches();
        }
        let old = std::mem::replace(&mut self.key, ApiKey::read(key_file).ok());
        self.key.is_some() && self.key != old
    }

    fn renew_watches(&mut self) {
        let Sources { files, folders } = self.home.sources_of(&self.agent);
        let named = files.into_iter().chain(folders.clone()).chain(self.key_file.clone());
        // A link can be replaced, and so can the file that it points to.
        let paths: Vec<_> =
            named.flat_map(|path| [real_location(&path), fs::canonicalize(&path).ok()]).flatten().collect();
        let folders: Vec<_> = folders.iter().filter_map(|folder| fs::canonicalize(folder).ok()).collect();
        let parents = paths.iter().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()));
        let mut watched: Vec<_> = parents.map(Path::to_owned).chain(folders.clone()).collect();
        watched.sort();
        watched.dedup();
        *self.interests.lock().unwrap_or_else(PoisonError::into_inner) = Interests { paths, folders };
        for folder in watched {
            if let Err(error) = self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
                tracing::warn!("changes in {} will not be noticed: {error}", folder.display());
            }
        }
    }
}

/// The path with every link above it resolved, as far as its folders exist.
fn real_location(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().skip(1).find(|folder| folder.is_dir())?;
    Some(fs::canonicalize(existing).ok()?.join(path.strip_prefix(existing).ok()?))
}
