//! What the server's errors mean to verger.

use std::error::Error as _;
use std::time::Duration;

use tokio_postgres::Error;
use tokio_postgres::error::Severity;

use crate::message::{Name, Voice, joined};
use crate::store::{Refusal, StoreError};

pub enum Failure {
    /// The connection is of no more use, and whatever was sent over it may or may not have run.
    Lost(String),
    Answered(StoreError),
}

impl Failure {
    pub fn silence(patience: Duration) -> Self {
        Self::Lost(format!("the server gave no answer in {}s", patience.as_secs()))
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let Some(answer) = error.as_db_error().filter(|answer| answer.parsed_severity() == Some(Severity::Error))
        else {
            return Self::Lost(with_causes(error));
        };
        let (code, words) = (answer.code().code(), answer.message().to_owned());
        Self::Answered(match code {
            "VG001" => StoreError::Superseded,
            "VG003" => StoreError::Misconfigured(words),
            // The format has changed, or the server has become a standby. A new connection sees to either.
            "VG002" | "25006" => return Self::Lost(words),
            // A deadlock, or a key that another took first.
            "40P01" | "23505" => StoreError::Contended(words),
            "42501" => Refusal::NotGranted(words).into(),
            _ if ["22", "23", "42", "54", "XX001", "XX002"].iter().any(|class| code.starts_with(class)) => {
                StoreError::Damaged(words)
            }
            _ => StoreError::Unavailable(words),
        })
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Lost(why) => Self::Unavailable(why),
            Failure::Answered(error) => error,
        }
    }
}

/// None is final: a daemon waits until the server, its certificate or the credential is put right.
pub fn of_connecting(error: &Error, principal: Option<&(Name, Voice)>) -> StoreError {
    let why = with_causes(error);
    let is_refused = error.code().is_some_and(|code| code.code().starts_with("28")) || why.contains("password missing");
    let advice = match principal {
        Some((name, voice)) if is_refused => format!("; {}", how_to_add(name, *voice)),
        None if is_refused => {
            "; give the owner's role in the address, and its password there, in PGPASSWORD or in ~/.pgpass".to_owned()
        }
        _ if why.contains("TLS") => "; see `sslmode` and `sslrootcert` in the store's address".to_owned(),
        _ => String::new(),
    };
    StoreError::Unavailable(format!("{why}{advice}"))
}

pub fn how_to_add(name: &Name, voice: Voice) -> String {
    format!(
        "`verger store add {}{}` makes a login for this host",
        name.base(),
        if voice == Voice::Person { " --person" } else { "" }
    )
}

pub fn with_causes(error: &Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string);
    error.as_db_error().map_or_else(
        || joined([error.to_string()].into_iter().chain(causes), ": "),
        |answer| answer.message().to_owned(),
    )
}
