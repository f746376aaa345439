//! Scores the baseline's outputs by a new judge or check, so that a change of either is not taken
//! for a change in the app.

use itertools::Itertools;

use super::{Live, Plan, SOURCE, plan::tasks_of};
use crate::{
    Progress, Result,
    analysis::{cases::ScoredRun, pairing::Side},
    import::fingerprint,
    model::{Against, Attempt, Check, CheckKind, GoldenCase, Name, NameSet, Outcome, Rescored, Verdict},
    runner::{Budget, Halt, engine::Engine, protocol::Candidate},
    store::CallCache,
    workbench::Workbench,
};

impl Workbench {
    /// `None` where the baseline was scored as this run will be.
    pub(super) fn plan_rejudging(&self, plan: &Plan) -> Result<Option<Box<Plan>>> {
        let is_own_original =
            |baseline: &ScoredRun| plan.meta.provenance.rescore_of.as_deref() == Some(baseline.id());
        let Some(baseline) = plan.baseline.as_deref().filter(|baseline| !is_own_original(baseline)) else {
            return Ok(None);
        };
        let cases =
            plan.cases.iter().filter_map(|case| with_changed_checks(plan, baseline, case)).collect_vec();
        if cases.is_empty() || self.locate(baseline.id()).is_err() {
            return Ok(None);
        }
        let answers = self.stored_answers(baseline, &cases)?;
        let mut engine =
            Engine::new(&self.config, &plan.meta.app, answers, Candidate::default(), None, &cases)?;
        engine.cache.clone_from(&plan.engine.cache);
        let tasks = tasks_of(baseline, &cases);
        Ok(Some(Box::new(Plan {
            notes: Vec::new(),
            meta: plan.meta.clone(),
            live: Live::new(baseline.id(), tasks.len()),
            concurrency: plan.concurrency,
            recipe: plan.recipe.clone(),
            checkout_digest: None,
            baseline: None,
            golden_set: None,
            rejudging: None,
            prompt: None,
            journal: None,
            engine,
            cases,
            tasks,
        })))
    }

    /// Records the new verdicts in the plan's run, unless it is stopped first.
    pub(super) fn rejudge(
        &self,
        plan: &mut Plan,
        budget: &Budget,
        held: &CallCache,
        progress: &Progress,
    ) -> Result<Option<Halt>> {
        let Some((rejudging, baseline)) = plan.rejudging.as_ref().zip(plan.baseline.as_ref()) else {
            return Ok(None);
        };
        let (meta, mut attempts) = (&mut plan.meta, Vec::new());
        let halt = self.drive(rejudging, &[], &budget.part(), Some(held), progress, |step| {
            step.gather(&mut attempts, |done| done.attempt);
            Ok(())
        })?;
        if halt.is_none() {
            let is_of_baseline = |against: &Against| against.run_id == baseline.id();
            let known = meta.provenance.against.take().filter(is_of_baseline).unwrap_or_default();
            let rescored = Some(differences(baseline, &attempts));
            meta.provenance.against = Some(Against { run_id: baseline.id().into(), rescored, ..known });
        }
        Ok(halt)
    }
}

/// The case with only those checks that the baseline's answer was scored on in another way.
fn with_changed_checks(plan: &Plan, baseline: &ScoredRun, case: &GoldenCase) -> Option<GoldenCase> {
    let before = Side::of(baseline, baseline.case(&case.case_id)?);
    let (was, is) = (&baseline.meta().provenance, &plan.meta.provenance);
    let has_other_checks =
        baseline.meta().source == SOURCE && (&was.app_checks, &was.checks) != (&is.app_checks, &is.checks);
    let has_changed = |check: &Check| match &check.kind {
        CheckKind::Judge { name } => {
            let judge = plan.engine.scorer.judges().find(|judge| judge.id() == name);
            let now = judge.map(|judge| Name::from(&format!("{}@{}", judge.id(), judge.version())));
            let then = before.judges_of(check.criterion_name().into());
            !then.is_empty() && now.is_some_and(|now| !then.contains(&now))
        }
        // A program may cost money, or look at what an agent left behind.
        CheckKind::Command { .. } => false,
        _ => has_other_checks,
    };
    let all = plan.engine.checks(case);
    // A criterion passes when all its checks do, so they are scored together.
    let changed: Vec<_> = all.iter().filter(|check| has_changed(check)).map(Check::criterion_name).collect();
    let checks = all.iter().filter(|check| changed.contains(&check.criterion_name())).cloned().collect_vec();
    if checks.is_empty() {
        return None;
    }
    let now = [&case.input, &case.expected]
        .map(|value| Some(fingerprint(value.as_ref())).filter(|&hash| hash != 0));
    (!before.has_other_fingerprints(now)).then(|| GoldenCase { checks, ..case.clone() })
}

fn differences(baseline: &ScoredRun, rescored: &[Attempt]) -> Rescored {
    let (mut criteria, mut verdicts) = (NameSet::default(), Vec::new());
    for attempt in rescored.iter().filter(|attempt| !attempt.app_failed) {
        let stored = baseline.case(&attempt.case_id).map_or(&[][..], |case| baseline.attempts(case));
        let Some(stored) = stored.iter().find(|stored| stored.repeat == attempt.repeat) else { continue };
        for criterion in attempt.scores.iter().map(|score| score.criterion).unique() {
            criteria.insert(criterion);
            let (was, is) = (stored.outcome_of(criterion), attempt.outcome_of(criterion));
            // A looser check must earn no fixes. What a stricter one fails counts, since it may be a slip.
            let is_judged = attempt
                .scores
                .iter()
                .any(|score| score.criterion == criterion && score.scorer_version.is_some());
            if was != is && was != Outcome::Unscored && (is_judged || is.passed()) {
                let verdict = if is.is_decided() { Verdict::of(is.passed()) } else { Verdict::Error };
                verdicts.push((attempt.case_id, attempt.repeat, criterion, verdict));
            }
        }
    }
    verdicts.sort_by_key(|&(case_id, repeat, criterion, _)| (case_id, repeat, criterion));
    Rescored { criteria: criteria.into_iter().sorted().collect(), verdicts }
}
