//! Stores result files in the workspace: all of them, or none.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Workbench,
    files::{FileSpec, NamedRun, check_name, check_run_id},
    folders::OnFault,
    golden::change::GoldenChange,
    resolve::Selection,
};
use crate::{
    Error, Progress, Result,
    analysis::cases::ScoredRun,
    model::{Run, TextSource, Time, secrets},
    runner::ci::CiJob,
    store::{NewRun, Snapshot, Transaction, content_digest},
};

/// A run on its way into the store.
pub struct Incoming {
    pub run: Arc<ScoredRun>,
    pub texts: Arc<dyn TextSource>,
    pub content_digest: u64,
}

impl Incoming {
    pub fn new(mut run: Run, texts: Arc<dyn TextSource>) -> Result<Self> {
        let texts = without_secrets(&mut run, texts);
        Ok(Self { content_digest: content_digest(&run, &*texts)?, run: Arc::new(ScoredRun::new(run)), texts })
    }

    /// A file's name is seldom unique, so an id made from it ends in a hash of the content.
    fn of_file(named: NamedRun, texts: Arc<dyn TextSource>, job: Option<&CiJob>) -> Result<Self> {
        let NamedRun { mut run, states_its_id, stated_time, .. } = named;
        let texts = without_secrets(&mut run, texts);
        let content_digest = content_digest(&run, &*texts)?;
        let of_job = job.map(|job| job.complete(&mut run.meta)).unwrap_or_default();
        if !states_its_id {
            let time = stated_time.unwrap_or_default().micros().to_le_bytes();
            let hash = xxh3_64_with_seed(&[&time, of_job.as_bytes()].concat(), content_digest);
            run.meta.run_id += &format!("-{:08x}", hash >> 32);
        }
        Ok(Self { run: Arc::new(ScoredRun::new(run)), texts, content_digest })
    }
}

fn without_secrets(run: &mut Run, texts: Arc<dyn TextSource>) -> Arc<dyn TextSource> {
    secrets::hide_details(&mut run.meta.details);
    secrets::hidden(texts)
}

/// What the user says of the runs that are imported. It outranks what their files say.
#[derive(Debug, Clone, Default)]
pub struct Stated {
    pub run_id: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
}

