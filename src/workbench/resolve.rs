//! Turns what a user typed for a run (an id, a prefix, `latest` or a file) into that run.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use itertools::Itertools;
use rayon::prelude::*;

use super::{
    Workbench,
    baseline::Unstored,
    files::{FileRuns, FileSpec},
    folders::OnFault,
    import::Incoming,
    loaded::no_such_run,
};
use crate::{
    Error, Progress, Result,
    analysis::cases::ScoredRun,
    import::{Keep, ReadOptions},
    locked,
    runner::ci::CiJob,
    store::{Scope, Snapshot, StoredRun},
};

/// The name of an app's newest run.
pub const LATEST: &str = "latest";

/// What narrows the meaning of a run's name.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub app: Option<String>,
    pub reading: ReadOptions,
    /// Where a file that names no commit comes from.
    pub job: CiJob,
}

#[derive(Debug, Clone, Default)]
pub struct Resolved {
    /// One for each name, in order.
    pub runs: Vec<Arc<ScoredRun>>,
    pub notes: Vec<String>,
}

impl Workbench {
    /// With [`Keep::Text`], files' runs join this process's view of the store, and every operation
    /// works on them. With [`Keep::Facts`] they serve for reports and gates alone. Of two names, the
    /// first is the baseline.
    pub fn resolve(
        &self,
        names: &[&str],
        selection: &Selection,
        keep: Keep,
        progress: &Progress,
    ) -> Result<Resolved> {
        let specs: Vec<_> = names.iter().map(|name| FileSpec::existing(name)).collect();
        let find = |(name, spec): (&&str, &Option<FileSpec>)| {
            spec.is_none().then(|| self.find(name, selection.app.as_deref())).transpose()
        };
        let stored: Vec<_> = names.par_iter().zip(&specs).map(find).collect::<Result<_>>()?;

        // A file that is compared with a stored run belongs to that run's app.
        let app = selection
            .app
            .clone()
            .or_else(|| stored.iter().flatten().map(|run| run.meta().app.clone()).next());
        let paths: Vec<&Path> = specs.iter().flatten().map(|spec| &*spec.path).unique().collect();
        let mut files = self.read_files(&paths, &Selection { app, ..selection.clone() }, keep, progress)?;
        self.make_ids_unique(&mut files);

        let mut ids = Vec::new();
        for (spec, stored) in specs.iter().zip(&stored) {
            ids.extend(stored.iter().map(|run| run.id().to_owned()));
            if let Some(spec) = spec
                && let Some(file) = files.iter_mut().find(|file| file.path == spec.path)
            {
                let picked = file.pick(spec.name.as_deref())?;
                let meta = &mut file.runs[picked].run.meta;
                meta.baseline_run_id = ids.first().cloned().or(meta.baseline_run_id.take());
                ids.push(meta.run_id.clone());
            }
        }
        // A lone name needs a default baseline, which takes git and the verdicts of its file's other runs.
        let is_alone = names.len() == 1;
        if let ([file], true) = (&mut files[..], is_alone)
            && let [only] = &mut file.runs[..]
        {
            only.run.meta.commit = only.run.meta.commit.take().or(selection.job.commit.clone());
        }
        let read = self.adopt(files, keep, is_alone, &selection.job, progress)?;
        let all = || stored.iter().flatten().chain(&read.runs);
        Ok(Resolved {
            runs: ids.iter().filter_map(|id| all().find(|run| run.id() == id)).cloned().collect(),
            notes: read.notes,
        })
    }

    /// Brings every run of these files and folders into view, without storing anything in the workspace.
    pub fn browse(&self, paths: &[&Path], selection: &Selection, progress: &Progress) -> Result<Resolved> {
        let (mut files, notes) = self.read_files_and_folders(paths, selection, OnFault::Note, progress)?;
        self.make_ids_unique(&mut files);
        let read = self.adopt(files, Keep::Text, true, &selection.job, progress)?;
        Ok(Resolved { notes: [notes, read.notes].concat(), ..read })
    }

