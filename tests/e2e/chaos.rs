//! Random kills under traffic, judged from the model API's side. `scripts/chaos` runs it at length.

use std::collections::BTreeMap;
use std::env;
use std::sync::mpsc::{self, TryRecvError};
use std::thread::{self, sleep};
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use verger::scripted::{Model, Reply, Request};

use crate::support::*;

const SENDERS: [&str; 2] = ["ada", "bob"];
const CYCLE_AT: u64 = 100_000;
/// Each step of a conversation is reported as this many tokens, so that kills meet cycles too.
const TOKENS_A_STEP: u64 = 1_000;

/// One envelope in a request.
#[derive(Clone, Debug)]
struct Standing {
    mark: String,
    repeat: bool,
}

#[derive(Default)]
struct Witness {
    /// The last request of each session, in the order in which the sessions began.
    conversations: Vec<(String, Vec<Standing>)>,
    twice_in_a_request: Vec<String>,
    requests: usize,
}

#[test]
#[ignore = "needs scripts/test"]
fn random_kills_lose_nothing_and_duplicate_nothing() {
    let setting = |name, default| env::var(name).map_or(default, |value: String| value.parse().unwrap());
    let (kills, seed) = (setting("VERGER_CHAOS_KILLS", 25), setting("VERGER_CHAOS_SEED", 1));
    let mut random = Rng::with_seed(seed);
    let (model, (over, is_over)) = (Model::start().unwrap(), mpsc::channel::<()>());
    let team = Team::new();
    team.write("verger.toml", &format!("api.base_url = {:?}", model.url()));
    team.agent("dev", &format!("budget.daily_usd = 100000\n[session]\ncycle_at = {CYCLE_AT}\nsleep_after = \"150ms\""));
    team.ok(&["start", "dev"]);
    let script = random.fork();
    let witness = thread::spawn(move || play(&model, script, || is_over.try_recv() == Err(TryRecvError::Disconnected)));

    let (mut accepted, mut tally) = (Vec::new(), BTreeMap::<String, u64>::new());
    while tally.values().sum::<u64>() < kills {
        for _ in 0..random.usize(1..=3) {
            let mark = format!("MARK-{}-{:05}", random.choice(SENDERS).unwrap(), accepted.len());
            if send(&team, &mark, &mut random) {
                *tally.entry("Sender".to_owned()).or_default() += 1;
            }
            accepted.push(mark);
            sleep(Duration::from_millis(random.u64(..500)));
        }
        let victims = [Victim::Daemon, Victim::Daemon, Victim::Container, Victim::ClaudeCode, Victim::PodmanService];
        let victim = random.choice(victims).unwrap();
        if team.kill(victim) {
            *tally.entry(format!("{victim:?}")).or_default() += 1;
        }
        keep_running(&team);
    }
    eventually(|| {
        keep_running(&team);
        Some(team.status()).filter(|status| status["state"] == "asleep" && status["queued"] == 0)
    });
    drop(over);
    let witness = witness.join().unwrap();

    let (lost, duplicated, out_of_order) = judge(&witness, &accepted);
    let repeats = witness.conversations.iter().flat_map(|(_, standing)| standing).filter(|one| one.repeat).count();
    println!(
        "seed {seed}: kills {tally:?}; {} messages, {} requests, {} sessions; {} lost, {} duplicated, {} out of order, \
         {repeats} marked as repeats",
        accepted.len(),
        witness.requests,
        witness.conversations.len(),
        lost.len(),
        duplicated.len(),
        out_of_order.len(),
    );
    assert_eq!((lost, duplicated, out_of_order), (vec![], vec![], vec![]));
}

/// Does what systemd would.
fn keep_running(team: &Team) {
    if team.pid(Victim::Daemon).is_none() {
        team.ok(&["start", "dev"]);
    }
}

/// Sends until the message is accepted. Says whether a first attempt was killed on the way.
fn send(team: &Team, mark: &str, random: &mut Rng) -> bool {
    let mut command = team.command(&["send", "dev", mark, "--id", mark]);
    command.env("USER", &mark[5..8]);
    let mut was_killed = false;
    if random.u8(..5) == 0 {
        let mut doomed = command.spawn().unwrap();
        sleep(Duration::from_micros(random.u64(..8_000)));
        doomed.kill().unwrap();
        was_killed = finish(doomed).code == -1;
    }
    assert!(command.output().unwrap().status.success());
    was_killed
}

fn play(model: &Model, mut random: Rng, is_over: impl Fn() -> bool) -> Witness {
    let mut witness = Witness::default();
    while !is_over() {
        let Some(request) = model.next(Duration::from_millis(100)) else { continue };
        witness.see(&request);
        sleep(Duration::from_millis(random.u64(..80)));
        let reply = match random.u8(..10) {
            _ if request.news().contains("Call `handoff`") => Reply::verger("handoff", json!({ "note": "A note." })),
            ..6 => Reply::bash(&format!("sleep 0.{:02}", random.u8(..20))),
            _ => Reply::text("Done."),
        };
        request.reply(reply.context(TOKENS_A_STEP * request.json()["messages"].as_array().unwrap().len() as u64));
    }
    witness
}

impl Witness {
    fn see(&mut self, request: &Request) {
        let envelope = |text: &str| {
            let (head, body) = text.split_once(">\n").unwrap();
            Standing { mark: body.lines().next().unwrap().to_owned(), repeat: head.contains("repeat") }
        };
        let standing: Vec<_> = request.conversation().split("<verger-message id=").skip(1).map(envelope).collect();
        for (place, one) in standing.iter().enumerate() {
            if standing[..place].iter().any(|earlier| earlier.mark == one.mark) {
                self.twice_in_a_request.push(one.mark.clone());
            }
        }
        self.requests += 1;
        self.conversations.retain(|(session, _)| session != request.session());
        self.conversations.push((request.session().to_owned(), standing));
    }
}

/// A message must stand in one session's final conversation, and in no other unless it is marked a repeat there.
fn judge(witness: &Witness, accepted: &[String]) -> (Vec<String>, Vec<String>, Vec<String>) {
    let mut first_standings: Vec<&String> = Vec::new();
    let mut duplicated = witness.twice_in_a_request.clone();
    for one in witness.conversations.iter().flat_map(|(_, standing)| standing) {
        if !first_standings.contains(&&one.mark) {
            first_standings.push(&one.mark);
        } else if !one.repeat {
            duplicated.push(one.mark.clone());
        }
    }
    duplicated.dedup();
    let lost = accepted.iter().filter(|mark| !first_standings.contains(mark)).cloned().collect();
    let out_of_order = SENDERS.iter().flat_map(|sender| {
        let own: Vec<_> = first_standings.iter().filter(|mark| mark.contains(sender)).collect();
        own.windows(2).filter(|pair| pair[0] > pair[1]).map(|pair| pair[1].to_string()).collect::<Vec<_>>()
    });
    (lost, duplicated, out_of_order.collect())
}
