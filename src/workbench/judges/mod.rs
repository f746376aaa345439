//! Judges' calibrations, and what a gate should say about them.

pub mod draw;
pub mod drift;
pub mod scoring;

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::{Workbench, review::labels::records_of};
use crate::{
    Error, Result,
    analysis::{
        Thresholds,
        cases::ScoredRun,
        judges::{Calibration, JudgeDoubt, JudgeStatus, VersionComparison},
        labels::Labels,
        online::{
            days::Version,
            report::{JudgeErrors, KnownErrors},
        },
    },
    model::{Check, CheckKind, JudgeVerdict, JudgeVersion, Label, Name, run_and_case},
    runner::scoring::Judge,
};

fn version_of(judge: &Judge) -> JudgeVersion {
    JudgeVersion { judge_id: judge.id().into(), judge_version: Some(judge.version().into()) }
}

/// A trace that several judges scored is counted under their joined names, which are no judge's.
fn only_judge(Version { judge_id, judge_version, .. }: Version) -> Option<JudgeVersion> {
    Some(JudgeVersion { judge_id: judge_id.filter(|id| !id.contains('+'))?, judge_version })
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
    /// Each judge that `flipside.toml` defines, with the version that it gives its rubric. One that is defined wrongly
    /// is left out here, and says why when it is asked to score.
    pub fn configured_judges(&self) -> Vec<(JudgeVersion, Option<Name>)> {
        let judges = self.config.judges.keys().filter_map(|id| Judge::new(&self.config, id).ok());
        let rubric = |judge: &Judge| self.config.judges[judge.id()].rubric_version.as_deref().map(Name::from);
        judges.map(|judge| (version_of(&judge), rubric(&judge))).collect()
    }

    /// Labels of all apps count; `app` only chooses the thresholds, which otherwise are those of the judge's app.
    fn calibrations_of(
        &self,
        app: Option<&str>,
        is_wanted: impl Fn(JudgeVersion) -> bool,
    ) -> Result<Vec<Calibration>> {
        let (labels, verdicts) = self.labels_and_verdicts(None)?;
        let configured = self.configured_judges();
        let mut by_version: BTreeMap<JudgeVersion, Vec<&JudgeVerdict>> =
            configured.iter().map(|own| (own.0, Vec::new())).collect();
        verdicts.iter().for_each(|verdict| by_version.entry(verdict.judge()).or_default().push(verdict));
        by_version.retain(|&judge, _| is_wanted(judge));

        let rubric = |judge| configured.iter().find(|own| own.0 == judge).and_then(|own| own.1);
        let of_version = |(judge, verdicts): (JudgeVersion, Vec<&JudgeVerdict>)| {
            let only_app =
                verdicts.iter().map(|own| own.app.as_str()).filter(|app| !app.is_empty()).all_equal_value();
            Calibration::of(
                judge,
                rubric(judge),
                &verdicts,
                &labels,
                self.judge_thresholds(app.or(only_app.ok())),
            )
        };
        Ok(by_version.into_par_iter().map(of_version).collect())
    }

    /// The verdicts are oldest first. A label brings its target's verdicts with it, unless the target was stored or
    /// scored after it, and only then are runs and production searched.
    fn labels_and_verdicts(&self, app: Option<&str>) -> Result<(Labels, Vec<JudgeVerdict>)> {
        let snapshot = self.store.snapshot()?;
        let (labels, stored) =
            rayon::join(|| self.labels(app), || records_of::<JudgeVerdict>(&snapshot, app));
        let (labels, stored) = (labels?, stored?);
        let judged: HashSet<&String> = stored.iter().map(|own| &own.target_id).collect();
        let is_of_a_run =
            |label: &Label| run_and_case(&label.target_id).any(|(run, _)| snapshot.has_run(run));
        let unjudged = labels.all().filter(|label| {
            !judged.contains(&label.target_id) && (label.app.is_empty() || !is_of_a_run(label))
        });
        let by_app = unjudged.map(|label| (label.app, &*label.target_id)).into_group_map();
        let search =
            |(app, ids): (Name, Vec<&str>)| self.known(Some(&*app).filter(|app| !app.is_empty()), &ids);
        let found: Vec<_> = by_app.into_par_iter().map(search).collect::<Result<_>>()?;
        let late = found.into_iter().flat_map(|known| known.verdicts).sorted_by_key(|own| own.at);
        Ok((labels, late.chain(stored).collect()))
    }

    fn judge_thresholds(&self, app: Option<&str>) -> &Thresholds {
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
        let of_app = |app: String| Ok((Name::from(&app), snapshot.online_days(&app)?));
        let (all, days) = rayon::join(
            || self.calibrations_of(app, |_| true),
            || snapshot.apps().into_par_iter().map(of_app).collect::<Result<Vec<_>>>(),
        );
        let mut all = all?;
        for (of_app, days) in days? {
            let first_days = days.iter().unique_by(|day| day.version.judge());
            for (day, judge) in first_days.filter_map(|day| Some((day.day, only_judge(day.version)?))) {
                let index = all.iter().position(|own| own.judge == judge).unwrap_or(all.len());
                if index == all.len() {
                    all.push(Calibration::of(
                        judge,
                        None,
                        &[],
                        &Labels::default(),
                        self.judge_thresholds(app),
                    ));
                }
                all[index].apps.insert(of_app);
                all[index].since = all[index].since.into_iter().chain([day]).min();
            }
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

    /// The app that a judge is for: the one named, else the only one that it checks or has judged.
    pub fn app_of_judge(&self, named: Option<&str>, judge_id: &str) -> Result<String> {
        let names_it = |check: &Check| matches!(&check.kind, CheckKind::Judge { name } if name == judge_id);
        let checked = self
            .config
            .apps
            .iter()
            .filter(|(_, app)| app.checks.iter().any(names_it))
            .map(|(name, _)| Name::from(name));
        let judged = self.judge_versions(named, judge_id)?.into_iter().flat_map(|own| own.apps);
        let only = checked.chain(judged).all_equal_value().ok();
        self.app(named.or(only.as_deref()))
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

    /// The errors of each judge version that has enough labels to be calibrated. `app` may be empty.
    pub fn judge_errors(&self, app: &str) -> Result<KnownErrors> {
        let calibrated = self
            .calibrations_of(Some(app).filter(|app| !app.is_empty()), |_| true)?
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
