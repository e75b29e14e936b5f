//! The read model: what the store and the daemons say, in the shape that people are shown.

mod agent;
mod board;
mod habit_stats;
mod history;
mod mail;
mod memory;
mod report;
mod text;

pub use agent::{AgentView, all_agents, status_table};
pub use board::{TaskNode, proposal_lines, task_lines, task_table, task_tree};
pub use habit_stats::HabitStats;
pub use history::entry_lines;
pub use mail::{message_lines, obligation_table};
pub use memory::memory_lines;
pub use report::Report;
pub use text::{DIM, GOOD, Line, NOTABLE, STRONG, TROUBLE, harmless, local_time, table, tokens};
