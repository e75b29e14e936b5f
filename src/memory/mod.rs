//! An agent's memories, and how they are indexed and ranked. The store only keeps rows, so results do not depend on
//! the database.

mod cortex;
pub mod formation;
pub mod postings;
mod ranking;
mod resonance;
mod terms;
mod vector;

pub use cortex::Cortex;
pub use ranking::{CANDIDATES, Recalled, Scored, best, blend, rank, with_links};
pub use resonance::Glow;
pub use terms::{query_terms, terms};
pub use vector::{Meaning, Vector};

use crate::event::Moment;

/// The longest memory, in bytes.
pub const MAX_TEXT: usize = 4 * 1024;
/// The most memories that one call links to.
pub const MAX_LINKS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// Counts its owner's memories from 1.
    pub id: i64,
    pub cortex: Cortex,
    pub text: String,
    pub created_at: Moment,
    pub glow: Glow,
}

/// What a fresh session is told of. Each list is in the order in which it is cut short.
#[derive(Clone, Debug, Default)]
pub struct Essence {
    pub soul: Vec<Memory>,
    pub strongest: Vec<Memory>,
    pub questions: Vec<Memory>,
}