    fn make_ids_unique(&self, files: &mut [FileRuns]) {
        let (snapshot, mut taken) = (self.store.snapshot().ok(), HashSet::new());
        let is_stored = |id: &str| snapshot.as_ref().is_some_and(|snapshot| snapshot.has_run(id));
        for meta in files.iter_mut().flat_map(|file| &mut file.runs).map(|named| &mut named.run.meta) {
            let others = (2..).map(|number| format!("{}~{number}", meta.run_id));
            let free = std::iter::once(meta.run_id.clone())
                .chain(others)
                .find(|id| !is_stored(id) && taken.insert(id.clone()));
            meta.run_id = free.unwrap_or_default();
        }
    }

    fn adopt(
        &self,
        mut files: Vec<FileRuns>,
        keep: Keep,
        may_search: bool,
        job: &CiJob,
        progress: &Progress,
    ) -> Result<Resolved> {
        let mut metas =
            files.iter_mut().flat_map(|file| &mut file.runs).map(|named| &mut named.run.meta).collect_vec();
        metas.iter_mut().for_each(|meta| meta.provenance.is_file = true);
        self.place_in_project(metas, job, may_search)?;
        let notes = files.iter_mut().flat_map(|file| file.notes.drain(..)).collect();
        let runs = files
            .into_par_iter()
            .flat_map(|file| file.runs.into_par_iter().map(move |named| (named.run, file.texts.clone())));
        let mut incoming: Vec<_> = runs
            .map(|(run, texts)| Incoming { run: Arc::new(ScoredRun::new(run)), texts, content_digest: 0 })
            .collect();
        if keep == Keep::Facts {
            let mut gates = HashMap::new();
            if may_search && incoming.len() > 1 {
                gates = self
                    .judge_new_runs(&self.store.snapshot()?, incoming.iter_mut().map(|one| &mut one.run))?;
            }
            let unstored = |one: &Incoming| {
                Unstored::new(one.run.clone(), gates.remove(one.run.id()).map(|gate| gate.brief))
            };
            locked(&self.unstored).extend(incoming.iter().map(unstored));
        } else if !incoming.is_empty() {
            let snapshot = self.store.snapshot()?;
            self.store.write_scratch(|transaction| {
                self.add_with_gates(transaction, &snapshot, &mut incoming, progress)
            })?;
        }
        let runs = incoming.into_iter().map(|incoming| incoming.run).collect();
        Ok(Resolved { runs, notes })
    }

    /// A stored run, by its id, the start of its id, or `latest`.
    pub fn find(&self, name: &str, app: Option<&str>) -> Result<Arc<ScoredRun>> {
        let snapshot = self.store.snapshot()?;
        let stored = match snapshot.run(name)? {
            Some(run) => run,
            None if let Some(run) = self.find_unfinished(&snapshot, name, app)? => return Ok(run),
            None if name == LATEST => {
                let app = self.app(app)?;
                snapshot.runs(Scope::app(&app)).next().ok_or_else(|| self.empty_workspace())??
            }
            None => by_prefix(&snapshot, name, app)?,
        };
        self.loaded.load(&stored)
    }
}

fn by_prefix(snapshot: &Snapshot, prefix: &str, app: Option<&str>) -> Result<StoredRun> {
    let scope = Scope { app: app.map(Into::into), ..Scope::default() };
    let ids = snapshot.run_ids_within(&scope, prefix);
    match ids[..] {
        [id] => snapshot.run(id)?.ok_or_else(|| no_such_run(id)),
        [] => Err(no_such_run(prefix)),
        _ => Err(Error::new(format!("`{prefix}` begins {} run ids", ids.len()))
            .hint(format!("Type more of it, as in {}.", ids.iter().rev().take(4).join(", ")))),
    }
}
