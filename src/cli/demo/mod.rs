//! `verger demo`: one agent, one job, in a home that is thrown away.

mod script;

use std::env;
use std::fs;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::error::{CliError, Result};
use super::new::obtain_key;
use super::open_store;
use super::output::print;
use super::running::{await_ready, ensure_image, refuse_root, sweep};
use super::talking::await_reply;
use super::watching::print_history;
use crate::config::{ApiKey, DEFAULT_IMAGE, Home, KeyError};
use crate::event::{Activity, CycleCommand, State, WaitReason};
use crate::message::{Draft, Name};
use crate::scripted::Model;
use crate::store::Store;
use crate::view::{DIM, Line, STRONG};

const JOB: &str =
    "`sh test.sh` fails in your workspace. Find out why, fix it, and commit the fix in a new git repository.";
const HABIT: &str = r#"[[habit]]
name = "test-after-edit"
tool_patterns = ["{Edit,Write}(*.sh)", "Bash(sed -i*)"]
reminder = "You changed a script: run the tests again before you commit."
"#;
const PATIENCE: Duration = Duration::from_secs(10 * 60);

pub fn run(own_home: &Home, live: bool) -> Result {
    refuse_root()?;
    let failed = || CliError::io("set up the demo");
    let (base_url, key) = if live {
        let api = own_home.load_team()?.api;
        let key = match ApiKey::read(&api.key_file) {
            Err(missing @ KeyError::Missing(_)) => obtain_key()?.ok_or(missing)?,
            stored => stored?,
        };
        print(Line::styled(STRONG, format!("The model is the real one, at {}. The budget is $1.", api.base_url)))?;
        (api.base_url, key)
    } else {
        let model = Model::start().map_err(failed())?;
        let url = model.url();
        thread::spawn(move || script::play(&model));
        print(Line::styled(STRONG, "The model is scripted: no key is needed and nothing is spent."))?;
        print("Claude Code, its container and the commands in it are real. `verger demo --live` uses the real model.")?;
        (url, ApiKey::parse("scripted", "the demo")?)
    };
    ensure_image(own_home, DEFAULT_IMAGE)?;

    let root = tempfile::Builder::new().prefix("verger-demo-").tempdir().map_err(failed())?;
    let (home, agent) = (Home::at(root.path(), own_home.user.clone()), Name::agent("dev")?);
    write_files(&home, &agent, &base_url, &key).map_err(failed())?;
    // From here a signal has to end the daemon and remove the home, not just end this process.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone()).map_err(failed())?;
    }
    let mut daemon = Command::new(env::current_exe().map_err(failed())?)
        .args(["run", agent.as_str()])
        .env("VERGER_HOME", root.path())
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(failed())?;
    await_ready(&home, &agent, &mut daemon);
    let outcome = watch(&home, &agent, live, &interrupted);
    let _ = kill_process(Pid::from_child(&daemon), Signal::TERM);
    let _ = daemon.wait();
    outcome.and(sweep(&home, &agent))?;
    print(Line::styled(DIM, "\nThe demo's home and container are gone. `verger new dev` makes an agent of your own."))
}

fn write_files(home: &Home, agent: &Name, base_url: &str, key: &ApiKey) -> io::Result<()> {
    let write =
        |path: &Path, text: &str| Home::make_private(&path.with_file_name("")).and_then(|()| fs::write(path, text));
    let settings = format!(
        "api.base_url = {base_url:?}\nsession.cycle_at = {}\nnudge.after_tool_calls = 3\nbudget.daily_usd = 1\n",
        script::CYCLE_AT
    );
    write(&home.team_file(), "me = \"you\"\n")?;
    write(&home.agent_file(agent), &settings)?;
    write(&home.role_file(agent), "You are a careful developer.")?;
    write(&home.habit_folders(agent)[0].join("demo.toml"), HABIT)?;
    let workspace = home.private_workspace(agent);
    write(&workspace.join("add.sh"), "echo $(($1 - $2))\n")?;
    write(&workspace.join("test.sh"), "sum=$(sh add.sh 2 3)\necho \"2 + 3 = $sum\"\n[ \"$sum\" = 5 ]\n")?;
    key.save(&home.config.join("api-key"))
}

fn watch(home: &Home, agent: &Name, live: bool, interrupted: &AtomicBool) -> Result {
    let store = open_store(home)?;
    print("")?;
    let id = store.send(&Draft { to: agent.to_string(), text: JOB.to_owned(), ..Draft::default() })?;
    let (mut shown, mut owes_cycle) = (0, live);
    let reply = await_reply(home, &store, id, Some(Instant::now() + PATIENCE), |view| {
        print_history(&store, agent, &mut shown, false)?;
        // So small a job never fills a real context, so the cycle is asked for.
        if owes_cycle && has_been_nudged(&store, agent)? {
            owes_cycle = false;
            store.command(agent, &CycleCommand::Ask)?;
        }
        let passes = [WaitReason::RateLimit, WaitReason::Outage].iter().any(|r| view.reason == Some(r.to_string()));
        match view.state {
            _ if interrupted.load(Ordering::Relaxed) => Err(CliError::Demo("it was interrupted".to_owned())),
            State::Waiting if passes => Ok(()),
            State::Waiting | State::Stopped => Err(CliError::Demo(view.summary())),
            _ => Ok(()),
        }
    })?;
    print(Line::styled(STRONG, format!("\n{agent} replies: ")).plain(reply.text.trim()).hanging("  "))
}

fn has_been_nudged(store: &Store, agent: &Name) -> Result<bool> {
    Ok(store.history(agent, 0)?.iter().any(|entry| matches!(entry.activity, Activity::Nudged { .. })))
}
