//! A queue of answers to label, one key each. It is read once, so no row moves while labels are given.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use ratatui::{buffer::Buffer, layout::Rect, text::Line};

use super::{desk::Desk, sheet::Lead, target::Target};
use crate::{
    Result,
    analysis::{cases::ScoredRun, judges::Calibration, labels::ReviewStatus},
    model::{Cell, Label, Name, Tone, Verdict, case_target},
    present,
    tui::{
        Action, Context, Keys, Load, Pane, Role, Same, Screen, Subject,
        popups::Ask,
        widgets::{self, Column, Rows, Shown},
    },
    workbench::{
        Workbench,
        review::queue::{Entry, Queue, USUAL_LIMIT},
    },
};

#[derive(Clone)]
pub enum Source {
    /// Production's queue, then the run's.
    Queue {
        app: String,
        run: Option<Arc<ScoredRun>>,
    },
    Drawn {
        judge_id: Name,
    },
    Disagreements(Arc<Calibration>),
    Targets(Vec<String>),
}

pub struct Review {
    source: Source,
    desk: Desk,
    /// How many times it was read again.
    readings: u32,
    load: Load<u32, Queue>,
    more: bool,
    rows: Load<(Same<Vec<Entry>>, Lead, u64), Shown>,
    has_begun: bool,
    /// Each goes with the next label of its target.
    notes: HashMap<String, String>,
}

/// Opens the marked cases of any screen, or the selected one, for labelling.
pub fn label_case(subject: &mut Subject, cx: &mut Context) {
    if let Some(comparison) = &subject.comparison {
        let targets = subject.cases().into_iter().map(|case| case_target(comparison.candidate.id(), &case));
        cx.open(Review::new(Source::Targets(targets.collect())));
    }
}

impl Keys for Review {
    const TITLE: &str = "Review";
    #[rustfmt::skip]
    const ACTIONS: &[Action<Self>] = &[
        Action::new("p", "Label it PASS and move on", |screen: &mut Self, cx| screen.label(Some(Verdict::Pass), cx))
            .unless(Self::lacks_answer).hint("pass"),
        Action::new("f", "Label it FAIL and move on", |screen: &mut Self, cx| screen.label(Some(Verdict::Fail), cx))
            .unless(Self::lacks_answer).hint("fail"),
        Action::new("s", "Skip it", |screen: &mut Self, cx| screen.label(None, cx))
            .unless(Self::lacks_answer).shadows().hint("skip"),
        Action::new("u", "Undo the last label or skip", |screen: &mut Self, cx| screen.desk.undo(cx)).hint("undo"),
        Action::new("t", "Type a note for its label", Self::ask_for_note).unless(Self::lacks_answer).hint("note"),
        Action::new("b", "Hide or show the judge's and other people's verdicts", Self::toggle_blind).hint("blind"),
        Action::new("C", "Label it with a cause and move on", |screen: &mut Self, cx| screen.desk.ask_for_cause(cx, Self::give))
            .unless(Self::lacks_answer).hint("cause"),
        Action::new("enter", "Give the answer the whole screen, or go back", |screen: &mut Self, _| screen.desk.is_zoomed ^= true)
            .unless(Self::lacks_answer).hint("zoom"),
        Action::new("r", "Reproduce: ask the app again 5 times", |screen: &mut Self, cx| screen.desk.reproduce(None, cx))
            .unless(Self::lacks_answer).shadows(),
        Action::new("a", "Add to the next golden set version", |screen: &mut Self, cx| screen.desk.fix(cx))
            .unless(Self::lacks_answer),
        Action::new("o", "Override a field of the answer", |screen: &mut Self, cx| screen.desk.correct(cx))
            .unless(Self::lacks_answer).shadows(),
        Action::new("m", "Fetch more, and what has come in since", |screen: &mut Self, _| screen.readings += 1),
    ];
}

