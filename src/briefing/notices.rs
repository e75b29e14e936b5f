//! What the supervisor tells an agent, or tells a sender on its behalf.

use crate::event::{Closed, CycleReason, RefusedHost};
use crate::message::{MAX_HOPS, MessageId, Name, Owes, joined};

pub const NUDGE: &str = "You have not used your memory for a while. If you have learned something that a later \
                         session will need, `remember` it; if earlier work may bear on this, `recall` it.";

pub const CARRY_ON: &str = "Carry on with any work that is unfinished.";

pub const RESTARTED: &str = "Your session was restarted. A command that was running may have half run, and \
                             background tasks have ended. Check, then carry on with any work that is unfinished.";

pub const API_IS_BACK: &str = "The model API could not be used for a while. Carry on.";

pub const HANDOFF_SAVED: &str = "Saved. This session ends now.";

pub const HANDOFF_FROM_SUBAGENT: &str = "Only the main agent hands off. Put this in your report to it.";

pub const NO_FINAL_TEXT: &str = "(The turn ended without a reply.)";

pub fn ask_for_handoff(reason: CycleReason) -> String {
    let why = match reason {
        CycleReason::ContextFull => "Your context is nearly full",
        CycleReason::Requested => "Your operator asks for a fresh session",
        CycleReason::Sleep => "You are about to sleep, and will wake in a fresh session",
    };
    format!(
        "{why}. Call `handoff` now, with what the next session needs: the goal, what is done, what comes next, and \
         the files and decisions that matter. `remember` first whatever should last longer. Background tasks end with \
         this session."
    )
}

pub fn stalled(what: &str) -> String {
    format!(
        "verger interrupted you because {what} made no progress. Nobody rejected your work: carry on, another way if \
         need be."
    )
}

/// For a memory that is not verger's.
pub fn nudge_towards(tools: &[&str]) -> String {
    format!(
        "You have not used your memory ({}) for a while. Keep there whatever a later session will need, and look there \
         for earlier work that may bear on this.",
        tools.join(", ")
    )
}

pub fn why_refused(RefusedHost { to, why }: &RefusedHost) -> String {
    match why {
        Closed::NotAllowed => format!("{to} is not in network.allow"),
        Closed::NotPublic => format!("{to} is not on the public internet, so network.allow must name it"),
    }
}

pub fn refused(hosts: &[RefusedHost]) -> String {
    let reasons: Vec<_> = hosts.iter().map(why_refused).collect();
    format!(
        "The proxy refused: {}. There is no other way out. If your work needs it, ask your operator to `verger allow` it.",
        reasons.join("; ")
    )
}

pub fn held(reminders: &str) -> String {
    format!("{reminders}\nThis call did not run. Issue it again when you are ready, and it will.")
}

pub fn set_aside(id: MessageId) -> String {
    format!(
        "Message {id} was set aside, because every attempt to deliver it failed. `verger retry {id}` queues it again."
    )
}

pub fn reset(id: MessageId) -> String {
    format!("The session was reset before it answered message {id}.")
}

pub const URGENT: &str = "verger interrupted you for the urgent mail below. Nobody rejected your tool call, but it may have \
    half run, and background tasks have ended. Deal with the mail, then carry on with your work unless it says otherwise.";

pub fn stopped_you(by: &Name) -> String {
    format!(
        "{by} stopped your last turn. A command may have half run. Do not take that work up again unless you are asked to."
    )
}

pub fn stopped_before_answer(id: MessageId) -> String {
    format!("The agent was interrupted before it answered message {id}.")
}

pub fn unanswered(owed: &[(MessageId, Name)], more: usize) -> String {
    let more = if more > 0 { format!(", and {more} more") } else { String::new() };
    let owed = joined(owed.iter().map(|(id, to)| format!("{to} (message {id})")), ", ");
    format!(
        "You still owe a reply to {owed}{more}. Final text does not reach an agent: `send` it, with `re`, now or once you can."
    )
}

pub fn overdue(id: MessageId, debtor: &Name, owes: Owes, creditor: &Name) -> String {
    format!("The {} that {debtor} owes {creditor} for message {id} is past its deadline.", owes.as_str())
}

pub fn cancelled(id: MessageId, by: &Name) -> String {
    format!("{by} cancelled message {id}. Nothing is owed for it any more.")
}

pub fn chatter(from: &Name, held: &[Name]) -> String {
    format!(
        "{MAX_HOPS} messages in a row have passed between agents with no other work, so {from}'s latest did not wake {0}. \
         It is kept, and comes with their next mail. Look with `verger logs {from}`; write to {0} to go on.",
        joined(held, ", ")
    )
}

pub fn ended(agent: &Name, why: &str, id: MessageId) -> String {
    format!("{agent} will not answer message {id}, because {why}.")
}
