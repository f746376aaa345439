//! What a new run says about itself.

use super::{RunRequest, SOURCE, plan::Origin};
use crate::{
    model::{Departure, Mode, Provenance, RunMeta, RunStatus, Time, is_same_commit},
    runner::git::Checkout,
    workbench::Workbench,
};

impl Workbench {
    pub(super) fn new_meta(
        &self,
        app: &str,
        request: &RunRequest,
        origin: Origin,
        checkout: &Checkout,
    ) -> RunMeta {
        let now = self.time_for_new_run(app);
        let mut meta = match origin {
            Origin::Rescore(run) => self.meta_of_rescore(run.meta(), checkout),
            _ => RunMeta {
                app: app.into(),
                mode: request.mode,
                created_at: now,
                commit: checkout.commit.clone(),
                branch: checkout.branch.clone(),
                provenance: self.provenance_of(checkout),
                ..RunMeta::default()
            },
        };
        if let Origin::Rerun(run) = origin {
            self.mark_rerun(&mut meta, run.meta());
        }
        name_commit_and_branch(&mut meta, request);
        if !matches!(origin, Origin::Case(_)) {
            let ancestry = meta.commit.as_ref().and_then(|commit| checkout.ancestry(commit));
            meta.provenance.ancestry = ancestry.or(meta.provenance.ancestry.take());
        }
        if request.is_trial {
            meta.provenance.depart(Departure::Trial);
        }
        meta.provenance.overrides.extend(request.overrides.clone());
        meta.provenance.checks.clone_from(&request.checks);
        meta.details.extend(request.details.clone());
        let made_up = || format!("{}-{:04x}", now.timestamp().strftime("%y%m%d-%H%M%S"), fastrand::u16(..));
        RunMeta {
            run_id: request.run_id.clone().unwrap_or_else(made_up),
            mode: if request.scope.is_everything() { meta.mode } else { Mode::Scoped },
            created_at: request.created_at.unwrap_or(meta.created_at),
            source: SOURCE.into(),
            ..meta
        }
    }

    /// A rerun mixes its run's prompt and model with the code that is checked out, so it is main's
    /// only when both are.
    fn mark_rerun(&self, meta: &mut RunMeta, run: &RunMeta) {
        meta.mode = if run.status == RunStatus::Finished { run.mode } else { Mode::Scoped };
        meta.provenance.rerun_of = Some(run.run_id.clone());
        let is_same_code = match (&meta.commit, &run.commit) {
            (Some(now), Some(then)) => is_same_commit(now, then),
            (now, then) => now == then,
        };
        if !is_same_code {
            meta.provenance.depart(Departure::OtherCheckout);
        }
        if meta.branch.is_none() || self.main_branch(meta).holds(meta) {
            meta.branch.clone_from(&run.branch);
        }
    }

    /// Its outputs are as old as its run's, and it must not displace a newer baseline.
    fn meta_of_rescore(&self, run: &RunMeta, checkout: &Checkout) -> RunMeta {
        let was = run.provenance.clone();
        let mut provenance = Provenance {
            rescore_of: Some(run.run_id.clone()),
            is_file: false,
            found: None,
            against: None,
            ..was
        };
        if !self.is_mains_checkout(&run.app, checkout) {
            provenance.depart(Departure::OtherCheckout);
        }
        let created_at = Time::from_micros(run.created_at.micros() + 1);
        RunMeta { created_at, baseline_run_id: None, provenance, ..run.clone() }
    }
}

/// Whoever names a branch vouches that the commit is on it. Another commit alone may be anywhere.
fn name_commit_and_branch(meta: &mut RunMeta, request: &RunRequest) {
    if let Some(named) = &request.commit {
        let is_checked_out = meta.commit.as_ref().is_some_and(|commit| is_same_commit(commit, named));
        if !is_checked_out {
            meta.commit = Some(named.clone());
        }
        if !is_checked_out && request.branch.is_none() {
            meta.branch = None;
            meta.provenance.depart(Departure::OtherCommit);
        }
    }
    if request.branch.is_some() {
        meta.branch.clone_from(&request.branch);
    }
}
