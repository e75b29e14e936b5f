use std::assert_matches;
use std::fs;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use super::*;
use crate::event::Usd;
use crate::message::Name;

const AGENT: &str = "agents/dev/agent.toml";

fn load(files: &[(&str, &str)]) -> (TempDir, Result<AgentConfig, ConfigError>) {
    let root = tempfile::tempdir().unwrap();
    let home = Home::at(&root.path().join("my équipe"), root.path().to_owned());
    fs::create_dir_all(&home.state).unwrap();
    for (path, text) in [(AGENT, "")].iter().chain(files) {
        let path = home.config.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    (root, home.load_agent(&Name::agent("dev").unwrap()))
}

fn config(files: &[(&str, &str)]) -> AgentConfig {
    load(files).1.unwrap()
}

fn error(files: &[(&str, &str)]) -> String {
    let (root, loaded) = load(files);
    loaded.unwrap_err().to_string().replace(&format!("{}/my équipe/", root.path().display()), "")
}

#[test]
fn an_empty_file_gives_the_defaults() {
    let AgentConfig { launch, policy, api, budget, .. } = config(&[]);
    assert_eq!((launch.model.as_str(), launch.image.as_str()), ("sonnet", "localhost/verger-agent"));
    assert_eq!(launch.tools.join(" "), "Bash Read Edit Write Glob Grep Agent Skill TaskStop");
    assert_eq!((policy.sleep_after, policy.resume), (Some(Duration::from_secs(300)), true));
    assert_eq!((policy.nudge.after, policy.nudge.after_tool_calls), (Some(Duration::from_secs(900)), Some(40)));
    assert_eq!((api.base_url.as_str(), api.server_tools), ("https://api.anthropic.com", false));
    assert_eq!((budget.daily, launch.limits.memory_bytes), (Usd(20_000_000), 4 << 30));
}

#[test]
fn the_teams_file_gives_defaults_and_paths_start_at_the_file_that_names_them() {
    let team =
        "model = \"opus\"\napi.key_file = \"keys/é k\"\nsandbox.env = { A = \"1\", B = \"1\" }\nsession.resume = false";
    let own = "model = \"haiku\"\n[sandbox]\nenv = { B = \"2\" }\nworkspace = \"my work\"\nmounts = [\"~/docs:/docs\"]";
    let (root, loaded) = load(&[("verger.toml", team), (AGENT, own), ("agents/dev/my work/x", ""), ("../docs/x", "")]);
    let AgentConfig { launch, policy, api, .. } = loaded.unwrap();
    assert_eq!((launch.model.as_str(), policy.resume), ("haiku", false));
    assert_eq!(launch.env.values().cloned().collect::<String>(), "12");
    assert_eq!(api.key_file, root.path().join("my équipe/keys/é k"));
    assert_eq!(launch.workspace, Some(root.path().join("my équipe/agents/dev/my work")));
    assert_eq!(launch.mounts, [Mount { source: root.path().join("docs"), target: "/docs".into(), writable: false }]);
}

#[test]
fn files_saved_on_windows_read_like_clean_ones() {
    let habit = "[[habit]]\nname = \"café\"\ntool_patterns = [\"Bash\"]\nreminder = \"\"\"\nUn\ndeux\n\"\"\"\n";
    let files = [
        (AGENT, "# é\n[session]\nsleep_after = \"1h 30m\"\n"),
        ("agents/dev/role.md", "Rôle\nB\n"),
        ("habits/h.toml", habit),
    ];
    let windows = files.map(|(_, text)| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let (clean, saved) = (config(&files), config(&[0, 1, 2].map(|file| (files[file].0, windows[file].as_str()))));
    assert_eq!((&clean.launch, &clean.policy), (&saved.launch, &saved.policy));
    assert_eq!(saved.policy.sleep_after, Some(Duration::from_secs(5_400)));
    assert_eq!(saved.policy.habits.all()[0].reminder, "Un\ndeux");
}

#[test]
fn an_unknown_key_is_shown_in_its_place_with_the_nearest_valid_one() {
    assert_eq!(
        error(&[(AGENT, "# é\n[session]\ncycle_att = \"50%\"\n")]),
        "error: unknown key `cycle_att`\n --> agents/dev/agent.toml:3:1\n  |\n3 | cycle_att = \"50%\"\n  | ^^^^^^^^^\n  |\n  \
         = help: did you mean `cycle_at`? The keys here are cycle_at, sleep_after, stall_after, resume"
    );
}

#[test]
fn each_bad_value_is_explained_at_its_line() {
    for (line, expected) in [
        ("session.sleep_after = 300", "a duration such as"),
        ("session.sleep_after = \"-5m\"", "a duration such as"),
        ("session.cycle_at = 75", "at least 1000 tokens"),
        ("session.cycle_at = \"100%\"", "\"95%\""),
        ("session.stall_after = \"0s\"", "count as stalled"),
        ("nudge.after_tool_calls = 0", "above zero"),
        ("nudge.tool_patterns = [\"Bash(x\"]", "must end with the `)`"),
        ("api.base_url = \"example.com\"", "http:// or https://"),
        ("budget.daily_usd = nan", "an amount of dollars"),
        ("budget.team_daily_usd = 5", "the whole team's"),
        ("tools = [\"Bash, Read\"]", "one name"),
        ("sandbox.memory = \"lots\"", "4GiB"),
        ("sandbox.mounts = [\"~\"]", "a free absolute path inside"),
        ("sandbox.workspace = \"nowhere\"", "No such file"),
        ("sandbox.workspace = \"~\"", "the model key"),
        ("sandbox.workspace = \".\"", "verger's configuration"),
        ("sandbox.mounts = [\"../../state:/s\"]", "verger's state"),
        ("model = “opus”", "error"),
    ] {
        let error = error(&[(AGENT, &format!("\n{line}\n"))]);
        assert!(error.contains(expected) && error.contains("agent.toml:2:"), "{line}\n{error}");
    }
}

#[test]
fn a_share_that_another_agent_could_replace_with_a_link_is_refused() {
    let with_mount =
        |mount| [("../app/docs/x", ""), ("agents/qa/agent.toml", "sandbox.workspace = \"~/app\""), (AGENT, mount)];
    assert!(error(&with_mount("sandbox.mounts = [\"~/app/docs:/docs\"]")).contains("could replace it with a link"));
    assert_eq!(config(&with_mount("sandbox.mounts = [\"~/app:/repo\"]")).launch.mounts.len(), 1);
}

#[test]
fn no_agent_is_shown_another_agents_key_or_secret_or_what_its_image_is_built_from() {
    let qa = "api.key_file = \"~/keys/qa\"\nsandbox.secrets.T = \"~/secrets/t\"";
    for (shared, exposed) in
        [("~/keys", "the model key"), ("~/secrets", "the file of a secret"), ("../qa/build", "configuration")]
    {
        let own = format!("sandbox.mounts = [\"{shared}:/x\"]");
        let files = [
            ("agents/qa/agent.toml", qa),
            ("../keys/qa", "k"),
            ("../secrets/t", "t"),
            ("agents/qa/build/x", ""),
            (AGENT, &own),
        ];
        assert!(error(&files).contains(exposed), "{shared}");
    }
    assert!(error(&[("api-key", "k"), (AGENT, "sandbox.secrets.K = \"../../api-key\"")]).contains("the model key"));
    let in_workspace = "[sandbox]\nworkspace = \"~/app\"\nsecrets.T = \"~/app/t\"";
    assert!(error(&[("../app/t", "t"), (AGENT, in_workspace)]).contains("the file of a secret"));
}

#[test]
fn a_link_that_passes_through_what_an_agent_can_write_is_refused_even_if_it_dangles() {
    for (link, via) in
        [("agents/qa/role.md", "app/ROLE.md"), ("agents/dev/role.md", "app/x"), ("agents/dev/skills", "app/skills")]
    {
        let (root, _) = load(&[
            ("../app/x", ""),
            ("../private/one/x", ""),
            ("agents/qa/agent.toml", ""),
            (AGENT, "sandbox.workspace = \"~/app\""),
        ]);
        let home = Home::at(&root.path().join("my équipe"), root.path().to_owned());
        std::os::unix::fs::symlink(root.path().join(via), home.config.join(link)).unwrap();
        std::os::unix::fs::symlink(root.path().join("private"), root.path().join("app/skills")).unwrap();
        let refusal = home.load_agent(&Name::agent("dev").unwrap()).unwrap_err().summary;
        assert!(refusal.contains("verger's configuration") || refusal.contains("could replace it"), "{refusal}");
    }
}

#[test]
fn a_key_or_secret_in_another_agents_share_or_in_a_servers_arguments_is_refused() {
    let qa = ("agents/qa/agent.toml", "sandbox.mounts = [\"~/docs:/docs\"]");
    for own in ["api.key_file = \"~/docs/k\"", "sandbox.secrets.K = \"~/docs/k\""] {
        assert!(error(&[qa, ("../docs/k", "k"), (AGENT, own)]).contains("which is shared with an agent"));
    }
    let own = "sandbox.secrets.T = \"t\"\nmcp.a.command = [\"a\", \"--token=${T}\"]";
    assert!(error(&[("agents/dev/t", "t"), (AGENT, own)]).contains("in the server's arguments"));
}

#[test]
fn a_server_on_a_forwarded_port_does_not_open_the_hosts_own() {
    let own = "network.forward.3000 = \"mcp.lan:80\"\nmcp.a.url = \"http://127.0.0.1:3000/mcp\"";
    assert_eq!(config(&[(AGENT, own)]).policy.network.grant(&"127.0.0.1:3000".to_owned().try_into().unwrap()), None);
}

#[test]
fn a_secret_written_in_place_of_its_path_is_not_repeated() {
    let report = error(&[(AGENT, "sandbox.secrets.GH_TOKEN = \"made-up-token\"")]);
    assert!(report.contains("the secret GH_TOKEN") && !report.contains("made-up-token"), "{report}");
    assert!(error(&[("agents/dev/t", "\n"), (AGENT, "sandbox.secrets.T = \"t\"")]).contains("does not hold a secret"));
}

#[test]
fn mistakes_in_the_network_and_in_servers_are_named_with_their_line() {
    for (line, cause) in [
        ("network.allow = [\"https://github.com/\"]", "no scheme or path"),
        ("network.forward = { 4820 = \"a:1\" }", "verger's own"),
        ("network.forward = { 5432 = \"db\" }", "a host and a port"),
        ("mcp.verger.command = [\"x\"]", "other than `verger`"),
        ("mcp.a = { command = [\"x\"], url = \"http://a\" }", "either a command or a URL"),
        ("mcp.a.url = \"ftp://a\"", "http:// or https://"),
        ("mcp.a.args = [\"x\"]", "unknown key `args`"),
    ] {
        let report = error(&[(AGENT, &format!("\n{line}"))]);
        assert!(report.contains(cause) && report.contains("agent.toml:2"), "{report}");
    }
    assert!(error(&[("settings.json", "{,}")]).contains("settings.json: key must be a string at line 1"));
}

#[test]
fn mistakes_in_a_schedule_are_named() {
    for (when, cause) in [
        ("", "either `cron`"),
        ("every = \"0s\"", "1s or more"),
        ("cron = \"9am\"", "minute, hour"),
        ("cron = \"0 0 30 2 *\"", "never comes due"),
        ("cron = \"0 9 * * *\"\ntimezone = \"Mars\"", "no time zone `Mars`"),
    ] {
        let report = error(&[(AGENT, &format!("[[schedule]]\ntext = \"x\"\n{when}"))]);
        assert!(report.contains(cause) && report.contains("agent.toml:1"), "{report}");
    }
}

#[test]
fn durations_take_days_and_off_turns_the_whole_nudge_off() {
    let policy = config(&[(AGENT, "session.sleep_after = \"2d\"\nnudge.after = \"off\"")]).policy;
    assert_eq!(policy.sleep_after, Some(Duration::from_secs(172_800)));
    assert_eq!((policy.nudge.after, policy.nudge.after_tool_calls), (None, None));
}

#[test]
fn an_agents_habit_replaces_the_teams_and_twins_in_one_folder_are_refused() {
    let habit =
        |reminder: &str| format!("[[habit]]\nname = \"a\"\ntool_patterns = [\"Bash\"]\nreminder = {reminder:?}");
    let (team, own) = (habit("team"), habit("own"));
    let files = [
        ("habits/a.toml", &*team),
        ("agents/dev/habits/b.toml", &own),
        ("habits/.#a.toml", "?"),
        ("habits/a.toml~", "?"),
    ];
    let habits = config(&files).policy.habits;
    assert_eq!(habits.all().iter().map(|habit| habit.reminder.as_str()).collect::<Vec<_>>(), ["own"]);
    assert!(error(&[("habits/a.toml", &team), ("habits/b.toml", &own)]).contains("two habits named `a`"));
    assert!(error(&[("habits/a.toml", &habit(&"x".repeat(2_001)))]).contains("1 to 2000 bytes"));
    assert!(error(&[("habits/a.toml", &"#".repeat((1 << 20) + 1))]).contains("larger than the limit of 1 MiB"));
}

#[test]
fn prices_can_be_overridden_and_an_unknown_model_costs_the_dearest() {
    let prices = config(&[(
        "verger.toml",
        "[prices]\nlocal = { input = 0, output = 0 }\nclaude-opus-5 = { input = 1, output = 2 }",
    )])
    .prices;
    let rates = |model| (f64::from(prices.of(model).input), f64::from(prices.of(model).output));
    assert_eq!(
        ["local", "claude-opus-5", "claude-sonnet-4-5-20250929"].map(rates),
        [(0.0, 0.0), (1.0, 2.0), (3.0, 15.0)]
    );
    assert_eq!(rates("claude-sonnet-5-9"), (10.0, 50.0));
}

#[test]
fn a_key_is_read_as_people_save_it_and_is_never_shown() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\u{feff}made-up \r\n").unwrap();
    let key = ApiKey::read(file.path()).unwrap();
    assert_eq!((key.reveal(), format!("{key:?}").as_str()), ("made-up", "ApiKey(…)"));
    assert_matches!(ApiKey::parse("export KEY=x", "here"), Err(KeyError::Malformed(_)));
    assert_matches!(ApiKey::parse("sk-ant-oat01-x", "here"), Err(KeyError::Subscription(_)));
    assert_matches!(ApiKey::read(Path::new("/no/such/file")), Err(KeyError::Missing(_)));
}

#[test]
fn gh_gets_the_token_for_its_own_server_and_never_another_servers() {
    let names = |team: &str, own: &str| {
        let secrets = config(&[("verger.toml", team), (AGENT, own), ("token", "made-up")]).launch.secrets;
        crate::message::joined(secrets.0.keys(), " ")
    };
    let company = "sandbox = { repo = 'https://ghe.example/a/b', secrets.GH_TOKEN = 'token' }";
    assert_eq!(names(company, ""), "GH_ENTERPRISE_TOKEN GH_TOKEN");
    assert_eq!(names(company, "sandbox.repo = 'https://github.com/a/b'"), "");
    assert_eq!(names("sandbox.secrets.GIT_TOKEN = 'token'", ""), "GH_TOKEN GIT_TOKEN");
}

#[test]
fn a_link_to_something_that_has_moved_is_not_taken_for_empty() {
    for link in ["verger.toml", "habits", "agents/dev/role.md", "agents/dev/habits/mine.toml"] {
        let (root, _) = load(&[("agents/dev/habits/other.toml", "")]);
        let home = Home::at(&root.path().join("my équipe"), root.path().to_owned());
        std::os::unix::fs::symlink("moved", home.config.join(link)).unwrap();
        let error = home.load_agent(&Name::agent("dev").unwrap()).unwrap_err().to_string();
        assert!(error.contains(link) && error.contains("a link to moved"), "{error}");
    }
}
