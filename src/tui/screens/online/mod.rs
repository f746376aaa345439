//! Production: the judged rate, releases' offline change against online, and the harness's own figures.

mod brief;
mod plots;
mod release;
mod scoring;
mod traces;
mod views;

pub use brief::HarnessBrief;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Position, Rect},
    text::Line,
};
pub use release::Release;
use strum::{EnumCount, IntoEnumIterator};
pub use traces::{TraceQuery, Traces};

use self::{
    scoring::Scoring,
    views::{Figures, Lead, Loaded, View},
};
use super::Gate;
use crate::{
    analysis::harness::IncidentStatus,
    present,
    tui::{
        Action, Context, Job, Keys, Load, Pane, Role, Screen, Subject,
        popups::Confirm,
        widgets::{List, Strip, paragraph},
    },
};

/// The fewest rows that leave a list, and a picture, of any use.
const LEAST_LIST: u16 = 7;
const LEAST_PLOT: u16 = 7;
const TALLEST_PLOT: u16 = 18;

#[derive(Default)]
pub struct Online {
    view: View,
    strip: Strip,
    load: Load<(Option<String>, View, u64), Loaded>,
    shown: Option<Loaded>,
    list: List,
    scoring: Scoring,
    adopting: Job<Vec<String>>,
}

impl Keys for Online {
    const TITLE: &str = "Online";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Open the traces, release or runs behind the row", Self::open)
            .unless(|screen| screen.lead().is_none().then_some("Nothing is selected."))
            .hint("open"),
        Action::new("right l", "Show the next table", |screen: &mut Self, _| screen.step(1))
            .shadows()
            .hint("next table"),
        Action::new("left h", "Show the previous table", |screen, _| screen.step(View::COUNT - 1)),
        Action::new(
            "J",
            "Judge the kept traces that have no verdict yet, after an estimate",
            |screen: &mut Self, cx| {
                screen.scoring.plan(screen.shown.as_ref().and_then(|shown| shown.app.clone()), cx)
            },
        )
        .unless(|screen| screen.scoring.running().map(|_| "Traces are being scored."))
        .hint("judge"),
        Action::new("a", "Add the incident to the golden set", Self::adopt)
            .shadows()
            .unless(|screen| match screen.incident() {
                None => Some("Select an incident first."),
                Some(incident) if incident.in_golden_set => Some("It is in the golden set already."),
                Some(incident) => (!incident.has_input).then_some("It was imported without an input."),
            })
            .hint("add to golden set"),
    ];
}

impl Online {
    /// Turns to this tab's figures about the harness.
    pub fn show_harness(cx: &mut Context) {
        cx.show_tab(Self::TITLE);
        cx.with_screen(|screen: &mut Self, _| screen.view = View::Incidents);
    }

    fn step(&mut self, step: usize) {
        self.view = View::iter().cycle().nth(self.view as usize + step).unwrap_or_default();
    }

    fn lead(&self) -> Option<&Lead> {
        self.shown.as_ref()?.leads.get(self.list.row()?)
    }

    fn incident(&self) -> Option<&IncidentStatus> {
        if let Lead::Incident(incident) = self.lead()? { Some(incident) } else { None }
    }

    fn open(&mut self, cx: &mut Context) {
        match self.lead().cloned() {
            Some(Lead::App(app)) => {
                cx.session.choose_app(&app);
                self.view = View::Versions;
            }
            Some(lead) => follow(lead, cx),
            None => {}
        }
    }

    fn adopt(&mut self, cx: &mut Context) {
        let Some(IncidentStatus { incident_id, app, .. }) = self.incident().cloned() else { return };
        let question = format!("Add {incident_id} to the golden set of {app}, as a new version?");
        cx.open(Confirm::new(question, "add it", |cx| {
            cx.with_screen(|screen: &mut Self, cx| {
                screen.adopting.start(cx, move |workbench, _| {
                    Ok(present::golden::change(&workbench.adopt_incidents(&app, &[incident_id])?))
                });
            });
        }));
    }
}

fn follow(lead: Lead, cx: &mut Context) {
    match lead {
        Lead::Traces(query) => cx.open(Traces::new(*query)),
        Lead::Release(delta) => cx.open(Release::new(&delta)),
        Lead::Gate { run_id, baseline }
        | Lead::Incident(IncidentStatus {
            run_id: Some(run_id),
            baseline_run_id: baseline,
            gate: Some(_),
            ..
        }) => {
            cx.session.compare(&run_id, baseline.as_deref());
            cx.show_tab(Gate::TITLE);
        }
        Lead::Incident(incident) => {
            cx.warn(format!("The release {} or its run is not imported.", incident.release))
        }
        Lead::App(app) => cx.session.choose_app(&app),
    }
}

impl Screen for Online {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list]
    }

    fn subject(&self) -> Subject {
        self.list.subject()
    }

    fn click(&mut self, at: Position, _: &mut Context) {
        self.view = self.strip.index_at(at).and_then(|index| View::iter().nth(index)).unwrap_or(self.view);
    }

    fn running(&self) -> Option<Line<'static>> {
        self.scoring.running()
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.scoring.cancel()
    }

    fn update(&mut self, cx: &mut Context) {
        self.scoring.update(cx);
        if let Some(news) = self.adopting.take_or_report(cx) {
            cx.tell(news.join(" "));
            cx.session.reload();
        }
        let key = (cx.session.app().map(String::from), self.view, cx.session.revision);
        let load = |(app, view, _), workbench: &_, progress: &_| views::load(workbench, app, view, progress);
        let Some(loaded) = self.load.poll(cx, key, load) else { return };
        if self.shown.as_ref().is_none_or(|shown| (&shown.app, shown.view) != (&loaded.app, loaded.view)) {
            let (unit, message, next_step) = loaded.view.words();
            self.list = List::new(unit);
            self.list.when_empty(message, next_step);
        }
        self.list.set(loaded.rows.clone());
        self.list.update(cx);
        self.shown = Some(loaded);
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let [strip, area] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        let labels = View::iter().map(|view| Role::Plain.span(format!(" {} ", <&str>::from(view))).into());
        self.strip.draw(strip.inner(Margin::new(1, 0)), buffer, labels.collect(), self.view as usize);
        let Some(shown) = self.shown.as_ref().filter(|_| !self.load.draw_error(area, buffer)) else { return };
        let lead = self.lead();
        let room = area.height.saturating_sub(LEAST_LIST);
        let mut below = paragraph(area, buffer, &shown.summary(lead), room);
        if matches!(shown.figures, Figures::Releases(_)) && lead.is_some() {
            // Each release has its own words, and the list must not jump as the cursor moves.
            let height = area.height.saturating_sub(shown.summary_height(area.width).min(room));
            below = Rect { y: area.bottom() - height, height, ..area };
        }
        let wanted = self.list.wanted_height().min(below.height / 2).max(LEAST_LIST);
        let height = below.height.saturating_sub(wanted).min(TALLEST_PLOT);
        let has_plot = height >= LEAST_PLOT && plots::draw(shown, lead, Rect { height, ..below }, buffer);
        let top = if has_plot { height } else { 0 };
        let list = Rect { y: below.y + top, height: below.height - top, ..below };
        self.list.draw(list, buffer, crate::tui::widgets::title(&shown.title));
    }
}
