//! Experiments as runs.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;

use super::{
    private::{self, Gone},
    results,
};
use crate::{
    Error, Progress, Result,
    import::ReadOptions,
    langfuse::{Experiment, ExperimentItem, Langfuse, absent},
    model::{Run, RunMeta, Time},
    present::text::plural,
    store::{Scope, Snapshot, content_digest},
    workbench::{Workbench, baseline::Baselines, check_name, import::Incoming},
};

const SOURCE: &str = "langfuse";
const ID_DETAIL: &str = "langfuse_experiment_id";
const LONGEST_STEM: usize = 48;

/// Which experiments to pull, and how to read their scores.
pub struct Experiments<'a> {
    pub app: &'a str,
    pub dataset: &'a str,
    /// With none, all.
    pub names: &'a [String],
    pub since: Option<Time>,
    pub reading: &'a ReadOptions,
}

#[derive(Debug, Default, Serialize)]
pub struct PulledRuns {
    /// Oldest first.
    pub runs: Vec<String>,
    /// Those of `runs` that were there already.
    pub unchanged: Vec<String>,
    /// Experiments with no score that counts, which would make a baseline that nothing can fail against.
    pub unscored: Vec<String>,
    pub notes: Vec<String>,
}

impl Workbench {
    /// Stores each as it arrives, oldest first, so that each is gated against the one before.
    pub fn pull_experiments(
        &self,
        from: &Langfuse,
        wanted: &Experiments,
        progress: &Progress,
    ) -> Result<PulledRuns> {
        check_name("app", wanted.app)?;
        let dataset = from.existing_dataset(wanted.dataset)?;
        let mut experiments = from.experiments(&dataset, wanted.since)?;
        let is_named = |one: &Experiment, name: &String| one.name == *name || one.id == *name;
        if let Some(name) =
            wanted.names.iter().find(|name| !experiments.iter().any(|one| is_named(one, name)))
        {
            return Err(absent("experiment", name).at(format_args!("dataset `{}`", wanted.dataset)));
        }
        experiments
            .retain(|one| wanted.names.is_empty() || wanted.names.iter().any(|name| is_named(one, name)));
        experiments.sort_by_cached_key(|one| (one.start_time, one.id.clone()));
        let mut pulled = PulledRuns::default();
        let sources = self.items_to_pull(from, &dataset)?;
        let sources: HashMap<_, _> = sources.iter().map(|item| (item.id.as_str(), item)).collect();
        let source = |item: &ExperimentItem| sources.get(item.experiment_item_id.as_str()).copied();
        let golden = &self.latest_golden_set(wanted.app)?.unwrap_or_default();
        let gone = Gone { purged: self.purged()?, app: wanted.app, golden };
        for experiment in &experiments {
            let blame = |error: Error| error.at(format_args!("experiment `{}`", experiment.name));
            let mut items = from.experiment_items(experiment).map_err(blame)?;
            let purged = items.extract_if(.., |item| gone.has_result(item, source(item))).count();
            if purged > 0 {
                pulled.notes.push(format!(
                    "{}: left out {}.",
                    experiment.name,
                    plural(purged, "purged item")
                ));
            }
            for item in &mut items {
                private::mask_result(item, source(item), &self.config.masking);
            }
            self.pull_experiment(experiment, items, wanted, &gone, &mut pulled, progress).map_err(blame)?;
        }
        Ok(pulled)
    }

    fn pull_experiment(
        &self,
        experiment: &Experiment,
        mut items: Vec<ExperimentItem>,
        wanted: &Experiments,
        gone: &Gone,
        pulled: &mut PulledRuns,
        progress: &Progress,
    ) -> Result<()> {
        items.sort_by_cached_key(|item| (item.start_time, item.id.clone()));
        let reading = results::read(&items, wanted.reading, &self.config.app(wanted.app).reading, progress)?;
        let Some((reading, first)) = reading.zip(items.first()) else {
            pulled.unscored.push(experiment.name.clone());
            return Ok(());
        };
        pulled.notes.extend(reading.notes.iter().map(|note| format!("{}: {note}", experiment.name)));
        let attempts = reading.runs.into_iter().flat_map(|run| run.attempts).collect();
        let mut run = Run::new(meta_of(experiment, wanted, first.start_time), attempts);
        run.meta.run_id =
            format!("{}-{:08x}", stem(&experiment.name), content_digest(&run, &*reading.texts)? >> 32);
        if gone.purged.in_app(wanted.app).has_run(&run.meta) {
            pulled.notes.push(format!("{}: left out, since it was purged.", experiment.name));
            return Ok(());
        }
        pulled.runs.push(run.meta.run_id.clone());
        let snapshot = self.store.snapshot()?;
        if snapshot.has_run(&run.meta.run_id) {
            pulled.unchanged.push(run.meta.run_id);
            return Ok(());
        }
        if let Some(earlier) = self.succeed_earlier_pulls(&snapshot, &mut run.meta)? {
            let (name, id) = (&experiment.name, &run.meta.run_id);
            pulled.notes.push(format!(
                "{name}: its results differ from those in {earlier}, so {id} follows that run."
            ));
        }
        self.add_runs(vec![Incoming::new(run, reading.texts)?], progress).map(drop)
    }

    /// Scores arrive late and runs never change, so an experiment may become several runs. The new one
    /// comes just after the last, which this names. It takes the first one's baseline, since a gate
    /// against the experiment itself would hide a regression.
    fn succeed_earlier_pulls(&self, snapshot: &Snapshot, run: &mut RunMeta) -> Result<Option<String>> {
        let around = Scope {
            since: Some(run.created_at.plus_days(-1)),
            until: Some(run.created_at.plus_days(1)),
            ..Scope::app(&run.app)
        };
        let newest_first = snapshot
            .runs(around)
            .map_ok(|stored| stored.meta().clone())
            .filter_ok(|other| other.details.get(ID_DETAIL) == run.details.get(ID_DETAIL))
            .collect::<Result<Vec<_>>>()?;
        let Some((last, first)) = newest_first.first().zip(newest_first.last()) else { return Ok(None) };
        let baseline = Baselines::new(self, snapshot, &[]).of(first)?;
        run.baseline_run_id =
            baseline.map(|found| found.load(self)).transpose()?.map(|found| found.id().into());
        run.created_at = Time::from_micros(last.created_at.micros() + 1);
        Ok(Some(last.run_id.clone()))
    }
}

/// The rest of the experiment's metadata is left behind, since it may hold keys.
fn meta_of(experiment: &Experiment, wanted: &Experiments, created_at: Time) -> RunMeta {
    let stated = |key: &str| {
        let value = &experiment.metadata[key];
        value.as_str().map(String::from).or_else(|| value.as_number().map(ToString::to_string))
    };
    let details = [
        (ID_DETAIL, &*experiment.id),
        ("langfuse_experiment", &*experiment.name),
        ("langfuse_dataset", wanted.dataset),
    ];
    RunMeta {
        app: wanted.app.into(),
        created_at,
        prompt_version: stated("prompt_version"),
        model: stated("model"),
        commit: stated("commit"),
        branch: stated("branch"),
        source: SOURCE.into(),
        details: details.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        ..RunMeta::default()
    }
}

/// The start of a run id, which a shell takes without quotes.
fn stem(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let stem: String = words.collect_vec().join("-").chars().take(LONGEST_STEM).collect();
    if stem.is_empty() { SOURCE.into() } else { stem }
}
