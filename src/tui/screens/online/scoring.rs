//! Scoring from the screen: an estimate, a question, and then the work.

use ratatui::text::Line;

use super::Online;
use crate::{
    present,
    tui::{Context, Job, Role, popups::Confirm},
    workbench::online::score::{ScorePlan, Scored, Stopped},
};

#[derive(Default)]
pub struct Scoring {
    planning: Job<ScorePlan>,
    work: Job<Scored>,
}

impl Scoring {
    pub fn plan(&mut self, app: Option<String>, cx: &Context) {
        self.planning.start(cx, move |workbench, progress| {
            workbench.plan_scoring(app.as_deref(), usize::MAX, progress)
        });
    }

    pub fn running(&self) -> Option<Line<'static>> {
        let percent = 100.0 * self.work.progress().fraction().unwrap_or(0.0);
        self.work.is_running().then(|| Role::Accent.span(format!("Scoring traces {percent:.0}%")).into())
    }

    pub fn cancel(&mut self) -> bool {
        self.planning.cancel() | self.work.cancel()
    }

    pub fn update(&mut self, cx: &mut Context) {
        if let Some(plan) = self.planning.take_or_report(cx) {
            self.planning.abandon();
            let estimate = present::online::estimate(plan.estimate, &plan.without_checks).join(" ");
            if plan.estimate.traces == 0 {
                return cx.tell(estimate);
            }
            cx.open(Confirm::new(estimate, "score them", |cx| {
                cx.with_screen(|screen: &mut Online, cx| {
                    screen
                        .scoring
                        .work
                        .start(cx, move |workbench, progress| workbench.score_planned(&plan, None, progress));
                });
            }));
        }
        if let Some(scored) = self.work.take_or_report(cx) {
            self.work.abandon();
            let news = present::online::scored(&scored).join(" ");
            match &scored.stopped {
                Some(Stopped::Outage { cause }) => cx.report(&present::online::outage(cause)),
                Some(_) => cx.warn(news),
                None => cx.tell(news),
            }
            cx.session.reload();
        }
    }
}
