//! Weeks of runs: the main branch every few days, a pull request for each new prompt, and one night
//! of the harness's trials.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{App, Author, Plot, moment, production::MODEL};
use crate::{
    Error, Result,
    config::{Config, SeededBreak},
    demo::apps::{Call, Reply},
    model::{AttemptText, Mode, Name},
    runner::{
        Rig,
        protocol::{Request, Response},
    },
    workbench::{cases::AttemptDetail, running::RunRequest},
};

const LAST_BUILD: usize = 482;
const NIGHTLY: u32 = 2 * 60;
const AFTERNOON: u32 = 14 * 60;
const MINUTES_BETWEEN_APPS: u32 = 47;
const AGENT_REPEATS: u32 = 3;
/// On this night the harness also tried itself, on the main branch's commit.
const TRIAL_DAY: u32 = 8;

/// A run that the story calls for.
struct Build<'a> {
    plot: &'a Plot,
    id: String,
    day: u32,
    minute: u32,
    prompt: &'a str,
    is_main: bool,
    /// The harness's trials are scoped, so that none becomes a baseline.
    mode: Mode,
    seeded: Option<&'a SeededBreak>,
}

impl Build<'_> {
    fn model(&self) -> &str {
        self.seeded.and_then(|seeded| seeded.model.as_deref()).unwrap_or(MODEL)
    }

    fn commit(&self) -> String {
        format!(
            "{:07x}",
            xxh3_64(format!("{} {} {}", self.plot.seed, self.day, self.is_main).as_bytes()) >> 36
        )
    }

    fn dataset_version(&self) -> String {
        format!("v{}", self.plot.golden.iter().filter(|version| version.day >= self.day).count())
    }

    fn row(&self, case_id: Name, attempt: AttemptDetail) -> Value {
        let mut row = json!({
            "run_id": self.id,
            "app": self.plot.app.name(),
            "created_at": moment(self.day, self.minute),
            "mode": self.mode,
            "branch": if self.is_main { "main".into() } else { format!("prompt-{}", self.prompt) },
            "commit": self.commit(),
            "prompt_version": self.prompt,
            "model": self.model(),
            "dataset_version": self.dataset_version(),
            "case_id": case_id,
        });
        let Value::Object(own) = json!(attempt) else { return row };
        own.into_iter()
            .filter(|(key, _)| key != "outcome" && key != "cached")
            .for_each(|(key, value)| row[key] = value);
        for score in row["scores"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            score.retain(|key, value| key != "diff" && *value != false);
        }
        row
    }
}

/// In order of time, and numbered across the apps as one CI service would.
fn builds<'a>(plots: &'a [Plot], config: &'a Config) -> Vec<Build<'a>> {
    let mut builds = Vec::new();
    for (plot, delay) in plots.iter().zip((0..).step_by(MINUTES_BETWEEN_APPS as usize)) {
        let build = |day, minute: u32, prompt, is_main, mode| Build {
            plot,
            id: String::new(),
            day,
            minute: minute + delay,
            prompt,
            is_main,
            mode,
            seeded: None,
        };
        let nights = (plot.main_every as u32..=plot.first_day()).step_by(plot.main_every);
        builds.extend(nights.map(|day| build(day, NIGHTLY, &plot.release_on(day).prompt, true, Mode::Full)));
        for release in &plot.releases[1..] {
            builds.push(build(release.day + 1, AFTERNOON - 25, &release.prompt, false, Mode::Smoke));
            builds.push(build(release.day + 1, AFTERNOON, &release.prompt, false, Mode::Full));
        }
        let trials = std::iter::once(None).chain(config.app(plot.app.name()).seeded.iter().map(Some));
        for (seeded, minute) in trials.zip((NIGHTLY + 5..).step_by(5)) {
            let prompt = &plot.release_on(TRIAL_DAY).prompt;
            builds.push(Build { seeded, ..build(TRIAL_DAY, minute, prompt, true, Mode::Scoped) });
        }
        builds.push(build(0, AFTERNOON - 30, &plot.release_on(0).prompt, true, Mode::Full));
        builds.push(build(0, AFTERNOON, &plot.proposal, false, Mode::Full));
    }
    builds.sort_by_key(|build| (Reverse(build.day), build.minute));
    for (build, number) in builds.iter_mut().rev().zip((1..=LAST_BUILD).rev()) {
        let kind = match build.mode {
            Mode::Scoped if build.seeded.is_some() => "seeded",
            Mode::Scoped => "aa",
            _ if build.is_main => "main",
            _ => "pr",
        };
        build.id = format!("{kind}-{number}");
    }
    builds
}

