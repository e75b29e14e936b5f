//! `verger store`, and the ways of reaching a server.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::database::{Database, psql};
use crate::support::postgres::Postgres;
use crate::support::*;

fn with_passwords() -> Postgres {
    Postgres::with("fsync = off", "host all all all scram-sha-256")
}

#[test]
#[ignore = "needs scripts/test"]
fn a_team_is_backed_up_while_it_runs_and_moves_to_postgresql_in_mid_conversation() {
    let (server, mut team) = (with_passwords(), Team::on_sqlite());
    let database = server.database();
    team.agent("dev", "");
    team.ok(&["start", "dev"]);
    let first = team.ask("EARLIER");
    team.call_and_rest("dev", &first, "remember", json!({ "text": "The port is 8080." }));
    team.await_state("idle");

    let backup = team.scratch.path().join("my backup.db");
    team.ok(&["store", "backup", backup.to_str().unwrap()]);
    assert_has(team.run(&["store", "backup", backup.to_str().unwrap()]).stderr, "exists");
    let remembered =
        rusqlite::Connection::open(&backup).unwrap().query_row("SELECT text FROM memories", [], |row| row.get(0));
    assert_eq!(
        (remembered, fs::metadata(&backup).unwrap().mode() & 0o777),
        (Ok("The port is 8080.".to_owned()), 0o600)
    );
    assert_eq!(team.run(&["store", "init"]).code, 78);

    team.use_store(database.url());
    assert_has(team.run(&["store", "copy"]).stderr, "dev is running");
    assert_has(team.ok(&["status"]), "its daemon uses another store");
    team.ok(&["stop", "dev"]);
    assert_has(team.ok(&["store", "copy"]), "memories 1");
    assert_eq!(team.run(&["store", "copy"]).code, 78);
    team.ok(&["start", "dev"]);
    let later = team.ask("LATER");
    assert_eq!(later.session(), first.session());
    assert_once_in_order(later.conversation(), &["EARLIER", "LATER"]);
    assert_has(team.call_and_rest("dev", &later, "recall", json!({ "query": "port" })), "8080");
    let connections = "SELECT count(*) FROM pg_stat_activity WHERE usename ~ '~dev~'";
    assert_eq!(database.as_superuser(connections), "1");
}

