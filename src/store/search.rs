//! Finds messages by their words. Each back end has a full-text index of its own.

use super::database::{Database, Durability};
use super::sql::{decoded, params};
use super::{Result, Store, Write};
use crate::message::{Address, Message};

/// The reader that every task's channel has besides its own.
pub const EVERY_TASK: &str = "#task/";
const MAX_WORDS: usize = 32;
const INDEXED_A_TURN: i64 = 500;

/// The latest messages that hold all the words.
pub struct Search<'a> {
    pub words: Vec<&'a str>,
    /// Channels and names. A post has its channel as its reader, and a direct message its two sides.
    pub readers: Vec<String>,
    /// Otherwise any one will do.
    pub needs_all_readers: bool,
    pub before: i64,
    pub limit: i64,
}

impl Store {
    pub(super) fn search(&self, text: &str, within: Option<Address>, before: i64, limit: i64) -> Result<Vec<Message>> {
        let words: Vec<_> =
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(MAX_WORDS).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let own = "SELECT channel FROM members WHERE name = $1 AND has_left = 0 UNION SELECT $1 UNION SELECT $2";
        let readers = match &within {
            Some(Address::One(other)) => vec![self.me.to_string(), other.to_string()],
            Some(channel) => vec![channel.to_string()],
            None => self.db.all(own, params![self.me, EVERY_TASK])?,
        };
        let search = Search { words, readers, needs_all_readers: within.is_some(), before, limit };
        decoded(match &self.db {
            Database::Sqlite(file) => {
                if file.is_index_behind()? {
                    self.write(Durability::Crash, |_| file.index_messages(i64::MAX))?;
                }
                file.search_messages(&search)?
            }
            Database::Postgres(server) => server.search_messages(&self.me, &search)?,
        })
    }
}

impl Write<'_> {
    pub(super) fn index_some_messages(&self) -> Result<()> {
        match self.db {
            Database::Sqlite(file) => file.index_messages(INDEXED_A_TURN),
            Database::Postgres(_) => Ok(()),
        }
    }
}
