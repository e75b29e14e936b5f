//! SQLite's own part of searching: its full-text indexes.

use super::Result;
use super::sql::{FromRow, params};
use super::sqlite::Database;
use crate::memory::MAX_CANDIDATES;
use crate::message::{Name, joined};

const MAX_WORDS: usize = 32;

impl Database {
    /// The id, text, time and terms of an owner's memories that hold any of the terms.
    pub fn memory_candidates<T: FromRow>(&self, owner: &Name, terms: &[String]) -> Result<Vec<T>> {
        self.all(
            "SELECT m.id, m.text, m.created_at, m.terms FROM memory_index CROSS JOIN memories m ON m.id = memory_index.rowid
             WHERE memory_index MATCH $1 AND m.owner = $2 ORDER BY bm25(memory_index), m.id DESC LIMIT $3",
            params![joined(terms.iter().map(|term| quoted(term)), " OR "), owner, MAX_CANDIDATES],
        )
    }

    /// These columns of the latest messages `m` that hold all the words. Each of `any_of` is a channel, a
    /// name, or the two names of a direct conversation.
    pub fn search_messages<T: FromRow>(
        &self,
        columns: &str,
        any_of: &[Vec<String>],
        words: &str,
        before: i64,
        limit: i64,
    ) -> Result<Vec<T>> {
        let words: Vec<_> =
            words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(MAX_WORDS).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let token =
            |reader: &String| format!("x{}0", reader.bytes().map(|byte| format!("{byte:02x}")).collect::<String>());
        let readers =
            joined(any_of.iter().map(|all_of| format!("({})", joined(all_of.iter().map(token), " AND "))), " OR ");
        let query = format!(
            "SELECT {columns} FROM message_index CROSS JOIN messages m ON m.id = message_index.rowid
             WHERE message_index MATCH $1 AND message_index.rowid < $2 AND m.is_withdrawn = 0
             ORDER BY message_index.rowid DESC LIMIT $3"
        );
        let matching = format!("readers : ({readers}) AND text : ({})", joined(words.into_iter().map(quoted), " AND "));
        self.all(&query, params![matching, before, limit])
    }

    pub fn is_index_behind(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM messages WHERE id > (SELECT message FROM indexed))", &[])
    }

    /// Readers are spelt in hexadecimal and end in a digit, so that each stays one word and none is stemmed.
    pub fn index_messages(&self, limit: i64) -> Result<()> {
        let last = "SELECT max(id) FROM (SELECT id FROM messages WHERE id > (SELECT message FROM indexed) ORDER BY id LIMIT $1)";
        let Some(last) = self.one::<Option<i64>>(last, params![limit])? else { return Ok(()) };
        let added = self.execute(
"INSERT INTO message_index (rowid, readers, text)
             SELECT id, 'x' || hex(address) || '0' || iif(post IS NULL, ' x' || hex(sender) || '0', ''), refs || ' ' || text
             FROM messages WHERE id > (SELECT message FROM indexed) AND id <= $1",
            params![last],
        )?;
        // A search opens every segment of the index, so they are merged eagerly: a page for each message added.
        self.execute("INSERT INTO message_index (message_index, rank) VALUES ('merge', $1)", params![added as u64])?;
        self.execute("UPDATE indexed SET message = $1", params![last]).map(drop)
    }
}

/// Leaves no query syntax in it.
fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace(['"', '\0'], " "))
}
