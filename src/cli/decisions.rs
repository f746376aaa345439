//! `accept`, `quarantine` and `note`, each with `--undo`.

use clap::Subcommand;
use itertools::Itertools;
use serde_json::json;

use super::{Context, Exit, args::RunAndBaseline};
use crate::{
    Result,
    import::Keep,
    model::{Name, Time},
    present::{self, Document, decisions, text::plural},
};

#[derive(Subcommand)]
pub enum Command {
    /// Accept what a run changed, so that it no longer fails the gate. A further drop still does
    Accept {
        #[command(flatten)]
        runs: RunAndBaseline,
        /// Only these cases [default: all that differ from the baseline]
        #[arg(value_name = "CASE_ID")]
        cases: Vec<String>,
        /// The reason, for whoever reviews the change
        #[arg(long, value_name = "TEXT", required_unless_present = "undo")]
        why: Option<String>,
        /// Take it back. RUN may also be an acceptance's id
        #[arg(long, conflicts_with = "why")]
        undo: bool,
    },
    /// Let cases run and show, and decide nothing, until a date
    Quarantine {
        #[arg(required = true, value_name = "CASE_ID")]
        cases: Vec<String>,
        /// The reason, for whoever reviews the change
        #[arg(long, value_name = "TEXT", required_unless_present = "undo")]
        why: Option<String>,
        /// The day on which they count again, such as 2026-03-31 [default: in 14 days]
        #[arg(long, value_name = "DATE")]
        until: Option<Time>,
        /// End their quarantine
        #[arg(long, conflicts_with_all = ["why", "until"])]
        undo: bool,
    },
    /// Leave a note on a case, which shows wherever the case does
    Note {
        case_id: String,
        #[arg(required_unless_present = "undo")]
        text: Option<String>,
        /// Take back its newest note
        #[arg(long, conflicts_with = "text")]
        undo: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let workbench = &context.workbench;
        let names = |ids: &[String]| ids.iter().map(|id| Name::from(id)).collect_vec();
        let app = || workbench.app_to_decide_on(context.app());
        match self {
            Self::Accept { runs, cases, why: Some(why), .. } => {
                let accepted =
                    workbench.accept(&context.compare(runs, Keep::Facts)?, &names(&cases), &why)?;
                let answer = json!({ "accepted": accepted.acceptance, "gate": present::gate::json(&accepted.comparison) });
                context.answer(&answer, || decisions::after_accepting(&accepted))
            }
            Self::Accept { runs, cases, .. } => {
                undone(context, &workbench.undo_acceptance(&runs.run, &names(&cases))?)
            }
            Self::Quarantine { cases, why: Some(why), until, .. } => {
                let quarantine = workbench.quarantine(&app()?, &names(&cases), &why, until)?;
                let (sentence, tone) = decisions::quarantined(&quarantine);
                context.answer(&quarantine, || Document::default().sentences([sentence], tone))
            }
            Self::Quarantine { cases, .. } => {
                workbench.undo_quarantine(&app()?, &names(&cases))?;
                undone(context, &names(&cases))
            }
            Self::Note { case_id, text: Some(text), .. } => {
                let notes = workbench.add_notes(&app()?, &names(&[case_id]), &text)?;
                context.answer(&notes[0], || {
                    Document::default().sentence(format!("Left {}.", plural(notes.len(), "note")))
                })
            }
            Self::Note { case_id, .. } => {
                let cases = names(&[case_id]);
                workbench.withdraw_notes(&app()?, &cases)?;
                undone(context, &cases)
            }
        }
    }
}

fn undone(context: &Context, case_ids: &[Name]) -> Result<Exit> {
    context.answer(&json!({ "undone": case_ids }), || {
        Document::default().sentence(decisions::counts_again(case_ids))
    })
}
