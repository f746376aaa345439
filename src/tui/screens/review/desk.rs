//! A list of answers above the selected one, and the labels given to them.

use std::sync::Arc;

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::Line,
};

use super::{
    Fix, Overrides, Reproduce,
    journal::Journal,
    reproduce::Confirm,
    sheet::{Lead, Sheet, cause_choices},
    target::Target,
};
use crate::{
    model::{Cause, Label, Name, Verdict},
    present::{self, text::plural},
    tui::{
        Context, Load, Pane, Same, Screen,
        popups::{Choice, Picker},
        widgets::{self, List, Paragraph, Reader, paragraph},
    },
    workbench::review::{labels::default_labeller, queue::Entry},
};

/// With fewer rows than this for the answer, the list gives up some of its own.
const LEAST_SHEET: u16 = 10;
const CAUSE_ROWS: u16 = 2;
/// The corners and the spaces.
const AROUND_A_TITLE: usize = 4;

/// All that a sheet is made from.
type SheetKey = (Same<Vec<Entry>>, Option<Name>, Lead, Vec<Label>);

pub struct Desk {
    pub list: List,
    pub entries: Arc<Vec<Entry>>,
    pub journal: Journal,
    pub labeller: Name,
    pub rubric_version: Option<Name>,
    pub lead: Lead,
    /// The answer has the whole screen.
    pub is_zoomed: bool,
    load: Load<SheetKey, Option<Sheet>>,
    /// The target that the readers show, which trails the cursor while its sheet is made.
    read: Option<Name>,
    cause: Option<Paragraph>,
    answer: Reader,
    evidence: Reader,
}

impl Default for Desk {
    fn default() -> Self {
        Self {
            list: List::new("answer"),
            entries: Arc::default(),
            journal: Journal::default(),
            labeller: default_labeller(),
            rubric_version: None,
            lead: Lead::default(),
            is_zoomed: false,
            load: Load::default(),
            read: None,
            cause: None,
            answer: Reader::default(),
            evidence: Reader::default(),
        }
    }
}

impl Desk {
    pub fn entry(&self, id: Name) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.item.target_id == *id)
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.entry(self.list.selected()?)
    }

    /// The marked answers, or else the selected one.
    pub fn chosen(&self) -> Vec<&Entry> {
        let marks = self.list.marks();
        let marked = self.entries.iter().filter(|entry| marks.contains(&Name::from(&entry.item.target_id)));
        if marks.is_empty() { self.selected().into_iter().collect() } else { marked.collect() }
    }

    pub fn lacks_answer(&self) -> Option<&'static str> {
        self.list.selected().is_none().then_some("Nothing is selected.")
    }

    /// With no verdict, a skip.
    pub fn label_for(&self, entry: &Entry, label: Option<Verdict>, cause: Option<Cause>) -> Label {
        Label {
            target_id: entry.item.target_id.clone(),
            app: entry.item.app,
            labeller: self.labeller,
            label,
            cause,
            rubric_version: self.rubric_version,
            ..Label::default()
        }
    }

    pub fn give(&mut self, labels: Vec<Label>, cx: &mut Context) {
        cx.tell(format!("{} u undoes it.", told(&labels)));
        self.journal.give(labels.into_iter().map(Label::given_now).collect());
    }

    pub fn undo(&mut self, cx: &mut Context) {
        let undone = self.journal.undo();
        let Some(first) = undone.first() else { return cx.warn("There is nothing to undo here.") };
        self.list.select(first.target_id.as_str().into());
        cx.tell(format!("Undid {}", told(&undone)));
    }

    /// The labels are for the answers that were chosen when it opened, whatever is selected when it closes.
    pub fn ask_for_cause<S: Screen>(&self, cx: &mut Context, then: fn(&mut S, Vec<Label>, &mut Context)) {
        let choice = |(cause, meaning): (Cause, &str)| {
            let labels = self
                .chosen()
                .into_iter()
                .map(|entry| self.label_for(entry, Some(cause.verdict()), Some(cause)))
                .collect();
            Choice::new(<&str>::from(cause), move |cx| {
                cx.with_screen(move |screen, cx| then(screen, labels, cx))
            })
            .note(meaning)
        };
        cx.open(Picker::new("Cause", cause_choices().map(choice).collect()));
    }

    pub fn reproduce(&self, confirm: Option<Confirm>, cx: &mut Context) {
        self.selected().into_iter().for_each(|entry| cx.open(Reproduce::new(entry.item.clone(), confirm)));
    }

    pub fn correct(&self, cx: &mut Context) {
        self.selected()
            .into_iter()
            .for_each(|entry| cx.open(Overrides::new(entry.item.app, &entry.item.target_id)));
    }

    pub fn fix(&mut self, cx: &mut Context) {
        if self.journal.is_saving() {
            return cx.warn("A label is still being saved. Try again.");
        }
        Fix::open(self.chosen().into_iter().map(|entry| (entry.item.app, entry.item.target_id.clone())), cx);
    }

    pub fn running(&self) -> Option<Line<'static>> {
        self.journal.is_saving().then(|| "Saving labels".into())
    }

    pub fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.answer, &mut self.evidence]
    }

    pub fn update(&mut self, cx: &mut Context) {
        self.journal.update(cx);
        let (id, labeller) = (self.list.selected(), self.labeller);
        let given = self
            .journal
            .given()
            .filter(|label| id.is_some_and(|id| label.target_id == *id))
            .cloned()
            .collect();
        let key = (Same(self.entries.clone()), id, self.lead, given);
        let made = self.load.poll(cx, key, move |(entries, id, lead, given), workbench, _| {
            let entry = entries.0.iter().find(|entry| id.is_some_and(|id| entry.item.target_id == *id));
            Ok(entry.map(|entry| {
                let mut entry =
                    if lead == Lead::Blind { entry.blind_to_all_but(labeller) } else { entry.clone() };
                entry.labels.extend(given);
                Sheet::of(entry, lead, &workbench.config().confidence)
            }))
        });
        let Some(made) = made else { return };
        let (answer, evidence, cause) =
            made.map(|sheet| (sheet.answer, sheet.evidence, sheet.cause)).unwrap_or_default();
        for (reader, document) in [(&mut self.answer, answer), (&mut self.evidence, evidence)] {
            if self.read == id { reader.replace(document) } else { reader.set(document) }
        }
        (self.read, self.cause) = (id, cause);
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, title: Line) {
        let Some(id) = self.read.filter(|_| self.list.selected().is_some()) else {
            self.panes().into_iter().for_each(|pane| pane.place().area = Rect::ZERO);
            return self.list.draw(area, buffer, title);
        };
        let most = (area.height * 2 / 5).min(area.height.saturating_sub(LEAST_SHEET));
        let height = if self.is_zoomed || most < 4 { 0 } else { self.list.wanted_height().min(most) };
        let [list, below] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        self.list.draw(list, buffer, title);
        let below = paragraph(below, buffer, self.cause.as_slice(), CAUSE_ROWS);
        let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).areas(below);
        let room = usize::from(left.width).saturating_sub(AROUND_A_TITLE);
        let name = self.entry(id).map(|entry| Target::of(&entry.item).cut(room));
        self.answer.draw(left, buffer, [widgets::title(name.as_deref().unwrap_or(&id))]);
        self.evidence.draw(right, buffer, [widgets::title("Evidence")]);
    }
}

fn told(labels: &[Label]) -> String {
    match labels {
        [only] => format!("{}: {}.", only.target_id, present::review::label(only)),
        several => format!("{}.", plural(several.len(), "label")),
    }
}
