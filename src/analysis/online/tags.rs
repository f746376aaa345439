//! Each tag's share of production, and where the golden set differs from it.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use serde::Serialize;

use super::days::{Facet, FacetDay, Tally};
use crate::model::{Name, NameMap};

/// The random sample over some days.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ProductionTags {
    pub traces: usize,
    pub failures: usize,
    /// The commonest first.
    pub tags: Vec<TagTraffic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct TagTraffic {
    pub tag: Name,
    pub traces: usize,
    pub failures: usize,
    pub traffic_share: f64,
    /// `None` when production has no known failure.
    pub failure_share: Option<f64>,
}

/// A tag that weighs more in production than in a run's cases.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct TagGap {
    #[serde(flatten)]
    pub production: TagTraffic,
    pub cases: usize,
    pub golden_share: f64,
}

impl TagGap {
    /// Smaller differences are not worth a reader's time.
    const SMALLEST: f64 = 0.05;

    fn size(&self) -> f64 {
        let TagTraffic { traffic_share, failure_share, .. } = self.production;
        traffic_share.max(failure_share.unwrap_or(0.0)) - self.golden_share
    }
}

/// Adds up the days of each tag, or of each criterion.
pub fn totals(rows: &[FacetDay], facet: Facet) -> BTreeMap<Name, Tally> {
    let mut totals = BTreeMap::<Name, Tally>::new();
    for row in rows.iter().filter(|row| row.facet == facet) {
        *totals.entry(row.name).or_default() += row.sample;
    }
    totals
}

impl ProductionTags {
    pub fn of(all: Tally, by_tag: BTreeMap<Name, Tally>) -> Self {
        let tags = by_tag.into_iter().map(|(tag, tally)| TagTraffic {
            tag,
            traces: tally.total(),
            failures: tally.failed,
            traffic_share: tally.total() as f64 / all.total().max(1) as f64,
            failure_share: (all.failed > 0).then(|| tally.failed as f64 / all.failed as f64),
        });
        let tags = tags.sorted_by_key(|tag| Reverse(tag.traces)).collect();
        Self { traces: all.total(), failures: all.failed, tags }
    }

    /// The widest first.
    pub fn gaps(&self, cases_by_tag: &NameMap<usize>, all_cases: usize) -> Vec<TagGap> {
        let gaps = self.tags.iter().map(|&production| {
            let cases = cases_by_tag.get(&production.tag).copied().unwrap_or(0);
            TagGap { production, cases, golden_share: cases as f64 / all_cases.max(1) as f64 }
        });
        gaps.filter(|gap| gap.size() >= TagGap::SMALLEST)
            .sorted_by(|a, b| b.size().total_cmp(&a.size()))
            .collect()
    }
}
