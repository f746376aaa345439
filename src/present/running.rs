//! A run before it starts, while it goes on, and when it has stopped, in words.

use itertools::Itertools;

use super::{
    Document,
    numbers::{count, usd},
    text::plural,
};
use crate::{
    model::{Mode, RunMeta, Tone},
    workbench::running::{
        Estimate, FlakeCheck, FlakeFinding, LiveStatus, Order, Preview, Ran, RunRequest, Stop,
    },
};

/// "400 cases, 400 app calls and 240 judge calls: about $2.84 and 8 s."
pub fn estimate(estimate: &Estimate) -> String {
    let Estimate { cases, cached, app_calls, judge_calls, cost_usd, seconds, .. } = *estimate;
    let extras =
        [(cached, "stored answer"), (judge_calls, "judge call")].into_iter().filter(|(count, _)| *count > 0);
    let work = [(cases, "case"), (app_calls, "app call")]
        .into_iter()
        .take(if app_calls + cached == 0 { 1 } else { 2 })
        .chain(extras);
    let work = work.map(|(count, noun)| plural(count, noun)).join(", ");
    match (cost_usd.map(usd), seconds.map(duration)) {
        (Some(cost), Some(time)) => format!("{work}: about {cost} and {time}."),
        (Some(cost), None) => format!("{work}: about {cost}."),
        (None, Some(time)) => format!("{work}: about {time}, cost unknown."),
        (None, None) => format!("{work}: cost and time unknown."),
    }
}

pub fn estimated(work: &Estimate) -> Document {
    Document::default().sentence(estimate(work)).sentence("Nothing was called.")
}

fn duration(seconds: f64) -> String {
    if seconds < 120.0 { format!("{:.0} s", seconds.max(1.0)) } else { format!("{:.0} min", seconds / 60.0) }
}

/// "vetting, full, prompt v13, model m-1, golden set v3-1f0c9a2e".
pub fn candidate(meta: &RunMeta) -> String {
    let named =
        [("prompt", &meta.prompt_version), ("model", &meta.model), ("golden set", &meta.dataset_version)];
    let named = named.into_iter().filter_map(|(what, name)| Some(format!("{what} {}", name.as_ref()?)));
    [meta.app.clone(), <&str>::from(meta.mode).into()].into_iter().chain(named).join(", ")
}

/// What it would call and cost.
pub fn forecast(preview: &Preview) -> String {
    match &preview.tool_command {
        Some(words) => format!("It starts `{}`, whose cost is unknown.", shell(words)),
        None => estimate(&preview.estimate),
    }
}

pub fn dry_run(preview: &Preview) -> Document {
    let unpriced = (preview.estimate.cost_usd.is_none() && preview.tool_command.is_none()).then(|| {
        "A cost needs price_in and price_out for each model, and an earlier run or the app's `estimate`."
            .into()
    });
    Document::default()
        .sentence(format!("This would run {}.", candidate(&preview.meta)))
        .sentence(forecast(preview))
        .sentences(unpriced, None)
        .sentence("Nothing was run.")
}

