//! Tries the gate on runs whose true relation is known. They are scoped runs of every case, so they
//! never become a baseline or an app's latest gate.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use crate::{
    Error, Progress, Result,
    analysis::{cases::ScoredRun, harness},
    config::SeededBreak,
    model::{Mode, Trial},
    runner::Budget,
    workbench::{
        Workbench,
        running::{Estimate, RunRequest},
    },
};

/// The key under which a run says what part it played.
const ROLE_DETAIL: &str = "harness";

/// A reference run, and the runs to set against it. Making one calls nothing.
pub struct TrialPlan {
    reference: RunRequest,
    /// `None` is the same version again.
    against: Vec<Option<SeededBreak>>,
    /// Each run's name and estimate.
    pub estimates: Vec<(String, Estimate)>,
}

impl TrialPlan {
    fn request(&self, seeded: Option<&SeededBreak>, like: RunRequest) -> RunRequest {
        let role = seeded.map_or_else(|| "aa".into(), |seeded| format!("seeded: {}", seeded.name));
        let RunRequest { mode, repeats, no_cache, .. } = self.reference;
        let mut request = RunRequest { mode, repeats, no_cache, details: details(role), ..like };
        if let Some(SeededBreak { model, prompt, set, .. }) = seeded.cloned() {
            request.overrides.extend(set);
            request.prompt_version = prompt.or(request.prompt_version);
            if model.is_some() {
                (request.model, request.pinned_model) = (model, None);
            }
        }
        request
    }
}

fn details(role: String) -> BTreeMap<String, String> {
    [(ROLE_DETAIL.into(), role)].into()
}

impl Workbench {
    /// Two runs of the version that `request` names, neither of which reads the cache.
    pub fn plan_aa(&self, request: RunRequest) -> Result<TrialPlan> {
        self.plan_trials(RunRequest { no_cache: true, ..request }, vec![None])
    }

    /// The app's breaks of these names, or with none, all of them.
    pub fn plan_seeded(&self, request: RunRequest, names: &[String]) -> Result<TrialPlan> {
        let app = self.app(request.app.as_deref())?;
        let (breaks, place) = (&self.config.app(&app).seeded, format!("[[apps.{app}.seeded]]"));
        let unknown = names.iter().find(|&name| breaks.iter().all(|seeded| seeded.name != *name));
        if unknown.is_some() || breaks.is_empty() {
            let which = unknown.map_or_else(String::new, |name| format!(" `{name}`"));
            return Err(Error::not_found(format!("{app} has no seeded break{which}"))
                .hint(format!("Add {place} to flipside.toml, with a name and a model, prompt or set.")));
        }
        if let Some(name) = breaks.iter().map(|seeded| &seeded.name).duplicates().next() {
            return Err(Error::new(format!("two breaks are named `{name}`")).at(place).hint("Rename one."));
        }
        if let Some(idle) =
            breaks.iter().find(|one| one.model.is_none() && one.prompt.is_none() && one.set.is_empty())
        {
            return Err(Error::new(format!("`{}` changes nothing", idle.name))
                .at(place)
                .hint("Give it a model, prompt or set."));
        }
        let chosen = breaks.iter().filter(|seeded| names.is_empty() || names.contains(&seeded.name));
        self.plan_trials(request, chosen.cloned().map(Some).collect())
    }

    /// Plans every run now, so that a mistake in the last is found before the first is paid for.
    fn plan_trials(&self, request: RunRequest, against: Vec<Option<SeededBreak>>) -> Result<TrialPlan> {
        let reference = RunRequest { mode: Mode::Scoped, details: details("reference".into()), ..request };
        let estimates = vec![("reference".into(), self.estimate(&self.plan_run(&reference)?))];
        let mut plan = TrialPlan { reference, against, estimates };
        for seeded in &plan.against {
            let name = seeded.as_ref().map_or("the same again", |seeded| &seeded.name);
            let planned = self.plan_run(&plan.request(seeded.as_ref(), plan.reference.clone()));
            plan.estimates.push((name.into(), self.estimate(&planned.map_err(|error| error.at(name))?)));
        }
        Ok(plan)
    }

    /// Each trial is recorded as soon as its run ends.
    pub fn run_trials(&self, plan: &TrialPlan, budget: &Budget, progress: &Progress) -> Result<Vec<Trial>> {
        let run = |request: &RunRequest| {
            let ran = self.run_within(self.plan_run(request)?, budget, progress)?;
            match ran.cause {
                Some(cause) => Err(cause.at(ran.comparison.candidate.id())),
                None => Ok(ran.comparison.candidate),
            }
        };
        let reference = run(&plan.reference)?;
        if reference.cases.iter().all(|case| !case.tally.outcome().is_decided()) {
            return Err(Error::new(format!(
                "no case of {} got a verdict, so the gate cannot be tried",
                reference.id()
            ))
            .hint(format!("`flipside report {}` shows its errors.", reference.id())));
        }
        let like = RunRequest { baseline: Some(reference.id().into()), ..RunRequest::like(reference.meta()) };
        let trial = |seeded: &Option<SeededBreak>| {
            let second = run(&plan.request(seeded.as_ref(), like.clone()))?;
            self.record_trial(seeded.as_ref().map(|seeded| &*seeded.name), reference.id(), second.id())
        };
        plan.against.iter().map(trial).collect()
    }

    /// Puts two stored runs through the gate and keeps its answer. With no name of a seeded break,
    /// they are two runs of one version.
    pub fn record_trial(&self, seeded: Option<&str>, baseline_run_id: &str, run_id: &str) -> Result<Trial> {
        let runs = [self.load(baseline_run_id)?, self.load(run_id)?];
        check_trial(seeded, &runs)?;
        let [baseline, run] = runs;
        let alone = self.compare_with(baseline.clone(), None)?.gate;
        let gate = self.compare_with(run.clone(), Some(baseline.clone()))?.gate;
        let mut trial =
            harness::trial(seeded, [baseline.meta(), run.meta()], &gate, alone.hard_check_failures);
        self.store.write(|transaction| {
            trial.recorded_at = transaction.next_time::<Trial>(&trial.app, "recorded_at")?;
            transaction.append(std::slice::from_ref(&trial))
        })?;
        Ok(trial)
    }
}

fn check_trial(seeded: Option<&str>, runs: &[Arc<ScoredRun>; 2]) -> Result<()> {
    let [first, second] = [runs[0].meta(), runs[1].meta()];
    let versions = [
        ("prompt versions", &first.prompt_version, &second.prompt_version),
        ("models", &first.model, &second.model),
        ("commits", &first.commit, &second.commit),
    ];
    let difference = versions.into_iter().find(|(_, first, second)| seeded.is_none() && first != second);
    let problem = match difference {
        _ if first.run_id == second.run_id => "are the same run".into(),
        _ if first.app != second.app => "are of different apps".into(),
        Some((what, ..)) => format!("have different {what}"),
        None => return Ok(()),
    };
    Err(Error::new(format!("{} and {} {problem}", first.run_id, second.run_id))
        .hint("An A/A pair is two runs of one version of one app."))
}
