//! Moves mail from the queue into the conversation.
//!
//! Mail stays in the store until the session can take it at once: between turns, or at a tool
//! boundary. So a batch is formed as late as it can be, and a cycle finds nothing in the pipe.

use super::cycling::Cycle;
use super::{Action, Supervisor};
use crate::briefing::notices;
use crate::event::{Activity, Cause, Change, MAX_RECORDED, RequestId, Ticket};
use crate::message::{Delivery, MessageId, Urgency, clip, envelope};

/// Where the batch that is being fetched will go.
pub enum Collecting {
    NewTurn,
    /// The session is held at this hook until the batch is written.
    Boundary {
        request: RequestId,
        additions: Vec<String>,
    },
}

/// Input that the session has been given and the transcript may still lack.
pub struct Written {
    ticket: Ticket,
    messages: Vec<MessageId>,
    taken: bool,
}

impl Supervisor {
    pub(super) fn start_turn(&mut self) {
        // What a failed attempt left in the conversation is tried alone, so that new mail shares no blame.
        let is_free = self.unseen.is_empty() || !self.session.unfinished;
        if self.inbox.mail.is_some_and(|urgency| is_free || urgency == Urgency::Now) {
            self.collect(Collecting::NewTurn);
        } else {
            self.open_with(&[]);
        }
    }

    /// The mail itself opens the next turn, so nothing is written that the interrupt could overtake.
    pub(super) fn interrupt_if_urgent(&mut self) {
        // Until its input is taken a turn has not begun, and an interrupt would do nothing.
        let has_begun = self.live.written.iter().all(|written| written.taken);
        let is_wanted = self.inbox.mail == Some(Urgency::Now) && self.cycle == Cycle::None && has_begun;
        if let Some(turn) = self.live.turn.as_mut().filter(|turn| is_wanted && !turn.yields_to_mail) {
            turn.yields_to_mail = true;
            self.actions.push(Action::Interrupt);
            self.record(Activity::Interrupted { by: None });
        }
    }

    pub(super) fn collect(&mut self, collecting: Collecting) {
        self.actions.push(Action::Collect { mid_turn: matches!(collecting, Collecting::Boundary { .. }) });
        self.live.collecting = Some(collecting);
    }

    pub(super) fn on_collected(&mut self, deliveries: &[Delivery], left: Option<Urgency>) {
        let Some(collecting) = self.live.collecting.take() else { return };
        // What an interrupt did not bring in, another would not either.
        self.inbox.mail = left.min(Some(Urgency::Next));
        match collecting {
            // An empty batch from a queue that is not empty means that a suspect holds it: see `next_batch`.
            Collecting::NewTurn if deliveries.is_empty() && !self.has_work() => {}
            Collecting::NewTurn => self.open_with(deliveries),
            Collecting::Boundary { request, additions } => {
                if !deliveries.is_empty() {
                    self.say(Vec::new(), deliveries, Cause::Mail);
                }
                self.answer_hook(request, &additions);
            }
        }
    }

    pub(super) fn say(&mut self, mut parts: Vec<String>, deliveries: &[Delivery], cause: Cause) {
        parts.extend(deliveries.iter().map(envelope::message));
        self.live.tickets += 1;
        let ticket = Ticket(self.live.tickets);
        let messages = deliveries.iter().map(|delivery| delivery.message.id).collect();
        self.live.written.push(Written { ticket, messages, taken: false });
        self.session.begun = true;
        self.live.has_worked = false;
        self.actions.push(Action::Say { ticket, text: parts.join("\n") });
        self.open_turn(cause);
        for Delivery { message, repeat, .. } in deliveries {
            let text = clip(&message.text, MAX_RECORDED);
            self.record(Activity::Received {
                id: message.id,
                from: message.from.clone(),
                voice: message.voice,
                text,
                repeat: *repeat,
                wakes: message.terms.urgency.wakes(),
            });
        }
    }

    pub(super) fn on_taken(&mut self, ticket: Ticket) {
        if let Some(written) = self.live.written.iter_mut().find(|w| w.ticket == ticket && !w.taken) {
            written.taken = true;
            self.unseen.extend(&written.messages);
        }
    }

    /// Only the end of a turn shows that what it took is on disk.
    pub(super) fn keep_taken(&mut self) {
        let taken = self.live.written.extract_if(.., |written| written.taken);
        let kept = taken.flat_map(|written| written.messages).collect();
        self.save(Change::Kept(kept));
        if self.live.edition > 0 {
            self.save(Change::ToldOf { edition: self.live.edition });
        }
    }

    pub(super) fn take_bulletin(&mut self) -> Option<String> {
        let bulletin = self.inbox.bulletin.take().filter(|bulletin| bulletin.edition > self.live.edition)?;
        self.live.edition = bulletin.edition;
        Some(bulletin.text)
    }

    fn open_with(&mut self, deliveries: &[Delivery]) {
        let handed_over = self.session.unfinished && self.briefing.is_some();
        let is_prompted = deliveries.iter().any(|delivery| delivery.message.terms.urgency.wakes());
        let carry_on = (handed_over || !is_prompted && self.session.unfinished || deliveries.is_empty())
            .then(|| notices::CARRY_ON.to_owned());
        let notice = self.notice.take().filter(|_| self.session.unfinished).or(carry_on);
        let parts = self
            .briefing
            .take()
            .into_iter()
            .chain(self.take_bulletin())
            .chain(notice.as_deref().map(envelope::notice))
            .collect();
        if !self.session.begun {
            self.live.opening_mail = deliveries.iter().map(|delivery| delivery.message.text.len()).sum();
        }
        self.say(parts, deliveries, if deliveries.is_empty() { Cause::UnfinishedWork } else { Cause::Mail });
    }
}
