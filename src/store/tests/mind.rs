//! Memories, formation and an agent's own habits.

use super::steps::{end_turn, texts};
use super::*;
use crate::habits::{MAX_OWN, OwnHabit, Trigger};
use crate::memory::formation::Role;
use crate::memory::{Cortex, MAX_TEXT, Meaning, Vector};
use crate::message::joined;

pub fn roles() -> Vec<Role> {
    ["builder", "critic"]
        .map(|name| Role { name: name.to_owned(), guide: format!("You are the {name}.\nGUIDE-{name}") })
        .into()
}

pub fn habit(name: &str) -> OwnHabit {
    OwnHabit {
        name: name.to_owned(),
        tool_patterns: vec!["Bash".to_owned()],
        reminder: "Look.".to_owned(),
        on: Trigger::After,
        repeat: "session".to_owned(),
    }
}

fn note(text: &str) -> Note {
    Note { text: Some(text.to_owned()), ..Note::default() }
}

fn keepsake(text: &str, resonance: f64) -> Keepsake {
    Keepsake {
        id: None,
        cortex: Cortex::default(),
        text: text.to_owned(),
        created_at: None,
        resonance: Some(resonance),
        links: Vec::new(),
    }
}

impl Fixture {
    fn note(&self, note: Note) -> i64 {
        self.dev.remember(self.dev.me(), &note).unwrap()
    }

    fn found(&self, query: &str) -> Vec<i64> {
        self.ada.search_memory(self.dev.me(), query, None).unwrap().iter().map(|one| one.memory.id).collect()
    }

    fn briefing(&self) -> String {
        self.dev.recover(&Clearing::default(), &Transcript::default(), BUDGET).unwrap().0.briefing.unwrap_or_default()
    }
}

#[test]
fn a_memory_brings_its_links_along_and_can_be_revised_and_forgotten() {
    let store = Fixture::new();
    let cause = store.remember("The pool has ten connections.");
    let effect = store.note(Note { links: Some(vec![cause]), ..note("Deploys time out on Fridays.") });
    assert_eq!([store.found("Why does deploying time out?"), store.found("pools")], [[effect, cause], [cause, effect]]);

    assert_eq!(store.note(Note { revises: Some(effect), ..note("Releases hang.") }), effect);
    assert_eq!((store.found("deploys"), store.found("release")), (vec![], vec![effect, cause]));
    assert_eq!(
        refusal(store.dev.remember(store.dev.me(), &Note { links: Some(vec![9]), ..note("x") })),
        Refusal::UnknownMemory(9)
    );
    assert_eq!(refusal(store.site.lease("qa").forget(&name("qa"), &[cause])), Refusal::UnknownMemory(cause));

    store.dev.forget(store.dev.me(), &[cause]).unwrap();
    assert_eq!((store.found("pool"), store.found("release")), (vec![], vec![effect]));
    store.ada.forget(store.dev.me(), &[effect]).unwrap();
    let left =
        "SELECT (SELECT count(*) FROM postings) + (SELECT count(*) FROM links) + memories + total_length FROM minds";
    assert_eq!((store.ada.db.one::<i64>(left, &[]).unwrap(), store.remember("A new one.")), (0, 3));
}

#[test]
fn use_settles_a_close_call_and_buries_no_better_match() {
    let store = Fixture::new();
    let [old, new] = ["Staging port one.", "Staging port two."].map(|text| store.remember(text));
    assert_eq!(store.found("staging port"), [new, old]);
    store.dev.recall("port one", None).unwrap();
    assert_eq!(store.found("staging port"), [old, new]);
    (0..3).for_each(|_| assert_eq!(store.remember("Staging port two."), new));
    assert_eq!(store.found("staging port"), [new, old]);
    store.ada.import(store.dev.me(), &[keepsake("A port.", 100.0), keepsake("Staging port six.", 0.01)]).unwrap();
    assert_eq!(store.found("staging port six")[0], 4);
}

#[test]
fn what_is_recalled_is_bounded_in_number_and_size() {
    let store = Fixture::new();
    let many = |word: &str, times| {
        (0..2_100 / times).map(|n| keepsake(&format!("{n} {}", word.repeat(times)), 1.0)).collect::<Vec<_>>()
    };
    store
        .ada
        .import(store.dev.me(), &[many("short ", 1), many("long ", (MAX_TEXT - 9) / 5), many("huge ", 700)].concat())
        .unwrap();
    assert_eq!(store.found("short"), (2_093..=2_100).rev().collect::<Vec<_>>());
    assert_eq!((store.found("long huge").len(), store.found("1023")), (2, vec![1_024]));
}

#[test]
fn meaning_finds_what_words_do_not_and_a_memory_with_no_vector_is_still_found() {
    let store = Fixture::new();
    let (dev, me) = (&store.dev, store.dev.me());
    ["A hound.", "A kettle.", "A table."].iter().for_each(|text| assert!(store.remember(text) > 0));
    let vectors = [[1.0, 0.1], [0.0, 1.0], [-0.1, 1.0]].map(|values| Vector::new(&values));
    let pending = |model| dev.unembedded(me, model, 0, 9).unwrap();
    dev.keep_vectors(me, "m", &pending("m").into_iter().zip(vectors).collect::<Vec<_>>()).unwrap();
    let late = store.remember("A dog.");
    let meaning = Meaning { model: "m".to_owned(), vector: Vector::new(&[1.0, 0.0]) };
    assert_eq!(
        dev.recall("dog", Some(&meaning)).unwrap().iter().map(|one| one.memory.id).collect::<Vec<_>>(),
        [late, 1]
    );
    store.note(Note { revises: Some(1), ..note("A cat.") });
    assert_eq!([pending("m").len(), pending("other").len()], [2, 4]);
}

