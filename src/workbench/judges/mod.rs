//! Judges' calibrations, and what a gate should say about them.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::Workbench;
use crate::{
    Error, Result,
    analysis::{
        Thresholds,
        cases::ScoredRun,
        judges::{Calibration, JudgeDoubt, JudgeStatus, VersionComparison},
        labels::Labels,
        online::report::{JudgeErrors, KnownErrors},
    },
    model::{JudgeVerdict, JudgeVersion, Name},
    runner::scoring::Judge,
    store::Scope,
};

fn version_of(judge: &Judge) -> JudgeVersion {
    JudgeVersion { judge_id: judge.id().into(), judge_version: Some(judge.version().into()) }
}

/// Of the named version among one judge's, or else of the newest.
fn position_of(versions: &[Calibration], name: Option<&str>) -> Result<usize> {
    let Some(name) = name else { return Ok(0) };
    versions.iter().position(|own| own.judge.judge_version.is_some_and(|own| own == name)).ok_or_else(|| {
        let known = versions.iter().filter_map(|own| own.judge.judge_version).join(", ");
        Error::not_found(format!("{} has no version `{name}`", versions[0].judge.judge_id))
            .hint(format!("Its versions are {known}."))
    })
}

impl Workbench {
    /// Each judge that `flipside.toml` defines, with its rubric's version. One that is defined wrongly
    /// is left out here, and says why when it is asked to score.
    pub fn configured_judges(&self) -> Vec<(JudgeVersion, Option<Name>)> {
        let judges = self.config.judges.keys().filter_map(|id| Judge::new(&self.config, id).ok());
        judges.map(|judge| (version_of(&judge), Some(judge.rubric_version().into()))).collect()
    }

    /// Labels of all apps count; `app` only chooses the thresholds.
    fn calibrations_of(
        &self,
        app: Option<&str>,
        is_wanted: impl Fn(JudgeVersion) -> bool,
    ) -> Result<Vec<Calibration>> {
        let snapshot = self.store.snapshot()?;
        let (labels, verdicts) =
            rayon::join(|| self.labels(None), || snapshot.records::<JudgeVerdict>(&Scope::default()));
        let (labels, mut verdicts) = (labels?, verdicts?);
        verdicts.splice(0..0, self.verdicts_stored_after(&labels)?);
        let configured = self.configured_judges();
        let mut by_version: BTreeMap<JudgeVersion, Vec<&JudgeVerdict>> =
            configured.iter().map(|own| (own.0, Vec::new())).collect();
        verdicts.iter().for_each(|verdict| by_version.entry(verdict.judge()).or_default().push(verdict));
        by_version.retain(|&judge, _| is_wanted(judge));

        let thresholds = self.judge_thresholds(app);
        let rubric = |judge| configured.iter().find(|own| own.0 == judge).and_then(|own| own.1);
        let of_version = |(judge, verdicts): (JudgeVersion, Vec<_>)| {
            Calibration::of(judge, rubric(judge), &verdicts, &labels, thresholds)
        };
        Ok(by_version.into_par_iter().map(of_version).collect())
    }

    /// Of the runs that were imported after their labels.
    fn verdicts_stored_after(&self, labels: &Labels) -> Result<Vec<JudgeVerdict>> {
        let snapshot = self.store.snapshot()?;
        let unplaced = labels.all().filter(|label| label.app.is_empty()).map(|label| &*label.target_id);
        let is_stored = |id: &&str| crate::model::run_and_case(id).any(|(run, _)| snapshot.has_run(run));
        Ok(self.known(None, &unplaced.unique().filter(is_stored).collect_vec())?.verdicts)
    }

    pub fn judge_thresholds(&self, app: Option<&str>) -> &Thresholds {
        let only = self.config.apps.keys().exactly_one().ok().map(String::as_str);
        self.thresholds(app.or(only).unwrap_or_default())
    }

    /// A judge's versions, the newest first. There is at least one.
    pub fn judge_versions(&self, app: Option<&str>, judge_id: &str) -> Result<Vec<Calibration>> {
        let all = self.calibrations(app)?;
        let names = all.iter().map(|own| own.judge.judge_id).dedup().join(", ");
        let versions = all.into_iter().filter(|own| own.judge.judge_id == judge_id).collect_vec();
        if versions.is_empty() {
            return Err(Error::not_found(format!("there is no judge `{judge_id}`")).hint(match &*names {
                "" => "Define one in flipside.toml, or add its verdicts with `flipside import --kind verdicts FILE`.".into(),
                names => format!("The judges are {names}."),
            }));
        }
        Ok(versions)
    }

