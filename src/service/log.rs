//! Where a daemon's own few lines go. What its agent does is in the store, not here.

use std::env;
use std::io;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// A log file that passes this size starts over, in bytes.
const MAX_FILE: i64 = 1024 * 1024;

/// To the journal, with fields, when standard error leads there; otherwise to standard error.
pub fn init() {
    let stream = rustix::fs::fstat(io::stderr()).map(|file| format!("{}:{}", file.st_dev, file.st_ino)).ok();
    let journal = (stream.is_some() && env::var("JOURNAL_STREAM").ok() == stream).then(tracing_journald::layer);
    let journal = journal.and_then(Result::ok).map(|layer| layer.with_field_prefix(Some("VERGER".to_owned())));
    let plain =
        journal.is_none().then(|| tracing_subscriber::fmt::layer().with_target(false).with_writer(bounded_stderr));
    let ours = Targets::new().with_target("verger", LevelFilter::INFO);
    tracing_subscriber::registry().with(ours).with(journal).with(plain).init();
}

fn bounded_stderr() -> io::Stderr {
    if rustix::fs::fstat(io::stderr()).is_ok_and(|file| file.st_size > MAX_FILE) {
        let _ = rustix::fs::ftruncate(io::stderr(), 0);
    }
    io::stderr()
}
