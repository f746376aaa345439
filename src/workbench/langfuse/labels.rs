//! Labels as scores on traces.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use crate::{
    Result,
    analysis::labels::Labels,
    langfuse::{Langfuse, NewScore},
    model::{Label, Verdict, digest, run_and_case},
    store::Snapshot,
    workbench::{Workbench, review::labels::records_of},
};

/// Starts the id of every score that Flipside writes.
pub const SCORE_PREFIX: &str = "flipside-";
/// Traces are looked up this many at a time, which bounds the text in memory.
const LOOK_UP: usize = 4096;

#[derive(Debug, Default, Serialize)]
pub struct PushedLabels {
    pub added: usize,
    /// Scores of labels that were since undone or replaced.
    pub removed: usize,
    pub unchanged: usize,
    /// Labelled targets for which the workspace knows no trace.
    pub without_trace: Vec<String>,
}

impl Workbench {
    /// Each labeller's newest label on a target becomes a boolean score called `name`. A score is
    /// never edited, since Langfuse may keep both versions of an old one.
    pub fn push_labels(&self, to: &Langfuse, app: &str, name: &str) -> Result<PushedLabels> {
        let snapshot = self.store.snapshot()?;
        let events: Vec<Label> = records_of(&snapshot, Some(app))?;
        let id_of = |label: &Label| {
            format!("{SCORE_PREFIX}{}", digest(&(&label.label_id, &label.target_id, label.labeller, name)))
        };
        let ever = events.iter().filter(|label| label.label.is_some()).map(id_of).unique().collect_vec();
        let labels = Labels::new(events);
        let standing =
            labels.target_ids().sorted().flat_map(|id| labels.of(id, app).standing()).collect_vec();
        let targets = standing.iter().map(|label| label.target_id.as_str()).dedup().collect_vec();
        let traces = self.traces_of(&snapshot, app, &targets)?;
        let known = to.known_scores(&ever.iter().map(String::as_str).collect_vec())?;
        let mut leftover: HashSet<String> = known.into_iter().collect();

        let (mut pushed, mut scores) = (PushedLabels::default(), Vec::new());
        for label in standing {
            let id = id_of(label);
            match (leftover.remove(&id), traces.get(&label.target_id)) {
                (true, _) => pushed.unchanged += 1,
                (false, None) => pushed.without_trace.push(label.target_id.clone()),
                (false, Some(trace_id)) => scores.push(NewScore {
                    id,
                    trace_id: trace_id.clone(),
                    name: name.into(),
                    data_type: "BOOLEAN",
                    value: u8::from(label.label == Some(Verdict::Pass)),
                    comment: label.note.clone(),
                    metadata: json!({
                        "labeller": label.labeller,
                        "cause": label.cause,
                        "rubric_version": label.rubric_version,
                        "labelled_at": label.at,
                    }),
                }),
            }
        }
        pushed.without_trace.dedup();
        to.put_scores(&scores)?;
        leftover.iter().try_for_each(|id| to.delete_score(id))?;
        Ok(PushedLabels { added: scores.len(), removed: leftover.len(), ..pushed })
    }

    /// By target. Of a case's repeats, the one that a labeller is shown.
    fn traces_of(&self, snapshot: &Snapshot, app: &str, targets: &[&str]) -> Result<HashMap<String, String>> {
        let mut traces = HashMap::new();
        let by_run = targets.iter().copied().into_group_map_by(|&target| {
            run_and_case(target).map(|(run_id, _)| run_id).find(|run_id| snapshot.has_run(run_id))
        });
        for (run_id, targets) in by_run {
            let Some(run_id) = run_id else {
                for some in targets.chunks(LOOK_UP) {
                    let ids = snapshot.traces(Some(app), some)?.into_iter().map(|found| found.trace.trace_id);
                    traces.extend(ids.map(|id| (id.clone(), id)));
                }
                continue;
            };
            let run = self.load(run_id)?;
            let shown = |target: &str| Some(run.typical_attempt(run.case(&target[run_id.len() + 1..])?));
            let (indexes, targets): (Vec<usize>, Vec<&str>) =
                targets.into_iter().filter_map(|target| Some((shown(target)?, target))).sorted().unzip();
            for (target, detail) in targets.into_iter().zip(self.details(&run, &indexes, &["trace_id"])?) {
                traces.extend(detail.text.trace_id.map(|id| (target.to_owned(), id.as_str().to_owned())));
            }
        }
        Ok(traces)
    }
}
