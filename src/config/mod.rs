//! Reads and checks the TOML files.

mod edit;
mod error;
mod extras;
mod habit_files;
mod home;
mod key;
mod launch;
mod layer;
mod load;
mod network;
mod prices;
mod repo;
mod roles;
mod schedule;
mod secret;
mod settings;
mod shares;
mod source;
mod store;
#[cfg(test)]
mod tests;
mod values;

pub use edit::RepoSetUp;
pub use error::ConfigError;
pub use home::{Home, SOCKET_VARIABLE, STORE_VARIABLE, runtime_folder, settings_folder};
pub use key::{ApiKey, KeyError, save_privately};
pub use load::Sources;
pub use network::{BadHost, Endpoint, Grant, HostRule, LOCAL_HOSTS, MAX_FORWARDS, MODEL_PORT, Network, PROXY_PORT};
pub use prices::{Price, Prices};
pub use repo::{GITHUB, Remote, Repo};
pub use schedule::{Errand, Schedule};
pub use secret::{Mask, Secrets};
pub use settings::{
    AgentConfig, Api, Budget, BuildFile, Charter, CycleAt, DEFAULT_IMAGE, DeclaredChannel, Embeddings, HOME, KIT,
    Launch, Limits, McpServer, Mount, Nudge, Policy, Recipe, Roster, Team, WORKSPACE,
};
pub use source::read_text;
pub use store::{Access, Host, Location, Server, StoreUrl};
pub use values::{parse_deadline, parse_duration, parse_moment};
