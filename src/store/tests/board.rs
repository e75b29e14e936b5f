//! Tasks.

use std::assert_matches;
use std::sync::Barrier;
use std::thread;

use super::steps::{RICH, debts, end_turn, names, permit, read, start, take, texts, wakes, within};
use super::*;
use crate::board::{Amendment, NewTask, Outcome, TaskId, TaskStatus};
use crate::event::Ending;
use crate::message::{MAX_HOPS, May, Owes, joined};
use crate::tools::BoardCall;

/// The fixture, with `ops` and `qa` beside its `dev`.
pub fn with_board(store: Fixture) -> (Fixture, Store, Store) {
    let (ops, qa) = (store.site.lease("ops"), store.site.lease("qa"));
    [&store.dev, &ops, &qa].iter().for_each(|agent| agent.adopt(Charter { board: true, ..Charter::default() }));
    (store, ops, qa)
}

pub fn new(title: &str, to: &str, parent: Option<TaskId>, after: &[TaskId]) -> NewTask {
    NewTask { title: title.to_owned(), to: Some(to.to_owned()), parent, after: after.to_vec(), ..NewTask::default() }
}

pub fn add(by: &Store, title: &str, to: &str, parent: Option<TaskId>, after: &[TaskId]) -> TaskId {
    by.add_task(&new(title, to, parent, after)).unwrap().id
}

pub fn objection<T: std::fmt::Debug>(outcome: Result<T>) -> Objection {
    match refusal(outcome) {
        Refusal::Board(objection) => objection,
        other => panic!("{other:?}"),
    }
}

fn states(store: &Fixture) -> String {
    joined(store.ada.tasks(&TaskFilter::All(None), 99).unwrap().iter().rev().map(|task| task.status), " ")
}

/// `dev` is given a goal, and splits it: one task, two after that, and one after both.
fn diamond(store: &Fixture) -> [TaskId; 5] {
    let goal = add(&store.ada, "Goal", "dev", None, &[]);
    take(&store.dev);
    let top = add(&store.dev, "Top", "ops", Some(goal), &[]);
    let [left, right] =
        [("Left", "ops"), ("Right", "qa")].map(|(title, to)| add(&store.dev, title, to, Some(goal), &[top]));
    [goal, top, left, right, add(&store.dev, "Bottom", "qa", Some(goal), &[left, right])]
}

#[test]
fn a_diamond_runs_side_by_side_and_its_last_end_wakes_the_parent_with_the_results() {
    let (store, ops, qa) = with_board(Fixture::new());
    // Neither may write to anybody, and the graph moves all the same.
    [&ops, &qa].iter().for_each(|agent| permit(&store, agent, May { write: names(&[]), ..May::default() }));
    let [goal, top, left, right, bottom] = diamond(&store);
    assert_eq!(
        (states(&store).as_str(), wakes(&ops), wakes(&qa)),
        ("active active waiting waiting waiting", true, false)
    );
    assert_eq!(debts(&store), "dev>ada ops>dev ops>dev qa>dev qa>dev");
    take(&ops);
    assert_eq!(objection(qa.end_task(right, Outcome::Done, "")), Objection::NotStarted(right, TaskStatus::Waiting));
    assert_eq!(objection(qa.end_task(top, Outcome::Done, "")), Objection::NotYourTask(top));
    assert_matches!(objection(store.dev.end_task(goal, Outcome::Done, "")), Objection::OpenChildren(..));

    ops.end_task(top, Outcome::Done, "RESULT-top").unwrap();
    assert_eq!((states(&store).as_str(), wakes(&store.dev)), ("active done active active waiting", false));
    assert!([&ops, &qa].iter().all(|agent| wakes(agent) && texts(agent).contains("> RESULT-top")));
    ops.end_task(left, Outcome::Done, "RESULT-left").unwrap();
    assert!(!wakes(&qa));
    qa.end_task(right, Outcome::Done, "RESULT-right").unwrap();
    assert!(texts(&qa).contains("\"Bottom\" from dev is yours to do now") && !wakes(&store.dev));
    qa.end_task(bottom, Outcome::Done, "RESULT-bottom").unwrap();
    assert_eq!(texts(&store.dev).matches("\n> RESULT-").count(), 4);
    store.dev.end_task(goal, Outcome::Done, "RESULT-goal").unwrap();
    assert!(store.ada.received(9).unwrap()[0].0.text.contains("RESULT-goal"));
    assert_eq!(debts(&store), "");

    let record = store.ada.task_changes(right, 99).unwrap();
    let lines =
        record.iter().map(|change| format!("{} {:?} {}={}", change.by, change.session, change.field, change.value));
    assert_eq!(
        joined(lines, "; "),
        "dev Some(1) title=Right; dev Some(1) assignee=qa; dev Some(1) after=2; ops Some(1) status=active; qa Some(1) status=done"
    );
    assert!(record.iter().all(|change| change.at > Moment(0)));
    assert_eq!(store.ada.task_changes(goal, 99).unwrap()[0].session, None);
}

