//! Decides whether a path of the user's may be shown to a container.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use super::Home;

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

/// Gives the real path. `writable` are the folders that any of the team's agents can write.
pub fn check(home: &Home, path: &Path, key_file: &Path, writable: &[PathBuf]) -> Result<PathBuf, BadShare> {
    let shared = fs::canonicalize(path).map_err(|error| BadShare::Unusable(path.to_owned(), error))?;
    let holds = |guarded: &Path| real(guarded).starts_with(&shared);
    let overlaps = |guarded: &Path| holds(guarded) || shared.starts_with(real(guarded));
    let runtime = env::var_os("XDG_RUNTIME_DIR").map_or_else(|| "/run/user".into(), PathBuf::from);
    let agents = home.agents();
    let mut settings = agents.iter().flat_map(|name| home.files_of(name).into_iter().chain(home.habit_folders(name)));

    if holds(key_file) {
        return Err(BadShare::Exposes("the model key"));
    } else if overlaps(&home.state) {
        return Err(BadShare::Exposes("verger's state"));
    } else if holds(&home.config) || settings.any(|guarded| holds(&guarded)) {
        return Err(BadShare::Exposes("verger's configuration"));
    } else if holds(&runtime) || overlaps(&runtime.join("podman")) {
        return Err(BadShare::Exposes("the Podman socket"));
    }
    // Both the way to it as written, and where that leads.
    let above: Vec<_> = path.ancestors().skip(1).chain(shared.parent()).map(real).collect();
    let mut exposed = writable.iter().chain([&home.state]).map(|folder| real(folder));
    match exposed.find(|folder| above.iter().any(|step| step.starts_with(folder))) {
        Some(folder) => Err(BadShare::Replaceable(folder)),
        None => Ok(shared),
    }
}

fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
