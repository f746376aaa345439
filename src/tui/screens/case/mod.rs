//! One case in full: its outputs side by side, and everything else a key away.

mod checks;
mod header;
mod sections;
mod viewer;

use std::{cell::Cell, rc::Rc, sync::Arc};

use ratatui::{
    buffer::Buffer,
    layout::{Margin, Position, Rect},
    text::Line,
};
use sections::Section;
use strum::IntoEnumIterator;
pub(super) use viewer::{Request, Viewer};

use crate::{
    Error,
    analysis::history::History,
    model::Name,
    tui::{
        Action, Context, Keys, Load, Pane, Role, Same, Screen, Subject,
        widgets::{List, Shown, Strip},
    },
    workbench::compare::Comparison,
};

/// The list that the case was opened from.
struct Origin {
    rows: Shown,
    position: usize,
    stepped_to: Rc<Cell<Option<Name>>>,
}

#[derive(Default)]
pub struct Case {
    id: Name,
    /// For a case that was named by its run alone.
    run_id: Option<String>,
    comparison_load: Load<String, Comparison>,
    comparison: Option<Arc<Comparison>>,
    history_load: Load<Same<Comparison>, History>,
    history: Option<Arc<History>>,
    origin: Option<Origin>,
    section: Section,
    repeat: Option<usize>,
    is_expanded: bool,
    strip: Strip,
    viewer: Viewer,
}

impl Case {
    pub fn new(comparison: Arc<Comparison>, id: Name) -> Self {
        Self { id, comparison: Some(comparison), ..Self::default() }
    }

    /// Beside the run's default baseline.
    pub fn of_run(run_id: &str, id: Name) -> Self {
        Self { id, run_id: Some(run_id.into()), ..Self::default() }
    }

    /// Opens on one repeat, counted from 0, at these words.
    #[must_use]
    pub fn at(mut self, repeat: u32, words: &str) -> Self {
        self.viewer.reader.find(words);
        Self { repeat: Some(repeat as usize), ..self }
    }

    pub(super) fn among(
        self,
        list: &List,
        history: Option<Arc<History>>,
        stepped_to: Rc<Cell<Option<Name>>>,
    ) -> Self {
        Self {
            history,
            origin: Some(Origin { rows: list.shown().clone(), position: list.position(), stepped_to }),
            ..self
        }
    }

    fn step_case(&mut self, step: isize, cx: &mut Context) {
        let Some(origin) = &mut self.origin else { return };
        let Some((position, id)) = origin.rows.neighbour(origin.position, step) else {
            return cx.warn(if step > 0 { "This is the last case." } else { "This is the first case." });
        };
        origin.stepped_to.set(Some(id));
        (origin.position, self.id, self.repeat) = (position, id, None);
    }

    fn lacks_list(&self) -> Option<&'static str> {
        self.origin.is_none().then_some("This case was not opened from a list of cases.")
    }

    fn repeats(&self) -> usize {
        self.viewer.sides.iter().map(|side| side.outcomes.len()).max().unwrap_or(1)
    }

    fn lacks_repeats(&self) -> Option<&'static str> {
        (self.repeats() == 1).then_some("This case ran only once.")
    }

    fn step_repeat(&mut self, step: isize) {
        let shown =
            self.viewer.sides.iter().max_by_key(|side| side.outcomes.len()).map_or(0, |side| side.repeat);
        self.repeat =
            Some((self.repeat.unwrap_or(shown) as isize + step).rem_euclid(self.repeats() as isize) as usize);
    }

    /// Passes over the sections that this case lacks.
    fn step_section(&mut self, forward: bool) {
        let mut sections: Vec<_> =
            Section::iter().filter(|&one| one == self.section || one.is_in(&self.viewer.sides)).collect();
        if !forward {
            sections.reverse();
        }
        self.section = sections
            .iter()
            .copied()
            .cycle()
            .skip_while(|&one| one != self.section)
            .nth(1)
            .unwrap_or_default();
    }
}

