//! Puts an agent's settings together: its own file, then the team's, then the defaults.

use std::cell::OnceCell;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toml::Spanned;

use super::layer::Layer;
use super::source::Source;
use super::{
    AgentConfig, Api, Budget, ConfigError, CycleAt, DEFAULT_IMAGE, HOME, Home, Launch, Limits, Mount, Nudge, Policy,
    Prices, Team, WORKSPACE, habit_files, shares,
};
use crate::event::Usd;
use crate::habits::{Pattern, PatternSet};
use crate::message::Name;

const DEFAULT_TOOLS: [&str; 9] = ["Bash", "Read", "Edit", "Write", "Glob", "Grep", "Agent", "Skill", "TaskStop"];
const MEMORY_TOOLS: [&str; 2] = ["mcp__verger__remember", "mcp__verger__recall"];
const MINUTE: Duration = Duration::from_secs(60);

struct File {
    source: Source,
    keys: Layer,
}

impl File {
    fn read(path: PathBuf) -> Result<Self, ConfigError> {
        let source = Source::read(path)?;
        Ok(Self { keys: source.parse()?, source })
    }

    fn writable_shares(&self, user_home: &Path) -> Vec<PathBuf> {
        let mounts = self.keys.sandbox.mounts.iter().flatten().filter_map(|mount| split_mount(mount.get_ref()));
        let mounts = mounts.filter_map(|(outside, _, writable)| writable.then_some(outside));
        let workspace = self.keys.sandbox.workspace.iter().map(|path| path.get_ref().as_str());
        workspace.chain(mounts).map(|path| self.source.resolve(path, user_home)).collect()
    }
}

struct Files<'a> {
    home: &'a Home,
    agent: File,
    team: File,
    /// The user's folders that any agent can write. Read only if this one shares a folder.
    writable: OnceCell<Vec<PathBuf>>,
}

impl Home {
    pub fn load_team(&self) -> Result<Team, ConfigError> {
        let files = Files::of_team(self)?;
        let login = || ["USER", "LOGNAME"].iter().find_map(|variable| Name::try_from(env::var(variable).ok()?).ok());
        let me = files.team.keys.me.clone().map(Spanned::into_inner).or_else(login);
        let help = format!("set `me = \"NAME\"` in {}", self.team_file().display());
        let me = me.ok_or_else(|| ConfigError::plain("cannot tell your name from USER", &help))?;
        if self.agent_file(&me).exists() {
            return Err(ConfigError::plain(format!("`{me}` is both your name and an agent's"), help));
        }
        Ok(Team { me, api: files.api() })
    }

    pub fn load_agent(&self, name: &Name) -> Result<AgentConfig, ConfigError> {
        // A missing file would read as an empty one, and put a running agent back on the defaults.
        let path = self.agent_file(name);
        fs::metadata(&path).map_err(|error| ConfigError::unreadable(&path, &error))?;
        let files = Files { agent: File::read(path)?, ..Files::of_team(self)? };
        files.refuse_team_keys()?;
        let api = files.api();
        let own_prices = files.team.keys.prices.iter().map(|(model, price)| (model.get_ref().clone(), *price));
        Ok(AgentConfig {
            launch: files.launch(Source::read(self.role_file(name))?.text)?,
            policy: files.policy(name)?,
            budget: Budget {
                daily: files.get(|keys| &keys.budget.daily_usd).copied().unwrap_or(Usd(20_000_000)),
                team_daily: files.get(|keys| &keys.budget.team_daily_usd).map(|amount| *amount.get_ref()),
            },
            prices: Prices::shipped_with(own_prices)?,
            api,
        })
    }

    /// What a new agent would be launched with.
    pub fn default_launch(&self) -> Result<Launch, ConfigError> {
        Files::of_team(self)?.launch(String::new())
    }

    /// The files that an agent's settings are read from, or would be if they existed.
    pub fn files_of(&self, name: &Name) -> Vec<PathBuf> {
        let habits =
            self.habit_folders(name).into_iter().flat_map(|folder| habit_files::list(&folder).unwrap_or_default());
        [self.team_file(), self.agent_file(name), self.role_file(name)].into_iter().chain(habits).collect()
    }
}

impl<'a> Files<'a> {
    /// As for an agent whose own file is empty.
    fn of_team(home: &'a Home) -> Result<Self, ConfigError> {
        let agent = File { source: Source { path: PathBuf::new(), text: String::new() }, keys: Layer::default() };
        Ok(Self { home, agent, team: File::read(home.team_file())?, writable: OnceCell::new() })
    }

    fn find<T>(&self, key: impl Fn(&Layer) -> &Option<T>) -> Option<(&T, &Source)> {
        [&self.agent, &self.team].into_iter().find_map(|file| Some((key(&file.keys).as_ref()?, &file.source)))
    }

    fn get<T>(&self, key: impl Fn(&Layer) -> &Option<T>) -> Option<&T> {
        self.find(key).map(|(value, _)| value)
    }

    fn refuse_team_keys(&self) -> Result<(), ConfigError> {
        let keys = &self.agent.keys;
        let misplaced = [
            ("me", keys.me.as_ref().map(Spanned::span)),
            ("prices", keys.prices.keys().next().map(Spanned::span)),
            ("team_daily_usd", keys.budget.team_daily_usd.as_ref().map(Spanned::span)),
        ];
        misplaced.into_iter().find_map(|(key, span)| Some((key, span?))).map_or(Ok(()), |(key, span)| {
            let help = format!("move it to {}", self.team.source.path.display());
            Err(self.agent.source.error(span, format!("`{key}` is the whole team's"), help))
        })
    }

