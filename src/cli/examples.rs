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
