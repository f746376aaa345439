//! Online scores counted by day. A trace counts once, on the day of its earliest score's `at`,
//! however many scores it has and whenever they came.

use std::{collections::BTreeMap, iter::Sum, ops::AddAssign};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Name, OnlineScore, Outcome, SampleReason, Time, Verdict},
    stats::Rate,
};

/// Whole numbers can be taken back out of a sum exactly.
const NANOS_PER_USD: f64 = 1e9;

/// Traces by how they turned out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    /// A scorer failed. These stay in the denominator.
    pub errors: usize,
}

impl Tally {
    pub fn of(outcome: Outcome) -> Self {
        let mut tally = Self::default();
        tally.count(outcome, Step::Add);
        tally
    }

    pub fn total(self) -> usize {
        self.passed + self.failed + self.errors
    }

    pub fn rate(self) -> Rate {
        Rate { passed: self.passed, total: self.total() }
    }

    fn count(&mut self, outcome: Outcome, step: Step) {
        step.apply(match outcome {
            Outcome::Pass => &mut self.passed,
            Outcome::Fail => &mut self.failed,
            _ => &mut self.errors,
        });
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.errors += other.errors;
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        tallies.for_each(|tally| sum += tally);
        sum
    }
}

/// A judge's id and version.
pub type JudgeKey = (Option<Name>, Option<Name>);

/// What rates are split by. Where several judges scored a trace, their names are joined by `+`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Version {
    pub prompt_version: Option<Name>,
    pub model: Option<Name>,
    pub judge_id: Option<Name>,
    pub judge_version: Option<Name>,
}

impl Version {
    pub fn judge(&self) -> JudgeKey {
        (self.judge_id, self.judge_version)
    }

    /// Of one trace's scores.
    pub fn of(scores: &[OnlineScore]) -> Self {
        let judges = OnlineScore::standing(scores).map(|score| (score.judge_id, score.judge_version));
        let judges = judges.filter(|&judge| judge != (None, None)).sorted().dedup().collect_vec();
        let joined = |part: fn(&JudgeKey) -> Option<Name>| match &judges[..] {
            [] => None,
            [only] => part(only),
            several => Some(several.iter().map(|judge| part(judge).unwrap_or_default()).join("+").into()),
        };
        Self {
            prompt_version: scores.iter().filter_map(|score| score.prompt_version).min(),
            model: scores.iter().filter_map(|score| score.model).min(),
            judge_id: joined(|judge| judge.0),
            judge_version: joined(|judge| judge.1),
        }
    }
}

/// One version of one app on one UTC day.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct OnlineDay {
    pub day: Time,
    pub version: Version,
    /// The random sample.
    pub sample: Tally,
    /// Those of the sample that a code check failed, which no judge's error could change.
    pub failed_by_code: usize,
    /// Those of the sample whose answer was confident.
    pub confident: Tally,
    /// Traces that were scored only because they were flagged.
    pub flagged: Tally,
    /// Spend belongs to the day of the scoring.
    pub cost_nanos: usize,
    /// Scores whose cost is known, and those whose cost is not.
    pub priced: usize,
    pub unpriced: usize,
}

impl OnlineDay {
    pub fn cost_usd(&self) -> f64 {
        self.cost_nanos as f64 / NANOS_PER_USD
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Facet {
    Tag,
    Criterion,
}

/// The random sample of one tag or criterion on one day.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FacetDay {
    pub day: Time,
    pub facet: Facet,
    pub name: Name,
    pub sample: Tally,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Add,
    /// Takes back what was added for the same scores.
    Remove,
}

impl Step {
    fn apply(self, count: &mut usize) {
        self.apply_times(count, 1);
    }

    fn apply_times(self, count: &mut usize, times: usize) {
        *count = if self == Self::Add { count.saturating_add(times) } else { count.saturating_sub(times) };
    }
}

/// All of an app's counts.
#[derive(Debug, Default)]
pub struct DailyCounts {
    days: BTreeMap<(Time, Version), OnlineDay>,
    facets: BTreeMap<(Time, Facet, Name), Tally>,
}

impl DailyCounts {
    pub fn new(days: Vec<OnlineDay>, facets: Vec<FacetDay>) -> Self {
        Self {
            days: days.into_iter().map(|day| ((day.day, day.version), day)).collect(),
            facets: facets.into_iter().map(|row| ((row.day, row.facet, row.name), row.sample)).collect(),
        }
    }

    /// `scores` holds every score of each trace that it touches, in any order.
    pub fn count(&mut self, mut scores: Vec<OnlineScore>, step: Step) {
        scores.sort_unstable_by(|a, b| a.trace_id.cmp(&b.trace_id));
        scores.chunk_by(|a, b| a.trace_id == b.trace_id).for_each(|trace| self.count_trace(trace, step));
    }

    fn count_trace(&mut self, scores: &[OnlineScore], step: Step) {
        let Some(day) = scores.iter().map(|score| score.at.day()).min() else { return };
        let version = Version::of(scores);
        // Two workspaces that were merged may each have held the same row.
        let distinct = scores.iter().enumerate().filter(|&(index, score)| !scores[..index].contains(score));
        for (_, score) in distinct {
            let spent = self.day(score.scored_at.day(), version);
            step.apply(if score.cost_usd.is_some() { &mut spent.priced } else { &mut spent.unpriced });
            let nanos = (score.cost_usd.unwrap_or(0.0) * NANOS_PER_USD).round() as usize;
            step.apply_times(&mut spent.cost_nanos, nanos);
        }

        let standing = OnlineScore::standing(scores).collect_vec();
        let outcome = Outcome::of_all(standing.iter().map(|score| score.verdict));
        let counts = self.day(day, version);
        if scores.iter().all(|score| score.sample_reason != SampleReason::Random) {
            return counts.flagged.count(outcome, step);
        }
        counts.sample.count(outcome, step);
        if scores.iter().filter_map(|score| score.confident).min() == Some(true) {
            counts.confident.count(outcome, step);
        }
        if standing.iter().any(|score| score.judge_id.is_none() && score.verdict == Verdict::Fail) {
            step.apply(&mut counts.failed_by_code);
        }
        for &tag in scores.iter().flat_map(|score| &score.tags).sorted().dedup() {
            self.facets.entry((day, Facet::Tag, tag)).or_default().count(outcome, step);
        }
        for criterion in standing.iter().filter_map(|score| score.criterion).sorted().dedup() {
            let checks = standing.iter().filter(|score| score.criterion == Some(criterion));
            let outcome = Outcome::of_all(checks.map(|score| score.verdict));
            self.facets.entry((day, Facet::Criterion, criterion)).or_default().count(outcome, step);
        }
    }

    fn day(&mut self, day: Time, version: Version) -> &mut OnlineDay {
        self.days.entry((day, version)).or_insert(OnlineDay { day, version, ..OnlineDay::default() })
    }

    pub fn last_day(&self) -> Option<Time> {
        self.days.keys().next_back().map(|&(day, _)| day)
    }

    /// Oldest first.
    pub fn into_rows(self) -> (Vec<OnlineDay>, Vec<FacetDay>) {
        let counts_something =
            |day: &OnlineDay| day.sample.total() + day.flagged.total() + day.priced + day.unpriced > 0;
        let facets = self.facets.into_iter().filter(|(_, sample)| sample.total() > 0);
        (
            self.days.into_values().filter(counts_something).collect(),
            facets.map(|((day, facet, name), sample)| FacetDay { day, facet, name, sample }).collect(),
        )
    }
}
