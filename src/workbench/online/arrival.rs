//! The one way in for a trace: it is checked, masked, and joined to what is stored of it.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::ids::IdOf;
use crate::{
    Result,
    analysis::masking::{CHANGED_REASON, Masked, Masker, TraceMask, has_unknown_placeholder},
    model::{Check, Conflict, GoldenCase, Payload, ScoredTrace, Trace, Verdict, digest},
    runner::{
        protocol::Response,
        scoring::{Graded, Scorer, Subject, calls_out},
    },
    store::Transaction,
    workbench::Workbench,
};

/// A trace as production sent it, or more facts about one.
#[derive(Debug, Clone)]
pub struct Arrival {
    pub trace: Trace,
    /// The source's own word on the answer, if it has one.
    pub hedged: Option<bool>,
}

/// What became of one arrival.
#[derive(Debug, Clone, Default)]
pub struct Taken {
    /// As it is stored.
    pub trace_id: String,
    pub is_first: bool,
    pub is_stored: bool,
    pub has_output: bool,
    pub conflict: Option<Conflict>,
}

/// An app's checks that need neither a program nor a model.
struct BuiltIn {
    checks: Vec<Check>,
    scorer: Scorer,
}

impl BuiltIn {
    /// As [`Trace::checked`] holds them.
    fn verdicts<'a>(
        &self,
        output: &Option<String>,
        checks: impl Iterator<Item = &'a Check>,
    ) -> Option<String> {
        let mut checks = checks.peekable();
        checks.peek()?;
        let (case, response) =
            (GoldenCase::default(), Response { output: Trace::payload(output), ..Response::default() });
        let verdict = |check: &Check| {
            let graded =
                self.scorer.score_by_code(Subject::new(&case, &response), std::slice::from_ref(check));
            Some((digest(check), graded.first()?.score.verdict?))
        };
        serde_json::to_string(&checks.filter_map(verdict).collect::<BTreeMap<_, _>>()).ok()
    }
}

impl Workbench {
    /// Stores a batch in one write.
    pub fn add_traces(&self, arrivals: Vec<Arrival>) -> Result<Vec<Taken>> {
        self.store.write(|transaction| self.take_in(transaction, arrivals))
    }

    /// Answers for each arrival, in their order.
    pub(in crate::workbench) fn take_in(
        &self,
        transaction: &mut Transaction,
        mut arrivals: Vec<Arrival>,
    ) -> Result<Vec<Taken>> {
        self.hide_ids(transaction, IdOf::Trace, arrivals.iter_mut().map(|one| &mut one.trace.trace_id))?;
        self.hide_ids(
            transaction,
            IdOf::User,
            arrivals.iter_mut().filter_map(|one| one.trace.user_id.as_mut()),
        )?;
        let (mut taken, mut new_rows) = (Vec::new(), Vec::new());
        for (app, of_app) in
            arrivals.into_iter().enumerate().into_group_map_by(|(_, one)| one.trace.app.clone())
        {
            let ids = of_app.iter().map(|(_, one)| &*one.trace.trace_id).collect_vec();
            let mut stored = transaction.stored().trace_rows(&app, &ids)?;
            // Feedback may be about a trace that is known from imported scores alone.
            let bare = of_app.iter().map(|(_, one)| &one.trace).filter(|trace| trace.output.is_none());
            let bare =
                bare.map(|trace| &*trace.trace_id).filter(|id| !stored.contains_key(*id)).collect_vec();
            for ScoredTrace { trace, .. } in transaction.before().traces(Some(&app), &bare)? {
                stored.insert(trace.trace_id.clone(), vec![trace]);
            }
            let by_trace = of_app.into_iter().into_group_map_by(|(_, one)| one.trace.trace_id.clone());
            let work = by_trace.into_iter().map(|(id, own)| (stored.remove(&id).unwrap_or_default(), own));
            let built_in = self.built_in_checks(&app);
            let join = |(mut rows, own): (Vec<Trace>, Vec<(usize, Arrival)>)| {
                let (mut joined, last) = (Vec::new(), own[own.len() - 1].0);
                for (index, arrival) in own {
                    let (taken, row) = self.join(arrival, &rows, built_in.as_ref());
                    rows.extend(row.as_deref().filter(|_| index < last).cloned());
                    joined.push(((index, taken), row));
                }
                joined
            };
            for (one, row) in work.collect_vec().into_par_iter().flat_map_iter(join).collect::<Vec<_>>() {
                taken.push(one);
                new_rows.extend(row.map(|row| (taken[taken.len() - 1].0, row)));
            }
        }
        new_rows.sort_unstable_by_key(|(index, _)| *index);
        transaction.append_masked(new_rows.into_iter().map(|(_, row)| row).collect())?;
        Ok(taken.into_iter().sorted_unstable_by_key(|(index, _)| *index).map(|(_, taken)| taken).collect())
    }

