//! The changes that an agent or a person makes to a task, and who may make them.

use std::collections::BTreeSet;

use super::operations::CLAIM_TASK;
use super::{SESSION, TaskFilter};
use crate::board::{
    Amendment, MAX_CHILDREN, MAX_DEPENDENCIES, MAX_DEPTH, MAX_DESCRIPTION, NewTask, Objection, Outcome, Point, Task,
    TaskId, TaskStatus, first_reached, optional,
};
use crate::message::{Name, joined};
use crate::store::database::Durability;
use crate::store::sql::{ToValue, params};
use crate::store::{Result, Store, Write};

impl Store {
    pub fn add_task(&self, new: &NewTask) -> Result<Task> {
        let title = Task::checked_title(&new.title)?;
        let description = optional("description", &new.description, MAX_DESCRIPTION)?;
        self.write_alone(Durability::PowerCut, |write| {
            write.require_work()?;
            let assignee = write.assignable(new.to.as_deref())?;
            new.parent.iter().try_for_each(|&parent| write.require_room_under(parent))?;
            let after = write.checked_dependencies(&new.after, new.parent.map(Point::End))?;
            let id = write.db.one(
                "INSERT INTO tasks (author, moved_by, assignee, parent, priority, created_at, title, description)
                 VALUES ($1, $1, $2, $3, $4, $5, $6, $7) RETURNING id",
                params![write.me, assignee, new.parent, new.priority, write.now, title, description],
            )?;
            write.note(id, "title", title)?;
            if !description.is_empty() {
                write.note(id, "description", description)?;
            }
            assignee.iter().try_for_each(|name| write.note(id, "assignee", name.as_str()))?;
            if !after.is_empty() {
                write.set_dependencies(id, &after)?;
            }
            write.review(id)?;
            write.hand_over(id)
        })
    }

    /// With no id, the most pressing task that is ready. To claim one's own says that the work is now on it.
    pub fn claim_task(&self, id: Option<TaskId>) -> Result<Task> {
        self.write_alone(Durability::PowerCut, |write| {
            let task = match id {
                Some(id) => self.task(id)?,
                None => self.tasks(&TaskFilter::Ready, 1)?.pop().ok_or(Objection::NothingToClaim)?,
            };
            task.require_startable()?;
            match write.db.first::<TaskId>(write.db.named(&CLAIM_TASK), params![task.id, write.me, write.now])? {
                None => return Err(Objection::Taken(task.id, task.owner().clone()).into()),
                Some(_) if task.assignee.is_some() => {}
                Some(id) => {
                    write.note(id, "assignee", write.me.as_str())?;
                    write.note(id, "status", TaskStatus::Active.as_str())?;
                }
            }
            self.task(task.id)
        })
    }

    /// Gives the tasks that this blocks.
    pub fn end_task(&self, id: TaskId, outcome: Outcome, result: &str) -> Result<Vec<TaskId>> {
        let result = optional("result", result, MAX_DESCRIPTION)?;
        self.write_alone(Durability::PowerCut, |write| {
            let task = write.steered(id)?;
            task.require_open()?;
            if outcome == Outcome::Done {
                task.require_startable()?;
                let open = self.open_children(id)?;
                if !open.is_empty() {
                    return Err(Objection::OpenChildren(id, open.into_iter().take(20).collect()).into());
                }
            }
            write.end(id, outcome, result)
        })
    }

    pub fn amend_task(&self, id: TaskId, amendment: &Amendment) -> Result<Task> {
        if *amendment == Amendment::default() {
            return Err(Objection::NoChange.into());
        }
        self.write_alone(Durability::PowerCut, |write| {
            let old = write.steered(id)?;
            old.require_open()?;
            write.amend(&old, amendment)
        })
    }

    /// Its assignee is given it afresh, and what it blocked waits again. Its children stay as they ended.
    pub fn reopen_task(&self, id: TaskId, amendment: &Amendment) -> Result<Task> {
        self.write_alone(Durability::PowerCut, |write| {
            let old = write.steered(id)?;
            if !matches!(old.status, TaskStatus::Failed | TaskStatus::Stopped) {
                return Err(Objection::NotReopenable(id, old.status).into());
            }
            old.parent.iter().try_for_each(|&parent| Result::<()>::Ok(self.task(parent)?.require_open()?))?;
            let reopen =
                "UPDATE tasks SET status = 'waiting', ended_at = NULL, result = '', moved_by = $2 WHERE id = $1";
            write.db.run(reopen, params![id, write.me])?;
            write.note(id, "status", "reopened")?;
            write.amend(&old, amendment)
        })
    }
}

