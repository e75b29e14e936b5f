//! Runs daemons in the background: under the user's systemd, or detached where there is none.

pub mod detached;
pub mod log;
mod systemd;

pub use systemd::{Systemd, lingers, notify_ready, notify_status, notify_watchdog, watchdog_period};
