use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Home;
use super::source::read_text;

/// The model key. It shows in no log, since it has no `Display` and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct ApiKey(String);

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("there is no API key in {0}; save one there")]
    Missing(PathBuf),
    #[error("cannot read the API key in {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} does not hold an API key: expected one word of plain ASCII")]
    Malformed(String),
    #[error("{0} holds a subscription token; verger needs an API key")]
    Subscription(String),
}

impl ApiKey {
    /// `origin` names where the text came from, for the error.
    pub fn parse(text: &str, origin: impl fmt::Display) -> Result<Self, KeyError> {
        let key = text.trim();
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic()) {
            Err(KeyError::Malformed(origin.to_string()))
        } else if key.starts_with("sk-ant-oat") {
            Err(KeyError::Subscription(origin.to_string()))
        } else {
            Ok(Self(key.to_owned()))
        }
    }

    pub fn read(path: &Path) -> Result<Self, KeyError> {
        match read_text(path) {
            Ok(text) if !text.trim().is_empty() => Self::parse(&text, path.display()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(KeyError::Unreadable(path.to_owned(), error)),
            Ok(_) | Err(_) => Err(KeyError::Missing(path.to_owned())),
        }
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        save_privately(path, &self.0)
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ApiKey(…)")
    }
}

/// Writes the file whole or not at all, with mode 0600.
pub fn save_privately(path: &Path, line: &str) -> io::Result<()> {
    let folder = path.with_file_name("");
    Home::make_private(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{line}")?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
