//! The confident wrong answers of a run and of production, grouped, each with a cause.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Progress, Result,
    analysis::{
        cases::ScoredRun,
        labels::{Consensus, Labels},
        wrong::{
            attempt_correctness,
            cause::Diagnosis,
            groups::{Group, group},
            item::{Item, text},
        },
    },
    model::{Cause, Label, Mode, Time, Verdict},
    stats::Rate,
    store::{Scope, Snapshot},
    workbench::Workbench,
};

/// Outputs are read this many at a time.
const OUTPUTS_AT_ONCE: usize = 4096;
const TREND_RUNS: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub struct WrongItem {
    pub item: Item,
    pub diagnosis: Diagnosis,
    pub confirmed: Option<Cause>,
    pub labels: Vec<Label>,
}

impl WrongItem {
    pub fn of(item: Item, labels: &Labels) -> Self {
        let own = labels.of(&item.target_id, &item.app);
        Self { diagnosis: item.diagnosis(), confirmed: own.cause(), labels: own.cloned(), item }
    }

    /// As a person confirmed it, or else as suggested.
    pub fn cause(&self) -> Cause {
        self.confirmed.unwrap_or(self.diagnosis.evidence.cause())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct CauseTotal {
    pub cause: Cause,
    pub items: usize,
    pub confirmed: usize,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wrong {
    pub app: String,
    /// Right answers among the confident ones that were scored.
    pub run: Option<(String, Rate)>,
    /// The same by day in production, from the random sample, oldest first.
    pub days: Vec<(Time, Rate)>,
    pub items: Vec<WrongItem>,
    pub groups: Vec<Group>,
    /// Older items of production were left out.
    pub more: bool,
}

impl Wrong {
    pub fn production(&self) -> Option<Rate> {
        let sum = |a: Rate, b: Rate| Rate { passed: a.passed + b.passed, total: a.total + b.total };
        self.days.iter().map(|&(_, rate)| rate).reduce(sum)
    }

    /// Production's where there is a sample, else the run's. The two are never pooled.
    pub fn accuracy(&self) -> Rate {
        self.production().or(self.run.as_ref().map(|run| run.1)).unwrap_or_default()
    }

    /// Largest first.
    pub fn causes(&self) -> Vec<CauseTotal> {
        let total = |(cause, items): (Cause, Vec<&WrongItem>)| CauseTotal {
            cause,
            items: items.len(),
            confirmed: items.iter().filter(|item| item.confirmed.is_some()).count(),
        };
        let totals = self.items.iter().into_group_map_by(|item| item.cause()).into_iter().map(total);
        totals.sorted_by_key(|total| (std::cmp::Reverse(total.items), total.cause)).collect()
    }

    /// Group by group.
    pub fn in_order(&self) -> impl Iterator<Item = (&Group, &WrongItem)> {
        self.groups
            .iter()
            .flat_map(move |group| group.members.iter().map(move |&index| (group, &self.items[index])))
    }

    fn with_items(self, items: Vec<Item>, labels: &Labels) -> Self {
        let items: Vec<_> = items.into_par_iter().map(|item| WrongItem::of(item, labels)).collect();
        let groups = group(&items.iter().map(|wrong| wrong.item.failure()).collect_vec());
        Self { items, groups, ..self }
    }
}

/// People outrank judges. An answer that they cleared stays listed only as a fault of the eval.
fn is_listed(item: &Item, labels: &Labels) -> bool {
    let own = labels.of(&item.target_id, &item.app);
    match own.consensus() {
        Consensus::Majority(Verdict::Fail) => item.confident,
        Consensus::Majority(_) if own.cause() != Some(Cause::Eval) => false,
        _ => item.is_confident_and_wrong(),
    }
}

impl Workbench {
    /// The targets that a golden case was made from.
    pub fn golden_targets(&self, app: &str) -> Result<foldhash::HashSet<String>> {
        let mut targets = self.store.snapshot()?.golden_targets(app)?;
        if self.config.app(app).cases.is_some() {
            let cases = self.latest_golden_set(app)?.unwrap_or_default().cases;
            targets.extend(cases.into_iter().filter_map(|case| case.target_id));
        }
        Ok(targets)
    }

    /// Any target, with its cause.
    pub fn localise(&self, app: Option<&str>, name: &str) -> Result<WrongItem> {
        let item = self.item(app, name)?;
        let labels = self.labels(Some(&item.app))?;
        Ok(WrongItem::of(item, &labels))
    }

    pub fn wrong_in_run(&self, run: &ScoredRun) -> Result<Wrong> {
        let labels = self.labels(Some(&run.meta().app))?;
        let (accuracy, items) = self.confident_failures(run, &labels)?;
        let wrong =
            Wrong { app: run.meta().app.clone(), run: Some((run.id().into(), accuracy)), ..Wrong::default() };
        Ok(wrong.with_items(items, &labels))
    }

    /// Of the app's newest full run, and the newest `limit` of production.
    pub fn wrong(&self, app: &str, limit: usize) -> Result<Wrong> {
        self.wrong_with(app, self.newest_full_run(app)?, limit)
    }

    /// Of this run, and the newest `limit` of production.
    pub fn wrong_with(&self, app: &str, run: Option<Arc<ScoredRun>>, limit: usize) -> Result<Wrong> {
        let labels = self.labels(Some(app))?;
        let (of_run, of_production) = rayon::join(
            || run.as_ref().map(|run| self.confident_failures(run, &labels)).transpose(),
            || self.wrong_in_production(app, limit, &labels),
        );
        let (mut items, more) = of_production?;
        let run = run.zip(of_run?).map(|(run, (accuracy, failures))| {
            items.extend(failures);
            (run.id().into(), accuracy)
        });
        let mut days = BTreeMap::<Time, Rate>::new();
        for day in self.store.snapshot()?.online_days(app)? {
            let rate = days.entry(day.day).or_default();
            rate.passed += day.confident.passed;
            rate.total += day.confident.passed + day.confident.failed;
        }
        let days = days.into_iter().filter(|(_, rate)| rate.total > 0).collect();
        Ok(Wrong { app: app.into(), run, days, more, ..Wrong::default() }.with_items(items, &labels))
    }

    /// With those that the judge passed and people failed.
    fn wrong_in_production(&self, app: &str, limit: usize, labels: &Labels) -> Result<(Vec<Item>, bool)> {
        let (mut items, more) =
            self.newest_items(Snapshot::suspect_traces, Some(app), limit, |item| is_listed(item, labels))?;
        let since = items.last().filter(|_| more).map(|oldest| oldest.at);
        let seen: foldhash::HashSet<&str> = items.iter().map(|item| &*item.target_id).collect();
        let failed =
            labels.all().filter(|label| label.label == Some(Verdict::Fail) && Some(label.at) >= since);
        let missed = failed.map(|label| &*label.target_id).filter(|id| !seen.contains(id)).collect_vec();
        let missed = self.store.snapshot()?.traces(Some(app), &missed)?.into_iter().map(Item::from);
        items.extend(missed.filter(|item| Some(item.at) >= since));
        items.retain(|item| is_listed(item, labels));
        items.sort_by_key(|item| std::cmp::Reverse(item.at));
        Ok((items, more))
    }

    /// Failing that, its newest run of any kind.
    pub(in crate::workbench) fn newest_full_run(&self, app: &str) -> Result<Option<Arc<ScoredRun>>> {
        let snapshot = self.store.snapshot()?;
        let runs = || snapshot.runs(Scope::app(app)).flatten();
        let newest = runs().find(|run| run.meta().mode == Mode::Full).or_else(|| runs().next());
        newest.map(|run| self.loaded.load(&run)).transpose()
    }

    fn confident_failures(&self, run: &ScoredRun, labels: &Labels) -> Result<(Rate, Vec<Item>)> {
        let is_labelled =
            |case_id| !labels.of(&crate::model::case_target(run.id(), case_id), "").standing().is_empty();
        let suspects = run.cases.iter().filter(|case| !case.tally.passed() || is_labelled(&case.id));
        let mut items = self.case_items(run, suspects.collect())?;
        items.retain(|item| is_listed(item, labels));
        Ok((self.confident_accuracy(run)?, items))
    }

    /// Over the cases whose answer was confident and was scored.
    pub fn confident_accuracy(&self, run: &ScoredRun) -> Result<Rate> {
        let attempts = run.run.attempts();
        let typical = run.cases.iter().map(|case| run.typical_attempt(case));
        let decided =
            typical.filter(|&index| attempt_correctness(&attempts[index]).is_decided()).collect_vec();
        let mut rate = Rate::default();
        for some in decided.chunks(OUTPUTS_AT_ONCE) {
            let details = self.details(run, some, &["output"])?;
            let confident = some
                .par_iter()
                .zip(details)
                .filter(|(_, own)| self.config.confidence.is_confident(text(&own.text.output), own.hedged));
            let verdicts: Vec<_> =
                confident.map(|(&index, _)| attempt_correctness(&attempts[index]).passed()).collect();
            verdicts.into_iter().for_each(|passed| rate.add(passed));
        }
        Ok(rate)
    }

    /// Of the runs that led up to `run`, oldest first. It reads all their answers.
    pub fn confident_trend(&self, run: &ScoredRun, progress: &Progress) -> Result<Vec<Rate>> {
        let lineage = self.lineage(run)?;
        let of_run = |summary: &crate::analysis::summary::Summary| {
            progress.check()?;
            self.confident_accuracy(&*self.load(&summary.meta.run_id)?)
        };
        lineage[lineage.len().saturating_sub(TREND_RUNS)..].iter().map(of_run).collect()
    }
}
