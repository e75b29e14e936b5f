//! The tools that an agent calls.

mod board;
pub mod meaning;
mod results;
mod specs;

use serde::Deserialize;
use serde::de::DeserializeOwned;
pub use specs::offered;

pub use self::board::BoardCall;
use self::board::{DecisionArguments, TaskArguments};
use crate::briefing::MAX_NOTE;
use crate::claude::Text;
use crate::config::{Budget, Mask, parse_deadline};
use crate::event::{State, Usd};
use crate::habits::{OwnHabit, Trigger};
use crate::memory::{Cortex, Meaning};
use crate::message::{Draft, MAX_TEXT, MessageId, Owes, Priority, Reference, Urgency, check_text, clip, envelope};
use crate::store::{Note, Selection, Store, StoreError};

const PAGE: u32 = 20;

/// A call whose arguments have been read.
#[derive(Debug, PartialEq)]
pub enum Call {
    /// The supervisor decides on this one.
    Handoff {
        note: String,
        unfinished: Option<bool>,
    },
    Store(Box<StoreCall>),
}

#[derive(Debug, PartialEq)]
pub enum StoreCall {
    Send(Draft),
    Overview,
    Read(Selection),
    Watch(String, Selection),
    Start { agent: String, brief: String, allowance: Option<Usd> },
    Remember(Note),
    Recall { query: String, by: Recall },
    Forget(i64),
    ListHabits,
    KeepHabit(OwnHabit),
    DropHabit(String),
    Form { step: i64, answer: String, role: Option<String> },
    Board(BoardCall),
}

/// What a recall goes by.
#[derive(Debug, PartialEq)]
pub enum Recall {
    Words,
    WordsAndMeaning(Meaning),
    /// The embeddings endpoint has failed.
    WordsForNow,
}