#[test]
fn a_failure_blocks_all_that_follows_and_tells_the_parents_owner_until_it_is_reopened() {
    let (store, ops, qa) = with_board(Fixture::new());
    let [_, top, left, right, bottom] = diamond(&store);
    let others = add(&qa, "Elsewhere", "", None, &[bottom]);
    assert_eq!(ops.end_task(top, Outcome::Failed, "WHY").unwrap(), [left, right, bottom, others]);
    assert_eq!(states(&store), "active failed blocked blocked blocked blocked");
    for told in [&store.dev, &qa] {
        assert!(wakes(told) && texts(told).contains("failed by ops.\n> WHY\nThat blocks task 3, 4, 5, 6."));
    }
    store.dev.reopen_task(top, &Amendment { to: Some("qa".to_owned()), ..Amendment::default() }).unwrap();
    assert_eq!(states(&store), "active active waiting waiting waiting waiting");
    assert!(texts(&qa).contains("\"Top\" from dev is yours to do now"));
    assert_eq!(
        objection(store.dev.reopen_task(top, &Amendment::default())),
        Objection::NotReopenable(top, TaskStatus::Active)
    );
}

#[test]
fn no_circle_is_let_in_through_dependencies_or_parents() {
    let (store, ..) = with_board(Fixture::new());
    let [goal, top, left, right, bottom] = diamond(&store);
    let later = add(&store.ada, "Later", "", None, &[goal]);
    let within_later = add(&store.ada, "Part", "", Some(later), &[]);
    assert_eq!(store.ada.task(within_later).unwrap().status, TaskStatus::Waiting);
    let put_after =
        |id, after| store.ada.amend_task(id, &Amendment { after: Some(vec![after]), ..Amendment::default() });
    for (id, after) in [(top, top), (top, bottom), (top, goal), (goal, left), (left, later), (right, within_later)] {
        assert_eq!(objection(put_after(id, after)), Objection::Circular(after), "{id} after {after}");
    }
    for after in [goal, later, within_later] {
        assert_eq!(objection(store.ada.add_task(&new("x", "", Some(goal), &[after]))), Objection::Circular(after));
    }
    assert_eq!(objection(put_after(left, TaskId(99))), Objection::UnknownTask(TaskId(99)));
    assert_eq!(put_after(right, left).unwrap().after, [left]);
}

#[test]
fn stopping_or_amending_a_parent_reaches_only_its_active_children() {
    let (store, ops, qa) = with_board(Fixture::new());
    let [goal, top, ..] = diamond(&store);
    let deep = add(&ops, "Deep", "ops", Some(top), &[]);
    take(&ops);
    let reworded = Amendment { description: Some("NEW-WORDS".to_owned()), ..Amendment::default() };
    assert_eq!(objection(store.dev.amend_task(goal, &reworded)), Objection::NotYourWording(goal));
    store.ada.amend_task(goal, &reworded).unwrap();
    assert_eq!([&store.dev, &ops].map(|agent| texts(agent).matches("> NEW-WORDS").count()), [1, 1]);
    assert!(!wakes(&qa));

    store.dev.end_task(goal, Outcome::Stopped, "WHY").unwrap();
    assert_eq!((states(&store), debts(&store)), (["stopped"; 6].join(" "), String::new()));
    assert!(
        texts(&ops).contains(&format!("Stop work on your task {top}, {deep}, which"))
            && !wakes(&qa)
            && !wakes(&store.dev)
    );
}

