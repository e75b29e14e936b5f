use std::fmt;

use serde::{Deserialize, Serialize};

/// A named part of a memory. Its name is safe in any line of a prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Cortex(String);

impl Cortex {
    /// Who the agent is.
    pub fn soul() -> Self {
        Self("soul".to_owned())
    }

    /// Its open questions.
    pub fn curiosity() -> Self {
        Self("curiosity".to_owned())
    }
}

impl Default for Cortex {
    fn default() -> Self {
        Self("general".to_owned())
    }
}

impl TryFrom<String> for Cortex {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let name = text.trim().to_lowercase();
        let valid = (1..=40).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "-_ /.".contains(c));
        valid
            .then_some(Self(name))
            .ok_or("a cortex is named with up to 40 letters, digits, spaces, `-`, `_`, `/` and `.`")
    }
}

impl fmt::Display for Cortex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
