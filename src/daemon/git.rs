//! How a sandbox gets its clone, and what lets git and `gh` in it log in.

use std::fs;
use std::io;
use std::path::Path;

use crate::config::{GITHUB, Home, Launch, Mount, Repo};
use crate::sandbox::{SandboxError, Volume};

const UPSTREAM: &str = "/opt/verger/upstream.git";
const HUB: &str = "/opt/verger/origin.git";
/// Each with whether agents can write it. The last could point the host's git at other repositories.
const PARTS: [(&str, bool); 3] = [("objects", true), ("refs", true), ("objects/info", false)];

/// Clones if there is no clone, and then runs `sandbox.setup`.
pub fn preparation(launch: &Launch) -> Vec<String> {
    let [source, target] = launch.repo.as_ref().map(remotes).unwrap_or_default();
    let hub = if target == source { "" } else { target };
    ["sh", "-c", include_str!("prepare.sh"), "sh", source, hub, launch.setup.as_deref().unwrap_or_default()]
        .map(String::from)
        .into()
}

/// Where an agent fetches from and pushes to.
pub fn remotes(repo: &Repo) -> [&str; 2] {
    match repo {
        Repo::Remote(remote) => [&remote.url, &remote.url],
        Repo::Local { .. } => [UPSTREAM, HUB],
    }
}

/// Only the hub's objects and refs can be written, so no agent can give it a hook or a config that another would run.
pub fn volumes(launch: &Launch) -> Result<Vec<Volume>, SandboxError> {
    let Some(Repo::Local { git_folder, hub }) = &launch.repo else { return Ok(Vec::new()) };
    make_bare_repository(hub).map_err(|error| SandboxError::Folder(hub.clone(), error))?;
    let shared = |source: &Path, target: &str, writable| {
        Volume::Shared(Mount { source: source.to_owned(), target: target.to_owned(), writable })
    };
    let open = PARTS.map(|(part, writable)| shared(&hub.join(part), &format!("{HUB}/{part}"), writable));
    Ok([shared(git_folder, UPSTREAM, false), shared(hub, HUB, false)].into_iter().chain(open).collect())
}

pub fn make_bare_repository(folder: &Path) -> io::Result<()> {
    PARTS.iter().try_for_each(|(part, _)| Home::make_private(&folder.join(part)))?;
    if folder.join("HEAD").exists() {
        return Ok(());
    }
    fs::write(
        folder.join("config"),
        "[core]\n\tbare = true\n[receive]\n\tautogc = false\n\tdenyNonFastForwards = true\n",
    )?;
    fs::write(folder.join("HEAD"), "ref: refs/heads/main\n")
}

/// Git's settings go in variables, where they outrank any file and need none.
pub fn environment(launch: &Launch) -> Vec<(String, String)> {
    let remote = if let Some(Repo::Remote(remote)) = &launch.repo { Some(remote) } else { None };
    let github = format!("https://{GITHUB}");
    let (origin, host) = remote.map_or((github.as_str(), GITHUB), |remote| (&remote.origin, remote.server.host()));
    let mut settings = vec![("push.autoSetupRemote".to_owned(), "true".to_owned())];
    for (origin, host) in [(origin, host), (&github, GITHUB)] {
        settings.extend(
            [format!("git@{host}:"), format!("ssh://git@{host}/")].map(|ssh| (format!("url.{origin}/.insteadOf"), ssh)),
        );
    }
    if let Some(token) = &launch.git_token {
        let helper = format!("!f() {{ echo username=x-access-token; echo \"password=${token}\"; }}; f");
        settings.push((format!("credential.{origin}.helper"), helper));
    }
    let mut env = vec![
        ("GIT_CONFIG_COUNT".to_owned(), settings.len().to_string()),
        ("GIT_TERMINAL_PROMPT".to_owned(), "0".to_owned()),
    ];
    for (number, (key, value)) in settings.into_iter().enumerate() {
        env.extend([(format!("GIT_CONFIG_KEY_{number}"), key), (format!("GIT_CONFIG_VALUE_{number}"), value)]);
    }
    env.push(("GH_NO_UPDATE_NOTIFIER".to_owned(), "1".to_owned()));
    env.extend(remote.filter(|_| host != GITHUB).map(|remote| ("GH_HOST".to_owned(), remote.authority().to_owned())));
    env
}
