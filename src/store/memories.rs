//! Changes to an agent's private memories. An agent names only itself as their owner, and a person any agent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::database::Durability;
use super::sql::{Json, columns, params};
use super::{Refusal, Result, Store, Write};
use crate::event::{Moment, Order};
use crate::memory::postings::{self, Entries, Key};
use crate::memory::{self, Cortex, Glow, MAX_LINKS, Memory};
use crate::message::{Name, Voice, check_text};

/// Every table that holds part of a mind.
pub(super) const MIND: [&str; 6] = ["memories", "links", "postings", "formation", "habits", "minds"];
pub(super) const MEMORY: &str = "id, cortex, text, created_at, glow";

columns!(Memory { id, cortex, text, created_at, glow });

/// A new memory, or a revision. Whatever a revision leaves out stays as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    pub revises: Option<i64>,
    pub text: Option<String>,
    pub cortex: Option<Cortex>,
    pub links: Option<Vec<i64>>,
}

/// A memory as it is exported and imported. Its id and its links mean something only among those that it comes with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keepsake {
    pub id: Option<i64>,
    #[serde(default)]
    pub cortex: Cortex,
    pub text: String,
    pub created_at: Option<Moment>,
    pub resonance: Option<f64>,
    #[serde(default)]
    pub links: Vec<i64>,
}

/// One whose row in `minds` this write holds.
#[derive(Clone, Copy)]
pub(super) struct Mind<'a> {
    owner: &'a Name,
    key: Key,
    last_id: i64,
}

/// Entries on their way into the word index, by block and term.
type Additions = BTreeMap<(i64, String), String>;

impl Store {
    /// Gives the memory's id once it is on disk. A text that the cortex holds already is strengthened instead.
    pub fn remember(&self, owner: &Name, note: &Note) -> Result<i64> {
        self.write(Durability::PowerCut, |write| {
            write.remember(owner, note).and_then(|id| write.rebrief(owner).map(|()| id))
        })
    }

    /// All of them, or none.
    pub fn forget(&self, owner: &Name, ids: &[i64]) -> Result<()> {
        self.write(Durability::PowerCut, |write| {
            let mind = write.open_mind(owner)?;
            for &id in ids {
                write.unindex(mind, &self.memory(owner, id)?)?;
                write.unlink(owner, id)?;
                write.db.run("DELETE FROM memories WHERE owner = $1 AND id = $2", params![owner, id])?;
            }
            write.rebrief(owner)
        })
    }

    /// All of them, or none. Gives how many were not there already.
    pub fn import(&self, owner: &Name, keepsakes: &[Keepsake]) -> Result<u64> {
        self.write(Durability::PowerCut, |write| {
            let mind = write.open_mind(owner)?;
            let (before, mut ids, mut additions) = (mind.last_id, BTreeMap::new(), Additions::new());
            let (mut last, mut length, mut placed) = (before, 0, Vec::new());
            for Keepsake { id, cortex, text, created_at, resonance, .. } in keepsakes {
                let text = checked(text)?;
                let own = match write.twin(mind, cortex, text)? {
                    Some(twin) => twin.id,
                    None => {
                        last += 1;
                        let (created_at, glow) =
                            (created_at.unwrap_or(write.now), Glow::of(resonance.unwrap_or(1.0), write.now));
                        write.insert_memory(
                            mind,
                            &Memory { id: last, cortex: cortex.clone(), text: text.to_owned(), created_at, glow },
                        )?;
                        length += add(&mut additions, last, text);
                        last
                    }
                };
                ids.extend(id.map(|id| (id, own)));
                placed.push(own);
                if additions
                    .keys()
                    .next()
                    .zip(additions.keys().next_back())
                    .is_some_and(|(first, last)| first.0 != last.0)
                {
                    write.index(mind, std::mem::take(&mut additions))?;
                }
            }
            write.index(mind, additions)?;
            write.tally(owner, last, last - before, length)?;
            for (keepsake, own) in keepsakes.iter().zip(placed) {
                keepsake
                    .links
                    .iter()
                    .filter_map(|other| ids.get(other))
                    .try_for_each(|&other| write.link(owner, own, other))?;
            }
            write.rebrief(owner).map(|()| (last - before) as u64)
        })
    }

