//! Finding an agent's memories, and the vectors that they are found by.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::database::Durability;
use super::memories::MEMORY;
use super::sql::{FromRow, ToValue, params};
use super::{Keepsake, Refusal, Result, Store};
use crate::memory::postings::{self, Key};
use crate::memory::{self, CANDIDATES, Cortex, Essence, Meaning, Memory, Recalled, Scored, Vector};
use crate::message::{Name, check_text, joined};

/// How many vectors are in hand at a time.
const VECTOR_PAGE: i64 = 200;
/// More of each than a briefing has room for.
const MAX_SOUL: i64 = 200;
const MAX_STRONGEST: i64 = 8;
const MAX_QUESTIONS: i64 = 3;

/// The links of memories whose ids are this close are read in one statement.
const NEAR_IDS: i64 = 16;

impl Store {
    /// As `search_memory`, and what is found grows stronger.
    pub fn recall(&self, query: &str, meaning: Option<&Meaning>) -> Result<Vec<Recalled>> {
        let found = self.search_memory(&self.me, query, meaning)?;
        if !found.is_empty() {
            let used = || found.iter().filter(|one| one.is_used);
            self.write(Durability::Crash, |write| used().try_for_each(|one| write.strengthen(write.me, &one.memory)))?;
        }
        Ok(found)
    }

    /// The best matches, best first, each followed by any that are linked to it.
    pub fn search_memory(&self, owner: &Name, query: &str, meaning: Option<&Meaning>) -> Result<Vec<Recalled>> {
        check_text(query, memory::MAX_TEXT).map_err(Refusal::Text)?;
        let by_words = self.by_words(owner, query)?;
        let scored = match meaning {
            Some(meaning) => self.with_meaning(owner, &by_words, meaning)?,
            None => by_words,
        };
        let candidates = self.memories_among(owner, &scored.iter().map(|one| one.id).collect::<Vec<_>>())?;
        memory::with_links(memory::rank(&scored, candidates, Timestamp::now().into()), |id, limit| {
            let mut linked = self.memories_among(owner, &self.links_of(owner, id, CANDIDATES as i64)?)?;
            linked.sort_by_key(|memory| (std::cmp::Reverse(memory.glow), memory.id));
            linked.truncate(limit);
            Ok(linked)
        })
    }

    /// The latest from before an id, newest first.
    pub fn memories(&self, owner: &Name, cortex: Option<&Cortex>, before: i64, limit: i64) -> Result<Vec<Memory>> {
        let within = if cortex.is_some() {
            "cortex >= $4 AND (cortex, id) < ($4, $2) ORDER BY cortex DESC,"
        } else {
            "id < $2 ORDER BY"
        };
        let query = format!("SELECT {MEMORY} FROM memories WHERE owner = $1 AND {within} id DESC LIMIT $3");
        self.db.all(&query, params![owner, before, limit, cortex])
    }

    /// The same memories, with their links.
    pub fn keepsakes(&self, owner: &Name, memories: Vec<Memory>) -> Result<Vec<Keepsake>> {
        let (mut ids, mut links) =
            (Vec::from_iter(memories.iter().map(|memory| memory.id)), BTreeMap::<i64, Vec<i64>>::new());
        ids.sort_unstable();
        let query = "SELECT memory, other FROM links WHERE owner = $1 AND memory BETWEEN $2 AND $3 ORDER BY memory DESC, other DESC";
        for run in ids.chunk_by(|id, next| next - id <= NEAR_IDS) {
            for (memory, other) in self.db.all(query, params![owner, run[0], run[run.len() - 1]])? {
                links.entry(memory).or_default().push(other);
            }
        }
        let now = Timestamp::now().into();
        let keepsake = |Memory { id, cortex, text, created_at, glow }| Keepsake {
            id: Some(id),
            cortex,
            text,
            created_at: Some(created_at),
            resonance: Some((glow.weight(now) * 1e3).round() / 1e3),
            links: links.remove(&id).unwrap_or_default(),
        };
        Ok(memories.into_iter().map(keepsake).collect())
    }

    /// The next memories, in order of id, that this model has made no vector for. Those of any other model are erased.
    pub fn unembedded(&self, owner: &Name, model: &str, after: i64, limit: i64) -> Result<Vec<Memory>> {
        let stale = "SELECT EXISTS (SELECT 1 FROM memories WHERE owner = $1 AND model > '' AND model < $2)
                     OR EXISTS (SELECT 1 FROM memories WHERE owner = $1 AND model > $2)";
        if after == 0 && self.db.one(stale, params![owner, model])? {
            let reset = "UPDATE memories SET model = '', vector = NULL WHERE owner = $1 AND model NOT IN ('', $2)";
            self.write(Durability::Crash, |write| write.db.run(reset, params![owner, model]))?;
        }
        let query = format!(
            "SELECT {MEMORY} FROM memories WHERE owner = $1 AND model <= '' AND (model, id) > ('', $2) ORDER BY model, id LIMIT $3"
        );
        self.db.all(&query, params![owner, after, limit])
    }

