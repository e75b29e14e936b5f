use std::env;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::args::New;
use super::error::{CliError, Result};
use super::output::{print, remark};
use super::store::enrol;
use super::{examples, open_for};
use crate::config::{ApiKey, GITHUB, Home, KeyError, Remote, Repo, RepoSetUp, save_privately};
use crate::daemon::git;
use crate::message::{Name, joined};

const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";

pub fn create(home: &Home, new: &New) -> Result {
    let team = home.load_team()?;
    let remote = new
        .repo
        .as_deref()
        .and_then(Remote::parse)
        .transpose()
        .map_err(|error| CliError::BadInput(error.to_string()))?;
    let files = match &new.name {
        Some(name) => agent_files(&Name::agent(name)?, new),
        None => team_files(remote.as_ref()),
    };
    let names = files.iter().filter_map(|(path, _)| path.strip_circumfix("agents/", "/agent.toml"));
    let names = names.map(Name::agent).collect::<Result<Vec<_>, _>>()?;
    if let Some(taken) = names.iter().find(|name| home.agent_file(name).exists() || **name == team.roster.me) {
        return Err(CliError::NameTaken(taken.clone()));
    }
    // Another host's agent of that name has memories and mail that a new one must not take over by accident.
    if team.store.is_some() && home.credential_file(&team.roster.me).exists() {
        let store = open_for(home, &team)?;
        for name in &names {
            if store.elsewhere(name)?.is_some() && store.principal(name.as_str()).is_ok() {
                return Err(CliError::NameTaken(name.clone()));
            }
        }
    }
    let repo = new
        .repo
        .as_deref()
        .map(|typed| remote.as_ref().map_or_else(|| local_repo(typed), |remote| Ok(remote.url.clone())))
        .transpose()?;
    // What goes in the team's file would change the agents that are there already.
    let defaults = home.default_launch()?;
    let is_whole_team =
        new.team && team.roster.agents.is_empty() && defaults.workspace.is_none() && defaults.repo.is_none();
    store_key(&team.api.key_file)?;
    let token = remote.as_ref().map_or(Ok(None), |remote| store_token(home, remote))?;

    for name in names.iter().filter(|name| home.removed_file(name).exists()) {
        fs::rename(home.removed_file(name), home.agent_file(name))
            .map_err(CliError::io(format!("bring {name} back")))?;
        print(format!("{name} is back, with its settings, memory and files"))?;
    }
    for (path, text) in
        files.iter().map(|(path, text)| (home.config.join(path), text)).filter(|(path, _)| !path.exists())
    {
        let written = Home::make_private(&path.with_file_name("")).and_then(|()| fs::write(&path, text));
        written.map_err(CliError::io(format!("write {}", path.display())))?;
    }
    if let Some(repo) = repo {
        let set_up = RepoSetUp { repo, hosts: remote.iter().flat_map(Remote::hosts).collect(), token };
        let files = if is_whole_team {
            vec![home.team_file()]
        } else {
            names.iter().map(|name| home.agent_file(name)).collect()
        };
        files.iter().try_for_each(|file| home.set_up(file, &set_up))?;
    }
    if new.team {
        home.declare_team()?;
    }
    enrol(home, &names)?;
    introduce(home, &names, new.team)
}

/// The key in the environment, or else one that is asked for. `None` if nobody gives one.
pub fn obtain_key() -> Result<Option<ApiKey>> {
    Ok(obtain(KEY_VARIABLE, "Anthropic API key")?.map(|(text, origin)| ApiKey::parse(&text, origin)).transpose()?)
}

