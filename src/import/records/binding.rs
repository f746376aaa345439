//! Decides which column is which field.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;

use super::{Field, FieldKey, Row, Sampled, fields::Fit};
use crate::{
    Error, Result,
    error::ErrorKind,
    import::{
        source::{Block, Record, unnumbered},
        value::{Dialect, Raw, quoted, squashed},
    },
};

/// A column, and a path into the JSON that it holds.
#[derive(Debug, Clone, PartialEq)]
pub struct Locator {
    pub column: usize,
    pub path: Vec<String>,
}

impl From<usize> for Locator {
    fn from(column: usize) -> Self {
        Self { column, path: Vec::new() }
    }
}

pub struct Binding {
    pub(super) fields: Vec<Field>,
    pub dialect: Dialect,
    pub names: Vec<String>,
    columns: HashMap<String, usize>,
    /// One for each field.
    locators: Vec<Option<Locator>>,
    /// One for each column: whether a field takes all of it.
    taken: Vec<bool>,
    /// The fields that a key can fill when it first appears after the sample.
    late_names: HashMap<String, (usize, Fit)>,
    may_grow: bool,
    /// Columns that the user named and the sample lacks, and whether a row has had them since.
    awaited: Vec<(usize, AtomicBool)>,
    /// The first thing that only the user can settle.
    problem: Option<Error>,
}

pub fn needs_mapping(message: String, hint: String) -> Error {
    Error::of(ErrorKind::NeedsMapping, message).hint(hint)
}

/// A flag's value as a shell takes it.
pub fn argument(value: &str) -> String {
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "_-.,=:/@".contains(c));
    if is_plain { value.into() } else { format!("'{}'", value.replace('\'', r"'\''")) }
}

