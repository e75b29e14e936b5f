//! The inbox, channels, conversations and threads.

use maud::{Markup, html};

use super::Fault;
use super::frame::Page;
use crate::message::{Address, Message, MessageId};
use crate::store::Selection;
use crate::view::harmless;

const PAGE: u32 = 40;

pub(super) fn page(page: &Page) -> Result<Markup, Fault> {
    let (store, fields) = (page.store, page.fields);
    let selection = Selection {
        place: fields.text("in").map(str::to_owned),
        thread: fields.parsed("thread")?.map(MessageId),
        search: fields.text("search").map(str::to_owned),
        before: fields.parsed("before")?,
        limit: PAGE,
    };
    let (title, composer) = match &selection {
        Selection { thread: Some(id), .. } => {
            let Message { from, to, .. } = store.message(*id)?;
            let other = if to == Address::One(store.me().clone()) { Address::One(from) } else { to };
            (format!("Thread of message {id}"), Some(page.composer(other.as_str(), Some(id.to_string()))))
        }
        Selection { search: Some(words), .. } => (format!("Messages with “{}”", harmless(words)), None),
        Selection { place: Some(place), .. } => (harmless(place), Some(page.composer(place, None))),
        Selection { .. } => ("Inbox".to_owned(), None),
    };
    let is_inbox = selection == Selection { limit: PAGE, before: selection.before, ..Selection::default() };
    let mut messages = if is_inbox {
        store.received_before(selection.before.unwrap_or(i64::MAX), PAGE)
    } else {
        store.read(&selection)
    }?;
    messages.reverse();
    mark_read(page, &messages)?;
    let earlier = messages.first().filter(|_| messages.len() == PAGE as usize).map(|oldest| {
        let kept = ["in", "thread", "search"].into_iter().filter_map(|name| Some((name, fields.text(name)?)));
        page.token.link("/talk", &kept.chain([("before", oldest.id.to_string().as_str())]).collect::<Vec<_>>())
    });
    let list = html! {
        @if let Some(earlier) = earlier { a #earlier href=(earlier) { "Earlier" } }
        @if messages.is_empty() { p.dim { "No messages." } }
        @for message in &messages { (page.message(message, selection.thread.is_some())) }
    };
    let main = html! {
        div.talk {
            (places(page, selection.place.as_deref(), is_inbox)?)
            section {
                h1 { (title) }
                div #messages.scroller tabindex="0" role="log" aria-label="Messages" { div { (list) } }
                @if let Some(composer) = composer { (composer) }
            }
        }
    };
    Ok(page.around("Talk", &title, main))
}

/// Only if some are unread, since every write has the page fetched again.
pub(super) fn mark_read(page: &Page, shown: &[Message]) -> Result<(), Fault> {
    let mut ids = Vec::new();
    for message in shown.iter().filter(|_| page.overview.unread > 0) {
        ids.extend(page.store.is_unread(message.id)?.then_some(message.id));
    }
    if !ids.is_empty() {
        // A full disk is no reason to withhold them.
        let _ = page.store.mark_read(&ids);
    }
    Ok(())
}

fn places(page: &Page, current: Option<&str>, is_inbox: bool) -> Result<Markup, Fault> {
    let mut channels = page.store.channels()?;
    channels.retain(|channel| !channel.closed && channel.members.contains(page.store.me()));
    let names = channels
        .iter()
        .map(|channel| channel.name.as_str())
        .chain(page.overview.agents.iter().map(|agent| agent.name.as_str()));
    Ok(html! {
        aside {
            form action="/talk" role="search" {
                input type="search" name="search" required aria-label="Search messages" placeholder="Search";
                input type="hidden" name="token" value=(page.token.as_str());
            }
            nav aria-label="Conversations" {
                a href=(page.link("/talk")) aria-current=[is_inbox.then_some("page")] { "Inbox" }
                @for name in names { a href=(page.token.link("/talk", &[("in", name)])) aria-current=[(Some(name) == current).then_some("page")] { (name) } }
            }
        }
    })
}
