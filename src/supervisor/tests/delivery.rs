use super::*;
use crate::supervisor::Reload;

#[test]
fn a_daemon_with_nothing_to_do_sleeps_with_no_deadline() {
    let mut world = World::new(policy());
    assert_eq!(world.actions, [Action::Clear(Clearing::default())]);
    assert_eq!((world.state(), world.supervisor.next_deadline()), (State::Asleep, None));
    assert_eq!(world.pass(30 * DAY), []);
}

#[test]
fn after_a_turn_a_month_passes_with_one_sleep_and_no_word_to_the_model() {
    let mut world = World::working(policy());
    world.complete();
    world.pass(5 * MINUTE - SECOND);
    assert_eq!(world.state(), State::Idle);
    let actions = world.pass(30 * DAY);
    assert_eq!((clearings(&actions).len(), told(&actions).as_str(), world.state()), (1, "", State::Asleep));
}

#[test]
fn mail_for_a_busy_agent_is_written_just_before_the_boundary_is_answered() {
    let mut world = World::working(policy());
    assert_eq!(world.mail(), []);
    let of_subagent = world.hook(Thread::Subagent("s".to_owned()), HookKind::Boundary(vec![call("Read")]));
    assert_eq!(told(&of_subagent), "");
    let mut actions = world.boundary(&["Bash"]);
    actions.retain(|action| !matches!(action, Action::Save(_)));
    assert!(
        matches!(actions[..], [Action::Collect { .. }, Action::Say { .. }, Action::AnswerHook { .. }]),
        "{actions:?}"
    );
}

#[test]
fn a_message_is_seen_when_the_model_answers_and_kept_when_its_turn_ends() {
    let mut world = World::new(policy());
    world.mail();
    let seen = Change::Responded { context_tokens: 7, seen: vec![MessageId(1)] };
    assert_eq!(world.respond(7), [Action::Save(seen)]);
    assert_eq!(world.complete()[0], Action::Save(Change::Kept(vec![MessageId(1)])));
}

#[test]
fn background_work_holds_off_sleep_and_new_settings() {
    let mut world = World::working(policy());
    world.session(SessionEvent::Background(1));
    world.feed(Event::Reloaded(Ok(Box::new(Reload { policy: policy(), relaunch: true }))));
    world.complete();
    assert_eq!(world.pass(DAY), []);
    assert!(world.supervisor.status().change_pending);
    // Its result still needs its turn.
    assert_eq!(world.session(SessionEvent::Background(0)), []);
    world.session(SessionEvent::TurnStarted);
    assert_eq!(clearings(&world.complete()).len(), 1);
    assert!(!world.supervisor.status().change_pending);
}

#[test]
fn background_work_that_ends_with_no_turn_leaves_nothing_unfinished() {
    let mut world = World::working(policy());
    world.session(SessionEvent::Background(1));
    world.complete();
    world.session(SessionEvent::Background(0));
    world.pass(MINUTE);
    assert!(!world.session.unfinished);
}

#[test]
fn background_work_that_a_death_cuts_short_is_taken_up_again() {
    let mut world = World::working(policy());
    world.session(SessionEvent::Background(1));
    world.complete();
    let died = Event::Died { cause: String::new(), blame: crate::event::Blame::Nobody };
    assert!(told(&world.feed(died)).contains("background tasks have ended"));
}

#[test]
fn a_stop_does_not_wait_for_ever() {
    let mut supervisor = Supervisor::new(policy(), SECOND, Moment(0));
    supervisor.handle(Event::StoreTrouble(Some("the disk is full".to_owned())), Moment(0));
    supervisor.handle(Event::Stop, Moment(0));
    assert_eq!(supervisor.handle(Event::Tick, Moment(3_000)).last(), Some(&Action::Exit(None)));
}

#[test]
fn a_burst_of_file_changes_is_one_reload() {
    let mut world = World::new(policy());
    let touch = |_| [world.feed(Event::FilesTouched), world.pass(Duration::from_millis(10))].concat();
    assert_eq!((0..5).flat_map(touch).count(), 0);
    assert_eq!(world.pass(SECOND), [Action::Reload]);
}

#[test]
fn a_stop_clears_the_container_and_starts_nothing() {
    let mut world = World::working(policy());
    world.mail();
    let actions = world.feed(Event::Stop);
    assert_eq!((clearings(&actions).len(), world.outcome()), (1, Some(None)));
    assert!(!actions.contains(&Action::Launch) && world.session.unfinished);
}

#[test]
fn urgent_mail_interrupts_once_and_opens_the_next_turn_with_the_reason() {
    let mut world = World::working(policy());
    let interrupts = |actions: Vec<Action>| actions.iter().filter(|action| **action == Action::Interrupt).count();
    assert_eq!([world.mail_with(Urgency::Now), world.mail_with(Urgency::Now)].map(interrupts), [1, 0]);
    let next = world.end_turn(TurnEnd::Interrupted);
    assert!(told(&next).contains("for the urgent mail") && told(&next).contains("MAIL-3"));
    assert_eq!((interrupts(next), world.supervisor.setbacks.last_cause()), (0, None));
}

#[test]
fn later_mail_wakes_nobody_and_queued_mail_waits_for_the_turn_to_end() {
    let mut world = World::new(policy());
    assert_eq!([world.mail_with(Urgency::Later), world.pass(DAY)].concat(), []);
    assert!(told(&world.mail()).contains("MAIL-1"));
    world.mail_with(Urgency::Queued);
    assert_eq!(told(&world.boundary(&["Bash"])), "");
    assert!(told(&world.complete()).contains("MAIL-3"));
}

#[test]
fn what_comes_due_is_run_then_without_a_container() {
    let mut world = World::new(policy());
    world.inbox.next_due = Some(Moment(0) + DAY);
    world.wake();
    assert_eq!((world.pass(DAY - SECOND), world.pass(SECOND)), (vec![], vec![Action::RunDue]));
}
