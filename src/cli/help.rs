//! `--help`, the manual pages and completion, all made from the one command line.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use clap::{Arg, Command};
use clap_complete::env::{CompleteEnv, Shells};
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::args;
use super::error::{CliError, Result};
use super::output::print;
use crate::config::Home;
use crate::message::joined;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Running agents", &["new", "check", "run", "start", "stop", "restart", "enable", "disable", "rm"]),
    ("Talking", &["send", "chat", "inbox", "read", "channel", "owed", "cancel", "retry"]),
    ("Watching", &["status", "logs", "trace", "report", "top", "web"]),
    ("Steering", &["cycle", "interrupt", "shell", "allow", "budget", "approve", "reject"]),
    ("What agents know", &["habits", "memory", "task", "decision"]),
    ("The machine", &["doctor", "image", "store", "demo", "completions", "man"]),
];
const TO_BEGIN: &str = "verger new dev && verger start dev && verger send dev \"Fix the failing test\" --wait";
/// Each stands under every command that it begins with.
const EXAMPLES: &str = include_str!("examples.txt");
/// A shell sets this when it asks for completions.
const COMPLETING: &str = "VERGER_COMPLETE";

/// With its groups and examples. That takes time, so it is made only when it is to be shown.
pub fn documented() -> Command {
    with_manual(whole(args::command()))
}

/// Answers a shell and exits, if it is one that asks.
pub fn complete_if_asked() {
    CompleteEnv::with_factory(|| with_names(whole(args::command()))).var(COMPLETING).complete();
}

pub fn completions(shell: &str) -> Result {
    let mut script = Vec::new();
    if let Some(shell) = Shells::builtins().completer(shell) {
        shell
            .write_registration(COMPLETING, "verger", "verger", "verger", &mut script)
            .map_err(CliError::io("write the script"))?;
    }
    print(String::from_utf8_lossy(&script).trim())
}

pub fn man(folder: &Path) -> Result {
    // Otherwise each command would have more pages, under `help`.
    let command = with_manual(whole(args::command().disable_help_subcommand(true)));
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.map_err(CliError::io(format!("write to {}", folder.display())))
}

fn with_manual(command: Command) -> Command {
    let mut help = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        let _ = write!(help, "\n{title}:\n");
        for found in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let _ = writeln!(help, "  {:<13}{}", found.get_name(), found.get_about().unwrap_or_default());
        }
    }
    let _ = write!(help, "\nOptions:\n{{options}}\n\nTo begin:\n  {TO_BEGIN}\n");
    command.help_template(help).mut_subcommands(|command| with_examples(command, "verger"))
}

/// With the arguments of every command, which are otherwise left until one is run.
fn whole(mut command: Command) -> Command {
    command.build();
    command
}

fn with_examples(command: Command, above: &str) -> Command {
    if command.get_name() == "help" {
        return command;
    }
    let path = format!("{above} {}", command.get_name());
    let own = EXAMPLES
        .lines()
        .filter(|line| line.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')));
    let examples = format!("Examples:\n  {}", joined(own, "\n  "));
    command.after_help(examples).mut_subcommands(|command| with_examples(command, &path))
}

fn with_names(command: Command) -> Command {
    let is_new = command.get_name() == "new";
    let offer = |arg: Arg| match arg.get_id().as_str() {
        "name" | "names" | "agent" | "words" if !is_new => arg.add(ArgValueCandidates::new(|| names(false))),
        "to" | "whom" | "place" => arg.add(ArgValueCandidates::new(|| names(true))),
        _ => arg,
    };
    command.mut_args(offer).mut_subcommands(with_names)
}

/// From the files alone, so that a Tab never waits for a server.
fn names(with_channels: bool) -> Vec<CompletionCandidate> {
    let Ok(home) = Home::from_env() else { return Vec::new() };
    let channels =
        home.load_team().into_iter().filter(|_| with_channels).flat_map(|team| team.roster.channels.into_keys());
    let agents = home.agents().into_iter().map(|name| name.to_string());
    agents.chain(channels.map(|channel| channel.to_string())).map(CompletionCandidate::new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_every_command_that_is_not_hidden() {
        let command = args::command();
        let shown: Vec<_> = command.get_subcommands().filter(|c| !c.is_hide_set()).map(|c| c.get_name()).collect();
        assert_eq!(shown, GROUPS.map(|(_, names)| names).concat());
    }

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        let command = documented();
        let mut unchecked: Vec<_> = command.get_subcommands().filter(|command| !command.is_hide_set()).collect();
        while let Some(command) = unchecked.pop() {
            if command.get_name() == "help" {
                continue;
            }
            assert!(command.get_after_help().unwrap().to_string().contains("verger"), "{}", command.get_name());
            unchecked.extend(command.get_subcommands());
        }
        for example in EXAMPLES.lines() {
            let pieces = example.split(" >").next().unwrap().split('\'').enumerate();
            let words = pieces.flat_map(
                |(place, piece)| if place % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() },
            );
            command.clone().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
