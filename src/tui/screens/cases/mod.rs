//! A list of a comparison's cases above the selected one's outputs.

mod table;

use std::{cell::Cell, rc::Rc, sync::Arc};

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::Line,
};
pub(super) use table::{Grouping, Pick};

use super::{
    Case,
    case::{Request, Viewer},
};
use crate::{
    analysis::history::History,
    model::Name,
    tui::{
        Context, Load, Pane, Same, Subject,
        widgets::{List, Shown},
    },
    workbench::compare::Comparison,
};

/// Below this height the outputs are left to the case's own screen.
const LEAST_FOR_OUTPUTS: u16 = 13;

type RowsKey = (Same<Comparison>, Option<Same<History>>, Pick, Grouping);

pub(super) struct Browser {
    pub list: List,
    viewer: Viewer,
    comparison: Option<Arc<Comparison>>,
    pick: Option<Pick>,
    grouping: Grouping,
    /// It takes longer than the rows, which do not wait for it.
    pub history: Option<Arc<History>>,
    history_load: Load<Same<Comparison>, History>,
    rows: Load<RowsKey, Shown>,
    /// Where the case's own screen has stepped to.
    stepped_to: Rc<Cell<Option<Name>>>,
}

impl Browser {
    pub fn new(grouping: Grouping) -> Self {
        Self {
            list: List::new("case"),
            viewer: Viewer::default(),
            comparison: None,
            pick: None,
            grouping,
            history: None,
            history_load: Load::default(),
            rows: Load::default(),
            stepped_to: Rc::default(),
        }
    }

    pub fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.viewer.reader]
    }

    pub fn subject(&self) -> Subject {
        let (comparison, marked) = (self.comparison.clone(), self.list.marks().clone());
        Subject { comparison, case: self.list.selected(), marked, ..self.list.subject() }
    }

    pub fn open(&mut self, cx: &mut Context) {
        if let Some((comparison, id)) = self.comparison.clone().zip(self.list.selected()) {
            cx.open(Case::new(comparison, id).among(
                &self.list,
                self.history.clone(),
                self.stepped_to.clone(),
            ));
        }
    }

    pub fn regroup(&mut self, cx: &mut Context) {
        let (next, words) = match self.grouping {
            Grouping::Criterion => (Grouping::Tag, "Grouped by tag."),
            Grouping::Tag => (Grouping::Nothing, "Not grouped."),
            Grouping::Nothing => (Grouping::Criterion, "Grouped by failing criterion."),
        };
        self.grouping = next;
        cx.tell(words);
    }

    pub fn update(&mut self, cx: &mut Context, comparison: &Arc<Comparison>, pick: Pick) {
        let is_other_run = self.comparison.as_ref().is_none_or(|shown| !is_same_pair(shown, comparison));
        if is_other_run || self.pick.as_ref() != Some(&pick) {
            self.list.clear();
            self.rows = Load::default();
        }
        self.history.take_if(|_| is_other_run);
        (self.comparison, self.pick) = (Some(comparison.clone()), Some(pick.clone()));

        let same = Same(comparison.clone());
        let history = self
            .history_load
            .poll(cx, same.clone(), |of, workbench, progress| workbench.history(&of.0.candidate, progress));
        self.history = history.map(Arc::new).or(self.history.take());
        let key = (same, self.history.clone().map(Same), pick, self.grouping);
        if let Some(rows) = self.rows.poll(cx, key, |(comparison, history, pick, grouping), workbench, _| {
            table::rows(workbench, &comparison.0, history.map(|history| history.0), &pick, grouping)
        }) {
            self.list.set(rows);
            self.list.update(cx);
        }
        self.stepped_to.take().into_iter().for_each(|id| self.list.select(id));
        self.viewer.update(cx, self.list.selected().map(|id| Request::new(comparison.clone(), id)));
    }

    /// Returns the row of the list's title.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, title: Line) -> Rect {
        let has_outputs = area.height >= LEAST_FOR_OUTPUTS && self.list.selected().is_some();
        let height = if has_outputs {
            self.list.wanted_height().min((area.height * 45 / 100).max(7))
        } else {
            area.height
        };
        let [above, below] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        self.list.draw(above, buffer, title);
        self.rows.draw_error(above, buffer);
        if has_outputs {
            self.viewer.draw(below, buffer);
        }
        Rect { height: 1, ..above }
    }
}

pub(super) fn is_same_pair(a: &Comparison, b: &Comparison) -> bool {
    let ids =
        |of: &Comparison| (of.candidate.id().to_owned(), of.baseline.as_ref().map(|run| run.id().to_owned()));
    ids(a) == ids(b)
}

pub(in crate::tui) fn copy_ids(subject: &mut Subject, cx: &mut Context) {
    cx.copy(subject.cases().iter().join("\n"));
}
