//! The judged rate of production, and the traces behind it.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;

use crate::{
    Result,
    analysis::online::{
        days::{Facet, Tally},
        report::{AppDays, OnlineReport, worst_first},
        tags::{self, ProductionTags},
    },
    model::{Name, SampleReason, ScoredTrace, Time, Trace},
    store::{
        Record, Scope, Segment, Snapshot,
        online::{TraceFilter, latest_likely},
    },
    workbench::Workbench,
};

/// How many days of production stand for it as it is now.
const TRAFFIC_DAYS: i64 = 90;

/// How many days the rates by criterion and by tag cover.
const BREAKDOWN_DAYS: i64 = 30;

impl Workbench {
    /// Of one app or of all, over whole UTC days.
    pub fn online_report(&self, app: Option<&str>, days: RangeInclusive<Time>) -> Result<OnlineReport> {
        let (snapshot, days) = (self.store.snapshot()?, days.start().day()..=*days.end());
        let of_app = |app: String| {
            let days = snapshot.online_days_within(&app, days.clone())?;
            Ok(AppDays { app, days })
        };
        let mut apps =
            self.app_or_all(&snapshot, app)?.into_par_iter().map(of_app).collect::<Result<Vec<_>>>()?;
        apps.retain(|one| !one.days.is_empty());
        let mut report = OnlineReport::of(&apps, &self.judge_errors(app.unwrap_or_default())?);
        if let ([AppDays { app, .. }], Some(first), Some(last)) =
            (&apps[..], report.days.first(), report.days.last())
        {
            let since = last.day.plus_days(1 - BREAKDOWN_DAYS).max(first.day);
            let facets = snapshot.online_facets(app, since..=last.day)?;
            report.breakdown_since = Some(since);
            report.by_criterion = worst_first(tags::totals(&facets, Facet::Criterion));
            report.by_tag = worst_first(tags::totals(&facets, Facet::Tag));
        }
        Ok(report)
    }

    /// The app whose production was scored last, for a front end that was told of none.
    pub fn latest_online_app(&self) -> Result<Option<String>> {
        let snapshot = self.store.snapshot()?;
        Ok(snapshot.apps().into_iter().rev().max_by_key(|app| snapshot.last_online_day(app)))
    }

    /// The newest scored traces of the random sample, with their text.
    pub fn sampled_traces(
        &self,
        scope: &Scope,
        filter: &TraceFilter,
        limit: usize,
    ) -> Result<Vec<ScoredTrace>> {
        self.store.snapshot()?.sampled_traces(scope, filter, limit)
    }

    pub fn production_tags(&self, app: &str, as_of: Time) -> Result<ProductionTags> {
        self.production_shares(app, Facet::Tag, as_of)
    }

    /// Over the 90 days that end with the newest data up to `as_of`.
    pub fn production_shares(&self, app: &str, facet: Facet, as_of: Time) -> Result<ProductionTags> {
        let snapshot = self.store.snapshot()?;
        let mut days = snapshot.online_days_within(app, Time::MIN..=as_of)?;
        days.retain(|day| day.sample.total() > 0);
        let Some(last) = days.last().map(|row| row.day) else {
            return match facet {
                Facet::Tag => unscored_tags(&snapshot, app, as_of),
                Facet::Criterion => Ok(ProductionTags::default()),
            };
        };
        let window = last.plus_days(1 - TRAFFIC_DAYS)..=last;
        let all = days.iter().filter(|row| window.contains(&row.day)).map(|row| row.sample).sum();
        Ok(ProductionTags::of(all, tags::totals(&snapshot.online_facets(app, window)?, facet)))
    }
}

/// Until something is scored, traces tell the shares of traffic and nothing about failures.
fn unscored_tags(snapshot: &Snapshot, app: &str, as_of: Time) -> Result<ProductionTags> {
    #[derive(Deserialize)]
    struct Tagged {
        trace_id: String,
        at: Time,
        sample_reason: Option<SampleReason>,
        tags: Vec<Name>,
    }
    let as_of = as_of.min(latest_likely());
    let until = Scope { until: Some(as_of), ..Scope::app(app) };
    // One stray time can stretch a segment, so it is known only to reach its first one.
    let reach = |segment: &Arc<Segment>| {
        if segment.contents.last <= as_of { segment.contents.last } else { segment.contents.first }
    };
    let first_day = |newest: Option<Time>| newest.unwrap_or(as_of).day().plus_days(1 - TRAFFIC_DAYS);
    let since = first_day(snapshot.segments(Trace::TABLE, &until).map(reach).max());
    let columns = ["trace_id", "at", "sample_reason", "tags"];
    let mut traces =
        snapshot.columns_of::<Trace, Tagged>(&Scope { since: Some(since), ..until }, Some(&columns))?;
    let since = first_day(traces.iter().map(|trace| trace.at).filter(|&at| at <= as_of).max());
    // Traces that were imported whole are all of the traffic. Of a sample, the flagged ones would skew it.
    let is_whole = traces.iter().any(|trace| trace.sample_reason.is_none());
    traces.retain(|trace| {
        (since..=as_of).contains(&trace.at) && (is_whole || trace.sample_reason == Some(SampleReason::Random))
    });
    let mut by_tag = BTreeMap::<Name, Tally>::new();
    // A trace that gained facts later has several rows.
    let tagged = traces.iter().flat_map(|trace| trace.tags.iter().map(|&tag| (&trace.trace_id, tag)));
    tagged.unique().for_each(|(_, tag)| by_tag.entry(tag).or_default().errors += 1);
    let all = traces.iter().map(|trace| &trace.trace_id).unique().count();
    Ok(ProductionTags::of(Tally { errors: all, ..Tally::default() }, by_tag))
}
