//! A request with everything looked up. Making a plan calls no app and writes nothing.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::{Live, RunRequest, SOURCE, cases::Chosen, detail};
use crate::{
    Error, Result,
    analysis::cases::ScoredRun,
    config::{ModelConfig, TargetConfig},
    model::{GoldenCase, Mode, Name, NameMap, PromptVersion, RunMeta, RunStatus, Time},
    runner::{
        AnyRig, Rig, Target,
        engine::{Answers, Engine},
        git::Checkout,
        model::registered,
        protocol::Candidate,
    },
    store::Journal,
    workbench::Workbench,
};

const CONCURRENCY: usize = 32;

pub struct Plan {
    /// What someone should know before it starts.
    pub notes: Vec<String>,
    pub(super) meta: RunMeta,
    pub(super) engine: Engine,
    pub(super) cases: Vec<GoldenCase>,
    /// The attempts still to make: a place in `cases`, and a repeat.
    pub(super) tasks: Vec<(usize, u32)>,
    pub(super) baseline: Option<Arc<ScoredRun>>,
    pub(super) concurrency: usize,
    pub(super) prompt: Option<PromptVersion>,
    pub(super) recipe: Recipe,
    /// Of the run that this resumes.
    pub(super) journal: Option<Journal>,
    pub(super) live: Live,
}

