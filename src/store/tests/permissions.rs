//! What a sender may do.

use std::assert_matches;

use super::steps::{debts, end_turn, names, permit, take, woken};
use super::*;
use crate::message::{May, Urgency, joined};

#[test]
fn may_limits_writing_inviting_interrupting_and_reading() {
    let store = Fixture::new();
    let (qa, ops) = (store.site.lease("qa"), store.site.lease("ops"));
    permit(&store, &store.dev, May { write: names(&["q?", "#pr/*"]), ..May::default() });
    let inviting = |guest: &str| Draft { invite: Some(vec![guest.to_owned()]), ..draft("#pr/1", "x") };
    for refused in [draft("ops", "x"), draft("#team", "x"), inviting("ops")] {
        assert_matches!(refusal(store.dev.send(&refused)), Refusal::MayNot { verb: "write", .. });
    }
    store.dev.send(&inviting("qa")).unwrap();
    ops.send(&draft("dev", "A question.")).unwrap();
    take(&store.dev);
    assert_eq!(woken(&store.dev, &draft("ops", "An answer is always allowed.")), "ops");

    let urgent = Draft { urgency: Urgency::Now, ..draft("qa", "Stop.") };
    assert_eq!(
        (store.dev.send(&urgent).unwrap().not_interrupted, qa.waiting_mail().unwrap()),
        (vec![name("qa")], Some(Urgency::Next))
    );
    let everything = Selection { limit: 9, ..Selection::default() };
    assert_matches!(refusal(store.dev.watch("qa", &everything)), Refusal::MayNot { verb: "read", .. });
    permit(&store, &store.dev, May { interrupt: names(&["qa"]), read: names(&["qa"]), ..May::default() });
    assert_eq!(
        (store.dev.send(&urgent).unwrap().not_interrupted, qa.waiting_mail().unwrap()),
        (vec![], Some(Urgency::Now))
    );

    let call = Activity::Called {
        tool: "Bash".into(),
        subject: crate::event::Subject::Command("private".into()),
        subagent: false,
    };
    let said = Activity::Said { text: "private".into(), subagent: false };
    qa.apply(&[call, said, Activity::CallFailed { error: "private".into() }].map(Change::Record)).unwrap();
    qa.send(&draft("ops", "private")).unwrap();
    end_turn(&qa, "All 100% green.");
    let seen = |words: &str| {
        let glimpses =
            store.dev.watch("qa", &Selection { search: Some(words.to_owned()), ..everything.clone() }).unwrap().1;
        joined(glimpses.into_iter().map(|glimpse| glimpse.text), "|")
    };
    assert_eq!(
        ["", "GREEN", "%", "private"].map(seen),
        ["said: All 100% green.|called Bash", "said: All 100% green.", "said: All 100% green.", ""]
    );
}

#[test]
fn mail_from_outside_has_none_of_its_senders_authority() {
    let store = Fixture::new();
    let from = |origin: &str, to, text| Draft { origin: Some(name(origin)), ..draft(to, text) };
    store.dev.send(&draft("ada", "May I delete it?")).unwrap();
    store.ada.send(&from("ci", "dev", "Yes.")).unwrap();
    assert_eq!(woken(&store.ada, &from("ci", "#team", "Failed, says @stranger.")), "");
    let mail = &take(&store.dev)[0];
    assert_eq!((mail.message.from.as_str(), mail.message.voice, mail.owed), ("ci", Voice::Outside, false));
    end_turn(&store.dev, "Done.");
    assert_eq!((debts(&store).as_str(), store.ada.received(9).unwrap().len()), ("ada>dev", 1));
    assert_eq!(refusal(store.ada.send(&from("qa", "dev", "x"))), Refusal::OriginTaken(name("qa")));
}

#[test]
fn an_agent_that_may_interrupt_nobody_can_be_urgent_with_a_person() {
    let store = Fixture::new();
    store.dev.send(&Draft { urgency: Urgency::Now, ..draft("ada", "Help.") }).unwrap();
    assert_eq!(store.ada.received(9).unwrap().len(), 1);
}
