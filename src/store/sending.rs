//! A message's way into the store: who may send it, whom it wakes, and what it settles.

use serde::Serialize;

use super::database::Durability;
use super::operations::QUEUE_LENGTH;
use super::postgres::message_terms;
use super::principals::unmentioned;
use super::refusal::{MAX_KEY, nearest_of};
use super::sql::params;
use super::{Principal, Refusal, Result, Store, Write};
use crate::board::{Matter, TaskId};
use crate::briefing::notices;
use crate::event::{Activity, MAX_RECORDED};
use crate::message::{
    Address, Channel, Draft, MAX_HOPS, MAX_QUEUE, MAX_REFS, MAX_TEXT, MessageId, Name, Owes, Terms, Urgency, Voice,
    check_text, clip, joined, mentions,
};

/// What became of a message that was sent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Receipt {
    pub id: MessageId,
    pub woken: Vec<Name>,
    /// The sender may not interrupt these, so they get it at their next tool boundary.
    pub not_interrupted: Vec<Name>,
    /// These were not woken, because agents have only been talking.
    pub held: Vec<Name>,
}

/// A message that has been checked.
pub(super) struct Post<'a> {
    pub to: Address,
    pub voice: Voice,
    pub origin: Option<&'a str>,
    pub text: &'a str,
    pub re: Option<MessageId>,
    pub terms: Terms,
    pub key: Option<&'a str>,
    pub hops: i64,
}

/// How one recipient gets it.
pub(super) struct Copy {
    pub recipient: Name,
    pub urgency: Urgency,
    pub owed: bool,
    pub awaited: bool,
    pub is_held: bool,
    pub is_hearsay: bool,
    pub matter: Option<Matter>,
}

impl Copy {
    pub fn plain(recipient: &Name, urgency: Urgency) -> Self {
        Self {
            recipient: recipient.clone(),
            urgency,
            owed: false,
            awaited: false,
            is_held: false,
            is_hearsay: false,
            matter: None,
        }
    }
}

struct Route {
    to: Address,
    readers: Vec<Reader>,
    /// Something is open between the two, which it may answer without naming it.
    may_answer: bool,
    hops: i64,
}

struct Reader {
    name: Name,
    is_agent: bool,
    /// The message is meant for this one, and not only for the channel that it is in.
    is_addressed: bool,
    owes: bool,
}

impl Store {
    /// Returns once the message is on disk.
    pub fn send(&self, draft: &Draft) -> Result<Receipt> {
        self.write(Durability::PowerCut, |write| write.send(draft))
    }

    fn sent_before(&self, draft: &Draft) -> Result<Option<MessageId>> {
        let Some(key) = &draft.key else { return Ok(None) };
        if !(1..=MAX_KEY).contains(&key.len()) {
            return Err(Refusal::BadKey.into());
        }
        let query = "SELECT id, text = $3 AND lower(address) = $4 FROM messages WHERE sender = $1 AND retry_key = $2";
        match self.db.first(query, params![self.me, key, draft.text, unmentioned(&draft.to).to_ascii_lowercase()])? {
            Some((id, false)) => Err(Refusal::KeyInUse(id).into()),
            same => Ok(same.map(|(id, _)| id)),
        }
    }
}

