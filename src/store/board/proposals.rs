//! Asking for a yes or a no, and giving one.

use std::collections::BTreeSet;
use std::time::Duration;

use super::operations::{ANSWER_PROPOSAL, SUPERSEDE, USE_APPROVAL};
use super::{SESSION, Word};
use crate::board::{
    Admission, Kind, MAX_CALL, MAX_PENDING, MAX_RULING, Matter, Motion, Objection, Proposal, ProposalId,
    ProposalStatus, Verdict, checked, optional,
};
use crate::briefing::proposals as words;
use crate::memory;
use crate::message::{Address, MessageId, Name, Terms, Urgency, Voice, joined};
use crate::store::database::Durability;
use crate::store::sql::params;
use crate::store::{Principal, Result, Store, StoreError, Write};

/// What a call would do changes with time, so an approval that has not been used lapses.
const GRANT_LIFE: Duration = Duration::from_secs(24 * 3_600);

impl Store {
    pub fn propose(&self, motion: &Motion) -> Result<Proposal> {
        self.write_alone(Durability::PowerCut, |write| write.propose(motion))
    }

    /// Proposes and accepts at once, which is for a person, or for the agent that accepted what this supersedes.
    pub fn decide(&self, motion: &Motion) -> Result<Proposal> {
        self.write_alone(Durability::PowerCut, |write| {
            let proposal = write.file(motion, None)?;
            write.answer(&proposal, Verdict::Accept, "")
        })
    }

    pub fn answer(&self, id: ProposalId, verdict: Verdict, why: &str) -> Result<Proposal> {
        let why = if verdict == Verdict::Reject {
            checked("reason", why, MAX_RULING)
        } else {
            optional("reason", why, MAX_RULING)
        }?;
        self.write_alone(Durability::PowerCut, |write| write.answer(&self.proposal(id)?, verdict, why))
    }

    pub fn withdraw(&self, id: ProposalId) -> Result<()> {
        self.write_alone(Durability::PowerCut, |write| match self.proposal(id)? {
            proposal if proposal.asker != self.me => Err(Objection::NotTheAsker(id).into()),
            proposal => {
                proposal.require_answerable(Verdict::Accept).map_err(StoreError::from).and_then(|()| write.withdraw(id))
            }
        })
    }

    /// Spends an approval of exactly this call, or else asks for one, unless that has been done.
    pub fn admit(&self, call: &str) -> Result<Admission> {
        let outcome = self.write_alone(Durability::PowerCut, |write| {
            if write
                .db
                .first::<ProposalId>(
                    write.db.named(&USE_APPROVAL),
                    params![write.me, call, write.now.minus(GRANT_LIFE)],
                )?
                .is_some()
            {
                return Ok(Admission::Granted);
            }
            let asked =
                "SELECT id FROM proposals WHERE asker = $1 AND status = 'pending' AND kind = 'call' AND text = $2";
            let asked = write.db.first(asked, params![write.me, call])?;
            asked
                .map_or_else(|| write.propose(&Motion::new(Kind::Call, call)).map(|new| new.id), Ok)
                .map(Admission::Pending)
        });
        match outcome {
            Err(StoreError::Refused(refusal)) => Ok(Admission::Refused(refusal.to_string())),
            other => other,
        }
    }
}

