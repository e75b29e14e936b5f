use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::Pid;

use super::{Vitals, at_socket};
use crate::message::Name;

/// Connects to the agent's daemon, if it runs; dropping the connection wakes it. This never blocks,
/// since the caller holds the store's write lock.
pub fn knock(folder: &Path, agent: &Name) -> Option<OwnedFd> {
    let connect = |path| {
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        net::connect(&socket, &SocketAddrUnix::new(path)?)?;
        Ok(socket)
    };
    at_socket(folder, agent, connect).ok()
}

/// With as much of a line as has come.
pub struct Watch(BufReader<UnixStream>, String);

impl Watch {
    /// `None` if no daemon runs for the agent.
    pub fn open(folder: &Path, agent: &Name) -> Option<Self> {
        let mut stream = UnixStream::from(knock(folder, agent)?);
        stream.set_nonblocking(false).and_then(|()| stream.write_all(b"w")).ok()?;
        Some(Self(BufReader::new(stream), String::new()))
    }

    pub fn daemon(&self) -> io::Result<Pid> {
        Ok(net::sockopt::socket_peercred(self.0.get_ref())?.pid)
    }

    /// The first call answers at once, and each later one when something has changed. `None` means that
    /// the daemon has ended, and an error that it was silent for this long.
    pub fn next(&mut self, patience: Option<Duration>) -> io::Result<Option<Vitals>> {
        self.0.get_ref().set_read_timeout(patience.map(|patience| patience.max(Duration::from_millis(1))))?;
        self.read()
    }

    /// The same with no waiting, so an error means that nothing has changed.
    pub fn latest(&mut self) -> io::Result<Option<Vitals>> {
        self.0.get_ref().set_nonblocking(true)?;
        let mut latest = self.read()?;
        while latest.is_some()
            && let Ok(next) = self.read()
        {
            latest = next;
        }
        Ok(latest)
    }

    fn read(&mut self) -> io::Result<Option<Vitals>> {
        match self.0.read_line(&mut self.1) {
            Err(error) if error.kind() != io::ErrorKind::ConnectionReset => Err(error),
            _ => Ok(serde_json::from_str(&std::mem::take(&mut self.1)).ok()),
        }
    }
}
