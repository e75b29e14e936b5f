//! Who goes by a name, and whom this handle may reach.

use super::sql::{columns, params};
use super::{Refusal, Result, Store};
use crate::board::TaskId;
use crate::message::{Address, May, Name, Names, Voice};

/// Every name sorts between these two, so one query serves for one name and for all.
pub(super) const EVERY_NAME: [&str; 2] = ["a", "{"];

/// An agent or a person.
#[derive(Clone, Debug, PartialEq)]
pub struct Principal {
    pub name: Name,
    pub is_agent: bool,
}

columns!(Principal { name, is_agent });

impl Store {
    pub fn principal(&self, typed: &str) -> Result<Principal> {
        let query = "SELECT name, is_agent, is_gone FROM principals WHERE name = $1";
        match self.db.first(query, params![unmentioned(typed)])? {
            Some((Principal { name, .. }, true)) => Err(Refusal::Gone(name).into()),
            Some((found, false)) => Ok(found),
            None => {
                let others = "SELECT name FROM principals WHERE name <> $1 AND is_gone = 0
                              UNION SELECT channel FROM members WHERE name = $1 AND has_left = 0";
                Err(Refusal::unknown_name(typed, &self.db.all(others, params![self.me])?).into())
            }
        }
    }

    /// Everyone that this principal may write to.
    pub fn colleagues(&self) -> Result<Vec<Principal>> {
        let all = "SELECT name, is_agent FROM principals WHERE is_gone = 0 AND name <> $1 ORDER BY name";
        let mut reachable = Vec::new();
        for other in self.db.all::<Principal>(all, params![self.me])? {
            reachable.extend(self.may(|may| &may.write, &other.name)?.then_some(other));
        }
        Ok(reachable)
    }

    /// Whether or not it is gone.
    pub(super) fn is_agent(&self, name: &Name) -> Result<bool> {
        self.db.one("SELECT EXISTS (SELECT 1 FROM principals WHERE name = $1 AND is_agent = 1)", params![name])
    }

    /// This principal, or one that it may write to. An invitation or an assignment is no way round `may.write`.
    pub(super) fn within_reach(&self, typed: &str) -> Result<Principal> {
        let found = self.principal(typed)?;
        if found.name != self.me {
            self.require_may_write(&Address::One(found.name.clone()))?;
        }
        Ok(found)
    }

    /// Whether the settings name the other. A person may do anything, and so may an agent to its own instances.
    pub(super) fn may(&self, verb: fn(&May) -> &Names, other: &Name) -> Result<bool> {
        if self.voice == Voice::Person || verb(&self.charter.borrow().may).covers(other) {
            return Ok(true);
        }
        self.db.one("SELECT EXISTS (SELECT 1 FROM instances WHERE name = $2 AND starter = $1)", params![self.me, other])
    }

    pub(super) fn require_may_write(&self, to: &Address) -> Result<()> {
        let is_starter = "SELECT EXISTS (SELECT 1 FROM instances WHERE name = $1 AND starter = $2)";
        let may = match to {
            Address::One(name) => {
                self.may(|may| &may.write, name)? || self.db.one(is_starter, params![self.me, name])?
            }
            Address::Channel(channel) => {
                self.voice == Voice::Person
                    || self.charter.borrow().may.write.matches(channel.as_str())
                    || TaskId::of_channel(channel).map_or(Ok(false), |id| self.steers(&self.task(id)?))?
            }
        };
        if may { Ok(()) } else { Err(Refusal::MayNot { verb: "write", whom: format!("to {to}") }.into()) }
    }
}

/// A name may be written as it is in a mention.
pub(super) fn unmentioned(typed: &str) -> &str {
    typed.strip_prefix('@').unwrap_or(typed)
}
