//! What all screens are looking at: one app, and one comparison of its runs.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{Context, Job, Keys, screens};
use crate::{
    Error, Result,
    analysis::{baseline::ChosenBy, cases::ScoredRun},
    present::text::plural,
    workbench::{
        Workbench,
        compare::Comparison,
        opening::{Opened, Unmapped},
    },
};

/// Where the workbench opens. By default that is the newest failed gate, or else the list of runs.
#[derive(Debug, Clone, Default)]
pub struct Start {
    /// Looks no further than this app.
    pub app: Option<String>,
    pub opened: Option<Opened>,
    /// A file cannot be opened until the user says what its columns mean.
    pub unmapped: Option<Unmapped>,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Wanted {
    app: Option<String>,
    /// `None` is the app's latest.
    run: Option<String>,
    /// `None` is the run's default.
    baseline: Option<String>,
}

/// The workspace's version as last seen, shared with whatever watches for new runs.
#[derive(Clone, Default)]
pub(super) struct Changes(Arc<[AtomicU64; 2]>);

impl Changes {
    /// Blocks. True if the workspace differs from when this last looked.
    pub fn look(&self, workbench: &Workbench) -> bool {
        let [version, count] = &*self.0;
        // A workspace that cannot be read is a state like any other, which screens then report.
        let now = workbench.version().unwrap_or(u64::MAX);
        let has_changed = version.swap(now, Relaxed) != now;
        count.fetch_add(has_changed.into(), Relaxed);
        has_changed
    }

    /// For the first reader: what it is about to read is not news.
    fn start(&self, workbench: &Workbench) {
        self.0[0].store(workbench.version().unwrap_or(u64::MAX), Relaxed);
    }
}

#[derive(Default)]
pub struct Session {
    /// Goes up whenever the workspace changes or the user reloads.
    pub revision: u64,
    changes: Changes,
    wanted: Wanted,
    asked: Option<(Wanted, u64)>,
    loading: Job<Option<Comparison>>,
    comparison: Option<Arc<Comparison>>,
    error: Option<Error>,
    /// What each visit has left, oldest first.
    trail: Vec<(Wanted, Arc<Comparison>)>,
    /// Until the first key, a failed gate may take the screen.
    pub(super) is_landing: bool,
}

impl Session {
    pub fn app(&self) -> Option<&str> {
        self.wanted.app.as_deref()
    }

    /// `None` while it loads, if it could not be loaded, or if the app has no runs.
    pub fn comparison(&self) -> Option<&Arc<Comparison>> {
        self.comparison.as_ref()
    }

    /// Turns to an app's latest run.
    pub fn choose_app(&mut self, app: &str) {
        self.want(Wanted { app: Some(app.into()), ..Wanted::default() });
    }

    /// With no baseline named, the run's default one.
    pub fn compare(&mut self, run_id: &str, baseline: Option<&str>) {
        self.want(Wanted {
            run: Some(run_id.into()),
            baseline: baseline.map(Into::into),
            ..self.wanted.clone()
        });
    }

    /// As [`Self::compare`], with a way back. Gives the run that it leaves.
    pub fn visit(&mut self, run_id: &str, baseline: Option<&str>) -> Option<String> {
        let shown = self.comparison.clone().filter(|shown| shown.candidate.id() != run_id);
        let left = shown.as_ref().map(|shown| shown.candidate.id().to_owned());
        self.trail.extend(shown.map(|shown| (self.wanted.clone(), shown)));
        self.compare_on_trail(run_id, baseline);
        left
    }

    pub fn is_visiting(&self) -> bool {
        !self.trail.is_empty()
    }

    /// Ends a visit. False if there is none.
    pub fn go_back(&mut self) -> bool {
        let Some((wanted, comparison)) = self.trail.pop() else { return false };
        (self.wanted, self.comparison, self.error) = (wanted, Some(comparison), None);
        true
    }

    /// Makes the baseline the candidate.
    pub fn swap(&mut self) {
        if let Some(Comparison { candidate, baseline: Some(baseline), .. }) =
            self.comparison.clone().as_deref()
        {
            self.compare_on_trail(baseline.id(), Some(candidate.id()));
        }
    }

    fn compare_on_trail(&mut self, run_id: &str, baseline: Option<&str>) {
        let trail = std::mem::take(&mut self.trail);
        self.compare(run_id, baseline);
        self.trail = trail;
    }

    /// Call after writing to the workspace, so that screens need not wait to notice.
    pub fn reload(&mut self) {
        self.changes.0[1].fetch_add(1, Relaxed);
    }

