//! Accepting a change and quarantining a case, and taking either back.

use itertools::Itertools;

use crate::{
    Error, Result,
    analysis::{
        gate::{Gap, Reason, outage},
        pairing::{Change, Pair, Side, verdicts_digest},
    },
    config::decisions::{ACCEPT, Editor, QUARANTINE},
    model::{Acceptance, Name, NameSet, Quarantine, RunStatus, Time, digest, secrets},
    store::Scope,
    workbench::{Workbench, compare::Comparison, review::labels::default_labeller},
};

/// How long a quarantine lasts when nobody says.
pub const QUARANTINE_DAYS: i64 = 14;
const LONGEST_REASON: usize = 2000;

#[derive(Debug, Clone)]
pub struct Accepted {
    pub acceptance: Acceptance,
    /// The run's gate, now that it has been made.
    pub comparison: Comparison,
}

impl Workbench {
    /// Accepts these cases as they are in the candidate, or with none, all that differs from the baseline.
    pub fn accept(&self, comparison: &Comparison, case_ids: &[Name], why: &str) -> Result<Accepted> {
        let (run, why) = (&comparison.candidate, secrets::hide(reason_in(why)?));
        let Some(baseline) = &comparison.baseline else {
            return Err(Error::new(format!("{} has no baseline, so there is no change to accept", run.id()))
                .hint(format!("`flipside gate {}` says why it has none.", run.id())));
        };
        check_can_be_accepted(comparison)?;
        let pairs =
            if case_ids.is_empty() { all_that_differ(comparison)? } else { named(comparison, case_ids)? };
        let mut acceptance = Acceptance {
            app: run.meta().app.clone(),
            why: why.into(),
            who: self.user(),
            when: now(),
            run: run.id().into(),
            baseline: baseline.id().into(),
            baseline_verdicts: verdicts_digest(baseline),
            ..Acceptance::default()
        };
        for pair in pairs {
            match comparison.sides(pair).1 {
                Some(case) => drop(acceptance.cases.insert(pair.case_id, Side::of(run, case).values())),
                None => acceptance.gone.push(pair.case_id),
            }
        }
        acceptance.id = format!("a-{}", &digest(&acceptance)[..8]);
        self.change_decisions(|editor| editor.push(ACCEPT, &acceptance))?;
        let comparison =
            self.compare_as_chosen(run.clone(), Some(baseline.clone()), comparison.choice.clone())?;
        Ok(Accepted { acceptance, comparison })
    }

    /// `name` is an acceptance's id, or the id of the run that was accepted. Gives the cases that count again.
    pub fn undo_acceptance(&self, name: &str, case_ids: &[Name]) -> Result<Vec<Name>> {
        let mut undone = Vec::new();
        self.change_decisions(|editor| {
            let all = self.decisions()?.acceptances;
            let of_run = |one: &Acceptance| {
                one.run == name || self.find(name, Some(&one.app)).is_ok_and(|run| run.id() == one.run)
            };
            for (place, one) in all.iter().enumerate().rev().filter(|(_, one)| one.id == name || of_run(one))
            {
                let cases = one.case_ids().collect_vec();
                undone.extend(take_out(
                    editor,
                    ACCEPT,
                    place,
                    &cases,
                    if case_ids.is_empty() { &cases } else { case_ids },
                )?);
            }
            if undone.is_empty() || case_ids.iter().any(|id| !undone.contains(id)) {
                let known = all.iter().map(|one| format!("{} (of {})", one.id, one.run)).join(", ");
                let hint = if all.is_empty() {
                    "Nothing is accepted here.".into()
                } else {
                    format!("The acceptances are {known}.")
                };
                return Err(
                    Error::not_found(format!("`{name}` names no acceptance of those cases")).hint(hint)
                );
            }
            Ok(())
        })?;
        Ok(undone)
    }

    /// A case that is in quarantine already gets the new reason and date.
    pub fn quarantine(
        &self,
        app: &str,
        case_ids: &[Name],
        why: &str,
        until: Option<Time>,
    ) -> Result<Quarantine> {
        let why = secrets::hide(reason_in(why)?).into();
        self.check_cases_exist(app, case_ids)?;
        let until = until.unwrap_or(Time::now().day().plus_days(QUARANTINE_DAYS));
        let cases = case_ids.iter().copied().unique().collect();
        let quarantine = Quarantine { app: app.into(), why, who: self.user(), when: now(), until, cases };
        self.change_decisions(|editor| {
            self.lift(editor, app, case_ids)?;
            editor.push(QUARANTINE, &quarantine)
        })?;
        Ok(quarantine)
    }

    pub fn undo_quarantine(&self, app: &str, case_ids: &[Name]) -> Result<()> {
        self.change_decisions(|editor| {
            let lifted = self.lift(editor, app, case_ids)?;
            match case_ids.iter().find(|id| !lifted.contains(id)) {
                Some(id) => Err(Error::not_found(format!("case `{id}` of {app} is not in quarantine"))
                    .hint("Nothing was changed.")),
                None => Ok(()),
            }
        })
    }

    /// Gives the cases that it found in quarantine.
    fn lift(&self, editor: &mut Editor, app: &str, case_ids: &[Name]) -> Result<Vec<Name>> {
        let mut lifted = Vec::new();
        for (place, one) in
            self.decisions()?.quarantines.iter().enumerate().rev().filter(|(_, one)| one.app == app)
        {
            lifted.extend(take_out(editor, QUARANTINE, place, &one.cases, case_ids)?);
        }
        Ok(lifted)
    }

