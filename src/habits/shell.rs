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
const GIT_OPTIONS_WITH_VALUE: [&str; 5] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];
/// The most readings of one command that begin among its wrappers.
const MAX_STARTS: usize = 5;
/// Substitutions nested deeper than this are read as part of the one around them.
const MAX_DEPTH: usize = 16;

/// Each simple command of the line, with single spaces between its words: as written, and again
/// without each assignment or wrapper that leads it, and as [`plainly`] gives it.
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
                // A `)` that closes nothing ends a pattern of `case`.
                '\n' | ';' | '|' | '&' | ')' if !redirects => {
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
        let starts = starts_in(&words);
        for command in starts.into_iter().map(|start| &words[start..]) {
            self.commands.push(command.join(" "));
            self.commands.extend(plainly(command));
        }
    }
}

/// The places at which a command may begin: the first word, each wrapper, and what follows them.
fn starts_in(words: &[String]) -> Vec<usize> {
    let mut starts = Vec::new();
    for (place, word) in words.iter().enumerate() {
        // Assignments, and a wrapper's options and durations.
        let is_setting = word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        // Only the wrapper knows whether its option takes a value, as in `sudo -u ada`.
        let may_be_value = place > 0 && words[place - 1].starts_with('-') && !words[place - 1].contains('=');
        let is_last = !is_setting && !may_be_value && !PREFIXES.contains(&program(word));
        if is_last || (place == 0 || !is_setting) && starts.len() < MAX_STARTS {
            starts.push(place);
        }
        if is_last {
            break;
        }
    }
    starts
}

/// The command without its program's folder, and without the options that git takes before its verb, if it has either.
fn plainly(command: &[String]) -> Option<String> {
    let (name, mut rest) =
        command.split_first().filter(|(first, _)| !first.contains('=')).map(|(first, rest)| (program(first), rest))?;
    while let ("git", [option, after @ ..]) = (name, rest)
        && option.starts_with('-')
    {
        rest = after.get(usize::from(GIT_OPTIONS_WITH_VALUE.contains(&option.as_str()))..)?;
    }
    let words = [name].into_iter().chain(rest.iter().map(String::as_str));
    (name != command[0] || rest.len() + 1 < command.len()).then(|| Vec::from_iter(words).join(" "))
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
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
