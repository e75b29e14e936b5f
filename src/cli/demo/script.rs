//! The model's part in a demo. Each step answers only to its cue, so a demo shows what really reached the model.

use std::time::Duration;

use crate::scripted::{Model, Reply};

/// A demo: its files, the job that is sent, and what the model says.
pub struct Play {
    /// By their paths in the throwaway home.
    pub files: Vec<(String, String)>,
    pub lead: &'static str,
    pub job: &'static str,
    pub steps: Vec<Step>,
}

/// An agent, the words that must be new in its request, and the answer.
pub type Step = (&'static str, &'static str, Reply);

pub fn perform(model: &Model, mut steps: Vec<Step>) {
    while let Some(request) = model.next(Duration::from_secs(3_600)) {
        let next = steps.iter().position(|(agent, ..)| request.is_from(agent)).map(|place| steps.remove(place));
        // This error makes the agent wait, which ends the demo as a failure.
        request.reply(match next {
            Some((_, cue, reply)) if request.news().contains(cue) => reply,
            Some((_, cue, _)) => Reply::error(402, &format!("the script expected {cue:?}")),
            None => Reply::error(402, "the script has ended"),
        });
    }
}

/// A program with a fault, and its test.
pub fn project(folder: &str) -> [(String, String); 2] {
    let test = "sum=$(sh add.sh 2 3)\necho \"2 + 3 = $sum\"\n[ \"$sum\" = 5 ]\n";
    [("add.sh", "echo $(($1 - $2))\n"), ("test.sh", test)]
        .map(|(name, text)| (format!("{folder}/{name}"), text.to_owned()))
}
