use std::env;
use std::fs::{self, DirBuilder};
use std::hash::Hasher;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};

use super::{Access, ConfigError, Host, Location, Server, StoreUrl, Team};
use crate::message::{Name, nearest};

pub const STORE_VARIABLE: &str = "VERGER_STORE";
pub const SOCKET_VARIABLE: &str = "VERGER_PODMAN_SOCKET";

/// Where one team's files are.
#[derive(Clone, Debug, PartialEq)]
pub struct Home {
    pub config: PathBuf,
    pub state: PathBuf,
    /// What `~` stands for.
    pub user: PathBuf,
    /// It is given by `VERGER_HOME`, and holds its own state.
    pub is_custom: bool,
    /// `VERGER_STORE`, which goes before the key in `verger.toml`.
    pub store: Option<StoreUrl>,
}

impl Home {
    pub fn from_env() -> Result<Self, ConfigError> {
        let user = env::home_dir().ok_or_else(|| ConfigError::plain("cannot find your home folder", "set HOME"))?;
        let store =
            env::var(STORE_VARIABLE).ok().filter(|url| !url.trim().is_empty()).map(StoreUrl::try_from).transpose();
        let store = store
            .map_err(|error| ConfigError::plain(format!("{STORE_VARIABLE}: {error}"), "correct it, or unset it"))?;
        if let Some(root) = path_in("VERGER_HOME") {
            let root = path::absolute(&root).map_err(|error| ConfigError::unreadable(&root, &error))?;
            return Ok(Self { store, ..Self::at(&root, user) });
        }
        let state = path_in("XDG_STATE_HOME").unwrap_or_else(|| user.join(".local/state"));
        let (config, state) = (settings_folder(&user).join("verger"), state.join("verger"));
        Ok(Self { config, state, user, is_custom: false, store })
    }

    pub fn at(root: &Path, user: PathBuf) -> Self {
        Self { config: root.to_owned(), state: root.join("state"), user, is_custom: true, store: None }
    }

    pub fn team_file(&self) -> PathBuf {
        self.config.join("verger.toml")
    }

    pub fn agent_folder(&self, name: &Name) -> PathBuf {
        self.config.join("agents").join(name.base().as_str())
    }

    pub fn agent_file(&self, name: &Name) -> PathBuf {
        self.agent_folder(name).join("agent.toml")
    }

    pub fn role_file(&self, name: &Name) -> PathBuf {
        self.agent_folder(name).join("role.md")
    }

    /// The team's, then the agent's own.
    pub fn folders_of(&self, name: &Name) -> [PathBuf; 2] {
        [self.config.clone(), self.agent_folder(name)]
    }

    pub fn habit_folders(&self, name: &Name) -> [PathBuf; 2] {
        self.folders_of(name).map(|folder| folder.join("habits"))
    }

    pub fn default_key_file(&self) -> PathBuf {
        self.config.join("api-key")
    }

    pub fn store_file(&self) -> PathBuf {
        self.state.join("verger.db")
    }

    pub fn credentials(&self) -> PathBuf {
        self.config.join("credentials")
    }

    /// An instance has its agent's.
    pub fn credential_file(&self, name: &Name) -> PathBuf {
        self.credentials().join(name.base().as_str())
    }

    /// How this agent or person reaches the team's store.
    pub fn access(&self, team: &Team, name: &Name) -> Access {
        let location = self.server(team, name).map_or_else(|| Location::File(self.store_file()), Location::Server);
        Access { host: self.host(), location }
    }

    pub fn server(&self, team: &Team, name: &Name) -> Option<Server> {
        let credential = Some(self.credential_file(name));
        Some(Server { url: team.store.clone()?, credential, folder: self.config.clone(), user_home: self.user.clone() })
    }

    /// Machines made from one image may share their name or their id, but seldom both.
    pub fn host(&self) -> Host {
        let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
        Host { id: short_hash(&self.real_state().join(machine.trim()).join(&name)), name }
    }

    /// Locks, control sockets and the logs of detached daemons.
    pub fn run_folder(&self) -> PathBuf {
        self.state.join("run")
    }

    /// Written when the image is switched, so that daemons notice.
    pub fn image_stamp(&self) -> PathBuf {
        self.run_folder().join("image.stamp")
    }

