//! Labels, skips, overrides and their undoing. Each is saved at once, as an event of its own.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    events::{Event, History, stored_events},
    split_targets,
};
use crate::{
    Error, Result,
    analysis::{labels::Labels, masking::Masked, wrong::item::Item},
    model::{JudgeVerdict, Label, Name, Override, Payload, Time, Trace, Verdict},
    store::{Record, Scope, Snapshot, Transaction},
    workbench::{Workbench, online::ids::IdOf},
};

/// Targets are looked up this many at a time, which bounds the text in memory.
const LOOK_UP: usize = 4096;

/// Who labels when nobody is named.
pub fn default_labeller() -> Name {
    let named =
        ["FLIPSIDE_LABELLER", "USER", "USERNAME"].into_iter().filter_map(|name| std::env::var(name).ok());
    named.into_iter().find(|name| !name.trim().is_empty()).as_deref().map_or("anonymous", str::trim).into()
}

/// The records of one app with those of no app, or all.
pub(in crate::workbench) fn records_of<R: Record>(snapshot: &Snapshot, app: Option<&str>) -> Result<Vec<R>> {
    let Some(app) = app.filter(|app| !app.is_empty()) else { return snapshot.records(&Scope::default()) };
    let mut records: Vec<R> = snapshot.records(&Scope::app(""))?;
    records.extend(snapshot.records(&Scope::app(app))?);
    records.sort_by_key(R::time);
    Ok(records)
}

/// What the workspace knows of some targets.
#[derive(Default)]
pub(in crate::workbench) struct Known {
    /// Empty for an id that several apps use.
    apps: HashMap<String, Name>,
    pub verdicts: Vec<JudgeVerdict>,
}

impl Known {
    pub fn app_of(&self, target_id: &str) -> Name {
        self.apps.get(target_id).copied().unwrap_or_default()
    }

    pub(super) fn fill_apps<R: Event>(&self, events: &mut [Masked<R>]) {
        for event in events.iter_mut().filter(|event| event.app().is_empty()) {
            event.stamp(|event| {
                let (target_id, app) = event.target();
                *app = self.app_of(target_id);
            });
        }
    }

    fn add(&mut self, target_id: String, app: Name) {
        self.apps.entry(target_id).and_modify(|known| *known = Name::default()).or_insert(app);
    }
}

impl Workbench {
    pub fn labels(&self, app: Option<&str>) -> Result<Labels> {
        records_of(&self.store.snapshot()?, app).map(Labels::new)
    }

    /// The app and the full id of what a user named. A target that is known only from imported
    /// labels or verdicts has no text, but can be labelled.
    pub fn target(&self, app: Option<&str>, name: &str) -> Result<(Name, String)> {
        let absent = match self.item(app, name) {
            Ok(item) => return Ok((item.app, item.target_id)),
            Err(error) if error.kind == crate::error::ErrorKind::NotFound => error,
            Err(error) => return Err(error),
        };
        let snapshot = self.store.snapshot()?;
        let judged =
            records_of::<JudgeVerdict>(&snapshot, app)?.into_iter().map(|own| (own.app, own.target_id));
        let labelled = records_of::<Label>(&snapshot, app)?.into_iter().map(|own| (own.app, own.target_id));
        judged.chain(labelled).find(|(_, id)| id == name).ok_or(absent)
    }

    /// Stores a label, or with no verdict a skip, and gives it back with its id and times.
    pub fn label(&self, label: Label) -> Result<Label> {
        let mut labels = [if label.label_id.is_empty() { label.given_now() } else { label }];
        self.save_labels(&mut labels)?;
        let [label] = labels;
        Ok(label)
    }

    /// Stores events that have their ids, and masks their notes.
    pub fn save_labels(&self, labels: &mut [Label]) -> Result<()> {
        for label in &mut *labels {
            if label.label == Some(Verdict::Error) {
                return Err(Error::new("a label is PASS or FAIL"));
            }
            let note = label.note.as_deref().map(str::trim).filter(|note| !note.is_empty());
            label.note = note.map(Into::into);
        }
        self.store.write(|transaction| {
            self.hide_targets(transaction, labels)?;
            let (mut masked, stored) =
                (self.config.masking.records(labels.to_vec()), stored_events(transaction)?);
            let mut history = History::of(&stored);
            masked.iter_mut().for_each(|label| history.put_last(label));
            self.store_labels(transaction, &mut masked)?;
            labels.iter_mut().zip(masked).for_each(|(label, masked)| *label = masked.into_inner());
            Ok(())
        })
    }

    /// The newest label or skip that this labeller made and has not undone.
    pub fn last_label(&self, app: Option<&str>, labeller: Name, target_id: Option<&str>) -> Result<Label> {
        let labels = self.labels(app)?;
        let own = labels
            .all()
            .filter(|label| label.labeller == labeller && target_id.is_none_or(|id| label.target_id == id));
        own.max_by_key(|label| label.recorded_at).cloned().ok_or_else(|| {
            Error::not_found(format!("{labeller} has no label to undo"))
                .hint("Name another person with --labeller.")
        })
    }

