//! A real PostgreSQL server, in a scratch folder.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub struct Postgres {
    pub port: u16,
    folder: TempDir,
}

impl Postgres {
    /// Its one user is `postgres`, with no password.
    pub fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { port, folder: tempfile::tempdir().unwrap() };
        assert!(server.control(&["initdb", "-o", "--username=postgres --auth=trust --no-sync"]));
        assert!(server.control(&["start", "-o", &format!("-p {port} -h 127.0.0.1 -k ''")]));
        server
    }

    fn control(&self, arguments: &[&str]) -> bool {
        let mut command = Command::new(programs().join("pg_ctl"));
        command.args(arguments).arg("-D").arg(self.folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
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
    versions.map(|version| version.unwrap().path().join("bin")).filter(|bin| bin.join("pg_ctl").exists()).max().unwrap()
}
