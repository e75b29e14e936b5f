//! What `top` shows, and what each key does to it.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use crate::board::{Proposal, ProposalId, Verdict};
use crate::event::State;
use crate::message::Name;
use crate::store;
use crate::view::{AgentView, GOOD, Line, NOTABLE, Overview, Steer, TROUBLE};

/// How many rows Page Up and Page Down move.
const PAGE: isize = 10;
const BUSY: &str = "The store has yet to take your last action.";

#[derive(Default)]
pub struct Screen {
    /// A deed is with the store. Until it is done no other is begun, and its prompt stays as it is.
    is_busy: bool,
    pub overview: Overview,
    /// Why the overview is out of date.
    pub trouble: Option<String>,
    pub page: Page,
    /// By name, since the rows change places.
    pub selected: Option<Name>,
    pub table: TableState,
    pub filter: String,
    pub log: Vec<Line>,
    /// In rows: back from the end of a log, or down from the top of a request.
    pub scroll: usize,
    pub prompt: Option<(Purpose, Input)>,
    pub notice: Option<Line>,
}

#[derive(Default, PartialEq)]
pub enum Page {
    #[default]
    Team,
    Log,
    /// It stays on this one whatever else arrives, so that a key never answers another.
    Request {
        proposal: Box<Proposal>,
        was_read: bool,
    },
}

#[derive(Clone, PartialEq)]
pub enum Purpose {
    Filter,
    Send(Name),
    Reject(ProposalId),
    Confirm(Name, Act),
}

/// What a key can do to an agent, once it is confirmed.
#[derive(Clone, Copy, PartialEq)]
pub enum Act {
    Steer(Steer),
    Stop,
    Start,
}

#[derive(Clone, PartialEq)]
pub enum Deed {
    Quit,
    Send(Name, String),
    Act(Name, Act),
    Answer(ProposalId, Verdict, String),
}

impl Screen {
    pub fn show(&mut self, overview: Overview) {
        (self.overview, self.trouble) = (overview, None);
        if self.page != Page::Log && self.place().is_none() {
            self.selected = self.rows().first().map(|agent| agent.name.clone());
        }
    }

    pub fn rows(&self) -> Vec<&AgentView> {
        let wanted =
            |agent: &&AgentView| agent.name.as_str().contains(&self.filter) || agent.state.to_string() == self.filter;
        self.overview.by_attention().into_iter().filter(wanted).collect()
    }

    pub fn place(&self) -> Option<usize> {
        self.rows().iter().position(|agent| Some(&agent.name) == self.selected.as_ref())
    }

    pub fn agent(&self) -> Option<&AgentView> {
        self.overview.agents.iter().find(|agent| Some(&agent.name) == self.selected.as_ref())
    }

    /// Not while its log is scrolled back, since new entries would move what is being read.
    pub fn followed(&self) -> Option<&Name> {
        self.selected.as_ref().filter(|_| self.page == Page::Log && self.scroll == 0)
    }

    /// A prompt stays open until its deed has worked, so that a refusal loses no text.
    pub fn finish(&mut self, outcome: store::Result<String>) {
        self.is_busy = false;
        match outcome {
            Ok(done) => self.notice = Some(Line::styled(GOOD, done)),
            Err(error) => return self.notice = Some(Line::styled(TROUBLE, error)),
        }
        self.prompt.take_if(|(purpose, _)| *purpose != Purpose::Filter);
        if matches!(self.page, Page::Request { .. }) {
            self.turn_to(Page::Team);
        }
    }

    /// A deed is to be followed by [`Self::finish`].
    pub fn handle(&mut self, event: &Event) -> Option<Deed> {
        let deed = self.on_event(event);
        self.is_busy |= deed.is_some();
        deed
    }

