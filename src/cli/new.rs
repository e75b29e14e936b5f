use std::env;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::Path;

use super::error::{CliError, Result};
use super::open_store;
use super::output::{print, remark};
use crate::config::{ApiKey, Home, KeyError};
use crate::message::Name;

const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";

pub fn create(home: &Home, name: &str) -> Result {
    let (name, team) = (Name::agent(name)?, home.load_team()?);
    let file = home.agent_file(&name);
    if file.exists() || name == team.roster.me {
        return Err(CliError::NameTaken(name));
    }
    store_key(&team.api.key_file)?;
    let written =
        Home::make_private(&home.agent_folder(&name)).and_then(|()| fs::write(&file, include_str!("agent.toml")));
    written.map_err(CliError::io(format!("write {}", file.display())))?;
    open_store(home)?;
    print(format!("Created {}\nIts workspace will be {}", file.display(), home.private_workspace(&name).display()))?;
    print(format!("Next: verger start {name}"))
}

/// The key in the environment, or else one that is asked for. `None` if nobody gives one.
pub fn obtain_key() -> Result<Option<ApiKey>> {
    let (text, origin) = match env::var(KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty()) {
        Some(key) => (key, KEY_VARIABLE),
        None if io::stdin().is_terminal() => {
            let typed = rpassword::prompt_password("Anthropic API key (not shown; Enter to skip): ");
            (typed.map_err(CliError::io("read the key"))?, "what you typed")
        }
        None => return Ok(None),
    };
    Ok((!text.trim().is_empty()).then(|| ApiKey::parse(&text, origin)).transpose()?)
}

fn store_key(key_file: &Path) -> Result {
    if !matches!(ApiKey::read(key_file), Err(KeyError::Missing(_))) {
        return Ok(());
    }
    let Some(key) = obtain_key()? else {
        remark(format!("No API key yet. Agents wait until you save one in {}", key_file.display()));
        return Ok(());
    };
    key.save(key_file).map_err(CliError::io(format!("write {}", key_file.display())))?;
    print(format!("Stored the API key in {}", key_file.display()))
}
