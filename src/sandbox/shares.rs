//! Paths of the user's in a container. An agent may have written there, so no link in them is followed.

use std::fs::File;
use std::future::pending;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Component, Path};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, Stat};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Result, SandboxError};
use crate::config::Mount;

/// What git on the host takes programs from, or is pointed to them by.
const GIT_GUARDED: [&str; 6] = ["hooks", "config", "config.worktree", "commondir", "modules", "worktrees"];
const MAX_GIT_CONFIG: u64 = 1024 * 1024;

pub struct Share {
    pub mount: Mount,
    /// The file that was at the source when it was checked.
    checked: Stat,
    /// The writable volume that the target lies in, where the agent could put a link on the way to it.
    pub within: Option<String>,
}

/// The mount and, if it is a writable checkout, those that keep git's hooks and config read-only.
pub fn with_guards(mount: &Mount) -> Result<Vec<Share>> {
    let unusable = |error| SandboxError::Folder(mount.source.clone(), error);
    let mut shares = vec![Share::check(mount.clone()).map_err(unusable)?];
    if mount.writable && shares[0].is_folder() {
        shares.extend(git_guards(mount).map_err(|error| SandboxError::Folder(mount.source.join(".git"), error))?);
    }
    Ok(shares)
}

/// Podman takes a path and follows its links, and an agent that runs can swap one in at any moment. So
/// what was mounted is compared with what was checked, before anything runs in the container.
pub fn verify(shares: &[Share], container_pid: u32) -> Result<()> {
    shares.iter().try_for_each(|Share { mount, checked, within }| {
        let root = File::open(format!("/proc/{container_pid}/root"));
        let fixed = within.as_ref().unwrap_or(&mount.target);
        let top = root.and_then(|root| open(root, Path::new(fixed), OFlags::PATH, ResolveFlags::IN_ROOT));
        let mounted = top.and_then(|top| match Path::new(&mount.target).strip_prefix(fixed) {
            Ok(rest) if within.is_some() => stat(top, rest, ResolveFlags::NO_SYMLINKS),
            Ok(_) | Err(_) => Ok(rustix::fs::fstat(top)?),
        });
        match mounted {
            Ok(mounted) if (mounted.st_dev, mounted.st_ino) == (checked.st_dev, checked.st_ino) => Ok(()),
            Ok(_) => Err(io::Error::other(
                "it was replaced while the container started, or is a mount that Podman cannot see",
            )),
            Err(error) => Err(io::Error::other(format!("its place in the container, {}: {error}", mount.target))),
        }
        .map_err(|error| SandboxError::Folder(mount.source.clone(), error))
    })
}

/// Returns once a read-only mount inside a writable one is gone. The kernel drops a mount whose file is
/// replaced, and git on the host replaces its config whenever it saves it.
#[expect(deprecated, reason = "it is unsound only for a type that can swap its descriptor, and a `File` cannot")]
pub async fn await_lost_guard(shares: Vec<Share>, container_pid: u32) {
    let guards: Vec<_> = shares.into_iter().filter(|share| share.within.is_some() && !share.mount.writable).collect();
    let mounts = File::open(format!("/proc/{container_pid}/mountinfo")).ok().filter(|_| !guards.is_empty());
    if let Some(mounts) = mounts.and_then(|mounts| AsyncFd::with_interest(mounts, Interest::PRIORITY).ok()) {
        loop {
            // A container that has ended has no root, and that is for its output to tell.
            if verify(&guards, container_pid).is_err() && File::open(format!("/proc/{container_pid}/root")).is_ok() {
                return;
            }
            let Ok(mut changed) = mounts.ready(Interest::PRIORITY).await else { break };
            changed.clear_ready();
        }
    }
    pending().await
}

impl Share {
    fn check(mount: Mount) -> io::Result<Self> {
        match stat(CWD, &mount.source, ResolveFlags::NO_SYMLINKS) {
            Err(error) if error.raw_os_error() == Some(libc::ELOOP) => {
                Err(io::Error::other(format!("{} is a link, or lies behind one", mount.source.display())))
            }
            checked => Ok(Self { checked: checked?, mount, within: None }),
        }
    }

    fn is_folder(&self) -> bool {
        FileType::from_raw_mode(self.checked.st_mode) == FileType::Directory
    }
}

fn git_guards(checkout: &Mount) -> io::Result<Vec<Share>> {
    let part = |path: &str, writable| {
        let (source, target) = (checkout.source.join(path), format!("{}/{path}", checkout.target));
        match Share::check(Mount { source, target, writable }) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            checked => checked.map(Some),
        }
    };
    // As a mount, the folder cannot be moved aside. As a file, it says where the repository is.
    let Some(mut git) = part(".git", true)? else { return Ok(Vec::new()) };
    if !git.is_folder() {
        git.mount.writable = false;
        return Ok(vec![git]);
    }
    let folder = open(CWD, &git.mount.source, OFlags::PATH, ResolveFlags::NO_SYMLINKS)?;
    // It exists already, most likely. If it cannot be made, the agent cannot make it either.
    let _ = rustix::fs::mkdirat(&folder, "hooks", Mode::from_raw_mode(0o755));
    let mut guarded: Vec<_> = GIT_GUARDED.iter().map(|name| format!(".git/{name}")).collect();
    let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    guarded.extend(named_by(&read_config(&folder).unwrap_or_default(), &checkout.source, &user_home));
    guarded.sort();
    guarded.dedup();
    let guards = guarded.iter().filter_map(|path| part(path, false).transpose());
    [Ok(git)].into_iter().chain(guards).collect()
}

