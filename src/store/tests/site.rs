//! Where a test's store is: in a file, or on PostgreSQL when the suite is run against that.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::super::*;
use super::name;
use super::scratch::Database as Scratch;
use crate::config::Server;

pub struct Site {
    pub folder: TempDir,
    pub database: Option<Scratch>,
}

impl Site {
    pub fn new(database: Option<Scratch>) -> Self {
        let site = Self { folder: tempfile::tempdir().unwrap(), database };
        if site.database.is_some() {
            assert_eq!(site.admin().init().unwrap(), 0);
        }
        site
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("db")
    }

    pub fn scratch(&self) -> &Scratch {
        self.database.as_ref().unwrap()
    }

    pub fn server(&self, url: String, credential: Option<PathBuf>) -> Server {
        let folder = self.folder.path().to_owned();
        Server { url: url.try_into().unwrap(), credential, user_home: folder.clone(), folder }
    }

    pub fn admin(&self) -> Admin {
        Admin::connect(&self.server(self.scratch().url(), None)).unwrap()
    }

    /// `ada` is a person. Anybody else is an agent, with the usual `[may]`.
    pub fn access(&self, who: &str) -> Access {
        let Some(database) = &self.database else {
            return Access { host: host("here"), location: Location::File(self.file()) };
        };
        let who = Name::running(who).unwrap().base();
        let credential = self.folder.path().join(who.as_str());
        if !credential.exists() {
            let voice = if who.as_str() == "ada" { Voice::Person } else { Voice::Agent };
            fs::write(&credential, self.admin().add(&who, voice, &host("here")).unwrap().line()).unwrap();
            self.owner().grant(&[(who, Default::default())]).unwrap();
        }
        Access { host: host("here"), location: Location::Server(self.server(database.url(), Some(credential))) }
    }

    /// A handle that no policy holds back.
    pub fn owner(&self) -> Store {
        match self.database {
            Some(_) => self.admin().into_store(name("ada"), host("here")).unwrap(),
            None => self.person(),
        }
    }

    pub fn person(&self) -> Store {
        Store::open(&self.access("ada"), name("ada"), Box::new(|_| None)).unwrap()
    }

    pub fn lease(&self, agent: &str) -> Store {
        Store::lease(&self.access(agent), Name::running(agent).unwrap(), Box::new(|_| None)).unwrap()
    }

    /// The address with which `psql` logs in as this agent or person.
    pub fn url_of(&self, who: &str) -> String {
        self.access(who);
        self.scratch().url_of(fs::read_to_string(self.folder.path().join(who)).unwrap().trim_start_matches("*:"))
    }
}

pub fn host(name: &str) -> Host {
    Host { id: name.to_owned(), name: name.to_owned() }
}