#[test]
fn thirty_two_claimants_get_one_winner() {
    let store = Fixture::new();
    let names: Vec<_> = (0..32).map(|number| format!("racer{number}")).collect();
    let mut racers: Vec<_> = names.iter().map(|name| store.site.lease(name)).collect();
    let task = add(&store.ada, "One", "", None, &[]);
    let mut race = |id| {
        let gun = Barrier::new(32);
        thread::scope(|scope| {
            let runs: Vec<_> =
                racers.iter_mut().map(|racer| scope.spawn(|| (gun.wait(), { racer }.claim_task(id)).1)).collect();
            runs.into_iter().map(|run| run.join().unwrap()).collect::<Vec<_>>()
        })
    };
    let (won, lost): (Vec<_>, Vec<_>) = race(Some(task)).into_iter().partition(Result::is_ok);
    let winner = store.ada.task(task).unwrap().assignee.unwrap();
    assert_eq!(
        won.into_iter().map(|claim| claim.unwrap().assignee.unwrap()).collect::<Vec<_>>(),
        std::slice::from_ref(&winner)
    );
    lost.into_iter().for_each(|claim| assert_eq!(objection(claim), Objection::Taken(task, winner.clone())));

    let pool: Vec<_> = (0..20).map(|_| add(&store.ada, "Many", "", None, &[])).collect();
    let mut claimed: Vec<_> = race(None).into_iter().flatten().map(|task| task.id).collect();
    claimed.sort_unstable();
    assert_eq!(claimed, pool);
}

#[test]
fn dependencies_that_end_at_once_start_their_dependent_once() {
    let (store, mut ops, mut qa) = with_board(Fixture::new());
    for _ in 0..10 {
        let [one, other] = ["ops", "qa"].map(|to| add(&store.ada, "Part", to, None, &[]));
        add(&store.ada, "Whole", "dev", None, &[one, other]);
        thread::scope(|scope| {
            for (agent, id) in [(&mut ops, one), (&mut qa, other)] {
                scope.spawn(move || agent.end_task(id, Outcome::Done, "").unwrap());
            }
        });
        assert_eq!(texts(&store.dev).matches("yours to do now").count(), 1);
    }
}

#[test]
fn a_claim_outlasts_a_crash_a_cycle_and_a_reset_and_only_the_board_settles_a_task() {
    let (store, ..) = with_board(Fixture::new());
    let (free, given) = (add(&store.ada, "FREE", "", None, &[]), add(&store.ada, "GIVEN", "dev", None, &[]));
    assert_eq!(store.dev.claim_task(None).unwrap().id, free);
    let ask = take(&store.dev)[0].message.id;
    store.dev.send(&draft("ada", "Which branch?")).unwrap();
    store.dev.send(&Draft { re: Some(ask), ..draft("#task/2", "Under way.") }).unwrap();
    assert_eq!(objection(store.ada.cancel(ask)), Objection::OnTheBoard("task/2".to_owned()));

    let reborn = store.site.lease("dev");
    for ending in [Ending::Reconstruct { why: String::new(), carry_on: false }, Ending::Reset { note: None }] {
        let clearing = Clearing { ending: Some(ending), ..Clearing::default() };
        let briefing = reborn.recover(&clearing, &Transcript::default(), RICH).unwrap().0.briefing.unwrap();
        assert!(briefing.contains("Task 1 \"FREE\": active, dev's\nTask 2 \"GIVEN\""), "{briefing}");
    }
    assert_eq!(debts(&store), "dev>ada ada>dev");
    reborn.end_task(given, Outcome::Done, "").unwrap();
    assert_eq!((debts(&store).as_str(), store.ada.task_changes(given, 1).unwrap()[0].session), ("ada>dev", Some(3)));
}

