//! Instances: their allowance, their bounds and their end.

use std::assert_matches;
use std::time::Duration;

use super::steps::{RICH, debts, end_turn, permit, start, take, texts, woken};
use super::*;
use crate::event::{Wait, WaitReason};
use crate::message::{May, Names, Owes, Urgency};

fn lease_instance(store: &Fixture, name: Name) -> Store {
    store.site.lease(name.as_str())
}

#[test]
fn an_instance_ends_with_its_last_words_once_it_waits_for_nothing() {
    let store = Fixture::new();
    assert_matches!(refusal(store.dev.start_instance("qa", "x", None, RICH)), Refusal::MayNot { verb: "start", .. });
    let instance = lease_instance(&store, start(&store, &store.dev, 500).unwrap());
    assert_eq!((instance.me().as_str(), texts(&instance).as_str()), ("qa.1", "A brief."));
    instance.send(&Draft { re: Some(MessageId(1)), owes: Some(Owes::Reply), ..draft("dev", "A question.") }).unwrap();
    end_turn(&instance, "Half of it.");
    take(&store.dev);
    assert_eq!(woken(&store.dev, &Draft { urgency: Urgency::Later, ..draft("qa.1", "An answer.") }), "qa.1");
    take(&instance);
    end_turn(&instance, "The result.");
    assert_eq!((texts(&store.dev).as_str(), debts(&store).as_str()), ("Half of it.\n\nThe result.", ""));
    assert_eq!(refusal(store.dev.send(&draft("qa.1", "More."))), Refusal::Gone(instance.me().clone()));
    assert_eq!(store.site.lease("qa").inbox(RICH).unwrap().ended_instances, [instance.me().clone()]);
}

#[test]
fn an_allowance_comes_out_of_the_starters_budget_and_ends_the_instance_with_its_own() {
    let store = Fixture::new();
    let child = lease_instance(&store, start(&store, &store.dev, 600_000).unwrap());
    assert_eq!(refusal(start(&store, &store.dev, 400_000)), Refusal::BadAllowance(Usd(400_000)));
    let grandchild = lease_instance(&store, start(&store, &child, 100_000).unwrap());
    let spend =
        |agent: &Store, micros| agent.settle(Usd(0), Charge { cost: Usd(micros), ..Charge::default() }, RICH).unwrap();
    assert_eq!([spend(&grandchild, 50_000), spend(&child, 550_000)], [true, false]);
    assert_eq!(["dev", "qa"].map(|agent| store.ada.spent_today(&name(agent)).unwrap()), [Usd(600_000), Usd(0)]);
    child.apply(&[Change::Record(Activity::Waiting { wait: Wait::new(WaitReason::Budget, "") })]).unwrap();
    assert_eq!(texts(&store.dev), "qa.1 will not answer message 1, because its allowance of $0.60 is spent.");
    assert!(!store.ada.instance(grandchild.me()).unwrap().unwrap().is_live);
    assert_eq!(store.dev.account(RICH).unwrap().left(), Usd(400_000));
}

#[test]
fn instances_are_bounded_in_depth_and_number() {
    let store = Fixture::new();
    let mut deepest = lease_instance(&store, start(&store, &store.dev, 900).unwrap());
    for allowance in [800, 700] {
        deepest = lease_instance(&store, start(&store, &deepest, allowance).unwrap());
    }
    assert!(refusal(start(&store, &deepest, 1)).to_string().contains("3 deep"));
    assert_eq!((0..20).take_while(|_| start(&store, &store.dev, 1).is_ok()).count(), 5);
}

#[test]
fn an_instance_that_nothing_runs_is_ended_by_its_starter_after_a_day() {
    let store = Fixture::new();
    start(&store, &store.dev, 500).unwrap();
    store.site.owner().db.execute("UPDATE instances SET ends_at = 1", &[]).unwrap();
    assert_eq!(store.dev.inbox(RICH).unwrap().next_due, Some(Moment(1)));
    store.dev.run_due().unwrap();
    assert_eq!(
        (texts(&store.dev).contains("its day is over"), store.dev.account(RICH).unwrap().left()),
        (true, RICH.daily)
    );
}

#[test]
fn the_notices_of_a_deadline_and_of_an_end_go_out_together_whatever_may_says() {
    let store = Fixture::new();
    let (ops, instance) = (store.site.lease("ops"), store.site.lease(start(&store, &store.dev, 500).unwrap().as_str()));
    permit(&store, &instance, May { write: Names::default(), ..May::default() });
    ops.send(&Draft { deadline: Some(Duration::ZERO), ..draft("qa.1", "Soon.") }).unwrap();
    store.site.owner().db.run("UPDATE instances SET ends_at = 1", &[]).unwrap();
    instance.run_due().unwrap();
    let told = texts(&ops);
    assert!(told.contains("past its deadline") && told.contains("will not answer"), "{told}");
}
