//! Events in any order, sensible or not: the container can say anything at any time.

use proptest::prelude::*;

use super::*;
use crate::event::{Activity, Blame, Order, Ticket, Wait, WaitReason};
use crate::supervisor::Reload;

#[derive(Clone, Debug)]
enum Step {
    Mail(Urgency),
    Command(Order),
    Boundary,
    HandOff(Option<bool>),
    Pass(Duration),
    Event(Event),
}

fn any_session_event() -> impl Strategy<Value = SessionEvent> {
    let error = || "error".to_owned();
    let ends = vec![
        TurnEnd::Interrupted,
        TurnEnd::PromptTooLong,
        TurnEnd::Failed { error: error() },
        TurnEnd::Unavailable { error: error() },
    ];
    prop_oneof![
        1 => prop::sample::select(vec![SessionEvent::Ready, SessionEvent::TurnStarted, SessionEvent::HookSkipped, SessionEvent::Retrying(Duration::MAX)]),
        4 => prop::sample::select(vec![10_000, 10_000, 100_000]).prop_map(|context_tokens| SessionEvent::Responded { context_tokens }),
        4 => Just(SessionEvent::TurnEnded(TurnEnd::Completed { final_text: String::new() })),
        2 => prop::sample::select(ends).prop_map(SessionEvent::TurnEnded),
        1 => (0..2_usize).prop_map(SessionEvent::Background),
        1 => (0..4_u64).prop_map(|number| SessionEvent::Taken(Ticket(number))),
    ]
}

fn any_step() -> impl Strategy<Value = Step> {
    let died = |blame| Event::Died { cause: String::new(), blame };
    let others = vec![
        died(Blame::Input),
        died(Blame::Nobody),
        Event::ApiFault(Wait::new(WaitReason::Credentials, "")),
        Event::ApiFault(Wait::new(WaitReason::RateLimit, "")),
        Event::StoreTrouble(Some(String::new())),
        Event::StoreTrouble(None),
        Event::KeyChanged,
        Event::Prepared,
        Event::Reloaded(Ok(Box::new(Reload { policy: policy(), relaunch: true }))),
        Event::Reloaded(Ok(Box::new(Reload { policy: Policy { resume: false, ..policy() }, relaunch: false }))),
    ];
    prop_oneof![
        4 => prop::sample::select(vec![Urgency::Next, Urgency::Next, Urgency::Now, Urgency::Queued]).prop_map(Step::Mail),
        4 => Just(Step::Boundary),
        10 => any_session_event().prop_map(|event| Step::Event(Event::Session(event))),
        3 => prop::sample::select(others).prop_map(Step::Event),
        2 => prop::sample::select(vec![SECOND, 7 * MINUTE, DAY]).prop_map(Step::Pass),
        1 => any::<Option<bool>>().prop_map(Step::HandOff),
        1 => prop::sample::select(vec![Order::Ask, Order::Interrupt { by: crate::message::Name::agent("ada").unwrap() }, Order::Fresh { note: None }]).prop_map(Step::Command),
    ]
}

fn play(steps: Vec<Step>) -> World {
    let mut world = World::new(policy());
    for step in steps {
        let was_awake = world.supervisor.phase == crate::supervisor::Phase::Awake;
        let actions = match step.clone() {
            Step::Mail(urgency) => world.mail_with(urgency),
            Step::Command(command) => {
                world.inbox.command = Some((1, command));
                world.wake()
            }
            Step::Boundary => world.boundary(&["Bash"]),
            Step::HandOff(unfinished) => world.hand_off(unfinished),
            Step::Pass(time) => world.pass(time),
            Step::Event(event) => world.feed(event),
        };
        if was_awake && matches!(step, Step::Boundary) {
            let answers = actions.iter().filter(|action| matches!(action, Action::AnswerHook { .. })).count();
            assert!(answers == 1 || !clearings(&actions).is_empty(), "a hook was left hanging");
        }
        let status = world.supervisor.status();
        assert!(status.wait.is_some() == (status.state == State::Waiting) || world.outcome().is_some());
    }
    world
}

/// Lets the store and the model work from here on, until nothing more happens.
fn settle(world: &mut World) {
    world.feed(Event::StoreTrouble(None));
    world.session(SessionEvent::Background(0));
    for _ in 0..50 {
        if world.supervisor.live.turn.is_some() {
            world.respond(10_000);
            world.complete();
        } else if let Some(deadline) = world.supervisor.next_deadline() {
            world.pass(deadline.since(world.now));
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(1_000))]

    #[test]
    fn there_is_one_container_at_most_and_only_it_is_spoken_to(steps in prop::collection::vec(any_step(), 0..60)) {
        let mut world = play(steps);
        world.feed(Event::Stop);
        let mut has_container = true;
        for action in &world.actions {
            match action {
                Action::Clear(_) => has_container = false,
                Action::Launch => prop_assert!(!std::mem::replace(&mut has_container, true)),
                Action::Say { .. } | Action::Collect { .. } | Action::Interrupt | Action::AnswerHook { .. } => prop_assert!(has_container),
                Action::Exit(_) => prop_assert!(!has_container),
                _ => {}
            }
        }
        prop_assert!(world.outcome().is_some());
    }

    #[test]
    fn once_all_is_well_all_mail_is_said_once_in_order_and_the_agent_sleeps(steps in prop::collection::vec(any_step(), 0..60)) {
        let mut world = play(steps);
        settle(&mut world);
        prop_assume!(world.outcome().is_none());
        let said: Vec<_> = crate::message::envelope::message_ids(&told(&world.actions)).map(|id| id.0).collect();
        prop_assert_eq!(said, (1..=world.sent).collect::<Vec<_>>());
        prop_assert_eq!((world.state(), world.supervisor.next_deadline(), world.inbox.command), (State::Asleep, None, None));
    }

    #[test]
    fn every_turn_has_a_recorded_cause(steps in prop::collection::vec(any_step(), 0..60)) {
        let mut is_in_turn = false;
        for action in play(steps).actions {
            match action {
                Action::Save(Change::Record(Activity::Turn { .. })) => is_in_turn = true,
                Action::Save(Change::Kept(_)) => prop_assert!(std::mem::take(&mut is_in_turn)),
                _ => {}
            }
        }
    }
}
