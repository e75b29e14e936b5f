//! A container's standard streams.

use std::io;

use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, BufReader, ReadHalf, WriteHalf};

use super::wire::Wire;

/// Podman's frames are a few kilobytes; one above this means that the stream is out of step.
const MAX_FRAME: u32 = 4 * 1024 * 1024;

pub type Stdin = WriteHalf<TokioIo<Upgraded>>;
pub struct Stdout(BufReader<ReadHalf<TokioIo<Upgraded>>>);

pub enum Chunk {
    Out(Vec<u8>),
    Err(Vec<u8>),
}

pub(super) async fn open(wire: Wire<'_>, name: &str) -> io::Result<(Stdin, Stdout)> {
    // With no detach keys, no sequence of input bytes is special.
    let path = format!("/containers/{name}/attach?stream=true&stdin=true&stdout=true&stderr=true&detachKeys=");
    let (output, input) = tokio::io::split(TokioIo::new(wire.upgrade(&path).await?));
    Ok((input, Stdout(BufReader::new(output))))
}

impl Stdout {
    /// `None` once the container, or the connection to it, has ended.
    pub async fn next(&mut self) -> Option<Chunk> {
        let stream = self.0.read_u32_le().await.ok()?;
        let length = self.0.read_u32().await.ok().filter(|&length| length <= MAX_FRAME)?;
        let mut bytes = vec![0; length as usize];
        self.0.read_exact(&mut bytes).await.ok()?;
        Some(if stream == 1 { Chunk::Out(bytes) } else { Chunk::Err(bytes) })
    }
}
