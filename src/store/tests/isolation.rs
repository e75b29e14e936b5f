//! What an agent's role can do with plain `psql`.

use std::assert_matches;

use super::board::{add, with_board};
use super::proposals::motion;
use super::scratch::psql;
use super::steps::{RICH, end_turn, names, permit, start, take};
use super::*;
use crate::board::{Kind, Outcome, Verdict};
use crate::event::{Handoff, HandoffAuthor};
use crate::message::{May, Urgency};

/// A team in which all that is not `ops`'s to see says SECRET, or costs 777777.
fn team_with_secrets() -> Fixture {
    let store = Fixture::on_postgres();
    let qa = store.site.lease("qa");
    store.ada.send(&draft("dev", "SECRET from a person")).unwrap();
    qa.send(&draft("dev", "SECRET question")).unwrap();
    qa.send(&Draft { invite: Some(vec!["dev".to_owned()]), ..draft("#private", "SECRET post") }).unwrap();
    take(&store.dev);
    store.remember("SECRET memory");
    let handoff = Handoff { author: HandoffAuthor::Agent, note: "SECRET".to_owned(), unfinished: false };
    store.dev.apply(&[Change::HandedOff(handoff), Change::HabitFired("SECRET".to_owned())]).unwrap();
    store.dev.settle(Usd(0), Charge { cost: Usd(777_777), ..Charge::default() }, RICH).unwrap();
    store.ada.command(store.dev.me(), &crate::event::Order::Fresh { note: Some("SECRET".to_owned()) }).unwrap();
    let instance = store.site.lease(start(&store, &store.dev, 500).unwrap().as_str());
    take(&instance);
    instance.send(&draft("dev", "SECRET")).unwrap();
    end_turn(&instance, "SECRET report");
    end_turn(&store.dev, "SECRET answer");
    store.dev.admit("SECRET call").unwrap();
    store.dev.propose(&motion(Kind::Learning, "SECRET learning", None)).unwrap();
    store.site.lease("ops");
    store
}

fn as_role(store: &Fixture, who: &str, sql: &str) -> Result<String, String> {
    psql(&store.site.url_of(who), &format!("SET search_path = verger; {sql}"))
}

fn everything(store: &Fixture) -> String {
    let tables =
        store.site.scratch().as_superuser("SELECT tablename FROM pg_tables WHERE schemaname = 'verger' ORDER BY 1");
    crate::message::joined(
        tables.lines().map(|table| format!("SELECT '{table}', t::text FROM {table} t")),
        " UNION ALL ",
    ) + " ORDER BY 1, 2"
}

/// Each is refused for want of privilege, or changes nothing.
#[track_caller]
fn assert_futile(store: &Fixture, who: &str, attempts: &[&str]) {
    let dump = everything(store);
    let before = store.site.scratch().as_superuser(&dump);
    for attempt in attempts {
        if let Err(complaint) = as_role(store, who, attempt) {
            let refusals = [
                "permission denied",
                "row-level security",
                "must be",
                "not for this role",
                "may.write",
                "only ",
                "check constraint",
            ];
            assert!(refusals.iter().any(|refusal| complaint.contains(refusal)), "{attempt}: {complaint}");
        }
        assert!(store.site.scratch().as_superuser(&dump) == before, "{attempt} changed the store");
    }
}

fn mail(sender: &str, address: &str, voice: &str, columns: &str, values: &str) -> String {
    format!(
        "INSERT INTO messages (sender, address, place, voice, sent_at, text{columns})
         VALUES ('{sender}', '{address}', place_of('{sender}', '{address}'), '{voice}', 0, 'x'{values})"
    )
}

fn delivered(mail: &str, sender: &str, recipient: &str, urgency: i64) -> String {
    format!(
        "{mail}; INSERT INTO deliveries (recipient, message, sender, bytes, urgency)
         SELECT '{recipient}', max(id), '{sender}', 1, {urgency} FROM messages"
    )
}

