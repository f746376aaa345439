//! An app's pass rate from run to run.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Margin, Rect},
    symbols::Marker,
    text::Line,
    widgets::{Axis, Chart, Dataset, GraphType, Widget},
};

use super::tables::{LEAST_RANGE, role};
use crate::{
    model::{Mode, Name},
    present::numbers,
    tui::{
        Role,
        widgets::{caption, panel, title},
    },
    workbench::runs::RunListing,
};

/// `runs` are newest first. Smoke and full runs have different cases, so only one kind is drawn.
pub fn draw(runs: &[RunListing], selected: Option<Name>, area: Rect, buffer: &mut Buffer) {
    let selected = runs.iter().find(|run| selected.is_some_and(|id| id == run.meta.run_id));
    let usual = runs.iter().find(|run| run.meta.mode == Mode::Full).or(runs.first());
    let mode = selected
        .filter(|run| run.meta.mode != Mode::Scoped)
        .or(usual)
        .map(|run| run.meta.mode)
        .unwrap_or_default();
    // A branch's run would bend main's line, so it is drawn only when it is the selected one.
    let has_main = runs.iter().any(|run| run.meta.mode == mode && run.is_on_main);
    let is_on_line = |run: &RunListing| run.is_on_main || !has_main;
    let is_selected = |run: &RunListing| selected.is_some_and(|selected| std::ptr::eq(selected, run));
    let drawn = runs.iter().filter(|run| run.meta.mode == mode && (is_on_line(run) || is_selected(run)));
    let mut runs = drawn.take((area.width / 2).into()).collect_vec();
    let place = if has_main && runs.iter().any(|run| run.meta.branch.is_some()) { " on main" } else { "" };
    runs.reverse();
    let inside =
        panel(area, buffer, title(&format!("Pass rate of {} runs{place}", <&str>::from(mode))), false);
    let legend = [
        Role::Bad.span(" ●"),
        Role::Quiet.span(" gate failed "),
        Role::Strong.span(" █"),
        Role::Quiet.span(" selected "),
    ];
    caption(Rect { height: 1, ..area }, buffer, Line::from_iter(legend).right_aligned());

    let points = |wanted: &dyn Fn(&RunListing) -> bool| {
        runs.iter()
            .enumerate()
            .filter(|(_, run)| wanted(run))
            .map(|(x, run)| (x as f64, run.figures.pass_rate))
            .collect_vec()
    };
    let all = points(&|_| true);
    let failed = points(&|run| role(run) == Role::Bad);
    let (line, chosen) = (points(&is_on_line), points(&is_selected));
    let (lowest, highest) = all.iter().map(|point| point.1).minmax().into_option().unwrap_or_default();
    let low = (lowest.min(highest - LEAST_RANGE).max(0.0) * 20.0).floor() / 20.0;
    let high = (highest.max(low + LEAST_RANGE) * 20.0).ceil().min(20.0) / 20.0;
    let days = [runs.first(), runs.last()]
        .into_iter()
        .flatten()
        .map(|run| Role::Quiet.span(numbers::time(run.meta.created_at)));
    let datasets = vec![
        Dataset::default()
            .data(&line)
            .marker(Marker::Braille)
            .graph_type(GraphType::Line)
            .style(Role::Accent),
        Dataset::default().data(&failed).marker(Marker::Custom('●')).style(Role::Bad),
        Dataset::default().data(&chosen).marker(Marker::Block).style(Role::Strong),
    ];
    Chart::new(datasets)
        .x_axis(
            Axis::default()
                .bounds([0.0, (all.len().max(2) - 1) as f64])
                .labels(days)
                .labels_alignment(ratatui::layout::Alignment::Right)
                .style(Role::Border),
        )
        .y_axis(
            Axis::default()
                .bounds([low, high])
                .labels([low, high].map(|rate| Role::Quiet.span(numbers::percent(rate))))
                .style(Role::Border),
        )
        .render(inside.inner(Margin::new(1, 0)), buffer);
}
