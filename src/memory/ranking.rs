//! From scores to what an agent is shown.

use std::collections::BTreeMap;

use super::Memory;
use crate::event::Moment;

/// How many of the best matches are ranked again, with their resonance.
pub const CANDIDATES: usize = 32;
const MAX_MATCHES: usize = 8;
/// The most text that one recall gives, in bytes: about 2,000 tokens.
const MAX_RESULT_TEXT: usize = 8 * 1024;
/// The most that resonance adds to a score. It settles close calls, and does not bury a better match.
const MAX_BOOST: f32 = 0.15;
/// The weight that earns half of that.
const HALF_BOOST_AT: f32 = 4.0;
/// How many of the best matches bring linked memories along, and how many each brings.
const LINKING: usize = 3;
/// A match that scores this share of the best one counts as used.
const CLOSE: f32 = 0.85;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored {
    pub id: i64,
    pub score: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Recalled {
    pub memory: Memory,
    /// The match that brought it along, if it is none itself.
    pub through: Option<i64>,
    /// It is what was asked for, as far as can be told.
    pub is_used: bool,
}

/// The candidates, best first, and newer first among equals.
pub fn best(mut scored: Vec<Scored>) -> Vec<Scored> {
    scored.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.id.cmp(&a.id)));
    scored.truncate(CANDIDATES);
    scored
}

/// Words and meaning count the same. A likeness counts by how far it is above `usual`, the mean over all memories, since
/// models differ in that. A memory that is in `by_words` alone has no vector yet, and stands on its words.
pub fn blend(by_words: &[Scored], by_meaning: &[Scored], usual: f32) -> Vec<Scored> {
    let top = |scored: &[Scored]| scored.iter().fold(f32::MIN, |top, one| top.max(one.score));
    let (top_words, top_meaning) = (top(by_words), top(by_meaning));
    let mut shares: BTreeMap<i64, (f32, Option<f32>)> =
        by_words.iter().map(|one| (one.id, (one.score / top_words, None))).collect();
    for one in by_meaning {
        shares.entry(one.id).or_default().1 =
            Some(((one.score - usual + 1e-6) / (top_meaning - usual + 1e-6)).max(0.0));
    }
    let scored =
        shares.into_iter().map(|(id, (words, meaning))| Scored { id, score: words + meaning.unwrap_or(words) });
    best(scored.filter(|one| one.score > 0.0).collect())
}

/// The matches, best first.
pub fn rank(scored: &[Scored], candidates: Vec<Memory>, now: Moment) -> Vec<Recalled> {
    let resonant = |memory: Memory| {
        let weight = memory.glow.weight(now) as f32;
        let score = scored.iter().find(|one| one.id == memory.id)?.score;
        Some((score * (1.0 + MAX_BOOST * weight / (weight + HALF_BOOST_AT)), memory))
    };
    let mut ranked: Vec<_> = candidates.into_iter().filter_map(resonant).collect();
    ranked.sort_by(|(a, first), (b, second)| b.total_cmp(a).then(second.id.cmp(&first.id)));
    let top = ranked.first().map_or(0.0, |(score, _)| *score);
    let recalled =
        |(place, (score, memory))| Recalled { memory, through: None, is_used: place < LINKING && score >= top * CLOSE };
    ranked.into_iter().take(MAX_MATCHES).enumerate().map(recalled).collect()
}

/// Puts linked memories after the best matches, in the room that the matches leave. `linked` gives at most so many of a memory's.
pub fn with_links<E>(
    matches: Vec<Recalled>,
    linked: impl Fn(i64, usize) -> Result<Vec<Memory>, E>,
) -> Result<Vec<Recalled>, E> {
    let mut room = MAX_RESULT_TEXT;
    let mut fits = |memory: &Memory| room.checked_sub(memory.text.len()).map(|left| room = left).is_some();
    let matches: Vec<_> = matches.into_iter().take_while(|one| fits(&one.memory)).collect();
    let (mut shown, mut all) = (Vec::from_iter(matches.iter().map(|one| one.memory.id)), Vec::new());
    for (place, one) in matches.into_iter().enumerate() {
        let through = Some(one.memory.id);
        let mut links = if place < LINKING { linked(one.memory.id, LINKING + MAX_MATCHES)? } else { Vec::new() };
        links.retain(|memory| !shown.contains(&memory.id));
        all.push(one);
        for memory in links.into_iter().take(LINKING).filter(&mut fits) {
            shown.push(memory.id);
            all.push(Recalled { memory, through, is_used: false });
        }
    }
    Ok(all)
}
