//! Channels, obligations, permissions, hops, schedules and instances.

use std::assert_matches;
use std::time::Duration;

use super::*;
use crate::config::Charter;
use crate::event::{Ending, Wait, WaitReason};
use crate::message::{Delivery, MAX_HOPS, May, Names, Owes, Urgency, joined};

pub const RICH: Budget = Budget { daily: Usd(1_000_000), team_daily: None };

/// Has the agent take its next batch, and the model see it.
pub fn take(agent: &Store) -> Vec<Delivery> {
    let batch = agent.collect(false).unwrap().0;
    let ids: Vec<_> = batch.iter().map(|mail| mail.message.id).collect();
    agent.apply(&[Change::Responded { context_tokens: 1, seen: ids.clone() }, Change::Kept(ids)]).unwrap();
    batch
}

pub fn texts(agent: &Store) -> String {
    joined(take(agent).iter().map(|mail| &mail.message.text), "|")
}

pub fn end_turn(agent: &Store, text: &str) {
    agent
        .apply(&[Change::TurnCompleted { final_text: text.to_owned(), unprompted_since: None }, Change::Rested])
        .unwrap();
}

pub fn wakes(agent: &Store) -> bool {
    agent.inbox(RICH).unwrap().wakes()
}

fn woken(from: &Store, draft: &Draft) -> String {
    joined(from.send(draft).unwrap().woken, " ")
}

pub fn debts(store: &Fixture) -> String {
    joined(store.ada.owed(None, 100).unwrap().iter().map(|open| format!("{}>{}", open.debtor, open.message.from)), " ")
}

pub fn read(store: &Store, selection: Selection) -> String {
    joined(store.read(&Selection { limit: 3, ..selection }).unwrap().iter().map(|message| &message.text), "|")
}

pub fn within(place: &str) -> Selection {
    Selection { place: Some(place.to_owned()), ..Selection::default() }
}

pub fn names(globs: &[&str]) -> Names {
    globs.iter().map(|&glob| glob.to_owned()).collect::<Vec<_>>().try_into().unwrap()
}

pub fn permit(store: &Fixture, agent: &Store, may: May) {
    if agent.is_shared() {
        store.ada.grant(&[(agent.me().base(), may.clone())]).unwrap();
    }
    agent.adopt(Charter { may, board: agent.has_board(), ..Charter::default() });
}

#[test]
fn a_post_wakes_those_it_mentions_and_a_persons_with_no_mention_wakes_all() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    assert_eq!(woken(&store.dev, &draft("#team", "News, @dev.")), "");
    assert_eq!((wakes(&qa), wakes(&store.dev), store.ada.received(9).unwrap().len()), (false, false, 0));
    assert_eq!(woken(&store.dev, &draft("#team", "@QA and @ada, look.")), "qa");
    assert_eq!((texts(&qa).as_str(), store.ada.received(9).unwrap().len()), ("News, @dev.|@QA and @ada, look.", 1));
    assert_eq!(woken(&store.ada, &draft("#team", "Morning.")), "dev ops qa");
    assert_eq!(woken(&store.ada, &draft("#team", "@ops only.")), "ops");
    assert_eq!(debts(&store), "");
    assert!(refusal(store.dev.send(&draft("#team", "@qaa"))).to_string().contains("the nearest name is `qa`"));
    assert!(refusal(store.dev.send(&draft("#teem", "x"))).to_string().contains("the nearest name is `#team`"));
}

#[test]
fn only_members_read_or_write_and_only_its_opener_closes_a_channel() {
    let store = Fixture::new();
    let (qa, ops, channel) =
        (store.site.lease("qa"), store.site.lease("ops"), Channel::try_from("#pr/42".to_owned()).unwrap());
    let inviting = |guest: &str| Draft { invite: Some(vec![guest.to_owned()]), ..draft("#pr/42", "secret") };
    let id = store.dev.send(&inviting("qa")).unwrap().id;
    let outsider = || Refusal::NotAMember(name("ops"), channel.clone());
    assert_eq!([refusal(ops.send(&inviting("ops"))), refusal(ops.read(&within("#pr/42")))], [outsider(), outsider()]);
    assert_eq!(refusal(ops.read(&Selection { thread: Some(id), ..Selection::default() })), Refusal::UnknownMessage(id));
    let search = || Selection { search: Some("secrets".to_owned()), ..Selection::default() };
    assert_eq!([read(&ops, search()), read(&store.ada, search()), read(&qa, search())], ["", "", "secret"]);

    let closing = Draft { close: true, ..draft("#pr/42", "Merged.") };
    assert_eq!(refusal(qa.send(&closing)), Refusal::NotTheOpener(channel.clone()));
    store.dev.send(&closing).unwrap();
    assert_eq!(refusal(qa.send(&draft("#pr/42", "x"))), Refusal::Closed(channel));
    assert_eq!(read(&qa, within("#pr/42")), "Merged.|secret");
}

