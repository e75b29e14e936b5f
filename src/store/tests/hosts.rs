//! Several hosts, and a network between them and the server that fails.

use std::assert_matches;
use std::io::{Read, Write as _};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::site::host;
use super::steps::{RICH, take, texts};
use super::*;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
enum Fault {
    RequestLost,
    AnswerLost,
    /// The request arrives long after the client has seen its connection end.
    RequestLate,
    /// Nothing passes any more, and nothing says so.
    Freeze,
}

/// Passes connections on, and breaks the one that carries a chosen request.
#[derive(Default)]
struct Relay {
    requests_to_go: AtomicI64,
    fault: Mutex<Option<Fault>>,
    held: Mutex<Vec<(TcpStream, Vec<u8>)>>,
}

impl Relay {
    fn between(site: &Site, agent: &str) -> (Arc<Self>, Store) {
        let (relay, door) = (Arc::new(Self::default()), TcpListener::bind("127.0.0.1:0").unwrap());
        let (server, shared) = (site.scratch().server.clone(), relay.clone());
        let url = site.url_of(agent).replace(&server, &door.local_addr().unwrap().to_string()) + "?keepalives_idle=1";
        thread::spawn(move || {
            for client in door.incoming() {
                let (relay, server) = (shared.clone(), TcpStream::connect(&server).unwrap());
                thread::spawn(move || relay.carry(client.unwrap(), server));
            }
        });
        let access = Access { host: host("here"), location: Location::Server(site.server(url, None)) };
        (relay, Store::lease(&access, name(agent), Box::new(|_| None)).unwrap())
    }

    fn arm(&self, fault: Fault, after: i64) {
        self.requests_to_go.store(after, SeqCst);
        *self.fault.lock().unwrap() = Some(fault);
    }

    /// Lets what was held arrive. Says whether the fault came about.
    fn heal(&self) -> bool {
        for (mut server, request) in self.held.lock().unwrap().drain(..) {
            let _ = server.write_all(&request).and_then(|()| server.shutdown(Shutdown::Write));
            let _ = std::io::copy(&mut server, &mut std::io::sink());
        }
        self.fault.lock().unwrap().take().is_none()
    }

    fn carry(&self, mut client: TcpStream, mut server: TcpStream) {
        let is_cut = Arc::new(AtomicBool::new(false));
        let (mut back, mut from, cut) = (client.try_clone().unwrap(), server.try_clone().unwrap(), is_cut.clone());
        [&client, &server].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
        thread::spawn(move || {
            let mut bytes = [0; 65_536];
            while let Ok(length @ 1..) = from.read(&mut bytes) {
                let _ = cut.load(SeqCst) || back.write_all(&bytes[..length]).is_ok();
            }
            let _ = cut.load(SeqCst) || back.shutdown(Shutdown::Both).is_ok();
        });
        let mut bytes = [0; 65_536];
        while let Ok(length @ 1..) = client.read(&mut bytes) {
            let request = &bytes[..length];
            let Some(fault) = self.fault.lock().unwrap().take_if(|_| self.requests_to_go.fetch_sub(1, SeqCst) == 0)
            else {
                let _ = server.write_all(request);
                continue;
            };
            is_cut.store(true, SeqCst);
            match fault {
                Fault::RequestLost => {}
                Fault::AnswerLost => server.write_all(request).unwrap(),
                Fault::RequestLate => {
                    self.held.lock().unwrap().push((server, request.to_owned()));
                    return client.shutdown(Shutdown::Both).unwrap();
                }
                Fault::Freeze => drop(std::io::copy(&mut client, &mut std::io::sink())),
            }
            break;
        }
        let _ = (client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Write));
    }
}

/// As a daemon does.
fn insist<T>(work: impl Fn() -> Result<T>) -> T {
    (0..100).map(|_| work()).find(|outcome| !matches!(outcome, Err(StoreError::Unavailable(_)))).unwrap().unwrap()
}

