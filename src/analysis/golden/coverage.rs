//! A part of a golden set: how large it is, how it fares, and how much of production it stands for.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Serialize, Serializer, ser::SerializeMap};

use super::groups::Group;
use crate::{
    analysis::online::tags::{ProductionTags, TagTraffic},
    model::Name,
    stats::Rate,
};

/// A part is thin when production's share is this far above its own, this many times it, and beyond noise.
const SMALLEST_GAP: f64 = 0.05;
const SMALLEST_RATIO: f64 = 1.5;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Part {
    #[serde(flatten, serialize_with = "labelled")]
    pub group: Group,
    pub cases: usize,
    pub share: f64,
    /// Those that the newest full run had.
    pub run: usize,
    pub passed: usize,
    pub pass_rate: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub traffic_share: Option<f64>,
    pub failure_share: Option<f64>,
    pub thin: Option<Thin>,
}

/// What a thin part has too few cases for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Thin {
    Failures,
    Traffic,
}

fn labelled<S: Serializer>(group: &Group, serializer: S) -> Result<S::Ok, S::Error> {
    let key = match group {
        Group::Tag(_) => "tag",
        Group::Criterion(_) => "criterion",
        Group::Split(_) => "split",
        Group::Source(_) => "source",
        Group::Age(..) => "age",
        _ => "group",
    };
    let mut map = serializer.serialize_map(Some(1))?;
    map.serialize_entry(key, &group.name())?;
    map.end()
}

impl Part {
    /// `verdicts` has one for each of its cases, which is `None` if the newest run lacks it.
    pub fn of(group: Group, verdicts: &[Option<bool>], all_cases: usize) -> Self {
        let rate: Rate = verdicts.iter().flatten().copied().collect();
        Self {
            group,
            cases: verdicts.len(),
            share: verdicts.len() as f64 / all_cases.max(1) as f64,
            run: rate.total,
            passed: rate.passed,
            pass_rate: (rate.total > 0).then(|| rate.fraction()),
            interval: (rate.total > 0).then(|| rate.interval()),
            traffic_share: None,
            failure_share: None,
            thin: None,
        }
    }

    pub fn rate(&self) -> Rate {
        Rate { passed: self.passed, total: self.run }
    }

    /// The share of production that a thin part falls short of.
    pub fn thin_against(&self) -> Option<f64> {
        if self.thin? == Thin::Failures { self.failure_share } else { self.traffic_share }
    }

    fn beside(self, seen: Option<&TagTraffic>, production: &ProductionTags) -> Self {
        let is_tag = matches!(self.group, Group::Tag(_));
        // Production judges only some criteria, and those on all of its traffic.
        if production.tags.is_empty() || (!is_tag && seen.is_none()) {
            return self;
        }
        let traffic = Rate { passed: seen.map_or(0, |seen| seen.traces), total: production.traces };
        let failures = Rate { passed: seen.map_or(0, |seen| seen.failures), total: production.failures };
        let exceeds = |share: Rate| {
            share.fraction() >= (self.share + SMALLEST_GAP).max(self.share * SMALLEST_RATIO)
                && share.interval()[0] > self.share
        };
        let shortfalls = [(Thin::Traffic, traffic), (Thin::Failures, failures)].into_iter();
        let thin = shortfalls.filter(|&(thin, share)| exceeds(share) && (is_tag || thin == Thin::Failures));
        Self {
            thin: thin.map(|(thin, _)| thin).next_back(),
            traffic_share: Some(traffic.fraction()),
            failure_share: (failures.total > 0).then(|| failures.fraction()),
            ..self
        }
    }
}

/// A part for each name that the set or production has. Thin ones come first, the thinnest on top,
/// and then the largest.
pub fn coverage(
    group: fn(Name) -> Group,
    verdicts: impl Iterator<Item = (Name, Option<bool>)>,
    all_cases: usize,
    production: &ProductionTags,
) -> Vec<Part> {
    let mut by_name: IndexMap<_, _> =
        production.tags.iter().map(|seen| (seen.tag, (Some(seen), Vec::new()))).collect();
    verdicts.for_each(|(name, verdict)| by_name.entry(name).or_default().1.push(verdict));
    by_name.sort_unstable_keys();
    // With no tags in the set, or its criteria mostly named otherwise in production, nothing is known to be thin.
    let shared = by_name.values().filter(|(seen, _)| seen.is_some()).map(|(_, verdicts)| verdicts.len());
    let is_comparable = match group(Name::default()) {
        Group::Tag(_) => by_name.values().any(|(_, verdicts)| !verdicts.is_empty()),
        _ => 2 * shared.sum::<usize>() >= all_cases.max(1),
    };
    let parts = by_name
        .into_iter()
        .map(|(name, (seen, verdicts))| Part::of(group(name), &verdicts, all_cases).beside(seen, production))
        .map(|part| Part { thin: part.thin.filter(|_| is_comparable), ..part });
    let gap = |part: &Part| part.thin_against().map_or(0.0, |share| share - part.share);
    parts.sorted_by(|a, b| gap(b).total_cmp(&gap(a)).then(b.cases.cmp(&a.cases))).collect()
}
