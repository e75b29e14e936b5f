//! What follows from a change to a task: the tasks that it moves, and who is told.

use std::collections::{BTreeMap, VecDeque};

use super::operations::REVIEW_TASK;
use super::{TaskFilter, Word};
use crate::board::{MAX_CHILDREN, Matter, Outcome, Task, TaskId, TaskStatus};
use crate::briefing::tasks as words;
use crate::event::Usd;
use crate::message::{Address, MessageId, Name, Terms, Urgency, Voice};
use crate::store::sql::params;
use crate::store::{Result, Write};

/// The most tasks that one reminder looks at.
const MAX_REMINDED: i64 = 20;

impl Write<'_> {
    /// Says whether it moved.
    pub(super) fn review(&self, id: TaskId) -> Result<bool> {
        let moved = self.db.first::<TaskStatus>(self.db.named(&REVIEW_TASK), params![id, self.me])?;
        moved.map_or(Ok(false), |status| self.note(id, "status", status.as_str()).map(|()| true))
    }

    /// Gives the task, if it moved.
    pub(super) fn review_and_tell(&mut self, id: TaskId) -> Result<Option<Task>> {
        let was = self.db.one::<TaskStatus>("SELECT status FROM tasks WHERE id = $1", params![id])?;
        if !self.review(id)? {
            return Ok(None);
        }
        let task = self.store.task(id)?;
        let news = match (was, task.status) {
            (_, TaskStatus::Active) => Some(words::to_start(&task, &self.store.inputs_of(&task)?)),
            (TaskStatus::Active, _) => Some(words::on_hold(&task)),
            _ => None,
        };
        news.iter().try_for_each(|news| self.post_on(&task, news, Urgency::Next, &[task.owner()]).map(drop))?;
        Ok(Some(task))
    }

    /// Reviews all that waits on these, however far off. Gives the tasks that are blocked by it.
    pub(super) fn spread(&mut self, from: &[TaskId]) -> Result<Vec<Task>> {
        let (mut ahead, mut moved) = (VecDeque::from_iter(from.iter().copied()), BTreeMap::new());
        while let Some(id) = ahead.pop_front() {
            let followers = self.store.followers(id)?;
            for follower in followers.dependents.into_iter().chain(followers.children) {
                if let Some(task) = self.review_and_tell(follower)? {
                    ahead.push_back(follower);
                    moved.insert(follower, Task { description: String::new(), ..task });
                }
            }
        }
        Ok(moved.into_values().filter(|task| task.status == TaskStatus::Blocked).collect())
    }

    /// The assignee now owes the task to whoever gave it. One that cannot start yet wakes nobody.
    pub(super) fn hand_over(&mut self, id: TaskId) -> Result<Task> {
        let task = self.store.task(id)?;
        let Some(assignee) = task.assignee.as_ref().filter(|&name| name != self.me) else { return Ok(task) };
        let (text, urgency) = match task.status {
            TaskStatus::Active => (words::to_start(&task, &self.store.inputs_of(&task)?), Urgency::Next),
            _ => (words::for_later(&task), Urgency::Later),
        };
        let word = Word { voice: self.store.voice, asks: Some(Matter::Task(id)), ..about(&task, &text, urgency) };
        self.pass(word, &[assignee])?;
        Ok(task)
    }

    pub(super) fn take_back(&mut self, task: &Task) -> Result<()> {
        let Some(assignee) = task.assignee.as_ref().filter(|_| task.ended_at.is_none()) else { return Ok(()) };
        let told = Vec::from_iter((assignee != self.me).then_some(assignee));
        let notice = self.post_on(task, &words::taken_away(task, self.me), urgency_for(task), &told)?;
        self.settle_matter(Matter::Task(task.id), Some(notice))
    }

    pub(super) fn tell_of_amendment(&mut self, id: TaskId, with_own_assignee: bool) -> Result<()> {
        let changed = self.store.task(id)?;
        for id in with_own_assignee.then_some(id).into_iter().chain(self.store.open_below(id)?) {
            let task = self.store.task(id)?;
            if task.status == TaskStatus::Active && task.owner() != self.me {
                self.post_on(&task, &words::amended(&changed, self.me, id), Urgency::Next, &[task.owner()])?;
            }
        }
        Ok(())
    }

    /// Whatever is open below it is stopped. Gives the tasks that this blocks.
    pub(super) fn end(&mut self, id: TaskId, outcome: Outcome, result: &str) -> Result<Vec<TaskId>> {
        let mut ended = self.store.open_below(id)?;
        let why = format!("Task {id}, which it is part of, is {}. {result}", TaskStatus::from(outcome));
        for &below in &ended {
            let (task, urgency) = self.mark_ended(below, Outcome::Stopped, why.trim())?;
            self.announce_end(&task, &[], urgency, &Vec::from_iter(&task.assignee))?;
        }
        let (task, urgency) = self.mark_ended(id, outcome, result)?;
        ended.push(id);
        let blocked = self.spread(&ended)?;
        let blocked_ids: Vec<_> = blocked.iter().map(|task| task.id).collect();

        // The owner of a parent hears of its children's results once, when they are all in.
        let parent = task.parent.map(|parent| self.store.task(parent)).transpose()?;
        let above = parent.as_ref().map(Task::owner);
        let author =
            Some(&task.author).filter(|&author| Some(author) != above && Some(author) != task.assignee.as_ref());
        let urgency = if author.is_some_and(|author| author != self.me) { Urgency::Next } else { urgency };
        let told: Vec<_> = task.assignee.iter().chain(author).collect();
        let report = self.announce_end(&task, &blocked_ids, urgency, &told)?;
        let mut told: Vec<_> = told.into_iter().chain([self.me]).cloned().collect();

        let is_last =
            task.parent.map_or(Ok(false), |parent| self.store.open_children(parent).map(|open| open.is_empty()))?;
        match &parent {
            // One that cannot start yet has had no work done for it, and is told when it can.
            Some(parent) if is_last && matches!(parent.status, TaskStatus::Ready | TaskStatus::Active) => {
                let children = self.store.tasks(&TaskFilter::ChildrenOf(parent.id), MAX_CHILDREN as u32)?;
                let text = words::children_ended(parent, &children) + &words::blocking(&blocked_ids);
                self.post_on(parent, &text, Urgency::Next, &[parent.owner()])?;
            }
            Some(parent) if outcome != Outcome::Done && !told.contains(parent.owner()) => {
                self.post_on(parent, &report, Urgency::Next, &[parent.owner()])?;
            }
            _ => {}
        }
        told.extend(above.cloned());
        for stuck in &blocked {
            if !told.contains(&stuck.author) {
                told.push(stuck.author.clone());
                self.post_on(stuck, &report, Urgency::Next, &[&stuck.author])?;
            }
        }
        Ok(blocked_ids)
    }

    /// Nobody is left waiting for an agent that has gone.
    pub(in crate::store) fn fail_tasks_of(&mut self, name: &Name, why: &str) -> Result<()> {
        while let Some(task) = self.store.tasks(&TaskFilter::Open(Some(name.clone())), 1)?.pop() {
            self.end(task.id, Outcome::Failed, &format!("{name} will not do it, because {why}"))?;
        }
        Ok(())
    }

    /// Says whether there was anything to remind the agent of. One that waits for an answer is not neglecting its tasks.
    pub(in crate::store) fn remind_of_tasks(&mut self) -> Result<bool> {
        if !self.store.has_board() {
            return Ok(false);
        }
        let query = "SELECT id FROM tasks t WHERE assignee BETWEEN $1 AND $1 AND status = 'active' AND is_reminded = 0
                     AND NOT EXISTS (SELECT 1 FROM tasks WHERE parent = t.id AND ended_at + 0 IS NULL) ORDER BY assignee, id LIMIT $2";
        let open: Vec<TaskId> = self.db.all(query, params![self.me, MAX_REMINDED])?;
        if open.is_empty() || self.waits_for_answer()? {
            return Ok(false);
        }
        self.require_solitude()?;
        let all = "UPDATE tasks SET is_reminded = 1, moved_by = $1 WHERE assignee = $1 AND status = 'active' AND is_reminded = 0
                   AND NOT EXISTS (SELECT 1 FROM tasks c WHERE c.parent = tasks.id AND c.ended_at + 0 IS NULL)";
        self.db.run(all, params![self.me])?;
        self.tell(self.me, Voice::Supervisor, &words::left_open(&open), None, Urgency::Next).map(|_| true)
    }

    /// A request counts for the active task that the agent last claimed, or else for its most pressing.
    pub(in crate::store) fn charge_task(&self, agent: &Name, cost: Usd) -> Result<()> {
        if !self.store.has_board() {
            return Ok(());
        }
        self.db.run(
            "INSERT INTO task_spend (task, owner, cost)
             SELECT id, $1, $2 FROM tasks WHERE assignee = $1 AND status = 'active' ORDER BY claimed_at DESC, priority, id LIMIT 1
             ON CONFLICT (task, owner) DO UPDATE SET cost = task_spend.cost + $2",
            params![agent, cost],
        )
    }

    /// Gives the ended task, and how soon its assignee needs to know.
    fn mark_ended(&self, id: TaskId, outcome: Outcome, result: &str) -> Result<(Task, Urgency)> {
        let (old, status) = (self.store.task(id)?, TaskStatus::from(outcome));
        let update = "UPDATE tasks SET status = $2, result = $3, ended_at = $4, moved_by = $5 WHERE id = $1";
        self.db.run(update, params![id, status, result, self.now, self.me])?;
        self.note(id, "status", status.as_str())?;
        let urgency = urgency_for(&old);
        Ok((Task { status, result: result.to_owned(), ended_at: Some(self.now), ..old }, urgency))
    }

    /// Settles what was owed for it, and gives what was said.
    fn announce_end(&mut self, task: &Task, blocked: &[TaskId], urgency: Urgency, told: &[&Name]) -> Result<String> {
        let others: Vec<_> = told.iter().copied().filter(|&name| name != self.me).collect();
        let report = words::ended(task, self.me, blocked);
        let notice = self.post_on(task, &report, urgency, &others)?;
        self.settle_matter(Matter::Task(task.id), Some(notice)).map(|()| report)
    }

    fn post_on(&mut self, task: &Task, text: &str, urgency: Urgency, readers: &[&Name]) -> Result<MessageId> {
        self.pass(about(task, text, urgency), readers)
    }
}

fn about<'a>(task: &Task, text: &'a str, urgency: Urgency) -> Word<'a> {
    let terms = Terms { priority: task.priority, urgency, ..Terms::default() };
    Word { terms, ..Word::notice(Address::Channel(task.id.channel()), text) }
}

/// An assignee that has not been told to start is not woken to be told to stop.
fn urgency_for(task: &Task) -> Urgency {
    if task.status == TaskStatus::Active { Urgency::Next } else { Urgency::Later }
}
