//! Channels, their members, and how much of each is kept.

use serde::Serialize;

use super::database::Durability;
use super::operations::{COUNT_POST, PRUNE_LATEST_POSTS, PRUNE_OLDEST_POSTS};
use super::refusal::nearest_of;
use super::sql::{columns, params};
use super::{Principal, Refusal, Result, Store, Write};
use crate::board::{Objection, TaskId};
use crate::config::{DeclaredChannel, Roster};
use crate::message::{Channel, Name, Voice};

/// The most channels that one agent can have open.
const MAX_OPENED: i64 = 200;
/// How many old posts each new one looks at, from either end. `prune_channels` looks at all.
const PRUNE_STEP: i64 = 8;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChannelView {
    pub name: Channel,
    pub members: Vec<Name>,
    pub posts: u64,
    pub keep: u64,
    pub closed: bool,
}

struct Row {
    name: Channel,
    posts: u64,
    keep: u64,
    closed: bool,
}

columns!(Row { name, posts, keep, closed });

impl Store {
    /// A person sees them all, and an agent the open ones that it is in.
    pub fn channels(&self) -> Result<Vec<ChannelView>> {
        let query = "SELECT name, posts, keep, is_closed FROM channels WHERE $2 = 'person'
                     OR is_closed = 0 AND name IN (SELECT channel FROM members WHERE name = $1 AND has_left = 0) ORDER BY name";
        let view = |Row { name, posts, keep, closed }| {
            Ok(ChannelView {
                members: self.members(&name)?.into_iter().map(|member| member.name).collect(),
                name,
                posts,
                keep,
                closed,
            })
        };
        self.db.all(query, params![self.me, self.voice])?.into_iter().map(view).collect()
    }

    /// A closed one opens again, with its history and its `keep`.
    pub fn create_channel(&self, channel: &Channel, members: &[String], keep: Option<u32>) -> Result<()> {
        require_no_tasks(channel)?;
        self.write_alone(Durability::PowerCut, |write| {
            if self.is_closed(channel)? == Some(false) {
                return Err(Refusal::ChannelExists(channel.clone()).into());
            }
            write.open(channel)?;
            let update = "UPDATE channels SET is_closed = 0, keep = coalesce($2, keep) WHERE name = $1";
            write.db.run(update, params![channel, keep.map(i64::from)])?;
            write.add_members(channel, members)
        })
    }

    /// For a person, who needs no invitation.
    pub fn join(&self, channel: &Channel, names: &[String]) -> Result<()> {
        require_no_tasks(channel)?;
        self.write_alone(Durability::PowerCut, |write| {
            self.require_known(channel).and_then(|()| write.add_members(channel, names))
        })
    }

    /// Mail that they were given stays theirs.
    pub fn leave(&self, channel: &Channel, names: &[String]) -> Result<()> {
        require_no_tasks(channel)?;
        let update = "UPDATE members SET has_left = 1 WHERE channel = $1 AND name = $2 AND has_left = 0";
        self.write_alone(Durability::PowerCut, |write| {
            self.require_known(channel)?;
            for typed in names {
                let name = self.principal(typed)?.name;
                if write.db.execute(update, params![channel, name])? == 0 {
                    return Err(Refusal::NotAMember(name, channel.clone()).into());
                }
            }
            Ok(())
        })
    }

    pub fn close_channel(&self, channel: &Channel) -> Result<()> {
        self.write_alone(Durability::PowerCut, |write| self.require_known(channel).and_then(|()| write.close(channel)))
    }

    pub fn members(&self, channel: &Channel) -> Result<Vec<Principal>> {
        if let Some(task) = TaskId::of_channel(channel).map(|id| self.task(id)).transpose()? {
            let query = "SELECT name, is_agent FROM principals WHERE name IN ($1, $2) AND is_gone = 0 ORDER BY name";
            return self.db.all(query, params![task.author, task.assignee]);
        }
        let query = "SELECT p.name, p.is_agent FROM members m JOIN principals p ON p.name = m.name
                     WHERE m.channel = $1 AND m.has_left = 0 AND p.is_gone = 0 ORDER BY m.name";
        self.db.all(query, params![channel])
    }

    pub(super) fn is_member(&self, channel: &Channel, name: &Name) -> Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM members WHERE channel = $1 AND name = $2 AND has_left = 0)";
        Ok(TaskId::of_channel(channel).is_some() || self.db.one(query, params![channel, name])?)
    }

    pub fn require_member(&self, channel: &Channel) -> Result<()> {
        self.require_known(channel)?;
        if self.is_member(channel, &self.me)? {
            Ok(())
        } else {
            Err(Refusal::NotAMember(self.me.clone(), channel.clone()).into())
        }
    }

    pub(super) fn require_open(&self, channel: &Channel) -> Result<()> {
        self.require_member(channel)?;
        if self.is_closed(channel)? == Some(false) { Ok(()) } else { Err(Refusal::Closed(channel.clone()).into()) }
    }

    fn require_known(&self, channel: &Channel) -> Result<()> {
        if self.is_closed(channel)?.is_some() {
            return Ok(());
        }
        let known: Vec<_> = self.channels()?.into_iter().map(|view| view.name.to_string()).collect();
        Err(Refusal::UnknownChannel { typed: channel.to_string(), nearest: nearest_of(channel.as_str(), &known) }
            .into())
    }

    /// `None` if there is no such channel.
    fn is_closed(&self, channel: &Channel) -> Result<Option<bool>> {
        if let Some(id) = TaskId::of_channel(channel) {
            return self.task(id).map(|_| Some(false));
        }
        self.db.first("SELECT is_closed FROM channels WHERE name = $1", params![channel])
    }
}

