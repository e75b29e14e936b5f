//! An agent's private memories.

use super::database::{Database, Durability};
use super::sql::{columns, decoded, params};
use super::{Refusal, Result, Store};
use crate::memory::{self, Memory};
use crate::message::check_text;

columns!(Memory { id, text, created_at, terms });

impl Store {
    /// Returns the memory's id once it is on disk.
    pub fn remember(&self, text: &str) -> Result<i64> {
        check_text(text, memory::MAX_TEXT).map_err(Refusal::Text)?;
        let insert = "INSERT INTO memories (owner, created_at, text, terms) VALUES ($1, $2, $3, $4) RETURNING id";
        let terms = memory::terms(text).join(" ");
        self.write(Durability::PowerCut, |write| write.db.one(insert, params![write.me, write.now, text.trim(), terms]))
    }

    /// The best matches, best first.
    pub fn recall(&self, query: &str) -> Result<Vec<Memory>> {
        check_text(query, memory::MAX_TEXT).map_err(Refusal::Text)?;
        let terms = memory::query_terms(query);
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let stored: u64 = self.db.one("SELECT count(*) FROM memories WHERE owner = $1", params![self.me])?;
        let candidates = match &self.db {
            Database::Sqlite(file) => file.memory_candidates(&self.me, &terms)?,
            Database::Postgres(server) => server.memory_candidates(&self.me, &terms)?,
        };
        Ok(memory::rank(&terms, decoded(candidates)?, stored as usize))
    }
}
