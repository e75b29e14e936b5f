//! Joins two connections. The kernel moves the bytes, so they never enter the daemon's memory.

use std::io;

use rustix::net::Shutdown;
use rustix::pipe::{self, PipeFlags, SpliceFlags};
use tokio::io::Interest;
use tokio::net::TcpStream;

/// The most that is moved before other tasks get a turn, in bytes.
const STEP: usize = 1024 * 1024;
/// Four times the default, which halves the time that a download spends here.
const PIPE: usize = 256 * 1024;

/// Ends when both sides have, or either breaks.
pub async fn relay(one: &TcpStream, other: &TcpStream) -> io::Result<()> {
    tokio::try_join!(pump(one, other), pump(other, one)).map(drop)
}

async fn pump(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    loop {
        from.readable().await?;
        // Pipes count against a limit of the user's, so a quiet connection holds none.
        let (outlet, inlet) = pipe::pipe_with(PipeFlags::NONBLOCK | PipeFlags::CLOEXEC)?;
        let _ = pipe::fcntl_setpipe_size(&inlet, PIPE);
        let mut moved = 0;
        while moved < STEP {
            let fill = || Ok(pipe::splice(from, None, &inlet, None, STEP, SpliceFlags::NONBLOCK)?);
            let mut held = match from.try_io(Interest::READABLE, fill) {
                Ok(0) => return Ok(rustix::net::shutdown(to, Shutdown::Write)?),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                filled => filled?,
            };
            moved += held;
            while held > 0 {
                let drain = || Ok(pipe::splice(&outlet, None, to, None, held, SpliceFlags::NONBLOCK)?);
                held -= to.async_io(Interest::WRITABLE, drain).await?;
            }
        }
        tokio::task::yield_now().await;
    }
}
