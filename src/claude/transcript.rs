//! Claude Code's record of a conversation. The agent can write anything there, so it is read with
//! bounds and through no link.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags};
use serde::Deserialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::output::text_of;
use super::{Line, Lines};
use crate::event::Transcript;
use crate::message::envelope;

/// Named after the working directory, `/workspace`.
const FOLDER: &str = "-workspace";
const MAX_SIZE: u64 = 512 * 1024 * 1024;
const MAX_ENTRIES: usize = 1_000_000;

/// Whether it is there, and if that is `in_doubt`, which messages stand in the conversation.
pub fn read(transcripts: &Path, session: Uuid, in_doubt: bool) -> Transcript {
    match open(transcripts, &format!("{FOLDER}/{session}.jsonl")) {
        Ok(file) if in_doubt => {
            let mut scan = Scan::default();
            let was_read = scan.file(file.into()).is_ok();
            Transcript { whole: was_read && !scan.has_orphans, ..scan.found }
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Transcript { is_missing: true, whole: in_doubt, ..Transcript::default() }
        }
        Ok(_) | Err(_) => Transcript::default(),
    }
}

pub fn remove(transcripts: &Path, session: Uuid) -> io::Result<()> {
    Ok(rustix::fs::unlinkat(open(transcripts, FOLDER)?, format!("{session}.jsonl"), AtFlags::empty())?)
}

fn open(transcripts: &Path, path: &str) -> io::Result<OwnedFd> {
    // Opening a FIFO would otherwise wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let resolve = ResolveFlags::NO_SYMLINKS | ResolveFlags::BENEATH;
    Ok(rustix::fs::openat2(File::open(transcripts)?, path, flags, Mode::empty(), resolve)?)
}

#[derive(Default)]
struct Scan {
    found: Transcript,
    /// The entries that the conversation can reach. Each names its parent.
    linked: HashSet<Uuid>,
    has_bad_lines: bool,
    /// Some entries descend from a line that cannot be read, so a resumed session may lack them.
    has_orphans: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    r#type: Option<String>,
    uuid: Option<Uuid>,
    parent_uuid: Option<Uuid>,
    is_sidechain: Option<bool>,
    #[serde(borrow)]
    message: Option<Body<'a>>,
    attachment: Option<Body<'a>>,
}

#[derive(Deserialize)]
struct Body<'a> {
    r#type: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
}

impl Scan {
    fn file(&mut self, file: File) -> io::Result<()> {
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() > MAX_SIZE {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let (mut file, mut lines, mut chunk) = (file.take(MAX_SIZE), Lines::default(), vec![0; 64 * 1024]);
        while let length @ 1.. = file.read(&mut chunk)? {
            lines.push(&chunk[..length]).iter().for_each(|line| self.line(line));
            if self.linked.len() > MAX_ENTRIES {
                return Err(io::ErrorKind::InvalidData.into());
            }
        }
        // A last line that lacks only its end still counts for Claude Code.
        lines.push(b"\n").iter().for_each(|line| self.line(line));
        Ok(())
    }

    fn line(&mut self, line: &Line) {
        let entry = match line {
            Line::Whole(bytes) => serde_json::from_slice::<Entry>(bytes).ok(),
            Line::TooLong => None,
        };
        let Some(entry) = entry else { return self.has_bad_lines = true };
        if entry.is_sidechain == Some(true) {
            return;
        }
        if self.has_bad_lines && entry.parent_uuid.is_some_and(|parent| !self.linked.contains(&parent)) {
            return self.has_orphans = true;
        }
        self.linked.extend(entry.uuid);
        // The text is in `queue-operation` entries too, but those record only that it was queued.
        let input = match (entry.r#type.as_deref(), entry.message, entry.attachment) {
            (Some("user"), Some(message), _) => message.content,
            (_, _, Some(folded)) if folded.r#type.as_deref() == Some("queued_command") => folded.prompt,
            _ => return,
        };
        self.found.begun = true;
        self.found.messages.extend(envelope::message_ids(&text_of(input)).take(1_000));
    }
}
