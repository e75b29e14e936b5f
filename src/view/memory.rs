use super::text::{DIM, Line, STRONG, local_time};
use crate::message::joined;
use crate::store::Keepsake;

pub fn memory_lines(memory: &Keepsake, through: Option<i64>) -> Line {
    let details = [
        memory.created_at.map(local_time),
        memory.resonance.map(|weight| format!("resonance {weight:.1}")),
        (!memory.links.is_empty()).then(|| format!("links {}", joined(memory.links.iter().rev(), ","))),
        through.map(|id| format!("brought along by {id}")),
    ];
    Line::styled(STRONG, format!("{} {}", memory.id.unwrap_or_default(), memory.cortex))
        .then(DIM, format!("  {}", joined(details.into_iter().flatten(), "  ")))
        .plain(format!("\n{}", memory.text))
        .hanging("    ")
}
