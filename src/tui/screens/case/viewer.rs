//! Loads one case's text, and shows one section of it.

use std::sync::Arc;

use ratatui::{buffer::Buffer, layout::Rect, text::Line};

use super::Section;
use crate::{
    Result,
    analysis::cases::{Case, ScoredRun},
    model::{AttemptText, Name, Outcome},
    present::text,
    tui::{
        Context, Load, Role, Same,
        widgets::{Document, Reader, caption, charts},
    },
    workbench::{Workbench, cases::AttemptDetail, compare::Comparison},
};

/// One run's attempt at the case.
pub struct Side {
    pub run: Arc<ScoredRun>,
    pub attempt: AttemptDetail,
    /// Of every repeat, and which of them this is.
    pub outcomes: Vec<Outcome>,
    pub repeat: usize,
    /// The criteria's outcomes on this attempt, failing ones first.
    pub criteria: Vec<(Name, Outcome)>,
}

#[derive(Clone, PartialEq)]
pub struct Request {
    pub comparison: Same<Comparison>,
    pub case_id: Name,
    /// `None` shows on each side an attempt that turned out as the case did.
    pub repeat: Option<usize>,
    pub section: Section,
    pub is_expanded: bool,
}

impl Request {
    pub fn new(comparison: Arc<Comparison>, case_id: Name) -> Self {
        Self {
            comparison: Same(comparison),
            case_id,
            repeat: None,
            section: Section::Output,
            is_expanded: false,
        }
    }
}

type Sides = Arc<Vec<Side>>;

#[derive(Default)]
pub struct Viewer {
    pub reader: Reader,
    /// The baseline's attempt and then the candidate's, or only one of them.
    pub sides: Sides,
    shown: Option<Request>,
    load: Load<Request, (Request, Sides, Document)>,
}

impl Viewer {
    pub fn update(&mut self, cx: &mut Context, request: Option<Request>) {
        let Some(request) = request else {
            let reader = std::mem::take(&mut self.reader);
            *self = Self { reader, ..Self::default() };
            return self.reader.set(Document::default());
        };
        let same_attempts = |shown: &Request| {
            (&shown.comparison, shown.case_id, shown.repeat)
                == (&request.comparison, request.case_id, request.repeat)
        };
        let at_hand = self.shown.as_ref().is_some_and(same_attempts).then(|| self.sides.clone());
        let Some((request, sides, document)) = self.load.poll(cx, request, |request, workbench, progress| {
            let sides = at_hand.map_or_else(|| sides(workbench, &request).map(Arc::new), Ok)?;
            progress.check()?;
            let document = request.section.document(&sides, request.is_expanded);
            Ok((request, sides, document))
        }) else {
            return;
        };
        let place = |request: &Request| (request.case_id, request.repeat, request.section);
        if self.shown.as_ref().map(place) == Some(place(&request)) {
            self.reader.replace(document);
        } else {
            self.reader.set(document);
        }
        (self.shown, self.sides) = (Some(request), sides);
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        if self.load.draw_error(area, buffer) {
            return;
        }
        let section = self.shown.as_ref().map(|shown| shown.section).unwrap_or_default();
        let [first, last] =
            [self.sides.first(), self.sides.last()].map(|side| side.map(title).unwrap_or_default());
        let first = if section == Section::Expected { Role::Strong.span(" Expected ").into() } else { first };
        self.reader.draw(area, buffer, [first, last]);
        if let Some(side) = self.sides.last().filter(|_| !self.reader.is_searching() && area.height > 2) {
            caption(Rect { y: area.bottom() - 1, height: 1, ..area }, buffer, verdicts(side));
        }
    }
}

fn sides(workbench: &Workbench, request: &Request) -> Result<Vec<Side>> {
    let comparison = &request.comparison.0;
    let side = |run: Option<&Arc<ScoredRun>>| -> Result<Option<Side>> {
        let Some((run, case)) = run.and_then(|run| Some((run, run.case(&request.case_id)?))) else {
            return Ok(None);
        };
        let index = request.repeat.map_or(run.typical_attempt(case), |repeat| nth_attempt(case, repeat));
        let Some(attempt) = workbench.details(run, &[index], &AttemptText::FIELDS)?.pop() else {
            return Ok(None);
        };
        let facts = &run.run.attempts()[index];
        let mut criteria: Vec<_> =
            case.criteria.iter().map(|&(name, _)| (name, facts.outcome_of(name))).collect();
        criteria.sort_by_key(|(_, outcome)| outcome.passed());
        let outcomes = run.attempts(case).iter().map(|attempt| attempt.outcome()).collect();
        Ok(Some(Side { run: run.clone(), attempt, outcomes, repeat: index - case.attempts.start, criteria }))
    };
    let (before, after) =
        rayon::join(|| side(comparison.baseline.as_ref()), || side(Some(&comparison.candidate)));
    Ok(before?.into_iter().chain(after?).collect())
}

/// A side with fewer repeats stays on its last.
fn nth_attempt(case: &Case, repeat: usize) -> usize {
    (case.attempts.start + repeat).min(case.attempts.end - 1)
}

fn title(side: &Side) -> Line<'static> {
    let mut line = Line::from(vec![" ".into(), charts::outcome(side.attempt.outcome)]);
    line.push_span(Role::Strong.span(format!(" {} ", text::cut(side.run.id(), 48))));
    if side.outcomes.len() > 1 {
        line.push_span(Role::Quiet.span(format!("repeat {} of {} ", side.repeat + 1, side.outcomes.len())));
        line.extend(
            side.outcomes.iter().take(20).map(|&outcome| charts::outcome(outcome)).chain([" ".into()]),
        );
    }
    line
}

fn verdicts(side: &Side) -> Line<'static> {
    let verdict = |&(name, outcome): &(Name, Outcome)| {
        let role = if outcome.passed() { Role::Quiet } else { Role::Strong };
        [" ".into(), charts::outcome(outcome), role.span(format!(" {} ", text::one_line(&name)))]
    };
    side.criteria.iter().take(30).flat_map(verdict).collect()
}
