//! The command line of `send`, `read` and `channel`.

use std::time::Duration;

use clap::{Args, Subcommand};

use super::args::{Json, duration, message_id};
use crate::config::parse_deadline;
use crate::message::{Channel, MessageId, Name, Owes, Priority, Reference, Urgency, from_word};

#[derive(Args)]
pub struct Send {
    /// An agent, a person, or a channel such as '#team'
    pub to: String,
    /// The message, or `-` to read it from standard input
    #[arg(allow_hyphen_values = true, value_parser = message_text)]
    pub text: String,
    /// Wait for the reply, and print that in place of the id
    #[arg(long)]
    pub wait: bool,
    /// Stop waiting after this long; the message stays sent
    #[arg(long, requires = "wait", value_parser = duration, value_name = "DURATION")]
    pub timeout: Option<Duration>,
    /// A key of your choice; sending again with the same one sends nothing new
    #[arg(long, value_name = "KEY")]
    pub id: Option<String>,
    /// The message that this one answers
    #[arg(long, value_parser = message_id, value_name = "ID")]
    pub re: Option<MessageId>,
    /// Send as a script or service of this name: as outside data, with none of your authority
    #[arg(long, value_name = "NAME", value_parser = from_word::<Name>, conflicts_with_all = ["wait", "now", "owes", "deadline", "re"])]
    pub from: Option<Name>,
    /// 1, which is read first, to 4
    #[arg(long, default_value = "3")]
    pub priority: Priority,
    /// now (interrupts), next (at a tool boundary), queued (in a turn of its own) or later (wakes nobody)
    #[arg(long, default_value = "next", value_parser = from_word::<Urgency>)]
    pub urgency: Urgency,
    /// Short for --urgency now
    #[arg(long, conflicts_with = "urgency")]
    pub now: bool,
    /// What you want back: nothing, ack, reply or report [default: reply, for a new direct message]
    #[arg(long, value_parser = from_word::<Owes>)]
    pub owes: Option<Owes>,
    /// When that is due: `2h`, or a time
    #[arg(long, value_parser = parse_deadline, value_name = "WHEN")]
    pub deadline: Option<Duration>,
    /// Tasks, pull requests or commits that it is about
    #[arg(long, alias = "ref", value_delimiter = ',', value_parser = from_word::<Reference>)]
    pub refs: Vec<Reference>,
    #[command(flatten)]
    pub json: Json,
}

#[derive(Args)]
pub struct Read {
    /// [default: '#team'; for a search, all that you can read]
    #[arg(value_name = "NAME|#CHANNEL")]
    pub place: Option<String>,
    /// The thread that this message is in
    #[arg(long, value_parser = message_id, value_name = "ID", conflicts_with = "search")]
    pub thread: Option<MessageId>,
    /// Only messages with all these words
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub search: Option<String>,
    /// The page before this message
    #[arg(long, value_parser = message_id, value_name = "ID")]
    pub before: Option<MessageId>,
    /// How many messages make a page
    #[arg(long, short = 'n', default_value_t = 20, value_name = "N")]
    pub last: u32,
    #[command(flatten)]
    pub json: Json,
}

#[derive(Subcommand)]
pub enum ChannelCommand {
    /// Open a channel, with you and these members in it
    Create {
        #[command(flatten)]
        members: Members,
        /// How many of its latest messages it keeps [default: 10000]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        keep: Option<u32>,
    },
    /// List the channels and their members
    List(Json),
    /// Add these names, or yourself
    Join(Members),
    /// Remove these names, or yourself
    Leave(Members),
    /// Let nobody post there any more; its members can still read it
    Close {
        #[arg(value_parser = from_word::<Channel>)]
        channel: Channel,
    },
}

#[derive(Args)]
pub struct Members {
    /// With or without its #
    #[arg(value_parser = from_word::<Channel>)]
    pub channel: Channel,
    pub names: Vec<String>,
}

/// A text may open with a dash, as a list does. One word that does is a misspelt option.
fn message_text(text: &str) -> Result<String, &'static str> {
    let is_option = text.len() > 1 && text.starts_with('-') && !text.contains(char::is_whitespace);
    if is_option { Err("there is no such option; to send this as text, pipe it to `-`") } else { Ok(text.to_owned()) }
}
