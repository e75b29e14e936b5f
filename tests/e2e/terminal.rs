//! `chat` and `top`, in a real terminal.

use serde_json::json;
use verger::scripted::Reply;

use crate::support::postgres::Postgres;
use crate::support::terminal::Terminal;
use crate::support::*;
use crate::{HELD, HOSTILE, await_held, release};

#[track_caller]
fn assert_unharmed(terminal: &Terminal) {
    assert_has(terminal.all(), "\\u001b[2J");
    assert!(terminal.all().lines().all(|line| !line.starts_with("#99")));
    assert_lacks(terminal.tmux(&["display", "-p", "#{pane_title}"]), "TITLE");
    assert_eq!(terminal.tmux(&["list-buffers"]), "");
}

#[test]
#[ignore = "needs scripts/test"]
fn chat_edits_lines_shows_the_work_interrupts_and_leaves_the_agent_at_it() {
    let team = Team::running("");
    let chat = Terminal::running(&team, &["chat", "dev"]);
    chat.await_text("dev>");
    chat.press(&["-l", "the tests"]);
    chat.press(&["C-a"]);
    chat.enter("Run ");
    let asked = team.request();
    assert_has(asked.news(), "\nRun the tests\n");
    chat.press(&["-l", "Half typed"]);
    let result = team.step(&asked, Reply::bash("echo MARK-tool"));
    assert!(chat.await_text("Bash echo MARK-tool").trim_end().ends_with("dev> Half typed"));
    result.reply(Reply::text(HOSTILE));
    chat.await_text("MARK-hostile");
    eventually(|| (team.json(&["inbox", "--last", "1"])[0]["unread"] == false).then_some(()));
    assert_unharmed(&chat);
    assert_once_in_order(chat.all(), &["Run the tests", "MARK-tool", "MARK-hostile"]);

    chat.press(&["C-c", "Up", "Enter"]);
    let again = team.request();
    assert_has(again.news(), "\nRun the tests\n");
    again.reply(Reply::bash("sleep 600"));
    chat.await_text("sleep 600");
    chat.press(&["C-r", "R"]);
    chat.await_text("reverse-i-search");
    chat.press(&["Escape"]);
    eventually(|| chat.screen().trim_end().ends_with("dev>").then_some(()));
    assert_eq!(team.status()["tool"], "Bash sleep 600");
    chat.press(&["Escape"]);
    chat.await_text("ada stops the work in hand");

    chat.paste("One\nTwo");
    chat.press(&["Enter"]);
    let pasted = team.request();
    assert_has(pasted.news(), "\nOne\nTwo\n");
    pasted.reply(Reply::bash(HELD));
    await_held(&team);
    chat.press(&["C-d"]);
    chat.await_text("exit 0  echo");
    release(&team);
    team.request().reply(Reply::text("MARK-afterwards"));

    let later = Terminal::running(&team, &["chat", "dev"]);
    later.await_text("MARK-afterwards");
    later.await_text("dev>");
    later.press(&["Up"]);
    later.await_text("dev> One");
    later.press(&["Enter"]);
    team.request().reply(Reply::text(&format!("Long.\nMARK-start {}MARK-end", "word ".repeat(1_000))));
    later.await_text("MARK-end");
    assert_once_in_order(later.all(), &["MARK-start", "MARK-end"]);
    later.enter("Go on.");
    let before_a_call = format!("Long.\n{}MARK-middle {}", "word ".repeat(700), "word ".repeat(300));
    team.request().reply(Reply::text(&before_a_call).and_bash("true"));
    later.await_text("Bash true");
    assert_has(later.all(), "MARK-middle");
}

#[test]
#[ignore = "needs scripts/test"]
fn chat_in_a_channel_shows_its_members_work_and_why_one_is_quiet() {
    let team = Team::of(&[("dev", ""), ("qa", "")]);
    let chat = Terminal::running(&team, &["chat", "#team"]);
    chat.await_text("#team>");
    chat.enter("@nobody Hello");
    chat.await_text("Not sent");
    chat.enter("@qa Report");
    team.call_and_rest(
        "qa",
        &team.request_of("qa"),
        "send",
        json!({ "to": "#team", "text": "MARK-post", "urgency": "later" }),
    );
    assert_has(chat.await_text("says     Done."), "qa in #team");
    assert!(team.kill(Victim::Daemon));
    chat.await_text("dev is stopped: its daemon was killed");
}

