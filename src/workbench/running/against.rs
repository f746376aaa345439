//! Finds a new run's baseline, and records in the run what its verdict will rest on.

use std::sync::Arc;

use super::RunRequest;
use crate::{
    Result,
    analysis::{
        baseline::{Absence, Choice, ChosenBy},
        cases::ScoredRun,
    },
    model::RunMeta,
    workbench::{Workbench, compare::Comparison},
};

impl Workbench {
    /// A file can be the baseline for now, but a stored run can name only another stored run.
    pub(super) fn baseline_for(
        &self,
        meta: &mut RunMeta,
        request: &RunRequest,
    ) -> Result<Option<Arc<ScoredRun>>> {
        self.record_settings(meta, &self.decisions()?);
        let named = request.baseline.as_deref().map(|name| self.find(name, Some(&meta.app))).transpose()?;
        let file = named.clone().filter(|run| run.meta().provenance.is_file);
        meta.baseline_run_id = named.as_ref().filter(|_| file.is_none()).map(|run| run.id().into());
        let (baseline, mut choice) = match named.filter(|_| file.is_none()) {
            Some(stored) => (Some(stored), Choice::by(ChosenBy::Name)),
            None => self.choose_baseline(meta)?,
        };
        if choice.lacks_a_baseline() && request.allow_no_baseline {
            choice.absence = Some(Absence::Allowed);
        }
        self.record_choice(meta, baseline.as_deref(), &choice)?;
        Ok(file.or(baseline))
    }

    /// As `gate` will compare it from now on, unless the baseline that was named is a file.
    pub(super) fn compare_new_run(
        &self,
        run: Arc<ScoredRun>,
        planned: Option<Arc<ScoredRun>>,
    ) -> Result<Comparison> {
        self.compare(run, planned.filter(|baseline| baseline.meta().provenance.is_file))
    }
}