impl Review {
    pub fn new(source: Source) -> Self {
        let mut desk = Desk::default();
        desk.lead = source.lead();
        let (message, next_step) = match source {
            Source::Drawn { .. } => {
                ("Nothing was drawn for this judge.", "d on the Judges screen draws the answers to label.")
            }
            Source::Disagreements(_) => ("The judge and people disagree on nothing.", ""),
            _ => (
                "Nothing is up for review.",
                "Flagged traces, and confident answers that a judge failed, come here.",
            ),
        };
        desk.list.when_empty(message, next_step);
        let (load, rows, notes) = Default::default();
        Self { source, desk, readings: 0, load, more: false, rows, has_begun: false, notes }
    }

    fn lacks_answer(&self) -> Option<&'static str> {
        self.desk.lacks_answer()
    }

    fn toggle_blind(&mut self, _: &mut Context) {
        let sighted = Some(self.source.lead()).filter(|&lead| lead != Lead::Blind).unwrap_or_default();
        self.desk.lead = if self.desk.lead == Lead::Blind { sighted } else { Lead::Blind };
    }

    fn label(&mut self, verdict: Option<Verdict>, cx: &mut Context) {
        self.give(
            self.desk.chosen().into_iter().map(|entry| self.desk.label_for(entry, verdict, None)).collect(),
            cx,
        );
    }

    fn give(&mut self, labels: Vec<Label>, cx: &mut Context) {
        let noted = |label: Label| Label { note: self.notes.remove(&label.target_id), ..label };
        self.desk.give(labels.into_iter().map(noted).collect(), cx);
        self.desk.list.clear_marks();
        self.move_on(1);
    }

    /// To the next open answer, going round; with none left, the cursor stays.
    fn move_on(&mut self, from: usize) {
        let ids = self.desk.list.shown().ids();
        let here = ids.iter().position(|&id| Some(id) == self.desk.list.selected()).unwrap_or(0);
        let statuses: HashMap<&str, ReviewStatus> = self.statuses().collect();
        let ahead = ids.iter().cycle().skip(here + from).take(ids.len());
        let open = ahead.into_iter().find(|id| statuses.get(id.as_str()) == Some(&ReviewStatus::Open));
        let next = ids
            .get(here + from)
            .filter(|_| matches!(self.source, Source::Disagreements(_) | Source::Targets(_)));
        if let Some(&id) = next.or(open) {
            self.desk.list.select(id);
        }
    }

    fn statuses(&self) -> impl Iterator<Item = (&str, ReviewStatus)> {
        let given = self.desk.journal.given().map(|label| (&*label.target_id, ReviewStatus::of(label)));
        let given = given.into_grouping_map().max();
        self.desk.entries.iter().map(move |entry| {
            let stored = if self.desk.lead == Lead::Blind {
                entry.status_for(self.desk.labeller)
            } else {
                entry.status
            };
            (&*entry.item.target_id, given.get(&*entry.item.target_id).map_or(stored, |&own| own.max(stored)))
        })
    }

    fn ask_for_note(&mut self, cx: &mut Context) {
        let Some(id) = self.desk.selected().map(|entry| entry.item.target_id.clone()) else { return };
        let draft = self.notes.get(&id).cloned().unwrap_or_default();
        cx.open(Ask::new("Note", &draft, |note, cx| {
            cx.with_screen(|screen: &mut Self, cx| screen.note(id, note, cx))
        }));
    }

    fn note(&mut self, target_id: String, note: String, cx: &mut Context) {
        let stored = self.desk.entry(target_id.as_str().into()).into_iter().flat_map(|entry| &entry.labels);
        let own = stored
            .chain(self.desk.journal.given())
            .rfind(|label| label.target_id == target_id && label.labeller == self.desk.labeller);
        match own.cloned() {
            Some(label) => self.desk.give(vec![Label { note: Some(note), ..label }], cx),
            None => {
                self.notes.insert(target_id, note);
                cx.tell("The note is saved with its label: p, f or s.");
            }
        }
    }
}

impl Source {
    fn lead(&self) -> Lead {
        match self {
            Self::Drawn { .. } => Lead::Blind,
            Self::Disagreements(_) => Lead::Verdicts,
            Self::Queue { .. } | Self::Targets(_) => Lead::Context,
        }
    }

