//! "Is it flaky?": one case, run afresh a few times as each side of a comparison had it.

use itertools::Itertools;
use serde::Serialize;

use super::{CaseScope, Estimate, Plan, RunRequest};
use crate::{
    Error, Progress, Result,
    analysis::cases::ScoredRun,
    model::{Departure, Name, Outcome},
    runner::Budget,
    workbench::{Workbench, cases::AttemptDetail, compare::Comparison},
};

const TIMES: u32 = 3;

#[derive(Debug, Clone, Serialize)]
pub struct FlakeCheck {
    pub case_id: Name,
    pub finding: FlakeFinding,
    /// The baseline, if it has the case, and then the run.
    pub sides: Vec<FlakeSide>,
    /// Flipside can give each side its prompt and model, but not its code.
    pub commits_differ: bool,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct FlakeSide {
    pub run_id: String,
    /// What the case came to in that run.
    pub stored: Outcome,
    pub attempts: Vec<AttemptDetail>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FlakeFinding {
    Flaky,
    Broken,
    Fixed,
    Passes,
    Fails,
    Unclear,
}

impl FlakeFinding {
    /// A stored verdict counts as one more attempt where the code is the same as then.
    fn of(sides: &[FlakeSide], same_code: bool) -> Self {
        let fresh = |side: &FlakeSide| side.attempts.iter().map(|attempt| attempt.outcome).collect_vec();
        let is_mixed = |side: &FlakeSide| {
            let outcomes = fresh(side).into_iter().chain(same_code.then_some(side.stored));
            !outcomes.filter(|outcome| outcome.is_decided()).all_equal()
        };
        if sides.iter().any(is_mixed) {
            return Self::Flaky;
        }
        if !sides.iter().flat_map(fresh).all(Outcome::is_decided) {
            return Self::Unclear;
        }
        match sides.iter().map(|side| fresh(side).into_iter().all(Outcome::passed)).dedup().collect_vec()[..]
        {
            [true, false] => Self::Broken,
            [false, true] => Self::Fixed,
            [true] => Self::Passes,
            _ => Self::Fails,
        }
    }
}

impl Workbench {
    pub fn estimate_flake(&self, comparison: &Comparison, case_id: &str) -> Result<Estimate> {
        let each =
            self.flake_plans(comparison, case_id)?.iter().map(|(.., plan)| self.estimate(plan)).collect_vec();
        Ok(Estimate::of_all(&each))
    }

    /// Nothing is stored.
    pub fn check_flake(
        &self,
        comparison: &Comparison,
        case_id: &str,
        budget: &Budget,
        progress: &Progress,
    ) -> Result<FlakeCheck> {
        let plans = self.flake_plans(comparison, case_id)?;
        let commits_differ = plans.iter().any(|(run, _, plan)| {
            run.meta().commit != plan.meta.commit || plan.meta.provenance.departs(Departure::UncommittedEdits)
        });
        let (mut sides, mut halt) = (Vec::new(), None);
        for (run, stored, plan) in &plans {
            let attempts;
            (attempts, halt) = self.replay(plan, budget, progress)?;
            sides.push(FlakeSide { run_id: run.id().into(), stored: *stored, attempts });
            if halt.is_some() {
                break;
            }
        }
        if let Some(halt) = halt.as_ref().filter(|_| sides[0].attempts.is_empty()) {
            return Err(halt.cause.clone());
        }
        let same_code = !commits_differ && plans.iter().all(|(.., plan)| plan.meta.commit.is_some());
        Ok(FlakeCheck {
            case_id: case_id.into(),
            finding: match FlakeFinding::of(&sides, same_code) {
                finding if halt.is_none() || finding == FlakeFinding::Flaky => finding,
                _ => FlakeFinding::Unclear,
            },
            sides,
            commits_differ,
            notes: plans
                .iter()
                .flat_map(|(.., plan)| plan.notes.clone())
                .unique()
                .chain(halt.map(|halt| halt.note()))
                .collect(),
        })
    }

    fn flake_plans<'a>(
        &self,
        comparison: &'a Comparison,
        case_id: &str,
    ) -> Result<Vec<(&'a ScoredRun, Outcome, Plan)>> {
        let candidate = &comparison.candidate;
        if candidate.case(case_id).is_none() {
            return Err(Error::not_found(format!("{} has no case `{case_id}`", candidate.id())));
        }
        let request = RunRequest {
            scope: CaseScope::of_cases(vec![case_id.into()]),
            repeats: Some(TIMES),
            baseline: Some(candidate.id().into()),
            ..RunRequest::default()
        };
        let sides = comparison.baseline.iter().chain([candidate]);
        let having = sides.filter_map(|run| Some((&**run, run.case(case_id)?.tally.outcome())));
        having.map(|(run, stored)| Ok((run, stored, self.plan_rerun(run, &request)?))).collect()
    }
}
