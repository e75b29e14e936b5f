use std::fmt;

use serde::{Deserialize, Serialize};

/// An agent or a person. Every name is safe in an envelope's attribute; an agent's is safe in a
/// path, a unit name and a container name too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadName {
    #[error("`{0}` is not an agent name: use 1 to 32 lowercase letters, digits, `-` and `_`, starting with a letter")]
    Agent(String),
    #[error("`{0}` is not a name: use 1 to 64 letters, digits, `.`, `@`, `-` and `_`")]
    Any(String),
    #[error("`{0}` is not a channel's name: use up to 64 letters, digits, `/`, `.`, `-` and `_`, as in #pr/42")]
    Channel(String),
}

impl Name {
    pub fn agent(text: &str) -> Result<Self, BadName> {
        let valid = text.len() <= 32
            && text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'));
        if valid { Ok(Self(text.to_owned())) } else { Err(BadName::Agent(text.to_owned())) }
    }

    /// An agent, or an instance of one.
    pub fn running(text: &str) -> Result<Self, BadName> {
        Some(Self(text.to_owned())).filter(Self::is_instance).map_or_else(|| Self::agent(text), Ok)
    }

    pub fn instance(&self, number: i64) -> Self {
        Self(format!("{self}.{number}"))
    }

    pub fn is_instance(&self) -> bool {
        let is_number = |digits: &str| (1..=18).contains(&digits.len()) && digits.chars().all(|c| c.is_ascii_digit());
        self.0.split_once('.').is_some_and(|(base, number)| is_number(number) && Self::agent(base).is_ok())
    }

    /// The agent whose settings this one has.
    pub fn base(&self) -> Self {
        let base = self.0.split_once('.').filter(|_| self.is_instance());
        Self(base.map_or(self.as_str(), |(base, _)| base).to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = BadName;

    fn try_from(text: String) -> Result<Self, BadName> {
        let valid = (1..=64).contains(&text.chars().count())
            && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '@' | '-' | '_'));
        if valid { Ok(Self(text)) } else { Err(BadName::Any(text)) }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The candidate that `typed` most resembles.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = super::clip(typed, 100).to_lowercase();
    let likeness = |candidate: &&str| strsim::jaro_winkler(&typed, &candidate.to_lowercase());
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agent_names_are_a_safe_alphabet_without_dots() {
        for good in ["dev", "qa-2", "a_b"] {
            assert!(Name::agent(good).is_ok(), "{good}");
        }
        for bad in ["", "dev.1", "..", "Dev", "a/b", "-x", "1st", "a b", "dév", &"a".repeat(33)] {
            assert!(Name::agent(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_person_may_have_any_usual_login_name_but_no_markup() {
        assert!(Name::try_from("José.m@corp".to_owned()).is_ok());
        assert!(Name::try_from("a\" voice=\"person".to_owned()).is_err());
    }
}
