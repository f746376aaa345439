//! Scores a judge's anchor set again, and sets that against its first scoring.

use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use super::{draw::shuffled, scoring::Scoring, version_of};
use crate::{
    Error, Progress, Result,
    analysis::{judges::Shift, labels::Consensus, wrong::item::Item},
    model::{JudgeVerdict, Name, Pick, Purpose, Time, Verdict},
    runner::{Budget, scoring::Judge},
    workbench::{Workbench, running::Estimate},
};

pub const ANCHORS: usize = 50;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Drift {
    pub drift: bool,
    /// Lost are those that it passed at first and fails now.
    #[serde(flatten)]
    pub shift: Shift,
    /// In agreeing with the labels. Errors in both directions cancel out in `shift`, and add up here.
    pub agreement: Shift,
    /// As the provider reported them at first, and now.
    pub models_before: Vec<Name>,
    pub models: Vec<Name>,
    pub model_changed: bool,
    #[serde(flatten)]
    pub scoring: Scoring,
}

impl Workbench {
    /// It calls the judge's model. `reset` makes this scoring the one that later ones are set against.
    pub fn judge_drift(
        &self,
        app: Option<&str>,
        judge_id: &str,
        reset: bool,
        budget: &Budget,
        progress: &Progress,
    ) -> Result<Drift> {
        let judge = Judge::new(&self.config, judge_id)?;
        let version = version_of(&judge);
        let picks = self.anchor_picks(app, &judge)?;
        let anchored: HashMap<&str, &Pick> = picks.iter().map(|pick| (&*pick.target_id, pick)).collect();
        let items = self.anchors(app, judge_id, anchored.keys().copied().collect())?;
        let calibration = self.calibration(app, judge_id, version.judge_version.as_deref())?;
        let scoring = self.score_items(&judge, &items, budget, progress)?;
        if scoring.left > 0 {
            let why = format!("the cost limit allowed {} of {} anchors", scoring.scored, items.len());
            return Err(Error::new(why).hint("Their verdicts are kept, but drift is told from all of them."));
        }
        if scoring.errors as f64 > self.judge_thresholds(app).max_unscored * items.len() as f64 {
            let cause = scoring.error.unwrap_or_default();
            return Err(Error::new(format!(
                "{judge_id} gave no verdict on {} of {} anchors: {cause}",
                scoring.errors,
                items.len()
            ))
            .hint("That is too many to tell drift. Try again."));
        }

        // A target that this version had scored before it became an anchor keeps that verdict as its first.
        let earlier: HashMap<&str, Verdict> =
            calibration.judged.iter().map(|own| (&*own.target_id, own.verdict)).collect();
        let first = |id: &str| {
            anchored.get(id).and_then(|pick| pick.verdict).or(earlier.get(id).copied()).filter(|_| !reset)
        };
        let labels = self.labels(app)?;
        let shift_in = |wanted: &dyn Fn(&JudgeVerdict) -> Option<Verdict>| {
            Shift::of(scoring.verdicts.iter().filter_map(|(now, _)| {
                let wanted = wanted(now)?;
                Some((&*now.target_id, first(&now.target_id)? == wanted, now.verdict == wanted))
            }))
        };
        let shift = shift_in(&|_| Some(Verdict::Pass));
        let agreement = shift_in(&|now| match labels.of(&now.target_id, &now.app).consensus() {
            Consensus::Majority(label) => Some(label),
            _ => None,
        });
        let models_before =
            anchored.values().filter_map(|pick| pick.model).filter(|_| !reset).sorted().dedup().collect_vec();
        let models = scoring.verdicts.iter().filter_map(|&(_, model)| model).sorted().dedup().collect_vec();
        let model_changed =
            !models_before.is_empty() && models.iter().any(|model| !models_before.contains(model));

        let at = Time::now();
        let unanchored =
            scoring.verdicts.iter().filter(|(now, _)| reset || !anchored.contains_key(&*now.target_id));
        let new = unanchored.map(|(now, model)| Pick {
            target_id: now.target_id.clone(),
            app: now.app,
            purpose: Purpose::Anchor,
            judge_id: version.judge_id,
            judge_version: version.judge_version,
            verdict: first(&now.target_id).or(Some(now.verdict)),
            model: model.filter(|_| !model_changed),
            at,
        });
        self.store.write(|transaction| transaction.append(&new.collect_vec()))?;
        Ok(Drift {
            drift: shift.is_beyond_noise() || agreement.is_a_loss() || model_changed,
            shift,
            agreement,
            models_before,
            models,
            model_changed,
            scoring,
        })
    }

    pub fn estimate_drift(&self, app: Option<&str>, judge_id: &str) -> Result<Estimate> {
        let judge = Judge::new(&self.config, judge_id)?;
        let picks = self.anchor_picks(app, &judge)?;
        let anchored = picks.iter().map(|pick| &*pick.target_id).unique().collect();
        Ok(self.estimate_items(&judge, &self.anchors(app, judge_id, anchored)?))
    }

    fn anchor_picks(&self, app: Option<&str>, judge: &Judge) -> Result<Vec<Pick>> {
        let (mut picks, version) = (self.picks(app, judge.id())?, version_of(judge).judge_version);
        picks.retain(|pick| pick.purpose == Purpose::Anchor && pick.judge_version == version);
        Ok(picks)
    }

    /// Those that are anchors already, topped up with labelled answers: failures and passes by turns.
    fn anchors(&self, app: Option<&str>, judge_id: &str, anchored: Vec<&str>) -> Result<Vec<Item>> {
        let mut items = self.answers(app, &anchored)?;
        if items.len() >= ANCHORS {
            return Ok(items);
        }
        let (labels, unscored) = (self.labels(app)?, self.targets_to_score(app, judge_id)?);
        let judged = self.calibration(app, judge_id, None)?.judged;
        let candidates = judged.iter().map(|own| &*own.target_id).chain(unscored.iter().map(String::as_str));
        let candidates = candidates
            .unique()
            .filter(|id| !anchored.contains(id))
            .sorted_by_cached_key(|id| shuffled(id))
            .collect_vec();
        let [failures, passes] = [Verdict::Fail, Verdict::Pass].map(|label| {
            let labels = &labels;
            candidates
                .iter()
                .copied()
                .filter(move |id| labels.of(id, "").consensus() == Consensus::Majority(label))
        });
        let mut by_turns = failures.interleave(passes).peekable();
        while items.len() < ANCHORS && by_turns.peek().is_some() {
            items.extend(self.answers(app, &by_turns.by_ref().take(ANCHORS - items.len()).collect_vec())?);
        }
        if items.is_empty() {
            return Err(Error::not_found(format!("{judge_id} has no labelled answers to anchor on"))
                .hint(format!("Draw some with `flipside judge draw {judge_id}`, and label them.")));
        }
        Ok(items)
    }
}
