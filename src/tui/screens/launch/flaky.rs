//! "Is it flaky?" for the selected case.

use std::sync::Arc;

use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
    text::Line,
};

use super::{document_lines, draw_lines, error_lines, lines, size_of};
use crate::{
    Result,
    model::Name,
    present,
    runner::Budget,
    tui::{Action, Context, Job, Keys, Load, Role, Screen},
    workbench::{
        compare::Comparison,
        running::{Estimate, FlakeCheck},
    },
};

pub struct Flaky {
    comparison: Arc<Comparison>,
    case_id: Name,
    estimating: Load<(), Estimate>,
    estimate: Option<Estimate>,
    job: Job<FlakeCheck>,
    found: Option<Result<FlakeCheck>>,
    is_hidden: bool,
}

impl Flaky {
    pub(super) fn new(comparison: Arc<Comparison>, case_id: Name) -> Self {
        let (estimating, job) = Default::default();
        Self { comparison, case_id, estimating, estimate: None, job, found: None, is_hidden: false }
    }

    fn start(&mut self, cx: &mut Context) {
        let (comparison, case_id) = (self.comparison.clone(), self.case_id);
        self.found = None;
        self.job.start(cx, move |workbench, progress| {
            workbench.check_flake(&comparison, &case_id, &Budget::default(), progress)
        });
    }

    fn lines(&self) -> Vec<Line<'static>> {
        match (&self.found, self.estimating.error(), &self.estimate) {
            (Some(Ok(check)), ..) => document_lines(&present::running::flake(check)),
            (Some(Err(error)), ..) | (_, Some(error), _) => error_lines(error),
            _ if self.job.is_running() => lines("Running…", Role::Quiet),
            (.., Some(estimate)) => {
                let what =
                    "This runs the case 3 times with each side's prompt and model, and stores nothing.";
                [lines(what, Role::Plain), lines(&present::running::estimate(estimate), Role::Strong)]
                    .concat()
            }
            _ => lines("Estimating…", Role::Quiet),
        }
    }
}

impl Keys for Flaky {
    const TITLE: &str = "Is it flaky?";
    const ACTIONS: &[Action<Self>] = &[Action::new("enter", "Run it on each side", Self::start)
        .unless(|flaky| {
            (flaky.estimate.is_none() || flaky.job.is_running()).then_some("It cannot start now.")
        })
        .hint("run")];
}

impl Screen for Flaky {
    fn popup(&self) -> Option<Size> {
        Some(size_of(&self.lines()))
    }

    fn crumb(&self) -> String {
        format!("Is {} flaky?", self.case_id)
    }

    fn back(&mut self, _: &mut Context) -> bool {
        self.is_hidden = true;
        false
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.job.cancel()
    }

    fn running(&self) -> Option<Line<'static>> {
        self.job.is_running().then(|| Self::TITLE.into())
    }

    fn update(&mut self, cx: &mut Context) {
        let (comparison, case_id) = (self.comparison.clone(), self.case_id);
        let estimated = self
            .estimating
            .poll(cx, (), move |(), workbench, _| workbench.estimate_flake(&comparison, &case_id));
        self.estimate = estimated.or(self.estimate.take());
        let Some(found) = self.job.take() else { return };
        self.job.abandon();
        match &found {
            Ok(check) if self.is_hidden => {
                cx.tell(format!("{case_id}. {}", present::running::flake_finding(check.finding).0))
            }
            Err(error) if self.is_hidden => cx.report(error),
            _ => {}
        }
        self.found = Some(found);
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.is_hidden = false;
        draw_lines(self.lines(), area, buffer);
    }
}