impl Write<'_> {
    /// Opens the channel if there is none.
    pub(super) fn invite(&self, channel: &Channel, guests: &[String]) -> Result<()> {
        require_no_tasks(channel)?;
        if self.store.is_closed(channel)?.is_none() {
            self.require_solitude()?;
            let opened = "SELECT count(*) FROM channels WHERE opener = $1 AND is_closed = 0";
            if self.store.voice == Voice::Agent && self.db.one::<i64>(opened, params![self.me])? >= MAX_OPENED {
                return Err(Refusal::TooManyChannels(MAX_OPENED).into());
            }
            self.open(channel)?;
        }
        self.store.require_open(channel)?;
        self.add_members(channel, guests)
    }

    pub(super) fn close(&self, channel: &Channel) -> Result<()> {
        require_no_tasks(channel)?;
        let update = "UPDATE channels SET is_closed = 1 WHERE name = $1 AND (opener = $2 OR $3 = 'person')";
        match self.db.execute(update, params![channel, self.me, self.store.voice])? {
            0 => Err(Refusal::NotTheOpener(channel.clone()).into()),
            _ => Ok(()),
        }
    }

    /// Brings the channels of `verger.toml` into being, with the members that it gives them.
    pub(super) fn declare_channels(&self, roster: &Roster) -> Result<()> {
        let everyone =
            "SELECT name, is_agent FROM principals WHERE is_gone = 0 AND name NOT IN (SELECT name FROM instances)";
        let mut everyone: Vec<Principal> = self.db.all(everyone, &[])?;
        // Other hosts' files speak for their own agents.
        everyone.retain(|Principal { name, is_agent }| {
            !is_agent || roster.agents.contains(name) || !self.store.is_shared()
        });
        for (channel, declared) in &roster.channels {
            let upsert = "INSERT INTO channels (name, opener, keep) VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET keep = $3";
            self.db.run(upsert, params![channel, roster.me, i64::from(declared.keep.get())])?;
            for Principal { name, is_agent } in &everyone {
                let change = if !is_agent || declared.members.covers(name) && roster.agents.contains(name) {
                    "INSERT INTO members (channel, name, is_declared) VALUES ($1, $2, 1) ON CONFLICT DO NOTHING"
                } else {
                    "DELETE FROM members WHERE channel = $1 AND name = $2 AND is_declared = 1 AND has_left = 0"
                };
                self.db.run(change, params![channel, name])?;
            }
        }
        Ok(())
    }

    /// Gives the next post's number, and makes room for it.
    pub(super) fn count_post(&self, channel: &Channel) -> Result<i64> {
        let (number, has_expired) = self.db.one(self.db.named(&COUNT_POST), params![channel])?;
        for prune in [PRUNE_OLDEST_POSTS, PRUNE_LATEST_POSTS].iter().filter(|_| has_expired) {
            self.db.run(self.db.named(prune), params![channel, PRUNE_STEP])?;
        }
        Ok(number)
    }

    pub(super) fn prune_channels(&self) -> Result<()> {
        let overfull: Vec<Channel> = self.db.all("SELECT name FROM channels WHERE posts > keep", &[])?;
        overfull
            .iter()
            .try_for_each(|channel| self.db.run(self.db.named(&PRUNE_OLDEST_POSTS), params![channel, i64::MAX]))
    }

    fn open(&self, channel: &Channel) -> Result<()> {
        let insert = "INSERT INTO channels (name, opener, keep) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.db.run(insert, params![channel, self.me, i64::from(DeclaredChannel::default().keep.get())])?;
        self.add_members(channel, &[self.me.to_string()])
    }

    fn add_members(&self, channel: &Channel, names: &[String]) -> Result<()> {
        for typed in names {
            let name = self.store.within_reach(typed)?.name;
            let upsert = "INSERT INTO members (channel, name) VALUES ($1, $2) ON CONFLICT (channel, name) DO UPDATE SET has_left = 0";
            self.db.run(upsert, params![channel, name])?;
        }
        Ok(())
    }
}

fn require_no_tasks(channel: &Channel) -> Result<()> {
    TaskId::of_channel(channel).map_or(Ok(()), |_| Err(Objection::TaskChannel.into()))
}
