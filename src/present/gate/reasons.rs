//! Each reason and warning of a gate as a sentence, and what to do about it.

use crate::{
    analysis::{
        baseline::Absence,
        gate::{Gap, Reason, Staleness, Warning},
    },
    config::DECISIONS_FILE,
    model::{Mode, Name},
    present::{
        judges,
        numbers::{count, day, p_value},
        text::{code, plural, some_of, without_backticks},
    },
    workbench::compare::Comparison,
};

/// "2 cases: a, b"
fn cases(ids: &[Name]) -> String {
    format!("{}: {}", plural(ids.len(), "case"), without_backticks(&some_of(ids, 3)))
}

pub fn reason(reason: &Reason) -> String {
    match reason {
        Reason::HardCheck { criterion, case_ids } => {
            format!("Hard check {} failed on {}.", code(criterion), cases(case_ids))
        }
        Reason::Regression { z } => format!("More cases broke than noise explains (z {z:.2})."),
        Reason::CriterionRegression { criterion, broken, fixed, p_adjusted } => format!(
            "{} regressed: {broken} newly failed it, {fixed} newly passed (adjusted p {}).",
            code(criterion),
            p_value(*p_adjusted)
        ),
        Reason::FailingOnRerun { case_ids } => format!("The rerun does not pass {}.", cases(case_ids)),
        Reason::Incomplete(why) => gap(why),
    }
}

fn gap(gap: &Gap) -> String {
    match gap {
        Gap::NotFinished { run_id } => format!("{run_id} did not finish."),
        Gap::NoBaseline { why: Absence::NoAncestor } => {
            "Nothing was compared: no good run of the main branch is of a commit that this one descends from."
                .into()
        }
        Gap::NoBaseline { .. } => "Nothing was compared: no run here can be the baseline.".into(),
        Gap::NoCases => "The run has no cases.".into(),
        Gap::NoPairs => "No case could be paired with the baseline, so nothing was compared.".into(),
        Gap::HardCheckNotEvaluated { criterion, case_ids } => {
            format!("Hard check {} could not be evaluated on {}.", code(criterion), cases(case_ids))
        }
        Gap::HardCheckDropped { criterion, case_ids } => {
            format!(
                "Hard check {} is in the baseline, and was dropped from {}.",
                code(criterion),
                cases(case_ids)
            )
        }
        Gap::Unscored { run_id, attempts, of } => format!(
            "Too much of {run_id} is unscored or has a scorer error: {} of {}.",
            count(*attempts),
            plural(*of, "attempt")
        ),
        Gap::Errors { attempts, of } => {
            format!(
                "The app failed to answer in most of the run: {} of {}.",
                count(*attempts),
                plural(*of, "attempt")
            )
        }
        Gap::LeftOut { cases, of } => format!(
            "Too much of the baseline is missing, changed or unpairable, or passed and was edited away: {} of {}.",
            count(*cases),
            plural(*of, "case")
        ),
    }
}

pub fn warning(warning: &Warning) -> String {
    match warning {
        Warning::JudgeNotTrusted(doubt) => judges::doubt(doubt),
        Warning::NoBaseline => "There is no baseline, so nothing was compared.".into(),
        Warning::ShallowClone => {
            "The clone is shallow, so the baseline is the main branch's newest good run, which may not be an ancestor.".into()
        }
        Warning::UncommittedBaseline => {
            "No run of committed code qualifies yet, so the baseline is this machine's last run with uncommitted edits.".into()
        }
        Warning::JudgeChanged { criterion, baseline, candidate, rescored } => format!(
            "{} was judged by {} before and by {} now, so {}.",
            code(criterion),
            some_of(baseline, 2),
            some_of(candidate, 2),
            if *rescored { "the baseline's outputs were judged again" } else { "its verdicts cannot be compared" }
        ),
        Warning::CriterionVanished { criterion, cases } => {
            format!("{} was dropped from {}, which breaks and fixes nothing.", code(criterion), plural(*cases, "case"))
        }
        Warning::CriterionAdded { criterion, cases } => {
            format!("{} is new on {}, which breaks and fixes nothing.", code(criterion), plural(*cases, "case"))
        }
        Warning::PassingCasesRewritten { case_ids } => {
            format!("Check that the edits are right. They change what is asked or expected of {}.", cases(case_ids).replacen("case", "passing case", 1))
        }
        Warning::CheckChanged { criterion } => {
            format!("The check {} is not as the baseline had it. Review that change, which no test here can.", code(criterion))
        }
        Warning::ThresholdChanged { name, baseline, candidate } => {
            format!("The threshold {} was {baseline} for the baseline, and is {candidate}.", code(name))
        }
        Warning::UnequalRepeats => "The runs repeat cases a different number of times, so z compares pass fractions.".into(),
        Warning::Cached { attempts, of } => {
            format!("{} of {} came from the cache, and not from the app.", count(*attempts), plural(*of, "answer"))
        }
        Warning::MainFailsToo { run_id, case_ids } => format!("The main branch's run {run_id} also fails {}.", cases(case_ids)),
        Warning::StaleAcceptance { id, why } => {
            let why = match why {
                Staleness::Spent => "is part of the baseline now",
                Staleness::OtherBaseline => "was made against another baseline, and does not hold here",
                Staleness::CasesChanged => "does not cover those of its cases that have been edited since",
                Staleness::NotNeeded => "excuses nothing in this run",
            };
            format!("Acceptance {id} {why}. `flipside accept {id} --undo` removes it.")
        }
        Warning::ExpiredQuarantine { case_ids, until } => format!(
            "A quarantine ended on {}, so these count again. Renew it, or remove it from {DECISIONS_FILE}. {}.",
            day(*until),
            cases(case_ids)
        ),
    }
}

