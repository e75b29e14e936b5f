//! What a container is made of, and what holds it in.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Host, Result, SandboxError};
use crate::config::{HOME, Launch, Limits, WORKSPACE};

const CPU_PERIOD_MICROS: f64 = 100_000.0;

pub struct Spec {
    pub name: String,
    pub launch: Launch,
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub home: PathBuf,
    pub private_workspace: PathBuf,
}

impl Spec {
    /// Podman ignores a key that it does not know, so each protection here has a test of its effect.
    pub(super) fn body(&self, host: &Host) -> Result<Value> {
        let (uid, gid) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
        Ok(json!({
            "name": self.name,
            "image": self.launch.image,
            "entrypoint": self.command[..1],
            "command": self.command[1..],
            "env": self.env,
            "httpproxy": false,
            "work_dir": WORKSPACE,
            "stdin": true,
            "init": true,
            "user": format!("{uid}:{gid}"),
            "userns": { "nsmode": "keep-id" },
            "netns": { "nsmode": "none" },
            "cap_drop": ["ALL"],
            "no_new_privileges": true,
            "read_only_filesystem": true,
            "image_volume_mode": "ignore",
            "log_configuration": { "driver": "none" },
            "sdnotifyMode": "ignore",
            "stop_timeout": 0,
            "mounts": self.mounts()?,
            "resource_limits": limits(self.launch.limits, host),
        }))
    }

    fn mounts(&self) -> Result<Vec<Value>> {
        let scratch = ["rw", "exec", "nosuid", "nodev", "mode=1777", "size=1g"];
        // `z` gives verger's own folders the SELinux label that containers may use.
        let mut mounts = vec![
            json!({ "type": "tmpfs", "source": "tmpfs", "destination": "/tmp", "options": scratch }),
            bind(&self.home, HOME, &["rw", "z"]),
        ];
        let mut shared = |source: &Path, target: &str, writable: bool| {
            if fs::canonicalize(source).ok().as_deref() != Some(source) {
                let error = io::Error::other("it has gone, or become a link, since the settings were read");
                return Err(SandboxError::Folder(source.to_owned(), error));
            }
            mounts.push(bind(source, target, &[if writable { "rw" } else { "ro" }]));
            let guards = if writable { git_guards(source, target) } else { Ok(Vec::new()) };
            guards.map(|guards| mounts.extend(guards)).map_err(|error| SandboxError::Folder(source.join(".git"), error))
        };
        for mount in &self.launch.mounts {
            shared(&mount.source, &mount.target, mount.writable)?;
        }
        match &self.launch.workspace {
            Some(workspace) => shared(workspace, WORKSPACE, true)?,
            None => mounts.push(bind(&self.private_workspace, WORKSPACE, &["rw", "z"])),
        }
        Ok(mounts)
    }
}

fn bind(source: &Path, target: &str, options: &[&str]) -> Value {
    let options = [&["rbind", "nosuid", "nodev"], options].concat();
    json!({ "type": "bind", "source": source.to_string_lossy(), "destination": target, "options": options })
}

/// In a checkout of the user's, git's hooks and config run on the host, so they are read-only, and
/// `.git` is a mount so that it cannot be moved aside. This stops accidents: git has other ways to be
/// pointed at a config, such as a nested repository.
fn git_guards(checkout: &Path, target: &str) -> io::Result<Vec<Value>> {
    let git = checkout.join(".git");
    if !fs::symlink_metadata(&git).is_ok_and(|metadata| metadata.is_dir()) {
        return Ok(Vec::new());
    }
    if fs::symlink_metadata(git.join("hooks")).is_err() {
        fs::create_dir(git.join("hooks"))?;
    }
    let mut guards = vec![bind(&git, &format!("{target}/.git"), &["rw"])];
    for name in ["hooks", "config"] {
        // Podman would follow a link, and mount whatever it points to.
        if fs::symlink_metadata(git.join(name))?.is_symlink() {
            return Err(io::Error::other(format!("`{name}` is a link, which cannot be made read-only")));
        }
        guards.push(bind(&git.join(name), &format!("{target}/.git/{name}"), &["ro"]));
    }
    Ok(guards)
}

/// A limit whose controller is not the user's would fail the start, so it is left out.
fn limits(limits: Limits, host: &Host) -> Value {
    let quota = |cpus: f64| json!({ "quota": (cpus * CPU_PERIOD_MICROS) as i64, "period": CPU_PERIOD_MICROS as i64 });
    let wanted = [
        ("memory", Some(json!({ "limit": limits.memory_bytes }))),
        ("pids", Some(json!({ "limit": limits.pids }))),
        ("cpu", limits.cpus.map(quota)),
    ];
    wanted
        .into_iter()
        .filter(|(name, _)| host.enforces(name))
        .filter_map(|(name, limit)| Some((name, limit?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_limits_that_the_host_can_enforce_are_sent() {
        let wanted = Limits { memory_bytes: 1 << 30, cpus: Some(0.5), pids: 64 };
        let host = |version: &str, manager: &str| Host {
            cgroup_manager: manager.to_owned(),
            cgroup_version: version.to_owned(),
            cgroup_controllers: vec!["memory".to_owned(), "pids".to_owned()],
            ..Host::default()
        };
        assert_eq!(
            limits(wanted, &host("v2", "systemd")),
            json!({ "memory": { "limit": 1 << 30 }, "pids": { "limit": 64 } })
        );
        assert_eq!(limits(wanted, &host("v1", "systemd")), json!({}));
        assert_eq!(limits(wanted, &host("v2", "cgroupfs")), json!({}));
    }
}
