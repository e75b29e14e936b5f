//! Reading tasks. Every list is one range of one index, so its cost does not grow with the board.

use crate::board::{Followers, Objection, Task, TaskChange, TaskId};
use crate::event::Usd;
use crate::message::{Name, Voice};
use crate::store::sql::{columns, params};
use crate::store::{Result, Store};

const TASK: &str = "t.id, t.title, t.description, t.status, t.author, t.assignee, t.parent,
    (SELECT coalesce(string_agg(CAST(needs AS TEXT), ' '), '') FROM dependencies WHERE task = t.id),
    t.priority, t.result, t.created_at, t.ended_at";

columns!(Task {
    id,
    title,
    description,
    status,
    author,
    assignee,
    parent,
    after,
    priority,
    result,
    created_at,
    ended_at
});
columns!(TaskChange { by, at, session, field, value });

#[derive(Clone, Debug, PartialEq)]
pub enum TaskFilter {
    /// The most pressing first.
    Open(Option<Name>),
    /// Those that can be claimed, the most pressing first.
    Ready,
    /// Ended ones too, the latest first.
    All(Option<Name>),
    /// Those with no parent: the open ones, and then the latest to end.
    OnTop,
    ChildrenOf(TaskId),
}

impl Store {
    pub fn task(&self, id: TaskId) -> Result<Task> {
        let query = format!("SELECT {TASK} FROM tasks t WHERE t.id = $1");
        Ok(self.db.first(&query, params![id])?.ok_or(Objection::UnknownTask(id))?)
    }

    pub fn tasks(&self, filter: &TaskFilter, limit: u32) -> Result<Vec<Task>> {
        let (chosen, name, parent) = match filter {
            TaskFilter::Open(None) => ("ended_at IS NULL ORDER BY priority, id", None, None),
            TaskFilter::Open(name) => {
                ("assignee BETWEEN $2 AND $2 AND ended_at IS NULL ORDER BY assignee, priority, id", name.as_ref(), None)
            }
            TaskFilter::Ready => ("status = 'ready' ORDER BY priority, id", None, None),
            TaskFilter::All(None) => ("true ORDER BY id DESC", None, None),
            TaskFilter::All(name) => {
                ("assignee BETWEEN $2 AND $2 ORDER BY assignee DESC, id DESC", name.as_ref(), None)
            }
            TaskFilter::OnTop => {
                ("parent IS NULL ORDER BY coalesce(ended_at, 9000000000000000) DESC, id DESC", None, None)
            }
            TaskFilter::ChildrenOf(id) => ("parent BETWEEN $3 AND $3 ORDER BY parent, id", None, Some(id)),
        };
        self.db.all(
            &format!("SELECT {TASK} FROM tasks t WHERE {chosen} LIMIT $1"),
            params![i64::from(limit), name, parent],
        )
    }

    /// The tasks that it comes after.
    pub fn inputs_of(&self, task: &Task) -> Result<Vec<Task>> {
        task.after.iter().map(|&id| self.task(id)).collect()
    }

    /// The latest, oldest first.
    pub fn task_changes(&self, id: TaskId, limit: u32) -> Result<Vec<TaskChange>> {
        let query = "SELECT owner, at, session, field, value FROM task_changes WHERE task BETWEEN $1 AND $1
                     ORDER BY task DESC, id DESC LIMIT $2";
        Ok(self.db.all(query, params![id, i64::from(limit)])?.into_iter().rev().collect())
    }

    /// What was spent on the task itself, and that with all below it.
    pub fn task_spend(&self, id: TaskId) -> Result<(Usd, Usd)> {
        self.db.one(
            "WITH RECURSIVE below (id) AS (
                 SELECT id FROM tasks WHERE id = $1 UNION ALL SELECT t.id FROM below JOIN tasks t ON t.parent = below.id)
             SELECT (SELECT CAST(coalesce(sum(cost), 0) AS BIGINT) FROM task_spend WHERE task = $1),
                    CAST(coalesce(sum((SELECT sum(cost) FROM task_spend WHERE task = below.id)), 0) AS BIGINT) FROM below",
            params![id],
        )
    }

    /// Whether this principal may change it: a person, or the author or assignee of it or of a task above it.
    pub(in crate::store) fn steers(&self, task: &Task) -> Result<bool> {
        Ok(self.voice == Voice::Person
            || task.involves(&self.me)
            || self.above(task.parent)?.iter().any(|above| above.involves(&self.me)))
    }

    /// This task and those above it, nearest first.
    pub(super) fn above(&self, mut next: Option<TaskId>) -> Result<Vec<Task>> {
        let mut line = Vec::new();
        while let Some(task) = next.map(|id| self.task(id)).transpose()? {
            next = task.parent;
            line.push(task);
        }
        Ok(line)
    }

    /// Only the open tasks below it, each after its parent.
    pub(super) fn open_below(&self, id: TaskId) -> Result<Vec<TaskId>> {
        let (mut found, mut next) = (self.open_children(id)?, 0);
        while let Some(&id) = found.get(next) {
            found.extend(self.open_children(id)?);
            next += 1;
        }
        Ok(found)
    }

    pub(super) fn open_children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        let query = "SELECT id FROM tasks WHERE parent BETWEEN $1 AND $1 AND ended_at + 0 IS NULL ORDER BY parent, id";
        self.db.all(query, params![id])
    }

    pub(super) fn followers(&self, id: TaskId) -> Result<Followers> {
        let (parent, children, dependents) = self.db.one(
            "SELECT parent, (SELECT coalesce(string_agg(CAST(id AS TEXT), ' '), '') FROM tasks WHERE parent = $1),
                    (SELECT coalesce(string_agg(CAST(task AS TEXT), ' '), '') FROM dependencies WHERE needs = $1)
             FROM tasks WHERE id = $1",
            params![id],
        )?;
        Ok(Followers { parent, children, dependents })
    }
}
