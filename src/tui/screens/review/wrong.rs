//! The Wrong tab: from a confident wrong answer to its cause and to a golden case.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::{buffer::Buffer, layout::Rect, text::Line};

use super::{Review, Source, desk::Desk, target::Target};
use crate::{
    Result,
    analysis::{cases::ScoredRun, labels::Labels},
    model::{Label, Name, Verdict},
    present::{self, numbers},
    stats::Rate,
    tui::{
        Action, Context, Keys, Load, Pane, Role, Same, Screen, Subject,
        widgets::{self, Column, Paragraph, Rows, Shown, charts, paragraph},
    },
    workbench::{
        Workbench,
        review::{
            queue::{Entry, USUAL_LIMIT},
            wrong,
        },
    },
};

/// A trend's scale covers at least this, so that noise looks small.
const LEAST_RANGE: f64 = 0.1;
const MOST_TREND: usize = 60;

#[derive(Clone, PartialEq)]
struct Wanted {
    app: Option<String>,
    run: Option<Same<ScoredRun>>,
    by_cause: bool,
    limit: usize,
    revision: u64,
}

struct Found {
    wrong: wrong::Wrong,
    entries: Arc<Vec<Entry>>,
    rows: Shown,
}

#[derive(Default)]
pub struct Wrong {
    desk: Desk,
    by_cause: bool,
    /// How many times older items were asked for.
    reaches: u32,
    load: Load<Wanted, Found>,
    /// Newer rows that lack the selected answer. They wait until the cursor moves, so that a key
    /// which was meant for it cannot land on another.
    held: Option<Found>,
    shown: Option<wrong::Wrong>,
    load_trend: Load<Same<ScoredRun>, Vec<Rate>>,
    trend: Vec<Rate>,
}

impl Keys for Wrong {
    const TITLE: &str = "Wrong";
    #[rustfmt::skip]
    const ACTIONS: &[Action<Self>] = &[
        Action::new("r", "Reproduce: ask the app again 5 times", |screen: &mut Self, cx| screen.desk.reproduce(Some(Self::confirm_reproduced), cx))
            .unless(Self::lacks_answer).shadows().hint("reproduce"),
        Action::new("c", "Confirm the suggested cause of the marked answers, or of the selected one", Self::confirm)
            .unless(Self::lacks_answer).hint("confirm cause"),
        Action::new("a", "Add to the next golden set version", |screen: &mut Self, cx| screen.desk.fix(cx))
            .unless(Self::lacks_answer).hint("add case"),
        Action::new("R", "Open the review queue", Self::review).shadows().hint("review"),
        Action::new("C", "Choose another cause", |screen: &mut Self, cx| screen.desk.ask_for_cause(cx, Self::give))
            .unless(Self::lacks_answer).hint("other cause"),
        Action::new("enter", "Give the answer the whole screen, or go back", |screen: &mut Self, _| screen.desk.is_zoomed ^= true)
            .unless(Self::lacks_answer).hint("zoom"),
        Action::new("p", "Label it PASS: the answer was right", Self::clear).unless(Self::lacks_answer),
        Action::new("u", "Undo the last label", |screen, cx| screen.desk.undo(cx)),
        Action::new("o", "Override a field of the answer", |screen: &mut Self, cx| screen.desk.correct(cx))
            .unless(Self::lacks_answer).shadows(),
        Action::new("b", "Group by cause, or by likeness", |screen, _| screen.by_cause ^= true),
        Action::new("m", "Take in older answers", |screen: &mut Self, _| screen.reaches += 1)
            .unless(|screen| (!screen.shown.as_ref().is_some_and(|wrong| wrong.more)).then_some("There are no older ones.")),
    ];
}

