//! One file's text, and errors that point into it.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::ConfigError;
use crate::message::nearest;

/// The largest configuration file of any kind, in bytes.
pub const MAX_FILE: u64 = 1024 * 1024;

/// What does not exist is empty. A link whose target has gone is not: its settings would vanish unnoticed.
pub fn if_absent<T: Default>(path: &Path, error: io::Error) -> io::Result<T> {
    match (error.kind(), std::fs::read_link(path)) {
        (io::ErrorKind::NotFound, Ok(target)) => {
            Err(io::Error::other(format!("it is a link to {}, which does not exist", target.display())))
        }
        (io::ErrorKind::NotFound, Err(_)) => Ok(T::default()),
        _ => Err(error),
    }
}

#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    /// A file that does not exist reads as an empty one.
    pub fn read(path: PathBuf) -> Result<Self, ConfigError> {
        match read_text(&path).or_else(|error| if_absent(&path, error)) {
            Ok(text) => Ok(Self { path, text }),
            Err(error) => Err(ConfigError::unreadable(&path, &error)),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(&self.text).map_err(|error| {
            let (message, help) = explain(error.message());
            ConfigError::at(
                &self.path,
                &self.text,
                error.span().unwrap_or_default(),
                &message,
                help.unwrap_or_else(|| "correct it, and run `verger check`".to_owned()),
            )
        })
    }

    pub fn error(&self, span: Range<usize>, message: impl AsRef<str>, help: impl Into<String>) -> ConfigError {
        ConfigError::at(&self.path, &self.text, span, message.as_ref(), help.into())
    }

    /// A path as this file means it.
    pub fn resolve(&self, written: &str, user_home: &Path) -> PathBuf {
        resolve(written, &self.path.with_file_name(""), user_home)
    }
}

pub fn resolve(written: &str, folder: &Path, user_home: &Path) -> PathBuf {
    Path::new(written).strip_prefix("~").map_or_else(|_| folder.join(written), |rest| user_home.join(rest))
}

/// The file without its byte order mark, and with Unix line ends.
pub fn read_text(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 1 MiB"));
    }
    let text = io::read_to_string(file.take(MAX_FILE))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Rewords serde's "unknown field `a`, expected `b` or `c`" to name the nearest choice.
fn explain(message: &str) -> (String, Option<String>) {
    let kind = match message.split(" `").next() {
        Some("unknown field") => "key",
        Some("unknown variant") => "value",
        _ => return (message.replace("missing field", "missing key"), None),
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let typed = quoted.next().unwrap_or_default();
    let valid: Vec<_> = quoted.collect();
    let help = nearest(typed, valid.iter().copied())
        .map(|near| format!("did you mean `{near}`? The {kind}s here are {}", valid.join(", ")));
    (format!("unknown {kind} `{typed}`"), help)
}
