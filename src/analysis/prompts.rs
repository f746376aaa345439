//! An app's prompt versions and where their labels point. The answer depends on which rows there are
//! and not on their order, so two workspaces agree once they are merged.

use itertools::Itertools;

use crate::model::{PromptAction, PromptEvent, PromptVersion, Time};

pub const LATEST: &str = "latest";
pub const PRODUCTION: &str = "production";

#[derive(Debug, Clone, Default)]
pub struct PromptHistory {
    /// Oldest first.
    pub versions: Vec<PromptVersion>,
    pub events: Vec<PromptEvent>,
}

impl PromptHistory {
    pub fn of(mut versions: Vec<PromptVersion>, mut events: Vec<PromptEvent>) -> Self {
        versions.sort_by_cached_key(|one| (one.created_at, one.version.clone(), one.hash.clone()));
        events
            .sort_by_cached_key(|event| (event.at, event.action, event.version.clone(), event.hash.clone()));
        // A workspace that had not synced yet may have found a prompt when the team already had one.
        let mut has_production = false;
        events.retain(|event| {
            let counts = event.action != PromptAction::Found || !has_production;
            has_production |= event.action != PromptAction::Pushed;
            counts
        });
        let mut versions =
            versions.into_iter().unique_by(|one| (one.version.clone(), one.hash.clone())).collect_vec();
        // Two machines may each have made a v14. Both then go by their name and hash.
        let shared = versions.iter().map(|one| one.version.clone()).duplicates().collect_vec();
        let names = versions.iter_mut().map(|one| (&mut one.version, &one.hash));
        for (name, hash) in names.chain(events.iter_mut().map(|event| (&mut event.version, &event.hash))) {
            if shared.contains(name) {
                *name = with_hash(name, hash);
            }
        }
        Self { versions, events }
    }

    /// By label, name or hash.
    pub fn find(&self, which: &str) -> Option<&PromptVersion> {
        match which {
            LATEST => self.latest(),
            PRODUCTION => self.production(),
            _ => self.versions.iter().find(|one| one.version == which).or_else(|| self.with_hash(which)),
        }
    }

    pub fn with_hash(&self, hash: &str) -> Option<&PromptVersion> {
        self.versions.iter().rfind(|one| one.hash == hash)
    }

    pub fn latest(&self) -> Option<&PromptVersion> {
        self.target(self.events.iter().rfind(|event| event.action == PromptAction::Pushed)?)
    }

    pub fn production(&self) -> Option<&PromptVersion> {
        self.target(self.events.iter().rfind(|event| event.action != PromptAction::Pushed)?)
    }

    /// What a rollback returns to. A second rollback goes further back, and does not undo the first.
    pub fn before_production(&self) -> Option<&PromptVersion> {
        let mut line = Vec::<&PromptEvent>::new();
        for event in self.events.iter().filter(|event| event.action != PromptAction::Pushed) {
            let earlier = line.iter().rposition(|step| step.hash == event.hash);
            match earlier {
                Some(at) if event.action == PromptAction::RolledBack || at + 1 == line.len() => {
                    line.truncate(at + 1)
                }
                _ => line.push(event),
            }
        }
        self.target(line.iter().nth_back(1)?)
    }

    pub fn labels(&self, version: &PromptVersion) -> Vec<&'static str> {
        let is_it = |label: &&str| self.find(label).is_some_and(|found| found.version == version.version);
        [PRODUCTION, LATEST].into_iter().filter(is_it).collect()
    }

    /// One more than the highest number so far.
    pub fn next_name(&self) -> String {
        let number = |name: &str| name.trim_start_matches('v').split('-').next()?.parse::<u32>().ok();
        let highest = self.versions.iter().filter_map(|one| number(&one.version)).max();
        format!("v{}", highest.map_or(1, |highest| u64::from(highest) + 1))
    }

    fn target(&self, event: &PromptEvent) -> Option<&PromptVersion> {
        let named = self.versions.iter().find(|one| one.version == event.version && one.hash == event.hash);
        named.or_else(|| self.with_hash(&event.hash))
    }
}

pub fn with_hash(name: &str, hash: &str) -> String {
    format!("{name}-{hash:.8}")
}

/// A new event comes after the last, even if that is from a machine whose clock runs ahead.
pub fn after(last: Option<Time>, now: Time) -> Time {
    last.map_or(now, |last| now.max(Time::from_micros(last.micros().saturating_add(1))))
}
