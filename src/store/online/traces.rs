//! Finds traces with their scores: by id, or the newest of a kind.

use std::cmp::Reverse;

use arrow::{
    array::{AsArray, RecordBatch},
    datatypes::TimestampMicrosecondType,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, de::DeserializeOwned};

use super::select::{self, among, by_trace_key, text};
use crate::{
    Result,
    analysis::online::days::Version,
    model::{Name, OnlineScore, Outcome, ScoredTrace, Time, Trace, Verdict},
    store::{Record, Scope, Snapshot, parquet_read::Columns, records::trace_key, tables::ESCALATED},
};

const RANDOM: &str = "random";
const FAIL: &str = "FAIL";

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
struct TraceRef {
    trace_id: String,
    app: Name,
}

/// Which scored traces of the random sample to find.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TraceFilter {
    pub prompt_version: Option<Name>,
    pub model: Option<Name>,
    pub tag: Option<Name>,
    pub criterion: Option<Name>,
    /// Exactly one group of a report, in which a part that is not named must be absent.
    pub version: Option<Version>,
    /// With a criterion, those that failed it.
    pub only_failed: bool,
}

impl Snapshot {
    pub(super) fn rows_of<R: Record, T: DeserializeOwned + Send>(
        &self,
        app: Option<&str>,
        ids: &[&str],
        columns: Columns,
    ) -> Result<Vec<T>> {
        let scope = Scope { app: app.map(Into::into), ..Scope::default() };
        let segments = self.segments(R::TABLE, &scope).filter(|_| !ids.is_empty()).cloned().collect_vec();
        by_trace_key(&segments, R::TABLE, columns, among(ids.iter().map(|id| trace_key(id))))
    }

    /// With their text and scores, newest first. An id that is not stored is left out.
    pub fn traces(&self, app: Option<&str>, ids: &[&str]) -> Result<Vec<ScoredTrace>> {
        let (traces, scores) = rayon::join(
            || self.rows_of::<Trace, Trace>(app, ids, Columns::All),
            || self.rows_of::<OnlineScore, OnlineScore>(app, ids, Columns::All),
        );
        let mut scores = scores?.into_iter().into_group_map_by(|score| (score.app, score.trace_id.clone()));
        let traces =
            traces?.into_iter().into_group_map_by(|trace| (Name::from(&trace.app), trace.trace_id.clone()));
        let mut found = Vec::new();
        for (key, rows) in traces {
            let scores = scores.remove(&key).unwrap_or_default();
            found.extend(Trace::of_rows(rows).map(|trace| ScoredTrace::new(trace, scores)));
        }
        found.extend(scores.into_values().filter_map(ScoredTrace::from_scores));
        let wanted: HashSet<&str> = ids.iter().copied().collect();
        found.retain(|found| wanted.contains(&*found.trace.trace_id));
        found.sort_by(|a, b| newest_first(&a.trace, &b.trace));
        Ok(found)
    }

    /// Gives a score that says nothing of its answer's confidence the word of its stored trace.
    pub fn fill_confidence(&self, scores: &mut [OnlineScore]) -> Result<()> {
        #[derive(Deserialize)]
        struct Stance {
            trace_id: String,
            confident: bool,
            revision: Option<u64>,
        }
        let silent = scores.iter_mut().filter(|score| score.confident.is_none());
        for (app, scores) in silent.into_group_map_by(|score| score.app) {
            let ids = scores.iter().map(|score| &*score.trace_id).collect_vec();
            let stored = self.rows_of::<Trace, Stance>(
                Some(&app),
                &ids,
                Columns::Named(&["trace_id", "confident", "revision"]),
            )?;
            let in_order = stored.into_iter().sorted_by_key(|row| row.revision);
            let stored: HashMap<_, _> = in_order.map(|row| (row.trace_id, row.confident)).collect();
            scores.into_iter().for_each(|score| score.confident = stored.get(&score.trace_id).copied());
        }
        Ok(())
    }

    pub fn trace(&self, app: Option<&str>, trace_id: &str) -> Result<Option<ScoredTrace>> {
        Ok(self.traces(app, &[trace_id])?.into_iter().next())
    }

