//! `verger web`, in a real Chromium.

use serde_json::json;
use verger::scripted::Reply;

use crate::support::browser::{Browser, CONTROL, ENTER, Site, TAB};
use crate::support::*;
use crate::{HELD, HOSTILE, release};

const PAGES: [&str; 8] =
    ["/", "/agents/dev", "/talk", "/talk?in=%23team", "/tasks", "/tasks/1", "/decisions", "/spend"];

/// `dev` has worked through three sessions, written hostile text wherever it can, and waits for an approval.
fn busy_team() -> Team {
    let team = Team::new();
    team.configure("board = true\nbudget.team_daily_usd = 50");
    team.agent("dev", "approve = [\"Bash(git push*)\"]\nsession.cycle_at = 100000\nnudge.after_tool_calls = 3");
    team.write(
        "habits/all.toml",
        "[[habit]]\nname = \"look\"\ntool_patterns = [\"Bash(true)\"]\nreminder = \"MARK-habit\"",
    );
    team.agent("qa", "");
    team.ok(&["start", "dev"]);
    team.ok(&["task", "add", "Ship <b>the</b> export", "--to", "dev", "-d", HOSTILE]);
    let mut request = team.request();
    for _ in 0..2 {
        for tokens in [20_000, 45_000, 70_000, 105_000] {
            request = team.step(&request, Reply::bash("true").context(tokens));
        }
        request = team.step(
            &request,
            Reply::verger("handoff", json!({ "note": "MARK-handoff", "unfinished": true })).context(106_000),
        );
    }
    let part = |title: &str, after: &[i64]| {
        ("task", json!({ "action": "add", "title": title, "to": "qa", "parent": 1, "after": after }))
    };
    let calls = [
        part("Design", &[]),
        part("Build <script>window.ran = 1</script>", &[2]),
        part("Test plan", &[2]),
        part("Verify", &[3, 4]),
        ("send", json!({ "to": "#team", "text": HOSTILE })),
        ("send", json!({ "to": "ada", "text": format!("{HOSTILE}\n\n|a|b|\n|:-:|-:|\n|{}|2|", "wide".repeat(200)) })),
        ("decision", json!({ "action": "propose", "text": HOSTILE, "why": HOSTILE })),
    ];
    for (tool, arguments) in calls {
        request = team.step(&request, Reply::verger(tool, arguments).context(30_000));
    }
    request.reply(Reply::bash("git push # <img src=/leak>").context(40_000));
    team.await_state("waiting");
    team
}

#[test]
#[ignore = "needs scripts/test"]
fn every_page_fits_a_phone_in_either_light_and_hostile_text_runs_and_loads_nothing() {
    let team = busy_team();
    let (site, browser) = (Site::of(&team), Browser::open());
    let mut backgrounds = Vec::new();
    for (width, height, scheme) in [(1_280, 800, "light"), (360, 740, "dark")] {
        browser.emulate(width, height, scheme);
        for path in PAGES {
            browser.visit(&site.link(path));
            let found = browser.value(
                "{ ran: window.ran ?? null, width: document.documentElement.scrollWidth,
                   foreign: document.querySelectorAll('main :is(script, img, b, [onerror], [href^=javascript]), .words :is(form, button)').length,
                   unnamed: [...document.querySelectorAll('a, button, textarea, input:not([type=hidden])')]
                       .filter(one => !one.textContent.trim() && !one.ariaLabel).length,
                   loaded: performance.getEntriesByType('resource').map(one => one.name)
                       .filter(name => !name.startsWith(location.origin) || name.includes('leak')) }",
            );
            assert!(found["width"].as_u64() <= Some(width.into()), "{path}: {found}");
            assert_eq!(
                found,
                json!({ "ran": null, "width": found["width"], "foreign": 0, "unnamed": 0, "loaded": [] }),
                "{path}"
            );
            assert_eq!(browser.complaints(), json!([]), "{path}");
            assert_lacks(browser.text("main"), "\u{202e}");
        }
        backgrounds.push(browser.value("getComputedStyle(document.body).backgroundColor"));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);

    browser.visit(&site.link("/agents/dev"));
    for shown in ["MARK-habit", "nudge", "MARK-handoff", "<script>window.ran = 1</script>"] {
        assert_has(browser.text(".timeline"), shown);
    }
    assert_has(browser.text(".timeline strong"), "bold");
    let teeth = browser.text(".tooth");
    assert!(teeth.lines().count() == 3 && teeth.matches("up to 106k tokens").count() == 2, "{teeth}");
    assert_eq!(
        browser
            .text("figcaption")
            .matches(&format!("${:.2} in all", team.status()["spent_today_usd"].as_f64().unwrap()))
            .count(),
        2
    );
    browser.visit(&site.link("/tasks"));
    let columns = browser.value("[...document.querySelectorAll('#goal-1 rect')].map(box => box.x.baseVal.value)");
    assert_eq!(
        (columns, browser.value("document.querySelectorAll('.edge').length")),
        (json!([0, 260, 260, 520]), json!(4))
    );
}

