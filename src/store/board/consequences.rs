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
            (_, TaskStatus::Ready) if task.author != *self.me => Some(words::unclaimed(&task)),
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

    pub(super) fn take_back(&mut self, task: &Task, is_left_free: bool) -> Result<()> {
        let Some(assignee) = task.assignee.as_ref().filter(|_| task.ended_at.is_none()) else { return Ok(()) };
        let notice = self.tell_others(task, &words::taken_away(task, self.me), urgency_for(task), &[assignee])?;
        if is_left_free {
            let giver = self.giver_of(task)?;
            self.tell_others(task, &words::given_back(task, self.me), Urgency::Next, &[&task.author, &giver])?;
        }
        self.settle_matter(Matter::Task(task.id), Some(notice))
    }

    pub(super) fn tell_of_amendment(&mut self, id: TaskId, with_own_assignee: bool) -> Result<()> {
        let changed = self.store.task(id)?;
        let reached: Vec<_> = with_own_assignee.then_some(id).into_iter().chain(self.store.open_below(id)?).collect();
        for (first, ids) in self.at_work_on(&reached)? {
            self.tell_others(&first, &words::amended(&changed, self.me, &ids), Urgency::Next, &[first.owner()])?;
        }
        Ok(())
    }

    /// Whatever is open below it is stopped. Gives the tasks that this blocks.
    pub(super) fn end(&mut self, id: TaskId, outcome: Outcome, result: &str) -> Result<Vec<TaskId>> {
        let mut ended = self.store.open_below(id)?;
        let at_work = self.at_work_on(&ended)?;
        for &below in &ended {
            let why = format!("Task {id}, which it is part of, is {}.", TaskStatus::from(outcome));
            let (task, urgency) = self.mark_ended(below, Outcome::Stopped, &why)?;
            let untold = Vec::from_iter(task.assignee.as_ref().filter(|_| !urgency.wakes()));
            let notice = self.tell_others(&task, &words::ended(&task, self.me, &[]), Urgency::Later, &untold)?;
            self.settle_matter(Matter::Task(below), Some(notice))?;
        }
        let (task, urgency) = self.mark_ended(id, outcome, result)?;
        for (first, ids) in at_work {
            self.tell_others(&first, &words::stopped_with(&task, self.me, &ids), Urgency::Next, &[first.owner()])?;
        }
        ended.push(id);
        let blocked = self.spread(&ended)?;
        self.report_end(&task, urgency, &blocked)?;
        Ok(blocked.iter().map(|task| task.id).collect())
    }

    /// `urgency` is the assignee's. Nobody is woken twice.
    fn report_end(&mut self, task: &Task, urgency: Urgency, blocked: &[Task]) -> Result<()> {
        let blocked_ids: Vec<_> = blocked.iter().map(|task| task.id).collect();
        let report = words::ended(task, self.me, &blocked_ids);
        let parent = task.parent.map(|parent| self.store.task(parent)).transpose()?;
        let (above, giver) = (parent.as_ref().map(Task::owner), self.giver_of(task)?);
        // The owner of a parent hears of its children's results once, when they are all in.
        let askers = [&task.author, &giver].into_iter().filter(|&name| name != self.me && Some(name) != above);
        let mut told: Vec<_> = askers.collect();
        let urgency = if told.is_empty() { urgency } else { Urgency::Next };
        told.extend(&task.assignee);
        let notice = self.tell_others(task, &report, urgency, &told)?;
        self.settle_matter(Matter::Task(task.id), Some(notice))?;
        told.retain(|_| urgency.wakes());
        told.push(self.me);

        if let Some(parent) = &parent {
            // One that cannot start yet has had no work done for it, and is told when it can.
            if parent.require_startable().is_ok() && self.store.open_children(parent.id)?.is_empty() {
                let children = self.store.tasks(&TaskFilter::ChildrenOf(parent.id), MAX_CHILDREN as u32)?;
                let text = words::children_ended(parent, &children) + &words::blocking(&blocked_ids);
                self.post_on(parent, &text, Urgency::Next, &[parent.owner()])?;
            } else if task.status != TaskStatus::Done && !told.contains(&parent.owner()) {
                self.post_on(parent, &report, Urgency::Next, &[parent.owner()])?;
            }
        }
        told.extend(above);
        for stuck in blocked {
            if !told.contains(&&stuck.author) {
                told.push(&stuck.author);
                self.post_on(stuck, &report, Urgency::Next, &[&stuck.author])?;
            }
        }
        Ok(())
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
        if open.is_empty() || self.waits_for_answer(false)? {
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

    /// For each assignee, its first active task among these, and the ids of all.
    fn at_work_on(&self, ids: &[TaskId]) -> Result<Vec<(Task, Vec<TaskId>)>> {
        let mut by_assignee = BTreeMap::new();
        for &id in ids {
            let task = self.store.task(id)?;
            if task.status == TaskStatus::Active && task.owner() != self.me {
                by_assignee.entry(task.owner().clone()).or_insert((task, Vec::new())).1.push(id);
            }
        }
        Ok(by_assignee.into_values().collect())
    }

    /// Whoever passed it to its assignee, and so is owed it. Of one that was claimed, its author.
    fn giver_of(&self, task: &Task) -> Result<Name> {
        let query =
            "SELECT owner FROM task_changes WHERE task BETWEEN $1 AND $1
                     AND (field = 'assignee' OR field = 'status' AND value = 'reopened') ORDER BY task DESC, id DESC LIMIT 1";
        let giver = self.db.first::<Name>(query, params![task.id])?.filter(|_| task.assignee.is_some());
        Ok(giver.filter(|name| name != task.owner()).unwrap_or_else(|| task.author.clone()))
    }

    fn tell_others(&mut self, task: &Task, text: &str, urgency: Urgency, readers: &[&Name]) -> Result<MessageId> {
        let others: Vec<_> = readers.iter().copied().filter(|&name| name != self.me).collect();
        self.post_on(task, text, urgency, &others)
    }

    fn post_on(&mut self, task: &Task, text: &str, urgency: Urgency, readers: &[&Name]) -> Result<MessageId> {
        self.pass(about(task, text, urgency), readers)
    }
}

fn about<'a>(task: &Task, text: &'a str, urgency: Urgency) -> Word<'a> {
    let terms = Terms { urgency, ..Terms::default() };
    Word { terms, ..Word::notice(Address::Channel(task.id.channel()), text) }
}

/// An assignee that has not been told to start is not woken to be told to stop.
fn urgency_for(task: &Task) -> Urgency {
    if task.status == TaskStatus::Active { Urgency::Next } else { Urgency::Later }
}
