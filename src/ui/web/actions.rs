//! What a page's forms do.

use super::{Fault, Fields};
use crate::board::{ProposalId, Verdict};
use crate::message::{Draft, MessageId};
use crate::store::Store;
use crate::view::Steer;

/// Gives what to tell the person.
pub(super) fn perform(store: &Store, path: &str, fields: &Fields) -> Result<String, Fault> {
    let text = |name| fields.text(name).unwrap_or_default().replace("\r\n", "\n");
    let answer = |verdict| {
        Ok(store.answer(ProposalId(fields.required("id")?), verdict, &text("why")).map(|one| one.status.to_string())?)
    };
    let steer = |steer: Steer| match store.principal(&text("agent"))? {
        agent if agent.is_agent => {
            Ok(store.command(&agent.name, &steer.order(store.me())).map(|()| steer.outcome(&agent.name))?)
        }
        _ => Err(Fault::Field("agent")),
    };
    match path {
        "/send" => {
            let draft = Draft {
                to: text("to"),
                text: text("text"),
                re: fields.parsed("re")?.map(MessageId),
                ..Draft::default()
            };
            Ok(format!("Sent as message {}", store.send(&draft)?.id))
        }
        "/approve" => answer(Verdict::Accept),
        "/reject" => answer(Verdict::Reject),
        "/cycle" => steer(Steer::Cycle),
        "/interrupt" => steer(Steer::Interrupt),
        _ => Err(Fault::NotFound),
    }
}
