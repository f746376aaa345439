//! Puts the compiled-in sample data into a workspace, through the ordinary imports.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use jiff::{ToSpan, civil::Date};
use memchr::memmem;
use serde_json::Value;

use super::{
    LAST_DAY,
    apps::App,
    scratch,
    story::{self, PromptEdit},
    write_file,
};
use crate::{
    Error, Progress, Result,
    config::{self, DEMO_FOLDER},
    error::OrCannot,
    model::Time,
    workbench::{
        Workbench,
        import::{Imported, Stated},
        online::ingest::Keeping,
        prompts::NewPrompt,
        records::RecordFiles,
        resolve::Selection,
    },
};

static SAMPLE_DATA: Dir = include_dir!("$CARGO_MANIFEST_DIR/sample-data");

/// What a user may want to read or edit, which therefore stays beside the configuration.
const PROJECT_FILES: [&str; 3] = ["README.md", "prompts/", "training/"];
/// Of `at`, `created_at` and the like, up to the time itself.
const TIME_KEY_END: &str = r#"at":""#;
const RUN_FILES: [&str; 3] = ["runs/", "baseline.jsonl", "candidate.jsonl"];

/// Loads the demo, unless the workspace has it already, and returns the path of its configuration.
/// That is written last, so a load that was cut short is completed by the next one.
pub fn load(root: &Path, progress: &Progress) -> Result<PathBuf> {
    let project = root.join(DEMO_FOLDER);
    let configuration = project.join(config::FILE_NAME);
    let workbench = Workbench::new(root.into(), super::apps::built_in(text(config::FILE_NAME)));
    if !project.join(Shift::FILE).exists() {
        check_names_are_free(&workbench, &project)?;
    }
    let shift = Shift::locked(&project)?;
    if configuration.exists() {
        return Ok(configuration);
    }
    for file in files(&PROJECT_FILES) {
        write_file(&project.join(file.path()), file.contents())?;
    }
    let staging = scratch()?;
    let loader = Loader { workbench, staging: staging.path(), days: shift.days, progress };
    let (runs, production) = rayon::join(|| loader.runs(), || loader.production());
    runs.and(production)?;
    loader.records_about_both()?;
    write_file(&configuration, text(config::FILE_NAME).as_bytes()).map(|()| configuration)
}

/// The demo would otherwise become the newest golden set and baseline of someone's real app.
fn check_names_are_free(workbench: &Workbench, project: &Path) -> Result<()> {
    let stored = Workbench::new(workbench.root().into(), config::Config::default()).apps()?;
    let is_stored = |id: &String| workbench.find(id, None).is_ok_and(|run| run.id() == id);
    let taken = if project.exists() {
        Some(format!("a folder `{DEMO_FOLDER}`"))
    } else if let Some(app) = App::ALL.iter().find(|app| stored.iter().any(|name| name == app.name())) {
        Some(format!("an app `{}`", app.name()))
    } else if stored.is_empty() {
        None
    } else {
        run_ids()?.into_iter().find(is_stored).map(|id| format!("a run `{id}`"))
    };
    taken.map_or(Ok(()), |what| {
        Err(Error::new(format!(
            "{} already has {what}, and the demo needs that name",
            workbench.root().display()
        ))
        .hint("Give the demo a workspace of its own, or name none. Nothing was changed."))
    })
}

fn run_ids() -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for file in files(&RUN_FILES) {
        let rows = plain(file)?;
        let found = rows.split(r#""run_id":""#).skip(1).filter_map(|rest| rest.split('"').next());
        ids.extend(found.dedup().map(String::from));
    }
    Ok(ids)
}

/// How many days later the story is told. It is kept in a file, whose lock admits one load at a time.
struct Shift {
    days: i64,
    _lock: File,
}

impl Shift {
    const FILE: &str = ".shift";

    fn locked(project: &Path) -> Result<Self> {
        let path = project.join(Self::FILE);
        let open = || {
            fs::create_dir_all(project)?;
            let mut file = File::options().read(true).append(true).create(true).open(&path)?;
            file.lock()?;
            let mut kept = String::new();
            file.read_to_string(&mut kept)?;
            // The story ends yesterday, so that none of it lies ahead.
            let days =
                kept.parse().unwrap_or((Time::now().micros() - LAST_DAY.micros()) / Time::MICROS_PER_DAY - 1);
            if kept.is_empty() {
                write!(file, "{days}")?;
            }
            Ok(Self { days, _lock: file })
        };
        open().or_cannot("write", &path)
    }
}

struct Loader<'a> {
    workbench: Workbench,
    staging: &'a Path,
    days: i64,
    progress: &'a Progress,
}

