//! Reading and searching past messages.

use super::steps::{read, within};
use super::*;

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
