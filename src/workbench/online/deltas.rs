//! Offline against online, release by release.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;

use super::releases::standing;
use crate::{
    Progress, Result,
    analysis::{
        online::ab::AbTest,
        online::deltas::{Delta, Finding, WINDOW_DAYS, Warning},
        online::tags::TagGap,
        summary::GateBrief,
    },
    error::ErrorKind,
    model::{NameMap, Release, Time},
    store::Snapshot,
    workbench::{
        Workbench,
        baseline::{Baseline, Baselines},
        loaded::stored,
    },
};

struct AppReleases {
    app: String,
    releases: Vec<Release>,
    tests: Vec<AbTest>,
}

/// A release, or an A/B test that names one which was never imported.
#[derive(Clone, Copy)]
struct Entry<'a> {
    of: &'a AppReleases,
    name: &'a str,
    release: Option<&'a Release>,
}

impl AppReleases {
    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let unreleased = self
            .tests
            .iter()
            .filter(|test| self.releases.iter().all(|release| test.release != release.release));
        let released = self.releases.iter().map(|release| (&*release.release, Some(release)));
        let all = unreleased.map(|test| (test.release.as_str(), None)).chain(released);
        all.map(|(name, release)| Entry { of: self, name, release })
    }
}

impl Entry<'_> {
    fn released_at(self) -> Option<Time> {
        self.release?.released_at
    }
}

impl Workbench {
    /// Of one app or of all, newest first. An A/B test whose release was never imported is listed too.
    pub fn deltas(&self, app: Option<&str>, limit: usize, progress: &Progress) -> Result<Vec<Delta>> {
        let snapshot = self.store.snapshot()?;
        let baselines = Baselines::new(self, &snapshot, &[]);
        let of_app = |app: String| {
            Ok(AppReleases {
                releases: dated_releases(&snapshot, &app)?,
                tests: snapshot.ab_tests(&app)?,
                app,
            })
        };
        let apps =
            self.app_or_all(&snapshot, app)?.into_par_iter().map(of_app).collect::<Result<Vec<_>>>()?;
        let entries = apps.iter().flat_map(AppReleases::entries);
        let shown = entries
            .sorted_by_key(|entry| (newest_first(entry.released_at()), Reverse(entry.name)))
            .take(limit)
            .collect_vec();
        shown
            .into_par_iter()
            .map(|entry| progress.check().and_then(|()| self.delta(entry, &snapshot, &baselines)))
            .collect()
    }

    /// Each release's name and time, oldest first.
    pub fn release_times(&self, app: &str) -> Result<Vec<(String, Time)>> {
        let releases = dated_releases(&self.store.snapshot()?, app)?.into_iter();
        Ok(releases
            .filter_map(|release| Some((release.release, release.released_at?)))
            .sorted_by_key(|pair| pair.1)
            .collect())
    }

    fn delta(&self, entry: Entry, snapshot: &Snapshot, baselines: &Baselines) -> Result<Delta> {
        let Entry { of: AppReleases { app, releases, tests }, name, release } = entry;
        let config = self.config.app(app);
        let mut delta = Delta {
            release: name.into(),
            app: app.clone(),
            released_at: entry.released_at(),
            run_id: release.map(|release| release.run_id.clone()),
            ..Delta::default()
        };
        let mut no_offline = |cause: String| delta.warnings.push(Warning::NoOfflineChange { cause });
        match release.map(|release| self.gate_of_release(release, snapshot, baselines)) {
            Some(Ok(gate)) => delta.set_offline(gate),
            Some(Err(error)) if error.kind == ErrorKind::NotFound => no_offline(error.message),
            Some(Err(error)) => return Err(error),
            None => no_offline("no imported release names its run".into()),
        }
        if let Some(test) = tests.iter().find(|test| test.release == name) {
            delta.set_ab_test(test, config.online.treatment_share.fraction());
        } else if let Some(at) = delta.released_at {
            let days = snapshot
                .online_days_within(app, at.day().plus_days(-WINDOW_DAYS)..=at.plus_days(WINDOW_DAYS))?;
            delta.set_before_and_after(
                &days,
                &releases.iter().filter_map(|release| release.released_at).collect_vec(),
            );
        }
        delta.decide(config.thresholds.z);
        if delta.finding == Finding::Diverge {
            delta.tag_gaps = self.tag_gaps(&delta)?;
        }
        Ok(delta)
    }

    pub(super) fn gate_of_release(
        &self,
        release: &Release,
        snapshot: &Snapshot,
        baselines: &Baselines,
    ) -> Result<GateBrief> {
        let run = stored(snapshot, &release.run_id)?;
        // A baseline that was pinned later says nothing about this release.
        let recorded = run.recorded_gate().and_then(|gate| gate.brief.baseline_run_id.as_ref());
        let is_pinned = baselines.pinned(&run.meta().app)?.is_some();
        let named = release.baseline_run_id.as_ref().or(recorded.filter(|_| is_pinned));
        match named {
            Some(id) => baselines.gate_against(&run, Baseline::Stored(stored(snapshot, id)?)),
            None => baselines.current_gate(&run),
        }
    }

    /// Production up to a week after the release, against the cases that its run had.
    fn tag_gaps(&self, delta: &Delta) -> Result<Vec<TagGap>> {
        let Some(run_id) = &delta.run_id else { return Ok(Vec::new()) };
        let until = delta.released_at.map_or(Time::MAX, |at| at.plus_days(WINDOW_DAYS));
        let mut production = self.production_tags(&delta.app, until)?;
        if production.traces == 0 {
            production = self.production_tags(&delta.app, Time::MAX)?;
        }
        let (run, mut cases_by_tag) = (self.load(run_id)?, NameMap::default());
        for case in &run.cases {
            let tags = run.attempts(case).iter().flat_map(|attempt| &attempt.tags).unique();
            tags.for_each(|&tag| *cases_by_tag.entry(tag).or_default() += 1);
        }
        Ok(production.gaps(&cases_by_tag, run.cases.len()))
    }

    pub(super) fn app_or_all(&self, snapshot: &Snapshot, app: Option<&str>) -> Result<Vec<String>> {
        app.map_or_else(|| Ok(snapshot.apps()), |app| self.app(Some(app)).map(|app| vec![app]))
    }
}

/// One that states no time gets its run's.
fn dated_releases(snapshot: &Snapshot, app: &str) -> Result<Vec<Release>> {
    let mut releases = standing::<Release>(snapshot, Some(app))?;
    for release in releases.iter_mut().filter(|release| release.released_at.is_none()) {
        release.released_at = snapshot.run(&release.run_id)?.map(|run| run.meta().created_at);
    }
    Ok(releases)
}

/// A test with no known release is most likely still running.
fn newest_first(released_at: Option<Time>) -> Reverse<Time> {
    Reverse(released_at.unwrap_or(Time::MAX))
}
