//! Puts an agent's settings together: its own file, then the team's, then the defaults.

use std::cell::OnceCell;
use std::env;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use toml::Spanned;

use super::extras::{self, BUILD, CLAUDE_SETTINGS, CONTAINERFILE, SKILLS};
use super::layer::Layer;
use super::shares::Guarded;
use super::source::Source;
use super::values::BaseUrl;
use super::{
    AgentConfig, Api, Budget, Charter, ConfigError, CycleAt, DeclaredChannel, Embeddings, Home, Launch, Mount, Nudge,
    Policy, Prices, Roster, Schedule, Team, habit_files,
};
use crate::event::Usd;
use crate::habits::{HabitSet, Pattern, PatternSet};
use crate::message::{Channel, May, Name};

const MEMORY_TOOLS: [&str; 2] = ["mcp__verger__remember", "mcp__verger__recall"];
const ORIGIN: &str = "/origin";
const MINUTE: Duration = Duration::from_secs(60);

pub(super) struct File {
    pub source: Source,
    pub keys: Layer,
}

impl File {
    pub fn read(path: PathBuf) -> Result<Self, ConfigError> {
        let source = Source::read(path)?;
        Ok(Self { keys: source.parse()?, source })
    }
}

pub(super) struct Files<'a> {
    pub home: &'a Home,
    pub agent: File,
    pub team: File,
    /// Read only if this agent shares a folder.
    pub guarded: OnceCell<Guarded>,
}

/// What a change to an agent's settings can come from. None of it need exist.
#[derive(Debug, Default)]
pub struct Sources {
    pub files: Vec<PathBuf>,
    /// Folders in which any new entry is a change.
    pub folders: Vec<PathBuf>,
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
        let declared = files.team.keys.channels.iter().map(|(name, channel)| (name.get_ref().clone(), channel.clone()));
        let channels = [(Channel::team(), DeclaredChannel::default())].into_iter().chain(declared).collect();
        let has_team_cap = files.team.keys.budget.team_daily_usd.is_some();
        let store = self.store.clone().or_else(|| files.team.keys.store.clone().map(Spanned::into_inner));
        Ok(Team {
            roster: Roster { me, agents: self.agents(), channels, has_team_cap },
            store,
            board: files.has_board(),
            api: files.api(),
        })
    }

    pub fn load_agent(&self, name: &Name) -> Result<AgentConfig, ConfigError> {
        // A missing file would read as an empty one, and put a running agent back on the defaults.
        let path = self.agent_file(name);
        fs::metadata(&path).map_err(|error| ConfigError::unreadable(&path, &error))?;
        let files = Files { agent: File::read(path)?, ..Files::of_team(self)? };
        files.refuse_team_keys()?;
        let api = files.api();
        files.refuse_shared_key(&api.key_file)?;
        let own_prices = files.team.keys.prices.iter().map(|(model, price)| (model.get_ref().clone(), *price));
        let mut launch = files.launch(Source::read(self.role_file(name))?.text, &self.folders_of(name))?;
        // An instance has a workspace of its own, and can only read its agent's.
        if let Some(source) = launch.workspace.take_if(|_| name.is_instance()) {
            launch.mounts.push(Mount { source, target: ORIGIN.to_owned(), writable: false });
            launch.setup = None;
        }
        Ok(AgentConfig {
            launch,
            charter: Charter { roles: self.roles_on_offer(name)?, ..files.charter(name) },
            embeddings: files.embeddings()?,
            policy: files.policy(name)?,
            budget: Budget {
                daily: files.get(|keys| &keys.budget.daily_usd).copied().unwrap_or(Usd(20_000_000)),
                team_daily: files.get(|keys| &keys.budget.team_daily_usd).map(|amount| *amount.get_ref()),
            },
            prices: Prices::shipped_with(own_prices)?,
            api,
        })
    }

    /// `None` also while the file has a mistake.
    pub fn team_cap(&self) -> Option<Usd> {
        File::read(self.team_file()).ok()?.keys.budget.team_daily_usd.map(Spanned::into_inner)
    }

    /// What a new agent would be launched with.
    pub fn default_launch(&self) -> Result<Launch, ConfigError> {
        Files::of_team(self)?.launch(String::new(), &[])
    }

    /// For an agent whose files are on another host, it is the team's.
    pub fn policy_or_default(&self, name: &Name) -> Result<Policy, ConfigError> {
        Files { agent: File::read(self.agent_file(name))?, ..Files::of_team(self)? }.policy(name)
    }

    /// Those that every agent has.
    pub fn team_habits(&self) -> Result<HabitSet, ConfigError> {
        habit_files::load(&[self.config.join("habits")])
    }

    pub fn sources_of(&self, name: &Name) -> Sources {
        let mut sources = self.settings_of(name);
        sources.files.push(self.image_stamp());
        for file in [self.team_file(), self.agent_file(name)].into_iter().flat_map(File::read) {
            sources.files.extend(file.secret_files(&self.user).map(|(_, path)| path));
        }
        for folder in self.folders_of(name) {
            let built_from = extras::build_files(&folder.join(BUILD)).unwrap_or_default();
            sources.folders.extend(built_from.into_iter().map(|file| file.path).filter(|path| path.is_dir()));
            sources.folders.push(folder.join(SKILLS));
        }
        sources
    }

    /// The part of those that decides what an agent may do.
    pub(super) fn settings_of(&self, name: &Name) -> Sources {
        let mut files = vec![self.team_file(), self.agent_file(name), self.role_file(name)];
        let mut folders = Vec::from(self.habit_folders(name));
        files.extend(folders.iter().flat_map(|folder| habit_files::list(folder).unwrap_or_default()));
        folders.push(self.roles_folder(name));
        files.extend(self.role_offers(name).unwrap_or_default());
        for folder in self.folders_of(name) {
            files.extend([CONTAINERFILE, CLAUDE_SETTINGS].map(|file| folder.join(file)));
            folders.push(folder.join(BUILD));
        }
        Sources { files, folders }
    }
}

