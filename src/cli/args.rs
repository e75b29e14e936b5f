//! The command line.

use std::fmt::Write;
use std::time::Duration;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

use super::error::Result;
use crate::config::parse_duration;
use crate::event::{Moment, Usd};
use crate::message::MessageId;
use crate::sandbox::inside;

const GROUPS: [(&str, &[&str]); 5] = [
    ("Running agents", &["new", "check", "run", "start", "stop", "restart", "enable", "disable"]),
    ("Talking", &["send", "inbox", "retry"]),
    ("Watching", &["status", "logs", "trace"]),
    ("Steering", &["cycle", "shell", "allow", "budget"]),
    ("The machine", &["doctor", "image", "demo"]),
];
const EXAMPLE: &str = "verger new dev && verger start dev && verger send dev \"Fix the failing test\" --wait";

/// Keeps long-lived Claude Code agents at work, each in a rootless Podman container
#[derive(Parser)]
#[command(name = "verger", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Create an agent, and store an API key if there is none
    New { name: String },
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
    /// Send a message, and print its id once it is on disk
    Send(Send),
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
    /// Check this machine, with a real container
    Doctor {
        #[command(flatten)]
        json: Json,
    },
    /// Build the agent image
    #[command(subcommand)]
    Image(ImageCommand),
    /// Watch an agent work in a throwaway home, with a scripted model and no key
    Demo {
        /// Use the real model, which takes an API key and spends at most about $1
        #[arg(long)]
        live: bool,
    },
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
        /// A Debian or Ubuntu image to build on [default: debian:bookworm-slim]
        #[arg(long, env = super::running::BASE_IMAGE_VARIABLE, value_name = "IMAGE")]
        base: Option<String>,
    },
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
pub struct Send {
    pub to: String,
    /// The message, or `-` to read it from standard input
    #[arg(allow_hyphen_values = true, value_parser = message_text)]
    pub text: String,
    /// Wait for the reply, and print that in place of the id
    #[arg(long)]
    pub wait: bool,
    /// Stop waiting after this long; the message stays sent
    #[arg(long, requires = "wait", value_parser = duration, value_name = "DURATION")]
    pub timeout: Option<Duration>,
    /// A key of your choice; sending again with the same one sends nothing new
    #[arg(long, value_name = "KEY")]
    pub id: Option<String>,
    /// The message that this one answers
    #[arg(long, value_parser = message_id, value_name = "ID")]
    pub re: Option<MessageId>,
    #[command(flatten)]
    pub json: Json,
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

pub fn parse() -> Result<Command> {
    let command = Cli::command();
    let mut help = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        let _ = write!(help, "\n{title}:\n");
        for found in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let _ = writeln!(help, "  {:<9}{}", found.get_name(), found.get_about().unwrap_or_default());
        }
    }
    let _ = write!(help, "\nOptions:\n{{options}}\n\nTo begin:\n  {EXAMPLE}\n");
    Ok(Cli::from_arg_matches(&command.help_template(help).try_get_matches()?)?.command)
}

/// A text may open with a dash, as a list does. One word that does is a misspelt option.
fn message_text(text: &str) -> Result<String, &'static str> {
    let is_option = text.len() > 1 && text.starts_with('-') && !text.contains(char::is_whitespace);
    if is_option { Err("there is no such option; to send this as text, pipe it to `-`") } else { Ok(text.to_owned()) }
}

fn message_id(text: &str) -> Result<MessageId, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map(MessageId)
        .map_err(|_| "expected a message's id, as `verger send` prints it")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("expected a duration such as 90s, \"1h 30m\" or 2d")
}

fn moment(text: &str) -> Result<Moment, &'static str> {
    let ago = || Some(Moment::from(Timestamp::now()).minus(parse_duration(text)?));
    let local = || text.parse::<civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    let exact = text.parse::<Timestamp>().ok().or_else(|| local().map(|time| time.timestamp()));
    exact.map(Moment::from).or_else(ago).ok_or("expected a duration such as 2h, or a time such as \"2027-03-01 09:00\"")
}

fn raise(text: &str) -> Result<Usd, &'static str> {
    let dollars = text.strip_prefix('+').and_then(|amount| amount.parse::<f64>().ok());
    dollars.and_then(|dollars| dollars.try_into().ok()).ok_or("expected dollars to add, such as +10")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_every_command_that_is_not_hidden() {
        let command = Cli::command();
        let shown: Vec<_> = command.get_subcommands().filter(|c| !c.is_hide_set()).map(|c| c.get_name()).collect();
        assert_eq!(shown, GROUPS.map(|(_, names)| names).concat());
    }
}
