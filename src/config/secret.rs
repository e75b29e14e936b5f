//! Values that an agent is given, and that verger itself must never show or store.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// The kernel's limit on one variable is twice this.
pub const MAX_SECRET: usize = 64 * 1024;
/// A value shorter than this is part of too many innocent words to be hidden.
const MIN_HIDDEN: usize = 4;
/// The same for one line of a value that has several.
const MIN_HIDDEN_LINE: usize = 16;

/// Variables and their values. It has no `Display`, and its `Debug` shows only the names.
#[derive(Clone, Default, PartialEq)]
pub struct Secrets(pub(super) BTreeMap<String, String>);

/// Takes secrets out of text that comes from a container. It catches accidents, not an agent that encodes one.
#[derive(Clone, Default)]
pub struct Mask(Arc<[(String, String)]>);

impl Secrets {
    pub fn reveal(&self) -> &BTreeMap<String, String> {
        &self.0
    }

    pub fn mask(&self) -> Mask {
        let mut spellings = Vec::new();
        for (name, value) in self.0.iter().filter(|(_, value)| value.len() >= MIN_HIDDEN) {
            let json = serde_json::Value::from(value.as_str()).to_string();
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= MIN_HIDDEN_LINE);
            // A host name is shown in lowercase.
            let lowercase = value.to_ascii_lowercase();
            let all = [value, &json[1..json.len() - 1], &lowercase].into_iter().chain(lines);
            spellings.extend(all.map(|spelling| (spelling.to_owned(), format!("[secret {name}]"))));
        }
        // One secret may hold another.
        spellings.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then_with(|| (&a.0, a.1.len()).cmp(&(&b.0, b.1.len()))));
        spellings.dedup();
        Mask(spellings.into())
    }
}

impl Mask {
    pub fn apply(&self, text: &mut String) {
        for (spelling, label) in self.0.iter() {
            if text.contains(spelling) {
                *text = text.replace(spelling, label);
            }
        }
    }

    pub fn applied(&self, mut text: String) -> String {
        self.apply(&mut text);
        text
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_whole_in_json_and_line_by_line() {
        let values = [("A", "pa\"ss"), ("B", "pa\"ss-longer"), ("PEM", "--\n0123456789abcdefXY\n--"), ("PIN", "1")];
        let secrets = Secrets(values.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
        assert_eq!(
            secrets.mask().applied(r#"pa"ss {"k":"pa\"ss"} pa"ss-longer 1: 0123456789abcdefXY"#.to_owned()),
            r#"[secret A] {"k":"[secret A]"} [secret B] 1: [secret PEM]"#
        );
        assert_eq!(format!("{secrets:?}"), r#"{"A", "B", "PEM", "PIN"}"#);
    }
}
