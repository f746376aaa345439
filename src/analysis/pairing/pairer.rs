//! Decides what became of each case, and adds it to the tests that it belongs in.

use super::{Change, Terms, sides::Side};
use crate::{
    analysis::cases::Tally,
    model::{CaseValues, Mode, Name, NameMap, Outcome, is_stand_in},
    stats::{PairedTest, Rate},
};

/// What became of one case.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fate {
    pub change: Change,
    /// It passed, or passed a check, and an edit has taken that out of the test.
    pub is_held: bool,
    /// It counts in some test: it flipped, or one of its criteria did.
    pub has_moved: bool,
    /// An acceptance names it, as it now is.
    pub is_covered: bool,
}

impl From<Change> for Fate {
    fn from(change: Change) -> Self {
        Self { change, is_held: false, has_moved: false, is_covered: false }
    }
}

pub(super) struct Pairer<'a> {
    terms: &'a Terms,
    /// Criteria whose judge differs between the runs, with no rescoring to bridge that.
    rejudged: Vec<Name>,
    pub overall: PairedTest,
    pub criteria: NameMap<PairedTest>,
    pub tags: NameMap<PairedTest>,
}

/// What a case, or one of its criteria, is measured against.
#[derive(Clone, Copy)]
struct Reference {
    /// `None` where the baseline gave no verdict that can be compared.
    earlier: Option<Rate>,
    accepted: Option<Rate>,
}

impl Reference {
    /// Anything between the baseline's value and the accepted one is no change.
    fn for_result(self, now: Rate) -> Option<Rate> {
        let (Some(earlier), Some(accepted)) = (self.earlier, self.accepted) else {
            return self.earlier.or(self.accepted);
        };
        let (low, high) =
            if earlier.fraction() <= accepted.fraction() { (earlier, accepted) } else { (accepted, earlier) };
        Some(match now.fraction() {
            fraction if fraction < low.fraction() => low,
            fraction if fraction > high.fraction() => high,
            _ => now,
        })
    }
}

impl<'a> Pairer<'a> {
    pub fn new(terms: &'a Terms, rejudged: Vec<Name>) -> Self {
        Self {
            terms,
            rejudged,
            overall: PairedTest::default(),
            criteria: NameMap::default(),
            tags: NameMap::default(),
        }
    }

    pub fn only_in_baseline(&self, before: Side, mode: Mode) -> Fate {
        let (terms, id) = (self.terms, before.case.id);
        let is_retired = terms.retired.contains(&id) && mode != Mode::Scoped;
        let is_held = is_retired && before.case.tally.passed();
        match mode {
            // A purge took its text and its id, so no run can have it again.
            _ if is_stand_in(&id) => Change::OutOfScope.into(),
            Mode::Smoke | Mode::Scoped if !is_retired => Change::OutOfScope.into(),
            _ if terms.quarantined.contains(&id) => Change::Quarantined.into(),
            _ if is_retired && !is_held => Change::Edited.into(),
            _ if terms.accepted_as_gone.contains(&id) => Fate { is_covered: true, ..Change::Accepted.into() },
            _ if is_retired => Fate { is_held, ..Change::Edited.into() },
            _ => Change::Missing.into(),
        }
    }

