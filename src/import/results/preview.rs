//! What a picker needs: a table's columns and first rows, how each column is read, and a way to change that.

use std::path::{Path, PathBuf};

use super::{
    columns::Holds,
    fields::{FIELDS, Layout},
    plan::{Plan, Role},
};
use crate::{
    Error, Progress, Result,
    import::{
        Keep, ReadOptions, SavedMapping, Source,
        assemble::Assembler,
        records::Column,
        value::{Raw, squashed},
    },
    stats::Rate,
};

const ROWS: usize = 20;
const CELL_CHARACTERS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ColumnUse {
    /// One of [`Preview::fields`].
    Field(&'static str),
    /// A criterion, whose values are verdicts.
    Criterion,
    /// A criterion whose numbers pass from this one up.
    PassAt(f64),
    /// The verdicts of one of several runs.
    Run,
    /// Kept, and decides nothing.
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PreviewColumn {
    pub name: String,
    pub read_as: ColumnUse,
    /// It holds pass and fail, true and false, or 1 and 0.
    pub could_be_verdict: bool,
    /// The least and the greatest value, if it holds numbers.
    pub range: Option<(f64, f64)>,
}

#[derive(Debug, Clone)]
pub struct Preview {
    pub path: PathBuf,
    /// What this is a preview under.
    pub options: ReadOptions,
    pub columns: Vec<PreviewColumn>,
    /// The start of each cell of the first rows, as text that is not yet safe for a terminal.
    pub rows: Vec<Vec<String>>,
    /// The attempts that pass among the first thousand or so rows, or what still stands in the way.
    pub outcome: Result<Rate>,
}

/// Reads only the start of a table, so it is quick enough to call after each change.
pub fn preview(path: &Path, options: &ReadOptions, saved: &SavedMapping) -> Result<Preview> {
    let progress = Progress::default();
    let Source::Table(table, options) = Source::open(path, options, saved, &progress)? else {
        return Err(Error::new(format!(
            "{} is an eval tool's own file, and has no columns to map",
            path.display()
        ))
        .hint("Give pass marks with --pass-at, or choose criteria with --criteria."));
    };
    let options = ReadOptions { is_final: true, ..options };
    let mut plan = Plan::unchecked(&table, &options, Layout::of(&table.names));
    // Reading the rows below meets the same error, and reports it.
    let _ = plan.place_columns(&table, &options);
    let describe = |(index, column): (usize, Column<'_>)| {
        let values = || column.values.iter().map(|&(_, value)| value);
        let holds = Holds::of(values(), table.dialect);
        let numbers =
            values().filter_map(|value| value.number(table.dialect).ok()?).map(|number| (number, number));
        PreviewColumn {
            name: column.name.into(),
            read_as: plan.use_of(index, &options),
            could_be_verdict: holds.is_binary(),
            range: numbers.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).filter(|_| holds != Holds::Other),
        }
    };
    let columns = table.columns().into_iter().enumerate().map(describe).collect();
    let start = |value: Raw<'_>| value.text().unwrap_or_default().chars().take(CELL_CHARACTERS).collect();
    let mut rows = vec![vec![String::new(); table.names.len()]; table.records().take(ROWS).count()];
    for (index, column) in table.columns().into_iter().enumerate() {
        column
            .values
            .into_iter()
            .take_while(|(row, _)| *row < ROWS)
            .for_each(|(row, value)| rows[row][index] = start(value));
    }
    let reading =
        super::read(table.only_sample(), Assembler::new(options.clone(), saved, Keep::Facts, &progress)?);
    let outcome = reading.map(|reading| {
        reading.runs.iter().flat_map(|run| &run.attempts).map(|attempt| attempt.outcome().passed()).collect()
    });
    Ok(Preview { path: path.into(), options, columns, rows, outcome })
}

impl Plan {
    fn use_of(&self, column: usize, options: &ReadOptions) -> ColumnUse {
        let name = squashed(&self.binding.names[column]);
        let field = (0..FIELDS.len())
            .find(|&field| self.binding.locator(field).is_some_and(|at| at.column == column));
        match options.pass_at.iter().find(|(marked, _)| squashed(marked) == name) {
            Some(&(_, mark)) => ColumnUse::PassAt(mark),
            None if self.runs.iter().any(|run| run.verdict.column == column) => ColumnUse::Run,
            None if self.with_role(Role::Criterion).any(|other| other.at.column == column) => {
                ColumnUse::Criterion
            }
            None => field.map_or(ColumnUse::Other, |field| ColumnUse::Field(FIELDS[field].name)),
        }
    }
}

impl Preview {
    /// The same file under other options.
    pub fn under(&self, options: &ReadOptions) -> Result<Self> {
        preview(&self.path, options, &SavedMapping::default())
    }

    /// What an app has saved, with this mapping added.
    pub fn added_to(&self, saved: &SavedMapping) -> SavedMapping {
        let columns: Vec<_> = self.columns.iter().map(|column| &*column.name).collect();
        saved.updated(&self.options, &columns)
    }

    /// The fields of a result, the most used first.
    pub fn fields() -> impl Iterator<Item = &'static str> {
        let first = ["case_id", "input", "output", "expected", "verdict"];
        first
            .into_iter()
            .chain(FIELDS.iter().map(|field| field.name).filter(move |name| !first.contains(name)))
    }

    /// The options under which `column` has this use, and the other columns keep theirs.
    pub fn assigning(&self, column: usize, wanted: ColumnUse) -> ReadOptions {
        let (mut options, PreviewColumn { name, read_as, .. }) =
            (self.options.clone(), &self.columns[column]);
        let names_with = |sought: ColumnUse| {
            let uses = self
                .columns
                .iter()
                .map(|other| (&other.name, if other.name == *name { wanted } else { other.read_as }));
            uses.filter(|&(_, found)| found == sought).map(|(name, _)| name.clone()).collect()
        };
        options.map.retain(|(field, mapped)| {
            mapped != name && !matches!(wanted, ColumnUse::Field(new) if new == field)
        });
        options.pass_at.retain(|(marked, _)| squashed(marked) != squashed(name));
        match (*read_as, wanted) {
            (_, ColumnUse::Field(field)) => options.map.push((field.into(), name.clone())),
            (_, ColumnUse::PassAt(mark)) => options.pass_at.push((name.clone(), mark)),
            (ColumnUse::Field(field), ColumnUse::Other) => options.map.push((field.into(), String::new())),
            _ => {}
        }
        // A pass mark stops true/false columns from deciding unless they are named.
        if [*read_as, wanted].contains(&ColumnUse::Criterion) || matches!(wanted, ColumnUse::PassAt(_)) {
            options.criteria = names_with(ColumnUse::Criterion);
        }
        if [*read_as, wanted].contains(&ColumnUse::Run) {
            options.runs_from = names_with(ColumnUse::Run);
        }
        options
    }
}