    /// The newest traces that were flagged, or that failed and are not known to have hedged. Fewer
    /// than `limit` are all of them.
    pub fn suspect_traces(&self, scope: &Scope, limit: usize) -> Result<Vec<ScoredTrace>> {
        let has_failed = |batch: &RecordBatch| {
            let confident = batch.column_by_name("confident")?.as_boolean_opt()?.iter().collect_vec();
            let (reason, verdict) = (text(batch, "sample_reason")?, text(batch, "verdict")?);
            let is_wanted =
                |&row: &usize| reason(row) != RANDOM || verdict(row) == FAIL && confident[row] != Some(false);
            Some((0..batch.num_rows()).filter(is_wanted).collect())
        };
        let find = |most| {
            let (flagged, failed) = rayon::join(
                || self.newest::<Trace>(scope, most, &["thumbs_down", "escalated", "corrected"], is_flagged),
                || {
                    self.newest::<OnlineScore>(
                        scope,
                        most,
                        &["sample_reason", "verdict", "confident"],
                        has_failed,
                    )
                },
            );
            Ok([flagged?, failed?].concat())
        };
        self.load(limit, find, |found| found.trace.is_flagged() || found.outcome() == Outcome::Fail)
    }

    /// The newest traces that were escalated. Fewer than `limit` are all of them.
    pub fn escalated_traces(&self, scope: &Scope, limit: usize) -> Result<Vec<ScoredTrace>> {
        let scope = Scope { mark: Some(ESCALATED), ..scope.clone() };
        let is_escalated = |batch: &RecordBatch| {
            let reason = text(batch, "sample_reason")?;
            Some((0..batch.num_rows()).filter(|&row| reason(row) == ESCALATED).collect())
        };
        let find = |most| {
            let traces = self.newest::<Trace>(&scope, most, &[ESCALATED], is_flagged)?;
            Ok([traces, self.newest::<OnlineScore>(&scope, most, &["sample_reason"], is_escalated)?].concat())
        };
        self.load(limit, find, |_| true)
    }

    /// The newest scored traces of the random sample.
    pub fn sampled_traces(
        &self,
        scope: &Scope,
        filter: &TraceFilter,
        limit: usize,
    ) -> Result<Vec<ScoredTrace>> {
        let version = filter.version.unwrap_or_default();
        let named = [
            ("prompt_version", filter.prompt_version.or(version.prompt_version)),
            ("model", filter.model.or(version.model)),
            ("criterion", filter.criterion),
        ];
        let mut wanted = vec![("sample_reason", RANDOM)];
        wanted.extend(filter.only_failed.then_some(("verdict", FAIL)));
        wanted.extend(named.into_iter().filter_map(|(column, value)| Some((column, value?.as_str()))));
        let probed = wanted.iter().map(|pair| pair.0).chain(filter.tag.map(|_| "tags")).collect_vec();
        let pick = |batch: &RecordBatch| {
            let mut rows = (0..batch.num_rows()).collect_vec();
            for &(column, value) in &wanted {
                let column = text(batch, column)?;
                rows.retain(|&row| column(row) == value);
            }
            if let Some(tag) = filter.tag {
                let tags = batch.column_by_name("tags")?.as_list_opt::<i32>()?;
                let (names, ends) = (tags.values().as_string_opt::<i32>()?, tags.value_offsets());
                rows.retain(|&row| (ends[row]..ends[row + 1]).any(|item| tag == names.value(item as usize)));
            }
            Some(rows)
        };
        self.load(
            limit,
            |most| self.newest::<OnlineScore>(scope, most, &probed, pick),
            |found| {
                // A row may have been replaced by a later score, so the whole trace has the last word.
                let has_failed = OnlineScore::standing(&found.scores).any(|score| {
                    score.verdict == Verdict::Fail
                        && filter.criterion.is_none_or(|name| score.criterion == Some(name))
                });
                (has_failed || !filter.only_failed)
                    && filter.version.is_none_or(|version| Version::of(&found.scores) == version)
            },
        )
    }

