//! The read model: what the store and the daemons say, in the shape that people are shown.

mod agent;
mod board;
mod daemons;
mod habit_stats;
mod history;
mod mail;
mod memory;
mod overview;
mod pulse;
mod report;
mod status;
mod steer;
mod text;

pub use agent::{AgentView, all_agents};
pub use board::{TaskNode, proposal_head, proposal_lines, task_lines, task_status, task_table, task_tree};
pub use daemons::Daemons;
pub use habit_stats::HabitStats;
pub use history::{Told, entry_lines};
pub use mail::{message_head, message_lines, obligation_table};
pub use memory::memory_lines;
pub use overview::Overview;
pub use pulse::on_change;
pub use report::Report;
pub use status::status_table;
pub use steer::Steer;
pub use text::{DIM, GOOD, Line, NOTABLE, PLAIN, SPEECH, STRONG, TROUBLE, age, harmless, local_time, table, tokens};
