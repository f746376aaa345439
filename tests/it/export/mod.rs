//! Exports, read back by readers that share no code with the writers.

mod delivery;
mod documents;
mod google;
mod lake;
mod sheets;
mod tables;
mod workbook;

use std::{fs, path::Path};

use calamine::{Data, Reader, Xlsx};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Respond, matchers::any};

use crate::support::{Project, results};

/// Text that a spreadsheet would run.
const FORMULAS: [&str; 9] =
    ["=1+1", " =1+1", "@x", "+SUM(A1)", "-2+3", "\tx", "\u{200b}=1+1", "＝1+1", "=HYPERLINK(\"a\",\"b\")"];
/// Text that is easily decoded twice, or not at all.
const AWKWARD: &str = "日本語 🙂 \"quoted\", comma\nsecond line \\u00e9 &amp; _x0041_";

/// Runs `old` and `new` of the app `qa`, with a case for each output. All of them break.
fn broken_by(outputs: &[&str]) -> Project {
    let rows = |verdict: &str| -> Vec<Value> {
        let row = |(index, output): (usize, &&str)| {
            json!({
                "case_id": format!("c{index:03}"), "input": "question",
                "output": if verdict == "PASS" { "as it was" } else { output },
                "scores": [{ "criterion": "correct", "verdict": verdict }],
            })
        };
        outputs.iter().enumerate().map(row).collect()
    };
    crate::tui::pair(rows("PASS"), rows("FAIL"))
}

/// 22 of 400 cases break and 8 are fixed: 392 passed before, and 378 do now.
fn regression() -> Project {
    let [before, after] =
        results::flipping(22, 8, 400).map(|rows| results::with(rows, json!({ "tags": ["en"] })));
    crate::tui::pair(before, after)
}

/// The text of the file that a command writes.
#[track_caller]
fn exported(project: &Project, args: &[&str], name: &str) -> String {
    project.text(&[args, &["--to", name]].concat());
    fs::read_to_string(project.path(name)).unwrap()
}

/// The header comes first.
pub fn delimited(text: &str, separator: u8) -> Vec<Vec<String>> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(separator).from_reader(text.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

/// The cells under a header.
#[track_caller]
pub fn column<T: Clone + PartialEq<str>>(rows: &[Vec<T>], name: &str) -> Vec<T> {
    let index =
        rows[0].iter().position(|header| header == name).unwrap_or_else(|| panic!("no column {name}"));
    rows[1..].iter().map(|row| row[index].clone()).collect()
}

/// Each tab by name, as calamine reads it. None may hold a formula.
pub fn workbook(path: &Path) -> indexmap::IndexMap<String, Vec<Vec<Data>>> {
    let mut book: Xlsx<_> = calamine::open_workbook(path).unwrap();
    for name in book.sheet_names() {
        assert_eq!(book.worksheet_formula(&name).unwrap().used_cells().count(), 0, "{name} has a formula");
    }
    let tabs = book.worksheets().into_iter();
    tabs.map(|(name, cells)| (name, cells.rows().map(<[Data]>::to_vec).collect())).collect()
}

/// A server on loopback that gives every request to one responder.
struct Server {
    server: MockServer,
    _runtime: tokio::runtime::Runtime,
}

impl Server {
    fn start(responder: impl Respond + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let server = runtime.block_on(async {
            let server = MockServer::builder().disable_request_recording().start().await;
            Mock::given(any()).respond_with(responder).mount(&server).await;
            server
        });
        Self { server, _runtime: runtime }
    }

    fn url(&self) -> String {
        self.server.uri()
    }
}
