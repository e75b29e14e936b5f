//! `verger habits`: the workbench.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde::Serialize;

use super::args::{Json, moment};
use super::error::{CliError, Result};
use super::output::{print, print_all, print_json, remark};
use super::{any_agent, open_store};
use crate::claude::{self, PastCall};
use crate::config::Home;
use crate::event::{Moment, ToolCall};
use crate::habits::{Fired, Habit, OWN_PREFIX, PatternSet, Trigger, own_set};
use crate::message::{Name, envelope, first_line, joined};
use crate::store::Store;
use crate::view::{DIM, HabitStats, Line, STRONG, all_agents, table};

#[derive(Subcommand)]
pub enum HabitsCommand {
    /// Show the team's habits, each agent's, and those that agents wrote themselves
    List {
        /// Only those that this agent has
        name: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Say which habits a call would fire, and why
    Test {
        /// Such as 'Bash(git push)' or 'Edit(db/schema.sql)'
        call: String,
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Run the habits over a Claude Code transcript, such as one in ~/.claude/projects
    Replay {
        file: PathBuf,
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Show what has fired, what it cost, what never fires, and how nudges were heeded
    Stats {
        name: Option<String>,
        /// How far back [default: all of the history]
        #[arg(long, value_parser = moment, value_name = "WHEN")]
        since: Option<Moment>,
        #[command(flatten)]
        json: Json,
    },
    /// Remove a habit that an agent wrote itself
    Remove { name: String, habit: String },
}

/// A habit, and whose it is.
struct Held {
    /// `None` for the whole team.
    agent: Option<Name>,
    habit: Habit,
}

#[derive(Serialize)]
struct Shown<'a> {
    name: &'a str,
    agent: Option<&'a Name>,
    own: bool,
    tool_patterns: Vec<&'a str>,
    on: Trigger,
    repeat: String,
    reminder: &'a str,
}

pub fn run(home: &Home, command: HabitsCommand) -> Result {
    match command {
        HabitsCommand::List { name, json } => list(&gather(home, name.as_deref())?, json.json),
        HabitsCommand::Test { call, agent, json } => {
            let help = || CliError::BadInput(format!("`{call}` is not a call; write it as Tool or Tool(argument)"));
            test(&gather(home, agent.as_deref())?, &claude::typed_call(&call).ok_or_else(help)?, json.json)
        }
        HabitsCommand::Replay { file, agent, json } => replay(&gather(home, agent.as_deref())?, &file, json.json),
        HabitsCommand::Stats { name, since, json } => {
            stats(home, name.as_deref(), since.unwrap_or_default(), json.json)
        }
        HabitsCommand::Remove { name, habit } => {
            let store = open_store(home)?;
            store.drop_habit(&any_agent(home, &store, &name)?, habit.strip_prefix(OWN_PREFIX).unwrap_or(&habit))?;
            print(format!("{name} no longer has that habit"))
        }
    }
}

/// One agent's habits, or everybody's.
fn gather(home: &Home, name: Option<&str>) -> Result<Vec<Held>> {
    let (store, team) = (open_store(home)?, home.team_habits()?);
    let agents = one_or_all(home, &store, name)?;
    let mut held: Vec<_> =
        team.all().iter().filter(|_| name.is_none()).map(|habit| Held { agent: None, habit: habit.clone() }).collect();
    let of_team: BTreeMap<_, _> = team.all().iter().map(|habit| (&habit.name, habit)).collect();
    for agent in agents {
        for habit in
            home.policy_or_default(&agent)?.habits.all().iter().chain(own_set(&store.own_habits(&agent)?).all())
        {
            let is_teams = of_team.get(&habit.name) == Some(&habit);
            held.extend(
                (!is_teams || name.is_some())
                    .then(|| Held { agent: (!is_teams).then(|| agent.clone()), habit: habit.clone() }),
            );
        }
    }
    Ok(held)
}

fn list(held: &[Held], json: bool) -> Result {
    if json {
        return print_json(&held.iter().map(Held::shown).collect::<Vec<_>>());
    } else if held.is_empty() {
        remark("No habits. They go in habits/*.toml, in the configuration folder or an agent's.");
        return Ok(());
    }
    let row = |one: &Held| {
        let Shown { name, tool_patterns, on, repeat, reminder, .. } = one.shown();
        [
            Line::styled(STRONG, name),
            one.whose().into(),
            on.as_str().into(),
            repeat.into(),
            tool_patterns.join(" ").into(),
            reminder.into(),
        ]
    };
    print_all(table(Some(["HABIT", "FOR", "ON", "REPEAT", "PATTERNS", "REMINDER"]), held.iter().map(row)))
}

fn test(held: &[Held], call: &ToolCall, json: bool) -> Result {
    #[derive(Serialize)]
    struct Match<'a> {
        #[serde(flatten)]
        habit: Shown<'a>,
        pattern: &'a str,
        matched: String,
    }

    let mut found = Vec::new();
    for one in compiled(held)?.matching(call).into_iter().map(|place| &held[place]) {
        let why = one.habit.patterns.iter().find_map(|pattern| Some((pattern.as_str(), pattern.matched_in(call)?)));
        found.extend(why.map(|(pattern, matched)| (one, Match { habit: one.shown(), pattern, matched })));
    }
    if json {
        return print_json(&found.iter().map(|(_, found)| found).collect::<Vec<_>>());
    } else if found.is_empty() {
        let near = held.iter().flat_map(|one| &one.habit.patterns).filter(|pattern| pattern.names(&call.tool)).take(10);
        let near = joined(near.map(|pattern| pattern.as_str()), " ");
        return print(if near.is_empty() {
            format!("Nothing fires: no pattern names the tool {}", call.tool)
        } else {
            format!("Nothing fires: the argument matches none of {near}")
        });
    }
    print_all(found.iter().map(|(one, Match { habit, pattern, matched })| {
        let when = match habit.on {
            Trigger::After => "after the call, if it succeeds",
            Trigger::Failure => "after the call, if it fails",
            Trigger::Before => "before the call, and holds it once",
        };
        Line::styled(STRONG, habit.name)
            .then(DIM, format!(" ({}, repeat {})", one.whose(), habit.repeat))
            .plain(format!(" fires {when}\nbecause {pattern} matches `{matched}`\n> {}", habit.reminder))
            .hanging("    ")
    }))
}

fn replay(held: &[Held], file: &Path, json: bool) -> Result {
    #[derive(Serialize)]
    struct Outcome<'a> {
        name: &'a str,
        agent: Option<&'a Name>,
        matched: u64,
        tokens: u64,
        /// The lines of the calls at which it fires.
        fired_at: Vec<u64>,
    }

