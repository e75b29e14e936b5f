mod alerts;
mod board;
mod channels;
mod delivery;
mod hosts;
mod instances;
mod isolation;
mod mind;
mod moving;
mod obligations;
mod permissions;
mod proposals;
mod reading;
mod scale;
#[path = "../../../tests/support/database.rs"]
mod scratch;
mod site;
mod steps;

use std::assert_matches;
use std::sync::mpsc;

pub use self::scale::count_steps;

use self::site::Site;
use super::history::{KEPT_ENTRIES, KEPT_MESSAGES, PRUNE_EVERY};
use super::sql::params;
use super::*;
use crate::config::{Budget, DeclaredChannel, Roster};
use crate::event::{Activity, Blame, Change, Charge, Clearing, Recovered, Transcript, Usd};
use crate::message::{Channel, Draft, MAX_QUEUE, MessageId};

const BUDGET: Budget = Budget { daily: Usd(1_000), team_daily: None };

struct Fixture {
    site: Site,
    ada: Store,
    dev: Store,
}

fn name(text: &str) -> Name {
    Name::agent(text).unwrap()
}

fn draft(to: &str, text: &str) -> Draft {
    Draft { to: to.to_owned(), text: text.to_owned(), ..Draft::default() }
}

fn roster(agents: &[&str]) -> Roster {
    let channels = [(Channel::team(), DeclaredChannel::default())].into();
    Roster { me: name("ada"), agents: agents.iter().map(|agent| name(agent)).collect(), channels, has_team_cap: false }
}

impl Fixture {
    fn new() -> Self {
        Self::at(Site::new(scratch::Database::if_wanted()))
    }

    fn on_sqlite() -> Self {
        Self::at(Site::new(None))
    }

    fn on_postgres() -> Self {
        Self::at(Site::new(Some(scratch::Database::new())))
    }

    fn at(site: Site) -> Self {
        let ada = site.person();
        ada.introduce(&roster(&["dev", "ops", "qa"])).unwrap();
        Self { dev: site.lease("dev"), ada, site }
    }

    fn send(&self) -> MessageId {
        self.ada.send(&draft("dev", "Hello.")).unwrap().id
    }

    fn remember(&self, text: &str) -> i64 {
        self.dev.remember(self.dev.me(), &Note { text: Some(text.to_owned()), ..Note::default() }).unwrap()
    }

    /// The ids of the next batch, each with whether it is a repeat.
    fn collect(&self) -> Vec<(MessageId, bool)> {
        self.dev.collect(false).unwrap().0.iter().map(|delivery| (delivery.message.id, delivery.repeat)).collect()
    }

    fn respond(&self, seen: &[MessageId]) {
        self.dev.apply(&[Change::Responded { context_tokens: 1, seen: seen.to_vec() }]).unwrap();
    }

    fn recover(&self, blame: Blame, standing: &[MessageId], whole: bool) -> Recovered {
        let transcript =
            Transcript { begun: true, messages: standing.iter().copied().collect(), whole, is_missing: false };
        self.dev.recover(&Clearing { blame, ..Clearing::default() }, &transcript, BUDGET).unwrap().0
    }

    /// Stores many messages to `dev` at this stage, faster than `send` could.
    fn fill(&self, count: i64, stage: &str) {
        let messages = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
                        INSERT INTO messages (sender, address, place, voice, sent_at, text) SELECT 'ada', 'dev', 'ada dev', 'person', 0, 'x' FROM n";
        let owner = self.site.owner();
        owner.db.execute(messages, params![count]).unwrap();
        let deliveries = "INSERT INTO deliveries (recipient, message, sender, bytes, owed, stage, seen_at)
                          SELECT 'dev', id, 'ada', 1, 0, $1, 0 FROM messages WHERE true ON CONFLICT DO NOTHING";
        owner.db.execute(deliveries, params![stage]).unwrap();
    }
}

