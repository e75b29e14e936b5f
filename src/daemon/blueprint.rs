//! An agent's sandbox, put together from its settings. Its session runs in one, and so does `verger shell`.

use std::collections::BTreeMap;
use std::fs;

use std::path::PathBuf;

use super::git;
use crate::claude;
use crate::config::{HOME, Home, KIT, LOCAL_HOSTS, Launch, Mount, PROXY_PORT, WORKSPACE};
use crate::message::Name;
use crate::sandbox::{SandboxError, Spec, Volume};

const TRUST_STORE: &str = "/opt/verger/ca-certificates.crt";
/// Each family of tools has its own.
const TRUST_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
];

/// Also makes the agent's own folders, if they are missing.
pub fn blueprint(home: &Home, agent: &Name, launch: &Launch, command: Vec<String>) -> Result<Spec, SandboxError> {
    let scratch = |target: &str, writable| Volume::Scratch { target: target.to_owned(), writable };
    let read_only =
        |source: &PathBuf, target| Volume::Shared(Mount { source: source.clone(), target, writable: false });
    let private = |source: PathBuf, target: &str| match Home::make_private(&source) {
        Ok(()) => Ok(Volume::Private { source, target: target.to_owned(), writable: true }),
        Err(error) => Err(SandboxError::Folder(source, error)),
    };
    let mut volumes = vec![
        scratch("/tmp", true),
        scratch(KIT, false),
        scratch(claude::STATE_FOLDER, true),
        private(home.transcripts(agent), claude::TRANSCRIPTS_FOLDER)?,
        private(home.agent_home(agent), HOME)?,
        match launch.workspace.clone() {
            Some(source) => Volume::Shared(Mount { source, target: WORKSPACE.to_owned(), writable: true }),
            None => private(home.private_workspace(agent), WORKSPACE)?,
        },
    ];
    volumes.extend(launch.mounts.iter().cloned().map(Volume::Shared));
    volumes.extend(git::volumes(launch)?);
    volumes.extend(
        launch.skills.iter().map(|(name, skill)| read_only(skill, format!("{}/{name}", claude::SKILLS_FOLDER))),
    );
    // These are copies, so that the settings are the ones that were checked, and SELinux relabels no file of the host's.
    let settings = launch.claude_settings.clone().map(String::into_bytes);
    let certificates = openssl_probe::probe().cert_file.and_then(|file| fs::read(file).ok());
    let has_trust_store = certificates.is_some();
    for (target, name, content) in
        [(claude::SETTINGS_FILE, "settings.json", settings), (TRUST_STORE, "ca-certificates.crt", certificates)]
    {
        let (source, Some(content)) = (home.agent_state(agent).join(name), content) else { continue };
        if fs::read(&source).ok().as_ref() != Some(&content) {
            fs::write(&source, content).map_err(|error| SandboxError::Folder(source.clone(), error))?;
        }
        volumes.push(Volume::Private { source, target: target.to_owned(), writable: false });
    }
    Ok(Spec {
        name: home.container_name(agent),
        owner: home.container_name(agent),
        image: if launch.recipes.is_empty() { launch.image.clone() } else { home.image_name(agent) },
        command,
        env: environment(agent, launch, has_trust_store),
        limits: launch.limits,
        volumes,
        removes_itself: false,
    })
}

/// Defaults, then the user's variables, then those that the sandbox rests on.
fn environment(agent: &Name, launch: &Launch, has_trust_store: bool) -> BTreeMap<String, String> {
    let mut env = BTreeMap::from_iter(git::environment(launch));
    let mut set =
        |names: &[&str], value: &str| env.extend(names.iter().map(|&name| (name.to_owned(), value.to_owned())));
    let given = |name: &str, default: String| launch.env.get(name).cloned().unwrap_or(default);
    set(&["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"], &given("GIT_AUTHOR_NAME", agent.to_string()));
    set(&["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"], &given("GIT_AUTHOR_EMAIL", format!("{agent}@verger.invalid")));
    // The root is read-only.
    set(&["NPM_CONFIG_PREFIX"], &format!("{HOME}/.local"));
    if has_trust_store {
        set(&TRUST_VARIABLES, TRUST_STORE);
    }
    launch.env.iter().for_each(|(name, value)| set(&[name], value));
    set(&["HOME"], HOME);
    set(&["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], &format!("http://127.0.0.1:{PROXY_PORT}"));
    set(&["no_proxy", "NO_PROXY"], &LOCAL_HOSTS.join(","));
    set(&["NODE_USE_ENV_PROXY"], "1");
    claude::environment().iter().for_each(|(name, value)| set(&[name], value));
    env
}