    /// Where `verger rm` puts an agent's `agent.toml`.
    pub fn removed_file(&self, name: &Name) -> PathBuf {
        self.agent_folder(name).join("agent.toml.removed")
    }

    /// Where agents push the branches of a local repository.
    pub fn hub_of(&self, git_folder: &Path) -> PathBuf {
        let named = git_folder.ancestors().filter_map(Path::file_stem).find(|name| *name != ".git").unwrap_or_default();
        self.real_state().join("repos").join(format!("{}-{}.git", named.to_string_lossy(), short_hash(git_folder)))
    }

    pub fn build_lock(&self) -> PathBuf {
        self.run_folder().join("image.build-lock")
    }

    /// No container sees this folder itself, so no agent can put a link in place of what it holds.
    pub fn agent_state(&self, name: &Name) -> PathBuf {
        self.state.join("agents").join(name.as_str())
    }

    pub fn agent_home(&self, name: &Name) -> PathBuf {
        self.agent_state(name).join("home")
    }

    pub fn private_workspace(&self, name: &Name) -> PathBuf {
        self.agent_state(name).join("workspace")
    }

    pub fn transcripts(&self, name: &Name) -> PathBuf {
        self.agent_state(name).join("transcripts")
    }

    /// Makes a folder, and any above it, that only the user can enter.
    pub fn make_private(folder: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)
    }

    /// Tells this team's containers and units from those of the user's other teams. It stays the
    /// same across releases, or an upgrade would lose track of them.
    pub fn tag(&self) -> String {
        short_hash(&self.real_state())
    }

    fn real_state(&self) -> PathBuf {
        super::shares::real(&self.state)
    }

    pub fn container_name(&self, name: &Name) -> String {
        format!("verger-{}-{name}", self.tag())
    }

    /// The name of the images that Containerfiles make for this agent. Not every agent's name is an image's.
    pub fn image_name(&self, name: &Name) -> String {
        format!("localhost/verger-{}:{}", self.tag(), name.base())
    }

    /// The names of the folders that hold an `agent.toml`, valid as names or not, in order.
    pub fn agent_folder_names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.config.join("agents")).into_iter().flatten().flatten();
        let agents = entries.filter(|entry| entry.path().join("agent.toml").exists());
        let mut names: Vec<_> = agents.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    pub fn agents(&self) -> Vec<Name> {
        self.agent_folder_names().iter().filter_map(|name| Name::agent(name).ok()).collect()
    }

    /// The agents and instances that have ever had a container, and still have their files.
    pub fn with_state(&self) -> Vec<Name> {
        let entries = fs::read_dir(self.state.join("agents")).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Name::running(entry.file_name().to_str()?).ok())
            .filter(|name| self.agent_home(name).exists())
            .collect()
    }

    /// The agent that the user named, or an instance of it.
    pub fn agent(&self, typed: &str) -> Result<Name, ConfigError> {
        if let Some(name) = Name::running(typed).ok().filter(|name| self.agent_file(name).exists()) {
            return Ok(name);
        }
        if let (Err(error), true) = (Name::agent(typed), self.agent_folder_names().iter().any(|folder| folder == typed))
        {
            return Err(ConfigError::plain(error.to_string(), "rename its folder"));
        }
        let agents = self.agents();
        let help = match nearest(typed, agents.iter().map(Name::as_str)) {
            Some(near) => format!("the nearest name is `{near}`; `verger new NAME` makes an agent"),
            None => "`verger new NAME` makes one".to_owned(),
        };
        Err(ConfigError::plain(format!("there is no agent named `{typed}` in {}", self.config.display()), help))
    }
}

/// Where the user's Podman and systemd listen. It need not exist.
pub fn runtime_folder() -> PathBuf {
    let usual = || format!("/run/user/{}", rustix::process::getuid().as_raw()).into();
    path_in("XDG_RUNTIME_DIR").unwrap_or_else(usual)
}

/// Where all of the user's programs keep their settings.
pub fn settings_folder(user_home: &Path) -> PathBuf {
    path_in("XDG_CONFIG_HOME").unwrap_or_else(|| user_home.join(".config"))
}

/// An empty variable counts as unset.
fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn short_hash(path: &Path) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(path.as_os_str().as_encoded_bytes());
    format!("{:010x}", hasher.finish() >> 24)
}