#[test]
fn a_new_agent_joins_the_team_and_one_that_left_is_not_put_back() {
    let store = Fixture::new();
    store.ada.leave(&Channel::team(), &["qa".to_owned()]).unwrap();
    store.ada.introduce(&roster(&["dev", "new", "ops", "qa"])).unwrap();
    assert_eq!(woken(&store.ada, &draft("#team", "Hello.")), "dev new ops");
}

#[test]
fn read_pages_through_a_tail_a_thread_and_a_search() {
    let store = Fixture::new();
    let post = |text: &str, re| store.ada.send(&Draft { re, ..draft("#team", text) }).unwrap().id;
    let root = post("café one", None);
    let second = post("two", Some(root));
    post("aside", None);
    let third = post("Cafe three", Some(second));
    store.ada.send(&draft("qa", "private cafe")).unwrap();
    store.ada.send(&draft("dev", "direct cafe")).unwrap();
    assert_eq!(read(&store.dev, within("#team")), "Cafe three|aside|two");
    assert_eq!(read(&store.dev, Selection { before: Some(second.0), ..within("#team") }), "café one");
    assert_eq!(read(&store.dev, Selection { thread: Some(third), ..Selection::default() }), "Cafe three|two|café one");
    let search = |words: &str, selection| read(&store.dev, Selection { search: Some(words.to_owned()), ..selection });
    assert_eq!(search("cafe", Selection::default()), "direct cafe|Cafe three|café one");
    assert_eq!([search("cafe", within("ada")), search("three cafe", within("#team"))], ["direct cafe", "Cafe three"]);
    for hostile in ["\"", "cafe\") OR readers:x*", "NEAR(", "' --", "\0", "किताब"] {
        assert_eq!(search(hostile, Selection::default()), "");
    }
}

#[test]
fn people_go_first_and_then_priority() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    for (from, text, priority) in [(&qa, "low", 4), (&qa, "usual", 3), (&qa, "top", 1), (&store.ada, "person", 4)] {
        from.send(&Draft { priority: priority.try_into().unwrap(), ..draft("dev", text) }).unwrap();
    }
    assert_eq!(texts(&store.dev), "person|top|usual|low");
}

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

