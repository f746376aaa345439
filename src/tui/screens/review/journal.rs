//! The labels given on one screen. Each counts on screen at once, and is saved in order by a job.

use crate::{
    model::Label,
    tui::{Context, Job},
};

#[derive(Default)]
pub struct Journal {
    /// Those of each key press, oldest first, without the ones that were undone.
    steps: Vec<Vec<Label>>,
    waiting: Vec<Label>,
    saving: Vec<Label>,
    job: Job<()>,
    /// Goes up with every change.
    pub revision: u64,
}

impl Journal {
    pub fn give(&mut self, labels: Vec<Label>) {
        self.waiting.extend(labels.iter().cloned());
        self.steps.push(labels);
        self.revision += 1;
    }

    /// Takes back the last key press, and gives its labels.
    pub fn undo(&mut self) -> Vec<Label> {
        let undone = self.steps.pop().unwrap_or_default();
        self.waiting.extend(undone.iter().map(Label::undoing));
        self.revision += 1;
        undone
    }

    /// Oldest first.
    pub fn given(&self) -> impl DoubleEndedIterator<Item = &Label> {
        self.steps.iter().flatten()
    }

    pub fn is_saving(&self) -> bool {
        self.job.is_running() || !self.waiting.is_empty()
    }

    pub fn update(&mut self, cx: &mut Context) {
        while let Some(saved) = self.job.take() {
            match saved {
                Ok(()) => cx.session.reload(),
                Err(error) => {
                    cx.report(&error.at("not saved"));
                    self.forget_unsaved();
                }
            }
        }
        if !self.job.is_running() && !self.waiting.is_empty() {
            self.saving = std::mem::take(&mut self.waiting);
            let mut labels = self.saving.clone();
            self.job.start(cx, move |workbench, _| workbench.save_labels(&mut labels));
        }
    }

    fn forget_unsaved(&mut self) {
        self.steps.retain(|step| step.iter().all(|label| !self.saving.contains(label)));
        self.revision += 1;
    }
}
