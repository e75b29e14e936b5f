//! Builds verger's own image. This goes through the `podman` command, whose progress a person can watch.

use std::fs;
use std::io;
use std::process::{Command, Stdio};

use super::{Result, SandboxError};
use crate::config::DEFAULT_IMAGE;

const CONTAINERFILE: &str = include_str!("../../containers/Containerfile");

/// The Claude Code that the Containerfile pins, and so the one that the tests run.
pub fn tested_claude() -> &'static str {
    CONTAINERFILE.lines().find_map(|line| line.strip_prefix("ARG CLAUDE_VERSION=")).unwrap_or_default()
}

/// Whether this is the image that [`build`] makes, under any tag.
pub fn is_ours(image: &str) -> bool {
    image.split(':').next() == Some(DEFAULT_IMAGE)
}

/// Progress goes to standard error. `base` replaces the Containerfile's own base image.
pub fn build(image: &str, base: Option<&str>, claude_version: Option<&str>) -> Result<()> {
    let failed = |error: io::Error| SandboxError::Podman { action: "build the image", cause: error.to_string() };
    let context = tempfile::tempdir().map_err(failed)?;
    fs::write(context.path().join("Containerfile"), CONTAINERFILE).map_err(failed)?;
    // The host's network needs no helper, and a build runs no code of an agent's.
    let mut build = Command::new("podman");
    build.args(["build", "--layers", "--network=host", "--tag", image]);
    build.args(claude_version.map(|version| format!("--build-arg=CLAUDE_VERSION={version}")));
    build.args(base.map(|base| format!("--build-arg=BASE={base}"))).arg(context.path());
    run(&mut build).map_err(failed)?;
    // The first container with mapped owners is slow to make. Let it be this one and not an agent's.
    let warm = "run --rm --pull=never --network=none --userns=keep-id --log-driver=none";
    run(Command::new("podman").args(warm.split(' ')).args([image, "claude", "--version"])).map_err(failed)
}

/// The image's name with `-word` after its tag.
pub fn sibling(image: &str, word: &str) -> String {
    if image.contains(':') { format!("{image}-{word}") } else { format!("{image}:latest-{word}") }
}

/// `None` if there is no such image.
pub fn id_of(image: &str) -> Option<String> {
    let found = Command::new("podman").args(["image", "inspect", "--format={{.Id}}", image]).output().ok()?;
    found.status.success().then(|| String::from_utf8_lossy(&found.stdout).trim().to_owned())
}

/// Takes the name from any image that has it.
pub fn tag(id: &str, name: &str) -> Result<()> {
    run(Command::new("podman").args(["tag", id, name]))
        .map_err(|error| SandboxError::Podman { action: "tag the image", cause: error.to_string() })
}

pub fn untag(name: &str) {
    let _ = Command::new("podman").args(["untag", name, name]).output();
}

fn run(command: &mut Command) -> io::Result<()> {
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("podman ended with {status}"))) }
}