    pub fn memory(&self, owner: &Name, id: i64) -> Result<Memory> {
        let query = format!("SELECT {MEMORY} FROM memories WHERE owner = $1 AND id = $2");
        Ok(self.db.first(&query, params![owner, id])?.ok_or(Refusal::UnknownMemory(id))?)
    }
}

impl Write<'_> {
    pub(super) fn remember(&self, owner: &Name, note: &Note) -> Result<i64> {
        if note.links.as_ref().is_some_and(|links| links.len() > MAX_LINKS) {
            return Err(Refusal::TooManyLinks.into());
        }
        let mind = self.open_mind(owner)?;
        let last = mind.last_id;
        let old = note.revises.map(|id| self.store.memory(owner, id)).transpose()?;
        let text = checked(note.text.as_deref().or(old.as_ref().map(|old| old.text.as_str())).unwrap_or_default())?;
        let cortex = note.cortex.clone().or(old.as_ref().map(|old| old.cortex.clone())).unwrap_or_default();
        let memory = match &old {
            Some(old) => {
                self.unindex(mind, old)?;
                note.links.iter().try_for_each(|_| self.unlink(owner, old.id))?;
                self.db.run("DELETE FROM memories WHERE owner = $1 AND id = $2", params![owner, old.id])?;
                Memory { cortex, text: text.to_owned(), glow: old.glow.after_use(self.now), ..*old }
            }
            None if let Some(twin) = self.twin(mind, &cortex, text)? => {
                self.strengthen(owner, &twin)?;
                return self.link_all(owner, twin.id, note);
            }
            None => Memory {
                id: last + 1,
                cortex,
                text: text.to_owned(),
                created_at: self.now,
                glow: Glow::of(1.0, self.now),
            },
        };
        let mut additions = Additions::new();
        self.insert_memory(mind, &memory)?;
        self.tally(owner, last.max(memory.id), 1, add(&mut additions, memory.id, text))?;
        self.index(mind, additions)?;
        self.link_all(owner, memory.id, note)
    }

    pub(super) fn strengthen(&self, owner: &Name, memory: &Memory) -> Result<()> {
        self.db.run(
            "UPDATE memories SET glow = $3 WHERE owner = $1 AND id = $2",
            params![owner, memory.id, memory.glow.after_use(self.now)],
        )
    }

    pub(super) fn open_mind<'a>(&self, owner: &'a Name) -> Result<Mind<'a>> {
        let upsert = "INSERT INTO minds (owner, secret) VALUES ($1, $2)
                      ON CONFLICT (owner) DO UPDATE SET last_id = minds.last_id RETURNING secret, last_id";
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let (secret, last_id) = self.db.one(upsert, params![owner, (high ^ low).cast_signed()])?;
        Ok(Mind { owner, key: Key(secret), last_id })
    }

    pub(super) fn link(&self, owner: &Name, one: i64, other: i64) -> Result<()> {
        let insert =
            "INSERT INTO links (owner, memory, other) VALUES ($1, $2, $3), ($1, $3, $2) ON CONFLICT DO NOTHING";
        if one == other { Ok(()) } else { self.db.run(insert, params![owner, one, other]) }
    }

    /// A daemon holds the briefing of a session that has yet to begin, so it is told when a person changes the memory.
    fn rebrief(&mut self, owner: &Name) -> Result<()> {
        if self.store.voice == Voice::Person && self.store.session_of(owner)?.is_some_and(|session| !session.begun) {
            let insert = "INSERT INTO commands (sender, agent, is_urgent, body) SELECT $1, $2, 1, $3
                          WHERE NOT EXISTS (SELECT 1 FROM commands WHERE agent = $2 AND body = $3)";
            self.db.run(insert, params![self.me, owner, Json(Order::Rebrief)])?;
            self.wake(owner);
        }
        Ok(())
    }

    fn link_all(&self, owner: &Name, id: i64, note: &Note) -> Result<i64> {
        for &other in note.links.iter().flatten() {
            self.store.memory(owner, other).and_then(|other| self.link(owner, id, other.id))?;
        }
        Ok(id)
    }

    fn unlink(&self, owner: &Name, id: i64) -> Result<()> {
        let back = "DELETE FROM links WHERE owner = $1 AND other = $2 AND memory IN (SELECT other FROM links WHERE owner = $1 AND memory = $2)";
        [back, "DELETE FROM links WHERE owner = $1 AND memory = $2"]
            .iter()
            .try_for_each(|delete| self.db.run(delete, params![owner, id]))
    }

    fn twin(&self, Mind { owner, key, .. }: Mind, cortex: &Cortex, text: &str) -> Result<Option<Memory>> {
        let query = format!("SELECT {MEMORY} FROM memories WHERE digest = $2 AND owner || '' = $1");
        let alike: Vec<Memory> = self.db.all(&query, params![owner, key.hash(text)])?;
        Ok(alike.into_iter().find(|memory| memory.cortex == *cortex && memory.text == text))
    }

    fn insert_memory(
        &self,
        Mind { owner, key, .. }: Mind,
        Memory { id, cortex, text, created_at, glow }: &Memory,
    ) -> Result<()> {
        let insert = "INSERT INTO memories (owner, id, cortex, created_at, glow, digest, text) VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.db.run(insert, params![owner, id, cortex, created_at, glow, key.hash(text), text])
    }

    fn tally(&self, owner: &Name, last_id: i64, memories: i64, length: i64) -> Result<()> {
        let update = "UPDATE minds SET last_id = $2, memories = memories + $3, total_length = total_length + $4 WHERE owner = $1";
        self.db.run(update, params![owner, last_id, memories, length])
    }

    fn index(&self, Mind { owner, key, .. }: Mind, additions: Additions) -> Result<()> {
        let upsert = "INSERT INTO postings (owner, term, block, entries) VALUES ($1, $2, $3, $4)
                      ON CONFLICT (owner, term, block) DO UPDATE SET entries = postings.entries || $4";
        additions.iter().try_for_each(|((block, term), entries)| {
            self.db.run(upsert, params![owner, key.hash(term), block, entries])
        })
    }

    fn unindex(&self, Mind { owner, key, .. }: Mind, memory: &Memory) -> Result<()> {
        let Entries { block, length, by_term } = postings::entries(memory.id, &memory.text);
        let last = "DELETE FROM postings WHERE owner = $1 AND term = $2 AND block = $3 AND entries = $4";
        let cut =
            "UPDATE postings SET entries = replace(entries, $4, '') WHERE owner = $1 AND term = $2 AND block = $3";
        for (term, entry) in &by_term {
            [last, cut]
                .iter()
                .try_for_each(|change| self.db.run(change, params![owner, key.hash(term), block, entry]))?;
        }
        self.db.run(
            "UPDATE minds SET memories = memories - 1, total_length = total_length - $2 WHERE owner = $1",
            params![owner, length],
        )
    }
}

fn checked(text: &str) -> Result<&str> {
    Ok(check_text(text, memory::MAX_TEXT).map(|()| text.trim()).map_err(Refusal::Text)?)
}

/// Gives the memory's length in terms.
fn add(additions: &mut Additions, id: i64, text: &str) -> i64 {
    let Entries { block, length, by_term } = postings::entries(id, text);
    by_term.into_iter().for_each(|(term, entry)| additions.entry((block, term)).or_default().push_str(&entry));
    length as i64
}
