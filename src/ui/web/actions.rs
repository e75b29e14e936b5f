//! What a page's forms do.

use super::{Fault, Fields};
use crate::board::{ProposalId, Verdict};
use crate::event::Order;
use crate::message::{Draft, MessageId};
use crate::store::Store;

/// Gives what to tell the person.
pub(super) fn perform(store: &Store, path: &str, fields: &Fields) -> Result<String, Fault> {
    let text = |name| fields.text(name).unwrap_or_default().replace("\r\n", "\n");
    let answer = |verdict| {
        Ok(store.answer(ProposalId(fields.required("id")?), verdict, &text("why")).map(|one| one.status.to_string())?)
    };
    let order = |order, done: &str| match store.principal(&text("agent"))? {
        (agent, true) => Ok(store.command(&agent, &order).map(|()| done.to_owned())?),
        (_, false) => Err(Fault::Field("agent")),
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
        "/cycle" => order(Order::Ask, "It will be asked to hand off"),
        "/interrupt" => order(Order::Interrupt { by: store.me().clone() }, "Interrupting it"),
        _ => Err(Fault::NotFound),
    }
}
