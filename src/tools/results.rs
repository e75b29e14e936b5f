//! What a model is told of the store's answers.

use std::fmt::Write;

use crate::briefing::{obligations, quote};
use crate::event::State;
use crate::habits::OwnHabit;
use crate::memory::{MAX_TEXT, Recalled};
use crate::message::{Message, clip, envelope, joined};
use crate::store::{Principal, Receipt, Result, Selection, Store};

/// The most text on one page, in bytes.
const PAGE_TEXT: usize = 16 * 1024;

pub fn sent(receipt: &Receipt, is_post: bool) -> String {
    let mut text = format!("Sent as message {}.", receipt.id);
    if is_post {
        let woken = if receipt.woken.is_empty() { "nobody".to_owned() } else { joined(&receipt.woken, ", ") };
        let _ = write!(text, " It woke {woken}; other members get it with their next mail.");
    }
    if !receipt.not_interrupted.is_empty() {
        let _ =
            write!(text, " You may not interrupt {}, so it went as `next`.", joined(&receipt.not_interrupted, ", "));
    }
    if !receipt.held.is_empty() {
        let _ = write!(
            text,
            " It did not wake {}: agents have only been talking for several hops. Your operator has been told. Do the work, or stop.",
            joined(&receipt.held, ", ")
        );
    }
    text
}

pub fn memories(found: &[Recalled], lacks_embeddings: bool) -> String {
    let entry = |Recalled { memory, through, .. }: &Recalled| {
        let through = through.map(|id| format!(", linked to {id}")).unwrap_or_default();
        format!(
            "Memory {} ({}, {:.10}{through}):\n{}",
            memory.id,
            memory.cortex,
            memory.created_at.to_string(),
            quote(&memory.text, 2 * MAX_TEXT)
        )
    };
    let listed = if found.is_empty() {
        "Nothing in your memory matches.".to_owned()
    } else {
        joined(found.iter().map(entry), "\n")
    };
    envelope::inert(&listed)
        + if lacks_embeddings { "\nSearch by meaning is down, so this went by words alone." } else { "" }
}

pub fn habits(habits: &[OwnHabit]) -> String {
    let entry = |OwnHabit { name, tool_patterns, reminder, on, repeat }: &OwnHabit| {
        format!(
            "{name} (on {}, repeat {repeat}) for {}:\n{}",
            on.as_str(),
            serde_json::json!(tool_patterns),
            quote(reminder, PAGE_TEXT)
        )
    };
    if habits.is_empty() {
        "You have written no habits.".to_owned()
    } else {
        envelope::inert(&joined(habits.iter().map(entry), "\n"))
    }
}

pub fn messages(store: &Store, selection: &Selection) -> Result<String> {
    let entry = |message: &Message| {
        let re = message.re.map(|re| format!(", re {re}")).unwrap_or_default();
        let refs = if message.terms.refs.is_empty() {
            String::new()
        } else {
            format!(", refs {}", joined(&message.terms.refs, " "))
        };
        let Message { id, from, to, voice, sent_at, .. } = message;
        // Naming a long message as the thread is how it is read in full.
        let room = match selection.thread {
            Some(named) if named == *id => usize::MAX,
            Some(_) => PAGE_TEXT,
            None => PAGE_TEXT / 8,
        };
        let words = quote(&message.text, room);
        (id.0, format!("Message {id} from {from} ({}) to {to}, {sent_at}{re}{refs}:\n{words}", voice.as_str()))
    };
    Ok(page(store.read(selection)?.iter().map(entry).collect(), selection))
}

pub fn agent(store: &Store, name: &str, selection: &Selection) -> Result<String> {
    let (status, glimpses) = store.watch(name, selection)?;
    let reason = status.wait.filter(|_| status.state == State::Waiting).map(|wait| format!(" ({})", wait.reason));
    let entries =
        glimpses.iter().map(|seen| (seen.number, format!("{}\n{}", seen.at, quote(&seen.text, PAGE_TEXT / 4))));
    Ok(format!("{name} is {}{}.\n{}", status.state, reason.unwrap_or_default(), page(entries.collect(), selection)))
}

pub fn overview(store: &Store) -> Result<String> {
    let names = store
        .colleagues()?
        .into_iter()
        .map(|Principal { name, is_agent }| if is_agent { name.to_string() } else { format!("{name} (person)") });
    let mut text = format!("You may write to: {}.", joined(names, ", "));
    for channel in store.channels()? {
        let _ = write!(text, "\n{}: {}", channel.name, joined(&channel.members, ", "));
    }
    Ok(envelope::inert(&(clip(&text, PAGE_TEXT) + &obligations(&store.own_obligations()?))))
}

/// Takes numbered entries, newest first, and gives those that fit, oldest first.
fn page(entries: Vec<(i64, String)>, selection: &Selection) -> String {
    let mut bytes = 0;
    let fitting = entries.iter().take_while(|(_, entry)| {
        bytes += entry.len();
        bytes <= PAGE_TEXT
    });
    let shown = &entries[..fitting.count().max(1).min(entries.len())];
    let Some((oldest, _)) = shown.last() else { return "Nothing was found.".to_owned() };
    let may_have_more = shown.len() < entries.len() || entries.len() == selection.limit as usize;
    let more = may_have_more.then(|| format!("For earlier ones, give before: {oldest}."));
    envelope::inert(&joined(more.iter().chain(shown.iter().rev().map(|(_, entry)| entry)), "\n"))
}
