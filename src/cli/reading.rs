//! `inbox`, `read`, `owed` and `channel`.

use serde::Serialize;

use super::error::Result;
use super::mail_args::{ChannelCommand, Members, Read};
use super::open_store;
use super::output::{print, print_all, print_json, remark};
use crate::config::Home;
use crate::message::{Message, joined};
use crate::store::{ChannelView, Selection};
use crate::view::{DIM, Line, STRONG, message_lines, obligation_table, table};

pub fn inbox(home: &Home, read_limit: u64, json: bool) -> Result {
    #[derive(Serialize)]
    struct Listed<'a> {
        #[serde(flatten)]
        message: &'a Message,
        unread: bool,
    }

    let store = open_store(home)?;
    let received = store.received(read_limit)?;
    if json {
        print_json(&received.iter().map(|(message, unread)| Listed { message, unread: *unread }).collect::<Vec<_>>())?;
    } else if received.is_empty() {
        remark("No messages.");
    } else {
        print_all(received.iter().map(|(message, unread)| message_lines(message, *unread)))?;
    }
    let unread: Vec<_> = received.iter().filter(|(_, unread)| *unread).map(|(message, _)| message.id).collect();
    if unread.is_empty() {
        return Ok(());
    }
    store.mark_read(&unread)?;
    if let more @ 1.. = store.standing(store.me())?.counts.queued {
        remark(format!("{more} more are unread; `verger inbox --unread` lists the next of them."));
    }
    Ok(())
}

pub fn read(home: &Home, Read { place, thread, search, before, last, json }: Read) -> Result {
    let store = open_store(home)?;
    let mut page = store.read(&Selection { place, thread, search, before: before.map(|id| id.0), limit: last })?;
    page.reverse();
    match page.first() {
        _ if json.json => print_json(&page)?,
        None => remark("No messages."),
        Some(oldest) if page.len() == last as usize => {
            remark(Line::styled(DIM, format!("For earlier ones: --before {}", oldest.id)))
        }
        Some(_) => {}
    }
    print_all(page.iter().filter(|_| !json.json).map(|message| message_lines(message, false)))?;
    Ok(store.mark_read(&page.iter().map(|message| message.id).collect::<Vec<_>>())?)
}

pub fn owed(home: &Home, name: Option<&str>, last: u32, json: bool) -> Result {
    let store = open_store(home)?;
    let party = name.map(|typed| store.principal(typed)).transpose()?.map(|found| found.name);
    let open = store.owed(party.as_ref(), last)?;
    if json {
        return print_json(&open);
    } else if open.is_empty() {
        remark("Nothing is owed.");
        return Ok(());
    }
    print_all(obligation_table(&open))
}

pub fn channel(home: &Home, command: ChannelCommand) -> Result {
    let store = open_store(home)?;
    let or_me = |names: Vec<String>| if names.is_empty() { vec![store.me().to_string()] } else { names };
    let changed = match command {
        ChannelCommand::List(json) if json.json => return print_json(&store.channels()?),
        ChannelCommand::List(_) => {
            return print_all(table(Some(["CHANNEL", "POSTS", "MEMBERS"]), store.channels()?.iter().map(row)));
        }
        ChannelCommand::Close { channel } => {
            return store.close_channel(&channel).map(|()| print(format!("{channel} is closed")))?;
        }
        ChannelCommand::Create { members: Members { channel, names }, keep } => {
            store.create_channel(&channel, &names, keep).map(|()| channel)
        }
        ChannelCommand::Join(Members { channel, names }) => store.join(&channel, &or_me(names)).map(|()| channel),
        ChannelCommand::Leave(Members { channel, names }) => store.leave(&channel, &or_me(names)).map(|()| channel),
    }?;
    print(format!("{changed}: {}", joined(store.members(&changed)?.into_iter().map(|member| member.name), ", ")))
}

fn row(channel: &ChannelView) -> [Line; 3] {
    let name = Line::styled(STRONG, &channel.name).then(DIM, if channel.closed { " (closed)" } else { "" });
    [name, channel.posts.into(), joined(&channel.members, ", ").into()]
}