#[test]
#[ignore = "needs scripts/test"]
fn top_shows_a_hundred_agents_in_eighty_by_twenty_four_and_steers_one() {
    let team = Team::running("approve = [\"Bash(touch*)\"]\nbudget.daily_usd = 5");
    (0..99).for_each(|number| drop(team.write(&format!("agents/agent{number}/agent.toml"), "")));
    let top = Terminal::running(&team, &["top"]);
    assert_has(top.await_text("1 of 100"), "1 asleep, 99 stopped");
    top.press(&["End"]);
    top.await_text("`verger start agent98` starts it");
    top.press(&["/"]);
    top.enter("de");
    top.await_text("1 of 1 with `de`");

    top.press(&["s"]);
    top.enter("MARK-sent");
    let asked = team.request();
    assert_has(asked.news(), "MARK-sent");
    top.await_text("Sent to dev");
    let command = format!("# {}\n{}", "東京".repeat(40), HELD.replace("touch held", ": >held"));
    team.step(&asked, Reply::bash("true")).reply(Reply::bash(&command).context(150_000));
    let working = top.await_text("Bash # 東京");
    let row = working.lines().find(|line| line.starts_with("dev ")).unwrap();
    assert_once_in_order(row, &["working", "━━━·· 150k", "/5 "]);
    top.press(&["Enter"]);
    top.await_text("Bash true");
    release(&team);
    team.request().reply(Reply::verger("handoff", json!({ "note": "Go on.", "unfinished": true })));
    team.request().reply(Reply::text(HOSTILE));
    top.await_text("MARK-hostile");
    assert_unharmed(&top);

    // What is pasted is no command, and what has not been seen is not approved.
    let long = format!("touch approved # {}MARK-end", "x ".repeat(1_500));
    team.ask("Go on.").reply(Reply::bash(&long));
    top.await_text("1 to approve");
    top.paste("ayxyq");
    top.press(&["a"]);
    assert_has(top.await_text("more lines below"), "touch approved");
    top.press(&["y"]);
    top.await_text("Scroll to its end first");
    top.press(&["End"]);
    top.await_text("MARK-end");
    top.press(&["y"]);
    team.step(&team.request(), Reply::bash(&long)).reply(Reply::bash("touch rejected"));
    assert!(team.workspace("dev").join("approved").exists());
    eventually(|| (team.json(&["approve"])[0]["id"] == 2).then_some(()));
    top.await_text("call 2 is put to you");
    top.press(&["a", "n"]);
    top.enter("MARK-why");
    let rejected = team.request();
    assert_has(rejected.news(), "MARK-why");
    team.end_turn(&rejected);
    top.await_text("is rejected");

    top.press(&["c", "y"]);
    team.request().reply(Reply::verger("handoff", json!({ "note": "Nothing.", "unfinished": false })));
    top.await_text("in session 3");
    top.press(&["x", "y"]);
    top.await_text("dev is stopped");
    top.await_text("dev stopped");
    top.press(&["x", "y"]);
    team.await_state("asleep");
    top.press(&["q"]);
    top.await_text("exit 0  echo");
}

#[test]
#[ignore = "needs scripts/test"]
fn chat_shows_a_message_that_commits_after_a_later_one_and_lets_go_of_a_member_that_leaves() {
    let team = Team::new();
    ["dev", "qa"].iter().for_each(|agent| team.agent(agent, ""));
    team.ok(&["channel", "create", "pair", "dev", "qa"]);
    let chat = Terminal::running(&team, &["chat", "#pair"]);
    chat.await_text("qa is stopped");
    for (id, text) in [(20, "MARK-overtaking"), (10, "MARK-overtaken")] {
        team.run_sql(&format!(
            "INSERT INTO messages (id, sender, voice, address, place, post, sent_at, text)
             VALUES ({id}, 'dev', 'agent', '#pair', '#pair', {id}, 1, '{text}')"
        ));
        team.ok(&["budget", "dev", "+1"]);
        chat.await_text(text);
    }

    team.ok(&["channel", "leave", "pair", "qa"]);
    team.ok(&["start", "--all"]);
    for agent in ["qa", "dev"] {
        team.ok(&["send", agent, "Work."]);
        team.request_of(agent).reply(Reply::bash(&format!("echo MARK-{agent}")));
        team.request_of(agent).reply(Reply::text("Done."));
    }
    chat.await_text("echo MARK-dev");
    assert_lacks(chat.all(), "MARK-qa");
    assert_once_in_order(chat.all(), &["MARK-overtaking", "MARK-overtaken"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn top_says_that_the_store_is_away_keeps_its_keys_and_catches_up() {
    let server = Postgres::with("fsync = off", "host all all all scram-sha-256");
    let team = Team::on_postgres(server.database());
    ["dev", "qa"].iter().for_each(|agent| team.agent(agent, ""));
    let top = Terminal::running(&team, &["top"]);
    top.await_text("1 of 2");
    server.crash();
    top.await_text("Out of date");
    top.press(&["End"]);
    top.await_text("2 of 2");
    server.resume();
    team.agent("ops", "");
    assert_lacks(top.await_text("3 stopped"), "Out of date");
}

#[test]
#[ignore = "needs scripts/test"]
fn no_color_takes_the_colour_from_a_terminal() {
    let mut team = Team::new();
    team.agent("dev", "");
    team.send("Hello.");
    for (setting, is_coloured) in [("", true), ("1", false)] {
        team.env.push(("NO_COLOR", setting.into()));
        for (command, shown) in
            [(&["top"][..], "needing attention"), (&["chat", "dev"], "is stopped"), (&["trace", "9"], "error")]
        {
            let terminal = Terminal::running(&team, command);
            terminal.await_text(shown);
            let screen = terminal.tmux(&["capture-pane", "-pe"]);
            assert_eq!(
                ["[31m", "[33m", "[38;5;"].iter().any(|colour| screen.contains(colour)),
                is_coloured,
                "{screen:?}"
            );
        }
    }
}
