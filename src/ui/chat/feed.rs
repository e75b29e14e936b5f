//! What is new in a conversation, and in the work of the agents that are in it.

use std::collections::{BTreeMap, BTreeSet};

use crate::event::{Activity, MAX_RECORDED, Moment, Order, State};
use crate::message::{Address, Draft, Message, MessageId, Name, first_line};
use crate::store::{Entry, Principal, Result, Selection};
use crate::ui::Desk;
use crate::view::{AgentView, DIM, Line, NOTABLE, STRONG, TROUBLE, entry_lines, message_lines};

/// How many earlier messages a chat opens with.
const BACKLOG: u32 = 10;
const PAGE: u32 = 50;
const MAX_NOTED: usize = 1_000;

pub struct Feed {
    desk: Desk,
    place: Address,
    /// Messages up to this one are old. Later ones can commit out of order, so each is noted.
    floor: MessageId,
    /// With those that were typed here.
    shown: BTreeSet<MessageId>,
    agents: BTreeMap<Name, Followed>,
    /// Why the last interrupt was not made.
    failure: Option<Line>,
}

#[derive(Default)]
struct Followed {
    last_entry: i64,
    /// Words that have been shown, and that may come again as a reply.
    last_said: Option<String>,
    /// Long words of which only the start has been shown, in case they come whole as a reply.
    withheld: Option<Entry>,
    hindrance: Option<String>,
}

impl Feed {
    /// Also gives the lines that it opens with.
    pub fn open(desk: Desk, place: Address) -> Result<(Self, Vec<Line>)> {
        let earlier =
            desk.store.read(&Selection { place: Some(place.to_string()), limit: BACKLOG, ..Selection::default() })?;
        let received = desk.store.received_before(i64::MAX, 1)?.into_iter().map(|message| message.id);
        let floor = earlier.iter().map(|message| message.id).chain(received).max().unwrap_or(MessageId(0));
        desk.store.mark_read(&earlier.iter().map(|message| message.id).collect::<Vec<_>>())?;
        let mut feed = Self { desk, place, floor, shown: BTreeSet::new(), agents: BTreeMap::new(), failure: None };
        let lines = earlier.iter().rev().map(|message| message_lines(message, false)).chain(feed.news()?).collect();
        Ok((feed, lines))
    }

    pub fn send(&mut self, text: &str) -> Result<()> {
        let draft = Draft { to: self.place.to_string(), text: text.to_owned(), ..Draft::default() };
        self.desk.store.send(&draft).map(|receipt| self.shown.extend([receipt.id]))
    }

    /// An agent that is not at work is left alone, with its background tasks.
    pub fn interrupt(&mut self) {
        let store = &self.desk.store;
        let outcome = self.agents.keys().try_for_each(|agent| match store.published(agent)?.0.state {
            State::Working | State::Cycling | State::Starting => {
                store.command(agent, &Order::Interrupt { by: store.me().clone() })
            }
            State::Stopped | State::Asleep | State::Idle | State::Waiting | State::Failed => Ok(()),
        });
        self.failure = outcome.err().map(|error| Line::styled(TROUBLE, format!("Not interrupted: {error}")));
    }

    pub fn news(&mut self) -> Result<Vec<Line>> {
        self.follow_members()?;
        // Mail is read first, so that the words which a reply repeats are always among the entries.
        let (messages, mut news) = (self.new_messages()?, Vec::<(Moment, Line)>::new());
        for (name, followed) in &mut self.agents {
            let entries = self.desk.store.history(name, followed.last_entry)?;
            for entry in entries.into_iter().flat_map(|entry| followed.note(entry)) {
                let who = self.place.channel().map(|_| format!("{name} ")).unwrap_or_default();
                let line = entry_lines(&entry).filter(|_| !is_mail_here(&entry, &self.place, self.desk.store.me()));
                news.extend(
                    line.map(|line| {
                        (entry.at, Line::styled(STRONG, &who).append(line.hanging(&" ".repeat(who.len()))))
                    }),
                );
            }
        }
        for message in &messages {
            let author = self.agents.get_mut(&message.from).filter(|_| message.to.channel().is_none());
            if author.and_then(|agent| agent.last_said.take_if(|said| said.trim() == message.text.trim())).is_none() {
                news.push((message.sent_at, message_lines(message, false)));
            }
            self.shown.insert(message.id);
        }
        while self.shown.len() > MAX_NOTED {
            self.floor = self.shown.pop_first().unwrap_or(self.floor);
        }
        news.sort_by_key(|(at, _)| *at);
        if !messages.is_empty() {
            // A full disk is no reason to withhold them.
            let _ = self.desk.store.mark_read(&messages.iter().map(|message| message.id).collect::<Vec<_>>());
        }
        Ok(news
            .into_iter()
            .map(|(_, line)| line)
            .chain(self.hindrances().unwrap_or_default())
            .chain(self.failure.take())
            .collect())
    }

