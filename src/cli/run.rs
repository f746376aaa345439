//! The commands that call an app or a judge: `run`, `rerun`, `flaky` and `rescore`.

pub mod limits;

use std::{fs, num::NonZeroU16, path::PathBuf, sync::mpsc, time::Duration};

use clap::{Args, Subcommand, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use self::limits::{Limits, answer_estimate};
use super::{
    Context, Exit,
    args::{Reading, RunAndBaseline, key_and_value},
    export, print,
};
use crate::{
    Error, Result,
    error::OrCannot,
    import::Keep,
    model::{Check, Mode, Name, Payload, RunStatus, Split, Verdict},
    present::{self, Document, gate::GateJson},
    workbench::{
        compare::Comparison,
        golden::read::checks_of,
        prompts::prompt_text,
        running::{CaseScope, Order, Plan, Ran, RunRequest, Stop, Work, has_an_error},
        triage::CaseSet,
    },
};

const TICK: Duration = Duration::from_millis(200);

#[derive(Subcommand)]
pub enum Command {
    /// Run the golden set through the app, and gate the result. Exits 1 when the gate fails
    Run {
        /// Every case, or the golden set's fixed subset of 50
        #[arg(long, default_value = "full")]
        mode: Size,
        /// Complete a run that was stopped, with the settings that it began with
        #[arg(long, value_name = "RUN", conflicts_with_all = ["mode", "Version", "Choices", "commit", "branch"])]
        resume: Option<String>,
        /// The commit to record [default: from git]
        #[arg(long, value_name = "SHA")]
        commit: Option<String>,
        /// The branch to record [default: from git]
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
        #[command(flatten)]
        version: Version,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        limits: Limits,
    },
    /// Run a run's cases again, uncached, with its prompt and model unless you name others
    Rerun {
        /// A run id, the start of one, `latest`, or a result file
        run: String,
        /// Only these of its cases
        #[arg(long, conflicts_with = "case")]
        only: Option<Only>,
        #[command(flatten)]
        version: Version,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        limits: Limits,
        #[command(flatten)]
        reading: Reading,
    },
    /// Is it flaky? Runs one case 3 times as the run had it, and 3 times as its baseline had it
    Flaky {
        #[command(flatten)]
        runs: RunAndBaseline,
        case_id: String,
        #[command(flatten)]
        limits: Limits,
    },
    /// Apply today's checks and rubrics to a run's stored outputs, without calling the app
    Rescore {
        /// A run id, the start of one, `latest`, or a result file
        run: String,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        limits: Limits,
        #[command(flatten)]
        reading: Reading,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Size {
    Smoke,
    Full,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Only {
    Broken,
    Failed,
    Flaky,
}

#[derive(Args, Default)]
pub struct Version {
    /// A name in the model registry
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// A prompt version, `latest`, `production` or `file`
    #[arg(long, value_name = "VERSION")]
    prompt: Option<String>,
    /// Use this file's text as the prompt
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// An override for the app. A value that is JSON is sent as that
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Attempts at each case [default: 1, and 3 for agents and flaky cases]
    #[arg(long, value_name = "N")]
    repeats: Option<u32>,
}

#[derive(Args)]
pub struct Choices {
    /// Only this case; repeat it for more
    #[arg(long, value_name = "ID")]
    case: Vec<String>,
    /// Only cases with this tag; repeat it for more
    #[arg(long, value_name = "TAG")]
    tag: Vec<String>,
    /// Only the cases of this split
    #[arg(long, value_name = "tune|heldout")]
    split: Option<Split>,
    /// A version of the golden set
    #[arg(long, value_name = "VERSION")]
    dataset_version: Option<String>,
    /// Score by this check in place of each case's own: JSON, or a word such as judge:tone
    #[arg(long, value_name = "CHECK")]
    check: Vec<String>,
    /// The run to compare with [default: the pinned one, or the newest on main]
    #[arg(long, value_name = "RUN")]
    baseline: Option<String>,
    /// Apply the rules that need no baseline, where there should be one and is none
    #[arg(long)]
    allow_no_baseline: bool,
    /// Take no answer or verdict from the cache
    #[arg(long)]
    no_cache: bool,
    /// Attempts at a time [default: the app's, or 32]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroU16>,
    /// The new run's id
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let workbench = &context.workbench;
        match self {
            Self::Run { resume: Some(name), limits, .. } => {
                let run = workbench.find(&name, context.app())?;
                launch(
                    context,
                    Order::Resume { run_id: run.id().into(), max_cost_usd: limits.max_cost },
                    limits,
                )
            }
            Self::Run { mode, commit, branch, version, choices, limits, .. } => {
                let mode = if matches!(mode, Size::Smoke) { Mode::Smoke } else { Mode::Full };
                let request =
                    RunRequest { mode, commit, branch, ..request(context, version, choices, limits)? };
                launch(context, Order::Run(request), limits)
            }
            Self::Rerun { run, only, version, choices, limits, reading } => {
                let run = context.run(&run, &reading.selection(&context.global), Keep::Text)?;
                let mut request = request(context, version, choices, limits)?;
                if let Some(only) = only {
                    let baseline = request.baseline.as_deref().map(|id| workbench.load(id)).transpose()?;
                    let comparison = workbench.compare(run.clone(), baseline)?;
                    request.scope.case_ids =
                        workbench.cases_in(&comparison, only.into(), &context.progress)?;
                    if request.scope.case_ids.is_empty() {
                        return nothing_to_rerun(context, &comparison, only);
                    }
                }
                launch(context, Order::Rerun(run, request), limits)
            }
            Self::Flaky { runs, case_id, limits } => {
                let comparison = context.compare(runs, Keep::Text)?;
                if limits.dry_run {
                    return answer_estimate(context, &workbench.estimate_flake(&comparison, &case_id)?);
                }
                let check = context.working(|progress| {
                    workbench.check_flake(&comparison, &case_id, &limits.budget(), progress)
                })?;
                context.answer(&check, || present::running::flake(&check))?;
                context.progress.check().map(|()| Exit::Success)
            }
            Self::Rescore { run, choices, limits, reading } => {
                let run = context.run(&run, &reading.selection(&context.global), Keep::Text)?;
                let request = request(context, Version::default(), choices, limits)?;
                launch(context, Order::Rescore(run, request), limits)
            }
        }
    }
}

impl From<Only> for CaseSet {
    fn from(only: Only) -> Self {
        match only {
            Only::Broken => Self::Broken,
            Only::Failed => Self::Failing,
            Only::Flaky => Self::Flaky,
        }
    }
}

fn nothing_to_rerun(context: &Context, comparison: &Comparison, only: Only) -> Result<Exit> {
    let id = comparison.candidate.id();
    let word = match only {
        Only::Broken if comparison.baseline.is_none() => {
            return Err(Error::new(format!("{id} has no baseline, so no case can be broken"))
                .hint("Name one with --baseline, or use --only failed."));
        }
        Only::Broken => "broken",
        Only::Failed => "failed",
        Only::Flaky => "flaky",
    };
    let no_gate = json!({
        "run_id": null, "gate": null, "reasons": [], "cases": 0, "pass_rate": null, "hard_check_failures": 0,
        "vs_baseline": null,
    });
    context.answer(&no_gate, || {
        Document::default().sentence(format!("{id} has no {word} cases, so nothing was run."))
    })
}

fn request(context: &Context, version: Version, choices: Choices, limits: Limits) -> Result<RunRequest> {
    let read = |path: PathBuf| {
        prompt_text(fs::read(&path).or_cannot("read", &path)?).map_err(|error| error.at(path.display()))
    };
    let value = |text: String| serde_json::from_str(&text).unwrap_or(Value::String(text));
    let names = |texts: &[String]| texts.iter().map(|text| Name::from(text)).collect();
    let selection = Reading::default().selection(&context.global);
    let baseline = choices.baseline.map(|name| context.run(&name, &selection, Keep::Text)).transpose()?;
    let checks: Result<Vec<Vec<Check>>> =
        choices.check.into_iter().map(|text| checks_of(Payload::from_value(value(text)))).collect();
    Ok(RunRequest {
        app: context.global.app.clone(),
        repeats: version.repeats,
        model: version.model,
        prompt_version: version.prompt,
        prompt_text: version.prompt_file.map(read).transpose()?,
        overrides: version.set.into_iter().map(|(key, text)| (key, value(text))).collect(),
        checks: checks.map_err(|error| error.at("--check"))?.concat(),
        scope: CaseScope { case_ids: names(&choices.case), tags: names(&choices.tag), split: choices.split },
        dataset_version: choices.dataset_version,
        baseline: baseline.map(|run| run.id().into()),
        allow_no_baseline: choices.allow_no_baseline,
        no_cache: choices.no_cache,
        max_cost_usd: limits.max_cost,
        concurrency: choices.concurrency,
        run_id: choices.run_id,
        ..RunRequest::default()
    })
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    gate: GateJson<'a>,
    status: RunStatus,
    stopped: Option<Stop>,
    spent_usd: Option<f64>,
}

fn launch(context: &Context, order: Order, limits: Limits) -> Result<Exit> {
    let workbench = &context.workbench;
    let work = workbench.prepare(&order)?;
    work.notes().iter().for_each(|note| print::note(note));
    if limits.dry_run {
        let preview = workbench.preview(&work);
        return context.answer(&preview, || present::running::dry_run(&preview));
    }
    print::note(&format!("Run {}: {}.", work.meta().run_id, present::running::candidate(work.meta())));
    let ran = match work {
        Work::Own(plan) => with_status_line(context, *plan)?,
        work => context.working(|progress| workbench.perform(work, progress))?,
    };
    let Ran { comparison, stopped, spent_usd, .. } = &ran;
    note_first_error(context, comparison);
    if let Some(why) = present::running::stopped(&ran) {
        print::note(&why);
        context.progress.check()?;
    } else {
        export::deliver_new_run(context, comparison);
    }
    let (gate, status) = (present::gate::json(comparison), comparison.candidate.meta().status);
    context.answer_gate(&Answer { gate, status, stopped: *stopped, spent_usd: *spent_usd }, comparison)
}

fn with_status_line(context: &Context, plan: Plan) -> Result<Ran> {
    let (live, (running, ticks)) = (plan.live(), mpsc::channel::<()>());
    let style =
        ProgressStyle::with_template("{bar:24} {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(live.status().total as u64).with_style(style);
    let ran = std::thread::scope(|threads| {
        let (bar, live) = (&bar, &live);
        threads.spawn(move || {
            while !bar.is_hidden() && ticks.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                let status = live.status();
                bar.set_position(status.done as u64);
                bar.set_message(present::running::status(&status));
            }
        });
        let _running = running;
        context.workbench.run(plan, &context.progress)
    });
    bar.finish_and_clear();
    ran.inspect(|_| print::note(&format!("Attempts: {}", present::running::status(&live.status()))))
}

/// A new target's first run is often all errors, and one of them says why.
fn note_first_error(context: &Context, comparison: &Comparison) {
    let run = &comparison.candidate;
    let Some(row) = run.run.attempts().iter().position(has_an_error) else { return };
    for attempt in context.workbench.details(run, &[row], &["error"]).into_iter().flatten() {
        let mut of_scorers = attempt.scores.iter().filter(|score| score.verdict == Some(Verdict::Error));
        let of_scorer = of_scorers.find_map(|score| score.text.reason.as_deref());
        if let Some(error) = attempt.text.error.as_ref().map(Payload::as_str).or(of_scorer) {
            print::note(&format!("The first error, in case {}: {error}", run.run.attempts()[row].case_id));
        }
    }
}