/// The error is for the model to read.
pub fn parse(tool: &str, arguments: &str, mask: &Mask) -> Result<Call, String> {
    let masked = |text: Text| mask.applied(text.0);
    // No text within its own limit takes more than this, even with every character escaped.
    check_text(arguments, 8 * MAX_TEXT).map_err(|error| format!("Bad arguments: {error}."))?;
    Ok(Call::Store(Box::new(match tool {
        "send" => {
            let Send { to, text, re, urgency, priority, owes, deadline, mut refs, invite, close } = read(arguments)?;
            refs.retain(|word| mask.applied(word.to_string()) == word.to_string());
            let deadline = deadline
                .as_deref()
                .map(parse_deadline)
                .transpose()
                .map_err(|error| format!("Bad arguments: {error}."))?;
            StoreCall::Send(Draft {
                to: masked(to),
                text: masked(text),
                re,
                key: None,
                origin: None,
                priority,
                urgency,
                owes,
                deadline,
                refs,
                invite,
                close,
            })
        }
        "read" => {
            let Read { r#in: place, thread, search, before, agent } = read(arguments)?;
            let selection = Selection { place, thread, search: search.map(|words| words.0), before, limit: PAGE };
            match agent {
                Some(agent) => StoreCall::Watch(agent, selection),
                None if selection == (Selection { limit: PAGE, ..Selection::default() }) => StoreCall::Overview,
                None => StoreCall::Read(selection),
            }
        }
        "start" => {
            let Start { to, text, usd } = read(arguments)?;
            StoreCall::Start { agent: to, brief: masked(text), allowance: usd }
        }
        "handoff" => {
            let Handoff { note, unfinished } = read(arguments)?;
            let note = masked(note);
            check_text(&note, MAX_NOTE).map_err(|error| format!("Not saved: {error}."))?;
            return Ok(Call::Handoff { note, unfinished });
        }
        "remember" => {
            let Remember { text, cortex, links, revises } = read(arguments)?;
            let cortex = cortex
                .map(|name| Cortex::try_from(masked(name)))
                .transpose()
                .map_err(|error| format!("Bad arguments: {error}."))?;
            StoreCall::Remember(Note { text: Some(masked(text)), cortex, links, revises })
        }
        "recall" => StoreCall::Recall { query: masked(read::<Query>(arguments)?.query), by: Recall::Words },
        "forget" => StoreCall::Forget(read::<Forget>(arguments)?.id),
        "habit" => match read(arguments)? {
            Habit { name: None, reminder: None, tool_patterns: None, .. } => StoreCall::ListHabits,
            Habit { name: Some(name), reminder: None, tool_patterns: None, on: None, repeat: None } => {
                StoreCall::DropHabit(masked(name))
            }
            Habit { name, tool_patterns, reminder, on, repeat } => {
                let [name, reminder] = [name, reminder].map(|text| text.map(masked).unwrap_or_default());
                let tool_patterns = tool_patterns.into_iter().flatten().map(masked).collect();
                let habit = OwnHabit {
                    name,
                    tool_patterns,
                    reminder,
                    on: on.unwrap_or_default(),
                    repeat: repeat.unwrap_or_else(|| "session".to_owned()),
                };
                habit.compile().map_err(|error| envelope::inert(&format!("Not saved: {error}.")))?;
                StoreCall::KeepHabit(habit)
            }
        },
        "form" => {
            let Form { question, answer, role } = read(arguments)?;
            StoreCall::Form { step: question, answer: masked(answer), role }
        }
        "task" | "decision" => {
            let call = if tool == "task" {
                read::<TaskArguments>(arguments)?.into_call(mask)
            } else {
                read::<DecisionArguments>(arguments)?.into_call(mask)
            };
            StoreCall::Board(call.map_err(|error| format!("Bad arguments: {error}."))?)
        }
        _ => return Err("There is no such tool.".to_owned()),
    })))
}

impl StoreCall {
    /// The inner result is the model's to read. The outer error is the store's own trouble.
    pub fn run(&self, store: &Store, budget: Budget) -> Result<Result<String, String>, StoreError> {
        let outcome = match self {
            Self::Send(draft) => store.send(draft).map(|receipt| results::sent(&receipt, draft.to.starts_with('#'))),
            Self::Overview => results::overview(store),
            Self::Read(selection) => results::messages(store, selection),
            Self::Watch(agent, selection) => results::agent(store, agent, selection),
            Self::Start { agent, brief, allowance } => {
                store.start_instance(agent, brief, *allowance, budget).map(|(name, allowance)| {
                    let is_down = store
                        .published(&name.base())
                        .is_ok_and(|(status, _)| matches!(status.state, State::Stopped | State::Failed));
                    let caveat = if is_down {
                        " It begins only once your operator starts that agent, which is stopped."
                    } else {
                        ""
                    };
                    format!("Started {name}, with an allowance of {allowance}.{caveat}")
                })
            }
            Self::Remember(note) => store.remember(store.me(), note).map(|id| format!("Remembered as memory {id}.")),
            Self::Recall { query, by } => {
                let meaning = if let Recall::WordsAndMeaning(meaning) = by { Some(meaning) } else { None };
                store.recall(query, meaning).and_then(|found| {
                    let shared = if store.has_board() { board::recalled(store, query)? } else { String::new() };
                    Ok(results::memories(&found, *by == Recall::WordsForNow) + &shared)
                })
            }
            Self::Forget(id) => store.forget(store.me(), &[*id]).map(|()| "Forgotten.".to_owned()),
            Self::ListHabits => store.own_habits(store.me()).map(|habits| results::habits(&habits)),
            Self::KeepHabit(habit) => {
                store.keep_habit(habit).map(|()| "Kept. It applies from your next tool call.".to_owned())
            }
            Self::DropHabit(name) => store.drop_habit(store.me(), name).map(|()| "Removed.".to_owned()),
            Self::Form { step, answer, role } => store.form(*step, answer, role.as_deref()),
            Self::Board(_) if !store.has_board() => return Ok(Err("There is no such tool.".to_owned())),
            Self::Board(call) => call.run(store),
        };
        match outcome {
            Err(StoreError::Refused(refusal)) => Ok(Err(envelope::inert(&format!("Not done: {refusal}.")))),
            other => other.map(Ok),
        }
    }
}

fn read<T: DeserializeOwned>(arguments: &str) -> Result<T, String> {
    serde_json::from_str(arguments).map_err(|error| envelope::inert(&clip(&format!("Bad arguments: {error}"), 500)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Send {
    to: Text,
    text: Text,
    re: Option<MessageId>,
    #[serde(default)]
    urgency: Urgency,
    #[serde(default)]
    priority: Priority,
    owes: Option<Owes>,
    deadline: Option<String>,
    #[serde(default)]
    refs: Vec<Reference>,
    invite: Option<Vec<String>>,
    #[serde(default)]
    close: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    r#in: Option<String>,
    thread: Option<MessageId>,
    search: Option<Text>,
    before: Option<i64>,
    agent: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    to: String,
    text: Text,
    usd: Option<Usd>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Handoff {
    note: Text,
    unfinished: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Remember {
    text: Text,
    cortex: Option<Text>,
    links: Option<Vec<i64>>,
    revises: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    query: Text,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Forget {
    id: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Habit {
    name: Option<Text>,
    tool_patterns: Option<Vec<Text>>,
    reminder: Option<Text>,
    on: Option<Trigger>,
    repeat: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    question: i64,
    answer: Text,
    role: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(tool: &str, arguments: &str) -> Result<Call, String> {
        super::parse(tool, arguments, &Mask::default())
    }

    #[test]
    fn bad_arguments_are_explained_to_the_model() {
        assert!(parse("send", r#"{"to":"qa"}"#).unwrap_err().contains("missing field `text`"));
        assert!(parse("recall", r#"{"query":"x","limit":1}"#).unwrap_err().contains("unknown field `limit`"));
        let long = json!({ "note": "n".repeat(MAX_NOTE + 1) }).to_string();
        assert_eq!(parse("handoff", &long).unwrap_err(), "Not saved: the text is longer than the limit of 16 KiB.");
    }

    #[test]
    fn only_a_name_alone_removes_a_habit_and_no_part_of_one_is_unbounded() {
        assert_eq!(parse("habit", r#"{"name":"x"}"#), Ok(Call::Store(Box::new(StoreCall::DropHabit("x".to_owned())))));
        assert!(parse("habit", r#"{"name":"x","repeat":"always"}"#).unwrap_err().starts_with("Not saved"));
        let long = format!("30m{}", " ".repeat(600));
        for (field, value) in [
            ("name", json!(long)),
            ("reminder", json!(long)),
            ("repeat", json!(long)),
            ("tool_patterns", json!([long])),
        ] {
            let mut habit = json!({ "name": "x", "tool_patterns": ["Bash"], "reminder": "Look." });
            parse("habit", &habit.to_string()).unwrap();
            habit[field] = value;
            assert!(parse("habit", &habit.to_string()).is_err(), "{field}");
        }
    }

    #[test]
    fn half_an_emoji_does_not_lose_the_text() {
        let Ok(Call::Store(call)) = parse("remember", r#"{"text":"cut \ud83d"}"#) else { panic!() };
        let StoreCall::Remember(Note { text: Some(text), .. }) = *call else { panic!() };
        assert!(text.starts_with("cut \u{fffd}"));
    }
}