    fn on_event(&mut self, event: &Event) -> Option<Deed> {
        let is_frozen = self.is_busy && self.prompt.as_ref().is_some_and(|(purpose, _)| *purpose != Purpose::Filter);
        // Pasted text is never taken for keys.
        if let (Event::Paste(text), Some((_, input)), false) = (event, &mut self.prompt, is_frozen) {
            text.replace(['\r', '\n', '\t'], " ").chars().filter(|c| !c.is_control()).for_each(|c| {
                input.handle(tui_input::InputRequest::InsertChar(c));
            });
        }
        let key = event.as_key_press_event()?;
        self.notice = None;
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => Some(Deed::Quit),
            code if is_frozen && code != KeyCode::Esc => self.say(BUSY),
            _ if self.prompt.is_some() => self.in_prompt(key),
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => None,
            KeyCode::Char('q') => Some(Deed::Quit),
            KeyCode::Char('k') | KeyCode::Up => self.step(-1),
            KeyCode::Char('j') | KeyCode::Down => self.step(1),
            KeyCode::PageUp => self.step(-PAGE),
            KeyCode::PageDown | KeyCode::Char(' ') => self.step(PAGE),
            KeyCode::Home | KeyCode::Char('g') => self.step(-1_000_000),
            KeyCode::End | KeyCode::Char('G') => self.step(1_000_000),
            KeyCode::Esc | KeyCode::Left => {
                if self.page == Page::Team {
                    self.filter.clear();
                }
                self.turn_to(Page::Team)
            }
            code => match self.page {
                Page::Request { ref proposal, was_read } => self.on_request(code, proposal.id, was_read),
                Page::Team | Page::Log => self.on_agent(code),
            },
        }
    }

    fn on_agent(&mut self, code: KeyCode) -> Option<Deed> {
        match code {
            KeyCode::Char('a') => {
                let pending = &self.overview.pending;
                let its_own = pending.iter().find(|one| Some(&one.asker) == self.selected.as_ref());
                return self.open_request(its_own.or(pending.first()).cloned());
            }
            KeyCode::Char('/') if self.page == Page::Team => return self.ask(Purpose::Filter),
            _ => {}
        }
        let (name, is_down) =
            self.agent().map(|agent| (agent.name.clone(), matches!(agent.state, State::Stopped | State::Failed)))?;
        match code {
            KeyCode::Enter | KeyCode::Right if self.page == Page::Team => {
                self.log.clear();
                self.turn_to(Page::Log)
            }
            KeyCode::Char('s') => self.ask(Purpose::Send(name)),
            KeyCode::Char('c') => self.ask(Purpose::Confirm(name, Act::Steer(Steer::Cycle))),
            KeyCode::Char('i') => self.ask(Purpose::Confirm(name, Act::Steer(Steer::Interrupt))),
            KeyCode::Char('x') => self.ask(Purpose::Confirm(name, if is_down { Act::Start } else { Act::Stop })),
            _ => None,
        }
    }

    fn on_request(&mut self, code: KeyCode, id: ProposalId, was_read: bool) -> Option<Deed> {
        match code {
            KeyCode::Char('y') if self.is_busy => self.say(BUSY),
            KeyCode::Char('y') if was_read => Some(Deed::Answer(id, Verdict::Accept, String::new())),
            KeyCode::Char('y') => self.say("There is more of it below. Scroll to its end first."),
            KeyCode::Char('n') => self.ask(Purpose::Reject(id)),
            KeyCode::Tab | KeyCode::Char('a') => {
                let pending = &self.overview.pending;
                self.open_request(pending.iter().find(|one| one.id > id).or(pending.first()).cloned())
            }
            _ => None,
        }
    }

    fn in_prompt(&mut self, key: KeyEvent) -> Option<Deed> {
        let (purpose, mut input) = self.prompt.take()?;
        let text = input.value().to_owned();
        let deed = match (key.code, &purpose) {
            (KeyCode::Char('y'), Purpose::Confirm(agent, act)) => return Some(Deed::Act(agent.clone(), *act)),
            (KeyCode::Esc, Purpose::Filter) => {
                self.filter.clear();
                return None;
            }
            (_, Purpose::Confirm(..)) | (KeyCode::Esc, _) | (KeyCode::Enter, Purpose::Filter) => return None,
            (KeyCode::Enter, Purpose::Send(to)) => Some(Deed::Send(to.clone(), text)),
            (KeyCode::Enter, Purpose::Reject(id)) => Some(Deed::Answer(*id, Verdict::Reject, text)),
            _ => {
                input.handle_event(&Event::Key(key));
                None
            }
        };
        if purpose == Purpose::Filter {
            input.value().clone_into(&mut self.filter);
            self.selected = self.rows().first().map(|agent| agent.name.clone());
        }
        self.prompt = Some((purpose, input));
        deed
    }

    fn step(&mut self, rows: isize) -> Option<Deed> {
        match self.page {
            Page::Team => {
                let shown = self.rows();
                let place = self.place()?.saturating_add_signed(rows).min(shown.len() - 1);
                self.selected = Some(shown[place].name.clone());
            }
            Page::Log => self.scroll = self.scroll.saturating_add_signed(-rows),
            Page::Request { .. } => self.scroll = self.scroll.saturating_add_signed(rows),
        }
        None
    }

    fn open_request(&mut self, request: Option<Proposal>) -> Option<Deed> {
        match request {
            Some(proposal) => self.turn_to(Page::Request { proposal: Box::new(proposal), was_read: false }),
            None => self.say("Nothing waits for your approval."),
        }
    }

    fn turn_to(&mut self, page: Page) -> Option<Deed> {
        (self.page, self.scroll) = (page, 0);
        None
    }

    fn ask(&mut self, purpose: Purpose) -> Option<Deed> {
        if self.is_busy && purpose != Purpose::Filter {
            return self.say(BUSY);
        }
        self.prompt = Some((purpose, Input::default()));
        None
    }

    fn say(&mut self, text: &str) -> Option<Deed> {
        self.notice = Some(Line::styled(NOTABLE, text));
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn press(screen: &mut Screen, keys: &[KeyCode]) -> usize {
        keys.iter().filter_map(|&key| screen.handle(&Event::Key(key.into()))).count()
    }

    #[test]
    fn while_the_store_is_slow_nothing_is_done_twice_and_no_key_is_taken_in_silence() {
        let (mut screen, to) = (Screen::default(), Purpose::Send(Name::agent("dev").unwrap()));
        screen.ask(to.clone());
        assert_eq!(press(&mut screen, &[KeyCode::Char('a'), KeyCode::Enter, KeyCode::Enter, KeyCode::Char('b')]), 1);
        assert!(screen.notice.is_some() && screen.prompt.as_ref().is_some_and(|(_, typed)| typed.value() == "a"));
        press(&mut screen, &[KeyCode::Esc]);
        screen.ask(to.clone());
        assert!(screen.notice.is_some() && screen.prompt.is_none());

        press(&mut screen, &[KeyCode::Char('/'), KeyCode::Char('d')]);
        screen.finish(Ok(String::new()));
        assert_eq!(press(&mut screen, &[KeyCode::Char('e'), KeyCode::Enter]), 0);
        screen.ask(to);
        assert_eq!((press(&mut screen, &[KeyCode::Enter]), screen.filter.as_str()), (1, "de"));
    }
}
