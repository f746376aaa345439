//! Cases with their text: one case in full, the cases that flipped, and a case across runs.

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::{Workbench, compare::Comparison, decisions::Remark, loaded::Place};
use crate::{
    Error, Result,
    analysis::{
        cases::{Case, ScoredRun},
        pairing::Change,
        structure::{Difference, differences_in_text},
    },
    model::{Attempt, AttemptText, Name, Outcome, Payload, RunMeta, ScoreText, TextSource, Usage, Verdict},
    store::Scope,
};

/// An attempt's facts and text together.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AttemptDetail {
    pub repeat: u32,
    pub outcome: Outcome,
    pub tags: Vec<Name>,
    pub hedged: Option<bool>,
    #[serde(flatten)]
    pub text: AttemptText,
    pub scores: Vec<ScoreDetail>,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CaseDetail {
    pub case_id: Name,
    #[serde(flatten)]
    pub attempt: AttemptDetail,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScoreDetail {
    pub criterion: Name,
    pub verdict: Option<Verdict>,
    pub value: Option<f64>,
    pub hard: bool,
    pub scorer_version: Option<Name>,
    #[serde(flatten)]
    pub text: ScoreText,
    /// For a failure whose expected and actual values are both structured.
    pub diff: Option<Vec<Difference>>,
}

impl AttemptDetail {
    pub fn of(attempt: &Attempt, mut text: AttemptText) -> Self {
        let score_texts =
            std::mem::take(&mut text.scores).into_iter().chain(std::iter::repeat(ScoreText::default()));
        let scores = attempt.scores.iter().zip(score_texts).map(|(score, own)| {
            // A check that states no values of its own is about the case's expected value and output.
            let whole = || {
                (text.expected.as_ref().map(Payload::as_str)).zip(text.output.as_ref().map(Payload::as_str))
            };
            let compared = own
                .expected
                .as_deref()
                .zip(own.actual.as_deref())
                .or_else(|| whole().filter(|_| own.expected.is_none()));
            let failed = compared.filter(|_| score.verdict == Some(Verdict::Fail));
            ScoreDetail {
                criterion: score.criterion,
                verdict: score.verdict,
                value: score.value,
                hard: score.hard,
                scorer_version: score.scorer_version,
                diff: failed.and_then(|(expected, actual)| differences_in_text(expected, actual)),
                text: own,
            }
        });
        let scores = scores.collect();
        Self {
            repeat: attempt.repeat,
            outcome: attempt.outcome(),
            tags: attempt.tags.to_vec(),
            hedged: attempt.hedged,
            text,
            scores,
            usage: attempt.usage,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Flip {
    pub case_id: Name,
    pub flip: Change,
    pub tags: Vec<Name>,
    pub input: Option<Payload>,
    pub expected: Option<Payload>,
    pub baseline_output: Option<Payload>,
    pub candidate_output: Option<Payload>,
    /// The candidate's, as are the scores and the trace id.
    pub error: Option<Payload>,
    pub scores: Vec<ScoreDetail>,
    pub baseline_scores: Vec<ScoreDetail>,
    pub trace_id: Option<Payload>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CaseInRun {
    #[serde(flatten)]
    pub meta: RunMeta,
    pub outcome: Outcome,
    pub passed: bool,
    pub flaky: bool,
    pub failing_criteria: Vec<Name>,
    pub attempts: Vec<AttemptDetail>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CaseAcrossRuns {
    pub case_id: String,
    pub app: String,
    /// How many of `runs` it passed in.
    pub passed: usize,
    /// Newest first.
    pub runs: Vec<CaseInRun>,
    pub decisions: Vec<Remark>,
}

impl Workbench {
    /// The start of each case's input, in the order of `run.cases`.
    pub fn previews(&self, run: &ScoredRun) -> Result<Vec<String>> {
        let mut of_attempts = match &self.locate(run.id())? {
            Place::Store { stored, .. } if stored.meta().status == run.meta().status => stored.previews()?,
            _ => {
                let texts = self.texts(run, &(0..run.run.attempts().len()).collect_vec(), &["input"])?;
                texts
                    .iter()
                    .map(|text| text.input.as_ref().map(Payload::preview).unwrap_or_default())
                    .collect()
            }
        };
        Ok(run
            .cases
            .iter()
            .map(|case| of_attempts.get_mut(case.attempts.start).map(std::mem::take).unwrap_or_default())
            .collect())
    }

    /// Every repeat of a case, with all of its text.
    pub fn attempts(&self, run: &ScoredRun, case: &Case) -> Result<Vec<AttemptDetail>> {
        self.details(run, &case.attempts.clone().collect_vec(), &AttemptText::FIELDS)
    }

    /// The attempts at `indexes` of `run`, which ascend, with the text fields that `fields` names.
    pub fn details(&self, run: &ScoredRun, indexes: &[usize], fields: &[&str]) -> Result<Vec<AttemptDetail>> {
        Ok(indexes
            .iter()
            .zip(self.texts(run, indexes, fields)?)
            .map(|(&index, text)| AttemptDetail::of(&run.run.attempts()[index], text))
            .collect())
    }

    pub(super) fn texts(
        &self,
        run: &ScoredRun,
        indexes: &[usize],
        fields: &[&str],
    ) -> Result<Vec<AttemptText>> {
        let attempts = indexes.iter().map(|&index| &run.run.attempts()[index]);
        match &self.locate(run.id())? {
            Place::Journal(journal) => attempts.map(|attempt| journal.text(attempt.row)).collect(),
            Place::Store { stored, .. } if stored.meta().status == run.meta().status => {
                stored.texts(&run.run, indexes, fields)
            }
            // It has finished since it was loaded, so its attempts have other places.
            Place::Store { stored, .. } => {
                let whole = self.loaded.load(stored)?;
                let place = |attempt: &Attempt| {
                    let mut of_case = whole.case(&attempt.case_id)?.attempts.clone();
                    of_case.find(|&index| whole.run.attempts()[index].repeat == attempt.repeat)
                };
                stored.texts(&whole.run, &attempts.filter_map(place).collect_vec(), fields)
            }
        }
    }

    /// Each case with the one of its attempts that turned out as it did.
    pub fn page_of_cases(&self, run: &ScoredRun, offset: usize, limit: usize) -> Result<Vec<CaseDetail>> {
        let indexes =
            run.cases.iter().skip(offset).take(limit).map(|case| run.typical_attempt(case)).collect_vec();
        let ids = indexes.iter().map(|&index| run.run.attempts()[index].case_id);
        let details = self.details(run, &indexes, &AttemptText::FIELDS)?;
        Ok(ids.zip(details).map(|(case_id, attempt)| CaseDetail { case_id, attempt }).collect())
    }

    /// Broken cases, then fixed ones. Of a case's repeats, one that turned out as the case did is shown.
    pub fn flips(&self, comparison: &Comparison) -> Result<Vec<Flip>> {
        let Some(baseline) = &comparison.baseline else {
            return Err(Error::new(format!("{} has no baseline to compare with", comparison.candidate.id()))
                .hint("Name one with --baseline RUN."));
        };
        let flipped = comparison.pairs().iter().filter(|pair| pair.change.is_flip()).collect_vec();
        let typical = |run: &ScoredRun, cases: Vec<usize>, fields: &[&str]| {
            self.details(
                run,
                &cases.into_iter().map(|index| run.typical_attempt(&run.cases[index])).collect_vec(),
                fields,
            )
        };
        let before = typical(
            baseline,
            flipped.iter().filter_map(|pair| pair.baseline).collect(),
            &["expected", "output"],
        )?;
        let shown = ["input", "expected", "output", "error", "trace_id"];
        let after = typical(
            &comparison.candidate,
            flipped.iter().filter_map(|pair| pair.candidate).collect(),
            &shown,
        )?;
        let flips = itertools::izip!(flipped, before, after).map(|(pair, before, after)| Flip {
            case_id: pair.case_id,
            flip: pair.change,
            tags: after.tags,
            input: after.text.input,
            expected: after.text.expected,
            baseline_output: before.text.output,
            candidate_output: after.text.output,
            error: after.text.error,
            scores: after.scores,
            baseline_scores: before.scores,
            trace_id: after.text.trace_id,
        });
        Ok(flips.sorted_by_key(|flip| flip.flip != Change::Broken).collect())
    }

    /// With no app named, the app whose run most recently had the case.
    pub fn case_across_runs(&self, case_id: &str, app: Option<&str>, limit: usize) -> Result<CaseAcrossRuns> {
        let snapshot = self.store.snapshot()?;
        let absent = || {
            Error::not_found(format!("no run has a case `{case_id}`"))
                .hint("`flipside flips RUN` and `flipside report RUN` list case ids.")
        };
        let app = match app {
            Some(app) => self.app(Some(app))?,
            None => snapshot
                .runs_with_case(Scope::default(), case_id)
                .flatten()
                .next()
                .ok_or_else(absent)?
                .meta()
                .app
                .clone(),
        };
        let found: Vec<_> = snapshot.runs_with_case(Scope::app(&app), case_id).take(limit).try_collect()?;
        let in_run = |stored| {
            let run = self.loaded.load(stored)?;
            let case = run.case(case_id).ok_or_else(absent)?;
            Ok(CaseInRun {
                meta: run.meta().clone(),
                outcome: case.tally.outcome(),
                passed: case.tally.passed(),
                flaky: case.tally.is_flaky(),
                failing_criteria: case.failing_criteria().collect(),
                attempts: self.attempts(&run, case)?,
            })
        };
        let runs: Vec<CaseInRun> = found.par_iter().map(in_run).collect::<Result<_>>()?;
        let passed = runs.iter().filter(|run| run.passed).count();
        if runs.is_empty() {
            Err(absent())
        } else {
            Ok(CaseAcrossRuns {
                case_id: case_id.into(),
                decisions: self.remarks_on(&app, case_id)?,
                app,
                passed,
                runs,
            })
        }
    }
}
