//! The Judges tab: each judge version against people's labels.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::Line,
};

use super::{Page, Review, review::Source};
use crate::{
    Progress, Result,
    analysis::judges::{Calibration, VersionComparison},
    model::Name,
    present::judges,
    present::running,
    runner::Budget,
    tui::{
        Action, Context, Job, Keys, Load, Pane, Role, Screen, Subject,
        popups::Confirm,
        widgets::{self, Column, Document, List, Reader, Rows, Shown},
    },
    workbench::{Workbench, running::Estimate},
};

/// The rows that a calibration's summary needs.
const SUMMARY_ROWS: u16 = 13;

struct Version {
    id: Name,
    calibration: Arc<Calibration>,
    summary: Arc<Document>,
    /// `flipside.toml` defines its judge, which can therefore be called.
    can_score: bool,
}

/// What follows a piece of work that called the judge.
struct Done {
    headline: String,
    /// It takes the summary's place until the cursor moves.
    report: Option<Arc<Document>>,
}

/// Work on a judge, given the app that is shown.
type Step<T> = fn(&Workbench, Name, Option<&str>, &Progress) -> Result<T>;

/// Work that waits for a yes.
struct Offer {
    question: String,
    verb: &'static str,
    judge_id: Name,
    app: Option<String>,
    work: Step<Done>,
}

impl Offer {
    fn ask(self, cx: &mut Context) {
        let Self { question, verb, judge_id, app, work } = self;
        cx.open(Confirm::new(question, verb, move |cx| {
            cx.with_screen(move |screen: &mut Judges, cx| {
                screen.work.start(cx, move |workbench, progress| {
                    work(workbench, judge_id, app.as_deref(), progress)
                });
            });
        }));
    }
}

#[derive(Default)]
pub struct Judges {
    load: Load<u64, (Vec<Version>, Shown)>,
    versions: Vec<Version>,
    list: List,
    summary: Reader,
    summarised: Option<Name>,
    offer: Job<Offer>,
    work: Job<Done>,
    report: Option<Arc<Document>>,
}

impl Keys for Judges {
    const TITLE: &str = "Judges";
    #[rustfmt::skip]
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Open the missed failures beside the judge's reasoning", Self::open)
            .unless(Self::lacks_judge).hint("missed failures"),
        Action::new("c", "Compare with the marked version, or with the one before", Self::compare)
            .unless(Self::lacks_judge).hint("compare"),
        Action::new("d", "Draw answers to label, and have the judge score them", Self::draw_answers)
            .unless(Self::is_busy).hint("draw"),
        Action::new("l", "Label the drawn answers, blind", Self::label).unless(Self::lacks_judge).shadows().hint("label"),
        Action::new("r", "Have the present version score the labelled answers", Self::score)
            .unless(Self::cannot_score).shadows().hint("score"),
        Action::new("D", "Score the anchor set again, to find drift", Self::drift).unless(Self::cannot_score).hint("drift"),
    ];
}

impl Judges {
    fn selected(&self) -> Option<&Version> {
        self.versions.iter().find(|version| Some(version.id) == self.list.selected())
    }

    fn summarise(&mut self) {
        let summary = self.selected().map(|version| version.summary.clone());
        self.summary.set(self.report.clone().or(summary).unwrap_or_default());
        self.summarised = self.list.selected();
    }

    fn judge_id(&self) -> Name {
        self.selected().map(|version| version.calibration.judge.judge_id).unwrap_or_default()
    }

