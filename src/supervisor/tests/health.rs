use super::*;
use crate::event::{Blame, Wait, WaitReason};

fn die(world: &mut World, blame: Blame) -> Vec<Action> {
    world.feed(Event::Died { cause: "it broke".to_owned(), blame })
}

fn fail(world: &mut World, wait: Wait) {
    world.feed(Event::ApiFault(wait));
    world.end_turn(TurnEnd::Failed { error: "refused".to_owned() });
}

/// How long it is until the model is next spoken to.
fn pause(world: &mut World) -> Duration {
    let start = world.now;
    while world.state() != State::Working {
        world.pass(world.supervisor.next_deadline().unwrap().since(world.now));
    }
    world.now.since(start)
}

#[test]
fn a_hang_is_interrupted_and_then_restarted() {
    let mut world = World::working(policy());
    assert_eq!(world.pass(6 * MINUTE - SECOND), []);
    assert!(world.pass(SECOND).contains(&Action::Interrupt));
    // Noise from a process that ignores the interrupt does not save it.
    world.feed(Event::Progress);
    assert!(told(&world.pass(10 * SECOND)).contains("was restarted"));
}

#[test]
fn progress_a_tools_own_time_out_a_retry_and_the_store_each_put_off_the_stall() {
    let mut world = World::working(policy());
    world.pass(5 * MINUTE);
    world.feed(Event::Progress);
    world.pass(5 * MINUTE);
    world.session(SessionEvent::Retrying(9 * MINUTE));
    world.pass(14 * MINUTE);
    world.respond(10_000);
    world.feed(Event::StoreTrouble(Some("the disk is full".to_owned())));
    world.pass(DAY);
    world.feed(Event::StoreTrouble(None));
    world.session(SessionEvent::ToolStarted {
        thread: Thread::Main,
        call: ToolCall { timeout: Some(10 * MINUTE), ..call("Bash") },
    });
    world.pass(10 * MINUTE);
    assert!(!world.actions.contains(&Action::Interrupt));
    assert!(world.pass(10 * SECOND).contains(&Action::Interrupt));
}

#[test]
fn a_start_may_be_slow_but_not_endless() {
    let mut supervisor = Supervisor::new(policy(), SECOND, Moment(0));
    supervisor.handle(Event::Tick, Moment(0));
    let recovered =
        Recovered { inbox: Inbox { mail: Some(Urgency::Next), ..Inbox::default() }, ..Recovered::default() };
    assert!(supervisor.handle(Event::Cleared(Ok(Box::new(recovered))), Moment(0)).contains(&Action::Launch));
    assert_eq!(supervisor.next_deadline(), Some(Moment(0) + 15 * MINUTE));
    assert_eq!(clearings(&supervisor.handle(Event::Tick, Moment(0) + 15 * MINUTE)).len(), 1);
}

#[test]
fn restarts_back_off_and_the_eighth_death_is_a_failure_that_blames_no_message() {
    let mut world = World::working(policy());
    let pauses = [(); 7].map(|()| {
        die(&mut world, Blame::Nobody);
        pause(&mut world).as_millis()
    });
    assert_eq!(pauses, [0, 250, 500, 1_000, 2_000, 4_000, 8_000]);
    let actions = die(&mut world, Blame::Input);
    assert!(actions.contains(&Action::Save(Change::Acquitted)) && clearings(&actions)[0].blame == Blame::Nobody);
    assert_eq!(world.outcome(), Some(Some(Failure::KeepsDying { attempts: 8, cause: "it broke".to_owned() })));
    assert_eq!(world.state(), State::Failed);
}

#[test]
fn deaths_with_good_work_between_them_never_add_up() {
    let mut world = World::working(Policy { stall_after: None, ..policy() });
    for _ in 0..50 {
        die(&mut world, Blame::Input);
        world.pass(30 * MINUTE);
        world.respond(10_000);
    }
    assert_eq!((world.state(), world.session.number), (State::Working, 1));
}

#[test]
fn only_a_session_that_fails_by_itself_is_given_up() {
    for (blame, session) in [(Blame::Nobody, 1), (Blame::Input, 2)] {
        let mut world = World::working(policy());
        for _ in 0..2 {
            die(&mut world, blame);
            pause(&mut world);
        }
        assert_eq!(world.session.number, session);
    }
}

#[test]
fn an_outage_of_any_length_backs_off_to_ten_minutes_and_never_fails() {
    let mut world = World::working(policy());
    let mut next_pause = |_| {
        fail(&mut world, Wait::new(WaitReason::Outage, "down"));
        pause(&mut world).as_secs()
    };
    let pauses: Vec<_> = (0..300).map(&mut next_pause).collect();
    // Each has this agent's second of stagger on top.
    assert_eq!((&pauses[..4], pauses[299]), (&[3, 5, 9, 17][..], 601));
    assert_eq!((world.outcome(), world.session.number), (None, 1));
}

#[test]
fn an_answer_that_always_stalls_midway_backs_off_and_ends_as_failed() {
    let mut world = World::working(policy());
    let mut pauses = Vec::new();
    loop {
        world.pass(6 * MINUTE);
        world.end_turn(TurnEnd::Interrupted);
        if world.state() == State::Failed {
            break;
        }
        pauses.push(pause(&mut world).as_secs());
        world.respond(10_000);
    }
    assert_eq!(pauses, [3, 5, 9, 17, 33, 65, 129]);
}

#[test]
fn a_rate_limit_ends_when_the_api_says_and_an_edit_does_not_cut_it_short() {
    let mut world = World::working(policy());
    fail(&mut world, Wait { until: Some(Moment(63_000)), ..Wait::new(WaitReason::RateLimit, "slow down") });
    assert_eq!(world.mail(), []);
    world.feed(Event::Reloaded(Ok(Box::new(crate::supervisor::Reload { policy: policy(), relaunch: false }))));
    assert_eq!(pause(&mut world), 64 * SECOND);
}

#[test]
fn a_new_key_ends_the_wait_for_one() {
    let mut world = World::working(policy());
    fail(&mut world, Wait::new(WaitReason::Credentials, "rejected"));
    assert_eq!(told(&world.pass(50 * MINUTE)), "");
    world.feed(Event::KeyChanged);
    assert_eq!(pause(&mut world), SECOND);
}

#[test]
fn a_wait_for_the_budget_is_recorded_again_when_its_cause_changes() {
    let mut world = World::new(policy());
    let recorded = ["lent", "lent", "spent"].map(|cause| {
        world.inbox.over_budget = Some(Wait::new(WaitReason::Budget, cause));
        world
            .mail()
            .iter()
            .any(|action| matches!(action, Action::Save(Change::Record(crate::event::Activity::Waiting { .. }))))
    });
    assert_eq!((recorded, world.state()), ([true, false, true], State::Waiting));
}

#[test]
fn a_spent_budget_starts_no_container_and_troubles_no_idle_agent() {
    let mut world = World::new(policy());
    world.inbox.over_budget = Some(Wait { until: Some(Moment(0) + DAY), ..Wait::new(WaitReason::Budget, "spent") });
    world.wake();
    assert_eq!(world.state(), State::Asleep);
    assert!(!world.mail().contains(&Action::Launch));
    assert_eq!(world.state(), State::Waiting);
    world.inbox.over_budget = None;
    assert_eq!(pause(&mut world), DAY + SECOND);
}
