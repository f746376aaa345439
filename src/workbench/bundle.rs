//! A bundle is one file with a run and its baseline, for a colleague who shares no bucket.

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
    model::{Attempt, AttemptText, RunMeta, TextSource},
    store::{
        RunReader,
        sharing::{self, Label, Parcel},
    },
};

pub const ENDING: &str = "flipside";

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
        let parcel = Parcel::of_runs(&env::temp_dir(), runs, progress)?;
        sharing::pack(out, path, &parcel.segments()?, Label { compared, ..Label::default() })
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
    Ok(Reading { format: "bundle", runs, texts, rows: rows as usize, mapping: Vec::new(), notes: Vec::new() })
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
