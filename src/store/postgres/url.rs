//! A server's address and a login's password, in libpq's notations.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::{Trust, Verification};
use super::with_causes;
use crate::config::Server;
use crate::store::{Result, StoreError};

/// The options that tokio-postgres leaves to its caller.
const OWN_OPTIONS: [&str; 5] = ["sslmode", "sslrootcert", "sslcert", "sslkey", "passfile"];
const USUAL_PERIOD: Duration = Duration::from_secs(15);
const LINK_PATIENCE: Duration = Duration::from_secs(10);

pub struct Target {
    config: Config,
    pub trust: Trust,
    /// Between a daemon's probes.
    pub period: Duration,
    passfile: PathBuf,
    credential: Option<PathBuf>,
}

/// A role and its password.
pub struct Login {
    pub role: String,
    pub password: String,
}

impl Login {
    /// A line of a password file, which `psql` takes too.
    pub fn line(&self) -> String {
        format!("*:*:*:{}:{}", self.role, self.password)
    }
}

/// Says where the address leads, with no password.
pub fn check_url(server: &Server) -> Result<String> {
    let target = Target::parse(server)?;
    Ok(format!("PostgreSQL at {}, database {}", target.host(), target.config.get_dbname().unwrap_or_default()))
}

impl Target {
    pub fn parse(server: &Server) -> Result<Self> {
        let bad = |why: String| StoreError::Misconfigured(format!("the store's address cannot be used: {why}"));
        let (base, query) = server.url.reveal().split_once('?').unwrap_or((server.url.reveal(), ""));
        let (mut own, mut rest, mut period) = (BTreeMap::new(), Vec::new(), None);
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some((key, value)) if OWN_OPTIONS.contains(&key) => {
                    own.insert(key, percent_decode_str(value).decode_utf8_lossy().into_owned());
                }
                Some(("keepalives_idle", seconds)) => {
                    let seconds = seconds.parse().ok().filter(|seconds| (1..=3_600).contains(seconds));
                    period = Some(seconds.ok_or_else(|| bad("keepalives_idle is 1 to 3600 seconds".to_owned()))?);
                }
                _ => rest.push(option),
            }
        }
        let mut config: Config =
            format!("{base}?{}", rest.join("&")).parse().map_err(|error| bad(with_causes(&error)))?;
        if config.get_dbname().is_none() {
            return Err(bad("it names no database, as postgres://HOST/DATABASE does".to_owned()));
        } else if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            config.host_path("/var/run/postgresql");
        }
        let period = period.map_or(USUAL_PERIOD, Duration::from_secs);
        config.keepalives_idle(period);
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(LINK_PATIENCE));
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(LINK_PATIENCE));

        let file = |key| own.get(key).map(|path| server.resolve(path));
        let usual_roots = Some(server.resolve("~/.postgresql/root.crt")).filter(|path| path.exists());
        let wants_system = own.get("sslrootcert").is_some_and(|roots| roots == "system");
        let roots = file("sslrootcert").or(usual_roots).filter(|_| !wants_system);
        let is_local = is_local(&config);
        let (mode, verification) = match own.get("sslmode").map(String::as_str) {
            None if is_local && !own.contains_key("sslrootcert") => (SslMode::Prefer, Verification::None),
            None | Some("verify-full") => (SslMode::Require, Verification::Name),
            Some("disable") => (SslMode::Disable, Verification::None),
            Some("allow" | "prefer") => (SslMode::Prefer, Verification::None),
            // Anybody can get a certificate from the system's authorities, so with those only the name counts.
            Some("verify-ca") if roots.is_none() => (SslMode::Require, Verification::Name),
            Some("require") if wants_system => (SslMode::Require, Verification::Name),
            Some("require") if roots.is_none() => (SslMode::Require, Verification::None),
            Some("require" | "verify-ca") => (SslMode::Require, Verification::Authority),
            Some(other) => {
                return Err(bad(format!(
                    "sslmode is disable, prefer, require, verify-ca or verify-full, not `{other}`"
                )));
            }
        };
        config.ssl_mode(mode);
        let identity = match (file("sslcert"), file("sslkey")) {
            (None, Some(_)) => return Err(bad("sslkey needs sslcert".to_owned())),
            (certificate, key) => certificate.map(|certificate| (certificate.clone(), key.unwrap_or(certificate))),
        };
        let passfile = file("passfile").or_else(|| env::var_os("PGPASSFILE").map(PathBuf::from));
        Ok(Self {
            config,
            trust: Trust { verification, roots, identity },
            period,
            passfile: passfile.unwrap_or_else(|| server.resolve("~/.pgpass")),
            credential: server.credential.clone(),
        })
    }

    /// The credential is read anew each time, so a new one is picked up. Without one, the address's own user logs in.
    pub fn config(&self) -> Result<Config> {
        let mut config = self.config.clone();
        if config.get_application_name().is_none() {
            config.application_name("verger");
        }
        if let Some(path) = &self.credential
            && let Some(entries) = read_passwords(path)?
        {
            let [.., role, password] = entries.into_iter().next().ok_or_else(|| {
                StoreError::Misconfigured(format!(
                    "{} holds no credential; `verger store add` writes one",
                    path.display()
                ))
            })?;
            config.user(role).password(password);
        } else if config.get_password().is_none() {
            let user =
                config.get_user().map(str::to_owned).or_else(|| env::var("PGUSER").or_else(|_| env::var("USER")).ok());
            let port = config.get_ports().first().unwrap_or(&5432).to_string();
            let host =
                Some(self.host()).filter(|host| !host.starts_with('/')).unwrap_or_else(|| "localhost".to_owned());
            let wanted =
                [host.as_str(), &port, config.get_dbname().unwrap_or_default(), user.as_deref().unwrap_or_default()];
            let matches =
                |entry: &[String; 5]| wanted.iter().zip(entry).all(|(wanted, field)| field == "*" || field == wanted);
            let listed =
                read_passwords(&self.passfile)?.into_iter().flatten().find(matches).map(|[.., password]| password);
            env::var("PGPASSWORD").ok().or(listed).map(|password| config.password(password));
            user.map(|user| config.user(user));
        }
        Ok(config)
    }

    fn host(&self) -> String {
        match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self.config.get_hostaddrs().first().map(ToString::to_string).unwrap_or_default(),
        }
    }
}

