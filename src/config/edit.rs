//! Changes a file of the user's, and leaves the rest of it as they wrote it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, Item, Table, Value, value};

use super::extras::{CLAUDE_SETTINGS, CONTAINERFILE};
use super::{ConfigError, Home, HostRule, habit_files, load};
use crate::message::Name;

/// What `verger new` puts in a file for a repository.
pub struct RepoSetUp {
    pub repo: String,
    pub hosts: Vec<HostRule>,
    /// A secret's variable, and its file.
    pub token: Option<(&'static str, PathBuf)>,
}

/// The sum of the example agents' own budgets.
const TEAM_DAILY_USD: i64 = 40;

impl Home {
    pub fn set_up(&self, file: &Path, set_up: &RepoSetUp) -> Result<(), ConfigError> {
        let (own, teams) = (allowed_in(file)?, allowed_in(&self.team_file())?);
        let added = additions(own.as_deref(), teams.as_deref(), &set_up.hosts);
        let edit = |document: &mut DocumentMut| {
            table(document, "sandbox")["repo"] = value(&set_up.repo);
            if let Some((variable, path)) = &set_up.token {
                table(document, "sandbox")["secrets"][variable] = value(path.to_string_lossy().as_ref());
            }
            append(document, &added);
        };
        rewrite(file, edit).map_err(|error| unchangeable(file, &error))
    }

    /// Gives the team a cap and a channel, unless it has them.
    pub fn declare_team(&self) -> Result<(), ConfigError> {
        let edit = |document: &mut DocumentMut| {
            document["board"].or_insert(value(true));
            table(document, "budget")["team_daily_usd"].or_insert(value(TEAM_DAILY_USD));
            table(document, "channels")["team"]["members"].or_insert(value(Array::from_iter(["*"])));
        };
        rewrite(&self.team_file(), edit).map_err(|error| unchangeable(&self.team_file(), &error))
    }

    /// Deletes only the files that verger reads as a removed agent's settings. Its folder may hold a workspace
    /// of the user's, and it or its habits may be links to folders that other agents use.
    pub fn delete_settings(&self, name: &Name) -> io::Result<()> {
        let (folder, [_, habits]) = (self.agent_folder(name), self.habit_folders(name));
        if folder.is_symlink() {
            return fs::remove_file(folder);
        }
        let habit_files = if habits.is_symlink() { vec![habits.clone()] } else { habit_files::list(&habits)? };
        let named = [CONTAINERFILE, CLAUDE_SETTINGS].map(|file| folder.join(file));
        let roles = self.roles_folder(name);
        let offers = if roles.is_symlink() { vec![roles.clone()] } else { self.role_offers(name)? };
        let files =
            habit_files.into_iter().chain(offers).chain(named).chain([self.role_file(name), self.removed_file(name)]);
        files.filter(|file| fs::symlink_metadata(file).is_ok()).try_for_each(fs::remove_file)?;
        for emptied in [habits, roles, folder] {
            let _ = fs::remove_dir(emptied);
        }
        Ok(())
    }

    /// Adds to `network.allow` for one agent, or for all. Gives the files that changed.
    pub fn allow(&self, agent: Option<&Name>, hosts: &[HostRule]) -> Result<Vec<PathBuf>, ConfigError> {
        // Two edits at once would lose one of them.
        let turn = File::open(&self.config).and_then(|folder| folder.lock().map(|()| folder));
        let _turn = turn.map_err(|error| ConfigError::unreadable(&self.config, &error))?;
        let teams = allowed_in(&self.team_file())?;
        let mut lists = Vec::new();
        for path in
            agent.map_or_else(|| self.agents(), |name| vec![name.clone()]).iter().map(|name| self.agent_file(name))
        {
            lists.push((allowed_in(&path)?, path));
        }
        if agent.is_none() {
            lists.retain(|(own, _)| own.is_some());
            lists.push((teams.clone(), self.team_file()));
        }
        let mut changed = Vec::new();
        for (own, path) in lists {
            let added = additions(own.as_deref(), teams.as_deref(), hosts);
            if !added.is_empty() {
                rewrite(&path, |document| append(document, &added)).map_err(|error| unchangeable(&path, &error))?;
                changed.push(path);
            }
        }
        Ok(changed)
    }
}

fn allowed_in(file: &Path) -> Result<Option<Vec<HostRule>>, ConfigError> {
    Ok(load::File::read(file.to_owned())?.keys.network.allow)
}

/// What a file's list needs so that it allows these hosts too. It replaces the team's, so a new one starts as a copy of that.
fn additions(own: Option<&[HostRule]>, teams: Option<&[HostRule]>, hosts: &[HostRule]) -> Vec<HostRule> {
    let mut list = own.or(teams).unwrap_or_default().to_vec();
    let allowed = list.len();
    for host in hosts {
        if !list.contains(host) {
            list.push(host.clone());
        }
    }
    if list.len() == allowed { Vec::new() } else { list.split_off(own.map_or(0, <[_]>::len)) }
}

fn unchangeable(path: &Path, error: &io::Error) -> ConfigError {
    ConfigError::plain(
        format!("cannot change {}: {error}", path.display()),
        "check that you may write it, and that the disk has room",
    )
}

fn table<'a>(document: &'a mut DocumentMut, name: &str) -> &'a mut Item {
    if !document.contains_key(name) {
        // Comments at the end of the file stay above the new table.
        let mut table = Table::new();
        let closing = document.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        if !closing.is_empty() {
            table.decor_mut().set_prefix(format!("{closing}\n\n"));
            document.set_trailing("");
        }
        document.insert(name, Item::Table(table));
    }
    &mut document[name]
}

