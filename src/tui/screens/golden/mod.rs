//! A golden set's health: what needs attention, and its coverage beside production.

mod cases;
mod changes;
mod editing;
mod tables;
mod versions;

pub use cases::GoldenCases;
pub use changes::GoldenChanges;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Position, Rect},
    text::Line,
};
use tables::{Breakdown, Overview};
pub use versions::GoldenVersions;

use super::{Page, TraceQuery, Traces};
use crate::{
    analysis::golden::groups::Group,
    model::{Name, Time, Tone},
    present::{golden::health, numbers},
    store::online::TraceFilter,
    tui::{
        Action, Context, Keys, Load, Pane, Role, Screen, Subject,
        popups::Ask,
        widgets::{self, Document, List, Paragraph, Strip, paragraph},
    },
    workbench::golden::health::{USUAL_TARGETS, target_points},
};

const LEAST_FOR_READER: u16 = 12;

pub struct Golden {
    /// The drops, in points, to say the needed number of cases for.
    targets: Vec<f64>,
    load: Load<(Option<String>, u64, Vec<f64>), Overview>,
    shown: Option<Overview>,
    findings: List,
    breakdown: usize,
    /// One for each of [`Overview::breakdowns`], so that each keeps its cursor.
    lists: [List; 4],
    strip: Strip,
}

impl Default for Golden {
    fn default() -> Self {
        Self {
            targets: USUAL_TARGETS.into(),
            load: Load::default(),
            shown: None,
            findings: List::new("finding"),
            breakdown: 0,
            lists: tables::empty_lists(),
            strip: Strip::default(),
        }
    }
}

impl Keys for Golden {
    const TITLE: &str = "Golden";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "List the cases behind the row", |screen: &mut Self, cx| {
            screen.open(screen.group().into_iter().collect(), cx)
        })
        .unless(Self::lacks_row)
        .hint("cases"),
        Action::new("f", "List those of them that fail", |screen: &mut Self, cx| {
            screen.open(screen.group().into_iter().flat_map(Group::failing).collect(), cx)
        })
        .unless(Self::lacks_row),
        Action::new("p", "List production's failures of that tag or criterion", Self::open_production)
            .unless(|screen| screen.production().is_none().then_some("Select a tag or a criterion first.")),
        Action::new(
            "right l",
            "Show the next table: criteria, make-up, splits by run",
            |screen: &mut Self, cx| screen.step(1, cx),
        )
        .shadows()
        .hint("next table"),
        Action::new("left h", "Show the previous table", |screen, cx| {
            screen.step(screen.lists.len() - 1, cx)
        }),
        Action::new("c", "Browse, search and change all cases", |screen: &mut Self, cx| {
            screen.open(Vec::new(), cx)
        })
        .unless(Self::lacks_set)
        .hint("browse"),
        Action::new("V", "List and compare the versions", |screen: &mut Self, cx| {
            screen.shown.iter().for_each(|shown| cx.open(GoldenVersions::new(&shown.health.app)))
        })
        .unless(Self::lacks_set)
        .hint("versions"),
        Action::new("d", "Say how many cases it takes to see a given drop", Self::ask_for_target)
            .unless(Self::lacks_set),
        Action::new("i", "Read the whole report", |screen: &mut Self, cx| {
            let report = screen.shown.iter().map(|shown| Document::from(&health::document(&shown.health)));
            report.for_each(|report| cx.open(Page::new("Golden set health", report)));
        })
        .unless(Self::lacks_set),
    ];
}

