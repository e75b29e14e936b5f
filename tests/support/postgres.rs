//! A real PostgreSQL server of a test's own, in a scratch folder.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::database::Database;

pub struct Postgres {
    pub port: u16,
    folder: TempDir,
}

impl Postgres {
    /// Its one user is `postgres`, with no password.
    pub fn start() -> Self {
        Self::with("", "host all all 127.0.0.1/32 trust")
    }

    /// With these lines in `postgresql.conf` and in `pg_hba.conf`. The password of `postgres` is its name.
    pub fn with(settings: &str, access: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { port, folder: tempfile::tempdir().unwrap() };
        let password = server.folder.path().join("password");
        fs::write(&password, "postgres").unwrap();
        let options = format!("--username=postgres --pwfile={} --encoding=UTF8 --no-sync", password.display());
        assert!(server.control(&["initdb", "-o", &options]));
        let usual = format!("port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''");
        fs::write(server.data().join("postgresql.auto.conf"), format!("{usual}\n{settings}\n")).unwrap();
        fs::write(server.data().join("pg_hba.conf"), format!("{access}\n")).unwrap();
        server.resume();
        server
    }

    pub fn database(&self) -> Database {
        Database::on(&format!("127.0.0.1:{}", self.port))
    }

    /// With no checkpoint, and no word to its clients.
    pub fn crash(&self) {
        assert!(self.control(&["stop", "--mode=immediate"]));
    }

    pub fn resume(&self) {
        let log = self.folder.path().join("log");
        assert!(self.control(&["start", "-l", log.to_str().unwrap()]), "{}", fs::read_to_string(&log).unwrap());
    }

    fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    fn control(&self, arguments: &[&str]) -> bool {
        let mut command = Command::new(programs().join("pg_ctl"));
        command.args(arguments).arg("-D").arg(self.data()).stdout(Stdio::null()).stderr(Stdio::null());
        command.status().unwrap().success()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.control(&["stop", "--mode=immediate"]);
    }
}

fn programs() -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").expect("scripts/test installs PostgreSQL");
    let installed =
        versions.map(|version| version.unwrap().path().join("bin")).filter(|bin| bin.join("pg_ctl").exists());
    installed.max().unwrap()
}
