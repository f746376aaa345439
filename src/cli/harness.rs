//! `harness`.

use clap::{Args, Subcommand};
use serde_json::json;

use super::{Context, Exit, print, run::limits::Limits};
use crate::{
    Result,
    analysis::harness::SeededBreaks,
    model::Trial,
    present::{self, Document},
    workbench::{
        online::{SPEND_DAYS, trials::TrialPlan},
        running::RunRequest,
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Measure the gate itself: false alarms, missed breaks and escaped regressions
    #[command(subcommand)]
    Harness(Harness),
}

#[derive(Subcommand)]
pub enum Harness {
    /// Run one version twice, uncached, and see whether the gate blocks it. Exits 1 when false alarms
    /// are over their budget
    Aa {
        /// Record two stored runs of one version, and run nothing
        #[arg(num_args = 2, value_names = ["BASELINE", "RUN"], conflicts_with_all = ["model", "prompt", "repeats", "Limits"])]
        runs: Vec<String>,
        #[command(flatten)]
        running: Running,
    },
    /// Run the app's known breaks. Exits 1 when the gate misses one
    Seeded {
        /// [default: all that flipside.toml lists]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        running: Running,
    },
    /// Escaped regressions by month, false alarms, seeded breaks, and spend by day
    Report {
        /// How many days of spend to show
        #[arg(long, value_name = "N", default_value_t = SPEND_DAYS)]
        days: usize,
    },
    /// Add incidents to the golden set, as its next version
    Adopt {
        /// [default: every incident that has an input]
        #[arg(value_name = "INCIDENT_ID")]
        incidents: Vec<String>,
    },
}

#[derive(Args)]
pub struct Running {
    /// The model of the sound version [default: the app's]
    #[arg(long)]
    model: Option<String>,
    /// The prompt version or label of the sound version [default: the app's]
    #[arg(long, value_name = "VERSION")]
    prompt: Option<String>,
    /// How many times to run each case
    #[arg(long, value_name = "N")]
    repeats: Option<u32>,
    #[command(flatten)]
    limits: Limits,
}

impl Running {
    fn request(&self, context: &Context) -> RunRequest {
        RunRequest {
            app: context.global.app.clone(),
            model: self.model.clone(),
            prompt_version: self.prompt.clone(),
            repeats: self.repeats,
            ..RunRequest::default()
        }
    }

    fn run(
        &self,
        context: &Context,
        plan: &TrialPlan,
        answer: fn(&Context, &[Trial]) -> Result<Exit>,
    ) -> Result<Exit> {
        let estimates = plan
            .estimates
            .iter()
            .map(|(name, estimate)| format!("{name}: {}", present::running::estimate(estimate)));
        if self.limits.dry_run {
            let json: Vec<_> = plan
                .estimates
                .iter()
                .map(|(run, estimate)| json!({ "run": run, "estimate": estimate }))
                .collect();
            return context.answer(&json, || Document::default().sentences(estimates, None));
        }
        estimates.for_each(|estimate| print::note(&estimate));
        answer(
            context,
            &context
                .working(|progress| context.workbench.run_trials(plan, &self.limits.budget(), progress))?,
        )
    }
}

fn answer_aa(context: &Context, trials: &[Trial]) -> Result<Exit> {
    let [trial] = trials else { return Ok(Exit::Success) };
    let history = context.workbench.false_alarms(&trial.app)?;
    let mut json = json!(history);
    json["trial"] = json!(trial);
    context.answer(&json, || {
        present::harness::trials_document(trials, present::harness::false_alarms(&history))
    })?;
    Ok(Exit::of_check(!history.fails_after(trials)))
}

fn answer_seeded(context: &Context, trials: &[Trial]) -> Result<Exit> {
    let breaks = SeededBreaks::of(trials);
    context.answer(&breaks, || {
        present::harness::trials_document(&breaks.breaks, present::harness::seeded(&breaks))
    })?;
    Ok(Exit::of_check(breaks.missed == 0))
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (Self::Harness(command), workbench) = (self, &context.workbench);
        match command {
            Harness::Aa { runs, running } => match &runs[..] {
                [baseline, run] => {
                    let [baseline, run] = [baseline, run].map(|name| workbench.find(name, context.app()));
                    answer_aa(context, &[workbench.record_trial(None, baseline?.id(), run?.id())?])
                }
                _ => running.run(context, &workbench.plan_aa(running.request(context))?, answer_aa),
            },
            Harness::Seeded { names, running } => {
                running.run(context, &workbench.plan_seeded(running.request(context), &names)?, answer_seeded)
            }
            Harness::Report { days } => {
                let report = workbench.harness_report(context.app(), days)?;
                context.answer(&report, || present::harness::document(&report))
            }
            Harness::Adopt { incidents } => {
                let change = workbench.adopt_incidents(&workbench.app(context.app())?, &incidents)?;
                context
                    .answer(&change, || Document::default().sentences(present::golden::change(&change), None))
            }
        }
    }
}