    /// The row that an arrival adds to a trace's stored ones, if any.
    fn join(
        &self,
        arrival: Arrival,
        rows: &[Trace],
        built_in: Option<&BuiltIn>,
    ) -> (Taken, Option<Masked<Trace>>) {
        let Arrival { mut trace, hedged } = arrival;
        let stored = Trace::of_rows(rows.to_vec());
        let answered = stored.as_ref().filter(|stored| stored.output.is_some());
        trace.confident = match (answered, hedged, &trace.output) {
            (Some(_), Some(hedged), _) => !hedged,
            (Some(stored), None, _) => stored.confident,
            (None, _, output) => {
                output.as_ref().is_some_and(|own| self.config.confidence.is_confident(own, hedged))
            }
        };
        let original = built_in.and_then(|_| trace.output.clone());
        let mut masked = self.mask_for(&trace, rows).record(trace);
        let conflict = stored.as_ref().and_then(|stored| masked.conflict_with(stored));
        let is_other_answer = conflict.as_ref().is_some_and(|conflict| conflict.fields.contains(&"output"));
        if let (Some(built_in), Some(output), false) = (built_in, &masked.output, is_other_answer) {
            let at_risk =
                built_in.checks.iter().filter(|check| self.config.masking.could_change(check, output));
            let checked = built_in.verdicts(&original, at_risk);
            masked.stamp(|trace| trace.checked = checked);
        }
        let (trace_id, has_output) = (masked.trace_id.clone(), answered.is_some() || masked.output.is_some());
        let row = masked.news_to(rows);
        (Taken { trace_id, is_first: rows.is_empty(), is_stored: row.is_some(), has_output, conflict }, row)
    }

    fn mask_for(&self, late: &Trace, rows: &[Trace]) -> TraceMask<'_> {
        let begin = |rows| self.config.masking.trace().resuming(&late.trace_id, rows);
        // Rows of format 1 have no hints. Where their text comes again, masking it anew finds its numbers.
        if let Some(first) = rows.first().filter(|_| rows.iter().all(|row| row.placeholders.is_none())) {
            let mut mask = begin(&[]);
            let mut pairs =
                late.facts().into_iter().zip(first.facts()).take(4).filter(|(_, old)| old.1.is_some());
            if pairs.all(|(new, old)| new.1.map(|text| mask.text(text)).as_deref() == old.1) {
                return mask;
            }
        }
        begin(rows)
    }

    /// Settings that are wrong do not stop traces from coming in. `online score` reports them.
    fn built_in_checks(&self, app: &str) -> Option<BuiltIn> {
        let mut checks = self.production_checks(app).ok()?;
        checks.retain(|check| !calls_out(check));
        let scorer = Scorer::new(&self.config, app, &checks).ok().filter(|_| !checks.is_empty())?;
        Some(BuiltIn { checks, scorer })
    }

    /// A right answer that a person states is kept as it is, except that a value which was masked in
    /// its trace gets the same placeholder, so that it still answers the masked input.
    pub fn right_answer(&self, app: &str, target_id: &str, stated: &str) -> Result<String> {
        let snapshot = self.store.snapshot()?;
        let rows = snapshot.stored().trace_rows(app, &[target_id])?.remove(target_id).unwrap_or_default();
        let mut answer = Payload::Text(stated.into());
        self.config.masking.trace().resuming(target_id, &rows).known_only(&mut answer);
        // What was masked only in the answer or its correction is not given to the app, which must say it.
        let given = rows
            .iter()
            .flat_map(|row| [&row.input, &row.context])
            .flatten()
            .map(|text| text.as_str())
            .collect::<Vec<_>>();
        if !has_unknown_placeholder(answer.as_str(), &given) || has_unknown_placeholder(stated, &given) {
            return Ok(answer.as_str().into());
        }
        let kept = answer.as_str().split('[').skip(1).filter_map(|rest| rest.split_once(']'));
        match kept
            .map(|(name, _)| format!("[{name}]"))
            .find(|name| given.iter().any(|text| text.contains(name)) && !stated.contains(name))
        {
            None => Ok(stated.into()),
            Some(name) => Err(crate::Error::new("that answer holds a value that was masked in the question")
                .hint(format!("Write {name} in its place."))),
        }
    }
}

/// The verdict of a check that must not run on this trace's masked output.
pub(super) fn settled_by_masking(masker: &Masker, found: &ScoredTrace, check: &Check) -> Option<Graded> {
    let name = check.criterion_name();
    let verdicts: BTreeMap<String, Verdict> =
        found.checked.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    match verdicts.get(&digest(check)) {
        Some(&verdict) => Some(Graded::new(name, verdict).because("checked before the output was masked")),
        None => {
            let is_at_risk = masker.could_change(check, found.trace.output.as_ref()?);
            is_at_risk.then(|| Graded::new(name, Verdict::Error).because(CHANGED_REASON))
        }
    }
}