impl Keys for Case {
    const TITLE: &str = "A case";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("J", "Go to the next case", |case: &mut Self, cx| case.step_case(1, cx))
            .unless(Self::lacks_list)
            .hint("next case"),
        Action::new("K", "Go to the previous case", |case: &mut Self, cx| case.step_case(-1, cx))
            .unless(Self::lacks_list),
        Action::new(".", "Show the next repeat", |case: &mut Self, _| case.step_repeat(1))
            .unless(Self::lacks_repeats)
            .hint("repeat"),
        Action::new(",", "Show the previous repeat", |case: &mut Self, _| case.step_repeat(-1))
            .unless(Self::lacks_repeats),
        Action::new("o", "Show the outputs", |case, _| case.section = Section::Output),
        Action::new("c", "Show each check's verdict, reason and differences", |case, _| {
            case.section = Section::Checks
        }),
        Action::new("i", "Show the input and context", |case, _| case.section = Section::Input),
        Action::new("x", "Show the expected value beside the output", |case, _| {
            case.section = Section::Expected
        }),
        Action::new("m", "Show the messages and tool calls", |case, _| case.section = Section::Messages),
        Action::new("d", "Show the run, usage and metadata", |case, _| case.section = Section::Details),
        Action::new("right tab", "Show the next section", |case: &mut Self, _| case.step_section(true))
            .shadows(),
        Action::new("left h backtab", "Show the previous section", |case: &mut Self, _| {
            case.step_section(false)
        })
        .shadows(),
        Action::new("z", "Unfold or fold the checks' long values", |case, _| {
            (case.section, case.is_expanded) = (Section::Checks, !case.is_expanded);
        }),
    ];
}

impl Screen for Case {
    fn crumb(&self) -> String {
        self.id.to_string()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.viewer.reader]
    }

    fn subject(&self) -> Subject {
        let table = self.origin.as_ref().map(|origin| origin.rows.clone());
        Subject { table, comparison: self.comparison.clone(), case: Some(self.id), ..Subject::default() }
    }

    fn click(&mut self, at: Position, _: &mut Context) {
        self.section =
            self.strip.index_at(at).and_then(|index| Section::iter().nth(index)).unwrap_or(self.section);
    }

    fn update(&mut self, cx: &mut Context) {
        if let (Some(run_id), None) = (&self.run_id, &self.comparison) {
            let id = self.id;
            let loaded = self.comparison_load.poll(cx, run_id.clone(), move |run_id, workbench, _| {
                let run = workbench.load(&run_id)?;
                run.case(&id).ok_or_else(|| {
                    Error::not_found(format!("{run_id} has no case `{id}`")).hint("Esc goes back.")
                })?;
                // The case can be read without its baseline.
                workbench.compare(run.clone(), None).or_else(|_| workbench.compare_with(run, None))
            });
            self.comparison = loaded.map(Arc::new);
        }
        let Some(comparison) = self.comparison.clone() else { return };
        if self.history.is_none() {
            let history = self.history_load.poll(cx, Same(comparison.clone()), |of, workbench, progress| {
                workbench.history(&of.0.candidate, progress)
            });
            self.history = history.map(Arc::new);
        }
        let (repeat, section, is_expanded) = (self.repeat, self.section, self.is_expanded);
        self.viewer
            .update(cx, Some(Request { repeat, section, is_expanded, ..Request::new(comparison, self.id) }));
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.comparison_load.draw_error(area, buffer);
        let Some(case) = self.comparison.as_ref().and_then(|comparison| comparison.case(&self.id)) else {
            return;
        };
        let mut remarks =
            self.comparison.iter().flat_map(|comparison| comparison.remarks()).collect::<Vec<_>>();
        remarks.retain(|remark| remark.case_id == self.id);
        let below =
            header::draw(&case, &remarks, self.viewer.sides.last(), self.history.as_deref(), area, buffer);
        let label = |(section, key): (Section, &str)| {
            let [key_role, role] = if section.is_in(&self.viewer.sides) {
                [Role::Accent, Role::Plain]
            } else {
                [Role::Border; 2]
            };
            Line::from(vec![
                key_role.span(format!(" {key} ")),
                role.span(format!("{} ", <&str>::from(section))),
            ])
        };
        let labels = Section::iter().zip(["o", "c", "i", "x", "m", "d"]).map(label).collect();
        self.strip.draw(below.inner(Margin::new(1, 0)), buffer, labels, self.section as usize);
        self.viewer.draw(Rect { y: below.y + 1, height: below.height - 1, ..below }, buffer);
    }
}
