//! The values that cross into the database, and back.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Result, StoreError};
use crate::board::{self, ProposalId, TaskId, TaskStatus};
use crate::event::{Moment, Usd};
use crate::memory::{Cortex, Glow, Vector};
use crate::message::{Address, Channel, MessageId, Name, Owes, Priority, Reference, Urgency, Voice, from_word, joined};

#[derive(Clone, Debug)]
pub enum Value {
    Null(Kind),
    Integer(i64),
    Text(String),
}

/// PostgreSQL has to be told that of a null too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Integer,
    Text,
}

/// The values of `$1`, `$2` and so on.
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::store::sql::ToValue::to_value(&$value)),*] };
}
pub(super) use params;

/// A value that is kept as JSON text.
pub struct Json<T>(pub T);

pub trait ToValue {
    const KIND: Kind;

    fn to_value(&self) -> Value;
}

/// A column, or a run of columns.
pub trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;
}

pub type Row = std::iter::Peekable<std::vec::IntoIter<Value>>;

pub fn decoded<T: FromRow>(rows: Vec<Vec<Value>>) -> Result<Vec<T>> {
    rows.into_iter().map(|values| T::from_row(&mut values.into_iter().peekable())).collect()
}

impl<T: ToValue + ?Sized> ToValue for &T {
    const KIND: Kind = T::KIND;

    fn to_value(&self) -> Value {
        (**self).to_value()
    }
}

impl<T: ToValue> ToValue for Option<T> {
    const KIND: Kind = T::KIND;

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null(T::KIND), T::to_value)
    }
}

impl<T: FromRow> FromRow for Option<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        match row.next_if(|value| matches!(value, Value::Null(_))) {
            Some(_) => Ok(None),
            None => T::from_row(row).map(Some),
        }
    }
}

impl ToValue for str {
    const KIND: Kind = Kind::Text;

    fn to_value(&self) -> Value {
        Value::Text(self.to_owned())
    }
}

impl<T: Serialize> ToValue for Json<T> {
    const KIND: Kind = Kind::Text;

    fn to_value(&self) -> Value {
        Value::Text(serde_json::to_string(&self.0).expect("stored types have only string keys"))
    }
}

impl<T: DeserializeOwned> FromRow for Json<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        serde_json::from_str(&String::from_row(row)?).map(Json).map_err(damaged)
    }
}

/// Ties a type to a kind of value, by one conversion each way.
macro_rules! column {
    ($type:ty, $kind:ident, $to:expr, $from:expr) => {
        impl ToValue for $type {
            const KIND: Kind = Kind::$kind;

            fn to_value(&self) -> Value {
                let convert: fn(&$type) -> _ = $to;
                Value::$kind(convert(self))
            }
        }

        impl FromRow for $type {
            fn from_row(row: &mut Row) -> Result<Self> {
                match row.next() {
                    Some(Value::$kind(value)) => $from(value),
                    other => Err(damaged(format_args!("expected {}, found {other:?}", stringify!($type)))),
                }
            }
        }
    };
}

column!(i64, Integer, |&number| number, Ok);
column!(u64, Integer, |&number| number.min(1 << 40) as i64, |number| u64::try_from(number).map_err(damaged));
column!(bool, Integer, |&flag| i64::from(flag), |number| Ok(number != 0));
column!(Moment, Integer, |moment| moment.0, |millis| Ok(Moment(millis)));
column!(Usd, Integer, |amount| amount.0, |micros| Ok(Usd(micros)));
column!(MessageId, Integer, |id| id.0, |id| Ok(MessageId(id)));
column!(TaskId, Integer, |id| id.0, |id| Ok(TaskId(id)));
column!(ProposalId, Integer, |id| id.0, |id| Ok(ProposalId(id)));
column!(TaskStatus, Text, |status| status.as_str().to_owned(), |text: String| from_word(&text).map_err(damaged));
column!(board::Kind, Text, |kind| kind.as_str().to_owned(), |text: String| from_word(&text).map_err(damaged));
column!(board::ProposalStatus, Text, |status| status.as_str().to_owned(), |text: String| from_word(&text)
    .map_err(damaged));
column!(Vec<TaskId>, Text, |ids| joined(ids, " "), |text: String| {
    let mut ids: Vec<_> = text.split(' ').flat_map(str::parse).map(TaskId).collect();
    ids.sort_unstable();
    Ok(ids)
});
column!(String, Text, String::clone, Ok);
column!(Name, Text, Name::to_string, |text| Name::try_from(text).map_err(damaged));
column!(uuid::Uuid, Text, uuid::Uuid::to_string, |text: String| text.parse().map_err(damaged));
column!(jiff::civil::Date, Text, jiff::civil::Date::to_string, |text: String| text.parse().map_err(damaged));
column!(Channel, Text, Channel::to_string, |text| Channel::try_from(text).map_err(damaged));
column!(Address, Text, Address::to_string, |text| Address::try_from(text).map_err(damaged));
column!(Voice, Text, |voice| voice.as_str().to_owned(), |text: String| from_word(&text).map_err(damaged));
column!(Owes, Text, |owes| owes.as_str().to_owned(), |text: String| from_word(&text).map_err(damaged));
column!(Priority, Integer, |priority| priority.get(), |number| Priority::try_from(number).map_err(damaged));
column!(Urgency, Integer, |&urgency| urgency as i64, |number| {
    Urgency::ALL.into_iter().find(|&urgency| urgency as i64 == number).ok_or_else(|| damaged(number))
});
column!(Glow, Integer, |glow| glow.0, |millis| Ok(Glow(millis)));
column!(Cortex, Text, Cortex::to_string, |text| Cortex::try_from(text).map_err(damaged));
column!(Vector, Text, Vector::text, |text: String| Vector::parse(&text).ok_or_else(|| damaged("a vector")));
column!(Vec<Reference>, Text, |refs| joined(refs, " "), |text: String| {
    // Another agent's role has written them.
    Ok(text.split_whitespace().flat_map(from_word).collect())
});

macro_rules! tuple {
    ($($column:ident),+) => {
        impl<$($column: FromRow),+> FromRow for ($($column,)+) {
            fn from_row(row: &mut Row) -> Result<Self> {
                Ok(($($column::from_row(row)?,)+))
            }
        }
    };
}

tuple!(A, B);
tuple!(A, B, C);
tuple!(A, B, C, D);

/// Reads a struct from consecutive columns, one for each field named.
macro_rules! columns {
    ($type:ident { $($field:ident),+ $(,)? }) => {
        impl $crate::store::sql::FromRow for $type {
            fn from_row(row: &mut $crate::store::sql::Row) -> $crate::store::Result<Self> {
                Ok(Self { $($field: $crate::store::sql::FromRow::from_row(row)?),+ })
            }
        }
    };
}
pub(super) use columns;

pub fn damaged(what: impl std::fmt::Display) -> StoreError {
    StoreError::Damaged(what.to_string())
}
