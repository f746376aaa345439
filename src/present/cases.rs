//! Cases and their text as tables.

use itertools::Itertools;

use super::{Document, Layout, text::plural};
use crate::{
    analysis::structure::Difference,
    model::{Cell, Table, Tone, Verdict},
    workbench::{
        cases::{CaseAcrossRuns, Flip, ScoreDetail},
        search::Hit,
    },
};

pub fn difference(difference: &Difference) -> String {
    let at = |path: &str| if path.is_empty() { String::new() } else { format!(" {path}") };
    match difference {
        Difference::Missing { path, expected } => format!("missing{}: {expected}", at(path)),
        Difference::Extra { path, actual } => format!("extra{}: {actual}", at(path)),
        Difference::Changed { path, expected, actual } => {
            format!("changed{}: expected {expected}, got {actual}", at(path))
        }
    }
}

/// A line for each check that did not pass, with what its scorer said.
pub fn failures(scores: &[ScoreDetail]) -> Option<String> {
    let line = |score: &ScoreDetail| {
        let values = match (&score.diff, &score.text.expected, &score.text.actual) {
            (Some(diff), ..) if !diff.is_empty() => Some(diff.iter().map(difference).join("; ")),
            (_, Some(expected), Some(actual)) => Some(format!("expected {expected}, got {actual}")),
            _ => None,
        };
        let detail = values.iter().chain(&score.text.reason).join(". ");
        if detail.is_empty() { score.criterion.to_string() } else { format!("{}: {detail}", score.criterion) }
    };
    let failed = scores.iter().filter(|score| matches!(score.verdict, Some(Verdict::Fail | Verdict::Error)));
    Some(failed.map(line).join("\n")).filter(|lines| !lines.is_empty())
}

pub fn flips_table(flips: &[Flip]) -> Table {
    let rows = flips.iter().map(|flip| {
        let texts = [&flip.input, &flip.expected, &flip.baseline_output, &flip.candidate_output, &flip.error];
        let mut row = vec![flip.case_id.into(), flip.flip.into()];
        row.extend(texts.map(|text| Cell::from(text.as_ref())));
        row.extend([failures(&flip.scores).into(), failures(&flip.baseline_scores).into()]);
        row.extend([
            Some(flip.tags.iter().join(", ")).filter(|tags| !tags.is_empty()).into(),
            flip.trace_id.as_ref().into(),
        ]);
        row
    });
    let columns = [
        "case",
        "flip",
        "input",
        "expected",
        "baseline",
        "candidate",
        "error",
        "fails now",
        "failed before",
        "tags",
        "trace",
    ];
    Table::new("Flipped cases", &columns, rows)
}

pub fn across_runs(case: &CaseAcrossRuns) -> Document {
    let history = case.runs.iter().map(|run| {
        let marks = run.attempts.iter().map(|attempt| super::outcome(attempt.outcome).0).join("");
        let meta = &run.meta;
        let mut row = vec![
            (&meta.run_id).into(),
            run.outcome.into(),
            marks.into(),
            run.failing_criteria.iter().join(", ").into(),
        ];
        row.extend([meta.created_at.into(), meta.prompt_version.as_ref().into(), meta.model.as_ref().into()]);
        row
    });
    let newest =
        case.runs.iter().take(1).flat_map(|run| run.attempts.iter().map(move |attempt| (run, attempt))).map(
            |(run, attempt)| {
                let text = &attempt.text;
                let name = if run.attempts.len() == 1 {
                    run.meta.run_id.clone()
                } else {
                    format!("{}, repeat {}", run.meta.run_id, attempt.repeat)
                };
                let mut row = vec![name.into(), attempt.outcome.into()];
                row.extend(
                    [&text.input, &text.expected, &text.output, &text.error]
                        .map(|text| Cell::from(text.as_ref())),
                );
                row.push(failures(&attempt.scores).into());
                row
            },
        );
    Document::default()
        .heading(format!("{}  {}", case.case_id, case.app), None)
        .sentence(format!("Passed in {} of its last {}.", case.passed, plural(case.runs.len(), "run")))
        .sentences(case.decisions.iter().map(super::decisions::remark), Some(Tone::Warning))
        .table(
            Table::new(
                "Newest run",
                &["run", "outcome", "input", "expected", "output", "error", "fails"],
                newest,
            ),
            Layout::Records,
        )
        .table(
            Table::new(
                "History",
                &["run", "outcome", "attempts", "failing", "created (UTC)", "prompt", "model"],
                history,
            ),
            Layout::Section(usize::MAX),
        )
}

pub fn hits_table(hits: &[Hit]) -> Table {
    let rows =
        hits.iter().map(|hit| vec![(&hit.run_id).into(), (&hit.case_id).into(), (&hit.excerpt).into()]);
    Table::new("Search", &["run", "case", "output"], rows)
}