fn read_config(git: &OwnedFd) -> Option<String> {
    let file = open(git, Path::new("config"), OFlags::RDONLY | OFlags::NONBLOCK, ResolveFlags::NO_SYMLINKS).ok()?;
    io::read_to_string(File::from(file).take(MAX_GIT_CONFIG)).ok()
}

/// The entries of the checkout that hold `core.hooksPath` and included files. Tools such as husky keep
/// more hooks beside that path, so the whole entry is guarded.
fn named_by(config: &str, checkout: &Path, user_home: &Path) -> Vec<String> {
    let entry = |(key, value): (&str, &str)| {
        let mut path = match key.trim().to_ascii_lowercase().as_str() {
            "hookspath" => checkout.to_owned(),
            "path" => checkout.join(".git"),
            _ => return None,
        };
        for (place, part) in Path::new(value.trim().trim_matches('"')).components().enumerate() {
            match part {
                Component::Normal(tilde) if place == 0 && tilde == "~" => user_home.clone_into(&mut path),
                Component::ParentDir => drop(path.pop()),
                _ => path.push(part),
            }
        }
        let mut parts = path.strip_prefix(checkout).ok()?.iter();
        match parts.next()?.to_str()? {
            ".git" => Some(format!(".git/{}", parts.next()?.to_str()?)),
            entry => Some(entry.to_owned()),
        }
    };
    config.lines().filter_map(|line| entry(line.split_once('=')?)).collect()
}

fn stat(from: impl AsFd, path: &Path, resolve: ResolveFlags) -> io::Result<Stat> {
    Ok(rustix::fs::fstat(open(from, path, OFlags::PATH, resolve)?)?)
}

fn open(from: impl AsFd, path: &Path, flags: OFlags, resolve: ResolveFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::openat2(from, path, flags | OFlags::CLOEXEC, Mode::empty(), resolve)?)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn checkout(prepare: impl FnOnce(&Path)) -> (tempfile::TempDir, Result<Vec<Share>>) {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().canonicalize().unwrap();
        prepare(&source);
        let target = source.to_str().unwrap().to_owned();
        (folder, with_guards(&Mount { source, target, writable: true }))
    }

    fn read_only(shares: Result<Vec<Share>>) -> Vec<String> {
        let shares = shares.unwrap();
        let within = |share: &Share| share.mount.target[shares[0].mount.target.len() + 1..].to_owned();
        shares.iter().filter(|share| !share.mount.writable).map(within).collect()
    }

    #[test]
    fn whatever_git_takes_programs_from_is_read_only() {
        let (_folder, shares) = checkout(|root| {
            [".git/modules", ".husky/_"].iter().for_each(|path| fs::create_dir_all(root.join(path)).unwrap());
            fs::write(
                root.join(".git/config"),
                format!("[core]\n\thooksPath = {}/.husky/_\n[include]\npath = ../.gitconfig", root.display()),
            )
            .unwrap();
            fs::write(root.join(".gitconfig"), "").unwrap();
        });
        assert_eq!(read_only(shares), [".git/config", ".git/hooks", ".git/modules", ".gitconfig", ".husky"]);
        assert_eq!(read_only(checkout(|root| fs::write(root.join(".git"), "gitdir: ../x").unwrap()).1), [".git"]);
    }

    #[test]
    fn a_path_in_gits_config_is_read_as_git_reads_it() {
        let config = "hooksPath = ./.git/mine\nhooksPath = ~/app/.hooks/a\npath = local\npath = ~/.gitconfig\nhooksPath = ../other";
        assert_eq!(named_by(config, Path::new("/ada/app"), Path::new("/ada")), [".git/mine", ".hooks", ".git/local"]);
    }

    #[test]
    fn a_link_is_never_mounted_whether_it_comes_before_the_check_or_after() {
        let (_folder, linked) = checkout(|root| {
            fs::create_dir(root.join(".git")).unwrap();
            symlink("/etc", root.join(".git/hooks")).unwrap();
        });
        assert!(linked.err().unwrap().to_string().contains("hooks is a link"));

        // This process stands for a container in which each path is mounted at itself.
        let (folder, shares) = checkout(|root| fs::create_dir(root.join(".git")).unwrap());
        let shares = shares.unwrap();
        verify(&shares, std::process::id()).unwrap();
        fs::remove_dir(folder.path().join(".git/hooks")).unwrap();
        symlink("/etc", folder.path().join(".git/hooks")).unwrap();
        assert!(verify(&shares, std::process::id()).unwrap_err().to_string().contains("it was replaced"));
    }
}
