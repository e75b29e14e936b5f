//! Tasks, approvals and decisions, as a person is shown them.

use serde::Serialize;

use super::text::{DIM, GOOD, Line, NOTABLE, PLAIN, STRONG, TROUBLE, local_time, table};
use crate::board::{MAX_CHILDREN, Proposal, ProposalStatus, Task, TaskChange, TaskId, TaskStatus};
use crate::briefing::tasks::ids;
use crate::event::Usd;
use crate::message::{Name, first_line, joined};
use crate::store::{Result, Store, TaskFilter};

/// The most tasks that one reading of the graph shows.
const MAX_NODES: usize = 500;

#[derive(Debug, Serialize)]
pub struct TaskNode {
    #[serde(flatten)]
    pub task: Task,
    pub spent_usd: Usd,
    /// With all below it, shown or not.
    pub total_usd: Usd,
    pub children: Vec<TaskNode>,
    /// It has more children than these.
    pub is_cut: bool,
}

impl TaskNode {
    /// One task with all below it, or the latest that have no parent.
    pub fn read(store: &Store, top: Option<TaskId>, limit: u32) -> Result<Vec<Self>> {
        let tops = top.map_or_else(|| store.tasks(&TaskFilter::OnTop, limit), |id| Ok(vec![store.task(id)?]))?;
        let mut room = MAX_NODES.max(if top.is_some() { MAX_CHILDREN } else { 0 });
        let mut nodes = tops.into_iter().map(|task| Self::below(store, task, &mut room)).collect::<Result<Vec<_>>>()?;
        nodes.sort_by_key(|node| node.task.id);
        Ok(nodes)
    }

    fn below(store: &Store, task: Task, room: &mut usize) -> Result<Self> {
        let mut children = store.tasks(&TaskFilter::ChildrenOf(task.id), *room as u32 + 1)?;
        let is_cut = children.len() > *room;
        children.truncate(*room);
        *room -= children.len();
        let (spent_usd, total_usd) = store.task_spend(task.id)?;
        let children = children.into_iter().map(|child| Self::below(store, child, room)).collect::<Result<_>>()?;
        Ok(Self { task, spent_usd, total_usd, children, is_cut })
    }

    fn rows(&self, lead: &str, margin: &str, rows: &mut Vec<[Line; 5]>) {
        let total =
            if self.total_usd == self.spent_usd { String::new() } else { format!(" ({} in all)", self.total_usd) };
        let name =
            Line::styled(DIM, lead).then(STRONG, self.task.id).plain(format!(" {}", first_line(&self.task.title, 60)));
        rows.push([
            name,
            task_status(self.task.status),
            assignee(&self.task),
            Line::from(self.spent_usd).then(DIM, total),
            ids(&self.task.after).into(),
        ]);
        for (place, child) in self.children.iter().enumerate() {
            let (branch, trunk) = if place + 1 == self.children.len() && !self.is_cut {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            child.rows(&format!("{margin}{branch}"), &format!("{margin}{trunk}"), rows);
        }
        if self.is_cut {
            let more = Line::styled(DIM, format!("{margin}└─ more: verger task tree {}", self.task.id));
            rows.push([more, Line::default(), Line::default(), Line::default(), Line::default()]);
        }
    }
}

pub fn task_tree(tops: &[TaskNode]) -> Vec<Line> {
    let mut rows = Vec::new();
    tops.iter().for_each(|top| top.rows("", "", &mut rows));
    table(Some(["TASK", "STATUS", "WHO", "SPENT", "AFTER"]), rows)
}

pub fn task_table(tasks: &[Task]) -> Vec<Line> {
    let row = |task: &Task| {
        let parent = task.parent.map(Line::from).unwrap_or_default();
        [
            task.id.into(),
            task_status(task.status),
            assignee(task),
            task.priority.get().into(),
            parent,
            ids(&task.after).into(),
            (&task.title).into(),
        ]
    };
    table(Some(["ID", "STATUS", "WHO", "PRIORITY", "PARENT", "AFTER", "TITLE"]), tasks.iter().map(row))
}

pub fn task_lines(task: &Task, changes: &[TaskChange]) -> Vec<Line> {
    let texts =
        [("Description", &task.description), ("Result", &task.result)].into_iter().filter(|(_, text)| !text.is_empty());
    let change = |TaskChange { by, at, session, field, value }: &TaskChange| {
        [
            Line::styled(DIM, local_time(*at)),
            who(by, *session).into(),
            Line::styled(DIM, field),
            first_line(value, 80).into(),
        ]
    };
    let mut lines = task_table(std::slice::from_ref(task));
    for (title, text) in texts {
        lines.extend([Line::default(), Line::styled(STRONG, title).plain(format!("\n{text}")).hanging("    ")]);
    }
    lines.extend([Line::default()].into_iter().chain(table(None, changes.iter().map(change))));
    lines
}

/// It is shown whole, since an approver must see all that they approve.
pub fn proposal_lines(proposal: &Proposal) -> Line {
    let mut line = proposal_head(proposal).plain(format!("\n{}", proposal.text));
    for (title, text) in
        [("Because", &proposal.rationale), ("Answer", &proposal.why)].into_iter().filter(|(_, text)| !text.is_empty())
    {
        line = line.then(DIM, format!("\n{title}: ")).plain(text);
    }
    line.hanging("    ")
}

pub fn proposal_head(proposal: &Proposal) -> Line {
    let Proposal { id, kind, status, asker, asked_at, .. } = proposal;
    let style = match status {
        ProposalStatus::Pending => NOTABLE,
        ProposalStatus::Accepted => GOOD,
        ProposalStatus::Rejected | ProposalStatus::Withdrawn | ProposalStatus::Used | ProposalStatus::Superseded => DIM,
    };
    let answerer = proposal.answered_by.as_ref().zip(proposal.answered_at);
    let details = [
        Some(format!("from {}, {}", who(asker, proposal.asked_in_session), local_time(*asked_at))),
        proposal.judge.as_ref().map(|judge| format!("put to {judge}")),
        proposal.supersedes.map(|old| format!("in place of {old}")),
        answerer.map(|(by, at)| format!("answered by {}, {}", who(by, proposal.answered_in_session), local_time(at))),
    ];
    let head = Line::styled(STRONG, format!("{kind} {id} ")).then(style, status);
    head.then(DIM, format!("  {}", joined(details.into_iter().flatten(), "; ")))
}

fn who(name: &Name, session: Option<i64>) -> String {
    session.map_or_else(|| name.to_string(), |session| format!("{name} in session {session}"))
}

fn assignee(task: &Task) -> Line {
    task.assignee.as_ref().map(Line::from).unwrap_or_default()
}

pub fn task_status(status: TaskStatus) -> Line {
    let style = match status {
        TaskStatus::Active => GOOD,
        TaskStatus::Waiting | TaskStatus::Ready => PLAIN,
        TaskStatus::Blocked => NOTABLE,
        TaskStatus::Failed => TROUBLE,
        TaskStatus::Done | TaskStatus::Stopped => DIM,
    };
    Line::styled(style, status)
}