    /// Every version that is configured, has a verdict on a labelled target or scores production: by
    /// judge, the newest version first.
    pub fn calibrations(&self, app: Option<&str>) -> Result<Vec<Calibration>> {
        let snapshot = self.store.snapshot()?;
        let of_app = |app: String| snapshot.online_days(&app);
        let (all, days) = rayon::join(
            || self.calibrations_of(app, |_| true),
            || snapshot.apps().into_par_iter().map(of_app).collect::<Result<Vec<_>>>(),
        );
        let mut all = all?;
        let mut since = BTreeMap::new();
        for day in days?.into_iter().flatten() {
            let judge = day
                .version
                .judge_id
                .map(|judge_id| JudgeVersion { judge_id, judge_version: day.version.judge_version });
            if let Some(judge) = judge.filter(|&judge| all.iter().all(|own| own.judge != judge)) {
                since.entry(judge).and_modify(|first| *first = day.day.min(*first)).or_insert(day.day);
            }
        }
        for (judge, first) in since {
            let unlabelled =
                Calibration::of(judge, None, &[], &Labels::default(), self.judge_thresholds(app));
            all.push(Calibration { since: Some(first), ..unlabelled });
        }
        let configured = self.configured_judges();
        let is_current = |judge| configured.iter().any(|own| own.0 == judge);
        all.sort_by_key(|own| {
            (own.judge.judge_id, std::cmp::Reverse((is_current(own.judge), own.since, own.judge)))
        });
        Ok(all)
    }

    /// The named version, or else the newest.
    pub fn calibration(
        &self,
        app: Option<&str>,
        judge_id: &str,
        version: Option<&str>,
    ) -> Result<Calibration> {
        let mut versions = self.judge_versions(app, judge_id)?;
        Ok(versions.swap_remove(position_of(&versions, version)?))
    }

    /// With none named, `after` is the newest version and `before` the one before it.
    pub fn compare_judge_versions(
        &self,
        app: Option<&str>,
        judge_id: &str,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Result<VersionComparison> {
        let versions = self.judge_versions(app, judge_id)?;
        let after = position_of(&versions, after)?;
        let before = if before.is_some() { position_of(&versions, before)? } else { after + 1 };
        let earlier = versions.get(before).ok_or_else(|| {
            Error::not_found(format!("{} has no earlier version to compare with", versions[after].judge))
                .hint("`flipside judge list` shows the versions.")
        })?;
        Ok(VersionComparison::of(earlier, &versions[after]))
    }

    /// The errors of each judge version that has enough labels to be calibrated.
    pub fn judge_errors(&self, app: &str) -> Result<KnownErrors> {
        let calibrated = self
            .calibrations_of(Some(app), |_| true)?
            .into_iter()
            .filter(|own| own.status != JudgeStatus::Uncalibrated);
        let errors = |Calibration { judge, confusion, .. }| {
            let errors =
                JudgeErrors { on_passes: confusion.pass_recall(), on_failures: confusion.fail_recall() };
            ((Some(judge.judge_id), judge.judge_version), errors)
        };
        Ok(calibrated.map(errors).collect())
    }

    /// One for each judge of the run that is not trusted. Labels that cannot be read earn no trust.
    pub fn judge_doubts(&self, run: &ScoredRun) -> Vec<JudgeDoubt> {
        let scores = run
            .run
            .attempts()
            .iter()
            .flat_map(|attempt| &attempt.scores)
            .filter(|score| score.verdict.is_some());
        let mut criteria = BTreeMap::<Name, Vec<Name>>::new();
        for (version, criterion) in
            scores.filter_map(|score| Some((score.scorer_version?, score.criterion))).unique()
        {
            criteria.entry(version).or_default().push(criterion);
        }
        if criteria.is_empty() {
            return Vec::new();
        }
        let named = criteria
            .iter()
            .map(|(&version, criteria)| JudgeVersion::of_score(criteria[0], version))
            .collect_vec();
        let has_the_version =
            |judge: JudgeVersion| named.iter().any(|own| own.judge_version == judge.judge_version);
        let calibrations = self.calibrations_of(Some(&run.meta().app), has_the_version).unwrap_or_default();
        let warning = |((scorer_version, criteria), judge): ((Name, Vec<Name>), &JudgeVersion)| {
            let alike = || calibrations.iter().filter(|own| own.judge.judge_version == judge.judge_version);
            // A score that gives a version alone means the one judge that has it.
            let only = || alike().exactly_one().ok().filter(|_| !scorer_version.contains('@'));
            let found = alike().find(|own| own.judge == *judge).or_else(only);
            let status = found.map_or(JudgeStatus::Uncalibrated, |own| own.status);
            let judge = found.map_or(*judge, |own| own.judge);
            (status != JudgeStatus::Trusted).then_some(JudgeDoubt { judge, status, criteria })
        };
        criteria.into_iter().zip(&named).filter_map(warning).collect()
    }
}
