//! What became of cases that were picked from a run and run again. Being picked, they are no test.

use super::numbers::count;
use crate::{
    model::{Cell, RunMeta, RunStatus, Tone},
    stats::Rate,
};

pub struct Finding {
    /// For a list of runs.
    pub cell: Cell,
    pub heading: String,
    pub tone: Tone,
}

/// Cases picked for having failed will fail again more often than chance, whatever has changed.
pub fn caveat(meta: &RunMeta) -> Option<String> {
    let earlier = meta.picked_from()?;
    Some(format!(
        "These cases were picked from {earlier}, so this explains its gate and is no test of its own."
    ))
}

/// `None` for any other run. It does not say "still", since a picked case may have passed before.
pub fn finding(meta: &RunMeta, Rate { passed, total }: Rate, broken: usize) -> Option<Finding> {
    meta.picked_from()?;
    let (brief, words, cases, tone) = match meta.status {
        RunStatus::Running | RunStatus::Partial => {
            ("partial", "! UNFINISHED RERUN: PASSED", passed, Tone::Warning)
        }
        RunStatus::Finished if broken > 0 => ("rerun broken", "✗ BROKEN ON RERUN", broken, Tone::Bad),
        RunStatus::Finished if passed < total => {
            ("rerun failing", "✗ FAILING ON RERUN", total - passed, Tone::Bad)
        }
        RunStatus::Finished => ("rerun passed", "✓ PASSED ON RERUN", passed, Tone::Good),
    };
    let heading = format!("{words} {} of {}", count(cases), count(total));
    Some(Finding { cell: Cell::Status(brief, tone), heading, tone })
}
