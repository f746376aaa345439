//! Flags that several commands share.

use std::path::PathBuf;

use clap::{Args, ColorChoice};

use crate::{
    import::{DateOrder, Decimal, ReadOptions},
    runner::ci::CiJob,
    workbench::resolve::Selection,
};

#[derive(Args, Debug, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The workspace [default: the nearest .flipside folder]
    #[arg(long, global = true, value_name = "DIR", env = "FLIPSIDE_WORKSPACE", hide_env_values = true)]
    pub workspace: Option<PathBuf>,
    /// The configuration [default: the nearest flipside.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The app, which may be left out when there is only one
    #[arg(long, global = true, value_name = "APP")]
    pub app: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Write the answer to a .xlsx, .html, .md, .csv, .tsv, .json, .parquet or JUnit .xml file, or to
    /// a Google Sheets address
    #[arg(long = "to", global = true, value_name = "DEST")]
    pub export_to: Option<String>,
    /// Start a .csv or .tsv file with the byte-order mark that Excel needs to read UTF-8
    #[arg(long, global = true, requires = "export_to", hide_short_help = true)]
    pub bom: bool,
    /// When to use colour. `auto` obeys NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

#[derive(Args, Debug, Clone, Default)]
#[command(next_help_heading = "Reading files")]
pub struct Reading {
    /// Read a field from this column. A dotted path reaches into JSON
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = key_and_value)]
    map: Vec<(String, String)>,
    /// The columns that hold verdicts
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    criteria: Vec<String>,
    /// A numeric score passes from this value up
    #[arg(long, value_name = "CRITERION=NUMBER", value_parser = pass_mark)]
    pass_at: Vec<(String, f64)>,
    /// Make a run of each of these columns
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    runs_from: Vec<String>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet of a workbook [default: the one that looks most like the records wanted]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Whether 03/04/2026 has its day or its month first
    #[arg(long, value_name = "dmy|mdy")]
    dates: Option<DateOrder>,
    /// Which mark starts the fraction in 1,234 or 1.234
    #[arg(long, value_name = "point|comma")]
    decimal: Option<Decimal>,
}

impl Reading {
    pub fn options(self) -> ReadOptions {
        let Self { map, criteria, pass_at, runs_from, encoding, sheet, dates, decimal } = self;
        ReadOptions { map, criteria, pass_at, runs_from, encoding, sheet, dates, decimal, is_final: false }
    }

    pub fn selection(self, global: &Global) -> Selection {
        Selection { app: global.app.clone(), reading: self.options(), job: CiJob::from_environment() }
    }
}

#[derive(Args, Debug, Clone)]
pub struct RunAndBaseline {
    /// A run id, the start of one, `latest`, or a result file
    pub run: String,
    /// The run to compare with [default: the run's own baseline, the pinned one, or the newest on main]
    #[arg(long, value_name = "RUN")]
    pub baseline: Option<String>,
    /// Apply the rules that need no baseline, where there should be one and is none
    #[arg(long)]
    pub allow_no_baseline: bool,
    #[command(flatten)]
    pub reading: Reading,
}

pub fn key_and_value(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("it needs an = between its two parts")?;
    Ok((key.trim().into(), value.into()))
}

fn pass_mark(text: &str) -> Result<(String, f64), String> {
    let (criterion, mark) = text.rsplit_once('=').ok_or("write it as CRITERION=NUMBER")?;
    let mark = mark
        .trim()
        .parse()
        .ok()
        .filter(|mark: &f64| mark.is_finite())
        .ok_or("the pass mark must be a number, such as 0.8")?;
    Ok((criterion.trim().into(), mark))
}

/// A `--limit` of 0 means all.
pub fn or_all(limit: usize) -> usize {
    if limit == 0 { usize::MAX } else { limit }
}
