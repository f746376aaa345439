//! The one table type behind printed tables, lists on screen and exports.

use serde::{Serialize, Serializer};

use super::{Name, Payload, Time};

/// What a word means to a reader, which a front end turns into a colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Warning,
    Bad,
    Quiet,
}

/// A value with enough of its meaning for each destination to write it properly.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Cell {
    /// Unknown, or does not apply.
    #[default]
    Empty,
    Text(String),
    /// The JSON text of a nested value, or of a number too large for the other kinds.
    Json(String),
    Status(&'static str, Tone),
    Bool(bool),
    Integer(i64),
    Number(f64),
    /// A fraction, shown as a percentage.
    Rate(f64),
    /// A change in percentage points, shown with its sign.
    Points(f64),
    Usd(f64),
    Millis(f64),
    Time(Time),
}

impl Cell {
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Number(number) | Self::Rate(number) | Self::Points(number) => Some(number),
            Self::Usd(number) | Self::Millis(number) => Some(number),
            _ => None,
        }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.serialize(serializer),
            Self::Json(json) => Payload::Json(json.clone()).serialize(serializer),
            Self::Status(word, _) => word.serialize(serializer),
            Self::Bool(value) => value.serialize(serializer),
            Self::Integer(number) => number.serialize(serializer),
            Self::Time(time) => time.serialize(serializer),
            other => other.as_number().serialize(serializer),
        }
    }
}

macro_rules! cell_from {
    ($($type:ty => $convert:expr),+ $(,)?) => {
        $(impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                $convert(value)
            }
        })+
    };
}

cell_from! {
    String => Self::Text,
    &str => |text: &str| Self::Text(text.into()),
    &String => |text: &String| Self::Text(text.clone()),
    Name => |name: Name| Self::Text(name.to_string()),
    &Payload => |payload: &Payload| match payload.clone() {
        Payload::Text(text) => Self::Text(text),
        Payload::Json(json) => Self::Json(json),
    },
    bool => Self::Bool,
    u32 => |count: u32| Self::Integer(count.into()),
    usize => |count: usize| Self::Integer(count as i64),
    f64 => Self::Number,
    Time => Self::Time,
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    pub title: String,
    /// Unique within the table.
    pub columns: Vec<String>,
    /// Each as long as `columns`.
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(title: &str, columns: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        Self {
            title: title.into(),
            columns: columns.iter().map(|&name| name.into()).collect(),
            rows: rows.into_iter().collect(),
        }
    }
}
