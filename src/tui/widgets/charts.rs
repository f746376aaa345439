//! Pictures that fit in a table cell. Each reads without colour too.

use itertools::Itertools;
use ratatui::text::{Line, Span};

use crate::{analysis::history::Mark, model::Outcome, present, tui::Role};

const HEIGHTS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// The newest `width` values. The scale covers at least `least_range`, so that noise looks small.
pub fn sparkline(values: &[(f64, Role)], least_range: f64, width: usize) -> Line<'static> {
    let values = &values[values.len().saturating_sub(width)..];
    let (low, high) = values.iter().map(|value| value.0).minmax().into_option().unwrap_or_default();
    let range = (high - low).max(least_range);
    let column = |&(value, role): &(f64, Role)| {
        Span::styled(HEIGHTS[6_usize.saturating_sub(((high - value) / range * 6.0).round() as usize)], role)
    };
    values.iter().map(column).collect()
}

/// Filled from the left in proportion. It is full only at 1, and empty only at 0.
pub fn bar(fraction: f64, role: Role, width: usize) -> Line<'static> {
    let filled = match fraction {
        ..=0.0 => 0,
        1.0.. => width,
        _ => ((fraction * width as f64).round() as usize).max(1).min(width.saturating_sub(1)),
    };
    Line::from(vec![role.span("━".repeat(filled)), Role::Border.span("╌".repeat(width - filled))])
}

/// One cell of a heat map: the worse, the heavier.
pub fn heat(role: Option<Role>) -> Span<'static> {
    let symbol = match role {
        None => " ",
        Some(Role::Bad) => "▇",
        Some(Role::Warning) => "▄",
        Some(_) => "▁",
    };
    Span::styled(symbol, role.unwrap_or_default())
}

pub fn outcome(outcome: Outcome) -> Span<'static> {
    let (symbol, _, tone) = present::outcome(outcome);
    Span::styled(symbol, Role::from(tone))
}

/// Colours a text that is made of outcomes' symbols.
pub fn outcomes(symbols: &str) -> Line<'static> {
    let all = [Outcome::Pass, Outcome::Fail, Outcome::Error, Outcome::Unscored].map(outcome);
    symbols
        .chars()
        .filter_map(|symbol| all.iter().find(|span| span.content.starts_with(symbol)).cloned())
        .collect()
}

/// For a column with a cell for each recent run.
pub fn runs_heading(runs: usize) -> String {
    if runs < 12 { "runs" } else { "recent runs" }.into()
}

/// A case over its newest `width` runs, oldest first.
pub fn history(marks: &[Option<Mark>], width: usize) -> Line<'static> {
    let mark = |mark: &Option<Mark>| match *mark {
        None => Span::styled("·", Role::Border),
        Some(Mark { flaky: true, outcome, .. }) if outcome.passed() => Span::styled("~", Role::Warning),
        Some(mark) => outcome(mark.outcome),
    };
    marks[marks.len().saturating_sub(width)..].iter().map(mark).collect()
}
