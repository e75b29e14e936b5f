//! One team on two hosts, each a network namespace with a home of its own, and one PostgreSQL server between them.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::{Value, json};
use verger::scripted::{Reply, Request};

use crate::support::database::Database;
use crate::support::postgres::Postgres;
use crate::support::*;

struct Cluster {
    east: Host,
    west: Host,
    _database: Database,
    server: Postgres,
    _certificate: tempfile::TempDir,
}

struct Host {
    team: Team,
    link: String,
    namespace: Child,
}

fn run(words: &str) {
    assert!(Command::new("sh").args(["-ec", words]).status().unwrap().success(), "{words}");
}

impl Cluster {
    /// The server is reached over TLS, which is verified without being asked for.
    fn start() -> Self {
        run("ip link set lo up; ip address replace 10.9.0.1/32 dev lo");
        let certificate = tempfile::tempdir().unwrap();
        let settings = tls::for_postgres(certificate.path(), &["10.9.0.1"]) + "listen_addresses = '*'";
        let server = Postgres::with(&settings, "hostssl all all all scram-sha-256");
        let database = server.database();
        let url = database.url().replace("127.0.0.1", "10.9.0.1");
        let url = format!(
            "{url}?sslrootcert={}/server.crt&keepalives_idle=2&connect_timeout=2",
            certificate.path().display()
        );
        Self { east: Host::join(&url), west: Host::join(&url), _database: database, server, _certificate: certificate }
    }
}

