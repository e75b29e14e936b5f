use std::collections::BTreeMap;

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::ConfigError;
use super::extras::visible_entries;
use super::source::Source;
use super::values::{Reminder, Repetition};
use crate::habits::{Habit, HabitSet, OWN_PREFIX, Pattern, Trigger};

const MAX_HABITS: usize = 2_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HabitFile {
    #[serde(default)]
    habit: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[habit]] table")]
struct Entry {
    name: Spanned<String>,
    tool_patterns: Spanned<Vec<Pattern>>,
    reminder: Reminder,
    #[serde(default)]
    on: Trigger,
    #[serde(default)]
    repeat: Repetition,
}

/// A habit in a later folder replaces one of the same name in an earlier one.
pub fn load(folders: &[PathBuf]) -> Result<HabitSet, ConfigError> {
    let mut habits: Vec<Habit> = Vec::new();
    for folder in folders {
        let own = load_folder(folder)?;
        habits.retain(|earlier| own.iter().all(|habit| habit.name != earlier.name));
        habits.extend(own);
    }
    HabitSet::new(habits)
        .map_err(|error| ConfigError::plain(format!("habits: {error}"), "use fewer or simpler patterns"))
}

/// The habit files in a folder, in order.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_toml = |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
    Ok(visible_entries(folder)?.into_iter().filter(is_toml).collect())
}

fn load_folder(folder: &Path) -> Result<Vec<Habit>, ConfigError> {
    let mut habits = Vec::new();
    let mut homes: BTreeMap<String, PathBuf> = BTreeMap::new();
    for path in list(folder).map_err(|error| ConfigError::unreadable(folder, &error))? {
        let source = Source::read(path)?;
        for entry in source.parse::<HabitFile>()?.habit {
            let (span, name) = (entry.name.span(), entry.name.into_inner());
            if name.trim().is_empty() || name.len() > 100 {
                return Err(source.error(span, "expected a name of 1 to 100 bytes", "logs show a habit by its name"));
            }
            if name.starts_with(OWN_PREFIX) {
                return Err(source.error(
                    span,
                    format!("`{OWN_PREFIX}` marks a habit that an agent wrote"),
                    "rename this one",
                ));
            }
            if let Some(other) = homes.insert(name.clone(), source.path.clone()) {
                let help = format!("rename this one, or the one in {}", other.display());
                return Err(source.error(span, format!("there are two habits named `{name}`"), help));
            }
            if habits.len() == MAX_HABITS {
                return Err(source.error(span, format!("a folder holds at most {MAX_HABITS} habits"), "remove some"));
            }
            if entry.tool_patterns.get_ref().is_empty() {
                return Err(source.error(entry.tool_patterns.span(), "this habit can never fire", "give it a pattern"));
            }
            let patterns = entry.tool_patterns.into_inner();
            habits.push(Habit { name, patterns, reminder: entry.reminder.0, on: entry.on, repeat: entry.repeat.0 });
        }
    }
    Ok(habits)
}
