//! How data travels between workspaces. Compaction is local, so files cannot be compared; each run
//! and each record has a key that is the same everywhere, and workspaces merge by taking the union.

mod ledger;
mod merge;
mod parcel;

use std::sync::Arc;

pub use ledger::{Ledger, SyncLock};
pub use merge::{Clash, Merged};
pub use parcel::{Label, Parcel, pack};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Segment, Snapshot, StoredRun, records,
    runs::{self, RUNS},
    tables,
};
use crate::Result;

fn run_key(run: &StoredRun) -> u64 {
    let meta = run.meta();
    xxh3_64(format!("{} {} {}", run.content_digest(), meta.created_at.micros(), meta.run_id).as_bytes())
}

/// Summaries stay at home, since each workspace works out its own.
fn is_shared(family: &str) -> bool {
    family == RUNS || tables::named(family).is_some()
}

/// Whether a family is history, which ages, rather than something that later work rests on.
pub fn is_history(family: &str) -> bool {
    family == RUNS || tables::named(family).is_some_and(|table| table.expires)
}

pub fn holds_runs(family: &str) -> bool {
    family == RUNS
}

/// One for each run or record of the segment.
pub fn keys(segment: &Arc<Segment>) -> Result<Vec<u64>> {
    if segment.family == RUNS {
        return Ok(runs::runs_in(segment)?.map(|run| run_key(&run)).collect());
    }
    let mut keys = Vec::new();
    records::row_keys(segment, |some| keys.extend(some))?;
    Ok(keys)
}

/// The keys of the runs with these ids.
pub fn keys_of_runs<'a>(snapshot: &Snapshot, run_ids: impl Iterator<Item = &'a str>) -> Result<Vec<u64>> {
    run_ids.filter_map(|id| snapshot.run(id).transpose()).map(|run| Ok(run_key(&run?))).collect()
}

impl Snapshot {
    /// The workspace's segments that other workspaces can use.
    pub fn shared_segments(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.workspace.live.iter().filter(|segment| is_shared(&segment.family))
    }
}