impl Author<'_> {
    pub(super) fn write_history(&self, plots: &[Plot]) -> Result<()> {
        let builds = builds(plots, self.workbench.config());
        let (mut releases, mut trials) = (Vec::new(), Vec::new());
        for plot in plots {
            let own = builds.iter().filter(|build| build.plot.app == plot.app).collect_vec();
            let mut runs: Vec<_> = own.iter().map(|build| self.run(build)).try_collect()?;
            if plot.app == App::Vetting {
                for name in ["candidate.jsonl", "baseline.jsonl"] {
                    self.save(name, runs.pop().iter().flatten())?;
                }
            }
            self.save(&format!("runs/{}.jsonl.zst", plot.app.name()), runs.iter().flatten())?;
            let (tried, own): (Vec<_>, Vec<_>) =
                own.into_iter().partition(|build| build.mode == Mode::Scoped);
            let that_night = own.iter().find(|build| build.day == TRIAL_DAY).map(|build| &build.id);
            trials.extend(tried.into_iter().map(|Build { id, seeded, .. }| {
                json!({"seeded": seeded.map(|seeded| &seeded.name), "baseline_run_id": that_night, "run_id": id})
            }));
            for release in &plot.releases[1..] {
                let before = own.iter().rev().filter(|build| build.day > release.day);
                let newest =
                    |is_main| before.clone().find(|build| build.is_main == is_main).map(|build| &build.id);
                releases.push(json!({
                    "app": plot.app.name(),
                    "release": plot.release_name(release),
                    "run_id": newest(false),
                    "baseline_run_id": newest(true),
                    "released_at": moment(release.day, 0),
                }));
            }
        }
        self.save("trials.jsonl", &trials)?;
        self.save("production/releases.jsonl", &releases)
    }

    /// Through the runner, with the app in this process.
    fn run(&self, build: &Build) -> Result<Vec<Value>> {
        let app = build.plot.app;
        let request = RunRequest {
            app: Some(app.name().into()),
            run_id: Some(build.id.clone()),
            mode: build.mode,
            repeats: Some(if app == App::Scheduler { AGENT_REPEATS } else { 1 }),
            model: Some(build.model().into()),
            overrides: build.seeded.iter().flat_map(|seeded| seeded.set.clone()).collect(),
            prompt_text: Some(self.prompt(app, build.prompt)?),
            dataset_version: Some(build.dataset_version()),
            commit: Some(build.commit()),
            no_cache: true,
            ..RunRequest::default()
        };
        let plan = self.workbench.plan_run_with(InProcess(app), &request)?;
        let run = self.workbench.run(plan, self.progress)?.comparison.candidate;
        let attempts = run.run.attempts();
        let details =
            self.workbench.details(&run, &(0..attempts.len()).collect_vec(), &AttemptText::FIELDS)?;
        Ok(attempts.iter().zip(details).map(|(attempt, detail)| build.row(attempt.case_id, detail)).collect())
    }
}

struct InProcess(App);

impl Rig for InProcess {
    type Output = Reply;

    async fn run(&self, request: Request<'_>) -> Result<Reply> {
        self.0
            .answer_at_once(Call::deserialize(json!(request)).map_err(|cause| Error::new(cause.to_string()))?)
    }

    fn convert(&self, reply: Reply) -> Result<Response> {
        serde_json::from_str(&json!(reply).to_string()).map_err(|cause| Error::new(cause.to_string()))
    }
}
