//! The small notations of the files. Each is checked as it is read, so its error has a place.

use std::time::Duration;

use hyper::Uri;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, civil};
use serde::Deserialize;

use super::{CycleAt, MODEL_PORT, PROXY_PORT};
use crate::event::Moment;
use crate::habits::{MAX_REMINDER, Repeat};

#[derive(Debug, thiserror::Error)]
#[error("expected {0}")]
pub struct Expected(&'static str);

/// Whatever was written, so that a value of the wrong type gets the notation's own explanation.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Written {
    Count(u64),
    Text(String),
    Other(serde::de::IgnoredAny),
}

/// A duration, or `off`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Pause(pub Option<Duration>);

impl TryFrom<Written> for Pause {
    type Error = Expected;

    fn try_from(written: Written) -> Result<Self, Expected> {
        match written {
            Written::Text(text) if text == "off" => Some(Self(None)),
            Written::Text(text) => parse_duration(&text).map(|duration| Self(Some(duration))),
            Written::Count(_) | Written::Other(_) => None,
        }
        .ok_or(Expected("a duration such as \"90s\", \"1h 30m\" or \"2d\", or \"off\""))
    }
}

pub fn parse_duration(text: &str) -> Option<Duration> {
    text.trim().parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// A time with an offset, or else a local one.
pub fn parse_moment(text: &str) -> Option<Moment> {
    let local = || text.parse::<civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    text.parse::<Timestamp>().ok().or_else(|| local().map(|time| time.timestamp())).map(Moment::from)
}

/// A duration, or the time until a moment that is still to come.
pub fn parse_deadline(text: &str) -> Result<Duration, Expected> {
    let left = parse_duration(text).or_else(|| Some(parse_moment(text)?.since(Timestamp::now().into())));
    left.filter(|left| !left.is_zero())
        .ok_or(Expected("a deadline such as \"2h\", or a time to come such as \"2027-03-01 09:00\""))
}

/// A count above zero, or `off`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Count(pub Option<u64>);

impl TryFrom<Written> for Count {
    type Error = Expected;

    fn try_from(written: Written) -> Result<Self, Expected> {
        match written {
            Written::Count(count @ 1..) => Ok(Self(Some(count))),
            Written::Text(text) if text == "off" => Ok(Self(None)),
            _ => Err(Expected("a number above zero, or \"off\"")),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Threshold(pub CycleAt);

impl TryFrom<Written> for Threshold {
    type Error = Expected;

    fn try_from(written: Written) -> Result<Self, Expected> {
        let tokens = |count: u64| (count >= 1_000).then_some(CycleAt::Tokens(count));
        let cycle_at = match written {
            Written::Count(count) => tokens(count),
            Written::Text(text) => match text.strip_suffix('%') {
                Some(percent) => percent.trim().parse().ok().filter(|p| (1..=95).contains(p)).map(CycleAt::Percent),
                None => text.parse().ok().and_then(tokens),
            },
            Written::Other(_) => None,
        };
        cycle_at.map(Self).ok_or(Expected("a share of the window from \"1%\" to \"95%\", or at least 1000 tokens"))
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "Written")]
pub struct Repetition(pub Repeat);

impl TryFrom<Written> for Repetition {
    type Error = Expected;

    fn try_from(written: Written) -> Result<Self, Expected> {
        let repeat = match written {
            Written::Text(text) => Repeat::parse(&text),
            Written::Count(_) | Written::Other(_) => None,
        };
        repeat.map(Self).ok_or(Expected(Repeat::EXPECTED))
    }
}

/// An amount of memory, in bytes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Size(pub u64);

impl TryFrom<Written> for Size {
    type Error = Expected;

    fn try_from(written: Written) -> Result<Self, Expected> {
        let bytes = match written {
            Written::Text(text) => parse_size::parse_size(text).ok(),
            Written::Count(_) | Written::Other(_) => None,
        };
        bytes.filter(|&bytes| bytes >= 64 << 20).map(Self).ok_or(Expected("a size such as \"4GiB\", of at least 64MiB"))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Cpus(pub f64);

impl TryFrom<f64> for Cpus {
    type Error = Expected;

    fn try_from(cpus: f64) -> Result<Self, Expected> {
        (0.01..=4_096.0).contains(&cpus).then_some(Self(cpus)).ok_or(Expected("a number of CPUs, such as 2 or 0.5"))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(pub String);

impl TryFrom<String> for BaseUrl {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let is_web = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host() != Some("");
        let valid = text.parse().is_ok_and(is_web) && !text.contains(['?', '#', '@']);
        // Other clients want the address with its `/v1`; Claude Code adds that itself.
        let base = text.trim_end_matches('/').trim_end_matches("/v1");
        valid.then(|| Self(base.to_owned())).ok_or(Expected("an http:// or https:// address, with no login or query"))
    }
}

/// The name of a model, a tool or an image.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Word(pub String);

impl TryFrom<String> for Word {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@[]".contains(c));
        valid.then_some(Self(text)).ok_or(Expected("one name, with no spaces, commas or parentheses"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Variable(pub String);

impl TryFrom<String> for Variable {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let valid = text.starts_with(|c: char| !c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        valid.then_some(Self(text)).ok_or(Expected("a variable name, of letters, digits and `_`"))
    }
}

/// A port of the container's that is free to be forwarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct InsidePort(pub u16);

impl TryFrom<String> for InsidePort {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let port = text.parse().ok().filter(|port| ![0, MODEL_PORT, PROXY_PORT].contains(port));
        port.map(Self).ok_or(Expected("a port from 1 to 65535, other than verger's own 4819 and 4820"))
    }
}

/// The name of an MCP server, as it stands in the names of its tools.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ServerName(pub String);

impl TryFrom<String> for ServerName {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let valid = (1..=32).contains(&text.len())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
            && text != "verger"
            && !text.contains("__");
        valid
            .then_some(Self(text))
            .ok_or(Expected("a name other than `verger`, of up to 32 letters, digits, `-` and `_`"))
    }
}

/// The words of a reminder or a nudge.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Reminder(pub String);

impl TryFrom<String> for Reminder {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let text = text.trim();
        let valid = (1..=MAX_REMINDER).contains(&text.len());
        valid.then(|| Self(text.to_owned())).ok_or(Expected("a text of 1 to 2000 bytes"))
    }
}
