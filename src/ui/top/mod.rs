//! `verger top`: the loop. `screen` holds what is shown and what each key does, and `draw` puts it on the terminal.

mod draw;
mod screen;

use std::env;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::execute;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::screen::{Deed, Screen};
use super::{Desk, UiError};
use crate::event::Order;
use crate::message::{Draft, Name};
use crate::store::{self, Store};
use crate::view::{self, GOOD, Line, PLAIN, TROUBLE, entry_lines};

/// How many of an agent's latest entries its log holds.
const LOG_ENTRIES: u32 = 300;

enum Input {
    Terminal(Event),
    Changed,
    Outcome(Line),
    End,
}

pub fn run(desk: Desk, listener: Store, colour: bool) -> Result<(), UiError> {
    let (inputs, received) = mpsc::channel();
    let (changes, keys, ends) = (inputs.clone(), inputs.clone(), inputs.clone());
    view::on_change(&desk.home, listener, move || drop(changes.send(Input::Changed)))?;
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    thread::spawn(move || signals.forever().try_for_each(|_| ends.send(Input::End).map_err(drop)));

    let mut terminal = ratatui::try_init()?;
    thread::spawn(move || {
        while let Ok(event) = event::read() {
            let _ = keys.send(Input::Terminal(event));
        }
        let _ = keys.send(Input::End);
    });
    let outcome = execute!(terminal.backend_mut(), EnableBracketedPaste)
        .map_err(UiError::from)
        .and_then(|()| Top { desk, screen: Screen::default(), inputs }.run(&mut terminal, &received, colour));
    let _ = execute!(terminal.backend_mut(), DisableBracketedPaste);
    let _ = ratatui::try_restore();
    outcome
}

struct Top {
    desk: Desk,
    screen: Screen,
    inputs: Sender<Input>,
}

impl Top {
    fn run(
        &mut self,
        terminal: &mut DefaultTerminal,
        received: &mpsc::Receiver<Input>,
        colour: bool,
    ) -> Result<(), UiError> {
        loop {
            self.screen.trouble = self.look().err().map(|error| error.to_string());
            terminal.draw(|frame| draw::screen(frame, &mut self.screen, colour))?;
            for input in received.recv().into_iter().chain(received.try_iter()) {
                let deed = match input {
                    Input::Terminal(event) => self.screen.handle(&event),
                    Input::Changed => None,
                    Input::Outcome(line) => {
                        self.screen.notice = Some(line);
                        None
                    }
                    Input::End => Some(Deed::Quit),
                };
                match deed {
                    Some(Deed::Quit) => return Ok(()),
                    Some(deed) => match self.perform(deed) {
                        Ok(done) => self.screen.succeeded(Line::styled(GOOD, done)),
                        Err(error) => self.screen.notice = Some(Line::styled(TROUBLE, error)),
                    },
                    None => {}
                }
            }
        }
    }

    fn look(&mut self) -> store::Result<()> {
        self.screen.show(self.desk.overview()?);
        let Some(agent) = self.screen.opened().cloned() else { return Ok(()) };
        // While it is scrolled back, new entries would move what is being read.
        if self.screen.scroll == 0 {
            let entries = self.desk.store.history_before(&agent, i64::MAX, LOG_ENTRIES)?;
            self.screen.log = entries.iter().rev().filter_map(entry_lines).collect();
        }
        Ok(())
    }

    fn perform(&self, deed: Deed) -> store::Result<String> {
        let store = &self.desk.store;
        Ok(match deed {
            Deed::Quit => String::new(),
            Deed::Send(to, text) => {
                format!(
                    "Sent to {to} as message {}",
                    store.send(&Draft { to: to.to_string(), text, ..Draft::default() })?.id
                )
            }
            Deed::Cycle(agent) => {
                store.command(&agent, &Order::Ask).map(|()| format!("{agent} will be asked to hand off"))?
            }
            Deed::Interrupt(agent) => store
                .command(&agent, &Order::Interrupt { by: store.me().clone() })
                .map(|()| format!("Interrupting {agent}"))?,
            Deed::Answer(id, verdict, why) => {
                store.answer(id, verdict, &why).map(|one| format!("{} {id} is {}", one.kind, one.status))?
            }
            Deed::Stop(agent) => self.run_command("stop", agent),
            Deed::Start(agent) => self.run_command("start", agent),
        })
    }

    /// These take seconds, and have output of their own.
    fn run_command(&self, verb: &'static str, agent: Name) -> String {
        let (inputs, begun) = (self.inputs.clone(), format!("verger {verb} {agent} …"));
        thread::spawn(move || {
            let ran = env::current_exe()
                .and_then(|verger| Command::new(verger).args([verb, agent.as_str()]).stdin(Stdio::null()).output());
            let (style, said) = match &ran {
                Ok(output) if output.status.success() => (PLAIN, String::from_utf8_lossy(&output.stdout)),
                Ok(output) => (TROUBLE, String::from_utf8_lossy(&output.stderr)),
                Err(error) => (TROUBLE, error.to_string().into()),
            };
            inputs.send(Input::Outcome(Line::styled(style, said.trim()))).map_err(drop)
        });
        begun
    }
}
