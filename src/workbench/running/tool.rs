//! Reruns by the tool that made an imported run: its command writes a result file, which is imported.

use std::{fs::Permissions, os::unix::fs::PermissionsExt, sync::Arc};

use itertools::Itertools;
use tempfile::TempDir;

use super::{Ran, RunRequest, plan::Origin};
use crate::{
    Error, Progress, Result,
    analysis::cases::ScoredRun,
    config::Argv,
    error::OrCannot,
    model::{Name, RunMeta},
    net,
    runner::Program,
    workbench::{Workbench, folders::OnFault, import::Incoming, resolve::Selection},
};

const FOLDER: &str = "{folder}";

pub struct ToolPlan {
    pub(super) meta: RunMeta,
    /// With everything filled in but the folder.
    pub(super) words: Vec<String>,
    pub(super) cases: usize,
    pub(super) notes: Vec<String>,
    baseline: Option<Arc<ScoredRun>>,
}

impl Workbench {
    pub(super) fn plan_tool(
        &self,
        command: &Argv,
        run: &ScoredRun,
        request: &RunRequest,
    ) -> Result<ToolPlan> {
        request.check()?;
        let (was, scope) = (run.meta(), &request.scope);
        let takes = |placeholder: &str| command.0.iter().any(|word| word.contains(placeholder));
        if !takes(FOLDER) {
            return Err(Error::new(format!(
                "the `rerun` command of {} does not say where its results go",
                was.app
            ))
            .hint("Have it write them into {folder}, as in \"--output\", \"{folder}/results.json\"."));
        }
        let cannot_pass = [
            ("a model", request.model.is_some() && !takes("{model}")),
            (
                "a prompt",
                request.prompt_text.is_some() || request.prompt_version.is_some() && !takes("{prompt}"),
            ),
            ("a number of repeats", request.repeats.is_some() && !takes("{repeats}")),
            ("a tag or a split", !scope.tags.is_empty() || scope.split.is_some()),
            ("overrides or checks", !request.overrides.is_empty() || !request.checks.is_empty()),
            ("a cost limit", request.max_cost_usd.is_some()),
        ];
        if let Some((what, _)) = cannot_pass.into_iter().find(|&(_, is_asked)| is_asked) {
            return Err(Error::new(format!("the `rerun` command of {} cannot be given {what}", was.app))
                .hint("It gets only those of {model}, {prompt}, {repeats} and {cases} that it names. Nothing was run."));
        }
        if let Some(absent) = scope.case_ids.iter().find(|id| run.case(id).is_none()) {
            return Err(Error::not_found(format!("{} has no case `{absent}`", was.run_id)));
        }
        let mut meta = self.new_meta(&was.app, request, Origin::Rerun(run), &self.checkout());
        self.check_is_free(&meta.run_id)?;
        meta.model = request.model.clone().or(was.model.clone()).filter(|_| takes("{model}"));
        meta.prompt_version =
            request.prompt_version.clone().or(was.prompt_version.clone()).filter(|_| takes("{prompt}"));
        let is_narrowed = !scope.case_ids.is_empty();
        let values = [
            ("{model}", meta.model.clone()),
            ("{prompt}", meta.prompt_version.clone()),
            ("{repeats}", request.repeats.map(|repeats| repeats.to_string())),
            ("{cases}", is_narrowed.then(|| self.tool_ids(run, &scope.case_ids)).transpose()?),
        ];
        // A word whose placeholder has no value is left out.
        let fill = |word: &String| {
            let mut named = values.iter().filter(|(placeholder, _)| word.contains(placeholder));
            named.try_fold(word.clone(), |word, (placeholder, value)| {
                Some(word.replace(placeholder, value.as_ref()?))
            })
        };
        let runs_all = (is_narrowed && !takes("{cases}"))
            .then(|| "The `rerun` command does not name {cases}, so it runs every case.".to_owned());
        let usual = self.default_baseline(was)?;
        let baseline = request.baseline.clone().or(usual.map(|baseline| baseline.id().into()));
        Ok(ToolPlan {
            baseline: self.baseline_for(&mut meta, &RunRequest { baseline, ..request.clone() })?,
            words: command.0.iter().filter_map(fill).collect(),
            cases: if is_narrowed && runs_all.is_none() { scope.case_ids.len() } else { run.cases.len() },
            notes: runs_all.into_iter().collect(),
            meta,
        })
    }

