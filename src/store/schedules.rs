//! Whatever comes due by the clock.

use std::collections::BTreeMap;

use super::sql::params;
use super::sqlite::Durability;
use super::{Result, Store, Write};
use crate::event::Moment;
use crate::message::{MessageId, Urgency, Voice};

impl Store {
    pub fn run_due(&self) -> Result<()> {
        self.write(Durability::Crash, |write| {
            write.fire_schedules()?;
            write.tell_of_overdue()?;
            write.end_if_too_old()
        })
    }

    pub(super) fn next_due(&self) -> Result<Option<Moment>> {
        let mut times = vec![self.next_deadline()?, self.end_of_life()?];
        let schedules = &self.charter.borrow().schedules;
        if !schedules.is_empty() {
            let last = self.last_firings()?;
            // A new one is due at once, to have its clock started.
            times.extend(
                schedules.iter().map(|one| last.get(&one.key).map_or(Some(Moment(0)), |&(at, _)| one.next_after(at))),
            );
        }
        Ok(times.into_iter().flatten().min())
    }

    fn last_firings(&self) -> Result<BTreeMap<String, (Moment, Option<MessageId>)>> {
        let query = "SELECT key, last_at, message FROM schedules WHERE owner = $1";
        Ok(self.db.all(query, params![self.me])?.into_iter().collect())
    }
}

impl Write<'_> {
    /// However many times a schedule was missed it fires once, and not while its last message still waits.
    fn fire_schedules(&mut self) -> Result<()> {
        let (mut last, schedules) = (self.store.last_firings()?, self.store.charter.borrow().schedules.clone());
        let waits = "SELECT EXISTS (SELECT 1 FROM deliveries WHERE recipient = $1 AND message = $2 AND seen_at IS NULL
                     AND stage IN ('queued', 'written', 'kept'))";
        for schedule in schedules {
            let message = match last.remove(&schedule.key) {
                None => None,
                Some((at, _)) if schedule.next_after(at).is_none_or(|due| due > self.now) => continue,
                Some((_, message)) if self.db.one(waits, params![self.me, message])? => message,
                Some(_) => Some(self.tell(self.me, Voice::Schedule, &schedule.text, None, Urgency::Queued)?),
            };
            let upsert = "INSERT INTO schedules (owner, key, last_at, message) VALUES ($1, $2, $3, $4)
                          ON CONFLICT (owner, key) DO UPDATE SET last_at = $3, message = $4";
            self.db.execute(upsert, params![self.me, schedule.key, self.now, message])?;
        }
        let delete = "DELETE FROM schedules WHERE owner = $1 AND key = $2";
        last.keys().try_for_each(|removed| self.db.execute(delete, params![self.me, removed]).map(drop))
    }
}
