//! Whom an agent may reach, and how.

use globset::Glob;
use serde::Deserialize;

use super::Name;

/// `[may]` in an agent's settings.
#[derive(Clone, Debug, PartialEq)]
pub struct May {
    pub write: Names,
    pub interrupt: Names,
    pub read: Names,
    pub start: Names,
}

/// Globs over the names of agents, people and channels.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Names(Vec<String>);

impl Default for May {
    fn default() -> Self {
        Self { write: Names::all(), interrupt: Names::default(), read: Names::default(), start: Names::default() }
    }
}

impl Names {
    pub fn all() -> Self {
        Self(vec!["*".to_owned()])
    }

    pub fn globs(&self) -> &[String] {
        &self.0
    }

    pub fn matches(&self, name: &str) -> bool {
        // Compiling a glob takes longer than the rest of a send, and few are more than a name.
        let is_glob = |pattern: &str| pattern.contains(['*', '?', '[', '{', '\\']);
        let by_glob = |pattern: &str| Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name));
        self.0.iter().any(|pattern| pattern == "*" || pattern == name || is_glob(pattern) && by_glob(pattern))
    }

    /// An agent's name stands for its instances too.
    pub fn covers(&self, name: &Name) -> bool {
        self.matches(name.as_str()) || name.is_instance() && self.matches(name.base().as_str())
    }
}

impl TryFrom<Vec<String>> for Names {
    type Error = globset::Error;

    fn try_from(globs: Vec<String>) -> Result<Self, globset::Error> {
        globs.iter().try_for_each(|glob| Glob::new(glob).map(drop))?;
        Ok(Self(globs))
    }
}