    fn change_decisions(&self, change: impl FnOnce(&mut Editor) -> Result<()>) -> Result<()> {
        let path = self.decisions_path();
        // The file is replaced whole, so the lock is on its folder. Where that cannot be had, nobody else has it.
        let folder = path.parent().and_then(|folder| std::fs::File::open(folder).ok());
        folder.iter().for_each(|folder| drop(folder.lock()));
        self.decisions()?;
        let mut editor = Editor::open(&path)?;
        change(&mut editor)?;
        editor.save()
    }

    /// With only files to go by, there is no app yet, and any name may be right.
    pub fn app_to_decide_on(&self, named: Option<&str>) -> Result<String> {
        if self.apps()?.is_empty() { self.app_for_new_cases(named) } else { self.app(named) }
    }

    /// A misspelt id must not look like a decision that was made. With only files to go by, any id may be right.
    pub(in crate::workbench) fn check_cases_exist(&self, app: &str, case_ids: &[Name]) -> Result<()> {
        let (snapshot, golden) = (self.store.snapshot()?, self.latest_golden_set(app)?);
        let has_nothing = golden.is_none() && snapshot.run_count(&Scope::app(app)) == 0;
        for id in case_ids {
            let is_known = has_nothing
                || golden.as_ref().is_some_and(|set| set.case(id).is_some())
                || snapshot.runs_with_case(Scope::app(app), id).next().transpose()?.is_some();
            if id.trim().is_empty() || !is_known {
                return Err(Error::not_found(format!("{app} has no case `{id}`"))
                    .hint("Check its spelling. Nothing was changed."));
            }
        }
        Ok(())
    }

    /// Git's name for whoever is at work, else the login's.
    pub fn user(&self) -> String {
        self.checkout().user().unwrap_or_else(|| default_labeller().to_string())
    }
}

pub(in crate::workbench) fn reason_in(text: &str) -> Result<&str> {
    match text.trim() {
        "" => Err(Error::new("the text is empty").hint("Say why, for whoever reads this later.")),
        text if text.len() > LONGEST_REASON => {
            Err(Error::new(format!("the text is longer than {LONGEST_REASON} bytes")).hint("Shorten it."))
        }
        text => Ok(text),
    }
}

/// To the second, which is all that a reader of the file wants.
fn now() -> Time {
    Time::from_micros(Time::now().micros() / 1_000_000 * 1_000_000)
}

/// Removes `unwanted` from an entry that holds `cases`, and the entry if that leaves none.
fn take_out(
    editor: &mut Editor,
    kind: &str,
    place: usize,
    cases: &[Name],
    unwanted: &[Name],
) -> Result<Vec<Name>> {
    let unwanted: NameSet = unwanted.iter().copied().collect();
    let found = cases.iter().copied().filter(|id| unwanted.contains(id)).collect_vec();
    if found.len() == cases.len() {
        editor.remove(kind, place)?;
    } else {
        editor.remove_cases(kind, place, &found)?;
    }
    Ok(found)
}

fn check_can_be_accepted(comparison: &Comparison) -> Result<()> {
    let run = &comparison.candidate;
    let (problem, step) = match run.meta().picked_from() {
        Some(earlier) => ("is a rerun of picked cases, and no gate", format!("Accept {earlier} instead.")),
        None if run.meta().status != RunStatus::Finished => {
            ("did not finish", "Resume it, or run it again.".into())
        }
        None if outage(run).is_some() => {
            ("is mostly errors, so it shows no change", "Mend the outage, and run it again.".into())
        }
        None => return Ok(()),
    };
    Err(Error::new(format!("{} {problem}", run.id())).hint(step))
}

/// Fixed cases are among them, or they would pay for a further drop.
fn all_that_differ(comparison: &Comparison) -> Result<Vec<&Pair>> {
    let gate = &comparison.gate;
    let mut dropped = NameSet::default();
    for reason in &gate.reasons {
        if let Reason::Incomplete(Gap::HardCheckDropped { case_ids, .. }) = reason {
            dropped.extend(case_ids);
        }
    }
    let has_no_pairs = gate.reasons.contains(&Reason::Incomplete(Gap::NoPairs));
    let differs = |pair: &&Pair| {
        let is_all_there_is = has_no_pairs && matches!(pair.change, Change::Added | Change::Edited);
        pair.has_moved
            || pair.is_held
            || pair.change.counts_against()
            || dropped.contains(&pair.case_id)
            || is_all_there_is
    };
    let pairs = comparison.pairs().iter().filter(differs).collect_vec();
    let is_beyond_help = !gate.passed() && !gate.reasons.iter().any(Reason::can_be_accepted);
    if pairs.is_empty() || is_beyond_help {
        let hint = if is_beyond_help {
            "An acceptance settles changes from the baseline. It cannot excuse a hard check or missing evidence."
        } else {
            "Nothing was changed."
        };
        return Err(Error::new(format!("{} has nothing that can be accepted", gate.run_id)).hint(hint));
    }
    Ok(pairs)
}

fn named<'a>(comparison: &'a Comparison, case_ids: &[Name]) -> Result<Vec<&'a Pair>> {
    let run_id = comparison.candidate.id();
    let find = |id: &Name| {
        let pair = comparison
            .pairing
            .as_ref()
            .and_then(|pairing| pairing.pair(id))
            .filter(|pair| pair.change != Change::OutOfScope);
        let pair = pair.ok_or_else(|| {
            Error::not_found(format!("{run_id} has no case `{id}`"))
                .hint("Check its spelling. Nothing was changed.")
        })?;
        if pair.change != Change::Fixed && (pair.has_moved || pair.is_held || pair.change.counts_against()) {
            return Ok(pair);
        }
        Err(Error::new(format!("case `{id}` does not count against {run_id}, so there is nothing to accept"))
            .hint("Nothing was changed."))
    };
    case_ids.iter().unique().map(find).collect()
}
