//! Works out all that purges would remove here, so that it can be shown before it is done.

use std::{cell::RefCell, collections::BTreeSet};

use super::purging::PurgePlan;
use crate::{
    Progress, Result,
    model::{GoldenCase, RunStatus, TextSource},
    store::{
        Journal, Removal, Scope, Snapshot,
        purge::{Named, Purged, stand_ins_of},
        tables::Purge,
    },
    workbench::{Workbench, baseline::Baselines},
};

impl Workbench {
    pub(super) fn reach(
        &self,
        snapshot: &Snapshot,
        purges: Vec<Purge>,
        progress: &Progress,
    ) -> Result<PurgePlan> {
        let search = snapshot.search(&purges, progress)?;
        let mut removal =
            Removal { damaged_files: self.store.damaged_files().len(), ..search.removal.clone() };
        self.reach_baselines(snapshot, &mut removal)?;
        let mut unfinished = Vec::new();
        for journal in self.store.journals() {
            let journal = journal?;
            let (meta, named) = (journal.meta(), search.purged.in_app(&journal.meta().app));
            let (goes, texts) = (named.has_run(meta), purged_attempts(&journal, named)?);
            // A run that is under way may yet come to a purged case.
            if goes || texts > 0 || (meta.status == RunStatus::Running && named.names_cases()) {
                unfinished.push(meta.run_id.clone());
                removal.runs.extend(goes.then(|| meta.run_id.clone()));
                removal.texts += texts;
            }
        }
        Ok(PurgePlan { purges, search, unfinished, golden_apps: Vec::new(), removal })
    }

    /// A golden file may be all that says which trace a case came from.
    pub(super) fn add_cases_of_files(&self, purge: &mut Purge) {
        let purged = Purged::of(std::slice::from_ref(purge));
        for app in self.config.apps.keys().filter(|app| purged.in_app(app).names_traces()) {
            let made = RefCell::new(Vec::new());
            let note = |case: &GoldenCase| {
                made.borrow_mut().extend(purged.has_case(app, case).then(|| stand_ins_of(case)));
                false
            };
            // A file that cannot be read is named with the rest of the reach.
            self.drop_from_golden_file(app, &note, true).ok();
            made.take().into_iter().flatten().for_each(|id| purge.add_case(app, id));
        }
    }

    /// A file that cannot be rewritten does not keep the rest from going.
    pub(super) fn reach_golden_files(&self, plan: &mut PurgePlan, apps: Vec<String>) {
        let purged = &plan.search.purged;
        for app in apps.into_iter().filter(|app| purged.in_app(app).names_traces()) {
            match self.drop_from_golden_file(&app, &|case| purged.has_case(&app, case), true) {
                Ok(None) => {}
                Ok(Some((path, cases))) => {
                    plan.removal.golden_files.insert(path, cases);
                    plan.golden_apps.push(app);
                }
                Err(error) => plan.removal.out_of_reach.push(error.message),
            }
        }
    }

    /// An app's pinned run, its newest run that can be a baseline, and those that a run which stays
    /// has failed against.
    fn reach_baselines(&self, snapshot: &Snapshot, removal: &mut Removal) -> Result<()> {
        if removal.runs.is_empty() {
            return Ok(());
        }
        let (baselines, mut in_use) = (Baselines::new(self, snapshot, &[]), BTreeSet::new());
        for app in snapshot.apps() {
            removal.pinned.extend(baselines.pinned(&app)?.filter(|id| removal.runs.contains(id)));
            let mut newest = None;
            // Damage elsewhere must not stop a purge.
            for run in snapshot.runs(Scope::app(&app)).flatten() {
                if newest.is_none() && baselines.qualifies(&run) {
                    newest = Some(run.meta().run_id.clone());
                }
                let gate = run.recorded_gate().filter(|_| !removal.runs.contains(&run.meta().run_id));
                let failed = gate.map(|gate| &gate.brief).filter(|brief| !brief.reasons.is_empty());
                in_use.extend(failed.and_then(|brief| brief.baseline_run_id.clone()));
            }
            in_use.extend(newest);
        }
        removal.baselines = &(&in_use & &removal.runs) | &removal.pinned;
        Ok(())
    }
}

fn purged_attempts(journal: &Journal, named: &Named) -> Result<usize> {
    let mut count = 0;
    for attempt in journal.attempts().iter().filter(|_| named.names_traces()) {
        let is_the_trace = journal.text(attempt.row)?.trace_id.is_some_and(|id| named.has_trace(id.as_str()));
        count += usize::from(is_the_trace || named.has_case_id(&attempt.case_id));
    }
    Ok(count)
}