#[test]
#[ignore = "needs scripts/test"]
fn set_up_says_what_comes_next_and_only_a_sync_widens_may() {
    let (server, mut team) = (with_passwords(), Team::on_sqlite());
    let database = server.database();
    team.env.push(("VERGER_STORE", database.url().into()));
    assert_has(team.run(&["status"]).stderr, "`verger store init`");
    team.ok(&["store", "init"]);
    team.ok(&["store", "add", "eve", "--person"]);
    let eve = fs::read_to_string(team.home.config.join("credentials/eve")).unwrap().trim().replace("*:", "");
    assert_eq!(psql(&database.url_of(&eve), "SELECT verger.me(), verger.is_operator()").unwrap(), "eve|t");
    // From here on the owner's password is not needed.
    team.env.push(("VERGER_STORE", format!("postgres://{}/{}", database.server, database.name).into()));
    assert_has(team.run(&["store", "add", "bob", "--person"]).stderr, "PGPASSWORD");
    team.ok(&["new", "qa"]);
    team.agent("dev", "may.write = []");
    team.ok(&["store", "add", "dev"]);
    let credential = team.home.config.join("credentials/dev");
    assert_eq!(fs::metadata(&credential).unwrap().mode() & 0o777, 0o600);
    let login = fs::read_to_string(&credential).unwrap().trim().replace("*:", "");
    assert_eq!(psql(&database.url_of(&login), "SELECT verger.me()").unwrap(), "dev");
    team.agent("nosy", &format!("sandbox.secrets = {{ X = {credential:?} }}"));
    assert_has(team.run(&["check", "nosy"]).stderr, "a login to the store");
    team.ok(&["rm", "nosy"]);

    team.ok(&["start", "dev"]);
    team.edit("agents/dev/agent.toml", "");
    let write = || Reply::verger("send", json!({ "to": "qa", "text": "Hello." }));
    let refused = team.step(&team.ask("Write to qa."), write());
    assert_has(refused.news(), "verger store sync");
    team.ok(&["store", "sync"]);
    let sent = team.step(&refused, write());
    assert_has(sent.news(), "Sent as message");
    team.end_turn(&sent);

    // A daemon whose login is taken away waits, and goes on with a new one.
    team.ok(&["store", "revoke", "dev"]);
    team.send("After the revocation.");
    team.await_status(|status| status["detail"].as_str().is_some_and(|why| why.contains("verger store add dev")));
    team.ok(&["store", "add", "dev"]);
    assert_has(team.request().news(), "After the revocation.");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_host_with_only_an_agents_login_runs_it_and_never_as_a_superuser() {
    let server = with_passwords();
    let (office, mut worker) = (Team::on_postgres(server.database()), Team::on_sqlite());
    let database: &Database = office.database.as_ref().unwrap();
    worker.agent("dev", "");
    worker.env.push(("VERGER_STORE", database.url_of("postgres:postgres").into()));
    let refused = worker.run(&["run", "dev"]);
    assert!(refused.code == 78 && refused.stderr.contains("is a superuser"), "{refused:?}");
    worker.ok(&["store", "add", "dev"]);
    worker.env.push(("VERGER_STORE", format!("postgres://{}/{}", database.server, database.name).into()));
    worker.ok(&["start", "dev"]);
    office.ok(&["send", "#team", "From the office."]);
    assert_has(worker.request().news(), "From the office.");
}

#[test]
#[ignore = "needs scripts/test"]
fn tls_is_verified_and_passwords_are_found_as_libpq_has_it() {
    let mut team = Team::on_sqlite();
    let [own, other] = ["own", "other"].map(|name| team.home.config.join(name));
    [&own, &other].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    tls::for_postgres(&other, &["localhost"]);
    let authority = format!("ssl_ca_file = '{}/server.crt'", other.display());
    let access = "hostssl all guarded all scram-sha-256 clientcert=verify-ca\nhostssl all all all scram-sha-256";
    let server = Postgres::with(&(tls::for_postgres(&own, &["localhost"]) + &authority), access);
    let database = server.database();
    database.as_superuser("CREATE ROLE guarded LOGIN SUPERUSER PASSWORD 'a:b'");
    team.write("passwords", "# a comment\r\nelsewhere:*:*:guarded:wrong\r\nlocalhost:*:*:guarded:a\\:b\r\n");
    team.use_store(database.url());

    let mut complaint = |start: &str, options: &str| {
        let url = format!("postgresql://{start}:{}/{}?{options}", server.port, database.name);
        team.env.push(("VERGER_STORE", url.into()));
        team.run(&["store", "init"]).stderr
    };
    let (named, numbered) = ("owner:owner@localhost", "owner:owner@127.0.0.1");
    for (start, options) in [
        (named, "sslmode=verify-full&sslrootcert=own/server.crt&application_name=x&channel_binding=require"),
        (numbered, "sslmode=verify-ca&sslrootcert=own/server.crt&target_session_attrs=read-write"),
        (numbered, "sslmode=require"),
        ("owner:owner@localhost:1,localhost", "connect_timeout=5"),
        ("guarded@localhost", "passfile=passwords&sslcert=other/server.crt&sslkey=other/server.key"),
    ] {
        assert_eq!(complaint(start, options), "", "{options}");
    }
    for (start, options, expected) in [
        (numbered, "sslmode=verify-full&sslrootcert=own/server.crt", "not valid for name"),
        (named, "sslrootcert=other/server.crt", "invalid peer certificate"),
        (named, "sslmode=require&sslrootcert=other/server.crt", "invalid peer certificate"),
        (named, "sslmode=verify-full&sslrootcert=system", "invalid peer certificate"),
        (named, "sslmode=verify-full&sslrootcert=missing.crt", "missing.crt"),
        (named, "sslmode=disable", "no encryption"),
        (named, "sslmode=verify", "not `verify`"),
        (named, "sslmdoe=require", "sslmdoe"),
        ("guarded@localhost", "passfile=passwords", "client certificate"),
        ("owner:hush@localhost", "", "authentication failed"),
    ] {
        let said = complaint(start, options);
        assert!(said.contains(expected) && !said.contains("hush"), "{options}: {said}");
    }
}
