//! What the team did while nobody watched, and first of all what waits for the reader. No model writes it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::text::{DIM, Line, NOTABLE, STRONG, TROUBLE, local_time};
use super::{AgentView, Daemons, message_lines};
use crate::config::Home;
use crate::event::{Activity, Moment, State, Usd};
use crate::message::{Message, MessageId, Name, Reference, Voice, clip, first_line, joined};
use crate::store::{Entry, Result, Store};

/// How many of an agent's messages, refs and failures the text shows.
const SHOWN: usize = 12;

#[derive(Debug, Serialize)]
pub struct Report {
    pub since: Moment,
    pub waiting_for_you: Waiting,
    pub agents: Vec<Work>,
    pub spent_usd: Usd,
}

#[derive(Debug, Serialize)]
pub struct Waiting {
    /// The latest unread mail, of any age, and what has been read and not answered since the report's start.
    pub messages: Vec<Message>,
    /// Unread mail from before those.
    pub more_unread: usize,
    /// Questions from before its start that have been read and not answered.
    pub older_questions: usize,
    pub troubles: Vec<Trouble>,
}

#[derive(Debug, Serialize)]
pub struct Trouble {
    pub agent: Name,
    pub what: String,
}

#[derive(Debug, Serialize)]
pub struct Work {
    pub name: Name,
    pub state: State,
    pub turns: u64,
    pub cycles: u64,
    pub spent_usd: Usd,
    /// What woke it and what it sent, in order.
    pub mail: Vec<Mail>,
    pub last_said: Option<String>,
    pub refs: Vec<Reference>,
    pub failures: Vec<Failure>,
}

#[derive(Debug, Serialize)]
pub struct Mail {
    pub id: MessageId,
    pub at: Moment,
    #[serde(flatten)]
    pub way: Way,
    pub text: String,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Way {
    Woken { from: Name, voice: Voice },
    Sent { to: String },
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub at: Moment,
    pub what: String,
}

impl Report {
    pub fn read(home: &Home, store: &Store, since: Moment) -> Result<Self> {
        let questions = store.own_obligations()?.by_me.into_iter().map(|open| open.message);
        let (mut messages, older): (Vec<_>, Vec<_>) = questions.partition(|message| message.sent_at >= since);
        let unread = store.latest_unread()?;
        let more_unread = (store.standing(store.me())?.counts.queued as usize).saturating_sub(unread.len());
        messages.extend(unread);
        messages.sort_by_key(|message| message.id);
        let (mut agents, mut troubles) = (Vec::new(), Vec::new());
        for view in AgentView::read_all(home, store, &mut Daemons::new(home))?
            .into_iter()
            .filter(|view| !view.name.is_instance())
        {
            troubles.extend(view.troubles().into_iter().map(|what| Trouble { agent: view.name.clone(), what }));
            agents.push(Work::read(store, view, since)?);
        }
        Ok(Self {
            since,
            spent_usd: agents.iter().map(|agent| agent.spent_usd).sum(),
            agents,
            waiting_for_you: Waiting { messages, more_unread, older_questions: older.len(), troubles },
        })
    }

    pub fn lines(&self) -> Vec<Line> {
        let Waiting { messages, more_unread, older_questions, troubles } = &self.waiting_for_you;
        let is_clear = messages.is_empty() && troubles.is_empty() && *older_questions == 0;
        let mut lines = vec![if is_clear {
            Line::styled(STRONG, "Nothing waits for you")
        } else {
            Line::styled(NOTABLE, "Waiting for you")
        }];
        let indented = |line: Line| Line::from("  ").append(line.hanging("  "));
        lines.extend(troubles.iter().map(|Trouble { agent, what }| {
            indented(Line::styled(STRONG, agent).plain(format!(": {what}")).hanging("    "))
        }));
        let brief =
            |message: &Message| message_lines(&Message { text: clip(&message.text, 600), ..message.clone() }, false);
        lines.extend(latest(messages, *more_unread, "`verger inbox` has them all", brief).map(indented));
        if *older_questions > 0 {
            lines.push(indented(
                format!("earlier questions still open: {older_questions}; `verger owed` lists them").into(),
            ));
        }
        for agent in &self.agents {
            lines.extend(
                [Line::default(), agent.heading()].into_iter().chain(agent.details().into_iter().map(indented)),
            );
        }
        lines.extend([
            Line::default(),
            Line::styled(STRONG, format!("{} spent since {}", self.spent_usd, local_time(self.since))),
        ]);
        lines
    }
}

impl Work {
    fn read(store: &Store, AgentView { name, state, .. }: AgentView, since: Moment) -> Result<Self> {
        let spent_usd = store.spent_since(&name, since)?;
        let mut work = Self {
            name,
            state,
            turns: 0,
            cycles: 0,
            spent_usd,
            mail: Vec::new(),
            last_said: None,
            refs: Vec::new(),
            failures: Vec::new(),
        };
        store.each_entry_since(&work.name.clone(), since, |entry| work.note(entry))?;
        let mut seen = BTreeSet::new();
        work.refs.retain(|word| seen.insert(word.to_string()));
        Ok(work)
    }

