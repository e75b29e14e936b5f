//! `verger store`.

use std::fs::File;
use std::path::{Path, PathBuf};

use clap::Subcommand;

use super::error::{CliError, Result};
use super::output::{print, remark};
use super::{make_run_folder, open_for, open_store};
use crate::config::{Home, Server, Team, save_privately};
use crate::control::Lock;
use crate::message::{Name, Voice, joined};
use crate::store::{Admin, Login, Store, StoreError};

#[derive(Subcommand)]
pub enum StoreCommand {
    /// Create or upgrade the schema and its policies, as the address's user, and give you a login
    Init,
    /// Give an agent or a person a login, and keep its credential on this host
    Add {
        name: String,
        /// A person, who sees and steers every agent
        #[arg(long)]
        person: bool,
    },
    /// Remove the logins of an agent or a person, on every host
    Revoke { name: String },
    /// Have the database hold this host's agents to the [may] in their files
    Sync,
    /// Copy this host's SQLite store into a PostgreSQL one that has not been used
    Copy,
    /// Write a copy of the SQLite store, while agents run
    Backup {
        /// [default: verger-DATE-TIME.db here]
        file: Option<PathBuf>,
    },
}

pub fn run(home: &Home, command: StoreCommand) -> Result {
    let team = home.load_team()?;
    match command {
        StoreCommand::Init => init(home, &team),
        StoreCommand::Add { name, person: true } => add_person(home, &team, &Name::try_from(name)?),
        StoreCommand::Add { name, person: false } => add_agent(home, &team, &Name::agent(&name)?),
        StoreCommand::Revoke { name } => revoke(home, &team, &Name::try_from(name)?),
        StoreCommand::Sync => sync(home, &team),
        StoreCommand::Copy => copy(home, &team),
        StoreCommand::Backup { file } => back_up(home, &file.unwrap_or_else(backup_name)),
    }
}

/// Readies agents to run here: on a shared store each needs a login, and its grants. `None` is a host that holds
/// these agents' logins and no person's.
pub fn enrol(home: &Home, agents: &[Name]) -> Result<Option<Store>> {
    let team = home.load_team()?;
    let has_login = |name: &Name| home.credential_file(name).exists();
    if team.store.is_some() && !has_login(&team.roster.me) && agents.iter().all(has_login) {
        make_run_folder(home)?;
        return Ok(None);
    }
    let store = open_for(home, &team)?;
    if store.is_shared() {
        for agent in agents {
            store.refuse_if_running_elsewhere(agent)?;
            if !has_login(agent) || !store.principal(agent.as_str()).is_ok_and(|found| found.is_agent) {
                keep(home, agent, &store.add_agent(agent)?)?;
            }
        }
        store.introduce(&team.roster)?;
        grant(home, &store, agents)?;
    }
    Ok(Some(store))
}

fn init(home: &Home, team: &Team) -> Result {
    let admin = Admin::connect(&server(home, team)?)?;
    print(if admin.init()? == 0 { "Created the store" } else { "The store is up to date" })?;
    let me = &team.roster.me;
    if !home.credential_file(me).exists() || open_store(home).is_err() {
        keep(home, me, &admin.add(me, Voice::Person, &home.host())?)?;
    }
    if home.store_file().exists() {
        remark("This host has a SQLite store; `verger store copy` brings its team along");
    }
    Ok(())
}

fn add_person(home: &Home, team: &Team, name: &Name) -> Result {
    keep(home, name, &Admin::connect(&server(home, team)?)?.add(name, Voice::Person, &home.host())?)
}

fn add_agent(home: &Home, team: &Team, name: &Name) -> Result {
    let may =
        home.agent_file(name).exists().then(|| home.load_agent(name)).transpose()?.map(|config| config.charter.may);
    let grants = Vec::from_iter(may.map(|may| (name.clone(), may)));
    let store = as_operator(home, team)?;
    keep(home, name, &store.add_agent(name)?)?;
    store.introduce(&team.roster)?;
    store.grant(&grants)?;
    if grants.is_empty() {
        remark(format!("{name} has no agent.toml here; `verger new {name}` makes one"));
    }
    Ok(())
}

