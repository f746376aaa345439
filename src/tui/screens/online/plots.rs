//! The Online tab's pictures. Each reads without colour too.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Rect},
    style::{Color, Style},
    symbols::Marker,
    text::{Line, Span},
    widgets::{
        Bar, BarChart, Widget,
        canvas::{self, Canvas},
    },
};

use super::views::{Figures, Lead, Loaded, View};
use crate::{
    analysis::{
        harness::HarnessReport,
        online::{
            deltas::{Delta, Finding},
            report::{OnlineReport, pooled},
        },
    },
    model::Time,
    present::{self, numbers, text},
    tui::{
        Role,
        widgets::{caption, panel, title},
    },
};

const GUTTER: u16 = 7;
const SHADE: &str = "░";
/// The axis of rates covers at least this much, so that noise looks small.
const LEAST_RANGE: f64 = 0.1;

/// False if there is nothing to draw.
pub fn draw(shown: &Loaded, lead: Option<&Lead>, area: Rect, buffer: &mut Buffer) -> bool {
    match &shown.figures {
        Figures::Rates(report, releases) if report.days.len() > 1 => {
            rate(report, releases, lead, area, buffer)
        }
        Figures::Releases(deltas) if deltas.iter().any(|delta| point(delta).is_some()) => {
            changes(deltas, lead, area, buffer)
        }
        Figures::Harness(report) if shown.view == View::Incidents && report.months.len() > 1 => {
            escapes(report, area, buffer)
        }
        Figures::Harness(report) if shown.view == View::Spend && report.spend.len() > 1 => {
            return spend(report, area, buffer);
        }
        _ => return false,
    }
    true
}

/// Each end of an axis, with its label.
type Axis = [(f64, String); 2];

struct Plot {
    canvas: Rect,
    x: [f64; 2],
    y: [f64; 2],
}

impl Plot {
    /// Draws the border and the labels.
    fn new(
        heading: &str,
        legend: &[(Role, &str, &str)],
        [x, y]: [Axis; 2],
        area: Rect,
        buffer: &mut Buffer,
    ) -> Self {
        let inside = panel(area, buffer, title(heading), false).inner(Margin::new(1, 0));
        let keys = legend.iter().flat_map(|&(role, mark, words)| {
            [role.span(format!(" {mark}")), Role::Quiet.span(format!(" {words} "))]
        });
        let keys = Line::from_iter(keys).right_aligned();
        if keys.width() + text::width(heading) + 4 <= area.width.into() {
            caption(Rect { height: 1, ..area }, buffer, keys);
        }
        let [gutter, canvas] =
            Layout::horizontal([Constraint::Length(GUTTER), Constraint::Fill(1)]).areas(inside);
        let label = |words: &str| Line::from(Role::Quiet.span(format!("{words} ")));
        for (row, end) in [gutter.rows().next_back(), gutter.rows().next()].into_iter().flatten().zip(&y) {
            label(&end.1).right_aligned().render(row, buffer);
        }
        let foot =
            Rect { x: canvas.x.saturating_sub(2), width: canvas.width + 4, y: area.bottom() - 1, height: 1 }
                .intersection(area);
        caption(foot, buffer, label(&format!(" {}", x[0].1)));
        caption(foot, buffer, label(&format!(" {}", x[1].1)).right_aligned());
        Self { canvas, x: x.map(|end| end.0), y: y.map(|end| end.0) }
    }

    /// How much of the x axis one cell covers.
    fn cell_width(&self) -> f64 {
        (self.x[1] - self.x[0]) / f64::from(self.canvas.width.max(2) - 1)
    }

    /// Where a line must stand to pass through a mark that is printed at `x`.
    fn under_mark(&self, x: f64) -> f64 {
        let column = ((x - self.x[0]) / self.cell_width()).floor();
        self.x[0]
            + (self.x[1] - self.x[0]) * (2.0 * column + 0.5) / (2.0 * f64::from(self.canvas.width) - 1.0)
    }

