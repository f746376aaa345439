//! Result rows written in shorthand.

use serde_json::{Value, json};

/// A row of `case_id` from one letter: `P` passes, `F` fails, `E` is an app error, `S` a scorer
/// error, and `U` is unscored.
pub fn attempt(case_id: &str, letter: char) -> Value {
    let scored = |verdict| json!({ "output": format!("answer {letter}"), "scores": [{ "criterion": "correct", "verdict": verdict }] });
    let outcome = match letter {
        'P' => scored("PASS"),
        'F' => scored("FAIL"),
        'S' => scored("ERROR"),
        'E' => json!({ "error": "timed out" }),
        _ => json!({ "output": "unjudged" }),
    };
    merged(json!({ "case_id": case_id, "input": format!("question {case_id}") }), &outcome)
}

/// Cases `c000`, `c001` and so on, a letter each.
pub fn cases(letters: &str) -> Vec<Value> {
    letters.chars().enumerate().map(|(index, letter)| attempt(&format!("c{index:03}"), letter)).collect()
}

/// A word for each case, and a letter for each of its repeats.
pub fn repeated(words: &str) -> Vec<Value> {
    let of_case = |(index, word): (usize, &str)| {
        let attempts = word.chars().map(|letter| attempt(&format!("c{index:03}"), letter)).enumerate();
        attempts.map(|(repeat, row)| merged(row, &json!({ "repeat": repeat }))).collect::<Vec<_>>()
    };
    words.split(' ').enumerate().flat_map(of_case).collect()
}

/// A baseline and a candidate of `total` cases, all passing but for the flips.
pub fn flipping(broken: usize, fixed: usize, total: usize) -> [Vec<Value>; 2] {
    let rest = "P".repeat(total - broken - fixed);
    [["P", "F"], ["F", "P"]]
        .map(|[first, second]| cases(&(first.repeat(broken) + &second.repeat(fixed) + &rest)))
}

/// The same fields on every row.
pub fn with(rows: Vec<Value>, fields: Value) -> Vec<Value> {
    rows.into_iter().map(|row| merged(row, &fields)).collect()
}

/// A run of the app `qa`, on the given day of March 2026.
pub fn run(run_id: &str, day: u32, rows: Vec<Value>) -> Vec<Value> {
    with(rows, json!({ "run_id": run_id, "app": "qa", "created_at": format!("2026-03-{day:02}T09:00:00Z") }))
}

pub fn merged(mut row: Value, fields: &Value) -> Value {
    row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    row
}
