//! `golden …`: looking at golden sets here, and changing them in [`change`].

mod change;

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use itertools::Itertools;

use super::{Context, Exit, print};
use crate::{
    Result,
    analysis::golden::groups::Group,
    model::{CaseSource, Name, Split, Time, Tone},
    present::{Document, Layout, golden},
    workbench::{
        golden::health::{USUAL_TARGETS, target_points},
        search::matcher,
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Look at, check and change an app's golden set
    #[command(subcommand)]
    Golden(Golden),
}

#[derive(Subcommand)]
pub enum Golden {
    /// Coverage beside production, age, stuck and flaky cases, overfitting, and how small a drop the set can see
    Health {
        #[command(flatten)]
        which: Which,
        /// Say how many cases it takes to see a drop of this many points [default: 5, 2 and 1]
        #[arg(long, value_name = "POINTS", value_delimiter = ',', value_parser = target_points)]
        detect: Vec<f64>,
    },
    /// List cases. What --json or --to writes can be changed and imported again
    List(List),
    /// List the versions, newest first
    Versions,
    /// What was added, changed and retired between two versions
    Diff {
        /// A version's id or number [default: the one before the latest]
        #[arg(value_name = "OLD")]
        old: Option<String>,
        /// [default: the latest]
        #[arg(value_name = "NEW")]
        new: Option<String>,
    },
    /// Look for held-out inputs in prompts and training files. Exit 1 on a leak
    Leaks {
        /// A folder, a file of any size (text, gzip, zstd, zip or Parquet), or - for standard input
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// The text encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
        #[arg(long, value_name = "NAME")]
        encoding: Option<String>,
    },
    #[command(flatten)]
    Change(change::Change),
}

#[derive(Args)]
pub struct Which {
    /// A version's id or number [default: the latest]
    #[arg(long, value_name = "VERSION")]
    dataset_version: Option<String>,
    /// Judge the cases by this branch's runs [default: the main branch's]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The day from which cases' ages are counted [default: today]
    #[arg(long, value_name = "DATE")]
    as_of: Option<Time>,
}

#[derive(Args)]
pub struct List {
    /// Only the cases that `golden health` counts as this
    #[arg(long, value_enum)]
    only: Vec<Only>,
    /// Only cases with this tag
    #[arg(long)]
    tag: Vec<Name>,
    /// Only cases that are scored on this criterion
    #[arg(long)]
    criterion: Vec<Name>,
    /// tune or heldout
    #[arg(long, value_parser = split)]
    split: Option<Split>,
    /// handwritten, production or incident
    #[arg(long, value_parser = source)]
    source: Option<CaseSource>,
    /// Only cases that hold this text. Lower case matches any case
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    #[command(flatten)]
    which: Which,
}

#[derive(ValueEnum, Clone, Copy)]
enum Only {
    Recent,
    FromProduction,
    AlwaysPassing,
    NeverPassing,
    Flaky,
    Duplicate,
    NotRun,
    Failing,
    Untagged,
}

impl From<Only> for Group {
    fn from(only: Only) -> Self {
        match only {
            Only::Recent => Self::Recent,
            Only::FromProduction => Self::FromProduction,
            Only::AlwaysPassing => Self::AlwaysPassing,
            Only::NeverPassing => Self::NeverPassing,
            Only::Flaky => Self::Flaky,
            Only::Duplicate => Self::Duplicate,
            Only::NotRun => Self::NotRun,
            Only::Failing => Self::Failing,
            Only::Untagged => Self::Untagged,
        }
    }
}

fn split(text: &str) -> Result<Split, &'static str> {
    text.parse().map_err(|_| "it must be tune or heldout")
}

fn source(text: &str) -> Result<CaseSource, &'static str> {
    text.parse().map_err(|_| "it must be handwritten, production or incident")
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Golden(command) = self;
        let workbench = &context.workbench;
        let app = || workbench.golden_app(context.app());
        let survey = |Which { dataset_version, branch, as_of }| {
            if dataset_version.is_none() {
                workbench.golden_warning(&app()?)?.iter().for_each(|note| print::note(note));
            }
            let as_of = as_of.unwrap_or_else(Time::now);
            workbench.golden_survey_on(&app()?, dataset_version.as_deref(), branch.as_deref(), as_of)
        };
        match command {
            Golden::Change(change) => change.run(context),
            Golden::Health { which, detect } => {
                let health = workbench.golden_health(
                    &survey(which)?,
                    if detect.is_empty() { &USUAL_TARGETS } else { &detect },
                )?;
                context.answer(&health, || golden::health::document(&health))
            }
            Golden::List(List { only, tag, criterion, split, source, search, which }) => {
                let groups = itertools::chain!(
                    only.into_iter().map(Group::from),
                    tag.into_iter().map(Group::Tag),
                    criterion.into_iter().map(Group::Criterion),
                    split.map(Group::Split),
                    source.map(Group::Source),
                );
                let (survey, groups) = (survey(which)?, groups.collect_vec());
                let matcher = matcher(search.as_deref().unwrap_or_default())?;
                let cases = survey.cases(&groups).map(|(case, _)| case);
                let cases =
                    cases.filter(|case| case.texts().any(|text| matcher.is_match(text))).collect_vec();
                if context.is_exporting() {
                    // So that the sheet can be compared with it. A workspace that is read-only still exports.
                    drop(workbench.keep_golden_set(&survey.set));
                }
                context.answer(&cases, || {
                    let table = golden::cases::table(&cases);
                    Document::of(match context.is_exporting() {
                        true => golden::cases::with_origin(table, survey.set.id()),
                        false => table,
                    })
                })
            }
            Golden::Versions => {
                let versions = workbench.golden_versions(&app()?)?;
                let warning = workbench.golden_warning(&app()?)?;
                context.answer(&versions.iter().rev().collect_vec(), || {
                    Document::of(golden::versions_table(&versions)).sentences(warning, Some(Tone::Warning))
                })
            }
            Golden::Diff { old, new } => {
                let diff = workbench.golden_diff(&app()?, old.as_deref(), new.as_deref())?;
                context.answer(&diff, || {
                    Document::default()
                        .heading(golden::diff_headline(&diff), None)
                        .table(golden::diff_table(&diff), Layout::Section(200))
                })
            }
            Golden::Leaks { paths, encoding } => {
                let report = context.working(|progress| {
                    workbench.golden_leaks(&app()?, &paths, encoding.as_deref(), progress)
                })?;
                golden::leak_notes(&report).iter().for_each(|note| print::note(note));
                context.answer(&report.leaks, || golden::leaks(&report))?;
                Ok(Exit::of_check(report.leaks.is_empty()))
            }
        }
    }
}
