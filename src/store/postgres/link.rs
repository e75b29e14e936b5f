//! One connection, over which several statements go in one round trip.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;

use futures_util::TryStreamExt;
use futures_util::future::join_all;
use tokio::task::AbortHandle;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Config, Error, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::sql::{Kind, Value};

/// PostgreSQL's text cannot hold NUL, so that is stored as this and `0`, and this itself as this and `1`.
const ESCAPE: char = '\u{1}';

pub type Listener = Arc<dyn Fn() + Send + Sync>;

pub struct Link {
    pub client: Client,
    /// `None` for one that has come only once.
    prepared: HashMap<String, Option<Statement>>,
    reader: AbortHandle,
}

pub struct Request {
    sql: String,
    params: Vec<Value>,
}

#[derive(Default)]
pub struct Answer {
    pub rows: Vec<Vec<Value>>,
    pub changed: usize,
}

impl Request {
    pub fn new(sql: &str, params: &[Value]) -> Self {
        let escaped = |value: &Value| match value {
            Value::Text(text) if text.contains(['\0', ESCAPE]) => {
                Value::Text(text.replace(ESCAPE, "\u{1}1").replace('\0', "\u{1}0"))
            }
            other => other.clone(),
        };
        Self { sql: sql.to_owned(), params: params.iter().map(escaped).collect() }
    }
}

impl Link {
    /// `listener` is called for each notification, and when the connection ends.
    pub async fn open(config: &Config, tls: rustls::ClientConfig, listener: Listener) -> Result<Self, Error> {
        let (client, mut connection) = config.connect(MakeRustlsConnect::new(tls)).await?;
        let read = async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    listener();
                }
            }
            drop(connection);
            listener();
        };
        Ok(Self { client, prepared: HashMap::new(), reader: tokio::spawn(read).abort_handle() })
    }

    /// This takes a round trip, so a brief connection does it only for a statement that comes a second time. One that
    /// lasts does it at once, since the server would otherwise plan each statement twice.
    pub async fn prepare(&mut self, requests: &[Request], is_brief: bool) -> Result<(), Error> {
        let mut wanted = HashMap::new();
        for Request { sql, params } in requests {
            match self.prepared.get(sql) {
                None if is_brief => drop(self.prepared.insert(sql.clone(), None)),
                None | Some(None) => {
                    drop(wanted.insert(sql, Vec::from_iter(params.iter().map(|value| typed(value).1))))
                }
                Some(Some(_)) => {}
            }
        }
        let statements = join_all(wanted.iter().map(|(sql, types)| self.client.prepare_typed(sql, types))).await;
        for (sql, statement) in wanted.into_keys().zip(statements) {
            self.prepared.insert(sql.clone(), Some(statement?));
        }
        Ok(())
    }

    /// They run in order. The error is the first.
    pub async fn exchange(&self, requests: &[Request]) -> Result<Vec<Answer>, Error> {
        join_all(requests.iter().map(|request| self.ask(request))).await.into_iter().collect()
    }

    async fn ask(&self, Request { sql, params }: &Request) -> Result<Answer, Error> {
        let params = params.iter().map(typed);
        let stream = match self.prepared.get(sql) {
            Some(Some(statement)) => self.client.query_raw(statement, params.map(|(value, _)| value)).await,
            Some(None) | None => self.client.query_typed_raw(sql, params).await,
        };
        let mut stream = std::pin::pin!(stream?);
        let mut rows = Vec::new();
        while let Some(row) = stream.try_next().await? {
            rows.push((0..row.len()).map(|column| value(&row, column)).collect::<Result<_, _>>()?);
        }
        Ok(Answer { rows, changed: stream.rows_affected().unwrap_or(0) as usize })
    }
}

/// A connection that has stopped answering would otherwise be waited on for good.
impl Drop for Link {
    fn drop(&mut self) {
        self.reader.abort();
    }
}

fn typed(value: &Value) -> (&(dyn ToSql + Sync), Type) {
    match value {
        Value::Null(Kind::Integer) => (&None::<i64>, Type::INT8),
        Value::Null(Kind::Text) => (&None::<&str>, Type::TEXT),
        Value::Integer(number) => (number, Type::INT8),
        Value::Text(text) => (text, Type::TEXT),
    }
}

fn value(row: &Row, column: usize) -> Result<Value, Error> {
    let unescaped = |text: String| {
        if text.contains(ESCAPE) { text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}") } else { text }
    };
    let value = match *row.columns()[column].type_() {
        Type::VOID => None,
        Type::BOOL => row.try_get::<_, Option<bool>>(column)?.map(|flag| Value::Integer(flag.into())),
        Type::INT8 => row.try_get::<_, Option<i64>>(column)?.map(Value::Integer),
        _ => row.try_get::<_, Option<String>>(column)?.map(|text| Value::Text(unescaped(text))),
    };
    Ok(value.unwrap_or(Value::Null(Kind::Text)))
}
