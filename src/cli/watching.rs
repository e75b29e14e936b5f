//! `status`, `logs` and `trace`.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::args::Logs;
use super::error::{CliError, Result};
use super::open_store;
use super::output::{print, print_all, print_json, remark};
use crate::config::Home;
use crate::control::Watch;
use crate::event::Moment;
use crate::message::{Message, MessageId, Name, first_line};
use crate::store::{Progress, Stage, Store};
use crate::view::{AgentView, DIM, Line, Report, STRONG, entry_lines, local_time, status_table, table};

/// How often to look for the daemon of an agent that has none.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

pub fn status(home: &Home, name: Option<&str>, json: bool) -> Result {
    let chosen = name.map(|name| home.agent(name)).transpose()?;
    let (store, mut names) = (open_store(home)?, Vec::from_iter(chosen));
    for agent in home.agents().into_iter().filter(|_| name.is_none()) {
        let live =
            store.instances_of(&agent)?.into_iter().filter_map(|(instance, is_live)| is_live.then_some(instance));
        names.extend([agent].into_iter().chain(live));
    }
    let views = names.iter().map(|name| AgentView::read(home, &store, name)).collect::<Result<Vec<_>, _>>()?;
    match (json, views.as_slice()) {
        (true, [view]) if name.is_some() => print_json(view),
        (true, _) => print_json(&views),
        (false, []) => {
            remark(CliError::NoAgents);
            Ok(())
        }
        (false, _) => print_all(status_table(&views)),
    }
}

pub fn report(home: &Home, since: Moment, json: bool) -> Result {
    let report = Report::read(home, &open_store(home)?, since)?;
    if json { print_json(&report) } else { print_all(report.lines()) }
}

pub fn logs(home: &Home, logs: &Logs) -> Result {
    let (agent, store) = (home.agent(&logs.name)?, open_store(home)?);
    let mut follower = logs.follow.then(|| Follower::new(home, &agent));
    let mut shown = match logs.since {
        Some(since) => store.last_entry_before(&agent, since)?,
        None => store.last_entry_before(&agent, Moment(i64::MAX))? - i64::from(logs.last),
    };
    loop {
        print_history(&store, &agent, &mut shown, logs.json.json)?;
        if !follower.as_mut().is_some_and(|follower| follower.await_change(None)) {
            return Ok(());
        }
    }
}

/// Prints the entries after number `shown`, and moves that on.
fn print_history(store: &Store, agent: &Name, shown: &mut i64, json: bool) -> Result {
    loop {
        let page = store.history(agent, *shown)?;
        let Some(last) = page.last() else { return Ok(()) };
        *shown = last.number;
        if json { page.iter().try_for_each(print_json) } else { print_all(page.iter().filter_map(entry_lines)) }?;
    }
}

pub fn trace(home: &Home, id: MessageId, json: bool) -> Result {
    let store = open_store(home)?;
    let trace = store.trace(id)?;
    if json {
        return print_json(&trace);
    }
    let message = &trace.message;
    let head = Line::styled(STRONG, format!("#{id} {} to {}", message.from, message.to));
    print(head.plain(format!(": {}", first_line(&message.text, 100))))?;
    for progress in &trace.deliveries {
        if trace.direct.is_none() {
            print(Line::styled(STRONG, &progress.recipient))?;
        }
        print_progress(home, &store, message, progress)?;
    }
    Ok(())
}

fn print_progress(home: &Home, store: &Store, message: &Message, trace: &Progress) -> Result {
    let remarks = [
        match (trace.stage, home.agent(trace.recipient.as_str())) {
            (Stage::Queued, _) if trace.held => {
                "held, since agents were only talking; it comes with the next mail".to_owned()
            }
            (Stage::Queued, Ok(agent)) => AgentView::read(home, store, &agent)?.summary(),
            (Stage::SetAside, _) => format!("set aside; `verger retry {}` queues it again", message.id),
            (Stage::Cancelled, _) => "cancelled".to_owned(),
            (Stage::Queued | Stage::Delivered, _) => String::new(),
        },
        if trace.repeat { "marked as a repeat" } else { "" }.to_owned(),
        String::new(),
        match trace.answer {
            Some(answer) => format!("by #{answer}"),
            None if trace.owed => format!("still owed: {}", message.terms.owes.as_str()),
            None => String::new(),
        },
    ];
    let steps = [
        ("queued", Some(message.sent_at)),
        ("delivered", trace.delivered_at),
        ("seen", trace.seen_at),
        ("answered", trace.answered_at),
    ];
    let row = |((step, at), remark): ((&str, Option<Moment>), String)| {
        let after = at.map(|at| format!("+{:.3}s", at.since(message.sent_at).as_secs_f64())).unwrap_or_default();
        [step.into(), at.map_or_else(|| "-".to_owned(), local_time).into(), Line::styled(DIM, after), remark.into()]
    };
    print_all(table(None, steps.into_iter().zip(remarks).map(row)))
}

/// Waits for an agent's daemon to change the store, through its restarts.
pub struct Follower {
    folder: PathBuf,
    agent: Name,
    watch: Option<Watch>,
}

impl Follower {
    pub fn new(home: &Home, agent: &Name) -> Self {
        Self { folder: home.run_folder(), agent: agent.clone(), watch: None }
    }

    /// False once the deadline has passed. A daemon greets each new watcher, so no change falls between two.
    pub fn await_change(&mut self, deadline: Option<Instant>) -> bool {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return false;
        }
        self.watch = self.watch.take().or_else(|| Watch::open(&self.folder, &self.agent));
        match self.watch.as_mut().map(|watch| watch.next(left)) {
            Some(Ok(Some(_))) => {}
            Some(Ok(None) | Err(_)) => self.watch = None,
            None => sleep(LOOK_AGAIN.min(left.unwrap_or(LOOK_AGAIN))),
        }
        true
    }
}
