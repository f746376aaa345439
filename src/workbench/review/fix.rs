//! Turns wrong answers and overrides into cases of the next golden set version.

use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;

use crate::{
    Error, Result,
    analysis::{
        labels::{Consensus, Labels},
        wrong::{item::Item, overrides},
    },
    import::fingerprint,
    model::{
        CaseSource, Cause, Check, CheckKind, GoldenCase, GoldenSet, Name, Override, Payload, Trace, Verdict,
    },
    workbench::{
        Workbench,
        golden::{
            change::{GoldenChange, IfPresent},
            identity::content_id,
        },
    },
};

#[derive(Debug, Clone, Default)]
pub struct FixRequest {
    /// With none, everything that is proposed: the targets that people failed or overrode.
    pub target_ids: Vec<String>,
    /// Only the items of this cause.
    pub cause: Option<Cause>,
    /// The right answer, for a single target.
    pub expected: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NotStored,
    NoInput,
    /// Another case has the same input and context.
    Duplicate,
    /// Neither an expected value nor a judge could score it.
    NoExpected,
    /// The expected value was found to be wrong, and nobody gave the right one.
    WrongExpected,
}

impl Obstacle {
    /// Stating the right answer removes it.
    pub fn is_about_expected(self) -> bool {
        matches!(self, Self::NoExpected | Self::WrongExpected)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Fix {
    pub cases: Vec<GoldenCase>,
    pub left_out: Vec<(String, Obstacle)>,
    /// `None` until the cases are stored, and when there are none.
    pub change: Option<GoldenChange>,
}

impl Workbench {
    /// The cases that [`Workbench::fix`] would add or change.
    pub fn plan_fix(&self, app: &str, request: &FixRequest) -> Result<Fix> {
        if request.expected.is_some() && request.target_ids.len() != 1 {
            return Err(Error::new("an expected value belongs to one target").hint("Name exactly one."));
        }
        let (labels, overrides) = (self.labels(Some(app))?, self.overrides(app)?);
        let set = self.latest_golden_set(app)?.unwrap_or_default();
        let mut target_ids = request.target_ids.iter().map(String::as_str).unique().collect_vec();
        if target_ids.is_empty() {
            // What was added once is not proposed again, also when it has been retired since.
            let added = self.golden_targets(app)?;
            let is_failed = |id: &&str| labels.of(id, app).consensus() == Consensus::Majority(Verdict::Fail);
            let failed = labels.target_ids().filter(is_failed).filter(|id| !added.contains(*id));
            let in_set: HashSet<&String> = set.cases.iter().flat_map(|case| &case.target_id).collect();
            let is_pending =
                |(id, _): &(&String, &Vec<Override>)| !added.contains(*id) || in_set.contains(id);
            target_ids = failed
                .chain(overrides.iter().filter(is_pending).map(|(id, _)| &**id))
                .sorted()
                .dedup()
                .collect();
        }
        let mut items = self.items(Some(app), &target_ids)?;
        items.retain(|item| item.app == app);
        items.sort_by_key(|item| item.at);
        let found: HashSet<&str> = items.iter().map(|item| &*item.target_id).collect();
        let absent =
            target_ids.iter().filter(|id| !found.contains(*id)).map(|&id| (id.into(), Obstacle::NotStored));
        let mut fix = Fix { left_out: absent.collect(), ..Fix::default() };
        for item in &items {
            let own = overrides.get(&item.target_id).map_or(&[][..], Vec::as_slice);
            let cause = cause_of(item, &labels);
            if request.cause.is_none_or(|wanted| wanted == cause) {
                match self.case_from(item, cause, own, request.expected.as_deref(), &set, &fix.cases) {
                    Ok(case) => fix.cases.push(case),
                    Err(obstacle) => fix.left_out.push((item.target_id.clone(), obstacle)),
                }
            }
        }
        Ok(fix)
    }

    pub fn fix(&self, app: &str, request: &FixRequest) -> Result<Fix> {
        let fix = self.plan_fix(app, request)?;
        let add = || self.add_golden_cases(app, fix.cases.clone(), IfPresent::Update, "From review");
        Ok(Fix { change: (!fix.cases.is_empty()).then(add).transpose()?, ..fix })
    }

    fn case_from(
        &self,
        item: &Item,
        cause: Cause,
        overrides: &[Override],
        stated: Option<&str>,
        set: &GoldenSet,
        planned: &[GoldenCase],
    ) -> Result<GoldenCase, Obstacle> {
        let is_it = |case: &&GoldenCase| item.is_source_of(case);
        let known = planned.iter().rfind(is_it).or_else(|| set.cases.iter().find(is_it));
        if known.is_none() && item.input.is_none() {
            return Err(Obstacle::NoInput);
        }
        let content = |input: &Option<Payload>, context: &Option<Payload>| {
            [input, context].map(|own| fingerprint(own.as_ref()))
        };
        let own = content(&item.input, &item.context);
        let is_twin = |case: &GoldenCase| {
            fingerprint(case.input.as_ref()) == own[0] && content(&case.input, &case.context) == own
        };
        if known.is_none() && planned.iter().chain(&set.cases).any(is_twin) {
            return Err(Obstacle::Duplicate);
        }
        // The set's own value may be newer than the run's, and a trace's overrides always start from its answer.
        let mut expected = known.and_then(|case| case.expected.clone()).or(item.expected.clone());
        if !overrides.is_empty() {
            let start = expected.filter(|_| item.case_id.is_some()).or(item.output.clone());
            let trusted = overrides::standing(overrides)
                .filter(|own| self.config.app(&item.app).trusted_reasons.include(&own.reason));
            expected = trusted.fold(start, overrides::corrected);
        }
        if let Some(stated) = stated {
            expected = Trace::payload(&Some(self.config.masking.text(stated)));
        } else if cause == Cause::Eval && overrides.is_empty() && item.case_id.is_some() {
            return Err(Obstacle::WrongExpected);
        }
        let checks = if expected.is_none() && known.is_none() { self.judge_checks(item) } else { Vec::new() };
        if expected.is_none() && known.is_none() && checks.is_empty() {
            return Err(Obstacle::NoExpected);
        }
        let is_new = known.is_none();
        let case = GoldenCase {
            case_id: known.map(|case| case.case_id).or(item.case_id).unwrap_or_default(),
            input: item.input.clone().filter(|_| is_new),
            context: item.context.clone().filter(|_| is_new),
            tags: if is_new { item.tags.clone() } else { Vec::new() },
            expected,
            checks,
            source: if item.case_id.is_some() { CaseSource::Handwritten } else { CaseSource::Production },
            cause: Some(<&str>::from(cause).into()),
            target_id: Some(item.target_id.clone()),
            ..GoldenCase::default()
        };
        let case_id = Some(case.case_id).filter(|id| !id.is_empty()).or_else(|| content_id(&case));
        Ok(GoldenCase { case_id: case_id.unwrap_or_default(), ..case })
    }

    /// The configured judges that scored it, which can score it again with no expected value.
    pub(in crate::workbench) fn judge_checks(&self, item: &Item) -> Vec<Check> {
        let check = |(name, criterion): (Name, Option<Name>)| Check {
            criterion: criterion.map(|name| name.to_string()),
            ..CheckKind::Judge { name: name.to_string() }.into()
        };
        let judges = item.scores.iter().filter_map(|score| Some((score.judge?.judge_id, score.criterion)));
        judges
            .filter(|(name, _)| self.config.judges.contains_key(name.as_str()))
            .unique()
            .map(check)
            .collect()
    }
}

fn cause_of(item: &Item, labels: &Labels) -> Cause {
    labels.of(&item.target_id, &item.app).cause().unwrap_or_else(|| item.diagnosis().evidence.cause())
}
