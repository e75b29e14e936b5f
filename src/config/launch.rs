//! The part of an agent's settings that says what its container is given, and what it can reach.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hyper::Uri;
use serde_json::{Map, Value};
use toml::Spanned;

use super::extras::{self, CLAUDE_SETTINGS, SKILLS};
use super::layer::Mcp;
use super::load::{File, Files};
use super::secret::MAX_SECRET;
use super::shares::{BadShare, Guarded};
use super::source::{Source, read_text};
use super::values::Variable;
use super::{
    ConfigError, DEFAULT_IMAGE, Endpoint, GITHUB, HOME, KIT, LOCAL_HOSTS, Launch, Limits, MAX_FORWARDS, McpServer,
    Mount, Network, Remote, Repo, Secrets, WORKSPACE,
};

const DEFAULT_TOOLS: [&str; 9] = ["Bash", "Read", "Edit", "Write", "Glob", "Grep", "Agent", "Skill", "TaskStop"];

impl File {
    /// Each with whether it is writable.
    pub fn shares(&self, user_home: &Path) -> Vec<(PathBuf, bool)> {
        let mounts = self.keys.sandbox.mounts.iter().flatten().filter_map(|mount| split_mount(mount.get_ref()));
        let workspace = self.keys.sandbox.workspace.iter().map(|path| (path.get_ref().as_str(), WORKSPACE, true));
        workspace.chain(mounts).map(|(path, _, writable)| (self.source.resolve(path, user_home), writable)).collect()
    }

    pub fn secret_files(&self, user_home: &Path) -> impl Iterator<Item = (&Variable, PathBuf)> {
        self.keys.sandbox.secrets.iter().map(move |(name, path)| (name, self.source.resolve(path.get_ref(), user_home)))
    }

    fn token_for(&self, host: &str) -> Option<&'static str> {
        Remote::tokens(host).iter().copied().find(|name| self.has_secret(name))
    }

    fn has_secret(&self, name: &str) -> bool {
        self.keys.sandbox.secrets.contains_key(&Variable(name.to_owned()))
    }
}

