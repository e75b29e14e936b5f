//! Text on its way to a terminal.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

use crate::event::{Moment, brief_duration};

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dimmed();
pub const STRONG: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const SPEECH: Style = AnsiColor::Cyan.on_default();
pub const TROUBLE: Style = AnsiColor::Red.on_default().bold();

/// The text with everything that a terminal would obey or hide written out as `\uXXXX`. That is JSON's
/// notation too, so JSON passes through with its meaning unchanged.
pub fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (place, c) in text.char_indices() {
        let neighbours = || text[..place].chars().next_back().into_iter().chain(text[place..].chars().nth(1));
        let is_idle = shapes(c) && neighbours().all(|other| other.is_ascii() || shapes(other) || hides(other));
        if is_idle || hides(c) || c.is_control() && !matches!(c, '\n' | '\t') {
            c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| write!(safe, "\\u{unit:04x}").unwrap_or(()));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// A model reads these, and a person cannot see them, or sees the text in another order.
fn hides(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{200b}' | '\u{200e}' | '\u{200f}'
        | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
        | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Joiners and variation selectors cannot be seen either, but scripts and emoji need them.
fn shapes(c: char) -> bool {
    matches!(c, '\u{180b}'..='\u{180f}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}')
}

/// Styled text. Whatever goes in is made harmless, and only this can be printed.
#[derive(Clone, Debug, Default)]
pub struct Line(Vec<(Style, String)>);

impl Line {
    pub fn styled(style: Style, text: impl fmt::Display) -> Self {
        Self::default().then(style, text)
    }

    pub fn then(mut self, style: Style, text: impl fmt::Display) -> Self {
        self.0.push((style, harmless(&text.to_string().replace("\r\n", "\n"))));
        self
    }

    pub fn plain(self, text: impl fmt::Display) -> Self {
        self.then(PLAIN, text)
    }

    pub fn append(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Starts each line after the first with `margin`, so that none can pass for an entry of its own.
    pub fn hanging(self, margin: &str) -> Self {
        Self(self.0.into_iter().map(|(style, text)| (style, text.replace('\n', &format!("\n{margin}")))).collect())
    }

    pub fn spans(&self) -> &[(Style, String)] {
        &self.0
    }

    pub fn render(&self, colour: bool) -> String {
        let span =
            |(style, text): &(Style, String)| if colour { format!("{style}{text}{style:#}") } else { text.clone() };
        self.0.iter().map(span).collect()
    }

    fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }
}

impl<T: fmt::Display> From<T> for Line {
    fn from(text: T) -> Self {
        Self::styled(PLAIN, text)
    }
}

/// Lines up the cells under their headings, if there are any.
pub fn table<const N: usize>(headings: Option<[&str; N]>, rows: impl IntoIterator<Item = [Line; N]>) -> Vec<Line> {
    let headings = headings.map(|headings| headings.map(|heading| Line::styled(DIM, heading)));
    let rows: Vec<_> = headings.into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: [Line; N]| {
        let (mut line, mut gap) = (Line::default(), 0);
        for (cell, width) in row.into_iter().zip(widths) {
            let used = cell.width();
            if used > 0 {
                line = line.plain(" ".repeat(std::mem::take(&mut gap))).append(cell);
            }
            gap += width - used + 2;
        }
        line.hanging(&" ".repeat(widths.iter().rev().skip(1).map(|width| width + 2).sum()))
    };
    rows.into_iter().map(line).collect()
}

/// The time of day, with the date unless it is today's.
pub fn local_time(moment: Moment) -> String {
    let local = |timestamp: Timestamp| timestamp.to_zoned_datetime(TimeZone::system());
    let time = local(moment.into());
    time.strftime(if time.date() == local(Timestamp::now()).date() { "%H:%M:%S" } else { "%b %d %H:%M:%S" }).to_string()
}

/// How long ago that was, in a word.
pub fn age(moment: Moment) -> String {
    brief_duration(Moment::from(Timestamp::now()).since(moment))
}

pub fn tokens(count: u64) -> String {
    if count < 1_000 { count.to_string() } else { format!("{}k", count / 1_000) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_obeys_comes_through_and_json_keeps_its_meaning() {
        let hostile = "a\u{1b}[2J\u{1b}]52;c;eA==\u{7}\r\u{9b}\u{7f}\u{202e}é\u{e0041}\n";
        assert_eq!(
            harmless(hostile),
            "a\\u001b[2J\\u001b]52;c;eA==\\u0007\\u000d\\u009b\\u007f\\u202eé\\udb40\\udc41\n"
        );
        let json = harmless(&serde_json::to_string(hostile).unwrap());
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), hostile);
    }

    #[test]
    fn what_cannot_be_seen_is_spelt_out_unless_a_script_or_an_emoji_needs_it() {
        assert_eq!(harmless("/tmp/a\u{34f}\u{ad}\u{3164}"), "/tmp/a\\u034f\\u00ad\\u3164");
        assert_eq!(harmless("\u{200c}a\u{200d}\u{fe0f}b"), "\\u200ca\\u200d\\ufe0fb");
        let needed = "\u{2764}\u{fe0f}\u{200d}\u{1f525} 1\u{fe0f}\u{20e3} می\u{200c}خواهم";
        assert_eq!(harmless(needed), needed);
    }

    #[test]
    fn a_table_lines_up_wide_characters_and_keeps_a_cell_in_its_column() {
        let rows = [["東京".into(), "x\nforged".into()], ["a".into(), Line::default()]];
        let lines: Vec<_> = table(Some(["N", "WHY"]), rows).iter().map(|line| line.render(false)).collect();
        assert_eq!(lines, ["N     WHY", "東京  x\n      forged", "a"]);
    }
}
