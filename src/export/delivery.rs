//! Sends a run's report where its app's configuration says. Nothing here writes to the workspace.

use serde::Serialize;

use super::{Content, Destination, report, slack};
use crate::{
    Error, Progress, Result,
    config::{Deliver, secret_in},
    model::RunStatus,
    present,
    workbench::{Workbench, compare::Comparison},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Channel {
    Sheet,
    Slack,
}

#[derive(Debug, Clone, Serialize)]
pub struct Delivery {
    pub run_id: String,
    pub to: Channel,
    pub delivered: bool,
    /// What was sent, or why not and how to try again.
    pub message: String,
}

/// For a run that has just ended. Does nothing unless the configuration asks for such a run.
pub fn after_run(workbench: &Workbench, comparison: &Comparison, progress: &Progress) -> Vec<Delivery> {
    let meta = comparison.candidate.meta();
    let settings = &workbench.config().app(&meta.app).deliver;
    let is_wanted = meta.status == RunStatus::Finished
        && settings.modes.contains(&meta.mode)
        && !(settings.only_failed && comparison.gate.passed());
    if is_wanted { deliver(workbench, comparison, None, progress) } else { Vec::new() }
}

/// To each channel that is configured, or to one. The note goes out even when the sheet fails.
pub fn deliver(
    workbench: &Workbench,
    comparison: &Comparison,
    only: Option<Channel>,
    progress: &Progress,
) -> Vec<Delivery> {
    let settings = &workbench.config().app(&comparison.candidate.meta().app).deliver;
    let is_wanted = |channel| only.is_none_or(|only| only == channel);
    let sheet = settings.sheet.as_ref().filter(|_| is_wanted(Channel::Sheet)).map(|address| {
        let written = Destination::spreadsheet(address, workbench.config(), progress)
            .and_then(|to| report::write(workbench, comparison, &to, progress));
        Delivery::of(comparison, Channel::Sheet, written)
    });
    let is_stale = sheet.as_ref().is_some_and(|sheet| !sheet.delivered);
    let slack = settings.slack_webhook_env.as_ref().filter(|_| is_wanted(Channel::Slack));
    let slack = slack.map(|variable| {
        Delivery::of(comparison, Channel::Slack, post(variable, settings, comparison, is_stale, progress))
    });
    sheet.into_iter().chain(slack).collect()
}

/// A link to a sheet that still shows another run would mislead, so it is left out.
fn post(
    variable: &str,
    settings: &Deliver,
    comparison: &Comparison,
    is_stale: bool,
    progress: &Progress,
) -> Result<String> {
    let webhook = secret_in(variable).ok_or_else(|| {
        Error::new(format!("{variable} is not set")).hint("Set it to the address of the Slack webhook.")
    })?;
    let mut lines = Content::of("", present::gate::verdict_in_words(comparison)).lines;
    lines[0].text = format!("{}: {}", comparison.candidate.meta().app, lines[0].text);
    if is_stale {
        lines[0].text += "\nThe spreadsheet could not be updated with this run.";
    }
    slack::post(&webhook, &lines, settings.sheet.as_deref().filter(|_| !is_stale), progress)?;
    Ok("Sent a note to Slack.".into())
}

impl Delivery {
    fn of(comparison: &Comparison, to: Channel, sent: Result<String>) -> Self {
        let run_id = comparison.candidate.id().to_owned();
        let delivered = sent.is_ok();
        let message = sent.unwrap_or_else(|error| {
            let (channel, baseline): (&str, _) = (to.into(), comparison.baseline.as_ref().map(|run| run.id()));
            let runs = [&*run_id].into_iter().chain(baseline.into_iter().flat_map(|id| ["--baseline", id]));
            let runs = shlex::try_join(runs).unwrap_or_default();
            format!("Not delivered ({channel}): {error}\nTry again with `flipside deliver {runs} --only {channel}`.")
        });
        Self { run_id, to, delivered, message }
    }
}
