use crate::board::Objection;
use crate::event::Usd;
use crate::habits::MAX_OWN;
use crate::memory::MAX_LINKS;
use crate::message::{BadName, BadText, Channel, MAX_QUEUE, MAX_REFS, MessageId, Name, clip, nearest};

pub const MAX_KEY: usize = 200;

/// A request that the store understood and will not carry out.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("nobody is named `{typed}`{}", suggest(nearest))]
    UnknownName { typed: String, nearest: Option<String> },
    #[error("there is no channel `{typed}`{}. To open it, invite somebody", suggest(nearest))]
    UnknownChannel { typed: String, nearest: Option<String> },
    #[error(
        "`@{typed}` is not a member of {channel}{}. Invite them, or put it in backticks if it is no mention",
        suggest(nearest)
    )]
    UnknownMention { typed: String, channel: Channel, nearest: Option<String> },
    #[error("{0} has ended, or was removed")]
    Gone(Name),
    #[error("a message to yourself is not sent")]
    ToSelf,
    #[error(transparent)]
    Text(#[from] BadText),
    #[error(transparent)]
    Name(#[from] BadName),
    #[error(transparent)]
    Board(Objection),
    #[error("{0} already has the limit of {MAX_QUEUE} messages waiting")]
    QueueFull(Name),
    #[error("there is no message {0}")]
    UnknownMessage(MessageId),
    #[error("a message's key is 1 to {MAX_KEY} bytes")]
    BadKey,
    #[error("that key belongs to message {0}, which has another text or recipient")]
    KeyInUse(MessageId),
    #[error("message {0} is not set aside")]
    NotSetAside(MessageId),
    #[error("message {0} has been delivered, and nothing is owed for it")]
    NothingToCancel(MessageId),
    #[error("a message has at most {MAX_REFS} refs")]
    TooManyRefs,
    #[error("there is no memory {0}")]
    UnknownMemory(i64),
    #[error("a memory takes at most {MAX_LINKS} links at a time")]
    TooManyLinks,
    #[error("you have the limit of {MAX_OWN} habits; remove one first")]
    TooManyHabits,
    #[error("the agent has written no habit named `{0}`")]
    UnknownHabit(String),
    #[error("{0}")]
    Formation(String),
    #[error("a deadline needs something to be owed")]
    DeadlineForNothing,
    #[error("the post asks for an answer from nobody; @-mention those who owe it")]
    NoDebtor,
    #[error("`invite` and `close` are for a channel")]
    NotAChannel,
    #[error("{0} is not a member of {1}; a member can invite, and a person can `verger channel join`")]
    NotAMember(Name, Channel),
    #[error("{0} is closed")]
    Closed(Channel),
    #[error("{0} exists already")]
    ChannelExists(Channel),
    #[error("only its opener or a person closes {0}")]
    NotTheOpener(Channel),
    #[error("you have the limit of {0} channels open; close one first")]
    TooManyChannels(i64),
    #[error("your settings (may.{verb}) do not let you {verb} {whom}")]
    MayNot { verb: &'static str, whom: String },
    #[error(
        "the store's policies do not allow this ({0}); after a change to [may], an operator runs `verger store sync`"
    )]
    NotGranted(String),
    #[error("{0} is on the team, so a script cannot go by that name")]
    OriginTaken(Name),
    #[error("a message from outside cannot interrupt, answer or be owed an answer")]
    OutsideAuthority,
    #[error("{0} is not an agent that can be started")]
    NotStartable(Name),
    #[error("{0}")]
    InstanceLimit(String),
    #[error("the allowance must be above zero and below the {0} that is left of your budget")]
    BadAllowance(Usd),
}

impl Refusal {
    pub(super) fn unknown_name(typed: &str, known: &[String]) -> Self {
        Self::UnknownName { typed: clip(typed, 80), nearest: nearest_of(typed, known) }
    }
}

pub(super) fn nearest_of(typed: &str, known: &[String]) -> Option<String> {
    nearest(typed, known.iter().map(String::as_str)).map(str::to_owned)
}

fn suggest(nearest: &Option<String>) -> String {
    nearest.as_ref().map_or(String::new(), |name| format!("; the nearest name is `{name}`"))
}
