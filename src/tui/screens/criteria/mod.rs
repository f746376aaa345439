//! The stability report: each criterion's health and history, and what to do about it.

mod tables;

use std::sync::Arc;

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Position, Rect},
    text::Line,
};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::{CaseList, Page, cases::is_same_pair};
use crate::{
    analysis::report::{CriterionReport, Report},
    model::{Name, Tone},
    present::{self, numbers, text},
    tui::{
        Action, Context, Keys, Load, Pane, Role, Same, Screen, Subject,
        widgets::{self, Document, List, Paragraph, Reader, Shown, Strip, notice, paragraph},
    },
    workbench::compare::Comparison,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, EnumIter, IntoStaticStr)]
enum Breakdown {
    #[default]
    Criteria,
    Tags,
    /// Scores with values other than 0 and 1.
    Numbers,
}

#[derive(Default)]
pub struct Criteria {
    breakdown: Breakdown,
    strip: Strip,
    shown: Option<(Arc<Comparison>, Breakdown, Report)>,
    load: Load<(Same<Comparison>, Breakdown), (Report, Shown)>,
    list: List,
    advice: Reader,
    advised_on: Option<Name>,
}

impl Keys for Criteria {
    const TITLE: &str = "Criteria";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "List the failing cases", Self::open)
            .unless(|screen| screen.list.selected().is_none().then_some("Nothing is selected."))
            .hint("failing cases"),
        Action::new("right l", "Show the next table: tags, numeric scores", |screen: &mut Self, _| {
            screen.step(1)
        })
        .shadows()
        .hint("next table"),
        Action::new("left h", "Show the previous table", |screen, _| screen.step(2)),
        Action::new("i", "Read the whole report, with every recommendation", |screen: &mut Self, cx| {
            if let Some((.., report)) = &screen.shown {
                cx.open(Page::new("Stability report", Document::from(&present::report::document(report))));
            }
        })
        .hint("report"),
    ];
}

impl Criteria {
    fn step(&mut self, step: usize) {
        self.breakdown = Breakdown::iter().cycle().nth(self.breakdown as usize + step).unwrap_or_default();
    }

    fn criterion(&self) -> Option<&CriterionReport> {
        let (_, _, report) = self.shown.as_ref().filter(|shown| shown.1 != Breakdown::Tags)?;
        report.criteria.iter().find(|one| Some(one.criterion) == self.list.selected())
    }

    fn open(&mut self, cx: &mut Context) {
        let Some(((comparison, breakdown, _), name)) = self.shown.as_ref().zip(self.list.selected()) else {
            return;
        };
        let run = &comparison.candidate;
        let (title, ids) = match self.criterion() {
            Some(criterion) => (format!("Cases that fail {name}"), criterion.failed_case_ids.clone()),
            None if *breakdown == Breakdown::Tags => {
                let failing =
                    run.cases.iter().filter(|case| !case.tally.passed() && run.tags(case).contains(&name));
                (format!("Failing cases tagged {name}"), failing.map(|case| case.id).collect())
            }
            None => return cx.warn(format!("{name} has no pass mark, so no case fails it.")),
        };
        if ids.is_empty() {
            cx.tell(format!("Every case of {name} passes."))
        } else {
            cx.open(CaseList::new(title, comparison.clone(), ids))
        }
    }
}