    let past =
        File::open(file).and_then(claude::past_calls).map_err(CliError::io(format!("read {}", file.display())))?;
    if past.entries == 0 {
        return Err(CliError::BadData(format!(
            "{} is not a transcript of Claude Code's, which has one JSON object a line",
            file.display()
        )));
    } else if past.unreadable_lines > 0 {
        remark(format!("Lines that could not be read: {}", past.unreadable_lines));
    }
    let outcome = |one| Outcome {
        name: Held::shown(one).name,
        agent: one.agent.as_ref(),
        matched: 0,
        tokens: 0,
        fired_at: Vec::new(),
    };
    let (mut outcomes, mut rows): (Vec<_>, Vec<_>) = (held.iter().map(outcome).collect(), Vec::new());
    let (patterns, mut contexts) = (compiled(held)?, BTreeMap::<_, Fired>::new());
    for PastCall { call, line, at, context, has_failed } in &past.calls {
        let ended = has_failed.map(|has_failed| if has_failed { Trigger::Failure } else { Trigger::After });
        for place in patterns
            .matching(call)
            .into_iter()
            .filter(|&place| [Some(Trigger::Before), ended].contains(&Some(held[place].habit.on)))
        {
            let (Held { agent, habit }, outcome) = (&held[place], &mut outcomes[place]);
            let (fired, now) = (contexts.entry((context, agent)).or_default(), at.unwrap_or_default());
            outcome.matched += 1;
            if habit.is_armed(fired, now) {
                fired.insert(habit.name.clone(), now);
                outcome.fired_at.push(*line);
                outcome.tokens += envelope::reminder_tokens(&habit.reminder);
                rows.push([
                    line.into(),
                    Line::styled(STRONG, &habit.name),
                    format!("{}({})", call.tool, first_line(call.subject.as_str(), 80)).into(),
                ]);
            }
        }
    }
    if json {
        return print_json(&outcomes);
    } else if !rows.is_empty() {
        print_all(table(Some(["LINE", "HABIT", "CALL"]), rows).into_iter().chain([Line::default()]))?;
    }
    let row = |(one, outcome): (&Held, &Outcome)| {
        [
            outcome.name.into(),
            one.whose().into(),
            outcome.matched.into(),
            outcome.fired_at.len().into(),
            outcome.tokens.into(),
        ]
    };
    print_all(table(Some(["HABIT", "FOR", "MATCHED", "FIRED", "TOKENS"]), held.iter().zip(&outcomes).map(row)))?;
    print(Line::styled(DIM, format!("Tool calls in the transcript: {}", past.calls.len())))
}

fn stats(home: &Home, name: Option<&str>, since: Moment, json: bool) -> Result {
    let store = open_store(home)?;
    let agents = one_or_all(home, &store, name)?;
    let read = |agent: &Name| {
        let (policy, own) = (home.policy_or_default(agent)?, own_set(&store.own_habits(agent)?));
        Ok(HabitStats::read(&store, agent, policy.habits.all().iter().chain(own.all()), &policy.nudge.tools, since)?)
    };
    let all = agents.iter().map(read).collect::<Result<Vec<_>>>()?;
    if json {
        print_json(&all)
    } else {
        print_all(all.iter().flat_map(|stats| [Line::default()].into_iter().chain(stats.lines())).skip(1))
    }
}

fn one_or_all(home: &Home, store: &Store, name: Option<&str>) -> Result<Vec<Name>> {
    name.map_or_else(|| Ok(all_agents(home, store)?), |name| Ok(vec![any_agent(home, store, name)?]))
}

fn compiled(held: &[Held]) -> Result<PatternSet> {
    PatternSet::new(held.iter().map(|one| one.habit.patterns.clone()).collect())
        .map_err(|error| CliError::BadInput(format!("{error}; name one agent")))
}

impl Held {
    fn whose(&self) -> String {
        self.agent.as_ref().map_or_else(|| "everyone".to_owned(), Name::to_string)
    }

    fn shown(&self) -> Shown<'_> {
        let Habit { name, patterns, reminder, on, repeat } = &self.habit;
        let tool_patterns = patterns.iter().map(|pattern| pattern.as_str()).collect();
        Shown {
            name,
            agent: self.agent.as_ref(),
            own: self.habit.is_own(),
            tool_patterns,
            on: *on,
            repeat: repeat.to_string(),
            reminder,
        }
    }
}
