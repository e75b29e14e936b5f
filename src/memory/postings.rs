//! The word index. For each term and each block of ids, one text lists the memories that hold it.
//!
//! A database's own full-text index either ranks every match at some microseconds each, or cannot rank at all under a
//! policy. These lists are read whole, so BM25 is exact over any number of memories.

use std::collections::BTreeMap;

use super::terms::kin;
use super::{Scored, best, query_terms, terms};

const LOW_CODES: usize = 60;
const BLOCK: i64 = 32 * LOW_CODES as i64;
/// An entry is four characters: two for the id within its block, the term's count and the memory's length. Only its first
/// is below `OTHERS`, so one can be cut out of a list by plain replacement.
const FIRST: u8 = b'!';
const OTHERS: u8 = FIRST + 32;
const MAX_CODE: usize = (b'~' - OTHERS) as usize;
/// Lengths up to this are kept exactly, and greater ones in steps of `LENGTH_STEP` times.
const EXACT_LENGTHS: usize = 32;
const LENGTH_STEP: f32 = 1.16;

// BM25's usual constants.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
/// What a word counts for that is only akin to one of the query.
const KIN_WEIGHT: f32 = 0.4;
/// A word that this many memories hold needs no help from its kin, and stands in for them.
const COMMON: usize = 500;

/// One agent's, for what its indexes hold.
#[derive(Clone, Copy)]
pub struct Key(pub i64);

impl Key {
    pub fn hash(self, text: &str) -> i64 {
        siphasher::sip::SipHasher13::new_with_keys(self.0.cast_unsigned(), 0).hash(text.as_bytes()).cast_signed()
    }
}

/// What one memory adds to the index.
pub struct Entries {
    pub block: i64,
    /// How many terms it has, with repeats.
    pub length: u64,
    pub by_term: Vec<(String, String)>,
}

/// One block of one term's list.
pub struct List {
    term: i64,
    weight: f32,
    block: i64,
    entries: String,
}

pub fn entries(id: i64, text: &str) -> Entries {
    let (terms, mut counts) = (terms(text), BTreeMap::<_, usize>::new());
    let (length, offset) = (terms.len(), (id % BLOCK) as usize);
    terms
        .into_iter()
        .flat_map(|term| kin(&term).into_iter().chain([term]))
        .for_each(|term| *counts.entry(term).or_default() += 1);
    let steps = (length as f32 / EXACT_LENGTHS as f32).log(LENGTH_STEP).round().max(0.0) as usize;
    let code = |value: usize| char::from(OTHERS + value.min(MAX_CODE) as u8);
    let entry = |count| {
        [
            char::from(FIRST + (offset / LOW_CODES) as u8),
            code(offset % LOW_CODES),
            code(count),
            code(length.min(EXACT_LENGTHS) + steps),
        ]
    };
    Entries {
        block: id / BLOCK,
        length: length as u64,
        by_term: counts.into_iter().map(|(term, count)| (term, String::from_iter(entry(count)))).collect(),
    }
}

/// The lists that answer a query. `read` gives the term, block and entries of each list of these hashed terms.
pub fn lists_for<E>(
    query: &str,
    key: Key,
    read: impl Fn(&[i64]) -> Result<Vec<(i64, i64, String)>, E>,
) -> Result<Vec<List>, E> {
    let terms = query_terms(query);
    let weighed = |weight| move |(term, block, entries)| List { term, weight, block, entries };
    let mut lists: Vec<_> =
        read(&terms.iter().map(|term| key.hash(term)).collect::<Vec<_>>())?.into_iter().map(weighed(1.0)).collect();
    let mut kindred = Vec::new();
    for (term, kin) in terms.iter().filter_map(|term| Some((key.hash(term), key.hash(&kin(term)?)))) {
        let own: Vec<_> = lists.iter_mut().filter(|list| list.term == term).collect();
        if own.iter().map(|list| list.entries.len() / 4).sum::<usize>() < COMMON {
            kindred.push(kin);
        } else {
            own.into_iter().for_each(|list| list.weight += KIN_WEIGHT);
        }
    }
    lists.extend(read(&kindred)?.into_iter().map(weighed(KIN_WEIGHT)));
    Ok(lists)
}

