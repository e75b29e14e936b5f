//! What every page has, and the parts that several use. An element with an id keeps its place through a refresh.

use maud::{DOCTYPE, Markup, html};

use super::markdown::markdown;
use super::{Fault, Fields, Token};
use crate::board::{Proposal, ProposalStatus};
use crate::config::Home;
use crate::message::{Message, Name, Owes, Voice, clip, first_line};
use crate::store::Store;
use crate::view::{DIM, GOOD, Line, NOTABLE, Overview, SPEECH, STRONG, TROUBLE, harmless, message_head, proposal_head};

const SECTIONS: [(&str, &str); 5] =
    [("Team", "/"), ("Talk", "/talk"), ("Tasks", "/tasks"), ("Decisions", "/decisions"), ("Spend", "/spend")];
/// The most of a message that a list shows, in bytes. Its thread has it whole.
const LISTED_TEXT: usize = 8 * 1024;
const SHORT_REQUEST: usize = 300;

pub(super) struct Page<'a> {
    pub home: &'a Home,
    pub store: &'a Store,
    pub overview: &'a Overview,
    pub token: &'a Token,
    pub fields: &'a Fields,
}

impl Page<'_> {
    pub fn link(&self, path: &str) -> String {
        self.token.link(path, &[])
    }

    pub fn agent_link(&self, name: &Name) -> Markup {
        html! { a.name href=(self.link(&format!("/agents/{name}"))) { (name) } }
    }

    pub fn around(&self, section: &str, title: &str, main: Markup) -> Markup {
        let pending = self.overview.pending.len() as u64;
        let count = |name| match name {
            "Talk" => self.overview.unread,
            "Decisions" => pending,
            _ => 0,
        };
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { @if pending > 0 { "(" (pending) ") " } (harmless(title)) " · verger" }
                    link rel="icon" href=(self.link("/icon.svg"));
                    link rel="stylesheet" href=(self.link("/app.css"));
                    script defer src=(self.link("/app.js")) {}
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header {
                        span.brand { "verger" }
                        nav aria-label="Sections" {
                            @for (name, path) in SECTIONS {
                                a href=(self.link(path)) aria-current=[(name == section).then_some("page")] {
                                    (name) @if count(name) > 0 { " " span.count { (count(name)) } }
                                }
                            }
                        }
                    }
                    output #stale role="alert" {}
                    main #main tabindex="-1" { (main) }
                }
            }
        }
    }

    pub fn fault(&self, fault: &Fault) -> Markup {
        self.around("", "Not shown", html! { h1 { "This cannot be shown" } p { (harmless(&fault.to_string())) } })
    }

    /// `facts` are sent with it unseen.
    pub fn form(&self, path: &str, facts: &[(&str, &str)], inside: Markup) -> Markup {
        html! {
            form method="post" action=(self.link(path)) {
                @for (name, value) in facts { input type="hidden" name=(name) value=(value); }
                (inside)
                output {}
            }
        }
    }

    pub fn composer(&self, to: &str, re: Option<String>) -> Markup {
        let inside = html! {
            textarea name="text" rows="2" required aria-label={ "Message to " (to) } placeholder={ "Write to " (to) "; Ctrl-Enter sends" } {}
            button.primary { "Send" }
        };
        html! { div #composer { (self.form("/send", &[("to", to), ("re", &re.unwrap_or_default())], inside)) } }
    }

    pub fn message(&self, message: &Message, is_whole: bool) -> Markup {
        let id = message.id.to_string();
        html! {
            article.message.own[message.from == *self.store.me()] id={ "message-" (id) } {
                div.head { span { (spans(&message_head(message))) } a href=(self.token.link("/talk", &[("thread", &id)])) { "Thread" } }
                // A request for approval is the only word of a supervisor's that wants a reply.
                @if message.voice == Voice::Supervisor && message.terms.owes == Owes::Reply {
                    div.words.kept { (spans(&message.text.as_str().into())) }
                } @else {
                    div.words { (markdown(&clip(&message.text, if is_whole { usize::MAX } else { LISTED_TEXT }))) }
                }
            }
        }
    }

    /// A long one would push the rest of a page away, and is not to be answered unread.
    pub fn request(&self, proposal: &Proposal) -> Markup {
        let texts = [&proposal.text, &proposal.rationale];
        if texts.iter().all(|text| text.len() <= SHORT_REQUEST && !text.contains('\n')) {
            return self.proposal(proposal);
        }
        html! {
            article.card.pending id={ "proposal-" (proposal.id) } {
                div.head { span { (spans(&proposal_head(proposal))) } }
                p { (harmless(&first_line(&proposal.text, 120))) " " a href={ (self.link("/decisions")) "#proposal-" (proposal.id) } { "Read and answer" } }
            }
        }
    }

    /// Its text stands as it is written, since Markdown can hide some of what is being approved. Each answer has a form of its
    /// own, so that Enter after a reason cannot approve.
    pub fn proposal(&self, proposal: &Proposal) -> Markup {
        let (id, yes) = (proposal.id.to_string(), if proposal.kind.is_shared() { "Accept" } else { "Approve" });
        let reason =
            html! { input name="why" required aria-label="Why not" placeholder="Why not"; button { "Reject" } };
        html! {
            article.card.proposal.pending[proposal.status == ProposalStatus::Pending] id={ "proposal-" (id) } {
                div.head { span { (spans(&proposal_head(proposal))) } }
                pre.prose[proposal.kind.is_shared()] { (spans(&proposal.text.as_str().into())) }
                @for (title, text) in [("Because", &proposal.rationale), ("Answer", &proposal.why)] {
                    @if !text.is_empty() { p.kept { span.dim { (title) ": " } (spans(&text.into())) } }
                }
                @if proposal.status == ProposalStatus::Pending {
                    div.buttons {
                        (self.form("/approve", &[("id", &id)], html! { button.primary { (yes) } }))
                        (self.form("/reject", &[("id", &id)], reason))
                    }
                }
            }
        }
    }
}

pub(super) fn spans(line: &Line) -> Markup {
    html! { @for (style, text) in line.spans() { span class=(class(*style)) { (text) } } }
}

/// One of verger's own remarks, in which commands stand between backticks.
pub(super) fn note(text: &str) -> Markup {
    html! { @for (place, piece) in harmless(text).split('`').enumerate() { @if place % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

pub(super) fn class(style: anstyle::Style) -> &'static str {
    let known = [
        (DIM, "dim"),
        (STRONG, "strong"),
        (GOOD, "good"),
        (NOTABLE, "notable"),
        (SPEECH, "speech"),
        (TROUBLE, "trouble"),
    ];
    known.into_iter().find(|(ours, _)| *ours == style).map_or("plain", |(_, class)| class)
}
