//! The review queue.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use crate::{
    Result,
    analysis::{
        cases::ScoredRun,
        labels::{Labels, ReviewStatus, TargetLabels},
        wrong::item::{Item, QueueReason},
    },
    model::{Label, Name, Outcome, ScoredTrace},
    store::{Scope, Snapshot},
    workbench::Workbench,
};

/// How many of an app's newest items a screen or a command takes when it is not told.
pub const USUAL_LIMIT: usize = 500;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub item: Item,
    /// `None` for an item that was drawn or opened, and would not be queued otherwise.
    pub reason: Option<QueueReason>,
    pub status: ReviewStatus,
    /// Each labeller's newest.
    pub labels: Vec<Label>,
}

impl Entry {
    pub fn of(item: Item, labels: &Labels) -> Self {
        Self::with(labels.of(&item.target_id, &item.app), item)
    }

    /// As a labeller who must not be led sees it: with no verdict or flag but their own.
    #[must_use]
    pub fn blind_to_all_but(&self, labeller: Name) -> Self {
        let labels = self.labels.iter().filter(|label| label.labeller == labeller).cloned().collect_vec();
        let item = Item {
            scores: Vec::new(),
            thumbs_down: false,
            escalated: false,
            corrected: false,
            failed: false,
            incorrect: false,
            // A trace has one only when its user corrected it.
            expected: self.item.expected.clone().filter(|_| self.item.case_id.is_some()),
            ..self.item.clone()
        };
        Self { item, reason: None, status: self.status_for(labeller), labels }
    }

    /// What only others have labelled is still open to a blind labeller.
    pub fn status_for(&self, labeller: Name) -> ReviewStatus {
        let is_theirs = self.labels.iter().any(|label| label.labeller == labeller);
        if self.status == ReviewStatus::Labelled && !is_theirs { ReviewStatus::Open } else { self.status }
    }

    pub fn with(labels: TargetLabels, item: Item) -> Self {
        Self { reason: item.queue_reason(), status: labels.status(), labels: labels.cloned(), item }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Queue {
    /// Open items first, then skipped, then labelled.
    pub entries: Vec<Entry>,
    /// Older items were left out.
    pub more: bool,
    /// The rubric that labels given here are for.
    pub rubric_version: Option<Name>,
}

impl Queue {
    /// Without what judges, users and other labellers made of each answer.
    #[must_use]
    pub fn blinded(self) -> Self {
        Self {
            entries: self
                .entries
                .iter()
                .map(|entry| Entry { status: entry.status, ..entry.blind_to_all_but(Name::default()) })
                .collect(),
            ..self
        }
    }
}

impl Workbench {
    /// At least the newest `limit` open items of an app, or of all, with those done since. Escalations
    /// come first whatever their age, so as many of those are added.
    pub fn queue(&self, app: Option<&str>, limit: usize) -> Result<Queue> {
        let labels = self.labels(app)?;
        let is_open = |item: &Item| {
            item.queue_reason().is_some()
                && labels.of(&item.target_id, &item.app).status() == ReviewStatus::Open
        };
        let (mut items, more) = self.newest_items(Snapshot::suspect_traces, app, limit, is_open)?;
        if more {
            items.extend(self.newest_items(Snapshot::escalated_traces, app, limit, is_open)?.0);
        }
        let mut entries = items
            .into_iter()
            .unique_by(|item| (item.app, item.target_id.clone()))
            .map(|item| Entry::of(item, &labels))
            .filter(|entry| entry.reason.is_some())
            .collect_vec();
        entries
            .sort_by_key(|entry| (entry.status, entry.reason, !entry.item.confident, Reverse(entry.item.at)));
        Ok(Queue { entries, more, rubric_version: None })
    }

    /// Any targets, whether or not they are up for review.
    pub fn queue_of(&self, target_ids: &[&str]) -> Result<Queue> {
        let (labels, items) = (self.labels(None)?, self.items(None, target_ids)?);
        Ok(Queue {
            entries: items.into_iter().map(|item| Entry::of(item, &labels)).collect(),
            ..Queue::default()
        })
    }

    /// A run's confident answers that failed.
    pub fn queue_of_run(&self, run: &ScoredRun) -> Result<Queue> {
        let labels = self.labels(Some(&run.meta().app))?;
        let items = self.case_items(
            run,
            run.cases.iter().filter(|case| case.tally.outcome() == Outcome::Fail).collect(),
        )?;
        let entries =
            items.into_iter().map(|item| Entry::of(item, &labels)).filter(|entry| entry.reason.is_some());
        Ok(Queue { entries: entries.sorted_by_key(|entry| entry.status).collect(), ..Queue::default() })
    }

    /// What `find` gives, newest first, back to where `limit` of them count. Also whether there are older ones.
    pub(super) fn newest_items(
        &self,
        find: fn(&Snapshot, &Scope, usize) -> Result<Vec<ScoredTrace>>,
        app: Option<&str>,
        limit: usize,
        counts: impl Fn(&Item) -> bool,
    ) -> Result<(Vec<Item>, bool)> {
        let snapshot = self.store.snapshot()?;
        let scope = Scope { app: app.map(Into::into), ..Scope::default() };
        let mut asked = limit.saturating_add(limit / 4 + 1);
        loop {
            let traces = find(&snapshot, &scope, asked)?;
            let more = traces.len() >= asked;
            let mut items = traces.into_iter().map(Item::from).collect_vec();
            if let Some(beyond) = items.iter().positions(&counts).nth(limit) {
                items.truncate(beyond);
                return Ok((items, true));
            }
            if !more {
                return Ok((items, false));
            }
            asked = asked.saturating_mul(3);
        }
    }
}
