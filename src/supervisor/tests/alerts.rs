use super::*;
use crate::event::{Alert, AlertKind, Wait, WaitReason};

fn notifying() -> Policy {
    Policy { notify: vec!["tell".to_owned()], ..policy() }
}

fn told(world: &World) -> Vec<(AlertKind, u64)> {
    let alert =
        |action: &Action| if let Action::Notify(alert) = action { Some((alert.event, alert.more)) } else { None };
    world.actions.iter().filter_map(alert).collect()
}

#[test]
fn a_flood_is_gathered_and_counted_and_holds_up_no_other_kind() {
    let mut world = World::new(notifying());
    for kind in [AlertKind::Message; 100].into_iter().chain([AlertKind::Approval]) {
        world.feed(Event::Alert(Alert::new(kind, String::new(), "")));
    }
    let at_once = [(AlertKind::Message, 0), (AlertKind::Message, 0), (AlertKind::Message, 0), (AlertKind::Approval, 0)];
    world.pass(MINUTE - SECOND);
    assert_eq!(told(&world), at_once);
    world.pass(SECOND);
    assert_eq!((&told(&world)[4..], world.supervisor.next_deadline()), (&[(AlertKind::Message, 96)][..], None));
}

#[test]
fn a_wait_is_told_of_once_and_only_if_it_needs_a_person() {
    for (reason, patience) in
        [(WaitReason::Credentials, Duration::ZERO), (WaitReason::Outage, 30 * MINUTE), (WaitReason::RateLimit, 2 * DAY)]
    {
        let mut world = World::working(notifying());
        while world.now < Moment(0) + DAY {
            if world.supervisor.status().state == State::Working {
                world.feed(Event::ApiFault(Wait::new(reason, "")));
                world.feed(Event::Session(SessionEvent::TurnEnded(TurnEnd::Failed { error: String::new() })));
            }
            assert_eq!(told(&world).len(), usize::from(world.now >= Moment(0) + patience), "{reason} at {}", world.now);
            world.pass(MINUTE);
        }
    }
}

#[test]
fn a_blip_of_the_store_is_not_told_of() {
    let mut world = World::new(notifying());
    for (lasts, count) in [(MINUTE - SECOND, 0), (DAY, 1)] {
        world.feed(Event::StoreTrouble(Some("away".to_owned())));
        world.pass(lasts);
        world.feed(Event::StoreTrouble(None));
        assert_eq!(told(&world).len(), count);
    }
}
