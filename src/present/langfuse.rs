//! What a pull from Langfuse or a push to it did, in words.

use std::fmt::Display;

use itertools::{Itertools, chain};

use super::{
    Document, golden,
    numbers::count,
    text::{plural, some_of},
};
use crate::{
    model::Tone,
    workbench::langfuse::{PulledCases, PulledPrompt, PulledRuns, PushedCases, PushedLabels, PushedPrompt},
};

fn listed(title: &str, items: &[impl Display]) -> Option<String> {
    (!items.is_empty()).then(|| format!("{title} ({}): {}", count(items.len()), some_of(items, 5)))
}

fn document(facts: impl IntoIterator<Item = String>, warnings: impl IntoIterator<Item = String>) -> Document {
    Document::default().sentences(facts, None).sentences(warnings, Some(Tone::Warning))
}

pub fn pulled_cases(pulled: &PulledCases) -> Document {
    let purged = (pulled.purged > 0).then(|| format!("Left out {}.", plural(pulled.purged, "purged item")));
    let only_here = listed("Not in the dataset; --prune retires them", &pulled.only_here);
    document(golden::change(&pulled.change), chain!(only_here, purged))
}

pub fn pushed_cases(pushed: &PushedCases) -> Document {
    let PushedCases { dataset, dataset_version, .. } = pushed;
    let lists = chain!(
        listed("Added", &pushed.added),
        listed("Changed", &pushed.changed),
        listed("Archived", &pushed.archived)
    )
    .collect_vec();
    let headline = if lists.is_empty() {
        format!("Nothing changed. The dataset {dataset} has every case of {dataset_version}.")
    } else if pushed.dry_run {
        format!("Nothing was sent. A push of {dataset_version} would do this to the dataset {dataset}:")
    } else {
        format!("The dataset {dataset} now has every case of {dataset_version}.")
    };
    document(
        chain!([headline], lists),
        listed("Not in the golden set; --prune archives them", &pushed.only_there),
    )
}

pub fn pulled_runs(pulled: &PulledRuns) -> Document {
    let new = pulled.runs.iter().filter(|id| !pulled.unchanged.contains(id)).collect_vec();
    let headline = listed("Stored as runs", &new).unwrap_or_else(|| "There are no new runs.".into());
    let facts = chain!([headline], listed("Already stored, and unchanged", &pulled.unchanged));
    document(facts, listed("Left out, since no score of theirs counts", &pulled.unscored))
}

pub fn pulled_prompt(pulled: &PulledPrompt) -> Document {
    let app = &pulled.app;
    let headline = listed(&format!("New versions of {app}"), &pulled.added)
        .unwrap_or_else(|| format!("There are no new versions of {app}."));
    let refused = (pulled.refused.iter())
        .map(|refusal| format!("Version {} was left out: {}", refusal.langfuse_version, refusal.reason));
    let production = pulled.langfuse_production.map(|theirs| match &pulled.production {
        Some(ours) if pulled.same_production => format!("{ours} is in production on both sides."),
        Some(ours) => format!(
            "Production differs: Langfuse serves its version {theirs}, and here it stays {ours}. \
             `flipside prompt promote` moves it."
        ),
        None => format!("Langfuse serves its version {theirs}. Pull with --production to record that here."),
    });
    let (agreed, differing) = if pulled.same_production { (production, None) } else { (None, production) };
    document(chain!([headline], agreed), chain!(refused, differing))
}

pub fn pushed_prompt(pushed: &PushedPrompt) -> Document {
    let PushedPrompt { version, name, langfuse_version, labelled, .. } = pushed;
    let when = if pushed.is_new { "is now" } else { "was already" };
    let headline = format!("{version} {when} version {langfuse_version} of {name} in Langfuse.");
    let labels = (!labelled.is_empty()).then(|| format!("It is now labelled {}.", labelled.join(" and ")));
    Document::default().sentences(chain!([headline], labels), None)
}

pub fn pushed_labels(pushed: &PushedLabels) -> Document {
    let headline = format!(
        "Added {} and removed {}. Langfuse had {} already.",
        plural(pushed.added, "score"),
        count(pushed.removed),
        count(pushed.unchanged)
    );
    document([headline], listed("Left out, since they have no trace", &pushed.without_trace))
}
