//! The search for the newest run that qualifies and that the candidate descends from.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Baseline, Baselines};
use crate::{
    Result,
    analysis::baseline::{Absence, Choice, ChosenBy, PassedOver, Unfit},
    model::{Departure, Found, Mode, RunMeta, Time, is_same_commit},
    store::Scope,
};

/// How many runs a verdict lists as passed over.
const MOST_PASSED_OVER: usize = 5;
/// A run dated this recently has only just been made, so all that is stored came before it.
const JUST_NOW_MICROS: i64 = 3_600_000_000;

/// How far each commit lies behind the candidate's, which is at 0.
struct Distances<'a>(HashMap<&'a [u8], (usize, &'a str)>);

impl<'a> Distances<'a> {
    fn of(run: &'a RunMeta) -> Option<Self> {
        let commits = run.commit.iter().chain(&run.provenance.ancestry.as_ref()?.commits).enumerate();
        Some(Self(commits.map(|(distance, commit)| (Self::key(commit), (distance, &**commit))).collect()))
    }

    fn key(commit: &str) -> &[u8] {
        &commit.as_bytes()[..commit.len().min(7)]
    }

    fn to(&self, run: &RunMeta) -> Option<usize> {
        let commit = run.commit.as_deref()?;
        self.0.get(Self::key(commit)).filter(|known| is_same_commit(known.1, commit)).map(|known| known.0)
    }
}

/// What the walk through an app's runs has met, newest first.
#[derive(Default)]
struct Met {
    /// Of those that qualify: the nearest ancestor, the newest, and the newest with no commit.
    ancestor: Option<(usize, Baseline)>,
    newest: Option<Baseline>,
    without_commit: Option<Baseline>,
    /// This working copy's last sound run with uncommitted edits.
    uncommitted: Option<Baseline>,
    unfit: Vec<Rejected>,
}

struct Rejected {
    run: Baseline,
    distance: Option<usize>,
    why: Unfit,
}

impl Baselines<'_> {
    pub(super) fn search(&self, run: &RunMeta) -> Result<(Option<Baseline>, Choice)> {
        let recorded = match &run.provenance.found {
            Some(Found::Baseline(id)) => self.with_id(id)?,
            _ => None,
        };
        let met = self.walk(run, recorded.as_ref())?;
        let chosen = self.pick(run, &met, recorded)?;
        let passed_over = passed_over(&met, chosen.as_ref().map(|chosen| chosen.0.meta()));
        let (baseline, by) = chosen.unzip();
        let absence = baseline.is_none().then(|| self.absence(run, &met));
        Ok((baseline, Choice { by, absence, passed_over }))
    }

    fn walk(&self, run: &RunMeta, recorded: Option<&Baseline>) -> Result<Met> {
        let (main, distances) = (self.main_branch(run), Distances::of(run));
        let is_new =
            run.provenance.found.is_none() && (run.provenance.is_file || !self.snapshot.has_run(&run.run_id));
        let is_just_made = is_new && run.created_at.micros() > Time::now().micros() - JUST_NOW_MICROS;
        let recorded = recorded.map(Baseline::meta);
        // Clocks differ, so where git or the run itself knows better, later dates are searched too.
        let until = match distances {
            Some(_) if is_new => Time::MAX,
            None if !is_just_made => run.created_at,
            _ => run.created_at.plus_days(1),
        };
        let until = recorded.map_or(until, |recorded| until.max(recorded.created_at));

        let mut met = Met::default();
        for other in self.newest_first(run, until) {
            let other = other?;
            let (meta, distance) =
                (other.meta(), distances.as_ref().and_then(|known| known.to(other.meta())));
            let is_recorded = recorded.is_some_and(|recorded| recorded.run_id == meta.run_id);
            let came_before = meta.position() < run.position()
                || is_recorded
                || distance.is_some_and(|distance| distance > 0)
                || is_just_made && !meta.provenance.is_file && matches!(other, Baseline::Stored(_));
            if !came_before {
                continue;
            }
            let is_past_recorded = recorded.is_some_and(|recorded| meta.position() <= recorded.position());
            let verdict = other.qualifies(main);
            met.add(run, other, distance, verdict, distances.is_some());
            let is_settled = match &met.ancestor {
                _ if distances.is_none() => met.newest.is_some(),
                Some((distance, _)) => *distance == 0 || !is_new && (recorded.is_none() || is_past_recorded),
                None => is_past_recorded && met.newest.is_some(),
            };
            if is_settled {
                break;
            }
        }
        Ok(met)
    }

    /// The app's other runs. A file that is being looked at can be the baseline only of another.
    fn newest_first(&self, run: &RunMeta, until: Time) -> impl Iterator<Item = Result<Baseline>> {
        let end = self.unstored.partition_point(|other| other.run.meta().created_at <= until);
        let unstored = self.unstored[..end].iter().rev().map(|other| Ok(Baseline::Unstored(other.clone())));
        let stored =
            self.snapshot.runs(Scope { until: Some(until), ..Scope::app(&run.app) }).map_ok(Baseline::Stored);
        let is_first = |a: &Result<Baseline>, b: &Result<Baseline>| match (a, b) {
            (Ok(a), Ok(b)) => a.meta().position() > b.meta().position(),
            _ => a.is_err(),
        };
        unstored.merge_by(stored, is_first).filter_ok(move |other| {
            let other = other.meta();
            other.app == run.app
                && other.run_id != run.run_id
                && (run.provenance.is_file || !other.provenance.is_file)
        })
    }

    fn pick(
        &self,
        run: &RunMeta,
        met: &Met,
        recorded: Option<Baseline>,
    ) -> Result<Option<(Baseline, ChosenBy)>> {
        let ancestor = met.ancestor.as_ref().map(|(_, ancestor)| ancestor.clone());
        let beyond_the_cut = self.baseline_of_an_ancestor(run, met)?;
        let by_ancestry =
            ancestor.into_iter().chain(beyond_the_cut).max_by_key(|found| found.meta().created_at);
        if let Some(found) = by_ancestry {
            return Ok(Some((found, ChosenBy::Ancestry)));
        }
        let by_time = match &run.provenance.ancestry {
            None => met.newest.clone().map(|newest| (newest, ChosenBy::Time)),
            Some(ancestry) if ancestry.shallow => {
                met.newest.clone().map(|newest| (newest, ChosenBy::TimeInShallowClone))
            }
            Some(_) => met.without_commit.clone().map(|newest| (newest, ChosenBy::Time)),
        };
        let uncommitted = met.uncommitted.clone().filter(|_| met.newest.is_none());
        // The branch that it was on may have stopped counting since, which does not undo the comparison.
        let as_it_was = recorded.filter(|was| was.is_sound() && was.meta().provenance.departures.is_empty());
        Ok(by_time
            .or(uncommitted.map(|run| (run, ChosenBy::WorkingCopy)))
            .or(as_it_was.map(|run| (run, ChosenBy::Time))))
    }

    /// A shallow clone knows only its parents. If their runs do not qualify, those runs know what did.
    fn baseline_of_an_ancestor(&self, run: &RunMeta, met: &Met) -> Result<Option<Baseline>> {
        let Some(ancestry) = run.provenance.ancestry.as_ref().filter(|ancestry| ancestry.shallow) else {
            return Ok(None);
        };
        // A branch that is being merged knows only where it left main, which may be long ago.
        let knows_main = |one: &Rejected| {
            one.distance == Some(0)
                || ancestry.commits.len() == 1
                || self.main_branch(run).holds(one.run.meta())
        };
        let of_ancestors = met.unfit.iter().filter(|one| one.distance.is_some() && knows_main(one));
        for rejected in of_ancestors.sorted_by_key(|one| one.distance) {
            let was = &rejected.run.meta().provenance;
            if let Some(Found::Baseline(id)) = &was.found
                && let Some(found) = self.with_id(id)?
                && found.qualifies(self.main_branch(run)).is_ok()
                && Distances::of(rejected.run.meta()).is_some_and(|known| known.to(found.meta()).is_some())
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn absence(&self, run: &RunMeta, met: &Met) -> Absence {
        let main = self.main_branch(run);
        let on_main = || met.unfit.iter().filter(|one| main.holds(one.run.meta()));
        let was_compared =
            |one: &Rejected| one.run.verdict().is_some_and(|verdict| verdict.baseline_run_id.is_some());
        let is_as_configured =
            run.provenance.departures.iter().all(|&one| one == Departure::UncommittedEdits);
        // Earlier runs that measured nothing, such as an outage, leave this one the first.
        let is_first = main.holds(run)
            && if is_as_configured { !on_main().any(was_compared) } else { on_main().next().is_none() };
        let is_lone_file = run.provenance.is_file && met.unfit.is_empty();
        match &run.provenance.found {
            Some(Found::Allowed) => Absence::Allowed,
            _ if met.newest.is_some() => Absence::NoAncestor,
            Some(Found::FirstRun) => Absence::FirstRun,
            None | Some(Found::NoneOffMain) if is_first => Absence::FirstRun,
            None if is_lone_file => Absence::FirstRun,
            _ => Absence::NoneQualifies,
        }
    }
}

impl Met {
    fn add(
        &mut self,
        run: &RunMeta,
        other: Baseline,
        distance: Option<usize>,
        verdict: Result<(), Unfit>,
        asks_git: bool,
    ) {
        if let Err(why) = verdict {
            let (is, was) = (&run.provenance, &other.meta().provenance);
            let is_its_own = is.working_copy.is_some() && is.working_copy == was.working_copy;
            let is_like_it =
                was.departures == [Departure::UncommittedEdits] && other.meta().mode == Mode::Full;
            if is_its_own && is_like_it && other.is_sound() {
                self.uncommitted.get_or_insert(other.clone());
            }
            return self.unfit.push(Rejected { run: other, distance, why });
        }
        self.newest.get_or_insert(other.clone());
        match distance {
            Some(distance) if self.ancestor.as_ref().is_none_or(|nearest| distance < nearest.0) => {
                self.ancestor = Some((distance, other));
            }
            None if other.meta().commit.is_none() => drop(self.without_commit.get_or_insert(other)),
            None if asks_git => self.unfit.push(Rejected { run: other, distance, why: Unfit::NotAnAncestor }),
            _ => {}
        }
    }
}

/// The runs that someone might have expected in place of the baseline. With none, any run is that.
fn passed_over(met: &Met, baseline: Option<&RunMeta>) -> Vec<PassedOver> {
    let nearest = met.ancestor.as_ref().map(|(distance, _)| *distance);
    let is_unremarkable =
        |one: &Rejected| matches!(one.why, Unfit::OtherBranch { .. } | Unfit::NotFull { .. });
    let is_nearer = |one: &&Rejected| {
        let Some(baseline) = baseline else { return true };
        let is_newer = one.run.meta().position() > baseline.position();
        let is_closer = one
            .distance
            .zip(nearest)
            .map_or(is_newer, |(its, nearest)| its < nearest || its == nearest && is_newer);
        is_closer && !is_unremarkable(one) && one.run.meta().run_id != baseline.run_id
    };
    let ranked = met
        .unfit
        .iter()
        .filter(is_nearer)
        .sorted_by_key(|one| (is_unremarkable(one), one.why == Unfit::NotAnAncestor));
    let listed = ranked.take(MOST_PASSED_OVER).map(|one| {
        let RunMeta { run_id, commit, .. } = one.run.meta().clone();
        PassedOver { run_id, commit, why: one.why.clone() }
    });
    listed.collect()
}