    /// Inspect picks samples by its own ids, which an import keeps as labels where they are positions.
    fn tool_ids(&self, run: &ScoredRun, ids: &[Name]) -> Result<String> {
        if run.meta().source != "inspect" {
            return Ok(ids.iter().join(","));
        }
        let firsts =
            ids.iter().filter_map(|id| run.case(id)).map(|case| case.attempts.start).sorted().collect_vec();
        let mut own = Vec::new();
        for (&index, text) in firsts.iter().zip(self.texts(run, &firsts, &["label"])?) {
            let case_id = run.run.attempts()[index].case_id;
            own.push(text.label.map_or_else(|| case_id.to_string(), |label| label.as_str().to_owned()));
        }
        Ok(own.join(","))
    }

    pub(super) fn run_tool(&self, plan: ToolPlan, progress: &Progress) -> Result<Ran> {
        // Not a folder that the next process clears away, since it may be kept for an import.
        let mut private = tempfile::Builder::new();
        private.prefix("rerun-").permissions(Permissions::from_mode(0o700));
        let folder = private.tempdir().or_cannot("write to", &std::env::temp_dir())?;
        let words = plan.words.iter().map(|word| word.replace(FOLDER, &folder.path().to_string_lossy()));
        let program = Program::new(&Argv(words.collect()), self.config.project());
        program.check_exists()?;
        progress.begin(&format!("Running {}", program.name()), 0);
        let exited = net::block_on(progress, program.run(&[], None))?;
        // Tools exit with an error when a test fails, so the status counts only when there is no file.
        if folder.path().read_dir().or_cannot("read", folder.path())?.next().is_none() {
            return Err(exited.failure(&format!("`{}` wrote no result file, and", program.name())));
        }
        let stored = self.store_results_in(&folder, plan.meta, progress).map_err(|error| {
            let kept = format!("Its results are in {}, for `flipside import`.", folder.keep().display());
            let hint = error.hint.iter().chain([&kept]).join(" ");
            error.hint(hint)
        })?;
        Ok(Ran {
            comparison: self.compare_new_run(stored, plan.baseline)?,
            stopped: None,
            cause: None,
            spent_usd: None,
        })
    }

    fn store_results_in(
        &self,
        folder: &TempDir,
        meta: RunMeta,
        progress: &Progress,
    ) -> Result<Arc<ScoredRun>> {
        let selection = Selection { app: Some(meta.app.clone()), ..Selection::default() };
        let (files, _) =
            self.read_files_and_folders(&[folder.path()], &selection, OnFault::Stop, progress)?;
        let runs = files
            .into_iter()
            .flat_map(|file| file.runs.into_iter().map(move |named| (named.run, file.texts.clone())));
        let (mut run, texts) = runs.exactly_one().map_err(|runs| {
            Error::new(format!("the `rerun` command wrote {} runs", runs.count())).hint("Have it write one.")
        })?;
        let (run_id, stated) = (meta.run_id.clone(), run.meta);
        run.meta = RunMeta {
            status: stated.status,
            source: stated.source,
            model: stated.model.or(meta.model),
            prompt_version: stated.prompt_version.or(meta.prompt_version),
            dataset_version: stated.dataset_version,
            details: stated.details.into_iter().chain(meta.details).collect(),
            ..meta
        };
        self.add_runs(vec![Incoming::new(run, texts)?], progress)?;
        self.load(&run_id)
    }
}
