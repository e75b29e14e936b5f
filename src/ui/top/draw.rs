//! Puts the screen on a terminal. All text passes through [`Line`], which makes it harmless.

use std::mem::{replace, take};

use ratatui::Frame;
use ratatui::buffer::CellWidth;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{self, Span, Text};
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table};
use unicode_width::UnicodeWidthStr;

use super::screen::{Act, Page, Purpose, Screen};
use crate::event::NEAR_LIMIT;
use crate::message::{first_line, joined};
use crate::view::{
    AgentView, DIM, GOOD, Line, NOTABLE, Overview, PLAIN, SPEECH, STRONG, TROUBLE, age, proposal_lines, tokens,
};

const GAUGE_CELLS: u64 = 5;
/// The width from which the table has room for ages and percentages.
const WIDE: u16 = 110;

pub fn screen(frame: &mut Frame, screen: &mut Screen, colour: bool) {
    let notice =
        screen.notice.iter().flat_map(|notice| wrapped(notice, frame.area().width)).take(4).collect::<Vec<_>>();
    let heights =
        [Constraint::Length(2), Constraint::Fill(1), Constraint::Length(notice.len() as u16), Constraint::Length(1)];
    let [head, body, notice_area, foot] = Layout::vertical(heights).areas(frame.area());
    frame
        .render_widget(Text::from_iter(summary(&screen.overview, screen.trouble.as_deref()).iter().map(one_row)), head);
    match screen.page {
        Page::Team => team(frame, body, screen),
        Page::Log => log(frame, body, screen),
        Page::Request { .. } => request(frame, body, screen),
    }
    frame.render_widget(Text::from(notice), notice_area);
    footer(frame, foot, screen);
    if !colour {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

fn summary(overview: &Overview, trouble: Option<&str>) -> [Line; 2] {
    let cap = overview.team_cap.map(|cap| format!(" of {cap}")).unwrap_or_default();

    let waiting = [
        (overview.pending.len(), "to approve"),
        (overview.unread as usize, "unread"),
        (overview.stuck(), "needing attention"),
    ];
    let waiting =
        joined(waiting.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")), ", ");
    let census = if overview.agents.is_empty() {
        "no agents; `verger new NAME` makes one".to_owned()
    } else {
        overview.census()
    };
    [
        Line::styled(STRONG, format!("{}{cap} today", overview.spent_today)).plain(format!("  {census}")),
        match trouble {
            Some(trouble) => Line::styled(TROUBLE, format!("Out of date: {trouble}")),
            None if waiting.is_empty() => Line::styled(DIM, "Nothing waits for you"),
            None => Line::styled(NOTABLE, format!("For you: {waiting}")),
        },
    ]
}

fn team(frame: &mut Frame, area: Rect, screen: &mut Screen) {
    let [list, detail] = Layout::vertical([Constraint::Fill(1), Constraint::Length(4)]).areas(area);
    let (mut state, agents) = (screen.table.with_selected(screen.place()), screen.rows());
    let rows: Vec<_> = agents.iter().map(|agent| cells(agent, area.width >= WIDE)).collect();
    let headings = ["NAME", "STATE", "CONTEXT", "TODAY", "Q", "OWES", "DOING, OR WHY NOT"];
    let widths =
        headings.iter().enumerate().map(|(column, heading)| match rows.iter().map(|row| row[column].width()).max() {
            _ if column + 1 == headings.len() => Constraint::Fill(1),
            widest => Constraint::Length(
                widest.unwrap_or(0).clamp(heading.len(), usize::from(area.width / 5).max(heading.len())) as u16,
            ),
        });
    let table = Table::new(rows.iter().map(|row| Row::new(row.clone())), widths.collect::<Vec<_>>())
        .header(Row::new(headings).style(Style::new().dim().underlined()))
        .row_highlight_style(Style::new().fg(Color::Reset).not_dim().reversed());
    frame.render_stateful_widget(table, list, &mut state);

    let filter = if screen.filter.is_empty() { String::new() } else { format!(" with `{}`", screen.filter) };
    let position = format!(" {} of {}{filter} ", screen.place().map_or(0, |place| place + 1), agents.len());
    let notes = screen.agent().map(|agent| Line::from(joined(agent.tool.iter().cloned().chain(agent.notes()), "\n")));
    let title = screen.agent().map(|agent| one_row(&heading(agent))).unwrap_or_default();
    let block = rule().title(title).title(one_row(&Line::styled(DIM, position)).right_aligned());
    frame.render_widget(Paragraph::new(wrapped(&notes.unwrap_or_default(), area.width)).block(block), detail);
    screen.table = state;
}

fn cells(agent: &AgentView, is_wide: bool) -> [text::Line<'static>; 7] {
    let more = |text: String| Line::styled(DIM, if is_wide { text } else { String::new() });
    let count = |count: u64| if count == 0 { Line::styled(DIM, "-") } else { count.into() };
    let share = agent.cycle_share().min(100);
    let full = (share * GAUGE_CELLS).div_ceil(100) as usize;
    let gauge = Line::styled(SPEECH, "━".repeat(full)).then(DIM, "·".repeat(GAUGE_CELLS as usize - full));
    let is_near = agent.budget_share() >= NEAR_LIMIT;
    let budget = agent
        .budget_usd
        .map(|budget| format!("/{}", budget.to_string().trim_end_matches(".00").trim_start_matches('$')));
    [
        Line::styled(STRONG, &agent.name),
        Line::styled(agent.style(), agent.state)
            .append(more(agent.since.map(|since| format!(" {}", age(since))).unwrap_or_default())),
        gauge.plain(format!("{:>5}", tokens(agent.context_tokens))).append(more(format!(" {share}%"))),
        Line::styled(if is_near { NOTABLE } else { PLAIN }, agent.spent_today_usd)
            .then(DIM, budget.unwrap_or_default()),
        count(agent.queued),
        count(agent.owes),
        Line::styled(
            if agent.needs_person() && agent.tool.is_none() { NOTABLE } else { PLAIN },
            first_line(&agent.doing(), 300),
        ),
    ]
    .map(|line| one_row(&line))
}

fn heading(agent: &AgentView) -> Line {
    let facts = [
        agent.host.as_ref().map(|host| format!("on {host}")),
        agent.since.map(|since| format!("for {}", age(since))),
        agent.session.map(|session| format!("in session {session}")),
    ];
    let awaits = if agent.awaits > 0 { format!("; is owed {}", agent.awaits) } else { String::new() };
    let head = Line::styled(STRONG, &agent.name).then(agent.style(), format!(" {}", agent.state));
    head.then(
        DIM,
        format!("{}{awaits} ", facts.into_iter().flatten().map(|fact| format!(" {fact}")).collect::<String>()),
    )
}

fn log(frame: &mut Frame, area: Rect, screen: &mut Screen) {
    let why = screen.agent().and_then(AgentView::why).map(|why| Line::styled(NOTABLE, why).hanging("    "));
    let (mut rows, height) = (Vec::new(), usize::from(area.height.saturating_sub(1)));
    for line in screen.log.iter().chain(&why).rev() {
        rows.extend(wrapped(line, area.width).into_iter().rev());
        if rows.len() >= screen.scroll + height {
            break;
        }
    }
    screen.scroll = screen.scroll.min(rows.len().saturating_sub(height));
    let shown: Vec<_> = rows.into_iter().skip(screen.scroll).take(height).rev().collect();
    let paused = Line::styled(NOTABLE, if screen.scroll > 0 { " paused; End follows " } else { "" });
    let title = screen.agent().map_or_else(|| Line::styled(DIM, "It has ended "), heading);
    frame.render_widget(
        Paragraph::new(shown).block(rule().title(one_row(&title)).title(one_row(&paused).right_aligned())),
        area,
    );
}

fn request(frame: &mut Frame, area: Rect, screen: &mut Screen) {
    let Page::Request { proposal, was_read } = &mut screen.page else { return };
    let rows = wrapped(&proposal_lines(proposal), area.width);
    let hidden = rows.len().saturating_sub(usize::from(area.height.saturating_sub(1)));
    screen.scroll = screen.scroll.min(hidden);
    *was_read |= screen.scroll == hidden;
    let below = Line::styled(
        NOTABLE,
        if screen.scroll < hidden { format!(" {} more lines below ", hidden - screen.scroll) } else { String::new() },
    );
    let shown: Vec<_> = rows.into_iter().skip(screen.scroll).collect();
    frame.render_widget(Paragraph::new(shown).block(rule().title(one_row(&below).right_aligned())), area);
}

fn footer(frame: &mut Frame, area: Rect, screen: &Screen) {
    let Some((purpose, input)) = &screen.prompt else {
        let keys: &[_] = match screen.page {
            Page::Team => &[
                ("Enter", "log"),
                ("s", "send"),
                ("a", "approve"),
                ("c", "cycle"),
                ("i", "interrupt"),
                ("x", "stop/start"),
                ("/", "find"),
                ("q", "quit"),
            ],
            Page::Log => &[
                ("Esc", "back"),
                ("↑↓", "scroll"),
                ("s", "send"),
                ("a", "approve"),
                ("c", "cycle"),
                ("i", "interrupt"),
                ("x", "stop/start"),
            ],
            Page::Request { .. } => {
                &[("y", "approve"), ("n", "reject"), ("↑↓", "scroll"), ("Tab", "next"), ("Esc", "back")]
            }
        };
        let line = keys
            .iter()
            .fold(Line::default(), |line, (key, what)| line.then(STRONG, key).then(DIM, format!(" {what}  ")));
        return frame.render_widget(one_row(&line), area);
    };
    let label = match purpose {
        Purpose::Filter => "Name or state: ".to_owned(),
        Purpose::Send(to) => format!("To {to}: "),
        Purpose::Reject(_) => "Why not: ".to_owned(),
        Purpose::Confirm(agent, Act::Steer(steer)) => format!("{} (y/n) ", steer.question(agent)),
        Purpose::Confirm(agent, Act::Stop) => format!("Stop {agent}? (y/n) "),
        Purpose::Confirm(agent, Act::Start) => format!("Start {agent}? (y/n) "),
    };
    let [label_area, field] =
        Layout::horizontal([Constraint::Length(label.width() as u16), Constraint::Fill(1)]).areas(area);
    let hidden = input.visual_scroll(usize::from(field.width.saturating_sub(1)));
    frame.render_widget(one_row(&Line::styled(STRONG, label)), label_area);
    frame.render_widget(Paragraph::new(one_row(&input.value().into())).scroll((0, hidden as u16)), field);
    frame.set_cursor_position((field.x + input.visual_cursor().saturating_sub(hidden) as u16, field.y));
}

fn rule() -> Block<'static> {
    Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title_style(Style::new().not_dim())
}

fn one_row(line: &Line) -> text::Line<'static> {
    line.spans().iter().map(|(style, text)| Span::styled(text.replace(['\n', '\t'], " "), converted(*style))).collect()
}

/// A row that continues a line is indented, so that no text can pass for an entry of its own. ratatui's wrapping does not
/// indent, and drops spaces that an approver should see.
fn wrapped(line: &Line, width: u16) -> Vec<text::Line<'static>> {
    const MARGIN: &str = "    ";
    let (mut rows, mut row, mut used) = (Vec::new(), Vec::new(), 0);
    for (style, text) in line.spans() {
        for piece in text.replace('\t', MARGIN).split_inclusive([' ', '\n']) {
            // Measured as they will be drawn, or the end of a row could be cut off unseen.
            let whole = Span::raw(piece);
            let glyphs: Vec<_> = whole
                .styled_graphemes(Style::new())
                .map(|glyph| (glyph.symbol, usize::from(glyph.symbol.cell_width())))
                .collect();
            let (mut span, word) = (
                String::new(),
                glyphs.iter().filter(|(glyph, _)| *glyph != " ").map(|(_, cells)| cells).sum::<usize>(),
            );
            for (place, (glyph, cells)) in glyphs.into_iter().enumerate() {
                let needed =
                    if place == 0 && word + MARGIN.len() < usize::from(width) { word.max(cells) } else { cells };
                if used + needed > usize::from(width) && used > MARGIN.len() {
                    row.push(Span::styled(take(&mut span), converted(*style)));
                    rows.push(text::Line::from(replace(&mut row, vec![Span::raw(MARGIN)])));
                    used = MARGIN.len();
                }
                span.push_str(glyph);
                used += cells;
            }
            row.push(Span::styled(span, converted(*style)));
            if piece.ends_with('\n') {
                rows.push(text::Line::from(take(&mut row)));
                used = 0;
            }
        }
    }
    rows.push(text::Line::from(row));
    rows
}

fn converted(style: anstyle::Style) -> Style {
    let known = [
        (DIM, Style::new().dim()),
        (STRONG, Style::new().bold()),
        (GOOD, Style::new().green()),
        (NOTABLE, Style::new().yellow()),
        (SPEECH, Style::new().cyan()),
        (TROUBLE, Style::new().red().bold()),
    ];
    known.into_iter().find(|(ours, _)| *ours == style).map_or_else(Style::new, |(_, theirs)| theirs)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use ratatui::buffer::Buffer;
    use ratatui::widgets::Widget;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn wrapping_hides_nothing_and_indents_what_it_breaks(text in "(a|東| |é|❤\u{fe0f}|a\u{ff9e}){0,200}", width in 10..60_u16) {
            let rows = wrapped(&text.as_str().into(), width);
            prop_assert!(rows[1..].iter().all(|row| row.to_string().starts_with("    ")));
            let mut drawn = Buffer::empty(Rect::new(0, 0, width, rows.len() as u16));
            Paragraph::new(rows).render(drawn.area, &mut drawn);
            prop_assert_eq!(drawn.content.iter().map(|cell| cell.symbol().trim()).collect::<String>(), text.replace(' ', ""));
        }
    }
}
