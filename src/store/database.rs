//! The two back ends, behind the few calls that the queries need.

use super::operations::Operation;
use super::postgres::Postgres;
use super::sql::{FromRow, Value, damaged, decoded};
use super::sqlite::Sqlite;
use super::{Result, StoreError};
use crate::message::Name;

#[derive(Clone, Copy)]
pub enum Durability {
    /// On disk before the commit returns: for whatever somebody is told is safe.
    PowerCut,
    /// Survives the death of any of verger's processes: for bookkeeping.
    Crash,
}

/// Whether other writes may go on beside this one. On SQLite none ever does.
#[derive(Clone, Copy, PartialEq)]
pub enum Company {
    /// It changes its own rows and adds mail.
    Any,
    /// It changes what others may be acting on.
    None,
}

/// Once another daemon has a later epoch, no write under this lease goes through.
#[derive(Clone)]
pub struct Lease {
    pub agent: Name,
    pub epoch: i64,
}

pub enum Database {
    Sqlite(Sqlite),
    Postgres(Box<Postgres>),
}

impl Database {
    pub fn begin(&self, durability: Durability, company: Company, lease: Option<&Lease>) -> Result<()> {
        match self {
            Self::Sqlite(file) => file.begin(durability, lease),
            // Every commit is flushed, since a daemon outlives a crash of the server and would not know what it had lost.
            Self::Postgres(server) => server.begin(company, lease),
        }
    }

    pub fn commit(&self, lease: Option<&Lease>) -> Result<()> {
        match self {
            Self::Sqlite(file) => file.commit(),
            Self::Postgres(server) => server.commit(lease),
        }
    }

    pub fn roll_back(&self) {
        match self {
            Self::Sqlite(file) => file.roll_back(),
            Self::Postgres(server) => server.roll_back(),
        }
    }

    /// Its failure may come only with the transaction's next answer.
    pub fn run(&self, sql: &str, params: &[Value]) -> Result<()> {
        match self {
            Self::Sqlite(file) => file.execute(sql, params).map(drop),
            Self::Postgres(server) => server.run(sql, params),
        }
    }

    /// Gives the number of rows changed.
    pub fn execute(&self, sql: &str, params: &[Value]) -> Result<usize> {
        match self {
            Self::Sqlite(file) => file.execute(sql, params),
            Self::Postgres(server) => Ok(server.query(sql, params)?.changed),
        }
    }

    pub fn all<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<Vec<T>> {
        decoded(self.rows(sql, params)?)
    }

    pub fn first<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<Option<T>> {
        Ok(self.all(sql, params)?.into_iter().next())
    }

    pub fn one<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<T> {
        self.first(sql, params)?.ok_or_else(|| damaged("a row is missing"))
    }

    /// The statement that carries out an operation here.
    pub fn named(&self, operation: &Operation) -> &'static str {
        match self {
            Self::Sqlite(_) => operation.sql,
            Self::Postgres(_) => operation.call,
        }
    }

    pub fn server(&self) -> Option<&Postgres> {
        match self {
            Self::Sqlite(_) => None,
            Self::Postgres(server) => Some(server),
        }
    }

    pub fn require_server(&self) -> Result<&Postgres> {
        self.server().ok_or(StoreError::NotShared)
    }

    fn rows(&self, sql: &str, params: &[Value]) -> Result<Vec<Vec<Value>>> {
        match self {
            Self::Sqlite(file) => file.rows(sql, params),
            Self::Postgres(server) => Ok(server.query(sql, params)?.rows),
        }
    }
}
