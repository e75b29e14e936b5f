//! Reads the store for `top`, and carries out what its keys ask.

use std::env;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender};
use std::thread;

use super::Input;
use super::screen::{Act, Deed};
use crate::message::{Draft, Name};
use crate::store::{Result, Store};
use crate::ui::Desk;
use crate::view::{Line, PLAIN, TROUBLE, entry_lines};

/// How many of an agent's latest entries its log holds.
const LOG_ENTRIES: u32 = 300;

pub enum Job {
    Look,
    /// Whose log to read at each look.
    Follow(Option<Name>),
    Do(Deed),
}

pub fn work(mut desk: Desk, jobs: &Receiver<Job>, inputs: &Sender<Input>) {
    let mut followed: Option<Name> = None;
    while inputs.send(Input::Overview(desk.overview())).is_ok() {
        if let Some(agent) = &followed
            && let Ok(entries) = desk.store.history_before(agent, i64::MAX, LOG_ENTRIES)
        {
            let _ = inputs.send(Input::Log(agent.clone(), entries.iter().rev().filter_map(entry_lines).collect()));
        }
        for job in jobs.recv().into_iter().chain(jobs.try_iter()) {
            match job {
                Job::Look => {}
                Job::Follow(agent) => followed = agent,
                Job::Do(deed) => drop(inputs.send(Input::Done(perform(&desk.store, deed, inputs)))),
            }
        }
    }
}

fn perform(store: &Store, deed: Deed, inputs: &Sender<Input>) -> Result<String> {
    match deed {
        Deed::Quit => Ok(String::new()),
        Deed::Send(to, text) => store
            .send(&Draft { to: to.to_string(), text, ..Draft::default() })
            .map(|receipt| format!("Sent to {to} as message {}", receipt.id)),
        Deed::Act(agent, Act::Steer(steer)) => {
            store.command(&agent, &steer.order(store.me())).map(|()| steer.outcome(agent))
        }
        Deed::Answer(id, verdict, why) => {
            store.answer(id, verdict, &why).map(|one| format!("{} {id} is {}", one.kind, one.status))
        }
        Deed::Act(agent, Act::Stop) => Ok(run_command("stop", agent, inputs.clone())),
        Deed::Act(agent, Act::Start) => Ok(run_command("start", agent, inputs.clone())),
    }
}

/// These take seconds, and have output of their own.
fn run_command(verb: &'static str, agent: Name, inputs: Sender<Input>) -> String {
    let begun = format!("verger {verb} {agent} …");
    thread::spawn(move || {
        let ran = env::current_exe()
            .and_then(|verger| Command::new(verger).args([verb, agent.as_str()]).stdin(Stdio::null()).output());
        let (style, said) = match &ran {
            Ok(output) if output.status.success() => (PLAIN, String::from_utf8_lossy(&output.stdout)),
            Ok(output) => (TROUBLE, String::from_utf8_lossy(&output.stderr)),
            Err(error) => (TROUBLE, error.to_string().into()),
        };
        inputs.send(Input::Said(Line::styled(style, said.trim()))).map_err(drop)
    });
    begun
}
