//! What the user says about a file: flags for this reading, and a mapping saved for an app.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    records::{Sampled, argument},
    value::{DateOrder, Decimal, squashed},
};

/// How to read a file whose columns do not speak for themselves.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReadOptions {
    /// Field, then column. An empty column says that the file has no such field.
    pub map: Vec<(String, String)>,
    pub criteria: Vec<String>,
    pub pass_at: Vec<(String, f64)>,
    pub runs_from: Vec<String>,
    pub encoding: Option<String>,
    /// Of a workbook.
    pub sheet: Option<String>,
    pub dates: Option<DateOrder>,
    pub decimal: Option<Decimal>,
    /// The user has seen all of it in a preview, so nothing that is saved is added.
    pub is_final: bool,
}

/// `[apps.NAME.reading]` in `flipside.toml`. An app's files come in several layouts, so each entry
/// counts only for a file that has the column or criterion it names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedMapping {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs_from: Vec<String>,
    pub dates: Option<DateOrder>,
    pub decimal: Option<Decimal>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub map: IndexMap<String, String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub pass_at: IndexMap<String, f64>,
}

impl SavedMapping {
    /// With `options` in place of all that it says about `columns`. An encoding and a sheet's name
    /// belong to one file, and are left out.
    pub(super) fn updated(&self, options: &ReadOptions, columns: &[&str]) -> Self {
        let is_other = |name: &str| columns.iter().all(|column| squashed(column) != squashed(name));
        let names = |saved: &[String], given: &[String]| {
            saved.iter().filter(|name| is_other(name)).chain(given).unique().cloned().collect()
        };
        let mut kept = self.clone();
        kept.map.retain(|_, column| !column.is_empty() && is_other(column));
        kept.map.extend(options.map.iter().cloned());
        kept.pass_at.retain(|name, _| is_other(name));
        kept.pass_at.extend(options.pass_at.iter().cloned());
        Self {
            criteria: names(&self.criteria, &options.criteria),
            runs_from: names(&self.runs_from, &options.runs_from),
            dates: options.dates.or(self.dates),
            decimal: options.decimal.or(self.decimal),
            ..kept
        }
    }
}

impl ReadOptions {
    /// Adds what is saved and `applies`, where no flag says otherwise.
    pub(super) fn with_saved(&self, saved: &SavedMapping, applies: impl Fn(&str) -> bool) -> Self {
        let mut options = self.clone();
        if self.is_final {
            return options;
        }
        let is_given = |field: &String, column: &String| {
            self.map.iter().any(|given| given.0 == *field || given.1 == *column)
        };
        let map = saved
            .map
            .iter()
            .filter(|(field, column)| (column.is_empty() || applies(column)) && !is_given(field, column));
        options.map.extend(map.map(|(field, column)| (field.clone(), column.clone())));
        let is_marked = |name: &str| self.pass_at.iter().any(|(given, _)| squashed(given) == squashed(name));
        let marks = saved.pass_at.iter().filter(|(name, _)| applies(name) && !is_marked(name));
        options.pass_at.extend(marks.map(|(name, &mark)| (name.clone(), mark)));
        for (given, saved) in
            [(&mut options.criteria, &saved.criteria), (&mut options.runs_from, &saved.runs_from)]
        {
            if given.is_empty() {
                given.extend(saved.iter().filter(|name| applies(name)).cloned());
            }
        }
        options
    }

    /// As [`Self::with_saved`], for a table. Its own values say more about its spellings than what is saved.
    pub(super) fn for_table(&self, saved: &SavedMapping, table: &mut Sampled) -> Self {
        table.dialect.dates = table.dialect.dates.or(saved.dates);
        table.dialect.decimal = table.dialect.decimal.or(saved.decimal);
        self.with_saved(saved, |name| {
            table.names.iter().any(|known| squashed(known) == squashed(name)) || table.has_path(name)
        })
    }

    /// The flags that say the same on a command line.
    pub fn flags(&self) -> String {
        let list = |names: &[String]| (!names.is_empty()).then(|| names.join(","));
        let word = |value: Option<&'static str>| value.map(String::from);
        let map = self.map.iter().map(|(field, column)| ("map", Some(format!("{field}={column}"))));
        let marks = self.pass_at.iter().map(|(name, mark)| ("pass-at", Some(format!("{name}={mark}"))));
        let others = [
            ("criteria", list(&self.criteria)),
            ("runs-from", list(&self.runs_from)),
            ("encoding", self.encoding.clone()),
            ("sheet", self.sheet.clone()),
            ("dates", word(self.dates.map(Into::into))),
            ("decimal", word(self.decimal.map(Into::into))),
        ];
        let flags = map
            .chain(marks)
            .chain(others)
            .filter_map(|(flag, value)| Some(format!("--{flag} {}", argument(&value?))));
        flags.collect::<Vec<_>>().join(" ")
    }
}
