//! How far an agent's formation has come.

use super::database::Durability;
use super::sql::params;
use super::{Note, Refusal, Result, Store, Write};
use crate::memory::Cortex;
use crate::memory::formation::{self, CHOICE, MAX_ANSWER, Role};
use crate::message::{Urgency, Voice, joined};

/// So that a model which will not answer is not paid to be asked for ever.
const MAX_PROMPTS: i64 = 3;

impl Store {
    /// Files an answer in the soul, and gives what comes next. An answer that is given again replaces the first, so a
    /// call that is repeated after a crash does no harm.
    pub fn form(&self, step: i64, answer: &str, role: Option<&str>) -> Result<String> {
        let (roles, answer) = (self.charter.borrow().roles.clone(), answer.trim());
        self.write(Durability::PowerCut, |write| {
            let Some(open) = self.open_step()? else {
                return Ok(self
                    .chosen_role()?
                    .as_ref()
                    .map(formation::welcome)
                    .ok_or(Refusal::Formation("you are formed already".to_owned()))?);
            };
            let chosen = roles.iter().find(|offered| {
                step == CHOICE && role.is_some_and(|name| name.trim().eq_ignore_ascii_case(&offered.name))
            });
            let fault = match step {
                _ if !(1..=open).contains(&step) => {
                    Some(format!("this one comes first. {}", formation::question(open, &roles)))
                }
                _ if answer.is_empty() || answer.len() > MAX_ANSWER => {
                    Some(format!("an answer is 1 to {MAX_ANSWER} bytes"))
                }
                CHOICE if chosen.is_none() => {
                    Some(format!("`role` is one of {}", joined(roles.iter().map(|role| &role.name), ", ")))
                }
                _ => None,
            };
            fault.map_or(Ok(()), |fault| Err(Refusal::Formation(fault)))?;
            let kept = "SELECT f.step, f.memory FROM formation f
                        JOIN memories m ON m.owner = f.owner AND m.id = f.memory WHERE f.owner = $1";
            let answers: Vec<(i64, i64)> = write.db.all(kept, params![write.me])?;
            let note = Note {
                revises: answers.iter().find(|(answered, _)| *answered == step).map(|&(_, memory)| memory),
                text: Some(formation::memory(step, answer, chosen)),
                cortex: Some(Cortex::soul()),
                links: chosen.map(|_| answers.iter().map(|&(_, memory)| memory).collect()),
            };
            let upsert = "INSERT INTO formation (owner, step, memory, role) VALUES ($1, $2, $3, $4)
                          ON CONFLICT (owner, step) DO UPDATE SET memory = $3, role = $4";
            write.db.run(
                upsert,
                params![write.me, step, write.remember(write.me, &note)?, chosen.map(|role| &role.name)],
            )?;
            if step == open {
                write.db.run("UPDATE minds SET prompts = 0 WHERE owner = $1", params![write.me])?;
            }
            Ok(chosen.map_or_else(|| formation::question(open.max(step + 1), &roles), formation::welcome))
        })
    }

    /// The role that it has chosen among those on offer.
    pub fn chosen_role(&self) -> Result<Option<Role>> {
        let name: Option<String> =
            self.db.first("SELECT role FROM formation WHERE owner = $1 AND role IS NOT NULL", params![self.me])?;
        Ok(self.charter.borrow().roles.iter().find(|role| Some(&role.name) == name.as_ref()).cloned())
    }

    /// A daemon that starts asks once more, however often the last one did.
    pub fn resume_formation(&self) -> Result<()> {
        self.open_step()?.map_or(Ok(()), |_| {
            self.write(Durability::Crash, |write| {
                write.db.run("UPDATE minds SET prompted = '', prompts = 0 WHERE owner = $1", params![write.me])?;
                write.prompt_formation()
            })
        })
    }

    /// `None` if it is not being formed.
    fn open_step(&self) -> Result<Option<i64>> {
        if self.charter.borrow().roles.is_empty() || self.chosen_role()?.is_some() {
            return Ok(None);
        }
        let answered: i64 =
            self.db.one("SELECT count(*) FROM formation WHERE owner = $1 AND step < $2", params![self.me, CHOICE])?;
        Ok(Some(answered + 1))
    }
}

impl Write<'_> {
    /// Once for each step in each session.
    pub(super) fn prompt_formation(&mut self) -> Result<()> {
        let Some(step) = self.store.open_step()? else { return Ok(()) };
        let occasion = format!("{} {step}", self.store.session_of(self.me)?.map_or(0, |session| session.number));
        self.open_mind(self.me)?;
        let count = "UPDATE minds SET prompted = $2, prompts = prompts + 1
                     WHERE owner = $1 AND prompted <> $2 AND prompts < $3";
        let is_new = self.db.execute(count, params![self.me, occasion, MAX_PROMPTS])? > 0;
        let text = formation::invitation(step, &self.store.charter.borrow().roles);
        let waits = "SELECT EXISTS (SELECT 1 FROM deliveries d JOIN messages m ON m.id = d.message
                     WHERE d.recipient = $1 AND d.seen_at IS NULL AND d.stage <> 'cancelled' AND m.sender = $1 AND m.text = $2)";
        if is_new && !self.db.one::<bool>(waits, params![self.me, text])? {
            self.tell(self.me, Voice::Supervisor, &text, None, Urgency::Next)?;
        }
        Ok(())
    }
}
