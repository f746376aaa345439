//! Picks the answers that people are to label for a calibration.

use std::num::NonZeroUsize;

use foldhash::HashSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::scoring::{Scoring, check_can_call};
use crate::{
    Error, Progress, Result,
    analysis::{
        judges::Calibration,
        wrong::item::{Item, ItemScore},
    },
    model::{Outcome, Pick, Purpose, ScoredTrace, Time, Trace, case_target, digest},
    runner::{Budget, scoring::Judge},
    store::{Record, Scope, online::TraceFilter},
    workbench::{
        Workbench,
        review::{
            labels::records_of,
            queue::{Entry, Queue},
        },
        running::Estimate,
    },
};

/// A draw of one size is taken from this many times as many of the newest answers.
const POOL: usize = 10;
/// How far back from the newest trace a draw reaches for traces that were never scored.
const POOL_DAYS: i64 = 30;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Draw {
    pub app: String,
    pub drawn: usize,
    pub scoring: Option<Scoring>,
}

/// An order that is the same each time, and has nothing to do with a target's age or verdict.
pub(super) fn shuffled(target_id: &str) -> String {
    digest(&target_id)
}

impl Workbench {
    /// Oldest first.
    pub(super) fn picks(&self, app: Option<&str>, judge_id: &str) -> Result<Vec<Pick>> {
        let all = records_of::<Pick>(&self.store.snapshot()?, app)?;
        Ok(all.into_iter().filter(|pick| pick.judge_id == judge_id).collect())
    }

    /// By default, as many as a calibration takes. A judge that is configured scores them, which calls its model.
    pub fn draw_and_score(
        &self,
        app: &str,
        judge_id: &str,
        size: Option<NonZeroUsize>,
        budget: &Budget,
        progress: &Progress,
    ) -> Result<Draw> {
        let judge = self
            .config
            .judges
            .contains_key(judge_id)
            .then(|| Judge::new(&self.config, judge_id))
            .transpose()?;
        judge.iter().try_for_each(|judge| check_can_call(judge, budget))?;
        let picks = self.draw_for_judge(app, judge_id, size)?;
        let drawn = self.store.write(|transaction| transaction.append(&picks))?;
        let scoring = judge.map(|_| self.score_with_judge(Some(app), judge_id, budget, progress)).transpose();
        let hint = format!("The answers are drawn. `flipside judge score {judge_id}` scores them.");
        Ok(Draw { app: app.into(), drawn, scoring: scoring.map_err(|error| error.hint(hint))? })
    }

    /// A draw also has the judge score what was labelled or drawn before and is not scored yet.
    pub fn estimate_draw(&self, app: &str, judge_id: &str, size: Option<NonZeroUsize>) -> Result<Estimate> {
        let picks = self.draw_for_judge(app, judge_id, size)?;
        if !self.config.judges.contains_key(judge_id) {
            return Ok(Estimate { cases: picks.len(), cost_usd: Some(0.0), ..Estimate::default() });
        }
        let mut target_ids = self.targets_to_score(Some(app), judge_id)?;
        target_ids.extend(picks.into_iter().map(|pick| pick.target_id));
        self.estimate_targets(Some(app), judge_id, &target_ids)
    }

    /// Chooses answers that nobody has labelled, and stores nothing. Up to half are ones that users flagged,
    /// so that there are failures to find. The judge's verdicts play no part: drawing the answers that
    /// it failed would raise its recall.
    fn draw_for_judge(&self, app: &str, judge_id: &str, size: Option<NonZeroUsize>) -> Result<Vec<Pick>> {
        let size = size.map_or(self.thresholds(app).judge_labels, NonZeroUsize::get);
        let judge = self.calibration(Some(app), judge_id, None)?.judge;
        let (labels, picks) = (self.labels(Some(app))?, self.picks(Some(app), judge_id)?);
        let mut taken: HashSet<String> =
            labels.target_ids().map(Into::into).chain(picks.into_iter().map(|pick| pick.target_id)).collect();
        let [flagged, others, of_run] =
            self.pools(app, size.saturating_mul(POOL).saturating_add(taken.len()))?;
        let mut drawn = Vec::new();
        for (pool, up_to) in [(&flagged, size / 2), (&others, size), (&flagged, size), (&of_run, size)] {
            let fresh = pool
                .iter()
                .filter(|id| !taken.contains(*id))
                .unique()
                .sorted_by_cached_key(|id| shuffled(id));
            drawn.extend(fresh.take(up_to - drawn.len()).cloned());
            taken.extend(drawn.iter().cloned());
        }
        if drawn.is_empty() {
            return Err(Error::not_found(format!("{app} has no answer left to draw"))
                .hint("Add some with `flipside import --kind traces FILE`, or with a run."));
        }
        let at = Time::now();
        let pick = |target_id| Pick {
            target_id,
            app: app.into(),
            purpose: Purpose::Calibration,
            judge_id: judge.judge_id,
            judge_version: None,
            verdict: None,
            model: None,
            at,
        };
        Ok(drawn.into_iter().map(pick).collect())
    }

