//! Many agents writing to each other on one PostgreSQL server, beside the least that a message could take there.
//!
//! Each agent is a thread with one connection, and all listen. Half write to the other half, since agents that only
//! passed messages on would be stopped for chatter. Each message is timed from when it was due, so a server that falls
//! behind shows.

use std::future::poll_fn;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_postgres::{AsyncMessage, NoTls};
use verger::config::{Budget, save_privately};
use verger::event::Usd;
use verger::message::{Draft, May, Name};

use crate::report::{Report, Samples};
use crate::support::postgres::Postgres;
use crate::support::{PATIENCE, Team};

const ROUND: Duration = Duration::from_secs(8);
/// With this many on their way the server is taken to be overloaded, and no more are sent.
const MAX_BEHIND: usize = 500;
const BUDGET: Budget = Budget { daily: Usd(1_000_000), team_daily: None };

enum Job {
    Send { to: usize, text: String },
    Look,
    End,
}

/// What an agent's thread is given.
struct Desk {
    number: usize,
    jobs: UnboundedReceiver<Job>,
    own: UnboundedSender<Job>,
    /// Takes each text that it gets, and an empty one once it is ready.
    received: mpsc::Sender<(String, Instant)>,
}

pub fn on_one_server(report: &mut Report) {
    for (agents, rates) in [(100, [20, 50, 500]), (1_000, [20, 50, 500])] {
        let server = Postgres::with("max_connections = 1100\nshared_buffers = 512MB", "host all all all scram-sha-256");
        let (database, mut team) = (server.database(), Team::on_sqlite());
        // These agents make no probes.
        team.use_store(database.url() + "?keepalives_idle=600");
        let operator = team.open_store(Box::new(|_| None));
        for name in (0..agents).map(name) {
            save_privately(&team.home.credential_file(&name), &operator.add_agent(&name).unwrap().line()).unwrap();
            operator.grant(&[(name, May::default())]).unwrap();
        }
        database.as_superuser(
            "CREATE TABLE public.raw (id bigserial PRIMARY KEY, recipient text, text text);
             CREATE INDEX ON public.raw (recipient, id); ALTER TABLE public.raw OWNER TO owner",
        );
        let (url, home) = (database.url(), team.home.clone());
        let floors = exchange(agents, &rates, move |desk| raw(&url, desk));

        let ours = exchange(agents, &rates, move |desk| supervised(&home, desk));
        for ((rate, (floor, floor_rate)), (ours, our_rate)) in rates.iter().zip(floors).zip(ours) {
            report.times(&format!("{agents} agents, {rate} a second: insert, NOTIFY and select"), &floor);
            report.times("  verger's send, inbox and collect", &ours);
            report.figure(&format!("  carried a second: {floor_rate:.0}, and by verger"), our_rate, "");
            match (agents, rate) {
                (1_000, 500) => {
                    report.target("  ratio", ours.median() / floor.median(), "x", 2.0);
                    report.target("  short of that rate", (100.0 - our_rate / 5.0).max(0.0), "%", 5.0);
                }
                _ => report.figure("  ratio", ours.median() / floor.median(), "x"),
            }
        }
    }
}

fn name(number: usize) -> Name {
    Name::agent(&format!("a{number}")).unwrap()
}

