//! Weeks of runs: the main branch every few days, and a pull request for each new prompt.

use std::cmp::Reverse;

use itertools::Itertools;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{App, Author, Plot, moment, production::MODEL};
use crate::{
    Result,
    model::{Mode, Name},
    workbench::cases::AttemptDetail,
};

const LAST_BUILD: usize = 482;
const NIGHTLY: u32 = 2 * 60;
const AFTERNOON: u32 = 14 * 60;
const MINUTES_BETWEEN_APPS: u32 = 47;

/// A run that the story calls for.
struct Build<'a> {
    plot: &'a Plot,
    id: String,
    day: u32,
    minute: u32,
    prompt: &'a str,
    is_main: bool,
    mode: Mode,
}

impl Build<'_> {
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
            "model": MODEL,
            "dataset_version": self.dataset_version(),
            "case_id": case_id,
        });
        let Value::Object(own) = json!(attempt) else { return row };
        own.into_iter().filter(|(key, _)| key != "outcome").for_each(|(key, value)| row[key] = value);
        for score in row["scores"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            score.retain(|key, value| key != "diff" && *value != false);
        }
        row
    }
}

/// In order of time, and numbered across the apps as one CI service would.
fn builds(plots: &[Plot]) -> Vec<Build<'_>> {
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
        };
        let nights = (plot.main_every as u32..=plot.first_day()).step_by(plot.main_every);
        builds.extend(nights.map(|day| build(day, NIGHTLY, &plot.release_on(day).prompt, true, Mode::Full)));
        for release in &plot.releases[1..] {
            builds.push(build(release.day + 1, AFTERNOON - 25, &release.prompt, false, Mode::Smoke));
            builds.push(build(release.day + 1, AFTERNOON, &release.prompt, false, Mode::Full));
        }
        builds.push(build(0, AFTERNOON - 30, &plot.release_on(0).prompt, true, Mode::Full));
        builds.push(build(0, AFTERNOON, &plot.proposal, false, Mode::Full));
    }
    builds.sort_by_key(|build| (Reverse(build.day), build.minute));
    for (build, number) in builds.iter_mut().rev().zip((1..=LAST_BUILD).rev()) {
        build.id = format!("{}-{number}", if build.is_main { "main" } else { "pr" });
    }
    builds
}

impl Author<'_> {
    pub(super) fn write_history(&self, plots: &[Plot]) -> Result<()> {
        let builds = builds(plots);
        let mut releases = Vec::new();
        for plot in plots {
            let own = builds.iter().filter(|build| build.plot.app == plot.app).collect_vec();
            let mut runs: Vec<_> = own.iter().map(|build| self.run(build)).try_collect()?;
            if plot.app == App::Vetting {
                for name in ["candidate.jsonl", "baseline.jsonl"] {
                    self.save(name, runs.pop().iter().flatten())?;
                }
            }
            self.save(&format!("runs/{}.jsonl.zst", plot.app.name()), runs.iter().flatten())?;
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
        self.save("production/releases.jsonl", &releases)
    }

    fn run(&self, build: &Build) -> Result<Vec<Value>> {
        use crate::{
            demo::apps::*,
            model::*,
            runner::{protocol::Response, scoring::*},
        };
        let app = build.plot.app;
        let set = self.workbench.golden_set(app.name(), Some(&build.dataset_version()))?;
        let config = self.workbench.config();
        let checks = &config.app(app.name()).checks;
        let scorer = Scorer::new(config, app.name(), checks)?;
        let runtime = tokio::runtime::Runtime::new().map_err(|cause| crate::Error::new(cause.to_string()))?;
        let mut rows = Vec::new();
        for case in set.cases.iter().take(if build.mode == Mode::Smoke { 50 } else { usize::MAX }) {
            for repeat in 0..if app == App::Scheduler { 3 } else { 1 } {
                let sandbox = crate::demo::scratch()?;
                scheduler::reset(sandbox.path())?;
                let call = Call {
                    repeat,
                    input: json!(case.input),
                    context: json!(case.context),
                    sandbox: Some(sandbox.path().into()),
                    candidate: Candidate {
                        prompt: Some(self.prompt(app, build.prompt)?),
                        model: Some(MODEL.into()),
                        commit: Some(build.commit()),
                        overrides: Value::Null,
                    },
                };
                let reply = app.answer(&call).map_err(crate::Error::new)?;
                let response: Response = serde_json::from_str(&json!(reply).to_string())
                    .map_err(|cause| crate::Error::new(cause.to_string()))?;
                let graded = runtime.block_on(scorer.score(
                    Subject::new(case, &response),
                    case.checks_or(checks),
                    None,
                ));
                let cost_usd = crate::runner::model::Tokens::new(reply.tokens_in, reply.tokens_out)
                    .cost(crate::runner::model::registered(config, MODEL)?);
                let usage = Usage {
                    tokens_in: response.tokens_in,
                    tokens_out: response.tokens_out,
                    latency_ms: response.latency_ms,
                    cost_usd,
                    cached: None,
                };
                let attempt = Attempt {
                    repeat,
                    scores: graded.iter().map(|own| own.score).collect(),
                    tags: case.tags.clone().into(),
                    usage,
                    ..Attempt::default()
                };
                let text = AttemptText {
                    input: case.input.clone(),
                    context: case.context.clone(),
                    expected: case.expected.clone(),
                    output: response.output,
                    retrieved: response.context,
                    reasoning: response.reasoning,
                    end_state: response.end_state,
                    messages: response.messages,
                    scores: graded.into_iter().map(|own| own.text).collect(),
                    ..AttemptText::default()
                };
                rows.push(build.row(case.case_id, AttemptDetail::of(&attempt, text)));
            }
        }
        Ok(rows)
    }
}
