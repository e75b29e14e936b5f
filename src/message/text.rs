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
    match text.trim().split_once('\n') {
        Some((line, _)) => clip(&format!("{} {ELLIPSIS}", clip(line.trim_end(), limit)), limit),
        None => clip(text.trim(), limit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_characters_whole_and_within_the_limit() {
        assert_eq!(clip("héllo", 6), "héllo");
        assert_eq!(clip("ééééé", 8), "éé…");
        assert_eq!(first_line("\n one\r\ntwo", 80), "one …");
    }
}