fn append(document: &mut DocumentMut, hosts: &[HostRule]) {
    // An empty list would hide the team's.
    if hosts.is_empty() {
        return;
    }
    let Some(list) = table(document, "network")["allow"].or_insert(value(Array::new())).as_array_mut() else { return };
    for host in hosts {
        let prefix = list.iter().last().and_then(|last| last.decor().prefix()?.as_str());
        let Some(indent) = prefix.and_then(|prefix| prefix.rsplit_once('\n')).map(|(_, indent)| indent.to_owned())
        else {
            list.push(host.to_string());
            continue;
        };
        // One host to a line. A comment after the last one stays on its line.
        let mut after_last = String::new();
        if let Some(last) = list.iter_mut().last() {
            after_last.push_str(last.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default());
            last.decor_mut().set_suffix("");
        }
        after_last.push_str(list.trailing().as_str().unwrap_or_default());
        let (remarks, closing_indent) = after_last.rsplit_once('\n').unwrap_or_default();
        list.push_formatted(Value::from(host.to_string()).decorated(format!("{remarks}\n{indent}"), ""));
        list.set_trailing(format!("\n{closing_indent}"));
        list.set_trailing_comma(true);
    }
}

/// Replaces the file whole or not at all. A link to it, its mode, its line ends and its byte order mark are kept.
fn rewrite(path: &Path, edit: impl FnOnce(&mut DocumentMut)) -> io::Result<()> {
    File::options().create(true).append(true).open(path)?;
    let path = fs::canonicalize(path)?;
    let text = fs::read_to_string(&path)?;
    let (mark, body) = text.split_at(if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    let mut document: DocumentMut = body.replace("\r\n", "\n").parse().map_err(io::Error::other)?;
    edit(&mut document);
    let line_end = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let mut draft = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    write!(draft, "{mark}{}", document.to_string().replace('\n', line_end))?;
    draft.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_host_added(text: &str) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        rewrite(file.path(), |document| append(document, &["new.org".to_owned().try_into().unwrap()])).unwrap();
        fs::read_to_string(&file).unwrap()
    }

    #[test]
    fn the_rest_of_the_file_stays_as_it_was_written() {
        for (before, after) in [
            ("", "[network]\nallow = [\"new.org\"]\n"),
            ("# one\n\n# two\n", "# one\n\n# two\n\n[network]\nallow = [\"new.org\"]\n"),
            ("network.allow = ['a'] # why\n", "network.allow = ['a', \"new.org\"] # why\n"),
            ("[network.forward]\n1 = 'a:1'\n", "[network]\nallow = [\"new.org\"]\n[network.forward]\n1 = 'a:1'\n"),
            (
                "\u{feff}[network]\r\nallow = [\r\n  'a', # é\r\n]\r\n",
                "\u{feff}[network]\r\nallow = [\r\n  'a', # é\r\n  \"new.org\",\r\n]\r\n",
            ),
            ("network.allow = [\n\t'a' # x\n]\n", "network.allow = [\n\t'a', # x\n\t\"new.org\",\n]\n"),
        ] {
            assert_eq!(with_host_added(before), after);
        }
    }
}
