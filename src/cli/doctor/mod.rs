//! Checks the machine, ending with a real container. Each failure comes with its fix.

mod access;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process;
use std::time::Duration;

use serde::Serialize;

use super::error::{CliError, Result};
use super::output::{print_all, print_json};
use super::running::{find_systemd, prepare, refuse_root};
use super::{block_on, open_store};

use crate::config::{ApiKey, Home, KeyError, Launch, MODEL_PORT};
use crate::daemon::blueprint;
use crate::message::Name;
use crate::sandbox::{Chunk, Engine, Host, Spec, gate, image};
use crate::service;
use crate::view::{GOOD, Line, NOTABLE, TROUBLE, table};

/// An image's files belong to many users, and each needs an id of its own.
const USER_IDS: u64 = 65_536;
const CLAUDE_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    verdict: Verdict,
    found: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    /// Agents run, but less well than they could.
    Warning,
    Failed,
}

impl Finding {
    fn judge(check: &'static str, is_ok: bool, otherwise: Verdict, found: impl ToString, fix: &str) -> Self {
        let (verdict, fix) = if is_ok { (Verdict::Ok, None) } else { (otherwise, Some(fix.to_owned())) };
        Self { check, verdict, found: found.to_string(), fix }
    }

    fn of<E: ToString>(check: &'static str, outcome: Result<String, E>, fix: &str) -> Self {
        Self::judge(check, outcome.is_ok(), Verdict::Failed, outcome.unwrap_or_else(|error| error.to_string()), fix)
    }
}

pub fn run(home: &Home, agent: Option<&str>, json: bool) -> Result {
    refuse_root()?;
    let agent = agent.map(|typed| home.agent(typed)).transpose()?;
    agent.iter().try_for_each(|agent| prepare(home, std::slice::from_ref(agent)).map(drop))?;
    let team = home.load_team()?;
    let mut findings = Vec::new();
    let mut launches = BTreeMap::new();
    let mut key_files = BTreeSet::new();
    for name in home.agents() {
        match home.load_agent(&name) {
            Ok(config) => {
                key_files.insert(config.api.key_file);
                launches.insert(config.launch.image.clone(), config.launch);
            }
            Err(error) => findings.push(Finding::of("config", Err(error.summary), "`verger check` shows the place")),
        }
    }
    if launches.is_empty() {
        let launch = home.default_launch()?;
        launches.insert(launch.image.clone(), launch);
        key_files.insert(team.api.key_file);
    }
    findings.push(check_store(home));
    findings.extend(key_files.iter().map(|file| check_key(file, !home.agents().is_empty())));
    findings.push(check_lingering(home));
    findings.extend(block_on(check_podman(home, launches.into_values()))?);

    if let Some(agent) = agent {
        findings.extend(block_on(access::check(home, agent))??);
    }
    if json { print_json(&findings) } else { print_all(table(None, findings.iter().map(row))) }?;
    match findings.iter().filter(|finding| finding.verdict == Verdict::Failed).count() {
        0 => Ok(()),
        failed => Err(CliError::Unhealthy(failed)),
    }
}

fn row(finding: &Finding) -> [Line; 3] {
    let verdict = match finding.verdict {
        Verdict::Ok => Line::styled(GOOD, "ok"),
        Verdict::Warning => Line::styled(NOTABLE, "warning"),
        Verdict::Failed => Line::styled(TROUBLE, "failed"),
    };
    let fix = finding.fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
    [verdict, finding.check.into(), format!("{}{fix}", finding.found).into()]
}

fn check_store(home: &Home) -> Finding {
    let server = home.load_team().ok().and_then(|team| home.server(&team, &team.roster.me));
    let file = home.store_file().display().to_string();
    let checked = open_store(home).and_then(|store| {
        store.check()?;
        Ok(server.as_ref().map_or_else(|| Ok(file.clone()), crate::store::check_url)?)
    });
    let fix = match server {
        Some(_) => "check the server, and `store` in verger.toml".to_owned(),
        None => format!("free some space, or restore {file} from a backup, on a local disk"),
    };
    Finding::of("store", checked, &fix)
}

fn check_key(file: &Path, is_needed: bool) -> Finding {
    let fix = format!("save your API key in {}, and `chmod 600` it", file.display());
    let is_shared = rustix::fs::stat(file).is_ok_and(|stat| stat.st_mode & 0o077 != 0);
    match ApiKey::read(file) {
        Ok(_) if is_shared => Finding::judge("key", false, Verdict::Warning, "other users can read it", &fix),
        Err(KeyError::Missing(_)) if !is_needed => {
            Finding::judge("key", false, Verdict::Warning, "none yet", "`verger new` asks for one")
        }
        read => Finding::of("key", read.map(|_| format!("in {}", file.display())), &fix),
    }
}

fn check_lingering(home: &Home) -> Finding {
    let (is_ok, found) = match (find_systemd(home), service::lingers()) {
        (Some(_), true) => (true, "agents outlive a logout"),
        (Some(_), false) => (false, "agents stop when you log out"),
        (None, _) => (false, "there is no systemd manager, so nothing restarts a daemon after a crash or a reboot"),
    };
    Finding::judge("lingering", is_ok, Verdict::Warning, found, "sudo loginctl enable-linger $USER")
}

