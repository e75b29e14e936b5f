//! `verger demo`: one job, in a home that is thrown away.

mod alone;
mod script;
mod team;

use std::env;
use std::fs;
use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};

use self::script::Play;
use super::error::{CliError, Result};
use super::new::obtain_key;
use super::open_store;
use super::output::print;
use super::running::{await_ready, ensure_image, refuse_root, sweep_on};
use crate::config::{ApiKey, DEFAULT_IMAGE, Home, KeyError, SOCKET_VARIABLE, STORE_VARIABLE};
use crate::daemon::git;
use crate::event::{Activity, Order, State};
use crate::message::{Draft, Name, Owes, Voice};
use crate::sandbox::Engine;
use crate::scripted::Model;
use crate::store::{Entry, Store};
use crate::view::{AgentView, DIM, Line, STRONG, entry_lines};

const PATIENCE: Duration = Duration::from_secs(20 * 60);
const REFRESH: Duration = Duration::from_millis(50);

pub fn run(own_home: &Home, as_team: bool, live: bool, has_page: bool) -> Result {
    refuse_root()?;
    let play = if as_team { team::play() } else { alone::play() };
    let model = if live {
        let api = own_home.load_team()?.api;
        let key = match ApiKey::read(&api.key_file) {
            Err(missing @ KeyError::Missing(_)) => obtain_key()?.ok_or(missing)?,
            stored => stored?,
        };
        print(Line::styled(
            STRONG,
            format!("The model is the real one, at {}. The budget is $1 an agent.", api.base_url),
        ))?;
        Some((api.base_url, key))
    } else {
        print(Line::styled(STRONG, "The model is scripted: no key is needed and nothing is spent."))?;
        print("Claude Code, its container and the commands in it are real. `verger demo --live` uses the real model.")?;
        None
    };
    ensure_image(own_home, DEFAULT_IMAGE)?;
    // So small a job never fills a real context, so the cycle is asked for.
    stage(
        own_home,
        &play,
        &Staging { image: DEFAULT_IMAGE, model, owes_cycle: live && !as_team, is_shown: true, has_page },
    )?;
    print(Line::styled(DIM, "\nThe demo's home and containers are gone. `verger new dev` makes an agent of your own."))
}

/// Runs the scripted demo on this image, unseen.
pub fn rehearse(own_home: &Home, image: &str) -> Result {
    stage(
        own_home,
        &alone::play(),
        &Staging { image, model: None, owes_cycle: false, is_shown: false, has_page: false },
    )
}

struct Staging<'a> {
    image: &'a str,
    /// The address and key of a real one.
    model: Option<(String, ApiKey)>,
    owes_cycle: bool,
    is_shown: bool,
    has_page: bool,
}

fn stage(own_home: &Home, play: &Play, staging: &Staging) -> Result {
    let failed = || CliError::io("set up the demo");
    let (base_url, key) = match staging.model.clone() {
        Some(real) => real,
        None => {
            let (model, steps) = (Model::start().map_err(failed())?, play.steps.clone());
            let url = model.url();
            thread::spawn(move || script::perform(&model, steps));
            (url, ApiKey::parse("scripted", "the demo")?)
        }
    };

    let root = tempfile::Builder::new().prefix("verger-demo-").tempdir().map_err(failed())?;
    let home = Home::at(root.path(), own_home.user.clone());
    write_files(&home, play, staging.image, &base_url, &key).map_err(failed())?;
    // From here a signal has to end the daemon and remove the home, not just end this process.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone()).map_err(failed())?;
    }
    // With no runtime folder, a home of its own would have a Podman service of its own, which would outlive it.
    let engine = Engine::new(&own_home.run_folder());
    let spawn = |arguments: &[&str]| {
        let mut command = Command::new(env::current_exe().map_err(failed())?);
        command.args(arguments).env("VERGER_HOME", root.path()).env_remove(STORE_VARIABLE);
        command
            .env(SOCKET_VARIABLE, engine.socket())
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(failed())
    };
    let mut daemons = Vec::new();
    let mut outcome = home.agents().into_iter().try_for_each(|agent| {
        let mut daemon = spawn(&["run", agent.as_str()])?;
        await_ready(&home, &agent, &mut daemon);
        daemons.push((agent, daemon));
        Ok(())
    });
    let page = staging.has_page.then(|| spawn(&["web", "--port", "0"]));
    outcome = outcome.and_then(|()| watch(&home, play, staging, &interrupted));
    if let Some(page) = page {
        outcome = outcome.and_then(|()| print("\nThe page at the link above stays up until Ctrl-C."));
        while outcome.is_ok() && page.is_ok() && !interrupted.load(Ordering::Relaxed) {
            thread::sleep(REFRESH);
        }
        outcome = outcome.and(page.map(|mut page| drop(page.kill().and_then(|()| page.wait()))));
    }
    for (agent, mut daemon) in daemons {
        let _ = kill_process(Pid::from_child(&daemon), Signal::TERM);
        let _ = daemon.wait();
        outcome = outcome.and(sweep_on(&engine, &home, &agent));
    }
    outcome
}

