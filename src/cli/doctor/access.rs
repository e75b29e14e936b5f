//! What an agent can do with its repository, tried from inside its sandbox. Nothing is pushed.

use std::sync::mpsc;
use std::time::Duration;

use super::Finding;
use crate::cli::error::Result;
use crate::config::{GITHUB, Home, Repo};
use crate::daemon::{Workshop, git};
use crate::event::RefusedHost;
use crate::message::{Name, joined};

const PATIENCE: Duration = Duration::from_secs(60);
const FETCH: &str = "git ls-remote -- \"$1\" HEAD >/dev/null";
const PUSH: &str = "cd /tmp && git init -q trial && cd trial && git commit -q --allow-empty -m trial \
                    && git push -q --dry-run -- \"$1\" HEAD:refs/heads/verger-doctor";
const GH: &str = "gh api --silent \"repos/$1\"";

pub async fn check(home: &Home, agent: Name) -> Result<Vec<Finding>> {
    let config = home.load_agent(&agent)?;
    let Some(repo) = &config.launch.repo else { return Ok(Vec::new()) };
    let [source, target] = git::remotes(repo);
    let mut trials = vec![("fetch", FETCH, source), ("push", PUSH, target)];
    if let Repo::Remote(remote) = repo
        && remote.server.host() == GITHUB
    {
        trials.push(("gh", GH, remote.url[remote.origin.len() + 1..].trim_end_matches(".git")));
    }
    let (tell, refused) = mpsc::channel();
    let workshop =
        Workshop::new(home.clone(), agent.clone(), config.policy.network.clone(), move |host: RefusedHost| {
            drop(tell.send(host.to.rule()))
        });
    let mut findings = Vec::new();
    for (check, script, argument) in trials {
        let command = ["sh", "-c", script, "sh", argument].map(String::from).into();
        let ran = workshop.run(&config.launch, "doctor", command, PATIENCE, true).await?;
        let fix = match (joined(refused.try_iter(), " "), config.launch.git_token) {
            (hosts, _) if !hosts.is_empty() => format!("verger allow {agent} {hosts}"),
            _ if ran.code == Some(127) => "the image lacks this program; run `verger image build`".to_owned(),
            (_, Some(token)) => {
                format!("check the address, and that {token} has not expired and may read and write this repository")
            }
            (_, None) => "save a token in a file, and name that with sandbox.secrets.GH_TOKEN = \"FILE\"".to_owned(),
        };
        findings.push(Finding::of(
            check,
            if ran.code == Some(0) { Ok(argument.to_owned()) } else { Err(ran.failure()) },
            &fix,
        ));
    }
    Ok(findings)
}
