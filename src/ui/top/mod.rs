//! `verger top`: the loop. `screen` holds what is shown and what each key does, `draw` puts it on the terminal, and
//! `worker` talks to the store, so that keys work while a server is away.

mod draw;
mod screen;
mod worker;

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::execute;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::screen::{Deed, Screen};
use self::worker::Job;
use super::{Desk, UiError};
use crate::message::Name;
use crate::store::{self, Store};
use crate::view::{self, Line, Overview};

enum Input {
    Terminal(Event),
    Overview(store::Result<Overview>),
    Log(Name, Vec<Line>),
    Done(store::Result<String>),
    /// What a command that was run has said.
    Said(Line),
    End,
}

pub fn run(desk: Desk, listener: Store, colour: bool) -> Result<(), UiError> {
    let ((inputs, received), (jobs, queue)) = (mpsc::channel(), mpsc::channel());
    let (changes, keys, ends) = (jobs.clone(), inputs.clone(), inputs.clone());
    view::on_change(&desk.home, listener, move || drop(changes.send(Job::Look)))?;
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    thread::spawn(move || signals.forever().try_for_each(|_| ends.send(Input::End).map_err(drop)));
    thread::spawn(move || worker::work(desk, &queue, &inputs));

    let mut terminal = ratatui::try_init()?;
    thread::spawn(move || {
        while let Ok(event) = event::read() {
            let _ = keys.send(Input::Terminal(event));
        }
        let _ = keys.send(Input::End);
    });
    let outcome = execute!(terminal.backend_mut(), EnableBracketedPaste)
        .and_then(|()| follow(&mut terminal, &received, &jobs, colour));
    let _ = execute!(terminal.backend_mut(), DisableBracketedPaste);
    let _ = ratatui::try_restore();
    Ok(outcome?)
}

fn follow(
    terminal: &mut DefaultTerminal,

    received: &Receiver<Input>,
    jobs: &Sender<Job>,
    colour: bool,
) -> io::Result<()> {
    let (mut screen, mut followed) = (Screen::default(), None);
    loop {
        for input in received.recv().into_iter().chain(received.try_iter()) {
            match input {
                Input::Terminal(event) => match screen.handle(&event) {
                    Some(Deed::Quit) => return Ok(()),
                    Some(deed) => drop(jobs.send(Job::Do(deed))),
                    None => {}
                },
                Input::Overview(Ok(overview)) => screen.show(overview),
                Input::Overview(Err(error)) => screen.trouble = Some(error.to_string()),
                Input::Log(agent, lines) if screen.followed() == Some(&agent) => screen.log = lines,
                Input::Log(..) => {}
                Input::Done(outcome) => screen.finish(outcome),
                Input::Said(line) => screen.notice = Some(line),
                Input::End => return Ok(()),
            }
        }
        terminal.draw(|frame| draw::screen(frame, &mut screen, colour))?;
        if followed.as_ref() != screen.followed() {
            followed = screen.followed().cloned();
            let _ = jobs.send(Job::Follow(followed.clone()));
        }
    }
}
