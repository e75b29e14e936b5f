//! What a message obliges its recipient to, and how that ends.

use std::time::Duration;

use super::steps::{RICH, debts, end_turn, read, take, texts, wakes, within, woken};
use super::*;
use crate::event::Ending;
use crate::message::{Owes, Urgency};

#[test]
fn an_obligation_ends_by_re_by_the_only_possible_answer_or_for_an_ack_by_being_seen() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    let [first, _] = ["one", "two"].map(|text| qa.send(&draft("dev", text)).unwrap().id);
    qa.send(&Draft { owes: Some(Owes::Ack), ..draft("dev", "note") }).unwrap();
    assert_eq!(debts(&store), "dev>qa dev>qa dev>qa");
    take(&store.dev);
    assert_eq!((debts(&store).as_str(), wakes(&qa)), ("dev>qa dev>qa", false));
    store.dev.send(&Draft { owes: Some(Owes::Nothing), ..draft("qa", "Which?") }).unwrap();
    assert_eq!(debts(&store), "dev>qa dev>qa");
    store.dev.send(&Draft { re: Some(first), ..draft("qa", "To one.") }).unwrap();
    store.dev.send(&draft("qa", "To two.")).unwrap();
    assert_eq!(debts(&store), "");
}

#[test]
fn a_post_is_owed_by_those_it_mentions_and_an_answer_there_wakes_the_asker() {
    let store = Fixture::new();
    let asking = |text| Draft { owes: Some(Owes::Reply), ..draft("#team", text) };
    assert_eq!(refusal(store.dev.send(&asking("Anyone?"))), Refusal::NoDebtor);
    let id = store.dev.send(&asking("@qa @ops?")).unwrap().id;
    assert_eq!(woken(&store.site.lease("qa"), &Draft { re: Some(id), ..draft("#team", "Yes.") }), "dev");
    assert_eq!(debts(&store), "ops>dev");
}

#[test]
fn an_idle_agent_is_reminded_once_of_a_reply_and_never_of_a_report() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    qa.send(&Draft { owes: Some(Owes::Report), ..draft("dev", "Build it.") }).unwrap();
    let asked = qa.send(&draft("dev", "Why?")).unwrap().id;
    take(&store.dev);
    end_turn(&store.dev, "Because.");
    assert!(texts(&store.dev).starts_with(&format!("You still owe a reply to qa (message {asked}).")));
    end_turn(&store.dev, "No.");
    assert!(!wakes(&store.dev) && !wakes(&qa));
}

#[test]
fn final_text_is_a_persons_report_only_once_the_agent_waits_for_no_other() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    let job = store.ada.send(&Draft { owes: Some(Owes::Report), ..draft("dev", "Ship it.") }).unwrap().id;
    take(&store.dev);
    store.dev.send(&draft("qa", "Test it.")).unwrap();
    end_turn(&store.dev, "Waiting.");
    take(&qa);
    qa.send(&draft("dev", "Passed.")).unwrap();
    take(&store.dev);
    end_turn(&store.dev, "Shipped.");
    let answer = store.ada.trace(job).unwrap().deliveries[0].answer.unwrap();
    assert_eq!(
        (store.ada.message(answer).unwrap().text.as_str(), store.ada.received(9).unwrap().len()),
        ("Shipped.", 1)
    );
}

#[test]
fn an_overdue_obligation_wakes_both_sides_once_whichever_daemon_looks() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    qa.send(&Draft { deadline: Some(Duration::ZERO), urgency: Urgency::Later, ..draft("dev", "Soon.") }).unwrap();
    assert!(!wakes(&store.dev) && [&qa, &store.dev].iter().all(|side| side.inbox(RICH).unwrap().next_due.is_some()));
    [&qa, &store.dev, &qa].iter().for_each(|side| drop(side.run_due().unwrap()));
    let notice = "The reply that dev owes qa for message 1 is past its deadline.";
    assert_eq!([texts(&store.dev), texts(&qa)], [format!("Soon.|{notice}"), notice.to_owned()]);
    assert_eq!((debts(&store).as_str(), qa.inbox(RICH).unwrap().next_due), ("dev>qa", None));
}

#[test]
fn cancel_withdraws_what_waits_and_lets_off_what_was_read() {
    let store = Fixture::new();
    let seen = store.send();
    take(&store.dev);
    let waiting = store.ada.send(&draft("dev", "Oops.")).unwrap().id;
    assert_eq!(
        [waiting, seen].map(|id| store.ada.cancel(id).unwrap()),
        [(vec![name("dev")], vec![]), (vec![], vec![name("dev")])]
    );
    assert_eq!((debts(&store).as_str(), wakes(&store.dev)), ("", false));
    assert_eq!(texts(&store.dev), "ada cancelled message 1. Nothing is owed for it any more.");
    assert!(!read(&store.dev, within("ada")).contains("Oops"));
    assert_eq!(refusal(store.ada.cancel(seen)), Refusal::NothingToCancel(seen));
}

#[test]
fn every_fresh_session_is_briefed_on_what_is_owed_each_way() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    qa.send(&draft("dev", "OWED-BY-ME")).unwrap();
    take(&store.dev);
    store.dev.send(&draft("ops", "OWED-TO-ME")).unwrap();
    let end = |ending| {
        store.dev.recover(&Clearing { ending: Some(ending), ..Clearing::default() }, &Transcript::default(), BUDGET)
    };
    for _ in 0..3 {
        let briefing = end(Ending::Reconstruct { why: String::new(), carry_on: false }).unwrap().0.briefing.unwrap();
        assert!(
            briefing.contains("from qa (reply):\n> OWED-BY-ME") && briefing.contains("From ops, to your message 2"),
            "{briefing}"
        );
    }
    end(Ending::Reset { note: None }).unwrap();
    assert!(texts(&qa).contains("was reset before it answered"));
}
