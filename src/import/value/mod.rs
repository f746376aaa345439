//! One value of a file, and the ways in which people and programs spell what it means.

mod dates;
mod fingerprint;
mod numbers;
mod raw;
mod words;

pub use dates::DateOrder;
pub use fingerprint::{case_id, case_id_apart, case_id_spelled, fingerprint, same_value, spelling};
pub use numbers::Decimal;
pub use raw::{JsonObject, Raw};
pub use words::{Mark, name, quoted, squashed, words};

/// What a file's own values, or the user, say about spellings that can be read in two ways.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Dialect {
    pub decimal: Option<Decimal>,
    pub dates: Option<DateOrder>,
    /// Semicolons separate the cells, as they do where a point groups thousands.
    pub point_may_group: bool,
}

impl Dialect {
    /// Fills what is still open from `values`, where all that can be read in only one way agree.
    pub(super) fn settled_by<'a>(self, values: impl Iterator<Item = Raw<'a>>) -> Self {
        use itertools::Itertools;
        let short: Vec<_> = values.filter_map(Raw::short_text).collect();
        let decimals = short.iter().filter_map(|text| Decimal::shown_by(text));
        let orders = short.iter().filter_map(|text| DateOrder::shown_by(text));
        Self {
            decimal: self.decimal.or_else(|| decimals.into_iter().all_equal_value().ok()),
            dates: self.dates.or_else(|| orders.into_iter().all_equal_value().ok()),
            ..self
        }
    }
}
