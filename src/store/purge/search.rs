//! Finds all that purges reach: what they name, and what was made from it.

use std::{collections::BTreeSet, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;

use super::{
    Purged, Removal,
    purged::{Named, wording},
    rows::staying_rows,
};
use crate::{
    Progress, Result,
    model::{case_target, stand_in},
    store::{
        Scope, Segment, Snapshot,
        runs::{self, RUNS, Redaction},
        tables::{self, Purge, RecordTable},
    },
};

/// A segment, and what goes from it.
pub(super) enum Cut {
    /// The runs that go, and the results of other runs that lose their text.
    Runs(Arc<Segment>, BTreeSet<String>, Redaction),
    /// True for each row that stays.
    Rows(Arc<Segment>, &'static RecordTable, Vec<bool>),
}

#[derive(Default)]
pub struct Search {
    pub(super) cuts: Vec<Cut>,
    /// What the purges and their sequel name.
    pub purged: Purged,
    /// A further purge, of what was made from the traces and was not named yet. Kept beside the first
    /// ones, it lets a machine that has only a part of the data clear that part.
    pub sequel: Option<Purge>,
    pub removal: Removal,
    /// Of the snapshot that was searched.
    pub version: u64,
}

impl Search {
    pub fn finds_some(&self) -> bool {
        !self.cuts.is_empty()
    }
}

/// A segment of records, with a flag for each of its rows.
type MarkedRows = (Arc<Segment>, &'static RecordTable, Vec<bool>);

impl Snapshot {
    pub fn search(&self, purges: &[Purge], progress: &Progress) -> Result<Search> {
        let mut search = Search { purged: Purged::of(purges), version: self.version(), ..Search::default() };
        let at = purges.iter().map(|purge| purge.at).max().unwrap_or_default();
        let mut sequel = Purge { at, ..Purge::default() };
        // Labels may belong to no app, and yet be on a result of any.
        for app in self.apps().into_iter().chain([String::new()]) {
            let named = search.purged.in_app_mut(&app);
            sequel.trace_ids.iter().for_each(|target| _ = named.add_trace(target));
            let redactions = self.follow_traces(&app, named, &mut sequel, &mut search.removal, progress)?;
            for (segment, redaction) in redactions {
                let ids = runs_that_go(&segment, named)?;
                if !ids.is_empty() || !redaction.is_empty() {
                    search.removal.runs.extend(ids.iter().cloned());
                    search.removal.texts += redaction.attempts();
                    search.cuts.push(Cut::Runs(segment, ids, redaction));
                }
            }
            let is_gone = |id: &str| !self.has_run(id) || search.removal.runs.contains(id);
            for (segment, table, stays) in self.rows_that_stay(&app, named, &is_gone, progress)? {
                let rows = stays.iter().filter(|stays| !**stays).count();
                *search.removal.rows.entry(table.name.into()).or_default() += rows;
                search.cuts.push(Cut::Rows(segment, table, stays));
            }
        }
        sequel.trace_ids.sort();
        sequel.cases.sort_by(|a, b| a.case_id.cmp(&b.case_id));
        search.sequel = sequel.names_traces().then_some(sequel);
        Ok(search)
    }

    /// Adds to `named` and to `sequel` the cases made from its traces, and the results that are such
    /// a trace or replayed such a case. Results are read again only if a case was made from one.
    fn follow_traces(
        &self,
        app: &str,
        named: &mut Named,
        sequel: &mut Purge,
        removal: &mut Removal,
        progress: &Progress,
    ) -> Result<Vec<(Arc<Segment>, Redaction)>> {
        let segments = self.segments(RUNS, &Scope::app(app)).cloned().collect_vec();
        let origins = if named.names_traces() { self.case_origins(app)? } else { Vec::new() };
        let mut redactions = None;
        loop {
            let mut has_grown = false;
            for case in &origins {
                let input = case.input.as_deref();
                if named.has_case(&case.case_id, input, case.target_id.as_deref()) {
                    removal.cases.insert((app.into(), case.case_id.clone()));
                    has_grown |= !named.has_case_id(&case.case_id);
                    for id in [case.case_id.clone(), wording(&case.case_id, input)] {
                        if named.add_case(&id) {
                            sequel.add_case(app, stand_in(&id));
                        }
                    }
                }
            }
            if let Some(redactions) = redactions.take().filter(|_| !has_grown) {
                return Ok(segments.into_iter().zip(redactions).collect());
            }
            progress.begin("Looking", segments.len() as u64);
            let of_segment = |segment: &Arc<Segment>| {
                progress.advance(1)?;
                Redaction::find(segment, named)
            };
            let found = segments.par_iter().map(of_segment).collect::<Result<Vec<_>>>()?;
            for (run_id, case_id) in found.iter().flat_map(Redaction::results) {
                let target = case_target(run_id, case_id);
                if named.add_trace(&target) {
                    sequel.trace_ids.push(stand_in(&target));
                }
            }
            redactions = Some(found);
        }
    }

    /// Only for the segments that lose some.
    fn rows_that_stay(
        &self,
        app: &str,
        named: &Named,
        is_gone: &(dyn Fn(&str) -> bool + Sync),
        progress: &Progress,
    ) -> Result<Vec<MarkedRows>> {
        let (scope, mut segments) = (Scope::app(app), Vec::new());
        for table in tables::RECORDS {
            segments.extend(self.segments(table.name, &scope).map(|segment| (segment.clone(), table)));
        }
        let gone_runs: BTreeSet<&str> =
            named.runs.keys().map(String::as_str).filter(|id| is_gone(id)).collect();
        progress.begin("Looking", segments.len() as u64);
        let searched = segments.into_par_iter().map(|(segment, table)| {
            progress.advance(1)?;
            let stays = staying_rows(table, &segment, named, &gone_runs)?;
            Ok(stays.contains(&false).then_some((segment, table, stays)))
        });
        Ok(searched.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

fn runs_that_go(segment: &Arc<Segment>, named: &Named) -> Result<BTreeSet<String>> {
    let may_hold_some = named.before.is_some_and(|before| segment.contents.first < before)
        || (!named.runs.is_empty() && segment.contents.keys().any(|id| named.runs.contains_key(id)));
    if !may_hold_some {
        return Ok(BTreeSet::new());
    }
    let going = runs::runs_in(segment)?.filter(|run| named.has_run(run.meta()));
    Ok(going.map(|run| run.meta().run_id.clone()).collect())
}
