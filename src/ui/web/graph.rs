//! Tasks of one parent, each to the right of those that it comes after.

use std::collections::BTreeMap;

use maud::{Markup, html};
use unicode_width::UnicodeWidthChar;

use super::frame::Page;
use crate::board::TaskId;
use crate::view::{TaskNode, harmless};

/// A box's size, and the distance from one to the next, in pixels.
const BOX: (usize, usize) = (216, 56);
const STEP: (usize, usize) = (260, 70);
/// How many narrow letters a box has room for.
const TITLE_WIDTH: usize = 24;

pub(super) fn graph(page: &Page, nodes: &[TaskNode]) -> Markup {
    let places = places(nodes);
    let (width, height) =
        places.values().fold((0, 0), |(width, height), (x, y)| (width.max(x + BOX.0), height.max(y + BOX.1)));
    let edges = nodes
        .iter()
        .flat_map(|node| node.task.after.iter().filter_map(|id| Some((*places.get(id)?, places[&node.task.id]))));
    html! {
        div.graph { svg width=(width + 2) height=(height + 2) viewBox={ "-1 -1 " (width + 2) " " (height + 2) } role="group" aria-label="Task graph" {
            @for (from, to) in edges { path.edge d=(arrow(from, to)) {} }
            @for TaskNode { task, total_usd, .. } in nodes {
                @let (x, y) = places[&task.id];
                a href=(page.link(&format!("/tasks/{}", task.id))) class={ "node " (task.status) } id={ "task-" (task.id) } {
                    title { (harmless(&task.title)) }
                    rect x=(x) y=(y) width=(BOX.0) height=(BOX.1) rx="8" {}
                    text x=(x + 12) y=(y + 23) { (shortened(&format!("{} {}", task.id, task.title))) }
                    text.small x=(x + 12) y=(y + 43) {
                        (shortened(&task.assignee.as_ref().map_or_else(|| task.status.to_string(), |name| format!("{} · {name}", task.status))))
                    }
                    text.small x=(x + BOX.0 - 10) y=(y + 43) text-anchor="end" { (total_usd) }
                }
            }
        } }
    }
}

/// The top left corner of each.
fn places(nodes: &[TaskNode]) -> BTreeMap<TaskId, (usize, usize)> {
    let mut columns: BTreeMap<_, usize> = nodes.iter().map(|node| (node.task.id, 0)).collect();
    // Most tasks come after older ones, so the second round mostly changes nothing.
    for _ in nodes {
        let mut has_moved = false;
        for TaskNode { task, .. } in nodes {
            let column = task.after.iter().filter_map(|id| Some(columns.get(id)? + 1)).max().unwrap_or(0);
            has_moved |= columns.insert(task.id, column) != Some(column);
        }
        if !has_moved {
            break;
        }
    }
    let mut filled = BTreeMap::new();
    let mut place =
        |column| (column * STEP.0, *filled.entry(column).and_modify(|row| *row += 1).or_insert(0_usize) * STEP.1);
    columns.into_iter().map(|(id, column)| (id, place(column))).collect()
}

fn arrow(from: (usize, usize), to: (usize, usize)) -> String {
    let (start, end, bend) = ((from.0 + BOX.0, from.1 + BOX.1 / 2), (to.0, to.1 + BOX.1 / 2), (STEP.0 - BOX.0) / 2);
    let (x, y) = (end.0.saturating_sub(bend + 8), end.1);
    format!("M{} {} C{} {} {x} {y} {} {y} m-6 -4 l6 4 l-6 4", start.0, start.1, start.0 + bend, start.1, end.0)
}

fn shortened(text: &str) -> String {
    let (text, mut used) = (harmless(text), 0);
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= TITLE_WIDTH
    };
    let kept: String = text.chars().take_while(fits).collect();
    if kept.len() < text.len() { kept + "…" } else { kept }
}