impl Stated {
    /// An unset variable gives an empty flag, which must not pass for a name.
    fn check(&self) -> Result<()> {
        self.commit.iter().try_for_each(|commit| check_name("commit", commit))?;
        self.branch.iter().try_for_each(|branch| check_name("branch", branch))
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Imported {
    pub rows: usize,
    pub runs: Vec<String>,
    /// Those of `runs` that were there already.
    pub unchanged: Vec<String>,
    /// For plain records, how many of `rows` were not there already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored: Option<usize>,
    /// For golden cases of one app.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset_version: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub golden: Vec<GoldenChange>,
    /// How each file's columns were read.
    #[serde(skip)]
    pub mappings: Vec<(PathBuf, Vec<String>)>,
    pub notes: Vec<String>,
}

impl Workbench {
    /// Each name is `FILE`, `FILE#NAME` or a folder.
    pub fn import(
        &self,
        names: &[&str],
        selection: &Selection,
        stated: &Stated,
        progress: &Progress,
    ) -> Result<Imported> {
        stated.check()?;
        // A workspace of a newer format is refused before the slow part.
        self.version()?;
        let specs = names
            .iter()
            .map(|name| FileSpec::existing(name).unwrap_or(FileSpec { path: name.into(), name: None }))
            .collect_vec();
        let paths: Vec<&Path> = specs.iter().map(|spec| &*spec.path).unique().collect();
        let mut imported = Imported::default();
        let mut runs = Vec::new();
        let files;
        (files, imported.notes) = self.read_files_and_folders(&paths, selection, OnFault::Stop, progress)?;
        for file in files {
            let names = specs.iter().filter(|spec| spec.path == file.path).map(|spec| spec.name.as_deref());
            let picked: Option<Result<Vec<_>>> =
                names.map(|name| name.map(|name| file.pick(Some(name)))).collect();
            // A file that was found in a folder has no name of its own among those given.
            let picked = picked.transpose()?.filter(|picked| !picked.is_empty());
            let wanted = file
                .runs
                .into_iter()
                .enumerate()
                .filter(|(index, _)| picked.as_ref().is_none_or(|picked| picked.contains(index)));
            runs.extend(wanted.map(|(_, named)| (named, file.texts.clone())));
            imported.rows += file.rows;
            imported.notes.extend(file.notes);
            imported.mappings.push((file.path, file.mapping));
        }
        if let Some(run_id) = stated.run_id.as_deref() {
            check_run_id(run_id)?;
            let [(only, _)] = &mut runs[..] else {
                return Err(Error::new(format!("--run-id names one run, and these are {}", runs.len()))
                    .hint("Import one file at a time, and pick one of a file's runs with FILE#NAME."));
            };
            (only.run.meta.run_id, only.states_its_id) = (run_id.into(), true);
        }
        let mut lead_by_app = HashMap::new();
        for (named, _) in &mut runs {
            let meta = &mut named.run.meta;
            if named.stated_time.is_none() {
                let lead = || self.time_for_new_run(&meta.app).micros() - meta.created_at.micros();
                let lead = *lead_by_app.entry(meta.app.clone()).or_insert_with(lead);
                meta.created_at = Time::from_micros(meta.created_at.micros() + lead);
            }
            meta.commit = stated.commit.clone().or(meta.commit.take());
            meta.branch = stated.branch.clone().or(meta.branch.take());
            meta.provenance.is_file = false;
        }
        let job = &selection.job;
        let runs_by_app = runs.iter().map(|(named, _)| named.run.meta.app.clone()).counts();
        let mut incoming: Vec<_> = runs
            .into_par_iter()
            .map(|(named, texts)| {
                // Several runs of an app are a history, and not what this job has just made.
                let is_alone = runs_by_app[&named.run.meta.app] == 1;
                Incoming::of_file(named, texts, Some(job).filter(|_| is_alone))
            })
            .collect::<Result<_>>()?;
        let metas = incoming.iter_mut().map(|incoming| &mut Arc::make_mut(&mut incoming.run).run.meta);
        self.place_in_project(metas.collect(), job, true)?;
        imported.runs = incoming.iter().map(|incoming| incoming.run.id().to_owned()).unique().collect();
        imported.unchanged = self.add_runs(incoming, progress)?;
        self.keep_bundled_cases(&imported.runs)?;
        Ok(imported)
    }

    /// Returns the ids of the runs that were stored already. An id that is taken by other content
    /// is an error.
    pub fn add_runs(&self, runs: Vec<Incoming>, progress: &Progress) -> Result<Vec<String>> {
        self.store.write(|transaction| {
            let snapshot = transaction.before();
            let (mut new, mut unchanged, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
            for incoming in runs {
                let id = incoming.run.id().to_owned();
                let stored = snapshot.run(&id)?.map(|run| run.content_digest());
                match seen.insert(id.clone(), incoming.content_digest).or(stored) {
                    None => new.push(incoming),
                    Some(digest) if digest == incoming.content_digest => unchanged.extend(stored.map(|_| id)),
                    Some(_) => {
                        return Err(Error::new(format!(
                            "there is already a run `{id}` with other results, or another branch or commit"
                        ))
                        .hint(
                            "Runs never change. Give this one another id with --run-id. Nothing was stored.",
                        ));
                    }
                }
            }
            self.add_with_gates(transaction, &snapshot, &mut new, progress)?;
            Ok(unchanged)
        })
    }

    pub(super) fn add_with_gates(
        &self,
        transaction: &mut Transaction,
        snapshot: &Snapshot,
        runs: &mut [Incoming],
        progress: &Progress,
    ) -> Result<()> {
        let gates = self.judge_new_runs(snapshot, runs.iter_mut().map(|incoming| &mut incoming.run))?;
        let with_gates = runs.iter().map(|Incoming { run, texts, content_digest }| NewRun {
            run,
            texts: &**texts,
            content_digest: *content_digest,
            gate: gates.get(run.id()).cloned(),
        });
        transaction.add_runs(&with_gates.collect::<Vec<_>>(), progress)
    }
}
