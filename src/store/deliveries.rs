//! An agent's side of its mail: taking it from the queue, and answering for it.

use std::collections::BTreeMap;

use super::database::Durability;
use super::messages::MESSAGE;
use super::sql::{columns, damaged, params};
use super::{Result, Store, Write};
use crate::briefing::notices;
use crate::event::Activity;
use crate::message::{
    Delivery, MAX_BATCH, MAX_HOPS, MAX_STRIKES, MessageId, Name, Queued, Urgency, Voice, hops_after, next_batch,
};

/// For the recipient `$1`.
pub(super) const MOST_URGENT: &str =
    "SELECT urgency FROM deliveries WHERE recipient = $1 AND stage = 'queued' ORDER BY urgency DESC LIMIT 1";
const QUEUED: &str = "d.message, d.urgency, d.rank, d.bytes, d.strikes, d.is_hearsay";
/// A queue that is no longer than this is read whole, with its texts.
const SHORT_QUEUE: usize = 4;

struct Waiting {
    queued: Queued,
    delivery: Delivery,
    hops: i64,
    /// The recipient's own count.
    hops_before: i64,
}

columns!(Delivery { message, repeat, owed });
columns!(Queued { id, urgency, rank, bytes, strikes, is_hearsay });
columns!(Waiting { queued, delivery, hops, hops_before });

impl Store {
    /// Takes the next batch from the queue, and gives the urgency of what is left.
    ///
    /// It is marked before it is written to the session, so recovery knows all that may have been.
    pub fn collect(&self, mid_turn: bool) -> Result<(Vec<Delivery>, Option<Urgency>)> {
        let mark = "UPDATE deliveries SET stage = 'written', delivered_at = $3 WHERE recipient = $1 AND message = $2";
        self.write(Durability::Crash, |write| {
            let mut read = self.read_mail("d.stage = 'queued' LIMIT $2", SHORT_QUEUE as i64 + 1)?;
            let queue = if read.len() > SHORT_QUEUE {
                self.heads_of_queue()?
            } else {
                read.iter().map(|one| one.queued).collect()
            };
            let (batch, hops_before) =
                (next_batch(queue.clone(), mid_turn), read.first().map_or(0, |one| one.hops_before));
            let (mut deliveries, mut causes) = (Vec::new(), Vec::new());
            for &id in &batch {
                write.db.run(mark, params![write.me, id, write.now])?;
                let found = match read.iter().position(|one| one.queued.id == id) {
                    Some(place) => Some(read.swap_remove(place)),
                    None => self.read_mail("d.message = $2", id.0)?.pop(),
                };
                let Waiting { queued, mut delivery, hops, .. } =
                    found.ok_or_else(|| damaged("a queued message is missing"))?;
                delivery.message.terms.urgency = queued.urgency;
                causes.extend(queued.urgency.wakes().then_some((delivery.message.voice, hops)));
                deliveries.push(delivery);
            }
            let hops = hops_after(hops_before, mid_turn, &causes);
            if hops != hops_before {
                write.set_hops(hops)?;
            }
            Ok((deliveries, queue.iter().filter(|one| !batch.contains(&one.id)).map(|one| one.urgency).max()))
        })
    }

    /// The urgency of the most urgent message that waits.
    pub(super) fn waiting_mail(&self) -> Result<Option<Urgency>> {
        self.db.first(MOST_URGENT, params![self.me])
    }

    fn read_mail(&self, condition: &str, value: i64) -> Result<Vec<Waiting>> {
        let query = format!(
            "SELECT {QUEUED}, {MESSAGE}, d.is_repeat, d.owed, m.hops, (SELECT hops FROM agents WHERE name = $1)
             FROM deliveries d CROSS JOIN messages m WHERE m.id = d.message AND d.recipient = $1 AND {condition}"
        );
        self.db.all(&query, params![self.me, value])
    }