#[test]
fn a_tasks_channel_is_open_to_all_wakes_those_mentioned_and_is_never_pruned() {
    let (store, ops, qa) = with_board(Fixture::new());
    add(&store.ada, "Talk", "dev", None, &[]);
    take(&store.dev);
    let asked = ops.send(&Draft { owes: Some(Owes::Reply), ..draft("#task/1", "@QA is the zeppelin safe?") }).unwrap();
    assert_eq!((joined(asked.woken, " ").as_str(), wakes(&store.dev)), ("qa", false));
    take(&qa);
    assert_eq!(qa.send(&Draft { re: Some(asked.id), ..draft("#task/1", "It is.") }).unwrap().woken, [name("ops")]);
    assert_eq!(debts(&store), "dev>ada");
    assert_eq!(
        read(&qa, Selection { search: Some("zeppelin".to_owned()), ..Selection::default() }),
        "@QA is the zeppelin safe?"
    );

    permit(&store, &ops, May { write: names(&["#task/*"]), ..May::default() });
    assert_matches!(refusal(ops.send(&draft("#task/1", "@qa again"))), Refusal::MayNot { .. });
    assert_matches!(refusal(ops.add_task(&new("x", "qa", None, &[]))), Refusal::MayNot { .. });
    assert_eq!(objection(qa.send(&Draft { close: true, ..draft("#task/1", "x") })), Objection::TaskChannel);
    assert_eq!(objection(qa.send(&draft("#task/01", "x"))), Objection::UnknownTask(TaskId(0)));
    assert_eq!(qa.channels().unwrap().len(), 1);

    [&store.dev, &ops].iter().for_each(|agent| drop(take(agent)));
    store.fill(KEPT_MESSAGES + 10, "kept");
    store.dev.recorded.set(PRUNE_EVERY - 1);
    store.dev.apply(&[Change::Record(Activity::Slept)]).unwrap();
    assert_eq!(read(&qa, within("#task/1")).split('|').count(), 3);
}

#[test]
fn an_idle_assignee_is_reminded_once_unless_it_waits_for_somebody() {
    let (store, ops, _) = with_board(Fixture::new());
    let [_, top, ..] = diamond(&store);
    end_turn(&store.dev, "Split.");
    assert!(!wakes(&store.dev));
    take(&ops);
    end_turn(&ops, "I did it.");
    assert!(texts(&ops).contains(&format!("You still have task {top} open")));
    end_turn(&ops, "Later.");
    assert!(!wakes(&ops));
    // What it has given out may wait for just this.
    let own = add(&ops, "Its own", "ops", None, &[]);
    add(&ops, "After that", "qa", None, &[own]);
    end_turn(&ops, "I did it.");
    assert!(wakes(&ops));
}

#[test]
fn spend_goes_to_the_task_in_hand_and_adds_up_through_its_parents() {
    let (store, ops, _) = with_board(Fixture::new());
    let [goal, top, ..] = diamond(&store);
    let spend =
        |agent: &Store, cost| agent.settle(Usd(0), Charge { cost: Usd(cost), ..Charge::default() }, RICH).unwrap();
    let other = add(&store.ada, "Other", "ops", None, &[]);
    spend(&store.dev, 1);
    spend(&ops, 20);
    ops.claim_task(Some(other)).unwrap();
    spend(&ops, 300);
    let spent = [goal, top, other].map(|id| store.ada.task_spend(id).unwrap());
    assert_eq!(spent, [(Usd(1), Usd(21)), (Usd(20), Usd(20)), (Usd(300), Usd(300))]);
}

#[test]
fn the_tasks_of_an_agent_that_goes_fail_and_an_instance_stays_for_one_that_waits() {
    let (store, _, qa) = with_board(Fixture::new());
    let name_of_worker = start(&store, &store.dev, 500).unwrap();
    let worker = store.site.lease(name_of_worker.as_str());
    let first = add(&store.ada, "First", "ops", None, &[]);
    let second = add(&qa, "Second", name_of_worker.as_str(), None, &[first]);
    take(&worker);
    end_turn(&worker, "Waiting.");
    assert!(store.ada.instance(&name_of_worker).unwrap().unwrap().is_live);
    add(&worker, "Its own part", "qa", Some(second), &[]);
    worker.propose(&crate::board::Motion::new(crate::board::Kind::Plan, "A plan.")).unwrap();
    store.dev.stop_instance(&name_of_worker, "its day is over").unwrap();
    assert!(texts(&qa).contains("will not do it, because its day is over"));
    assert!(!store.ada.task(second).unwrap().result.contains("Waiting."));
    store.ada.remove_agent(&name("ops"), true).unwrap();
    assert_eq!((states(&store).as_str(), debts(&store).as_str()), ("failed failed stopped", ""));
    assert_eq!(store.ada.proposals(ProposalFilter::Pending, 9).unwrap(), []);
    assert_eq!(store.ada.reopen_task(first, &Amendment::default()).unwrap().status, TaskStatus::Ready);
}

