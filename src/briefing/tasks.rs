//! What agents and people are told of tasks. A title is one line, and any longer text of an agent's is quoted.

use std::fmt::Write;

use super::quote;
use crate::board::{MAX_DESCRIPTION, Task, TaskId, TaskStatus};
use crate::message::{Name, Priority, envelope, joined};

/// The most results that one notice quotes, and the room that they share, in bytes.
const MAX_RESULTS: usize = 40;
const RESULTS_TEXT: usize = 16 * 1024;
/// The most tasks that one list of ids names.
const MAX_NAMED: usize = 20;
/// Enough for any description, with the marks of its quotation.
const WHOLE: usize = 3 * MAX_DESCRIPTION;

pub fn named(task: &Task) -> String {
    format!("Task {} {}", task.id, title(task))
}

/// As a JSON string, so that no title can close its own quotation marks.
fn title(task: &Task) -> serde_json::Value {
    task.title.as_str().into()
}

pub fn line(task: &Task) -> String {
    let parts = [
        Some(task.status.to_string()),
        task.assignee.as_ref().map(|name| format!("{name}'s")),
        task.parent.map(|parent| format!("part of {parent}")),
        (!task.after.is_empty()).then(|| format!("after {}", ids(&task.after))),
        (task.priority != Priority::default()).then(|| format!("priority {}", task.priority.get())),
    ];
    format!("{}: {}", named(task), joined(parts.into_iter().flatten(), ", "))
}

pub fn ids(ids: &[TaskId]) -> String {
    let more = ids.len().checked_sub(MAX_NAMED + 1).map(|more| format!("{} more", more + 1));
    joined(ids.iter().take(MAX_NAMED).map(TaskId::to_string).chain(more), ", ")
}

pub fn whole(task: &Task, before: &[Task]) -> String {
    let result = quoted("\nIts result:", &task.result);
    format!("{}, from {}{}{result}{}", line(task), task.author, quoted("", &task.description), inputs(before))
}

/// `before` are the tasks that it comes after.
pub fn to_start(task: &Task, before: &[Task]) -> String {
    let parent = task.parent.map(|parent| format!(", as part of task {parent}")).unwrap_or_default();
    let priority = Some(task.priority).filter(|&priority| priority != Priority::default());
    let priority = priority.map(|priority| format!(", at priority {}", priority.get())).unwrap_or_default();
    format!(
        "{} from {} is yours to do now{parent}{priority}.{}{}\nMark it done with the result, or failed. Comments go to {}.",
        named(task),
        task.author,
        quoted("", &task.description),
        inputs(before),
        task.id.channel()
    )
}

pub fn for_later(task: &Task) -> String {
    format!("{} is yours. Do not start on this word: another tells you when it can start.", named(task))
}

pub fn unclaimed(task: &Task) -> String {
    format!("{} can start, and is nobody's. Assign it, or see that it is claimed.", named(task))
}

pub fn given_back(task: &Task, by: &Name) -> String {
    format!("{by} has put task {} back on the board. Assign it, or see that it is claimed.", task.id)
}

pub fn on_hold(task: &Task) -> String {
    format!("{} is {} again. Leave it until you are told to start.", named(task), task.status)
}

pub fn taken_away(task: &Task, by: &Name) -> String {
    format!("{} is no longer yours, by {by}'s word. Stop work on it.", named(task))
}

pub fn amended(task: &Task, by: &Name, yours: &[TaskId]) -> String {
    let within = if yours == [task.id] { String::new() } else { format!(", which bears on your task {}", ids(yours)) };
    format!("{by} changed task {}{within}. It is now {}{}", task.id, title(task), quoted("", &task.description))
}

pub fn stopped_with(parent: &Task, by: &Name, yours: &[TaskId]) -> String {
    format!("Stop work on your task {}, which is part of this. {}", ids(yours), ended(parent, by, &[]))
}

/// `blocked` are the tasks that cannot start because of it.
pub fn ended(task: &Task, by: &Name, blocked: &[TaskId]) -> String {
    let how = match task.status {
        TaskStatus::Stopped => format!("was stopped by {by}; no more work on it is wanted"),
        status => format!("was marked {status} by {by}"),
    };
    format!("{} {how}.{}{}", named(task), quoted("", &task.result), blocking(blocked))
}

pub fn blocking(blocked: &[TaskId]) -> String {
    if blocked.is_empty() {
        return String::new();
    }
    format!("\nThat blocks task {}. Reopen it, or edit or stop those.", ids(blocked))
}

pub fn children_ended(parent: &Task, children: &[Task]) -> String {
    format!("{} has no open children left, and is yours to finish.{}", named(parent), results(children))
}

pub fn left_open(tasks: &[TaskId]) -> String {
    format!(
        "You still have task {} open, and others may wait for it. Final text does not end a task: mark it done or \
         failed with `task`, now or once you can.",
        ids(tasks)
    )
}

/// For a fresh session. `None` if it has no open tasks.
pub fn in_hand(tasks: &[Task]) -> Option<String> {
    let mut text = "Your open tasks, which `task` shows in full:".to_owned();
    let lines = tasks.iter().map(line).take_while({
        let mut room = 3_000_usize;
        move |line| room.checked_sub(line.len()).map(|left| room = left).is_some()
    });
    let shown = lines.map(|line| write!(text, "\n{line}")).count();
    if shown < tasks.len() {
        text.push_str("\nThere are more.");
    }
    (!tasks.is_empty()).then(|| envelope::briefing(&text))
}

fn inputs(before: &[Task]) -> String {
    if before.is_empty() { String::new() } else { format!("\nIt comes after:{}", results(before)) }
}

fn results(tasks: &[Task]) -> String {
    // What went wrong must not be what is left out.
    let mut shown: Vec<_> = tasks.iter().collect();
    shown.sort_by_key(|task| task.status == TaskStatus::Done);
    shown.truncate(MAX_RESULTS);
    let mut text = String::new();
    for task in &shown {
        let _ = write!(text, "\n{} is {}.", named(task), task.status);
        if !task.result.is_empty() {
            let _ = write!(text, "\n{}", quote(&task.result, RESULTS_TEXT / shown.len()));
        }
    }
    if tasks.len() > shown.len() {
        let _ = write!(text, "\nThere are {} more.", tasks.len() - shown.len());
    }
    text
}

fn quoted(title: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{title}\n{}", quote(text, WHOLE)) }
}
