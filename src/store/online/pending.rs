//! Finds the traces that wait to be scored.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    daily::FACTS,
    select::{self, text},
};
use crate::{
    Result,
    model::{OnlineScore, SampleReason, Time, Trace, Verdict},
    store::{Record, Segment, Snapshot, parquet_read::Columns},
};

impl Snapshot {
    /// The ids of an app's kept traces that have no verdict yet, or only a scorer's error for some
    /// criterion. The random sample comes first, and then the newest.
    pub fn pending_traces(&self, app: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Kept {
            trace_id: String,
            at: Time,
            sample_reason: Option<SampleReason>,
        }
        let scores = self.segments_of(OnlineScore::TABLE, app);
        let traces = self.segments_of(Trace::TABLE, app);
        if traces.is_empty() {
            return Ok(Vec::new());
        }
        let (mut scored, mut with_errors) = (HashSet::default(), HashSet::<String>::default());
        for segment in &scores {
            select::rows_where(segment, OnlineScore::TABLE, &["trace_id", "verdict"], |batch| {
                let (id, verdict) = (text(batch, "trace_id")?, text(batch, "verdict")?);
                scored.extend((0..batch.num_rows()).map(|row| full_key(id(row))));
                with_errors.extend(
                    (0..batch.num_rows()).filter(|&row| verdict(row) == "ERROR").map(|row| id(row).into()),
                );
                Some(Vec::new())
            })?;
        }
        let ids = with_errors.iter().map(String::as_str).collect_vec();
        let suspects = self.rows_of::<OnlineScore, OnlineScore>(Some(app), &ids, FACTS)?;
        for (id, scores) in suspects.into_iter().into_group_map_by(|score| score.trace_id.clone()) {
            if OnlineScore::standing(&scores).any(|score| score.verdict == Verdict::Error) {
                scored.remove(&full_key(&id));
            }
        }
        let unscored = |segment: &Arc<Segment>| {
            let rows = select::rows_where(segment, Trace::TABLE, &["trace_id"], |batch| {
                let id = text(batch, "trace_id")?;
                Some((0..batch.num_rows()).filter(|&row| !scored.contains(&full_key(id(row)))).collect())
            })?;
            select::read::<Kept>(
                segment,
                Trace::TABLE,
                Columns::Named(&["trace_id", "at", "sample_reason"]),
                &rows,
            )
        };
        let kept = traces.par_iter().map(unscored).collect::<Result<Vec<_>>>()?.into_iter().flatten();
        let in_order =
            kept.filter_map(|kept| Some((kept.sample_reason?, Reverse(kept.at), kept.trace_id))).sorted();
        Ok(in_order.map(|(_, _, id)| id).unique().collect())
    }
}

fn full_key(trace_id: &str) -> u64 {
    xxh3_64(trace_id.as_bytes())
}