fn revoke(home: &Home, team: &Team, name: &Name) -> Result {
    let server = server(home, team)?;
    let operator =
        open_store(home).ok().filter(|store| store.principal(name.as_str()).is_ok_and(|found| found.is_agent));
    match operator.map_or_else(|| Admin::connect(&server)?.revoke(name), |store| store.revoke(name))? {
        0 => Err(CliError::BadInput(format!("{name} has no login"))),
        logins => {
            let _ = std::fs::remove_file(home.credential_file(name));
            print(format!("Logins of {name} removed: {logins}"))
        }
    }
}

fn sync(home: &Home, team: &Team) -> Result {
    if team.store.is_none() {
        return print("A SQLite store follows the files by itself");
    }
    let (store, mut here) = (as_operator(home, team)?, Vec::new());
    store.introduce(&team.roster)?;
    for agent in home.agents() {
        match store.elsewhere(&agent)? {
            Some(there) => remark(format!("{agent} is left as it is, since it last ran on {}", there.host)),
            None => here.push(agent),
        }
    }
    grant(home, &store, &here)?;
    print(format!(
        "Agents in step with their files: {}",
        if here.is_empty() { "none".to_owned() } else { joined(here, ", ") }
    ))
}

fn copy(home: &Home, team: &Team) -> Result {
    let (admin, file) = (Admin::connect(&server(home, team)?)?, home.store_file());
    if !file.exists() {
        return Err(CliError::BadInput(format!("there is no SQLite store at {}", file.display())));
    }
    let lock = |name: &Name| {
        let lock = Lock::take(&home.run_folder(), name).map_err(CliError::io("take the agent's lock"))?;
        lock.ok_or_else(|| CliError::BadInput(format!("{name} is running; `verger stop --all` comes first")))
    };
    let names: std::collections::BTreeSet<_> = home.agents().into_iter().chain(home.with_state()).collect();
    let _locks = names.iter().map(lock).collect::<Result<Vec<_>>>()?;
    let copied = admin.copy_from(&file)?;
    let counts = copied.iter().filter(|one| one.rows > 0).map(|one| format!("{} {}", one.table, one.rows));
    print(format!("Copied rows: {}", joined(counts, ", ")))?;
    enrol(home, &home.agents())?;
    print(format!("{} is unchanged, and no longer used. Next: verger start --all", file.display()))
}

/// The file appears whole or not at all, and replaces none.
fn back_up(home: &Home, file: &Path) -> Result {
    let failed = || CliError::io(format!("write {}", file.display()));
    let file = std::path::absolute(file).map_err(failed())?;
    let folder = file.parent().unwrap_or(&file);
    let draft = tempfile::NamedTempFile::new_in(folder).map_err(failed())?;
    open_store(home)?.back_up(draft.path())?;
    draft.as_file().sync_all().map_err(failed())?;
    draft.persist_noclobber(&file).map_err(|error| failed()(error.error))?;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed())?;
    print(file.display())
}

fn backup_name() -> PathBuf {
    format!("verger-{}.db", jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S")).into()
}

/// With this person's login, or else as the store's owner.
fn as_operator(home: &Home, team: &Team) -> Result<Store> {
    let (server, me) = (server(home, team)?, &team.roster.me);
    if home.credential_file(me).exists() {
        open_store(home)
    } else {
        Ok(Admin::connect(&server)?.into_store(me.clone(), home.host())?)
    }
}

fn server(home: &Home, team: &Team) -> Result<Server> {
    Ok(home.server(team, &team.roster.me).ok_or(StoreError::NotShared)?)
}

fn grant(home: &Home, store: &Store, agents: &[Name]) -> Result {
    let grants = agents.iter().map(|agent| Ok((agent.clone(), home.load_agent(agent)?.charter.may)));
    Ok(store.grant(&grants.collect::<Result<Vec<_>>>()?)?)
}

fn keep(home: &Home, name: &Name, login: &Login) -> Result {
    let file = home.credential_file(name);
    save_privately(&file, &login.line()).map_err(CliError::io(format!("write {}", file.display())))?;
    print(format!("{name} logs in as {}, with the credential in {}", login.role, file.display()))
}
