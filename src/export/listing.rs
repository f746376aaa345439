//! A table as a screen lists it. A list of cases shows only the start of each input, so the cases'
//! text is read on the way out.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::{Content, Destination, delimited::as_cells, report::in_parts, streamed};
use crate::{
    Error, Progress, Result,
    analysis::cases::ScoredRun,
    model::{Cell, Name, NameMap, Table},
    present::{Document, Layout, cases::failures, numbers},
    workbench::{Workbench, cases::AttemptDetail, compare::Comparison},
};

/// A longer list is a grid, with no differences marked.
const MOST_RECORDS: usize = 2000;
const FIELDS: [&str; 4] = ["input", "expected", "output", "error"];

pub struct Listing<'a> {
    pub workbench: &'a Workbench,
    pub table: Table,
    /// The runs that its cases belong to, if it lists cases.
    pub comparison: Option<&'a Comparison>,
}

impl Listing<'_> {
    /// Gives a sentence that says what was written.
    pub fn write(&self, app: &str, to: &Destination, progress: &Progress) -> Result<String> {
        let content = Content::of(format!("{app} {}", self.table.title).trim(), Document::default());
        let rows = self.table.rows.len();
        let has_sides = self.cases().is_some_and(|runs| runs.baseline.is_some()) && rows <= MOST_RECORDS;
        streamed(
            Some(rows),
            |each| self.read(each),
            |mut tab| {
                tab.layout = if has_sides && rows > 0 { Layout::Records } else { Layout::Plain };
                to.write(content.with_tab(tab), progress)
            },
        )
    }

    /// Text that pastes into a spreadsheet, of at most `most_bytes`.
    pub fn cells(&self, most_bytes: usize, progress: &Progress) -> Result<String> {
        let mut text = String::new();
        self.read(&mut |part| {
            text += &as_cells(&part, text.is_empty());
            if text.len() > most_bytes {
                return Err(Error::new("the table is too long for a terminal's clipboard")
                    .hint("Filter it, or press e to write a file."));
            }
            progress.check().map(ControlFlow::Continue)
        })?;
        Ok(text)
    }

    fn cases(&self) -> Option<&Comparison> {
        self.comparison.filter(|_| self.table.columns.first().is_some_and(|name| name == "case"))
    }

    fn read(&self, each: &mut dyn FnMut(Table) -> Result<ControlFlow<()>>) -> Result<()> {
        let part = |rows: &[Vec<Cell>]| {
            let (title, columns) = (self.table.title.clone(), self.table.columns.clone());
            let mut part = Table { title, columns, rows: rows.to_vec() };
            if let Some(comparison) = self.cases() {
                self.add_text(&mut part, comparison)?;
            }
            Ok(part)
        };
        in_parts(&self.table.rows, part, each)
    }

    fn add_text(&self, part: &mut Table, comparison: &Comparison) -> Result<()> {
        type Read = fn(Option<&AttemptDetail>, Option<&AttemptDetail>) -> Option<Cell>;
        let ids = part.rows.iter().map(|row| Name::from(&numbers::cell(&row[0]))).collect_vec();
        let after = self.attempts(&comparison.candidate, &ids)?;
        let before = comparison.baseline.as_ref().map(|run| self.attempts(run, &ids)).transpose()?;
        let output = if before.is_some() { "candidate" } else { "output" };
        let columns: [(&str, Read); 6] = [
            ("input", |was, is| Some(is.or(was)?.text.input.as_ref().into())),
            ("expected", |was, is| Some(is.or(was)?.text.expected.as_ref().into())),
            ("baseline", |was, _| Some(was?.text.output.as_ref().into())),
            (output, |_, is| Some(is?.text.output.as_ref().into())),
            ("why", |_, is| Some(failures(&is?.scores).into())),
            ("error", |_, is| Some(is?.text.error.as_ref().into())),
        ];
        for (name, read) in columns.into_iter().filter(|(name, _)| *name != "baseline" || before.is_some()) {
            let column = part.columns.iter().position(|known| known == name).unwrap_or_else(|| {
                part.columns.push(name.into());
                part.rows.iter_mut().for_each(|row| row.push(Cell::Empty));
                part.columns.len() - 1
            });
            for (row, id) in part.rows.iter_mut().zip(&ids) {
                if let Some(cell) = read(before.as_ref().and_then(|all| all.get(id)), after.get(id)) {
                    row[column] = cell;
                }
            }
        }
        Ok(())
    }

    fn attempts(&self, run: &ScoredRun, ids: &[Name]) -> Result<NameMap<AttemptDetail>> {
        let cases = ids.iter().filter_map(|id| run.case(id));
        let (indexes, ids): (Vec<_>, Vec<_>) =
            cases.map(|case| (run.typical_attempt(case), case.id)).sorted().dedup().unzip();
        Ok(ids.into_iter().zip(self.workbench.details(run, &indexes, &FIELDS)?).collect())
    }
}
