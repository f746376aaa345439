//! `export` and `deliver`, and the checks behind every command's `--to`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use itertools::Itertools;

use super::{
    Context, Exit,
    args::{Global, Reading, RunAndBaseline},
    print,
};
use crate::{
    Error, Progress, Result,
    config::Config,
    export::{
        Destination, Format,
        delivery::{self, Channel},
        not_a_run, report,
    },
    import::Keep,
    model::Table,
    present::{self, Document, Layout},
    workbench::compare::Comparison,
};

/// These end in no answer, so `--to` is refused before they start.
const NEVER_REPORTING: [&str; 4] = ["open", "demo", "mcp", "serve"];
const JUDGING_A_RUN: [&str; 5] = ["export", "gate", "run", "rerun", "rescore"];

#[derive(Subcommand)]
pub enum Command {
    /// Write a run's whole report to a workbook, a page, a pull request comment or a Google spreadsheet
    #[command(
        override_usage = "flipside export [OPTIONS] <RUN> --to <DEST>\n       flipside export [OPTIONS] --lake <DIR>"
    )]
    Export(Export),
    /// Send a run's report to its app's spreadsheet and Slack channel, as when a run finishes
    Deliver {
        #[command(flatten)]
        runs: RunAndBaseline,
        /// Send to this one alone
        #[arg(long, value_enum)]
        only: Option<Channel>,
    },
}

#[derive(Args)]
pub struct Export {
    /// A run id, the start of one, `latest`, or a result file
    #[arg(required_unless_present = "lake")]
    run: Option<String>,
    /// The run to compare with [default: the run's own baseline, the pinned one, or the newest on main]
    #[arg(long, value_name = "RUN")]
    baseline: Option<String>,
    /// Apply the rules that need no baseline, where there should be one and is none
    #[arg(long)]
    allow_no_baseline: bool,
    /// Write the whole workspace to a new folder as Hive-partitioned Parquet, for Spark or Trino
    #[arg(long, value_name = "DIR", conflicts_with_all = ["run", "baseline"])]
    lake: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Export(Export { lake: Some(folder), .. }) => lake(context, &folder),
            Self::Export(Export { run, baseline, allow_no_baseline, reading, .. }) => whole_report(
                context,
                RunAndBaseline { run: run.unwrap_or_default(), baseline, allow_no_baseline, reading },
            ),
            Self::Deliver { runs, only } => deliver(context, &context.compare(runs, Keep::Text)?, only),
        }
    }
}

fn whole_report(context: &Context, runs: RunAndBaseline) -> Result<Exit> {
    if !context.is_exporting() {
        return Err(Error::new("`export` needs a destination")
            .hint("Add --to with a file such as report.xlsx, report.html or comment.md, or a Google Sheets address."));
    }
    let comparison = context.compare(runs, Keep::Text)?;
    context.print(&present::gate::json(&comparison), Document::default)?;
    context.export(|to, progress| report::write(&context.workbench, &comparison, to, progress))
}

fn lake(context: &Context, folder: &Path) -> Result<Exit> {
    let tables = context.working(|progress| context.workbench.write_lake(folder, context.app(), progress))?;
    context.answer(&tables, || {
        let rows = tables.iter().map(|one| {
            vec![one.table.into(), one.rows.into(), one.files.into(), one.partitioned_by.join(", ").into()]
        });
        Document::default()
            .sentence(format!("Wrote a snapshot to {}, with a folder for each table.", folder.display()))
            .table(Table::new("Tables", &["table", "rows", "files", "partitioned by"], rows), Layout::Plain)
    })
}

fn deliver(context: &Context, comparison: &Comparison, only: Option<Channel>) -> Result<Exit> {
    let deliveries =
        context.working(|progress| Ok(delivery::deliver(&context.workbench, comparison, only, progress)))?;
    context.progress.check()?;
    if deliveries.is_empty() {
        return Err(nowhere_to_deliver(&comparison.candidate.meta().app));
    }
    let messages = |delivered: bool| {
        deliveries.iter().filter(move |one| one.delivered == delivered).map(|one| one.message.clone())
    };
    context.answer(&deliveries, || Document::default().sentences(messages(true), None))?;
    messages(false)
        .reduce(|all, next| all + "\n" + &next)
        .map_or(Ok(Exit::Success), |failures| Err(Error::new(failures)))
}

/// For a run that has just been made or imported. A failure is told, and changes nothing else.
pub fn deliver_new_run(context: &Context, comparison: &Comparison) {
    let deliveries =
        context.working(|progress| Ok(delivery::after_run(&context.workbench, comparison, progress)));
    deliveries.iter().flatten().for_each(|delivery| print::note(&delivery.message));
}

/// An import of a month of runs must not post a month of notes.
pub fn deliver_newest<'a>(context: &Context, run_ids: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut runs: Vec<_> = run_ids.map(|id| context.workbench.load(id)).try_collect()?;
    runs.sort_by(|a, b| b.meta().position().cmp(&a.meta().position()));
    for run in runs.into_iter().unique_by(|run| run.meta().app.clone()) {
        let app = run.meta().app.clone();
        if !context.workbench.config().app(&app).deliver.is_set_up() {
            print::note(&nowhere_to_deliver(&app).to_string());
        }
        deliver_new_run(context, &context.workbench.compare(run, None)?);
    }
    Ok(())
}

fn nowhere_to_deliver(app: &str) -> Error {
    Error::new(format!("nothing was delivered, since {app} names no such place"))
        .hint(format!("Set `sheet` or `slack_webhook_env` under [apps.{app}.deliver] in flipside.toml."))
}

pub fn refusal(command: &str) -> Error {
    Error::new(format!("`{command}` has no report to write with --to"))
        .hint("`flipside export RUN --to DEST` writes a run's report. In the workbench, press e.")
}

/// What `--to` names, checked before the command does any work.
pub fn destination(
    global: &Global,
    command: &str,
    config: &Config,
    progress: &Progress,
) -> Result<Option<Destination>> {
    let Some(name) = &global.export_to else { return Ok(None) };
    if NEVER_REPORTING.contains(&command) {
        return Err(refusal(command));
    }
    let destination = Destination::open(name, config, progress)?;
    if destination.format() == Some(Format::Bundle) && !JUDGING_A_RUN.contains(&command) {
        return Err(not_a_run());
    }
    if destination.path().is_some_and(is_also_an_input) {
        return Err(Error::new(format!("{name} is both read and written by this command"))
            .hint("Give --to another name, so that the file is not lost."));
    }
    Ok(Some(if global.bom { destination.with_bom()? } else { destination }))
}

/// Any command may read files, so this looks at the whole command line, where `--to` names it once.
fn is_also_an_input(written: &Path) -> bool {
    let names_it = |argument: &String| {
        let value = argument
            .strip_prefix("--")
            .and_then(|flag| flag.split_once('='))
            .map_or(&**argument, |flag| flag.1);
        let mut files = std::iter::once(value).chain(value.rsplit_once('#').map(|picked| picked.0));
        files.any(|file| Path::new(file).canonicalize().is_ok_and(|file| file == written))
    };
    std::env::args_os().skip(1).filter_map(|argument| argument.into_string().ok()).filter(names_it).count()
        > 1
}
