//! JUnit XML: a test for each row of the main table, and one for the verdict above it.

use itertools::Itertools;

use super::{
    Content,
    destination::{Out, Written},
    spool::Spool,
    text::{cut, markup},
};
use crate::{
    Error, Progress,
    model::{Cell, Outcome, Tone},
    present::numbers,
};

const LONGEST_NAME: usize = 200;
const LONGEST_TEXT: usize = 4000;

/// Its counts come first in the file, so its tests wait on disk.
struct Suite {
    name: String,
    tests: Spool,
    failures: usize,
    errors: usize,
}

enum Finding {
    Passed,
    Skipped(String),
    Failure(String, String),
    Error(String, String),
}

impl Suite {
    fn new(name: &str) -> crate::Result<Self> {
        Ok(Self { name: one_line(name, LONGEST_NAME), tests: Spool::new()?, failures: 0, errors: 0 })
    }

    fn add(&mut self, name: &str, seconds: f64, finding: Finding) -> crate::Result<()> {
        let element = |tag: &str, message: &str, detail: &str| {
            let (message, detail) = (one_line(message, LONGEST_NAME), one_line(detail, usize::MAX));
            format!(r#"<{tag} message="{message}">{detail}</{tag}>"#)
        };
        let inside = match finding {
            Finding::Passed => String::new(),
            Finding::Skipped(message) => element("skipped", &message, ""),
            Finding::Failure(message, detail) => {
                self.failures += 1;
                element("failure", &message, &detail)
            }
            Finding::Error(message, detail) => {
                self.errors += 1;
                element("error", &message, &detail)
            }
        };
        let (name, class) = (one_line(name, LONGEST_NAME), &self.name);
        self.tests.push(&format!(
            r#"    <testcase name="{name}" classname="{class}" time="{seconds:.3}">{inside}</testcase>"#
        ))
    }
}

fn one_line(text: &str, longest: usize) -> String {
    markup(&cut(text, longest)).replace('\n', "&#10;").replace('\r', "&#13;")
}

fn counts(suites: &[Suite]) -> String {
    let sum = |count: fn(&Suite) -> usize| suites.iter().map(count).sum::<usize>();
    let (tests, failures, errors) =
        (sum(|suite| suite.tests.count), sum(|suite| suite.failures), sum(|suite| suite.errors));
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#)
}

pub(super) fn write(out: Out, content: Content, progress: &Progress) -> Written {
    let mut suites = Vec::new();
    // A gate can fail while every case passes, and the test tab must not be all green then.
    if let Some((heading, rest)) = content.lines.split_first()
        && let (true, Some(tone)) = (heading.is_heading, heading.tone)
    {
        let mut suite = Suite::new(&format!("{} verdict", content.subject))?;
        let verdict = match tone {
            Tone::Good => Finding::Passed,
            Tone::Bad => {
                Finding::Failure(heading.text.clone(), rest.iter().map(|line| &line.text).join("\n"))
            }
            Tone::Warning | Tone::Quiet => Finding::Skipped(heading.text.clone()),
        };
        suite.add("verdict", 0.0, verdict)?;
        suites.push(suite);
    }
    let mut suite = Suite::new(&content.subject)?;
    let mut tab = content.into_main_tab();
    for row in tab.rows(progress) {
        let row = row?;
        let millis =
            row.iter().find_map(|cell| if let Cell::Millis(millis) = cell { Some(*millis) } else { None });
        let finding = finding(&tab.head.columns, &row).ok_or_else(|| {
            Error::new(format!("the table \"{}\" has no verdicts to write as JUnit tests", tab.head.title))
                .hint("Use another format, or `flipside export RUN --to junit.xml` for a run's cases.")
        })?;
        suite.add(&numbers::cell(&row[0]), millis.unwrap_or(0.0) / 1000.0, finding)?;
    }
    suites.push(suite);

    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="flipside" {}>"#, counts(&suites))?;
    for suite in suites {
        writeln!(out, r#"  <testsuite name="{}" {}>"#, suite.name, counts(std::slice::from_ref(&suite)))?;
        for test in suite.tests.lines()? {
            writeln!(out, "{}", test?)?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    Ok(writeln!(out, "</testsuites>")?)
}

/// By the row's first status. What was not judged is an error: it does not pass, and was not skipped.
fn finding(columns: &[String], row: &[Cell]) -> Option<Finding> {
    let is_status = |cell: &&Cell| matches!(cell, Cell::Status(..));
    let status = row.iter().find(is_status)?;
    if matches!(status, Cell::Status(_, Tone::Good)) {
        return Some(Finding::Passed);
    }
    let failing = columns.iter().position(|name| name == "failing").map(|column| &row[column]);
    let message = row
        .iter()
        .filter(is_status)
        .chain(failing)
        .map(numbers::cell)
        .filter(|text| !text.is_empty())
        .join(", ");
    let fields = columns.iter().zip(row).skip(1).filter(|(_, cell)| **cell != Cell::Empty);
    let detail =
        fields.map(|(name, cell)| format!("{name}: {}", cut(&numbers::cell(cell), LONGEST_TEXT))).join("\n");
    let is_unjudged =
        [Outcome::Error, Outcome::ScorerError, Outcome::Unscored].map(Cell::from).contains(status);
    Some(if is_unjudged { Finding::Error(message, detail) } else { Finding::Failure(message, detail) })
}
