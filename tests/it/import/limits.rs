//! Large input opens, and input past a limit is refused within a cap on memory and time.

use std::process::Command;

use serde_json::json;

use super::{assert_refused, attempts, forms::zstd, lines, read};
use crate::support::{Output, Project};

const MB: usize = 1 << 20;

#[test]
fn an_output_of_50_mb_on_one_line_is_read_whole() {
    let normal = lines((0..10).map(|id| json!({ "id": id, "output": "short", "verdict": "PASS" })));
    let output = "x".repeat(50 * MB);
    let reading =
        read(format!("{normal}{{\"id\": \"large\", \"output\": \"{output}\", \"verdict\": \"FAIL\"}}"));
    let attempts = attempts(&reading);
    assert_eq!(attempts.len(), 11);
    assert!(attempts[10].1.output.as_ref().unwrap().as_str() == output);
}

#[test]
fn evidence_of_10_000_items_is_kept() {
    let evidence = json!((0..10_000).collect::<Vec<_>>());
    let scores = json!([{ "criterion": "cited", "verdict": "FAIL", "evidence": evidence }]);
    let reading = read(lines([json!({ "id": "a", "scores": scores })]));
    assert_eq!(attempts(&reading)[0].1.scores[0].evidence, Some(evidence.to_string()));
}

#[test]
fn nesting_columns_and_names_have_limits() {
    let nested = |depth| {
        format!("{{\"id\": 1, \"passed\": 1, \"output\": {}1{}}}", "[".repeat(depth), "]".repeat(depth))
    };
    assert_eq!(read(nested(100)).rows, 1);
    assert_refused(nested(101), &[], &["line 1", "limit of 100 levels"]);
    assert_refused("[".repeat(MB), &[], &["limit of 100 levels"]);
    assert_refused(format!("<testsuite>{}", "<a>".repeat(200)), &[], &["limit of 100 levels"]);
    assert_refused(
        format!("id,verdict\n{}x\n", ",".repeat(20_000)),
        &[],
        &["line 2", "limit of 16384 columns"],
    );
    assert_refused(
        format!("id,verdict\n{},PASS\n", "x".repeat(5000)),
        &[],
        &["line 2", "limit of 4096 bytes"],
    );
}

/// The error for a small file that unpacks to `start` and then 64 GB of `filler`.
fn refusal_under_a_cap(start: &str, filler: &str) -> String {
    let project = Project::new();
    project.write(
        "bomb",
        [zstd(start.as_bytes()), zstd(filler.repeat(8 * MB).as_bytes()).repeat(8192)].concat(),
    );
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        "ulimit -d 3000000 2>/dev/null; ulimit -t 60 && exec \"$0\" report bomb",
        env!("CARGO_BIN_EXE_flipside"),
    ]);
    let output = Output::from(shell.current_dir(project.path("")).output().unwrap());
    assert_eq!(output.code, 2, "{}", output.stderr);
    output.stderr
}

#[test]
fn an_endless_record_is_refused() {
    let message =
        refusal_under_a_cap("{\"id\": \"a\", \"verdict\": \"PASS\"}\n{\"id\": \"b\", \"output\": \"", "x");
    assert!(message.contains("line 2") && message.contains("limit of 256 MB"), "{message}");
}

#[test]
fn a_file_that_unpacks_without_end_is_refused() {
    let message = refusal_under_a_cap("PAR1", "x");
    assert!(message.contains("limit of 512 MB and 200 times"), "{message}");
}
