//! Filters, sorts and groups a list's rows. The only place that speaks to Polars.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use polars::prelude::*;

use super::rows::Rows;
use crate::{
    model::{Cell, Name, NameSet, Table},
    present::numbers,
    workbench::search::literal_pattern,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Order {
    /// Words that a row must all hold. `!word` must be absent.
    pub filter: String,
    /// A column of the table.
    pub sort: Option<usize>,
    pub descending: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Entry {
    Heading(Name, u32),
    Row(u32),
}

impl Entry {
    pub fn row(self) -> Option<usize> {
        if let Self::Row(row) = self { Some(row as usize) } else { None }
    }
}

/// A list's rows as they are filtered and sorted. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Shown {
    pub(super) rows: Arc<Rows>,
    pub(super) entries: Arc<Vec<Entry>>,
    /// Different ids, since one may stand in several groups.
    pub(super) count: usize,
    pub(super) total: usize,
}

impl From<Rows> for Shown {
    fn from(rows: Rows) -> Self {
        let (total, all) = (distinct(rows.ids.iter().copied()), (0..rows.ids.len() as u32).collect());
        Self { entries: Arc::new(grouped(&rows, all)), rows: Arc::new(rows), count: total, total }
    }
}

impl Shown {
    /// How many different rows there are before the filter.
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn title(&self) -> &str {
        &self.rows.table.title
    }

    fn distinct_rows(&self) -> impl Iterator<Item = usize> {
        let mut seen = NameSet::default();
        self.entries
            .iter()
            .filter_map(|entry| entry.row())
            .filter(move |&row| seen.insert(self.rows.ids[row]))
    }

    /// In the order shown, each once.
    pub fn ids(&self) -> Vec<Name> {
        self.distinct_rows().map(|row| self.rows.ids[row]).collect()
    }

    /// The ids from top to bottom, for stepping through them: `None` past either end.
    pub fn neighbour(&self, position: usize, step: isize) -> Option<(usize, Name)> {
        let positions =
            std::iter::successors(position.checked_add_signed(step), |at| at.checked_add_signed(step));
        positions
            .map_while(|at| Some((at, *self.entries.get(at)?)))
            .find_map(|(at, entry)| Some((at, self.rows.ids[entry.row()?])))
    }

    /// A copy with every column, dropped ones too. Make it in a job.
    pub fn to_table(&self) -> Table {
        let Table { title, columns, rows } = &self.rows.table;
        Table {
            title: title.clone(),
            columns: columns.clone(),
            rows: self.distinct_rows().map(|row| rows[row].clone()).collect(),
        }
    }

    pub(super) fn arranged(&self, order: &Order) -> crate::Result<Self> {
        let rows = &self.rows;
        let kept =
            select(rows, order).map_err(|cause| crate::Error::new(format!("cannot filter: {cause}")))?;
        let count = if self.total == rows.ids.len() {
            kept.len()
        } else {
            distinct(kept.iter().map(|&row| rows.ids[row as usize]))
        };
        Ok(Self { entries: Arc::new(grouped(rows, kept)), count, ..self.clone() })
    }
}

fn distinct(ids: impl Iterator<Item = Name>) -> usize {
    ids.collect::<NameSet>().len()
}

fn select(rows: &Rows, order: &Order) -> PolarsResult<Vec<u32>> {
    let count = rows.ids.len();
    let options = SortOptions {
        descending: order.descending,
        nulls_last: true,
        maintain_order: true,
        ..SortOptions::default()
    };
    let sorted = match order.sort {
        Some(column) => sort_key(&rows.table, column).arg_sort(options),
        None if order.descending => IdxCa::from_vec(PlSmallStr::EMPTY, (0..count as u32).rev().collect()),
        None => IdxCa::from_vec(PlSmallStr::EMPTY, (0..count as u32).collect()),
    };
    let mut keep = BooleanChunked::full(PlSmallStr::EMPTY, true, count);
    for word in order.filter.split_whitespace().filter(|&word| word != "!") {
        let absent = word.strip_prefix('!');
        let found = rows.haystack.get_or_init(|| Haystack::of(rows)).holds(absent.unwrap_or(word))?;
        keep = keep & if absent.is_some() { !found } else { found };
    }
    Ok(sorted.filter(&keep.take(&sorted)?)?.into_no_null_iter().collect())
}

/// What a filter searches, for each row.
pub(super) struct Haystack {
    words: StringChunked,
    /// Its times and numbers, each between spaces.
    figures: StringChunked,
}

impl Haystack {
    fn of(rows: &Rows) -> Self {
        let is_figure = |cell: &&Cell| matches!(cell, Cell::Time(_)) || cell.as_number().is_some();
        let words = rows.table.rows.iter().enumerate().map(|(index, row)| {
            let group = rows.groups.get(index).map(|group| group.as_str().into());
            row.iter().filter(|cell| !is_figure(cell)).map(numbers::cell).chain(group).join("\n")
        });
        let figures = rows
            .table
            .rows
            .iter()
            .map(|row| format!(" {} ", row.iter().filter(is_figure).map(numbers::cell).join(" ")));
        Self {
            words: StringChunked::from_iter_values(PlSmallStr::EMPTY, words),
            figures: StringChunked::from_iter_values(PlSmallStr::EMPTY, figures),
        }
    }

    /// Bare digits are more often part of an id, so they match only a whole figure.
    fn holds(&self, word: &str) -> PolarsResult<BooleanChunked> {
        let figure = if word.contains(['-', ':', '.', '%', '$']) { word.into() } else { format!(" {word} ") };
        Ok(self.words.contains(&literal_pattern(word), true)?
            | self.figures.contains(&literal_pattern(&figure), true)?)
    }
}

/// Numbers and times sort by value, and so does a column of ids that are all numbers.
fn sort_key(table: &Table, column: usize) -> Series {
    let cells = || table.rows.iter().map(|row| Some(&row[column]).filter(|&cell| *cell != Cell::Empty));
    let number = |cell: &Cell| match cell {
        Cell::Time(time) => Some(time.micros() as f64),
        Cell::Text(text) => text.parse().ok(),
        other => other.as_number(),
    };
    if cells().flatten().all(|cell| number(cell).is_some()) {
        cells().map(|cell| number(cell?)).collect::<Float64Chunked>().into_series()
    } else {
        cells().map(|cell| Some(numbers::cell(cell?).to_lowercase())).collect::<StringChunked>().into_series()
    }
}

fn grouped(rows: &Rows, kept: Vec<u32>) -> Vec<Entry> {
    if rows.groups.is_empty() {
        return kept.into_iter().map(Entry::Row).collect();
    }
    let mut groups: IndexMap<Name, Vec<Entry>> =
        rows.groups.iter().dedup().map(|&name| (name, Vec::new())).collect();
    kept.into_iter().for_each(|row| groups[&rows.groups[row as usize]].push(Entry::Row(row)));
    let filled = groups.into_iter().filter(|(_, members)| !members.is_empty());
    filled
        .flat_map(|(name, members)| [Entry::Heading(name, members.len() as u32)].into_iter().chain(members))
        .collect()
}