/// The best memories by BM25, given every list of the query's terms, and the count and total length of all memories.
pub fn best_matches(lists: &[List], memories: u64, total_length: u64) -> Vec<Scored> {
    let mean_length = total_length.max(1) as f32 / memories.max(1) as f32;
    let damping: [f32; 256] = std::array::from_fn(|byte| {
        let code = byte.saturating_sub(OTHERS.into()).min(MAX_CODE);
        let length = code.min(EXACT_LENGTHS) as f32 * LENGTH_STEP.powi(code.saturating_sub(EXACT_LENGTHS) as i32);
        SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / mean_length)
    });
    let (mut holders, mut blocks) = (BTreeMap::<i64, f32>::new(), BTreeMap::<i64, Vec<&List>>::new());
    for list in lists {
        *holders.entry(list.term).or_default() += (list.entries.len() / 4) as f32;
        blocks.entry(list.block).or_default().push(list);
    }
    let (mut found, mut floor) = (Vec::new(), f32::MIN_POSITIVE);
    // The newest first, since it wins a tie.
    for (block, lists) in blocks.into_iter().rev() {
        let mut scores = [0.0; BLOCK as usize];
        for list in lists {
            let holders = holders[&list.term];
            let rarity = (1.0 + ((memories as f32 - holders).max(0.0) + 0.5) / (holders + 0.5)).ln()
                * (SATURATION + 1.0)
                * list.weight;
            for &[high, low, count, length] in list.entries.as_bytes().as_chunks().0 {
                let offset = usize::from(high.wrapping_sub(FIRST)) * LOW_CODES + usize::from(low.wrapping_sub(OTHERS));
                let count = f32::from(count.wrapping_sub(OTHERS));
                scores[offset % BLOCK as usize] += rarity * count / (count + damping[usize::from(length)]);
            }
        }
        for (offset, &score) in scores.iter().enumerate() {
            if score >= floor {
                found.push(Scored { id: block * BLOCK + offset as i64, score });
            }
        }
        if found.len() > super::CANDIDATES {
            found = best(found);
            floor = found.last().map_or(floor, |last| last.score.next_up());
        }
    }
    best(found)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn search(query: &str, texts: &[(i64, String)]) -> Vec<Scored> {
        let (mut lists, mut total) = (BTreeMap::<_, String>::new(), 0);
        for (id, text) in texts {
            let Entries { block, length, by_term } = entries(*id, text);
            total += length;
            by_term.into_iter().for_each(|(term, entry)| lists.entry((term, block)).or_default().push_str(&entry));
        }
        let read = |terms: &[i64]| {
            let all = lists.iter().map(|((term, block), entries)| (Key(1).hash(term), *block, entries.clone()));
            Ok::<_, ()>(all.filter(|(term, ..)| terms.contains(term)).collect())
        };
        let lists = lists_for(query, Key(1), read).unwrap();
        best_matches(&lists, texts.len() as u64, total)
    }

    #[test]
    fn a_rare_term_outranks_a_common_one_and_the_newer_of_two_equals_comes_first() {
        let texts = ["tests run nightly", "the flaky payment suite", "tests are slow", "tests are green"];
        let found = search(
            "which tests are flaky?",
            &[1, BLOCK - 1, BLOCK, 5_000].into_iter().zip(texts.map(String::from)).collect::<Vec<_>>(),
        );
        assert_eq!(found.iter().map(|one| one.id).collect::<Vec<_>>(), [BLOCK - 1, 5_000, BLOCK, 1]);
    }

    #[test]
    fn a_word_that_is_only_akin_is_found_after_the_word_itself() {
        let found = search(
            "config",
            &(1..).zip(["the config", "the configuration", "the cone"].map(String::from)).collect::<Vec<_>>(),
        );
        assert_eq!(found.iter().map(|one| one.id).collect::<Vec<_>>(), [1, 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_best_scores_are_those_of_bm25(texts in prop::collection::vec("([t-z] ){1,20}", 1..200)) {
            let words: Vec<_> = texts.iter().map(|text| terms(text)).collect();
            let mean = words.iter().map(Vec::len).sum::<usize>() as f32 / words.len() as f32;
            let score = |own: &Vec<String>| ["x", "y"].map(|term| {
                let holders = words.iter().filter(|words| words.iter().any(|word| word == term)).count() as f32;
                let count = own.iter().filter(|word| *word == term).count() as f32;
                (1.0 + (words.len() as f32 - holders + 0.5) / (holders + 0.5)).ln() * count * 2.2
                    / (count + 1.2 * (0.25 + 0.75 * own.len() as f32 / mean))
            }).iter().sum::<f32>();
            let mut expected: Vec<_> = words.iter().map(score).filter(|score| *score > 0.0).collect();
            expected.sort_by(|a, b| b.total_cmp(a));
            let found = search("x y", &(0..).step_by(37).zip(texts.clone()).collect::<Vec<_>>());
            prop_assert_eq!(found.len(), expected.len().min(crate::memory::CANDIDATES));
            prop_assert!(found.iter().zip(expected).all(|(found, expected)| (found.score - expected).abs() < 1e-3));
        }
    }
}