impl Binding {
    pub fn field_of(&self, name: &str) -> Option<&'static str> {
        let field = match self.columns.get(name) {
            Some(&column) => self.locators.iter().position(|at| *at == Some(column.into()))?,
            None => self.late_names.get(&squashed(name))?.0,
        };
        Some(self.fields[field].name)
    }

    /// `fits` may refuse a column, by their indexes, to a field whose name it has.
    pub fn new(
        table: &Sampled,
        fields: &[Field],
        map: &[(String, String)],
        fits: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let mut binding = Self {
            fields: fields.into(),
            dialect: table.dialect,
            names: table.names.clone(),
            columns: table.names.iter().cloned().zip(0..).collect(),
            locators: vec![None; fields.len()],
            taken: vec![false; table.names.len()],
            late_names: HashMap::new(),
            may_grow: table.may_grow,
            awaited: Vec::new(),
            problem: None,
        };
        let mut open = vec![true; fields.len()];
        for (field, column) in map {
            match binding.map(table, field, column) {
                Ok(field) => open[field] = false,
                Err(error) => binding.object(error),
            }
        }
        let names: Vec<_> = table.names.iter().map(|name| squashed(unnumbered(name))).collect();
        for fit in [Fit::Exact, Fit::Alias, Fit::LastResort] {
            for field in (0..fields.len()).filter(|&field| open[field]) {
                let wanted: Vec<_> =
                    fields[field].names().filter(|name| name.1 == fit).map(|name| name.0).collect();
                if binding.locators[field].is_none() {
                    let found = names.iter().positions(|name| wanted.contains(name));
                    let found =
                        found.filter(|&column| !binding.taken[column] && fits(field, column)).collect();
                    binding.choose(table, field, found, fit);
                }
                for name in wanted {
                    binding.late_names.entry(name).or_insert((field, fit));
                }
            }
        }
        let is_empty = table.records().next().is_none() && table.names.is_empty();
        for (field, _) in fields
            .iter()
            .zip(binding.locators.clone())
            .filter(|(field, found)| field.required && found.is_none() && !is_empty)
        {
            binding.object(binding.missing(field.name, field.name));
        }
        binding
    }

    fn object(&mut self, problem: Error) {
        self.problem.get_or_insert(problem);
    }

    /// Applies one `--map`. An empty column name means that the file has no such field.
    fn map(&mut self, table: &Sampled, name: &str, column: &str) -> Result<usize> {
        let exact = self.fields.iter().position(|field| squashed(field.name) == squashed(name));
        let field = exact
            .or_else(|| self.fields.iter().position(|field| field.answers_to(name)))
            .ok_or_else(|| {
                Error::new(format!("--map names the field {name:?}, which these records do not have")).hint(
                    format!("The fields are {}.", self.fields.iter().map(|field| field.name).join(", ")),
                )
            })?;
        let locator = (!column.is_empty()).then(|| self.locate(table, column, "--map")).transpose()?;
        self.set(field, locator);
        Ok(field)
    }

    fn choose(&mut self, table: &Sampled, field: usize, found: Vec<usize>, fit: Fit) {
        // Two keys that no record has together are one column, spelled in two ways.
        let together = || {
            let names: Vec<_> = found.iter().map(|&column| &self.names[column]).collect();
            let filled = |record: Record<'_>| {
                record
                    .members()
                    .filter(|(key, value)| !value.is_absent() && names.iter().any(|name| *name == key))
                    .count()
            };
            !table.format.starts_with("json") || table.records().any(|record| filled(record) > 1)
        };
        match found[..] {
            [] => {}
            [column] => self.set(field, Some(column.into())),
            [first, ..] if !together() => {
                found[1..].iter().for_each(|&column| {
                    self.columns.remove(&self.names[column]);
                    self.taken[column] = true;
                });
                self.set(field, Some(first.into()));
            }
            _ if fit == Fit::LastResort => {}
            _ => {
                let name = self.fields[field].name;
                let columns = || found.iter().map(|&column| &self.names[column]);
                let flags =
                    columns().map(|column| format!("--map {}", argument(&format!("{name}={column}"))));
                self.object(needs_mapping(
                    format!(
                        "the columns {} could each be the {name}",
                        columns().map(|name| format!("{name:?}")).join(" and ")
                    ),
                    format!("Say which with {}.", flags.format(" or ")),
                ));
            }
        }
    }

    pub fn set(&mut self, field: impl FieldKey, locator: Option<Locator>) {
        let field = field.index(&self.fields);
        let whole =
            |locator: &Option<Locator>| locator.as_ref().filter(|at| at.path.is_empty()).map(|at| at.column);
        if let Some(column) = whole(&self.locators[field]) {
            self.taken[column] = false;
        }
        if let Some(column) = whole(&locator) {
            self.taken[column] = true;
        }
        self.locators[field] = locator;
    }

    /// The field takes no column, now or later.
    pub fn release(&mut self, field: impl FieldKey) {
        let index = field.index(&self.fields);
        self.set(index, None);
        self.late_names.retain(|_, (late, _)| *late != index);
    }

    fn find(&self, name: &str) -> Option<usize> {
        let loosely = || self.names.iter().position(|known| squashed(known) == squashed(name));
        self.columns.get(name).copied().or_else(loosely)
    }

    /// A column, or a dotted path into one.
    pub fn resolve(&self, table: &Sampled, name: &str) -> Option<Locator> {
        let inside = name.rmatch_indices('.').find_map(|(dot, _)| {
            let path = name[dot + 1..].split('.').map(Into::into).collect();
            Some(Locator { column: self.find(&name[..dot])?, path })
        });
        let exact = self.columns.get(name).map(|&column| column.into());
        exact.or_else(|| inside.filter(|_| table.has_path(name))).or_else(|| self.find(name).map(Into::into))
    }

    /// As [`Self::resolve`], for what the user gave to `flag`. It may yet turn up after the sample.
    pub fn locate(&mut self, table: &Sampled, name: &str, flag: &str) -> Result<Locator> {
        if let Some(found) = self.resolve(table, name) {
            return Ok(found);
        }
        if !self.may_grow {
            return Err(self.no_column(name, flag));
        }
        let column = self.names.len();
        self.names.push(name.into());
        self.taken.push(false);
        self.columns.insert(name.into(), column);
        self.awaited.push((column, AtomicBool::new(false)));
        Ok(column.into())
    }

    fn list(&self) -> String {
        let shown = self.names.len() - self.awaited.len();
        let more = if shown > 40 { ", …" } else { "" };
        let names = self.names.iter().take(shown.min(40)).map(|name| quoted(Raw::Text(name)));
        if shown == 0 {
            "It has no columns.".into()
        } else {
            format!("Its columns are {}{more}.", names.format(", "))
        }
    }

    fn no_column(&self, name: &str, flag: &str) -> Error {
        needs_mapping(format!("{flag} names the column {name:?}, which the file does not have"), self.list())
    }

    /// No column is `what`, which `--map field=…` would settle.
    pub fn missing(&self, what: &str, field: &str) -> Error {
        needs_mapping(
            format!("no column is the {what}"),
            format!("Name it with --map {field}=COLUMN. {}", self.list()),
        )
    }

    pub fn check(&self) -> Result<()> {
        self.problem.clone().map_or(Ok(()), Err)
    }

    /// After the last row: the columns that the user named must have turned up.
    pub fn check_all_seen(&self) -> Result<()> {
        let unseen = self.awaited.iter().find(|(_, seen)| !seen.load(Relaxed));
        unseen.map_or(Ok(()), |(column, _)| Err(self.no_column(&self.names[*column], "a flag")))
    }

    pub fn locator(&self, field: impl FieldKey) -> Option<&Locator> {
        self.locators[field.index(&self.fields)].as_ref()
    }

    pub fn spell(&self, at: &Locator) -> String {
        std::iter::once(&self.names[at.column]).chain(&at.path).join(".")
    }

    /// The columns that no field takes.
    pub fn others(&self) -> impl Iterator<Item = usize> {
        self.taken.iter().positions(|taken| !taken)
    }

    /// Each field that has a column, with that column.
    pub fn bound(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.fields
            .iter()
            .zip(&self.locators)
            .filter_map(|(field, at)| Some((field.name, self.spell(at.as_ref()?))))
    }

    pub fn describe(&self) -> Vec<String> {
        let (same, renamed): (Vec<_>, Vec<_>) = self.bound().partition(|(field, column)| field == column);
        let same =
            (!same.is_empty()).then(|| format!("by name: {}", same.iter().map(|pair| pair.0).join(", ")));
        same.into_iter()
            .chain(renamed.iter().map(|(field, column)| format!("{field}: from {column}")))
            .collect()
    }

    pub fn describe_others(&self) -> Option<String> {
        let names = self.others().map(|column| &self.names[column]).join(", ");
        (!names.is_empty()).then(|| format!("kept as metadata: {names}"))
    }

    pub fn each_row(&self, block: &Block, mut visit: impl FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        let mut row =
            Row { binding: self, number: 0, cells: Vec::new(), values: Vec::new(), late: Vec::new() };
        let required = self.fields.iter().positions(|field| field.required).collect_vec();
        let bound = self
            .locators
            .iter()
            .enumerate()
            .filter_map(|(field, at)| Some((field, at.as_ref()?)))
            .collect_vec();
        // The last record's keys and their columns, which the next one most likely has too.
        let mut keys = Vec::<(Raw, Option<usize>)>::new();
        for record in block.records() {
            row.number = record.number;
            row.late.clear();
            row.cells.clear();
            row.cells.resize(self.names.len(), Raw::Absent);
            for (position, (key, value)) in record.spelled_members().enumerate() {
                let name = || key.text().unwrap_or_default();
                if keys.get(position).is_none_or(|(known, _)| *known != key) {
                    keys.resize(keys.len().max(position + 1), (Raw::Absent, None));
                    keys[position] = (key, self.columns.get(&*name()).copied());
                }
                match keys[position].1 {
                    _ if value.is_absent() => {}
                    Some(column) => row.cells[column] = value,
                    None => row.late.push((name(), value)),
                }
            }
            row.values.clear();
            row.values.resize(self.fields.len(), Raw::Absent);
            for &(field, at) in &bound {
                row.values[field] = row.cell(at);
            }
            row.late.retain(|(key, value)| match self.late_names.get(&squashed(key)) {
                Some(&(field, fit)) if fit == Fit::Exact || row.values[field].is_absent() => {
                    row.values[field] = *value;
                    false
                }
                _ => true,
            });
            for (_, seen) in self.awaited.iter().filter(|(column, _)| !row.cells[*column].is_absent()) {
                seen.store(true, Relaxed);
            }
            let visited = match required.iter().find(|&&field| row.values[field].is_absent()) {
                _ if is_totals(&row.cells, self.dialect) => {
                    Err(Error::new("this row looks like the sheet's totals, which would count as a record")
                        .hint("Remove it, or give it another name if it is a record."))
                }
                Some(&field) => Err(row.empty(field)),
                None => visit(&row),
            };
            visited.map_err(|error| error.at(record.place()))?;
        }
        Ok(())
    }
}

/// A word such as Total, and then nothing but numbers.
fn is_totals(cells: &[Raw<'_>], dialect: Dialect) -> bool {
    const WORDS: [&str; 8] =
        ["Total", "TOTAL", "Totals", "Grand Total", "Grand total", "Average", "AVERAGE", "Mean"];
    let mut filled = cells.iter().filter(|cell| !cell.is_absent()).peekable();
    matches!(filled.next(), Some(Raw::Text(first)) if WORDS.contains(&first.trim_end_matches([' ', ':'])))
        && filled.peek().is_some()
        && filled.all(|cell| cell.number(dialect).is_ok())
}