fn shell(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

/// The command line that gives this order. `only` is the word for its cases, if `--only` has one.
pub fn command(order: &Order, only: Option<&str>) -> String {
    let (start, request) = match order {
        Order::Resume { run_id, .. } => {
            return format!("flipside run --resume {}", shell(std::slice::from_ref(run_id)));
        }
        Order::Run(request) => (vec!["run"], request),
        Order::Rerun(run, request) => (vec!["rerun", run.id()], request),
        Order::Rescore(run, request) => (vec!["rescore", run.id()], request),
    };
    let RunRequest { app, mode, repeats, model, prompt_version, overrides, scope, baseline, .. } = request;
    let flags = [
        ("--app", app.clone()),
        ("--mode", (*mode == Mode::Smoke).then(|| "smoke".into())),
        ("--only", only.map(Into::into)),
        ("--model", model.clone()),
        ("--prompt", prompt_version.clone()),
        ("--repeats", repeats.map(|repeats| repeats.to_string())),
        ("--baseline", baseline.clone()),
        ("--max-cost", request.max_cost_usd.map(|usd| usd.to_string())),
    ];
    let flags = (flags.into_iter().filter_map(|(flag, value)| Some((flag, value?))))
        .chain(overrides.iter().map(|(key, value)| ("--set", format!("{key}={value}"))))
        .chain(scope.tags.iter().map(|tag| ("--tag", tag.to_string())))
        .chain(scope.case_ids.iter().filter(|_| only.is_none()).map(|id| ("--case", id.to_string())));
    let words = ["flipside"].into_iter().chain(start).chain(request.no_cache.then_some("--no-cache"));
    shell(&words.map(String::from).chain(flags.flat_map(|(flag, value)| [flag.into(), value])).collect_vec())
}

pub fn flake_finding(finding: FlakeFinding) -> (&'static str, Tone) {
    match finding {
        FlakeFinding::Flaky => ("Flaky: the same version both passes and fails it.", Tone::Warning),
        FlakeFinding::Broken => {
            ("Not flaky: the baseline always passed, and this run always failed.", Tone::Bad)
        }
        FlakeFinding::Fixed => {
            ("Not flaky: the baseline always failed, and this run always passed.", Tone::Good)
        }
        FlakeFinding::Passes => ("Every fresh attempt passed.", Tone::Good),
        FlakeFinding::Fails => ("Every fresh attempt failed.", Tone::Bad),
        FlakeFinding::Unclear => ("Unclear: some attempts gave no verdict.", Tone::Warning),
    }
}

pub fn flake(check: &FlakeCheck) -> Document {
    let (finding, tone) = flake_finding(check.finding);
    let symbol = |outcome| super::outcome(outcome).0;
    let sides = check.sides.iter().map(|side| {
        let fresh = side.attempts.iter().map(|attempt| symbol(attempt.outcome)).join(" ");
        format!("{fresh}  {}, which had {}", side.run_id, symbol(side.stored))
    });
    let errors =
        check.sides.iter().flat_map(|side| &side.attempts).filter_map(|made| made.text.error.as_ref());
    let caveat = check.commits_differ.then(|| {
        "Every attempt ran on the code that is checked out now, and not on its run's commit.".into()
    });
    Document::default()
        .heading(finding, Some(tone))
        .sentences(sides, None)
        .sentences(errors.take(1).map(|error| error.as_str().into()), Some(Tone::Bad))
        .sentences(check.notes.clone(), Some(Tone::Warning))
        .sentences(caveat, Some(Tone::Quiet))
}

/// "120 of 400 · 3 broken · 1 fixed · $0.41".
pub fn status(status: &LiveStatus) -> String {
    let counts = [(status.broken, "broken"), (status.fixed, "fixed"), (status.cached, "cached")];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    std::iter::once(format!("{} of {}", count(status.done), count(status.total)))
        .chain(counts.map(|(number, word)| format!("{} {word}", count(number))))
        .chain((status.errors > 0).then(|| plural(status.errors, "error")))
        .chain(
            (status.rate_limits > 0)
                .then(|| format!("{} put off by a rate limit", plural(status.rate_limits, "call"))),
        )
        .chain(status.spent_usd.map(usd))
        .join(" · ")
}

/// Why a run is partial, and how to go on.
pub fn stopped(ran: &Ran) -> Option<String> {
    let why = match (ran.stopped?, &ran.cause) {
        (Stop::Cancelled, _) => "was cancelled.".into(),
        (Stop::MaxCost, _) => "reached its cost limit.".into(),
        (stop, None) => format!("stopped, since {}.", stop.reason()),
        (_, Some(cause)) => {
            let hint = cause.hint.iter().map(|hint| format!(" {hint}")).join("");
            format!("stopped: {}.{hint}", cause.message.trim_end_matches('.'))
        }
    };
    let run = &ran.comparison.candidate;
    let id = shlex::try_quote(run.id()).unwrap_or_default();
    let kept = plural(run.run.attempts().len(), "attempt");
    Some(format!("The run {why} It has {kept}, and `flipside run --resume {id}` completes it."))
}
