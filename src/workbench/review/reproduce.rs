//! Asks the app again, as it was asked when it gave a wrong answer.

use serde::Serialize;

use crate::{
    Error, Progress, Result,
    analysis::wrong::{
        correctness,
        item::Item,
        reproduction::{Finding, unchecked_outcome},
    },
    model::{Check, CheckKind, GoldenCase, Outcome, Payload, Verdict},
    runner::Budget,
    workbench::{
        Workbench,
        cases::AttemptDetail,
        running::{Estimate, Plan, RunRequest},
    },
};

pub const USUAL_TIMES: u32 = 5;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Rerun {
    pub outcome: Outcome,
    pub output: Option<Payload>,
    /// The app's error, or why a check did not pass.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Reproduction {
    pub target_id: String,
    pub wrong: usize,
    pub right: usize,
    pub times: usize,
    pub finding: Finding,
    /// False when no check could score it, and the answers were compared instead.
    pub is_checked: bool,
    pub answers: Vec<Rerun>,
    /// Why there are fewer answers than `times`.
    pub stopped: Option<String>,
}

struct Planned {
    plan: Plan,
    /// With the expected value that the attempts are scored against.
    item: Item,
    is_checked: bool,
}

impl Workbench {
    pub fn estimate_reproduction(&self, item: &Item, times: u32) -> Result<Estimate> {
        Ok(self.estimate(&self.plan_reproduction(item, times)?.plan))
    }

    pub fn reproduce(
        &self,
        item: &Item,
        times: u32,
        budget: &Budget,
        progress: &Progress,
    ) -> Result<Reproduction> {
        let Planned { plan, item, is_checked } = self.plan_reproduction(item, times)?;
        let (attempts, halt) = self.replay(&plan, budget, progress)?;
        if let Some(halt) = halt.as_ref().filter(|_| attempts.is_empty()) {
            return Err(halt.cause.clone());
        }
        let answers: Vec<_> = attempts.into_iter().map(|attempt| rerun(attempt, &item, is_checked)).collect();
        let count = |outcome| answers.iter().filter(|answer| answer.outcome == outcome).count();
        if count(Outcome::Error) == answers.len() {
            let cause = answers.iter().find_map(|answer| answer.reason.as_deref()).unwrap_or_default();
            return Err(Error::new(format!("the app gave no answer: {cause}")));
        }
        let (wrong, right, times) = (count(Outcome::Fail), count(Outcome::Pass), times as usize);
        let (finding, stopped) = (Finding::of(wrong, right, times), halt.map(|halt| halt.note()));
        Ok(Reproduction {
            target_id: item.target_id,
            wrong,
            right,
            times,
            finding,
            is_checked,
            answers,
            stopped,
        })
    }

    fn plan_reproduction(&self, item: &Item, times: u32) -> Result<Planned> {
        let request = match &item.run_id {
            Some(run_id) => RunRequest::like(self.load(run_id)?.meta()),
            None => RunRequest {
                app: Some(item.app.to_string()),
                model: item.model.clone(),
                prompt_version: item.prompt_version.clone(),
                ..RunRequest::default()
            },
        };
        let mut case = self.case_to_replay(item, request.dataset_version.as_deref())?;
        let is_checked = !case.checks.is_empty();
        if !is_checked {
            // Its verdict is not used, and it keeps the app's judges from being paid for.
            case.checks.push(Check::default());
        }
        let item = Item { expected: case.expected.clone(), ..item.clone() };
        let plan = self.plan_replay(&RunRequest { dataset_version: None, ..request }, &case, times)?;
        Ok(Planned { plan, item, is_checked })
    }

    /// With the checks that can score it, which may be none.
    fn case_to_replay(&self, item: &Item, dataset_version: Option<&str>) -> Result<GoldenCase> {
        let of_app = &self.config.app(&item.app).checks;
        let of_run = dataset_version.and_then(|version| self.golden_set(&item.app, Some(version)).ok());
        let is_of_its_run = of_run.is_some();
        let set = if is_of_its_run { of_run } else { self.latest_golden_set(&item.app)? };
        let known = set.into_iter().flat_map(|set| set.cases).find(|case| item.is_source_of(case));
        let is_as_run = is_of_its_run && known.is_some();
        let known = known.unwrap_or_default();
        let mut case = GoldenCase {
            case_id: item.case_id.unwrap_or_else(|| item.target_id.as_str().into()),
            input: item.input.clone().or(known.input),
            context: item.context.clone().or(known.context),
            expected: item.expected.clone().or(known.expected),
            ..known
        };
        if case.input.is_none() && item.case_id.is_none() {
            return Err(Error::new(format!("the input of {} is not stored", item.target_id))
                .hint("Import the trace with its text: `flipside import --kind traces FILE`."));
        }
        if case.checks.is_empty() {
            let is_judge = |check: &&Check| matches!(check.kind, CheckKind::Judge { .. });
            let is_structured =
                case.expected.as_ref().and_then(Payload::structure).is_some_and(|value| value.is_object());
            case.checks = match self.judge_checks(item) {
                _ if is_as_run => case.checks_or(of_app).to_vec(),
                judges if !judges.is_empty() => judges,
                _ if case.expected.is_none() => of_app.iter().filter(is_judge).cloned().collect(),
                _ if is_structured => case.checks_or(of_app).to_vec(),
                _ => of_app.clone(),
            };
        }
        Ok(case)
    }
}

fn rerun(AttemptDetail { outcome, text, scores, .. }: AttemptDetail, item: &Item, is_checked: bool) -> Rerun {
    if outcome == Outcome::Error {
        return Rerun { outcome, output: None, reason: text.error.map(|error| error.as_str().into()) };
    }
    if !is_checked {
        return Rerun { outcome: unchecked_outcome(item, &text.output), output: text.output, reason: None };
    }
    let verdicts = scores.iter().filter_map(|score| Some((score.criterion.as_str(), score.verdict?)));
    let mut not_passed = scores.iter().filter(|score| score.verdict != Some(Verdict::Pass));
    Rerun {
        outcome: correctness(verdicts),
        reason: not_passed
            .find_map(|score| Some(format!("{}: {}", score.criterion, score.text.reason.as_ref()?))),
        output: text.output,
    }
}