/// What to do about the first reason. `None` for a gate that passed.
pub fn next_step(comparison: &Comparison) -> Option<String> {
    let (gate, run) = (&comparison.gate, comparison.candidate.meta());
    let id = &run.run_id;
    let accept = || {
        let command = if run.provenance.is_file {
            "`flipside accept` on these files".into()
        } else {
            format!("`flipside accept {id} --why …`")
        };
        let whole = if run.mode == Mode::Full {
            ""
        } else {
            " That covers only the cases that ran, so accept a full run."
        };
        format!("if the change is meant, run {command} and commit {DECISIONS_FILE}.{whole}")
    };
    let vs = gate.vs_baseline.as_ref();
    let is_mostly_errors = vs.is_some_and(|vs| 2 * vs.broken_by_errors > vs.broken);
    let is_mains_fault = gate.warnings.iter().any(|warning| {
        matches!(warning, Warning::MainFailsToo { case_ids, .. } if case_ids.len() == comparison.blamed().len())
    });
    // A run that stopped early has every other gap too.
    let unfinished =
        gate.reasons.iter().find(|why| matches!(why, Reason::Incomplete(Gap::NotFinished { .. })));
    Some(match unfinished.or(gate.reasons.first())? {
        Reason::FailingOnRerun { .. } => return None,
        Reason::Incomplete(Gap::NotFinished { run_id }) => format!("Run it again, or finish it with `flipside run --resume {run_id}`."),
        _ if is_mains_fault => "These failures came from the main branch. Fix them there, then update this branch.".into(),
        Reason::HardCheck { .. } => "Fix those cases. A hard check cannot be accepted or quarantined.".into(),
        Reason::Regression { .. } | Reason::CriterionRegression { .. } if is_mostly_errors => {
            "Most of what broke is errors. Mend their cause, and run it again.".into()
        }
        Reason::Regression { .. } | Reason::CriterionRegression { .. } => format!("Fix what broke or, {}", accept()),
        Reason::Incomplete(Gap::NoBaseline { why: Absence::NoAncestor }) => {
            "Update the branch from the main one, sync, and run it again. --allow-no-baseline goes on without.".into()
        }
        Reason::Incomplete(Gap::NoBaseline { .. }) => {
            "Sync, or make a full run of the main branch; `main_branch` in flipside.toml names it. --allow-no-baseline goes on without.".into()
        }
        Reason::Incomplete(Gap::NoPairs | Gap::LeftOut { .. }) if vs.is_some_and(|vs| vs.unpairable > vs.missing + vs.changed + vs.held) => {
            "The baseline has too many errors. Run it again, or choose another.".into()
        }
        Reason::Incomplete(Gap::NoPairs | Gap::LeftOut { .. } | Gap::HardCheckDropped { .. }) => {
            format!("Restore those cases and checks or, {}", accept())
        }
        Reason::Incomplete(Gap::NoCases | Gap::HardCheckNotEvaluated { .. } | Gap::Unscored { .. } | Gap::Errors { .. }) => {
            "Mend the app or the scorer that gave no verdict, and run it again.".into()
        }
    })
}