impl Golden {
    fn lacks_set(&self) -> Option<&'static str> {
        self.shown.is_none().then_some("There is no golden set.")
    }

    fn lacks_row(&self) -> Option<&'static str> {
        self.group().is_none().then_some("Nothing is selected.")
    }

    fn list(&self) -> &List {
        if self.findings.has_focus() { &self.findings } else { &self.lists[self.breakdown] }
    }

    fn group(&self) -> Option<Group> {
        let shown = self.shown.as_ref()?;
        let table =
            if self.findings.has_focus() { &shown.findings } else { &shown.breakdowns[self.breakdown] };
        table.groups.get(self.list().row()?).copied()
    }

    fn step(&mut self, step: usize, cx: &mut Context) {
        self.breakdown = (self.breakdown + step) % self.lists.len();
        cx.focus(1);
    }

    fn open(&self, groups: Vec<Group>, cx: &mut Context) {
        self.shown
            .iter()
            .for_each(|shown| cx.open(GoldenCases::new(&shown.health.app, None, groups.clone())));
    }

    fn production(&self) -> Option<TraceQuery> {
        let group = self.group()?;
        let filter = match group {
            Group::Tag(tag) => TraceFilter { tag: Some(tag), ..TraceFilter::default() },
            Group::Criterion(name) => TraceFilter { criterion: Some(name), ..TraceFilter::default() },
            _ => return None,
        };
        Some(TraceQuery::new(Some(&self.shown.as_ref()?.health.app), group.name(), [None, None], filter))
    }

    fn open_production(&mut self, cx: &mut Context) {
        self.production().into_iter().for_each(|query| cx.open(Traces::new(query)));
    }

    fn ask_for_target(&mut self, cx: &mut Context) {
        cx.open(Ask::new("How small a drop, in points?", "", |typed, cx| match target_points(&typed) {
            Ok(points) => cx.with_screen(move |screen: &mut Self, cx| {
                screen.targets = vec![points];
                screen.findings.scroll(isize::MAX);
                cx.focus_in::<Self>(0);
            }),
            Err(problem) => cx.warn(format!("{typed}: {problem}.")),
        }));
    }
}

impl Screen for Golden {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.findings, &mut self.lists[self.breakdown]]
    }

    fn subject(&self) -> Subject {
        self.list().subject()
    }

    fn click(&mut self, at: Position, _: &mut Context) {
        self.breakdown = self.strip.index_at(at).unwrap_or(self.breakdown);
    }

    fn update(&mut self, cx: &mut Context) {
        let app = cx.session.app().map(String::from);
        let is_other_app =
            self.shown.as_ref().zip(app.as_ref()).is_some_and(|(shown, app)| shown.health.app != *app);
        if is_other_app || self.load.error().is_some() {
            self.shown = None;
            self.lists.iter_mut().chain([&mut self.findings]).for_each(List::clear);
        }
        let key = (app, cx.session.revision, self.targets.clone());
        let Some(overview) = self.load.poll(cx, key, |(app, _, targets), workbench, _| {
            let app = workbench.golden_app(app.as_deref())?;
            let survey = workbench.golden_survey(&app, None, Time::now())?;
            let fork = workbench.golden_warning(&app)?;
            Ok(Overview::new(&survey, workbench.golden_health(&survey, &targets)?, fork))
        }) else {
            return;
        };
        let lists = self.lists.iter_mut().zip(&overview.breakdowns);
        for (list, table) in lists.chain([(&mut self.findings, &overview.findings)]) {
            list.set(table.rows.clone());
            list.update(cx);
        }
        self.shown = Some(overview);
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let has_failed = self.load.draw_error(area, buffer);
        let Some(shown) = self.shown.as_ref().filter(|_| !has_failed) else { return };
        let heading = [
            Some(Paragraph::styled(&health::headline(&shown.health), Role::Strong)),
            shown.fork.as_ref().map(|fork| Paragraph::sentence(fork, Some(Tone::Warning))),
            Some(Paragraph::sentence(&health::basis(&shown.health), Some(Tone::Quiet))),
        ];
        let below = paragraph(area, buffer, &Vec::from_iter(heading.into_iter().flatten()), 4);
        let height = self.findings.wanted_height().min(below.height / 2);
        let [findings, table] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(below);
        self.findings.draw(findings, buffer, widgets::title("Health"));
        self.lists[self.breakdown].draw(table, buffer, Line::default());
        let label = |Breakdown { title, groups, .. }: &Breakdown| {
            let role = if groups.is_empty() { Role::Quiet } else { Role::Plain };
            role.span(format!(" {title} {} ", numbers::count(groups.len()))).into()
        };
        let labels = shown.breakdowns.iter().map(label).collect();
        self.strip.draw(table.inner(Margin::new(1, 0)), buffer, labels, self.breakdown);
    }
}

/// Draws a list, and gives its selected row with the room that is left below to show it in.
fn list_over_reader(list: &mut List, title: &str, area: Rect, buffer: &mut Buffer) -> Option<(Name, Rect)> {
    let selected = list.selected().filter(|_| area.height >= LEAST_FOR_READER);
    let height = selected.map_or(area.height, |_| list.wanted_height().min(area.height * 55 / 100));
    let [above, below] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    list.draw(above, buffer, widgets::title(title));
    selected.zip(Some(below))
}
