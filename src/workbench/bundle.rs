//! A bundle is one file with a run, its baseline and their golden sets, for a colleague who shares no bucket.

use std::{
    env,
    fs::File,
    io::{Seek, Write},
    path::Path,
    sync::Arc,
};

use itertools::Itertools;

use super::{Workbench, compare::Comparison, loaded::stored};
use crate::{
    Progress, Result,
    error::OrCannot,
    import::{FileRun, Reading, RunFields},
    model::{Attempt, AttemptText, GoldenSet, GoldenVersion, RunMeta, TextSource},
    store::{
        RunReader,
        sharing::{self, Label, Parcel},
    },
};

pub const ENDING: &str = "flipside";
/// The source of a run that was read from one.
pub(super) const FORMAT: &str = "bundle";

impl Workbench {
    /// `path` is what errors call `out`.
    pub fn bundle(
        &self,
        comparison: &Comparison,
        out: impl Write + Seek,
        path: &Path,
        progress: &Progress,
    ) -> Result<()> {
        let snapshot = self.store.snapshot()?;
        let runs = [&comparison.candidate].into_iter().chain(&comparison.baseline);
        let compared = runs.map(|run| run.id().to_owned()).unique().collect_vec();
        let runs = compared.iter().map(|id| stored(&snapshot, id)).try_collect()?;
        let parcel = Parcel::of_runs(&env::temp_dir(), runs, Some(&snapshot), progress)?;
        sharing::pack(out, path, &parcel.segments()?, Label { compared, ..Label::default() })
    }

    /// Brings a bundle's golden set versions into this process's view. They lose their numbers, so that
    /// another's file never changes which version is the latest here.
    pub(super) fn show_bundled_cases(&self, path: &Path) -> Result<()> {
        let (snapshot, file) = (self.store.snapshot()?, File::open(path).or_cannot("read", path)?);
        for GoldenSet { version, mut cases } in Parcel::golden_sets(&env::temp_dir(), file)? {
            let known = snapshot.golden_versions(&version.app)?;
            if known.iter().all(|known| known.dataset_version != version.dataset_version) {
                let purged = snapshot.purged()?;
                cases.retain(|case| !purged.has_case(&version.app, case));
                let version = GoldenVersion { number: 0, parents: Vec::new(), ..version };
                self.store.write_scratch(|transaction| transaction.add_golden_version(version, &cases))?;
            }
        }
        Ok(())
    }

    /// Stores the versions that came into view with these runs.
    pub(super) fn keep_bundled_cases(&self, run_ids: &[String]) -> Result<()> {
        let snapshot = self.store.snapshot()?;
        let runs: Vec<_> = run_ids.iter().map(|id| stored(&snapshot, id)).try_collect()?;
        for meta in runs.iter().map(|run| run.meta()).filter(|meta| meta.source == FORMAT) {
            if let Some(version) = &meta.dataset_version {
                self.store
                    .write(|transaction| transaction.copy_golden_version(&snapshot, &meta.app, version))?;
            }
        }
        Ok(())
    }
}

/// For a bundle, its run and then its baseline, each as `FILE#NAME`. Anything else names itself.
pub fn names_in(name: &str) -> (String, Option<String>) {
    let compared = Label::of_file(Path::new(name)).unwrap_or_default().compared;
    let mut names = compared.into_iter().map(|id| format!("{name}#{id}"));
    (names.next().unwrap_or(name.into()), names.next())
}

/// `None` for any other file.
pub(super) fn read(path: &Path) -> Option<Result<Reading>> {
    let is_named_so = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(ENDING));
    (is_named_so || Label::of_file(path).is_some())
        .then(|| read_bundle(path).map_err(|error| error.at(path.display())))
}

fn read_bundle(path: &Path) -> Result<Reading> {
    let parcel = Parcel::unpack(&env::temp_dir(), File::open(path).or_cannot("read", path)?)?;
    let (mut texts, mut runs, mut rows) = (Vec::new(), Vec::new(), 0);
    for run in parcel.runs()? {
        let reader = RunReader::open(run)?;
        let attempts = reader.run.run.attempts().iter();
        let attempts =
            attempts.map(|attempt| Attempt { row: rows + attempt.row, ..attempt.clone() }).collect_vec();
        let (meta, first_row) = (reader.run.meta().clone(), rows);
        rows += attempts.len() as u32;
        runs.push(FileRun { name: Some(meta.run_id.clone()), fields: fields_of(meta), attempts });
        texts.push((first_row, reader));
    }
    let texts = Arc::new(Texts { runs: texts, _files: parcel });
    Ok(Reading { format: FORMAT, runs, texts, rows: rows as usize, mapping: Vec::new(), notes: Vec::new() })
}

fn fields_of(meta: RunMeta) -> RunFields {
    RunFields {
        run_id: Some(meta.run_id),
        app: Some(meta.app),
        status: meta.status,
        mode: meta.mode,
        created_at: Some(meta.created_at),
        prompt_version: meta.prompt_version,
        model: meta.model,
        commit: meta.commit,
        branch: meta.branch,
        dataset_version: meta.dataset_version,
        baseline_run_id: meta.baseline_run_id,
        details: meta.details,
        provenance: meta.provenance,
    }
}

struct Texts {
    /// Each with its first row.
    runs: Vec<(u32, RunReader)>,
    _files: Parcel,
}

impl TextSource for Texts {
    fn text(&self, row: u32) -> Result<AttemptText> {
        let run = self.runs.iter().rfind(|(first, _)| *first <= row);
        run.map_or_else(|| Ok(AttemptText::default()), |(first, reader)| reader.text(row - first))
    }
}
