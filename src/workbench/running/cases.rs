//! Which cases a run takes, and how many times each.

use std::collections::HashMap;

use itertools::Itertools;

use super::{CaseScope, RunRequest};
use crate::{
    Progress, Result,
    analysis::{cases::ScoredRun, golden::smoke::smoke_subset},
    import::fingerprint,
    model::{AttemptText, GoldenCase, GoldenSet, Mode, NameSet, Run, RunMeta},
    runner::engine::Answers,
    workbench::Workbench,
};

/// For agents, and for cases known to be flaky.
const UNSTEADY_REPEATS: u32 = 3;

pub(super) struct Chosen {
    pub cases: Vec<GoldenCase>,
    pub dataset_version: Option<String>,
    /// The version that `dataset_version` names, if it is this workspace's or the checkout's.
    pub golden_set: Option<GoldenSet>,
}

impl Workbench {
    pub(super) fn golden_cases_for(&self, app: &str, request: &RunRequest) -> Result<Chosen> {
        let set = self.golden_set(app, request.dataset_version.as_deref())?;
        let mut cases = set.cases.clone();
        if request.mode == Mode::Smoke && request.scope.is_everything() {
            let hard = &self.thresholds(app).hard;
            cases = smoke_subset(&cases, &self.config.app(app).checks, hard).into_iter().cloned().collect();
        }
        let cases = request.scope.narrow(cases, &format!("the golden set of {app}"))?;
        Ok(Chosen { cases, dataset_version: Some(set.id().into()), golden_set: Some(set) })
    }

    /// A run's cases. Those that the golden set has with the same input come from there, with their
    /// checks. The others are rebuilt from the run's text, of which no more is read than they need.
    pub(super) fn cases_of_run(
        &self,
        run: &ScoredRun,
        version: Option<&str>,
        scope: &CaseScope,
    ) -> Result<Chosen> {
        let app = &run.meta().app;
        let golden = match version {
            Some(_) => Some(self.golden_set(app, version)?),
            None => self.latest_golden_set(app)?,
        };
        let wanted: NameSet = scope.case_ids.iter().copied().collect();
        let (mut cases, mut rows) = (Vec::new(), Vec::new());
        for case in run.cases.iter().filter(|case| wanted.is_empty() || wanted.contains(&case.id)) {
            let input_hash = run.attempts(case)[0].input_hash;
            let is_same =
                |known: &&GoldenCase| input_hash == 0 || fingerprint(known.input.as_ref()) == input_hash;
            match golden.as_ref().and_then(|set| set.case(&case.id)).filter(is_same) {
                Some(known) => cases.push(known.clone()),
                None => rows.push(case.attempts.start),
            }
        }
        let golden_set = golden.filter(|_| rows.is_empty());
        let dataset_version =
            golden_set.as_ref().map(|set| set.id().to_owned()).or(run.meta().dataset_version.clone());
        let texts = self.texts(run, &rows, &["input", "context", "expected"])?;
        cases.extend(rows.iter().zip(texts).map(|(&row, AttemptText { input, context, expected, .. })| {
            let attempt = &run.run.attempts()[row];
            let (case_id, tags) = (attempt.case_id, attempt.tags.to_vec());
            GoldenCase { case_id, input, context, expected, tags, ..GoldenCase::default() }
        }));
        Ok(Chosen { cases: scope.narrow(cases, run.id())?, dataset_version, golden_set })
    }

    pub(super) fn stored_answers(&self, run: &ScoredRun, cases: &[GoldenCase]) -> Result<Answers> {
        let found = cases.iter().filter_map(|case| run.case(&case.case_id));
        let rows = found.flat_map(|case| case.attempts.clone()).sorted().collect_vec();
        let attempts = rows.iter().map(|&row| run.run.attempts()[row].clone());
        let both = attempts.zip(self.texts(run, &rows, &AttemptText::FIELDS)?);
        Ok(Answers::Stored(
            both.map(|both| ((both.0.case_id, both.0.repeat), both)).collect::<HashMap<_, _>>(),
        ))
    }

    /// How many attempts each case gets when nobody says. A rerun gives no fewer than its run did.
    pub(super) fn usual_repeats(
        &self,
        meta: &RunMeta,
        cases: &[GoldenCase],
        earlier: Option<&ScoredRun>,
    ) -> Result<Vec<u32>> {
        let history =
            self.history(&ScoredRun::new(Run::new(meta.clone(), Vec::new())), &Progress::default())?;
        let of_case = |case: &GoldenCase| {
            let is_unsteady =
                self.config.app(&meta.app).agent || history.of(case.case_id).flipped_with_no_change;
            let before =
                earlier.and_then(|run| run.case(&case.case_id)).map_or(1, |case| case.attempts.len());
            (before as u32).max(if is_unsteady { UNSTEADY_REPEATS } else { 1 })
        };
        Ok(cases.iter().map(of_case).collect())
    }
}
