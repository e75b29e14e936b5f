//! A team in a scratch home, driven through the real binary, with a scripted model.
#![allow(dead_code, clippy::unwrap_used, reason = "each program uses its own part, and fails by panicking")]

pub mod browser;
pub mod cache;
pub mod database;
pub mod github;
pub mod postgres;
pub mod terminal;
pub mod tls;
pub mod web;

use std::cell::RefCell;
use std::env;
use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::thread::{panicking, sleep};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use verger::config::Home;
use verger::message::Name;
use verger::scripted::{Model, Reply, Request};
use verger::store::{Doorbell, Store};

use self::database::Database;

pub const KEY: &str = "made-up-key-7f3a";
/// The default image with `tests/e2e/Containerfile` on top.
pub const TEST_IMAGE: &str = "sandbox.image = \"localhost/verger-test\"";
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn binary() -> PathBuf {
    env::var_os("VERGER_BINARY").map_or_else(|| env!("CARGO_BIN_EXE_verger").into(), PathBuf::from)
}

pub struct Team {
    pub model: Model,
    pub home: Home,
    /// Given to every command.
    pub env: Vec<(&'static str, PathBuf)>,
    pub scratch: TempDir,
    /// The address of its store, if that is on PostgreSQL.
    pub store: Option<String>,
    pub database: Option<Database>,
    /// Words that go before every command.
    pub wrapper: Vec<String>,
    /// Requests that came while another agent's was awaited.
    set_by: RefCell<Vec<Request>>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Team {
    /// On whichever store the suite is run against.
    pub fn new() -> Self {
        Database::if_wanted().map_or_else(Self::on_sqlite, Self::on_postgres)
    }

    pub fn on_postgres(database: Database) -> Self {
        let mut team = Self::on_sqlite();
        team.use_store(database.url());
        team.database = Some(database);
        team
    }

    pub fn use_store(&mut self, url: String) {
        self.store = Some(url);
        self.configure("");
        self.ok(&["store", "init"]);
    }

    /// Its home has a space and an accent, and is too long for a socket's address. Its Podman service
    /// is its own, so a test may kill it.
    pub fn on_sqlite() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join(format!("my équipe {}", "x".repeat(90)));
        let env = vec![("VERGER_HOME", root.clone()), ("VERGER_PODMAN_SOCKET", scratch.path().join("podman.sock"))];
        let team = Self {
            model: Model::start().unwrap(),
            home: Home::at(&root, scratch.path().into()),
            env,
            scratch,
            store: None,
            database: None,
            wrapper: Vec::new(),
            set_by: RefCell::default(),
        };
        team.configure("");
        team.write("api-key", &format!("{KEY}\n"));
        team
    }

    /// A team with one agent, `dev`, started.
    pub fn running(settings: &str) -> Self {
        let team = Self::new();
        team.agent("dev", settings);
        team.ok(&["start", "dev"]);
        team
    }

    /// A team of these agents with their settings, started.
    pub fn of(agents: &[(&str, &str)]) -> Self {
        let team = Self::new();
        agents.iter().for_each(|(name, settings)| team.agent(name, settings));
        team.ok(&["start", "--all"]);
        team
    }

    pub fn configure(&self, settings: &str) {
        let store = self.store.as_ref().map(|url| format!("store = {url:?}\n")).unwrap_or_default();
        self.write("verger.toml", &format!("{store}me = \"ada\"\napi.base_url = \"{}\"\n{settings}", self.model.url()));
    }

    pub fn agent(&self, name: &str, settings: &str) {
        self.write(&format!("agents/{name}/agent.toml"), settings);
        if self.store.is_some() {
            // Some tests' settings are wrong on purpose.
            self.run(&["store", "add", name]);
        }
    }

    /// The real store code, as `ada`.
    pub fn open_store(&self, doorbell: Doorbell) -> Store {
        let team = self.home.load_team().unwrap();
        Store::open(&self.home.access(&team, &team.roster.me), team.roster.me.clone(), doorbell).unwrap()
    }

    /// Fills the store, faster than the commands could.
    pub fn run_sql(&self, sql: &str) {
        match &self.database {
            Some(database) => drop(database.as_superuser(&format!("{sql}; ANALYZE"))),
            None => rusqlite::Connection::open(self.home.store_file())
                .unwrap()
                .execute_batch(&format!("BEGIN; {sql}; COMMIT"))
                .unwrap(),
        }
    }

    pub fn lease(&self, agent: &str) -> Store {
        let agent = Name::agent(agent).unwrap();
        Store::lease(&self.home.access(&self.home.load_team().unwrap(), &agent), agent, Box::new(|_| None)).unwrap()
    }

    /// Saves a file in the home as an editor does, by renaming.
    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let (path, draft) = (self.home.config.join(path), self.scratch.path().join("draft"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, text).unwrap();
        fs::rename(draft, &path).unwrap();
        path
    }

    pub fn workspace(&self, agent: &str) -> PathBuf {
        let workspace = self.home.private_workspace(&Name::agent(agent).unwrap());
        Home::make_private(&workspace).unwrap();
        workspace
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut words = self.wrapper.iter().map(Path::new).chain([program.as_ref()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        let inherited = ["PATH", "HOME", "USER", "XDG_RUNTIME_DIR", "VERGER_BASE_IMAGE", "http_proxy", "https_proxy"];
        command.env_clear().envs(inherited.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.envs(self.env.clone()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs on the host, in the scratch folder.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let ran = Ran::from(self.program("sh").args(["-ec", script]).current_dir(&self.scratch).output().unwrap());
        assert_eq!(ran.code, 0, "{ran:#?}");
        ran.stdout
    }

    /// A clone with one commit, in which add.sh subtracts.
    pub fn make_repository(&self, folder: &Path) {
        self.shell(&format!(
            "git init -qb main {folder:?} && cd {folder:?} && echo 'echo $(($1 - $2))' >add.sh && echo MARK-rules >CLAUDE.md
             git add . && git -c user.name=ada -c user.email=ada@example.com commit -qm 'Add add.sh'"
        ));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(binary());
        command.args(arguments);
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // verger stops reading at its limit.
        let _ = child.stdin.take().unwrap().write_all(input);
        finish(child)
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "verger {arguments:?}: {ran:#?}");
        ran.stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Sends to `dev`, and gives the message's id.
    #[track_caller]
    pub fn send(&self, text: &str) -> String {
        self.ok(&["send", "dev", text]).trim().to_owned()
    }

    #[track_caller]
    pub fn request(&self) -> Request {
        self.model.next(PATIENCE).expect("the model got no request")
    }

    /// The agent's next request, whatever the others do meanwhile.
    #[track_caller]
    pub fn request_of(&self, agent: &str) -> Request {
        let mut set_by = self.set_by.borrow_mut();
        loop {
            if let Some(place) = set_by.iter().position(|request| request.is_from(agent)) {
                return set_by.remove(place);
            }
            set_by.push(self.request());
        }
    }

    /// Has the agent make one of verger's calls and end its turn. Gives the call's result.
    #[track_caller]
    pub fn call_and_rest(&self, agent: &str, request: &Request, tool: &str, arguments: Value) -> String {
        request.reply(Reply::verger(tool, arguments));
        let result = self.request_of(agent);
        result.reply(Reply::text("Done."));
        result.news()
    }

    /// Sends to `dev`, and gives the request that the message causes.
    #[track_caller]
    pub fn ask(&self, text: &str) -> Request {
        self.send(text);
        self.request()
    }

    /// Answers a request, and gives the next one.
    #[track_caller]
    pub fn step(&self, request: &Request, reply: Reply) -> Request {
        request.reply(reply);
        self.request()
    }

    /// Ends the turn, and waits until `dev`'s daemon knows.
    #[track_caller]
    pub fn end_turn(&self, request: &Request) {
        request.reply(Reply::text("Done."));
        self.await_status(|status| status["state"] == "idle" || status["state"] == "asleep");
    }

    /// The same, for a turn after which it is in this state.
    #[track_caller]
    pub fn end_turn_with(&self, request: &Request, state: &str) {
        request.reply(Reply::text("Done."));
        self.await_state(state);
    }

    /// What a command prints when `dev` runs it, in a turn of its own.
    #[track_caller]
    pub fn inside(&self, command: &str) -> String {
        let result = self.step(&self.ask("Run this."), Reply::bash(command));
        self.end_turn(&result);
        result.news()
    }

    #[track_caller]
    pub fn assert_no_request(&self, millis: u64) {
        let request = self.set_by.borrow_mut().pop().or_else(|| self.model.next(Duration::from_millis(millis)));
        assert_eq!(request.map(|request| request.news()), None, "the model got a request");
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.json(&["status", "dev"])
    }

    #[track_caller]
    pub fn await_status(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(|| Some(self.status()).filter(&wanted))
    }

    #[track_caller]
    pub fn await_state(&self, state: &str) -> Value {
        self.await_status(|status| status["state"] == state)
    }

    /// The entries of `dev`'s history that are of this kind.
    pub fn history(&self, kind: &str) -> Vec<Value> {
        let entries = self.ok(&["logs", "dev", "--json", "-n", "100000"]);
        entries.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).filter(|e| e["kind"] == kind).collect()
    }

    /// Saves a file, and waits until `dev`'s daemon has read it.
    #[track_caller]
    pub fn edit(&self, path: &str, text: &str) {
        let before = self.history("reloaded").len();
        self.write(path, text);
        eventually(|| (self.history("reloaded").len() > before).then_some(()));
    }

    pub fn container(&self, agent: &str) -> String {
        self.home.container_name(&Name::agent(agent).unwrap())
    }

    pub fn has_container(&self, agent: &str) -> bool {
        podman(&["container", "exists", &self.container(agent)]).code == 0
    }

    pub fn pid(&self, victim: Victim) -> Option<Pid> {
        let init =
            || podman(&["inspect", "--format={{.State.Pid}}", &self.container("dev")]).stdout.trim().parse().ok();
        let child = |pid: i32| fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok();
        match victim {
            Victim::Daemon => Pid::from_raw(self.status()["pid"].as_i64()? as i32),
            Victim::Container => Pid::from_raw(init()?),
            Victim::ClaudeCode => Pid::from_raw(child(init()?)?.split(' ').next()?.parse().ok()?),
            Victim::PodmanService => {
                let socket = UnixStream::connect(self.scratch.path().join("podman.sock")).ok()?;
                Some(rustix::net::sockopt::socket_peercred(socket).ok()?.pid)
            }
        }
    }

    /// `kill -9`. Says whether there was such a process.
    pub fn kill(&self, victim: Victim) -> bool {
        self.pid(victim).is_some_and(|pid| kill_process(pid, Signal::KILL).is_ok())
    }

    /// Kills `dev`'s daemon, and starts another.
    #[track_caller]
    pub fn crash_daemon(&self) {
        assert!(self.kill(Victim::Daemon));
        self.await_status(|status| status["pid"].is_null());
        self.ok(&["start", "dev"]);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Victim {
    Daemon,
    Container,
    ClaudeCode,
    PodmanService,
}

impl Drop for Team {
    fn drop(&mut self) {
        if panicking() {
            eprintln!("{}{}", self.run(&["status"]).stdout, self.run(&["logs", "dev", "-n", "60"]).stdout);
        }
        self.configure("");
        self.run(&["stop", "--all"]);
        self.kill(Victim::PodmanService);
    }
}

pub fn podman(arguments: &[&str]) -> Ran {
    Command::new("podman").args(arguments).output().unwrap().into()
}

pub fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

#[track_caller]
pub fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "it never came about");
        sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{:.4000}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{:.4000}", text.as_ref());
}

/// Each part stands in the text exactly once, in this order.
#[track_caller]
pub fn assert_once_in_order(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    let mut found: Vec<_> = parts.iter().flat_map(|part| text.match_indices(part)).collect();
    found.sort_unstable();
    assert_eq!(found.into_iter().map(|(_, part)| part).collect::<Vec<_>>(), parts, "in:\n{text:.6000}");
}
