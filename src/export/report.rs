//! The whole report on a run: a table for each question that has data.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::{Content, Destination, Format, streamed};
use crate::{
    Progress, Result,
    analysis::pairing::Change,
    model::{Cell, Table},
    present::{self, Document, Layout, overview},
    workbench::{Workbench, compare::Comparison},
};

const WHOLE: Layout = Layout::Section(usize::MAX);
/// Cases are read in parts that grow or shrink towards this much text.
const PART_BYTES: usize = 4 << 20;
const FIRST_PART: usize = 64;
const LARGEST_PART: usize = 4096;

/// Gives a sentence that says what was written.
pub fn write(
    workbench: &Workbench,
    comparison: &Comparison,
    to: &Destination,
    progress: &Progress,
) -> Result<String> {
    let (subject, cases) = (&comparison.candidate.meta().app, comparison.candidate.cases.len());
    let read = |each: &mut dyn FnMut(Table) -> _| all_cases(workbench, comparison, each);
    match to.format() {
        // The cases alone make these, so no other table is worth working out.
        Some(Format::Csv | Format::Tsv | Format::Parquet | Format::Junit) => {
            let content = Content::of(subject, present::gate::verdict_in_words(comparison));
            streamed(Some(cases), read, |tab| to.write(content.with_tab(tab), progress))
        }
        Some(Format::Markdown) => {
            let note = "Left out: the table of all cases, which an export to .html or .xlsx has.";
            let document = document(workbench, comparison)?.sentence(note);
            to.write(Content::of(subject, document), progress)
        }
        _ => {
            let content = Content::of(subject, document(workbench, comparison)?);
            streamed(Some(cases), read, |tab| to.write(content.with_tab(tab), progress))
        }
    }
}

/// The gate's result for people who cannot ask for more: the flipped cases come with their text.
pub fn write_gate(
    workbench: &Workbench,
    comparison: &Comparison,
    to: &Destination,
    progress: &Progress,
) -> Result<String> {
    if to.format() == Some(Format::Junit) {
        return write(workbench, comparison, to, progress);
    }
    let document = with_changes(present::gate::verdict_in_words(comparison), workbench, comparison)?;
    to.write(Content::of(&format!("gate {}", comparison.candidate.meta().app), document), progress)
}

fn document(workbench: &Workbench, comparison: &Comparison) -> Result<Document> {
    let report = workbench.report(&comparison.candidate);
    let advice = present::report::recommendations(&report).into_iter().map(|text| vec![text.into()]);
    let document = present::gate::verdict_in_words(comparison)
        .sentences(present::report::repeats(&report), None)
        .table(overview::figures_table(comparison), WHOLE)
        .table(present::report::criteria_table(&report), WHOLE);
    Ok(with_changes(document, workbench, comparison)?
        .table(present::report::tags_table(&report), WHOLE)
        .table(present::report::mistakes_table(&report), WHOLE)
        .table(present::report::measures_table(&report), WHOLE)
        .table(Table::new("Recommendations", &["recommendation"], advice), WHOLE))
}

fn with_changes(document: Document, workbench: &Workbench, comparison: &Comparison) -> Result<Document> {
    let Some(vs) = &comparison.gate.vs_baseline else {
        return Ok(document.table(present::cases::flips_table(&[]), Layout::Records));
    };
    Ok(document
        .table(present::cases::flips_table(&workbench.flips(comparison)?), Layout::Records)
        .table(present::gate::breakdown_table("Flips by criterion", "criterion", &vs.by_criterion), WHOLE)
        .table(present::gate::breakdown_table("Flips by tag", "tag", &vs.by_tag), WHOLE)
        .table(present::gate::cases_table("Left out of the test", comparison, Change::is_left_out), WHOLE))
}

fn all_cases(
    workbench: &Workbench,
    comparison: &Comparison,
    each: &mut dyn FnMut(Table) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let run = &comparison.candidate;
    let mut changes =
        comparison.pairs().iter().filter(|pair| pair.candidate.is_some()).map(|pair| pair.change);
    let (mut rest, mut size) = (&run.cases[..], FIRST_PART);
    loop {
        let cases;
        (cases, rest) = rest.split_at(size.min(rest.len()));
        let attempts = cases.iter().map(|case| run.typical_attempt(case)).collect_vec();
        let details = workbench.details(run, &attempts, &overview::CASE_FIELDS)?;
        let part = overview::cases_table(
            cases.iter().zip(details).map(|(case, detail)| (case, changes.next(), detail)),
        );
        let length =
            |cell: &Cell| if let Cell::Text(text) | Cell::Json(text) = cell { text.len() } else { 0 };
        let bytes: usize = part.rows.iter().flatten().map(length).sum();
        size = (size * PART_BYTES / bytes.max(1)).clamp(1, LARGEST_PART);
        if each(part)?.is_break() || rest.is_empty() {
            return Ok(());
        }
    }
}
