//! SQLite's own part of searching: its full-text index.

use super::Sqlite;
use crate::message::joined;
use crate::store::Result;
use crate::store::messages::MESSAGE;
use crate::store::search::{EVERY_TASK, Search};
use crate::store::sql::{Value, params};

impl Sqlite {
    pub fn search_messages(&self, search: &Search) -> Result<Vec<Vec<Value>>> {
        let token =
            |reader: &String| format!("x{}0", reader.bytes().map(|byte| format!("{byte:02x}")).collect::<String>());
        let readers = joined(search.readers.iter().map(token), if search.needs_all_readers { " AND " } else { " OR " });
        let query = format!(
            "SELECT {MESSAGE} FROM message_index CROSS JOIN messages m ON m.id = message_index.rowid
             WHERE message_index MATCH $1 AND message_index.rowid < $2 AND m.is_withdrawn = 0
             ORDER BY message_index.rowid DESC LIMIT $3"
        );
        let words = joined(search.words.iter().map(|word| quoted(word)), " AND ");
        self.rows(&query, params![format!("readers : ({readers}) AND text : ({words})"), search.before, search.limit])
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
             SELECT id, 'x' || hex(address) || '0'
                 || iif(post IS NULL, ' x' || hex(iif(rtrim(address, '0123456789') = $2, $2, sender)) || '0', ''), refs || ' ' || text
             FROM messages WHERE id > (SELECT message FROM indexed) AND id <= $1", params![last, EVERY_TASK],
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