fn is_local(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
        }
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(|address| address.is_loopback())
}

/// Each entry is a host, a port, a database, a user and a password. `None` if there is no such file.
fn read_passwords(path: &Path) -> Result<Option<Vec<[String; 5]>>> {
    let fields = |line: &str| {
        let (mut fields, mut signs) = (vec![String::new()], line.chars());
        while let Some(sign) = signs.next() {
            match sign {
                ':' if fields.len() < 5 => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(signs.next()),
                sign => fields.last_mut()?.push(sign),
            }
        }
        fields.try_into().ok()
    };
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(
            text.trim_start_matches('\u{feff}')
                .lines()
                .filter(|line| !line.starts_with('#'))
                .filter_map(fields)
                .collect(),
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(StoreError::Misconfigured(format!("cannot read {}: {error}", path.display()))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_on_another_machine_is_verified_unless_the_address_says_otherwise() {
        let tls = |rest: &str| {
            let (url, folder) = (format!("postgres://{rest}").try_into().unwrap(), PathBuf::from("/nonexistent"));
            let target = Target::parse(&Server { url, credential: None, user_home: folder.clone(), folder }).unwrap();
            (target.config.get_ssl_mode(), target.trust.verification)
        };
        for far in [
            "db.example.com/team",
            "localhost,db/team",
            "localhost/team?hostaddr=10.0.0.1",
            "db/team?sslmode=verify-ca",
        ] {
            assert_eq!(tls(far), (SslMode::Require, Verification::Name), "{far}");
        }
        for trusted in ["localhost/team", "[::1]/team", "/team", "db/team?sslmode=prefer"] {
            assert_eq!(tls(trusted), (SslMode::Prefer, Verification::None), "{trusted}");
        }
    }
}
