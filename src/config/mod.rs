//! Reads and checks the TOML files.

mod error;
mod habit_files;
mod home;
mod key;
mod layer;
mod load;
mod prices;
mod settings;
mod shares;
mod source;
#[cfg(test)]
mod tests;
mod values;

pub use error::ConfigError;
pub use home::Home;
pub use key::{ApiKey, KeyError};
pub use prices::{Price, Prices};
pub use settings::{
    AgentConfig, Api, Budget, CycleAt, DEFAULT_IMAGE, HOME, Launch, Limits, Mount, Nudge, Policy, Team, WORKSPACE,
};
pub use values::parse_duration;