/// What a journal keeps, so that the same plan can be made again.
#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    pub request: RunRequest,
    /// The cases that get more than one attempt.
    repeats: Vec<(Name, u32)>,
    /// Of the code, the target, the candidate and the checks.
    fingerprint: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    GoldenSet,
    Rerun(&'a ScoredRun),
    Rescore(&'a ScoredRun),
    Case(&'a GoldenCase),
}

impl Plan {
    pub fn run_id(&self) -> &str {
        &self.meta.run_id
    }

    pub fn meta(&self) -> &RunMeta {
        &self.meta
    }

    pub fn live(&self) -> Live {
        self.live.clone()
    }
}

impl Workbench {
    pub fn plan_run(&self, request: &RunRequest) -> Result<Plan> {
        self.plan(request.clone(), Origin::GoldenSet, None, None)
    }

    /// With a rig in place of the app's configured target.
    pub fn plan_run_with(&self, rig: impl Rig, request: &RunRequest) -> Result<Plan> {
        self.plan(request.clone(), Origin::GoldenSet, Some(Box::new(rig)), None)
    }

    /// The run's cases again, never from the cache. What `request` leaves out is as it was in the run.
    pub fn plan_rerun(&self, run: &ScoredRun, request: &RunRequest) -> Result<Plan> {
        let (meta, mut request) = (run.meta(), request.clone());
        let was = self.request_like(meta)?;
        let keeps_prompt = request.prompt_version.is_none() && request.prompt_text.is_none();
        if request.model.is_none() {
            (request.model, request.pinned_model) = (was.model, was.pinned_model);
        }
        if keeps_prompt {
            request.prompt_version.clone_from(&was.prompt_version);
        }
        request.overrides = was.overrides.into_iter().chain(request.overrides).collect();
        request.dataset_version = request.dataset_version.or(was.dataset_version);
        if request.baseline.is_none() {
            request.baseline = self.default_baseline(meta)?.map(|baseline| baseline.id().into());
        }
        let mut plan = self.plan(RunRequest { no_cache: true, ..request }, Origin::Rerun(run), None, None)?;
        if let (Some(version), None, true) = (&meta.prompt_version, was.prompt_version, keeps_prompt) {
            plan.notes.push(format!(
                "The text of prompt {version} is not stored, so the app's present one is used."
            ));
        }
        Ok(plan)
    }

    /// As [`RunRequest::like`], without the versions that this workspace does not hold.
    pub(super) fn request_like(&self, run: &RunMeta) -> Result<RunRequest> {
        let mut request = RunRequest::like(run);
        let versions = self.golden_versions(&run.app)?;
        request.dataset_version.take_if(|id| !versions.iter().any(|known| known.dataset_version == *id));
        if self.prompt_for_run(&run.app, None)?.is_some() {
            request.prompt_version = self.prompt_of_run(run)?.map(|prompt| prompt.version);
        }
        Ok(request)
    }

    /// Today's checks on the run's stored outputs.
    pub fn plan_rescore(&self, run: &ScoredRun, request: &RunRequest) -> Result<Plan> {
        if run.meta().status != RunStatus::Finished {
            return Err(
                Error::new(format!("{} did not finish", run.id())).hint("Resume it, or run it again.")
            );
        }
        let baseline = request.baseline.clone().or_else(|| run.meta().baseline_run_id.clone());
        self.plan(RunRequest { baseline, ..request.clone() }, Origin::Rescore(run), None, None)
    }

    /// The attempts that a stopped run has yet to make. Until the plan is dropped, nobody else can resume it.
    pub fn plan_resume(&self, run_id: &str, max_cost_usd: Option<f64>) -> Result<Plan> {
        if !self.store.has_journal(run_id) || self.store.snapshot()?.has_run(run_id) {
            return Err(Error::new(format!("{run_id} has nothing to resume"))
                .hint(format!("`flipside rerun {run_id}` runs its cases again.")));
        }
        let journal = self.store.take_journal(run_id)?;
        let (recipe, details): (Recipe, _) = (journal.recipe()?, &journal.meta().details);
        let earlier = |key: &str| details.get(key).map(|id| self.load(id)).transpose();
        let (rescored, rerun) = (earlier(detail::RESCORE_OF)?, earlier(detail::RERUN_OF)?);
        let origin = rescored.as_deref().map(Origin::Rescore).or(rerun.as_deref().map(Origin::Rerun));
        let request = RunRequest { max_cost_usd, ..recipe.request.clone() };
        let mut plan = self.plan(request, origin.unwrap_or(Origin::GoldenSet), None, Some(&recipe))?;
        if plan.recipe.fingerprint != recipe.fingerprint {
            return Err(Error::new(format!(
                "the commit, target, model or checks have changed since {run_id} began"
            ))
            .hint("One run cannot mix two versions. Go back to that one, or start a new run."));
        }
        let done: foldhash::HashSet<_> =
            journal.attempts().iter().map(|made| (made.case_id, made.repeat)).collect();
        plan.tasks.retain(|&(case, repeat)| !done.contains(&(plan.cases[case].case_id, repeat)));
        Ok(Plan { meta: journal.meta().clone(), journal: Some(journal), ..plan })
    }

    pub(super) fn plan(
        &self,
        mut request: RunRequest,
        origin: Origin,
        rig: Option<Box<dyn AnyRig>>,
        resumed: Option<&Recipe>,
    ) -> Result<Plan> {
        request.check()?;
        let earlier = if let Origin::Rerun(run) | Origin::Rescore(run) = origin { Some(run) } else { None };
        let app = match earlier {
            Some(run) => run.meta().app.clone(),
            None => self.app(request.app.as_deref())?,
        };
        let Chosen { mut cases, dataset_version } = match origin {
            Origin::GoldenSet => self.golden_cases_for(&app, &request)?,
            Origin::Case(case) => Chosen { cases: vec![case.clone()], dataset_version: None },
            Origin::Rerun(run) | Origin::Rescore(run) => {
                self.cases_of_run(run, request.dataset_version.as_deref(), &request.scope)?
            }
        };
        if !request.checks.is_empty() {
            cases.iter_mut().for_each(|case| case.checks.clone_from(&request.checks));
        }
        let checkout = Checkout::of(self.config.project(), self.root());
        let mut meta = RunMeta { dataset_version, ..new_meta(&app, &request, origin, &checkout) };
        if resumed.is_none()
            && (self.store.has_journal(&meta.run_id) || self.store.snapshot()?.has_run(&meta.run_id))
        {
            return Err(
                Error::new(format!("there is already a run `{}`", meta.run_id)).hint("Give another id.")
            );
        }

        let mut notes = Vec::new();
        let (mut engine, prompt) = match origin {
            Origin::Rescore(run) => {
                let answers = self.stored_answers(run, &cases)?;
                (Engine::new(&self.config, &app, answers, Candidate::default(), None, &cases)?, None)
            }
            _ => self.engine_for(&request, &mut meta, rig, &cases, &mut notes)?,
        };
        engine.cache = checkout.clean_commit().map(|commit| self.store.call_cache(commit, !request.no_cache));
        if let (Some(file), Some(_), false) = (&checkout.changed, &checkout.commit, request.no_cache) {
            notes.push(format!("The cache is off, since there are uncommitted changes, as to {file}."));
        }

        let tasks = match (origin, resumed) {
            (Origin::Rescore(run), _) => tasks_of(run, &cases),
            (_, Some(recipe)) => {
                let repeats: NameMap<u32> = recipe.repeats.iter().copied().collect();
                tasks(cases.iter().map(|case| repeats.get(&case.case_id).copied().unwrap_or(1)))
            }
            _ if let Some(repeats) = request.repeats => tasks(cases.iter().map(|_| repeats)),
            _ => tasks(self.usual_repeats(&meta, &cases, earlier)?),
        };
        let baseline = match origin {
            Origin::Case(_) => None,
            _ => self.baseline_for(&mut meta, request.baseline.as_deref())?,
        };

        // A resumed run must find what this one found, though labels have moved since.
        request.app = Some(app.clone());
        request.run_id = Some(meta.run_id.clone());
        request.created_at = Some(meta.created_at);
        request.baseline.clone_from(&meta.baseline_run_id);
        if matches!(origin, Origin::GoldenSet) {
            request.dataset_version.clone_from(&meta.dataset_version);
        }
        request.prompt_version.clone_from(&engine.candidate.prompt_version);
        request.prompt_text.clone_from(&engine.candidate.prompt);
        let counts = tasks.iter().dedup_by_with_count(|a, b| a.0 == b.0).filter(|(count, _)| *count > 1);
        let repeats = counts.map(|(count, &(case, _))| (cases[case].case_id, count as u32)).collect();
        Ok(Plan {
            live: Live::new(&meta.run_id, tasks.len()),
            concurrency: request.concurrency.map_or(self.concurrency(&app), |most| most.get().into()),
            recipe: Recipe { request, repeats, fingerprint: fingerprint(&engine, &cases, &checkout) },
            journal: None,
            notes,
            meta,
            engine,
            cases,
            tasks,
            baseline,
            prompt,
        })
    }

    pub(super) fn concurrency(&self, app: &str) -> usize {
        self.config.app(app).concurrency.map_or(CONCURRENCY, |most| most.get().into())
    }

    /// Settles the candidate, and records it in `meta`.
    fn engine_for(
        &self,
        request: &RunRequest,
        meta: &mut RunMeta,
        rig: Option<Box<dyn AnyRig>>,
        cases: &[GoldenCase],
        notes: &mut Vec<String>,
    ) -> Result<(Engine, Option<PromptVersion>)> {
        let app = meta.app.clone();
        let settings = self.config.app(&app);
        let prompt = self.prompt_for(&app, request)?;
        meta.prompt_version.clone_from(&request.prompt_version);
        prompt.iter().for_each(|prompt| prompt.stamp(meta));

        let of_target =
            if let Some(TargetConfig::Model(name)) = &settings.target { Some(name) } else { None };
        let name = request.model.as_ref().or(settings.model.as_ref()).or(of_target);
        let model = name.and_then(|name| self.model_entry(name, request.pinned_model.as_deref()));
        meta.model =
            model.as_ref().map(|entry| &entry.model).or(request.pinned_model.as_ref()).or(name).cloned();
        match (name, &model) {
            (Some(name), Some(_)) => drop(meta.details.insert(detail::MODEL_NAME.into(), name.clone())),
            (Some(name), None) if !self.config.models.is_empty() => {
                notes
                    .push(format!("The model registry has no `{name}`, so the app gets that name as it is."));
            }
            _ => {}
        }
        let candidate = Candidate {
            prompt_version: meta.prompt_version.clone(),
            prompt: prompt.as_ref().map(|prompt| prompt.text.clone()),
            model: meta.model.clone(),
            commit: meta.commit.clone(),
            overrides: settings.overrides.clone().into_iter().chain(request.overrides.clone()).collect(),
        };
        let rig = match rig {
            Some(rig) => rig,
            None => Box::new(Target::new(&self.config, &app, &candidate, model.as_ref())?),
        };
        Ok((Engine::new(&self.config, &app, Answers::Rig(rig), candidate, model, cases)?, prompt))
    }

    fn prompt_for(&self, app: &str, request: &RunRequest) -> Result<Option<PromptVersion>> {
        let Some(text) = request.prompt_text.clone() else {
            return self.prompt_for_run(app, request.prompt_version.as_deref());
        };
        let hash = PromptVersion::hash_of(&text);
        let stored = self.prompt_history(app)?.with_hash(&hash).map(|stored| stored.version.clone());
        Ok(Some(PromptVersion {
            app: app.into(),
            version: request
                .prompt_version
                .clone()
                .or(stored)
                .unwrap_or_else(|| format!("text-{}", &hash[..8])),
            note: "Given with a run".into(),
            created_at: Time::now(),
            hash,
            text,
            ..PromptVersion::default()
        }))
    }

    fn model_entry(&self, name: &str, pinned: Option<&str>) -> Option<ModelConfig> {
        let named = registered(&self.config, name).ok();
        let Some(pinned) = pinned.filter(|&pinned| named.is_none_or(|entry| entry.model != pinned)) else {
            return named.cloned();
        };
        // The prices are those of the model that the name stands for today.
        let unpriced =
            |entry: &ModelConfig| ModelConfig { model: pinned.into(), price_in: None, ..entry.clone() };
        self.config.models.values().find(|entry| entry.model == pinned).cloned().or(named.map(unpriced))
    }

    /// A file can be the baseline for now, but a stored run can name only another stored run.
    fn baseline_for(&self, meta: &mut RunMeta, named: Option<&str>) -> Result<Option<Arc<ScoredRun>>> {
        let Some(name) = named else { return self.default_baseline(meta) };
        let baseline = self.find(name, Some(&meta.app))?;
        let stored = self.store.snapshot()?.run(baseline.id())?.filter(|run| !run.is_scratch());
        meta.baseline_run_id = stored.map(|_| baseline.id().into());
        Ok(Some(baseline))
    }
}

fn new_meta(app: &str, request: &RunRequest, origin: Origin, checkout: &Checkout) -> RunMeta {
    let now = Time::now();
    let mut meta = RunMeta {
        app: app.into(),
        mode: request.mode,
        created_at: now,
        commit: checkout.commit.clone(),
        branch: checkout.branch.clone(),
        source: SOURCE.into(),
        ..RunMeta::default()
    };
    let mut details = Vec::new();
    match origin {
        // It stays on its run's branch, so that a candidate cannot become a baseline by being rerun on main.
        Origin::Rerun(run) => {
            let mode = if run.meta().status == RunStatus::Finished { run.meta().mode } else { Mode::Scoped };
            (meta.mode, meta.branch) = (mode, run.meta().branch.clone());
            details.push((detail::RERUN_OF, run.id().into()));
        }
        // Its outputs are as old as its run's, and it must not displace a newer baseline.
        Origin::Rescore(run) => {
            let created_at = Time::from_micros(run.meta().created_at.micros() + 1);
            meta = RunMeta { created_at, source: SOURCE.into(), baseline_run_id: None, ..run.meta().clone() };
            meta.details.remove(detail::CHECKS);
            details.push((detail::RESCORE_OF, run.id().into()));
        }
        Origin::GoldenSet | Origin::Case(_) => {}
    }
    let is_dirty =
        checkout.commit.is_some() && checkout.changed.is_some() && !matches!(origin, Origin::Rescore(_));
    details.extend(is_dirty.then(|| (detail::UNCOMMITTED, "true".into())));
    details.extend(
        (!request.overrides.is_empty()).then(|| (detail::OVERRIDES, json!(request.overrides).to_string())),
    );
    details.extend((!request.checks.is_empty()).then(|| (detail::CHECKS, json!(request.checks).to_string())));
    meta.details
        .extend(details.into_iter().map(|(key, value)| (key.into(), value)).chain(request.details.clone()));
    let made_up = || format!("{}-{:04x}", now.timestamp().strftime("%y%m%d-%H%M%S"), fastrand::u16(..));
    RunMeta {
        run_id: request.run_id.clone().unwrap_or_else(made_up),
        mode: if request.scope.is_everything() { meta.mode } else { Mode::Scoped },
        created_at: request.created_at.unwrap_or(meta.created_at),
        commit: request.commit.clone().or(meta.commit.take()),
        branch: request.branch.clone().or(meta.branch.take()),
        ..meta
    }
}

fn tasks(repeats: impl IntoIterator<Item = u32>) -> Vec<(usize, u32)> {
    repeats
        .into_iter()
        .enumerate()
        .flat_map(|(case, count)| (0..count).map(move |repeat| (case, repeat)))
        .collect()
}

fn tasks_of(run: &ScoredRun, cases: &[GoldenCase]) -> Vec<(usize, u32)> {
    let found = cases.iter().enumerate().filter_map(|(index, case)| Some((index, run.case(&case.case_id)?)));
    found.flat_map(|(index, case)| run.attempts(case).iter().map(move |made| (index, made.repeat))).collect()
}

fn fingerprint(engine: &Engine, cases: &[GoldenCase], checkout: &Checkout) -> u64 {
    let judges = engine.scorer.judges().map(|judge| (judge.id(), judge.version())).sorted().collect_vec();
    let checks = cases.iter().map(|case| (case.case_id, engine.checks(case))).collect_vec();
    let all = (&checkout.commit, engine.identity(), &engine.candidate, judges, checks);
    xxh3_64(&serde_json::to_vec(&all).unwrap_or_default())
}