    /// One whose text has changed meanwhile is left for later.
    pub fn keep_vectors(&self, owner: &Name, model: &str, vectors: &[(Memory, Vector)]) -> Result<()> {
        let update = "UPDATE memories SET model = $3, vector = $4 WHERE owner = $1 AND id = $2 AND text = $5";
        self.write(Durability::Crash, |write| {
            vectors.iter().try_for_each(|(memory, vector)| {
                write.db.run(update, params![owner, memory.id, model, vector, memory.text])
            })
        })
    }

    pub(super) fn essence(&self) -> Result<Essence> {
        let soul = format!(
            "SELECT {MEMORY} FROM memories WHERE owner = $1 AND cortex BETWEEN 'soul' AND 'soul' ORDER BY cortex, id LIMIT $2"
        );
        let strongest = format!(
            "SELECT {MEMORY} FROM memories WHERE owner = $1 AND cortex NOT IN ('soul', 'curiosity') ORDER BY glow DESC, id DESC LIMIT $2"
        );
        Ok(Essence {
            soul: self.db.all(&soul, params![self.me, MAX_SOUL])?,
            strongest: self.db.all(&strongest, params![self.me, MAX_STRONGEST])?,
            questions: self.memories(&self.me, Some(&Cortex::curiosity()), i64::MAX, MAX_QUESTIONS)?,
        })
    }

    fn by_words(&self, owner: &Name, query: &str) -> Result<Vec<Scored>> {
        let totals =
            self.db.first("SELECT secret, memories, total_length FROM minds WHERE owner = $1", params![owner])?;
        let Some((secret, memories, total_length)) = totals else { return Ok(Vec::new()) };
        let read = |terms: &[i64]| {
            self.among("SELECT term, block, entries FROM postings WHERE owner = $1 AND term", owner, terms)
        };
        let lists = postings::lists_for(query, Key(secret), read)?;
        Ok(postings::best_matches(&lists, memories, total_length))
    }

    fn with_meaning(&self, owner: &Name, by_words: &[Scored], meaning: &Meaning) -> Result<Vec<Scored>> {
        let query = "SELECT id, vector FROM memories WHERE owner = $1 AND model <= $2 AND (model, id) > ($2, $3) ORDER BY model, id LIMIT $4";
        let (mut nearest, mut of_matches, mut after, mut sum, mut count) = (Vec::new(), Vec::new(), 0, 0.0, 0_u32);
        loop {
            let page: Vec<(i64, Vector)> = self.db.all(query, params![owner, meaning.model, after, VECTOR_PAGE])?;
            let Some(&(last, _)) = page.last() else { break };
            for one in page
                .iter()
                .filter_map(|(id, vector)| Some(Scored { id: *id, score: vector.likeness(&meaning.vector)? }))
            {
                (sum, count) = (sum + f64::from(one.score), count + 1);
                if by_words.iter().any(|matched| matched.id == one.id) { &mut of_matches } else { &mut nearest }
                    .push(one);
            }
            (nearest, after) = (memory::best(nearest), last);
        }
        Ok(memory::blend(by_words, &[nearest, of_matches].concat(), (sum / f64::from(count.max(1))) as f32))
    }

    fn memories_among(&self, owner: &Name, ids: &[i64]) -> Result<Vec<Memory>> {
        self.among(&format!("SELECT {MEMORY} FROM memories WHERE owner = $1 AND id"), owner, ids)
    }

    /// Ends the query with `IN` and these values. They are padded to a power of two, so that few statements are prepared.
    fn among<T: FromRow>(&self, query: &str, owner: &Name, values: &[i64]) -> Result<Vec<T>> {
        if values.is_empty() {
            return Ok(Vec::new());
        }
        let count = values.len().next_power_of_two();
        let list = joined((2..count + 2).map(|number| format!("${number}")), ", ");
        let values: Vec<_> =
            [owner.to_value()].into_iter().chain(values.iter().cycle().take(count).map(i64::to_value)).collect();
        self.db.all(&format!("{query} IN ({list})"), &values)
    }

    /// The newest first.
    fn links_of(&self, owner: &Name, id: i64, limit: i64) -> Result<Vec<i64>> {
        self.db.all(
            "SELECT other FROM links WHERE owner = $1 AND memory = $2 ORDER BY other DESC LIMIT $3",
            params![owner, id, limit],
        )
    }
}
