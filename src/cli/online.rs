//! `online` and `deltas`.

use clap::{Args, Subcommand};
use serde_json::json;

use super::{
    Context, Exit,
    args::{Reading, or_all},
    print,
};
use crate::{
    Error, Result,
    config::Share,
    model::{Name, Time},
    present::{self, Document, Layout, numbers::count},
    store::{Scope, online::TraceFilter},
    workbench::{
        online::{ingest::Keeping, score::Stopped},
        records::RecordFiles,
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Sample production traces, judge them, and see their pass rate
    #[command(subcommand)]
    Online(Online),
    /// Each release's offline change beside its change in production
    Deltas {
        /// How many releases to list; 0 for all
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
}

#[derive(Subcommand)]
pub enum Online {
    /// Read traces, and keep a repeatable random sample and every flagged one, masked
    Sample {
        /// Plain, or packed with gzip or zstd. `-` is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<String>,
        /// The share to keep, as 0.01 or 1% [default: the app's online.sample_rate, else 1%]
        #[arg(long, value_name = "SHARE")]
        rate: Option<Share>,
        #[command(flatten)]
        reading: Reading,
    },
    /// Judge the kept traces that have no verdict yet. Run it again to resume
    Score(Score),
    /// The pass rate of the random sample, by version, criterion, tag and day
    Report(Days),
    /// The scored traces of the random sample, newest first
    Traces(Traces),
}

#[derive(Args)]
pub struct Score {
    /// Only estimate the cost
    #[arg(long)]
    dry_run: bool,
    /// Score at most this many traces; 0 for all
    #[arg(long, value_name = "N", default_value_t = 0)]
    limit: usize,
    /// Stop before spending more than this
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
}

#[derive(Args)]
pub struct Days {
    /// The first day, in UTC
    #[arg(long, value_name = "DATE")]
    since: Option<Time>,
    /// The last day, in UTC
    #[arg(long, value_name = "DATE")]
    until: Option<Time>,
}

#[derive(Args)]
pub struct Traces {
    /// Only those that failed
    #[arg(long)]
    failed: bool,
    /// Only those of this prompt version
    #[arg(long, value_name = "VERSION")]
    prompt: Option<Name>,
    /// Only those of this model
    #[arg(long)]
    model: Option<Name>,
    /// Only those with this tag
    #[arg(long)]
    tag: Option<Name>,
    /// Only those scored on this criterion
    #[arg(long)]
    criterion: Option<Name>,
    #[command(flatten)]
    days: Days,
    /// How many to list; 0 for all
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Online(Online::Sample { files, rate, reading }) => sample(context, &files, rate, reading),
            Self::Online(Online::Score(args)) => score(context, &args),
            Self::Online(Online::Report(Days { since, until })) => {
                let days = since.unwrap_or(Time::MIN)..=until.unwrap_or(Time::MAX);
                let report = context.workbench.online_report(context.app(), days)?;
                context.answer(&report, || present::online::document(&report))
            }
            Self::Online(Online::Traces(args)) => traces(context, &args),
            Self::Deltas { limit } => deltas(context, or_all(limit)),
        }
    }
}

fn sample(context: &Context, files: &[String], rate: Option<Share>, reading: Reading) -> Result<Exit> {
    let names: Vec<&str> = files.iter().map(String::as_str).collect();
    let selection = reading.selection(&context.global);
    let (imported, kept) = context.working(|progress| {
        let files = RecordFiles { names: &names, selection: &selection, progress };
        context.workbench.import_traces(files, Keeping::Sample(rate))
    })?;
    for (path, mapping) in imported.mappings.iter().filter(|(_, mapping)| !mapping.is_empty()) {
        print::note(&format!("{}:\n  {}", path.display(), mapping.join("\n  ")));
    }
    imported.notes.iter().for_each(|note| print::note(note));
    let (rows, stored) = (imported.rows, imported.stored.unwrap_or_default());
    let answer = json!({ "rows": rows, "kept": kept.kept, "random": kept.random, "flagged": kept.flagged, "stored": stored, "notes": imported.notes });
    let sentences = || present::online::sampled(rows, kept, stored);
    context.answer(&answer, || Document::default().sentences(sentences(), None))?;
    context.progress.check().map(|()| Exit::Success)
}

fn score(context: &Context, args: &Score) -> Result<Exit> {
    if args.max_cost.is_some_and(|usd| usd.is_nan() || usd < 0.0) {
        return Err(Error::new("--max-cost is an amount of 0 or more"));
    }
    let workbench = &context.workbench;
    let plan =
        context.working(|progress| workbench.plan_scoring(context.app(), or_all(args.limit), progress))?;
    let estimate = present::online::estimate(plan.estimate, &plan.without_checks);
    if args.dry_run {
        return context.answer(&plan.estimate, || Document::default().sentences(estimate, None));
    }
    estimate.iter().for_each(|sentence| print::note(sentence));
    let scored = context.working(|progress| workbench.score_planned(&plan, args.max_cost, progress))?;
    context.answer(&scored, || Document::default().sentences(present::online::scored(&scored), None))?;
    match scored.stopped {
        Some(Stopped::Cancelled) => Err(Error::cancelled()),
        Some(Stopped::Outage { cause }) => Err(present::online::outage(&cause)),
        Some(Stopped::MaxCost) | None => Ok(Exit::Success),
    }
}

fn traces(context: &Context, args: &Traces) -> Result<Exit> {
    let &Traces { failed, prompt, model, tag, criterion, days: Days { since, until }, limit } = args;
    let app = context.app().map(|app| context.workbench.app(Some(app))).transpose()?;
    let scope = Scope::of_days(app, [since, until]);
    let filter =
        TraceFilter { prompt_version: prompt, model, tag, criterion, only_failed: failed, version: None };
    let found = context.workbench.sampled_traces(&scope, &filter, or_all(limit))?;
    context.answer(&found, || match found.len() {
        0 => Document::default().sentence("No scored trace of the random sample matches."),
        _ => Document::default().table(present::online::traces_table(&found), Layout::Records),
    })
}

fn deltas(context: &Context, limit: usize) -> Result<Exit> {
    let find = |progress: &_| context.workbench.deltas(context.app(), limit.saturating_add(1), progress);
    let mut deltas = context.working(find)?;
    if deltas.len() > limit {
        deltas.truncate(limit);
        print::note(&format!("These are the newest {} releases. --limit 0 lists them all.", count(limit)));
    }
    context.answer(&deltas, || present::deltas::document(&deltas))
}
