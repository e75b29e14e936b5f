//! The SQLite back end.

mod search;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, ErrorCode};

use super::database::{Durability, Lease};
use super::sql::{FromRow, Kind, Value, damaged, decoded, params};
use super::{Result, SHARED_MIGRATIONS, StoreError, require_known_format};

/// What follows each of the shared migrations here.
const MIGRATIONS: [&str; SHARED_MIGRATIONS.len()] = [include_str!("schema.sql")];
/// How long to wait for another process's write lock.
const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_micros(250);

pub struct Sqlite {
    connection: Connection,
    bell: PathBuf,
}

/// An empty file that each commit opens and closes, if it exists. That writes nothing, and inotify tells any view of it.
pub fn bell_of(store: &Path) -> PathBuf {
    store.with_extension("bell")
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let mut database = Self { connection: Connection::open(path)?, bell: bell_of(path) };
        // SQLite's own handler sleeps up to 100 ms at a time, and so starves under many writers.
        database.connection.busy_handler(Some(|attempts: i32| {
            std::thread::sleep(RETRY_PAUSE * attempts.clamp(1, 8).unsigned_abs());
            RETRY_PAUSE * 8 * attempts.unsigned_abs() < PATIENCE
        }))?;
        // Otherwise a statement is planned anew for each set of values that is bound to it.
        database.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        database.connection.set_prepared_statement_cache_capacity(48);
        database.connection.execute_batch(
            "PRAGMA foreign_keys = ON; PRAGMA cache_size = -128; PRAGMA journal_size_limit = 4194304;",
        )?;
        // A backup comes back with another journal.
        if database.format()? != MIGRATIONS.len() || database.one::<String>("PRAGMA journal_mode", &[])? != "wal" {
            database.migrate()?;
        }
        Ok(database)
    }

    pub fn begin(&self, durability: Durability, lease: Option<&Lease>) -> Result<()> {
        self.connection.execute_batch(match durability {
            Durability::PowerCut => "PRAGMA synchronous = FULL",
            Durability::Crash => "PRAGMA synchronous = NORMAL",
        })?;
        self.execute("BEGIN IMMEDIATE", &[])?;
        let holds = "SELECT EXISTS (SELECT 1 FROM agents WHERE name = $1 AND epoch = $2)";
        match lease {
            Some(Lease { agent, epoch }) if !self.one::<bool>(holds, params![agent, epoch])? => {
                Err(StoreError::Superseded)
            }
            _ => Ok(()),
        }
    }

    pub fn commit(&self) -> Result<()> {
        self.execute("COMMIT", &[])?;
        drop(File::options().write(true).open(&self.bell));
        Ok(())
    }

    /// SQLite has done so itself after some errors.
    pub fn roll_back(&self) {
        let _ = self.connection.execute_batch("ROLLBACK");
    }

    /// Gives the number of rows changed.
    pub fn execute(&self, sql: &str, params: &[Value]) -> Result<usize> {
        let mut statement = self.bind(sql, params)?;
        let changed = statement.raw_execute()?;
        #[cfg(test)]
        super::tests::count_steps(&statement);
        Ok(changed)
    }

    pub fn rows(&self, sql: &str, params: &[Value]) -> Result<Vec<Vec<Value>>> {
        let mut found = Vec::new();
        self.each_row(sql, params, &mut |values| {
            found.push(values);
            Ok(())
        })?;
        Ok(found)
    }

    pub fn each_row(&self, sql: &str, params: &[Value], take: &mut dyn FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
        let mut statement = self.bind(sql, params)?;
        let width = statement.column_count();
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let values = (0..width).map(|column| match row.get_ref(column)? {
                ValueRef::Null => Ok(Value::Null(Kind::Text)),
                ValueRef::Integer(number) => Ok(Value::Integer(number)),
                other => other.as_str().map(|text| Value::Text(text.to_owned())).map_err(damaged),
            });
            take(values.collect::<Result<_>>()?)?;
        }
        drop(rows);
        #[cfg(test)]
        super::tests::count_steps(&statement);
        Ok(())
    }

    pub fn one<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<T> {
        decoded(self.rows(sql, params)?)?.pop().ok_or_else(|| damaged("a row is missing"))
    }

    /// Writes a copy as of one moment into an empty file, and holds up no writer.
    pub fn back_up(&self, file: &Path) -> Result<()> {
        self.connection.execute("VACUUM INTO CAST($1 AS TEXT)", [file.as_os_str().as_encoded_bytes()])?;
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        let verdict: String = self.one("PRAGMA quick_check(1)", &[])?;
        if verdict == "ok" { Ok(()) } else { Err(damaged(verdict)) }
    }

    fn format(&self) -> Result<usize> {
        require_known_format(self.one("PRAGMA user_version", &[])?)
    }

    fn migrate(&self) -> Result<()> {
        // Turning WAL on does not wait for a lock, and several processes may be creating the store.
        let started = Instant::now();
        while let Err(error) = self.connection.execute_batch("PRAGMA journal_mode = WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || started.elapsed() > PATIENCE {
                return Err(error.into());
            }
            std::thread::sleep(RETRY_PAUSE);
        }
        self.begin(Durability::PowerCut, None)?;
        for (shared, own) in SHARED_MIGRATIONS.iter().zip(MIGRATIONS).skip(self.format()?) {
            self.connection.execute_batch(shared)?;
            self.connection.execute_batch(own)?;
        }
        self.connection.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
        self.commit()
    }

    /// To SQLite `$2` is a name, numbered by where it first appears; this binds by the number in it.
    fn bind(&self, sql: &str, params: &[Value]) -> Result<CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for index in 1..=statement.parameter_count() {
            let number = statement.parameter_name(index).and_then(|name| name[1..].parse::<usize>().ok());
            match number.and_then(|number| params.get(number - 1)).expect("each placeholder is given a value") {
                Value::Null(_) => statement.raw_bind_parameter(index, rusqlite::types::Null),
                Value::Integer(number) => statement.raw_bind_parameter(index, number),
                Value::Text(text) => statement.raw_bind_parameter(index, text),
            }?;
        }
        Ok(statement)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::ConstraintViolation) => {
                damaged(error)
            }
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
