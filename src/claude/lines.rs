use std::mem::take;

/// The longest line that is read, in bytes. A write over a 10 MB file makes one of 20 MB.
pub const MAX_LINE: usize = 32 * 1024 * 1024;

#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(Vec<u8>),
    /// A line passed the limit, and the rest of it is being dropped.
    TooLong,
}

/// Cuts a stream of chunks into lines, holding no memory between them.
#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    skipping: bool,
}

impl Lines {
    pub fn push(&mut self, mut chunk: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        while !chunk.is_empty() {
            let end = memchr::memchr(b'\n', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            if !self.skipping && self.partial.len() + piece.len() > MAX_LINE {
                *self = Self { partial: Vec::new(), skipping: true };
                lines.push(Line::TooLong);
            }
            if !self.skipping {
                self.partial.extend_from_slice(piece);
            }
            let Some(end) = end else { break };
            if !take(&mut self.skipping) && !self.partial.is_empty() {
                lines.push(Line::Whole(take(&mut self.partial)));
            }
            chunk = &chunk[end + 1..];
        }
        lines
    }
}
