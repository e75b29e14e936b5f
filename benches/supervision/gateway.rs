//! What the gateway adds, timed by curl inside a container. The floor is the same server, listening
//! directly on that container's loopback.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;
use verger::sandbox::inside;
use verger::scripted::{Model, Reply};

use crate::footprint::mebibytes;
use crate::report::{Report, Samples};
use crate::support::web::{self, Asked};
use crate::support::{Team, Victim, binary, podman};

const DIRECT_MODEL: u16 = 7001;
const DIRECT_SITE: u16 = 7002;
const UNPACED_SITE: u16 = 7004;
const DOWNLOAD_MIB: usize = 1_024;

pub fn model_and_proxy(report: &mut Report) {
    let site = web::serve(download);
    let settings =
        format!("budget.daily_usd = 100000\n[network]\nallow = [\"{site}\"]\nforward = {{ 7003 = \"{site}\" }}");
    let team = Team::running(&settings);
    let usual = team.ask("Hello.");
    team.end_turn(&usual);
    inside::HELPER.get_or_init(binary);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let container = team.pid(Victim::Container).unwrap().as_raw_pid() as u32;
    let mut listeners =
        runtime.block_on(inside::listen(container, &[UNPACED_SITE, DIRECT_SITE, DIRECT_MODEL])).unwrap();
    let direct = Model::serve(listeners.pop().unwrap()).unwrap();
    // verger turns pacing off on its listeners. An ordinary server, like the one behind the proxy, has the host's default.
    let usual_control = fs::read_to_string("/proc/sys/net/ipv4/tcp_congestion_control").unwrap();
    rustix::net::sockopt::set_tcp_congestion(&listeners[1], usual_control.trim()).unwrap();
    for listener in listeners {
        web::serve_on(listener, download);
    }

    let daemon = team.status()["pid"].clone();
    downloads(report, &team, &site.to_string(), || mebibytes(&daemon, "Anonymous"));

    let mut body = usual.json().clone();
    let added = first_byte(report, &team, &direct, &body.to_string());
    report.target("  added by the gateway", added, "ms", 1.0);
    // Source code, as tool results are, so that quotes and line ends have to be unescaped.
    let result = json!({ "type": "tool_result", "tool_use_id": "t", "content": include_str!("latency.rs") });
    let step = json!({ "role": "user", "content": [result] });
    for megabytes in [1, 8] {
        let before = body["messages"].as_array().unwrap().len();
        let messages = body["messages"].as_array_mut().unwrap();
        messages.extend(vec![step.clone(); megabytes * 1_000_000 / step.to_string().len()]);
        let larger = first_byte(report, &team, &direct, &body.to_string());
        report.target("  added for each further megabyte", (larger - added) / megabytes as f64, "ms", 2.0);
        body["messages"].as_array_mut().unwrap().truncate(before);
    }
}

/// Gives the time that the gateway adds, in milliseconds. Each side keeps its connection, as Claude Code does.
fn first_byte(report: &Report, team: &Team, direct: &Model, body: &str) -> f64 {
    let rounds = if body.len() > 500_000 { 40 } else { 300 };
    fs::write(team.workspace("dev").join("body"), body).unwrap();
    let urls = format!(" -o /dev/null 127.0.0.1:4819/v1/messages -o /dev/null 127.0.0.1:{DIRECT_MODEL}/v1/messages");
    let curl =
        format!("curl -sf --rate 100/s -H expect: --data-binary @body -w '%{{time_total}} '{}", urls.repeat(rounds));
    let container = team.container("dev");
    let times = std::thread::scope(|scope| {
        let client = scope.spawn(|| numbers(&container, &curl));
        for model in [&team.model, direct].repeat(rounds) {
            model.next(Duration::from_secs(60)).unwrap().reply_unread(Reply::text("Done."));
        }
        client.join().unwrap()
    });
    let [mut ours, mut floor] = [(); 2].map(|()| Samples::default());
    for pair in times.chunks(2) {
        ours.push(Duration::from_secs_f64(pair[0]));
        floor.push(Duration::from_secs_f64(pair[1]));
    }
    report.times(&format!("a model request of {} kB to its answer: direct", body.len() / 1_000), &floor);
    report.times("  through the gateway", &ours);
    ours.above(&floor)
}

fn downloads(report: &mut Report, team: &Team, site: &str, anonymous_mib: impl Fn() -> f64) {
    let ways = [
        ("direct", format!("127.0.0.1:{DIRECT_SITE}")),
        ("direct, from a server with no pacing", format!("127.0.0.1:{UNPACED_SITE}")),
        ("through a CONNECT tunnel", format!("--proxytunnel {site}")),
        ("as plain HTTP", site.to_owned()),
        ("through a forwarded port", "127.0.0.1:7003".to_owned()),
    ];
    let (before, container) = (anonymous_mib(), team.container("dev"));
    let (mut times, mut most) = (ways.each_ref().map(|_| Samples::default()), before);
    for (side, (_, way)) in ways.iter().enumerate().cycle().take(7 * ways.len()) {
        std::thread::scope(|scope| {
            let client =
                scope.spawn(|| numbers(&container, &format!("curl -sf -o /dev/null -w %{{time_total}} {way}")));
            while !client.is_finished() {
                most = most.max(anonymous_mib());
                std::thread::sleep(Duration::from_millis(50));
            }
            times[side].push(Duration::from_secs_f64(client.join().unwrap()[0]));
        });
    }
    for ((what, _), samples) in ways.iter().zip(&times) {
        report.figure(&format!("a download of 1 GiB {what}"), DOWNLOAD_MIB as f64 * 1e3 / samples.median(), "MiB/s");
        if !what.starts_with("direct") {
            report.target("  its time, against direct", samples.median() / times[0].median(), "x", 2.0);
        }
    }
    report.target("the daemon's greatest growth during them", most - before, "MiB", 2.0);
}

fn download(_: Asked, client: &mut TcpStream) {
    write!(client, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", DOWNLOAD_MIB << 20).unwrap();
    let block = vec![b'x'; 1 << 20];
    (0..DOWNLOAD_MIB).for_each(|_| client.write_all(&block).unwrap());
}

fn numbers(container: &str, command: &str) -> Vec<f64> {
    let ran = podman(&["exec", container, "sh", "-c", command]);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout.split_whitespace().map(|number| number.parse().unwrap()).collect()
}