fn write_files(home: &Home, play: &Play, image: &str, base_url: &str, key: &ApiKey) -> io::Result<()> {
    let agents = play.files.iter().filter(|(path, _)| path.ends_with("agent.toml")).count();
    let team = (
        "verger.toml".to_owned(),
        format!(
            "me = \"you\"\napi.base_url = {base_url:?}\nbudget.team_daily_usd = {agents}\nsandbox.image = {image:?}\n"
        ),
    );
    for (path, text) in play.files.iter().chain([&team]) {
        let path = home.config.join(path);
        Home::make_private(&path.with_file_name(""))?;
        fs::write(path, text)?;
    }
    git::make_bare_repository(&home.config.join("app.git"))?;
    key.save(&home.default_key_file())
}

fn watch(home: &Home, play: &Play, staging: &Staging, interrupted: &AtomicBool) -> Result {
    let print = |line: Line| if staging.is_shown { print(line) } else { Ok(()) };
    let mut owes_cycle = staging.owes_cycle;
    let (store, started) = (open_store(home)?, Instant::now());
    print(Line::default())?;
    let job =
        Draft { to: play.lead.to_owned(), text: play.job.to_owned(), owes: Some(Owes::Report), ..Draft::default() };
    let id = store.send(&job)?.id;
    let mut shown: Vec<_> = home.agents().into_iter().map(|agent| (agent, 0)).collect();
    loop {
        let answer = store.trace(id)?.direct.and_then(|progress| progress.answer);
        for (agent, entry) in news(&store, &mut shown)? {
            let name = if shown.len() > 1 { format!("{agent:<10}") } else { String::new() };
            let margin = " ".repeat(name.len());
            entry_lines(&entry)
                .map_or(Ok(()), |line| print(Line::styled(STRONG, name).append(line.hanging(&margin))))?;
            if let (Activity::Died { cause }, None) = (&entry.activity, &staging.model) {
                return Err(CliError::Demo(format!("{agent} died: {cause}")));
            }
            if owes_cycle && matches!(entry.activity, Activity::Nudged { .. }) {
                owes_cycle = false;
                store.command(&agent, &Order::Ask)?;
            }
        }
        match answer.map(|answer| store.message(answer)).transpose()? {
            Some(reply) if reply.voice == Voice::Supervisor => return Err(CliError::Demo(reply.text)),
            Some(reply) => {
                return print(
                    Line::styled(STRONG, format!("\n{} replies: ", play.lead)).plain(reply.text.trim()).hanging("  "),
                );
            }
            None if interrupted.load(Ordering::Relaxed) => return Err(CliError::Demo("it was interrupted".to_owned())),
            None if started.elapsed() > PATIENCE => return Err(CliError::Demo("it took too long".to_owned())),
            None => shown.iter().try_for_each(|(agent, _)| require_able(&AgentView::read(home, &store, agent)?))?,
        }
        thread::sleep(REFRESH);
    }
}

/// What the agents have done since the entries with these numbers, in order of time.
fn news(store: &Store, shown: &mut [(Name, i64)]) -> Result<Vec<(Name, Entry)>> {
    let mut news = Vec::new();
    for (agent, last) in shown {
        for entry in store.history(agent, *last)? {
            *last = entry.number;
            news.push((agent.clone(), entry));
        }
    }
    news.sort_by_key(|(_, entry)| entry.at);
    Ok(news)
}

fn require_able(view: &AgentView) -> Result {
    match view.state {
        State::Waiting if view.wait_passes => Ok(()),
        State::Waiting | State::Stopped | State::Failed => Err(CliError::Demo(view.summary())),
        State::Starting | State::Asleep | State::Idle | State::Working | State::Cycling => Ok(()),
    }
}
