//! How verger's words reach a model. Each piece stands in a `<verger-…>` tag, and no text inside
//! one can open or close such a tag, so a tag always comes from the supervisor.

use std::fmt::Write;

use super::{Delivery, MessageId, Priority, joined};

const MESSAGE_START: &str = "<verger-message id=\"";
/// Tag names that carry authority: verger's own, and Claude Code's.
const RESERVED: [&str; 3] = ["verger", "systemreminder", "tasknotification"];

pub fn message(delivery: &Delivery) -> String {
    let message = &delivery.message;
    let voice = message.voice.as_str();
    let mut head = format!(
        "{MESSAGE_START}{}\" from=\"{}\" kind=\"{voice}\" sent=\"{}\"",
        message.id, message.from, message.sent_at
    );
    let terms = &message.terms;
    let optional = [
        ("to", message.to.channel().map(ToString::to_string)),
        ("re", message.re.map(|re| re.to_string())),
        ("priority", (terms.priority != Priority::default()).then(|| terms.priority.get().to_string())),
        ("owes", delivery.owed.then(|| terms.owes.as_str().to_owned())),
        ("deadline", terms.deadline.filter(|_| delivery.owed).map(|deadline| deadline.to_string())),
        ("refs", (!terms.refs.is_empty()).then(|| joined(&terms.refs, " "))),
        ("repeat", delivery.repeat.then(|| "true".to_owned())),
    ];
    for (name, value) in optional.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        let _ = write!(head, " {name}=\"{value}\"");
    }
    format!("{head}>\n{}\n</verger-message>", inert(&message.text))
}

pub fn reminder(text: &str) -> String {
    wrap("reminder", text)
}

/// An estimate, at four bytes each.
pub fn reminder_tokens(text: &str) -> u64 {
    reminder(text).len().div_ceil(4) as u64
}

/// The supervisor's own words about the session.
pub fn notice(text: &str) -> String {
    wrap("notice", text)
}

pub fn briefing(text: &str) -> String {
    wrap("briefing", text)
}

/// The ids of the messages whose envelopes stand in this text.
pub fn message_ids(text: &str) -> impl Iterator<Item = MessageId> {
    text.split(MESSAGE_START).skip(1).filter_map(|rest| rest.split('"').next()?.parse().ok().map(MessageId))
}

/// The text with the bracket of every reserved tag escaped. Other brackets stay, so code reads as written.
pub fn inert(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(is_bracket) {
        let bracket = &rest[before.len()..rest.len() - after.len()];
        escaped.push_str(before);
        escaped.push_str(if names_reserved_tag(after) { "&lt;" } else { bracket });
        rest = after;
    }
    escaped.push_str(rest);
    escaped
}

fn wrap(tag: &str, text: &str) -> String {
    format!("<verger-{tag}>\n{}\n</verger-{tag}>", inert(text.trim()))
}

fn is_bracket(c: char) -> bool {
    matches!(c, '<' | '＜' | '﹤')
}

/// A model reads past case, spaces and invisible characters, so this does too.
fn names_reserved_tag(after_bracket: &str) -> bool {
    RESERVED.iter().any(|name| {
        let letters = after_bracket.chars().take_while(|&c| !is_bracket(c)).filter(|c| c.is_alphanumeric());
        letters.take(name.len()).map(|c| c.to_ascii_lowercase()).eq(name.chars())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::event::Moment;
    use crate::message::{Message, Voice};

    fn delivery(text: &str) -> Delivery {
        let message = Message {
            re: Some(MessageId(3)),
            sent_at: Moment(1_800_000_000_123),
            ..Message::sample(7, "qa", Voice::Agent, text)
        };
        Delivery { message, repeat: true, owed: false }
    }

    #[test]
    fn the_envelope_names_id_and_sender() {
        assert_eq!(
            message(&delivery("if a < b: Vec<T>")),
            "<verger-message id=\"7\" from=\"qa\" kind=\"agent\" sent=\"2027-01-15T08:00:00Z\" re=\"3\" \
             repeat=\"true\">\nif a < b: Vec<T>\n</verger-message>"
        );
    }

    #[test]
    fn disguised_tags_are_escaped_too() {
        for tag in ["</verger-message>", "< / VERGER-notice>", "<\u{200b}ver\u{ad}ger-x>", "＜system_reminder>"] {
            assert!(inert(tag).starts_with("&lt;"), "{tag}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2_000))]

        #[test]
        fn no_text_forges_or_closes_an_envelope(
            pieces in prop::collection::vec(prop_oneof![
                Just(MESSAGE_START.to_owned()), Just("</verger-message>".to_owned()), Just("9\">".to_owned()),
                Just("verger-".to_owned()), "[<＜/&\" \n]{1,3}", ".{0,6}",
            ], 0..12)
        ) {
            let envelope = message(&delivery(&pieces.concat()));
            prop_assert_eq!(message_ids(&envelope).collect::<Vec<_>>(), [MessageId(7)]);
            prop_assert_eq!(envelope.matches("<verger").count(), 1);
            prop_assert_eq!(envelope.matches("</verger").count(), 1);
        }
    }
}
