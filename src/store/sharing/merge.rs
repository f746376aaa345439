//! Adds to a workspace what parcels hold and it lacks.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Parcel;
use crate::{
    Progress, Result,
    store::{RunReader, StoredRun, Transaction, tables},
};

#[derive(Debug, Default)]
pub struct Merged {
    pub runs: usize,
    pub records: usize,
    pub clashes: Vec<Clash>,
}

/// A run of this workspace whose id another workspace gave to other results.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Clash {
    pub run_id: String,
    /// Of the run that is kept here.
    pub content_digest: u64,
}

impl Transaction {
    pub fn merge(&mut self, parcels: &[&Parcel]) -> Result<Merged> {
        let runs = parcels.iter().map(|parcel| parcel.runs()).flatten_ok().try_collect()?;
        let mut merged = self.merge_runs(runs)?;
        for parcel in parcels {
            for segment in parcel.segments()? {
                if let Some(table) = tables::named(&segment.family) {
                    merged.records += (table.append_from)(self, &segment)?;
                }
            }
        }
        Ok(merged)
    }

    fn merge_runs(&mut self, mut runs: Vec<StoredRun>) -> Result<Merged> {
        let (before, progress) = (self.before(), Progress::default());
        let (mut merged, mut taken, mut superseded) = (Merged::default(), HashMap::new(), BTreeSet::new());
        runs.sort_by_key(|run| run.meta().created_at);
        for run in runs {
            let id = run.meta().run_id.clone();
            match taken.get(&id).cloned().or(before.run(&id)?) {
                None => merged.runs += 1,
                Some(ours) => match choose(&ours, &run)? {
                    Choice::Theirs => _ = superseded.insert(id.clone()),
                    Choice::Ours => continue,
                    Choice::Clash => {
                        merged.clashes.push(Clash { run_id: id, content_digest: ours.content_digest() });
                        continue;
                    }
                },
            }
            taken.insert(id, run);
        }
        if !superseded.is_empty() {
            self.drop_runs(&superseded, &progress)?;
        }
        let readers = taken.into_par_iter().map(|(_, run)| RunReader::open(run));
        self.copy_runs(&readers.collect::<Result<Vec<_>>>()?, &progress)?;
        Ok(merged)
    }
}

enum Choice {
    Ours,
    Theirs,
    Clash,
}

/// Between two runs of one id. Theirs has been cleared of all that the purges in force reach.
fn choose(ours: &StoredRun, theirs: &StoredRun) -> Result<Choice> {
    if ours.content_digest() == theirs.content_digest() {
        // Two people imported one file that states no time. The first import dates it for all.
        let is_ours_first = ours.meta().created_at <= theirs.meta().created_at;
        return Ok(if is_ours_first { Choice::Ours } else { Choice::Theirs });
    }
    let (a, b) = (ours.figures(), theirs.figures());
    if ours.meta().created_at != theirs.meta().created_at
        || (a.cases, a.passed, &a.criteria) != (b.cases, b.passed, &b.criteria)
    {
        return Ok(Choice::Clash);
    }
    // One run may have lost text to a purge that was withdrawn, or to another release's way of purging.
    let is_redacted = |run: &StoredRun| RunReader::open(run.clone())?.is_redacted();
    if is_redacted(ours)? {
        return Ok(Choice::Theirs);
    }
    Ok(if is_redacted(theirs)? { Choice::Ours } else { Choice::Clash })
}
