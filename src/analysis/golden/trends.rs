//! What recent runs say of the set as an instrument: whether prompts are being fitted to it, and
//! how small a regression it can show.

use std::{ops::Range, sync::Arc};

use itertools::Itertools;
use serde::Serialize;

use super::standing::Standing;
use crate::{
    analysis::{cases::ScoredRun, history::same_version},
    model::{GoldenCase, Split},
    stats::{PairedTest, Rate, cases_to_detect, higher_mean_p, unpaired_detectable_drop},
};

/// The one-sided level that matches the gate's z of 1.96.
const OVERFITTING_P: f64 = 0.025;
const FEWEST_CASES_IN_A_SPLIT: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SplitRates {
    pub run_id: String,
    pub tune: Rate,
    pub heldout: Rate,
    /// Tune minus held-out.
    pub gap_points: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Overfitting {
    pub flagged: bool,
    /// Each split's change from the oldest runs to the newest, over the cases that are in both.
    pub tune_points: f64,
    pub heldout_points: f64,
    pub widened_points: f64,
    pub p: f64,
    /// Oldest first.
    pub runs: Vec<SplitRates>,
}

impl Overfitting {
    /// Each case is compared with itself, so a harder held-out split or a new case widens nothing.
    /// `None` without two runs and a few cases of each split.
    pub fn of(cases: &[GoldenCase], standings: &[Standing], runs: &[Arc<ScoredRun>]) -> Option<Self> {
        let of_split = |split| {
            cases.iter().zip(standings).filter(move |(case, _)| case.split == split).map(|pair| pair.1)
        };
        let passes = |standing: &Standing, runs: Range<usize>| -> Rate {
            standing.marks[runs].iter().flatten().map(|tally| tally.passed()).collect()
        };
        let in_run = |(index, run): (usize, &Arc<ScoredRun>)| {
            let [tune, heldout] = [Split::Tune, Split::Heldout].map(|split| {
                of_split(split)
                    .filter_map(|standing| standing.marks[index])
                    .map(|tally| tally.passed())
                    .collect::<Rate>()
            });
            let gap_points = 100.0 * (tune.fraction() - heldout.fraction());
            (tune.total > 0 && heldout.total > 0)
                .then(|| (index, SplitRates { run_id: run.id().into(), tune, heldout, gap_points }))
        };
        let (indexes, rates): (Vec<_>, Vec<_>) = runs.iter().enumerate().filter_map(in_run).unzip();
        let [first, .., last] = indexes[..] else { return None };
        let span = (indexes.len() / 3).clamp(1, 3);
        let [tune, heldout] = [Split::Tune, Split::Heldout].map(|split| {
            let change = |standing| {
                let (then, now) =
                    (passes(standing, first..first + span), passes(standing, last + 1 - span..last + 1));
                (then.total > 0 && now.total > 0).then(|| 100.0 * (now.fraction() - then.fraction()))
            };
            of_split(split).filter_map(change).collect_vec()
        });
        if tune.len().min(heldout.len()) < FEWEST_CASES_IN_A_SPLIT {
            return None;
        }
        let [tune_points, heldout_points] =
            [&tune, &heldout].map(|changes| changes.iter().sum::<f64>() / changes.len() as f64);
        let p = higher_mean_p(&tune, &heldout);
        let flagged = p < OVERFITTING_P && rates.last()?.gap_points > 0.0;
        Some(Self {
            flagged,
            tune_points,
            heldout_points,
            widened_points: tune_points - heldout_points,
            p,
            runs: rates,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Target {
    pub points: f64,
    /// For two unpaired runs.
    pub cases: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Sensitivity {
    /// The rate that the unpaired figures rest on: the newest run's, or with no run the worst case.
    pub at_pass_rate: f64,
    pub unpaired_points: f64,
    pub targets: Vec<Target>,
    /// What the gate would show, given the flips that cancel out between `paired_runs`.
    pub paired_points: Option<f64>,
    pub paired_runs: Option<[String; 2]>,
}

impl Sensitivity {
    /// `targets` are drops in points.
    pub fn of(
        newest: Rate,
        standings: &[Standing],
        runs: &[Arc<ScoredRun>],
        z: f64,
        targets: &[f64],
    ) -> Self {
        // At 0% or 100% the formula would promise to see any drop at all.
        let at_pass_rate = match newest {
            Rate { total: 0, .. } => 0.5,
            Rate { passed: 0, .. } => newest.interval()[1],
            Rate { passed, total } if passed == total => newest.interval()[0],
            _ => newest.fraction(),
        };
        let later = (1..runs.len())
            .rfind(|&run| same_version(runs[run - 1].meta(), runs[run].meta()))
            .or((1..runs.len()).next_back());
        let paired_points = later.and_then(|later| {
            let mut test = PairedTest::default();
            let pairs =
                standings.iter().filter_map(|standing| standing.marks[later - 1].zip(standing.marks[later]));
            pairs
                .filter(|(before, _)| before.outcome().is_decided())
                .for_each(|(before, after)| test.add(before.rate(), after.rate()));
            test.detectable_points(z)
        });
        let target =
            |&points: &f64| Target { points, cases: cases_to_detect(at_pass_rate, points / 100.0, z) };
        Self {
            at_pass_rate,
            unpaired_points: 100.0
                * unpaired_detectable_drop(at_pass_rate, standings.len().max(1), z).min(1.0),
            targets: targets.iter().map(target).collect(),
            paired_points,
            paired_runs: later.map(|later| [later - 1, later].map(|run| runs[run].id().into())),
        }
    }
}
