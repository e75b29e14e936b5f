//! Stops talk that feeds on itself. Each agent has a count: how many messages have led to its present
//! turn since anybody did anything else. What it sends carries that count, plus one.

use super::Voice;

/// A message that has come further than this wakes nobody.
pub const MAX_HOPS: i64 = 6;

/// An agent's count once it is handed these waking messages, each with its voice and its own count.
pub fn hops_after(before: i64, mid_turn: bool, batch: &[(Voice, i64)]) -> i64 {
    let has = |wanted: &[Voice]| batch.iter().any(|(voice, _)| wanted.contains(voice));
    match batch.iter().filter(|&&(voice, hops)| voice == Voice::Agent || hops > 0).map(|&(_, hops)| hops).max() {
        _ if has(&[Voice::Person, Voice::Schedule, Voice::Outside]) => 0,
        Some(hops) if mid_turn => hops.max(before),
        Some(hops) => hops,
        // Reminders could otherwise keep an exchange going for ever.
        None => before + i64::from(has(&[Voice::Supervisor])),
    }
}
