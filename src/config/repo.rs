//! `sandbox.repo`: the repository that each agent clones for itself.

use std::path::{Path, PathBuf};

use hyper::Uri;

use super::{Endpoint, HostRule};

pub const GITHUB: &str = "github.com";

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Repo {
    Remote(Remote),
    /// The git folder of a repository of the user's, and the one in verger's state that agents push to.
    Local {
        git_folder: PathBuf,
        hub: PathBuf,
    },
}

/// An address that git reaches through the proxy.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Remote {
    /// The scheme, the host and any port.
    pub origin: String,
    pub url: String,
    pub server: Endpoint,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadRemote {
    #[error("the repository's address holds a login; put the token in a file, and name that in sandbox.secrets")]
    Login,
    #[error("expected a repository's https:// or SSH address, or a path")]
    Malformed,
}

impl Repo {
    /// That of a clone's top folder, or of a bare repository.
    pub fn git_folder(path: &Path) -> Option<PathBuf> {
        [path.join(".git"), path.to_owned()].into_iter().find(|folder| folder.join("objects").is_dir())
    }
}

impl Remote {
    /// `None` for a path. An SSH address becomes its HTTPS one, since a container has no keys and no way out for SSH.
    pub fn parse(text: &str) -> Option<Result<Self, BadRemote>> {
        let host_of = |authority: &str| {
            authority.rsplit('@').next().unwrap_or_default().split(':').next().unwrap_or_default().to_owned()
        };
        let url = match text.split_once("://") {
            Some(("file", _)) => return None,
            Some(("ssh" | "git", rest)) => {
                rest.split_once('/').map(|(authority, path)| format!("https://{}/{path}", host_of(authority)))
            }
            Some((scheme, _)) => matches!(scheme, "http" | "https").then(|| text.to_owned()),
            None => {
                let (authority, path) = text.split_once(':').filter(|(authority, _)| !authority.contains('/'))?;
                Some(format!("https://{}/{}", host_of(authority), path.trim_start_matches('/')))
            }
        };
        Some(url.ok_or(BadRemote::Malformed).and_then(|url| Self::from_url(url.trim_end_matches('/'))))
    }

    pub fn authority(&self) -> &str {
        self.origin.split_once("://").unwrap_or_default().1
    }

    /// The secrets that can be its token, the likeliest first.
    pub fn tokens(host: &str) -> &'static [&'static str] {
        match host {
            GITHUB => &["GH_TOKEN", "GITHUB_TOKEN", "GIT_TOKEN"],
            _ => &["GIT_TOKEN", "GITLAB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"],
        }
    }

    /// What git and `gh` reach to work with it.
    pub fn hosts(&self) -> Vec<HostRule> {
        let more =
            ["api.github.com", "codeload.github.com", "objects.githubusercontent.com", "raw.githubusercontent.com"];
        let more = more
            .into_iter()
            .filter(|_| self.server.host() == GITHUB)
            .flat_map(|host| HostRule::try_from(host.to_owned()));
        [self.server.rule()].into_iter().chain(more).collect()
    }

    fn from_url(url: &str) -> Result<Self, BadRemote> {
        let uri: Uri = url.parse().map_err(|_| BadRemote::Malformed)?;
        let authority = uri.authority().filter(|_| uri.path().len() > 1).ok_or(BadRemote::Malformed)?;
        if authority.as_str().contains('@') {
            return Err(BadRemote::Login);
        }
        let origin = format!("{}://{}", uri.scheme_str().unwrap_or_default(), authority.as_str().to_ascii_lowercase());
        Ok(Self {
            url: format!("{origin}{}", uri.path()),
            origin,
            server: Endpoint::of(&uri).ok_or(BadRemote::Malformed)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_address_becomes_an_https_one() {
        let url = |text| Remote::parse(text).map(|remote| remote.map(|remote| remote.url));
        for text in ["git@github.com:acme/app", "ssh://git@github.com:22/acme/app", "https://GitHub.com/acme/app/"] {
            assert_eq!(url(text), Some(Ok("https://github.com/acme/app".to_owned())), "{text}");
        }
        assert_eq!(["~/code/app", "./a:b", "file:///srv/app"].map(url), [None, None, None]);
        assert_eq!(url("https://me:token@github.com/a/b"), Some(Err(BadRemote::Login)));
        assert_eq!(
            ["https://github.com", "ext::sh -c x", "ftp://a/b"].map(url),
            [const { Some(Err(BadRemote::Malformed)) }; 3]
        );
    }
}