impl Write<'_> {
    pub(super) fn note(&self, id: TaskId, field: &str, value: &str) -> Result<()> {
        let insert = format!(
            "INSERT INTO task_changes (owner, session, task, at, field, value) VALUES ($1, {SESSION}, $2, $3, $4, $5)"
        );
        self.db.run(&insert, params![self.me, id, self.now, field, value])
    }

    fn amend(&mut self, old: &Task, Amendment { title, description, to, after, priority }: &Amendment) -> Result<Task> {
        self.require_work()?;
        let (id, is_reopened) = (old.id, old.ended_at.is_some());
        let title = title.as_deref().map(Task::checked_title).transpose()?.filter(|&new| new != old.title);
        let description =
            description.as_deref().map(|text| optional("description", text, MAX_DESCRIPTION)).transpose()?;
        let description = description.filter(|&new| new != old.description);
        let is_reworded = title.or(description).is_some();
        let drops_dependency = after.as_ref().is_some_and(|after| !old.after.iter().all(|needs| after.contains(needs)));
        if (is_reworded || drops_dependency || is_reopened)
            && !self.store.steers(&Task { assignee: None, ..old.clone() })?
        {
            return Err(Objection::NotYourWording(id).into());
        }
        title.iter().try_for_each(|title| self.set(id, "title", title, title))?;
        description.iter().try_for_each(|text| self.set(id, "description", text, text))?;
        priority.iter().try_for_each(|new| self.set(id, "priority", new, &new.get().to_string()))?;
        if let Some(after) = after {
            self.set_dependencies(id, &self.checked_dependencies(after, Some(Point::Start(id)))?)?;
        }
        let assignee = match (to, &old.assignee) {
            (Some(typed), _) => self.assignable(Some(typed))?,
            (None, Some(name)) if self.is_present(name)? => Some(name.clone()),
            (None, _) => None,
        };
        let changes_hands = is_reopened || assignee != old.assignee;
        if is_reworded {
            self.tell_of_amendment(id, !changes_hands)?;
        }
        if assignee != old.assignee {
            self.take_back(old, assignee.is_none())?;
            let afresh = "UPDATE tasks SET is_reminded = 0, claimed_at = 0, moved_by = $2 WHERE id = $1";
            self.db.run(afresh, params![id, self.me])?;
            self.set(id, "assignee", assignee.as_ref(), assignee.as_ref().map_or("", Name::as_str))?;
        }
        if changes_hands {
            self.review(id)?;
            self.hand_over(id)?;
        } else {
            self.review_and_tell(id)?;
        }
        self.spread(&[id])?;
        self.store.task(id)
    }

    fn set(&self, id: TaskId, field: &'static str, value: impl ToValue, shown: &str) -> Result<()> {
        self.db
            .run(&format!("UPDATE tasks SET {field} = $2, moved_by = $3 WHERE id = $1"), params![id, value, self.me])?;
        self.note(id, field, shown)
    }

    fn steered(&self, id: TaskId) -> Result<Task> {
        let task = self.store.task(id)?;
        if self.store.steers(&task)? { Ok(task) } else { Err(Objection::NotYourTask(id).into()) }
    }

    fn assignable(&self, typed: Option<&str>) -> Result<Option<Name>> {
        typed.filter(|typed| !typed.is_empty()).map(|typed| Ok(self.store.within_reach(typed)?.name)).transpose()
    }

    fn require_room_under(&self, parent: TaskId) -> Result<()> {
        self.steered(parent)?.require_open()?;
        if self.store.above(Some(parent))?.len() >= MAX_DEPTH {
            Err(Objection::TooDeep.into())
        } else if self.store.followers(parent)?.children.len() >= MAX_CHILDREN {
            Err(Objection::TooMany("children", MAX_CHILDREN).into())
        } else {
            Ok(())
        }
    }

    /// `waiter` is the first point that will wait for them, if anything does yet.
    fn checked_dependencies(&self, after: &[TaskId], waiter: Option<Point>) -> Result<Vec<TaskId>> {
        let after = Vec::from_iter(BTreeSet::from_iter(after.iter().copied()));
        if after.len() > MAX_DEPENDENCIES {
            return Err(Objection::TooMany("dependencies", MAX_DEPENDENCIES).into());
        }
        after.iter().try_for_each(|&id| self.store.task(id).map(drop))?;
        match waiter.map(|waiter| first_reached(waiter, &after, |id| self.store.followers(id))).transpose()?.flatten() {
            Some(circular) => Err(Objection::Circular(circular).into()),
            None => Ok(after),
        }
    }

    fn set_dependencies(&self, id: TaskId, after: &[TaskId]) -> Result<()> {
        self.db.run("DELETE FROM dependencies WHERE task = $1", params![id])?;
        for needs in after {
            self.db.run("INSERT INTO dependencies (task, needs) VALUES ($1, $2)", params![id, needs])?;
        }
        self.note(id, "after", &joined(after, " "))
    }
}
