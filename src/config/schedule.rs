//! `[[schedule]]`: messages that an agent gets by the clock.

use std::hash::Hasher;
use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::parse_duration;
use crate::event::Moment;
use crate::message::{BadText, MAX_TEXT, check_text};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Schedule {
    /// Stands for it in the store. Its text can change without its clock starting over.
    pub key: String,
    when: When,
    pub errand: Errand,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Errand {
    Say(String),
    /// In the agent's sandbox, with no model.
    Run(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
enum When {
    Every(Duration),
    Cron(Box<Cron>, TimeZone),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[schedule]] table")]
struct Written {
    cron: Option<String>,
    timezone: Option<String>,
    every: Option<String>,
    text: Option<String>,
    #[serde(default)]
    command: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum BadSchedule {
    #[error("a schedule has either `text` or `command`")]
    Errand,
    #[error("a schedule has either `cron`, with any `timezone`, or `every`")]
    When,
    #[error("`every` takes a duration of 1s or more, such as \"2h\"")]
    Every,
    #[error("`cron` takes minute, hour, day, month and weekday, such as \"0 9 * * mon-fri\": {0}")]
    Cron(#[from] croner::errors::CronError),
    #[error("this `cron` never comes due")]
    Never,
    #[error("there is no time zone `{0}`; write one such as \"Europe/London\"")]
    Zone(String),
    #[error(transparent)]
    Text(#[from] BadText),
}

impl Schedule {
    pub fn next_after(&self, last: Moment) -> Option<Moment> {
        match &self.when {
            When::Every(pause) => Some(last + *pause),
            When::Cron(cron, zone) => {
                let last = Timestamp::from(Moment(last.0 - last.0.rem_euclid(1_000))).to_zoned_datetime(zone.clone());
                cron.find_next_occurrence(&last, false).ok().map(|next| next.timestamp().into())
            }
        }
    }

    /// Schedules with the same timing are told apart by their order.
    pub(super) fn with_distinct_keys(mut schedules: Vec<Self>) -> Vec<Self> {
        for place in (0..schedules.len()).rev() {
            let twins = schedules[..place].iter().filter(|earlier| earlier.key == schedules[place].key).count();
            schedules[place].key += &format!("-{twins}");
        }
        schedules
    }
}

impl TryFrom<Written> for Schedule {
    type Error = BadSchedule;

    fn try_from(Written { cron, timezone, every, text, command }: Written) -> Result<Self, BadSchedule> {
        let errand = match text {
            Some(text) if command.is_empty() => check_text(&text, MAX_TEXT).map(|()| Errand::Say(text))?,
            None if !command.is_empty() => Errand::Run(command.clone()),
            Some(_) | None => return Err(BadSchedule::Errand),
        };
        let when = match (&cron, &timezone, &every) {
            (Some(cron), zone, None) => {
                let named = |zone: &String| TimeZone::get(zone).map_err(|_| BadSchedule::Zone(zone.clone()));
                // With this rule a time that a clock change skips or repeats comes once, in a list of times too.
                let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
                When::Cron(Box::new(parser.parse(cron)?), zone.as_ref().map_or_else(|| Ok(TimeZone::system()), named)?)
            }
            (None, None, Some(every)) => {
                When::Every(parse_duration(every).filter(|pause| pause.as_secs() > 0).ok_or(BadSchedule::Every)?)
            }
            _ => return Err(BadSchedule::When),
        };
        let mut hasher = fnv::FnvHasher::default();
        hasher.write([cron, timezone, every].map(Option::unwrap_or_default).join("\n").as_bytes());
        command.iter().for_each(|word| hasher.write(word.as_bytes()));
        let schedule = Self { key: format!("{:016x}", hasher.finish()), when, errand };
        schedule.next_after(Timestamp::now().into()).map(|_| schedule).ok_or(BadSchedule::Never)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_times(cron: &str, after: &str) -> Vec<String> {
        let schedule: Schedule =
            toml::from_str(&format!("cron = {cron:?}\ntimezone = \"America/New_York\"\ntext = \"x\"")).unwrap();
        let first = schedule.next_after(after.parse::<Timestamp>().unwrap().into());
        // A daemon notes a time a little after the one that was due.
        let times = std::iter::successors(first, |&last| schedule.next_after(last + Duration::from_millis(7)));
        times.take(3).map(|time| time.to_string()[5..16].to_owned()).collect()
    }

    #[test]
    fn a_time_that_a_clock_change_skips_or_repeats_comes_once() {
        assert_eq!(next_times("30 2,14 * * *", "2027-03-14T00:00Z"), ["03-14T07:00", "03-14T18:30", "03-15T06:30"]);
        assert_eq!(next_times("30 1 * * *", "2027-11-06T00:00Z"), ["11-06T05:30", "11-07T05:30", "11-08T06:30"]);
        assert_eq!(next_times("0 9 * * mon-fri", "2027-01-08T00:00Z"), ["01-08T14:00", "01-11T14:00", "01-12T14:00"]);
    }
}