impl Wrong {
    fn lacks_answer(&self) -> Option<&'static str> {
        self.desk.lacks_answer()
    }

    fn confirm(&mut self, cx: &mut Context) {
        self.give(self.confirmations(self.desk.chosen()), cx);
    }

    /// That answer alone, whatever is marked.
    fn confirm_reproduced(target_id: Name, cx: &mut Context) {
        cx.with_screen(move |screen: &mut Self, cx| {
            screen.give(screen.confirmations(Vec::from_iter(screen.desk.entry(target_id))), cx)
        });
    }

    fn confirmations(&self, entries: Vec<&Entry>) -> Vec<Label> {
        let items = || self.shown.iter().flat_map(|wrong| &wrong.items);
        let confirmed = |entry: &Entry| {
            let cause = items().find(|wrong| wrong.item.target_id == entry.item.target_id)?.cause();
            Some(self.desk.label_for(entry, Some(cause.verdict()), Some(cause)))
        };
        entries.into_iter().filter_map(confirmed).collect()
    }

    fn clear(&mut self, cx: &mut Context) {
        let labels =
            self.desk.chosen().into_iter().map(|entry| self.desk.label_for(entry, Some(Verdict::Pass), None));
        self.give(labels.collect(), cx);
        self.desk.list.clear_marks();
        self.desk.list.scroll(1);
    }

    /// The marks stay, since adding the same answers as cases comes next.
    fn give(&mut self, labels: Vec<Label>, cx: &mut Context) {
        self.desk.give(labels, cx);
    }

    fn review(&mut self, cx: &mut Context) {
        let run = cx.session.comparison().map(|comparison| comparison.candidate.clone());
        if let Some(wrong) = &self.shown {
            cx.open(Review::new(Source::Queue { app: wrong.app.clone(), run }));
        }
    }

    fn show(&mut self, Found { wrong, entries, rows }: Found, cx: &mut Context) {
        let list = &mut self.desk.list;
        list.when_empty(
            "No answer here is both confident and wrong.",
            "They come from runs, and from `flipside import --kind online` or `--kind traces`.",
        );
        list.set(rows);
        list.update(cx);
        (self.desk.entries, self.shown) = (entries, Some(wrong));
    }

    fn header(&self, wrong: &wrong::Wrong, width: usize) -> Vec<Paragraph> {
        let accuracy = |place: &str, rate: Rate, trend: Vec<Rate>| {
            let figure = format!("{} right when confident in ", numbers::rate(rate));
            let interval = format!(", {} ", numbers::interval(rate.interval()));
            let place = present::text::cut(place, 24);
            let room = width.saturating_sub(figure.len() + present::text::width(&place) + interval.len() + 2);
            let values = trend
                .iter()
                .filter(|rate| rate.total > 0)
                .map(|rate| (rate.fraction(), Role::Accent))
                .collect_vec();
            let line = charts::sparkline(
                &values,
                LEAST_RANGE,
                if values.len() > 1 { room.min(MOST_TREND) } else { 0 },
            );
            Paragraph::new(&figure).and(&place, Role::Strong).and(&interval, Role::Quiet).and_spans(line)
        };
        let production = wrong
            .production()
            .map(|rate| accuracy("production", rate, wrong.days.iter().map(|day| day.1).collect()));
        let run = wrong
            .run
            .as_ref()
            .filter(|run| run.1.total > 0)
            .map(|(id, rate)| accuracy(id, *rate, self.trend.clone()));
        let causes = wrong.causes().into_iter().enumerate().fold(
            Paragraph::styled("Causes:", Role::Quiet),
            |line, (place, total)| {
                let words = format!("  {} {}", <&str>::from(total.cause), numbers::count(total.items));
                let confirmed =
                    if total.confirmed > 0 { format!(" ({} ✓)", total.confirmed) } else { String::new() };
                line.and(&words, if place == 0 { Role::Bad } else { Role::Plain })
                    .and(&confirmed, Role::Quiet)
            },
        );
        production.into_iter().chain(run).chain((!wrong.items.is_empty()).then_some(causes)).collect()
    }
}

