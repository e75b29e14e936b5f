//! What every command has in common, and who `verger web` serves.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;
use std::time::Duration;

use support::browser::{Site, curl};
use support::*;

fn with_dev() -> Team {
    let team = Team::new();
    team.configure("board = true");
    team.agent("dev", "");
    team
}

#[test]
fn bash_completes_commands_and_the_names_of_agents() {
    let mut team = with_dev();
    team.agent("docs", "");
    team.env.push(("PATH", format!("{}:/usr/bin:/bin", binary().parent().unwrap().display()).into()));
    let complete = |words: &str| {
        let script = format!(
            "source <(verger completions bash); COMP_WORDS=(verger {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             $(complete -p verger | grep -o '_clap[a-z_]*') verger \"${{COMP_WORDS[-1]}}\" 2>/dev/null; echo \"${{COMPREPLY[@]}}\""
        );
        Ran::from(team.program("bash").args(["-c", &script]).output().unwrap()).stdout.trim().to_owned()
    };
    for words in ["logs d", "send d", "start dev d", "memory list d", "task add x --to d"] {
        assert_eq!(complete(words), "dev docs", "{words}");
    }
    assert_eq!(["chat '#'", "new d", "appr"].map(complete), ["#team", "", "approve"]);
    ["zsh", "fish"].iter().for_each(|shell| assert_has(team.ok(&["completions", shell]), "VERGER_COMPLETE"));
}

#[test]
fn help_and_the_manual_have_examples() {
    let team = Team::on_sqlite();
    assert_has(team.ok(&["task", "add", "--help"]), "Examples:\n  verger task add 'Ship");
    let folder = team.scratch.path().join("man/man1");
    team.ok(&["man", folder.to_str().unwrap()]);
    assert_has(fs::read_to_string(folder.join("verger-task-add.1")).unwrap(), "Ship the export");
    assert!(folder.join("verger.1").exists() && !folder.join("verger-sweep.1").exists());
    assert!(!folder.join("verger-help.1").exists() && !folder.join("verger-task-help.1").exists());
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let team = with_dev();
    team.ok(&["task", "add", "One", "--to", "dev"]);
    let commands = [
        "--help",
        "status",
        "status --json",
        "report",
        "owed",
        "budget",
        "task tree",
        "read #task/1",
        "completions zsh",
    ];
    for command in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::from(team.command(&command.split(' ').collect::<Vec<_>>()).stdout(writer).output().unwrap());
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{command}");
    }
}

#[test]
fn an_error_ends_in_what_to_do_next() {
    let team = with_dev();
    team.agent("broken", "model = [");
    for (command, advice) in [
        ("send deb x", "`verger status` lists the agents"),
        ("send dev x --wait --owes nothing", "`verger send --help` has the options, and examples"),
        ("trace 9", "show the ids"),
        ("read #nowhere", "shows the channels"),
        ("start deb", "`verger new NAME` makes an agent"),
        ("check broken", "run `verger check` again"),
        ("budget dev 10", "try '--help'."),
        ("memory import dev nowhere", "check the path"),
        ("task done 9", "shows the tasks"),
        ("approve 9", "show the record"),
        ("top", "`verger status` prints the same, once"),
        ("chat dev", "talks from a script"),
    ] {
        let ran = team.run(&command.split(' ').collect::<Vec<_>>());
        assert!(ran.code > 0 && ran.stderr.trim_end().ends_with(advice), "{command}: {ran:?}");
    }
}

