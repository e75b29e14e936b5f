use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::error::{CliError, Result};
use super::output::{print, print_json, remark};
use crate::claude::{IGNORED_IN_HOME, IGNORED_IN_WORKSPACE};
use crate::config::{AgentConfig, ApiKey, ConfigError, Home};
use crate::habits::Pattern;
use crate::message::nearest;
use crate::store::check_url;
use crate::tools;

#[derive(Serialize)]
struct Checked {
    name: String,
    habits: Option<usize>,
    error: Option<String>,
    ignored: Vec<Ignored>,
    /// Patterns that can match none of its tools.
    warnings: Vec<String>,
}

/// A part of a usual Claude Code set-up that an agent does not load.
#[derive(Serialize)]
struct Ignored {
    path: String,
    instead: &'static str,
}

pub fn run(home: &Home, names: &[String], json: bool) -> Result {
    let team = home.load_team()?;
    home.server(&team, &team.roster.me).as_ref().map(check_url).transpose()?;
    let names = if names.is_empty() { home.agent_folder_names() } else { names.to_vec() };
    if names.is_empty() {
        return Err(CliError::NoAgents);
    }
    let mut checked = Vec::new();
    let mut errors: Vec<ConfigError> = Vec::new();
    let mut notes = Vec::new();
    for name in names {
        let mut one = Checked { name, habits: None, error: None, ignored: Vec::new(), warnings: Vec::new() };
        match home.agent(&one.name).and_then(|agent| Ok((home.load_agent(&agent)?, agent))) {
            Ok((config, agent)) => {
                let habits = config.policy.habits.all().len();
                one.warnings = idle_patterns(&config);
                if !json {
                    one.warnings.iter().for_each(|warning| remark(format!("warning: {agent}: {warning}")));
                }
                let workspace = config.launch.workspace.unwrap_or_else(|| home.private_workspace(&agent));
                one.habits = Some(habits);
                one.ignored =
                    found(&workspace, &IGNORED_IN_WORKSPACE).chain(found(&home.user, &IGNORED_IN_HOME)).collect();
                if fs::symlink_metadata(workspace.join(".git")).is_ok_and(|git| git.is_file()) {
                    let path = workspace.display();
                    notes.push(format!(
                        "{path} is a worktree or a submodule, whose repository no agent can see; share a clone"
                    ));
                }
                notes.extend(ApiKey::read(&config.api.key_file).err().map(|error| error.to_string()));
                notes.extend(
                    one.ignored
                        .iter()
                        .map(|Ignored { path, instead }| format!("{path} is ignored; to use it, {instead}")),
                );
                if !json {
                    print(format!("{agent}: ok (model {}, habits: {habits})", config.launch.model))?;
                }
            }
            Err(error) => {
                one.error = Some(error.summary.clone());
                // A mistake in a shared file is every agent's, and is shown once.
                if !errors.contains(&error) {
                    remark(format!("{error}\n"));
                    errors.push(error);
                }
            }
        }
        checked.push(one);
    }
    notes.sort();
    notes.dedup();
    if json {
        print_json(&checked)?;
    } else {
        notes.iter().for_each(|note| remark(format!("note: {note}")));
    }
    if errors.is_empty() { Ok(()) } else { Err(CliError::ChecksFailed(errors.len())) }
}

fn idle_patterns(config: &AgentConfig) -> Vec<String> {
    let own = tools::offered(&config.charter).into_iter().map(|tool| format!("mcp__verger__{}", tool.name));
    let known: Vec<_> = config.launch.tools.iter().cloned().chain(own).collect();
    let is_idle = |pattern: &Pattern| {
        !known.iter().any(|tool| pattern.names(tool))
            && !config.launch.servers.keys().any(|server| pattern.may_name_one_of(&format!("mcp__{server}__")))
    };
    let warning = |place: &str, pattern: &Pattern| {
        let near = nearest(pattern.as_str().split('(').next().unwrap_or_default(), known.iter().map(String::as_str))
            .unwrap_or_default();
        format!("`{}` in {place} matches none of its tools; the nearest is {near}", pattern.as_str())
    };
    let of_habits = config
        .policy
        .habits
        .all()
        .iter()
        .flat_map(|habit| habit.patterns.iter().map(|pattern| (format!("the habit {}", habit.name), pattern)));
    let patterns = of_habits.chain(config.policy.approve.patterns().map(|pattern| ("`approve`".to_owned(), pattern)));
    patterns.filter(|(_, pattern)| is_idle(pattern)).map(|(place, pattern)| warning(&place, pattern)).collect()
}

/// Nothing is opened, and no link on the way is followed: an agent may have made these files.
fn found(folder: &Path, candidates: &'static [(&str, &str)]) -> impl Iterator<Item = Ignored> {
    let paths = candidates.iter().map(|(path, instead)| (folder.join(path), *instead));
    let exists = move |path: &PathBuf| {
        let parent = path.with_file_name("").components().collect::<PathBuf>();
        (parent == folder || !parent.is_symlink()) && fs::symlink_metadata(path).is_ok()
    };
    paths
        .filter(move |(path, _)| exists(path))
        .map(|(path, instead)| Ignored { path: path.display().to_string(), instead })
}