impl Screen for Criteria {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.advice]
    }

    fn subject(&self) -> Subject {
        Subject { comparison: self.shown.as_ref().map(|shown| shown.0.clone()), ..self.list.subject() }
    }

    fn click(&mut self, at: Position, _: &mut Context) {
        self.breakdown =
            self.strip.index_at(at).and_then(|index| Breakdown::iter().nth(index)).unwrap_or(self.breakdown);
    }

    fn update(&mut self, cx: &mut Context) {
        let Some(comparison) = cx.session.comparison().cloned() else { return *self = Self::default() };
        let key = (Same(comparison.clone()), self.breakdown);
        if let Some((report, rows)) = self.load.poll(cx, key, |(comparison, breakdown), workbench, _| {
            let report = workbench.report(&comparison.0.candidate);
            let rows = match breakdown {
                Breakdown::Criteria => tables::criteria(workbench, &comparison.0, &report)?,
                Breakdown::Tags => tables::tags(&comparison.0, &report),
                Breakdown::Numbers => tables::measures(&report),
            };
            Ok((report, rows))
        }) {
            if !self
                .shown
                .as_ref()
                .is_some_and(|shown| is_same_pair(&shown.0, &comparison) && shown.1 == self.breakdown)
            {
                let (unit, column) =
                    [("criterion", "scores"), ("tag", "tags"), ("scorer", "value")][self.breakdown as usize];
                self.list = List::new(unit);
                self.list.when_empty(
                    format!("This run has {}.", text::plural(0, unit)),
                    format!("They come from the `{column}` of its results."),
                );
            }
            self.list.set(rows);
            self.list.update(cx);
            (self.shown, self.advised_on) = (Some((comparison, self.breakdown, report)), None);
        }
        let criterion = self.criterion();
        if self.advised_on != criterion.map(|one| one.criterion) {
            let (name, document) = criterion.map(|one| (one.criterion, advice(one))).unzip();
            self.advice.set(document.unwrap_or_default());
            self.advised_on = name;
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let Some((comparison, _, report)) = self.shown.as_ref().filter(|_| self.load.error().is_none())
        else {
            self.load.draw_error(area, buffer);
            return cx
                .session
                .absence()
                .into_iter()
                .for_each(|(message, step)| notice(area, buffer, message, step));
        };
        let gap = u16::from(area.height > 30);
        let below = paragraph(
            Rect { y: area.y + gap, height: area.height - gap, ..area },
            buffer,
            &summary(comparison, report),
            5,
        );
        let advice_height = if self.advised_on.is_some() { (below.height / 3).min(12) } else { 0 };
        let list_height = if advice_height > 0 {
            self.list.wanted_height().min(below.height - advice_height)
        } else {
            below.height
        };
        let [list, advice] =
            Layout::vertical([Constraint::Length(list_height), Constraint::Fill(1)]).areas(below);
        self.list.draw(list, buffer, Line::default());
        let counts = [report.criteria.len(), report.by_tag.len(), report.measures.len()];
        let labels = Breakdown::iter().zip(counts).map(|(one, count)| {
            let role = if count == 0 { Role::Quiet } else { Role::Plain };
            role.span(format!(" {} {} ", <&str>::from(one), numbers::count(count))).into()
        });
        self.strip.draw(list.inner(Margin::new(1, 0)), buffer, labels.collect(), self.breakdown as usize);
        if let Some(name) = self.advised_on {
            self.advice.draw(advice, buffer, [widgets::title(&name)]);
        }
    }
}

fn summary(comparison: &Comparison, report: &Report) -> Vec<Paragraph> {
    let subject = present::gate::subject(
        comparison.candidate.meta(),
        comparison.baseline.as_ref().map(|run| run.meta()),
    );
    let checks = (report.checks.total > 0).then(|| format!("Checks: {}.", numbers::rate(report.checks)));
    let rates = [present::report::pass_rate(&report.totals)].into_iter().chain(checks).join(" ");
    let sentences = [
        present::report::gaps(&report.totals).map(|gaps| Paragraph::sentence(&gaps, Some(Tone::Warning))),
        Some(Paragraph::new(&rates)),
        present::report::repeats(report).map(|repeats| Paragraph::new(&repeats)),
    ];
    [Paragraph::styled(&subject, Role::Strong)].into_iter().chain(sentences.into_iter().flatten()).collect()
}

fn advice(criterion: &CriterionReport) -> Document {
    let mut document = Document::default();
    let advice = present::report::recommendation(criterion);
    document.push(Paragraph::sentence(advice.as_deref().unwrap_or("It is healthy."), None));
    let figures = format!(
        "Accuracy {}, 95% interval {}.",
        numbers::rate(criterion.rate),
        numbers::interval(criterion.interval)
    );
    document.push(Paragraph::styled(&figures, Role::Quiet));
    if !criterion.confusion.is_empty() {
        document.push(Paragraph::default());
        document.table(&tables::confusion(&criterion.confusion), usize::MAX);
    }
    document
}