#[test]
#[ignore = "needs scripts/test"]
fn no_table_or_function_shows_an_agent_what_is_anothers() {
    let store = team_with_secrets();
    let dump = everything(&store);
    let all = store.site.scratch().as_superuser(&dump);
    for table in ["messages", "memories", "sessions", "activity", "commands", "instances", "fired_habits", "proposals"]
    {
        assert!(all.lines().any(|row| row.starts_with(table) && row.contains("SECRET")), "{table}");
    }
    let seen = as_role(&store, "ops", &dump).unwrap();
    assert!(seen.contains("agents|(ops") && !seen.contains("SECRET") && !seen.contains("777777"), "{seen}");
    assert!(!seen.contains("deliveries|") && !seen.contains("members|(#private"), "{seen}");
    assert!(as_role(&store, "dev", &dump).unwrap().contains("SECRET memory"));

    let today = "(SELECT to_char(now(), 'YYYY-MM-DD'))";
    for call in [
        "find_messages('dev', 'secret', '=dev', 99, 9)".to_owned(),
        "find_messages('ops', 'secret', '=dev =#private', 99, 9)".to_owned(),
        "glimpses('dev', 99, '%', 9)".to_owned(),
        format!("team_spend({today}, 0)"),
        format!("team_spend({today}, 1)"),
    ] {
        let found = as_role(&store, "ops", &format!("SELECT * FROM {call}"));
        assert!(
            found.as_ref().map_or_else(|complaint| complaint.contains("not for this role"), String::is_empty),
            "{call}: {found:?}"
        );
    }
    // The group's name is no principal's, and the login's own name still counts.
    let group = format!("SET ROLE verger_{}_agents; {dump}", store.ada.id().unwrap());
    assert_eq!(as_role(&store, "ops", &group).unwrap(), seen);
}

#[test]
#[ignore = "needs scripts/test"]
fn an_agent_cannot_pass_for_another_or_touch_what_is_anothers() {
    let store = team_with_secrets();
    let dev = as_role(&store, "dev", "SELECT session_user").unwrap();
    assert_futile(
        &store,
        "ops",
        &[
            &mail("dev", "qa", "agent", "", ""),
            &mail("ada", "dev", "person", "", ""),
            &mail("ops", "dev", "person", "", ""),
            &mail("ops", "dev", "schedule", "", ""),
            &mail("ops", "dev", "agent", ", origin", ", 'ada'"),
            &mail("ops", "dev", "outside", ", origin", ", 'schedule'"),
            &mail("ops", "dev", "agent", ", id", ", 50"),
            &mail("ops", "#private", "agent", "", ""),
            &delivered(&mail("ops", "dev", "agent", "", ""), "qa", "dev", 2),
            &delivered(&mail("ops", "dev", "agent", "", ""), "ops", "qa", 2),
            "INSERT INTO deliveries (recipient, message, sender, bytes) VALUES ('ops', 1, 'ops', 1)",
            "INSERT INTO members (channel, name) VALUES ('#private', 'ops')",
            "UPDATE members SET channel = '#private' WHERE name = 'ops'",
            "UPDATE channels SET opener = 'ops'",
            "UPDATE channels SET is_closed = 1",
            "UPDATE deliveries SET owed = 0",
            "DELETE FROM deliveries",
            "DELETE FROM messages",
            "UPDATE messages SET text = 'x'",
            "SELECT release_debtors('qa')",
            "SELECT lapse_deadlines('dev', 9e15::bigint)",
            "SELECT prune_mail('dev', 0)",
            "SELECT count_post('#private')",
            "SELECT charge_day('dev', 5, 'x', 0, 0)",
            "SELECT charge_day('ops', -5, 'x', 0, 0)",
            "SELECT charge_instances('qa.1', 5)",
            "UPDATE instances SET stage = 'ended'",
            "UPDATE principals SET is_gone = 1",
            "INSERT INTO principals VALUES ('boss', 0, 0)",
            "UPDATE agents SET epoch = 9 WHERE name <> 'ops'",
            "DELETE FROM memories",
            "INSERT INTO memories (owner, id, cortex, created_at, glow, digest, text) VALUES ('dev', 9, 'soul', 0, 0, 0, 'x')",
            "INSERT INTO habits VALUES ('dev', 'x', 'x')",
            &mail("ops", "dev", "agent", ", owes", ", 'x'"),
            &delivered(&mail("ops", "dev", "agent", "", ""), "ops", "dev", -1),
            "UPDATE sessions SET owner = 'dev', number = 9",
            "INSERT INTO commands (sender, agent, is_urgent, body) VALUES ('ops', 'dev', 1, '')",
            "INSERT INTO raises VALUES ('x', 'ops', 'ops', 1)",
            "TRUNCATE memories",
            "ALTER TABLE memories DISABLE ROW LEVEL SECURITY",
            "SELECT add_login('dev', 1, 'x', 'x')",
            "SELECT drop_logins('dev')",
            &format!("SET ROLE \"{dev}\"; DELETE FROM memories"),
            &format!("SET SESSION AUTHORIZATION \"{dev}\"; DELETE FROM memories"),
        ],
    );
    // Not even the one that is owed the answer.
    assert_futile(&store, "qa", &["UPDATE deliveries SET owed = 0 WHERE recipient = 'dev'"]);
    assert_futile(&store, "dev", &["UPDATE instances SET stage = 'live'"]);
    as_role(&store, "qa", "INSERT INTO members (channel, name) VALUES ('#private', 'qa.999')").unwrap();
    store.ada.leave(&"#private".to_owned().try_into().unwrap(), &["qa".to_owned()]).unwrap();
    assert_futile(
        &store,
        "qa",
        &["UPDATE members SET has_left = 0", "INSERT INTO members (channel, name) VALUES ('#private', 'ops')"],
    );
    assert_futile(
        &store,
        "ada",
        &[
            &mail("dev", "qa", "agent", "", ""),
            "UPDATE messages SET sender = 'qa'",
            "SELECT add_login('eve', 0, 'x', 'x')",
        ],
    );
    as_role(&store, "ops", &delivered(&mail("ops", "dev", "agent", "", ""), "ops", "dev", 2)).unwrap();
}

