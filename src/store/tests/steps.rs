//! What the tests have an agent do, and how they look at the result.

use super::*;
use crate::config::Charter;
use crate::message::{Delivery, May, Names, joined};

pub const RICH: Budget = Budget { daily: Usd(1_000_000), team_daily: None };

/// Has the agent take its next batch, and the model see it.
pub fn take(agent: &Store) -> Vec<Delivery> {
    let batch = agent.collect(false).unwrap().0;
    let ids: Vec<_> = batch.iter().map(|mail| mail.message.id).collect();
    agent.apply(&[Change::Responded { context_tokens: 1, seen: ids.clone() }, Change::Kept(ids)]).unwrap();
    batch
}

pub fn texts(agent: &Store) -> String {
    joined(take(agent).iter().map(|mail| &mail.message.text), "|")
}

pub fn end_turn(agent: &Store, text: &str) {
    agent
        .apply(&[Change::TurnCompleted { final_text: text.to_owned(), unprompted_since: None }, Change::Rested])
        .unwrap();
}

pub fn wakes(agent: &Store) -> bool {
    agent.inbox(RICH).unwrap().wakes()
}

pub fn woken(from: &Store, draft: &Draft) -> String {
    joined(from.send(draft).unwrap().woken, " ")
}

pub fn debts(store: &Fixture) -> String {
    joined(store.ada.owed(None, 100).unwrap().iter().map(|open| format!("{}>{}", open.debtor, open.message.from)), " ")
}

pub fn read(store: &Store, selection: Selection) -> String {
    joined(store.read(&Selection { limit: 3, ..selection }).unwrap().iter().map(|message| &message.text), "|")
}

pub fn within(place: &str) -> Selection {
    Selection { place: Some(place.to_owned()), ..Selection::default() }
}

pub fn names(globs: &[&str]) -> Names {
    globs.iter().map(|&glob| glob.to_owned()).collect::<Vec<_>>().try_into().unwrap()
}

pub fn permit(store: &Fixture, agent: &Store, may: May) {
    if agent.is_shared() {
        store.ada.grant(&[(agent.me().base(), may.clone())]).unwrap();
    }
    agent.adopt(Charter { may, board: agent.has_board(), ..Charter::default() });
}

pub fn start(store: &Fixture, starter: &Store, allowance: i64) -> Result<Name> {
    permit(store, starter, May { start: names(&["qa"]), write: Names::default(), ..May::default() });
    starter.start_instance("qa", "A brief.", Some(Usd(allowance)), RICH).map(|(name, _)| name)
}
