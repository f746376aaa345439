//! The judged rate of production, from the random sample alone.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::days::{JudgeKey, OnlineDay, Tally, Version};
use crate::{
    model::{Name, Time},
    stats::{Estimate, Rate, corrected_rate},
};

/// How often a calibrated judge agrees with people.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct JudgeErrors {
    pub on_passes: Rate,
    pub on_failures: Rate,
}

pub type KnownErrors = BTreeMap<JudgeKey, JudgeErrors>;

/// One app's days, oldest first.
pub struct AppDays {
    pub app: String,
    pub days: Vec<OnlineDay>,
}

/// A tally as the JSON gives it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Judged(pub Tally);

impl Serialize for Judged {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Figures {
            scored: usize,
            #[serde(flatten)]
            tally: Tally,
            pass_rate: Option<f64>,
            interval: Option<[f64; 2]>,
        }
        let rate = Some(self.0.rate()).filter(|rate| rate.total > 0);
        let (pass_rate, interval) = (rate.map(Rate::fraction), rate.map(Rate::interval));
        Figures { scored: self.0.total(), tally: self.0, pass_rate, interval }.serialize(serializer)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Group {
    pub app: String,
    #[serde(flatten)]
    pub version: Version,
    #[serde(flatten)]
    pub judged: Judged,
    pub corrected: Option<Estimate>,
    pub first_day: Time,
    pub last_day: Time,
    #[serde(skip)]
    failed_by_code: usize,
    #[serde(skip)]
    judge_errors: Option<JudgeErrors>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct DayRate {
    pub day: Time,
    #[serde(flatten)]
    pub judged: Judged,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct NamedRate {
    pub name: Name,
    #[serde(flatten)]
    pub judged: Judged,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct OnlineReport {
    #[serde(flatten)]
    pub judged: Judged,
    /// `None` unless every trace's judge is calibrated.
    pub corrected: Option<Estimate>,
    /// Scored because they were flagged, and so left out of every rate.
    pub flagged: usize,
    pub by_app: Vec<NamedRate>,
    /// The newest first.
    pub groups: Vec<Group>,
    /// Oldest first.
    pub days: Vec<DayRate>,
    /// The first day that `by_criterion` and `by_tag` cover. They are worst first.
    pub breakdown_since: Option<Time>,
    pub by_criterion: Vec<NamedRate>,
    pub by_tag: Vec<NamedRate>,
}

impl OnlineReport {
    pub fn of(apps: &[AppDays], known: &KnownErrors) -> Self {
        let all_days = || apps.iter().flat_map(|one| &one.days);
        let groups = apps.iter().flat_map(|one| groups_of(one, known));
        let groups = groups.sorted_by_key(|group| Reverse((group.last_day, group.first_day))).collect_vec();
        let by_app =
            apps.iter().map(|one| (Name::from(&one.app), one.days.iter().map(|day| day.sample).sum()));
        Self {
            judged: Judged(all_days().map(|day| day.sample).sum()),
            corrected: corrected(&groups),
            flagged: all_days().map(|day| day.flagged.total()).sum(),
            by_app: worst_first(by_app),
            days: daily(all_days()),
            groups,
            ..Self::default()
        }
    }
}

/// The days on which the sample has a trace, oldest first.
pub fn daily<'a>(rows: impl Iterator<Item = &'a OnlineDay>) -> Vec<DayRate> {
    let mut days = BTreeMap::<Time, Tally>::new();
    rows.filter(|row| row.sample.total() > 0).for_each(|row| *days.entry(row.day).or_default() += row.sample);
    days.into_iter().map(|(day, tally)| DayRate { day, judged: Judged(tally) }).collect()
}

/// Adds days up into at most `most` spans of equal length, and says how many days one has.
pub fn pooled(days: &[DayRate], most: usize) -> (i64, Vec<DayRate>) {
    let Some(first) = days.first() else { return (1, Vec::new()) };
    let age = |row: &DayRate| (row.day.micros() - first.day.micros()) / Time::MICROS_PER_DAY;
    let span = days.last().map_or(0, age) / most.max(1) as i64 + 1;
    let spans = days.chunk_by(|a, b| age(a) / span == age(b) / span);
    (
        span,
        spans
            .map(|rows| DayRate {
                day: rows[0].day,
                judged: Judged(rows.iter().map(|row| row.judged.0).sum()),
            })
            .collect(),
    )
}

pub fn worst_first(tallies: impl IntoIterator<Item = (Name, Tally)>) -> Vec<NamedRate> {
    let counted = tallies.into_iter().filter(|(_, tally)| tally.total() > 0);
    let sorted = counted.sorted_by(|a, b| a.1.rate().fraction().total_cmp(&b.1.rate().fraction()));
    sorted.map(|(name, tally)| NamedRate { name, judged: Judged(tally) }).collect()
}

fn groups_of(AppDays { app, days }: &AppDays, known: &KnownErrors) -> Vec<Group> {
    let mut groups = indexmap::IndexMap::<Version, Group, foldhash::fast::RandomState>::default();
    for day in days.iter().filter(|day| day.sample.total() > 0) {
        let group = groups.entry(day.version).or_insert_with(|| Group {
            app: app.into(),
            version: day.version,
            judged: Judged::default(),
            corrected: None,
            first_day: day.day,
            last_day: day.day,
            failed_by_code: 0,
            judge_errors: known.get(&day.version.judge()).copied(),
        });
        group.judged.0 += day.sample;
        group.failed_by_code += day.failed_by_code;
        group.last_day = day.day;
    }
    let with_correction =
        |group: Group| Group { corrected: corrected(std::slice::from_ref(&group)), ..group };
    groups.into_values().map(with_correction).collect()
}

/// Corrects the traces whose verdict a judge decided. Those that a code check failed, and those
/// with a scorer error, stay in the denominator as they are.
fn corrected(groups: &[Group]) -> Option<Estimate> {
    let mut by_judge = BTreeMap::<_, (Rate, Option<JudgeErrors>)>::new();
    for Group { version, judged: Judged(tally), failed_by_code, judge_errors, .. } in groups {
        let (decided, _) = by_judge.entry(version.judge()).or_insert((Rate::default(), *judge_errors));
        decided.passed += tally.passed;
        decided.total += tally.passed + tally.failed.saturating_sub(*failed_by_code);
    }
    let all: Tally = groups.iter().map(|group| group.judged.0).sum();
    let terms = by_judge.into_values().filter(|(decided, _)| decided.total > 0).map(|(decided, errors)| {
        let errors = errors?;
        let estimate = corrected_rate(decided, errors.on_passes, errors.on_failures)?;
        let share = Rate { passed: decided.total, total: all.total() };
        Some((share, estimate))
    });
    let terms: Vec<_> = terms.collect::<Option<_>>().filter(|terms: &Vec<_>| !terms.is_empty())?;
    let sum = Estimate::weighted_sum(terms.iter().map(|&(share, estimate)| (share.fraction(), estimate)));
    let decided = Rate { passed: terms.iter().map(|(share, _)| share.passed).sum(), total: all.total() };
    if decided.failed() == 0 {
        return Some(sum);
    }
    // The share that a judge decided is a sample's share too, with a doubt of its own.
    let doubt = Estimate { value: 0.0, interval: decided.interval().map(|end| end - decided.fraction()) };
    let Estimate { value, interval } =
        Estimate::weighted_sum([(1.0, sum), (sum.value / decided.fraction(), doubt)]);
    Some(Estimate { value, interval: interval.map(|end| end.clamp(0.0, 1.0)) })
}
