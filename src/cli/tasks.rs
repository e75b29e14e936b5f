//! `verger task`.

use clap::{Args, Subcommand};
use serde::Serialize;

use super::args::Json;
use super::error::Result;
use super::output::{print, print_all, print_json, remark};
use super::talking::{hindrance, text_or_stdin};
use super::{open_board, open_store};
use crate::board::{Amendment, NewTask, Outcome, Task, TaskChange, TaskId, TaskStatus};
use crate::briefing::tasks::blocking;
use crate::config::Home;
use crate::message::{Draft, Message, Priority};
use crate::store::{Selection, Store, TaskFilter};
use crate::view::{DIM, Line, TaskNode, message_lines, task_lines, task_table, task_tree};

/// How many of a task's latest changes and posts `show` gives.
const SHOWN: u32 = 200;

#[derive(Subcommand)]
pub enum TaskCommand {
    /// Add a task, and print its id
    Add {
        title: String,
        /// Make it part of this task
        #[arg(long, value_parser = task_id, value_name = "ID")]
        parent: Option<TaskId>,
        #[command(flatten)]
        fields: Fields,
        #[command(flatten)]
        json: Json,
    },
    /// List the open tasks, the most pressing first
    List {
        /// Only this agent's or person's
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        /// Ended ones too, the latest first
        #[arg(long)]
        all: bool,
        /// Only those that can be claimed
        #[arg(long, conflicts_with_all = ["to", "all"])]
        ready: bool,
        #[arg(long, short = 'n', default_value_t = 50, value_name = "N")]
        last: u32,
        #[command(flatten)]
        json: Json,
    },
    /// Show the graph, with each task's state and spend
    Tree {
        /// Only this task, with all below it
        #[arg(value_parser = task_id)]
        id: Option<TaskId>,
        /// How many tasks without a parent to show: the open ones, then the latest to end
        #[arg(long, short = 'n', default_value_t = 20, value_name = "N")]
        last: u32,
        #[command(flatten)]
        json: Json,
    },
    /// Show a task, who changed it and when, and its comments
    Show {
        #[arg(value_parser = task_id)]
        id: TaskId,
        #[command(flatten)]
        json: Json,
    },
    /// Take a task yourself, and print its id
    Claim {
        /// [default: the most pressing that is ready]
        #[arg(value_parser = task_id)]
        id: Option<TaskId>,
    },
    /// Mark a task done, which starts those that come after it
    Done(Ending),
    /// Mark a task failed, which blocks those that come after it
    Fail(Ending),
    /// Stop a task, and all that is open below it
    Stop(Ending),
    /// Change a task; whoever works on it, or below it, is told
    Edit(Edit),
    /// Try a failed or stopped task again
    Reopen(Edit),
    /// Post in a task's channel, and print the message's id
    Comment {
        #[arg(value_parser = task_id)]
        id: TaskId,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
}

#[derive(Args)]
pub struct Fields {
    /// The assignee; '' for none
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// What is wanted, or `-` to read it from standard input
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// Tasks that must be done first; '' for none
    #[arg(long, value_parser = task_ids, value_name = "ID,…")]
    after: Option<Vec<Ids>>,
    /// 1, which goes first, to 4 [default: 3]
    #[arg(long)]
    priority: Option<Priority>,
}

#[derive(Clone)]
struct Ids(Vec<TaskId>);

#[derive(Args)]
pub struct Edit {
    #[arg(value_parser = task_id)]
    id: TaskId,
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    fields: Fields,
    #[command(flatten)]
    json: Json,
}

#[derive(Args)]
pub struct Ending {
    #[arg(value_parser = task_id)]
    id: TaskId,
    /// The result or the reason, or `-` to read it from standard input
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// The same, as an option
    #[arg(long, alias = "result", conflicts_with = "text", value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
}

pub fn run(home: &Home, command: TaskCommand) -> Result {
    let is_reading = matches!(command, TaskCommand::List { .. } | TaskCommand::Tree { .. } | TaskCommand::Show { .. });
    let store = if is_reading { open_store(home) } else { open_board(home) }?;
    let changed = |task: Task, json: Json| if json.json { print_json(&task) } else { print_all(task_table(&[task])) };
    match command {
        TaskCommand::Add { title, parent, fields, json } => {
            let Amendment { description, to, after, priority, .. } = fields.amendment(None)?;
            let (description, after) = (description.unwrap_or_default(), after.unwrap_or_default());
            let task = store.add_task(&NewTask {
                title,
                description,
                to,
                parent,
                after,
                priority: priority.unwrap_or_default(),
            })?;
            if json.json { print_json(&task) } else { print(task.id) }?;
            let woken = task.assignee.iter().filter(|name| {
                task.status == TaskStatus::Active && super::any_agent(home, &store, name.as_str()).is_ok()
            });
            woken.filter_map(|agent| hindrance(home, &store, agent)).for_each(remark);
            Ok(())
        }
        TaskCommand::List { to, all, ready, last, json } => {
            let assignee = to.map(|typed| store.principal(&typed)).transpose()?.map(|found| found.name);
            let filter = match (ready, all) {
                (true, _) => TaskFilter::Ready,
                (false, true) => TaskFilter::All(assignee),
                (false, false) => TaskFilter::Open(assignee),
            };
            list(&store.tasks(&filter, last)?, last, json.json, task_table)
        }
        TaskCommand::Tree { id, last, json } => list(&TaskNode::read(&store, id, last)?, last, json.json, task_tree),
        TaskCommand::Show { id, json } => show(&store, id, json.json),
        TaskCommand::Claim { id } => print(store.claim_task(id)?.id),
        TaskCommand::Done(ending) => end(&store, ending, Outcome::Done),
        TaskCommand::Fail(ending) => end(&store, ending, Outcome::Failed),
        TaskCommand::Stop(ending) => end(&store, ending, Outcome::Stopped),
        TaskCommand::Edit(Edit { id, title, fields, json }) => {
            changed(store.amend_task(id, &fields.amendment(title)?)?, json)
        }
        TaskCommand::Reopen(Edit { id, title, fields, json }) => {
            changed(store.reopen_task(id, &fields.amendment(title)?)?, json)
        }
        TaskCommand::Comment { id, text } => print(
            store.send(&Draft { to: id.channel().to_string(), text: text_or_stdin(text)?, ..Draft::default() })?.id,
        ),
    }
}

impl Fields {
    fn amendment(self, title: Option<String>) -> Result<Amendment> {
        Ok(Amendment {
            title,
            description: self.description.map(text_or_stdin).transpose()?,
            to: self.to,
            after: self.after.map(|lists| lists.into_iter().flat_map(|ids| ids.0).collect()),
            priority: self.priority,
        })
    }
}

fn end(store: &Store, Ending { id, text, why }: Ending, outcome: Outcome) -> Result {
    let blocked = store.end_task(id, outcome, &text_or_stdin(text.or(why).unwrap_or_default())?)?;
    print(format!("Task {id} is {}.{}", TaskStatus::from(outcome), blocking(&blocked)))
}

fn list<T: Serialize>(found: &[T], limit: u32, json: bool, lines: fn(&[T]) -> Vec<Line>) -> Result {
    match found.len() {
        _ if json => return print_json(&found),
        0 => remark("No tasks. `verger task add TITLE` adds one."),
        count => {
            print_all(lines(found))?;
            if count == limit as usize {
                remark(Line::styled(DIM, "There may be more; -n shows them."));
            }
        }
    }
    Ok(())
}

fn show(store: &Store, id: TaskId, json: bool) -> Result {
    #[derive(Serialize)]
    struct Shown {
        #[serde(flatten)]
        task: Task,
        spent_usd: crate::event::Usd,
        changes: Vec<TaskChange>,
        comments: Vec<Message>,
    }

    let (task, changes) = (store.task(id)?, store.task_changes(id, SHOWN)?);
    let mut comments =
        store.read(&Selection { place: Some(id.channel().to_string()), limit: SHOWN, ..Selection::default() })?;
    comments.reverse();
    if json {
        return print_json(&Shown { task, spent_usd: store.task_spend(id)?.0, changes, comments });
    }
    print_all(task_lines(&task, &changes))?;
    print_all(comments.iter().flat_map(|post| [Line::default(), message_lines(post, false)]))
}

fn task_id(text: &str) -> Result<TaskId, &'static str> {
    let digits = text.trim().trim_start_matches('#').trim_start_matches("task/");
    digits.parse().map(TaskId).map_err(|_| "expected a task's id, as `verger task add` prints it")
}

fn task_ids(text: &str) -> Result<Ids, &'static str> {
    text.split([',', ' ']).filter(|word| !word.is_empty()).map(task_id).collect::<Result<_, _>>().map(Ids)
}
