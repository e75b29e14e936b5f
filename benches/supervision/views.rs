//! `status`, the page and the terminal views, with 100 running agents and 1,000,000 messages, on both stores.

use std::fs::File;
use std::io::Read;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
use serde_json::json;

use crate::commands::time;
use crate::footprint::mebibytes;
use crate::report::{Report, Samples};
use crate::support::browser::{Browser, Site, curl};
use crate::support::postgres::Postgres;
use crate::support::{Team, binary};

const SAMPLES: usize = 30;
/// Lets the echo of the last event pass.
const PAUSE: Duration = Duration::from_millis(400);

pub fn large_team(report: &mut Report) {
    let server = Postgres::with("max_connections = 200", "host all all all scram-sha-256");
    for on_postgres in [false, true] {
        println!("  {}", if on_postgres { "PostgreSQL" } else { "SQLite" });
        let team = filled(if on_postgres { Team::on_postgres(server.database()) } else { Team::on_sqlite() });
        let target = |report: &mut Report, what: &str, samples: Samples, at_most| {
            report.target(&format!("{what}; p99 {:.0}", samples.percentile(99)), samples.median(), "ms", at_most)
        };
        target(report, "`verger status`", time(|| drop(team.ok(&["status"]))), 50.0);
        let (site, browser) = (Site::of(&team), Browser::open());
        report.times("/metrics, with curl's start", &time(|| drop(curl(&site.link("/metrics"), &[]))));
        for path in ["/", "/agents/agent7", "/talk?in=%23team", "/spend"] {
            target(report, &format!("{path} loaded and painted"), loads(&browser, &site.link(path)), 300.0);
        }
        for (path, shown) in [("/", "#proposal-"), ("/talk?in=%23team", "#message-")] {
            browser.visit(&site.link(path));
            target(
                report,
                &format!("a command's start to its effect on {path}"),
                pushes(&team, &browser, shown),
                100.0,
            );
        }
        report.figure("the page server's RSS", mebibytes(&site.pid().into(), "Rss"), "MiB");
        drop((browser, site));
        target(report, "a command's start to its effect in `top`", on_terminal(&team, &["top"]), 100.0);
        target(report, "the same in `chat '#team'`", on_terminal(&team, &["chat", "#team"]), 100.0);
    }
}

fn loads(browser: &Browser, link: &str) -> Samples {
    let usable = "new Promise(done => new PerformanceObserver(paints => done(Math.max(
        paints.getEntries().at(-1).startTime, performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd))
    ).observe({ type: 'paint', buffered: true }))";
    let mut samples = Samples::default();
    for _ in 0..SAMPLES / 2 {
        browser.visit("about:blank");
        sleep(PAUSE);
        browser.visit(link);
        samples.push(Duration::from_secs_f64(browser.value(usable).as_f64().unwrap() / 1e3));
    }
    samples
}

/// To the frame after the one that shows it.
fn pushes(team: &Team, browser: &Browser, shown: &str) -> Samples {
    let mut samples = Samples::default();
    for round in 0..SAMPLES {
        let mark = format!("MARK{round}.");
        browser.value(&format!(
            "void (window.seen = new Promise(done => new MutationObserver((_, watcher) => {{
                if (!document.querySelector('main').textContent.includes('{mark}')) return;
                watcher.disconnect();
                requestAnimationFrame(() => setTimeout(() => done(Date.now())));
            }}).observe(document.body, {{ childList: true, subtree: true }})))"
        ));
        sleep(PAUSE);
        let started = SystemTime::now();
        let id = if shown == "#proposal-" {
            team.ok(&["decision", "propose", &mark])
        } else {
            team.ok(&["send", "#team", &mark, "--urgency", "later"])
        };
        sleep(PAUSE);
        let seen = SystemTime::UNIX_EPOCH + Duration::from_millis(browser.value("window.seen").as_u64().unwrap());
        samples.push(seen.duration_since(started).unwrap());
        if shown == "#proposal-" {
            team.ok(&["decision", "reject", id.trim(), "--why", "No."]);
        }
    }
    samples
}

/// To the bytes that draw it, on a terminal of 80 by 24.
fn on_terminal(team: &Team, arguments: &[&str]) -> Samples {
    let mut terminal = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
    pty::unlockpt(&terminal).unwrap();
    tcsetwinsize(&terminal, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let seat = pty::ioctl_tiocgptpeer(&terminal, OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    let mut command = team.program("setsid");
    let mut view = command
        .arg("--ctty")
        .arg(binary())
        .args(arguments)
        .stdin(seat.try_clone().unwrap())
        .stdout(seat)
        .spawn()
        .unwrap();
    let mut await_text = |wanted: &str| {
        let (mut seen, mut bytes) = (String::new(), [0; 8_192]);
        while !seen.contains(wanted) {
            let count = terminal.read(&mut bytes).unwrap();
            seen += &String::from_utf8_lossy(&bytes[..count]);
        }
    };
    let (is_top, mut samples) = (arguments == ["top"], Samples::default());
    await_text(if is_top { "quit" } else { "#team>" });
    for round in 0..SAMPLES {
        sleep(PAUSE);
        let (mark, started) = (format!("LINE{round}."), Instant::now());
        let id = if is_top {
            team.ok(&["decision", "propose", &mark])
        } else {
            team.ok(&["send", "#team", &mark, "--urgency", "later"])
        };
        await_text(if is_top { "For" } else { &mark });
        samples.push(started.elapsed());
        if is_top {
            team.ok(&["decision", "reject", id.trim(), "--why", "No."]);
            await_text("Nothing");
        }
    }
    view.kill().unwrap();
    view.wait().unwrap();
    samples
}

/// A third of the messages are posts. Each agent has a day of spend by the minute, and 5,000 entries of history.
fn filled(team: Team) -> Team {
    team.configure("board = true\nchannels.team = { members = [\"*\"], keep = 1000000 }");
    (0..100).for_each(|number| team.agent(&format!("agent{number}"), ""));
    team.ok(&["status"]);
    let up_to = |count| format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})");
    let minute = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 60;
    let (words, agent) = ("Some *words* and `code`. ".repeat(10), "'agent' || (i % 100)");
    let said = json!({ "kind": "said", "text": words, "subagent": false });
    team.run_sql(&format!(
        "{} INSERT INTO messages (sender, voice, address, place, post, sent_at, text)
         SELECT {agent}, 'agent', CASE WHEN i % 3 = 0 THEN '#team' ELSE 'ada' END,
                CASE WHEN i % 3 = 0 THEN '#team' ELSE 'ada ' || {agent} END, CASE WHEN i % 3 = 0 THEN i / 3 END, i, '{words}' FROM n;
         UPDATE channels SET posts = 333333;
         INSERT INTO deliveries (recipient, message, sender, bytes, stage, delivered_at, seen_at)
         SELECT CASE WHEN post IS NULL THEN 'ada' ELSE 'agent' || ((id + 1) % 100) END, id, sender, 250, 'kept', 1, 1 FROM messages;
         {} INSERT INTO activity (owner, number, session, at, body, context)
         SELECT name, i, 1 + i / 700, i, '{said}', 10000 + i % 700 / 2 * 600 FROM principals, n WHERE is_agent = 1;
         {} INSERT INTO recent_spend SELECT name, {minute} - i, 1000 FROM principals, n WHERE is_agent = 1",
        up_to(1_000_000),
        up_to(5_000),
        up_to(1_440),
    ));
    team.ok(&["start", "--all"]);
    team
}
