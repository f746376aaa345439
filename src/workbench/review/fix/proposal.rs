//! The golden case that one wrong answer becomes.

use foldhash::{HashMap, HashSet};

use super::{FixRequest, Obstacle};
use crate::{
    analysis::{
        masking::has_unknown_placeholder,
        wrong::{item::Item, overrides},
    },
    model::{CaseSource, Cause, CheckKind, GoldenCase, Name, NameMap, Override, Payload, Trace},
    workbench::{
        Workbench,
        golden::identity::{content_key, new_id},
    },
};

/// The set's cases with those that are planned, in the ways that an answer looks for its own.
#[derive(Default)]
pub struct Lookup {
    by_id: NameMap<GoldenCase>,
    by_target: HashMap<String, Name>,
    contents: HashSet<Name>,
}

impl Lookup {
    /// A planned case adds to what is known under its id.
    pub fn add(&mut self, case: GoldenCase) {
        self.by_target.extend(case.target_id.clone().map(|target| (target, case.case_id)));
        self.contents.extend(content_key(&case));
        match self.by_id.get_mut(&case.case_id) {
            Some(known) => known.expected = case.expected.or(known.expected.take()),
            None => drop(self.by_id.insert(case.case_id, case)),
        }
    }

    fn case_of(&self, item: &Item) -> Option<&GoldenCase> {
        self.by_id.get(item.case_id.as_ref().or_else(|| self.by_target.get(&item.target_id))?)
    }
}

impl Workbench {
    /// For a case that the set has, it holds only what changes.
    pub(super) fn case_from(
        &self,
        item: &Item,
        cause: Cause,
        overrides: &[Override],
        request: &FixRequest,
        lookup: &Lookup,
    ) -> Result<GoldenCase, Obstacle> {
        let known = lookup.case_of(item);
        let mut case = GoldenCase {
            source: if item.case_id.is_some() { CaseSource::Handwritten } else { CaseSource::Production },
            cause: Some(<&str>::from(cause).into()),
            target_id: Some(item.target_id.clone()),
            checks: request.checks.clone(),
            ..GoldenCase::default()
        };
        if let Some(known) = known {
            case.case_id = known.case_id;
            if !case.checks.is_empty() {
                let had = known.checks_or(&self.config.app(&item.app).checks);
                case.checks.retain(|check| !had.contains(check));
                case.checks.splice(..0, had.iter().cloned());
            }
        } else {
            (case.input, case.context, case.tags) =
                (item.input.clone(), item.context.clone(), item.tags.clone());
            if lookup.contents.contains(&content_key(&case).ok_or(Obstacle::NoInput)?) {
                return Err(Obstacle::Duplicate);
            }
            let holder = new_id(&case, None).and_then(|id| lookup.by_id.get(&id));
            case.case_id = item.case_id.or_else(|| new_id(&case, holder)).unwrap_or_default();
        }
        case.expected = match &request.expected {
            Some(stated) => Trace::payload(&Some(stated.clone())),
            // The checks that someone has stated need no right answer.
            None if !request.checks.is_empty() => {
                self.implied_answer(item, cause, overrides, known).ok().flatten()
            }
            None => self.implied_answer(item, cause, overrides, known)?,
        };
        if case.expected.is_none() && case.checks.is_empty() && known.is_none() {
            case.checks = self.judge_checks(item);
            if case.checks.is_empty() {
                return Err(Obstacle::NoExpected);
            }
        }
        Ok(case)
    }

    /// The right answer, as far as the set, a user's correction and the overrides give it.
    fn implied_answer(
        &self,
        item: &Item,
        cause: Cause,
        overrides: &[Override],
        known: Option<&GoldenCase>,
    ) -> Result<Option<Payload>, Obstacle> {
        let is_of_run = item.case_id.is_some();
        // The set's own value may be newer than the run's.
        let mut answer = known.and_then(|case| case.expected.clone()).or(item.expected.clone());
        if !overrides.is_empty() {
            answer = match self.overridden(item, overrides, known, answer.clone()) {
                Some(corrected) => Some(corrected),
                None if is_of_run && answer.is_some() => return Err(Obstacle::OnlyVerdict),
                None => answer,
            };
        } else if cause == Cause::Eval && is_of_run {
            return Err(Obstacle::WrongExpected);
        }
        let given = [&item.input, &item.context].map(|text| text.as_ref().map_or("", Payload::as_str));
        match &answer {
            Some(answer) if !is_of_run && has_unknown_placeholder(answer.as_str(), &given) => {
                Err(Obstacle::Masked)
            }
            _ => Ok(answer),
        }
    }

    /// `None` where an override gives a verdict, from which the right answer does not follow.
    fn overridden(
        &self,
        item: &Item,
        overrides: &[Override],
        known: Option<&GoldenCase>,
        expected: Option<Payload>,
    ) -> Option<Payload> {
        let settings = self.config.app(&item.app);
        let unknown = GoldenCase::default();
        let checks = known.unwrap_or(&unknown).checks_or(&settings.checks);
        // A trace's overrides always start from its answer.
        let mut answer = expected.filter(|_| item.case_id.is_some()).or(item.output.clone());
        for own in overrides::standing(overrides).filter(|own| settings.trusted_reasons.include(&own.reason))
        {
            let compares_whole = checks.iter().any(|check| {
                let is_exact =
                    matches!(check.kind, CheckKind::Exact { value: None, .. }) && check.path.is_none();
                is_exact && own.criterion == check.criterion_name()
            });
            answer = Some(overrides::corrected(answer, own, item.output.as_ref(), compares_whole)?);
        }
        answer
    }
}