    /// The ids of flagged traces, of other traces, and of the newest full run's cases.
    fn pools(&self, app: &str, size: usize) -> Result<[Vec<String>; 3]> {
        #[derive(Deserialize)]
        struct Id {
            trace_id: String,
        }
        let (snapshot, scope) = (self.store.snapshot()?, Scope::app(app));
        let ids = |traces: Vec<ScoredTrace>, is_flagged: bool| {
            let with_text =
                traces.into_iter().map(|found| found.trace).filter(|trace| trace.output.is_some());
            with_text
                .filter(|trace| trace.is_flagged() == is_flagged)
                .map(|trace| trace.trace_id)
                .collect_vec()
        };
        let flagged = ids(snapshot.suspect_traces(&scope, size)?, true);
        let sampled = snapshot.sampled_traces(&scope, &TraceFilter::default(), size)?;
        // Where text was kept for some of the sample only, that was most likely for its failures.
        let has_all_text = sampled.iter().all(|found| found.trace.output.is_some());
        let mut others = if has_all_text { ids(sampled, false) } else { Vec::new() };
        if others.len() < size {
            let newest = snapshot.segments(Trace::TABLE, &scope).map(|segment| segment.contents.last).max();
            let recent = Scope { since: newest.map(|at| at.plus_days(-POOL_DAYS)), ..scope };
            others.extend(
                snapshot
                    .columns_of::<Trace, Id>(&recent, Some(&["trace_id"]))?
                    .into_iter()
                    .map(|row| row.trace_id),
            );
        }
        let of_run = self.newest_full_run(app)?.map(|run| {
            let answered = run.cases.iter().filter(|case| case.tally.outcome() != Outcome::Error);
            answered.map(|case| case_target(run.id(), &case.id)).collect()
        });
        Ok([flagged, others, of_run.unwrap_or_default()])
    }

    /// What was drawn for a judge, in an order that gives nothing away.
    pub fn drawn_queue(&self, app: Option<&str>, judge_id: &str) -> Result<Queue> {
        let rubric_version = self.calibration(app, judge_id, None)?.rubric_version;
        let (labels, picks) = (self.labels(app)?, self.picks(app, judge_id)?);
        let mut items = Vec::new();
        for (app, picks) in picks
            .iter()
            .filter(|pick| pick.purpose == Purpose::Calibration)
            .into_group_map_by(|pick| pick.app)
        {
            items.extend(self.items(Some(&app), &picks.iter().map(|pick| &*pick.target_id).collect_vec())?);
        }
        items.sort_by_cached_key(|item| shuffled(&item.target_id));
        let entry =
            |item: Item| Entry::with(labels.of(&item.target_id, &item.app).for_rubric(rubric_version), item);
        Ok(Queue { entries: items.into_iter().map(entry).collect(), more: false, rubric_version })
    }

    /// The targets on which a judge and people disagree, missed failures first, each with that verdict alone.
    pub fn disagreements(&self, calibration: &Calibration) -> Result<Queue> {
        let judged = calibration.judged.iter().filter(|own| own.label != own.verdict);
        let judged = judged.sorted_by_key(|own| !own.is_missed_failure()).collect_vec();
        let app = judged.iter().map(|own| own.app).all_equal_value().ok().filter(|app| !app.is_empty());
        let (labels, ids) =
            (self.labels(app.as_deref())?, judged.iter().map(|own| &*own.target_id).collect_vec());
        let mut stored =
            self.items(app.as_deref(), &ids)?.into_iter().into_group_map_by(|item| item.target_id.clone());
        let entries = judged.into_iter().map(|own| {
            let found = stored
                .remove(&own.target_id)
                .into_iter()
                .flatten()
                .find(|item| own.app.is_empty() || item.app == own.app);
            let item = found.unwrap_or_else(|| Item {
                target_id: own.target_id.clone(),
                app: own.app,
                ..Item::default()
            });
            let score = ItemScore {
                criterion: None,
                verdict: own.verdict,
                judge: Some(calibration.judge),
                reason: own.reason.clone(),
                expected: None,
                actual: None,
            };
            Entry::of(Item { scores: vec![score], ..item }, &labels)
        });
        Ok(Queue { entries: entries.collect(), more: false, rubric_version: calibration.rubric_version })
    }
}
