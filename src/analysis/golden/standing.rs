//! How each case of a golden set has fared in the app's recent full runs.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    analysis::{
        cases::{Case, ScoredRun, Tally},
        history::{Mark, Sighting, is_flaky},
    },
    import::fingerprint,
    model::{Check, GoldenCase, Name, NameMap, Outcome, Time},
    stats::Rate,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Standing {
    /// One for each run, oldest first. `None` where the run lacked the case, or had an older form of it.
    pub marks: Vec<Option<Tally>>,
    /// As [`is_flaky`] has it.
    pub flaky: bool,
    /// Those that it was last scored on, else those of its checks; each with the newest run's verdict.
    pub criteria: Vec<(Name, Option<bool>)>,
    /// Another case with the same input and context.
    pub duplicate_of: Option<Name>,
    /// Gives the age of a case whose file does not say when it was added.
    pub first_seen: Option<Time>,
}

impl Standing {
    /// Among the runs that had it.
    pub fn passes(&self) -> Rate {
        self.marks.iter().flatten().map(|tally| tally.passed()).collect()
    }

    /// In the newest run.
    pub fn outcome(&self) -> Option<Outcome> {
        self.marks.last()?.map(Tally::outcome)
    }

    pub fn always_passes(&self) -> bool {
        !self.marks.is_empty() && self.passes().passed == self.marks.len()
    }

    pub fn never_passes(&self) -> bool {
        matches!(self.passes(), Rate { passed: 0, total: 1.. })
    }
}

/// One for each of `cases`. `runs` are oldest first, and `qualified` says which could be baselines.
pub fn standings(
    cases: &[GoldenCase],
    runs: &[Arc<ScoredRun>],
    qualified: &[bool],
    app_checks: &[Check],
) -> Vec<Standing> {
    let hashes: Vec<_> = cases
        .par_iter()
        .map(|case| [&case.input, &case.expected].map(|value| fingerprint(value.as_ref())))
        .collect();
    let results: Vec<_> = runs.par_iter().map(|run| results_in(run, cases, &hashes)).collect();
    let standing = |(index, (case, duplicate_of)): (usize, (&GoldenCase, _))| {
        let results = results.iter().map(|of_run| of_run[index]).collect_vec();
        let sightings =
            itertools::izip!(runs, qualified, &results).filter_map(|(run, &qualifies, result)| {
                Some(Sighting { run: run.meta(), qualifies, mark: Mark::of(run, (*result)?) })
            });
        let names = match results.iter().flatten().rfind(|result| !result.criteria.is_empty()) {
            Some(scored) => scored.criteria.iter().map(|&(name, _)| name).collect_vec(),
            None => case.criteria(app_checks).into_iter().map(|(name, _)| name).unique().collect(),
        };
        let verdict = |name| {
            let newest = (*results.last()?)?;
            newest.criterion(name).or(newest.tally.app_errors()).map(Tally::passed)
        };
        Standing {
            marks: results.iter().map(|result| result.map(|result| result.tally)).collect(),
            flaky: is_flaky(sightings),
            criteria: names.into_iter().map(|name| (name, verdict(name))).collect(),
            duplicate_of,
            first_seen: None,
        }
    };
    cases.par_iter().zip(duplicates(cases)).enumerate().map(standing).collect()
}

/// A verdict on another input or expected value says nothing of the case as it is now. But where
/// no case at all matches in a field, the tool that made the run merely writes it in its own way.
fn results_in<'a>(run: &'a ScoredRun, cases: &[GoldenCase], hashes: &[[u64; 2]]) -> Vec<Option<&'a Case>> {
    let by_id: NameMap<&Case> = run.cases.iter().map(|case| (case.id, case)).collect();
    let found = cases.iter().map(|case| by_id.get(&case.case_id).copied()).collect_vec();
    let agrees = |index: usize, field: usize| {
        let attempt = &run.attempts(found[index]?)[0];
        let (then, now) = ([attempt.input_hash, attempt.expected_hash][field], hashes[index][field]);
        (then != 0 && now != 0).then_some(then == now)
    };
    let comparable = (0..2)
        .filter(|&field| (0..cases.len()).any(|index| agrees(index, field) == Some(true)))
        .collect_vec();
    let is_current = |index| comparable.iter().all(|&field| agrees(index, field) != Some(false));
    (0..cases.len()).map(|index| found[index].filter(|_| is_current(index))).collect()
}

/// Inputs that differ only in letter case and spacing are the same.
fn duplicates(cases: &[GoldenCase]) -> Vec<Option<Name>> {
    let key = |case: &GoldenCase| {
        let input = case.input.as_ref()?;
        let context = fingerprint(case.context.as_ref());
        Some(if input.structure().is_some() {
            xxh3_64_with_seed(&fingerprint(Some(input)).to_le_bytes(), context)
        } else {
            xxh3_64_with_seed(
                input.as_str().to_lowercase().split_whitespace().collect_vec().join(" ").as_bytes(),
                context,
            )
        })
    };
    let keys: Vec<_> = cases.par_iter().map(key).collect();
    let groups =
        keys.iter().zip(cases).filter_map(|(key, case)| Some(((*key)?, case.case_id))).into_group_map();
    let twin = |(key, case): (&Option<u64>, &GoldenCase)| {
        groups[key.as_ref()?].iter().copied().find(|&id| id != case.case_id)
    };
    keys.iter().zip(cases).map(twin).collect()
}
