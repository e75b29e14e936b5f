//! A scratch database on the PostgreSQL server that `scripts/test` starts.
#![allow(dead_code, reason = "each program uses its own part")]

use std::env;
use std::process::Command;

/// That server's address, with no database. Where it is set, every test that can keeps its store there.
const SERVER_VARIABLE: &str = "VERGER_TEST_POSTGRES";

pub struct Database {
    /// `HOST:PORT`.
    pub server: String,
    pub name: String,
}

impl Database {
    pub fn if_wanted() -> Option<Self> {
        env::var(SERVER_VARIABLE).ok().map(|server| Self::on(&server))
    }

    pub fn new() -> Self {
        Self::if_wanted().expect("scripts/test starts PostgreSQL")
    }

    /// It belongs to `owner`, who is no superuser, as on a hosted service. Each of these two has its name as its password.
    pub fn on(server: &str) -> Self {
        let database = Self { server: server.to_owned(), name: format!("team_{:x}", fastrand::u64(..)) };
        let superuser = format!("postgres://postgres:postgres@{server}/postgres");
        let owner = "DO $$ BEGIN PERFORM pg_advisory_xact_lock(1); IF to_regrole('owner') IS NULL THEN
                     CREATE ROLE owner LOGIN CREATEROLE PASSWORD 'owner'; END IF; END $$";
        psql(&superuser, owner).unwrap();
        // Its order is not that of bytes, as on most servers.
        let create = format!(
            "CREATE DATABASE {} OWNER owner TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'",
            database.name
        );
        psql(&superuser, &create).unwrap();
        database
    }

    pub fn url(&self) -> String {
        self.url_of("owner:owner")
    }

    /// `login` is `ROLE:PASSWORD`.
    pub fn url_of(&self, login: &str) -> String {
        format!("postgres://{login}@{}/{}", self.server, self.name)
    }

    #[track_caller]
    pub fn as_superuser(&self, sql: &str) -> String {
        psql(&self.url_of("postgres:postgres"), &format!("SET search_path = verger; {sql}")).unwrap()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = psql(
            &format!("postgres://postgres:postgres@{}/postgres", self.server),
            &format!("DROP DATABASE {} (FORCE)", self.name),
        );
    }
}

/// Runs in one transaction. Gives the rows, or the server's complaint.
pub fn psql(url: &str, sql: &str) -> Result<String, String> {
    let output = Command::new("psql").args([url, "-XqAtw", "-c", sql]).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
