//! The versions of an app's golden set that the workspace holds, and how they descend from each other.
//!
//! A version that the workspace makes has a number in its id. One that a file holds, or that a run
//! joined for itself, is named by its content alone. It gets a number, and so a place in the line of
//! latest versions, only once it is the main branch's.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{
    Result,
    analysis::golden::merge::{Cases, Conflict, merge},
    model::{GoldenCase, GoldenSet, GoldenVersion, Name, case_order},
    store::Snapshot,
};

pub struct History {
    snapshot: Arc<Snapshot>,
    /// Those with a number in their order, and then the others.
    pub versions: Vec<GoldenVersion>,
}

impl History {
    pub fn of(snapshot: impl Into<Arc<Snapshot>>, app: &str) -> Result<Self> {
        let snapshot = snapshot.into();
        Ok(Self { versions: snapshot.golden_versions(app)?, snapshot })
    }

    pub fn get(&self, id: &str) -> Option<&GoldenVersion> {
        self.versions.iter().find(|version| version.dataset_version == id)
    }

    pub fn set(&self, version: &GoldenVersion) -> Result<GoldenSet> {
        self.snapshot.golden_set(version)
    }

    /// Takes out the cases that a purge has removed, which an old branch or file may still hold.
    pub fn drop_purged(&self, app: &str, cases: &mut Vec<GoldenCase>) -> Result<Vec<Name>> {
        let purged = self.snapshot.purged()?;
        Ok(cases.extract_if(.., |case| purged.has_case(app, case)).map(|case| case.case_id).collect())
    }

    /// Those of the version that `version` was made from.
    pub fn cases_before(&self, version: &GoldenVersion) -> Result<Vec<GoldenCase>> {
        self.cases(version.parents.first().and_then(|parent| self.get(parent)))
    }

    pub fn cases(&self, version: Option<&GoldenVersion>) -> Result<Vec<GoldenCase>> {
        version.map_or(Ok(Vec::new()), |version| Ok(self.set(version)?.cases))
    }

    pub fn latest(&self) -> Option<&GoldenVersion> {
        self.versions.iter().rfind(|version| version.number > 0)
    }

    pub fn next_number(&self) -> usize {
        self.latest().map_or(0, |latest| latest.number) + 1
    }

    /// The latest that the main branch's file held.
    pub fn latest_of_file(&self) -> Option<&GoldenVersion> {
        self.versions.iter().rfind(|version| version.number > 0 && version.is_named_by_content())
    }

    /// The latest, and then the versions whose changes it lacks. There are such after a sync of two
    /// workspaces that each changed the set.
    pub fn heads(&self) -> Vec<&GoldenVersion> {
        let others = self.childless(|child| child.number > 0);
        self.latest().into_iter().chain(others).unique_by(|head| &head.dataset_version).collect()
    }

    /// The versions that the workspace made and that have never been merged into a file.
    pub fn outside_file(&self) -> Vec<&GoldenVersion> {
        self.childless(|_| true)
    }

    /// The workspace's own versions that none of the `counted` ones was made from, newest first.
    fn childless(&self, counted: impl Fn(&GoldenVersion) -> bool) -> Vec<&GoldenVersion> {
        let children = self.versions.iter().filter(|version| counted(version));
        let parents: HashSet<_> = children.flat_map(|version| &version.parents).collect();
        let own =
            self.versions.iter().rev().filter(|version| version.number > 0 && !version.is_named_by_content());
        own.filter(|version| !parents.contains(&version.dataset_version)).collect()
    }

    /// The cases of all the heads together.
    pub fn joined(&self) -> Result<(Cases, Vec<Conflict>)> {
        let heads = self.heads();
        let Some((&latest, others)) = heads.split_first() else { return Ok(Default::default()) };
        let mut cases = by_id(self.set(latest)?.cases);
        let conflicts = self.merge(&mut cases, vec![latest], others)?;
        Ok((cases, conflicts))
    }

    /// Brings [`History::outside_file`] into the cases of a file.
    pub fn merge_into_file(&self, cases: &mut Cases) -> Result<Vec<Conflict>> {
        let of_files = self.versions.iter().filter(|version| version.is_named_by_content()).collect();
        self.merge(cases, of_files, &self.outside_file())
    }

    /// `cases` descend from `ours`.
    fn merge<'a>(
        &'a self,
        cases: &mut Cases,
        mut ours: Vec<&'a GoldenVersion>,
        others: &[&'a GoldenVersion],
    ) -> Result<Vec<Conflict>> {
        let mut conflicts = Vec::new();
        for &other in others {
            let of_ours = self.ancestry(ours.clone(), |_| false);
            let is_shared = |version: &GoldenVersion| of_ours.contains_key(&*version.dataset_version);
            let shared = self.ancestry(vec![other], is_shared).into_values().filter(|one| is_shared(one));
            let base = shared.max_by_key(|version| (version.number, &version.dataset_version));
            conflicts.extend(merge(&self.cases(base)?, cases, &self.set(other)?.cases));
            ours.push(other);
        }
        Ok(conflicts)
    }

    /// The versions and all that they descend from, by id, going no further than one that `ends`.
    fn ancestry<'a>(
        &'a self,
        mut pending: Vec<&'a GoldenVersion>,
        ends: impl Fn(&GoldenVersion) -> bool,
    ) -> HashMap<&'a str, &'a GoldenVersion> {
        let all: HashMap<_, _> = self.versions.iter().map(|one| (&one.dataset_version, one)).collect();
        let mut found = HashMap::default();
        while let Some(version) = pending.pop() {
            if found.insert(&*version.dataset_version, version).is_none() && !ends(version) {
                pending.extend(version.parents.iter().filter_map(|parent| all.get(parent).copied()));
            }
        }
        found
    }
}

pub fn ids(versions: &[&GoldenVersion]) -> Vec<String> {
    versions.iter().map(|version| version.dataset_version.clone()).collect()
}

pub fn by_id(cases: Vec<GoldenCase>) -> Cases {
    cases.into_iter().map(|case| (case.case_id, case)).collect()
}

/// As a version holds them: in order, and each with its tags in order.
pub fn in_order(cases: impl IntoIterator<Item = GoldenCase>) -> Vec<GoldenCase> {
    let mut cases = cases.into_iter().collect_vec();
    cases.sort_unstable_by(|a, b| case_order(&a.case_id, &b.case_id));
    for case in &mut cases {
        case.tags.sort_unstable();
        case.tags.dedup();
    }
    cases
}