impl Write<'_> {
    pub(super) fn send(&mut self, draft: &Draft) -> Result<Receipt> {
        check_text(&draft.text, MAX_TEXT).map_err(Refusal::Text)?;
        if draft.refs.len() > MAX_REFS {
            return Err(Refusal::TooManyRefs.into());
        }
        if let Some(id) = self.store.sent_before(draft)? {
            return Ok(Receipt { id, woken: Vec::new(), not_interrupted: Vec::new(), held: Vec::new() });
        }
        let Route { to, mut readers, may_answer, hops } =
            if draft.to.starts_with('#') { self.to_channel(draft)? } else { self.to_one(draft)? };
        let voice = self.voice_of(draft)?;
        let answered = if voice == Voice::Outside || !may_answer && draft.re.is_none() {
            None
        } else {
            self.answered_by(draft.re, &to)?
        };
        if let Some((_, creditor)) = &answered {
            readers.iter_mut().for_each(|reader| reader.is_addressed |= reader.name == *creditor);
        }
        if answered.is_none() || to.channel().is_some() {
            self.store.require_may_write(&to)?;
        }
        readers.retain(|reader| reader.is_agent || reader.is_addressed);

        let re = draft.re.or(answered.as_ref().map(|&(id, _)| id));
        let is_request = re.is_none() && to.channel().is_none() && voice != Voice::Outside || draft.deadline.is_some();
        let owes = draft.owes.unwrap_or(if is_request { Owes::Reply } else { Owes::Nothing });
        match owes {
            Owes::Nothing if draft.deadline.is_some() => return Err(Refusal::DeadlineForNothing.into()),
            Owes::Nothing => {}
            _ if !readers.iter().any(|reader| reader.owes) => return Err(Refusal::NoDebtor.into()),
            Owes::Ack | Owes::Reply | Owes::Report => {}
        }
        let origin = draft.origin.as_ref().map(Name::as_str);
        let deadline = draft.deadline.map(|left| self.now + left);
        let terms =
            Terms { priority: draft.priority, urgency: draft.urgency, owes, deadline, refs: draft.refs.clone() };
        let post = Post { to, voice, origin, text: &draft.text, re, terms, key: draft.key.as_deref(), hops };

        let mut receipt =
            Receipt { id: self.insert(&post)?, woken: Vec::new(), not_interrupted: Vec::new(), held: Vec::new() };
        for reader in readers {
            let is_creditor = answered.as_ref().is_some_and(|(_, creditor)| *creditor == reader.name);
            let must_wake = !draft.urgency.wakes() && is_creditor && self.must_wake_to_report(&reader.name)?;
            let copy = self.copy_for(
                reader,
                if must_wake { Urgency::Queued } else { draft.urgency },
                draft,
                &post,
                &mut receipt,
            )?;
            self.deliver(receipt.id, &post, &copy)?;
        }
        self.settle(answered.map(|(id, _)| id), receipt.id)?;
        self.after_send(&post, &receipt)?;
        post.to.channel().filter(|_| draft.close).map_or(Ok(()), |channel| self.close(channel))?;
        Ok(receipt)
    }

    /// A direct message from this agent or its supervisor that no rule holds back, and that owes nothing.
    pub(super) fn tell(
        &mut self,
        to: &Name,
        voice: Voice,
        text: &str,
        re: Option<MessageId>,
        urgency: Urgency,
    ) -> Result<MessageId> {
        let terms = Terms { urgency, ..Terms::default() };
        self.post_freely(
            to,
            &Post { to: Address::One(to.clone()), voice, origin: None, text, re, terms, key: None, hops: 0 },
        )
    }

    pub(super) fn post_freely(&mut self, to: &Name, post: &Post) -> Result<MessageId> {
        let (id, urgency) = (self.insert(post)?, post.terms.urgency);
        self.deliver(id, post, &Copy::plain(to, urgency))?;
        Ok(id)
    }

    pub(super) fn notify(&mut self, to: &Name, text: &str, re: MessageId) -> Result<MessageId> {
        self.tell(to, Voice::Supervisor, text, Some(re), Urgency::Next)
    }

    pub(super) fn next_hop(&self) -> Result<i64> {
        if self.store.voice == Voice::Person {
            return Ok(0);
        }
        self.db.one("SELECT hops + 1 FROM agents WHERE name = $1", params![self.me])
    }

    fn voice_of(&self, draft: &Draft) -> Result<Voice> {
        let Some(origin) = &draft.origin else { return Ok(self.store.voice) };
        if self.db.one(
            "SELECT EXISTS (SELECT 1 FROM principals WHERE lower(name) = $1)",
            params![origin.as_str().to_ascii_lowercase()],
        )? {
            Err(Refusal::OriginTaken(origin.clone()).into())
        } else if draft.urgency == Urgency::Now
            || draft.owes.is_some()
            || draft.deadline.is_some()
            || draft.re.is_some()
        {
            Err(Refusal::OutsideAuthority.into())
        } else {
            Ok(Voice::Outside)
        }
    }

    fn to_one(&self, draft: &Draft) -> Result<Route> {
        let query = format!(
            "SELECT name, is_agent, ({}), coalesce((SELECT hops + 1 FROM agents WHERE name = $2), 0),
                    EXISTS (SELECT 1 FROM deliveries WHERE sender = $1 AND recipient = $2 AND owed = 1)
                    OR EXISTS (SELECT 1 FROM deliveries WHERE recipient = $2 AND awaited = 1 AND delivered_at IS NOT NULL)
             FROM principals WHERE name = $1 AND is_gone = 0",
            self.db.named(&QUEUE_LENGTH)
        );
        let Some((name, is_agent, waiting, (hops, may_answer))) =
            self.db.first::<(Name, _, i64, _)>(&query, params![unmentioned(&draft.to), self.me])?
        else {
            return Err(self
                .store
                .principal(&draft.to)
                .err()
                .unwrap_or_else(|| Refusal::unknown_name(&draft.to, &[]).into()));
        };
        if name == *self.me {
            Err(Refusal::ToSelf.into())
        } else if draft.invite.is_some() || draft.close {
            Err(Refusal::NotAChannel.into())
        } else if waiting >= MAX_QUEUE {
            Err(Refusal::QueueFull(name).into())
        } else {
            let to = Address::One(name.clone());
            Ok(Route { to, readers: vec![Reader { name, is_agent, is_addressed: true, owes: true }], may_answer, hops })
        }
    }

    fn to_channel(&self, draft: &Draft) -> Result<Route> {
        let channel = Channel::try_from(draft.to.clone()).map_err(Refusal::Name)?;
        if let Some(guests) = &draft.invite {
            self.invite(&channel, guests)?;
        }
        self.store.require_open(&channel)?;
        let mut members = self.store.members(&channel)?;
        if TaskId::of_channel(&channel).is_some() {
            self.call_in(&mut members, &channel, draft)?;
        }
        let mut mentioned = Vec::new();
        for typed in mentions(&draft.text) {
            let Some(name) = named_among(&members, typed) else {
                if draft.origin.is_some() {
                    continue;
                }
                let names: Vec<_> = members.iter().map(|member| member.name.to_string()).collect();
                return Err(Refusal::UnknownMention {
                    typed: clip(typed, 80),
                    nearest: nearest_of(typed, &names),
                    channel,
                }
                .into());
            };
            mentioned.push(name);
        }
        let is_for_all = mentioned.is_empty() && self.store.voice == Voice::Person && draft.origin.is_none();
        let reader = |Principal { name, is_agent }: &Principal| {
            let is_addressed = mentioned.contains(&name) || is_for_all && *is_agent;
            Reader { name: name.clone(), is_agent: *is_agent, is_addressed, owes: is_addressed }
        };
        let readers = members.iter().filter(|member| member.name != *self.me).map(reader).collect();
        Ok(Route { to: Address::Channel(channel), readers, may_answer: false, hops: self.next_hop()? })
    }

    /// Anybody can be mentioned in a task's channel, or answered there.
    fn call_in(&self, members: &mut Vec<Principal>, channel: &Channel, draft: &Draft) -> Result<()> {
        let asker = "SELECT name, is_agent FROM principals WHERE is_gone = 0 AND name = (SELECT sender FROM messages WHERE id = $1 AND place = $2)";
        members.extend(self.db.first(asker, params![draft.re, channel])?.filter(|asker| !members.contains(asker)));
        for typed in mentions(&draft.text).filter(|_| draft.origin.is_none()) {
            if named_among(members, typed).is_none() {
                let guest =
                    self.store.principal(typed).or_else(|_| self.store.principal(&typed.to_ascii_lowercase()))?;
                members.push(self.store.within_reach(guest.name.as_str())?);
            }
        }
        Ok(())
    }

    fn copy_for(
        &self,
        reader: Reader,
        wanted: Urgency,
        draft: &Draft,
        post: &Post,
        receipt: &mut Receipt,
    ) -> Result<Copy> {
        let wakes = reader.is_agent && reader.is_addressed && wanted.wakes();
        let is_held = wakes && post.hops > MAX_HOPS;
        let urgency = match wanted {
            _ if is_held || !reader.is_addressed => Urgency::Later,
            Urgency::Now if wakes && !self.store.may(|may| &may.interrupt, &reader.name)? => {
                receipt.not_interrupted.push(reader.name.clone());
                Urgency::Next
            }
            urgency => urgency,
        };
        if wakes {
            if is_held { &mut receipt.held } else { &mut receipt.woken }.push(reader.name.clone());
        }
        let wants_words = matches!(draft.owes, Some(Owes::Reply | Owes::Report)) || draft.owes.is_none() && wakes;
        Ok(Copy {
            owed: reader.owes && post.terms.owes != Owes::Nothing,
            awaited: post.voice == Voice::Person
                && reader.is_agent
                && reader.is_addressed
                && (wants_words || post.terms.owes == Owes::Reply),
            is_hearsay: !reader.is_addressed,
            recipient: reader.name,
            urgency,
            is_held,
            matter: None,
        })
    }

    fn after_send(&mut self, post: &Post, receipt: &Receipt) -> Result<()> {
        if self.store.lease.is_none() {
            return Ok(());
        }
        self.record(&Activity::Sent {
            id: receipt.id,
            to: post.to.to_string(),
            text: clip(post.text, MAX_RECORDED),
            refs: post.terms.refs.clone(),
        })?;
        if post.terms.deadline.is_some() {
            self.wake(self.me);
        }
        let first_time = "UPDATE agents SET told_of_hops = 1 WHERE name = $1 AND told_of_hops = 0";
        if !receipt.held.is_empty() && self.db.execute(first_time, params![self.me])? > 0 {
            for person in self.db.all::<Name>("SELECT name FROM principals WHERE is_agent = 0 AND is_gone = 0", &[])? {
                self.notify(&person, &notices::chatter(self.me, &receipt.held), receipt.id)?;
            }
        }
        Ok(())
    }

    pub(super) fn insert(&self, post: &Post) -> Result<MessageId> {
        let Post { to, voice, origin, text, re, terms, key, hops } = post;
        let number = to
            .channel()
            .filter(|channel| TaskId::of_channel(channel).is_none())
            .map(|channel| self.count_post(channel))
            .transpose()?;
        let thread = re.map(|re| self.store.thread_of(re)).transpose()?;
        let place = self.store.place(to);
        let searchable = self.store.is_shared().then(|| message_terms(&place, &joined(&terms.refs, " "), text));
        self.db.one(
            "INSERT INTO messages (sender, address, place, post, voice, re, thread, sent_at, priority, urgency, owes,
                                   deadline, refs, hops, retry_key, text, origin, terms)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18) RETURNING id",
            params![
                self.me,
                to,
                place,
                number,
                voice,
                re,
                thread,
                self.now,
                terms.priority,
                terms.urgency,
                terms.owes,
                terms.deadline,
                terms.refs,
                hops,
                key,
                text,
                origin,
                searchable
            ],
        )
    }

    pub(super) fn deliver(&mut self, id: MessageId, post: &Post, copy: &Copy) -> Result<()> {
        // An assignment keeps its place among the notices of its task, or a stop could be read after a new start.
        let rank = post.terms.priority.get() + if post.voice == Voice::Person && copy.matter.is_none() { 0 } else { 4 };
        let reminds = copy.owed && !copy.awaited && post.terms.owes == Owes::Reply;
        // A deadline wakes both sides, so it lapses where talk is being stopped.
        let due_at = post.terms.deadline.filter(|_| copy.owed && post.hops <= MAX_HOPS);
        self.db.run(
            "INSERT INTO deliveries (recipient, message, sender, bytes, urgency, rank, is_direct, is_held, owed, awaited, reminds, due_at,
                                     is_hearsay, matter)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
            params![
                copy.recipient, id, self.me, post.text.len() as u64, copy.urgency, rank, post.to.channel().is_none(), copy.is_held,
                copy.owed, copy.awaited, reminds, due_at, copy.is_hearsay, copy.matter.map(|matter| matter.to_string())],
        )?;
        if copy.urgency.wakes() || due_at.is_some() {
            self.wake(&copy.recipient);
        }
        self.alert_if_for_person(id, post, copy)
    }
}

/// A mention may differ from the name in case.
fn named_among<'a>(members: &'a [Principal], typed: &str) -> Option<&'a Name> {
    members.iter().map(|member| &member.name).find(|name| name.as_str().eq_ignore_ascii_case(typed))
}
