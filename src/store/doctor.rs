//! Verifies every file of a workspace, and rebuilds whatever the others still imply.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;
use serde::Serialize;

use super::{
    Scope, Segment, Store, Transaction, catalog,
    commit::{Commit, DataFile, read_sealed, seal},
    folder::{self, Folder},
    online, parquet_read,
    runs::{self, RUNS},
    sweep, tables,
};
use crate::{Progress, Result, error::OrCannot};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Checkup {
    pub files: usize,
    pub runs: usize,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub file: PathBuf,
    pub remedy: Remedy,
    pub lost_runs: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Nothing was lost.
    Rebuilt,
    /// What was whole is kept, and the file is now in the workspace's `damaged` folder.
    SetAside,
    None,
}

impl Checkup {
    pub fn is_healthy(&self) -> bool {
        self.findings.iter().all(|finding| finding.remedy != Remedy::None)
    }

    fn found(&mut self, file: PathBuf, remedy: Remedy, lost_runs: Vec<String>) {
        self.findings.push(Finding { file, remedy, lost_runs });
    }
}

impl Store {
    /// A healthy workspace is only read. Data that cannot be rebuilt is given up only with `set_aside`.
    pub fn doctor(&self, set_aside: bool, progress: &Progress) -> Result<Checkup> {
        let (folder, mut checkup) = (&self.workspace.folder, Checkup::default());
        if folder.hold_for_reading()?.is_none() {
            return Ok(checkup);
        }
        // Records come first, since they decide which files should be there.
        let catalog = self.workspace.current()?;
        if !catalog.damage.is_empty() || !bad_records(folder, &catalog)?.is_empty() {
            self.rebuild_records(&mut checkup, set_aside, progress)?;
        }
        let (hold, catalog) = (folder.hold_for_reading()?, self.workspace.current()?);
        let files: Vec<_> = catalog
            .live
            .iter()
            .flat_map(|segment| segment.files.iter().map(move |file| (segment, file)))
            .collect();
        progress.begin("Verifying", files.iter().map(|(_, file)| file.weight as u64).sum());
        let is_damaged = |(segment, file): &&(&Arc<Segment>, &DataFile)| {
            progress.advance(file.weight as u64).is_ok() && parquet_read::verify(segment, file).is_err()
        };
        let damaged: Vec<_> = files.par_iter().filter(is_damaged).collect();
        progress.check()?;
        let has_bad_checkpoint =
            folder.checkpoint().exists() && read_sealed::<Vec<Commit>>(&folder.checkpoint()).is_err();
        let has_leftovers =
            catalog.commits.values().flat_map(|commit| &commit.adds).count() > catalog.live.len();
        drop(hold);

        if has_bad_checkpoint {
            checkup.found(folder.checkpoint(), Remedy::Rebuilt, Vec::new());
        }
        for of_segment in damaged.chunk_by(|a, b| a.0.id == b.0.id) {
            let paths: Vec<_> = of_segment.iter().map(|(segment, file)| segment.path(&file.table)).collect();
            let _writer = folder.lock_for_writing()?;
            let (remedy, lost) = Transaction::run(&self.workspace, |transaction| {
                rebuild_segment(transaction, of_segment[0].0, set_aside, progress)
            })?;
            paths.into_iter().for_each(|path| checkup.found(path, remedy, lost.clone()));
        }
        if has_leftovers || !checkup.findings.is_empty() {
            self.finish_removal(progress)?;
        }
        for path in self.damaged_journals() {
            if set_aside {
                keep_aside(folder, &path).and_then(|()| folder::remove(&path))?;
            }
            checkup.found(path, remedy(false, set_aside), Vec::new());
        }
        let live = self.workspace.current()?.live.clone();
        checkup.files = live.iter().map(|segment| segment.files.len()).sum();
        checkup.runs = live.iter().map(|segment| segment.contents.keys().count()).sum();
        Ok(checkup)
    }

    /// A record comes back from its copy, or else from the files that it named.
    fn rebuild_records(&self, checkup: &mut Checkup, set_aside: bool, progress: &Progress) -> Result<()> {
        let folder = &self.workspace.folder;
        let _writer = folder.lock_for_writing()?;
        let (catalog, mut unreadable) = (self.workspace.current()?, Vec::new());
        for id in bad_records(folder, &catalog)? {
            match catalog.commits.get(&id) {
                Some(copy) => {
                    folder.publish(&folder.root().join("record.new"), &folder.record(&id), &seal(copy)?)?
                }
                None => unreadable.push(folder.record(&id)),
            }
            checkup.found(folder.record(&id), Remedy::Rebuilt, Vec::new());
        }
        sweep::remove_abandoned(folder)?;
        for (id, tables) in unclaimed_segments(folder, &*self.workspace.current()?)? {
            let segment = Arc::new(parquet_read::describe(folder, id, &tables));
            let is_whole =
                Transaction::run(&self.workspace, |transaction| adopt(transaction, &segment, progress))?;
            for path in tables.iter().map(|table| segment.path(table)) {
                match (is_whole, set_aside) {
                    (true, _) => folder::remove(&path)?,
                    (false, true) => keep_aside(folder, &path).and_then(|()| folder::remove(&path))?,
                    (false, false) => {}
                }
                checkup.found(path, remedy(is_whole, set_aside), Vec::new());
            }
        }
        unreadable.iter().try_for_each(|path| keep_aside(folder, path).and_then(|()| folder::remove(path)))
    }
}