#[test]
#[ignore = "needs scripts/test"]
fn the_page_follows_the_team_and_answers_it_by_keyboard() {
    let team = busy_team();
    let (site, browser) = (Site::of(&team), Browser::open());
    browser.visit(&site.link("/"));
    browser.value("window.isSamePage = true");
    assert_has(browser.text("#proposal-2 pre"), r#"Bash {"command":"git push # <img src=/leak>"} in "/workspace""#);

    // Half a reason, and the focus, outlast the removal of the card above.
    browser.type_into("#proposal-2 [name=why]", "MARK-");
    team.ok(&["decision", "accept", "1"]);
    team.end_turn_with(&team.request(), "waiting");
    eventually(|| browser.text("#proposal-1").is_empty().then_some(()));
    ["w", ENTER].iter().for_each(|key| browser.press(key));
    let rejected = team.request();
    assert_has(rejected.news(), "is rejected.\nMARK-w");
    rejected.reply(Reply::bash(HELD));
    browser.await_text("#agent-dev", "Bash touch held");
    release(&team);
    team.request().reply(Reply::bash("git push"));
    browser.await_text("#proposal-3", "git push");
    assert_eq!(browser.value("[window.isSamePage, document.title]"), json!([true, "(1) Team · verger"]));
    (0..20).find(|_| (browser.press(TAB), browser.value("document.activeElement.textContent")).1 == "Approve").unwrap();
    browser.press(ENTER);
    let approved = team.request();
    assert_has(approved.news(), "is granted");
    team.end_turn(&approved);

    browser.click("header a[href^='/talk']");
    browser.click("aside a[href*='%23team']");
    browser.type_into("textarea", &format!("@nobody{CONTROL}{ENTER}"));
    browser.await_text("#composer output", "not a member");
    assert_eq!(browser.value("document.querySelector('textarea').value"), "@nobody");
    browser.click(".message .head a");
    browser.type_into("textarea", &format!("@dev MARK-thread{ENTER}Two{CONTROL}{ENTER}"));
    let asked = team.request();
    assert_once_in_order(asked.news(), &["to=\"#team\" re=", "MARK-thread\nTwo\n"]);
    browser.await_text("#messages", "MARK-thread");
    team.end_turn(&asked);

    browser.visit(&site.link("/agents/dev"));
    browser.click("[action^='/cycle'] button");
    browser.post("/alert/accept", json!({}));
    let handoff = team.request();
    assert_has(handoff.news(), "asks for a fresh session");
    assert!(team.kill(Victim::Daemon));
    browser.await_text("#facts", "its daemon was killed");
    drop(site);
    browser.await_text("#stale", "out of date");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_click_that_was_meant_for_one_request_does_not_approve_the_next() {
    let team = Team::new();
    team.configure("board = true");
    ["One.", "Two."].iter().for_each(|text| drop(team.ok(&["decision", "propose", text])));
    let (site, browser) = (Site::of(&team), Browser::open());
    browser.visit(&site.link("/"));
    // In the page, so that the click comes at the very moment of the move.
    browser.value(
        "new MutationObserver(() => document.getElementById('proposal-1') || window.clicked ||
             (window.clicked = true, document.querySelector('.primary').dispatchEvent(new MouseEvent('click', { detail: 1, bubbles: true, cancelable: true })))
         ).observe(document.body, { childList: true, subtree: true })",
    );
    browser.click("#proposal-1 .primary");
    browser.await_text("#proposal-2", "This has just moved");
    assert_eq!(["1", "2"].map(|id| team.json(&["decision", "show", id])["status"].clone()), ["accepted", "pending"]);
}
