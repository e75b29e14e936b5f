//! Finds the commands in a shell line. It serves reminders, not security: a line that hides its
//! command in a variable or a script is taken at its word.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

/// Words that stand before the command that really runs.
const PREFIXES: [&str; 19] = [
    "!", "{", "if", "then", "elif", "else", "while", "until", "do", "time", "env", "exec", "command", "nohup", "nice",
    "sudo", "timeout", "xargs", "stdbuf",
];
/// Substitutions nested deeper than this are read as part of the one around them.
const MAX_DEPTH: usize = 16;

/// Each simple command of the line, with single spaces between its words: as written, and again
/// without each assignment or wrapper that leads it.
pub fn simple_commands(line: &str) -> Vec<String> {
    let mut reader = Reader { chars: line.chars().peekable(), commands: Vec::new(), heredocs: Vec::new() };
    reader.list(None, 0);
    reader.commands
}

struct Reader<'a> {
    chars: Peekable<Chars<'a>>,
    commands: Vec<String>,
    /// The delimiters of here-documents whose bodies start at the next line.
    heredocs: Vec<String>,
}

impl Reader<'_> {
    /// Reads commands up to `closer`, or the end of the line.
    fn list(&mut self, closer: Option<char>, depth: usize) {
        let mut words = Vec::new();
        let mut word = String::new();
        while let Some(c) = self.chars.next().filter(|&c| Some(c) != closer) {
            let redirects = c == '&' && (word.ends_with(['<', '>']) || self.chars.peek() == Some(&'>'));
            match c {
                '\\' => word.extend(self.chars.next().filter(|&c| c != '\n').into_iter().flat_map(|c| ['\\', c])),
                '\'' => {
                    word.extend(['\''].into_iter().chain(self.chars.by_ref().take_while(|&c| c != '\'')).chain(['\'']))
                }
                '"' => self.double_quoted(&mut word, depth),
                '(' if depth < MAX_DEPTH => self.list(Some(')'), depth + 1),
                '`' if depth < MAX_DEPTH => self.list(Some('`'), depth + 1),
                '#' if word.is_empty() => while self.chars.next_if(|&c| c != '\n').is_some() {},
                '<' if self.chars.next_if_eq(&'<').is_some() => self.heredoc_delimiter(),
                ' ' | '\t' | '\r' => words.push(take(&mut word)),
                '\n' | ';' | '|' | '&' if !redirects => {
                    words.push(take(&mut word));
                    self.command(take(&mut words));
                    if c == '\n' {
                        self.skip_heredocs();
                    }
                }
                _ => word.push(c),
            }
        }
        words.push(word);
        self.command(words);
    }

    fn double_quoted(&mut self, word: &mut String, depth: usize) {
        word.push('"');
        while let Some(c) = self.chars.next().filter(|&c| c != '"') {
            match c {
                '\\' => word.extend([c].into_iter().chain(self.chars.next())),
                '$' if depth < MAX_DEPTH && self.chars.next_if_eq(&'(').is_some() => self.list(Some(')'), depth + 1),
                '`' if depth < MAX_DEPTH => self.list(Some('`'), depth + 1),
                _ => word.push(c),
            }
        }
        word.push('"');
    }

    fn heredoc_delimiter(&mut self) {
        let is_here_string = self.chars.next_if_eq(&'<').is_some();
        if is_here_string {
            return;
        }
        while self.chars.next_if(|&c| matches!(c, '-' | ' ')).is_some() {}
        let word = std::iter::from_fn(|| self.chars.next_if(|&c| !c.is_whitespace() && !";&|<>()".contains(c)));
        let delimiter: String = word.filter(|c| !matches!(c, '\'' | '"' | '\\')).collect();
        // A number after `<<` is a shift inside `$((…))`.
        if !delimiter.chars().all(|c| c.is_ascii_digit()) {
            self.heredocs.push(delimiter);
        }
    }

    fn skip_heredocs(&mut self) {
        for delimiter in take(&mut self.heredocs) {
            while self.chars.peek().is_some() {
                let line: String = self.chars.by_ref().take_while(|&c| c != '\n').collect();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn command(&mut self, mut words: Vec<String>) {
        words.retain(|word| !word.is_empty());
        let is_prefix = |word: &&String| PREFIXES.contains(&word.as_str());
        // Assignments, and a wrapper's options and durations.
        let is_setting =
            |word: &&String| word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let leading = words.iter().take_while(|word| is_prefix(word) || is_setting(word)).count();
        let wrappers = (0..leading).filter(|&index| is_prefix(&&words[index])).take(4);
        let mut starts: Vec<_> = [0].into_iter().chain(wrappers).chain([leading]).collect();
        starts.dedup();
        self.commands
            .extend(starts.into_iter().filter(|&start| start < words.len()).map(|start| words[start..].join(" ")));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_wrapped_command_is_listed_with_and_without_its_wrappers() {
        assert_eq!(simple_commands("A=1 sudo rm x"), ["A=1 sudo rm x", "sudo rm x", "rm x"]);
    }

    #[test]
    fn deep_nesting_does_not_exhaust_the_stack() {
        assert_eq!(simple_commands(&format!("{}; ls", "(".repeat(100_000))).last().unwrap(), "ls");
    }

    proptest! {
        #![proptest_config(crate::seeded(2_000))]

        #[test]
        fn any_line_is_read_in_proportion_to_its_length(line in "[a=<'\"`$()\\\\;&|# \né-]{0,60}") {
            prop_assert!(simple_commands(&line).concat().len() <= 6 * 2 * line.len());
        }
    }
}
