//! Whatever comes due by the clock.

use std::collections::BTreeMap;

use super::database::Durability;
use super::sending::Post;
use super::sql::params;
use super::{Result, Store, Write};
use crate::config::Errand;
use crate::event::{Activity, Moment};
use crate::message::{Address, MessageId, Terms, Urgency, Voice, unseen_lines};

/// The name that a command's output goes by.
const ORIGIN: &str = "schedule";

/// A scheduled command whose time has come.
pub struct DueCommand {
    pub key: String,
    pub command: Vec<String>,
}

impl Store {
    /// Gives the commands, which are the caller's to run.
    pub fn run_due(&self) -> Result<Vec<DueCommand>> {
        self.write(Durability::Crash, |write| {
            write.tell_of_overdue()?;
            write.end_the_too_old()?;
            write.fire_schedules()
        })
    }

    /// Delivers whatever is new in a command's output, or notes why there is none.
    pub fn command_ended(&self, key: &str, outcome: Result<&str, &str>) -> Result<()> {
        self.write(Durability::Crash, |write| {
            let query = "SELECT seen, error FROM schedules WHERE owner = $1 AND key = $2";
            let Some((seen, known)) = write.db.first::<(String, Option<String>)>(query, params![write.me, key])? else {
                return Ok(());
            };
            write.db.run(
                "UPDATE schedules SET error = $3 WHERE owner = $1 AND key = $2",
                params![write.me, key, outcome.err()],
            )?;
            let (news, seen) = match outcome {
                Ok(output) => unseen_lines(&seen, output),
                Err(_) if known.is_some() => return Ok(()),
                Err(error) => return write.record(&Activity::CommandFailed { error: error.to_owned() }),
            };
            let (to, terms) = (Address::One(write.me.clone()), Terms { urgency: Urgency::Queued, ..Terms::default() });
            let post = Post {
                to,
                voice: Voice::Outside,
                origin: Some(ORIGIN),
                text: &news,
                re: None,
                terms,
                key: None,
                hops: 0,
            };
            let message = (!news.is_empty()).then(|| write.post_freely(write.me, &post)).transpose()?;
            let update =
                "UPDATE schedules SET seen = $3, message = coalesce($4, message) WHERE owner = $1 AND key = $2";
            write.db.run(update, params![write.me, key, seen, message])
        })
    }

    pub(super) fn next_firing(&self, has_fired: bool) -> Result<Option<Moment>> {
        let (schedules, mut times) = (&self.charter.borrow().schedules, Vec::new());
        let mut last = if has_fired { self.last_firings()? } else { BTreeMap::new() };
        // A new one is due at once, to have its clock started, and so is a removed one, to be forgotten.
        times.extend(
            schedules.iter().map(|one| last.remove(&one.key).map_or(Some(Moment(0)), |(at, _)| one.next_after(at))),
        );
        times.extend(last.values().map(|_| Some(Moment(0))));
        Ok(times.into_iter().flatten().min())
    }

    fn last_firings(&self) -> Result<BTreeMap<String, (Moment, Option<MessageId>)>> {
        let query = "SELECT key, last_at, message FROM schedules WHERE owner = $1";
        Ok(self.db.all(query, params![self.me])?.into_iter().collect())
    }
}

impl Write<'_> {
    /// However many times a schedule was missed it fires once, and not while its last message still waits.
    fn fire_schedules(&mut self) -> Result<Vec<DueCommand>> {
        let mut due = Vec::new();
        let (mut last, schedules) = (self.store.last_firings()?, self.store.charter.borrow().schedules.clone());
        let waits = "SELECT EXISTS (SELECT 1 FROM deliveries WHERE recipient = $1 AND message = $2 AND seen_at IS NULL
                     AND stage IN ('queued', 'written', 'kept'))";
        for schedule in schedules {
            let message = match last.remove(&schedule.key) {
                None => None,
                Some((at, _)) if schedule.next_after(at).is_none_or(|due| due > self.now) => continue,
                Some((_, message)) if self.db.one(waits, params![self.me, message])? => message,
                Some(_) => match schedule.errand {
                    Errand::Say(text) => Some(self.tell(self.me, Voice::Schedule, &text, None, Urgency::Queued)?),
                    Errand::Run(command) => {
                        due.push(DueCommand { key: schedule.key.clone(), command });
                        None
                    }
                },
            };
            let upsert = "INSERT INTO schedules (owner, key, last_at, message) VALUES ($1, $2, $3, $4)
                          ON CONFLICT (owner, key) DO UPDATE SET last_at = $3, message = $4";
            self.db.run(upsert, params![self.me, schedule.key, self.now, message])?;
        }
        let delete = "DELETE FROM schedules WHERE owner = $1 AND key = $2";
        last.keys().try_for_each(|removed| self.db.run(delete, params![self.me, removed]))?;
        Ok(due)
    }
}
