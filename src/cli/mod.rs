//! The commands.

mod advice;
mod allow;
mod args;
mod budget;
mod check;
mod demo;
mod doctor;
mod error;
mod examples;
mod follow;
mod habits;
mod help;
mod live;
mod mail_args;
mod memory;
mod new;
mod output;
mod proposals;
mod reading;
mod remove;
mod running;
mod shell;
mod store;
mod talking;
mod tasks;
mod upgrade;
mod watching;

use std::io;
use std::process::ExitCode;

use tokio::runtime::Runtime;

use self::args::{Agents, Command, ImageCommand};
use self::error::{CliError, Result};
use crate::config::{Home, Team};
use crate::control;
use crate::message::Name;
use crate::sandbox::inside;
use crate::store::{Refusal, Store, StoreError};

pub fn main() -> ExitCode {
    help::complete_if_asked();
    match args::parse().and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}

fn run(command: Command) -> Result {
    if let Command::ListenInside { pid, ports } = &command {
        return inside::bind_and_pass(*pid, ports).map_err(CliError::io("enter the container's network"));
    }
    let home = Home::from_env()?;
    match command {
        Command::New(new) => new::create(&home, &new),
        Command::Rm { name, purge } => remove::run(&home, &name, purge),
        Command::Report { since, json } => watching::report(&home, since, json.json),
        Command::Check { names, json } => check::run(&home, &names, json.json),
        Command::Run { name } => running::run(home.clone(), home.agent(&name)?),
        Command::Start(agents) => running::start(&home, &chosen(&home, &agents)?),
        Command::Stop(agents) => running::stop(&home, &chosen(&home, &agents)?),
        Command::Restart(agents) => running::restart(&home, &chosen(&home, &agents)?),
        Command::Enable(agents) => running::enable(&home, &chosen(&home, &agents)?),
        Command::Disable(agents) => running::disable(&home, &chosen(&home, &agents)?),
        Command::Send(send) => talking::send(&home, send),
        Command::Chat { place } => live::chat(&home, &place),
        Command::Top => live::top(&home),
        Command::Web { port } => live::web(&home, port),
        Command::Inbox { unread, last, json } => reading::inbox(&home, if unread { 0 } else { last }, json.json),
        Command::Read(read) => reading::read(&home, read),
        Command::Channel(command) => reading::channel(&home, command),
        Command::Owed { name, last, json } => reading::owed(&home, name.as_deref(), last, json.json),
        Command::Cancel { id } => talking::cancel(&home, id),
        Command::Interrupt { whom } => talking::interrupt(&home, &whom),
        Command::Retry { id } => talking::retry(&home, id),
        Command::Status { name, json } => watching::status(&home, name.as_deref(), json.json),
        Command::Logs(logs) => watching::logs(&home, &logs),
        Command::Trace { id, json } => watching::trace(&home, id, json.json),
        Command::Cycle { name, fresh, note } => talking::cycle(&home, &name, fresh, note),
        Command::Shell { name, command } => shell::run(&home, &home.agent(&name)?, &command),
        Command::Allow(allow) => allow::run(&home, &allow),
        Command::Budget(budget) => budget::run(&home, &budget),
        Command::Approve(approve) => proposals::approve(&home, approve),
        Command::Reject(reject) => proposals::reject(&home, reject),
        Command::Task(command) => tasks::run(&home, command),
        Command::Decision(command) => proposals::decision(&home, command),
        Command::Habits(command) => habits::run(&home, command),
        Command::Memory(command) => memory::run(&home, command),
        Command::Doctor { name, json } => doctor::run(&home, name.as_deref(), json.json),
        Command::Image(ImageCommand::Build { base, claude }) => {
            upgrade::build(&home, base.as_deref(), claude.as_deref())
        }
        Command::Image(ImageCommand::Rollback) => upgrade::roll_back(&home),
        Command::Store(command) => store::run(&home, command),
        Command::Demo { team, live, web } => demo::run(&home, team, live, web),
        Command::Completions { shell } => help::completions(&shell),
        Command::Man { folder } => help::man(&folder),
        Command::Sweep { name } => running::sweep(&home, &Name::agent(&name)?),
        Command::ListenInside { .. } => Ok(()),
    }
}

fn chosen(home: &Home, agents: &Agents) -> Result<Vec<Name>> {
    let names = if agents.all { Ok(home.agents()) } else { agents.names.iter().map(|name| home.agent(name)).collect() };
    Some(names?).filter(|names| !names.is_empty()).ok_or(CliError::NoAgents)
}

/// Opens the store as the person who runs the command.
fn open_store(home: &Home) -> Result<Store> {
    open_for(home, &home.load_team()?)
}

/// As `open_store`, for a change that agents need the board's tools to act on.
fn open_board(home: &Home) -> Result<Store> {
    let team = home.load_team()?;
    if team.board { open_for(home, &team) } else { Err(CliError::NoBoard(home.team_file())) }
}

fn open_for(home: &Home, team: &Team) -> Result<Store> {
    let folder = home.run_folder();
    make_run_folder(home)?;
    let me = team.roster.me.clone();
    let store = Store::open(&home.access(team, &me), me, Box::new(move |agent| control::knock(&folder, agent)))?;
    store.introduce(&team.roster)?;
    Ok(store)
}

/// The agent or instance that the user named, on this host or on any that shares the store.
fn any_agent(home: &Home, store: &Store, typed: &str) -> Result<Name> {
    match home.agent(typed) {
        Err(unknown) if store.is_shared() => match store.principal(typed) {
            Ok(found) if found.is_agent => Ok(found.name),
            Err(StoreError::Refused(Refusal::Gone(name))) if name.is_instance() => Ok(name),
            Ok(_) => Err(unknown.into()),
            Err(error) => Err(error.into()),
        },
        here => Ok(here?),
    }
}

/// As `any_agent`, or one that was removed from this host and still has its memory and files.
fn present_or_removed(home: &Home, store: &Store, typed: &str) -> Result<Name> {
    let removed = Name::agent(typed).ok().filter(|name| home.removed_file(name).exists());
    removed.map_or_else(|| any_agent(home, store, typed), Ok)
}

fn make_run_folder(home: &Home) -> Result {
    let folder = home.run_folder();
    Home::make_private(&folder).map_err(CliError::io(format!("create {}", folder.display())))
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    with_runtime(|runtime| runtime.block_on(work))
}

/// For work that takes turns with the store, which blocks and so may not be used from a future.
fn with_runtime<T>(work: impl FnOnce(&Runtime) -> T) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(6).build();
    let runtime = runtime.map_err(|error: io::Error| CliError::io("start the runtime")(error))?;
    let value = work(&runtime);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    Ok(value)
}