    /// Of each urgency, one more than a batch can take.
    fn heads_of_queue(&self) -> Result<Vec<Queued>> {
        let head = format!(
            "SELECT {QUEUED} FROM deliveries d WHERE recipient = $1 AND stage = 'queued' AND urgency = $2
             ORDER BY is_hearsay, rank, message LIMIT $3"
        );
        let heads = Urgency::ALL.map(|urgency| self.db.all(&head, params![self.me, urgency, MAX_BATCH as u64 + 1]));
        // A deadline that lapses meanwhile moves its message from one to another.
        let by_id: BTreeMap<_, Queued> = heads
            .into_iter()
            .collect::<Result<Vec<Vec<Queued>>>>()?
            .into_iter()
            .flatten()
            .map(|one| (one.id, one))
            .collect();
        Ok(by_id.into_values().collect())
    }
}

impl Write<'_> {
    pub(super) fn set_hops(&self, hops: i64) -> Result<()> {
        let update = "UPDATE agents SET hops = $2, told_of_hops = CASE WHEN $2 < $3 THEN 0 ELSE told_of_hops END WHERE name = $1";
        self.db.run(update, params![self.me, hops, MAX_HOPS])
    }

    pub(super) fn mark_kept(&self, id: MessageId) -> Result<()> {
        let update = "UPDATE deliveries SET stage = 'kept' WHERE recipient = $1 AND message = $2";
        self.db.run(update, params![self.me, id])
    }

    pub(super) fn requeue(&self, id: MessageId, repeat: bool) -> Result<()> {
        let update = "UPDATE deliveries SET stage = 'queued', delivered_at = NULL, seen_at = NULL,
                          is_repeat = CASE WHEN $3 = 1 THEN 1 ELSE is_repeat END
                      WHERE recipient = $1 AND message = $2";
        self.db.run(update, params![self.me, id, repeat])
    }

    /// Messages that were given to the session, and that no model request has been answered with.
    pub(super) fn unseen(&self) -> Result<Vec<MessageId>> {
        let query =
            "SELECT message FROM deliveries WHERE recipient = $1 AND delivered_at IS NOT NULL AND seen_at IS NULL";
        self.db.all(query, params![self.me])
    }

    /// One of the messages that are being worked on asks for something fatal. If there are several,
    /// each comes again by itself.
    pub(super) fn accuse_open_messages(&mut self) -> Result<()> {
        let open: Vec<(MessageId, Name, Voice)> = self.db.all(
            "SELECT m.id, m.sender, m.voice FROM deliveries d JOIN messages m ON m.id = d.message
             WHERE d.recipient = $1 AND d.seen_at IS NOT NULL AND (d.awaited = 1 OR (d.owed = 1 OR m.voice IN ('schedule', 'outside'))
                 AND d.seen_at > (SELECT max(rested_at) FROM sessions WHERE owner = $1))",
            params![self.me],
        )?;
        for (id, ..) in &open {
            self.requeue(*id, true)?;
            self.db
                .run("UPDATE deliveries SET strikes = 1 WHERE recipient = $1 AND message = $2", params![self.me, id])?;
        }
        if open.len() == 1 { self.set_aside(open) } else { Ok(()) }
    }

    /// The session works without them, so the messages that have a full count of strikes are guilty.
    pub(super) fn set_aside_suspects(&mut self) -> Result<()> {
        let guilty: Vec<(MessageId, Name, Voice)> = self.db.all(
            "SELECT m.id, m.sender, m.voice FROM deliveries d JOIN messages m ON m.id = d.message
             WHERE d.recipient = $1 AND d.strikes > 0 AND d.strikes >= $2 AND d.delivered_at IS NULL",
            params![self.me, MAX_STRIKES],
        )?;
        self.set_aside(guilty)
    }

    fn set_aside(&mut self, guilty: Vec<(MessageId, Name, Voice)>) -> Result<()> {
        for (id, sender, voice) in guilty {
            let update = "UPDATE deliveries SET stage = 'set_aside', strikes = 0 WHERE recipient = $1 AND message = $2";
            self.db.run(update, params![self.me, id])?;
            self.record(&Activity::SetAside { id })?;
            if matches!(voice, Voice::Person | Voice::Agent) {
                let answer = self.notify(&sender, &notices::set_aside(id), id)?;
                self.settle([id], answer)?;
            }
        }
        Ok(())
    }
}