fn remedy(is_whole: bool, set_aside: bool) -> Remedy {
    match (is_whole, set_aside) {
        (true, _) => Remedy::Rebuilt,
        (false, true) => Remedy::SetAside,
        (false, false) => Remedy::None,
    }
}

/// With those that are gone, for which a copy stands in.
fn bad_records(folder: &Folder, catalog: &catalog::Catalog) -> Result<BTreeSet<String>> {
    let ids = catalog::record_ids(folder)?.into_iter().chain(catalog.commits.keys().cloned());
    let mut ids: BTreeSet<_> = ids.collect();
    ids.retain(|id| catalog::read_record(folder, id).is_err());
    Ok(ids)
}

/// The tables of each segment that is on disk and in no record.
fn unclaimed_segments(folder: &Folder, catalog: &catalog::Catalog) -> Result<BTreeMap<String, Vec<String>>> {
    let added = catalog.commits.values().flat_map(|commit| &commit.adds).map(|segment| &*segment.id);
    let claimed: HashSet<_> = added.chain(catalog.replaced()).collect();
    let mut segments = BTreeMap::<String, Vec<String>>::new();
    for name in folder::list(&folder.data())? {
        if let Some((_, id, table)) =
            catalog::data_file_parts(&name).filter(|(_, id, _)| !claimed.contains(id))
        {
            segments.entry(id.into()).or_default().push(table.into());
        }
    }
    Ok(segments)
}

/// Stores again whatever an unclaimed segment holds that the workspace lacks. True if all of it was readable.
fn adopt(transaction: &mut Transaction, segment: &Arc<Segment>, progress: &Progress) -> Result<bool> {
    if let Some(table) = tables::RECORDS.iter().find(|table| segment.file(table.name).is_ok()) {
        return Ok((table.append_from)(transaction, segment).is_ok());
    }
    if segment.files.iter().all(|file| online::is_summary(&file.table)) {
        return Ok(true);
    }
    let (mut readers, before) = (runs::salvage(segment), transaction.before());
    let rows: usize = readers.iter().map(|reader| reader.run.run.attempts().len()).sum();
    // The lost record may have replaced a segment, which then counts again although its files are gone.
    let is_saved = |id: &str| readers.iter().any(|reader| reader.run.id() == id);
    for stale in before.segments(RUNS, &Scope::default()) {
        if stale.contents.keys().all(is_saved) && parquet_read::verify_all(stale).is_err() {
            transaction.replace(stale);
        }
    }
    readers.retain(|reader| {
        !transaction.all_so_far().any(|live| live.contents.keys().any(|id| id == reader.run.id()))
    });
    transaction.copy_runs(&readers, progress)?;
    Ok(segment.file(runs::RESULTS).is_ok_and(|file| file.rows == rows))
}

fn rebuild_segment(
    transaction: &mut Transaction,
    segment: &Arc<Segment>,
    set_aside: bool,
    progress: &Progress,
) -> Result<(Remedy, Vec<String>)> {
    if !transaction.before().all_segments().any(|live| live.id == segment.id) {
        return Ok((Remedy::Rebuilt, Vec::new()));
    }
    let readers = if segment.family == RUNS { runs::salvage(segment) } else { Vec::new() };
    let lost: Vec<String> = segment
        .contents
        .keys()
        .filter(|&id| readers.iter().all(|reader| reader.run.id() != id))
        .map(Into::into)
        .collect();
    let is_derived = segment.files.iter().all(|file| online::is_summary(&file.table));
    let remedy = remedy(is_derived || segment.family == RUNS && lost.is_empty(), set_aside);
    if let (Remedy::SetAside, Some(folder)) = (remedy, segment.home.get()) {
        let paths = segment.files.iter().map(|file| segment.path(&file.table));
        paths.filter(|path| path.exists()).try_for_each(|path| keep_aside(folder, &path))?;
    }
    if remedy != Remedy::None {
        transaction.replace(segment);
        transaction.copy_runs(&readers, progress)?;
    }
    Ok((remedy, lost))
}

fn keep_aside(folder: &Folder, path: &Path) -> Result<()> {
    let aside = folder.root().join("damaged");
    fs::create_dir_all(&aside).or_cannot("create", &aside)?;
    fs::copy(path, aside.join(path.file_name().unwrap_or_default())).map(drop).or_cannot("copy", path)
}
