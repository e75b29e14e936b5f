//! The commands that write to an agent.

use std::io::{self, Read};
use std::time::Instant;

use super::error::{CliError, Result};
use super::follow::Follower;
use super::mail_args::Send;
use super::output::{print, print_json, remark};
use super::{any_agent, open_store};

use crate::briefing::MAX_NOTE;
use crate::config::Home;
use crate::control;
use crate::event::{Order, State, WaitReason};
use crate::message::{
    Address, BadText, Draft, MAX_TEXT, Message, MessageId, Name, Owes, Urgency, Voice, check_text, joined,
};
use crate::store::{Refusal, Stage, Store, StoreError};
use crate::view::{AgentView, DIM, Line, Steer, message_lines};

pub fn send(home: &Home, send: Send) -> Result {
    let owes = match send.owes {
        Some(Owes::Nothing) if send.wait => {
            return Err(CliError::BadInput("--wait needs something to be owed".to_owned()));
        }
        owes => owes.or(send.wait.then_some(Owes::Reply)),
    };
    let draft = Draft {
        text: text_or_stdin(send.text)?,
        urgency: if send.now { Urgency::Now } else { send.urgency },
        to: send.to,
        re: send.re,
        key: send.id,
        origin: send.from,
        priority: send.priority,
        deadline: send.deadline,
        refs: send.refs,
        owes,
        ..Draft::default()
    };
    let store = open_store(home)?;
    let receipt = store.send(&draft)?;
    let (id, is_post) = (receipt.id, draft.to.starts_with('#'));
    if !send.wait {
        if send.json.json { print_json(&receipt) } else { print(id) }?;
        // The message is safe, so nothing that goes wrong from here on may say otherwise.
        receipt.woken.iter().filter_map(|agent| hindrance(home, &store, agent)).for_each(remark);
        return Ok(());
    }
    remark(Line::styled(DIM, format!("Sent as message {id}")));
    let deadline = send.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let debtors = store.trace(id)?.deliveries.into_iter().filter(|one| one.owed || one.answer.is_some());
    for debtor in debtors {
        match await_reply(home, &store, id, &debtor.recipient, deadline)? {
            Some(reply) if send.json.json => print_json(&reply),
            Some(reply) if is_post => print(message_lines(&reply, false)),
            Some(reply) => print(reply.text.trim_end()),
            None => Ok(()),
        }?;
    }
    Ok(())
}

/// `None` if only an ack was owed.
fn await_reply(
    home: &Home,
    store: &Store,
    id: MessageId,
    agent: &Name,
    deadline: Option<Instant>,
) -> Result<Option<Message>> {
    let mut follower = Follower::new(home, store, agent);
    let mut last_told = None;
    let mut look = || {
        let (view, trace) = (AgentView::read(home, store, agent)?, store.trace(id)?);
        let progress = trace.deliveries.into_iter().find(|one| one.recipient == *agent);
        if let Some(answer) = progress.as_ref().and_then(|progress| progress.answer) {
            let reply = store.message(answer)?;
            // It stays unread if the store is full, which is no reason to withhold it.
            let _ = store.mark_read(&[answer]);
            return if reply.voice == Voice::Supervisor {
                Err(CliError::NoReply(reply.text))
            } else {
                Ok(Some(Some(reply)))
            };
        }
        match progress.filter(|progress| !progress.owed) {
            Some(settled) if trace.message.terms.owes == Owes::Ack && settled.stage != Stage::Cancelled => {
                return Ok(Some(None));
            }
            Some(_) => return Err(CliError::NoReply(format!("message {id} was cancelled"))),
            None if view.state == State::Failed => {
                return Err(CliError::NoReply(format!("{}. The message is kept", view.summary())));
            }
            None => {}
        }
        let cause = (view.state, view.reason.clone());
        if view.is_hindered()
            && last_told.replace(cause.clone()) != Some(cause)
            && any_agent(home, store, agent.as_str()).is_ok()
        {
            remark(view.summary());
        }
        Ok(None)
    };
    loop {
        if let Some(reply) = follower.look(look())? {
            return Ok(reply);
        }
        if !follower.await_change(deadline) {
            return Err(CliError::NoReplyYet(id));
        }
    }
}

pub fn retry(home: &Home, id: MessageId) -> Result {
    print(format!("Message {id} is queued for {} again", joined(open_store(home)?.retry(id)?, ", ")))
}

pub fn cancel(home: &Home, id: MessageId) -> Result {
    let (withdrawn, released) = open_store(home)?.cancel(id)?;
    if !withdrawn.is_empty() {
        print(format!("Message {id} will not reach {}", joined(withdrawn, ", ")))?;
    }
    if released.is_empty() {
        Ok(())
    } else {
        print(format!("Nothing more is owed for message {id} by {}", joined(released, ", ")))
    }
}

pub fn interrupt(home: &Home, whom: &str) -> Result {
    let store = open_store(home)?;
    let agents = match Address::try_from(whom.to_owned()) {
        Ok(Address::Channel(channel)) => {
            store.require_member(&channel)?;
            store.members(&channel)?.into_iter().filter(|member| member.is_agent).map(|member| member.name).collect()
        }
        Ok(Address::One(_)) | Err(_) => vec![any_agent(home, &store, whom)?],
    };
    let order = Steer::Interrupt.order(store.me());
    agents.iter().try_for_each(|agent| store.command(agent, &order))?;
    print(Steer::Interrupt.outcome(joined(agents, ", ")))
}

pub fn cycle(home: &Home, name: &str, fresh: bool, note: Option<String>) -> Result {
    let store = open_store(home)?;
    let agent = any_agent(home, &store, name)?;
    note.iter().try_for_each(|note| check_text(note, MAX_NOTE)).map_err(refused)?;
    store.command(&agent, &if fresh { Order::Fresh { note } } else { Order::Ask })?;
    print(if fresh { format!("{agent} will start a fresh session") } else { Steer::Cycle.outcome(&agent) })?;
    hindrance(home, &store, &agent).into_iter().for_each(remark);
    Ok(())
}

/// Why the agent will not act on what it was just given, if it will not.
pub fn hindrance(home: &Home, store: &Store, agent: &Name) -> Option<String> {
    // The daemon is busy with the message just now, and the full view would compete with it.
    let is_running = control::knock(&home.run_folder(), agent).is_some()
        || store.elsewhere(agent).ok()?.is_some_and(|there| there.is_alive());
    if is_running && !matches!(store.published(agent).ok()?.0.state, State::Waiting | State::Stopped) {
        return None;
    }
    // Mail wakes one that only waits for an approval.
    let view = AgentView::read(home, store, agent)
        .ok()
        .filter(|view| view.is_hindered() && view.waits_for != Some(WaitReason::Approval));
    view.map(|view| format!("Queued. {}", view.summary()))
}

pub fn text_or_stdin(typed: String) -> Result<String> {
    if typed != "-" {
        return Ok(typed);
    }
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
