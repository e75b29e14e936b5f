//! Keeps the gateway's accounts in the store, without making each model request wait for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::clerk::Clerk;
use crate::config::Budget;
use crate::event::{Charge, Usd};
use crate::gateway::Verdict;

pub struct Ledger {
    clerk: Clerk,
    /// Counts the things that can have used up the budget: charges, and new settings.
    version: u64,
    /// The latest version at which the store showed money left.
    solvent_at: Arc<AtomicU64>,
}

impl Ledger {
    pub fn new(clerk: Clerk) -> Self {
        Self { clerk, version: 1, solvent_at: Arc::default() }
    }

    pub fn reserve(&self, most: Usd, budget: Budget, verdict: Verdict) {
        let reserve = move |store: &crate::store::Store| store.reserve(most, budget);
        // Under a team's cap other agents spend too, so only the store can say.
        if budget.team_daily.is_none() && self.solvent_at.load(Ordering::Acquire) == self.version {
            self.clerk.ask(reserve, drop);
            verdict.give(None);
        } else {
            self.clerk.ask(reserve, |refusal| verdict.give(refusal));
        }
    }

    pub fn settle(&mut self, reserved: Usd, charge: Charge, budget: Budget) {
        self.forget();
        let (version, solvent_at) = (self.version, self.solvent_at.clone());
        let note = move |is_solvent| solvent_at.store(if is_solvent { version } else { 0 }, Ordering::Release);
        self.clerk.ask(move |store| store.settle(reserved, charge, budget), note);
    }

    /// The next request asks the store.
    pub fn forget(&mut self) {
        self.version += 1;
    }
}
