use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Notify, watch};

use super::{Vitals, at_socket};
use crate::message::Name;

/// The right to run an agent and to touch its container. The kernel frees it when its holder dies.
pub struct Lock {
    _file: File,
    folder: PathBuf,
    agent: Name,
}

impl Lock {
    /// `None` if another process has it.
    pub fn take(folder: &Path, agent: &Name) -> io::Result<Option<Self>> {
        let file = File::options().create(true).append(true).open(folder.join(format!("{agent}.lock")))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file, folder: folder.to_owned(), agent: agent.clone() })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

/// Listens until the runtime ends. `woken` is notified for each client that has changed the store.
pub fn serve(lock: &Lock, woken: Arc<Notify>, vitals: watch::Receiver<Vitals>) -> io::Result<()> {
    let listener = at_socket(&lock.folder, &lock.agent, |path| {
        // Under the lock, a socket that exists is a dead daemon's.
        let _ = fs::remove_file(&path);
        UnixListener::bind(path)
    })?;
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((client, _)) => drop(tokio::spawn(attend(client, woken.clone(), vitals.clone()))),
                // Out of descriptors, most likely. The client stays in the backlog.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    });
    Ok(())
}

/// A watcher that does not read stops only this task, and changes are not queued for it.
async fn attend(mut client: UnixStream, woken: Arc<Notify>, mut vitals: watch::Receiver<Vitals>) -> io::Result<()> {
    if client.read_u8().await.is_err() {
        woken.notify_one();
        return Ok(());
    }
    loop {
        let line = serde_json::to_string(&*vitals.borrow_and_update())? + "\n";
        client.write_all(line.as_bytes()).await?;
        tokio::select! {
            Ok(()) = vitals.changed() => {}
            _ = client.read_u8() => return Ok(()),
        }
    }
}
