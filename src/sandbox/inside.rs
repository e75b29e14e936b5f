//! Gets listeners on the loopback of a container that has no network.
//!
//! Only a single-threaded process can enter a user namespace, so a short-lived child does, binds,
//! and passes the socket back. Nothing is mounted, and the image needs no helper.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::OnceLock;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

/// The hidden command that runs [`bind_and_pass`].
pub const COMMAND: &str = "listen-inside";

/// The verger binary, for a program that uses this library and is not verger itself.
pub static HELPER: OnceLock<PathBuf> = OnceLock::new();

/// The most ports that are bound at once.
const MAX_PORTS: usize = crate::config::MAX_FORWARDS;

/// Gives a non-blocking listener for each port, in order.
pub async fn listen(container_pid: u32, ports: &[u16]) -> io::Result<Vec<TcpListener>> {
    let (ours, theirs) = UnixStream::pair()?;
    // This path leads to the running binary even after an upgrade has replaced it.
    let child = tokio::process::Command::new(HELPER.get_or_init(|| "/proc/self/exe".into()))
        .args([COMMAND, &container_pid.to_string()])
        .args(ports.iter().map(u16::to_string))
        .stdin(OwnedFd::from(theirs))
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let complaint = child.wait_with_output().await?.stderr;

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_PORTS))];
    let mut passed = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    rustix::net::recvmsg(&ours, &mut [IoSliceMut::new(&mut [0])], &mut passed, flags)?;
    let listeners = passed.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(descriptors) => Some(descriptors.map(TcpListener::from).collect()),
        _ => None,
    });
    listeners.ok_or_else(|| io::Error::other(String::from_utf8_lossy(&complaint).trim()))
}

/// The child's part. Its standard input is the socket to answer on.
pub fn bind_and_pass(container_pid: u32, ports: &[u16]) -> io::Result<()> {
    let namespace = |kind| File::open(format!("/proc/{container_pid}/ns/{kind}"));
    let (user, network) = (namespace("user")?, namespace("net")?);
    // systemd's RestrictNamespaces lets these through only if their types are named.
    move_into_link_name_space(user.as_fd(), Some(LinkNameSpaceType::User))?;
    move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?;
    // In a user namespace of its own an agent could undo mounts, and reach much more of the kernel.
    // This limit is the container's alone. It cannot be set where /proc/sys is read-only.
    let _ = std::fs::write("/proc/sys/user/max_user_namespaces", "0");
    let bind = |&port: &u16| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        // Nothing is congested on a loopback, and BBR's pacing would cost more than all the rest of a download.
        rustix::net::sockopt::set_tcp_congestion(&listener, "reno")?;
        // A package manager opens connections by the hundred.
        rustix::net::listen(&listener, 1_024)?;
        listener.set_nonblocking(true).map(|()| listener)
    };
    let listeners = ports.iter().take(MAX_PORTS).map(bind).collect::<io::Result<Vec<_>>>()?;
    let descriptors: Vec<_> = listeners.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_PORTS))];
    let mut passed = SendAncillaryBuffer::new(&mut space);
    passed.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(io::stdin(), &[IoSlice::new(&[0])], &mut passed, SendFlags::empty())?;
    Ok(())
}