#[test]
fn the_page_is_served_only_with_its_token_under_its_own_name_and_to_its_own_origin() {
    let team = with_dev();
    let site = Site::of(&team);
    let (status, page) = curl(&site.link("/"), &[]);
    assert!(status == 200 && site.origin.starts_with("http://127.0.0.1:") && !page.contains("set-cookie"));
    assert_has(page, "content-security-policy: default-src 'none'; script-src 'self';");
    assert_eq!(fs::metadata(team.home.state.join("metrics-token")).unwrap().mode() & 0o777, 0o600);
    assert_eq!(curl(&site.link("/").replace("127.0.0.1", "127.0.0.2"), &[]).0, 0);

    let (send, form) = (site.link("/send"), "to=dev&text=Hello");
    for path in ["/", "/metrics", "/events", "/talk", "/app.js", "/?token=", &format!("/?token={}0", site.token)] {
        assert_eq!(curl(&format!("{}{path}", site.origin), &[]).0, 401, "{path}");
    }
    assert_eq!(curl(&format!("{}/send", site.origin), &["-d", form]).0, 401);
    for header in ["Host: evil.example", "Host: localhost.evil.example", "Origin: null", "Origin: http://127.0.0.1:1"] {
        assert_eq!(curl(&send, &["-H", header, "-d", form]).0, 403, "{header}");
    }
    assert_eq!(curl(&format!("{send}&{form}"), &[]).0, 404);
    let long = team.write("long", &format!("{form}{}", "x".repeat(600_000)));
    assert_eq!(curl(&send, &["-d", &format!("@{}", long.display())]).0, 413);
    assert_eq!(team.status()["queued"], 0);
    assert_eq!(curl(&send, &["-H", "Host: localhost:9", "-H", "Origin: http://localhost:9", "-d", form]).0, 200);
    assert_eq!(team.status()["queued"], 1);

    let taken = team.run(&["web", "--port", site.origin.rsplit(':').next().unwrap()]);
    assert_has(taken.stderr, "`--port 0`");
    let (next, lasting) = (Site::of(&team), fs::read_to_string(team.home.state.join("metrics-token")).unwrap());
    let status = |path, token: &str| curl(&format!("{}{path}?token={}", next.origin, token.trim()), &[]).0;
    assert_eq!([status("/", &site.token), status("/", &lasting), status("/metrics", &lasting)], [401, 401, 200]);
}

#[test]
fn the_inbox_marks_as_read_only_the_page_that_it_shows() {
    let team = with_dev();
    team.ok(&["status"]);
    let dev = team.lease("dev");
    let draft = verger::message::Draft { to: "ada".to_owned(), text: "Hello.".to_owned(), ..Default::default() };
    (0..100).for_each(|_| drop(dev.send(&draft).unwrap()));
    let site = Site::of(&team);
    for (path, unread) in [("/talk", 60), ("/talk", 60), ("/talk?before=61", 20)] {
        assert_has(curl(&site.link(path), &[]).1, "Earlier");
        assert_has(curl(&site.link("/metrics"), &[]).1, &format!("\nverger_unread_messages {unread}\n"));
    }
}

#[test]
fn each_write_is_pushed_and_not_found_by_the_clock() {
    let team = with_dev();
    let site = Site::of(&team);
    let mut stream = team
        .program("curl")
        .args(["-sN", "--noproxy", "*", &site.link("/events")])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (lines, (tell, told)) = (BufReader::new(stream.stdout.take().unwrap()).lines(), std::sync::mpsc::channel());
    std::thread::spawn(move || lines.filter(|line| line.as_ref().unwrap() == "data:").try_for_each(|_| tell.send(())));
    // The clock ticks five seconds after the last event, so one that comes sooner was pushed.
    let until_quiet = || std::iter::from_fn(|| told.recv_timeout(Duration::from_millis(300)).ok()).count();
    told.recv().unwrap();
    for _ in 0..3 {
        until_quiet();
        assert_eq!(team.run(&["task", "done", "9"]).code, 65);
        team.send("Hello.");
        told.recv_timeout(Duration::from_secs(3)).unwrap();
    }
    stream.kill().unwrap();
    stream.wait().unwrap();
}

#[test]
fn metrics_tell_what_status_does_and_the_manuals_alerts_use_only_those() {
    let team = with_dev();
    team.configure("board = true\nbudget.team_daily_usd = 50");
    team.send("Hello.");
    team.ok(&["budget", "dev", "+5"]);
    team.ok(&["decision", "propose", "Tabs."]);
    let site = Site::of(&team);
    let (status, metrics) =
        curl(&format!("{}/metrics", site.origin), &["-H", &format!("Authorization: Bearer {}", site.token)]);
    assert_eq!(status, 200);
    for sample in [
        "agent_state{agent=\"dev\",state=\"stopped\"} 1",
        "agent_state{agent=\"dev\",state=\"working\"} 0",
        "agent_needs_person{agent=\"dev\"} 1",
        "agent_queued_messages{agent=\"dev\"} 1",
        "agent_budget_dollars{agent=\"dev\"} 25",
        "pending_approvals 1",
        "team_budget_dollars 55",
    ] {
        assert_has(&metrics, &format!("\nverger_{sample}\n"));
    }
    let words = include_str!("../docs/watching.md").split(|c: char| !c.is_alphanumeric() && c != '_');
    let named: Vec<_> = words.filter(|word| word.starts_with("verger_")).collect();
    assert!(named.len() > 4);
    named.iter().for_each(|name| assert_has(&metrics, &format!("# TYPE {name} gauge")));
}
