//! Has a configured judge score targets, so that it can be set against their labels.

use foldhash::HashSet;
use futures_util::future::join_all;
use itertools::Itertools;
use serde::Serialize;

use super::version_of;
use crate::{
    Error, Progress, Result,
    analysis::wrong::item::Item,
    error::Stop,
    model::{Check, CheckKind, GoldenCase, JudgeVerdict, JudgeVersion, Name, Outcome, Time, Verdict},
    runner::{
        Budget, Calls, Driver, Step, Tried,
        protocol::Response,
        scoring::{Graded, Judge, Subject},
    },
    workbench::{Workbench, running::Estimate},
};

/// A judge that gives no verdict on so many answers, and none on any other, is not asked again.
const ERRORS_AT_THE_START: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Scoring {
    #[serde(flatten)]
    pub judge: JudgeVersion,
    pub scored: usize,
    /// Targets on which it gave no verdict, and its first reason.
    pub errors: usize,
    pub error: Option<String>,
    /// Labelled targets whose answer the workspace does not hold.
    pub without_text: usize,
    /// Those that were not reached within the cost limit.
    pub left: usize,
    /// `None` without prices.
    pub cost_usd: Option<f64>,
    /// Each with the model that the provider said had given it.
    #[serde(skip)]
    pub verdicts: Vec<(JudgeVerdict, Option<Name>)>,
}

impl Scoring {
    fn check_has_a_verdict(&self, after_errors: usize) -> Result<()> {
        if self.scored > 0 || self.errors < after_errors {
            return Ok(());
        }
        let cause = self.error.as_deref().unwrap_or_default();
        Err(Error::halt(Stop::Outage, format!("{} gave no verdict: {cause}", self.judge.judge_id)))
    }

    fn add(&mut self, item: &Item, graded: Vec<Graded>) {
        let judgements = graded.into_iter().filter_map(|graded| graded.judgement).collect_vec();
        let outcome = Outcome::of_all(judgements.iter().map(|own| own.verdict));
        let verdict = if outcome.is_decided() { Verdict::of(outcome.passed()) } else { Verdict::Error };
        let decisive = judgements.into_iter().find(|own| own.verdict == verdict);
        let (reason, model) = decisive.map(|own| (own.reason, own.reported_model)).unzip();
        if verdict == Verdict::Error {
            self.errors += 1;
            self.error = self.error.take().or(reason);
            return;
        }
        self.scored += 1;
        let verdict = JudgeVerdict::new(&item.target_id, item.app, self.judge, verdict, Time::now());
        self.verdicts.push((JudgeVerdict { reason, ..verdict }, model.flatten().as_deref().map(Name::from)));
    }
}

/// Fails when its key is missing, or a limit on its cost could not be kept.
pub(super) fn check_can_call(judge: &Judge, budget: &Budget) -> Result<()> {
    judge.check_ready()?;
    if budget.has_limit() { judge.check_prices() } else { Ok(()) }
}

impl Workbench {
    /// The targets that are labelled or were drawn for the judge, and that its present version has not
    /// scored. Labels of apps that no version of it has judged are about something else, and are left out.
    pub fn targets_to_score(&self, app: Option<&str>, judge_id: &str) -> Result<Vec<String>> {
        let judge = version_of(&Judge::new(&self.config, judge_id)?);
        let (labels, mut verdicts) = self.labels_and_verdicts(app)?;
        verdicts.retain(|own| own.judge_id == judge_id);
        let picks = self.picks(app, judge_id)?;
        let apps: HashSet<Name> =
            verdicts.iter().map(|own| own.app).chain(picks.iter().map(|own| own.app)).collect();
        let is_its_app =
            |own: Name| app.is_some() || apps.is_empty() || own.is_empty() || apps.contains(&own);
        let decided = verdicts.iter().filter(|own| own.judge() == judge && own.verdict != Verdict::Error);
        let scored: HashSet<&String> = decided.map(|own| &own.target_id).collect();
        let labelled =
            labels.all().filter(|own| own.label.is_some() && is_its_app(own.app)).map(|own| &own.target_id);
        let wanted = labelled.chain(picks.iter().map(|own| &own.target_id));
        Ok(wanted.filter(|id| !scored.contains(id)).sorted().dedup().cloned().collect())
    }

    pub fn estimate_scoring(&self, app: Option<&str>, judge_id: &str) -> Result<Estimate> {
        self.estimate_targets(app, judge_id, &self.targets_to_score(app, judge_id)?)
    }

    pub(super) fn estimate_targets(
        &self,
        app: Option<&str>,
        judge_id: &str,
        ids: &[String],
    ) -> Result<Estimate> {
        let items = self.answers(app, &ids.iter().map(String::as_str).collect_vec())?;
        Ok(self.estimate_items(&Judge::new(&self.config, judge_id)?, &items))
    }

