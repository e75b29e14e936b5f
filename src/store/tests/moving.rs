//! Setting a store up, and copying one.

use std::assert_matches;
use std::thread;

use super::scratch::{Database as Scratch, psql};
use super::steps::{RICH, end_turn, read, start, take, texts};
use super::*;

#[test]
#[ignore = "needs scripts/test"]
fn hosts_that_set_the_store_up_at_once_create_it_once_and_refuse_a_later_format() {
    let site = Site { folder: tempfile::tempdir().unwrap(), database: Some(Scratch::new()) };
    let mut found: Vec<_> = thread::scope(|scope| {
        let hosts = [(); 4].map(|()| scope.spawn(|| site.admin().init().unwrap()));
        hosts.into_iter().map(|host| host.join().unwrap()).collect()
    });
    found.sort_unstable();
    assert_eq!(found, [0, 1, 1, 1]);

    let store = Fixture::at(site);
    store.site.scratch().as_superuser("UPDATE team SET format = 2");
    assert_matches!(store.site.admin().init(), Err(StoreError::TooNew { found: 2, known: 1 }));
    // A daemon that is running writes nothing more either.
    assert!(store.dev.renew_lease().is_err());
    assert_matches!(store.dev.renew_lease(), Err(StoreError::TooNew { found: 2, known: 1 }));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_copy_holds_every_row_and_goes_on_where_the_file_left_off() {
    let old = Fixture::on_sqlite();
    old.dev.adopt(Charter {
        schedules: vec![toml::from_str("every = \"1h\"\ntext = \"Tick.\"").unwrap()],
        roles: super::mind::roles(),
        ..Charter::default()
    });
    old.dev.form(1, "Wren.", None).unwrap();
    old.dev
        .remember(old.dev.me(), &Note { text: Some("Linked.".to_owned()), links: Some(vec![1]), ..Note::default() })
        .unwrap();
    old.dev.keep_habit(&super::mind::habit("one")).unwrap();
    old.dev.run_due().unwrap();
    old.fill(450, "kept");
    old.ada.send(&draft("#team", "The cafés \0 open")).unwrap();
    take(&old.dev);
    start(&old, &old.dev, 500).unwrap();
    old.remember("The port is 8080.");
    let first = super::board::add(&old.ada, "First", "dev", None, &[]);
    super::board::add(&old.ada, "Second", "", None, &[first]);
    old.dev.admit("CALL").unwrap();
    old.dev.adopt(Charter { board: true, ..Charter::default() });
    old.dev.settle(Usd(0), Charge { cost: Usd(7), ..Charge::default() }, RICH).unwrap();
    old.dev.apply(&[Change::HabitFired("habit".to_owned())]).unwrap();
    end_turn(&old.dev, "Done.");
    old.ada.raise_budget(old.dev.me(), Usd(5), &[]).unwrap();
    old.ada.command(old.dev.me(), &crate::event::Order::Ask).unwrap();
    old.send();
    let pruned = old.send();
    old.ada.db.run("DELETE FROM messages WHERE id = $1", params![pruned]).unwrap();

    let site = Site::new(Some(Scratch::new()));
    site.person().introduce(&roster(&["dev"])).unwrap();
    let copied = site.admin().copy_from(&old.site.file()).unwrap();
    let own = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'indexed' ORDER BY 1";
    let mut tables: Vec<_> = copied.iter().map(|one| one.table).collect();
    tables.sort_unstable();
    assert_eq!(tables, old.ada.db.all::<String>(own, &[]).unwrap());
    for Copied { table, rows } in &copied {
        let worked_out =
            "SELECT name FROM pragma_table_info($1) WHERE $1 || name NOT IN ('messagesterms', 'rostersfingerprint')";
        let columns = old.ada.db.all::<String>(worked_out, params![table]).unwrap();
        let row = crate::message::joined(
            columns.iter().map(|column| format!("coalesce(CAST({column} AS TEXT), 'null')")),
            " || '|' || ",
        );
        let [before, after] = [&old.ada, &site.owner()].map(|store| {
            store
                .db
                .all::<String>(&format!("SELECT {row} FROM {table}"), &[])
                .unwrap()
                .into_iter()
                .collect::<std::collections::BTreeSet<_>>()
        });
        assert!(*rows > 0 && before == after, "{table}: {before:?} and {after:?}");
    }
    assert!(site.admin().copy_from(&old.site.file()).unwrap_err().to_string().contains("in use already"));

    let new = Fixture::at(site);
    let waiting = texts(&new.dev);
    assert!(waiting == texts(&old.dev) && waiting.contains("Hello."), "{waiting}");
    assert_eq!(new.dev.recall("ports", None).unwrap().len(), 1);
    assert_eq!(
        read(&new.dev, Selection { search: Some("cafe".to_owned()), ..Selection::default() }),
        "The cafés \0 open"
    );
    assert!(new.send() > pruned);
}

#[test]
#[ignore = "needs scripts/test"]
fn the_owner_can_dump_everything() {
    let store = Fixture::on_postgres();
    store.remember("KEPT-IN-THE-DUMP");
    let url = store.site.scratch().url();
    let dump = std::process::Command::new("pg_dump").args(["--enable-row-security", &url]).output().unwrap();
    assert!(dump.status.success() && String::from_utf8(dump.stdout).unwrap().contains("KEPT-IN-THE-DUMP"));
    assert_eq!(psql(&url, "SELECT count(*) FROM verger.memories").unwrap(), "1");
}

#[test]
fn a_backup_is_whole_while_others_write() {
    let Fixture { ada, dev, site } = Fixture::on_sqlite();
    let (tell, told) = mpsc::sync_channel(0);
    let writer = thread::spawn(move || {
        (0..200).for_each(|_| tell.send(dev.send(&draft("qa", "Hello.")).unwrap().id).unwrap_or(()))
    });
    let sent = told.iter().take(20).last().unwrap();
    drop(told);
    let copy = Site::new(None);
    ada.back_up(&copy.file()).unwrap();
    writer.join().unwrap();
    let restored = copy.person();
    restored.check().unwrap();
    let counts = "SELECT (SELECT count(*) FROM messages), (SELECT count(*) FROM deliveries)";
    let (messages, deliveries): (i64, i64) = restored.db.one(counts, &[]).unwrap();
    assert!(messages >= sent.0 && messages == deliveries && site.file().exists());
    assert_eq!(restored.db.one::<String>("PRAGMA journal_mode", &[]).unwrap(), "wal");
}