    /// The judges' verdicts on these targets are copied beside the labels, so that a calibration
    /// never has to search runs and production.
    pub(super) fn store_labels(
        &self,
        transaction: &mut Transaction,
        labels: &mut [Masked<Label>],
    ) -> Result<usize> {
        let app = labels.iter().map(|label| label.app).all_equal_value().ok().filter(|app| !app.is_empty());
        let decided = labels.iter().filter(|label| label.label.is_some());
        let known = self.known(app.as_deref(), &decided.map(|label| &*label.target_id).collect_vec())?;
        known.fill_apps(labels);
        transaction.append_masked(self.config.masking.records(known.verdicts))?;
        transaction.append_masked(labels.to_vec())
    }

    /// A target that is no case of a stored run is a trace, whose id may be personal data.
    pub(super) fn hide_targets<R: Event>(
        &self,
        transaction: &mut Transaction,
        events: &mut [R],
    ) -> Result<()> {
        let snapshot = transaction.before();
        let targets = events.iter_mut().map(|event| event.target().0);
        let personal = targets.filter(|id| self.config.masking.is_personal_trace_id(id));
        self.hide_ids(
            transaction,
            IdOf::Trace,
            personal.filter(|id| split_targets(&snapshot, &[id]).0.is_empty()),
        )
    }

    pub(in crate::workbench) fn known(&self, app: Option<&str>, target_ids: &[&str]) -> Result<Known> {
        let (snapshot, mut known) = (self.store.snapshot()?, Known::default());
        let (by_run, trace_ids) = split_targets(&snapshot, target_ids);
        for (run_id, case_ids) in by_run {
            let run = self.load(run_id)?;
            for item in self.case_items(&run, case_ids.into_iter().filter_map(|id| run.case(id)).collect())? {
                known.verdicts.extend(verdicts_on(&item));
                known.add(item.target_id, item.app);
            }
        }
        for some in trace_ids.chunks(LOOK_UP) {
            for found in snapshot.traces(app, some)? {
                known.verdicts.extend(found.scores.iter().filter_map(JudgeVerdict::of_online));
                known.add(found.trace.trace_id, found.trace.app.into());
            }
        }
        Ok(known)
    }

    /// By target, oldest first.
    pub fn overrides(&self, app: &str) -> Result<HashMap<String, Vec<Override>>> {
        let mut by_target = HashMap::<String, Vec<Override>>::default();
        let all = records_of::<Override>(&self.store.snapshot()?, Some(app))?;
        for own in all.into_iter().sorted_by_key(Override::order) {
            by_target.entry(own.target_id.clone()).or_default().push(own);
        }
        Ok(by_target)
    }

    /// Gives it back masked, with its id and times.
    pub fn add_override(&self, correction: Override) -> Result<Override> {
        if [&*correction.criterion, &correction.corrected, &correction.reason]
            .iter()
            .any(|text| text.trim().is_empty())
        {
            return Err(Error::new("an override needs a criterion, a corrected value and a reason"));
        }
        let mut given = vec![Override { at: Time::now(), ..correction }];
        self.store.write(|transaction| {
            self.hide_targets(transaction, &mut given)?;
            let mut masked = self.masked_overrides(transaction, given)?.remove(0);
            History::of(&stored_events(transaction)?).put_last(&mut masked);
            transaction.append_masked(vec![masked.clone()])?;
            Ok(masked.into_inner())
        })
    }

    /// What corrects a run's case is a right answer, and stays as it is. What corrects a trace is
    /// about a user, and gets that trace's placeholders.
    pub(super) fn masked_overrides(
        &self,
        transaction: &Transaction,
        overrides: Vec<Override>,
    ) -> Result<Vec<Masked<Override>>> {
        let snapshot = transaction.before();
        let (_, trace_ids) =
            split_targets(&snapshot, &overrides.iter().map(|own| &*own.target_id).collect_vec());
        let mut rows: HashMap<String, Vec<Trace>> =
            trace_ids.iter().map(|&id| (id.into(), Vec::new())).collect();
        for app in snapshot.apps() {
            for (trace_id, own) in transaction.stored().trace_rows(&app, &trace_ids)? {
                rows.entry(trace_id).or_default().extend(own);
            }
        }
        let mask = |correction: Override| {
            let mut mask = self.config.masking.trace();
            match rows.get(&correction.target_id) {
                Some(rows) => mask = mask.resuming(&correction.target_id, rows),
                None => mask.spare(&Payload::Text(correction.corrected.clone())),
            }
            mask.record(correction)
        };
        Ok(overrides.into_iter().map(mask).collect())
    }

    pub fn is_trusted(&self, correction: &Override) -> bool {
        self.config.app(&correction.app).trusted_reasons.include(&correction.reason)
    }
}

/// A criterion that one judge checked twice passes when both checks do.
fn verdicts_on(item: &Item) -> impl Iterator<Item = JudgeVerdict> {
    let worst_first = item
        .scores
        .iter()
        .sorted_by_key(|score| (score.verdict != Verdict::Fail, score.verdict == Verdict::Pass));
    worst_first.unique_by(|score| (score.criterion, score.judge)).filter_map(|score| {
        let verdict = JudgeVerdict::new(&item.target_id, item.app, score.judge?, score.verdict, item.at);
        Some(JudgeVerdict { criterion: score.criterion, reason: score.reason.clone(), ..verdict })
    })
}
