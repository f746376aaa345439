//! What some purges name, in a form that is quick to ask. Every path to a removal goes through
//! here, so this is where a record with an empty or absurd scope is made harmless.

use foldhash::{HashMap, HashSet};

use crate::{
    Result,
    model::{GoldenCase, Payload, RunMeta, Time, hash_of_id, stand_in},
    store::{Snapshot, tables::Purge},
};

/// An id alone is not enough to know a golden case by, since another case may be given it later.
pub(super) fn wording(case_id: &str, input: Option<&str>) -> String {
    format!("{case_id}\n{}", input.unwrap_or_default())
}

/// What a purge records of a case.
pub fn stand_ins_of(case: &GoldenCase) -> [String; 2] {
    [stand_in(&case.case_id), stand_in(&wording(&case.case_id, case.input.as_ref().map(Payload::as_str)))]
}

#[derive(Debug, Clone, Default)]
pub struct Purged {
    everywhere: Named,
    /// Each includes what holds everywhere.
    by_app: HashMap<String, Named>,
}

/// What goes from one app.
#[derive(Debug, Clone, Default)]
pub struct Named {
    /// With the time of the purge, since a later run under the same id is not the one that was meant.
    pub(super) runs: HashMap<String, Time>,
    pub(super) before: Option<Time>,
    traces: HashSet<u64>,
    cases: HashSet<u64>,
}

impl Purged {
    pub fn of(purges: &[Purge]) -> Self {
        let mut purged = Self::default();
        purges.iter().filter(|purge| purge.only_app.is_none()).for_each(|purge| purged.everywhere.add(purge));
        for purge in purges {
            if let Some(app) = &purge.only_app {
                purged.in_app_mut(app).add(purge);
            }
            for case in purge.cases.iter().filter(|_| !has_empty_id(purge)) {
                purged.in_app_mut(&case.app).add_case(&case.case_id);
            }
        }
        purged
    }

    pub fn in_app(&self, app: &str) -> &Named {
        self.by_app.get(app).unwrap_or(&self.everywhere)
    }

    pub(super) fn in_app_mut(&mut self, app: &str) -> &mut Named {
        self.by_app.entry(app.into()).or_insert_with(|| self.everywhere.clone())
    }

    pub fn has_trace(&self, app: &str, trace_id: &str) -> bool {
        self.in_app(app).has_trace(trace_id)
    }

    pub fn has_case_id(&self, app: &str, case_id: &str) -> bool {
        self.in_app(app).has_case_id(case_id)
    }

    /// It was made from a purged trace, or has the id and the input of a case that was.
    pub fn has_case(&self, app: &str, case: &GoldenCase) -> bool {
        let input = case.input.as_ref().map(Payload::as_str);
        self.in_app(app).has_case(&case.case_id, input, case.target_id.as_deref())
    }
}

/// Format 1 could record an empty id, and then added the results and cases that had it.
fn has_empty_id(purge: &Purge) -> bool {
    purge.trace_ids.iter().any(|id| id.trim().is_empty())
}

impl Named {
    fn add(&mut self, purge: &Purge) {
        for id in &purge.run_ids {
            let until = self.runs.entry(id.clone()).or_insert(purge.at);
            *until = purge.at.max(*until);
        }
        // Format 1 could record a date in the future.
        self.before = self.before.max(purge.before.map(|before| before.min(purge.at)));
        let is_suspect = has_empty_id(purge);
        for id in &purge.trace_ids {
            if !is_suspect || !(id.trim().is_empty() || id.contains(':')) {
                self.add_trace(id);
            }
        }
    }

    /// True if it is new.
    pub(super) fn add_trace(&mut self, id: &str) -> bool {
        self.traces.insert(hash_of_id(id))
    }

    /// An id or a [`wording`]. True if it is new.
    pub(super) fn add_case(&mut self, id: &str) -> bool {
        self.cases.insert(hash_of_id(id))
    }

    pub fn names_traces(&self) -> bool {
        !self.traces.is_empty() || self.names_cases()
    }

    pub fn names_cases(&self) -> bool {
        !self.cases.is_empty()
    }

    pub fn has_run(&self, run: &RunMeta) -> bool {
        self.runs.get(&run.run_id).is_some_and(|&until| run.created_at <= until)
            || self.before.is_some_and(|before| run.created_at < before)
    }

    pub fn has_trace(&self, id: &str) -> bool {
        self.traces.contains(&hash_of_id(id))
    }

    pub fn has_case_id(&self, id: &str) -> bool {
        self.cases.contains(&hash_of_id(id))
    }

    pub(super) fn has_case(&self, id: &str, input: Option<&str>, target_id: Option<&str>) -> bool {
        target_id.is_some_and(|target| self.has_trace(target))
            || (self.has_case_id(id) && self.has_case_id(&wording(id, input)))
    }
}

impl Snapshot {
    /// All that was ever purged from the workspace.
    pub fn purged(&self) -> Result<Purged> {
        Ok(Purged::of(&self.purges()?))
    }
}
