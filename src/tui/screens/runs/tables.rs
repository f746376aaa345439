//! The rows of the list of apps and the list of runs.

use itertools::Itertools;
use ratatui::text::Line;

use crate::{
    analysis::{gate::Decision, history::HISTORY_RUNS},
    model::{Cell, Name, Table, Tone},
    present,
    tui::{
        Role,
        widgets::{Column, Rows, Shown, charts},
    },
    workbench::runs::{AppOverview, RunListing},
};

/// A trend's full height is at least this much of the pass rate.
pub const LEAST_RANGE: f64 = 0.1;

pub fn apps(apps: Vec<AppOverview>) -> Shown {
    let latest = apps.iter().map(|app| app.latest.clone()).collect_vec();
    let mut table = table(&latest);
    table.title = "Latest gates".into();
    let elsewhere = |app: &AppOverview| {
        let has_failed = app.newest.decision() == Some(Decision::Fail) && app.newest.meta != app.latest.meta;
        has_failed.then(|| format!("✗ {}", app.newest.meta.run_id)).into()
    };
    add_column(&mut table, "off main", apps.iter().map(elsewhere));
    add_column(&mut table, "runs", apps.iter().map(|app| app.runs.into()));
    let ids = apps.iter().map(|app| Name::from(&app.app)).collect();
    let trend = move |row: usize, width| {
        let AppOverview { trend, latest, .. } = &apps[row];
        let mut values = trend.iter().map(|&rate| (rate, Role::Accent)).collect_vec();
        values.last_mut().into_iter().for_each(|last| last.1 = role(latest));
        charts::sparkline(&values, LEAST_RANGE, width)
    };
    let columns =
        [Column::new("app").role(Role::Strong).at_most(24)].into_iter().chain(gate_columns(&latest)).chain([
            Column::new("trend").priority(1).stretch(10, HISTORY_RUNS).paint(trend),
            Column::new("off main").role(Role::Bad).priority(2).at_most(22),
            Column::new("why").role(Role::Bad).priority(4),
            Column::new("run").heading("latest run").priority(3).at_most(24),
            Column::new("created (UTC)").role(Role::Quiet).priority(5),
            Column::new("runs").role(Role::Quiet).priority(6),
        ]);
    Rows::new(table, columns.collect()).with_ids(ids).into()
}

pub fn runs(runs: &[RunListing]) -> Shown {
    let mode = |mode: &str| match mode {
        "pinned" => Role::Accent.span("pinned").into(),
        other => Role::Quiet.span(other).into(),
    };
    let has_errors = runs.iter().any(|run| run.figures.errors > 0);
    let columns = [Column::new("run").role(Role::Strong).at_most(28)].into_iter().chain(gate_columns(runs));
    let columns = columns
        .chain(has_errors.then(|| Column::new("errors").priority(3).styled(count(Role::Warning))))
        .chain([
            Column::new("mode").priority(1).styled(mode),
            Column::new("created (UTC)").role(Role::Quiet).priority(4),
            Column::new("prompt").priority(5).at_most(16),
            Column::new("model").priority(7).at_most(24),
            Column::new("branch").role(Role::Quiet).priority(8).at_most(24),
            Column::new("cost").role(Role::Quiet).priority(9),
            Column::new("why").role(Role::Bad).priority(6),
        ]);
    Rows::new(table(runs), columns.collect()).into()
}

pub fn role(run: &RunListing) -> Role {
    if run.decision() == Some(Decision::Fail) { Role::Bad } else { Role::Good }
}

fn gate_columns(runs: &[RunListing]) -> [Column; 5] {
    let cells = runs.iter().map(present::runs::gate_cell).collect_vec();
    let gate = move |row: usize, _| match cells[row] {
        Cell::Status(word, Tone::Good) => Role::Good.span(format!("✓ {word}")).into(),
        Cell::Status(word, Tone::Bad) => Role::Bad.span(format!("✗ {word}")).into(),
        ref other => Role::Warning.span(present::numbers::cell(other).into_owned()).into(),
    };
    [
        Column::new("gate").paint(gate),
        Column::new("pass"),
        Column::new("cases").heading("of").role(Role::Quiet),
        Column::new("broke").priority(1).styled(count(Role::Bad)),
        Column::new("fixed").priority(1).styled(count(Role::Good)),
    ]
}

fn count(role: Role) -> impl Fn(&str) -> Line<'static> {
    move |count| if count == "0" { Role::Quiet } else { role }.span(count).into()
}

fn table(runs: &[RunListing]) -> Table {
    let why = |run: &RunListing| match &run.gate {
        Ok(brief) => {
            Some(brief.reasons.iter().join(", ").replace('_', " ")).filter(|why| !why.is_empty()).into()
        }
        Err(error) => (&error.message).into(),
    };
    let mut table = present::runs::table(runs);
    add_column(&mut table, "why", runs.iter().map(why));
    add_column(&mut table, "cost", runs.iter().map(|run| run.figures.cost_usd.map(Cell::Usd).into()));
    table
}

fn add_column(table: &mut Table, name: &str, cells: impl Iterator<Item = Cell>) {
    table.columns.push(name.into());
    table.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
}
