//! The review queue.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use crate::{
    Result,
    analysis::{
        cases::ScoredRun,
        labels::{Labels, ReviewStatus},
        wrong::item::{Item, QueueReason},
    },
    model::{Label, Name, Outcome},
    store::Scope,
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
        let own = labels.of(&item.target_id, &item.app);
        Self { reason: item.queue_reason(), status: own.status(), labels: own.cloned(), item }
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
    pub fn count(&self, status: ReviewStatus) -> usize {
        self.entries.iter().filter(|entry| entry.status == status).count()
    }
}

impl Workbench {
    /// At least the newest `limit` open items of an app, or of all, with those done since.
    pub fn queue(&self, app: Option<&str>, limit: usize) -> Result<Queue> {
        let labels = self.labels(app)?;
        let is_open = |item: &Item| {
            item.queue_reason().is_some()
                && labels.of(&item.target_id, &item.app).status() == ReviewStatus::Open
        };
        let (items, more) = self.suspects(app, limit, is_open)?;
        let mut entries = items
            .into_iter()
            .map(|item| Entry::of(item, &labels))
            .filter(|entry| entry.reason.is_some())
            .collect_vec();
        entries
            .sort_by_key(|entry| (entry.status, entry.reason, !entry.item.confident, Reverse(entry.item.at)));
        Ok(Queue { entries, more, rubric_version: None })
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

    /// Flagged and failed traces, newest first, back to where `limit` of them count. Also whether there are older ones.
    pub(super) fn suspects(
        &self,
        app: Option<&str>,
        limit: usize,
        counts: impl Fn(&Item) -> bool,
    ) -> Result<(Vec<Item>, bool)> {
        let snapshot = self.store.snapshot()?;
        let scope = Scope { app: app.map(Into::into), ..Scope::default() };
        let (mut asked, mut found_before) = (limit.saturating_add(limit / 4 + 1), 0);
        loop {
            let traces = snapshot.suspect_traces(&scope, asked)?;
            // A few that were asked for are dropped, such as those that passed when scored again.
            let more = traces.len() > std::mem::replace(&mut found_before, traces.len()).max(asked / 8);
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
