//! Merges an app's small segments of like size, so that a year is hundreds of files and not
//! hundreds of thousands. A row is rewritten about three times in its life.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Shelf, Transaction,
    commit::{Contents, Segment},
    parquet_read::{self, Columns, Rows},
    parquet_write::Sharing,
};
use crate::{Error, Result};

/// How many segments of one tier are merged, and how much heavier each tier is than the last.
const FAN_IN: usize = 8;
const LIGHTEST_TIER: usize = 32 << 10;

/// A segment of this weight is never merged again, which bounds the pause that a merge can cause.
pub const FULL_WEIGHT: usize = 32 << 20;

/// Returns what went wrong. A segment or a merge that fails is left out, so the others still go on.
/// The caller holds the writers' lock.
pub fn compact(shelf: &Shelf) -> Vec<Error> {
    let (mut faults, mut left_out) = (Vec::new(), Vec::new());
    loop {
        let catalog = match shelf.current() {
            Ok(catalog) => catalog,
            Err(fault) => return [faults, vec![fault]].concat(),
        };
        let candidates = catalog.live.iter().filter(|segment| !left_out.contains(&segment.id));
        let Some(group) = next_merge(candidates) else { return faults };
        let damage =
            group.iter().find_map(|segment| Some((segment, parquet_read::verify_all(segment).err()?)));
        if let Some((segment, fault)) = damage {
            left_out.push(segment.id.clone());
            faults.push(fault);
        } else if let Err(fault) = Transaction::run(shelf, |transaction| merge(transaction, &group)) {
            left_out.extend(group.iter().map(|segment| segment.id.clone()));
            faults.push(fault);
        }
    }
}

fn next_merge<'a>(segments: impl Iterator<Item = &'a Arc<Segment>>) -> Option<Vec<&'a Segment>> {
    let mut tiers = BTreeMap::<_, Vec<&Segment>>::new();
    for segment in segments.filter(|segment| segment.weight() < FULL_WEIGHT) {
        let tier = (segment.weight() / LIGHTEST_TIER).max(1).ilog(FAN_IN);
        tiers.entry((tier, &segment.app, &segment.family)).or_default().push(segment);
    }
    tiers.into_values().find_map(|group| Some(group.get(..FAN_IN)?.to_vec()))
}

fn merge(transaction: &mut Transaction, group: &[&Segment]) -> Result<()> {
    let mut writer = transaction.begin_segment(&group[0].app, &group[0].family, Sharing::AcrossRuns)?;
    for segment in group {
        for file in &segment.files {
            parquet_read::scan(segment, &file.table, Columns::All, Rows::All, |batch| {
                writer.write(&[(&file.table, batch)])
            })?;
        }
        transaction.replace(segment);
    }
    let contents = group.iter().map(|segment| segment.contents.clone()).reduce(Contents::merge);
    transaction.add(writer, contents.unwrap_or_default())
}
