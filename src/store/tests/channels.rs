//! Channels: who is in one, whom a post wakes, and what it keeps.

use super::steps::{debts, read, take, texts, wakes, within, woken};
use super::*;
use crate::message::{Owes, joined};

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