    fn lacks_judge(&self) -> Option<&'static str> {
        self.selected().is_none().then_some("Nothing is selected.")
    }

    fn is_busy(&self) -> Option<&'static str> {
        self.lacks_judge().or(self.work.is_running().then_some("A judge is still scoring."))
    }

    fn cannot_score(&self) -> Option<&'static str> {
        let is_unknown = self.selected().is_some_and(|version| !version.can_score);
        self.is_busy().or(is_unknown.then_some("flipside.toml does not define this judge."))
    }

    fn open(&mut self, cx: &mut Context) {
        self.selected()
            .into_iter()
            .for_each(|own| cx.open(Review::new(Source::Disagreements(own.calibration.clone()))));
    }

    fn label(&mut self, cx: &mut Context) {
        cx.open(Review::new(Source::Drawn { judge_id: self.judge_id() }));
    }

    fn compare(&mut self, cx: &mut Context) {
        let Some(after) = self.selected() else { return };
        let others = || self.versions.iter().filter(|own| own.id != after.id);
        let marked = others().find(|own| self.list.marks().contains(&own.id));
        let is_sibling = |own: &&Version| own.calibration.judge.judge_id == after.calibration.judge.judge_id;
        let earlier = self.versions.iter().skip_while(|own| own.id != after.id).nth(1).filter(is_sibling);
        match marked.or(earlier).or_else(|| others().rfind(is_sibling)) {
            Some(before) => {
                let comparison = VersionComparison::of(&before.calibration, &after.calibration);
                cx.open(Page::new("Two versions", Document::from(&judges::comparison(&comparison))));
            }
            None => cx.warn("This judge has one version. Mark another judge with space to compare with it."),
        }
    }

    /// Estimates the work and asks first, since a judge's calls cost money.
    fn start(
        &mut self,
        cx: &mut Context,
        question: String,
        verb: &'static str,
        estimate: Step<Estimate>,
        work: Step<Done>,
    ) {
        let (judge_id, app) = (self.judge_id(), cx.session.app().map(String::from));
        self.offer.start(cx, move |workbench, progress| {
            let estimate = estimate(workbench, judge_id, app.as_deref(), progress)?;
            let cost = (estimate.judge_calls > 0).then(|| running::estimate(&estimate));
            Ok(Offer {
                question: [question].into_iter().chain(cost).collect::<Vec<_>>().join(" "),
                verb,
                judge_id,
                app,
                work,
            })
        });
    }

    fn draw_answers(&mut self, cx: &mut Context) {
        let question = format!("Draw a calibration's worth of answers for {}?", self.judge_id());
        let estimate: Step<Estimate> = |workbench, judge_id, shown_app, _| {
            let app = workbench.app_of_judge(None, &judge_id).or_else(|_| workbench.app(shown_app))?;
            workbench.estimate_draw(&app, &judge_id, None)
        };
        self.start(cx, question, "draw", estimate, |workbench, judge_id, shown_app, progress| {
            let app = workbench.app_of_judge(None, &judge_id).or_else(|_| workbench.app(shown_app))?;
            let draw = workbench.draw_and_score(&app, &judge_id, None, &Budget::default(), progress)?;
            Ok(Done { headline: format!("{} l labels them.", judges::drawn(&draw).join(" ")), report: None })
        });
    }

    fn score(&mut self, cx: &mut Context) {
        let question = format!(
            "Call {} for each labelled answer that its present version has not scored?",
            self.judge_id()
        );
        let estimate: Step<Estimate> =
            |workbench, judge_id, _, _| workbench.estimate_scoring(None, &judge_id);
        self.start(cx, question, "score", estimate, |workbench, judge_id, _, progress| {
            let scoring = workbench.score_with_judge(None, &judge_id, &Budget::default(), progress)?;
            Ok(Done { headline: judges::scoring(&scoring).join(" "), report: None })
        });
    }

    fn drift(&mut self, cx: &mut Context) {
        let question = format!("Call {} for each answer of its anchor set?", self.judge_id());
        let estimate: Step<Estimate> = |workbench, judge_id, _, _| workbench.estimate_drift(None, &judge_id);
        self.start(cx, question, "score", estimate, |workbench, judge_id, _, progress| {
            let report = judges::drift(&workbench.judge_drift(
                None,
                &judge_id,
                false,
                &Budget::default(),
                progress,
            )?);
            Ok(Done {
                headline: "The anchor set is scored.".into(),
                report: Some(Arc::new(Document::from(&report))),
            })
        });
    }
}

impl Screen for Judges {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.summary]
    }

    fn subject(&self) -> Subject {
        self.list.subject()
    }

    fn running(&self) -> Option<Line<'static>> {
        self.work.is_running().then(|| "A judge is scoring".into())
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.work.cancel()
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some((versions, rows)) =
            self.load.poll(cx, cx.session.revision, |_, workbench, _| load(workbench))
        {
            if self.versions.is_empty() {
                self.list = List::new("version");
                self.list.when_empty(
                    "There are no judges here yet.",
                    "Define one in flipside.toml, or add its verdicts with `flipside import --kind verdicts FILE`.",
                );
            }
            self.list.set(rows);
            self.list.update(cx);
            self.versions = versions;
            self.summarise();
        }
        if let Some(offer) = self.offer.take_or_report(cx) {
            self.offer.abandon();
            offer.ask(cx);
        }
        if let Some(done) = self.work.take_or_report(cx) {
            cx.session.reload();
            cx.tell(done.headline);
            self.report = done.report;
            self.summarise();
        }
        if self.summarised != self.list.selected() {
            self.report = None;
            self.summarise();
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        if self.load.draw_error(area, buffer) {
            return;
        }
        let most = area.height.saturating_sub(SUMMARY_ROWS).max(area.height / 3);
        let height =
            if self.summarised.is_some() { self.list.wanted_height().min(most) } else { area.height };
        let [list, summary] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        self.list.draw(list, buffer, widgets::title("Judges against people"));
        self.summary.draw(summary, buffer, [Line::default()]);
    }
}

fn load(workbench: &Workbench) -> Result<(Vec<Version>, Shown)> {
    let calibrations = workbench.calibrations(None)?;
    let table = judges::table(&calibrations);
    let version = |own: Calibration| Version {
        id: own.judge.to_string().as_str().into(),
        summary: Arc::new(Document::from(&judges::summary(&own))),
        can_score: workbench.config().judges.contains_key(own.judge.judge_id.as_str()),
        calibration: Arc::new(own),
    };
    let versions = calibrations.into_iter().map(version).collect_vec();
    let columns = vec![
        Column::new("judge").at_most(24).role(Role::Strong),
        Column::new("version").at_most(24),
        Column::new("status"),
        Column::new("cases").priority(3),
        Column::new("agreement").priority(4),
        Column::new("fail recall").heading("recall").priority(1),
        Column::new("95% interval").priority(6).role(Role::Quiet),
        Column::new("kappa").priority(2),
        Column::new("human kappa").priority(5),
    ];
    let rows = Rows::new(table, columns).with_ids(versions.iter().map(|version| version.id).collect());
    Ok((versions, rows.into()))
}
