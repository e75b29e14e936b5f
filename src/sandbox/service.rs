//! Finds the user's Podman service, or starts it.

use std::env;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::net::UnixStream;
use tokio::process::Command;

use super::{Result, SandboxError};
use crate::config::{SOCKET_VARIABLE, runtime_folder};

/// A service that verger started ends when it has been unused for this many seconds.
const IDLE_SECONDS: &str = "--time=3600";
const START_PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

pub fn socket_path(fallback: &Path) -> PathBuf {
    env::var_os(SOCKET_VARIABLE)
        .map(PathBuf::from)
        .or_else(usual_socket)
        .unwrap_or_else(|| fallback.join("podman/podman.sock"))
}

pub async fn ensure(socket: &Path) -> Result<()> {
    if is_up(socket).await {
        return Ok(());
    }
    if usual_socket().is_some_and(|usual| usual == socket) {
        let mut activate = Command::new("systemctl");
        activate.args(["--user", "start", "podman.socket"]).stdin(Stdio::null()).stderr(Stdio::null());
        if activate.status().await.is_ok_and(|status| status.success()) && is_up(socket).await {
            return Ok(());
        }
    }
    start_detached(socket).await.map_err(|error| SandboxError::Service(error.to_string()))
}

fn usual_socket() -> Option<PathBuf> {
    let runtime = runtime_folder();
    runtime.is_dir().then(|| runtime.join("podman/podman.sock"))
}

async fn is_up(socket: &Path) -> bool {
    UnixStream::connect(socket).await.is_ok()
}

async fn start_detached(socket: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(socket.with_file_name(""))?;
    // A second service would take the first one's address, so daemons that start together take turns.
    let log_path = socket.with_extension("log");
    let turn = File::options().create(true).append(true).open(&log_path)?;
    let started = Instant::now();
    while turn.try_lock().is_err() && started.elapsed() < START_PATIENCE {
        tokio::time::sleep(POLL).await;
    }
    if is_up(socket).await {
        return Ok(());
    }
    // In a session of its own it outlives this daemon, and a Ctrl-C meant for it.
    let mut service = Command::new("setsid")
        .args(["podman", "system", "service", IDLE_SECONDS])
        .arg(format!("unix://{}", socket.display()))
        .env_remove("NOTIFY_SOCKET")
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&log_path)?)
        .spawn()?;
    while !is_up(socket).await {
        if service.try_wait()?.is_some() || started.elapsed() > START_PATIENCE {
            let log = fs::read_to_string(&log_path)?;
            return Err(io::Error::other(log.lines().last().unwrap_or("it said nothing")));
        }
        tokio::time::sleep(POLL).await;
    }
    tokio::spawn(async move { service.wait().await });
    Ok(())
}