#[test]
fn may_limits_writing_inviting_interrupting_and_reading() {
    let store = Fixture::new();
    let (qa, ops) = (store.site.lease("qa"), store.site.lease("ops"));
    permit(&store, &store.dev, May { write: names(&["q?", "#pr/*"]), ..May::default() });
    let inviting = |guest: &str| Draft { invite: Some(vec![guest.to_owned()]), ..draft("#pr/1", "x") };
    for refused in [draft("ops", "x"), draft("#team", "x"), inviting("ops")] {
        assert_matches!(refusal(store.dev.send(&refused)), Refusal::MayNot { verb: "write", .. });
    }
    store.dev.send(&inviting("qa")).unwrap();
    ops.send(&draft("dev", "A question.")).unwrap();
    take(&store.dev);
    assert_eq!(woken(&store.dev, &draft("ops", "An answer is always allowed.")), "ops");

    let urgent = Draft { urgency: Urgency::Now, ..draft("qa", "Stop.") };
    assert_eq!(
        (store.dev.send(&urgent).unwrap().not_interrupted, qa.waiting_mail().unwrap()),
        (vec![name("qa")], Some(Urgency::Next))
    );
    let everything = Selection { limit: 9, ..Selection::default() };
    assert_matches!(refusal(store.dev.watch("qa", &everything)), Refusal::MayNot { verb: "read", .. });
    permit(&store, &store.dev, May { interrupt: names(&["qa"]), read: names(&["qa"]), ..May::default() });
    assert_eq!(
        (store.dev.send(&urgent).unwrap().not_interrupted, qa.waiting_mail().unwrap()),
        (vec![], Some(Urgency::Now))
    );

    let call = Activity::Called {
        tool: "Bash".into(),
        subject: crate::event::Subject::Command("private".into()),
        subagent: false,
    };
    let said = Activity::Said { text: "private".into(), subagent: false };
    qa.apply(&[call, said, Activity::CallFailed { error: "private".into() }].map(Change::Record)).unwrap();
    qa.send(&draft("ops", "private")).unwrap();
    end_turn(&qa, "All 100% green.");
    let seen = |words: &str| {
        let glimpses =
            store.dev.watch("qa", &Selection { search: Some(words.to_owned()), ..everything.clone() }).unwrap().1;
        joined(glimpses.into_iter().map(|glimpse| glimpse.text), "|")
    };
    assert_eq!(
        ["", "GREEN", "%", "private"].map(seen),
        ["said: All 100% green.|called Bash", "said: All 100% green.", "said: All 100% green.", ""]
    );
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
fn a_channel_keeps_its_last_posts_and_any_that_is_undelivered_or_owed() {
    let store = Fixture::new();
    let channel = Channel::try_from("log".to_owned()).unwrap();
    store.ada.create_channel(&channel, &["dev".to_owned()], Some(2)).unwrap();
    let post = |text: &str, owes| drop(store.ada.send(&Draft { owes: Some(owes), ..draft("#log", text) }).unwrap());
    let kept = || {
        joined(
            store.ada.read(&Selection { limit: 99, ..within("#log") }).unwrap().iter().rev().map(|post| &post.text),
            "",
        )
    };
    post("a", Owes::Report);
    ["b", "c", "d"].iter().for_each(|text| post(text, Owes::Nothing));
    assert_eq!(kept(), "abcd");
    take(&store.dev);
    post("e", Owes::Nothing);
    assert_eq!(kept(), "ade");
}

pub fn start(store: &Fixture, starter: &Store, allowance: i64) -> Result<Name> {
    permit(store, starter, May { start: names(&["qa"]), write: Names::default(), ..May::default() });
    starter.start_instance("qa", "A brief.", Some(Usd(allowance)), RICH).map(|(name, _)| name)
}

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
fn what_was_meant_for_an_agent_comes_before_a_backlog_of_posts() {
    let store = Fixture::new();
    let qa = store.site.lease("qa");
    (0..120).for_each(|_| drop(qa.send(&draft("#team", "Noise.")).unwrap()));
    qa.send(&Draft { urgency: Urgency::Later, ..draft("dev", "For you.") }).unwrap();
    store.send();
    assert!(texts(&store.dev).ends_with("Noise.|For you."));
}

#[test]
fn mail_from_outside_has_none_of_its_senders_authority() {
    let store = Fixture::new();
    let from = |origin: &str, to, text| Draft { origin: Some(name(origin)), ..draft(to, text) };
    store.dev.send(&draft("ada", "May I delete it?")).unwrap();
    store.ada.send(&from("ci", "dev", "Yes.")).unwrap();
    assert_eq!(woken(&store.ada, &from("ci", "#team", "Failed, says @stranger.")), "");
    let mail = &take(&store.dev)[0];
    assert_eq!((mail.message.from.as_str(), mail.message.voice, mail.owed), ("ci", Voice::Outside, false));
    end_turn(&store.dev, "Done.");
    assert_eq!((debts(&store).as_str(), store.ada.received(9).unwrap().len()), ("ada>dev", 1));
    assert_eq!(refusal(store.ada.send(&from("qa", "dev", "x"))), Refusal::OriginTaken(name("qa")));
}

#[test]
fn an_agent_that_may_interrupt_nobody_can_be_urgent_with_a_person() {
    let store = Fixture::new();
    store.dev.send(&Draft { urgency: Urgency::Now, ..draft("ada", "Help.") }).unwrap();
    assert_eq!(store.ada.received(9).unwrap().len(), 1);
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

#[test]
fn a_search_pages_back_through_a_long_history_with_no_gap_or_repeat() {
    let store = Fixture::new();
    let mut sent = Vec::new();
    for gap in [0, 2_045, 0, 0, 0, 2_000, 61_000, 500, 9_000, 0] {
        let last = store.ada.send(&draft("dev", "A needle.")).unwrap().id;
        sent.insert(0, last);
        let skip = if store.ada.is_shared() {
            "SELECT setval(pg_get_serial_sequence('messages', 'id'), $1)"
        } else {
            "UPDATE sqlite_sequence SET seq = $1 WHERE name = 'messages'"
        };
        store.site.owner().db.run(skip, params![last.0 + gap]).unwrap();
    }
    let page = |before| {
        store
            .dev
            .read(&Selection { search: Some("needle".to_owned()), before, limit: 3, ..Selection::default() })
            .unwrap()
    };
    let pages = std::iter::successors(Some(page(None)), |last| Some(page(Some(last.last()?.id.0))));
    assert_eq!(pages.flatten().map(|message| message.id).collect::<Vec<_>>(), sent);
}

#[test]
fn a_channel_that_is_opened_again_keeps_as_much_as_it_did() {
    let (store, channel) = (Fixture::new(), Channel::try_from("log".to_owned()).unwrap());
    let kept_with = |keep| {
        store.ada.create_channel(&channel, &[], keep).unwrap();
        store.ada.close_channel(&channel).unwrap();
        store.ada.channels().unwrap()[0].keep
    };
    assert_eq!([Some(100_000), None, Some(5)].map(kept_with), [100_000, 100_000, 5]);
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
