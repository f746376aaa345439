//! Which run was the baseline, and which were passed over.

use itertools::Itertools;

use crate::{
    analysis::baseline::{ChosenBy, PassedOver, Unfit},
    model::{Departure, short_commit},
    present::{numbers::count, text::plural},
    workbench::compare::Comparison,
};

/// Completes "it …".
pub fn unfit(why: &Unfit) -> String {
    match why {
        Unfit::OtherBranch { branch: Some(branch) } => format!("is of the branch {branch}"),
        Unfit::OtherBranch { branch: None } => "names no branch".into(),
        Unfit::NotFull { mode } => format!("is a {} run", <&str>::from(mode)),
        Unfit::Departs { departure } => match departure {
            Departure::UncommittedEdits => "has uncommitted edits",
            Departure::OtherCheckout => "was made from another checkout",
            Departure::OtherCommit => "names a commit that was not checked out",
            Departure::OtherGoldenSet => "is of another version of the golden set",
            Departure::Trial => "is a trial",
        }
        .into(),
        Unfit::NotFinished => "did not finish".into(),
        Unfit::Errors { errors, cases } => {
            format!("has errors on {} of {}", count(*errors), plural(*cases, "case"))
        }
        Unfit::FailedItsGate { reasons } => {
            format!("failed its gate with {}", reasons.iter().join(" and ").replace('_', " "))
        }
        Unfit::NotAnAncestor => "is not of an ancestor".into(),
    }
}

/// `None` where that is plain from the heading.
pub fn chosen(comparison: &Comparison) -> Option<String> {
    let baseline = comparison.baseline.as_ref()?.meta();
    let commit = baseline.commit.as_deref().map(|commit| format!(" at commit {}", short_commit(commit)));
    let how = match comparison.choice.by? {
        ChosenBy::Name | ChosenBy::WorkingCopy => commit.as_ref().map(|_| "")?,
        ChosenBy::Pin => ", which is pinned",
        ChosenBy::Ancestry => ", the nearest ancestor with a good run",
        ChosenBy::Time | ChosenBy::TimeInShallowClone => ", the newest good run",
    };
    Some(format!("The baseline is {}{}{how}.", baseline.run_id, commit.unwrap_or_default()))
}

pub fn passed_over(runs: &[PassedOver]) -> Option<String> {
    let listed = runs.iter().map(|run| format!("{} {}", run.run_id, unfit(&run.why))).join("; ");
    (!runs.is_empty()).then(|| format!("Passed over: {listed}."))
}
