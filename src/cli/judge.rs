//! `judge`.

use std::num::NonZeroUsize;

use clap::Subcommand;

use super::{
    Context, Exit,
    run::limits::{Limits, answer_estimate},
};
use crate::{
    Result,
    present::{Document, judges},
};

#[derive(Subcommand)]
pub enum Command {
    /// Measure judges against people's labels
    #[command(subcommand)]
    Judge(Step),
}

#[derive(Subcommand)]
pub enum Step {
    /// List every judge version with its status
    List,
    /// Show how far a judge agrees with people, and the failures that it missed
    Calibration {
        judge_id: String,
        /// Which of its versions [default: the newest]
        #[arg(long, alias = "judge-version")]
        version: Option<String>,
    },
    /// Compare two versions of a judge on the labelled targets that both have scored
    Compare {
        judge_id: String,
        /// [default: the version before AFTER]
        before: Option<String>,
        /// [default: the newest]
        after: Option<String>,
    },
    /// Draw answers to label for a calibration, and have the judge score them
    Draw {
        judge_id: String,
        /// [default: as many as a calibration takes, 100]
        #[arg(long, value_name = "N")]
        size: Option<NonZeroUsize>,
        #[command(flatten)]
        limits: Limits,
    },
    /// Have the judge's present version score the labelled and drawn answers that it has not scored
    Score {
        judge_id: String,
        #[command(flatten)]
        limits: Limits,
    },
    /// Have the judge score its anchor set again, and exit 1 if it has drifted
    Drift {
        judge_id: String,
        /// Set later scorings against this one
        #[arg(long)]
        reset: bool,
        #[command(flatten)]
        limits: Limits,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (Self::Judge(step), workbench, app) = (self, &context.workbench, context.app());
        match step {
            Step::List => {
                let calibrations = workbench.calibrations(app)?;
                context.answer(&calibrations, || Document::of(judges::table(&calibrations)))
            }
            Step::Calibration { judge_id, version } => {
                let calibration = workbench.calibration(app, &judge_id, version.as_deref())?;
                context.answer(&calibration, || judges::calibration(&calibration))
            }
            Step::Draw { judge_id, size, limits } => {
                let app = workbench.app_of_judge(app, &judge_id)?;
                if limits.dry_run {
                    return answer_estimate(context, &workbench.estimate_draw(&app, &judge_id, size)?);
                }
                let draw = context.working(|progress| {
                    workbench.draw_and_score(&app, &judge_id, size, &limits.budget(), progress)
                })?;
                context.answer(&draw, || {
                    Document::default().sentences(judges::drawn(&draw), None).sentence(format!(
                        "Label them on the Judges screen. `flipside review --judge {judge_id}` lists them."
                    ))
                })
            }
            Step::Score { judge_id, limits } => {
                if limits.dry_run {
                    return answer_estimate(context, &workbench.estimate_scoring(app, &judge_id)?);
                }
                let scoring = context.working(|progress| {
                    workbench.score_with_judge(app, &judge_id, &limits.budget(), progress)
                })?;
                context.answer(&scoring, || Document::default().sentences(judges::scoring(&scoring), None))
            }
            Step::Drift { judge_id, reset, limits } => {
                if limits.dry_run {
                    return answer_estimate(context, &workbench.estimate_drift(app, &judge_id)?);
                }
                let drift = context.working(|progress| {
                    workbench.judge_drift(app, &judge_id, reset, &limits.budget(), progress)
                })?;
                context.answer(&drift, || judges::drift(&drift))?;
                Ok(Exit::of_check(!drift.drift))
            }
            Step::Compare { judge_id, before, after } => {
                let comparison =
                    workbench.compare_judge_versions(app, &judge_id, before.as_deref(), after.as_deref())?;
                context.answer(&judges::comparison_json(&comparison), || judges::comparison(&comparison))
            }
        }
    }
}
