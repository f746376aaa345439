//! What a new run says about itself.

use serde_json::json;

use super::{RunRequest, SOURCE, detail, plan::Origin};
use crate::{
    model::{Mode, RunMeta, RunStatus, Time},
    runner::git::Checkout,
};

pub(super) fn new_meta(app: &str, request: &RunRequest, origin: Origin, checkout: &Checkout) -> RunMeta {
    let now = Time::now();
    let mut meta = RunMeta {
        app: app.into(),
        mode: request.mode,
        created_at: now,
        commit: checkout.commit.clone(),
        branch: checkout.branch.clone(),
        source: SOURCE.into(),
        ..RunMeta::default()
    };
    let mut details = Vec::new();
    match origin {
        // It stays on its run's branch, so that a candidate cannot become a baseline by being rerun on main.
        Origin::Rerun(run) => {
            let mode = if run.meta().status == RunStatus::Finished { run.meta().mode } else { Mode::Scoped };
            (meta.mode, meta.branch) = (mode, run.meta().branch.clone());
            details.push((detail::RERUN_OF, run.id().into()));
        }
        // Its outputs are as old as its run's, and it must not displace a newer baseline.
        Origin::Rescore(run) => {
            let created_at = Time::from_micros(run.meta().created_at.micros() + 1);
            meta = RunMeta { created_at, source: SOURCE.into(), baseline_run_id: None, ..run.meta().clone() };
            meta.details.remove(detail::CHECKS);
            details.push((detail::RESCORE_OF, run.id().into()));
        }
        Origin::GoldenSet | Origin::Case(_) => {}
    }
    let is_dirty =
        checkout.commit.is_some() && checkout.changed.is_some() && !matches!(origin, Origin::Rescore(_));
    details.extend(is_dirty.then(|| (detail::UNCOMMITTED, "true".into())));
    details.extend(
        (!request.overrides.is_empty()).then(|| (detail::OVERRIDES, json!(request.overrides).to_string())),
    );
    details.extend((!request.checks.is_empty()).then(|| (detail::CHECKS, json!(request.checks).to_string())));
    meta.details
        .extend(details.into_iter().map(|(key, value)| (key.into(), value)).chain(request.details.clone()));
    let made_up = || format!("{}-{:04x}", now.timestamp().strftime("%y%m%d-%H%M%S"), fastrand::u16(..));
    RunMeta {
        run_id: request.run_id.clone().unwrap_or_else(made_up),
        mode: if request.scope.is_everything() { meta.mode } else { Mode::Scoped },
        created_at: request.created_at.unwrap_or(meta.created_at),
        commit: request.commit.clone().or(meta.commit.take()),
        branch: request.branch.clone().or(meta.branch.take()),
        ..meta
    }
}