    fn follow_members(&mut self) -> Result<()> {
        let store = &self.desk.store;
        let members = match &self.place {
            Address::Channel(channel) => store.members(channel)?,
            Address::One(_) if !self.agents.is_empty() => return Ok(()),
            Address::One(name) => vec![store.principal(name.as_str())?],
        };
        self.agents.retain(|agent, _| members.iter().any(|member| member.name == *agent));
        for Principal { name, is_agent } in members {
            if is_agent && !self.agents.contains_key(&name) {
                let last_entry = store.last_entry_before(&name, Moment(i64::MAX))?;
                self.agents.insert(name, Followed { last_entry, ..Followed::default() });
            }
        }
        Ok(())
    }

    /// Oldest first. An agent's final text answers a post directly, so that is among them.
    fn new_messages(&self) -> Result<Vec<Message>> {
        let (store, mut found) = (&self.desk.store, BTreeMap::new());
        let is_new = |message: &Message| message.id > self.floor && !self.shown.contains(&message.id);
        let mut selection = Selection { place: Some(self.place.to_string()), limit: PAGE, ..Selection::default() };
        loop {
            let page = store.read(&selection)?;
            selection.before = page.last().filter(|oldest| is_new(oldest)).map(|oldest| oldest.id.0);
            found.extend(page.into_iter().map(|message| (message.id, message)));
            if selection.before.is_none() {
                break;
            }
        }
        if self.place.channel().is_some() {
            let answers = store.received_before(i64::MAX, PAGE)?.into_iter().map(|message| (message.id, message));
            found.extend(answers.filter(|(_, message)| self.agents.contains_key(&message.from)));
        }
        Ok(found.into_values().filter(is_new).collect())
    }

    /// Why an agent will not answer, each time that changes.
    fn hindrances(&mut self) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        for view in AgentView::read_all(&self.desk.home, &self.desk.store, &mut self.desk.daemons)? {
            let Some(followed) = self.agents.get_mut(&view.name) else { continue };
            let now = view.is_hindered().then(|| view.summary());
            if now != followed.hindrance {
                lines.extend(
                    now.iter()
                        .map(|why| Line::styled(if view.wait_passes { DIM } else { NOTABLE }, why).hanging("    ")),
                );
                followed.hindrance = now;
            }
        }
        Ok(lines)
    }
}

impl Followed {
    /// Gives what to show for it.
    fn note(&mut self, mut entry: Entry) -> Vec<Entry> {
        self.last_entry = entry.number;
        match &entry.activity {
            // The history has cut it.
            Activity::Said { text, subagent: false } if text.len() > MAX_RECORDED - 4 => {
                let start = Activity::Said { text: first_line(text, 80), subagent: false };
                self.withheld = Some(entry.clone());
                entry.activity = start;
            }
            Activity::Said { text, subagent: false } => self.last_said = Some(text.clone()),
            Activity::Turn { .. } => self.withheld = None,
            // What was said before it is no reply.
            Activity::Called { subagent: false, .. } => {
                self.last_said = None;
                return self.withheld.take().into_iter().chain([entry]).collect();
            }
            _ => {}
        }
        vec![entry]
    }
}

/// Whether the conversation shows it already.
fn is_mail_here(entry: &Entry, place: &Address, me: &Name) -> bool {
    match &entry.activity {
        Activity::Received { from, .. } => from == me || place.channel().is_some(),
        Activity::Sent { to, .. } => to == me.as_str() || to == place.as_str(),
        _ => false,
    }
}
