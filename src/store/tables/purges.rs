use foldhash::HashSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::golden::CaseRow;
use crate::{
    Result,
    model::{RunMeta, Time},
    store::{
        Record, Scope, Snapshot,
        runs::{RUNS, Redaction},
        schema::{Columns, TEXT, TIME, list_of, struct_of},
    },
};

/// What a purge removes. It is kept, with ids and no text, so that other copies of the workspace
/// can do the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Purge {
    /// `None` for every app.
    pub only_app: Option<String>,
    pub run_ids: Vec<String>,
    pub trace_ids: Vec<String>,
    /// The golden cases that were made from those traces.
    pub cases: Vec<PurgedCase>,
    pub before: Option<Time>,
    pub at: Time,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PurgedCase {
    pub app: String,
    pub case_id: String,
}

impl Snapshot {
    /// The purge, with all that came of its traces here: the cases made from them, and as `RUN:CASE`
    /// among its trace ids, the results that hold them or replayed such a case.
    pub fn widened(&self, purge: &Purge) -> Result<Purge> {
        #[derive(Deserialize)]
        struct Origin {
            app: String,
            case_id: String,
            target_id: Option<String>,
        }
        let (mut purge, scope) = (purge.clone(), Scope { app: purge.only_app.clone(), ..Scope::default() });
        if purge.trace_ids.is_empty() {
            return Ok(purge);
        }
        let origins = self.columns_of::<CaseRow, Origin>(&scope, Some(&["app", "case_id", "target_id"]))?;
        loop {
            let named: HashSet<&String> = purge.trace_ids.iter().collect();
            let made =
                origins.iter().filter(|row| row.target_id.as_ref().is_some_and(|id| named.contains(id)));
            let made = made.map(|row| PurgedCase { app: row.app.clone(), case_id: row.case_id.clone() });
            purge.cases = purge.cases.into_iter().chain(made).unique().collect();
            let targets = self
                .segments(RUNS, &scope)
                .map(|segment| Redaction::new(&purge, &segment.app).targets_in(segment));
            let mut new: Vec<String> = targets.flatten_ok().try_collect()?;
            new.retain(|target| !named.contains(target));
            if new.is_empty() {
                return Ok(purge);
            }
            purge.trace_ids.extend(new.into_iter().unique());
        }
    }

    /// A further purge for what came of the traces here, if whoever made this one knew less.
    pub fn sequel_to(&self, purge: &Purge) -> Result<Option<Purge>> {
        let widened = self.widened(purge)?;
        let is_wider = widened.trace_ids.len() > purge.trace_ids.len()
            || widened.cases.iter().any(|case| !purge.cases.contains(case));
        Ok(is_wider.then(|| Purge { run_ids: Vec::new(), before: None, ..widened }))
    }
}

impl Purge {
    /// For a run of an app that the purge covers.
    pub fn removes(&self, run: &RunMeta) -> bool {
        self.run_ids.contains(&run.run_id) || self.before.is_some_and(|time| run.created_at < time)
    }

    /// One purge that does the work of several on the same app.
    pub fn union<'a>(purges: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        purges.into_iter().cloned().reduce(|mut all, next| {
            all.run_ids.extend(next.run_ids);
            all.trace_ids.extend(next.trace_ids);
            all.cases.extend(next.cases);
            Self { before: all.before.max(next.before), at: all.at.max(next.at), ..all }
        })
    }
}

impl Record for Purge {
    const TABLE: &'static str = "purges";
    const EXPIRES: bool = false;

    fn columns() -> Columns {
        vec![
            ("only_app", TEXT),
            ("run_ids", list_of(TEXT)),
            ("trace_ids", list_of(TEXT)),
            ("cases", list_of(struct_of(vec![("app", TEXT), ("case_id", TEXT)]))),
            ("before", TIME),
            ("at", TIME),
        ]
    }

    fn app(&self) -> &str {
        ""
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        self
    }
}
