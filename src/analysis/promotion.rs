//! The rules for promoting a prompt or a model: which runs count, and what still stands in the way.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{
    cases::ScoredRun,
    gate::{Gate, Reason, Warning},
    memorising::Passage,
    report::accuracies,
};
use crate::{
    model::{Name, RunStatus, Time},
    stats::Rate,
};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "RuleKeys")]
pub struct Rules {
    /// The accuracy that the target criterion must reach.
    pub bar: f64,
    pub clean_runs: usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self { bar: 0.95, clean_runs: 3 }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleKeys {
    bar: Option<f64>,
    clean_runs: Option<usize>,
}

impl TryFrom<RuleKeys> for Rules {
    type Error = &'static str;

    fn try_from(keys: RuleKeys) -> Result<Self, Self::Error> {
        let usual = Self::default();
        let rules = Self {
            bar: keys.bar.unwrap_or(usual.bar),
            clean_runs: keys.clean_runs.unwrap_or(usual.clean_runs),
        };
        let is_sound = (0.0..=1.0).contains(&rules.bar) && rules.clean_runs > 0;
        is_sound.then_some(rules).ok_or("`bar` is a fraction from 0 to 1, and `clean_runs` is at least 1")
    }
}

/// What one full run of the candidate does to its streak.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Finding {
    Clean,
    /// These three end it.
    Unfinished,
    GateFailed,
    BelowBar,
    /// These would be clean, and neither add to it nor end it.
    NotFresh,
    NotCompared,
}

impl Finding {
    pub fn ends_the_streak(self) -> bool {
        matches!(self, Self::Unfinished | Self::GateFailed | Self::BelowBar)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Trial {
    pub run_id: String,
    pub created_at: Time,
    pub finding: Finding,
    /// Of the target criterion.
    pub accuracy: Option<Rate>,
    pub pass_rate: Rate,
    pub broken: Option<usize>,
    pub fixed: Option<usize>,
    pub reasons: Vec<Reason>,
}

impl Trial {
    /// `gate` is the run's against production.
    pub fn of(run: &ScoredRun, is_fresh: bool, gate: Gate, criterion: Option<Name>, rules: Rules) -> Self {
        let accuracy = criterion.and_then(|name| accuracies(run).remove(&name));
        let clears_the_bar = criterion.is_none() || accuracy.is_some_and(|rate| rate.fraction() >= rules.bar);
        let has_another_judge = gate
            .warnings
            .iter()
            .any(|warning| matches!(warning, Warning::JudgeChanged { rescored: false, .. }));
        let findings = [
            (run.meta().status != RunStatus::Finished, Finding::Unfinished),
            (!gate.passed(), Finding::GateFailed),
            (!clears_the_bar, Finding::BelowBar),
            (!is_fresh, Finding::NotFresh),
            (gate.vs_baseline.is_none() || has_another_judge, Finding::NotCompared),
        ];
        Self {
            run_id: run.id().into(),
            created_at: run.meta().created_at,
            finding: findings.into_iter().find(|found| found.0).map_or(Finding::Clean, |found| found.1),
            accuracy,
            pass_rate: run.pass_rate(),
            broken: gate.vs_baseline.as_ref().map(|vs| vs.broken),
            fixed: gate.vs_baseline.as_ref().map(|vs| vs.fixed),
            reasons: gate.reasons,
        }
    }
}

/// The clean runs since the last one that was not. `trials` are newest first.
pub fn streak(trials: &[Trial]) -> impl Iterator<Item = &Trial> {
    let unbroken = trials.iter().take_while(|trial| !trial.finding.ends_the_streak());
    unbroken.filter(|trial| trial.finding == Finding::Clean)
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CriterionChange {
    pub criterion: Name,
    pub before: Option<Rate>,
    pub after: Option<Rate>,
    /// Among the paired cases.
    pub broken: usize,
    pub fixed: usize,
    pub net_points: Option<f64>,
    pub regressed: bool,
}

/// Regressions first, then the criteria with the most flips.
pub fn criterion_changes(baseline: &ScoredRun, candidate: &ScoredRun, gate: &Gate) -> Vec<CriterionChange> {
    let (before, after) = (accuracies(baseline), accuracies(candidate));
    let names = before.keys().chain(after.keys().filter(|name| !before.contains_key(name)));
    let tests = gate.vs_baseline.iter().flat_map(|vs| &vs.by_criterion);
    let tests: crate::model::NameMap<_> = tests.map(|test| (test.name, test)).collect();
    let change = |&criterion| {
        let test = tests.get(&criterion);
        CriterionChange {
            criterion,
            before: before.get(&criterion).copied(),
            after: after.get(&criterion).copied(),
            broken: test.map_or(0, |test| test.broken),
            fixed: test.map_or(0, |test| test.fixed),
            net_points: test.map(|test| test.net_points),
            regressed: test.is_some_and(|test| test.regressed),
        }
    };
    let mut changes: Vec<_> = names.map(change).collect();
    changes.sort_by_key(|one| (!one.regressed, std::cmp::Reverse(one.broken + one.fixed), one.criterion));
    changes
}

#[derive(Debug, Clone, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Blocker {
    AlreadyInProduction,
    NoProduction,
    /// Production has no finished full run to compare with.
    NoBaseline,
    /// A version that did not come through a push.
    QuotesACase(Passage),
    /// The run that ended the last streak.
    RunNotClean(Trial),
    /// The target criterion's accuracy over all of the version's runs together.
    BelowBarOverall(Rate),
    TooFewCleanRuns {
        clean: usize,
        needed: usize,
    },
}

/// What a candidate's runs show, against production's.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evidence {
    pub app: String,
    pub criterion: Option<Name>,
    #[serde(flatten)]
    pub rules: Rules,
    pub baseline_run_id: Option<String>,
    pub streak: usize,
    /// The criterion's accuracy over all of the candidate's runs together.
    pub overall: Option<Rate>,
    /// Newest first.
    pub runs: Vec<Trial>,
    /// In the newest run that finished.
    pub criteria: Vec<CriterionChange>,
}

impl Evidence {
    pub fn blockers(&self) -> Vec<Blocker> {
        let (clean, needed) = (self.streak, self.rules.clean_runs);
        let ended_by = self.runs.iter().find(|trial| trial.finding.ends_the_streak());
        let blockers = [
            self.baseline_run_id.is_none().then_some(Blocker::NoBaseline),
            ended_by.filter(|_| clean == 0).cloned().map(Blocker::RunNotClean),
            self.overall
                .filter(|rate| clean > 0 && rate.fraction() < self.rules.bar)
                .map(Blocker::BelowBarOverall),
            (clean < needed).then_some(Blocker::TooFewCleanRuns { clean, needed }),
        ];
        blockers.into_iter().flatten().collect()
    }

    pub fn clean_run_ids(&self) -> Vec<String> {
        streak(&self.runs).map(|trial| trial.run_id.clone()).collect()
    }
}
