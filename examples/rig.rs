//! A rig in Rust: `cargo run --example rig`. The pipeline is a stand-in that reads amounts from text.

use std::path::Path;

use flipside::{
    Error, Progress, Result,
    config::Config,
    model::{GoldenCase, Payload, Verdict},
    present,
    runner::{
        Rig,
        protocol::{Request, Response},
        scoring::{Graded, Subject},
    },
    workbench::{
        Workbench,
        running::{Ran, RunRequest},
    },
};

struct Totals;

impl Rig for Totals {
    type Output = u32;

    async fn run(&self, request: Request<'_>) -> Result<u32> {
        let invoice = request.input.ok_or_else(|| Error::new("the case has no input"))?;
        Ok(invoice.as_str().split_whitespace().filter_map(|word| word.parse::<u32>().ok()).sum())
    }

    fn convert(&self, total: u32) -> Result<Response> {
        Ok(Response::text(total.to_string()))
    }

    fn score(&self, subject: Subject<'_>) -> Vec<Graded> {
        vec![Graded::new("total", Verdict::of(subject.response.output == subject.case.expected))]
    }
}

pub fn evaluate(workspace: &Path) -> Result<Ran> {
    let workbench = Workbench::new(workspace.into(), Config::default());
    let case = |id: &str, input: &str, expected: &str| GoldenCase {
        case_id: id.into(),
        input: Some(Payload::Text(input.into())),
        expected: Some(Payload::Text(expected.into())),
        ..GoldenCase::default()
    };
    let cases =
        vec![case("plain", "parts 40 labour 60", "100"), case("in-words", "parts 40 labour sixty", "100")];
    workbench.add_golden_version("invoices", cases, "Two invoices")?;
    let plan = workbench.plan_run_with(Totals, &RunRequest::default())?;
    workbench.run(plan, &Progress::default())
}

pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let workspace = tempfile::tempdir()?;
    let gate = evaluate(workspace.path())?.comparison.gate;
    println!("{} passed", present::numbers::rate(gate.totals.rate()));
    Ok(())
}
