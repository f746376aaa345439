//! A request with everything looked up. Making a plan calls no app and writes nothing.

use std::{fs, path::PathBuf, sync::Arc};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Live, RunRequest, SOURCE, cases::Chosen};
use crate::{
    Error, Result,
    analysis::cases::ScoredRun,
    config::TargetConfig,
    model::{GoldenCase, GoldenSet, Name, NameMap, PromptVersion, RunMeta},
    runner::{AnyRig, Rig, engine::Engine, git::Checkout, protocol::Candidate},
    store::Journal,
    workbench::Workbench,
};

const LARGEST_SCRIPT: u64 = 4 << 20;

pub struct Plan {
    /// What someone should know before it starts.
    pub notes: Vec<String>,
    pub(super) meta: RunMeta,
    pub(super) engine: Engine,
    pub(super) cases: Vec<GoldenCase>,
    /// The attempts still to make: a place in `cases`, and a repeat.
    pub(super) tasks: Vec<(usize, u32)>,
    pub(super) baseline: Option<Arc<ScoredRun>>,
    /// Scores the baseline's outputs by this run's judges and checks, where they differ.
    pub(super) rejudging: Option<Box<Plan>>,
    /// The whole set that `cases` come from, which is stored when the run starts.
    pub(super) golden_set: Option<GoldenSet>,
    /// Of the files that the app runs from, to tell if they change under it.
    pub(super) checkout_digest: Option<String>,
    pub(super) concurrency: usize,
    pub(super) prompt: Option<PromptVersion>,
    pub(super) recipe: Recipe,
    /// Of the run that this resumes.
    pub(super) journal: Option<Journal>,
    pub(super) live: Live,
}

/// What a journal keeps, so that the same plan can be made again.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Recipe {
    pub request: RunRequest,
    /// The cases that get more than one attempt.
    repeats: Vec<(Name, u32)>,
    /// Of the code, the target, the candidate and the checks.
    pub fingerprint: u64,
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
        let Chosen { mut cases, dataset_version, golden_set } = match origin {
            Origin::GoldenSet => self.golden_cases_for(&app, &request)?,
            Origin::Case(case) => {
                Chosen { cases: vec![case.clone()], dataset_version: None, golden_set: None }
            }
            Origin::Rerun(run) | Origin::Rescore(run) => {
                self.cases_of_run(run, request.dataset_version.as_deref(), &request.scope)?
            }
        };
        if !request.checks.is_empty() {
            cases.iter_mut().for_each(|case| case.checks.clone_from(&request.checks));
        }
        let settings = self.config.app(&app);
        cases.iter_mut().for_each(|case| case.add_hard_checks(&settings.checks, &settings.thresholds.hard));
        let checkout = self.checkout();
        let mut meta = RunMeta { dataset_version, ..self.new_meta(&app, &request, origin, &checkout) };
        meta.provenance.app_checks = Some(self.config.app(&app).checks_digest());
        meta.provenance.app_checks_by_criterion = self.config.checks_by_criterion(&app);
        if resumed.is_none() {
            self.check_is_free(&meta.run_id)?;
        }

        let mut notes = Vec::from_iter(self.golden_warning(&app)?);
        let is_imported = earlier.is_some_and(|run| run.meta().source != SOURCE);
        if is_imported
            && self.config.app(&app).checks.is_empty()
            && cases.iter().any(|case| case.checks.is_empty())
        {
            notes.push(format!(
                "{app} has no `checks`, so its outputs must match exactly. The tool that made the run may have been less strict."
            ));
        }
        let (mut engine, prompt) = match origin {
            Origin::Rescore(run) => {
                let answers = self.stored_answers(run, &cases)?;
                (Engine::new(&self.config, &app, answers, Candidate::default(), None, &cases)?, None)
            }
            _ => self.engine_for(&request, &mut meta, rig, &cases, &mut notes)?,
        };
        engine.cache = checkout.clean_commit().map(|commit| self.store.call_cache(commit, !request.no_cache));
        if let (Some(file), Some(_), false) = (checkout.changed(), &checkout.commit, request.no_cache) {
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
        if matches!(origin, Origin::GoldenSet | Origin::Rerun(_)) {
            self.mark_other_golden_set(&mut meta)?;
            notes.extend(self.mark_trial(&request, &mut meta)?);
        }
        let baseline = match origin {
            Origin::Case(_) => None,
            _ => self.baseline_for(&mut meta, &request)?,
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
        let fingerprint = fingerprint(&engine, &cases, &checkout, self.script_of(&app));
        let mut plan = Plan {
            rejudging: None,
            checkout_digest: engine.rig().map(|_| checkout.digest()),
            golden_set,
            live: Live::new(&meta.run_id, tasks.len()),
            concurrency: request.concurrency.map_or(settings.calls_at_once(), |most| most.get().into()),
            recipe: Recipe { request, repeats, fingerprint },
            journal: None,
            notes,
            meta,
            engine,
            cases,
            tasks,
            baseline,
            prompt,
        };
        plan.rejudging = self.plan_rejudging(&plan)?;
        Ok(plan)
    }

    /// The first file that the app's command names, which git may not track.
    fn script_of(&self, app: &str) -> Option<Vec<u8>> {
        let Some(TargetConfig::Command { command, .. }) = &self.config.app(app).target else { return None };
        let files = command.0.iter().map(|word| self.config.project().join(word));
        let mut files = files.filter(|file| file.starts_with(self.config.project()));
        let is_a_script = |file: &PathBuf| {
            file.metadata().is_ok_and(|found| found.is_file() && found.len() < LARGEST_SCRIPT)
        };
        fs::read(files.find(is_a_script)?).ok()
    }

    pub(super) fn check_is_free(&self, run_id: &str) -> Result<()> {
        if self.store.has_journal(run_id) || self.store.snapshot()?.has_run(run_id) {
            return Err(Error::new(format!("there is already a run `{run_id}`")).hint("Give another id."));
        }
        Ok(())
    }
}

fn tasks(repeats: impl IntoIterator<Item = u32>) -> Vec<(usize, u32)> {
    repeats
        .into_iter()
        .enumerate()
        .flat_map(|(case, count)| (0..count).map(move |repeat| (case, repeat)))
        .collect()
}

pub(super) fn tasks_of(run: &ScoredRun, cases: &[GoldenCase]) -> Vec<(usize, u32)> {
    let found = cases.iter().enumerate().filter_map(|(index, case)| Some((index, run.case(&case.case_id)?)));
    found.flat_map(|(index, case)| run.attempts(case).iter().map(move |made| (index, made.repeat))).collect()
}

fn fingerprint(engine: &Engine, cases: &[GoldenCase], checkout: &Checkout, script: Option<Vec<u8>>) -> u64 {
    let judges = engine.scorer.judges().map(|judge| (judge.id(), judge.version())).sorted().collect_vec();
    let checks = cases.iter().map(|case| (case.case_id, engine.checks(case))).collect_vec();
    let all = (
        checkout.digest(),
        script.map(|bytes| xxh3_64(&bytes)),
        engine.identity(),
        &engine.candidate,
        judges,
        checks,
    );
    xxh3_64(&serde_json::to_vec(&all).unwrap_or_default())
}
