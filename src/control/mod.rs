//! A daemon's lock and socket, and their client.
//!
//! The socket only wakes and streams. A client that hangs up without a word has changed the store.
//! One that sends a byte is a watcher, and gets a line of [`Vitals`] whenever the daemon has changed it.

mod client;
mod server;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

pub use client::{Watch, knock};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
pub use server::{Lock, serve};

use crate::message::Name;

/// What only the daemon itself can say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vitals {
    /// verger's.
    #[serde(default)]
    pub version: String,
    /// Start-up is over, and the status in the store is this daemon's.
    pub ready: bool,
    /// Why it cannot write to the store, and so cannot say so there.
    pub store_trouble: Option<String>,
    /// Which shared store it uses, if any.
    pub store_id: Option<String>,
}

/// The usual limit of 1,024 is used up by a container that holds every connection it may, or by watching a large team.
pub fn allow_descriptors() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

/// A socket's address holds only 107 bytes, so it is spelled through a descriptor of its folder.
fn at_socket<T>(folder: &Path, agent: &Name, action: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(folder)?;
    action(format!("/proc/self/fd/{}/{agent}.sock", folder.as_raw_fd()).into())
}
