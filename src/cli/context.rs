//! What every command is given: the workbench, the global flags, and a way to answer.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    time::Duration,
};

use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use serde::Serialize;

use super::{
    Exit,
    args::{Global, Reading, RunAndBaseline},
    export, interrupt, print,
};
use crate::{
    Error, Progress, Result,
    analysis::cases::ScoredRun,
    error::ErrorKind,
    export::{Content, Destination, Format, report},
    import::Keep,
    present::{self, Block, Document},
    workbench::{
        Location, Workbench, bundle,
        compare::{Comparison, check_is_another},
        no_such_app,
        resolve::{Resolved, Selection},
    },
};

/// Work that ends within one tick never shows a bar.
const BAR_TICK: Duration = Duration::from_millis(150);
const BAR_STEPS: u64 = 1000;

pub struct Context {
    pub global: Global,
    pub workbench: Arc<Workbench>,
    /// Cancelled by Ctrl-C.
    pub progress: Progress,
    signals: Option<signal_hook::iterator::Handle>,
    command: String,
    /// What `--to` names.
    destination: Option<Destination>,
    has_exported: AtomicBool,
}

impl Context {
    pub fn new(global: Global, command: &str) -> Result<Self> {
        match global.color {
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
            ColorChoice::Auto => {}
        }
        let workbench = Workbench::open(&Location {
            workspace: global.workspace.clone(),
            config: global.config.clone(),
        })?;
        let progress = Progress::default();
        let mut context = Self {
            global,
            workbench: Arc::new(workbench),
            signals: interrupt::cancel_on_signal(progress.clone()),
            progress,
            command: command.into(),
            destination: None,
            has_exported: AtomicBool::new(false),
        };
        let config = context.workbench.config();
        context.destination =
            context.working(|progress| export::destination(&context.global, command, config, progress))?;
        Ok(context)
    }

    pub fn app(&self) -> Option<&str> {
        self.global.app.as_deref()
    }

    /// For a command that goes on to handle signals itself.
    pub fn release_signals(&self) {
        self.signals.iter().for_each(signal_hook::iterator::Handle::close);
    }

    /// Shows a progress bar on a terminal's stderr while `work` runs.
    pub fn working<T>(&self, work: impl FnOnce(&Progress) -> Result<T>) -> Result<T> {
        let (finished, ticks) = mpsc::channel::<()>();
        let progress = &self.progress;
        std::thread::scope(|threads| {
            threads.spawn(move || {
                let mut shown = None;
                while ticks.recv_timeout(BAR_TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let bar = shown.get_or_insert_with(|| ProgressBar::new(BAR_STEPS));
                    let template = if progress.fraction().is_some() {
                        "{msg} {bar:30} {percent}%"
                    } else {
                        "{msg} {spinner} {elapsed}"
                    };
                    bar.set_style(
                        ProgressStyle::with_template(template)
                            .unwrap_or_else(|_| ProgressStyle::default_bar()),
                    );
                    bar.set_position((progress.fraction().unwrap_or(0.0) * BAR_STEPS as f64) as u64);
                    bar.set_message(progress.stage());
                    bar.tick();
                }
                shown.iter().for_each(ProgressBar::finish_and_clear);
            });
            let _finished = finished;
            work(progress)
        })
    }

    fn reading(&self, read: impl FnOnce(&Progress) -> Result<Resolved>) -> Result<Vec<Arc<ScoredRun>>> {
        let resolved = self.working(read)?;
        resolved.notes.iter().for_each(|note| print::note(note));
        Ok(resolved.runs)
    }

    /// One run for each name.
    pub fn resolve(&self, names: &[&str], selection: &Selection, keep: Keep) -> Result<Vec<Arc<ScoredRun>>> {
        self.reading(|progress| self.workbench.resolve(names, selection, keep, progress))
    }

    /// Brings every run of these files into view.
    pub fn browse(&self, files: &[PathBuf], reading: Reading) -> Result<Vec<Arc<ScoredRun>>> {
        let paths: Vec<&Path> = files.iter().map(PathBuf::as_path).unique().collect();
        self.reading(|progress| self.workbench.browse(&paths, &reading.selection(&self.global), progress))
    }