impl Write<'_> {
    /// While it has, whatever the agent owes waits for that, and is no reason for a turn.
    pub(in crate::store) fn has_held_call(&self) -> Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM proposals WHERE asker = $1 AND status = 'pending' AND kind = 'call')";
        self.db.one(query, params![self.me])
    }

    /// What it offered the team can still be accepted.
    pub(in crate::store) fn withdraw_requests_of(&mut self, asker: &Name) -> Result<()> {
        let pending = "SELECT id FROM proposals WHERE asker = $1 AND status = 'pending' AND kind IN ('plan', 'call')";
        self.db.all(pending, params![asker])?.into_iter().try_for_each(|id| self.withdraw(id))
    }

    /// For a person who removes an agent: nothing waits for its answer, and no namesake inherits its approvals.
    pub(in crate::store) fn reject_all_that_involves(&mut self, agent: &Name) -> Result<()> {
        let open = "SELECT id FROM proposals WHERE status = 'pending' AND judge = $1
                    UNION SELECT id FROM proposals WHERE asker = $1 AND status = 'accepted' AND kind = 'call'";
        for id in self.db.all(open, params![agent])? {
            self.answer(&self.store.proposal(id)?, Verdict::Reject, &format!("{agent} was removed."))?;
        }
        Ok(())
    }

    fn propose(&mut self, motion: &Motion) -> Result<Proposal> {
        let pending = "SELECT count(*) FROM proposals WHERE asker = $1 AND status = 'pending'";
        if self.db.one::<i64>(pending, params![self.me])? >= MAX_PENDING {
            return Err(Objection::TooManyPending.into());
        }
        let judge = motion.to.as_deref().map(|typed| self.store.principal(typed)).transpose()?;
        if let Some(Principal { name: agent, is_agent: true }) = &judge {
            // An instance is its agent's double, and its starter's creature.
            if agent.is_instance() || *agent == self.me.base() || self.me.is_instance() && motion.kind.is_shared() {
                return Err(Objection::BadJudge(agent.clone()).into());
            }
            self.store.require_may_write(&Address::One(agent.clone()))?;
            self.require_work()?;
        }
        let proposal = self.file(motion, judge.as_ref().map(|judge| &judge.name))?;
        let people = "SELECT name, is_agent FROM principals WHERE is_agent = 0 AND is_gone = 0";
        for Principal { name, is_agent } in judge.map_or_else(|| self.db.all(people, &[]), |judge| Ok(vec![judge]))? {
            if is_agent {
                self.require_may_supersede(&proposal, &name)?;
            }
            let text = words::request(&proposal, is_agent);
            let word =
                Word { asks: Some(Matter::Proposal(proposal.id)), ..Word::notice(Address::One(name.clone()), &text) };
            self.pass(word, &[&name])?;
        }
        // Its status changes.
        self.wake(self.me);
        Ok(proposal)
    }

    fn file(
        &self,
        Motion { kind, text, rationale, supersedes, .. }: &Motion,
        judge: Option<&Name>,
    ) -> Result<Proposal> {
        let text = checked(kind.as_str(), text, if kind.is_shared() { MAX_RULING } else { MAX_CALL })?;
        let is_reasoned = *kind == Kind::Decision && self.store.voice == Voice::Agent;
        let rationale = if is_reasoned { checked } else { optional }("rationale", rationale, MAX_RULING)?;
        supersedes.iter().try_for_each(|&old| Result::<()>::Ok(self.store.proposal(old)?.require_in_force()?))?;
        let terms = kind.is_shared().then(|| BTreeSet::from_iter(memory::terms(&format!("{text} {rationale}"))));
        let insert = format!(
            "INSERT INTO proposals (asker, asked_in, asked_at, kind, judge, supersedes, terms, rationale, text)
             VALUES ($1, {SESSION}, $2, $3, $4, $5, $6, $7, $8) RETURNING id"
        );
        let terms = format!(" {} ", joined(terms.into_iter().flatten(), " "));
        self.store.proposal(
            self.db.one(&insert, params![self.me, self.now, kind, judge, supersedes, terms, rationale, text])?,
        )
    }

    fn answer(&mut self, proposal: &Proposal, verdict: Verdict, why: &str) -> Result<Proposal> {
        proposal.require_answerable(verdict)?;
        let replaced = proposal.supersedes.filter(|_| verdict == Verdict::Accept);
        replaced.iter().try_for_each(|&old| Result::<()>::Ok(self.store.proposal(old)?.require_in_force()?))?;
        if self.store.voice == Voice::Agent {
            let replaces_own = replaced.is_some() && proposal.asker == *self.me;
            if proposal.judge.as_ref() != Some(self.me) && !replaces_own {
                let judge = proposal.judge.as_ref().map_or_else(|| "a person".to_owned(), Name::to_string);
                return Err(Objection::NotTheJudge(proposal.kind, proposal.id, judge).into());
            }
            replaced.iter().try_for_each(|_| self.require_may_supersede(proposal, self.me))?;
        }
        self.conclude(proposal.id, verdict.into(), why)?;
        let answered = self.store.proposal(proposal.id)?;
        self.tell_asker(&answered)?;
        if answered.kind.is_shared() && verdict == Verdict::Accept {
            self.db.run(self.db.named(&SUPERSEDE), params![answered.id])?;
            // Each daemon reads it for its agent's next turn. No session is started.
            let agents: Vec<Name> =
                self.db.all("SELECT name FROM principals WHERE is_agent = 1 AND is_gone = 0", &[])?;
            agents.iter().for_each(|agent| self.wake(agent));
        }
        Ok(answered)
    }

    /// An agent cannot overrule a person, or another agent.
    fn require_may_supersede(&self, proposal: &Proposal, agent: &Name) -> Result<()> {
        let Some(old) = proposal.supersedes else { return Ok(()) };
        match self.store.proposal(old)?.answered_by {
            Some(acceptor) if acceptor != *agent => Err(Objection::NotYoursToSupersede(old, acceptor).into()),
            _ => Ok(()),
        }
    }

    fn tell_asker(&mut self, proposal: &Proposal) -> Result<()> {
        let (matter, asker) = (Matter::Proposal(proposal.id), &proposal.asker);
        if asker == self.me || !self.is_present(asker)? {
            return self.settle_matter(matter, None);
        }
        let own_copy =
            "SELECT message FROM deliveries WHERE matter = $1 AND owed = 1 AND matter IS NOT NULL AND recipient = $2";
        let re: Option<MessageId> = self.db.first(own_copy, params![matter.to_string(), self.me])?;
        // Nothing waits on a learning.
        let wakes = proposal.kind != Kind::Learning || self.must_wake_to_report(asker)?;
        let terms = Terms { urgency: if wakes { Urgency::Next } else { Urgency::Later }, ..Terms::default() };
        let text = words::answer(proposal);
        let word = Word { voice: self.store.voice, re, terms, ..Word::notice(Address::One(asker.clone()), &text) };
        let answer = self.pass(word, &[asker])?;
        self.settle_matter(matter, Some(answer))
    }

    fn withdraw(&mut self, id: ProposalId) -> Result<()> {
        self.conclude(id, ProposalStatus::Withdrawn, "")?;
        self.wake(self.me);
        self.settle_matter(Matter::Proposal(id), None)
    }

    fn conclude(&self, id: ProposalId, status: ProposalStatus, why: &str) -> Result<()> {
        let session: Option<i64> = self.db.one(&format!("SELECT {SESSION}"), params![self.me])?;
        self.db.run(self.db.named(&ANSWER_PROPOSAL), params![self.me, id, status, why, self.now, session])
    }
}
