//! `Tool` or `Tool(argument)`: a glob over tool names, with an optional one over the call's subject.

use std::collections::{BTreeMap, BTreeSet};

use globset::{Glob, GlobBuilder, GlobSet};
use regex::bytes::{RegexSet, RegexSetBuilder};
use serde::Deserialize;

use super::shell;
use crate::config::{HOME, WORKSPACE};
use crate::event::{Subject, ToolCall};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    written: String,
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
    #[error("the patterns are too many or too long: {0}")]
    TooLarge(#[from] regex::Error),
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
        Ok(Self { tool: glob(tool).build()?, argument, written: text.trim().to_owned() })
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// The call's subject, or the part of it, that this matches.
    pub fn matched_in(&self, call: &ToolCall) -> Option<String> {
        self.names(&call.tool).then_some(())?;
        let Some(argument) = &self.argument else { return Some(call.tool.clone()) };
        let glob = if matches!(call.subject, Subject::Path(_)) { &argument.as_path } else { &argument.as_text }
            .compile_matcher();
        readings(call).into_iter().find(|reading| glob.is_match(reading)).map(|reading| reading.trim().to_owned())
    }

    pub fn names(&self, tool: &str) -> bool {
        self.tool.compile_matcher().is_match(tool)
    }

    /// Whether it could name a tool whose name begins so, as far as its own fixed beginning shows.
    pub fn may_name_one_of(&self, prefix: &str) -> bool {
        let (glob, fixed) = (self.tool.glob(), self.tool.glob().split(['*', '?', '[', '{']).next().unwrap_or_default());
        fixed.starts_with(prefix)
            || fixed != glob && prefix.starts_with(fixed) && !glob.starts_with('{')
            || glob.contains(prefix)
    }
}

impl Argument {
    fn new(written: &str) -> Result<Self, globset::Error> {
        // `npm test:*` is Claude Code's older spelling of `npm test *`.
        let text = written.strip_suffix(":*").map_or_else(|| written.to_owned(), |command| format!("{command} *"));
        Ok(Self { as_text: glob(&text).build()?, as_path: glob(written).literal_separator(true).build()? })
    }
}

/// `*.ts{,x}` means what it does in a shell.
fn glob(text: &str) -> GlobBuilder<'_> {
    let mut builder = GlobBuilder::new(text);
    builder.empty_alternates(true);
    builder
}

/// Groups of patterns, compiled so that a call is matched against all of them at once.
#[derive(Clone, Debug, Default)]
pub struct PatternSet {
    groups: Vec<Vec<Pattern>>,
    /// Each distinct glob over tool names, with the groups that it matches whatever the argument.
    tools: GlobSet,
    bare: Vec<Vec<usize>>,
    texts: GlobSet,
    /// Most of these end in an extension, and a `GlobSet` tries all that share one in turn.
    paths: RegexSet,
    /// For each glob in `texts` and `paths`: its group, and the place of its tool in `tools`.
    arguments: Vec<(usize, usize)>,
}

impl PartialEq for PatternSet {
    fn eq(&self, other: &Self) -> bool {
        self.groups == other.groups
    }
}

impl PatternSet {
    pub fn new(groups: Vec<Vec<Pattern>>) -> Result<Self, BadPattern> {
        let (mut tools, mut bare, mut globs, mut arguments) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut places = BTreeMap::new();
        for (group, pattern) in
            groups.iter().enumerate().flat_map(|(group, patterns)| patterns.iter().map(move |one| (group, one)))
        {
            let tool = *places.entry(pattern.tool.glob()).or_insert_with(|| {
                tools.push(&pattern.tool);
                bare.push(Vec::new());
                tools.len() - 1
            });
            match &pattern.argument {
                Some(argument) => {
                    globs.push(argument);
                    arguments.push((group, tool));
                }
                None => bare[tool].push(group),
            }
        }
        Ok(Self {
            tools: GlobSet::new(tools)?,
            texts: GlobSet::new(globs.iter().map(|argument| &argument.as_text))?,
            paths: RegexSetBuilder::new(globs.iter().map(|argument| argument.as_path.regex()))
                .dot_matches_new_line(true)
                .build()?,
            bare,
            arguments,
            groups,
        })
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.groups.iter().flatten()
    }

    /// The globs over tool names, as they were written.
    pub fn tool_globs(&self) -> impl Iterator<Item = &str> {
        self.patterns().map(|pattern| pattern.tool.glob())
    }

    /// The groups that have a pattern which matches the call.
    pub fn matching(&self, call: &ToolCall) -> BTreeSet<usize> {
        let tools = self.tools.matches(&call.tool);
        let mut groups: BTreeSet<_> = tools.iter().flat_map(|&tool| &self.bare[tool]).copied().collect();
        if !tools.is_empty() && !self.arguments.is_empty() {
            let matched = readings(call).into_iter().flat_map(|reading| match call.subject {
                Subject::Path(_) => self.paths.matches(reading.as_bytes()).into_iter().collect(),
                _ => self.texts.matches(reading),
            });
            let matched = matched.map(|glob| self.arguments[glob]);
            groups.extend(matched.filter(|(_, tool)| tools.contains(tool)).map(|(group, _)| group));
        }
        groups
    }
}

fn readings(call: &ToolCall) -> Vec<String> {
    match &call.subject {
        // A search of a folder is one of all that it holds.
        Subject::Path(path) if matches!(call.tool.as_str(), "Glob" | "Grep") => {
            path_readings(path).into_iter().flat_map(|path| [format!("{path}/"), path]).collect()
        }
        Subject::Command(line) => command_readings(line),
        Subject::Path(path) => path_readings(path),
        Subject::Text(text) => vec![text.clone()],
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
            "timeout -s KILL 60 git commit",
            "env -u GH_TOKEN git commit",
            "echo x | xargs -I {} git commit -m {}",
            "case $b in main) git commit;; esac",
            "/usr/bin/env /usr/bin/git commit",
            "git -C app -c user.name=a --no-pager commit",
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
            "sudo -u ada echo git commit",
            "git -C commit log",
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
    fn a_search_of_a_folder_matches_what_it_holds_and_an_alternative_can_be_empty() {
        let grep = |path: &str| matches("Grep(vendor/**)", "Grep", Subject::Path(path.to_owned()));
        assert_eq!(["vendor", "/workspace/vendor/", "vendor/a", "vendors"].map(grep), [true, true, true, false]);
        assert!(edit("Edit(*.ts{,x})", "a.ts") && edit("Edit(*.ts{,x})", "a.tsx"));
    }

    #[test]
    fn a_wildcard_crosses_lines_and_each_of_many_globs_with_one_extension_is_found() {
        assert!(edit("Edit(db/**)", "db/a\né\nz"));
        let globs = (0..1_000).map(|part| format!("src/part{part}/**/*.rs")).chain(["*.rs".to_owned()]);
        let set = PatternSet::new(globs.map(|glob| vec![format!("Edit({glob})").try_into().unwrap()]).collect());
        let subject = Subject::Path("src/part73/deep/file.rs".to_owned());
        let call = ToolCall { id: String::new(), tool: "Edit".to_owned(), subject, timeout: None };
        assert_eq!(set.unwrap().matching(&call), [73, 1_000].into());
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for bad in ["", "(x)", "Bash(git", "git commit", "Bash([)", "Bash(x) y"] {
            assert!(Pattern::try_from(bad.to_owned()).is_err(), "{bad}");
        }
    }
}
