//! Finds a sheet's header under its title rows, and names its columns.

use std::collections::HashMap;

use itertools::Itertools;

use crate::import::value::{Dialect, Raw};

/// A header lies within this many rows that are not empty.
pub const ROWS_SEARCHED: usize = 40;

/// Says whether a cell is the name of a field.
pub type IsKnown<'a> = &'a dyn Fn(&str) -> bool;

pub struct Header {
    /// Its index among the rows that were searched.
    pub row: usize,
    pub known_names: usize,
}

fn filled(row: &[String]) -> impl Iterator<Item = &str> {
    row.iter().map(|cell| cell.trim()).filter(|cell| !cell.is_empty())
}

/// The row with the most known names, no lower than the first full row. Titles are narrow.
pub fn find(rows: &[Vec<String>], is_known: IsKnown<'_>) -> Option<Header> {
    let widest = rows.iter().map(|row| filled(row).count()).max()?;
    let first_full = rows.iter().position(|row| filled(row).count() == widest)?;
    let is_name =
        |cell: &&str| is_known(cell) && matches!(Raw::Text(cell).mark(Dialect::default()), Ok(None));
    let merits = rows[..=first_full].iter().map(|row| {
        let width = filled(row).count();
        let known_names =
            if width >= widest.min(2) { filled(row).filter(is_name).unique().count() } else { 0 };
        (known_names, 2 * width > widest, width.min(3))
    });
    let (row, (known_names, ..)) = merits.enumerate().min_by_key(|&(_, merit)| std::cmp::Reverse(merit))?;
    Some(Header { row, known_names })
}

/// Unique names: a second `Status` is `Status (2)`, and a column with none is `(column 3)`.
pub fn names(header: &[String]) -> Vec<String> {
    let mut seen = HashMap::<&str, usize>::new();
    let named = header.iter().map(|cell| cell.trim()).enumerate().map(|(index, name)| {
        let times = *seen.entry(name).and_modify(|times| *times += 1).or_insert(1);
        match (name, times) {
            ("", _) => format!("(column {})", index + 1),
            (_, 1) => name.into(),
            _ => format!("{name} ({times})"),
        }
    });
    named.collect()
}

/// Undoes the numbering of [`names`].
pub fn unnumbered(name: &str) -> &str {
    let numbered = name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    numbered.filter(|(_, number)| number.parse::<u16>().is_ok()).map_or(name, |(name, _)| name)
}
