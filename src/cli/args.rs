//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use jiff::Timestamp;

use super::error::Result;
use super::habits::HabitsCommand;
use super::mail_args::{ChannelCommand, Read, Send};
use super::memory::MemoryCommand;
use super::proposals::{Approve, DecisionCommand, Reject};
use super::store::StoreCommand;
use super::tasks::TaskCommand;
use crate::config::{parse_duration, parse_moment};
use crate::event::{Moment, Usd};
use crate::message::MessageId;
use crate::sandbox::inside;

/// Keeps long-lived Claude Code agents at work, each in a rootless Podman container
#[derive(Parser)]
#[command(name = "verger", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the command that is run has its arguments built, which saves each one half a millisecond.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Create an agent or a team, and store an API key if there is none
    New(New),
    /// Check the configuration files
    Check {
        /// Agents to check [default: all]
        names: Vec<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Run an agent's daemon in the foreground
    Run { name: String },
    /// Start agents in the background
    Start(Agents),
    /// Stop agents; their mail and their sessions are kept
    Stop(Agents),
    /// Stop agents, and start them again
    Restart(Agents),
    /// Start agents now and at every boot, under systemd
    Enable(Agents),
    /// Stop agents, and no longer start them at boot
    Disable(Agents),
    /// Stop an agent, and take it off the team
    Rm {
        name: String,
        /// Delete its memory, history, home and private workspace too, after asking
        #[arg(long)]
        purge: bool,
    },
    /// Send a message, and print its id once it is on disk
    Send(Send),
    /// Talk with an agent or in a channel, and watch the work as it happens
    Chat {
        #[arg(value_name = "NAME|#CHANNEL")]
        place: String,
    },
    /// List what agents wrote to you, and mark it read
    Inbox {
        /// Only what you have not read
        #[arg(long)]
        unread: bool,
        /// How many of the latest messages to list, besides unread ones
        #[arg(long, short = 'n', default_value_t = 20, value_name = "N")]
        last: u64,
        #[command(flatten)]
        json: Json,
    },
    /// Show a channel, your conversation with somebody, a thread or a search
    Read(Read),
    /// Create, list, join, leave and close channels
    #[command(subcommand)]
    Channel(ChannelCommand),
    /// Show who owes an answer to whom
    Owed {
        /// Only what this agent or person owes or is owed
        name: Option<String>,
        /// How many of the latest to list
        #[arg(long, short = 'n', default_value_t = 200, value_name = "N")]
        last: u32,
        #[command(flatten)]
        json: Json,
    },
    /// Withdraw a message, or let its recipient off the answer
    Cancel {
        #[arg(value_parser = message_id)]
        id: MessageId,
    },
    /// Queue a message that was set aside again
    Retry {
        #[arg(value_parser = message_id)]
        id: MessageId,
    },
    /// Show what each agent is doing, or why it is not
    Status {
        name: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Show an agent's conversation, tool calls, reminders and cycles
    Logs(Logs),
    /// Show when a message was queued, delivered, seen and answered
    Trace {
        #[arg(value_parser = message_id)]
        id: MessageId,
        #[command(flatten)]
        json: Json,
    },
    /// Show what waits for you, and what each agent has done
    Report {
        /// How far back: `12h`, or a time such as `2027-03-01 09:00`
        #[arg(long, value_parser = moment, default_value = "24h", value_name = "WHEN")]
        since: Moment,
        #[command(flatten)]
        json: Json,
    },
    /// Watch and steer the team in a terminal
    Top,
    /// Serve a page for watching and steering the team, and Prometheus metrics, on this machine
    Web {
        /// 0 takes any that is free
        #[arg(long, default_value_t = 4818, value_name = "N")]
        port: u16,
    },
    /// Have an agent hand off to a fresh session
    Cycle {
        name: String,
        /// Reset it at once, asking it nothing and passing nothing on
        #[arg(long)]
        fresh: bool,
        /// What the fresh session is to start work from
        #[arg(long, requires = "fresh", value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Stop the work that an agent has in hand, or that of a channel's agents
    Interrupt {
        #[arg(value_name = "NAME|#CHANNEL")]
        whom: String,
    },
    /// Open a terminal in an agent's sandbox, or run a command there
    Shell {
        name: String,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
    /// Let an agent reach more hosts, at once
    Allow(Allow),
    /// Show spend by agent and day, or raise an agent's budget for today
    Budget(Budget),
    /// Show what waits for approval, or grant it
    Approve(Approve),
    /// Refuse an approval, and say why
    Reject(Reject),
    /// List habits, try them on a call or a transcript, and see how they do
    #[command(subcommand)]
    Habits(HabitsCommand),
    /// List, search, edit, export and import an agent's memories
    #[command(subcommand)]
    Memory(MemoryCommand),
    /// Add, assign, end and show the team's tasks
    #[command(subcommand)]
    Task(TaskCommand),
    /// List, make, accept, reject and supersede the team's decisions
    #[command(subcommand)]
    Decision(DecisionCommand),
    /// Check this machine, with a real container
    Doctor {
        /// Also check, from inside its sandbox, that this agent can fetch, push and use gh
        name: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Build the agent image, upgrade Claude Code in it, or roll that back
    #[command(subcommand)]
    Image(ImageCommand),
    /// Set up a PostgreSQL store for many hosts, or back up a SQLite one
    #[command(subcommand)]
    Store(StoreCommand),
    /// Watch an agent work in a throwaway home, with a scripted model and no key
    Demo {
        /// Run a developer, a reviewer and a tester through one change
        #[arg(long)]
        team: bool,
        /// Use the real model, which takes an API key and spends at most about $1 an agent
        #[arg(long)]
        live: bool,
        /// Serve its page meanwhile, and afterwards until Ctrl-C
        #[arg(long)]
        web: bool,
    },
    /// Print the script that completes commands and agents' names in a shell
    Completions {
        #[arg(value_parser = ["bash", "zsh", "fish"])]
        shell: String,
    },
    /// Write the manual pages into a folder
    Man { folder: PathBuf },
    /// Remove the container of a daemon that has died
    #[command(hide = true)]
    Sweep { name: String },
    #[command(hide = true, name = inside::COMMAND)]
    ListenInside { pid: u32, ports: Vec<u16> },
}

#[derive(Subcommand)]
pub enum ImageCommand {
    /// Build localhost/verger-agent from the Containerfile inside this binary
    Build {
        /// A Debian or Ubuntu image to build on [default: node:26-bookworm-slim]
        #[arg(long, env = super::running::BASE_IMAGE_VARIABLE, value_name = "IMAGE")]
        base: Option<String>,
        /// Another version of Claude Code, such as 2.1.370
        #[arg(long, value_name = "VERSION", value_parser = version)]
        claude: Option<String>,
    },
    /// Go back to the image that the last build replaced
    Rollback,
}

#[derive(Args)]
pub struct New {
    #[arg(required_unless_present = "team", conflicts_with = "team")]
    pub name: Option<String>,
    /// A developer, a reviewer and a tester
    #[arg(long, requires = "repo")]
    pub team: bool,
    /// The repository to work on: its address, or a local clone
    #[arg(long, value_name = "URL|PATH")]
    pub repo: Option<String>,
    /// Let its first session be a short conversation in which it decides who it is, and picks a role
    #[arg(long, conflicts_with_all = ["team", "role"])]
    pub form: bool,
    /// Start from a copy of this example
    #[arg(long, conflicts_with = "team", value_parser = super::examples::ROLES)]
    pub role: Option<String>,
}

#[derive(Args)]
pub struct Json {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Agents {
    pub names: Vec<String>,
    /// Every agent
    #[arg(long)]
    pub all: bool,
}

#[derive(Args)]
pub struct Logs {
    pub name: String,
    /// Go on printing as things happen
    #[arg(long, short)]
    pub follow: bool,
    /// Start this long ago (`2h`), or at this time (`2027-03-01 09:00`)
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    pub since: Option<Moment>,
    /// Start this many entries back
    #[arg(long, short = 'n', default_value_t = 200, conflicts_with = "since", value_name = "N")]
    pub last: u32,
    #[command(flatten)]
    pub json: Json,
}

#[derive(Args)]
#[command(override_usage = "verger allow <NAME|--all> <HOST...|--refused>")]
pub struct Allow {
    /// The agent, unless --all is given; then hosts, such as github.com, '*.example.com' or db.lan:5432
    #[arg(required_unless_present = "all", value_name = "NAME|HOST")]
    pub words: Vec<String>,
    /// Every agent, and those to come
    #[arg(long)]
    pub all: bool,
    /// Pick from the hosts that were refused
    #[arg(long)]
    pub refused: bool,
}

#[derive(Args)]
pub struct Budget {
    pub name: Option<String>,
    /// Dollars to add for today, such as `+10`
    #[arg(value_parser = raise, allow_negative_numbers = true)]
    pub raise: Option<Usd>,
    /// How many days to show
    #[arg(long, default_value_t = 7, value_name = "N")]
    pub days: u16,
    #[command(flatten)]
    pub json: Json,
}

pub fn command() -> clap::Command {
    Cli::command()
}

pub fn parse() -> Result<Command> {
    let matches = command().try_get_matches().or_else(|_| super::help::documented().try_get_matches())?;
    Ok(Cli::from_arg_matches(&matches)?.command)
}

pub fn message_id(text: &str) -> Result<MessageId, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map(MessageId)
        .map_err(|_| "expected a message's id, as `verger send` prints it")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("expected a duration such as 90s, \"1h 30m\" or 2d")
}

pub fn moment(text: &str) -> Result<Moment, &'static str> {
    let ago = || Some(Moment::from(Timestamp::now()).minus(parse_duration(text)?));
    parse_moment(text).or_else(ago).ok_or("expected a duration such as 2h, or a time such as \"2027-03-01 09:00\"")
}

fn version(text: &str) -> Result<String, &'static str> {
    let valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    valid.then(|| text.to_owned()).ok_or("expected a version such as 2.1.370")
}

fn raise(text: &str) -> Result<Usd, &'static str> {
    let dollars = text.strip_prefix('+').and_then(|amount| amount.parse::<f64>().ok());
    dollars.and_then(|dollars| dollars.try_into().ok()).ok_or("expected dollars to add, such as +10")
}
