//! Gathers the attempts that any reader drafts, and settles what only the whole file can tell:
//! runs, ids, repeats and pass marks.

mod cases;
mod draft;
mod marks;
mod runs;
mod spool;

use std::sync::Arc;

pub use draft::{Batch, Draft, RunKey};
use itertools::Itertools;

use self::{draft::Entry, runs::Groups, spool::Spool};
use super::{
    FileRun, Keep, ReadOptions, Reading, RunFields, SavedMapping,
    source::{Block, Job, Record, Unit, drive},
};
use crate::{
    Error, Progress, Result,
    model::{Attempt, Name, NameSet},
};

pub struct Assembler<'a> {
    pub options: ReadOptions,
    saved: &'a SavedMapping,
    pub progress: &'a Progress,
    spool: Option<Spool>,
    groups: Groups,
    unit: Unit,
    rows: usize,
    /// Every case is scored on the same criteria, as under an Inspect task or in a wide sheet.
    pub uniform_criteria: bool,
    /// The format names its criteria, so `--criteria` picks among them and not among columns.
    pub names_its_criteria: bool,
    /// The criteria of a run in which no attempt was scored.
    pub declared_criteria: Vec<Name>,
    /// Numbers that give no verdict even if they are only ever 0 or 1.
    pub side_measures: NameSet,
    /// Columns that could be verdicts, to suggest when nothing decides.
    pub candidates: Vec<String>,
    pub mapping: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> Assembler<'a> {
    pub fn new(
        options: ReadOptions,
        saved: &'a SavedMapping,
        keep: Keep,
        progress: &'a Progress,
    ) -> Result<Self> {
        Ok(Self {
            options,
            saved,
            progress,
            spool: (keep == Keep::Text).then(Spool::new).transpose()?,
            groups: Groups::default(),
            unit: Unit::Item,
            rows: 0,
            uniform_criteria: false,
            names_its_criteria: false,
            declared_criteria: Vec::new(),
            side_measures: NameSet::default(),
            candidates: Vec::new(),
            mapping: Vec::new(),
            notes: Vec::new(),
        })
    }

    /// Lets `convert` draft the attempts of each block, on every core.
    pub fn read_blocks(
        &mut self,
        jobs: impl Iterator<Item = Result<Job>> + Send,
        convert: impl Fn(&Block, &mut Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        let file = self.spool.as_ref().map(Spool::file);
        let work = |block: Block| {
            let mut batch = Batch::new(file.is_some(), &block);
            convert(&block, &mut batch)?;
            let offset = file.as_ref().map_or(Ok(0), |file| file.append(&std::mem::take(&mut batch.text)))?;
            Ok((batch, offset, block.len(), block.unit()))
        };
        drive(jobs, self.progress, work, |(batch, offset, rows, unit)| {
            self.rows += rows;
            self.unit = unit;
            for (run, mut entry, stored) in batch.drafts {
                if let Some(spool) = &mut self.spool {
                    entry.attempt.row = spool.register(offset, stored);
                }
                self.groups.add(run, entry);
            }
            Ok(())
        })
    }

    pub fn read_records(
        &mut self,
        jobs: impl Iterator<Item = Result<Job>> + Send,
        convert: impl Fn(Record<'_>, &mut Batch) -> Result<()> + Sync,
    ) -> Result<()> {
        self.read_blocks(jobs, |block, batch| {
            block
                .records()
                .try_for_each(|record| convert(record, batch).map_err(|error| error.at(record.place())))
        })
    }

    /// Of each score read so far.
    pub fn criteria(&self) -> impl Iterator<Item = Name> {
        self.groups.entries().flat_map(|entry| &entry.attempt.scores).map(|score| score.criterion)
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// For a format whose header describes its runs. The header wins over the rows.
    pub fn finish_as(self, format: &'static str, header: &RunFields) -> Result<Reading> {
        let mut reading = self.finish(format)?;
        for FileRun { fields, .. } in &mut reading.runs {
            let header = header.clone();
            *fields = RunFields {
                created_at: header.created_at.or(fields.created_at),
                model: header.model.or(fields.model.take()),
                prompt_version: header.prompt_version.or(fields.prompt_version.take()),
                ..header
            };
        }
        Ok(reading)
    }

    pub fn finish(mut self, format: &'static str) -> Result<Reading> {
        let mut runs = Vec::new();
        let mut unnumbered = 0;
        for (name, fields, entries) in
            std::mem::take(&mut self.groups).into_runs(self.unit, &mut self.notes)?
        {
            self.progress.check()?;
            let (attempts, repeats) = cases::settle(entries, self.unit, self.spool.as_mut())?;
            unnumbered += repeats;
            runs.push(FileRun { name, fields, attempts });
        }
        if runs.is_empty() {
            return Err(Error::new("the file holds no results").hint("Check the step that writes it."));
        }
        if unnumbered > 0 {
            let (rows, are) =
                if unnumbered == 1 { ("row repeats", "it is") } else { ("rows repeat", "they are") };
            self.notes.push(format!(
                "{unnumbered} {rows} the id of an earlier case and no column numbers the repeats, so {are} read as further attempts at it."
            ));
        }
        marks::settle(&mut runs, &mut self)?;
        for run in &mut runs {
            marks::fail_known_criteria(&mut run.attempts, &mut self);
        }
        Ok(Reading {
            format,
            runs,
            texts: self.spool.map_or_else(|| Arc::new(Vec::new()) as _, |spool| Arc::new(spool) as _),
            rows: self.rows,
            mapping: self.mapping,
            notes: self.notes.into_iter().unique().collect(),
        })
    }
}

fn attempts_of(runs: &[FileRun]) -> impl Iterator<Item = &Attempt> {
    runs.iter().flat_map(|run| &run.attempts)
}

type Entries = Vec<Entry>;
