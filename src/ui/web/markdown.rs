//! An agent's text as HTML that runs nothing, loads nothing, and cannot pass for part of the page.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::view::harmless;

/// A browser flattens deeper markup, which would then spill out of its message.
const MAX_DEPTH: usize = 24;

pub fn markdown(text: &str) -> Markup {
    let text = with_quotes_closed(&harmless(&text.replace("\r\n", "\n")));
    let (mut links, mut events, mut depth) = (Vec::new(), Vec::new(), 0);
    // A table's short rows are filled in, so a little text could make a great many cells.
    let widest = text.lines().map(|line| line.matches('|').count()).max().unwrap_or(0);
    let tables = if widest * text.lines().count() <= text.len() { Options::ENABLE_TABLES } else { Options::empty() };
    for event in Parser::new_ext(&text, tables | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(_) if depth == MAX_DEPTH => return html! { pre { (text) } },
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        match event {
            // An entity can spell a character that the source could not.
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                events.push(Event::Text(harmless(&text).into()))
            }
            Event::SoftBreak => events.push(Event::HardBreak),
            Event::Start(Tag::HtmlBlock) => events.push(Event::Html("<pre>".into())),
            Event::End(TagEnd::HtmlBlock) => events.push(Event::Html("</pre>".into())),
            Event::Start(Tag::Heading { .. }) => events.extend([Tag::Paragraph, Tag::Strong].map(Event::Start)),
            Event::End(TagEnd::Heading(_)) => events.extend([TagEnd::Strong, TagEnd::Paragraph].map(Event::End)),
            // Alignment is written as an inline style, which the page's policy forbids.
            Event::Start(Tag::Table(columns)) => {
                events.push(Event::Start(Tag::Table(vec![Alignment::None; columns.len()])))
            }
            Event::Start(Tag::Link { dest_url, link_type, .. } | Tag::Image { dest_url, link_type, .. }) => {
                links.push((
                    dest_url,
                    matches!(link_type, LinkType::Autolink | LinkType::Email).then_some(events.len()),
                ));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let Some((address, own_label)) = links.pop() else { continue };
                events.truncate(own_label.unwrap_or(events.len()));
                events.push(Event::InlineHtml(destination(&address, own_label.is_none()).into_string().into()));
            }
            other => events.push(other),
        }
    }
    let mut safe = String::new();
    pulldown_cmark::html::push_html(&mut safe, events.into_iter());
    PreEscaped(safe)
}

/// Markdown takes the line after a quotation for more of it, and so would the supervisor's words for an agent's.
fn with_quotes_closed(text: &str) -> String {
    let (mut closed, mut was_quoted, mut is_code) = (String::new(), false, false);
    for line in text.split_inclusive('\n') {
        if was_quoted && !line.starts_with('>') {
            closed.push('\n');
        }
        is_code ^= line.starts_with("```");
        was_quoted = !is_code && line.starts_with('>');
        closed.push_str(line);
    }
    closed
}

/// Only the address itself can be clicked, so a label cannot hide where a link leads.
fn destination(address: &str, follows_label: bool) -> Markup {
    let (address, is_web) = (harmless(address), address.starts_with("https://") || address.starts_with("http://"));
    html! {
        @if follows_label { " (" }
        @if is_web { a href=(address) rel="noreferrer noopener" target="_blank" { (address) } } @else { (address) }
        @if follows_label { ")" }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn markdown_is_rendered_and_an_image_is_only_its_address() {
        assert_eq!(
            markdown("# Hi\n*a* `<b>` ![x](https://e.example/p) [y](javascript:z) &#x202e;").into_string(),
            "<p><strong>Hi</strong></p>\n<p><em>a</em> <code>&lt;b&gt;</code> x (<a href=\"https://e.example/p\" \
             rel=\"noreferrer noopener\" target=\"_blank\">https://e.example/p</a>) y (javascript:z) \\u202e</p>\n"
        );
        assert_eq!(markdown("> a\nb").into_string(), "<blockquote>\n<p>a</p>\n</blockquote>\n<p>b</p>\n");
        let table = |rows| {
            markdown(&format!("{}\n{}\n{}", "|a".repeat(500), "|-".repeat(500), "b\n".repeat(rows))).into_string()
        };
        assert!(table(1).contains("<table>") && table(600).len() < 20_000);
        assert!(markdown(&">".repeat(100_000)).into_string().starts_with("<pre>&gt;"));
    }

    proptest! {
        #![proptest_config(crate::seeded(2_000))]

        #[test]
        fn no_text_makes_a_tag_or_an_attribute_of_its_own(pieces in prop::collection::vec(prop_oneof![
            Just("<script>"), Just("<img src=x onerror=y>"), Just("!["), Just("["), Just("]("), Just(")"), Just("https://a/\" x=\""),
            Just("javascript:x"), Just("\n"), Just("\n\n"), Just("```"), Just("|a|\n|:-:|\n"), Just("<"), Just(">"), Just("\""), Just("<!--"),
        ], 0..14)) {
            let allowed = "p pre br em strong del code a blockquote ul ol li hr table thead tbody tr th td";
            for tag in markdown(&pieces.concat()).into_string().split('<').skip(1).filter_map(|rest| rest.split('>').next()) {
                let name = tag.trim_start_matches('/').split(' ').next().unwrap();
                prop_assert!(allowed.split(' ').any(|known| known == name), "{tag}");
                let is_link = tag.starts_with("a href=\"http") && tag.matches('"').count() == 6;
                let is_code = tag.starts_with("code class=\"language-") && tag.matches('"').count() == 2;
                prop_assert!(!tag.contains('=') || is_link || is_code, "{tag}");
            }
        }
    }
}
