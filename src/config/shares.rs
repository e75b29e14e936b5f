//! Decides whether a path of the user's may be shown to a container.

use std::env;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Home;
use super::load::File;

/// The kernel follows no more.
const MAX_LINKS: usize = 40;

#[derive(Debug, thiserror::Error)]
pub enum BadShare {
    #[error("cannot use {0}: {1}")]
    Unusable(PathBuf, std::io::Error),
    #[error("this would show the agent {0}")]
    Exposes(&'static str),
    #[error("this lies inside {0}, where an agent could replace it with a link to any file of yours")]
    Replaceable(PathBuf),
    #[error("the file of a secret or a key cannot lie in {0}, which is shared with an agent")]
    Shared(PathBuf),
}

impl BadShare {
    pub fn help(&self) -> &'static str {
        match self {
            Self::Unusable(..) => "create it, or correct the path",
            Self::Exposes(_) => "share a narrower folder",
            Self::Shared(_) => "move it out of that folder",
            Self::Replaceable(_) => "share that whole folder, or one outside it",
        }
    }
}

/// What no container may be shown, for the whole team. Every path is a real one, and a file that
/// is reached through links is listed with each of them.
pub struct Guarded {
    state: PathBuf,
    keys: Vec<PathBuf>,
    logins: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
    settings: Vec<PathBuf>,
    /// What some agent can read, and the part of it that some agent can write.
    shared: Vec<PathBuf>,
    writable: Vec<PathBuf>,
}

impl Guarded {
    pub(super) fn of_team(home: &Home, team: &File) -> Self {
        let agents = home.agents();
        // Another agent's broken file is that agent's error, and not this one's.
        let own_files: Vec<_> = agents.iter().flat_map(|name| File::read(home.agent_file(name))).collect();
        let files = || own_files.iter().chain([team]);
        let keys = files().flat_map(|file| {
            let for_embeddings = file.keys.memory.embeddings.iter().flat_map(|endpoint| &endpoint.key_file);
            file.keys.api.key_file.iter().chain(for_embeddings).map(|path| file.source.resolve(path, &home.user))
        });
        let settings = agents.iter().map(|name| home.settings_of(name)).flat_map(|found| [found.files, found.folders]);
        let shares: Vec<_> = files().flat_map(|file| file.shares(&home.user)).collect();
        Self {
            state: real(&home.state),
            keys: trails(keys.chain([home.default_key_file()])),
            logins: trails(
                fs::read_dir(home.credentials())
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|file| file.path())
                    .chain([home.credentials()]),
            ),
            secrets: trails(files().flat_map(|file| file.secret_files(&home.user)).map(|(_, path)| path)),
            settings: trails(settings.flatten().chain([home.config.clone()])),
            writable: shares
                .iter()
                .filter(|(_, writable)| *writable)
                .map(|(path, _)| real(path))
                .chain([real(&home.state)])
                .collect(),
            shared: shares.iter().map(|(path, _)| real(path)).collect(),
        }
    }

    /// Gives the real path.
    pub fn check(&self, path: &Path) -> Result<PathBuf, BadShare> {
        let shared = fs::canonicalize(path).map_err(|error| BadShare::Unusable(path.to_owned(), error))?;
        let holds = |guarded: &PathBuf| guarded.starts_with(&shared);
        let overlaps = |guarded: &PathBuf| holds(guarded) || shared.starts_with(guarded);
        let runtime = real(&super::runtime_folder());
        // systemd's sockets and the session bus start programs too.
        let mut engines = ["podman", "systemd", "bus", "containers", "libpod"]
            .map(|name| runtime.join(name))
            .into_iter()
            .chain(env::var_os(super::SOCKET_VARIABLE).map(|path| real(path.as_ref())));
        let exposed = if self.keys.iter().any(holds) {
            "the model key"
        } else if overlaps(&self.state) {
            "verger's state"
        } else if self.settings.iter().any(holds) {
            "verger's configuration"
        } else if self.logins.iter().any(holds) {
            "a login to the store"
        } else if self.secrets.iter().any(holds) {
            "the file of a secret"
        } else if engines.any(|socket| overlaps(&socket)) {
            "the Podman socket, or another way to run programs on the host"
        } else if shared.starts_with("/proc") {
            "the host's processes"
        } else {
            return self.require_fixed(path).map(|()| shared);
        };
        Err(BadShare::Exposes(exposed))
    }

    pub fn check_secret(&self, file: &Path) -> Result<(), BadShare> {
        if self.keys.contains(&real(file)) {
            Err(BadShare::Exposes("the model key"))
        } else if self.logins.contains(&real(file)) {
            Err(BadShare::Exposes("a login to the store"))
        } else {
            self.require_unshared(file)
        }
    }

    /// The agent that shares the folder may be running, and would keep its last good settings.
    pub fn require_unshared(&self, file: &Path) -> Result<(), BadShare> {
        let file_itself = real(file);
        match self.shared.iter().find(|folder| file_itself.starts_with(folder)) {
            Some(folder) => Err(BadShare::Shared(folder.clone())),
            None => self.require_fixed(file),
        }
    }

    fn require_fixed(&self, path: &Path) -> Result<(), BadShare> {
        let trail = trail(path);
        let holds_a_step = |folder: &&PathBuf| trail.iter().any(|step| step != *folder && step.starts_with(folder));
        self.writable.iter().find(holds_a_step).map_or(Ok(()), |folder| Err(BadShare::Replaceable(folder.clone())))
    }
}

fn trails(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.flat_map(|path| trail(&path)).collect()
}

pub fn real(path: &Path) -> PathBuf {
    trail(path).pop().unwrap_or_default()
}

/// Where each link on the way is, and last where the path leads, whether or not anything is there.
fn trail(path: &Path) -> Vec<PathBuf> {
    let (mut trail, mut here, mut rest) = (Vec::new(), PathBuf::new(), path.to_owned());
    while let Some(part) = rest.components().next() {
        let mut after: PathBuf = rest.components().skip(1).collect();
        if part == Component::ParentDir {
            here.pop();
        } else {
            here.push(part);
        }
        if let Some(target) = fs::read_link(&here).ok().filter(|_| trail.len() < MAX_LINKS) {
            trail.push(here.clone());
            here.pop();
            after = target.join(after);
        }
        rest = after;
    }
    trail.push(here);
    trail
}