    fn note(&mut self, Entry { at, activity, .. }: Entry) {
        let what = match activity {
            Activity::Turn { .. } => return self.turns += 1,
            Activity::Cycled { .. } => return self.cycles += 1,
            Activity::Said { text, subagent: false } => return self.last_said = Some(text),
            Activity::Received { id, from, voice, text, wakes: true, .. } => {
                return self.mail.push(Mail { id, at, way: Way::Woken { from, voice }, text: first_line(&text, 200) });
            }
            Activity::Sent { id, to, text, refs } => {
                self.refs.extend(refs);
                return self.mail.push(Mail { id, at, way: Way::Sent { to }, text: first_line(&text, 200) });
            }
            Activity::Died { cause } => format!("it died: {cause}"),
            Activity::Stalled { what } => format!("{what} stalled"),
            Activity::SetAside { id } => format!("message {id} was set aside"),
            Activity::Failed { reason } => reason,
            Activity::CommandFailed { error } => format!("the schedule {error}"),
            Activity::ServerFailed { server, error } => format!("MCP server {server}: {error}"),
            Activity::Waiting { wait } if !wait.is_progress => {
                format!("it waited ({}): {}", wait.reason, wait.detail)
            }
            _ => return,
        };
        self.failures.push(Failure { at, what: first_line(&what, 200) });
    }

    fn heading(&self) -> Line {
        let counts = format!(
            "  {}; turns {}, cycles {}, failures {}, spent ",
            self.state,
            self.turns,
            self.cycles,
            self.failures.len()
        );
        Line::styled(STRONG, &self.name).then(DIM, counts).plain(self.spent_usd)
    }

    fn details(&self) -> Vec<Line> {
        let more = format!("`verger logs {}` has them all", self.name);
        let mail = |mail: &Mail| {
            let way = match &mail.way {
                Way::Woken { from, voice: Voice::Person | Voice::Agent } => format!("woken by {from}"),
                Way::Woken { from, voice } => format!("woken by {from} ({})", voice.as_str()),
                Way::Sent { to } => format!("wrote to {to}"),
            };
            Line::styled(DIM, local_time(mail.at)).plain(format!("  {way}: {}", clip(&mail.text, 120)))
        };
        let failure =
            |failure: &Failure| Line::styled(DIM, local_time(failure.at)).then(TROUBLE, format!("  {}", failure.what));
        let refs = &self.refs[self.refs.len().saturating_sub(SHOWN)..];
        let refs = (!refs.is_empty()).then(|| Line::styled(DIM, "refs: ").plain(joined(refs, " ")));
        let said = self
            .last_said
            .as_ref()
            .map(|text| Line::styled(DIM, "said last: ").plain(clip(text.trim(), 600)).hanging("  "));
        latest(&self.mail, 0, &more, mail)
            .chain(latest(&self.failures, 0, &more, failure))
            .chain(refs)
            .chain(said)
            .collect()
    }
}

/// `unlisted` more came before these items.
fn latest<T>(items: &[T], unlisted: usize, where_else: &str, show: impl Fn(&T) -> Line) -> impl Iterator<Item = Line> {
    let shown = &items[items.len().saturating_sub(SHOWN)..];
    let hidden = unlisted + items.len() - shown.len();
    let gap = (hidden > 0).then(|| Line::styled(DIM, format!("{hidden} earlier ones; {where_else}")));
    gap.into_iter().chain(shown.iter().map(show))
}
