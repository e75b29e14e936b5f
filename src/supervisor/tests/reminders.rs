use super::*;
use crate::habits::{Habit, MAX_REMINDER, Repeat, Trigger};

fn habit(name: &str, on: Trigger, repeat: Repeat) -> Habit {
    Habit { name: name.to_owned(), patterns: vec![pattern("Bash")], reminder: format!("HABIT-{name}"), on, repeat }
}

fn with_habits(habits: Vec<Habit>) -> World {
    World::working(Policy { habits: HabitSet::new(habits).unwrap(), ..policy() })
}

fn with_nudge(after: Option<Duration>, after_tool_calls: Option<u64>) -> World {
    World::working(Policy { nudge: Nudge { after, after_tool_calls, ..policy().nudge }, stall_after: None, ..policy() })
}

/// The numbers of the calls, a minute apart, whose results bring this text.
fn calls_that_bring(text: &str, calls: u32, world: &mut World) -> Vec<u32> {
    let brings = |_: &u32| {
        world.pass(MINUTE);
        world.respond(10_000);
        told(&world.boundary(&["Bash"])).contains(text)
    };
    (1..=calls).filter(brings).collect()
}

#[test]
fn a_habit_repeats_as_it_is_told_to() {
    let firings =
        |repeat, calls| calls_that_bring("HABIT", calls, &mut with_habits(vec![habit("a", Trigger::After, repeat)]));
    assert_eq!(firings(Repeat::Session, 200), [1]);
    assert_eq!(firings(Repeat::Always, 3), [1, 2, 3]);
    assert_eq!(firings(Repeat::Every(4 * MINUTE), 10), [1, 5, 9]);
}

#[test]
fn parallel_calls_give_one_reminder_even_of_a_habit_that_always_repeats() {
    let mut world = with_habits(vec![habit("a", Trigger::After, Repeat::Always)]);
    assert_eq!(told(&world.boundary(&["Bash", "Bash", "Bash"])).matches("HABIT").count(), 1);
}

#[test]
fn reminders_that_do_not_fit_wait_for_the_next_match() {
    let long = |number| Habit {
        reminder: "x".repeat(MAX_REMINDER),
        ..habit(&format!("{number}"), Trigger::After, Repeat::Session)
    };
    let mut world = with_habits((0..5).map(long).collect());
    let counts = [(); 3].map(|()| told(&world.boundary(&["Bash"])).matches("<verger-reminder>").count());
    assert_eq!(counts, [3, 2, 0]);
}

#[test]
fn a_held_call_is_let_through_once_and_is_no_failure() {
    let mut world =
        with_habits(vec![habit("a", Trigger::Before, Repeat::Always), habit("b", Trigger::Failure, Repeat::Always)]);
    assert!(world.actions.contains(&Action::WatchCalls));
    let attempts = [(); 4].map(|()| {
        let is_held = told(&world.hook(Thread::Main, HookKind::Before(call("Bash"), None))).contains("HABIT-a");
        world.session(SessionEvent::ToolEnded { id: call("Bash").id, error: is_held.then(String::new) });
        assert_eq!(told(&world.boundary(&["Bash"])), "");
        is_held
    });
    assert_eq!(attempts, [true, false, true, false]);
}

#[test]
fn a_held_call_that_is_given_up_leaves_no_pass_for_a_later_turn() {
    let mut world = with_habits(vec![habit("a", Trigger::Before, Repeat::Always)]);
    for _ in 0..2 {
        assert!(told(&world.hook(Thread::Main, HookKind::Before(call("Bash"), None))).contains("HABIT-a"));
        world.boundary(&["Bash"]);
        world.complete();
        world.mail();
    }
}

#[test]
fn calls_are_not_watched_unless_a_habit_holds_them() {
    assert!(!with_habits(vec![habit("a", Trigger::After, Repeat::Always)]).actions.contains(&Action::WatchCalls));
}

#[test]
fn ignored_nudges_back_off_and_stop_until_memory_is_used() {
    let mut world = with_nudge(Some(15 * MINUTE), Some(40));
    assert_eq!(calls_that_bring("NUDGE", 5_000, &mut world), [15, 45, 105, 225]);
    world.boundary(&["remember"]);
    assert_eq!(calls_that_bring("NUDGE", 20, &mut world), [15]);
}

#[test]
fn whichever_of_time_and_calls_comes_first_nudges_and_off_means_none() {
    assert_eq!(calls_that_bring("NUDGE", 5, &mut with_nudge(Some(15 * MINUTE), Some(3))), [3]);
    assert_eq!(calls_that_bring("NUDGE", 500, &mut with_nudge(None, None)), [0; 0]);
}

#[test]
fn idle_and_sleeping_time_is_not_working_time() {
    let mut world = with_nudge(Some(15 * MINUTE), None);
    world.pass(10 * MINUTE);
    world.complete();
    world.pass(DAY);
    world.mail();
    assert_eq!(calls_that_bring("NUDGE", 6, &mut world), [5]);
}
