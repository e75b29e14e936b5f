use std::collections::BTreeSet;

/// The most new output that is delivered at a time, and the most of one line, in bytes.
const MAX_NEWS: usize = 16 * 1024;
const MAX_NEWS_LINE: usize = 4 * 1024;
/// All that a model may take for the end of a line.
pub const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
const ELLIPSIS: &str = "…";

/// At most `limit` bytes of the text, ending in an ellipsis if any was cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(limit.saturating_sub(ELLIPSIS.len()));
    format!("{}{ELLIPSIS}", &text[..end])
}

/// The first line that says anything, clipped.
pub fn first_line(text: &str, limit: usize) -> String {
    match text.trim().split_once(LINE_BREAKS) {
        Some((line, _)) => clip(&format!("{} {ELLIPSIS}", clip(line.trim_end(), limit)), limit),
        None => clip(text.trim(), limit),
    }
}

/// The lines of the output that are not in `seen`, and what `seen` is to be next time. Lines that do not
/// fit stay unseen, and one that has gone from the output is new again if it comes back.
pub fn unseen_lines(seen: &str, output: &str) -> (String, String) {
    let mut known: BTreeSet<_> = seen.lines().collect();
    let (mut news, mut now_seen) = (String::new(), String::new());
    for line in output.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        let is_new = !known.contains(line);
        if is_new && news.len() < MAX_NEWS {
            known.insert(line);
            news += &(clip(line, MAX_NEWS_LINE) + "\n");
        } else if is_new {
            continue;
        }
        now_seen.extend([line, "\n"]);
    }
    (news.trim_end().to_owned(), now_seen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_is_new_once_for_as_long_as_it_stays_and_a_flood_comes_in_parts() {
        let run = |seen: &mut String, output: &str| {
            let (news, now_seen) = unseen_lines(seen, output);
            *seen = now_seen;
            news
        };
        let mut seen = String::new();
        assert_eq!(["a\nb\n", "b\r\n\na", "c\nb", "a\nc"].map(|output| run(&mut seen, output)), ["a\nb", "", "c", "a"]);
        let flood: String = (0..9_000).map(|number| format!("{number}\n")).collect();
        let parts = [(); 4].map(|()| run(&mut seen, &flood));
        assert_eq!((parts[..3].join("\n") + "\n", parts[3].as_str()), (flood, ""));
    }

    #[test]
    fn clipping_keeps_characters_whole_and_within_the_limit() {
        assert_eq!(clip("héllo", 6), "héllo");
        assert_eq!(clip("ééééé", 8), "éé…");
        assert_eq!(first_line("\n one\r\ntwo", 80), "one …");
        assert_eq!(LINE_BREAKS.map(|end| first_line(&format!("one{end}two"), 80)), ["one …"; 7]);
    }
}
