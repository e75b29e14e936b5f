//! Whom a message is for: one name, a channel, and those that a post mentions.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{BadName, Name};

/// The channel that every agent and person starts in.
pub const TEAM: &str = "#team";

/// A channel's name, with its `#`. It is safe in an envelope's attribute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Channel(String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Address {
    One(Name),
    Channel(Channel),
}

impl Channel {
    pub fn team() -> Self {
        Self(TEAM.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The `#` may be left out, since a shell takes it for a comment and TOML wants it quoted.
impl TryFrom<String> for Channel {
    type Error = BadName;

    fn try_from(text: String) -> Result<Self, BadName> {
        let name = text.strip_prefix('#').unwrap_or(&text).to_ascii_lowercase();
        let valid = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '/' | '.' | '-' | '_'));
        if valid { Ok(Self(format!("#{name}"))) } else { Err(BadName::Channel(super::clip(&text, 80))) }
    }
}

impl Address {
    pub fn as_str(&self) -> &str {
        match self {
            Self::One(name) => name.as_str(),
            Self::Channel(channel) => channel.as_str(),
        }
    }

    pub fn channel(&self) -> Option<&Channel> {
        if let Self::Channel(channel) = self { Some(channel) } else { None }
    }
}

impl TryFrom<String> for Address {
    type Error = BadName;

    fn try_from(text: String) -> Result<Self, BadName> {
        if text.starts_with('#') { text.try_into().map(Self::Channel) } else { text.try_into().map(Self::One) }
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The names after each `@`. Code in backticks, e-mail addresses, `@scope/package` and `@decorator(…)` are not mentions.
pub fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |c: char| c.is_alphanumeric() || matches!(c, '.' | '@' | '-' | '_');
    let prose = text.split("```").step_by(2).flat_map(str::lines).flat_map(|line| line.split('`').step_by(2));
    let words = prose.flat_map(move |prose| prose.split_inclusive(move |c| !is_name(c)));
    let words = words.filter(|word| !word.ends_with(['/', '('])).filter_map(|word| word.strip_prefix('@'));
    words
        .map(|word| word.trim_end_matches(|c: char| !c.is_alphanumeric()))
        .filter(|name| name.starts_with(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_in_prose_are_mentions() {
        let text =
            "@qa, (@dev.2) and @José. Not a@b.org, `@code`, @types/node, @test(1), @@ -1 or @3pm\n```\n@x\n```\n@last";
        assert_eq!(mentions(text).collect::<Vec<_>>(), ["qa", "dev.2", "José", "last"]);
    }

    #[test]
    fn a_channel_has_a_safe_name() {
        assert_eq!(Channel::try_from("PR/42".to_owned()).unwrap().as_str(), "#pr/42");
        assert!(["#", "##a", "#a b", "#a\"", "#/a"].iter().all(|&bad| Channel::try_from(bad.to_owned()).is_err()));
    }
}
