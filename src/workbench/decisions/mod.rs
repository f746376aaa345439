//! Which of a team's decisions hold for a run, and which have gone out of date.

mod making;

use std::time::SystemTime;

pub(super) use making::reason_in;
pub use making::{Accepted, QUARANTINE_DAYS};
use serde::Serialize;

use super::{Workbench, compare::Comparison};
use crate::{
    Result,
    analysis::{
        cases::ScoredRun,
        gate::{Staleness, Warning},
        pairing::{Change, verdicts_digest},
    },
    config,
    model::{Acceptance, Decisions, Mode, Name, Note, Quarantine, RunMeta, Time},
};

/// One decision or note, as it bears on one case.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Remark {
    pub case_id: Name,
    #[serde(flatten)]
    pub kind: RemarkKind,
    pub why: String,
    pub who: String,
    pub when: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RemarkKind {
    Accepted,
    Quarantined { until: Time },
    Note,
}

impl Workbench {
    /// All that the project's file holds.
    pub fn decisions(&self) -> Result<Decisions> {
        config::decisions::read(&self.decisions_path())
    }

    pub(super) fn decisions_version(&self) -> u64 {
        let changed = self.decisions_path().metadata().and_then(|file| file.modified()).ok();
        let age = changed.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        age.map_or(0, |age| age.as_nanos() as u64)
    }

    /// What the project's file and the notes say of one case.
    pub fn remarks_on(&self, app: &str, case_id: &str) -> Result<Vec<Remark>> {
        let mut all = remarks(&self.decisions()?.of_app(app), &self.notes(app)?);
        all.retain(|remark| remark.case_id == case_id);
        Ok(all)
    }
}

impl Comparison {
    /// Those on cases of either run. An acceptance shows on the cases that it excuses.
    pub fn remarks(&self) -> Vec<Remark> {
        let mut all = remarks(&self.decisions, &self.notes);
        all.retain(|remark| match self.case(&remark.case_id).map(|case| case.change) {
            None | Some(Some(Change::OutOfScope)) => false,
            Some(change) => remark.kind != RemarkKind::Accepted || change == Some(Change::Accepted),
        });
        all
    }

    /// Without the notes on cases that pass as they did, which would repeat in every verdict.
    pub fn remarks_that_matter(&self) -> Vec<Remark> {
        let is_at_rest = |id: &Name| {
            self.case(id).is_some_and(|case| {
                case.change.is_none_or(|change| change == Change::StillPasses)
                    && case.after.is_some_and(|after| after.tally.passed())
            })
        };
        let mut all = self.remarks();
        all.retain(|remark| remark.kind != RemarkKind::Note || !is_at_rest(&remark.case_id));
        all
    }
}

fn remarks(decisions: &Decisions, notes: &[Note]) -> Vec<Remark> {
    let mut all = Vec::new();
    let mut add = |case_id, kind, why: &str, who: &str, when| {
        all.push(Remark { case_id, kind, why: why.into(), who: who.into(), when })
    };
    for one in &decisions.acceptances {
        one.case_ids().for_each(|id| add(id, RemarkKind::Accepted, &one.why, &one.who, one.when));
    }
    for one in &decisions.quarantines {
        one.cases.iter().for_each(|&id| {
            add(id, RemarkKind::Quarantined { until: one.until }, &one.why, &one.who, one.when)
        });
    }
    for note in notes {
        add(Name::from(&note.case_id), RemarkKind::Note, &note.text, &note.who, note.at);
    }
    all
}

/// A run keeps the decisions that it was made under, and gains those made about it since. Where the
/// baseline is a file, this gives every acceptance, and [`between`] narrows them.
pub(super) fn in_force(run: &RunMeta, baseline: Option<&RunMeta>, in_file: &Decisions) -> Decisions {
    let Some(baseline) = baseline else { return Decisions::default() };
    let mut all = recorded_and_current(run, in_file);
    all.acceptances.retain(|one| baseline.provenance.is_file || follows_from_history(one, run, baseline));
    all
}

pub(super) fn between(run: &RunMeta, baseline: Option<&ScoredRun>, in_file: &Decisions) -> Decisions {
    let mut all = in_force(run, baseline.map(ScoredRun::meta), in_file);
    // A file has no history, so only its content can show that it is the baseline that was meant.
    if let Some(file) =
        baseline.filter(|baseline| baseline.meta().provenance.is_file && !all.acceptances.is_empty())
    {
        let (verdicts, is_bundle) = (verdicts_digest(file), file.meta().source == super::bundle::FORMAT);
        all.acceptances.retain(|one| {
            one.baseline_verdicts == verdicts || is_bundle && follows_from_history(one, run, file.meta())
        });
    }
    all
}

fn follows_from_history(acceptance: &Acceptance, run: &RunMeta, baseline: &RunMeta) -> bool {
    let was_made_with = |run: &RunMeta| run.provenance.decisions.has_acceptance(&acceptance.id);
    acceptance.baseline == baseline.run_id || was_made_with(run) && !was_made_with(baseline)
}

/// Where both have an entry, the file's is the newer form of it.
fn recorded_and_current(run: &RunMeta, in_file: &Decisions) -> Decisions {
    let (mut all, current) = (run.provenance.decisions.clone(), in_file.clone().of_app(&run.app));
    all.acceptances.retain(|one| !current.has_acceptance(&one.id));
    all.acceptances.extend(current.acceptances);
    let has_another_date = |one: &Quarantine| {
        current.quarantines.iter().any(|now| now.when == one.when && now.until != one.until)
    };
    all.quarantines.retain(|one| !has_another_date(one));
    for one in current.quarantines {
        if one.holds_at(Time::now()) && !all.quarantines.contains(&one) {
            all.quarantines.push(one);
        }
    }
    all
}

/// The file's entries that no longer do what they were written for.
pub(super) fn out_of_date(comparison: &Comparison, in_file: Decisions) -> Vec<Warning> {
    let run = comparison.candidate.meta();
    let in_file = in_file.of_app(&run.app);
    let mut warnings = Vec::new();
    for acceptance in &in_file.acceptances {
        warnings.extend(
            staleness(acceptance, comparison)
                .map(|why| Warning::StaleAcceptance { id: acceptance.id.clone(), why }),
        );
    }
    for one in in_file.quarantines {
        if !one.holds_at(Time::now()) && !comparison.decisions.quarantines.contains(&one) {
            warnings.push(Warning::ExpiredQuarantine { case_ids: one.cases, until: one.until });
        }
    }
    warnings
}

fn staleness(acceptance: &Acceptance, comparison: &Comparison) -> Option<Staleness> {
    let (baseline, pairing) = (comparison.baseline.as_ref()?.meta(), comparison.pairing.as_ref()?);
    if !comparison.decisions.has_acceptance(&acceptance.id) {
        return match baseline.provenance.is_file {
            true => Some(Staleness::OtherBaseline),
            false => baseline.provenance.decisions.has_acceptance(&acceptance.id).then_some(Staleness::Spent),
        };
    }
    let pairs = || acceptance.case_ids().filter_map(|id| pairing.pair(&id));
    if pairs().any(|pair| {
        pair.candidate.is_some() && !pair.is_covered && acceptance.cases.contains_key(&pair.case_id)
    }) {
        return Some(Staleness::CasesChanged);
    }
    let is_unneeded = pairs().all(|pair| matches!(pair.change, Change::StillPasses | Change::Fixed));
    (is_unneeded && comparison.candidate.meta().mode == Mode::Full).then_some(Staleness::NotNeeded)
}
