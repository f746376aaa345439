//! Lists of runs as tables.

use super::rerun;
use crate::{
    analysis::gate::Decision,
    model::{Cell, RunStatus, Table, Tone},
    workbench::runs::RunListing,
};

/// The gate's verdict, or why there is none.
pub fn gate_cell(run: &RunListing) -> Cell {
    match (run.meta.status, run.decision()) {
        (RunStatus::Running, _) => Cell::Status("running", Tone::Quiet),
        (RunStatus::Partial, _) => Cell::Status("partial", Tone::Warning),
        (RunStatus::Finished, Some(decision)) => {
            let broken = run.gate.as_ref().map_or(0, |brief| brief.broken);
            let is_alone = run
                .gate
                .as_ref()
                .is_ok_and(|brief| brief.reasons.is_empty() && brief.baseline_run_id.is_none());
            let verdict = match decision {
                _ if is_alone => Cell::Status("not compared", Tone::Warning),
                Decision::Pass if run.had_failed => Cell::Status("passes now", Tone::Warning),
                _ => decision.into(),
            };
            rerun::finding(&run.meta, run.figures.rate(), broken).map_or(verdict, |found| found.cell)
        }
        (RunStatus::Finished, None) => Cell::Status("unknown", Tone::Warning),
    }
}

pub fn table(runs: &[RunListing]) -> Table {
    let rows = runs.iter().map(|run| {
        let compared = run.gate.as_ref().ok().filter(|brief| brief.baseline_run_id.is_some());
        vec![
            (&run.meta.run_id).into(),
            (&run.meta.app).into(),
            gate_cell(run),
            run.meta.picked_from().is_none().then_some(Cell::Rate(run.figures.pass_rate)).into(),
            run.figures.cases.into(),
            compared.map(|brief| brief.broken).into(),
            compared.map(|brief| brief.fixed).into(),
            run.meta.created_at.into(),
            run.figures.errors.into(),
            if run.is_pinned { "pinned" } else { run.meta.mode.into() }.into(),
            run.meta.branch.as_ref().into(),
            run.meta.prompt_version.as_ref().into(),
            run.meta.model.as_ref().into(),
        ]
    });
    let columns = [
        "run",
        "app",
        "gate",
        "pass",
        "cases",
        "broke",
        "fixed",
        "created (UTC)",
        "errors",
        "mode",
        "branch",
        "prompt",
        "model",
    ];
    Table::new("Runs", &columns, rows)
}
