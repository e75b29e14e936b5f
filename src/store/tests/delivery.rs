//! What reaches an agent and wakes it, and in which order.

use super::steps::{RICH, read, take, texts, wakes, within, woken};
use super::*;
use crate::config::Charter;
use crate::event::Ending;
use crate::message::{MAX_HOPS, Urgency};

#[test]
fn people_go_first_and_then_priority() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    for (from, text, priority) in [(&qa, "low", 4), (&qa, "usual", 3), (&qa, "top", 1), (&store.ada, "person", 4)] {
        from.send(&Draft { priority: priority.try_into().unwrap(), ..draft("dev", text) }).unwrap();
    }
    assert_eq!(texts(&store.dev), "person|top|usual|low");
}

/// Each agent passes on what it gets, from a daemon that has just started. Gives how many messages woke somebody.
fn ring(store: &Fixture, size: usize, works_every: usize) -> usize {
    let agents: Vec<_> = (0..size).map(|number| format!("a{number}")).collect();
    store.ada.introduce(&roster(&agents.iter().map(String::as_str).collect::<Vec<_>>())).unwrap();
    store.ada.send(&draft("a0", "Go.")).unwrap();
    let passes = |hop: &usize| {
        take(&store.site.lease(&agents[hop % size]));
        let agent = store.site.lease(&agents[hop % size]);
        agent.apply(Vec::from_iter(hop.is_multiple_of(works_every).then_some(Change::Worked)).as_slice()).unwrap();
        !woken(&agent, &draft(&agents[(hop + 1) % size], "Thanks.")).is_empty()
    };
    (0..40).take_while(passes).count()
}

#[test]
fn talk_stops_waking_in_a_ring_of_any_length_and_work_keeps_it_going() {
    for size in [2, 3, 11] {
        let store = Fixture::new();
        assert_eq!(ring(&store, size, usize::MAX), MAX_HOPS as usize);
        let (last, next) = [6, 7].map(|hop| format!("a{}", hop % size)).into();
        assert_eq!(store.site.lease(&last).send(&draft(&next, "Again.")).unwrap().held, [name(&next)]);
        assert_eq!(
            (store.ada.received(9).unwrap().len(), store.ada.standing(&name(&next)).unwrap().counts.held),
            (1, 2)
        );

        store.ada.send(&draft(&next, "Go on.")).unwrap();
        let released = store.site.lease(&next);
        assert_eq!(texts(&released), "Go on.|Thanks.|Again.");
        assert_eq!(woken(&released, &draft(&last, "Back at it.")), last);
    }
    assert_eq!(ring(&Fixture::new(), 2, 5), 40);
}

#[test]
fn a_missed_schedule_fires_once_and_never_piles_up() {
    let store = Fixture::new();
    store.dev.adopt(Charter {
        schedules: vec![toml::from_str("every = \"1h\"\ntext = \"Tick.\"").unwrap()],
        ..Charter::default()
    });
    let miss_a_day = || {
        store.site.owner().db.execute("UPDATE schedules SET last_at = last_at - 86400000", &[]).unwrap();
        store.dev.run_due().unwrap();
    };
    store.dev.run_due().unwrap();
    assert!(!wakes(&store.dev));
    (0..3).for_each(|_| miss_a_day());
    assert_eq!([texts(&store.dev), texts(&store.dev)], ["Tick.", ""]);
    let pause = store.dev.inbox(RICH).unwrap().next_due.unwrap().since(jiff::Timestamp::now().into());
    assert!((3_500..=3_600).contains(&pause.as_secs()));
    miss_a_day();
    assert_eq!(texts(&store.dev), "Tick.");
}

#[test]
fn what_was_meant_for_an_agent_comes_before_a_backlog_of_posts() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    (0..120).for_each(|_| drop(qa.send(&draft("#team", "Noise.")).unwrap()));
    qa.send(&Draft { urgency: Urgency::Later, ..draft("dev", "For you.") }).unwrap();
    store.send();
    assert!(texts(&store.dev).ends_with("Noise.|For you."));
}

#[test]
fn a_name_can_be_written_as_a_mention_anywhere() {
    let store = Fixture::new();
    let keyed = Draft { key: Some("k".to_owned()), ..draft("@dev", "Hello.") };
    assert_eq!(store.ada.send(&keyed).unwrap().id, store.ada.send(&keyed).unwrap().id);
    assert_eq!((texts(&store.dev).as_str(), read(&store.dev, within("@ada")).as_str()), ("Hello.", "Hello."));
}

#[test]
fn work_that_is_interrupted_before_the_model_answers_does_not_come_back_with_the_next_session() {
    let store = Fixture::new();
    let id = store.send();
    store.collect();
    let transcript = Transcript { begun: true, messages: [id].into(), whole: true, is_missing: false };
    let ending = Some(Ending::Reconstruct { why: String::new(), carry_on: false });
    store.dev.recover(&Clearing { stopped_by: Some(name("ada")), ..Clearing::default() }, &transcript, RICH).unwrap();
    let (next, _) = store.dev.recover(&Clearing { ending, ..Clearing::default() }, &transcript, RICH).unwrap();
    assert!(!next.inbox.wakes() && !next.session.unfinished);
}
