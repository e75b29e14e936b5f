//! verger keeps long-lived Claude Code agents at work. `docs/architecture.md` is the map.

// Rules: no I/O, no clock.
pub mod board;
pub mod briefing;
pub mod event;
pub mod habits;
pub mod memory;
pub mod message;
pub mod supervisor;

// Adapters: one outside thing each.
pub mod claude;
pub mod config;
pub mod control;
pub mod gateway;
pub mod sandbox;
pub mod service;
pub mod store;

// Programs.
pub mod cli;
pub mod daemon;
pub mod scripted;
pub mod tools;
pub mod ui;
pub mod view;

/// Property tests that run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
