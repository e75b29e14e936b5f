//! One agent: how it stands, its charts, and its timeline.

use maud::{Markup, html};

use super::charts::{context_chart, spend_charts};
use super::frame::{Page, class, note, spans};
use super::markdown::markdown;
use super::{Fault, team};
use crate::message::Name;
use crate::store::Entry;
use crate::view::{AgentView, Steer, Told, local_time};

const TIMELINE_ENTRIES: u32 = 100;
/// Enough for several cycles.
const CHARTED_ENTRIES: u32 = 5_000;

pub(super) fn page(page: &Page, name: &str) -> Result<Markup, Fault> {
    let ended;
    let agent = match page.overview.agents.iter().find(|agent| agent.name.as_str() == name) {
        Some(agent) => agent,
        None => {
            let instance = Name::running(name).map_err(|_| Fault::NotFound)?;
            page.store.instance(&instance)?.ok_or(Fault::NotFound)?;
            ended = AgentView::read(page.home, page.store, &instance)?;
            &ended
        }
    };
    let before = page.fields.parsed("before")?;
    let entries = page.store.history_before(&agent.name, before.unwrap_or(i64::MAX), TIMELINE_ENTRIES)?;
    let (path, whom) = (format!("/agents/{name}"), [("agent", name)]);
    let main = html! {
        div #title.title {
            h1 { (name) }
            p { (team::state(agent)) }
            div.buttons {
                (page.form("/cycle", &whom, html! { button data-confirm=(Steer::Cycle.question(name)) { "Cycle" } }))
                (page.form("/interrupt", &whom, html! { button data-confirm=(Steer::Interrupt.question(name)) { "Interrupt" } }))
            }
        }
        section #facts.card {
            dl.facts {
                div { dt { "Context" } dd { (team::context(agent)) } }
                div { dt { "Today" } dd { (team::money(agent)) } }
                div { dt { "Session" } dd { (agent.session.unwrap_or(0)) } }
                div { dt { "Queued" } dd { (agent.queued) } }
                div { dt { "Owes" } dd { (agent.owes) } }
                div { dt { "Is owed" } dd { (agent.awaits) } }
            }
            @for text in agent.notes() { p.notable.kept { (note(&text)) } }
        }
        section #requests { @for request in page.overview.pending.iter().filter(|one| one.asker == agent.name) { (page.request(request)) } }
        section #charts.charts {
            (context_chart(&page.store.context_readings(&agent.name, CHARTED_ENTRIES)?))
            (spend_charts(page.store, Some(&agent.name))?)
        }
        (page.composer(name, None))
        section #timeline.card {
            h2 { "Timeline" span.dim { ", latest first" } }
            ol.timeline { @for entry in &entries { (step(entry)) } }
            p.list {
                @if entries.is_empty() { span.dim { "Nothing yet." } }
                @if before.is_some() { a href=(page.link(&path)) { "Latest" } }
                @if let Some(oldest) = entries.last().filter(|_| entries.len() == TIMELINE_ENTRIES as usize) {
                    a href=(page.token.link(&path, &[("before", &oldest.number.to_string())])) { "Earlier" }
                }
            }
        }
    };
    Ok(page.around("Team", name, main))
}

fn step(entry: &Entry) -> Markup {
    html! {
        @if let Some(Told { style, label, text, words }) = Told::of(entry) {
            li id={ "entry-" (entry.number) } {
                time.dim datetime=(entry.at) { (local_time(entry.at)) }
                span class={ "label " (class(style)) } { (label) }
                div { div.kept.call[label == "tool"] { (spans(&text)) } @if !words.is_empty() { div.words { (markdown(words)) } } }
            }
        }
    }
}
