//! The groups of cases that health counts. The count and the list of its cases share one test.

use super::standing::Standing;
use crate::model::{CaseSource, GoldenCase, Name, Split, Time};

/// A case is recent up to this age.
pub const RECENT_DAYS: i64 = 90;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Group {
    All,
    Recent,
    /// Its source is `production` or `incident`.
    FromProduction,
    AlwaysPassing,
    NeverPassing,
    Flaky,
    Duplicate,
    /// The newest run lacks it, as it is now.
    NotRun,
    Failing,
    /// In one of the recent runs, counted from the oldest.
    FailingIn(usize),
    /// On this criterion, in the newest run.
    FailingOn(Name),
    Tag(Name),
    Untagged,
    Criterion(Name),
    Split(Split),
    Source(CaseSource),
    /// From and to, in whole days.
    Age(i64, i64),
}

impl Group {
    pub const AGES: [Self; 6] = [
        Self::Age(i64::MIN, -1),
        Self::Age(0, 30),
        Self::Age(31, RECENT_DAYS),
        Self::Age(RECENT_DAYS + 1, 180),
        Self::Age(181, 365),
        Self::Age(366, i64::MAX),
    ];

    pub fn has(self, case: &GoldenCase, standing: &Standing, as_of: Time) -> bool {
        match self {
            Self::All => true,
            Self::Recent => Self::Age(0, RECENT_DAYS).has(case, standing, as_of),
            Self::FromProduction => case.source != CaseSource::Handwritten,
            Self::AlwaysPassing => standing.always_passes(),
            Self::NeverPassing => standing.never_passes(),
            Self::Flaky => standing.flaky,
            Self::Duplicate => standing.duplicate_of.is_some(),
            Self::NotRun => standing.outcome().is_none(),
            Self::Failing => standing.outcome().is_some_and(|outcome| !outcome.passed()),
            Self::FailingIn(run) => {
                standing.marks.get(run).copied().flatten().is_some_and(|tally| !tally.passed())
            }
            Self::FailingOn(name) => standing.criteria.contains(&(name, Some(false))),
            Self::Tag(tag) => case.tags.contains(&tag),
            Self::Untagged => case.tags.is_empty(),
            Self::Criterion(name) => standing.criteria.iter().any(|criterion| criterion.0 == name),
            Self::Split(split) => case.split == split,
            Self::Source(source) => case.source == source,
            Self::Age(from, to) => case.added_at.or(standing.first_seen).is_some_and(|added| {
                let age = (as_of.day().micros() - added.day().micros()) / Time::MICROS_PER_DAY;
                (from..=to).contains(&age)
            }),
        }
    }

    /// Those of its cases that bring its pass rate down.
    pub fn failing(self) -> [Self; 2] {
        [self, if let Self::Criterion(name) = self { Self::FailingOn(name) } else { Self::Failing }]
    }

    pub fn name(self) -> String {
        match self {
            Self::All => "all".into(),
            Self::Recent => "recent".into(),
            Self::FromProduction => "from production".into(),
            Self::AlwaysPassing => "always passing".into(),
            Self::NeverPassing => "never passing".into(),
            Self::Flaky => "flaky".into(),
            Self::Duplicate => "duplicate".into(),
            Self::NotRun => "not run".into(),
            Self::Failing | Self::FailingIn(_) | Self::FailingOn(_) => "failing".into(),
            Self::Untagged => "untagged".into(),
            Self::Tag(name) | Self::Criterion(name) => name.to_string(),
            Self::Split(split) => <&str>::from(split).into(),
            Self::Source(source) => <&str>::from(source).into(),
            Self::Age(i64::MIN, _) => "added later".into(),
            Self::Age(from, i64::MAX) => format!("over {} days", from - 1),
            Self::Age(from, to) => format!("{from} to {to} days"),
        }
    }
}
