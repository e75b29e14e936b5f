//! Which waiting messages go to the session together.

use super::{MessageId, Urgency};

/// The most messages delivered together.
pub const MAX_BATCH: usize = 100;
/// A batch takes no further message that would bring its text above this many bytes.
const MAX_BATCH_TEXT: usize = 48 * 1024;
/// A message is set aside once it has brought down this many attempts, and a turn without it works.
pub const MAX_STRIKES: i64 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Queued {
    pub id: MessageId,
    pub urgency: Urgency,
    /// Lower goes first: people by priority, and then everyone else by priority.
    pub rank: i64,
    pub bytes: u64,
    pub strikes: i64,
    /// It merely passed through a channel, and was not meant for this agent above the others.
    pub is_hearsay: bool,
}

/// Gives the batch in the order in which it is read.
///
/// A message that met a failure gets a turn of its own, so that only the guilty one is struck again. One with
/// a full count of strikes holds the queue while a turn is tried without it.
pub fn next_batch(mut queue: Vec<Queued>, mid_turn: bool) -> Vec<MessageId> {
    queue.retain(|queued| !mid_turn || queued.urgency != Urgency::Queued);
    // What wakes comes before what only rides along, so a backlog of that cannot hold it up.
    queue.sort_by_key(|queued| {
        (
            queued.strikes == 0 && !queued.urgency.wakes(),
            queued.is_hearsay,
            queued.urgency != Urgency::Now,
            queued.rank,
            queued.id,
        )
    });
    let Some(&first) = queue.first().filter(|first| first.urgency.wakes() || !mid_turn) else { return Vec::new() };
    if first.strikes > 0 {
        return (first.strikes < MAX_STRIKES && !mid_turn).then_some(first.id).into_iter().collect();
    }
    let joins = |queued: &Queued| {
        queued.id == first.id
            || !queued.urgency.wakes()
            || first.urgency != Urgency::Queued && queued.urgency != Urgency::Queued
    };
    let mut bytes = 0;
    let fits = |queued: &Queued| {
        bytes += queued.bytes as usize;
        queued.id == first.id || queued.strikes == 0 && bytes <= MAX_BATCH_TEXT
    };
    let mut batch: Vec<_> = queue.into_iter().filter(joins).take(MAX_BATCH).take_while(fits).collect();
    batch.sort_by_key(|queued| (queued.rank, queued.id));
    batch.into_iter().map(|queued| queued.id).collect()
}

#[cfg(test)]
mod tests {
    use super::Urgency::{Later, Next, Now};
    use super::*;

    const PLAIN: Queued = Queued { id: MessageId(0), urgency: Next, rank: 7, bytes: 1, strikes: 0, is_hearsay: false };

    fn batch(queue: &[Queued], mid_turn: bool) -> Vec<i64> {
        let numbered = (0..).zip(queue).map(|(id, queued)| Queued { id: MessageId(id), ..*queued });
        next_batch(numbered.collect(), mid_turn).into_iter().map(|id| id.0).collect()
    }

    fn with(urgency: Urgency) -> Queued {
        Queued { urgency, ..PLAIN }
    }

    #[test]
    fn a_batch_is_bounded_by_count_and_by_size() {
        assert_eq!(batch(&[], false), [0; 0]);
        assert_eq!(batch(&[PLAIN; 250], false).len(), MAX_BATCH);
        assert_eq!(batch(&[Queued { bytes: 20_000, ..PLAIN }; 5], false), [0, 1]);
        assert_eq!(batch(&[Queued { bytes: 128 * 1024, ..PLAIN }, PLAIN], false), [0]);
    }

    #[test]
    fn a_suspect_travels_alone_and_then_holds_the_queue() {
        let struck = |strikes| Queued { strikes, ..PLAIN };
        assert_eq!(batch(&[struck(1), PLAIN], false), [0]);
        assert_eq!(batch(&[PLAIN, struck(1), PLAIN], false), [0]);
        assert_eq!(batch(&[struck(1), PLAIN], true), [0; 0]);
        assert_eq!(batch(&[struck(MAX_STRIKES), PLAIN], false), [0; 0]);
    }

    #[test]
    fn rank_orders_and_urgency_decides_what_goes_now() {
        let queue = [with(Later), with(Urgency::Queued), with(Urgency::Queued), PLAIN];
        assert_eq!((batch(&queue, true), batch(&queue, false)), (vec![0, 3], vec![0, 1]));
        assert_eq!(batch(&queue[..3], true), [0; 0]);
        assert_eq!(batch(&[PLAIN, with(Now), Queued { rank: 1, ..PLAIN }], false), [2, 0, 1]);
    }

    #[test]
    fn no_backlog_holds_up_a_more_urgent_message() {
        for (backlog, last) in [(Later, Next), (Next, Now)] {
            assert_eq!(batch(&[&[with(backlog); 150][..], &[with(last)]].concat(), true).last(), Some(&150));
        }
    }
}
