//! Every app's latest gate, and one app's runs.

mod tables;
mod trend;

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
};

use super::{Gate, NO_RUNS, Online, online::HarnessBrief};
use crate::{
    Progress, Result,
    model::Name,
    present::numbers,
    tui::{
        Action, Context, Job, Keys, Load, Pane, Role, Screen, Subject,
        widgets::{self, List, Shown, notice},
    },
    workbench::{
        Workbench,
        runs::{RunList, RunListing},
    },
};

/// The rest are read once the user turns to the list.
const FIRST_RUNS: usize = 100;
const LEAST_FOR_TREND: u16 = 30;

type Listed = (RunList, Shown);

pub struct Runs {
    apps: List,
    apps_load: Load<u64, Shown>,
    /// Whose runs are listed.
    app: Option<Name>,
    runs: List,
    listed: RunList,
    first_load: Load<(Name, u64), Listed>,
    rest_load: Load<(Name, u64), Listed>,
    wants_all: bool,
    /// With one app, its runs are all there is to choose from.
    has_settled_focus: bool,
    pinning: Job<String>,
    harness: HarnessBrief,
}

impl Default for Runs {
    fn default() -> Self {
        Self {
            apps: List::new("app"),
            apps_load: Load::default(),
            app: None,
            runs: List::new("run"),
            listed: RunList::default(),
            first_load: Load::default(),
            rest_load: Load::default(),
            wants_all: false,
            has_settled_focus: false,
            pinning: Job::default(),
            harness: HarnessBrief::default(),
        }
    }
}

impl Keys for Runs {
    const TITLE: &str = "Runs";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Open the gate of the app or run; with runs marked, compare them", Self::open)
            .unless(Self::lacks_run)
            .hint("gate"),
        Action::new("c", "Compare the two marked runs, or the selected run with the marked one", Self::open)
            .unless(|runs| runs.runs.marks().is_empty().then_some("Mark one or two runs with space first."))
            .hint("compare"),
        Action::new("p", "Pin the run as its app's baseline, or unpin it", Self::pin)
            .unless(|runs| {
                (!runs.runs.has_focus())
                    .then_some("Go to the list of runs with Tab first.")
                    .or(runs.lacks_run())
            })
            .hint("pin"),
        Action::new("right l", "Go to the app's runs", |_, cx| cx.focus(1))
            .shadows()
            .hint("runs")
            .unless(|runs| runs.runs.has_focus().then_some("The runs have the focus.").or(runs.lacks_run())),
        Action::new("left h", "Go to the apps", |_, cx| cx.focus(0)),
        Action::new("H", "Show the app's escaped regressions, trials of the gate and spend", |_, cx| {
            Online::show_harness(cx)
        }),
    ];
}

impl Runs {
    fn selected(&self) -> Option<&RunListing> {
        let id = self.runs.selected()?;
        self.listed.runs.iter().find(|run| id == run.meta.run_id)
    }

    fn lacks_run(&self) -> Option<&'static str> {
        self.apps.selected().is_none().then_some("There are no runs.")
    }

    fn open(&mut self, cx: &mut Context) {
        let marked = self
            .listed
            .runs
            .iter()
            .map(|run| &*run.meta.run_id)
            .filter(|&id| self.runs.marks().contains(&id.into()));
        let selected = self.runs.selected().filter(|_| self.runs.has_focus());
        match (&marked.collect_vec()[..], selected, self.app) {
            ([], None, Some(app)) => cx.session.choose_app(&app),
            ([], Some(run), _) => cx.session.compare(&run, None),
            ([baseline], Some(run), _) if run != *baseline => cx.session.compare(&run, Some(baseline)),
            ([newer, older], ..) => cx.session.compare(newer, Some(older)),
            _ => {
                return cx.warn(
                    "Mark two runs, or mark the baseline and select another run. Esc clears the marks.",
                );
            }
        }
        self.runs.clear_marks();
        cx.show_tab(Gate::TITLE);
    }

    fn pin(&mut self, cx: &mut Context) {
        let Some(RunListing { meta, is_pinned, .. }) = self.selected().cloned() else { return };
        self.pinning.start(cx, move |workbench, _| match is_pinned {
            true => workbench.unpin(&meta.app).map(|()| format!("{} is no longer pinned.", meta.run_id)),
            false => workbench
                .pin(&meta.run_id)
                .map(|()| format!("{} is now the baseline of {}. p undoes that.", meta.run_id, meta.app)),
        });
    }

    /// The cursor and the session's app follow each other.
    fn follow_app(&mut self, cx: &mut Context) {
        match (self.apps.selected(), cx.session.app().map(Name::from)) {
            (Some(moved), Some(app)) if self.app.is_some_and(|last| last != moved) && moved != app => {
                cx.session.choose_app(&moved)
            }
            (Some(moved), None) if self.app.is_some_and(|last| last != moved) => {
                cx.session.choose_app(&moved)
            }
            (Some(_), Some(app)) => self.apps.select(app),
            _ => {}
        }
        if self.app != self.apps.selected() {
            self.runs.clear();
            (self.app, self.listed, self.wants_all) = (self.apps.selected(), RunList::default(), false);
            (self.first_load, self.rest_load) = Default::default();
        }
    }
}

