//! What each agent is given: secrets, MCP servers, skills, an image, a shell.

use std::fs::{self, File};
use std::io::{Read, Write};

use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};
use verger::scripted::{Reply, Request};

use crate::support::*;

fn tool_names(request: &Request) -> String {
    request.json()["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| format!("{} ", tool["name"].as_str().unwrap()))
        .collect()
}

#[test]
#[ignore = "needs scripts/test"]
fn a_secret_reaches_the_agent_and_nothing_that_verger_keeps_or_shows() {
    let team = Team::new();
    team.write("token", "\u{feff}hush-1234-hush\r\n");
    team.write("odd", "it's \"$(odd)\" \\n é\nsecond `line`\n");
    team.agent("dev", "sandbox.secrets = { TOKEN = \"../../token\", ODD = \"../../odd\" }");
    team.ok(&["start", "dev"]);
    let sender = team.spawn(&["send", "dev", "Work.", "--wait"]);
    let used = team.step(&team.request(), Reply::bash("echo \"[$TOKEN] [$ODD]\"; curl -s $TOKEN.invalid; false"));
    assert_has(used.news(), "[hush-1234-hush] [it's \"$(odd)\" \\n é\nsecond `line`]");
    let arguments = team.program("sh").args(["-c", "cat /proc/[0-9]*/cmdline"]).output().unwrap().stdout;
    assert_lacks(String::from_utf8_lossy(&arguments), "hush-1234");
    assert_lacks(podman(&["inspect", &team.container("dev")]).stdout, "hush-1234");

    let leaks = Reply::text("It is hush-1234-hush.")
        .and_bash("echo hush-1234-hush; false")
        .and_tool("mcp__verger__remember", json!({ "text": "hush-1234-hush" }))
        .and_tool("mcp__verger__handoff", json!({ "note": "hush-1234-hush" }));
    team.step(&used, leaks).reply(Reply::text("Done with hush-1234-hush."));
    assert_eq!(finish(sender).stdout, "Done with [secret TOKEN].\n");
    assert_has(team.ok(&["logs", "dev"]), "echo [secret TOKEN]; false");
    let mut search = team.program("grep");
    search.args(["-rlD", "skip", "--exclude-dir=transcripts", "hush-1234"]).arg(&team.home.state);
    assert_eq!(Ran::from(search.output().unwrap()).stdout, "");

    team.edit("token", "rotated-5678");
    assert_has(team.inside("echo $TOKEN"), "rotated-5678");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_published_memory_server_works_and_the_nudge_watches_its_tools() {
    let team = Team::running(&format!(
        "{TEST_IMAGE}\ntools = [\"Bash\"]\nmodel = \"claude-opus-4-5\"\n\
         [nudge]\ntool_patterns = [\"mcp__memory__*\"]\nafter_tool_calls = 2\n\
         [mcp.memory]\ncommand = [\"mcp-server-memory\"]\nenv = {{ MEMORY_FILE_PATH = \"/home/agent/graph.jsonl\" }}"
    ));
    let first = team.ask("Work.");
    assert_eq!(first.json()["model"], "claude-opus-4-5");
    assert_has(tool_names(&first), "mcp__memory__create_entities");
    assert_lacks(tool_names(&first), "Edit");
    let entity = json!({ "entities": [{ "name": "MARK-kept", "entityType": "fact", "observations": [] }] });
    let mut request = first;
    for reply in [Reply::bash("true"), Reply::tool("mcp__memory__create_entities", entity), Reply::bash("true")] {
        request = team.step(&request, reply);
        assert_lacks(request.news(), "your memory");
    }
    request = team.step(&request, Reply::bash("true"));
    assert_has(request.news(), "You have not used your memory (mcp__memory__*)");

    request = team.step(&request, Reply::verger("handoff", json!({ "note": "A note." })));
    assert_has(team.step(&request, Reply::tool("mcp__memory__read_graph", json!({}))).news(), "MARK-kept");
    assert_eq!(team.status()["failed_servers"], json!({}));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_server_that_does_not_start_or_is_lost_shows_in_status() {
    let once = "test ! -e /tmp/ran && echo $$ >/tmp/ran && exec mcp-server-memory";
    let team = Team::running(&format!(
        "{TEST_IMAGE}\nmcp.gone.command = [\"no-such-program\"]\nmcp.once.command = [\"sh\", \"-c\", {once:?}]\n\
         session.sleep_after = \"0s\"\n[nudge]\ntool_patterns = [\"mcp__gone__*\"]\nafter_tool_calls = 1"
    ));
    let killed = team.step(&team.ask("Work."), Reply::bash("kill -9 $(cat /tmp/ran); sleep 0.3"));
    assert_has(
        team.await_status(|status| status["failed_servers"] != json!({}))["failed_servers"]["gone"].to_string(),
        "not found",
    );
    let lost = team.step(&killed, Reply::tool("mcp__once__read_graph", json!({})));
    assert_lacks(lost.conversation(), "not used your memory");
    team.end_turn(&lost);
    team.await_state("asleep");
    assert_has(team.ok(&["status"]), "MCP server once failed: it ended");

    team.ask("Again.");
    team.await_status(|status| status["failed_servers"].as_object().unwrap().keys().eq(["gone"]));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_server_at_a_url_is_reached_with_a_secret_in_its_header() {
    let server = web::serve(|asked, client| {
        let rpc: Value = serde_json::from_slice(&asked.body).unwrap_or_default();
        let result = match rpc["method"].as_str() {
            _ if asked.headers["authorization"] != "Bearer hush-1234" => return web::respond(client, 403, "", b""),
            Some("initialize") => json!({
                "protocolVersion": rpc["params"]["protocolVersion"],
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "far", "version": "1" },
            }),
            Some("tools/list") => json!({ "tools": [{ "name": "ping", "inputSchema": { "type": "object" } }] }),
            Some("tools/call") => json!({ "content": [{ "type": "text", "text": "MARK-pong" }] }),
            _ => {
                return web::respond(
                    client,
                    if rpc["id"].is_null() && asked.method == "POST" { 202 } else { 405 },
                    "",
                    b"",
                );
            }
        };
        let answer = json!({ "jsonrpc": "2.0", "id": rpc["id"], "result": result }).to_string();
        web::respond(client, 200, "content-type: application/json\r\n", answer.as_bytes());
    });
    let team = Team::new();
    team.write("agents/dev/token", "hush-1234");
    let mcp = format!("url = \"http://{server}/mcp\"\nheaders = {{ Authorization = \"Bearer ${{TOKEN}}\" }}");
    team.agent("dev", &format!("sandbox.secrets.TOKEN = \"token\"\n[mcp.far]\n{mcp}"));
    team.ok(&["start", "dev"]);
    assert_has(team.step(&team.ask("Work."), Reply::tool("mcp__far__ping", json!({}))).news(), "MARK-pong");
}

#[test]
#[ignore = "needs scripts/test"]
fn the_workspaces_memory_and_skills_load_with_the_agents_and_the_teams() {
    let team = Team::new();
    let skill = |name: &str| format!("---\nname: {name}\ndescription: MARK-about-{name}\n---\nMARK-body-{name}\n");
    team.write("skills/shared/SKILL.md", &skill("shared"));
    team.write("agents/dev/skills/own/SKILL.md", &skill("own"));
    team.write("state/agents/dev/workspace/.claude/skills/project/SKILL.md", &skill("project"));
    team.write("state/agents/dev/workspace/CLAUDE.md", "MARK-house-rules");
    team.write("agents/dev/settings.json", "\u{feff}{\"permissions\": {\"deny\": [\"Bash(rm *)\"]}}\r\n");
    team.agent("dev", "");
    team.ok(&["start", "dev"]);
    let first = team.ask("Work.");
    for mark in ["MARK-house-rules", "MARK-about-shared", "MARK-about-own", "MARK-about-project"] {
        assert_has(first.conversation(), mark);
    }
    let used = team.step(&first, Reply::tool("Skill", json!({ "skill": "own" })).and_bash("rm CLAUDE.md"));
    assert_has(used.news(), "MARK-body-own");
    assert_has(used.news(), "has been denied");
    team.end_turn(&used);

    let late = team.scratch.path().join("late");
    fs::create_dir(&late).unwrap();
    fs::write(late.join("SKILL.md"), skill("late")).unwrap();
    std::os::unix::fs::symlink(late, team.home.config.join("skills/late")).unwrap();
    team.await_state("asleep");
    assert_has(
        team.step(&team.ask("More."), Reply::tool("Skill", json!({ "skill": "late" }))).news(),
        "MARK-body-late",
    );
}

#[test]
#[ignore = "needs scripts/test"]
fn containerfiles_extend_the_image_and_are_built_again_when_they_change() {
    let team = Team::new();
    team.write("Containerfile", "RUN echo team nets=$(ls /sys/class/net | wc -l) >/team\r\n");
    team.write("agents/dev/Containerfile", "\u{feff}COPY deep/note /own\n");
    team.write("agents/dev/build/deep/note", "MARK-one\n");
    team.agent("dev", "");
    assert_has(team.run(&["start", "dev"]).stderr, "COPY deep/note /own");
    let nets = fs::read_dir("/sys/class/net").unwrap().count();
    assert_has(team.inside("cat /team /own"), &format!("team nets={nets}\nMARK-one"));
    assert_eq!(team.run(&["restart", "dev"]).stderr, "");

    team.edit("agents/dev/build/deep/note", "MARK-two\n");
    assert_has(team.inside("cat /own"), "MARK-two");

    team.edit("agents/dev/Containerfile", "RUN sleep 70\n");
    assert_has(team.await_state("waiting")["detail"].to_string(), "building");
    team.edit("agents/dev/Containerfile", "RUN echo MARK-broken; false\n");
    team.send("Kept.");
    let status = team.await_status(|status| status["detail"].to_string().contains("cannot build"));
    assert_eq!((&status["reason"], &status["queued"]), (&json!("image"), &json!(1)));
    assert_has(status["detail"].to_string(), "agents/dev/Containerfile");
    assert_has(status["detail"].to_string(), "(after: MARK-broken)");

    team.edit("agents/dev/Containerfile", "FROM localhost/verger-agent\nRUN touch /mended\n");
    assert_has(
        team.step(&team.request(), Reply::bash("ls /mended /team")).news(),
        "'/team': No such file or directory\n/mended",
    );
    team.ok(&["stop", "dev"]);
    let image = team.home.image_name(&verger::message::Name::agent("dev").unwrap());
    assert_eq!(podman(&["rmi", &image, &format!("{image}.team")]).code, 0);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_shell_is_a_terminal_in_the_agents_sandbox_and_wakes_nobody() {
    let team = Team::new();
    team.write("agents/dev/token", "hush-1234");
    team.write("state/agents/dev/home/.bashrc", "touch /workspace/rc-ran");
    team.agent("dev", "sandbox.secrets.TOKEN = \"token\"");
    team.ok(&["start", "dev"]);
    let ran =
        team.run(&["shell", "dev", "sh", "-c", "echo $TOKEN $PWD $(ls /sys/class/net); curl -s x.invalid >&2; exit 3"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (3, "hush-1234 /workspace lo\n"));
    assert_has(ran.stderr, "x.invalid:80 is not in network.allow");

    let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&keyboard).unwrap();
    let terminal =
        pty::ioctl_tiocgptpeer(&keyboard, OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    let shell = team.command(&["shell", "dev"]).stdin(terminal.try_clone().unwrap()).stdout(terminal).spawn().unwrap();
    let mut keyboard = File::from(keyboard);
    keyboard.read_exact(&mut [0]).unwrap();
    keyboard.write_all(b"tty >made; exit\n").unwrap();
    assert_eq!(finish(shell).code, 0);
    assert_has(fs::read_to_string(team.workspace("dev").join("made")).unwrap(), "/dev/pts/");
    assert!(!team.workspace("dev").join("rc-ran").exists());

    let mut doomed = team.spawn(&["shell", "dev", "sh", "-c", "touch held; sleep 600"]);
    crate::await_held(&team);
    doomed.kill().unwrap();
    doomed.wait().unwrap();
    eventually(|| {
        (!podman(&["ps", "--all", "--format={{.Names}}"]).stdout.contains(&team.container("dev"))).then_some(())
    });
    assert_eq!(team.history("woke").len(), 0);
}