#[test]
fn a_briefing_has_the_soul_the_strongest_and_a_few_questions_and_follows_an_operators_change() {
    let store = Fixture::new();
    assert_eq!(store.briefing(), "");
    store.note(Note { cortex: Some(Cortex::soul()), ..note("I am careful.") });
    (0..5).for_each(|n| {
        assert!(store.note(Note { cortex: Some(Cortex::curiosity()), ..note(&format!("Why {n}?")) }) > 0)
    });
    assert_eq!(store.dev.inbox(BUDGET).unwrap().command, None);
    let facts: Vec<_> = (0..30).map(|n| keepsake(&format!("Fact {n}."), f64::from(40 - n))).collect();
    store.ada.import(store.dev.me(), &facts).unwrap();
    assert_eq!(store.dev.inbox(BUDGET).unwrap().command.unwrap().1, crate::event::Order::Rebrief);
    let briefing = store.briefing();
    let quoted = joined(briefing.lines().filter_map(|line| line.strip_prefix("> ")), " ");
    assert_eq!(
        quoted,
        "I am careful. Fact 0. Fact 1. Fact 2. Fact 3. Fact 4. Fact 5. Fact 6. Fact 7. Why 4? Why 3? Why 2?"
    );
}

#[test]
fn a_formation_goes_in_order_resumes_and_links_the_answers_to_the_choice() {
    let store = Fixture::new();
    let dev = &store.dev;
    dev.adopt(Charter { roles: roles(), ..Charter::default() });
    dev.resume_formation().unwrap();
    store.briefing();
    assert_eq!(texts(dev).matches("Question 1 of 6").count(), 1);
    assert!(refusal(dev.form(2, "Early.", None)).to_string().contains("Question 1 of 6"));
    for answer in ["Robin.", "Wren."] {
        assert!(dev.form(1, answer, None).unwrap().starts_with("Question 2 of 6"));
    }
    end_turn(dev, "Enough.");
    assert!(texts(dev).contains("Question 2 of 6"));
    end_turn(dev, "No.");
    assert_eq!(texts(dev), "");
    dev.resume_formation().unwrap();
    assert!(texts(dev).contains("Question 2 of 6"));

    let last = (2..=5).map(|step| dev.form(step, "An answer.", None).unwrap()).last().unwrap();
    assert!(last.contains("- critic: You are the critic.") && !last.contains("GUIDE"));
    assert!(refusal(dev.form(6, "I rule.", Some("operator"))).to_string().contains("builder, critic"));
    for _ in 0..2 {
        assert!(dev.form(6, "I like flaws.", Some("Critic")).unwrap().contains("GUIDE-critic"));
    }
    let soul = dev.memories(dev.me(), Some(&Cortex::soul()), i64::MAX, 99).unwrap();
    assert_eq!((soul.len(), soul[5].text.as_str()), (6, "What I am called: Wren."));
    assert_eq!(dev.keepsakes(dev.me(), soul.clone()).unwrap()[0].links, [5, 4, 3, 2, 1]);
    end_turn(dev, "Formed.");
    assert_eq!((texts(dev).as_str(), dev.chosen_role().unwrap()), ("", roles().pop()));
}

#[test]
fn an_agents_own_habits_are_bounded_and_go_with_a_purge() {
    let store = Fixture::new();
    (0..MAX_OWN).for_each(|n| store.dev.keep_habit(&habit(&n.to_string())).unwrap());
    assert_eq!(refusal(store.dev.keep_habit(&habit("more"))), Refusal::TooManyHabits);
    store.dev.keep_habit(&habit("0")).unwrap();
    let before = store.dev.inbox(BUDGET).unwrap().habits_version;
    store.ada.drop_habit(store.dev.me(), "0").unwrap();
    assert!(
        store.dev.inbox(BUDGET).unwrap().habits_version > before
            && store.dev.own_habits(store.dev.me()).unwrap().len() == MAX_OWN - 1
    );
    store.remember("A fact.");
    store.ada.remove_agent(&name("dev"), true).unwrap();
    for table in super::super::memories::MIND {
        assert_eq!(store.ada.db.one::<i64>(&format!("SELECT count(*) FROM {table}"), &[]).unwrap(), 0, "{table}");
    }
}

#[test]
fn an_agent_that_will_not_be_formed_is_not_woken_for_ever() {
    let store = Fixture::new();
    store.dev.adopt(Charter { roles: roles(), ..Charter::default() });
    let cycle = Clearing { ending: Some(crate::event::Ending::Reset { note: None }), ..Clearing::default() };
    let is_asked =
        |_: &i32| store.dev.recover(&cycle, &Transcript::default(), BUDGET).is_ok() && !texts(&store.dev).is_empty();
    assert_eq!((0..9).filter(is_asked).count(), 3);
}

#[test]
fn links_take_no_room_from_a_match() {
    let store = Fixture::new();
    let links = [4_000, 2_000, 1_000].map(|bytes| store.note(note(&"x".repeat(bytes))));
    let best = store.note(Note { links: Some(links.into()), ..note("deploy deploy") });
    let second = store.note(note(&format!("deploy {}", "y ".repeat(1_000))));
    let found = store.found("deploy");
    assert_eq!((found.len(), found[0], found[3]), (4, best, second));
}
