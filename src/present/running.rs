//! A run before it starts, while it goes on, and when it has stopped, in words.

use itertools::Itertools;

use super::{
    Document,
    numbers::{count, usd},
    text::plural,
};
use crate::{
    model::RunMeta,
    workbench::running::{Estimate, LiveStatus, Ran, Stop},
};

/// "400 cases, 400 app calls and 240 judge calls: about $2.84 and 8 s."
pub fn estimate(estimate: &Estimate) -> String {
    let Estimate { cases, cached, app_calls, judge_calls, cost_usd, seconds, .. } = *estimate;
    let extras =
        [(cached, "stored answer"), (judge_calls, "judge call")].into_iter().filter(|(count, _)| *count > 0);
    let work = [(cases, "case"), (app_calls, "app call")].into_iter().chain(extras);
    let work = work.map(|(count, noun)| plural(count, noun)).join(", ");
    match (cost_usd.map(usd), seconds.map(duration)) {
        (Some(cost), Some(time)) => format!("{work}: about {cost} and {time}."),
        (Some(cost), None) => format!("{work}: about {cost}."),
        (None, Some(time)) => format!("{work}: about {time}, cost unknown."),
        (None, None) => format!("{work}: cost and time unknown."),
    }
}

fn duration(seconds: f64) -> String {
    if seconds < 120.0 { format!("{:.0} s", seconds.max(1.0)) } else { format!("{:.0} min", seconds / 60.0) }
}

/// "vetting, full, prompt v13, model m-1, cases v3-1f0c9a2e".
pub fn candidate(meta: &RunMeta) -> String {
    let named =
        [("prompt", &meta.prompt_version), ("model", &meta.model), ("golden set", &meta.dataset_version)];
    let named = named.into_iter().filter_map(|(what, name)| Some(format!("{what} {}", name.as_ref()?)));
    [meta.app.clone(), <&str>::from(meta.mode).into()].into_iter().chain(named).join(", ")
}

pub fn dry_run(meta: &RunMeta, figures: &Estimate) -> Document {
    let unpriced = figures.cost_usd.is_none().then(|| {
        "A cost needs price_in and price_out for each model, and an earlier run or the app's `estimate`."
            .into()
    });
    Document::default()
        .sentence(format!("This would run {}.", candidate(meta)))
        .sentence(estimate(figures))
        .sentences(unpriced, None)
        .sentence("Nothing was run.")
}

/// "120 of 400 · 3 broken · 1 fixed · $0.41".
pub fn status(status: &LiveStatus) -> String {
    let counts = [(status.broken, "broken"), (status.fixed, "fixed"), (status.cached, "cached")];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    std::iter::once(format!("{} of {}", count(status.done), count(status.total)))
        .chain(counts.map(|(number, word)| format!("{} {word}", count(number))))
        .chain((status.errors > 0).then(|| plural(status.errors, "error")))
        .chain(status.spent_usd.map(usd))
        .join(" · ")
}

/// Why a run is partial, and how to go on.
pub fn stopped(ran: &Ran) -> Option<String> {
    let why = match ran.stopped? {
        Stop::Cancelled => "was cancelled",
        Stop::MaxCost => "reached its cost limit",
        Stop::CostUnknown => "cannot keep its cost limit, since the app reports no cost_usd or priced tokens",
    };
    let run = &ran.comparison.candidate;
    let id = shlex::try_quote(run.id()).unwrap_or_default();
    let kept = plural(run.run.attempts().len(), "attempt");
    Some(format!("The run {why}. It has {kept}, and `flipside run --resume {id}` completes it."))
}
