//! The words by which a text is found.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

const MAX_QUERY_TERMS: usize = 32;
/// Only so much of a word counts, in bytes, since an index entry has to fit in a page.
const MAX_TERM: usize = 100;

/// Words that make a question but say nothing of its subject.
const FILLER: &str = "a about an and any are as at be been being by can could did do does for from get got had has have how \
                      i if in into is it its just many me much my of on or our out s should so some than that the their them \
                      then there they this to up was we were what when where which who why will with would you";
/// How many letters words must share at their beginning to be akin.
const KIN_LETTERS: usize = 4;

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

/// A second term that it shares with words which the stemmer keeps apart, such as `config` and `configuration`.
pub fn kin(term: &str) -> Option<String> {
    (term.chars().count() >= KIN_LETTERS).then(|| ['~'].into_iter().chain(term.chars().take(KIN_LETTERS)).collect())
}

fn words(text: &str) -> Vec<String> {
    let unaccented = || text.nfkd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}')).nfc().flat_map(char::to_lowercase);
    // Unicode's tables take most of the time, and change nothing of ASCII.
    let (plain, mut spaced) =
        (if text.is_ascii() { text.to_ascii_lowercase() } else { unaccented().collect() }, String::new());
    for c in plain.chars() {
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

    #[test]
    fn terms_ignore_case_accents_endings_and_punctuation() {
        assert_eq!(terms("Deploying the CAFÉ's db_pool"), ["deploy", "the", "cafe", "s", "db", "pool"]);
        assert_eq!(terms("東京 x"), ["東", "京", "x"]);
        assert_eq!(query_terms("How do we deploy \"deploys\" OR *?"), ["deploy"]);
    }
}
