//! The SQLite back end.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, ErrorCode, Transaction, TransactionBehavior};

use super::sql::{FromRow, Value, damaged};
use super::{Result, StoreError};

/// Each takes the store from the format before it to its own. Released ones never change.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
/// How long to wait for another process's write lock.
const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_micros(250);

#[derive(Clone, Copy)]
pub enum Durability {
    /// On disk before the commit returns: for whatever somebody is told is safe.
    PowerCut,
    /// Survives the death of any process, and reaches the disk with a later write: for bookkeeping.
    Crash,
}

pub struct Database(Connection);

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let mut database = Self(Connection::open(path)?);
        // SQLite's own handler sleeps up to 100 ms at a time, and so starves under many writers.
        database.0.busy_handler(Some(|attempts: i32| {
            std::thread::sleep(RETRY_PAUSE * attempts.clamp(1, 8).unsigned_abs());
            RETRY_PAUSE * 8 * attempts.unsigned_abs() < PATIENCE
        }))?;
        // Otherwise a statement is planned anew for each set of values that is bound to it.
        database.0.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        database.0.set_prepared_statement_cache_capacity(48);
        database.0.execute_batch(
            "PRAGMA foreign_keys = ON; PRAGMA cache_size = -128; PRAGMA journal_size_limit = 4194304;",
        )?;
        if database.format()? != MIGRATIONS.len() {
            database.migrate()?;
        }
        Ok(database)
    }

    pub fn begin(&self, durability: Durability) -> Result<Transaction<'_>> {
        self.0.execute_batch(match durability {
            Durability::PowerCut => "PRAGMA synchronous = FULL",
            Durability::Crash => "PRAGMA synchronous = NORMAL",
        })?;
        Ok(Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?)
    }

    /// Gives the number of rows changed.
    pub fn execute(&self, sql: &str, params: &[Value]) -> Result<usize> {
        let mut statement = self.bind(sql, params)?;
        let changed = statement.raw_execute()?;
        #[cfg(test)]
        super::tests::count_steps(&statement);
        Ok(changed)
    }

    pub fn all<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<Vec<T>> {
        let mut statement = self.bind(sql, params)?;
        let width = statement.column_count();
        let mut rows = statement.raw_query();
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            let values = (0..width).map(|column| match row.get_ref(column)? {
                ValueRef::Null => Ok(Value::Null),
                ValueRef::Integer(number) => Ok(Value::Integer(number)),
                other => other.as_str().map(|text| Value::Text(text.to_owned())).map_err(damaged),
            });
            found.push(T::from_row(&mut values.collect::<Result<Vec<_>>>()?.into_iter().peekable())?);
        }
        drop(rows);
        #[cfg(test)]
        super::tests::count_steps(&statement);
        Ok(found)
    }

    pub fn first<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<Option<T>> {
        Ok(self.all(sql, params)?.into_iter().next())
    }

    pub fn one<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<T> {
        self.first(sql, params)?.ok_or_else(|| damaged("a row is missing"))
    }

    pub fn check(&self) -> Result<()> {
        let verdict: String = self.one("PRAGMA quick_check(1)", &[])?;
        if verdict == "ok" { Ok(()) } else { Err(damaged(verdict)) }
    }

    fn format(&self) -> Result<usize> {
        let (found, known) = (self.one::<i64>("PRAGMA user_version", &[])?, MIGRATIONS.len() as i64);
        if found > known { Err(StoreError::TooNew { found, known }) } else { usize::try_from(found).map_err(damaged) }
    }

    fn migrate(&self) -> Result<()> {
        // Turning WAL on does not wait for a lock, and several processes may be creating the store.
        let started = Instant::now();
        while let Err(error) = self.0.execute_batch("PRAGMA journal_mode = WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || started.elapsed() > PATIENCE {
                return Err(error.into());
            }
            std::thread::sleep(RETRY_PAUSE);
        }
        let transaction = self.begin(Durability::PowerCut)?;
        for migration in &MIGRATIONS[self.format()?..] {
            self.0.execute_batch(migration)?;
        }
        self.0.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
        Ok(transaction.commit()?)
    }

    /// To SQLite `$2` is a name, numbered by where it first appears; this binds by the number in it.
    fn bind(&self, sql: &str, params: &[Value]) -> Result<CachedStatement<'_>> {
        let mut statement = self.0.prepare_cached(sql)?;
        for index in 1..=statement.parameter_count() {
            let number = statement.parameter_name(index).and_then(|name| name[1..].parse::<usize>().ok());
            match number.and_then(|number| params.get(number - 1)).expect("each placeholder is given a value") {
                Value::Null => statement.raw_bind_parameter(index, rusqlite::types::Null),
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
