//! The commands that need no container.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::pty::{self, OpenptFlags};
use support::*;
use verger::event::Usd;
use verger::message::{Draft, MessageId, Owes};

fn with_dev() -> Team {
    let team = Team::new();
    team.agent("dev", "");
    team
}

#[test]
fn new_stores_the_key_privately_once_and_makes_an_agent_that_checks() {
    let mut team = Team::new();
    let key_file = team.home.config.join("api-key");
    fs::remove_file(&key_file).unwrap();
    assert_has(team.run(&["new", "early"]).stderr, "No API key yet");
    for (agent, key) in [("dev", "first-made-up-key"), ("qa", "second-made-up-key")] {
        team.env.push(("ANTHROPIC_API_KEY", key.into()));
        assert_lacks(team.ok(&["new", agent]), "made-up");
        assert_eq!(fs::read_to_string(&key_file).unwrap(), "first-made-up-key\n");
    }
    assert_eq!(fs::metadata(&key_file).unwrap().mode() & 0o777, 0o600);
    assert_has(team.ok(&["check"]), "dev: ok");

    // Every line that the new file suggests is valid too.
    let template = fs::read_to_string(team.home.config.join("agents/dev/agent.toml")).unwrap();

    team.agent("dev", &template.split_once("\n\n").unwrap().1.replace("\n# ", "\n")[2..]);
    team.ok(&["check", "dev"]);
}

