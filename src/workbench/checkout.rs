//! The project's checkout, and what a run records of it.

use super::Workbench;
use crate::{
    analysis::baseline::MainBranch,
    config,
    model::{Departure, Provenance, RunMeta},
    runner::git::Checkout,
};

impl Workbench {
    /// Asks git, which takes some milliseconds.
    pub fn checkout(&self) -> Checkout {
        let mut checkout = Checkout::of(self.config.project(), self.root());
        // Other new files are no edit, but these change the verdict and nobody has reviewed them.
        let other_settings = self.config.path.clone().filter(|path| !path.ends_with(config::FILE_NAME));
        let unreviewed = other_settings
            .into_iter()
            .chain([self.decisions_path()])
            .find(|file| checkout.is_untracked(file));
        checkout.edited = checkout
            .edited
            .take()
            .or(unreviewed.and_then(|file| Some(file.file_name()?.to_string_lossy().into())));
        checkout
    }

    /// True for the main branch's committed files, and outside git.
    pub fn is_on_main(&self, app: &str) -> bool {
        self.is_mains_checkout(app, &self.checkout())
    }

    pub(super) fn is_mains_checkout(&self, app: &str, checkout: &Checkout) -> bool {
        let main =
            MainBranch::of(self.config.app(app).main_branch.as_deref(), checkout.default_branch.as_deref());
        let is_main = checkout.branch.as_ref().map_or(checkout.commit.is_none(), |branch| main.is(branch));
        is_main && checkout.edited.is_none()
    }

    /// The main branch, as far as the settings and this run know it.
    pub(super) fn main_branch<'a>(&'a self, run: &'a RunMeta) -> MainBranch<'a> {
        MainBranch::of(
            self.config.app(&run.app).main_branch.as_deref(),
            run.provenance.default_branch.as_deref(),
        )
    }

    pub(super) fn provenance_of(&self, checkout: &Checkout) -> Provenance {
        let mut provenance =
            Provenance { default_branch: checkout.default_branch.clone(), ..Provenance::default() };
        if checkout.edited.is_some() {
            provenance.depart(Departure::UncommittedEdits);
            provenance.working_copy = checkout.id();
        }
        provenance
    }

    /// Beside the configuration, else beside the workspace.
    pub fn decisions_path(&self) -> std::path::PathBuf {
        let folder = self.config.folder().or(self.root().parent()).unwrap_or(self.root());
        folder.join(config::DECISIONS_FILE)
    }
}
