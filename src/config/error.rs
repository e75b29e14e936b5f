use std::io;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// A mistake in the configuration. It displays as a report in the manner of rustc's.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{report}")]
pub struct ConfigError {
    /// The same on one line, for a status table.
    pub summary: String,
    report: String,
}

impl ConfigError {
    pub(super) fn plain(message: impl Into<String>, help: impl Into<String>) -> Self {
        let summary = message.into();
        let group = Group::with_title(Level::ERROR.primary_title(&summary)).element(Level::HELP.message(help.into()));
        let report = Renderer::plain().render(&[group]);
        Self { summary, report }
    }

    pub(super) fn unreadable(path: &Path, error: &io::Error) -> Self {
        let help = match error.kind() {
            io::ErrorKind::InvalidData => "save the file as UTF-8",
            _ => "check that it exists and that you may read it",
        };
        Self::plain(format!("cannot read {}: {error}", path.display()), help)
    }

    pub(super) fn at(path: &Path, text: &str, span: Range<usize>, message: &str, help: String) -> Self {
        let (path, text) = (path.display().to_string(), &without_passwords(text));
        let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
        let line = text[..span.start].matches('\n').count() + 1;
        let snippet = Snippet::source(text).path(&path).annotation(AnnotationKind::Primary.span(span));
        let group = Level::ERROR.primary_title(message).element(snippet).element(Level::HELP.message(help));
        Self { summary: format!("{path}:{line}: {message}"), report: Renderer::plain().render(&[group]) }
    }
}

/// The same text at the same offsets, but for the password of any address.
fn without_passwords(text: &str) -> String {
    let mut hidden = text.to_owned();
    for (start, mark) in text.match_indices("://").chain(text.match_indices("password=")) {
        let (start, rest) = (start + mark.len(), text[start + mark.len()..].lines().next().unwrap_or_default());
        let span = match mark {
            "://" => rest.find(':').zip(rest.rfind('@')).map(|(colon, at)| colon + 1..at),
            _ => Some(0..rest.find(['&', '"']).unwrap_or(rest.len())),
        };
        if let Some(span) = span.filter(|span| !span.is_empty()) {
            hidden.replace_range(start + span.start..start + span.end, &"*".repeat(span.len()));
        }
    }
    hidden
}