impl Loader<'_> {
    fn runs(&self) -> Result<()> {
        let of_app = |app: App| -> Result<Vec<PathBuf>> {
            let loaded = self.workbench.golden_versions(app.name())?.len();
            for file in files(&[&format!("cases/{}/", app.name())]).into_iter().skip(loaded) {
                import_cases(&self.workbench, app, &self.stage(file, &[])?, self.progress)?;
            }
            let versions = self.workbench.golden_versions(app.name())?;
            let versions = versions.into_iter().map(|version| version.dataset_version).collect_vec();
            let history = format!("runs/{}", app.name());
            let names = [&history, RUN_FILES[1], RUN_FILES[2]];
            files(&names[..if app == App::Vetting { 3 } else { 1 }])
                .into_iter()
                .map(|file| self.stage(file, &versions))
                .collect()
        };
        let paths: Vec<_> = App::ALL.into_iter().map(of_app).flatten_ok().try_collect()?;
        let names = paths.iter().map(|path| path.to_string_lossy()).collect_vec();
        let names = names.iter().map(|name| &**name).collect_vec();
        self.workbench.import(&names, &Selection::default(), &Stated::default(), self.progress).map(drop)
    }

    fn production(&self) -> Result<()> {
        self.import("production/traces", |workbench, files| {
            workbench.import_traces(files, Keeping::All).map(|(imported, _)| imported)
        })?;
        self.import("production/online", Workbench::import_online_scores)?;
        self.import("production/outcomes", Workbench::import_outcomes)?;
        self.prompts()
    }

    fn prompts(&self) -> Result<()> {
        let author = || "simulated-engineer".to_owned();
        for PromptEdit { app, version, note, written, released } in story::prompt_edits() {
            let app = app.name();
            self.workbench.record_prompt(NewPrompt {
                app: app.into(),
                text: text(&format!("prompts/{app}/{version}.md")).into(),
                version: Some(version.clone()),
                author: author(),
                at: Some(written.plus_days(self.days)),
                parent: None,
                note,
            })?;
            if let Some(at) = released {
                self.workbench.record_production(app, &version, at.plus_days(self.days), &author())?;
            }
        }
        Ok(())
    }

    /// These name runs and traces, which must be there first.
    fn records_about_both(&self) -> Result<()> {
        self.import("production/releases", Workbench::import_releases)?;
        self.import("production/incidents", Workbench::import_incidents)?;
        self.import("review/verdicts", Workbench::import_verdicts)?;
        self.import("review/labels", Workbench::import_labels)?;
        self.import("review/overrides", Workbench::import_overrides)?;
        for line in text("trials.jsonl").lines() {
            let trial: Value = serde_json::from_str(line).unwrap_or_default();
            let [baseline, run] =
                ["baseline_run_id", "run_id"].map(|key| trial[key].as_str().unwrap_or_default());
            self.workbench.record_trial(trial["seeded"].as_str(), baseline, run)?;
        }
        Ok(())
    }

    fn import(&self, name: &str, import: impl Fn(&Workbench, RecordFiles) -> Result<Imported>) -> Result<()> {
        files(&[name]).into_iter().try_for_each(|file| {
            let (path, selection) = (self.stage(file, &[])?, &Selection::default());
            let names = &[&*path.to_string_lossy()];
            import(&self.workbench, RecordFiles { names, selection, progress: self.progress }).map(drop)
        })
    }

    /// Writes a file out with its dates moved on. A golden set's id is a hash of its dated cases, so
    /// runs name a version by its number, which is completed here from `dataset_versions`.
    fn stage(&self, file: &include_dir::File, dataset_versions: &[String]) -> Result<PathBuf> {
        let mut rows = plain(file)?;
        for id in dataset_versions {
            let [number, whole] =
                [id.split('-').next().unwrap_or(id), id].map(|id| format!(r#"dataset_version":"{id}""#));
            rows = rows.replace(&number, &whole);
        }
        for start in memmem::find_iter(rows.as_bytes(), TIME_KEY_END).collect_vec() {
            let place = start + TIME_KEY_END.len()..start + TIME_KEY_END.len() + "2026-03-27".len();
            if let Some(Ok(date)) = rows.get(place.clone()).map(str::parse::<Date>) {
                rows.replace_range(place, &date.saturating_add(self.days.days()).to_string());
            }
        }
        let path = self.staging.join(file.path().to_string_lossy().trim_end_matches(".zst"));
        write_file(&path, rows.as_bytes()).map(|()| path)
    }
}

pub(super) fn import_cases(workbench: &Workbench, app: App, path: &Path, progress: &Progress) -> Result<()> {
    let selection = Selection { app: Some(app.name().into()), ..Selection::default() };
    workbench
        .import_cases(RecordFiles { names: &[&path.to_string_lossy()], selection: &selection, progress })
        .map(drop)
}

/// The files whose paths start in one of these ways, in order of path.
fn files(starts: &[&str]) -> Vec<&'static include_dir::File<'static>> {
    let (mut folders, mut found) = (vec![&SAMPLE_DATA], Vec::new());
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        found.extend(
            folder
                .files()
                .filter(|file| starts.iter().any(|start| file.path().to_string_lossy().starts_with(start))),
        );
    }
    found.sort_by_key(|file| file.path());
    found
}

fn text(name: &str) -> &'static str {
    SAMPLE_DATA.get_file(name).and_then(include_dir::File::contents_utf8).unwrap_or_default()
}

fn plain(file: &include_dir::File) -> Result<String> {
    let is_packed = file.path().extension().is_some_and(|end| end == "zst");
    let text = match is_packed {
        true => zstd::Decoder::new(file.contents()).and_then(io::read_to_string),
        false => io::read_to_string(file.contents()),
    };
    text.or_cannot("read", file.path())
}