    /// Fills the empty cells between each column's two bounds.
    fn shade(&self, buffer: &mut Buffer, bounds: impl Fn(f64) -> Option<[f64; 2]>) {
        let Rect { x: left, y: top, width, height } = self.canvas;
        let row = |y: f64| {
            (((self.y[1] - y) / (self.y[1] - self.y[0]) * f64::from(height)) as u16)
                .min(height.saturating_sub(1))
        };
        for column in 0..width {
            let Some([low, high]) = bounds(self.x[0] + f64::from(column) * self.cell_width()) else {
                continue;
            };
            for y in row(high)..=row(low) {
                if let Some(cell) =
                    buffer.cell_mut((left + column, top + y)).filter(|cell| cell.symbol() == " ")
                {
                    cell.set_symbol(SHADE).set_style(Role::Border);
                }
            }
        }
    }

    fn paint(&self, buffer: &mut Buffer, painter: impl Fn(&mut canvas::Context)) {
        Canvas::default()
            .marker(Marker::Braille)
            .x_bounds(self.x)
            .y_bounds(self.y)
            .paint(painter)
            .render(self.canvas, buffer);
    }
}

/// One layer, so that a later line covers an earlier one.
fn stroke(
    context: &mut canvas::Context,
    role: Role,
    segments: impl IntoIterator<Item = ((f64, f64), (f64, f64))>,
) {
    let colour = Style::from(role).fg.unwrap_or(Color::Reset);
    for (from, to) in segments {
        context.draw(&canvas::Line::new(from.0, from.1, to.0, to.1, colour));
    }
    context.layer();
}

fn days(time: Time) -> f64 {
    time.micros() as f64 / Time::MICROS_PER_DAY as f64
}

fn day_axis(first: Time, last: Time) -> Axis {
    [first, last].map(|day| (days(day), numbers::day(day)))
}

fn rate(
    report: &OnlineReport,
    releases: &[(String, Time)],
    lead: Option<&Lead>,
    area: Rect,
    buffer: &mut Buffer,
) {
    let (Some(first), Some(last)) = (report.days.first(), report.days.last()) else { return };
    let (span, points) = pooled(&report.days, usize::from(area.width / 2));
    let points = points.iter().map(|row| (row.day, row.judged.0.rate())).collect_vec();
    let ends = points.iter().flat_map(|(_, rate)| rate.interval());
    let (lowest, highest) = ends.minmax().into_option().unwrap_or_default();
    let low = (lowest.min(highest - LEAST_RANGE).max(0.0) * 20.0).floor() / 20.0;
    let high = (highest.max(low + LEAST_RANGE) * 20.0).ceil().min(20.0) / 20.0;
    let heading = if span == 1 { "Pass rate by day".into() } else { format!("Pass rate by {span} days") };
    let mut legend = vec![(Role::Border, SHADE, "95% interval"), (Role::Strong, "●", "selected")];
    legend.extend((!releases.is_empty()).then_some((Role::Warning, "▲", "release")));
    let axes = [day_axis(first.day, last.day), [low, high].map(|rate| (rate, numbers::percent(rate)))];
    let plot = Plot::new(&heading, &legend, axes, area, buffer);
    let selected = if let Some(Lead::Traces(query)) = lead { query.days() } else { None };
    plot.paint(buffer, |context| {
        stroke(
            context,
            Role::Accent,
            points.iter().map(|(day, rate)| (days(*day), rate.fraction())).tuple_windows(),
        );
        for day in selected.into_iter().flatten() {
            if let Some((day, rate)) = points.iter().rfind(|point| point.0 <= day) {
                context.print(days(*day), rate.fraction(), Role::Strong.span("●"));
            }
        }
        let shown =
            releases.iter().filter(|release| (first.day..=last.day.end_of_day()).contains(&release.1));
        let marks = shown.map(|(name, at)| (name, days(*at).min(plot.x[1]))).collect_vec();
        for (index, &(name, x)) in marks.iter().enumerate() {
            let next = marks.get(index + 1).map_or(plot.x[1] + plot.cell_width(), |mark| mark.1);
            let has_room = (text::width(name) + 2) as f64 * plot.cell_width() <= next - x;
            context.print(
                x,
                low,
                Role::Warning.span(format!("▲{}", if has_room { text::one_line(name) } else { "".into() })),
            );
        }
    });
    plot.shade(buffer, |x| {
        let nearest = points.iter().min_by(|a, b| (days(a.0) - x).abs().total_cmp(&(days(b.0) - x).abs()))?;
        ((days(nearest.0) - x).abs() <= span as f64).then(|| nearest.1.interval())
    });
}

