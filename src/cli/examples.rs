//! The team in the repository's `agents/`.

macro_rules! example {
    ($($file:literal),+ $(,)?) => {
        [$((concat!("agents/", $file), include_str!(concat!("../../agents/", $file)))),+]
    };
}

/// Each file's path in a configuration folder, and its text.
pub const FILES: [(&str, &str); 9] = example![
    "developer/agent.toml",
    "developer/role.md",
    "developer/habits/craft.toml",
    "reviewer/agent.toml",
    "reviewer/role.md",
    "reviewer/habits/review.toml",
    "qa/agent.toml",
    "qa/role.md",
    "qa/habits/testing.toml",
];

/// Schedules that the developer gets for a repository on GitHub.
pub const GITHUB_RECIPES: [&str; 2] = [
    include_str!("../../agents/recipes/failed-checks.toml"),
    include_str!("../../agents/recipes/review-comments.toml"),
];

pub const ROLES: [&str; 3] = ["developer", "reviewer", "qa"];

/// One example's files, by their paths in an agent's folder.
pub fn files_of(role: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.into_iter().filter_map(move |(path, text)| {
        Some((path.strip_prefix("agents/")?.strip_prefix(role)?.strip_prefix('/')?, text))
    })
}
