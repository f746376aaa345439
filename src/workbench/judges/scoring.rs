//! Has a configured judge score targets, so that it can be set against their labels.

use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;

use super::version_of;
use crate::{
    Error, Progress, Result,
    analysis::wrong::item::Item,
    model::{Check, CheckKind, GoldenCase, JudgeVerdict, JudgeVersion, Name, Outcome, Time, Verdict},
    runner::{
        protocol::Response,
        scoring::{Graded, Judge},
    },
    workbench::Workbench,
};

/// Verdicts are stored this many at a time, so that stopping loses little that was paid for.
const STORED_AT_ONCE: usize = 64;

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
    /// `None` without prices.
    pub cost_usd: Option<f64>,
    /// Each with the model that the provider said had given it.
    #[serde(skip)]
    pub verdicts: Vec<(JudgeVerdict, Option<Name>)>,
}

impl Scoring {
    fn add(&mut self, item: &Item, graded: Vec<Graded>) {
        let judgements = graded.into_iter().filter_map(|graded| graded.judgement).collect_vec();
        for cost in judgements.iter().filter_map(|own| own.usage.cost_usd) {
            *self.cost_usd.get_or_insert_default() += cost;
        }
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

    /// Scores [`Workbench::targets_to_score`]. It calls the judge's model.
    pub fn score_with_judge(
        &self,
        app: Option<&str>,
        judge_id: &str,
        progress: &Progress,
    ) -> Result<Scoring> {
        let target_ids = self.targets_to_score(app, judge_id)?;
        let items = self.answers(app, &target_ids.iter().map(String::as_str).collect_vec())?;
        let scoring =
            self.score_items(&Judge::new(&self.config, judge_id)?, &items, progress, |verdicts| {
                self.store.write(|transaction| transaction.append(&verdicts)).map(drop)
            })?;
        Ok(Scoring { without_text: target_ids.len().saturating_sub(items.len()), ..scoring })
    }

    /// The targets whose answer is stored.
    pub(super) fn answers(&self, app: Option<&str>, target_ids: &[&str]) -> Result<Vec<Item>> {
        Ok(self.items(app, target_ids)?.into_iter().filter(|item| item.output.is_some()).collect())
    }

    /// `keep` is given the verdicts as they come.
    pub(super) fn score_items(
        &self,
        judge: &Judge,
        items: &[Item],
        progress: &Progress,
        keep: impl Fn(Vec<JudgeVerdict>) -> Result<()>,
    ) -> Result<Scoring> {
        let mut scoring = Scoring { judge: version_of(judge), ..Scoring::default() };
        for (app, items) in items.iter().into_group_map_by(|item| item.app) {
            for some in items.chunks(STORED_AT_ONCE) {
                let answers = some.iter().map(|item| self.to_judge(item, judge)).collect_vec();
                let (graded, before) =
                    (self.score_outputs(&app, &answers, progress)?, scoring.verdicts.len());
                some.iter().zip(graded).for_each(|(item, graded)| scoring.add(item, graded));
                if let (0, Some(cause)) = (scoring.scored, &scoring.error) {
                    return Err(Error::new(format!("{} gave no verdict: {cause}", judge.id()))
                        .hint("Nothing was stored."));
                }
                keep(scoring.verdicts[before..].iter().map(|(verdict, _)| verdict.clone()).collect())?;
            }
        }
        Ok(scoring)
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