    /// `find` goes by single rows and `keep` by whole traces, so it may take more finds than `limit`.
    fn load(
        &self,
        limit: usize,
        find: impl Fn(usize) -> Result<Vec<(Time, TraceRef)>>,
        keep: impl Fn(&ScoredTrace) -> bool,
    ) -> Result<Vec<ScoredTrace>> {
        let (mut most, mut tried, mut kept) = (limit, HashSet::<TraceRef>::default(), Vec::new());
        loop {
            let mut found = find(most)?;
            found.sort_by(|a, b| (b.0, &a.1.trace_id).cmp(&(a.0, &b.1.trace_id)));
            let newest = found.iter().map(|(_, trace)| trace).unique().take(most).collect_vec();
            let is_all = newest.len() < most;
            let untried = newest.into_iter().filter(|&trace| tried.insert(trace.clone()));
            let by_app = untried.into_group_map_by(|trace| trace.app).into_iter().collect_vec();
            let loaded = by_app.into_par_iter().map(|(app, traces)| {
                self.traces(Some(&app), &traces.iter().map(|trace| &*trace.trace_id).collect_vec())
            });
            kept.extend(loaded.collect::<Result<Vec<_>>>()?.into_iter().flatten().filter(&keep));
            if is_all || kept.len() >= limit {
                kept.sort_by(|a, b| newest_first(&a.trace, &b.trace));
                kept.truncate(limit);
                return Ok(kept);
            }
            most = most.saturating_mul(2);
        }
    }

    /// The newest `limit` traces with a row that `pick` wants, and perhaps more. Segments that are
    /// older than all of those stay closed. `pick` sees the time first, then the `probed` columns.
    fn newest<R: Record>(
        &self,
        scope: &Scope,
        limit: usize,
        probed: &[&str],
        pick: impl Fn(&RecordBatch) -> Option<Vec<usize>>,
    ) -> Result<Vec<(Time, TraceRef)>> {
        let probed = [&["at"], probed].concat();
        let (mut found, mut oldest) = (HashMap::<TraceRef, Time>::default(), Time::MIN);
        for segment in self.segments(R::TABLE, scope).sorted_by_key(|segment| Reverse(segment.contents.last))
        {
            if segment.contents.last < oldest {
                break;
            }
            let mut times = Vec::new();
            let rows = select::rows_where(segment, R::TABLE, &probed, |batch| {
                let at = batch.column(0).as_primitive_opt::<TimestampMicrosecondType>()?.values();
                let picked = pick(batch)?.into_iter().map(|row| (row, Time::from_micros(at[row])));
                let in_time = picked.filter(|&(_, at)| at >= oldest && scope.overlaps(at, at));
                Some(in_time.inspect(|&(_, at)| times.push(at)).map(|(row, _)| row).collect())
            })?;
            let by_age = rows.into_iter().zip(times).sorted_by_key(|&(_, at)| Reverse(at)).collect_vec();
            for some in by_age.chunks(limit.max(1)) {
                if some[0].1 < oldest {
                    break;
                }
                let (rows, times): (Vec<_>, Vec<_>) = some.iter().copied().sorted().unzip();
                let traces: Vec<TraceRef> =
                    select::read(segment, R::TABLE, Columns::Named(&["trace_id", "app"]), &rows)?;
                for (trace, at) in traces.into_iter().zip(times) {
                    found.entry(trace).and_modify(|known| *known = at.max(*known)).or_insert(at);
                }
                oldest =
                    found.values().copied().sorted().rev().nth(limit.saturating_sub(1)).unwrap_or(oldest);
            }
        }
        Ok(found.into_iter().map(|(trace, at)| (at, trace)).collect())
    }
}

/// The rows with any flag set. The first column is the time.
fn is_flagged(batch: &RecordBatch) -> Option<Vec<usize>> {
    let flags: Vec<_> =
        batch.columns()[1..].iter().map(|flags| flags.as_boolean_opt()).collect::<Option<_>>()?;
    Some((0..batch.num_rows()).filter(|&row| flags.iter().any(|flags| flags.value(row))).collect())
}

fn newest_first(a: &Trace, b: &Trace) -> std::cmp::Ordering {
    (b.at, &a.trace_id).cmp(&(a.at, &b.trace_id))
}
