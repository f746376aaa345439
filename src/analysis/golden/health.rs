//! Whether a golden set still describes production, and can still catch a regression.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::{
    coverage::{Part, coverage},
    groups::Group,
    standing::{Standing, standings},
    trends::{Overfitting, Sensitivity},
};
use crate::{
    analysis::{cases::ScoredRun, online::tags::ProductionTags},
    model::{CaseSource, Check, GoldenCase, GoldenSet, Outcome, Split, Time},
};

/// A version's cases, and how each has fared.
#[derive(Debug, Clone)]
pub struct Survey {
    pub set: GoldenSet,
    /// One for each of the set's cases.
    pub standings: Vec<Standing>,
    /// The app's recent finished full runs, oldest first.
    pub runs: Vec<Arc<ScoredRun>>,
    /// The day from which ages are counted.
    pub as_of: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct GoldenHealth {
    pub app: String,
    pub dataset_version: String,
    pub as_of: Time,
    pub cases: usize,
    pub purged: usize,
    pub recent: usize,
    pub recent_share: f64,
    pub from_production: usize,
    pub production_share: f64,
    /// How many full runs the next four figures look at, and the newest, which gives the pass rates.
    pub runs: usize,
    pub run_id: Option<String>,
    pub always_passing: usize,
    pub never_passing: usize,
    pub flaky: usize,
    pub not_run: usize,
    pub duplicates: usize,
    /// The random sample behind the shares of production.
    pub production_traces: usize,
    pub production_failures: usize,
    pub by_tag: Vec<Part>,
    pub by_criterion: Vec<Part>,
    pub by_split: Vec<Part>,
    pub by_source: Vec<Part>,
    pub by_age: Vec<Part>,
    pub overfitting: Option<Overfitting>,
    pub sensitivity: Sensitivity,
}

impl Survey {
    /// `qualified` says which of `runs` could be baselines.
    pub fn new(
        set: GoldenSet,
        runs: Vec<Arc<ScoredRun>>,
        qualified: &[bool],
        app_checks: &[Check],
        as_of: Time,
    ) -> Self {
        Self { standings: standings(&set.cases, &runs, qualified, app_checks), set, runs, as_of }
    }

    /// The cases that are in every one of `groups`.
    pub fn cases<'a>(&'a self, groups: &'a [Group]) -> impl Iterator<Item = (&'a GoldenCase, &'a Standing)> {
        let all = self.set.cases.iter().zip(&self.standings);
        all.filter(|(case, standing)| groups.iter().all(|group| group.has(case, standing, self.as_of)))
    }

    pub fn case(&self, id: &str) -> Option<(&GoldenCase, &Standing)> {
        let index = self.set.position(id)?;
        Some((&self.set.cases[index], &self.standings[index]))
    }

    fn part(&self, group: Group) -> Part {
        let verdicts = self.cases(&[group]).map(|(_, standing)| verdict(standing)).collect_vec();
        Part::of(group, &verdicts, self.set.cases.len())
    }

    /// `targets` are the drops, in points, to say the needed number of cases for.
    pub fn health(
        &self,
        tags: &ProductionTags,
        criteria: &ProductionTags,
        z: f64,
        targets: &[f64],
    ) -> GoldenHealth {
        let GoldenSet { version, cases } = &self.set;
        let count = |group| self.cases(&[group]).count();
        let [recent, from_production] = [Group::Recent, Group::FromProduction].map(|group| self.part(group));
        let by_tag = self
            .cases(&[])
            .flat_map(|(case, standing)| case.tags.iter().map(|&tag| (tag, verdict(standing))));
        let by_criterion = self.standings.iter().flat_map(|standing| standing.criteria.iter().copied());
        let sources = [CaseSource::Handwritten, CaseSource::Production, CaseSource::Incident];
        let ages = Group::AGES.into_iter().map(|age| self.part(age));
        GoldenHealth {
            app: version.app.clone(),
            dataset_version: version.dataset_version.clone(),
            as_of: self.as_of,
            cases: cases.len(),
            purged: version.cases.saturating_sub(cases.len()),
            recent: recent.cases,
            recent_share: recent.share,
            from_production: from_production.cases,
            production_share: from_production.share,
            runs: self.runs.len(),
            run_id: self.runs.last().map(|run| run.id().into()),
            always_passing: count(Group::AlwaysPassing),
            never_passing: count(Group::NeverPassing),
            flaky: count(Group::Flaky),
            not_run: count(Group::NotRun),
            duplicates: count(Group::Duplicate),
            production_traces: tags.traces,
            production_failures: tags.failures,
            by_tag: coverage(Group::Tag, by_tag, cases.len(), tags),
            by_criterion: coverage(Group::Criterion, by_criterion, cases.len(), criteria),
            by_split: [Split::Tune, Split::Heldout].map(|split| self.part(Group::Split(split))).into(),
            by_source: sources.map(|source| self.part(Group::Source(source))).into(),
            by_age: ages.filter(|part| part.cases > 0 || part.group != Group::AGES[0]).collect(),
            overfitting: Overfitting::of(cases, &self.standings, &self.runs),
            sensitivity: Sensitivity::of(
                self.part(Group::All).rate(),
                &self.standings,
                &self.runs,
                z,
                targets,
            ),
        }
    }
}

fn verdict(standing: &Standing) -> Option<bool> {
    standing.outcome().map(Outcome::passed)
}