#[test]
fn new_asks_for_a_key_at_a_terminal_and_does_not_echo_it() {
    let team = Team::new();
    fs::remove_file(team.home.config.join("api-key")).unwrap();
    let mut terminal = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
    pty::unlockpt(&terminal).unwrap();
    let seat = pty::ioctl_tiocgptpeer(&terminal, OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    let child = team.program("setsid").arg("--ctty").arg(binary()).args(["new", "dev"]).stdin(seat).spawn().unwrap();
    let echoes = |terminal: &File| {
        rustix::termios::tcgetattr(terminal).unwrap().local_modes.contains(rustix::termios::LocalModes::ECHO)
    };
    eventually(|| (!echoes(&terminal)).then_some(()));
    terminal.write_all(b"typed-made-up-key\n").unwrap();
    assert_eq!(finish(child).code, 0);

    let mut screen = Vec::new();
    // A terminal ends with an error once its program has gone.
    let _ = terminal.read_to_end(&mut screen);
    assert_has(String::from_utf8_lossy(&screen), "API key");
    assert_lacks(String::from_utf8_lossy(&screen), "made-up");
    assert_eq!(fs::read_to_string(team.home.config.join("api-key")).unwrap(), "typed-made-up-key\n");
}

#[test]
fn new_refuses_a_bad_or_taken_name_and_overwrites_nothing() {
    let team = Team::new();
    team.agent("dev", "model = \"opus\"");
    assert_eq!(["dev", "ada", "dev.1", "../x"].map(|name| team.run(&["new", name]).code), [73, 73, 64, 64]);
    assert_has(team.ok(&["check"]), "model opus");
}

#[test]
fn check_points_at_file_and_line_and_exits_78() {
    let team = with_dev();
    team.agent("qa", "\n\n[sesion]\n");
    team.agent("Bad.Name", "");
    let ran = team.run(&["check"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (78, "dev: ok (model sonnet, habits: 0)\n"));
    assert_once_in_order(
        ran.stderr,
        &["rename its folder", "qa/agent.toml:3:2", "3 | [sesion]", "did you mean `session`?"],
    );
}

#[test]
fn the_example_team_checks_and_its_habits_fire_where_they_are_meant_to() {
    use verger::event::{Subject, ToolCall};

    let team = Team::new();
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("agents");
    assert!(team.program("cp").arg("-r").arg(examples).arg(&team.home.config).status().unwrap().success());
    assert_eq!(team.json(&["check"]).as_array().unwrap().len(), 3);

    let command = |line: &str| ("Bash", Subject::Command(line.to_owned()));
    let path = |tool, path: &str| (tool, Subject::Path(format!("/workspace/{path}")));
    let calls = [
        command("cd app && git commit -m x"),
        command("git reset --hard"),
        command("git diff main...fix"),
        command("cargo test"),
        path("Write", "db/migrations/1.sql"),
        path("Edit", "tests/a.rs"),
        path("Edit", "Cargo.toml"),
        ("mcp__verger__send", Subject::Text("{}".to_owned())),
    ];
    for agent in team.home.agents() {
        let config = team.home.load_agent(&agent).unwrap();
        assert!(config.launch.role.len() > 300 && config.policy.habits.all().len() >= 2, "{agent}");
        for habit in config.policy.habits.all() {
            let call = |(tool, subject): (&str, Subject)| ToolCall {
                id: String::new(),
                tool: tool.to_owned(),
                subject,
                timeout: None,
            };
            let fires = |call: ToolCall| config.policy.habits.matching(&call, habit.on).any(|fired| fired == habit);
            assert!(calls.clone().map(call).into_iter().any(fires), "{agent}'s {} never fires", habit.name);
            assert!(!fires(call(command("ls"))));
        }
    }
}

#[test]
fn send_prints_the_id_whether_or_not_the_agent_runs_and_says_why_it_waits() {
    let team = with_dev();
    let ran = team.run(&["send", "dev", "Hello."]);
    assert_eq!(
        (ran.stdout.as_str(), ran.stderr.as_str()),
        ("1\n", "Queued. dev is stopped: `verger start dev` starts it\n")
    );
    assert_eq!(team.run_with_input(&["send", "dev", "-"], "\u{feff}é\0\r\n".as_bytes()).stdout, "2\n");
    assert_eq!(team.json(&["trace", "2"])["text"], "é\0\r\n");
    assert_eq!([(); 2].map(|()| team.ok(&["send", "dev", "Once.", "--id", "k"])), ["3\n", "3\n"]);
    assert_eq!(team.run(&["send", "dev", "Hello.", "--wait", "--timeout", "50ms"]).code, 75);
    assert_eq!(team.ok(&["send", "dev", "- a list item"]), "5\n");
    assert_eq!(team.status()["queued"], 5);
}

#[test]
fn a_bad_send_is_refused_with_its_cause_and_stores_nothing() {
    let team = with_dev();
    let refused = |ran: Ran, code, cause| {
        assert_eq!((ran.code, ran.stdout.as_str()), (code, ""));
        assert_has(ran.stderr, cause);
    };
    refused(team.run(&["send", "deb", "Hello."]), 67, "the nearest name is `dev`");
    refused(team.run(&["send", "dev", " \n"]), 65, "empty");
    refused(team.run(&["send", "dev", "Hello.", "--re", "9"]), 65, "there is no message 9");
    refused(team.run(&["send", "dev", "--wiat"]), 64, "--wiat");
    refused(team.run_with_input(&["send", "dev", "-"], b"\xff\xfe"), 74, "UTF-8");
    let endless = team.command(&["send", "dev", "-"]).stdin(File::open("/dev/zero").unwrap()).output().unwrap();
    refused(endless.into(), 65, "limit of 128 KiB");
    assert_eq!(team.status()["queued"], 0);
}

#[test]
fn many_senders_create_the_store_at_once_and_every_acknowledged_message_is_there() {
    let team = Team::on_sqlite();
    team.agent("dev", "");
    let mut ids = BTreeSet::new();
    for _ in 0..8 {
        let mut senders: Vec<_> = (0..17).map(|_| team.spawn(&["send", "dev", "Hello."])).collect();
        let mut doomed = senders.swap_remove(0);
        doomed.kill().unwrap();
        doomed.wait().unwrap();
        ids.extend(senders.into_iter().map(|sender| finish(sender).stdout.trim().parse::<i64>().unwrap()));
    }
    let store = rusqlite::Connection::open(team.home.store_file()).unwrap();
    let is_stored = |id: &i64| store.query_row("SELECT 1 FROM deliveries WHERE message = ?", [id], |_| Ok(())).is_ok();
    assert!(ids.len() == 8 * 16 && ids.iter().all(is_stored));
    assert_eq!(store.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
}

#[test]
fn help_is_grouped_and_a_wrong_command_line_exits_64() {
    let team = with_dev();
    assert_once_in_order(
        team.ok(&["--help"]),
        &["Running agents:", "Talking:", "Watching:", "Steering:", "The machine:"],
    );
    for wrong in [
        &["start"][..],
        &["cycle", "dev", "--note", "x"],
        &["budget", "dev", "-3"],
        &["logs", "dev", "--since", "soon"],
    ] {
        assert_eq!(team.run(wrong).code, 64, "{wrong:?}");
    }
    assert_has(team.run(&["status", "deb"]).stderr, "the nearest name is `dev`");
}

#[test]
fn check_names_what_of_a_usual_set_up_is_ignored_and_what_to_do() {
    let mut team = Team::new();
    team.env.push(("HOME", team.scratch.path().into()));
    team.agent("dev", "");
    assert_eq!(team.run(&["check"]).stderr, "");
    team.write("state/agents/dev/workspace/.mcp.json", "{}");
    team.write("state/agents/dev/workspace/.claude/settings.json", "{}");
    fs::create_dir_all(team.scratch.path().join(".claude/skills")).unwrap();
    let checked = team.run(&["check"]);
    assert_eq!((checked.code, checked.stderr.lines().count()), (0, 3));
    assert_has(&checked.stderr, ".mcp.json is ignored; to use it, give each server an [mcp.NAME] table");
    assert_has(&checked.stderr, ".claude/skills is ignored; to use it, link it as `skills`");
    assert_has(team.json(&["check"])[0]["ignored"][1]["instead"].to_string(), "settings.json beside agent.toml");
}

#[test]
fn allow_never_takes_a_host_from_an_agent_and_all_reaches_every_one() {
    let team = Team::new();
    team.configure("network.allow = [\"team.org\"]");
    ["dev", "qa"].iter().for_each(|name| team.agent(name, ""));
    let read = |file: &str| fs::read_to_string(team.home.config.join(file)).unwrap();
    team.ok(&["allow", "dev", "GitHub.com", "*.npmjs.org"]);
    assert_has(team.ok(&["allow", "qa", "team.org"]), "Already allowed");
    team.ok(&["allow", "--all", "db.lan:5432"]);
    assert_eq!(
        read("agents/dev/agent.toml"),
        "[network]\nallow = [\"team.org\", \"github.com\", \"*.npmjs.org\", \"db.lan:5432\"]\n"
    );
    assert_has(read("verger.toml"), "network.allow = [\"team.org\", \"db.lan:5432\"]");

    let bad = team.run(&["allow", "qa", "fine.org", "https://a.org"]);
    assert_eq!((bad.code, team.run(&["allow", "qa"]).code, read("agents/qa/agent.toml").as_str()), (64, 64, ""));
    assert_has(bad.stderr, "`https://a.org`: expected a host");
    assert_has(team.run(&["allow", "--all", "--refused"]).stderr, "No host has been refused");
}

#[test]
fn channels_are_declared_created_joined_left_read_and_closed() {
    let team = Team::new();
    team.configure("[channels]\nreview = { members = [\"q*\"], keep = 50 }");
    ["dev", "qa"].iter().for_each(|name| team.agent(name, ""));
    assert_eq!(team.ok(&["channel", "create", "pr/42", "dev"]), "#pr/42: ada, dev\n");
    assert_eq!(team.ok(&["channel", "join", "#pr/42", "qa"]), "#pr/42: ada, dev, qa\n");
    assert_eq!(team.ok(&["channel", "leave", "#pr/42", "dev"]), "#pr/42: ada, qa\n");
    assert_eq!(team.json(&["send", "#pr/42", "One\u{1b}[2J", "--deadline", "2h"])["woken"], serde_json::json!(["qa"]));
    team.ok(&["send", "#pr/42", "Two", "--re", "1"]);
    assert_has(team.ok(&["owed", "qa"]), "1   qa   reply  ada");
    assert_once_in_order(team.ok(&["trace", "1"]), &["ada to #pr/42", "qa\n", "still owed: reply"]);

    let page = team.run(&["read", "#pr/42", "-n", "1"]);
    assert!(page.stdout.contains("re #1\n    Two") && page.stderr.contains("--before 2"), "{page:?}");
    assert_has(team.ok(&["read", "--search", "one"]), "One\\u001b[2J");
    team.ok(&["channel", "close", "pr/42"]);
    assert_has(team.run(&["send", "#pr/42", "Three"]).stderr, "#pr/42 is closed");
    assert_once_in_order(
        team.ok(&["channel", "list"]),
        &["#pr/42 (closed)", "#review", "#team            0      ada, dev, qa"],
    );
    assert_eq!(team.json(&["channel", "list"])[1]["members"], serde_json::json!(["ada", "qa"]));
    assert_eq!(team.run(&["send", "#reveiw", "x"]).code, 67);
    for bad in [["--priority", "5"], ["--urgency", "soon"], ["--refs", "a b"], ["--deadline", "2020-01-01"]] {
        assert_eq!(team.run(&[&["send", "dev", "x"][..], &bad].concat()).code, 64, "{bad:?}");
    }
}

#[test]
fn a_token_stays_with_its_repository_and_a_new_team_changes_no_other_agent() {
    let mut team = Team::new();
    let launch = |team: &Team, name| team.home.load_agent(&verger::message::Name::agent(name).unwrap()).unwrap().launch;
    team.env.push(("GH_TOKEN", "made-up-token".into()));
    team.ok(&["new", "--team", "--repo", "git@github.com:acme/app.git"]);
    let settings = fs::read_to_string(team.home.team_file()).unwrap();
    team.write("verger.toml", &settings.replace("[sandbox]\n", "[sandbox]\nsetup = \"make\"\n"));
    assert_has(team.run(&["new", "far", "--repo", "https://gitlab.example/a/b"]).stderr, "No token yet");
    let [near, far] = ["qa", "far"].map(|name| launch(&team, name));
    assert_eq!(
        [(near.git_token, near.setup.as_deref()), (far.git_token, far.setup.as_deref())],
        [(Some("GH_TOKEN"), Some("make")), (None, None)]
    );
    assert_eq!(team.run(&["new", "--team", "--repo", "https://github.com/acme/app"]).code, 73);

    team.env.push(("GH_TOKEN", "a-personal-one".into()));
    assert_has(team.ok(&["new", "helper", "--repo", "https://github.com/acme/app"]), "save another there");
    assert_eq!(launch(&team, "qa").secrets, near.secrets);

    let mut older = Team::new();
    older.agent("dev", "");
    older.env.push(("GH_TOKEN", "made-up-token".into()));
    let before = launch(&older, "dev");
    older.ok(&["new", "--team", "--repo", "https://github.com/acme/app"]);
    assert_eq!((launch(&older, "dev"), launch(&older, "qa").git_token), (before, Some("GH_TOKEN")));
    assert_eq!(
        [
            older.run(&["new", "x", "--repo", "no/such"]).code,
            older.run(&["new", "x", "--repo", "https://a:b@c/d"]).code
        ],
        [64, 64]
    );
}

#[test]
fn a_script_writes_as_outside_data_and_cannot_take_a_members_name() {
    let team = Team::new();
    team.agent("dev", "");
    team.ok(&["send", "dev", "The build failed.", "--from", "ci"]);
    let trace = team.json(&["trace", "1"]);
    assert_eq!([&trace["from"], &trace["voice"], &trace["owes"]], ["ci", "outside", "nothing"]);
    assert_eq!(
        [["--from", "Ada"], ["--from=ci", "--now"]]
            .map(|more| team.run(&[&["send", "dev", "x"][..], &more].concat()).code),
        [65, 64]
    );
}

#[test]
fn a_mistake_in_the_stores_address_does_not_show_its_password() {
    let team = Team::on_sqlite();
    for line in
        ["\"postgress://me:hush@db/team\"", "\"postgres://me:hush?hush@db/team\"", "\"postgres://db/team?password=hush"]
    {
        team.write("verger.toml", &format!("store = {line}"));
        let ran = team.run(&["status"]);
        assert!(ran.code == 78 && ran.stderr.contains("verger.toml:1") && !ran.stderr.contains("hush"), "{ran:?}");
    }
}

#[test]
fn the_report_has_the_latest_of_much_unread_mail_and_a_question_behind_many_sends() {
    let team = with_dev();
    team.ok(&["status"]);
    let dev = team.lease("dev");
    let draft = |to: &str, text: String, owes| Draft { to: to.to_owned(), text, owes: Some(owes), ..Draft::default() };
    dev.send(&draft("ada", "MARK-question".to_owned(), Owes::Reply)).unwrap();
    team.agent("qa", "");
    team.ok(&["inbox"]);
    let ada = team.open_store(Box::new(|_| None));
    for number in 1..=250 {
        ada.send(&draft("qa", "Work.".to_owned(), Owes::Reply)).unwrap();
        dev.send(&Draft { re: Some(MessageId(1)), ..draft("ada", format!("News {number}."), Owes::Nothing) }).unwrap();
    }
    assert_eq!(team.json(&["report"])["waiting_for_you"]["messages"][0]["text"], "MARK-question");
    assert_once_in_order(
        team.ok(&["report"]).split("\n\n").next().unwrap(),
        &["239 earlier ones", "News 239.", "News 250."],
    );
}

#[test]
fn an_instances_allowance_is_shown_and_cannot_be_raised() {
    let team = with_dev();
    team.agent("lead", "may.start = [\"dev\"]");
    team.ok(&["status"]);
    let lead = team.lease("lead");
    let config = team.home.load_agent(lead.me()).unwrap();
    lead.adopt(config.charter);
    let (instance, _) = lead.start_instance("dev", "Go.", Some(Usd(500_000)), config.budget).unwrap();
    assert_has(team.run(&["budget", instance.as_str(), "+10"]).stderr, "it came from the budget of lead");
    assert_eq!(team.json(&["budget", instance.as_str()])["today"][0]["limit_usd"], 0.5);
}