impl<'a> Files<'a> {
    /// As for an agent whose own file is empty.
    fn of_team(home: &'a Home) -> Result<Self, ConfigError> {
        let agent = File { source: Source { path: PathBuf::new(), text: String::new() }, keys: Layer::default() };
        Ok(Self { home, agent, team: File::read(home.team_file())?, guarded: OnceCell::new() })
    }

    pub fn find<T>(&self, key: impl Fn(&Layer) -> &Option<T>) -> Option<(&T, &Source)> {
        [&self.agent, &self.team].into_iter().find_map(|file| Some((key(&file.keys).as_ref()?, &file.source)))
    }

    pub fn get<T>(&self, key: impl Fn(&Layer) -> &Option<T>) -> Option<&T> {
        self.find(key).map(|(value, _)| value)
    }

    fn refuse_team_keys(&self) -> Result<(), ConfigError> {
        let keys = &self.agent.keys;
        let misplaced = [
            ("me", keys.me.as_ref().map(Spanned::span)),
            ("store", keys.store.as_ref().map(Spanned::span)),
            ("board", keys.board.as_ref().map(Spanned::span)),
            ("notify", keys.notify.as_ref().map(Spanned::span)),
            ("channels", keys.channels.keys().next().map(Spanned::span)),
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
            key_file: key_file.unwrap_or_else(|| self.home.default_key_file()),
            server_tools: self.get(|keys| &keys.api.server_tools).copied().unwrap_or(false),
        }
    }

    fn embeddings(&self) -> Result<Option<Embeddings>, ConfigError> {
        let Some((written, source)) = self.find(|keys| &keys.memory.embeddings) else { return Ok(None) };
        let url = written.url.get_ref().trim_end_matches('/').trim_end_matches("/embeddings").to_owned();
        BaseUrl::try_from(url.clone()).map_err(|error| {
            source.error(written.url.span(), error.to_string(), "Ollama's is http://127.0.0.1:11434/v1")
        })?;
        let key_file = written.key_file.as_ref().map(|path| source.resolve(path, &self.home.user));
        key_file.iter().try_for_each(|file| self.refuse_shared_key(file))?;
        Ok(Some(Embeddings { url, model: written.model.0.clone(), key_file }))
    }

    fn charter(&self, name: &Name) -> Charter {
        let usual = May::default();
        let may = May {
            write: self.get(|keys| &keys.may.write).cloned().unwrap_or(usual.write),
            interrupt: self.get(|keys| &keys.may.interrupt).cloned().unwrap_or(usual.interrupt),
            read: self.get(|keys| &keys.may.read).cloned().unwrap_or(usual.read),
            start: self.get(|keys| &keys.may.start).cloned().unwrap_or(usual.start),
        };
        let schedules = self.get(|keys| &keys.schedule).filter(|_| !name.is_instance()).cloned().unwrap_or_default();
        Charter {
            may,
            schedules: Schedule::with_distinct_keys(schedules),
            roles: Vec::new(),
            board: self.has_board(),
            raises_alerts: !self.notify().is_empty(),
        }
    }

    /// A program that is given by a path is found from the file.
    fn notify(&self) -> Vec<String> {
        let mut command = self.team.keys.notify.clone().map(Spanned::into_inner).unwrap_or_default();
        if let Some(program) = command.first_mut().filter(|program| program.contains('/')) {
            *program = self.team.source.resolve(program, &self.home.user).to_string_lossy().into_owned();
        }
        command
    }

    fn has_board(&self) -> bool {
        self.team.keys.board.as_ref().is_some_and(|board| *board.get_ref())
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
        let servers = self.servers()?;
        Ok(Policy {
            name: name.clone(),
            notify: self.notify(),
            cycle_at: self.get(|keys| &keys.session.cycle_at).map_or(CycleAt::Default, |threshold| threshold.0),
            sleep_after: self.get(|keys| &keys.session.sleep_after).map_or(Some(5 * MINUTE), |pause| pause.0),
            stall_after,
            resume: self.get(|keys| &keys.session.resume).copied().unwrap_or(true),
            nudge: self.nudge()?,
            approve: PatternSet::new(vec![self.get(|keys| &keys.approve).cloned().unwrap_or_default()])
                .map_err(|error| ConfigError::plain(format!("approve: {error}"), "simplify the patterns"))?,
            habits: habit_files::load(&self.home.habit_folders(name))?,
            network: self.network(&servers)?,
            servers: servers.into_keys().collect(),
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
