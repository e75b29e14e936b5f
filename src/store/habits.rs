//! The habits that an agent has written for itself.

use super::database::Durability;
use super::sql::{Json, params};
use super::{Refusal, Result, Store, Write};
use crate::habits::{MAX_OWN, OWN_PREFIX, OwnHabit};
use crate::message::Name;

impl Store {
    pub fn own_habits(&self, owner: &Name) -> Result<Vec<OwnHabit>> {
        let stored = self
            .db
            .all("SELECT body FROM habits WHERE owner = $1 ORDER BY name LIMIT $2", params![owner, MAX_OWN as u64])?;
        Ok(stored.into_iter().map(|Json(habit)| habit).collect())
    }

    /// It replaces one of the same name.
    pub fn keep_habit(&self, habit: &OwnHabit) -> Result<()> {
        self.write(Durability::PowerCut, |write| {
            write.note_change(write.me, &habit.name)?;
            if self.own_habits(write.me)?.iter().filter(|other| other.name != habit.name).count() >= MAX_OWN {
                return Err(Refusal::TooManyHabits.into());
            }
            let upsert = "INSERT INTO habits (owner, name, body) VALUES ($1, $2, $3) ON CONFLICT (owner, name) DO UPDATE SET body = $3";
            write.db.run(upsert, params![write.me, habit.name, Json(habit)])
        })
    }

    pub fn drop_habit(&self, owner: &Name, name: &str) -> Result<()> {
        self.write(Durability::PowerCut, |write| {
            write.note_change(owner, name)?;
            write.wake(owner);
            match write.db.execute("DELETE FROM habits WHERE owner = $1 AND name = $2", params![owner, name])? {
                0 => Err(Refusal::UnknownHabit(crate::message::clip(name, 100)).into()),
                _ => Ok(()),
            }
        })
    }
}

impl Write<'_> {
    /// A habit that is written anew has not fired.
    fn note_change(&self, owner: &Name, name: &str) -> Result<()> {
        self.open_mind(owner)?;
        self.db.run(
            "DELETE FROM fired_habits WHERE owner = $1 AND habit = $2",
            params![owner, format!("{OWN_PREFIX}{name}")],
        )?;
        self.db.run("UPDATE minds SET habits_version = habits_version + 1 WHERE owner = $1", params![owner])
    }
}
