//! A purge: planned, shown, carried out, and until it has spread, open to being withdrawn.

use std::{collections::BTreeMap, fs};

use itertools::Itertools;

use crate::{
    Error, Progress, Result,
    error::OrCannot,
    model::{Time, stand_in},
    store::{
        Record, Removal, Snapshot,
        purge::{Purged, Search},
        sharing::SyncLock,
        tables::Purge,
    },
    workbench::Workbench,
};

pub struct PurgePlan {
    pub(super) purges: Vec<Purge>,
    pub(super) search: Search,
    /// The runs in journals that must be stored before they can be purged.
    pub(super) unfinished: Vec<String>,
    /// The apps whose golden file loses cases.
    pub(super) golden_apps: Vec<String>,
    /// All that it would remove here.
    pub removal: Removal,
}

impl Workbench {
    /// `request` has ids as the user gave them.
    pub fn plan_purge(&self, request: &Purge, progress: &Progress) -> Result<PurgePlan> {
        check_scope(request)?;
        let snapshot = self.store.snapshot()?;
        let mut purge = Purge { trace_ids: Vec::new(), ..request.clone() };
        // Naming a run that was purged already finishes a purge that was killed.
        let earlier = snapshot.purges()?;
        let is_gone = |id: &String| !snapshot.has_run(id) && earlier.iter().any(|it| it.run_ids.contains(id));
        for id in request.run_ids.iter().filter(|id| !is_gone(id)) {
            // A purge spares runs that are newer than itself, and a run's clock may be ahead.
            purge.at = purge.at.max(self.time_of_run(&snapshot, id, request.only_app.as_deref())?);
        }
        for id in &request.trace_ids {
            purge.trace_ids.extend(self.trace_id_forms(id)?.iter().map(|form| stand_in(form)));
        }
        take_over_from_format_1(&mut purge, &earlier);
        purge.trace_ids = purge.trace_ids.into_iter().unique().collect();
        self.add_cases_of_files(&mut purge);
        let mut plan = self.reach(&snapshot, vec![purge], progress)?;
        self.reach_golden_files(&mut plan, self.config.apps.keys().cloned().collect());
        if plan.removal.is_empty()
            && request.trace_ids.iter().any(|id| self.config.masking.is_personal_trace_id(id))
        {
            return Err(Error::not_found(
                "that trace is not here, and its id is stored under a key that may not be here either",
            )
            .hint("Sync first, and then purge it."));
        }
        Ok(plan)
    }

    fn time_of_run(&self, snapshot: &Snapshot, id: &str, only_app: Option<&str>) -> Result<Time> {
        let meta = match snapshot.run(id)? {
            Some(run) => Some(run.meta().clone()),
            None => self.store.journal(id)?.map(|journal| journal.meta().clone()),
        };
        let meta = meta.filter(|meta| only_app.is_none_or(|app| app == meta.app));
        meta.map(|meta| meta.created_at).ok_or_else(|| {
            Error::not_found(format!("there is no run `{id}`"))
                .hint("A purge takes whole run ids. `flipside runs` lists them.")
        })
    }

    /// Returns once the data has left the disk.
    pub fn purge(&self, plan: PurgePlan, progress: &Progress) -> Result<Removal> {
        self.carry_out(plan, &self.store.lock_for_sync()?, progress)
    }

    /// Repeats purges that were made elsewhere.
    pub(in crate::workbench) fn repeat_purges(
        &self,
        purges: Vec<Purge>,
        turn: &SyncLock,
        progress: &Progress,
    ) -> Result<Removal> {
        let mut plan = self.reach(&self.store.snapshot()?, purges, progress)?;
        // A fresh checkout's file is left for git to update, or its run would count as edited.
        let apps = plan.removal.cases.iter().map(|(app, _)| app.clone()).dedup().collect();
        self.reach_golden_files(&mut plan, apps);
        self.carry_out(plan, turn, progress)
    }