    /// A case of the candidate, with the baseline's if it has one.
    pub fn add(&mut self, before: Option<Side>, after: Side, tags: &[Name]) -> Fate {
        let (terms, id) = (self.terms, after.case.id);
        let is_current = |values: &&CaseValues| values.case == after.values().case;
        let accepted = terms.accepted.get(&id).filter(is_current);
        if terms.quarantined.contains(&id) {
            return Fate { is_covered: accepted.is_some(), ..Change::Quarantined.into() };
        }
        let is_rewritten = terms.rewritten.contains(&id);
        let comparable = before.filter(|&before| !is_rewritten && self.is_comparable(before, after));
        let on_criteria = comparable.and_then(|before| before.shared_with(after));
        let whole = comparable.filter(|_| terms.only_explains && on_criteria.is_none());
        let shared = on_criteria.or(whole.map(|before| (before.case.tally, after.case.tally)));
        let before_quarantine = terms.before_quarantine.get(&id).filter(is_current);
        // Those values are of the whole case as it now is, with any checks that the baseline lacks.
        let now = shared
            .filter(|_| before_quarantine.or(accepted).is_none())
            .map_or(after.case.tally, |(_, now)| now);
        let earlier = before_quarantine.map(CaseValues::rate).or(shared.and_then(|(was, _)| decided(was)));

        let plain = match (earlier, before) {
            (Some(earlier), _) => Change::of_rates(earlier, now.rate()),
            (None, None) => Change::Added,
            (None, Some(_)) if shared.is_some() => Change::Unpairable,
            (None, Some(_)) if is_rewritten => Change::Edited,
            (None, Some(_)) => Change::Changed,
        };
        let is_held = whole.is_none()
            && before.is_some_and(|before| match plain {
                Change::Edited => {
                    before.case.tally.passed() && !now.passed() || before.lost_a_check_in(after)
                }
                Change::StillPasses | Change::StillFails | Change::Fixed => before.lost_a_check_in(after),
                _ => false,
            });

        let reference =
            Reference { earlier, accepted: accepted.map(CaseValues::rate) }.for_result(now.rate());
        let change = match reference.map(|reference| Change::of_rates(reference, now.rate())) {
            Some(change) if accepted.is_none() || change.is_flip() => change,
            Some(_) if is_held || plain.counts_against() => Change::Accepted,
            Some(change) if plain.is_paired() => change,
            _ => plain,
        };
        let mut has_moved = false;
        let tests = tags.iter().map(Some).chain([None]);
        for tag in tests {
            let test = tag.map_or(&mut self.overall, |&tag| self.tags.entry(tag).or_default());
            match (change, reference) {
                (Change::Accepted, _) => test.add_accepted(),
                (Change::Unpairable, _) if now.passed() => test.add_recovered(),
                (_, Some(reference)) if change.is_paired() => has_moved |= add_to(test, reference, now),
                _ => {}
            }
        }
        let stand_ins = StandIns { before_quarantine, accepted };
        has_moved |= self.add_criteria(comparable.filter(|_| shared.is_some()), after, stand_ins, change);
        Fate { change, is_held: is_held && accepted.is_none(), has_moved, is_covered: accepted.is_some() }
    }

    fn is_comparable(&self, before: Side, after: Side) -> bool {
        let has_another_judge = |&criterion: &Name| {
            let (was, is) = (before.judges_of(criterion), after.judges_of(criterion));
            !was.is_empty() && !is.is_empty() && was != is
        };
        !before.differs_from(after) && !self.rejudged.iter().any(has_another_judge)
    }

    /// True if any of them moved.
    fn add_criteria(
        &mut self,
        before: Option<Side>,
        after: Side,
        stand_ins: StandIns,
        change: Change,
    ) -> bool {
        let mut has_moved = false;
        let of_baseline =
            before.iter().flat_map(|before| &before.case.criteria).map(|&(name, was)| (name, Some(was)));
        let has_stand_in = stand_ins.before_quarantine.or(stand_ins.accepted).is_some();
        let is_new =
            |name: Name| has_stand_in && before.is_none_or(|before| before.case.criterion(name).is_none());
        let new =
            after.case.criteria.iter().filter(|&&(name, _)| is_new(name)).map(|&(name, _)| (name, None));
        for (name, was) in of_baseline.chain(new) {
            let Some(now) = after.case.criterion(name).or(after.case.tally.app_errors()) else { continue };
            let stand_in = |values: &CaseValues| values.rate_on(name, now.rate().total);
            let of_baseline = was.filter(|_| change != Change::Unpairable).and_then(decided);
            let earlier = stand_ins.before_quarantine.map(stand_in).or(of_baseline);
            match (Reference { earlier, accepted: stand_ins.accepted.map(stand_in) }).for_result(now.rate()) {
                Some(reference) => {
                    has_moved |= add_to(self.criteria.entry(name).or_default(), reference, now)
                }
                None if was.is_some_and(|was| decided(was).is_none()) && now.passed() => {
                    self.criteria.entry(name).or_default().add_recovered();
                }
                None => {}
            }
        }
        // A file's row for a failed call names no criteria, so those that it now passes are the candidate's.
        if before.is_some_and(|before| before.case.criteria.is_empty()) && change == Change::Unpairable {
            for &(name, _) in after.case.criteria.iter().filter(|(_, tally)| tally.passed()) {
                self.criteria.entry(name).or_default().add_recovered();
            }
        }
        has_moved
    }
}

#[derive(Clone, Copy)]
struct StandIns<'a> {
    before_quarantine: Option<&'a CaseValues>,
    accepted: Option<&'a CaseValues>,
}

/// Counted as a failure, an outage in the baseline would hide a regression.
fn decided(tally: Tally) -> Option<Rate> {
    tally.outcome().is_decided().then(|| tally.rate())
}

/// True if it moved.
fn add_to(test: &mut PairedTest, reference: Rate, now: Tally) -> bool {
    let moved = test.moved;
    test.add(reference, now.rate());
    if reference.is_majority() && matches!(now.outcome(), Outcome::Error | Outcome::ScorerError) {
        test.broken_by_errors += 1;
    }
    test.moved > moved
}
