//! How memories are indexed and ranked. The store only supplies candidates that share a term with
//! the query, so results do not depend on the database.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use crate::event::Moment;

/// The longest memory, in bytes.
pub const MAX_TEXT: usize = 4 * 1024;
/// The most candidates ranked for one query.
pub const MAX_CANDIDATES: i64 = 200;
const MAX_QUERY_TERMS: usize = 32;
/// Only so much of a word counts, in bytes, since an index entry has to fit in a page.
const MAX_TERM: usize = 100;
const MAX_RESULTS: usize = 8;
/// The most text that one recall returns, in bytes.
const MAX_RESULT_TEXT: usize = 8 * 1024;

/// Words that make a question but say nothing of its subject.
const FILLER: &str = "a about an and are as at be by can did do does for from how i in is it me my of on or our s should \
                      that the this to was we were what when where which who why with you";

// BM25's usual constants.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub id: i64,
    pub text: String,
    pub created_at: Moment,
    /// The output of [`terms`], joined by spaces.
    pub terms: String,
}

/// The words of a text as they are indexed: lowercase, without accents, stemmed.
pub fn terms(text: &str) -> Vec<String> {
    stems(words(text))
}

/// The distinct terms to search for.
pub fn query_terms(query: &str) -> Vec<String> {
    let (filler, subject): (Vec<_>, Vec<_>) =
        words(query).into_iter().partition(|word| FILLER.split(' ').any(|filler| filler == word));
    let mut seen = BTreeSet::new();
    let stems = stems(if subject.is_empty() { filler } else { subject });
    stems.into_iter().filter(|term| seen.insert(term.clone())).take(MAX_QUERY_TERMS).collect()
}

/// The best candidates by BM25, newer first among equals. `stored` counts all the agent's memories.
pub fn rank(query: &[String], candidates: Vec<Memory>, stored: usize) -> Vec<Memory> {
    let documents: Vec<Vec<&str>> = candidates.iter().map(|memory| memory.terms.split(' ').collect()).collect();
    let mean_length = documents.iter().map(Vec::len).sum::<usize>() as f64 / documents.len().max(1) as f64;
    let mut scores = vec![0.0; documents.len()];
    for term in query {
        let counts: Vec<_> = documents.iter().map(|words| words.iter().filter(|&word| word == term).count()).collect();
        let holders = counts.iter().filter(|&&count| count > 0).count();
        let rarity = (1.0 + (stored.saturating_sub(holders) as f64 + 0.5) / (holders as f64 + 0.5)).ln();
        for ((score, count), words) in scores.iter_mut().zip(counts).zip(&documents) {
            let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * words.len() as f64 / mean_length;
            *score += rarity * count as f64 * (SATURATION + 1.0) / (count as f64 + SATURATION * length);
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(candidates).collect();
    ranked.sort_by(|(a, first), (b, second)| b.total_cmp(a).then(second.id.cmp(&first.id)));
    let mut bytes = 0;
    let fits = |memory: &Memory| {
        bytes += memory.text.len();
        bytes <= MAX_RESULT_TEXT
    };
    ranked.into_iter().map(|(_, memory)| memory).take(MAX_RESULTS).take_while(fits).collect()
}

fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in text.nfkd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}')).nfc().flat_map(char::to_lowercase) {
        match c {
            // Thai, kana and ideographs are written without spaces, so each sign is a word.
            '\u{e01}'..='\u{e30}' | '\u{3041}'..='\u{9fff}' if c.is_alphanumeric() => spaced.extend([' ', c, ' ']),
            _ => spaced.push(if c.is_alphanumeric() { c } else { ' ' }),
        }
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn stems(words: Vec<String>) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    words.iter().map(|word| stemmer.stem(&word[..word.floor_char_boundary(MAX_TERM)]).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(query: &str, texts: &[&str]) -> Vec<i64> {
        let memory = |(id, text): (i64, &&str)| Memory {
            id,
            text: text.to_string(),
            created_at: Moment(0),
            terms: terms(text).join(" "),
        };
        rank(&query_terms(query), (0..).zip(texts).map(memory).collect(), texts.len()).iter().map(|m| m.id).collect()
    }

    #[test]
    fn terms_ignore_case_accents_endings_and_punctuation() {
        assert_eq!(terms("Deploying the CAFÉ's db_pool"), ["deploy", "the", "cafe", "s", "db", "pool"]);
        assert_eq!(terms("東京 x"), ["東", "京", "x"]);
        assert_eq!(query_terms("How do we deploy \"deploys\" OR *?"), ["deploy"]);
    }

    #[test]
    fn a_rare_term_outranks_a_common_one() {
        let texts = ["tests run nightly", "the flaky payment suite", "tests need a database", "tests are slow"];
        assert_eq!(best("which tests are flaky?", &texts)[0], 1);
    }

    #[test]
    fn the_newer_of_two_equal_memories_comes_first() {
        assert_eq!(best("port", &["port 80", "port 81"]), [1, 0]);
    }

    #[test]
    fn results_are_bounded_in_number_and_size() {
        assert_eq!(best("x", &["x"; 20]).len(), MAX_RESULTS);
        assert_eq!(best("x", &["x ".repeat(MAX_TEXT / 2).as_str(); 5]).len(), 2);
    }
}