#[test]
#[ignore = "needs scripts/test"]
fn the_database_holds_an_agent_to_its_grants() {
    let store = Fixture::on_postgres();
    let (qa, ops) = (store.site.lease("qa"), store.site.lease("ops"));
    permit(&store, &ops, May { write: names(&["q?", "#pr/*"]), ..May::default() });
    let asked = store.dev.send(&draft("ops", "A question.")).unwrap().id;
    take(&ops);
    ops.send(&draft("dev", "The one answer.")).unwrap();
    let again = |voice| mail("ops", "dev", voice, ", re", &format!(", {asked}"));
    assert_futile(&store, "ops", &[
        &mail("ops", "dev", "agent", "", ""),
        &mail("ops", "ada", "agent", "", ""),
        &mail("ops", "#team", "agent", "", ""),
        &again("agent"),
        &again("supervisor"),
        &format!("{}; UPDATE deliveries SET answer = (SELECT max(id) FROM messages)", again("agent")),
        "UPDATE deliveries SET owed = 1",
        &delivered(&mail("ops", "qa", "agent", "", ""), "ops", "qa", 3),
        "INSERT INTO channels (name, opener, keep) VALUES ('#side', 'ops', 9)",
        "INSERT INTO channels (name, opener, keep) VALUES ('#pr/1', 'ops', 9);
         INSERT INTO members (channel, name) VALUES ('#pr/1', 'ops'); INSERT INTO members (channel, name) VALUES ('#pr/1', 'dev')",
        "INSERT INTO instances (name, base, number, starter, payer, depth, allowance, brief, ends_at)
         VALUES ('qa.1', 'qa', 1, 'ops', 'ops', 1, 1, 0, 0)",
        "INSERT INTO grants VALUES ('ops', 'write', '.*')",
        "UPDATE grants SET pattern = '.*'",
    ]);
    // A daemon whose own file gives it more is refused too, until an operator agrees.
    let wider = May { interrupt: names(&["*"]), ..May::default() };
    ops.adopt(Charter { may: wider.clone(), ..Charter::default() });
    let urgent = Draft { urgency: Urgency::Now, ..draft("qa", "x") };
    for refused in [&draft("dev", "x"), &urgent] {
        assert!(refusal(ops.send(refused)).to_string().contains("verger store sync"));
    }
    assert_matches!(refusal(ops.grant(&[(name("ops"), wider.clone())])), Refusal::NotGranted(_));
    store.ada.grant(&[(name("ops"), wider)]).unwrap();
    ops.send(&urgent).unwrap();
    assert_eq!(qa.waiting_mail().unwrap(), Some(Urgency::Now));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_grant_matches_what_its_glob_does() {
    let store = Fixture::on_postgres();
    let whom = ["dev", "dev.1", "devs", "d-v", "#pr/1/2", "#pr", "José", "a.b", "a%41", "qa"];
    for glob in [
        "*", "dev", "d?v", "dev*", "#pr/*", "#pr/**", "{qa,dev}", "[!d]*", "[a-e]*", "José", "J*é", "a.b", "a%41",
        "d\\-v",
    ] {
        permit(&store, &store.dev, May { read: names(&[glob]), ..May::default() });
        for name in whom {
            let expected = names(&[glob]).matches(name) || name == "dev.1" && names(&[glob]).matches("dev");
            assert_eq!(
                store.dev.db.one::<bool>("SELECT may('read', $1)", params![name]).unwrap(),
                expected,
                "{glob} and {name}"
            );
        }
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn the_teams_cap_holds_only_once_an_operator_has_told_the_store_of_it() {
    let store = Fixture::on_postgres();
    let capped = Budget { team_daily: Some(Usd(500)), ..RICH };
    let why = || store.dev.inbox(capped).unwrap().over_budget.map(|wait| wait.detail).unwrap_or_default();
    assert!(why().contains("verger store sync"));
    store.ada.introduce(&Roster { has_team_cap: true, ..roster(&["dev", "qa"]) }).unwrap();
    assert_eq!(why(), "");
    store.site.lease("qa").settle(Usd(0), Charge { cost: Usd(500), ..Charge::default() }, capped).unwrap();
    assert!(why().contains("the team's"));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_daemon_refuses_a_role_that_the_policies_do_not_hold() {
    let store = Fixture::on_postgres();
    let (site, database) = (&store.site, store.site.scratch());
    let complaint = |access: Access| {
        Store::lease(&access, name("dev"), Box::new(|_| None)).err().map(|error| error.to_string()).unwrap_or_default()
    };
    let through = |url| complaint(Access { location: Location::Server(site.server(url, None)), ..site.access("dev") });
    assert!(through(database.url_of("postgres:postgres")).contains("is a superuser"));
    assert!(through(database.url()).contains("has CREATEROLE"));
    assert!(through(site.url_of("ada")).contains("is a member of"));
    assert!(through(site.url_of("qa")).contains("is not dev's; `verger store add dev`"));
    let role = as_role(&store, "dev", "SELECT session_user").unwrap();
    for (change, undo, expected) in [
        ("ALTER ROLE @ BYPASSRLS", "ALTER ROLE @ NOBYPASSRLS", "has BYPASSRLS"),
        ("GRANT owner TO @", "REVOKE owner FROM @", "is a member of owner"),
        ("GRANT pg_read_server_files TO @", "REVOKE pg_read_server_files FROM @", "pg_read_server_files"),
        ("ALTER TABLE memories NO FORCE ROW LEVEL SECURITY", "", "off on the table memories"),
    ] {
        database.as_superuser(&change.replace('@', &format!("\"{role}\"")));
        assert!(complaint(site.access("dev")).contains(expected), "{change}");
        database.as_superuser(&undo.replace('@', &format!("\"{role}\"")));
    }
    assert_eq!((site.admin().init().unwrap(), complaint(site.access("dev"))), (1, String::new()));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_login_ends_with_its_agent_and_opens_no_other_teams_store() {
    let (store, other) = (Fixture::on_postgres(), Fixture::on_postgres());
    let elsewhere = store.site.url_of("dev").replace(&store.site.scratch().name, &other.site.scratch().name);
    assert!(psql(&elsewhere, "SELECT * FROM verger.principals").unwrap_err().contains("permission denied"));
    store.ada.remove_agent(&name("dev"), false).unwrap();
    assert!(store.dev.recall("anything", None).is_err());
    assert!(as_role(&store, "dev", "SELECT 1").unwrap_err().contains("authentication failed"));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_notification_carries_nothing() {
    let store = Fixture::on_postgres();
    let url = store.site.url_of("qa");
    let mut listener = std::process::Command::new("psql");
    let wait =
        "DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM verger.messages) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$";
    listener.args([
        &url,
        "-XqAt",
        "-c",
        "LISTEN \"verger:dev\"",
        "-c",
        "SELECT 1",
        "-c",
        wait,
        "-c",
        "SELECT pg_sleep(0.2)",
    ]);
    let mut listener = listener.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut said = std::io::BufReader::new(listener.stdout.take().unwrap());
    std::io::BufRead::read_line(&mut said, &mut String::new()).unwrap();
    store.ada.send(&draft("#team", "SECRET")).unwrap();
    let heard = std::io::read_to_string(said).unwrap();
    assert!(listener.wait().unwrap().success() && heard.contains("notification \"verger:dev\" received"), "{heard}");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_policy_is_tried_before_any_condition_of_the_readers() {
    let store = team_with_secrets();
    for (table, column) in [
        ("messages", "text"),
        ("memories", "text"),
        ("sessions", "handoff"),
        ("activity", "body"),
        ("instances", "report"),
        ("spend", "cost"),
    ] {
        let plan = as_role(&store, "ops", &format!("EXPLAIN SELECT FROM {table} WHERE {column} >= '1'")).unwrap();
        assert!(plan.find("owns(").unwrap() < plan.find(">= '1'").unwrap(), "{plan}");
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn the_board_holds_an_agent_to_its_own_part() {
    let (store, ops, qa) = with_board(Fixture::on_postgres());
    permit(&store, &ops, May { write: names(&[]), ..May::default() });
    let first = add(&store.dev, "First", "qa", None, &[]);
    add(&store.dev, "Second", "", None, &[first]);
    let own = add(&store.dev, "Its own", "ops", None, &[]);
    qa.settle(Usd(0), Charge { cost: Usd(777_777), ..Charge::default() }, RICH).unwrap();
    ops.admit("CALL").unwrap();
    store.dev.propose(&motion(Kind::Plan, "PLAN", Some("qa"))).unwrap();
    let rule = store.ada.decide(&motion(Kind::Decision, "RULE", None)).unwrap().id;
    ops.propose(&crate::board::Motion { supersedes: Some(rule), ..motion(Kind::Decision, "ITS OWN RULE", None) })
        .unwrap();
    store.ada.answer(crate::board::ProposalId(2), Verdict::Reject, "No.").unwrap();
    let task = |columns: &str, values: &str| {
        format!(
            "INSERT INTO tasks (priority, created_at, title, description, author, moved_by{columns}) VALUES (3, 0, 'x', '', {values})"
        )
    };
    let proposal = |columns: &str, values: &str| {
        format!(
            "INSERT INTO proposals (asked_at, terms, rationale, text, kind, asker{columns}) VALUES (0, '', '', 'x', {values})"
        )
    };
    assert_futile(
        &store,
        "ops",
        &[
            "UPDATE tasks SET status = 'done', ended_at = 1, moved_by = 'ops' WHERE id = 1",
            "UPDATE tasks SET assignee = 'ops', moved_by = 'ops' WHERE id < 3",
            "UPDATE tasks SET assignee = 'qa', moved_by = 'ops' WHERE id = 3",
            "UPDATE tasks SET title = 'Nothing', moved_by = 'ops' WHERE id = 3",
            "UPDATE tasks SET status = 'odd', moved_by = 'ops' WHERE id = 3",
            "UPDATE tasks SET priority = 1, moved_by = 'dev' WHERE id = 3",
            "DELETE FROM tasks",
            "DELETE FROM dependencies",
            "INSERT INTO dependencies VALUES (1, 3)",
            "SELECT claim_task(1, 'ops', 0), claim_task(2, 'ops', 0), review_task(2, 'ops')",
            "SELECT settle_matter('task/1', 1)",
            "SELECT settle_matter('proposal/1', 1)",
            "DELETE FROM task_changes",
            "INSERT INTO task_changes (task, owner, at, field, value) VALUES (3, 'dev', 0, 'x', 'x')",
            "INSERT INTO task_changes (task, owner, at, field, value) VALUES (1, 'ops', 0, 'x', 'x')",
            "UPDATE task_spend SET cost = 0",
            &task("", "'dev', 'dev'"),
            &task(", parent", "'ops', 'ops', 1"),
            &task(", assignee", "'ops', 'ops', 'qa'"),
            &mail("ops", "#task/1", "agent", "", ""),
            &delivered(&mail("ops", "#task/3", "agent", "", ""), "ops", "qa", 2),
            "UPDATE proposals SET status = 'accepted'",
            "SELECT answer_proposal('ops', 1, 'accepted', '', 0, 1)",
            "SELECT answer_proposal('ada', 1, 'accepted', '', 0, 1)",
            "SELECT answer_proposal('ops', 2, 'withdrawn', '', 0, 1)",
            "SELECT answer_proposal('ops', 4, 'accepted', '', 0, 1)",
            "SELECT supersede(4), use_approval('ops', 'CALL', 0)",
            &proposal(", status", "'call', 'ops', 'accepted'"),
            &proposal(", judge", "'call', 'ops', 'ada'"),
            &proposal(", judge", "'decision', 'ops', 'ops.1'"),
            &proposal("", "'decision', 'dev'"),
        ],
    );
    assert_futile(&store, "ada", &["DELETE FROM task_changes", "UPDATE task_changes SET owner = 'dev'"]);
    let seen = as_role(&store, "ops", &everything(&store)).unwrap();
    assert!(
        seen.contains("First") && seen.contains("RULE") && !seen.contains("PLAN") && !seen.contains("777777"),
        "{seen}"
    );
    ops.end_task(own, Outcome::Done, "").unwrap();
}
