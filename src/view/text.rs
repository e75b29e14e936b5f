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
    for c in text.chars() {
        let reorders =
            matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        // A model reads these, and a person cannot. Joiners are left, since scripts and emoji need them.
        let hides = matches!(c, '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e0fff}');
        if reorders || hides || c.is_control() && !matches!(c, '\n' | '\t') {
            c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| write!(safe, "\\u{unit:04x}").unwrap_or(()));
        } else {
            safe.push(c);
        }
    }
    safe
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
    fn a_table_lines_up_wide_characters_and_keeps_a_cell_in_its_column() {
        let rows = [["東京".into(), "x\nforged".into()], ["a".into(), Line::default()]];
        let lines: Vec<_> = table(Some(["N", "WHY"]), rows).iter().map(|line| line.render(false)).collect();
        assert_eq!(lines, ["N     WHY", "東京  x\n      forged", "a"]);
    }
}