    pub fn run(&self, name: &str, selection: &Selection, keep: Keep) -> Result<Arc<ScoredRun>> {
        self.resolve(&[&bundle::names_in(name).0], selection, keep)?
            .pop()
            .ok_or_else(|| Error::not_found(format!("there is no run `{name}`")))
    }

    pub fn compare(&self, args: RunAndBaseline, keep: Keep) -> Result<Comparison> {
        let (run, its_baseline) = bundle::names_in(&args.run);
        let baseline = args.baseline.map(|name| bundle::names_in(&name).0).or(its_baseline);
        let names: Vec<&str> = baseline.iter().chain([&run]).map(String::as_str).collect();
        let apps = self.workbench.apps()?;
        let mut runs = self.resolve(&names, &args.reading.selection(&self.global), keep)?;
        let candidate =
            runs.pop().ok_or_else(|| Error::not_found(format!("there is no run `{}`", args.run)))?;
        runs.iter().try_for_each(|baseline| check_is_another(&candidate, baseline))?;
        // A mistyped app has no runs, so its file would pass for a first run.
        if runs.is_empty()
            && self.app().is_some()
            && !apps.is_empty()
            && !apps.contains(&candidate.meta().app)
        {
            return Err(no_such_app(&candidate.meta().app, &apps));
        }
        let comparison = self.workbench.compare(candidate, runs.pop())?;
        if args.allow_no_baseline { self.workbench.allow_no_baseline(comparison) } else { Ok(comparison) }
    }

    pub fn is_exporting(&self) -> bool {
        self.destination.is_some()
    }

    pub fn owes_an_export(&self) -> bool {
        self.is_exporting() && !self.has_exported.load(Relaxed)
    }

    /// Lets `write` fill what `--to` names, and passes on the sentence that it gives.
    pub fn export(&self, write: impl FnOnce(&Destination, &Progress) -> Result<String>) -> Result<Exit> {
        if let Some(destination) = &self.destination {
            print::note(&self.working(|progress| write(destination, progress))?);
            self.has_exported.store(true, Relaxed);
        }
        Ok(Exit::Success)
    }

    /// Prints the JSON or the document, as the flags ask. With `--to`, the tables go there instead.
    pub fn answer(&self, json: &impl Serialize, document: impl FnOnce() -> Document) -> Result<Exit> {
        if !self.is_exporting() {
            return self.print(json, document);
        }
        let document = document();
        let words = document.blocks.iter().filter(|block| !matches!(block, Block::Table(..)));
        self.print(json, || Document { blocks: words.cloned().collect() })?;
        let subject = [&*self.command].into_iter().chain(self.app()).join(" ");
        self.export(|to, progress| to.write(Content::of(&subject, document).with_json(json)?, progress))
    }

    /// A gate's result, with its exit code. An export has the flipped cases' text too.
    pub fn answer_gate(&self, json: &impl Serialize, comparison: &Comparison) -> Result<Exit> {
        let document = || present::gate::document(comparison);
        if self.destination.as_ref().is_some_and(|to| to.format() == Some(Format::Json)) {
            self.answer(json, document)?;
        } else {
            self.print(json, document)?;
            self.export(|to, progress| report::write_gate(&self.workbench, comparison, to, progress))?;
        }
        Ok(Exit::of_check(comparison.gate.passed()))
    }

    /// A reader who leaves early is no error, and must not turn a failed gate into exit 0.
    pub fn print(&self, json: &impl Serialize, document: impl FnOnce() -> Document) -> Result<Exit> {
        let printed = print::to_stdout(|out| {
            if self.global.json {
                print::json(out, json).and_then(|()| writeln!(out))
            } else {
                print::document(out, &document())
            }
        });
        match printed {
            Err(error) if error.kind != ErrorKind::ClosedPipe => Err(error),
            _ => Ok(Exit::Success),
        }
    }
}
