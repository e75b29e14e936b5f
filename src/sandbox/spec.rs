//! What a container is made of, and what holds it in.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::shares::{self, Share};
use super::{Host, Result};
use crate::config::{Limits, Mount, WORKSPACE};

const CPU_PERIOD_MICROS: f64 = 100_000.0;
const SELINUX_CATEGORIES: u64 = 1_024;

pub struct Spec {
    pub name: String,
    /// Containers with the same owner can share private folders under SELinux, and no others can.
    pub owner: String,
    pub image: String,
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub limits: Limits,
    pub volumes: Vec<Volume>,
    /// Nobody asks how it ended, so it goes as soon as it has.
    pub removes_itself: bool,
}

pub enum Volume {
    /// In memory, and gone with the container.
    Scratch { target: String, writable: bool },
    /// Part of verger's state, for this owner alone.
    Private { source: PathBuf, target: String, writable: bool },
    /// A path of the user's.
    Shared(Mount),
}

impl Spec {
    pub(super) fn shares(&self) -> Result<Vec<Share>> {
        let mut found = Vec::new();
        for volume in &self.volumes {
            if let Volume::Shared(mount) = volume {
                found.extend(shares::with_guards(mount)?);
            }
        }
        let writable = self.volumes.iter().filter_map(|volume| match volume {
            Volume::Private { target, writable, .. } | Volume::Shared(Mount { target, writable, .. }) => {
                writable.then_some(target)
            }
            Volume::Scratch { .. } => None,
        });
        for share in &mut found {
            let target = Path::new(&share.mount.target);
            let above =
                writable.clone().filter(|volume| target.parent().is_some_and(|parent| parent.starts_with(volume)));
            share.within = above.min_by_key(|volume| volume.len()).cloned();
        }
        Ok(found)
    }

    /// Podman ignores a key that it does not know, so each protection here has a test of its effect.
    pub(super) fn body(&self, host: &Host, shares: &[Share]) -> Value {
        let (uid, gid) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
        json!({
            "name": self.name,
            "image": self.image,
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
            "remove": self.removes_itself,
            "selinux_opts": [selinux_level(&self.owner)],
            "mounts": self.mounts(shares),
            "resource_limits": limits(self.limits, host),
        })
    }

    /// Under SELinux `Z` gives a path this container's own level, and `z` one that all containers share.
    fn mounts(&self, shares: &[Share]) -> Vec<Value> {
        let own = self.volumes.iter().filter_map(|volume| match volume {
            Volume::Scratch { target, writable } => {
                let options =
                    ["rw", "exec", "nosuid", "nodev", if *writable { "mode=1777" } else { "mode=755" }, "size=1g"];
                Some(json!({ "type": "tmpfs", "source": "tmpfs", "destination": target, "options": options }))
            }
            Volume::Private { source, target, writable } => Some(bind(source, target, *writable, "Z")),
            Volume::Shared(_) => None,
        });
        let shared = shares.iter().map(|Share { mount, .. }| bind(&mount.source, &mount.target, mount.writable, "z"));
        own.chain(shared).collect()
    }
}

fn bind(source: &Path, target: &str, writable: bool, label: &str) -> Value {
    let options = ["rbind", "nosuid", "nodev", if writable { "rw" } else { "ro" }, label];
    json!({ "type": "bind", "source": source.to_string_lossy(), "destination": target, "options": options })
}

/// Podman would pick a new level for each container, and then relabel every private file at each wake.
fn selinux_level(owner: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(owner.as_bytes());
    let first = hasher.finish() % SELINUX_CATEGORIES;
    let second = (first + 1 + (hasher.finish() >> 32) % (SELINUX_CATEGORIES - 1)) % SELINUX_CATEGORIES;
    format!("level:s0:c{},c{}", first.min(second), first.max(second))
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
    fn private_folders_get_their_owners_selinux_level_and_shared_ones_the_common_one() {
        let folder = tempfile::tempdir().unwrap();
        let body = |name: &str, owner: &str| {
            let shared = Mount { source: folder.path().canonicalize().unwrap(), target: "/b".into(), writable: false };
            let private = Volume::Private { source: "/own".into(), target: "/a".into(), writable: true };
            let spec = Spec {
                name: name.to_owned(),
                owner: owner.to_owned(),
                image: String::new(),
                command: vec![String::new()],
                env: BTreeMap::new(),
                limits: Limits { memory_bytes: 0, cpus: None, pids: 0 },
                volumes: vec![private, Volume::Shared(shared)],
                removes_itself: false,
            };
            spec.body(&Host::default(), &spec.shares().unwrap())
        };
        let dev = body("dev", "dev");
        assert_eq!(dev["mounts"][0]["options"], json!(["rbind", "nosuid", "nodev", "rw", "Z"]));
        assert_eq!(dev["mounts"][1]["options"], json!(["rbind", "nosuid", "nodev", "ro", "z"]));
        assert_eq!(dev["selinux_opts"], body("dev-shell", "dev")["selinux_opts"]);
        assert_ne!(dev["selinux_opts"], body("qa", "qa")["selinux_opts"]);
    }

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
