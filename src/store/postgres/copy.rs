//! Moves a team from a SQLite file into a PostgreSQL store that has not been used.

use std::mem::take;
use std::path::Path;

use serde::Serialize;

use super::{Admin, message_terms};
use crate::message::joined;
use crate::store::database::Durability;
use crate::store::sql::{Kind, Value, damaged, decoded, params};
use crate::store::sqlite::Sqlite;
use crate::store::{Result, SHARED_MIGRATIONS, StoreError};

/// How many rows travel together.
const BATCH: usize = 200;

#[derive(Debug, PartialEq, Serialize)]
pub struct Copied {
    pub table: &'static str,
    pub rows: u64,
}

impl Admin {
    /// All or nothing. The file stays as it is, and nothing can write to it meanwhile.
    pub fn copy_from(&self, file: &Path) -> Result<Vec<Copied>> {
        let source = Sqlite::open(file)?;
        source.check()?;
        source.begin(Durability::Crash, None)?;
        self.alone(|| {
            self.require_ready()?;
            let is_used = "SELECT EXISTS (SELECT FROM messages) OR EXISTS (SELECT FROM agents) OR EXISTS (SELECT FROM memories)";
            if self.0.one(is_used, &[])? {
                return Err(StoreError::Misconfigured("the PostgreSQL store is in use already; copy into a new database".to_owned()));
            }
            // Set-up may have declared these. The file's own take their place.
            self.0.script("DELETE FROM members; DELETE FROM channels; DELETE FROM rosters; DELETE FROM commands; DELETE FROM raises")?;
            let copied = tables().map(|table| self.copy_table(&source, table)).collect::<Result<Vec<_>>>()?;
            // No id is given twice, even if its row has been pruned.
            for (table, last) in decoded::<(String, i64)>(source.rows("SELECT name, seq FROM sqlite_sequence WHERE seq > 0", &[])?)? {
                self.0.query("SELECT setval(pg_get_serial_sequence($1, 'id'), $2)", params![table, last])?;
            }
            self.0.script("UPDATE rosters SET fingerprint = ''")?;
            self.0.script(&format!("ANALYZE {}", joined(tables(), ", ")))?;
            Ok(copied)
        })
    }

    fn copy_table(&self, source: &Sqlite, table: &'static str) -> Result<Copied> {
        let columns: Vec<(String, bool)> =
            decoded(source.rows("SELECT name, type = 'INTEGER' FROM pragma_table_info($1)", params![table])?)?;
        let names = joined(columns.iter().map(|(name, _)| name), ", ");
        let place_of =
            |wanted: &str| columns.iter().position(|(name, _)| name == wanted).filter(|_| table == "messages");
        let searched = ["place", "refs", "text", "terms"].map(place_of);

        let (mut rows, mut batch) = (0, Vec::new());
        source.each_row(&format!("SELECT {names} FROM {table}"), &[], &mut |mut values| {
            for (value, _) in values
                .iter_mut()
                .zip(&columns)
                .filter(|(value, (_, is_integer))| *is_integer && matches!(value, Value::Null(_)))
            {
                *value = Value::Null(Kind::Integer);
            }
            if let [Some(place), Some(refs), Some(text), Some(terms)] = searched
                && let [Value::Text(place), Value::Text(refs), Value::Text(text)] =
                    [&values[place], &values[refs], &values[text]]
            {
                values[terms] = Value::Text(message_terms(place, refs, text));
            }
            batch.push(values);
            rows += 1;
            if batch.len() == BATCH { self.insert(table, &names, take(&mut batch)) } else { Ok(()) }
        })?;
        self.insert(table, &names, batch).map(|()| Copied { table, rows })
    }

    /// In one statement, since the server sets up a table's checks and policies anew for each.
    fn insert(&self, table: &str, columns: &str, rows: Vec<Vec<Value>>) -> Result<()> {
        let Some(width) = rows.first().map(Vec::len) else { return Ok(()) };
        let places =
            |row| format!("({})", joined((1..=width).map(|column| format!("${}", row * width + column)), ", "));
        // One who has a login already is the same agent or person.
        let known = "ON CONFLICT (name) DO UPDATE SET is_gone = 0 WHERE principals.is_agent = excluded.is_agent";
        let (count, if_known) = (rows.len(), if table == "principals" { known } else { "" });
        let insert =
            format!("INSERT INTO {table} ({columns}) VALUES {} {if_known}", joined((0..count).map(places), ", "));
        if self.0.query(&insert, &Vec::from_iter(rows.into_iter().flatten()))?.changed == count {
            Ok(())
        } else {
            Err(damaged("a name is an agent's in one store and a person's in the other"))
        }
    }
}

/// Each comes after those that it refers to.
fn tables() -> impl Iterator<Item = &'static str> {
    SHARED_MIGRATIONS
        .iter()
        .flat_map(|sql| sql.lines())
        .filter_map(|line| line.strip_prefix("CREATE TABLE ")?.split(' ').next())
}