    /// What to show in place of a comparison: a message and the next step. `None` while it loads.
    pub fn absence(&self) -> Option<(&str, &str)> {
        match &self.error {
            Some(error) => Some((&error.message, error.hint.as_deref().unwrap_or_default())),
            None if self.loading.is_running() || self.comparison.is_some() => None,
            None => Some(screens::NO_RUNS),
        }
    }

    fn want(&mut self, wanted: Wanted) {
        if wanted != self.wanted {
            (self.wanted, self.comparison, self.error) = (wanted, None, None);
            self.trail.clear();
        }
    }

    pub(super) fn changes(&self) -> Changes {
        self.changes.clone()
    }

    pub(super) fn is_behind(&self) -> bool {
        let revision = self.changes.0[1].load(Relaxed);
        self.asked.as_ref().is_none_or(|asked| asked.0 != self.wanted || asked.1 != revision)
    }

    pub(super) fn begin(start: Start, cx: &mut Context) {
        let session = &mut cx.session;
        session.changes.start(&cx.workbench);
        session.wanted.app = start.app;
        session.is_landing = start.opened.is_none() && start.unmapped.is_none();
        start.opened.into_iter().for_each(|opened| Self::show(opened, cx));
        start.unmapped.into_iter().for_each(|file| cx.open(screens::Columns::new(file)));
    }

    /// Turns to the gate of what was opened. Several runs are left for the user to choose among.
    pub(super) fn show(opened: Opened, cx: &mut Context) {
        if let Some(comparison) = opened.comparison {
            let named = comparison.baseline.as_ref().filter(|_| comparison.choice.by == Some(ChosenBy::Name));
            cx.session.wanted.baseline = named.map(|run| run.id().into());
            cx.session.adopt(comparison);
            cx.show_tab(screens::Gate::TITLE);
        }
        match &opened.notes[..] {
            [] => {}
            [only] => cx.warn(only),
            [first, more @ ..] => cx.warn(format!("{first}\n… and {}.", plural(more.len(), "more note"))),
        }
    }

    pub(super) fn update(cx: &mut Context) {
        let mut session = std::mem::take(&mut cx.session);
        if session.is_behind() {
            session.revision = session.changes.0[1].load(Relaxed);
            let (wanted, _) = session.asked.insert((session.wanted.clone(), session.revision)).clone();
            session.loading.start(cx, move |workbench, _| load(workbench, wanted));
        } else if let Some(loaded) = session.loading.take() {
            session.loading.abandon();
            session.error = loaded.as_ref().err().cloned();
            match loaded.ok().flatten() {
                Some(comparison) => session.adopt(comparison),
                None => session.comparison = None,
            }
            let has_failed = session.comparison.as_ref().is_some_and(|shown| !shown.gate.passed());
            if std::mem::take(&mut session.is_landing) && has_failed {
                cx.show_tab(screens::Gate::TITLE);
            }
        }
        cx.session = session;
    }

    /// From here on the run is fixed, so a newer one does not replace it under the user's eyes.
    fn adopt(&mut self, comparison: Comparison) {
        let meta = comparison.candidate.meta();
        (self.wanted.app, self.wanted.run) = (Some(meta.app.clone()), Some(meta.run_id.clone()));
        self.asked = Some((self.wanted.clone(), self.revision));
        let identity = |run: &ScoredRun| (run.meta().clone(), run.run.attempts().len());
        let runs = |of: &Comparison| (identity(&of.candidate), of.baseline.as_deref().map(identity));
        let is_as_shown = |shown: &Comparison| {
            runs(shown) == runs(&comparison)
                && (&shown.gate, &shown.notes) == (&comparison.gate, &comparison.notes)
        };
        if !self.comparison.as_deref().is_some_and(is_as_shown) {
            self.comparison = Some(Arc::new(comparison));
        }
    }
}

fn load(workbench: &Workbench, wanted: Wanted) -> Result<Option<Comparison>> {
    let latest = || -> Result<_> {
        let mut apps = workbench.overview()?.into_iter();
        let found = apps.find(|one| wanted.app.as_ref().is_none_or(|app| *app == one.app));
        Ok(found.map(|app| app.newest.meta.run_id))
    };
    let Some(run) = wanted.run.clone().map_or_else(latest, |run| Ok(Some(run)))? else { return Ok(None) };
    let baseline = wanted.baseline.map(|id| workbench.load(&id)).transpose()?;
    workbench.compare(workbench.load(&run)?, baseline).map(Some)
}