    pub(super) fn estimate_items(&self, judge: &Judge, items: &[Item]) -> Estimate {
        let mut calls = Vec::new();
        for item in items {
            let (case, response) = self.to_judge(item, judge);
            calls.extend(
                case.checks.iter().map(|check| judge.estimate(Subject::new(&case, &response), check)),
            );
        }
        let (cases, judge_calls) = (items.len(), calls.len());
        Estimate {
            cases,
            attempts: cases,
            judge_calls,
            cost_usd: calls.into_iter().sum(),
            ..Estimate::default()
        }
    }

    /// Scores [`Workbench::targets_to_score`]. It calls the judge's model.
    pub fn score_with_judge(
        &self,
        app: Option<&str>,
        judge_id: &str,
        budget: &Budget,
        progress: &Progress,
    ) -> Result<Scoring> {
        let target_ids = self.targets_to_score(app, judge_id)?;
        let items = self.answers(app, &target_ids.iter().map(String::as_str).collect_vec())?;
        let scoring = self.score_items(&Judge::new(&self.config, judge_id)?, &items, budget, progress)?;
        Ok(Scoring { without_text: target_ids.len().saturating_sub(items.len()), ..scoring })
    }

    /// The targets whose answer is stored.
    pub(super) fn answers(&self, app: Option<&str>, target_ids: &[&str]) -> Result<Vec<Item>> {
        Ok(self.items(app, target_ids)?.into_iter().filter(|item| item.output.is_some()).collect())
    }

    /// The verdicts are stored as they come. It is an error to be stopped by anything but the cost limit.
    pub(super) fn score_items(
        &self,
        judge: &Judge,
        items: &[Item],
        budget: &Budget,
        progress: &Progress,
    ) -> Result<Scoring> {
        if !items.is_empty() {
            check_can_call(judge, budget)?;
        }
        let (budget, none_yet) = (budget.part(), Scoring { judge: version_of(judge), ..Scoring::default() });
        let grade = async |number: usize| {
            let (case, response) = self.to_judge(&items[number], judge);
            let subject = Subject::new(&case, &response);
            let graded =
                join_all(case.checks.iter().map(|check| judge.grade(subject, check, Calls::fresh(&budget))))
                    .await;
            match graded.iter().find_map(Graded::halt) {
                Some(halt) => Err(halt),
                None => {
                    Ok(Tried { is_worth_repeating: graded.iter().any(Graded::is_transient), result: graded })
                }
            }
        };
        let (mut scoring, mut saved) = (none_yet.clone(), 0);
        let keep = |step| match step {
            Step::Done(number, graded) => {
                scoring.add(&items[number], graded);
                scoring.check_has_a_verdict(ERRORS_AT_THE_START)
            }
            Step::Save => {
                let new = scoring.verdicts[saved..].iter().map(|(verdict, _)| verdict.clone()).collect_vec();
                saved = scoring.verdicts.len();
                self.store
                    .write(|transaction| transaction.append_masked(self.config.masking.records(new)))
                    .map(drop)
            }
            Step::StartOver => {
                scoring = none_yet.clone();
                Ok(())
            }
        };
        progress.begin("Scoring", items.len() as u64);
        let concurrency = items.first().map_or(1, |item| self.config.app(&item.app).calls_at_once());
        let driver = Driver { concurrency, callers: judge.caller().into_iter().collect(), progress };
        match driver.run(items.len(), grade, keep)? {
            Some(halt) if halt.stop != Stop::MaxCost => {
                Err(halt.cause.hint(format!("Verdicts that were given and are kept: {}.", scoring.scored)))
            }
            _ => {
                scoring.check_has_a_verdict(1)?;
                let left = items.len() - scoring.scored - scoring.errors;
                Ok(Scoring { left, cost_usd: budget.spent_usd(), ..scoring })
            }
        }
    }

    /// The judge is asked what it was asked before, and is not shown a user's correction, which it
    /// would not have in production.
    fn to_judge(&self, item: &Item, judge: &Judge) -> (GoldenCase, Response) {
        let names_it = |check: &Check| matches!(&check.kind, CheckKind::Judge { name } if name == judge.id());
        let candidates =
            [self.judge_checks(item), self.config.app(&item.app).checks.clone(), vec![judge.check()]];
        let mut its_own =
            candidates.into_iter().map(|checks| checks.into_iter().filter(names_it).collect_vec());
        let case = GoldenCase {
            input: item.input.clone(),
            context: item.context.clone(),
            expected: item.expected.clone().filter(|_| item.case_id.is_some()),
            checks: its_own.find(|checks| !checks.is_empty()).unwrap_or_default(),
            ..GoldenCase::default()
        };
        (
            case,
            Response { output: item.output.clone(), context: item.retrieved.clone(), ..Response::default() },
        )
    }
}
