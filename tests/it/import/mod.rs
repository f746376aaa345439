//! Reading result files.

mod bad_files;
mod corpus;
mod folders;
mod forms;
mod identity;
mod limits;
mod peers;
mod picker;
mod properties;
mod shapes;
mod sheets;

use flipside::{
    Progress, Result,
    import::{self, Keep, ReadOptions, Reading},
    model::{Attempt, AttemptText},
};
use serde_json::Value;

use crate::support::Project;

fn read_with(content: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Reading> {
    let project = Project::new();
    import::read(&project.write("results", content), options, Keep::Text, &Progress::default())
}

#[track_caller]
fn read(content: impl AsRef<[u8]>) -> Reading {
    read_with(content, &ReadOptions::default()).unwrap()
}

/// The first run's attempts in order of id, each with its text.
fn attempts(reading: &Reading) -> Vec<(Attempt, AttemptText)> {
    let mut attempts = reading.runs[0].attempts.clone();
    attempts.sort_by_key(|attempt| (attempt.case_id, attempt.repeat));
    let with_text = |attempt: Attempt| {
        let text = reading.texts.text(attempt.row).unwrap();
        (Attempt { row: 0, ..attempt }, text)
    };
    attempts.into_iter().map(with_text).collect()
}

/// `flipside report` on a file with this content.
#[track_caller]
fn report(content: impl AsRef<[u8]>, flags: &[&str]) -> Value {
    let project = Project::new();
    project.write("results", content);
    project.json(&[&["report", "results"], flags].concat())
}

/// Importing the content fails with each of `words` in the message, and stores nothing.
#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, flags: &[&str], words: &[&str]) {
    let project = Project::new();
    project.write("results.dat", content);
    let message = project.error(&[&["import", "results.dat"], flags].concat());
    for word in words.iter().chain(&["results.dat"]) {
        assert!(message.contains(word), "{word:?} is not in: {message}");
    }
    assert_eq!(project.json(&["runs"]), serde_json::json!([]));
}

/// The entry of a report's `criteria` or `measures` for one criterion.
#[track_caller]
fn named<'a>(list: &'a Value, criterion: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry["criterion"] == criterion);
    found.unwrap_or_else(|| panic!("{criterion} is not in {list}"))
}

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}
