//! `approve`, `reject` and `decision`.

use clap::{Args, Subcommand};

use super::args::Json;
use super::error::{CliError, Result};
use super::output::{print, print_all, print_json, remark};
use super::talking::text_or_stdin;
use super::{open_board, open_store};
use crate::board::{Kind, Motion, Proposal, ProposalId, Verdict};
use crate::config::Home;
use crate::store::ProposalFilter;
use crate::view::{DIM, Line, proposal_lines};

#[derive(Args)]
pub struct Approve {
    /// Without one, it shows what waits for approval
    #[arg(value_parser = proposal_id)]
    id: Option<ProposalId>,
    /// A word to go with it
    #[arg(long, requires = "id", value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
    /// Show answered ones too
    #[arg(long, conflicts_with = "id")]
    all: bool,
    #[arg(long, short = 'n', default_value_t = 50, conflicts_with = "id", value_name = "N")]
    last: u32,
    #[command(flatten)]
    json: Json,
}

#[derive(Args)]
pub struct Reject {
    #[arg(value_parser = proposal_id)]
    id: ProposalId,
    /// The agent is told this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: String,
    #[command(flatten)]
    json: Json,
}

#[derive(Subcommand)]
pub enum DecisionCommand {
    /// Show the decisions and learnings that are in force or pending
    List {
        /// Rejected, withdrawn and superseded ones too
        #[arg(long)]
        all: bool,
        #[arg(long, short = 'n', default_value_t = 50, value_name = "N")]
        last: u32,
        #[command(flatten)]
        json: Json,
    },
    /// Show those in force that hold the most of these words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Show one, whatever became of it
    Show {
        #[arg(value_parser = proposal_id)]
        id: ProposalId,
        #[command(flatten)]
        json: Json,
    },
    /// Put a decision of your own in force, and print its id
    Add(Wording),
    /// Put a decision to somebody else, and print its id
    Propose {
        #[command(flatten)]
        wording: Wording,
        /// Who is to answer [default: any person]
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
    },
    /// Put a proposed one in force
    Accept {
        #[arg(value_parser = proposal_id)]
        id: ProposalId,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Turn a proposed one down
    Reject(Reject),
    /// Replace one that is in force, and print the new one's id
    Supersede {
        #[arg(value_parser = proposal_id)]
        id: ProposalId,
        #[command(flatten)]
        wording: Wording,
    },
}

#[derive(Args)]
pub struct Wording {
    /// The decision, or `-` to read it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Its rationale
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
}

pub fn approve(home: &Home, Approve { id, why, all, last, json }: Approve) -> Result {
    let Some(id) = id else {
        let filter = if all { ProposalFilter::Approvals } else { ProposalFilter::Pending };
        return list(open_store(home)?.proposals(filter, last)?, Some(last), json, "Nothing waits for approval.");
    };
    show(&open_store(home)?.answer(id, Verdict::Accept, &why.unwrap_or_default())?, json)
}

pub fn reject(home: &Home, Reject { id, why, json }: Reject) -> Result {
    show(&open_store(home)?.answer(id, Verdict::Reject, &why)?, json)
}

pub fn decision(home: &Home, command: DecisionCommand) -> Result {
    let motion = |Wording { text, why }, to, supersedes| {
        text_or_stdin(text).map(|text| Motion {
            kind: Kind::Decision,
            text,
            rationale: why.unwrap_or_default(),
            to,
            supersedes,
        })
    };
    match command {
        DecisionCommand::List { all, last, json } => {
            let filter = if all { ProposalFilter::Decisions } else { ProposalFilter::Current };
            list(
                open_store(home)?.proposals(filter, last)?,
                Some(last),
                json,
                "No decisions. `verger decision add TEXT` makes one.",
            )
        }
        DecisionCommand::Search { words, json } => list(
            open_store(home)?.search_decisions(&words.join(" "), 20)?,
            None,
            json,
            "Nothing in force holds those words.",
        ),
        DecisionCommand::Show { id, json } => show(&open_store(home)?.proposal(id)?, json),
        DecisionCommand::Add(wording) => print(open_board(home)?.decide(&motion(wording, None, None)?)?.id),
        DecisionCommand::Propose { wording, to } => print(open_board(home)?.propose(&motion(wording, to, None)?)?.id),
        DecisionCommand::Accept { id, why, json } => {
            show(&settle(home, id, Verdict::Accept, &why.unwrap_or_default())?, json)
        }
        DecisionCommand::Reject(Reject { id, why, json }) => show(&settle(home, id, Verdict::Reject, &why)?, json),
        DecisionCommand::Supersede { id, wording } => {
            print(open_board(home)?.decide(&motion(wording, None, Some(id))?)?.id)
        }
    }
}

/// Approvals take their ids from the same series, and a slip must not let a held call run.
fn settle(home: &Home, id: ProposalId, verdict: Verdict, why: &str) -> Result<Proposal> {
    let store = open_store(home)?;
    match store.proposal(id)?.kind {
        kind if kind.is_shared() => Ok(store.answer(id, verdict, why)?),
        kind => Err(CliError::BadInput(format!("{kind} {id} is no decision; `verger approve` shows it"))),
    }
}

fn show(proposal: &Proposal, json: Json) -> Result {
    if json.json { print_json(proposal) } else { print(proposal_lines(proposal)) }
}

/// What the store gives first ends up nearest the prompt.
fn list(mut found: Vec<Proposal>, limit: Option<u32>, json: Json, if_none: &str) -> Result {
    found.reverse();
    if found.is_empty() && !json.json {
        remark(if_none);
    } else if limit.is_some_and(|limit| found.len() == limit as usize) && !json.json {
        remark(Line::styled(DIM, "There may be earlier ones; -n shows them."));
    }
    if json.json { print_json(&found) } else { print_all(found.iter().map(proposal_lines)) }
}

fn proposal_id(text: &str) -> Result<ProposalId, &'static str> {
    text.trim_start_matches('#').parse().map(ProposalId).map_err(|_| "expected an id, as `verger approve` lists them")
}