impl Screen for Wrong {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        self.desk.panes()
    }

    fn subject(&self) -> Subject {
        self.desk.list.subject()
    }

    fn running(&self) -> Option<Line<'static>> {
        self.desk.running()
    }

    fn back(&mut self, _: &mut Context) -> bool {
        std::mem::take(&mut self.desk.is_zoomed)
    }

    fn update(&mut self, cx: &mut Context) {
        let run = cx.session.comparison().map(|comparison| Same(comparison.candidate.clone()));
        let app = cx.session.app().map(String::from);
        if self.shown.as_ref().zip(app.as_ref()).is_some_and(|(shown, app)| shown.app != *app) {
            (self.shown, self.held, self.reaches) = (None, None, 0);
            self.desk.list.clear();
        }
        if let Some(run) = run.clone() {
            let trend = self
                .load_trend
                .poll(cx, run, |run, workbench, progress| workbench.confident_trend(&run.0, progress));
            if self.load_trend.is_running() || trend.is_some() {
                self.trend = trend.unwrap_or_default();
            }
        }
        if run.is_some() || cx.session.absence().is_some() {
            let limit = USUAL_LIMIT.saturating_mul(4_usize.saturating_pow(self.reaches));
            let wanted = Wanted { app, run, by_cause: self.by_cause, limit, revision: cx.session.revision };
            self.held = self
                .load
                .poll(cx, wanted, |wanted, workbench, _| find(workbench, wanted))
                .or(self.held.take());
        }
        let run_of = |wrong: &wrong::Wrong| wrong.run.as_ref().map(|run| run.0.clone());
        let (selected, run_shown) = (self.desk.list.selected(), self.shown.as_ref().and_then(run_of));
        let is_safe = |found: &mut Found| {
            selected.is_none_or(|id| found.entries.iter().any(|entry| entry.item.target_id == *id))
                || found.entries.is_empty()
                || run_of(&found.wrong) != run_shown && run_shown.is_some()
        };
        if let Some(found) = self.held.take_if(is_safe) {
            self.show(found, cx);
        }
        self.desk.update(cx);
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let Some(wrong) = self.shown.as_ref().filter(|_| self.load.error().is_none()) else {
            self.load.draw_error(area, buffer);
            return;
        };
        let header = if self.desk.is_zoomed { Vec::new() } else { self.header(wrong, area.width.into()) };
        let below = paragraph(area, buffer, &header, 4);
        self.desk.draw(below, buffer, widgets::title(&present::wrong::headline(wrong)));
    }
}

fn find(workbench: &Workbench, wanted: Wanted) -> Result<Found> {
    let first = || workbench.apps()?.into_iter().next().map_or_else(|| workbench.app(None), Ok);
    let app = wanted.app.map_or_else(first, Ok)?;
    let wrong = workbench.wrong_with(&app, wanted.run.map(|run| run.0), wanted.limit)?;
    let (mut table, golden) = (present::wrong::items_table(&wrong), workbench.golden_targets(&app)?);
    let mut listed = wrong.in_order().collect_vec();
    if wanted.by_cause {
        let causes = wrong.causes();
        let sorted = listed
            .into_iter()
            .zip(table.rows)
            .sorted_by_key(|((_, own), _)| causes.iter().position(|total| total.cause == own.cause()));
        (listed, table.rows) = sorted.unzip();
    }
    let group = |&(group, own): &(_, &wrong::WrongItem)| {
        Name::from(if wanted.by_cause { own.cause().into() } else { present::wrong::group_name(group) })
    };
    let states = listed
        .iter()
        .map(|(_, own)| (own.cause(), own.confirmed.is_some(), golden.contains(&own.item.target_id)))
        .collect_vec();
    let cause = Column::new("cause").paint(move |row, _| {
        let (cause, is_confirmed, is_golden) = states[row];
        let (mark, role) = if is_confirmed { (" ✓", Role::Plain) } else { ("?", Role::Quiet) };
        Line::from(vec![
            role.span(format!("{}{mark}", <&str>::from(cause))),
            Role::Good.span(if is_golden { " added" } else { "" }),
        ])
    });
    let columns = vec![
        Target::column(listed.iter().map(|(_, own)| &own.item)),
        cause,
        Column::new("input").stretch(28, 70),
        Column::new("output").heading("answer").priority(1).stretch(24, 90),
        Column::new("users").at_most(12).priority(2).role(Role::Warning),
        Column::new("at").priority(3).role(Role::Quiet),
    ];
    let rows = Rows::new(table, columns).with_groups(listed.iter().map(group).collect()).into();
    let entry = |own: &wrong::WrongItem| Entry::of(own.item.clone(), &Labels::new(own.labels.clone()));
    Ok(Found { entries: Arc::new(wrong.items.iter().map(entry).collect()), wrong, rows })
}
