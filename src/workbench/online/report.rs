//! The judged rate of production, and the traces behind it.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{
    Result,
    analysis::online::{
        days::{Facet, Tally},
        tags::{self, ProductionTags},
    },
    model::{Name, SampleReason, Time, Trace},
    store::{Record, Scope, Snapshot},
    workbench::Workbench,
};

/// How many days of production stand for it as it is now.
const TRAFFIC_DAYS: i64 = 90;

impl Workbench {
    /// Over the 90 days that end with the newest data up to `as_of`.
    pub fn production_tags(&self, app: &str, as_of: Time) -> Result<ProductionTags> {
        let snapshot = self.store.snapshot()?;
        let mut days = snapshot.online_days_within(app, Time::MIN..=as_of)?;
        days.retain(|day| day.sample.total() > 0);
        let Some(last) = days.last().map(|row| row.day) else { return unscored_tags(&snapshot, app, as_of) };
        let window = last.plus_days(1 - TRAFFIC_DAYS)..=last;
        let all = days.iter().filter(|row| window.contains(&row.day)).map(|row| row.sample).sum();
        Ok(ProductionTags::of(all, tags::totals(&snapshot.online_facets(app, window)?, Facet::Tag)))
    }
}

/// Until something is scored, traces tell the shares of traffic and nothing about failures.
fn unscored_tags(snapshot: &Snapshot, app: &str, as_of: Time) -> Result<ProductionTags> {
    #[derive(Deserialize)]
    struct Tagged {
        at: Time,
        sample_reason: Option<SampleReason>,
        tags: Vec<Name>,
    }
    let until = Scope { until: Some(as_of), ..Scope::app(app) };
    let newest = snapshot.segments(Trace::TABLE, &until).map(|segment| segment.contents.last).max();
    let since = newest.unwrap_or(as_of).min(as_of).day().plus_days(1 - TRAFFIC_DAYS);
    let scope = Scope { since: Some(since), ..until };
    let mut traces = snapshot.columns_of::<Trace, Tagged>(&scope, Some(&["at", "sample_reason", "tags"]))?;
    // Traces that were imported whole are all of the traffic. Of a sample, the flagged ones would skew it.
    let is_whole = traces.iter().any(|trace| trace.sample_reason.is_none());
    traces.retain(|trace| {
        (since..=as_of).contains(&trace.at) && (is_whole || trace.sample_reason == Some(SampleReason::Random))
    });
    let mut by_tag = BTreeMap::<Name, Tally>::new();
    traces.iter().flat_map(|trace| &trace.tags).for_each(|&tag| by_tag.entry(tag).or_default().errors += 1);
    Ok(ProductionTags::of(Tally { errors: traces.len(), ..Tally::default() }, by_tag))
}
