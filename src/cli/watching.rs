//! `status`, `logs`, `trace` and `report`.

use super::args::Logs;
use super::error::{CliError, Result};
use super::follow::Follower;
use super::output::{print, print_all, print_json, remark};
use super::{any_agent, open_store};
use crate::config::Home;

use crate::event::Moment;
use crate::message::{Message, MessageId, Name, first_line};
use crate::store::{Progress, Stage, Store, StoreError};
use crate::view::{AgentView, DIM, Daemons, Line, Report, STRONG, entry_lines, local_time, status_table, table};

pub fn status(home: &Home, name: Option<&str>, json: bool) -> Result {
    let views = match open_store(home) {
        Ok(store) => read_views(home, &store, name)?,
        Err(CliError::Store(error @ StoreError::Unavailable(_))) => {
            let here = home.agents().into_iter().filter(|agent| name.is_none_or(|name| name == agent.as_str()));
            let views: Vec<_> = here.filter_map(|agent| AgentView::without_store(home, &agent, &error)).collect();
            if views.is_empty() {
                return Err(error.into());
            }
            remark("The store cannot be reached, so this is only what the daemons on this host say");
            views
        }
        Err(error) => return Err(error),
    };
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

fn read_views(home: &Home, store: &Store, name: Option<&str>) -> Result<Vec<AgentView>> {
    Ok(match name {
        Some(name) => vec![AgentView::read(home, store, &any_agent(home, store, name)?)?],
        None => AgentView::read_all(home, store, &mut Daemons::new(home))?,
    })
}

pub fn report(home: &Home, since: Moment, json: bool) -> Result {
    let report = Report::read(home, &open_store(home)?, since)?;
    if json { print_json(&report) } else { print_all(report.lines()) }
}

pub fn logs(home: &Home, logs: &Logs) -> Result {
    let store = open_store(home)?;
    let agent = any_agent(home, &store, &logs.name)?;
    let mut shown = match logs.since {
        Some(since) => store.last_entry_before(&agent, since)?,
        None => store.last_entry_before(&agent, Moment(i64::MAX))? - i64::from(logs.last),
    };
    print_history(&store, &agent, &mut shown, logs.json.json)?;
    let mut follower = Follower::new(home, &store, &agent);
    while logs.follow && follower.await_change(None) {
        follower.look(print_history(&store, &agent, &mut shown, logs.json.json))?;
    }
    Ok(())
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
        match (trace.stage, any_agent(home, store, trace.recipient.as_str())) {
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
