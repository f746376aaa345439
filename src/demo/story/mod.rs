//! Writes the generated part of sample-data/: cases from a seed, runs from the real runner, and
//! production records from the same simulated apps.

mod calls;
mod golden;
mod history;
mod production;
mod questions;
mod review;
mod tasks;

use std::{collections::BTreeMap, fs, path::Path};

use fastrand::Rng;
use serde::Deserialize;
use serde_json::Value;

use super::{
    LAST_DAY,
    apps::{App, Call, Reply, built_in, scheduler},
};
use crate::{
    Error, Progress, Result,
    config::{self, Config},
    error::OrCannot,
    model::Time,
    workbench::Workbench,
};

const COMPRESSION_LEVEL: i32 = 15;
const MORNING: u32 = 10 * 60;
const MICROS_PER_MINUTE: i64 = 60_000_000;

#[derive(Deserialize)]
struct Timeline {
    apps: Vec<Plot>,
}

/// One app's part of the story. timeline.toml describes the fields.
#[derive(Deserialize)]
struct Plot {
    app: App,
    seed: u64,
    main_every: usize,
    golden: Vec<GoldenVersion>,
    releases: Vec<Release>,
    proposal: String,
    notes: BTreeMap<String, String>,
    traffic: usize,
}

#[derive(Deserialize)]
struct GoldenVersion {
    day: u32,
    cases: Option<usize>,
}

#[derive(Deserialize)]
struct Release {
    day: u32,
    prompt: String,
    users: Option<u32>,
}

impl Plot {
    fn release_on(&self, day: u32) -> &Release {
        self.releases.iter().rfind(|release| release.day >= day).unwrap_or(&self.releases[0])
    }

    fn first_day(&self) -> u32 {
        self.releases[0].day
    }

    fn release_name(&self, release: &Release) -> String {
        format!("{}-{}", self.app.name(), release.prompt)
    }
}

fn plots() -> Vec<Plot> {
    built_in::<Timeline>(include_str!("timeline.toml")).apps
}

/// A version of an app's prompt.
pub struct PromptEdit {
    pub app: App,
    pub version: String,
    pub note: String,
    pub written: Time,
    pub released: Option<Time>,
}

/// Each app's, oldest first.
pub fn prompt_edits() -> Vec<PromptEdit> {
    let of_plot = |plot: &Plot| {
        let released = plot.releases.iter().map(|release| (&release.prompt, Some(release.day)));
        let edit = |(version, day): (&String, Option<u32>)| PromptEdit {
            app: plot.app,
            version: version.clone(),
            note: plot.notes.get(version).cloned().unwrap_or_default(),
            written: moment(day.map_or(0, |day| day + 1), MORNING),
            released: day.map(|day| moment(day, 0)),
        };
        released.chain([(&plot.proposal, None)]).map(edit).collect::<Vec<_>>()
    };
    plots().iter().flat_map(of_plot).collect()
}

/// A request, with what a right answer to it holds.
#[derive(Clone)]
struct Example {
    input: String,
    context: Value,
    expected: Value,
    tags: Vec<&'static str>,
    checks: Option<Value>,
}

/// What the parts of the generator share.
struct Author<'a> {
    folder: &'a Path,
    /// On a workspace that is thrown away.
    workbench: Workbench,
    progress: &'a Progress,
}

/// `folder` holds the configuration and the prompts, which are not generated.
pub fn write(folder: &Path, progress: &Progress) -> Result<()> {
    let scratch = super::scratch()?;
    let mut config =
        Config::read(&std::path::absolute(folder.join(config::FILE_NAME)).or_cannot("read", folder)?)?;
    // The agent gets its sandbox in this process, which spares a program for each attempt.
    config.apps.values_mut().for_each(|app| (app.agent, app.reset) = (false, None));
    let author = Author { folder, workbench: Workbench::new(scratch.path().into(), config), progress };
    let apps = plots();
    apps.iter().try_for_each(|plot| author.write_golden_sets(plot))?;
    author.write_history(&apps)?;
    author.write_production(&apps)
}

impl App {
    /// With no waiting, and for the agent in a sandbox of its own.
    fn answer_at_once(self, call: Call) -> Result<Reply> {
        let sandbox = (self == App::Scheduler).then(super::scratch).transpose()?;
        sandbox.iter().try_for_each(|folder| scheduler::reset(folder.path()))?;
        self.answer(&Call { sandbox: sandbox.as_ref().map(|folder| folder.path().into()), ..call })
            .map_err(Error::new)
    }
}

impl Author<'_> {
    fn prompt(&self, app: App, version: &str) -> Result<String> {
        let path = self.folder.join(format!("prompts/{}/{version}.md", app.name()));
        fs::read_to_string(&path).or_cannot("read", &path)
    }

    /// As JSONL, compressed if `name` says so.
    fn save<'v>(&self, name: &str, rows: impl IntoIterator<Item = &'v Value>) -> Result<()> {
        let path = self.folder.join(name);
        let lines: String = rows.into_iter().map(|row| format!("{}\n", without_blanks(row))).collect();
        if !name.ends_with(".zst") {
            return super::write_file(&path, lines.as_bytes());
        }
        // Compressing is the slow part, and another version of zstd would write other bytes.
        if fs::File::open(&path).and_then(zstd::decode_all).is_ok_and(|kept| kept == lines.as_bytes()) {
            return Ok(());
        }
        let bytes = zstd::encode_all(lines.as_bytes(), COMPRESSION_LEVEL).or_cannot("compress", &path)?;
        super::write_file(&path, &bytes)
    }
}

/// Drops the nulls of a row and of the objects in its lists.
fn without_blanks(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_blanks).collect(),
        Value::Object(fields) => {
            let stated = fields.iter().filter(|(_, value)| !value.is_null());
            stated.map(|(key, value)| (key, without_blanks(value))).collect()
        }
        other => other.clone(),
    }
}

/// `day` counts back from the last one.
fn moment(day: u32, minute: u32) -> Time {
    let midnight = LAST_DAY.micros() - i64::from(day) * Time::MICROS_PER_DAY;
    Time::from_micros(midnight + i64::from(minute) * MICROS_PER_MINUTE)
}

fn pick<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.usize(..choices.len())]
}

fn weighted<'a, T>(rng: &mut Rng, choices: &'a [T], weight: impl Fn(&T) -> u32) -> &'a T {
    let mut left = rng.u32(..choices.iter().map(&weight).sum::<u32>());
    let found =
        choices.iter().find(|choice| left.checked_sub(weight(choice)).map(|rest| left = rest).is_none());
    found.unwrap_or(&choices[0])
}
