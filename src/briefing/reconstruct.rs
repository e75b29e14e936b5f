//! A handoff note made without a model.

use std::fmt::Write;

use super::{MAX_NOTE, quote};
use crate::event::{Activity, Handoff, Subject};
use crate::message::{clip, first_line};

const MAX_MESSAGES: usize = 6;
const MAX_FILES: usize = 30;
const MAX_CALLS: usize = 5;

/// `history` is the ended session's, oldest first; `inherited` is the note that it opened with.
/// Tool results are left out, since one of them may be why the session had to end.
pub fn reconstruct(why: &str, history: &[Activity], inherited: Option<&Handoff>) -> String {
    let mut note = format!("The session ended because {}.", first_line(why, 300));
    let mut section = |title: &str, limit: usize, line: &dyn Fn(&Activity) -> Option<String>| {
        let mut lines: Vec<String> = Vec::new();
        for line in history.iter().rev().filter_map(line) {
            if lines.len() < limit && !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines.reverse();
        if !lines.is_empty() {
            let _ = write!(note, "\n\n{title}:\n{}", lines.join("\n"));
        }
    };
    section("Recent messages", MAX_MESSAGES, &|activity| match activity {
        Activity::Received { id, from, voice, text, .. } => {
            Some(format!("Message {id} from {from} ({}):\n{}", voice.as_str(), quote(text, 500)))
        }
        Activity::Sent { id, to, text, .. } => Some(format!("Message {id} from you to {to}:\n{}", quote(text, 500))),
        _ => None,
    });
    section("Files touched", MAX_FILES, &|activity| match activity {
        Activity::Called { tool, subject: Subject::Path(path), .. } if !matches!(&**tool, "Glob" | "Grep") => {
            Some(format!("- {} ({})", first_line(path, 120), first_line(tool, 20)))
        }
        _ => None,
    });
    section("Last commands", MAX_CALLS, &|activity| match activity {
        Activity::Called { subject: Subject::Command(line), .. } => Some(format!("- {}", first_line(line, 200))),
        _ => None,
    });
    section("Your last words", 1, &|activity| match activity {
        Activity::Said { text, subagent: false } => Some(quote(text, 2_000)),
        _ => None,
    });
    if let Some(inherited) = inherited.filter(|handoff| !handoff.note.is_empty()) {
        let _ = write!(note, "\n\nThe note that the session began with:\n{}", inherited.note);
    }
    clip(&note, MAX_NOTE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::HandoffAuthor;
    use crate::message::{MessageId, Name, Voice};

    #[test]
    fn the_note_holds_messages_files_last_words_and_the_earlier_note() {
        let edit = Activity::Called { tool: "Edit".into(), subject: Subject::Path("/a.rs".into()), subagent: false };
        let said = |text: &str, subagent| Activity::Said { text: text.into(), subagent };
        let from = Name::agent("qa").unwrap();
        let received = Activity::Received {
            id: MessageId(1),
            from,
            voice: Voice::Agent,
            text: "fix it".into(),
            repeat: false,
            wakes: true,
        };
        let history = [received, said("early", false), edit.clone(), edit, said("late", false), said("aside", true)];
        let inherited = Handoff { author: HandoffAuthor::Agent, note: "old plan".into(), unfinished: false };
        assert_eq!(
            reconstruct("it was full", &history, Some(&inherited)),
            "The session ended because it was full.\n\nRecent messages:\nMessage 1 from qa (agent):\n> fix it\n\n\
             Files touched:\n- /a.rs (Edit)\n\nYour last words:\n> late\n\n\
             The note that the session began with:\nold plan"
        );
    }
}