impl Files<'_> {
    /// `folders` hold skills and Containerfiles. What a later one has comes on top.
    pub fn launch(&self, role: String, folders: &[PathBuf]) -> Result<Launch, ConfigError> {
        // These two are ways to say the same thing, so an agent's own choice of either replaces the team's.
        let chooser =
            self.both().filter(|file| file.keys.sandbox.workspace.is_some() || file.keys.sandbox.repo.is_some()).last();
        let workspace = chooser.and_then(|file| Some((file.keys.sandbox.workspace.as_ref()?, &file.source)));
        let mounts = self.find(|keys| &keys.sandbox.mounts);
        let mounts = mounts.iter().flat_map(|&(mounts, source)| mounts.iter().map(move |mount| (mount, source)));
        let repo = chooser.map_or(Ok(None), |file| self.repo(file))?;
        let git_token = self.git_token(repo.as_ref());
        // The team's set-up is for the team's repository.
        let has_own_place = self.team.keys.sandbox.repo.is_some()
            && chooser.is_some_and(|file| file.source.path != self.team.source.path);
        let setup =
            if has_own_place { self.agent.keys.sandbox.setup.as_ref() } else { self.get(|keys| &keys.sandbox.setup) };
        let mut secrets = self.secrets()?;
        if let Some(foreign) = self.foreign_token(repo.as_ref()) {
            secrets.0.remove(foreign);
        }
        if let Some(token) = git_token.and_then(|name| secrets.0.get(name).cloned()) {
            let where_gh_looks = if host_of(repo.as_ref()) == GITHUB { "GH_TOKEN" } else { "GH_ENTERPRISE_TOKEN" };
            secrets.0.entry(where_gh_looks.to_owned()).or_insert(token);
        }
        Ok(Launch {
            model: self.get(|keys| &keys.model).map_or("sonnet", |model| &model.0).to_owned(),
            tools: match self.get(|keys| &keys.tools) {
                Some(tools) => tools.iter().map(|tool| tool.0.clone()).collect(),
                None => DEFAULT_TOOLS.map(String::from).into(),
            },
            role,
            image: self.get(|keys| &keys.sandbox.image).map_or(DEFAULT_IMAGE, |image| &image.0).to_owned(),
            image_stamp: read_text(&self.home.image_stamp()).unwrap_or_default(),
            repo,
            git_token,
            setup: setup.filter(|command| !command.trim().is_empty()).cloned(),
            workspace: workspace.map(|(path, source)| self.shared(path.get_ref(), path, source)).transpose()?,
            mounts: mounts.map(|(mount, source)| self.mount(mount, source)).collect::<Result<_, _>>()?,
            env: self.both().flat_map(|file| variables(&file.keys.sandbox.env)).collect(),
            secrets,
            limits: Limits {
                memory_bytes: self.get(|keys| &keys.sandbox.memory).map_or(4 << 30, |size| size.0),
                cpus: self.get(|keys| &keys.sandbox.cpus).map(|cpus| cpus.0),
                pids: self.get(|keys| &keys.sandbox.pids).map_or(2_048, |pids| pids.get()),
            },
            servers: self.servers()?,
            skills: self.skills(folders)?,
            claude_settings: self.claude_settings(folders)?,
            recipes: folders
                .iter()
                .filter_map(|folder| extras::recipe(folder).transpose())
                .collect::<Result<_, _>>()?,
        })
    }

    pub fn network(&self, servers: &BTreeMap<String, McpServer>) -> Result<Network, ConfigError> {
        let mut rules = self.get(|keys| &keys.network.allow).cloned().unwrap_or_default();
        let forward = self.both().flat_map(|file| &file.keys.network.forward).map(|(port, to)| (port.0, to.clone()));
        let forward: BTreeMap<_, _> = forward.collect();
        // Naming a server is leave to reach it, unless its address is a port that is forwarded already.
        let is_forwarded = |to: &Endpoint| LOCAL_HOSTS.contains(&to.host()) && forward.contains_key(&to.port);
        rules.extend(servers.values().filter_map(|server| match server {
            McpServer::Url { url, .. } => Some(web_endpoint(url).filter(|to| !is_forwarded(to))?.exact_rule()),
            McpServer::Command { .. } => None,
        }));
        let network = Network::new(rules, forward)
            .map_err(|error| ConfigError::plain(format!("network.allow: {error}"), "use fewer wildcards"))?;
        if network.forward.len() > MAX_FORWARDS {
            return Err(ConfigError::plain(format!("at most {MAX_FORWARDS} ports can be forwarded"), "remove some"));
        }
        Ok(network)
    }

    pub fn servers(&self) -> Result<BTreeMap<String, McpServer>, ConfigError> {
        let written = self.both().flat_map(|file| file.keys.mcp.iter().map(|(name, mcp)| (name, mcp, &file.source)));
        let secrets: Vec<_> = self.both().flat_map(|file| file.keys.sandbox.secrets.keys()).collect();
        written.map(|(name, mcp, source)| Ok((name.0.clone(), server(mcp, source, &secrets)?))).collect()
    }

    /// In the order in which tables are merged.
    fn both(&self) -> impl Iterator<Item = &File> {
        [&self.team, &self.agent].into_iter()
    }

    fn repo(&self, File { source, keys }: &File) -> Result<Option<Repo>, ConfigError> {
        let Some(written) = &keys.sandbox.repo else { return Ok(None) };
        let refuse = |message: &str, help: &str| source.error(written.span(), message, help);
        if keys.sandbox.workspace.is_some() {
            return Err(refuse(
                "a repository is cloned into the private workspace, which `workspace` replaces",
                "remove one of the two",
            ));
        }
        let path = match Remote::parse(written.get_ref()) {
            Some(Ok(remote)) => return Ok(Some(Repo::Remote(remote))),
            // The line is not quoted, since it may hold a token.
            Some(Err(error)) => {
                return Err(ConfigError::plain(format!("{}: {error}", source.path.display()), "correct sandbox.repo"));
            }
            None => source.resolve(written.get_ref().trim_start_matches("file://"), &self.home.user),
        };
        // The files of a checkout stay out of sight, since git ignores some for a reason.
        let Some(git_folder) = Repo::git_folder(&path) else {
            return Err(refuse(
                "there is no git repository here",
                "give the top folder of a clone, and not of a linked worktree",
            ));
        };
        let git_folder = self.guarded().check(&git_folder).map_err(|error| refuse(&error.to_string(), error.help()))?;
        Ok(Some(Repo::Local { hub: self.home.hub_of(&git_folder), git_folder }))
    }

    /// A token of the team's is for the team's server, and does not follow an agent to another.
    fn git_token(&self, repo: Option<&Repo>) -> Option<&'static str> {
        let host = host_of(repo);
        self.agent.token_for(host).or_else(|| self.team.token_for(host).filter(|_| self.teams_host() == host))
    }

    /// The team's token, if `gh` would take it to GitHub from an agent that works elsewhere than the team.
    fn foreign_token(&self, repo: Option<&Repo>) -> Option<&'static str> {
        let teams = Some(self.teams_host()).filter(|host| host != GITHUB && host != host_of(repo))?;
        self.team.token_for(&teams).filter(|name| !self.agent.has_secret(name))
    }

    fn teams_host(&self) -> String {
        let remote = self.team.keys.sandbox.repo.as_ref().and_then(|written| Remote::parse(written.get_ref())?.ok());
        host_of(remote.map(Repo::Remote).as_ref()).to_owned()
    }

    fn secrets(&self) -> Result<Secrets, ConfigError> {
        let named = self
            .both()
            .flat_map(|file| file.secret_files(&self.home.user).map(move |(name, path)| (name, (path, file))));
        let read = |(name, (path, file)): (&Variable, (PathBuf, &File))| {
            let refuse =
                |message: String, help| file.source.error(file.keys.sandbox.secrets[name].span(), message, help);
            let exposure = self.guarded().check_secret(&path);
            exposure.map_err(|error| {
                refuse(error.to_string(), "keep the secret in a file of its own, outside any shared folder")
            })?;
            // Somebody may have written the value itself here, so this error does not quote the line.
            let text = read_text(&path).map_err(|error| {
                let message =
                    format!("{}: cannot read the file of the secret {}: {error}", file.source.path.display(), name.0);
                ConfigError::plain(message, "give the path of a file that holds the value, and not the value")
            })?;
            let value = text.trim_end_matches('\n');
            if value.is_empty() || value.len() > MAX_SECRET || value.contains('\0') {
                return Err(refuse(
                    format!("{} does not hold a secret", path.display()),
                    "save 1 byte to 64 KiB of text there",
                ));
            }
            Ok((name.0.clone(), value.to_owned()))
        };
        named.collect::<BTreeMap<_, _>>().into_iter().map(read).collect::<Result<_, _>>().map(Secrets)
    }

    fn skills(&self, folders: &[PathBuf]) -> Result<BTreeMap<String, PathBuf>, ConfigError> {
        let mut skills = BTreeMap::new();
        for folder in folders.iter().map(|folder| folder.join(SKILLS)) {
            let entries = extras::visible_entries(&folder).map_err(|error| ConfigError::unreadable(&folder, &error))?;
            for skill in entries.iter().filter(|entry| entry.is_dir()) {
                let name = skill.file_name().unwrap_or_default().to_string_lossy().into_owned();
                skills.insert(name, self.guarded().check(skill).map_err(|error| refused_extra(skill, &error))?);
            }
        }
        Ok(skills)
    }

    fn claude_settings(&self, folders: &[PathBuf]) -> Result<Option<String>, ConfigError> {
        let Some(path) = folders.iter().rev().map(|folder| folder.join(CLAUDE_SETTINGS)).find(|path| path.exists())
        else {
            return Ok(None);
        };
        // Claude Code would skip a broken file without a word.
        let Source { path, text } = Source::read(path)?;
        serde_json::from_str::<Map<String, Value>>(&text).map_err(|error| {
            ConfigError::plain(format!("{}: {error}", path.display()), "it must be one JSON object")
        })?;
        Ok(Some(text))
    }

    fn mount(&self, written: &Spanned<String>, source: &Source) -> Result<Mount, ConfigError> {
        let Some((outside, target, writable)) = split_mount(written.get_ref()) else {
            let help = format!(
                "write \"~/docs:/docs\" or \"~/docs:/docs:rw\"; /, /tmp, {WORKSPACE}, {HOME} and {KIT} are taken"
            );
            return Err(source.error(written.span(), "expected a path outside and a free absolute path inside", help));
        };
        Ok(Mount { source: self.shared(outside, written, source)?, target: target.to_owned(), writable })
    }

    fn shared(&self, path: &str, at: &Spanned<String>, source: &Source) -> Result<PathBuf, ConfigError> {
        let checked = self.guarded().check(&source.resolve(path, &self.home.user));
        checked.map_err(|error| source.error(at.span(), error.to_string(), error.help()))
    }

    pub fn refuse_shared_key(&self, key_file: &Path) -> Result<(), ConfigError> {
        // The default one is in the configuration folder, which no agent could ever be given.
        if self.get(|keys| &keys.api.key_file).is_none() {
            return Ok(());
        }
        self.guarded().require_unshared(key_file).map_err(|error| refused_extra(key_file, &error))
    }

    fn guarded(&self) -> &Guarded {
        self.guarded.get_or_init(|| Guarded::of_team(self.home, &self.team))
    }
}