impl Host {
    fn join(url: &str) -> Self {
        static HOSTS: AtomicU8 = AtomicU8::new(1);
        let namespace = Command::new("unshare").args(["--net", "cat"]).stdin(Stdio::piped()).spawn().unwrap();
        let (path, link) = (format!("/proc/{}/ns/net", namespace.id()), format!("to{}", namespace.id()));
        eventually(|| {
            (fs::read_link(&path).unwrap() != fs::read_link("/proc/thread-self/ns/net").unwrap()).then_some(())
        });
        let subnet = format!("10.9.{}", HOSTS.fetch_add(1, Ordering::Relaxed));
        run(&format!(
            "ip link add {link} type veth peer name uplink netns {}; ip address add {subnet}.1/24 dev {link}; ip link set {link} up
             nsenter --net={path} sh -ec 'ip link set lo up; ip address add {subnet}.2/24 dev uplink; ip link set uplink up
                                          ip route add default via {subnet}.1'",
            namespace.id()
        ));
        // Its model listens in there too, so a cut link takes away only the store.
        let inside = || {
            move_into_link_name_space(File::open(&path).unwrap().as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
            Team::on_sqlite()
        };
        let mut team = thread::scope(|scope| scope.spawn(inside).join().unwrap());
        let wrapper = format!("nsenter --net={path} setpriv --inh-caps=-all --ambient-caps=-all");
        team.wrapper = wrapper.split(' ').map(str::to_owned).collect();
        team.use_store(url.to_owned());
        Self { team, link, namespace }
    }

    fn set_link(&self, state: &str) {
        run(&format!("ip link set {} {state}", self.link));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.set_link("up");
        self.team.run(&["stop", "--all"]);
        self.team.wrapper.clear();
        self.namespace.kill().and_then(|()| self.namespace.wait()).unwrap();
    }
}

/// The server may be on its way back.
fn await_agent(team: &Team, agent: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    eventually(|| serde_json::from_str(&team.run(&["status", agent, "--json"]).stdout).ok().filter(&wanted))
}

/// Sends until it is acknowledged, as a careful script does.
fn send(team: &Team, to: &str, text: &str) {
    eventually(|| (team.run(&["send", to, text, "--owes", "nothing", "--id", text]).code == 0).then_some(()));
}

/// Answers requests until one holds this text.
fn until_heard(team: &Team, text: &str, answer: impl Fn(&Request) -> Reply) -> String {
    loop {
        let request = team.request();
        request.reply(answer(&request));
        if request.conversation().contains(text) {
            return request.conversation();
        }
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn nothing_is_lost_or_doubled_over_a_cut_link_and_a_crash_of_the_server() {
    let Cluster { east, west, server, .. } = &Cluster::start();
    for (host, agent) in [(east, "dev"), (west, "qa")] {
        host.team.agent(agent, "nudge.after = \"off\"");
        host.team.ok(&["start", agent]);
    }
    let [asked, passed] =
        ["ASK", "PASS"].map(|kind| (0..12).map(|number| format!("{kind}-{number}.")).collect::<Vec<_>>());
    // dev passes each number on to qa, with one call each.
    let pass_on = |request: &Request| {
        let heard = request.conversation();
        let done = heard.matches("Sent as message").count();
        match asked.get(done).filter(|mark| heard.contains(*mark)) {
            Some(_) => Reply::verger("send", json!({ "to": "qa", "text": passed[done], "owes": "nothing" })),
            None => Reply::text("Done."),
        }
    };
    let relay = |count: usize| loop {
        let request = east.team.request();
        request.reply(pass_on(&request));
        if request.conversation().matches("Sent as message").count() == count {
            return request.conversation();
        }
    };
    asked[..3].iter().for_each(|mark| send(&west.team, "dev", mark));
    relay(3);

    // The link goes while dev is about to send, and more mail comes for it meanwhile.
    send(&west.team, "dev", &asked[3]);
    let request = east.team.request();
    east.set_link("down");
    request.reply(pass_on(&request));
    asked[4..7].iter().for_each(|mark| send(&west.team, "dev", mark));
    assert_eq!(await_agent(&east.team, "dev", |dev| dev["state"] == "waiting")["reason"], "store");
    let dead = await_agent(&west.team, "dev", |dev| dev["state"] == "stopped");
    assert_has(dead["reason"].as_str().unwrap(), "its host is down or cut off");
    east.set_link("up");
    relay(7);

    send(&west.team, "dev", &asked[7]);
    let request = east.team.request();
    request.reply(pass_on(&request));
    server.crash();
    await_agent(&west.team, "qa", |qa| qa["state"] == "waiting" && qa["reason"] == "store");
    assert_eq!(west.team.run(&["send", "dev", "Never stored."]).code, 75);
    server.resume();
    asked[8..].iter().for_each(|mark| send(&east.team, "dev", mark));

    let (by_dev, by_qa) = (relay(12), until_heard(&west.team, &passed[11], |_| Reply::text("Done.")));
    for (heard, marks) in [(by_dev, &asked), (by_qa, &passed)] {
        assert_once_in_order(&heard, &marks.iter().map(String::as_str).collect::<Vec<_>>());
        assert_lacks(heard, "repeat=\"true\"");
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn an_agent_is_watched_and_steered_from_another_host_and_moves_there_when_its_own_is_cut_off() {
    let cluster = Cluster::start();
    let (east, west) = (&cluster.east.team, &cluster.west.team);
    east.agent("dev", "");
    east.ok(&["start", "dev"]);
    let mut logs = west.spawn(&["logs", "dev", "--follow"]);

    let asker = west.spawn(&["send", "dev", "Note the port.", "--wait"]);
    let request = east.request();
    assert!(await_agent(west, "dev", |dev| dev["state"] == "working")["host"].is_string());
    assert_has(west.ok(&["owed"]), "Note the port.");
    east.call_and_rest("dev", &request, "remember", json!({ "text": "The port is 8080." }));
    assert_eq!(finish(asker).stdout, "Done.\n");
    assert!(west.json(&["trace", "1"])["answer"].is_number());

    west.send("Work for ever.");
    let _held = east.request();
    west.ok(&["interrupt", "dev"]);
    eventually(|| (west.history("interrupted").len() == 1).then_some(()));
    west.ok(&["cycle", "dev"]);
    east.request().reply(Reply::verger("handoff", json!({ "note": "THE-PLAN", "unfinished": false })));
    await_agent(west, "dev", |dev| dev["session"] == 2);
    east.end_turn(&east.ask("Begin the second session."));
    let mut followed = std::io::BufRead::lines(std::io::BufReader::new(logs.stdout.take().unwrap()));
    assert!(followed.any(|line| line.unwrap().contains("Begin the second session.")));
    logs.kill().and_then(|()| logs.wait()).unwrap();

    west.agent("dev", "");
    for command in ["start", "run", "rm"] {
        let refused = west.run(&[command, "dev"]);
        assert!(refused.code == 75 && refused.stderr.contains("is running on"), "{refused:?}");
    }
    cluster.east.set_link("down");
    await_agent(west, "dev", |dev| dev["state"] == "stopped");
    west.ok(&["start", "dev"]);
    let request = west.ask("Which port?");
    assert_once_in_order(request.conversation(), &["not on this host", "THE-PLAN", "Which port?"]);
    assert_has(west.call_and_rest("dev", &request, "recall", json!({ "query": "port" })), "8080");

    // The old daemon learns of it, and leaves nothing running.
    cluster.east.set_link("up");
    await_agent(east, "dev", |dev| dev["pid"].is_null() && dev["host"].is_string());
    eventually(|| {
        east.shell("podman ps --all --format '{{.Names}}'")
            .lines()
            .all(|name| name != east.container("dev"))
            .then_some(())
    });
    east.send("From the old host.");
    assert_has(west.request().news(), "From the old host.");
    east.assert_no_request(0);

    // After a stop in good order there is nothing to wait for.
    west.ok(&["stop", "dev"]);
    east.ok(&["start", "dev"]);
    assert_has(east.request().conversation(), "From the old host.");
}