#[test]
fn passing_a_task_back_and_forth_is_stopped_like_any_talk() {
    let (store, ops, _) = with_board(Fixture::new());
    let id = add(&store.ada, "Hot potato", "dev", None, &[]);
    let passes = [(&store.dev, "ops"), (&ops, "dev")].into_iter().cycle().map(|(holder, to)| {
        take(holder);
        holder.amend_task(id, &Amendment { to: Some(to.to_owned()), ..Amendment::default() })
    });
    let (count, refused) = passes.take(20).enumerate().find(|(_, outcome)| outcome.is_err()).unwrap();
    assert_eq!((count as i64, objection(refused)), (MAX_HOPS, Objection::OnlyTalk));
    assert_eq!(debts(&store), "dev>ops");
}

#[test]
fn whoever_waits_for_a_task_is_woken_however_it_leaves_its_assignee() {
    let (store, ops, qa) = with_board(Fixture::new());
    permit(&store, &qa, May { write: names(&[]), ..May::default() });
    let to = |name: &str| Amendment { to: Some(name.to_owned()), ..Amendment::default() };
    let woken_with = |agent: &Store, words: &str| assert!(wakes(agent) && texts(agent).contains(words), "{words}");

    let passed = add(&store.ada, "Passed on", "ops", None, &[]);
    let free = add(&store.dev, "Free", "", None, &[passed]);
    ops.amend_task(passed, &to("qa")).unwrap();
    store.ada.amend_task(passed, &Amendment { title: Some("reopened".to_owned()), ..Amendment::default() }).unwrap();
    take(&ops);
    qa.end_task(passed, Outcome::Done, "RESULT").unwrap();
    woken_with(&ops, "> RESULT");
    woken_with(&store.dev, "can start, and is nobody's");
    qa.claim_task(Some(free)).unwrap();
    qa.amend_task(free, &to("")).unwrap();
    woken_with(&store.dev, "back on the board");

    let [goal, top, ..] = diamond(&store);
    let own = add(&store.dev, "Its own", "dev", Some(goal), &[top]);
    store.ada.end_task(own, Outcome::Stopped, "").unwrap();
    woken_with(&store.dev, "was stopped by ada");
}

#[test]
fn an_assignee_neither_undoes_a_stop_nor_skips_a_dependency_and_reads_its_notices_in_order() {
    let (store, ops, qa) = with_board(Fixture::new());
    let [_, top, _, right, _] = diamond(&store);
    let alone = Amendment { after: Some(Vec::new()), ..Amendment::default() };
    assert_eq!(objection(qa.amend_task(right, &alone)), Objection::NotYourWording(right));
    take(&ops);
    store.ada.end_task(top, Outcome::Stopped, "").unwrap();
    assert_eq!(objection(ops.reopen_task(top, &Amendment::default())), Objection::NotYourWording(top));
    store.ada.reopen_task(top, &Amendment { priority: Some(1.try_into().unwrap()), ..Amendment::default() }).unwrap();
    let read = texts(&ops);
    assert!(
        read.find("was stopped").unwrap() < read.find("yours to do now, as part of task 1, at priority 1").unwrap()
    );
}

#[test]
fn the_tool_lists_a_long_row_of_children_page_by_page() {
    let (store, ..) = with_board(Fixture::new());
    let goal = add(&store.ada, "Goal", "dev", None, &[]);
    let parts: Vec<_> = (0..31).map(|_| add(&store.ada, "Part", "ops", Some(goal), &[])).collect();
    let page = |beyond| BoardCall::Tasks { to: None, parent: Some(goal), beyond }.run(&store.dev).unwrap();
    let shape = |text: String| (text.matches("Part").count(), text.contains("There are more"));
    assert_eq!([None, Some(parts[29]), Some(parts[30])].map(page).map(shape), [(30, true), (1, false), (0, false)]);
}

#[test]
fn a_title_reaches_its_assignee_as_it_was_written() {
    let (store, ..) = with_board(Fixture::new());
    add(&store.ada, "हिन्दी ⚠\u{fe0f} \"x\"", "dev", None, &[]);
    assert!(texts(&store.dev).starts_with("Task 1 \"हिन्दी ⚠\u{fe0f} \\\"x\\\"\" from ada"));
}
