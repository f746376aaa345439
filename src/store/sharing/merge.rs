//! Adds to a workspace what parcels hold and it lacks.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Parcel;
use crate::{
    Progress, Result,
    store::{
        RunReader, StoredRun, Transaction,
        tables::{self, Purge},
    },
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
        let (mut merged, mut taken, mut superseded) = (Merged::default(), HashMap::new(), Purge::default());
        runs.sort_by_key(|run| run.meta().created_at);
        for run in runs {
            let id = run.meta().run_id.clone();
            match taken.get(&id).cloned().or(before.run(&id)?) {
                Some(ours) if ours.content_digest() != run.content_digest() => {
                    merged.clashes.push(Clash { run_id: id, content_digest: ours.content_digest() });
                    continue;
                }
                Some(ours) if ours.meta().created_at <= run.meta().created_at => continue,
                // Two people imported one file that states no time. The first import dates it for all.
                Some(_) => superseded.run_ids.push(id.clone()),
                None => merged.runs += 1,
            }
            taken.insert(id, run);
        }
        if !superseded.run_ids.is_empty() {
            self.cut(&superseded, &progress)?;
        }
        let readers = taken.into_par_iter().map(|(_, run)| RunReader::open(run));
        self.copy_runs(&readers.collect::<Result<Vec<_>>>()?, &progress)?;
        Ok(merged)
    }
}