/// Gives the times at each rate, and the rate that was carried. Every message has to arrive, and only once.
fn exchange(agents: usize, rates: &[u32], agent: impl Fn(Desk) + Send + Sync + 'static) -> Vec<(Samples, f64)> {
    let (agent, (received, arrivals)) = (Arc::new(agent), mpsc::channel());
    let seat = |number| {
        let ((own, jobs), agent) = (unbounded_channel(), agent.clone());
        let desk = Desk { number, jobs, own: own.clone(), received: received.clone() };
        let thread = thread::spawn(move || agent(desk));
        arrivals.recv_timeout(PATIENCE).unwrap();
        (own, thread)
    };
    let desks: Vec<_> = (0..agents).map(seat).collect();
    let send = |from: usize, to, number: usize| {
        desks[from].0.send(Job::Send { to, text: format!("{number} {}", "word ".repeat(40)) }).unwrap()
    };
    // A daemon's connection is long-lived, so each is used first, and then all under a round of load that is not counted.
    for group in (0..agents).step_by(50) {
        (group..group + 50).step_by(2).for_each(|from| send(from, from + 1, 0));
        (0..25).for_each(|_| drop(arrivals.recv_timeout(PATIENCE).unwrap()));
    }
    let mut random = Rng::with_seed(1);
    let mut at_rate = |&rate: &u32| {
        let (started, mut due, mut arrived) = (Instant::now(), Vec::new(), Vec::new());
        for number in 0..rate * ROUND.as_secs() as u32 {
            let at = started + Duration::from_secs(number.into()) / rate;
            thread::sleep(at.saturating_duration_since(Instant::now()));
            arrived.extend(arrivals.try_iter());
            if due.len() - arrived.len() > MAX_BEHIND {
                break;
            }
            send(random.usize(..agents / 2) * 2, random.usize(..agents / 2) * 2 + 1, due.len());
            due.push(Some(at));
        }
        arrived.extend((arrived.len()..due.len()).map(|_| arrivals.recv_timeout(PATIENCE).unwrap()));
        let (carried, mut samples) = (due.len() as f64 / started.elapsed().as_secs_f64(), Samples::default());
        for (text, at) in arrived {
            samples.push(at - due[text.split(' ').next().unwrap().parse::<usize>().unwrap()].take().unwrap());
        }
        (samples, carried)
    };
    let samples = rates.iter().max().into_iter().chain(rates).map(&mut at_rate).skip(1).collect();
    for (jobs, thread) in desks {
        jobs.send(Job::End).unwrap();
        thread.join().unwrap();
    }
    samples
}

/// Makes the calls that a daemon does.
fn supervised(home: &verger::config::Home, Desk { number, mut jobs, own, received }: Desk) {
    let access = home.access(&home.load_team().unwrap(), &name(number));
    let store = verger::store::Store::lease(&access, name(number), Box::new(|_| None)).unwrap();
    store.listen(move || drop(own.send(Job::Look)), |error| panic!("{error}"));
    received.send((String::new(), Instant::now())).unwrap();
    while let Some(job) = store.next_of(&mut jobs) {
        match job {
            Job::Send { to, text } => {
                store.send(&Draft { to: name(to).to_string(), text, ..Draft::default() }).unwrap();
            }
            Job::Look if store.inbox(BUDGET).unwrap().wakes() => {
                let batch = store.collect(false).unwrap().0;
                batch.into_iter().for_each(|mail| received.send((mail.message.text, Instant::now())).unwrap());
            }
            Job::Look => {}
            Job::End => return,
        }
    }
}

fn raw(url: &str, Desk { number, mut jobs, own, received }: Desk) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (client, mut connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
        tokio::spawn(async move {
            while let Some(Ok(AsyncMessage::Notification(_))) =
                poll_fn(|context| connection.poll_message(context)).await
            {
                drop(own.send(Job::Look));
            }
        });
        let me = name(number).to_string();
        client
            .batch_execute(&format!("SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan; LISTEN {me}"))
            .await
            .unwrap();
        let insert = client
            .prepare("INSERT INTO raw (recipient, text) VALUES ($1, $2) RETURNING pg_notify($1, '')")
            .await
            .unwrap();
        let select = client.prepare("SELECT id, text FROM raw WHERE recipient = $1 AND id <> ALL ($2)").await.unwrap();
        let mut seen: Vec<i64> = Vec::new();
        received.send((String::new(), Instant::now())).unwrap();
        while let Some(job) = jobs.recv().await {
            match job {
                Job::Send { to, text } => {
                    assert_eq!(client.execute(&insert, &[&name(to).as_str(), &text]).await.unwrap(), 1)
                }
                Job::Look => {
                    for row in client.query(&select, &[&me, &seen]).await.unwrap() {
                        seen.push(row.get(0));
                        received.send((row.get(1), Instant::now())).unwrap();
                    }
                }
                Job::End => return,
            }
        }
    });
}
