//! Messages and obligations, as a person is shown them.

use jiff::Timestamp;

use super::text::{DIM, Line, PLAIN, STRONG, TROUBLE, age, local_time, table};
use crate::event::{Moment, brief_duration};
use crate::message::{Message, Obligation, Owes, Priority, Urgency, Voice, first_line, joined};

pub fn message_lines(message: &Message, is_new: bool) -> Line {
    let head = message_head(message).then(STRONG, if is_new { " new" } else { "" });
    head.plain(format!("\n{}", message.text.trim_end())).hanging("    ")
}

/// Who wrote it, when, and on what terms.
pub fn message_head(message: &Message) -> Line {
    let (terms, by) = (
        &message.terms,
        match message.voice {
            Voice::Supervisor => "'s supervisor",
            Voice::Outside => " (outside)",
            Voice::Person | Voice::Agent | Voice::Schedule => "",
        },
    );
    let details = [
        message.to.channel().map(|channel| format!("in {channel}")),
        Some(local_time(message.sent_at)),
        message.re.map(|re| format!("re #{re}")),
        (terms.priority != Priority::default()).then(|| format!("priority {}", terms.priority.get())),
        (terms.urgency == Urgency::Now).then(|| "urgent".to_owned()),
        (terms.owes != Owes::Nothing).then(|| format!("wants: {}", terms.owes.as_str())),
        terms.deadline.map(|deadline| format!("by {}", local_time(deadline))),
        (!terms.refs.is_empty()).then(|| format!("[{}]", joined(&terms.refs, " "))),
    ];
    Line::styled(STRONG, format!("#{} {}{by}", message.id, message.from))
        .then(DIM, format!(" {}", joined(details.into_iter().flatten(), " ")))
}

pub fn obligation_table(open: &[Obligation]) -> Vec<Line> {
    let now = Moment::from(Timestamp::now());
    let row = |Obligation { debtor, message }: &Obligation| {
        let due = message.terms.deadline.map(|deadline| match deadline <= now {
            true => Line::styled(TROUBLE, format!("{} ago", brief_duration(now.since(deadline)))),
            false => Line::styled(PLAIN, format!("in {}", brief_duration(deadline.since(now)))),
        });
        [
            message.id.into(),
            Line::styled(STRONG, debtor),
            message.terms.owes.as_str().into(),
            (&message.from).into(),
            age(message.sent_at).into(),
            due.unwrap_or_default(),
            first_line(&message.text, 60).into(),
        ]
    };
    table(Some(["ID", "WHO", "OWES", "TO", "FOR", "DUE", "ABOUT"]), open.iter().map(row))
}