fn host_of(repo: Option<&Repo>) -> &str {
    if let Some(Repo::Remote(remote)) = repo { remote.server.host() } else { GITHUB }
}

fn server(written: &Spanned<Mcp>, source: &Source, secrets: &[&Variable]) -> Result<McpServer, ConfigError> {
    let Mcp { command, env, url, headers } = written.get_ref();
    let is_argument =
        |name: &&&Variable| ['}', ':'].iter().any(|end| command.concat().contains(&format!("${{{}{end}", name.0)));
    if let Some(Variable(secret)) = secrets.iter().find(is_argument) {
        let message = format!("every user of this machine could read the secret {secret} in the server's arguments");
        return Err(source.error(
            written.span(),
            message,
            "the server inherits it as a variable; `env` can give it another name",
        ));
    }
    match url {
        None if !command.is_empty() && headers.is_empty() => {
            Ok(McpServer::Command { command: command.clone(), env: variables(env).collect() })
        }
        Some(url) if command.is_empty() && env.is_empty() => match web_endpoint(url.get_ref()) {
            Some(_) => Ok(McpServer::Url { url: url.get_ref().clone(), headers: headers.clone() }),
            None => Err(source.error(url.span(), "expected an http:// or https:// address", "correct it")),
        },
        None | Some(_) => {
            let help = "give `command = [\"program\", \"argument\"]` with any `env`, or `url` with any `headers`";
            Err(source.error(written.span(), "a server has either a command or a URL", help))
        }
    }
}

/// The path and the query are left out, since they may hold a `${VARIABLE}`.
fn web_endpoint(url: &str) -> Option<Endpoint> {
    let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| matches!(*scheme, "http" | "https"))?;
    Endpoint::of(&format!("{scheme}://{}", rest.split(['/', '?']).next()?).parse::<Uri>().ok()?)
}

fn variables(table: &BTreeMap<Variable, String>) -> impl Iterator<Item = (String, String)> {
    table.iter().map(|(variable, value)| (variable.0.clone(), value.clone()))
}

fn refused_extra(path: &Path, error: &BadShare) -> ConfigError {
    ConfigError::plain(format!("{}: {error}", path.display()), error.help())
}

/// The path outside, the path inside, and whether the agent may write.
fn split_mount(text: &str) -> Option<(&str, &str, bool)> {
    let (outside, target) = text.strip_suffix(":rw").or(text.strip_suffix(":ro")).unwrap_or(text).rsplit_once(':')?;
    let inside = Path::new(target);
    let is_taken =
        ["/", "/tmp", WORKSPACE, HOME].iter().any(|taken| inside == Path::new(taken)) || inside.starts_with(KIT);
    (inside.is_absolute() && !is_taken).then_some((outside, target, text.ends_with(":rw")))
}
