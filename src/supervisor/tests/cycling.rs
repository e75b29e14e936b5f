use std::assert_matches;

use super::*;
use crate::event::{Ending, Order};

const ASK: &str = "Call `handoff` now";

#[test]
fn the_default_threshold_is_three_quarters_of_the_window_and_300000_at_most() {
    assert_eq!(CycleAt::Default.tokens(Some(200_000)), Some(150_000));
    assert_eq!(CycleAt::Default.tokens(Some(1_000_000)), Some(300_000));
    assert_eq!(CycleAt::Percent(75).tokens(Some(1_000_000)), Some(750_000));
}

#[test]
fn mail_that_comes_during_a_cycle_goes_to_the_new_session() {
    let mut world = World::working(policy());
    world.respond(100_000);
    world.mail();
    let asked = told(&world.boundary(&["Bash"]));
    assert!(asked.contains(ASK) && !asked.contains("MAIL"));
    world.hand_off(None);
    let opening = told(&world.boundary(&["handoff"]));
    assert!(opening.starts_with("BRIEFING") && opening.contains("Carry on") && opening.contains("MAIL-2"), "{opening}");
}

#[test]
fn an_agent_that_only_talks_is_asked_a_few_times_and_its_talk_is_no_reply() {
    let mut world = World::working(policy());
    world.respond(100_000);
    let mut actions = world.complete();
    for _ in 0..4 {
        assert!(told(&actions).contains(ASK));
        actions = world.complete();
        assert!(!actions.iter().any(|action| matches!(action, Action::Save(Change::TurnCompleted { .. }))));
    }
    assert_matches!(clearings(&actions)[0].ending, Some(Ending::Reconstruct { carry_on: false, .. }));
    assert_eq!(world.state(), State::Asleep);
}

#[test]
fn a_full_context_waits_for_background_work_between_turns() {
    let mut world = World::working(policy());
    world.session(SessionEvent::Background(1));
    world.respond(100_000);
    assert_eq!(told(&world.complete()), "");
    world.session(SessionEvent::Background(0));
    assert!(told(&world.pass(MINUTE)).contains(ASK));
}

#[test]
fn a_threshold_that_a_fresh_session_exceeds_ends_the_daemon() {
    let mut world = World::new(policy());
    world.mail();
    world.respond(120_000);
    assert_eq!(told(&world.boundary(&["Bash"])), "");
    assert_matches!(world.outcome(), Some(Some(Failure::ThresholdTooLow { threshold: 100_000, .. })));
}

#[test]
fn a_long_first_message_is_not_taken_for_a_bad_threshold() {
    let mut world = World::new(policy());
    world.queue.push(Delivery {
        message: Message { text: "x".repeat(100_000), ..delivery(1).message },
        repeat: false,
        owed: true,
    });
    world.wake();
    world.respond(120_000);
    assert!(told(&world.boundary(&["Bash"])).contains(ASK));
}

#[test]
fn cycling_a_session_that_has_not_begun_costs_nothing() {
    let mut world = World::new(policy());
    world.inbox.command = Some((1, Order::Ask));
    assert_eq!(world.wake(), [Action::Clear(Clearing { command: Some(1), ..Clearing::default() })]);
    assert_eq!(world.state(), State::Asleep);
}

#[test]
fn without_resume_a_session_that_a_stop_left_open_is_not_resumed() {
    let mut world = World::working(Policy { resume: false, ..policy() });
    world.complete();
    world.supervisor = Supervisor::new(Policy { resume: false, ..policy() }, SECOND, world.now);
    assert_eq!(told(&world.feed(Event::Tick)), "");
    assert_eq!((world.session.number, world.state()), (2, State::Asleep));
}
