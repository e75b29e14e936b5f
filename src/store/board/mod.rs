//! The board. Each change is made alone, so that two tasks which end at once cannot both leave a third waiting.
//!
//! Whoever is to act is told by ordinary mail, and what they owe is an ordinary obligation that only the board settles.

mod consequences;
mod decisions;
mod listing;
pub(super) mod operations;
mod proposals;
mod tasks;

pub use decisions::ProposalFilter;
pub use listing::TaskFilter;

use self::operations::SETTLE_MATTER;
use super::sending::{Copy, Post};
use super::sql::params;
use super::{Result, Write};
use crate::board::{Matter, Objection};
use crate::message::{Address, MAX_HOPS, MessageId, Name, Owes, Terms, Voice};

/// The session that `$1` is in. A person has none.
const SESSION: &str = "(SELECT number FROM sessions WHERE owner = $1 ORDER BY number DESC LIMIT 1)";

/// A message about something on the board.
struct Word<'a> {
    to: Address,
    voice: Voice,
    text: &'a str,
    re: Option<MessageId>,
    terms: Terms,
    /// Its readers owe the end of this.
    asks: Option<Matter>,
}

impl<'a> Word<'a> {
    fn notice(to: Address, text: &'a str) -> Self {
        Self { to, voice: Voice::Supervisor, text, re: None, terms: Terms::default(), asks: None }
    }
}

impl Write<'_> {
    /// Readers who are gone are left out. The hop count travels with it, but never holds it back.
    fn pass(&mut self, Word { to, voice, text, re, terms, asks }: Word, readers: &[&Name]) -> Result<MessageId> {
        let owes =
            asks.map_or(Owes::Nothing, |matter| if let Matter::Task(_) = matter { Owes::Report } else { Owes::Reply });
        let (terms, hops) = (Terms { owes, ..terms }, self.next_hop()?.max(1));
        let post = Post { to, voice, origin: None, text, re, terms, key: None, hops };
        let id = self.insert(&post)?;
        for (place, &reader) in readers.iter().enumerate() {
            if !readers[..place].contains(&reader) && self.is_present(reader)? {
                let copy = Copy::plain(reader, post.terms.urgency);
                self.deliver(id, &post, &Copy { owed: asks.is_some(), matter: asks, ..copy })?;
            }
        }
        Ok(id)
    }

    fn settle_matter(&self, matter: Matter, answer: Option<MessageId>) -> Result<()> {
        self.db.run(self.db.named(&SETTLE_MATTER), params![matter.to_string(), answer])
    }

    fn is_present(&self, name: &Name) -> Result<bool> {
        self.db.one("SELECT EXISTS (SELECT 1 FROM principals WHERE name = $1 AND is_gone = 0)", params![name])
    }

    /// The board is no way round the limit on talk.
    fn require_work(&self) -> Result<()> {
        if self.next_hop()? > MAX_HOPS { Err(Objection::OnlyTalk.into()) } else { Ok(()) }
    }
}
