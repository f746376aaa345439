//! The whole report on a run: a table for each question that has data.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::{Content, Destination, Format, streamed, text::with_quotes};
use crate::{
    Progress, Result,
    analysis::{cases::Case, pairing::Change},
    model::{Cell, Table, Time, Tone},
    present::{self, Document, Layout, overview},
    workbench::{Workbench, compare::Comparison, golden::health::USUAL_TARGETS},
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
        Some(Format::Bundle) if let Some(path) = to.path() => to.replace(path, progress, |file| {
            workbench.bundle(comparison, file, path, progress).map(|()| String::new())
        }),
        // The cases alone make these, so no other table is worth working out.
        Some(Format::Csv | Format::Tsv | Format::Parquet | Format::Junit) => {
            let content = Content::of(subject, present::gate::verdict_in_words(comparison));
            streamed(Some(cases), read, |tab| to.write(content.with_tab(tab), progress))
        }
        Some(Format::Markdown) => {
            let note = "Left out: the tables of all cases, the golden set and releases. An export to .html or .xlsx has them.";
            let document = document(workbench, comparison)?.sentences([note.into()], Some(Tone::Quiet));
            to.write(Content::of(subject, document).folded(), progress)
        }
        _ => {
            let document =
                with_sections(document(workbench, comparison)?, about_app(workbench, subject, progress)?);
            let content = Content::of(subject, document);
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
    if matches!(to.format(), Some(Format::Junit | Format::Bundle)) {
        return write(workbench, comparison, to, progress);
    }
    let (flips, breakdowns) = changes(workbench, comparison)?;
    let document =
        with_sections(present::gate::verdict_in_words(comparison).table(flips, Layout::Records), breakdowns);
    to.write(Content::of(&format!("gate {}", comparison.candidate.meta().app), document).folded(), progress)
}

fn document(workbench: &Workbench, comparison: &Comparison) -> Result<Document> {
    let report = workbench.report(&comparison.candidate);
    let advice =
        present::report::recommendations(&report).into_iter().map(|text| vec![with_quotes(&text).into()]);
    let wrong = workbench.wrong_in_run(&comparison.candidate)?;
    // Where every answer is confident, this would only repeat the pass rate.
    let confident = (wrong.accuracy() != report.totals.rate()).then(|| present::wrong::accuracies(&wrong));
    let document = present::gate::verdict_in_words(comparison)
        .sentences(present::report::repeats(&report), None)
        .sentences(confident.unwrap_or_default(), None)
        .table(overview::figures_table(comparison), WHOLE)
        .table(present::report::criteria_table(&report), WHOLE);
    let (flips, breakdowns) = changes(workbench, comparison)?;
    let tables = [present::report::tags_table(&report), present::wrong::items_table(&wrong)]
        .into_iter()
        .chain(breakdowns)
        .chain([
            present::report::mistakes_table(&report),
            present::report::measures_table(&report),
            Table::new("Recommendations", &["recommendation"], advice),
        ]);
    Ok(with_sections(document.table(flips, Layout::Records), tables))
}

/// As the golden set and the releases stand today.
fn about_app(workbench: &Workbench, app: &str, progress: &Progress) -> Result<Vec<Table>> {
    let mut tables = Vec::new();
    if !workbench.golden_versions(app)?.is_empty() {
        let health =
            workbench.golden_health(&workbench.golden_survey(app, None, Time::now())?, &USUAL_TARGETS)?;
        let [tags, ..] = present::golden::health::tables(&health);
        tables.extend([overview::golden_table(&health), tags]);
    }
    tables.push(present::deltas::table(&workbench.deltas(Some(app), usize::MAX, progress)?));
    Ok(tables)
}

fn with_sections(document: Document, tables: impl IntoIterator<Item = Table>) -> Document {
    tables.into_iter().fold(document, |document, table| document.table(table, WHOLE))
}

/// The flipped cases, and the tables that count them.
fn changes(workbench: &Workbench, comparison: &Comparison) -> Result<(Table, Vec<Table>)> {
    let Some(vs) = &comparison.gate.vs_baseline else {
        return Ok((present::cases::flips_table(&[]), Vec::new()));
    };
    let edits = workbench
        .golden_edits(comparison)?
        .map(|diff| Table { title: "Edits of the golden set".into(), ..present::golden::diff_table(&diff) });
    let mut breakdowns = vec![
        present::gate::breakdown_table("Flips by criterion", "criterion", &vs.by_criterion),
        present::gate::breakdown_table("Flips by tag", "tag", &vs.by_tag),
        present::gate::cases_table("Left out of the test", comparison, Change::is_left_out),
        present::decisions::table(&comparison.remarks()),
    ];
    breakdowns.splice(0..0, edits);
    Ok((present::cases::flips_table(&workbench.flips(comparison)?), breakdowns))
}

fn all_cases(
    workbench: &Workbench,
    comparison: &Comparison,
    each: &mut dyn FnMut(Table) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let run = &comparison.candidate;
    let mut changes =
        comparison.pairs().iter().filter(|pair| pair.candidate.is_some()).map(|pair| pair.change);
    let part = |cases: &[Case]| {
        let attempts = cases.iter().map(|case| run.typical_attempt(case)).collect_vec();
        let details = workbench.details(run, &attempts, &overview::CASE_FIELDS)?;
        Ok(overview::cases_table(
            cases.iter().zip(details).map(|(case, detail)| (case, changes.next(), detail)),
        ))
    };
    in_parts(&run.cases, part, each)
}

/// Makes a table of each stretch of `items`, and at least one.
pub(super) fn in_parts<T>(
    items: &[T],
    mut table_of: impl FnMut(&[T]) -> Result<Table>,
    each: &mut dyn FnMut(Table) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let (mut rest, mut size) = (items, FIRST_PART);
    loop {
        let some;
        (some, rest) = rest.split_at(size.min(rest.len()));
        let part = table_of(some)?;
        let length =
            |cell: &Cell| if let Cell::Text(text) | Cell::Json(text) = cell { text.len() } else { 0 };
        let bytes: usize = part.rows.iter().flatten().map(length).sum();
        size = (size * PART_BYTES / bytes.max(1)).clamp(1, LARGEST_PART);
        if each(part)?.is_break() || rest.is_empty() {
            return Ok(());
        }
    }
}