async fn check_podman(home: &Home, launches: impl Iterator<Item = Launch>) -> Vec<Finding> {
    let engine = Engine::new(&home.run_folder());
    let host = match async {
        engine.connect().await?;
        engine.host().await
    }
    .await
    {
        Ok(host) => host,
        Err(error) => return vec![Finding::of("podman", Err(error), "sudo apt install podman runc uidmap catatonit")],
    };
    let mut findings = check_host(&host, Path::new("/sys/fs/cgroup/unified").exists());
    for launch in launches {
        let image = engine.require_image(&launch.image).await.map(|()| launch.image.clone());
        let has_image = image.is_ok();
        findings.push(Finding::of("image", image, "verger image build"));
        if has_image {
            let fix = "mend any check above; the image needs `claude` on its PATH, and the host needs catatonit";
            let said = try_container(&engine, &host, launch).await;
            findings.extend(said.as_deref().ok().map(check_claude));
            findings.push(Finding::of("container", said, fix));
        }
    }
    findings
}

/// verger rests on parts of Claude Code that no contract covers. `said` is its `--version`.
fn check_claude(said: &str) -> Finding {
    let (found, tested) = (said.split(' ').next().unwrap_or_default(), image::tested_claude());
    let verdict = if found == tested { "has passed verger's tests" } else { "has not been through verger's tests" };
    let fix = format!("if agents misbehave, go back with `verger image build --claude {tested}`");
    Finding::judge("claude", found == tested, Verdict::Warning, format!("{found} {verdict}"), &fix)
}

fn check_host(host: &Host, has_hybrid_cgroups: bool) -> Vec<Finding> {
    let version: Vec<u32> = host.podman_version.split('.').map_while(|part| part.parse().ok()).collect();
    let unenforced: Vec<_> = ["memory", "cpu", "pids"].into_iter().filter(|name| !host.enforces(name)).collect();
    let limits = match unenforced.as_slice() {
        [] => "memory, cpu and pids are enforced".to_owned(),
        names => format!(
            "not enforced on cgroups {} under {}: {}",
            host.cgroup_version,
            host.cgroup_manager,
            names.join(", ")
        ),
    };
    vec![
        Finding::judge(
            "podman",
            version >= vec![4, 3],
            Verdict::Failed,
            &host.podman_version,
            "install Podman 4.3 or later",
        ),
        Finding::judge(
            "id ranges",
            host.user_ids >= USER_IDS,
            Verdict::Failed,
            format!("{} user ids", host.user_ids),
            "sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER && podman system migrate",
        ),
        Finding::judge(
            "runtime",
            !(host.runtime == "crun" && has_hybrid_cgroups),
            Verdict::Failed,
            &host.runtime,
            "crun refuses hybrid cgroups: put `[engine] runtime = \"runc\"` in ~/.config/containers/containers.conf",
        ),
        Finding::judge(
            "storage",
            host.storage_driver != "vfs",
            Verdict::Failed,
            &host.storage_driver,
            "vfs copies the image for each container: run `podman system reset`, which deletes your images and \
             containers, and put `[storage] driver = \"overlay\"` in ~/.config/containers/storage.conf",
        ),
        Finding::judge(
            "limits",
            unenforced.is_empty(),
            Verdict::Warning,
            limits,
            "use cgroups v2 and a systemd login, and give user@.service `Delegate=cpu memory pids`",
        ),
    ]
}

/// Starts a container as an agent's is started, with the gateway's port bound in it, and runs Claude Code there.
async fn try_container(engine: &Engine, host: &Host, launch: Launch) -> Result<String> {
    let scratch = tempfile::tempdir().map_err(CliError::io("make a scratch folder"))?;
    let bare = Launch { workspace: None, repo: None, mounts: Vec::new(), recipes: Vec::new(), ..launch };
    let command = gate::around(["claude", "--version"].map(String::from).into());
    let own = blueprint(&Home::at(scratch.path(), scratch.path().into()), &Name::agent("doctor")?, &bare, command)?;
    let spec = Spec { name: format!("verger-doctor-{}", process::id()), ..own };
    let said = async {
        let mut running = engine.start(&spec, host, [MODEL_PORT]).await?;
        let _ = tokio::io::AsyncWriteExt::write_all(&mut running.stdin, b"\n").await;
        let mut said = Vec::new();
        let listen = async {
            while let Some(Chunk::Out(bytes) | Chunk::Err(bytes)) = running.stdout.next().await {
                said.extend(bytes);
            }
        };
        tokio::time::timeout(CLAUDE_PATIENCE, listen).await.map_err(|late| CliError::io("run claude")(late.into()))?;
        Ok::<_, CliError>(String::from_utf8_lossy(&said).trim().to_owned())
    };
    let said = said.await;
    engine.remove(&spec.name).await?;
    let said = said?;
    if said.contains("Claude Code") { Ok(said) } else { Err(CliError::io("run claude")(std::io::Error::other(said))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claude_code_that_the_tests_have_not_passed_on_is_flagged() {
        let verdict = |version: &str| check_claude(&format!("{version} (Claude Code)")).verdict;
        assert!(verdict(image::tested_claude()) == Verdict::Ok && verdict("2.1.110") == Verdict::Warning);
    }

    #[test]
    fn each_known_trap_is_found_and_has_a_fix() {
        let trapped = Host {
            podman_version: "4.2.1".to_owned(),
            runtime: "crun".to_owned(),
            storage_driver: "vfs".to_owned(),
            user_ids: 1,
            cgroup_version: "v1".to_owned(),
            cgroup_manager: "systemd".to_owned(),
            cgroup_controllers: Vec::new(),
        };
        assert!(
            check_host(&trapped, true).iter().all(|finding| finding.verdict != Verdict::Ok && finding.fix.is_some())
        );
        let sound = Host {
            podman_version: "5.8.2".to_owned(),
            storage_driver: "overlay".to_owned(),
            user_ids: 65_537,
            cgroup_version: "v2".to_owned(),
            cgroup_controllers: ["cpu", "memory", "pids"].map(String::from).into(),
            ..trapped
        };
        assert!(check_host(&sound, false).iter().all(|finding| finding.verdict == Verdict::Ok));
    }
}
