//! The tools `task` and `decision`.

use serde::Deserialize;

use crate::board::{
    Amendment, Kind, MAX_CHILDREN, Motion, NewTask, Outcome, Proposal, ProposalId, Task, TaskId, Verdict,
};
use crate::briefing::{proposals, tasks};
use crate::claude::Text;
use crate::config::Mask;
use crate::message::{Priority, clip, envelope, joined};
use crate::store::{ProposalFilter, Result, Store, TaskFilter};

const PAGE: u32 = 30;
/// The most text in one answer, and of one listed decision, in bytes.
const PAGE_TEXT: usize = 96 * 1024;
const LISTED: usize = 400;
/// How many of the team's decisions and learnings a recall brings along.
const RECALLED: u32 = 3;

#[derive(Debug, PartialEq)]
pub enum BoardCall {
    Add(NewTask),
    Claim(Option<TaskId>),
    End(TaskId, Outcome, String),
    Edit(TaskId, Amendment),
    Reopen(TaskId, Amendment),
    Show(TaskId),
    Tasks { to: Option<String>, parent: Option<TaskId>, beyond: Option<TaskId> },
    Propose(Motion),
    Share { memory: i64, motion: Motion },
    Supersede(Motion),
    Answer(ProposalId, Verdict, String),
    Withdraw(ProposalId),
    Proposal(ProposalId),
    Proposals { search: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskArguments {
    action: TaskAction,
    id: Option<TaskId>,
    title: Option<Text>,
    text: Option<Text>,
    to: Option<Text>,
    parent: Option<TaskId>,
    after: Option<Vec<TaskId>>,
    priority: Option<Priority>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum TaskAction {
    Add,
    Claim,
    Done,
    Fail,
    Stop,
    Edit,
    Reopen,
    Show,
    List,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DecisionArguments {
    action: DecisionAction,
    id: Option<ProposalId>,
    text: Option<Text>,
    why: Option<Text>,
    to: Option<Text>,
    memory: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum DecisionAction {
    Ask,
    Propose,
    Share,
    Accept,
    Reject,
    Supersede,
    Withdraw,
    Show,
    List,
}

impl TaskArguments {
    pub fn into_call(self, mask: &Mask) -> Result<BoardCall, &'static str> {
        let Self { action, id, parent, after, priority, .. } = self;
        let [title, text, to] = [self.title, self.text, self.to].map(|text| text.map(|text| mask.applied(text.0)));
        let named = id.ok_or("that action needs an `id`");
        if parent.is_some() && !matches!(action, TaskAction::Add | TaskAction::List) {
            return Err("a task keeps the parent that it was added with");
        }
        let amendment = Amendment { title, description: text.clone(), to, after, priority };
        let end = |outcome| Ok(BoardCall::End(named?, outcome, text.unwrap_or_default()));
        match action {
            TaskAction::Add => Ok(BoardCall::Add(NewTask {
                title: amendment.title.ok_or("a new task needs a `title`")?,
                description: amendment.description.unwrap_or_default(),
                to: amendment.to,
                parent,
                after: amendment.after.unwrap_or_default(),
                priority: priority.unwrap_or_default(),
            })),
            TaskAction::Claim => Ok(BoardCall::Claim(id)),
            TaskAction::Done => end(Outcome::Done),
            TaskAction::Fail => end(Outcome::Failed),
            TaskAction::Stop => end(Outcome::Stopped),
            TaskAction::Edit => Ok(BoardCall::Edit(named?, amendment)),
            TaskAction::Reopen => Ok(BoardCall::Reopen(named?, amendment)),
            TaskAction::Show => named.map(BoardCall::Show),
            TaskAction::List => Ok(BoardCall::Tasks { to: amendment.to, parent, beyond: id }),
        }
    }
}

impl DecisionArguments {
    pub fn into_call(self, mask: &Mask) -> Result<BoardCall, &'static str> {
        let [text, why, to] = [self.text, self.why, self.to].map(|text| text.map(|text| mask.applied(text.0)));
        let (text, why, named) =
            (text.unwrap_or_default(), why.unwrap_or_default(), self.id.ok_or("that action needs an `id`"));
        let to = to.filter(|name| !name.is_empty());
        let motion = |kind, supersedes| Motion { kind, text: text.clone(), rationale: why.clone(), to, supersedes };
        Ok(match self.action {
            DecisionAction::Ask => BoardCall::Propose(motion(Kind::Plan, None)),
            DecisionAction::Propose => BoardCall::Propose(motion(Kind::Decision, self.id)),
            DecisionAction::Share => BoardCall::Share {
                memory: self.memory.ok_or("give the id of a `memory` to share")?,
                motion: motion(Kind::Learning, self.id),
            },
            DecisionAction::Supersede => BoardCall::Supersede(motion(Kind::Decision, Some(named?))),
            DecisionAction::Accept => BoardCall::Answer(named?, Verdict::Accept, why),
            DecisionAction::Reject => BoardCall::Answer(named?, Verdict::Reject, why),
            DecisionAction::Withdraw => BoardCall::Withdraw(named?),
            DecisionAction::Show => BoardCall::Proposal(named?),
            DecisionAction::List => BoardCall::Proposals { search: text },
        })
    }
}

impl BoardCall {
    pub fn run(&self, store: &Store) -> Result<String> {
        let whole = |task: Task| Ok(tasks::whole(&task, &store.inputs_of(&task)?));
        let text: Result<String> = match self {
            Self::Add(new) => store.add_task(new).map(|task| format!("Added. {}", tasks::line(&task))),
            Self::Claim(id) => whole(store.claim_task(*id)?),
            Self::End(id, outcome, result) => {
                store.end_task(*id, *outcome, result).map(|blocked| format!("Recorded.{}", tasks::blocking(&blocked)))
            }
            Self::Edit(id, amendment) => store.amend_task(*id, amendment).map(|task| tasks::line(&task)),
            Self::Reopen(id, amendment) => store.reopen_task(*id, amendment).map(|task| tasks::line(&task)),
            Self::Show(id) => whole(store.task(*id)?),
            Self::Tasks { to, parent, beyond } => {
                let assignee = to.as_deref().map(|typed| store.principal(typed)).transpose()?.map(|found| found.name);
                let (found, more) = match parent {
                    Some(parent) => {
                        let mut children = store.tasks(&TaskFilter::ChildrenOf(*parent), MAX_CHILDREN as u32)?;
                        children.retain(|task| {
                            Some(task.id) > *beyond && (assignee.is_none() || task.assignee == assignee)
                        });
                        (children, "Give the last of these as `id` for the next.")
                    }
                    None => (store.tasks(&TaskFilter::Open(assignee), PAGE + 1)?, "Narrow it with `to` or `parent`."),
                };
                Ok(page(found.iter().map(tasks::line).collect(), more))
            }
            Self::Propose(motion) => store.propose(motion).map(asked),
            Self::Share { memory, motion } => {
                store.propose(&Motion { text: store.memory(store.me(), *memory)?.text, ..motion.clone() }).map(asked)
            }
            Self::Supersede(motion) => store.decide(motion).map(|new| format!("In force, as decision {}.", new.id)),
            Self::Answer(id, verdict, why) => store.answer(*id, *verdict, why).map(|_| "Recorded.".to_owned()),
            Self::Withdraw(id) => store.withdraw(*id).map(|()| "Withdrawn.".to_owned()),
            Self::Proposal(id) => store.proposal(*id).map(|one| proposals::entry(&one, PAGE_TEXT)),
            Self::Proposals { search } => {
                let mut found = store.search_decisions(search, PAGE + 1)?;
                if search.trim().is_empty() {
                    found = store.proposals(ProposalFilter::OpenApprovals, PAGE / 2)?;
                    found.extend(store.proposals(ProposalFilter::Current, PAGE + 1)?);
                }
                Ok(page(found.iter().map(|one| proposals::entry(one, LISTED)).collect(), "Search with `text`."))
            }
        };
        Ok(envelope::inert(&clip(&text?, PAGE_TEXT)))
    }
}

/// What a recall adds from the team's record.
pub fn recalled(store: &Store, query: &str) -> Result<String> {
    let entry = |one: &Proposal| format!("\nThe team's {}", proposals::entry(one, 3 * LISTED));
    Ok(envelope::inert(&store.search_decisions(query, RECALLED)?.iter().map(entry).collect::<String>()))
}

fn asked(Proposal { id, kind, judge, .. }: Proposal) -> String {
    let judge = judge.map_or_else(|| "your operator".to_owned(), |name| name.to_string());
    format!("Put to {judge} as {kind} {id}. The answer comes as mail: do not wait for it.")
}

fn page(entries: Vec<String>, how_to_see_more: &str) -> String {
    let more = (entries.len() > PAGE as usize).then(|| format!("There are more. {how_to_see_more}"));
    if entries.is_empty() {
        "There are none.".to_owned()
    } else {
        joined(entries.into_iter().take(PAGE as usize).chain(more), "\n")
    }
}