impl Screen for Runs {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.apps, &mut self.runs]
    }

    fn subject(&self) -> Subject {
        let list = if self.runs.has_focus() { &self.runs } else { &self.apps };
        Subject { run_id: self.runs.selected().map(|id| id.to_string()), ..list.subject() }
    }

    fn back(&mut self, cx: &mut Context) -> bool {
        cx.focus(0);
        true
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(news) = self.pinning.take_or_report(cx) {
            cx.tell(news);
            cx.session.reload();
        }
        let revision = cx.session.revision;
        if let Some(apps) =
            self.apps_load.poll(cx, revision, |_, workbench, _| Ok(tables::apps(workbench.overview()?)))
        {
            if !std::mem::replace(&mut self.has_settled_focus, true) && apps.total() == 1 {
                cx.focus_in::<Self>(1);
            }
            self.apps.set(apps);
            self.apps.update(cx);
        }
        self.follow_app(cx);
        let Some(app) = self.app else { return };
        self.harness.update(app, cx);
        self.wants_all |= self.runs.has_focus() && self.listed.total > FIRST_RUNS;
        let (load, limit) = if self.wants_all {
            (&mut self.rest_load, usize::MAX)
        } else {
            (&mut self.first_load, FIRST_RUNS)
        };
        if let Some((listed, rows)) = load.poll(cx, (app, revision), move |key, workbench, progress| {
            list(workbench, &key.0, limit, progress)
        }) {
            listed.damage.iter().take(1).for_each(|damage| cx.report(damage));
            self.listed = listed;
            self.runs.set(rows);
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        if self.apps_load.draw_error(area, buffer) || !self.has_settled_focus {
            return;
        } else if self.apps.shown().total() == 0 {
            return notice(area, buffer, NO_RUNS.0, NO_RUNS.1);
        }
        let area = self.harness.draw(area, buffer);
        let apps_height = (self.apps.shown().total() as u16).saturating_add(3).min(area.height * 2 / 5);
        let trend_height = if area.height >= LEAST_FOR_TREND && self.listed.runs.len() > 2 { 10 } else { 0 };
        let heights =
            [Constraint::Length(apps_height), Constraint::Length(trend_height), Constraint::Fill(1)];
        let [apps, trend, runs] = Layout::vertical(heights).areas(area);
        self.apps.draw(apps, buffer, widgets::title("Latest gates"));
        if trend_height > 0 {
            trend::draw(
                &self.listed.runs,
                self.runs.selected().filter(|_| self.runs.has_focus()),
                trend,
                buffer,
            );
        }
        let mut title = widgets::title(&self.app.map(|app| format!("Runs of {app}")).unwrap_or_default());
        if self.listed.runs.len() + self.listed.damage.len() < self.listed.total {
            title.push_span(Role::Quiet.span(format!(
                "the newest {} of {} ",
                self.listed.runs.len(),
                numbers::count(self.listed.total)
            )));
        }
        self.runs.draw(runs, buffer, title);
        let _ = self.first_load.draw_error(runs, buffer) || self.rest_load.draw_error(runs, buffer);
    }
}

fn list(workbench: &Workbench, app: &str, limit: usize, progress: &Progress) -> Result<Listed> {
    progress.begin("Listing runs", 0);
    let listed = workbench.runs(Some(app), limit)?;
    let rows = tables::runs(&listed.runs);
    Ok((listed, rows))
}
