//! `verger chat`. Lines are printed above the prompt, so the terminal's own scrolling and copying work.

mod feed;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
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

const ESCAPE: KeyEvent = KeyEvent(KeyCode::Esc, Modifiers::NONE);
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
    let is_searching = Arc::new(AtomicBool::new(false));
    let mut editor =
        editor(Keys { feed: feed.clone(), is_searching: is_searching.clone() }).map_err(io::Error::other)?;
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
        is_searching.store(false, Ordering::Relaxed);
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

fn editor(keys: Keys) -> rustyline::Result<DefaultEditor> {
    let config = Config::builder().max_history_size(KEPT_LINES)?.keyseq_timeout(Some(ESCAPE_PATIENCE)).build();
    let mut editor = DefaultEditor::with_config(config)?;
    for key in [ESCAPE, KeyEvent::ctrl('r'), KeyEvent::ctrl('c')] {
        editor.bind_sequence(key, EventHandler::Conditional(Box::new(keys.clone())));
    }
    editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
    Ok(editor)
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Feed>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Feed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
struct Keys {
    feed: Shared,
    /// Ctrl-R has been pressed, so the next Escape is meant to end that search.
    is_searching: Arc<AtomicBool>,
}

impl ConditionalEventHandler for Keys {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let key = *event.get(0)?;
        let was_searching = self.is_searching.swap(key == KeyEvent::ctrl('R'), Ordering::Relaxed);
        match key {
            ESCAPE if was_searching => Some(Cmd::Abort),
            ESCAPE => {
                self.feed.lock().interrupt();
                Some(Cmd::Noop)
            }
            _ if key == KeyEvent::ctrl('C') && !context.line().is_empty() => {
                Some(Cmd::Kill(rustyline::Movement::WholeBuffer))
            }
            _ => None,
        }
    }
}