/// Gives the text, and where it came from.
fn obtain(variable: &'static str, what: &str) -> Result<Option<(String, &'static str)>> {
    let (text, origin) = match env::var(variable).ok().filter(|text| !text.trim().is_empty()) {
        Some(text) => (text, variable),
        None if io::stdin().is_terminal() => {
            let typed = rpassword::prompt_password(format!("{what} (not shown; Enter to skip): "));
            (typed.map_err(CliError::io("read what you typed"))?, "what you typed")
        }
        None => return Ok(None),
    };
    Ok((!text.trim().is_empty()).then(|| (text.trim().to_owned(), origin)))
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

/// Each repository has a file of its own, and only GitHub is given the token that `gh` users export.
fn store_token(home: &Home, remote: &Remote) -> Result<Option<(&'static str, PathBuf)>> {
    let variable = Remote::tokens(remote.server.host())[0];
    let name = remote.url.split_once("://").unwrap_or_default().1.trim_end_matches(".git").replace(['/', ':'], "_");
    let file = home.config.join("tokens").join(name);
    // Other agents use it, and whatever is exported now may be the user's own.
    if file.exists() {
        print(format!("The agents' token is the one in {}; save another there to replace it", file.display()))?;
    } else if let Some((token, origin)) =
        obtain(variable, &format!("A token for the agents to push to {} with", remote.url))?
    {
        save_privately(&file, &token).map_err(CliError::io(format!("write {}", file.display())))?;
        print(format!("Stored the agents' token, from {origin}, in {}", file.display()))?;
    } else {
        remark(format!(
            "No token yet, so agents cannot push. Save one in a file, and name that with sandbox.secrets.{variable} = \"FILE\""
        ));
        return Ok(None);
    }
    Ok(Some((variable, file)))
}

fn local_repo(typed: &str) -> Result<String> {
    let path = fs::canonicalize(typed.trim_start_matches("file://")).ok();
    let path = path.filter(|path| Repo::git_folder(path).is_some());
    let path = path.ok_or_else(|| {
        CliError::BadInput(format!("`{typed}` is neither a repository's address nor the top folder of a clone"))
    })?;
    Ok(path.to_string_lossy().into_owned())
}

fn agent_files(name: &Name, new: &New) -> Vec<(String, String)> {
    let mut files: Vec<_> = match &new.role {
        Some(role) => examples::files_of(role).map(|(path, text)| (path.to_owned(), text)).collect(),
        None => vec![("agent.toml".to_owned(), include_str!("agent.toml"))],
    };
    for role in examples::ROLES.iter().filter(|_| new.form) {
        files.extend(
            examples::files_of(role)
                .filter(|(path, _)| *path == "role.md")
                .map(|(_, guide)| (format!("roles/{role}.md"), guide)),
        );
    }
    files.into_iter().map(|(path, text)| (format!("agents/{name}/{path}"), text.to_owned())).collect()
}

fn team_files(remote: Option<&Remote>) -> Vec<(String, String)> {
    let is_on_github = remote.is_some_and(|remote| remote.server.host() == GITHUB);
    let with_recipes = |(path, text): (&str, &str)| {
        let recipes =
            examples::GITHUB_RECIPES.into_iter().filter(|_| is_on_github && path == "agents/developer/agent.toml");
        (path.to_owned(), joined([text].into_iter().chain(recipes), "\n"))
    };
    examples::FILES.map(with_recipes).into()
}

fn introduce(home: &Home, names: &[Name], is_team: bool) -> Result {
    for name in names {
        print(format!("Created {}", home.agent_file(name).display()))?;
    }
    let config = home.load_agent(&names[0])?;
    if let Some(Repo::Local { hub, .. }) = &config.launch.repo {
        git::make_bare_repository(hub).map_err(CliError::io(format!("create {}", hub.display())))?;
        print(format!(
            "Your repository is read-only to agents. To fetch their branches: git remote add verger '{}'",
            hub.display()
        ))?;
    }
    if !config.charter.roles.is_empty() {
        print(format!(
            "When it starts, it is asked who it is, and picks one of the roles in {}",
            home.roles_folder(&names[0]).display()
        ))?;
    }
    match config.budget.team_daily.filter(|_| is_team) {
        Some(cap) => {
            print(format!("The team spends at most {cap} a day, which is set in {}", home.team_file().display()))?;
            print(format!("Next: verger doctor {} && verger enable --all", names[0]))
        }
        None => print(format!(
            "Its workspace will be {}\nNext: verger start {}",
            home.private_workspace(&names[0]).display(),
            names[0]
        )),
    }
}
