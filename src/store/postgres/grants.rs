//! Logins, and the grants behind `[may]`.

use globset::Glob;
use uuid::Uuid;

use super::{Login, Postgres};
use crate::config::Host;
use crate::message::{May, Name, Voice};
use crate::store::database::Durability;
use crate::store::sql::params;
use crate::store::{Result, Store};

impl Store {
    /// Has the database hold these agents to these settings.
    pub fn grant(&self, agents: &[(Name, May)]) -> Result<()> {
        self.db.require_server()?;
        self.write(Durability::PowerCut, |write| {
            for (agent, May { write: to, interrupt, read, start }) in agents {
                write.db.run("DELETE FROM grants WHERE agent = $1", params![agent])?;
                for (verb, names) in [("write", to), ("interrupt", interrupt), ("read", read), ("start", start)] {
                    for glob in names.globs() {
                        let insert =
                            "INSERT INTO grants (agent, verb, pattern) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
                        write.db.run(insert, params![agent, verb, pattern(glob)])?;
                    }
                }
            }
            Ok(())
        })
    }

    /// Gives an agent a login for this host, in place of any that it had here.
    pub fn add_agent(&self, agent: &Name) -> Result<Login> {
        self.db.require_server()?.add_login(agent, Voice::Agent, &self.host)
    }

    /// Gives how many logins it had, on all hosts.
    pub fn revoke(&self, agent: &Name) -> Result<u64> {
        self.db.require_server()?.drop_logins(agent)
    }
}

impl Postgres {
    /// The server is given only a verifier, so the password is in none of its logs.
    pub(super) fn add_login(&self, name: &Name, voice: Voice, host: &Host) -> Result<Login> {
        let password = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let verifier = postgres_protocol::password::scram_sha_256(password.as_bytes());
        let role =
            self.one("SELECT add_login($1, $2, $3, $4)", params![name, voice == Voice::Agent, host.id, verifier])?;
        Ok(Login { role, password })
    }

    pub fn drop_logins(&self, name: &Name) -> Result<u64> {
        self.one("SELECT drop_logins($1)", params![name])
    }
}

/// The glob as a regular expression of PostgreSQL's. globset's spells each byte beyond ASCII as `\xNN`.
fn pattern(glob: &str) -> String {
    let Ok(glob) = Glob::new(glob) else { return "$.".to_owned() };
    let bytes =
        glob.regex().trim_start_matches("(?-u)").replace('%', "%25").replace("\\\\", "%5c%5c").replace("\\x", "%");
    percent_encoding::percent_decode_str(&bytes).decode_utf8_lossy().into_owned()
}
