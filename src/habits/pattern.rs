//! `Tool` or `Tool(argument)`: a glob over tool names, with an optional one over the call's subject.

use std::collections::BTreeSet;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::Deserialize;

use super::shell;
use crate::config::{HOME, WORKSPACE};
use crate::event::{Subject, ToolCall};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    tool: Glob,
    argument: Option<Argument>,
}

/// Which reading applies is known only from the call, since the tool is a glob too.
#[derive(Clone, Debug, PartialEq)]
struct Argument {
    /// Here `*` matches anything.
    as_text: Glob,
    /// Here `*` stops at a slash.
    as_path: Glob,
}

#[derive(Debug, thiserror::Error)]
pub enum BadPattern {
    #[error("expected a tool name such as `Bash`, `mcp__notes__*` or `Bash(git commit*)`")]
    NoTool,
    #[error("the pattern must end with the `)` that closes its argument")]
    Unclosed,
    #[error("{}", .0.kind())]
    Glob(#[from] globset::Error),
}

impl TryFrom<String> for Pattern {
    type Error = BadPattern;

    fn try_from(text: String) -> Result<Self, BadPattern> {
        let (tool, argument) = match text.trim().split_once('(') {
            Some((tool, rest)) => (tool, rest.strip_suffix(')').ok_or(BadPattern::Unclosed)?),
            None => (text.trim(), ""),
        };
        if tool.is_empty() || tool.contains(|c: char| c.is_whitespace() || c == ')') {
            return Err(BadPattern::NoTool);
        }
        let argument = (!matches!(argument, "" | "*")).then(|| Argument::new(argument)).transpose()?;
        Ok(Self { tool: Glob::new(tool)?, argument })
    }
}

impl Argument {
    fn new(glob: &str) -> Result<Self, globset::Error> {
        // `npm test:*` is Claude Code's older spelling of `npm test *`.
        let text = glob.strip_suffix(":*").map_or_else(|| glob.to_owned(), |command| format!("{command} *"));
        Ok(Self { as_text: Glob::new(&text)?, as_path: GlobBuilder::new(glob).literal_separator(true).build()? })
    }
}

/// Groups of patterns, compiled so that a call is matched against all of them at once.
#[derive(Clone, Debug, Default)]
pub struct PatternSet {
    groups: Vec<Vec<Pattern>>,
    tools: GlobSet,
    texts: GlobSet,
    paths: GlobSet,
    /// For each glob in `tools`: its group, and the place of its argument in `texts` and `paths`.
    entries: Vec<(usize, Option<usize>)>,
}

impl PartialEq for PatternSet {
    fn eq(&self, other: &Self) -> bool {
        self.groups == other.groups
    }
}

impl PatternSet {
    pub fn new(groups: Vec<Vec<Pattern>>) -> Result<Self, BadPattern> {
        let mut arguments = Vec::new();
        let mut entries = Vec::new();
        for (group, patterns) in groups.iter().enumerate() {
            for pattern in patterns {
                entries.push((group, pattern.argument.as_ref().map(|_| arguments.len())));
                arguments.extend(&pattern.argument);
            }
        }
        Ok(Self {
            tools: GlobSet::new(groups.iter().flatten().map(|pattern| &pattern.tool))?,
            texts: GlobSet::new(arguments.iter().map(|argument| &argument.as_text))?,
            paths: GlobSet::new(arguments.iter().map(|argument| &argument.as_path))?,
            entries,
            groups,
        })
    }

    /// The globs over tool names, as they were written.
    pub fn tool_globs(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flatten().map(|pattern| pattern.tool.glob())
    }

    /// The groups that have a pattern which matches the call.
    pub fn matching(&self, call: &ToolCall) -> BTreeSet<usize> {
        let mut arguments = None;
        let candidates = self.tools.matches(&call.tool).into_iter().map(|index| self.entries[index]);
        candidates
            .filter(|(_, argument)| {
                argument
                    .is_none_or(|index| arguments.get_or_insert_with(|| self.arguments(&call.subject)).contains(&index))
            })
            .map(|(group, _)| group)
            .collect()
    }