fn point(delta: &Delta) -> Option<(f64, f64)> {
    delta.offline_points.zip(delta.online_points)
}

fn mark(finding: Finding) -> (Role, &'static str, &'static str) {
    let symbol = match finding {
        Finding::Agree => "●",
        Finding::Diverge => "✗",
        Finding::Unclear => "○",
    };
    (present::deltas::tone(finding).into(), symbol, finding.into())
}

fn changes(deltas: &[Delta], lead: Option<&Lead>, area: Rect, buffer: &mut Buffer) {
    let selected = if let Some(Lead::Release(delta)) = lead { Some(&**delta) } else { None };
    let placed = deltas.iter().filter_map(|delta| Some((point(delta)?, delta))).collect_vec();
    let axis = |values: Vec<f64>, noun: &str| {
        let reach = (values.into_iter().map(f64::abs).fold(1.0, f64::max) * 1.1).ceil();
        [-reach, reach].map(|end| (end, format!("{}{noun}", numbers::points(end))))
    };
    let online = placed.iter().flat_map(|&((_, y), delta)| delta.online_interval.unwrap_or([y; 2]));
    let axes = [axis(placed.iter().map(|one| one.0.0).collect(), " offline"), axis(online.collect(), "")];
    let legend = [Finding::Agree, Finding::Diverge, Finding::Unclear].map(mark);
    let plot = Plot::new("Online against offline, in points", &legend, axes, area, buffer);
    plot.paint(buffer, |context| {
        stroke(
            context,
            Role::Border,
            [((plot.x[0], 0.0), (plot.x[1], 0.0)), ((0.0, plot.y[0]), (0.0, plot.y[1]))],
        );
        for &((x, y), delta) in
            placed.iter().sorted_by_key(|one| (Some(one.1) == selected, one.1.finding == Finding::Diverge))
        {
            let (role, symbol, _) = mark(delta.finding);
            context.print(x, y, role.span(symbol));
            if Some(delta) == selected {
                let at = plot.under_mark(x);
                stroke(context, role, delta.online_interval.map(|[low, high]| ((at, low), (at, high))));
                let name: Span = Role::Strong.span(text::cut(&delta.release, 24));
                let cells = if x > 0.0 { -(name.width() as f64) - 1.0 } else { 2.0 };
                context.print(x + cells * plot.cell_width(), y, name);
            }
        }
    });
}

fn escapes(report: &HarnessReport, area: Rect, buffer: &mut Buffer) {
    let inside = panel(area, buffer, title("Escaped regressions by month"), false).inner(Margin::new(1, 0));
    let months = report.months.iter().take(usize::from(inside.width + 1) / 8).rev();
    let bars = months.map(|month| {
        let label = Role::Quiet.span(&month.month);
        Bar::with_label(label, month.escaped as u64).style(Role::Bad).value_style(Role::BadBadge)
    });
    BarChart::vertical(bars.collect_vec()).bar_width(7).render(inside, buffer);
}

fn spend(report: &HarnessReport, area: Rect, buffer: &mut Buffer) -> bool {
    let amounts = report.spend.iter().flat_map(|row| [row.spend.ci_usd, row.spend.online_usd]).flatten();
    let most = amounts.fold(0.0, f64::max);
    let (Some(last), Some(first), true) = (report.spend.first(), report.spend.last(), most > 0.0) else {
        return false;
    };
    let axes = [day_axis(first.day, last.day), [(0.0, "$0".into()), (most, numbers::usd(most))]];
    let plot = Plot::new(
        "Spend by day",
        &[(Role::Accent, "⠒⠒", "CI"), (Role::Warning, "•", "online")],
        axes,
        area,
        buffer,
    );
    plot.paint(buffer, |context| {
        stroke(
            context,
            Role::Accent,
            report.spend.iter().filter_map(|row| Some((days(row.day), row.spend.ci_usd?))).tuple_windows(),
        );
        for row in report.spend.iter().filter(|row| row.spend.scores > 0) {
            row.spend
                .online_usd
                .into_iter()
                .for_each(|usd| context.print(days(row.day), usd, Role::Warning.span("•")));
        }
    });
    true
}
