//! Where an export goes. A destination is checked when it is opened, before any work is done.

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use arrow::array::RecordBatch;
use itertools::Itertools;

use super::{Content, Tab, delimited, html, json, junit, markdown, parquet, sheets::Spreadsheet, xlsx};
use crate::{
    Error, Progress, Result,
    config::Config,
    error::OrCannot,
    present::text::{one_line, plural},
    store::disk::WholeFile,
    workbench::bundle,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Xlsx,
    Html,
    Markdown,
    Csv,
    Tsv,
    Json,
    Parquet,
    Junit,
    /// A run and its baseline, which only a whole report can fill.
    Bundle,
}

const ENDINGS: [(&str, Format); 9] = [
    ("xlsx", Format::Xlsx),
    ("html", Format::Html),
    ("md", Format::Markdown),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("json", Format::Json),
    ("parquet", Format::Parquet),
    (bundle::ENDING, Format::Bundle),
    ("xml", Format::Junit),
];

pub struct Destination {
    /// As the user gave it.
    name: String,
    place: Place,
    has_bom: bool,
}

enum Place {
    File(PathBuf, Format),
    Sheets(Box<Spreadsheet>),
}

/// Why a writer stopped: the file, which it cannot name, or anything else.
pub(super) enum Failure {
    File(io::Error),
    Other(Error),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::File(cause)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

pub(super) type Written<T = ()> = Result<T, Failure>;
pub(super) type Out<'a> = &'a mut (dyn Write + Send);

impl Destination {
    /// `name` is a file, whose ending tells its format, or the address of a Google spreadsheet.
    pub fn open(name: &str, config: &Config, progress: &Progress) -> Result<Self> {
        if name.contains("://") || name.starts_with("docs.google.com/") {
            return Self::spreadsheet(name, config, progress);
        }
        let format = format_of(Path::new(name))?;
        Ok(Self { name: name.into(), place: Place::File(writable(Path::new(name))?, format), has_bom: false })
    }

    pub(super) fn spreadsheet(address: &str, config: &Config, progress: &Progress) -> Result<Self> {
        let place = Place::Sheets(Box::new(Spreadsheet::open(address, config, progress)?));
        Ok(Self { name: address.into(), place, has_bom: false })
    }

    /// Starts a CSV or TSV file with the byte-order mark that makes Excel read it as UTF-8.
    pub fn with_bom(self) -> Result<Self> {
        match self.format() {
            Some(Format::Csv | Format::Tsv) => Ok(Self { has_bom: true, ..self }),
            _ => Err(Error::new("only .csv and .tsv files take a byte-order mark").hint("Leave out --bom.")),
        }
    }

    /// `None` for a spreadsheet.
    pub fn format(&self) -> Option<Format> {
        if let Place::File(_, format) = self.place { Some(format) } else { None }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Place::File(path, _) = &self.place { Some(path) } else { None }
    }

    /// A file is replaced whole or not at all. Gives a sentence that says what was written.
    pub fn write(&self, content: Content, progress: &Progress) -> Result<String> {
        progress.begin("Exporting", content.rows() as u64);
        match &self.place {
            Place::Sheets(spreadsheet) => {
                let (tabs, kept) = spreadsheet.write(content, progress)?;
                let kept =
                    kept.iter().map(|title| format!(" A tab that was typed in is kept as \"{title}\"."));
                Ok(self.wrote(&format!("{} to ", plural(tabs, "tab"))) + &kept.collect::<String>())
            }
            Place::File(path, format) => self.replace(path, progress, |file| {
                self.fill(file, *format, content, progress).map_err(|failure| match failure {
                    Failure::File(cause) => Error::io("write", path, &cause),
                    Failure::Other(error) => error,
                })
            }),
        }
    }

    /// As [`Self::write`], for a query that goes to the Parquet file at `path` with its own types.
    pub fn write_batches(
        &self,
        path: &Path,
        read: impl FnOnce(&mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()>,
        progress: &Progress,
    ) -> Result<String> {
        self.replace(path, progress, |file| {
            let rows = parquet::write_batches(file, read, |cause| Error::io("write", path, &cause))?;
            Ok(format!("{} to ", plural(rows, "row")))
        })
    }

    /// `fill` gives the words that go before the file's name.
    pub(super) fn replace(
        &self,
        path: &Path,
        progress: &Progress,
        fill: impl FnOnce(&mut WholeFile) -> Result<String>,
    ) -> Result<String> {
        let mut file = WholeFile::open(path).or_cannot("write", path)?;
        let what = fill(&mut file)?;
        progress.check()?;
        file.commit().or_cannot("write", path)?;
        Ok(self.wrote(&what))
    }

    fn wrote(&self, what: &str) -> String {
        format!("Wrote {what}{}.", one_line(&self.name))
    }

    fn fill(&self, file: Out, format: Format, content: Content, progress: &Progress) -> Written<String> {
        let out = &mut BufWriter::with_capacity(1 << 16, file);
        if self.has_bom {
            out.write_all("\u{feff}".as_bytes())?;
        }
        let one_table = |content: Content, write: &mut dyn FnMut(Tab) -> Written<usize>| -> Written<String> {
            let has_several = content.tabs.len() > 1;
            let tab = content.into_main_tab();
            let which =
                if has_several { format!(" of the table \"{}\"", tab.head.title) } else { String::new() };
            Ok(format!("{}{which} to ", plural(write(tab)?, "row")))
        };
        let whole = |()| String::new();
        let what = match format {
            Format::Csv => one_table(content, &mut |tab| delimited::write(out, tab, b',', progress)),
            Format::Tsv => one_table(content, &mut |tab| delimited::write(out, tab, b'\t', progress)),
            Format::Parquet => one_table(content, &mut |tab| parquet::write(out, tab, progress)),
            Format::Junit => junit::write(out, content, progress).map(whole),
            Format::Json => json::write(out, content, progress).map(whole),
            Format::Markdown => markdown::write(out, content, progress).map(whole),
            Format::Html => html::write(out, content, progress).map(whole),
            Format::Xlsx => xlsx::write(out, content, progress).map(whole),
            Format::Bundle => Err(not_a_run().into()),
        }?;
        out.flush()?;
        Ok(what)
    }
}

pub fn not_a_run() -> Error {
    Error::new("a .flipside file holds a whole run, and not a table")
        .hint("Write one with `flipside export RUN --to run.flipside`, or choose another format.")
}

fn format_of(path: &Path) -> Result<Format> {
    let ending = path.extension().unwrap_or_default();
    let known = ENDINGS.iter().find(|(known, _)| ending.eq_ignore_ascii_case(known));
    known.map(|&(_, format)| format).ok_or_else(|| {
        let endings = ENDINGS.iter().map(|(ending, _)| format!(".{ending}")).join(", ");
        Error::new(format!("cannot tell which format to write {} in", path.display()))
            .hint(format!("End its name in one of {endings} (JUnit), or give a Google Sheets address."))
    })
}

/// The file that `path` leads to, so that a link to it stays a link.
fn writable(path: &Path) -> Result<PathBuf> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    if let Ok(existing) = path.metadata() {
        if !existing.is_file() {
            return Err(Error::new(format!("{} is not a file", path.display())).hint("Choose another name."));
        }
        if existing.permissions().readonly() {
            return Err(Error::io("write", &path, &io::ErrorKind::PermissionDenied.into()));
        }
    }
    WholeFile::open(&path).map(drop).or_cannot("write", &path)?;
    Ok(path)
}
