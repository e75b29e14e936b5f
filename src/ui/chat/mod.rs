//! `verger chat`. Lines are printed above the prompt, so the terminal's own scrolling and copying work.

mod feed;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustyline::error::ReadlineError;
use rustyline::{
    Cmd, ConditionalEventHandler, Config, DefaultEditor, Event, EventContext, EventHandler, ExternalPrinter, KeyCode,
    KeyEvent, Modifiers, RepeatCount,
};

use self::feed::Feed;
use super::{Desk, UiError};
use crate::message::Address;
use crate::store::{Store, StoreError};
use crate::view::{self, DIM, Line, TROUBLE};

/// How long after an Escape a further key makes a sequence with it, in milliseconds.
const ESCAPE_PATIENCE: u16 = 50;
const KEPT_LINES: usize = 1_000;

/// `print` is for when no line is being edited.
pub fn run(desk: Desk, listener: Store, place: Address, colour: bool, print: fn(Line)) -> Result<(), UiError> {
    let (home, prompt) = (desk.home.clone(), format!("{place}> "));
    let (feed, opening) = Feed::open(desk, place)?;
    print(Line::styled(DIM, "Esc interrupts. Alt-Enter starts a new line. Ctrl-D leaves; the work goes on."));
    opening.into_iter().for_each(print);

    let feed = Shared(Arc::new(Mutex::new(feed)));
    let mut editor = editor(feed.clone()).map_err(io::Error::other)?;
    let history = home.state.join("chat-history");
    // There is none the first time.
    let _ = editor.load_history(&history);
    let printer = Mutex::new((editor.create_external_printer().map_err(io::Error::other)?, None));
    let followed = feed.clone();
    view::on_change(&home, listener, move || {
        let news = followed.lock().news();
        let (printer, last_error) = &mut *printer.lock().unwrap_or_else(PoisonError::into_inner);
        let error = news.as_ref().err().map(StoreError::to_string);
        let complaint = error.iter().filter(|_| error != *last_error).map(|error| Line::styled(TROUBLE, error));
        let text: String = news.into_iter().flatten().chain(complaint).map(|line| line.render(colour) + "\n").collect();
        *last_error = error;
        if !text.is_empty() {
            let _ = printer.print(text);
        }
    })?;

    loop {
        let line = match editor.readline(&prompt) {
            Ok(line) if line.trim().is_empty() => continue,
            Ok(line) => line,
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => return Ok(()),
            Err(error) => return Err(io::Error::other(error).into()),
        };
        let sent = feed.lock().send(&line);
        if let Err(error) = sent {
            print(Line::styled(TROUBLE, "Not sent").plain(format!(": {error}. The Up key brings it back.")));
        }
        let _ = editor.add_history_entry(line).and_then(|_| editor.append_history(&history));
    }
}

fn editor(feed: Shared) -> rustyline::Result<DefaultEditor> {
    let config = Config::builder().max_history_size(KEPT_LINES)?.keyseq_timeout(Some(ESCAPE_PATIENCE)).build();
    let mut editor = DefaultEditor::with_config(config)?;
    editor.bind_sequence(KeyEvent(KeyCode::Esc, Modifiers::NONE), EventHandler::Conditional(Box::new(feed)));
    editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
    editor.bind_sequence(KeyEvent::ctrl('c'), EventHandler::Conditional(Box::new(ClearOrLeave)));
    Ok(editor)
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Feed>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Feed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ConditionalEventHandler for Shared {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, _: &EventContext) -> Option<Cmd> {
        // The feed shows both its effect and any trouble with the store.
        let _ = self.lock().interrupt();
        Some(Cmd::Noop)
    }
}

struct ClearOrLeave;

impl ConditionalEventHandler for ClearOrLeave {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        (!context.line().is_empty()).then_some(Cmd::Kill(rustyline::Movement::WholeBuffer))
    }
}
