//! What a reader of the verdict should know, though it decides nothing.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    analysis::{
        baseline::{Choice, ChosenBy},
        cases::{Case, ScoredRun},
        judges::JudgeDoubt,
        pairing::{Change, JudgeChange, Pairing},
    },
    model::{Name, NameSet, Provenance, Time},
};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Warning {
    NoBaseline,
    /// The baseline is the newest run, since the clone could not say which is an ancestor.
    ShallowClone,
    UncommittedBaseline,
    JudgeChanged {
        criterion: Name,
        baseline: Vec<Name>,
        candidate: Vec<Name>,
        rescored: bool,
    },
    CriterionVanished {
        criterion: Name,
        cases: usize,
    },
    CriterionAdded {
        criterion: Name,
        cases: usize,
    },
    /// They passed before the edit and pass after it, so only a reader can tell if the edit is right.
    PassingCasesRewritten {
        case_ids: Vec<Name>,
    },
    /// What it looks for, whether it is hard, or the program that it runs.
    CheckChanged {
        criterion: Name,
    },
    ThresholdChanged {
        name: String,
        baseline: Value,
        candidate: Value,
    },
    UnequalRepeats,
    Cached {
        attempts: usize,
        of: usize,
    },
    MainFailsToo {
        run_id: String,
        case_ids: Vec<Name>,
    },
    StaleAcceptance {
        id: String,
        why: Staleness,
    },
    ExpiredQuarantine {
        case_ids: Vec<Name>,
        until: Time,
    },
    JudgeNotTrusted(JudgeDoubt),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Staleness {
    /// The baseline was made with it.
    Spent,
    /// It names another file as its baseline.
    OtherBaseline,
    /// Some of its cases, or their checks, have been edited since.
    CasesChanged,
    /// None of its cases is worse than in the baseline.
    NotNeeded,
}

pub(super) fn of_choice(choice: &Choice) -> Option<Warning> {
    match choice.by? {
        ChosenBy::TimeInShallowClone => Some(Warning::ShallowClone),
        ChosenBy::WorkingCopy => Some(Warning::UncommittedBaseline),
        ChosenBy::Name | ChosenBy::Pin | ChosenBy::Ancestry | ChosenBy::Time => None,
    }
}

pub(super) fn of_run(run: &ScoredRun) -> Option<Warning> {
    let all = run.run.attempts();
    let attempts = all.iter().filter(|attempt| attempt.usage.cached == Some(true)).count();
    (attempts > 0).then_some(Warning::Cached { attempts, of: all.len() })
}

pub(super) fn of_pairing(baseline: &ScoredRun, candidate: &ScoredRun, pairing: &Pairing) -> Vec<Warning> {
    let mut warnings = of_settings(&baseline.meta().provenance, &candidate.meta().provenance);
    for JudgeChange { criterion, baseline, candidate } in pairing.judge_changes.iter().cloned() {
        let rescored = pairing.rescored.contains(&criterion);
        warnings.push(Warning::JudgeChanged { criterion, baseline, candidate, rescored });
    }
    let (mut dropped, mut added, mut rewritten) = (Vec::new(), Vec::new(), Vec::new());
    for pair in &pairing.pairs {
        let Some((before, after)) = pair.baseline.zip(pair.candidate) else { continue };
        let (before, after) = (&baseline.cases[before], &candidate.cases[after]);
        if pair.change == Change::Edited && before.tally.passed() && after.tally.passed() {
            rewritten.push(pair.case_id);
        }
        if before.tally.outcome().is_decided()
            && after.tally.outcome().is_decided()
            && !before.has_criteria_of(after)
        {
            dropped.extend(
                before.criteria.iter().map(|one| one.0).filter(|&name| after.criterion(name).is_none()),
            );
            added.extend(
                after.criteria.iter().map(|one| one.0).filter(|&name| before.criterion(name).is_none()),
            );
        }
    }
    let counted = |names: Vec<Name>| names.into_iter().counts().into_iter().sorted();
    warnings
        .extend(counted(dropped).map(|(criterion, cases)| Warning::CriterionVanished { criterion, cases }));
    warnings.extend(counted(added).map(|(criterion, cases)| Warning::CriterionAdded { criterion, cases }));
    if !rewritten.is_empty() {
        warnings.push(Warning::PassingCasesRewritten { case_ids: rewritten });
    }
    if pairing.test.has_fractions() {
        warnings.push(Warning::UnequalRepeats);
    }
    warnings
}

/// A run that loosens what it is held to may pass for that reason alone.
fn of_settings(was: &Provenance, is: &Provenance) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (&criterion, then) in &was.app_checks_by_criterion {
        if is.app_checks_by_criterion.get(&criterion).is_some_and(|now| now != then) {
            warnings.push(Warning::CheckChanged { criterion });
        }
    }
    if was.found.is_some() && is.found.is_some() && was.thresholds != is.thresholds {
        let [then, now] = [was, is].map(|run| json!(run.thresholds.clone().unwrap_or_default()));
        for (name, baseline) in
            then.as_object().into_iter().flatten().filter(|&(name, then)| now[name] != *then)
        {
            let (baseline, candidate) = (baseline.clone(), now[name].clone());
            warnings.push(Warning::ThresholdChanged { name: name.clone(), baseline, candidate });
        }
    }
    warnings
}

/// Those of the candidate's `blamed` cases that fail in the same way in a run of the main branch.
pub fn main_fails_too(main: &ScoredRun, candidate: &ScoredRun, blamed: &NameSet) -> Option<Warning> {
    let fails_alike = |ours: &&Case| {
        let Some(theirs) = main.case(&ours.id).filter(|theirs| !theirs.tally.passed()) else { return false };
        ours.failing_criteria().all(|name| theirs.criterion(name).is_some_and(|tally| !tally.passed()))
    };
    let ours = candidate.cases.iter().filter(|case| blamed.contains(&case.id));
    let case_ids = ours.filter(fails_alike).map(|case| case.id).collect_vec();
    (!case_ids.is_empty()).then(|| Warning::MainFailsToo { run_id: main.id().into(), case_ids })
}
