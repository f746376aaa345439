//! Turns wrong answers and overrides into cases of the next golden set version.

mod proposal;

use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;

use self::proposal::Lookup;
use crate::{
    Error, Result,
    analysis::{
        labels::{Consensus, Labels},
        wrong::item::Item,
    },
    model::{Cause, Check, CheckKind, GoldenCase, Name, Override, Verdict},
    workbench::{
        Workbench,
        golden::change::{GoldenChange, IfPresent},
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
    /// What scores the cases, for failures that have no one right answer.
    pub checks: Vec<Check>,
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
    /// An override says whether a check passed, and not what the right answer is.
    OnlyVerdict,
    /// The right answer holds a masked value that the app is not given, and so could never say.
    Masked,
}

impl Obstacle {
    /// Stating the right answer removes it.
    pub fn is_about_expected(self) -> bool {
        matches!(self, Self::NoExpected | Self::WrongExpected | Self::OnlyVerdict | Self::Masked)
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
        let expected = match (&request.expected, &request.target_ids[..]) {
            (None, _) => None,
            (Some(stated), [only]) => Some(self.right_answer(app, only, stated)?),
            _ => return Err(Error::new("an expected value belongs to one target").hint("Name exactly one.")),
        };
        let request = &FixRequest { expected, ..request.clone() };
        let (labels, overrides) = (self.labels(Some(app))?, self.overrides(app)?);
        let set = self.latest_golden_set(app)?.unwrap_or_default();
        let mut target_ids = request.target_ids.iter().map(String::as_str).unique().collect_vec();
        if target_ids.is_empty() {
            // What was added once is not proposed again, also when it has been retired since.
            let added = self.golden_targets(app)?;
            let is_failed = |id: &&str| labels.of(id, app).consensus() == Consensus::Majority(Verdict::Fail);
            let in_set: HashSet<&str> = set.cases.iter().flat_map(|case| case.target_id.as_deref()).collect();
            let failed = labels.target_ids().filter(is_failed).filter(|id| !added.contains(*id));
            let is_pending =
                |(id, _): &(&String, &Vec<Override>)| !added.contains(*id) || in_set.contains(id.as_str());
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
        let mut lookup = Lookup::default();
        set.cases.into_iter().for_each(|case| lookup.add(case));
        for item in &items {
            let own = overrides.get(&item.target_id).map_or(&[][..], Vec::as_slice);
            let cause = cause_of(item, &labels);
            if request.cause.is_none_or(|wanted| wanted == cause) {
                match self.case_from(item, cause, own, request, &lookup) {
                    Ok(case) => {
                        lookup.add(case.clone());
                        fix.cases.push(case);
                    }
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
