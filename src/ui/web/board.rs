//! Tasks, approvals and decisions.

use maud::{Markup, html};

use super::frame::{Page, spans};
use super::graph::graph;
use super::markdown::markdown;
use super::{Fault, talk};
use crate::board::TaskId;
use crate::message::first_line;
use crate::store::{ProposalFilter, Selection};
use crate::view::{TaskNode, harmless, local_time, task_status};

/// How many goals, decisions, comments or changes a page shows.
const SHOWN: u32 = 40;

pub(super) fn tasks(page: &Page) -> Result<Markup, Fault> {
    let tops = TaskNode::read(page.store, None, SHOWN)?;
    let main = html! {
        h1 { "Tasks" }
        section #tops.card {
            @if tops.is_empty() { p { "There are no tasks. " code { "verger task add TITLE" } " adds one." } } @else { (graph(page, &tops)) }
        }
        @for top in tops.iter().rev().filter(|top| !top.children.is_empty()) {
            section.card id={ "goal-" (top.task.id) } {
                h2 { a href=(page.link(&format!("/tasks/{}", top.task.id))) { (top.task.id) " " (harmless(&top.task.title)) } }
                (parts(page, top))
            }
        }
    };
    Ok(page.around("Tasks", "Tasks", main))
}

pub(super) fn task(page: &Page, id: TaskId) -> Result<Markup, Fault> {
    let node = TaskNode::read(page.store, Some(id), 1)?.pop().ok_or(Fault::NotFound)?;
    let (task, channel) = (&node.task, id.channel().to_string());
    let posts = page.store.read(&Selection { place: Some(channel.clone()), limit: SHOWN, ..Selection::default() })?;
    talk::mark_read(page, &posts)?;
    let link = |id: &TaskId| html! { a href=(page.link(&format!("/tasks/{id}"))) { (id) } };
    let main = html! {
        h1 { (id) " " (harmless(&task.title)) }
        section #facts.card {
            dl.facts {
                div { dt { "Status" } dd { (spans(&task_status(task.status))) } }
                div { dt { "From" } dd { (task.author) } }
                @if let Some(assignee) = &task.assignee { div { dt { "Assignee" } dd { (assignee) } } }
                @if let Some(parent) = &task.parent { div { dt { "Part of" } dd { (link(parent)) } } }
                @if !task.after.is_empty() { div { dt { "After" } dd.list { @for id in &task.after { (link(id)) } } } }
                div { dt { "Priority" } dd { (task.priority.get()) } }
                div { dt { "Spent" } dd { (node.total_usd) } }
            }
            @for (title, text) in [("Description", &task.description), ("Result", &task.result)] {
                @if !text.is_empty() { h2 { (title) } div.words { (markdown(text)) } }
            }
        }
        @if !node.children.is_empty() { section #parts.card { h2 { "Parts" } (parts(page, &node)) } }
        section #posts.card {
            h2 { a href=(page.token.link("/talk", &[("in", &channel)])) { (channel) } }
            @for post in posts.iter().rev() { (page.message(post, false)) }
            (page.composer(&channel, None))
        }
        section #changes.card {
            h2 { "Changes" }
            ol.timeline {
                @for change in page.store.task_changes(id, SHOWN)? {
                    li {
                        time.dim datetime=(change.at) { (local_time(change.at)) }
                        span.label { (harmless(&change.field)) }
                        div {
                            (harmless(&first_line(&change.value, 200)))
                            span.dim { " by " (change.by) @if let Some(session) = change.session { " in session " (session) } }
                        }
                    }
                }
            }
        }
    };
    Ok(page.around("Tasks", &task.title, main))
}

pub(super) fn decisions(page: &Page) -> Result<Markup, Fault> {
    let mut pending = page.overview.pending.clone();
    let latest = page.store.proposals(ProposalFilter::Pending, SHOWN)?;
    pending.extend(latest.into_iter().rev().filter(|one| !page.overview.pending.contains(one)));
    let answered = |filter| page.store.proposals(filter, SHOWN);
    let lists = [
        ("pending", "Waiting for an answer", pending),
        ("decided", "Decisions and learnings", answered(ProposalFilter::AnsweredDecisions)?),
        ("approved", "Earlier approvals", answered(ProposalFilter::AnsweredApprovals)?),
    ];
    let main = html! {
        h1 { "Approvals and decisions" }
        @for (id, title, proposals) in lists {
            section id=(id) {
                h2 { (title) }
                @if proposals.is_empty() { p.dim { "None." } }
                @for proposal in &proposals { (page.proposal(proposal)) }
            }
        }
    };
    Ok(page.around("Decisions", "Decisions", main))
}

fn parts(page: &Page, node: &TaskNode) -> Markup {
    html! { (graph(page, &node.children)) @if node.is_cut { p.dim { "It has more parts, which its own page shows." } } }
}
