//! From a wrong answer to a golden case: finding items, labelling them, and fixing them.

mod events;
pub mod fix;
mod import;
pub mod labels;
pub mod queue;
pub mod reproduce;
pub mod wrong;

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Workbench, cases::AttemptDetail};
use crate::{
    Error, Result,
    analysis::{
        cases::{Case, ScoredRun},
        wrong::{
            attempt_correctness,
            item::{Item, ItemScore, text},
        },
    },
    model::{JudgeVersion, Outcome, case_target, run_and_case},
    store::{Scope, Snapshot},
};

impl Workbench {
    /// The targets that the workspace holds, in no order.
    pub fn items(&self, app: Option<&str>, target_ids: &[&str]) -> Result<Vec<Item>> {
        let snapshot = self.store.snapshot()?;
        let (by_run, trace_ids) = split_targets(&snapshot, target_ids);
        let of_run = |(run_id, case_ids): (&str, Vec<&str>)| {
            let run = self.load(run_id)?;
            let cases = case_ids.into_iter().filter_map(|id| run.case(id)).collect_vec();
            self.case_items(&run, cases)
        };
        let of_runs: Vec<_> = by_run.into_par_iter().map(of_run).collect::<Result<_>>()?;
        let traces = snapshot.traces(app, &trace_ids)?.into_iter().map(Item::from);
        Ok(of_runs.into_iter().flatten().chain(traces).collect())
    }

    /// A trace, `RUN:CASE` with any way to name the run, or a case of the newest run that has it.
    pub fn item(&self, app: Option<&str>, name: &str) -> Result<Item> {
        let mut found = self.items(app, &[name])?;
        let stored_id = self.stored_trace_id(name)?;
        if found.is_empty() && stored_id != name {
            found = self.items(app, &[&stored_id])?;
        }
        if found.len() > 1 {
            let apps = found.iter().map(|item| item.app).join(", ");
            return Err(Error::new(format!("several apps have a trace `{name}`"))
                .hint(format!("Choose one with --app: {apps}.")));
        }
        if found.is_empty() {
            let snapshot = self.store.snapshot()?;
            let named = run_and_case(name).find_map(|(run, case)| Some((self.find(run, app).ok()?, case)));
            let newest = || {
                let scope = Scope { app: app.map(Into::into), ..Scope::default() };
                let run = snapshot.runs_with_case(scope, name).flatten().next()?;
                Some((self.loaded.load(&run).ok()?, name))
            };
            if let Some((run, case_id)) = named.or_else(newest) {
                found = self.case_items(&run, run.case(case_id).into_iter().collect())?;
            }
        }
        found.pop().ok_or_else(|| {
            Error::not_found(format!("there is no trace or case `{name}`"))
                .hint("A target is a trace id or RUN:CASE. `flipside wrong` and `flipside review` list them.")
        })
    }

    /// Of a case's repeats, the one that turned out as the case did.
    fn case_items(&self, run: &ScoredRun, cases: Vec<&Case>) -> Result<Vec<Item>> {
        let indexes = cases.into_iter().map(|case| run.typical_attempt(case)).sorted().dedup().collect_vec();
        let details =
            self.details(run, &indexes, &["input", "context", "expected", "output", "retrieved"])?;
        let meta = run.meta();
        let item = |(&index, detail): (&usize, AttemptDetail)| {
            let attempt = &run.run.attempts()[index];
            let scores = detail.scores.into_iter().filter_map(|score| {
                Some(ItemScore {
                    criterion: Some(score.criterion),
                    verdict: score.verdict?,
                    judge: score
                        .scorer_version
                        .map(|version| JudgeVersion::of_score(score.criterion, version)),
                    reason: score.text.reason.or(score.text.evidence),
                    expected: score.text.expected,
                    actual: score.text.actual,
                })
            });
            Item {
                target_id: case_target(&meta.run_id, &attempt.case_id),
                app: meta.app.as_str().into(),
                at: meta.created_at,
                run_id: Some(meta.run_id.clone()),
                case_id: Some(attempt.case_id),
                confident: self.config.confidence.is_confident(text(&detail.text.output), attempt.hedged),
                input: detail.text.input,
                output: detail.text.output,
                expected: detail.text.expected,
                context: detail.text.context,
                retrieved: detail.text.retrieved,
                prompt_version: meta.prompt_version.clone(),
                model: meta.model.clone(),
                tags: detail.tags,
                scores: scores.collect(),
                failed: detail.outcome == Outcome::Fail,
                incorrect: attempt_correctness(attempt) == Outcome::Fail,
                ..Item::default()
            }
        };
        Ok(indexes.par_iter().zip(details).map(item).collect())
    }
}

/// Case ids by stored run, and the rest, which can only be traces.
fn split_targets<'a>(
    snapshot: &Snapshot,
    target_ids: &[&'a str],
) -> (BTreeMap<&'a str, Vec<&'a str>>, Vec<&'a str>) {
    let (mut by_run, mut trace_ids) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let mut is_run = foldhash::HashMap::default();
    for &id in target_ids.iter().unique() {
        match run_and_case(id).find(|&(run, _)| *is_run.entry(run).or_insert_with(|| snapshot.has_run(run))) {
            Some((run, case)) => by_run.entry(run).or_default().push(case),
            None => trace_ids.push(id),
        }
    }
    (by_run, trace_ids)
}
