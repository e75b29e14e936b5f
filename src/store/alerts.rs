//! The alerts that only the store can raise. None is handed over before what it tells of has been committed.

use super::sending::{Copy, Post};
use super::spend::{Account, today};

use super::{Result, Store, Write};
use crate::board::Matter;
use crate::config::Budget;
use crate::event::{Alert, AlertKind, NEAR_LIMIT, Usd};
use crate::message::MessageId;

impl Store {
    pub fn take_alerts(&self) -> Vec<Alert> {
        self.alerts.take()
    }

    /// What the team has spent today, if the operator is to be told of that.
    pub(super) fn watched_team_spend(&self, written: Budget) -> Result<Option<Usd>> {
        let is_watched = self.charter.borrow().raises_alerts && written.team_daily.is_some();
        if is_watched { self.team_spent_today() } else { Ok(None) }
    }

    /// An agent's own is told once for each day and limit. The team's is told by whoever sees it cross the line, and not
    /// by all. Only after its commit is the last of several who spend at once sure to see that.
    pub(super) fn alert_if_near(&self, account: &Account, team_before: Option<Usd>) {
        if !self.charter.borrow().raises_alerts {
            return;
        }
        // An instance spends an allowance, and cannot know the budget that it came from.
        let own = account.payer.is_none().then_some((account.spent, account.limit));
        let team = account.team_spent.zip(account.team_cap);
        let is_near = |spent: Usd, limit: Usd| spent.0 >= limit.0 / 100 * NEAR_LIMIT as i64;
        let own = own.filter(|&(spent, limit)| {
            is_near(spent, limit) && self.warned_of.replace(Some((today(), limit))) != Some((today(), limit))
        });
        let team = team
            .filter(|&(spent, limit)| is_near(spent, limit) && team_before.is_some_and(|spent| !is_near(spent, limit)));
        for (who, standing) in [(self.me.as_str(), own), ("The team", team)] {
            if let Some((spent, limit)) = standing {
                let text = format!(
                    "{spent} of today's {limit} is spent; `verger budget {} +10` raises it",
                    account.payer.as_ref().unwrap_or(&self.me)
                );
                self.alerts.borrow_mut().push(Alert::new(
                    AlertKind::Budget,
                    format!("{who} is near its budget"),
                    &text,
                ));
            }
        }
    }
}

impl Write<'_> {
    pub(super) fn alert_if_for_person(&mut self, id: MessageId, post: &Post, copy: &Copy) -> Result<()> {
        if !self.store.charter.borrow().raises_alerts || self.store.is_agent(&copy.recipient)? {
            return Ok(());
        }
        let (event, id, title) = match copy.matter {
            Some(Matter::Proposal(id)) => (AlertKind::Approval, id.0, format!("{} needs your approval", self.me)),
            _ => (AlertKind::Message, id.0, format!("{} wrote to {}", self.me, copy.recipient)),
        };
        // One that goes to several people is one event.
        if !self.alerts.iter().any(|alert| alert.event == event && (alert.id == Some(id) || alert.text == post.text)) {
            self.alerts.push(Alert { id: Some(id), ..Alert::new(event, title, post.text) });
        }
        Ok(())
    }
}
