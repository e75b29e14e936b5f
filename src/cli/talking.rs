//! `send`, `inbox`, `retry` and `cycle`: the commands that write to an agent.

use std::io::{self, Read};
use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use super::args::Send;
use super::error::{CliError, Result};
use super::open_store;
use super::output::{print, print_json, remark};
use super::watching::Follower;
use crate::briefing::MAX_NOTE;
use crate::config::Home;
use crate::control;
use crate::event::{CycleCommand, State};
use crate::message::{BadText, Draft, MAX_TEXT, Message, MessageId, Name, Voice, check_text};
use crate::store::{Refusal, Store, StoreError};
use crate::view::{AgentView, DIM, Line, STRONG, local_time};

pub fn send(home: &Home, send: Send) -> Result {
    let text = if send.text == "-" { read_stdin()? } else { send.text };
    let store = open_store(home)?;
    let draft = Draft { to: send.to, text, re: send.re, key: send.id };
    let id = store.send(&draft)?;
    let agent = home.agent(&draft.to).ok();
    if !send.wait {
        if send.json.json { print_json(&json!({ "id": id })) } else { print(id) }?;
        // The message is safe, so nothing that goes wrong from here on may say otherwise.
        agent.and_then(|agent| hindrance(home, &store, &agent)).into_iter().for_each(remark);
        return Ok(());
    }
    remark(Line::styled(DIM, format!("Sent as message {id}")));
    let deadline = send.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let reply = await_reply(home, &store, id, deadline, |_| Ok(()))?;
    if send.json.json { print_json(&reply) } else { print(reply.text.trim_end()) }
}

/// `meanwhile` is called whenever the store may have changed.
pub fn await_reply(
    home: &Home,
    store: &Store,
    id: MessageId,
    deadline: Option<Instant>,
    mut meanwhile: impl FnMut(&AgentView) -> Result,
) -> Result<Message> {
    let agent = store.trace(id)?.to;
    let mut follower = Follower::new(home, &agent);
    let mut last_told = None;
    loop {
        let (view, answer) = (AgentView::read(home, store, &agent)?, store.trace(id)?.answer);
        meanwhile(&view)?;
        if let Some(answer) = answer {
            let reply = store.trace(answer)?.message;
            // It stays unread if the store is full, which is no reason to withhold it.
            let _ = store.mark_read(&[answer]);
            return if reply.voice == Voice::Supervisor { Err(CliError::NoReply(reply.text)) } else { Ok(reply) };
        }
        if view.state == State::Failed {
            return Err(CliError::NoReply(format!("{}. The message is kept", view.summary())));
        }
        let cause = (view.state, view.reason.clone());
        if is_hindered(&view) && last_told.replace(cause.clone()) != Some(cause) {
            remark(view.summary());
        }
        if !follower.await_change(deadline) {
            return Err(CliError::NoReplyYet(id));
        }
    }
}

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
    }
    for (message, unread) in received.iter().filter(|_| !json) {
        let re = message.re.map(|re| format!(" re #{re}")).unwrap_or_default();
        let by = if message.voice == Voice::Supervisor { "'s supervisor" } else { "" };
        let head = Line::styled(STRONG, format!("#{} {}{by}", message.id, message.from))
            .then(DIM, format!(" {}{re}", local_time(message.sent_at)))
            .then(STRONG, if *unread { " new" } else { "" });
        print(head.plain(format!("\n{}", message.text.trim_end())).hanging("    "))?;
    }
    let unread: Vec<_> = received.iter().filter(|(_, unread)| *unread).map(|(message, _)| message.id).collect();
    if unread.is_empty() {
        return Ok(());
    }
    store.mark_read(&unread)?;
    if let more @ 1.. = store.standing(store.me())?.queued {
        remark(format!("{more} more are unread; `verger inbox --unread` lists the next of them."));
    }
    Ok(())
}

pub fn retry(home: &Home, id: MessageId) -> Result {
    let agent = open_store(home)?.retry(id)?;
    print(format!("Message {id} is queued for {agent} again"))
}

pub fn cycle(home: &Home, name: &str, fresh: bool, note: Option<String>) -> Result {
    let (agent, store) = (home.agent(name)?, open_store(home)?);
    note.iter().try_for_each(|note| check_text(note, MAX_NOTE)).map_err(refused)?;
    store.command(&agent, &if fresh { CycleCommand::Fresh { note } } else { CycleCommand::Ask })?;
    print(if fresh {
        format!("{agent} will start a fresh session")
    } else {
        format!("{agent} will be asked to hand off")
    })?;
    hindrance(home, &store, &agent).into_iter().for_each(remark);
    Ok(())
}

/// Why the agent will not act on what it was just given, if it will not.
fn hindrance(home: &Home, store: &Store, agent: &Name) -> Option<String> {
    // The daemon is busy with the message just now, and the full view would compete with it.
    if control::knock(&home.run_folder(), agent).is_some() && store.published(agent).ok()?.0.state != State::Waiting {
        return None;
    }
    AgentView::read(home, store, agent).ok().filter(is_hindered).map(|view| format!("Queued. {}", view.summary()))
}

fn is_hindered(view: &AgentView) -> bool {
    matches!(view.state, State::Stopped | State::Waiting | State::Failed)
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes).map_err(CliError::io("read standard input"))?;
    if bytes.len() > MAX_TEXT {
        return Err(refused(BadText::TooLong(MAX_TEXT)));
    }
    let text = io::read_to_string(bytes.as_slice()).map_err(CliError::io("read standard input"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn refused(text: BadText) -> CliError {
    StoreError::Refused(Refusal::Text(text)).into()
}
