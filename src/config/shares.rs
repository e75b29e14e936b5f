//! Decides whether a path of the user's may be shown to a container.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use super::Home;
use super::load::File;

#[derive(Debug, thiserror::Error)]
pub enum BadShare {
    #[error("cannot use {0}: {1}")]
    Unusable(PathBuf, std::io::Error),
    #[error("this would show the agent {0}")]
    Exposes(&'static str),
    #[error("this lies inside {0}, where an agent could replace it with a link to any file of yours")]
    Replaceable(PathBuf),
}

impl BadShare {
    pub fn help(&self) -> &'static str {
        match self {
            Self::Unusable(..) => "create it, or correct the path",
            Self::Exposes(_) => "share a narrower folder",
            Self::Replaceable(_) => "share that whole folder, or one outside it",
        }
    }
}

/// What no container may be shown, for the whole team. Every path is a real one.
pub struct Guarded {
    state: PathBuf,
    keys: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
    settings: Vec<PathBuf>,
    /// The folders that some agent can write.
    writable: Vec<PathBuf>,
}

impl Guarded {
    pub(super) fn of_team(home: &Home, team: &File) -> Self {
        let agents = home.agents();
        // Another agent's broken file is that agent's error, and not this one's.
        let own_files: Vec<_> = agents.iter().flat_map(|name| File::read(home.agent_file(name))).collect();
        let files = || own_files.iter().chain([team]);
        let keys = files().filter_map(|file| Some(file.source.resolve(file.keys.api.key_file.as_ref()?, &home.user)));
        let settings = agents.iter().map(|name| home.settings_of(name)).flat_map(|found| [found.files, found.folders]);
        Self {
            state: real(&home.state),
            keys: all_real(keys.chain([home.config.join("api-key")])),
            secrets: all_real(files().flat_map(|file| file.secret_files(&home.user)).map(|(_, path)| path)),
            settings: all_real(settings.flatten().chain([home.config.clone()])),
            writable: all_real(files().flat_map(|file| file.writable_shares(&home.user)).chain([home.state.clone()])),
        }
    }

    /// Gives the real path.
    pub fn check(&self, path: &Path) -> Result<PathBuf, BadShare> {
        let shared = fs::canonicalize(path).map_err(|error| BadShare::Unusable(path.to_owned(), error))?;
        let holds = |guarded: &PathBuf| guarded.starts_with(&shared);
        let overlaps = |guarded: &PathBuf| holds(guarded) || shared.starts_with(guarded);
        let runtime = real(&env::var_os("XDG_RUNTIME_DIR").map_or_else(|| "/run/user".into(), PathBuf::from));
        // systemd's sockets and the session bus start programs too.
        let mut engines = ["podman", "systemd", "bus", "containers", "libpod"]
            .map(|name| runtime.join(name))
            .into_iter()
            .chain(env::var_os("VERGER_PODMAN_SOCKET").map(|path| real(path.as_ref())));
        let exposed = if self.keys.iter().any(holds) {
            "the model key"
        } else if overlaps(&self.state) {
            "verger's state"
        } else if self.settings.iter().any(holds) {
            "verger's configuration"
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
        if self.keys.contains(&real(file)) { Err(BadShare::Exposes("the model key")) } else { self.require_fixed(file) }
    }

    /// Looks at both the way to it as written, and where that leads.
    fn require_fixed(&self, path: &Path) -> Result<(), BadShare> {
        let target = real(path);
        let above: Vec<_> = path.ancestors().skip(1).chain(target.parent()).map(real).collect();
        let exposed = self.writable.iter().find(|folder| above.iter().any(|step| step.starts_with(folder)));
        exposed.map_or(Ok(()), |folder| Err(BadShare::Replaceable(folder.clone())))
    }
}

fn all_real(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.map(|path| real(&path)).collect()
}

/// As far as the path exists.
fn real(path: &Path) -> PathBuf {
    let resolve = |known: &Path| Some(fs::canonicalize(known).ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}
