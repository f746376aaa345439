//! Which labels count, and what they add up to.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;

use crate::model::{Cause, Label, Name, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReviewStatus {
    Open,
    Skipped,
    Labelled,
}

impl ReviewStatus {
    pub fn of(label: &Label) -> Self {
        if label.label.is_some() { Self::Labelled } else { Self::Skipped }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consensus {
    Unlabelled,
    Dispute,
    Majority(Verdict),
}

/// The labels and skips that nobody undid, by target.
#[derive(Debug, Clone, Default)]
pub struct Labels(HashMap<String, Vec<Label>>);

impl Labels {
    pub fn new(mut events: Vec<Label>) -> Self {
        let undone: HashSet<String> = events.iter().filter_map(|event| event.undoes.clone()).collect();
        events.retain(|event| event.undoes.is_none() && !undone.contains(&event.label_id));
        let mut by_target = HashMap::<String, Vec<Label>>::default();
        for event in events {
            by_target.entry(event.target_id.clone()).or_default().push(event);
        }
        by_target.values_mut().for_each(|labels| labels.sort_by_key(Label::order));
        Self(by_target)
    }

    pub fn target_ids(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn all(&self) -> impl Iterator<Item = &Label> {
        self.0.values().flatten()
    }

    /// Two apps may use one trace id. An empty `app` matches both.
    pub fn of(&self, target_id: &str, app: &str) -> TargetLabels<'_> {
        let all = self.0.get(target_id).into_iter().flatten();
        TargetLabels(all.filter(|label| label.app.is_empty() || app.is_empty() || label.app == app).collect())
    }
}

/// Oldest first.
#[derive(Debug, Clone)]
pub struct TargetLabels<'a>(Vec<&'a Label>);

impl<'a> TargetLabels<'a> {
    /// Leaves out those that were given under another rubric.
    #[must_use]
    pub fn for_rubric(mut self, rubric: Option<Name>) -> Self {
        self.0.retain(|label| label.rubric_version.zip(rubric).is_none_or(|(own, wanted)| own == wanted));
        self
    }

    /// Each labeller's newest label, newest first.
    pub fn standing(&self) -> Vec<&'a Label> {
        let mut standing: Vec<&Label> = Vec::new();
        for label in self.0.iter().rev().filter(|label| label.label.is_some()) {
            if standing.iter().all(|newer| newer.labeller != label.labeller) {
                standing.push(label);
            }
        }
        standing
    }

    pub fn consensus(&self) -> Consensus {
        let standing = self.standing();
        let passes = standing.iter().filter(|label| label.label == Some(Verdict::Pass)).count();
        match standing.len() {
            0 => Consensus::Unlabelled,
            all if all == 2 * passes => Consensus::Dispute,
            all => Consensus::Majority(Verdict::of(2 * passes > all)),
        }
    }

    pub fn status(&self) -> ReviewStatus {
        self.0.iter().map(|label| ReviewStatus::of(label)).max().unwrap_or(ReviewStatus::Open)
    }

    /// The cause that was named last.
    pub fn cause(&self) -> Option<Cause> {
        self.standing().iter().find_map(|label| label.cause)
    }

    pub fn cloned(&self) -> Vec<Label> {
        self.standing().into_iter().cloned().collect_vec()
    }
}
