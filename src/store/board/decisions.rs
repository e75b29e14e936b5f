//! Reading approvals and decisions, and what a session has yet to be told of.

use crate::board::{Bulletin, Kind, Objection, Proposal, ProposalId};
use crate::briefing::proposals::{MAX_IN_BULLETIN, bulletin};
use crate::memory;
use crate::message::joined;
use crate::store::sql::{ToValue, columns, params};
use crate::store::{Result, Store};

const PROPOSAL: &str = "id, kind, status, text, rationale, asker, asked_at, asked_in, judge, supersedes,
    answered_by, answered_at, answered_in, why";
/// For the principal `$1` with the voice `$2`. A learning is private until it is accepted, and an approval always.
const VISIBLE: &str = "($2 = 'person' OR kind = 'decision' OR edition IS NOT NULL OR $1 IN (asker, judge))";

columns!(Proposal {
    id,
    kind,
    status,
    text,
    rationale,
    asker,
    asked_at,
    asked_in_session,
    judge,
    supersedes,
    answered_by,
    answered_at,
    answered_in_session,
    why
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProposalFilter {
    /// Of every kind.
    Pending,
    /// The pending ones that are not put to an agent, the oldest first.
    ForPeople,
    /// Plans and calls that are pending.
    OpenApprovals,
    AnsweredApprovals,
    /// With all that is pending.
    Approvals,
    /// And learnings.
    AnsweredDecisions,
    /// And learnings, whatever became of them.
    Decisions,
    /// Decisions and learnings that are in force or pending.
    Current,
}

impl Store {
    pub fn proposal(&self, id: ProposalId) -> Result<Proposal> {
        let query = format!("SELECT {PROPOSAL} FROM proposals WHERE id = $3 AND {VISIBLE}");
        Ok(self.db.first(&query, params![self.me, self.voice, id])?.ok_or(Objection::UnknownProposal(id))?)
    }

    /// The latest first.
    pub fn proposals(&self, filter: ProposalFilter, limit: u32) -> Result<Vec<Proposal>> {
        let chosen = match filter {
            ProposalFilter::Pending => "status = 'pending' ORDER BY id + 0",
            ProposalFilter::ForPeople => {
                "status = 'pending' AND NOT EXISTS (SELECT 1 FROM principals WHERE name = judge AND is_agent = 1) ORDER BY 0 - id"
            }
            ProposalFilter::OpenApprovals => "status = 'pending' AND kind IN ('plan', 'call') ORDER BY id + 0",
            ProposalFilter::AnsweredApprovals => "status <> 'pending' AND kind IN ('plan', 'call') ORDER BY id",
            ProposalFilter::Approvals => "(status = 'pending' OR kind IN ('plan', 'call')) ORDER BY id",
            ProposalFilter::AnsweredDecisions => "status <> 'pending' AND kind IN ('decision', 'learning') ORDER BY id",
            ProposalFilter::Decisions => "kind IN ('decision', 'learning') ORDER BY id",
            ProposalFilter::Current => {
                "kind IN ('decision', 'learning') AND status IN ('pending', 'accepted') ORDER BY id"
            }
        };
        let query = format!("SELECT {PROPOSAL} FROM proposals WHERE {VISIBLE} AND {chosen} DESC LIMIT $3");
        self.db.all(&query, params![self.me, self.voice, i64::from(limit)])
    }

    /// The decisions and learnings in force that hold the most of these words.
    pub fn search_decisions(&self, words: &str, limit: u32) -> Result<Vec<Proposal>> {
        let terms = memory::query_terms(words);
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let score = joined((2..terms.len() + 2).map(|place| format!("CAST(terms LIKE ${place} AS INTEGER)")), " + ");
        let query = format!(
            "SELECT {PROPOSAL} FROM proposals WHERE edition IS NOT NULL AND status = 'accepted' AND {score} > 0
             ORDER BY {score} DESC, id DESC LIMIT $1"
        );
        let patterns = terms.iter().map(|term| format!("% {term} %").to_value());
        self.db.all(&query, &[i64::from(limit).to_value()].into_iter().chain(patterns).collect::<Vec<_>>())
    }

    /// For a session that knows edition `told`. A fresh one, which knows none, is given what is in force.
    pub(in crate::store) fn bulletin(&self, told: i64, edition: i64) -> Result<Option<Bulletin>> {
        let in_force = format!(
            "SELECT {PROPOSAL} FROM proposals WHERE kind = $3 AND edition > $1 AND edition IS NOT NULL AND status = 'accepted'
             ORDER BY edition DESC LIMIT $2"
        );
        let mut changed = Vec::new();
        for kind in [Kind::Decision, Kind::Learning] {
            changed.extend(self.db.all(&in_force, params![told, MAX_IN_BULLETIN, kind])?);
        }
        if told > 0 {
            let gone = format!(
                "SELECT {PROPOSAL} FROM proposals WHERE edition > $1 AND edition IS NOT NULL AND status = 'superseded'
                 ORDER BY edition LIMIT $2"
            );
            changed.extend(self.db.all(&gone, params![told, MAX_IN_BULLETIN])?);
        }
        Ok(bulletin(&changed).map(|text| Bulletin { edition, text }))
    }
}