    fn arguments(&self, subject: &Subject) -> BTreeSet<usize> {
        let (globs, readings) = match subject {
            Subject::Command(line) => (&self.texts, command_readings(line)),
            Subject::Path(path) => (&self.paths, path_readings(path)),
            Subject::Text(text) => (&self.texts, vec![text.clone()]),
        };
        readings.iter().flat_map(|reading| globs.matches(reading)).collect()
    }
}

fn command_readings(line: &str) -> Vec<String> {
    let commands = shell::simple_commands(line).into_iter().chain([line.trim().to_owned()]);
    // With the space, `git push *` matches a bare `git push`, as it does in Claude Code.
    commands.flat_map(|command| [format!("{command} "), command]).collect()
}

/// Each way that Claude Code's notation can spell this path.
fn path_readings(path: &str) -> Vec<String> {
    let full = if path.starts_with('/') { path.to_owned() } else { format!("{WORKSPACE}/{path}") };
    let mut parts = Vec::new();
    for part in full.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let absolute = format!("/{}", parts.join("/"));
    let below = |folder: &str| absolute.strip_prefix(folder)?.strip_prefix('/');
    let mut readings = vec![format!("/{absolute}"), absolute.clone()];
    readings.extend(parts.last().map(|&file| file.to_owned()));
    readings.extend(below(HOME).map(|rest| format!("~/{rest}")));
    if let Some(rest) = below(WORKSPACE) {
        readings.extend([rest.to_owned(), format!("./{rest}"), format!("/{rest}")]);
    }
    readings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, tool: &str, subject: Subject) -> bool {
        let set = PatternSet::new(vec![vec![Pattern::try_from(pattern.to_owned()).unwrap()]]).unwrap();
        !set.matching(&ToolCall { id: String::new(), tool: tool.to_owned(), subject, timeout: None }).is_empty()
    }

    fn bash(pattern: &str, command: &str) -> bool {
        matches(pattern, "Bash", Subject::Command(command.to_owned()))
    }

    fn edit(pattern: &str, path: &str) -> bool {
        matches(pattern, "Edit", Subject::Path(path.to_owned()))
    }

    #[test]
    fn tool_names_are_globs() {
        assert!(matches("mcp__chess__*", "mcp__chess__move", Subject::Text(String::new())));
        assert!(!matches("mcp__chess__*", "mcp__go__move", Subject::Text(String::new())));
        assert!(edit("{Edit,Write}(*.sql)", "/workspace/a.sql"));
        assert!(bash("Bash", "ls") && bash("Bash(*)", "ls") && !bash("Read", "ls"));
    }

    #[test]
    fn a_command_matches_wherever_it_runs_in_the_line() {
        for line in [
            "git commit",
            "cd app && git commit -m x",
            "make; git  commit -m 'a/b'",
            "false || git commit | cat",
            "ls\ngit commit",
            "(cd app; git commit)",
            "echo \"$(git commit)\"",
            "echo `git commit`",
            "GIT_AUTHOR_NAME=\"A B\" timeout 5 git commit",
            "if true; then git commit; fi",
            "git \\\n commit",
            "git commit -m \"$(cat <<'EOF'\nit's done; rm x\nEOF\n)\"",
            "cat <<EOF >x\nit's\nEOF\ngit commit",
            "make 2>&1 && git commit",
        ] {
            assert!(bash("Bash(git commit*)", line), "{line}");
        }
    }

    #[test]
    fn a_command_that_is_only_mentioned_does_not_match() {
        for line in [
            "echo git commit",
            "echo 'a && git commit'",
            "echo \"a; git commit\"",
            "ls # ; git commit",
            "cat <<EOF\ngit commit\nEOF",
            "echo a \\; git commit",
        ] {
            assert!(!bash("Bash(git commit*)", line), "{line}");
        }
    }

    #[test]
    fn a_trailing_wildcard_after_a_space_is_a_word_boundary() {
        for pattern in ["Bash(ls *)", "Bash(ls:*)"] {
            assert!(bash(pattern, "ls") && bash(pattern, "ls -l /a/b") && !bash(pattern, "lsof"), "{pattern}");
        }
        assert!(bash("Bash(npm test)", "npm test && echo ok") && !bash("Bash(npm test)", "npm test x"));
        assert!(bash("Bash(curl * | sh)", "curl https://example.com/x | sh"));
    }

    #[test]
    fn paths_match_absolutely_and_from_the_workspace() {
        for glob in ["**/*.sql", "*.sql", "db/*.sql", "./db/**", "/db/*", "/workspace/db/*", "//workspace/db/*"] {
            assert!(edit(&format!("Edit({glob})"), "/workspace/src/../db/é x.sql"), "{glob}");
        }
        assert!(edit("Edit(db/*.sql)", "db/a.sql") && edit("Edit(~/.bashrc)", "/home/agent/.bashrc"));
        assert!(!edit("Edit(db/*.sql)", "/workspace/db/old/a.sql"));
        assert!(!edit("Edit(db/*.sql)", "/workspace2/db/a.sql"));
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for bad in ["", "(x)", "Bash(git", "git commit", "Bash([)", "Bash(x) y"] {
            assert!(Pattern::try_from(bad.to_owned()).is_err(), "{bad}");
        }
    }
}
