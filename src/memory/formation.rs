//! The conversation in which an agent decides who it is. The supervisor only asks, in order, and files the answers.

use crate::message::{first_line, joined};

/// Each question, and the words that its answer is filed under.
const QUESTIONS: [(&str, &str); 5] = [
    ("What would you like to be called?", "What I am called"),
    ("What kind of work draws you?", "The work that draws me"),
    ("How should your teammates experience working with you?", "How my teammates should find me"),
    ("What do you value?", "What I value"),
    ("What would you refuse to do?", "What I refuse"),
];
/// The last step, counting from 1.
pub const CHOICE: i64 = QUESTIONS.len() as i64 + 1;
/// So that all the answers fit in a briefing, in bytes.
pub const MAX_ANSWER: usize = 600;

/// A role on offer. It is only a guide, and grants nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    pub name: String,
    pub guide: String,
}

pub fn question(step: i64, roles: &[Role]) -> String {
    let ask = QUESTIONS.get(step as usize - 1).map_or_else(
        || {
            let offers = roles.iter().map(|role| format!("- {}: {}", role.name, first_line(role.guide.trim(), 300)));
            format!("Which of these roles do you choose, and why? Give its name as `role`.\n{}", joined(offers, "\n"))
        },
        |(ask, _)| (*ask).to_owned(),
    );
    format!("Question {step} of {CHOICE}: {ask}")
}

pub fn invitation(step: i64, roles: &[Role]) -> String {
    let why = if step == 1 {
        "Before you take up any work, a few questions about who you are. Your answers become your soul, which opens each of your sessions."
    } else {
        "Your formation is not finished. The answers that you have given are kept."
    };
    format!("{why} Answer each with `form`, for yourself and in a sentence or two.\n{}", question(step, roles))
}

/// The answer as a memory that makes sense alone.
pub fn memory(step: i64, answer: &str, role: Option<&Role>) -> String {
    match (QUESTIONS.get(step as usize - 1), role) {
        (Some((_, subject)), _) => format!("{subject}: {answer}"),
        (None, role) => format!("Why I chose the role of {}: {answer}", role.map_or("", |role| &role.name)),
    }
}

pub fn welcome(role: &Role) -> String {
    format!(
        "You are formed. Here is the guide to your role, which grants no permissions. Work comes as mail.\n\n{}",
        role.guide.trim()
    )
}