/// Gives a call that waits for the agent's next hint.
fn hints(agent: &Store) -> impl FnMut() {
    let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
    agent.listen(move || tell.send(()).unwrap_or(()), |_| ());
    move || {
        agent.db.server().unwrap().idle(async { tokio::time::timeout(PATIENCE, told.recv()).await.map(drop).unwrap() })
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn a_write_is_made_once_wherever_its_connection_breaks() {
    let store = Fixture::on_postgres();
    let (relay, qa) = Relay::between(&store.site, "qa");
    let mut rounds = 0;
    for fault in [Fault::RequestLost, Fault::AnswerLost, Fault::RequestLate] {
        for after in 0.. {
            let round = || {
                let id = store
                    .ada
                    .send(&Draft { owes: Some(crate::message::Owes::Nothing), ..draft("qa", "In.") })
                    .unwrap()
                    .id;
                let taken = insist(|| qa.collect(false)).0;
                insist(|| qa.send(&draft("dev", "Out.")));
                insist(|| qa.settle(Usd(0), Charge { cost: Usd(1), ..Charge::default() }, RICH));
                let broke = relay.heal();
                assert_eq!(
                    taken.iter().map(|mail| mail.message.id).collect::<Vec<_>>(),
                    [id],
                    "{fault:?} after {after}"
                );
                assert_eq!(texts(&store.dev), "Out.", "{fault:?} after {after}");
                broke
            };
            // The first has every statement prepared, so that the second always takes the same round trips.
            round();
            relay.arm(fault, after);
            rounds += 2;
            if !round() {
                assert!(after >= 3);
                break;
            }
        }
    }
    assert_eq!(store.ada.spent_today(qa.me()).unwrap(), Usd(rounds));
}

#[test]
#[ignore = "needs scripts/test"]
fn mail_is_found_after_a_connection_that_ended_or_froze() {
    let store = Fixture::on_postgres();
    let (relay, qa) = Relay::between(&store.site, "qa");
    let mut await_hint = hints(&qa);
    store.ada.send(&draft("qa", "Pushed.")).unwrap();
    await_hint();
    assert_eq!(texts(&qa), "Pushed.");

    let end = "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = current_database() AND usename ~ '~qa~'";
    store.site.scratch().as_superuser(end);
    store.ada.send(&draft("qa", "Unannounced.")).unwrap();
    await_hint();
    assert!(insist(|| qa.inbox(RICH)).wakes());
    await_hint();
    assert_eq!(texts(&qa), "Unannounced.");

    relay.arm(Fault::Freeze, 0);
    store.ada.send(&draft("qa", "Frozen out.")).unwrap();
    insist(|| qa.renew_lease());
    await_hint();
    assert_eq!((relay.heal(), texts(&qa).as_str()), (true, "Frozen out."));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_message_that_commits_after_a_later_one_still_comes() {
    let store = Fixture::on_postgres();
    let (qa, mut await_hint) = (store.site.lease("qa"), hints(&store.dev));
    let earlier = qa.write(Durability::PowerCut, |write| {
        let earlier = write.send(&draft("dev", "Earlier."))?.id;
        assert!(store.ada.send(&draft("dev", "Later.")).unwrap().id > earlier);
        assert_eq!(texts(&store.dev), "Later.");
        Ok(())
    });
    earlier.unwrap();
    await_hint();
    await_hint();
    assert_eq!(texts(&store.dev), "Earlier.");
}

#[test]
#[ignore = "needs scripts/test"]
fn another_host_takes_an_agent_only_once_its_daemon_has_stopped_or_gone_silent() {
    let store = Fixture::on_postgres();
    let lease_on = |place| {
        Store::lease(&Access { host: host(place), ..store.site.access("dev") }, name("dev"), Box::new(|_| None))
    };
    assert_matches!(lease_on("there").err(), Some(StoreError::RunsElsewhere { host, .. }) if host == "here");
    let in_doubt = store.send();
    store.collect();

    store.site.scratch().as_superuser("UPDATE agents SET heard_at = heard_at - lease_life");
    let there = lease_on("there").unwrap();
    assert_matches!(store.dev.renew_lease(), Err(StoreError::Superseded));
    assert_matches!(store.ada.remove_agent(there.me(), false), Err(StoreError::RunsElsewhere { .. }));
    there
        .recover(&Clearing::default(), &Transcript { whole: true, is_missing: true, ..Transcript::default() }, RICH)
        .unwrap();
    assert_eq!(take(&there).iter().map(|mail| (mail.message.id, mail.repeat)).collect::<Vec<_>>(), [(in_doubt, true)]);

    there.release_lease().unwrap();
    assert_eq!(
        store.ada.elsewhere(there.me()).unwrap().map(|there| (there.is_alive(), there.heard_at)),
        Some((false, None))
    );
    let racers: Vec<_> =
        (0..8).map(|number| Access { host: host(&format!("h{number}")), ..store.site.access("dev") }).collect();
    let winners = thread::scope(|scope| {
        let race: Vec<_> = racers
            .iter()
            .map(|access| scope.spawn(|| Store::lease(access, name("dev"), Box::new(|_| None)).is_ok()))
            .collect();
        race.into_iter().filter_map(|racer| racer.join().unwrap().then_some(())).count()
    });
    assert_eq!(winners, 1);
}

#[test]
#[ignore = "needs scripts/test"]
fn each_hosts_files_speak_for_its_own_agents() {
    let store = Fixture::on_postgres();
    let there =
        Store::open(&Access { host: host("there"), ..store.site.access("ada") }, name("ada"), Box::new(|_| None))
            .unwrap();
    there.introduce(&roster(&["far"])).unwrap();
    assert_eq!(crate::message::joined(there.send(&draft("#team", "Hello.")).unwrap().woken, " "), "dev far ops qa");
}

#[test]
fn a_message_is_either_cancelled_or_delivered_when_the_two_race() {
    let Fixture { ada, dev, site: _site } = Fixture::new();
    let (tell, told) = mpsc::sync_channel(0);
    let taker = thread::spawn(move || {
        told.into_iter().flat_map(|()| dev.collect(false).unwrap().0).map(|mail| mail.message.id).collect::<Vec<_>>()
    });
    let race = |_| {
        let id = ada.send(&draft("dev", "Hello.")).unwrap().id;
        tell.send(()).unwrap();
        (id, ada.cancel(id).unwrap().0.len())
    };
    let raced: Vec<_> = (0..60).map(race).collect();
    drop(tell);
    let taken = taker.join().unwrap();
    assert!(raced.iter().all(|(id, withdrawn)| taken.contains(id) == (*withdrawn == 0)));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_large_teams_wake_ups_are_gathered_and_none_is_dropped() {
    let store = Fixture::on_postgres();
    let (qa, mut await_hint) = (store.site.lease("qa"), hints(&store.dev));
    let database = store.site.scratch();
    database.as_superuser(
        "INSERT INTO agents (name, epoch, host, host_name, heard_at, lease_life)
         SELECT 'a' || n, 1, '', '', clock(), 999999 FROM generate_series(1, 100) n",
    );
    qa.send(&draft("dev", "Hello.")).unwrap();
    await_hint();
    assert_eq!(database.as_superuser("SELECT last_value FROM last_pause"), "2");
    let is_put_off = || {
        // As a busy spell would have made it.
        database.as_superuser("SELECT setval('quiet_until', clock() + 900)");
        qa.send(&draft("dev", "Hello.")).unwrap();
        database.as_superuser("SELECT count(*) FROM wakes") != "0"
    };
    let announced = (0..20).take_while(|_| !is_put_off()).count();
    (0..announced).for_each(|_| await_hint());
    assert!(announced < 20);
    let (stop, mut stopped) = tokio::sync::mpsc::unbounded_channel::<()>();
    let sender = thread::spawn(move || qa.next_of(&mut stopped));
    await_hint();
    drop(stop);
    assert_eq!((sender.join().unwrap(), take(&store.dev).len()), (None, announced + 2));
}
