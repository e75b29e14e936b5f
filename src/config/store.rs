//! Where a team's store is, and as whom this host reaches it.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

use super::source::resolve;

/// A PostgreSQL URL. It may hold a password, so it shows in no log.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct StoreUrl(String);

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub host: Host,
    pub location: Location,
}

/// One home on one machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    File(PathBuf),
    Server(Server),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub url: StoreUrl,
    /// The file with the login to use, in place of the address's own. It need not exist.
    pub credential: Option<PathBuf>,
    /// Where the address's relative paths start, and what `~` stands for.
    pub folder: PathBuf,
    pub user_home: PathBuf,
}

impl Server {
    pub fn resolve(&self, path: &str) -> PathBuf {
        resolve(path, &self.folder, &self.user_home)
    }
}

impl StoreUrl {
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// For a daemon, which has a login of its own.
    pub fn without_login(&self) -> String {
        let (scheme, rest) = self.0.split_once("://").unwrap_or_default();
        let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
        let kept: Vec<_> = options
            .split('&')
            .filter(|option| !option.starts_with("password=") && !option.starts_with("user="))
            .collect();
        format!("{scheme}://{}?{}", place.rsplit('@').next().unwrap_or_default(), kept.join("&"))
    }
}

impl TryFrom<String> for StoreUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| text.trim().starts_with(scheme));
        let login = text.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')).map_or("", |(login, _)| login);
        if !is_url {
            Err("expected an address such as postgres://db.example.com/verger")
        } else if login.contains(['@', '?', '/']) {
            Err("in a login or an option, write `@` as %40, `?` as %3F and `/` as %2F")
        } else {
            Ok(Self(text.trim().to_owned()))
        }
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StoreUrl(…)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_goes_into_a_unit_file_has_no_login() {
        let url =
            StoreUrl::try_from("postgres://me:hu%40sh@db:5433/team?user=me&sslmode=require&password=hush".to_owned());
        assert_eq!(url.unwrap().without_login(), "postgres://db:5433/team?sslmode=require");
    }
}
