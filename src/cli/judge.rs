//! `judge`.

use clap::Subcommand;

use super::{Context, Exit};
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
        /// [default: the newest]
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
                context.answer(&calibration, || {
                    judges::calibration(&calibration, workbench.judge_thresholds(app))
                })
            }
            Step::Compare { judge_id, before, after } => {
                let comparison =
                    workbench.compare_judge_versions(app, &judge_id, before.as_deref(), after.as_deref())?;
                context.answer(&judges::comparison_json(&comparison), || judges::comparison(&comparison))
            }
        }
    }
}
