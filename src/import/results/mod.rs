//! Results in a table or in JSON records, with verdicts in any of the four shapes.

mod columns;
mod fields;
mod per_column;
mod plan;
mod preview;
mod row;
mod scores;

pub use fields::FIELDS;
use itertools::Itertools;
pub use preview::{ColumnUse, Preview, PreviewColumn, preview};

use self::{
    fields::{Key, Layout},
    plan::{Plan, Role},
};
use super::{
    ReadOptions, Reading,
    assemble::Assembler,
    records::Sampled,
    value::{Mark, Raw},
};
use crate::{Error, Result, model::Verdict};

pub fn read(table: Sampled, mut file: Assembler<'_>) -> Result<Reading> {
    if table.records().next().is_none() {
        return Err(Error::new("the file holds no rows").hint("Check the step that writes it."));
    }
    let plan = Plan::new(&table, &file.options)?;
    let format = table.format;
    file.notes.extend(table.note.clone());
    file.notes.extend(plan.overlooked_failures(&table));
    file.mapping = plan.describe();
    file.side_measures = plan.with_role(Role::Measure).map(|other| other.criterion).collect();
    file.candidates = plan.with_role(Role::Candidate).map(|other| plan.binding.spell(&other.at)).collect();
    file.uniform_criteria =
        [Key::Scores, Key::Criterion].iter().all(|&key| plan.binding.locator(key).is_none());
    file.read_blocks(table.into_jobs(), |block, batch| {
        plan.binding.each_row(block, |row| plan.convert(row, batch))
    })?;
    plan.binding.check_all_seen()?;
    file.finish(format)
}

/// Whether the table names its cases, and says how they were answered or judged.
pub fn seems_to_be(table: &Sampled, options: &ReadOptions) -> bool {
    let mut plan = Plan::unchecked(table, options, Layout::of(&table.names));
    let is_placed = plan.binding.check().is_ok() && plan.place_columns(table, options).is_ok();
    let has_any = |keys: &[Key]| keys.iter().any(|&key| plan.binding.locator(key).is_some());
    let has_scores = !plan.runs.is_empty()
        || plan.others.iter().any(|other| matches!(other.role, Role::Criterion | Role::Measure));
    has_any(&Key::OF_A_CASE)
        && (!is_placed || has_scores || has_any(&[Key::Output, Key::Verdict, Key::Scores, Key::Criterion]))
}

impl Plan {
    fn with_role(&self, role: Role) -> impl Iterator<Item = &plan::Scored> {
        self.others.iter().filter(move |other| other.role == role)
    }

    /// A column that says FAIL among mostly other words may be verdicts in an unknown spelling.
    fn overlooked_failures(&self, table: &Sampled) -> Vec<String> {
        let columns = table.columns();
        let fails =
            |value: Raw<'_>| matches!(value.mark(table.dialect), Ok(Some(Mark::Spelled(Verdict::Fail))));
        let mixed =
            self.with_role(Role::Metadata).filter(|other| plan::values(&columns, &other.at).any(fails));
        let note = |other: &plan::Scored| {
            let name = self.binding.spell(&other.at);
            format!(
                "The column {name:?} decides nothing, as most of its values are not verdicts. Write PASS and FAIL there if it should."
            )
        };
        mixed.filter(|_| !self.is_closed).map(note).collect()
    }

    fn describe(&self) -> Vec<String> {
        let mut lines =
            Vec::from_iter(self.layout.map(|layout| format!("columns as {} writes them", layout.tool)));
        lines.extend(self.binding.describe());
        lines.extend(self.runs.iter().map(|run| {
            let output =
                run.output.iter().map(|at| format!(", output from {}", self.binding.spell(at))).join("");
            format!("run {}: verdict from {}{output}", run.name, self.binding.spell(&run.verdict))
        }));
        let groups: [(&str, &[Role]); 3] = [
            ("criteria", &[Role::Criterion]),
            ("numbers that decide nothing", &[Role::Measure]),
            ("kept as metadata", &[Role::Candidate, Role::Metadata]),
        ];
        for (title, roles) in groups {
            let columns = self.others.iter().filter(|other| roles.contains(&other.role));
            let names = columns.map(|other| self.binding.spell(&other.at)).join(", ");
            lines.extend((!names.is_empty()).then(|| format!("{title}: {names}")));
        }
        lines
    }
}