    /// The record is written last, so that a purge which is killed can be run again.
    fn carry_out(&self, plan: PurgePlan, _turn: &SyncLock, progress: &Progress) -> Result<Removal> {
        let PurgePlan { mut purges, mut search, unfinished, golden_apps, removal } = plan;
        unfinished.iter().try_for_each(|id| self.store_stopped_run(id))?;
        self.store.clear_call_cache()?;
        for path in self.store.damaged_files() {
            fs::remove_file(&path).or_cannot("remove", &path)?;
        }
        for app in &golden_apps {
            self.drop_from_golden_file(app, &|case| search.purged.has_case(app, case), false)?;
        }
        self.store.write(|transaction| {
            if transaction.before().version() != search.version {
                search = transaction.before().search(&purges, progress)?;
            }
            transaction.cut(&search, progress)?;
            purges.extend(search.sequel.take());
            transaction.append(&purges)
        })?;
        self.store.finish_removal(progress)?;
        let Removal { runs, rows, cases, texts, .. } = search.removal;
        Ok(Removal { runs, rows, cases, texts, ..removal })
    }

    /// Forgets the newest purge that no remote has, so that the next sync brings back what the
    /// remote holds of its data. Gives the time at which that purge was made.
    pub fn withdraw_purge(&self) -> Result<Time> {
        let none = || {
            Error::not_found("no purge is waiting to be synced")
                .hint("One that has reached a remote cannot be withdrawn.")
        };
        if self.purges()?.is_empty() {
            return Err(none());
        }
        let turn = self.store.lock_for_sync()?;
        let (purges, ledgers) = (self.purges()?, self.store.ledgers(&turn)?);
        let has_spread = |key: &u64| ledgers.iter().any(|ledger| ledger.has_spread(key));
        // A purge and its sequels bear one time.
        let by_time = purges.into_iter().map(|(key, purge)| (purge.at, key)).into_group_map();
        let waiting = by_time.into_iter().filter(|(_, keys)| !keys.iter().any(has_spread));
        let (at, keys) = waiting.max().ok_or_else(none)?;
        self.store.forget_parcels(&turn)?;
        self.store.write(|transaction| transaction.forget_purges(&keys))?;
        Ok(at)
    }

    /// The apps whose golden set has had a new version since `at`.
    pub fn sets_changed_since(&self, at: Time) -> Result<Vec<String>> {
        let (snapshot, mut changed) = (self.store.snapshot()?, Vec::new());
        for app in snapshot.golden_apps() {
            if snapshot.golden_versions(&app)?.iter().any(|version| version.created_at > at) {
                changed.push(app);
            }
        }
        Ok(changed)
    }

    /// What was ever purged here, which must not be fetched again.
    pub fn purged(&self) -> Result<Purged> {
        self.store.snapshot()?.purged()
    }

    /// Every purge that was carried out here, by key.
    pub(in crate::workbench) fn purges(&self) -> Result<BTreeMap<u64, Purge>> {
        self.store.snapshot()?.purges()?.into_iter().map(|purge| Ok((purge.key()?, purge))).collect()
    }
}

fn check_scope(request: &Purge) -> Result<()> {
    if request.trace_ids.iter().chain(&request.run_ids).any(|id| id.trim().is_empty()) {
        return Err(Error::new("an id is empty, so nothing was removed").hint("Is a variable not set?"));
    }
    match request.before {
        Some(before) if before > request.at => Err(Error::new(format!("{before} is in the future"))
            .hint("Give a date that has passed, or an age such as 180d. Nothing was removed.")),
        _ => Ok(()),
    }
}

/// Format 1 left short values, tags and ids in the results of a purged trace. Only its record still
/// says which those are, so purging the trace again takes them from there.
fn take_over_from_format_1(purge: &mut Purge, earlier: &[Purge]) {
    let asked = purge.trace_ids.clone();
    for old in earlier {
        if old.trace_ids.iter().any(|id| !asked.contains(id) && asked.contains(&stand_in(id))) {
            purge.trace_ids.extend(old.trace_ids.iter().filter(|id| id.contains(':')).map(|id| stand_in(id)));
            old.cases.iter().for_each(|case| purge.add_case(&case.app, stand_in(&case.case_id)));
        }
    }
}