    fn api(&self) -> Api {
        let key_file = self.find(|keys| &keys.api.key_file).map(|(path, source)| source.resolve(path, &self.home.user));
        Api {
            base_url: self.get(|keys| &keys.api.base_url).map_or("https://api.anthropic.com", |url| &url.0).to_owned(),
            key_file: key_file.unwrap_or_else(|| self.home.config.join("api-key")),
            server_tools: self.get(|keys| &keys.api.server_tools).copied().unwrap_or(false),
        }
    }

    fn launch(&self, role: String) -> Result<Launch, ConfigError> {
        let workspace = self.find(|keys| &keys.sandbox.workspace);
        let mounts = self.find(|keys| &keys.sandbox.mounts);
        let mounts = mounts.iter().flat_map(|&(mounts, source)| mounts.iter().map(move |mount| (mount, source)));
        let env = self.team.keys.sandbox.env.iter().chain(&self.agent.keys.sandbox.env);
        Ok(Launch {
            model: self.get(|keys| &keys.model).map_or("sonnet", |model| &model.0).to_owned(),
            tools: match self.get(|keys| &keys.tools) {
                Some(tools) => tools.iter().map(|tool| tool.0.clone()).collect(),
                None => DEFAULT_TOOLS.map(String::from).into(),
            },
            role,
            image: self.get(|keys| &keys.sandbox.image).map_or(DEFAULT_IMAGE, |image| &image.0).to_owned(),
            workspace: workspace.map(|(path, source)| self.shared(path.get_ref(), path, source)).transpose()?,
            mounts: mounts.map(|(mount, source)| self.mount(mount, source)).collect::<Result<_, _>>()?,
            env: env.map(|(variable, value)| (variable.0.clone(), value.clone())).collect(),
            limits: Limits {
                memory_bytes: self.get(|keys| &keys.sandbox.memory).map_or(4 << 30, |size| size.0),
                cpus: self.get(|keys| &keys.sandbox.cpus).map(|cpus| cpus.0),
                pids: self.get(|keys| &keys.sandbox.pids).map_or(2_048, |pids| pids.get()),
            },
        })
    }

    fn mount(&self, written: &Spanned<String>, source: &Source) -> Result<Mount, ConfigError> {
        let Some((outside, target, writable)) = split_mount(written.get_ref()) else {
            let help =
                format!("write \"~/docs:/docs\" or \"~/docs:/docs:rw\"; /, /tmp, {WORKSPACE} and {HOME} are taken");
            return Err(source.error(written.span(), "expected a path outside and a free absolute path inside", help));
        };
        Ok(Mount { source: self.shared(outside, written, source)?, target: target.to_owned(), writable })
    }

    fn shared(&self, path: &str, at: &Spanned<String>, source: &Source) -> Result<PathBuf, ConfigError> {
        let writable = self.writable.get_or_init(|| {
            // Another agent's broken file is that agent's error, and not this one's.
            let others: Vec<_> =
                self.home.agents().iter().flat_map(|name| File::read(self.home.agent_file(name))).collect();
            others.iter().chain([&self.team]).flat_map(|file| file.writable_shares(&self.home.user)).collect()
        });
        shares::check(self.home, &source.resolve(path, &self.home.user), &self.api().key_file, writable)
            .map_err(|error| source.error(at.span(), error.to_string(), error.help()))
    }

    fn policy(&self, name: &Name) -> Result<Policy, ConfigError> {
        let stall_after = match self.find(|keys| &keys.session.stall_after) {
            Some((pause, source)) if pause.get_ref().0.is_some_and(|pause| pause < Duration::from_secs(1)) => {
                return Err(source.error(pause.span(), "every turn would count as stalled", "give it 1s or more"));
            }
            Some((pause, _)) => pause.get_ref().0,
            // Just past Claude Code's own five-minute limit on a silent stream.
            None => Some(6 * MINUTE),
        };
        Ok(Policy {
            cycle_at: self.get(|keys| &keys.session.cycle_at).map_or(CycleAt::Default, |threshold| threshold.0),
            sleep_after: self.get(|keys| &keys.session.sleep_after).map_or(Some(5 * MINUTE), |pause| pause.0),
            stall_after,
            resume: self.get(|keys| &keys.session.resume).copied().unwrap_or(true),
            nudge: self.nudge()?,
            habits: habit_files::load(&self.home.habit_folders(name))?,
        })
    }

    fn nudge(&self) -> Result<Nudge, ConfigError> {
        let patterns = match self.get(|keys| &keys.nudge.tool_patterns) {
            Some(patterns) => Ok(patterns.clone()),
            None => MEMORY_TOOLS.map(|tool| Pattern::try_from(tool.to_owned())).into_iter().collect(),
        };
        let tools = patterns.and_then(|patterns| PatternSet::new(vec![patterns]));
        let after = self.get(|keys| &keys.nudge.after).map_or(Some(15 * MINUTE), |pause| pause.0);
        Ok(Nudge {
            tools: tools
                .map_err(|error| ConfigError::plain(format!("nudge.tool_patterns: {error}"), "simplify them"))?,
            // Whoever writes `after = "off"` and nothing else wants no nudges.
            after_tool_calls: self.get(|keys| &keys.nudge.after_tool_calls).map_or(after.map(|_| 40), |count| count.0),
            after,
            text: self.get(|keys| &keys.nudge.text).map(|text| text.0.clone()),
        })
    }
}

/// The path outside, the path inside, and whether the agent may write.
fn split_mount(text: &str) -> Option<(&str, &str, bool)> {
    let (outside, target) = text.strip_suffix(":rw").or(text.strip_suffix(":ro")).unwrap_or(text).rsplit_once(':')?;
    let is_taken = ["/", "/tmp", WORKSPACE, HOME].iter().any(|taken| Path::new(target) == Path::new(taken));
    (target.starts_with('/') && !is_taken).then_some((outside, target, text.ends_with(":rw")))
}