    fn read(self, workbench: &Workbench) -> Result<Queue> {
        match self {
            Self::Queue { app, run } => {
                let mut queue = workbench.queue(Some(&app), USUAL_LIMIT)?;
                queue.entries.extend(
                    run.map(|run| workbench.queue_of_run(&run)).transpose()?.unwrap_or_default().entries,
                );
                queue.entries.sort_by_key(|entry| entry.status);
                Ok(queue)
            }
            Self::Drawn { judge_id } => workbench.drawn_queue(None, &judge_id),
            Self::Disagreements(calibration) => workbench.disagreements(&calibration),
            Self::Targets(ids) => workbench.queue_of(&ids.iter().map(String::as_str).collect_vec()),
        }
    }
}

impl Screen for Review {
    fn crumb(&self) -> String {
        match &self.source {
            Source::Queue { .. } => "Review queue".into(),
            Source::Drawn { judge_id } => format!("Labels for {judge_id}"),
            Source::Disagreements(calibration) => format!("Errors of {}", calibration.judge),
            Source::Targets(_) => "Label".into(),
        }
    }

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
        let source = self.source.clone();
        if let Some(mut queue) = self.load.poll(cx, self.readings, |_, workbench, _| source.read(workbench)) {
            // Rows that are on screen keep their places, and new ones join at the end.
            queue.entries.splice(0..0, self.desk.entries.iter().cloned());
            self.desk.entries =
                Arc::new(queue.entries.into_iter().unique_by(|entry| entry.item.target_id.clone()).collect());
            (self.desk.rubric_version, self.more) = (queue.rubric_version, queue.more);
        }
        if !self.load.is_running() || self.has_begun {
            let key = (Same(self.desk.entries.clone()), self.desk.lead, self.desk.journal.revision);
            let (given, labeller) = (self.desk.journal.given().cloned().collect_vec(), self.desk.labeller);
            let groups = matches!(self.source, Source::Disagreements(_));
            if let Some(rows) = self.rows.poll(cx, key, move |(entries, lead, _), _, _| {
                Ok(rows(&entries.0, lead, labeller, &given, groups))
            }) {
                self.desk.list.set(rows);
                self.desk.list.update(cx);
                if !std::mem::replace(&mut self.has_begun, true) {
                    self.move_on(0);
                }
            }
        }
        self.desk.update(cx);
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        if self.load.draw_error(area, buffer) || !self.has_begun {
            return;
        }
        let counts = present::review::counts(self.statuses().map(|(_, status)| status));
        let mut title =
            widgets::title(&format!("{counts}{}", if self.more { "; m fetches more" } else { "" }));
        title.push_span(Role::Quiet.span(format!("· as {} ", present::text::one_line(&self.desk.labeller))));
        title.extend((self.desk.lead == Lead::Blind).then(|| Role::Chosen.span(" blind ")));
        self.desk.draw(area, buffer, title);
    }
}

fn rows(entries: &[Entry], lead: Lead, labeller: Name, given: &[Label], by_error: bool) -> Shown {
    let is_blind = lead == Lead::Blind;
    let blinded =
        entries.iter().filter(|_| is_blind).map(|entry| entry.blind_to_all_but(labeller)).collect_vec();
    let entries = if is_blind { &blinded } else { entries };
    let mut table = present::review::queue_table(entries);
    let newest: HashMap<&str, &Label> = given.iter().map(|label| (&*label.target_id, label)).collect();
    for (row, entry) in table.rows.iter_mut().zip(entries) {
        if let Some(label) = newest.get(&*entry.item.target_id) {
            row[present::review::STATUS] =
                label.label.map_or(Cell::Status("skipped", Tone::Quiet), present::review::verdict_cell);
        }
    }
    let columns = vec![
        Target::column(entries.iter().map(|entry| &entry.item)),
        Column::new("status").stretch(8, 8),
        Column::new("reason").priority(1),
        Column::new("input").stretch(28, 70),
        Column::new("output").heading("answer").priority(2).stretch(24, 90),
    ];
    let error = |entry: &Entry| {
        Name::from(if entry.item.failures().next().is_some() { "false alarms" } else { "missed failures" })
    };
    Rows::new(table, columns)
        .with_groups(entries.iter().filter(|_| by_error && !is_blind).map(error).collect())
        .into()
}