fn refusal<T: std::fmt::Debug>(outcome: Result<T>) -> Refusal {
    match outcome {
        Err(StoreError::Refused(refusal)) => refusal,
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_linked_sqlite_has_the_fix_for_commits_lost_to_a_checkpoint() {
    assert!(rusqlite::version_number() >= 3_051_003);
}

#[test]
fn the_doorbell_is_rung_before_the_commit_and_let_go_after_it() {
    let Fixture { site, dev, .. } = Fixture::on_sqlite();
    let (tell, told) = mpsc::channel();
    let doorbell = move |_: &Name| {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
        tell.send((dev.waiting_mail().unwrap().is_some(), theirs)).unwrap();
        Some(ours.into())
    };
    let ada = Store::open(&site.access("ada"), name("ada"), Box::new(doorbell)).unwrap();
    let daemon = site.lease("dev");
    let sender = std::thread::spawn(move || ada.send(&draft("dev", "Hello.")).unwrap().id);
    let (had_mail, connection) = told.recv().unwrap();
    std::io::read_to_string(connection).unwrap();
    assert!(!had_mail && daemon.waiting_mail().unwrap().is_some());
    sender.join().unwrap();
}

#[test]
fn a_key_makes_a_retry_harmless_and_cannot_swallow_another_message() {
    let store = Fixture::new();
    let keyed = |text| Draft { key: Some("k".to_owned()), ..draft("dev", text) };
    let id = store.ada.send(&keyed("one")).unwrap().id;
    assert_eq!(store.ada.send(&keyed("one")).unwrap().id, id);
    assert_eq!(refusal(store.ada.send(&keyed("two"))), Refusal::KeyInUse(id));
    assert_eq!(store.collect().len(), 1);
}

#[test]
fn recovery_queues_again_only_what_the_transcript_lacks_and_marks_what_may_have_been_acted_on() {
    let store = Fixture::new();
    let [standing, seen, unseen] = [(); 3].map(|()| store.send());
    store.collect();
    store.respond(&[seen]);
    let recovered = store.recover(Blame::Nobody, &[standing], true);
    assert_eq!((recovered.unseen, recovered.requeued), (vec![standing], true));
    assert_eq!(store.collect(), [(seen, true), (unseen, false)]);
    store.recover(Blame::Nobody, &[], false);
    assert_eq!(store.collect(), [(seen, true), (unseen, true)]);
}

#[test]
fn a_message_that_reached_the_transcript_is_work_even_if_no_turn_was_noted() {
    let store = Fixture::new();
    let id = store.send();
    store.collect();
    assert!(store.recover(Blame::Nobody, &[id], true).session.unfinished);
}

#[test]
fn a_message_that_merely_meets_crashes_is_never_set_aside() {
    let store = Fixture::new();
    let batch = [(); 2].map(|()| (store.send(), false));
    for _ in 0..20 {
        assert_eq!(store.collect(), batch);
        store.recover(Blame::Nobody, &[], true);
    }
}

#[test]
fn a_suspect_is_set_aside_only_once_a_turn_works_without_it_and_strikes_outlive_the_daemon() {
    let mut store = Fixture::new();
    let [bad, good] = [(); 2].map(|()| store.send());
    for batch in [2, 1, 1] {
        assert_eq!(store.collect().len(), batch);
        store.recover(Blame::Input, &[], true);
        store.dev = store.site.lease("dev");
    }
    assert_eq!(
        (store.dev.collect(false).unwrap(), store.ada.trace(bad).unwrap().deliveries[0].stage),
        ((vec![], Some(crate::message::Urgency::Next)), Stage::Queued)
    );
    store.respond(&[]);
    assert_eq!(
        (store.collect(), store.ada.trace(bad).unwrap().deliveries[0].stage),
        (vec![(good, false)], Stage::SetAside)
    );
    assert_eq!(refusal(store.ada.retry(good)), Refusal::NotSetAside(good));
}

#[test]
fn final_text_answers_each_person_once_and_only_for_what_was_seen() {
    let store = Fixture::new();
    let from_agent = store.site.lease("qa").send(&draft("dev", "Hello.")).unwrap().id;
    let [first, second, unseen] = [(); 3].map(|()| store.send());
    store.collect();
    store.respond(&[from_agent, first, second]);
    let complete = [Change::TurnCompleted { final_text: "Done.".to_owned(), unprompted_since: None }];
    store.dev.apply(&[complete.clone(), complete].concat()).unwrap();
    let reply = store.ada.received(10).unwrap().into_iter().map(|(message, _)| message.id).collect::<Vec<_>>();
    let answers = [from_agent, first, second, unseen].map(|id| store.ada.trace(id).unwrap().deliveries[0].answer);
    assert_eq!((reply.len(), answers), (1, [None, Some(reply[0]), Some(reply[0]), None]));
}

#[test]
fn an_agent_cannot_answer_or_probe_mail_that_is_not_its_own() {
    let store = Fixture::new();
    let id = store.send();
    let attempt = store.site.lease("qa").send(&Draft { re: Some(id), ..draft("ada", "Done.") });
    assert_eq!(refusal(attempt), Refusal::UnknownMessage(id));
}

#[test]
fn a_superseded_daemon_can_write_nothing() {
    let store = Fixture::new();
    store.send();
    let newer = store.site.lease("dev");
    assert_matches!(store.dev.collect(false), Err(StoreError::Superseded));
    assert_eq!(newer.collect(false).unwrap().0.len(), 1);
}

#[test]
fn a_full_queue_is_refused() {
    let store = Fixture::new();
    store.fill(MAX_QUEUE, "queued");
    assert_eq!(refusal(store.ada.send(&draft("dev", "Hello."))), Refusal::QueueFull(name("dev")));
}

#[test]
fn history_is_bounded_and_waiting_mail_outlives_it() {
    let store = Fixture::new();
    let waiting = store.send();
    store.fill(KEPT_MESSAGES + 500, "kept");
    store.dev.apply(&vec![Change::Record(Activity::Slept); (KEPT_ENTRIES + PRUNE_EVERY) as usize]).unwrap();
    let count = |table| store.site.owner().db.one::<i64>(&format!("SELECT count(*) FROM {table}"), &[]).unwrap();
    assert_eq!((count("activity"), count("messages")), (KEPT_ENTRIES, KEPT_MESSAGES + 1));
    assert_eq!(store.collect(), [(waiting, false)]);
}

#[test]
fn only_the_latest_sessions_are_kept() {
    let store = Fixture::new();
    let first = store.dev.resumption().unwrap().claude_id;
    let reset = Clearing { ending: Some(crate::event::Ending::Reset { note: None }), ..Clearing::default() };
    for _ in 0..100 {
        assert!(store.dev.prune_sessions().unwrap().is_empty());
        store.dev.recover(&reset, &Transcript::default(), BUDGET).unwrap();
    }
    assert_eq!(store.dev.prune_sessions().unwrap(), [first]);
}

#[test]
fn a_reservation_costs_nothing_once_settled_and_everything_if_abandoned() {
    let store = Fixture::new();
    store.dev.reserve(Usd(5_000), BUDGET).unwrap();
    assert_eq!(store.dev.reserve(Usd(700), BUDGET).unwrap(), None);
    store.dev.settle(Usd(5_000), Charge { cost: Usd(300), ..Charge::default() }, BUDGET).unwrap();
    let next = store.site.lease("dev");
    assert_eq!(next.spent_today(&name("dev")).unwrap(), Usd(1_000));
    assert!(next.inbox(BUDGET).unwrap().over_budget.is_some());
}

#[test]
fn any_query_is_safe_and_finds_only_the_agents_own_memories() {
    let store = Fixture::new();
    store.remember("The café's NEAR port is 8080.");
    let qa = store.site.lease("qa");
    for query in ["cafe", "\"port", "port* AND (NOT ^terms:x", "NEAR(a b)", "'; DROP TABLE memories; -- ports"] {
        assert_eq!(
            (store.dev.recall(query, None).unwrap().len(), qa.recall(query, None).unwrap().len()),
            (1, 0),
            "{query}"
        );
    }
    assert_eq!(store.dev.recall("?!", None).unwrap(), []);
}

#[test]
fn a_store_from_a_later_release_is_refused() {
    let store = Fixture::new();
    let upgrade = if store.ada.is_shared() { "UPDATE team SET format = 99" } else { "PRAGMA user_version = 99" };
    store.site.owner().db.execute(upgrade, &[]).unwrap();
    let reopened = Store::open(&store.site.access("ada"), name("ada"), Box::new(|_| None));
    assert_matches!(reopened.err(), Some(StoreError::TooNew { found: 99, .. }));
}

#[test]
fn any_text_comes_back_as_it_was() {
    let store = Fixture::new();
    let text = format!(
        "nul \0 \u{1}0 \u{1}1 '\\ $1 é {}",
        (0..3_000_u64).map(|n| format!("{:x}", n * n * 7_919)).collect::<String>()
    );
    let keyed = Draft { key: Some("k\0".to_owned()), ..draft("dev", &text) };
    let id = store.ada.send(&keyed).unwrap().id;
    assert_eq!((store.ada.send(&keyed).unwrap().id, steps::texts(&store.dev)), (id, text.clone()));
    let memory = &text[..crate::memory::MAX_TEXT];
    store.remember(memory);
    assert_eq!(store.dev.recall("nul", None).unwrap()[0].memory.text, memory);
}

#[test]
fn a_session_whose_conversation_is_not_here_goes_on_from_its_last_handoff() {
    let store = Fixture::new();
    let handoff = crate::event::Handoff {
        author: crate::event::HandoffAuthor::Agent,
        note: "THE-PLAN".to_owned(),
        unfinished: false,
    };
    store.dev.apply(&[Change::HandedOff(handoff)]).unwrap();
    store.recover(Blame::Nobody, &[], true);
    store.dev.apply(&[Change::Kept(Vec::new())]).unwrap();
    let missing = Transcript { is_missing: true, whole: true, ..Transcript::default() };
    let recovered = store.dev.recover(&Clearing::default(), &missing, BUDGET).unwrap().0;
    assert_eq!((recovered.session.number, recovered.session.unfinished), (3, false));
    assert!(recovered.briefing.unwrap().contains("THE-PLAN"));
}
