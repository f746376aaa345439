//! A golden set that leaves as a sheet and comes back.

use std::fs;

use fastrand::Rng;
use flipside::model::{Check, CheckKind, GoldenCase, Name, Payload, Split};
use serde_json::{Value, json};

use super::{case, import_cases, listed};
use crate::support::{Project, assert_has};

/// What sheets and their readers take for something else.
#[rustfmt::skip]
const AWKWARD: [&str; 40] = [
    "", " ", "5", "007", "1.50", "1e3", "-3", "true", "null", "None", "n/a", "NaN", "=1+2", "+", "@a", "'", "'=", ",",
    ";", "|", "\"", "\t", "\n", "\r", "\r\n", "\u{1}", "\u{1b}[0m", "\u{202e}", "\u{feff}", "\u{fffe}", "[1, 2]", "['a']",
    "{\"a\": 1}", "[", "_x000D_", "2026-03-04", "é", "🙂", "Total", "word",
];

pub fn awkward_text(random: &mut Rng) -> String {
    (0..random.usize(1..4)).map(|_| AWKWARD[random.usize(..AWKWARD.len())]).collect()
}

fn awkward_value(random: &mut Rng) -> Option<Payload> {
    let json = ["5", "1.50", "12345678901234567890123", "true", "[]", "{}", r#"{"b":[1,null],"a":"x, y"}"#];
    match random.usize(..5) {
        0 => None,
        1 => Some(Payload::Json(json[random.usize(..json.len())].into())),
        _ => Some(Payload::Text(awkward_text(random))),
    }
}

pub fn awkward_case(random: &mut Rng, number: usize) -> GoldenCase {
    let mut tags: Vec<Name> = (0..random.usize(..3)).map(|_| awkward_text(random).trim().into()).collect();
    tags.retain(|tag| !tag.is_empty());
    tags.sort();
    tags.dedup();
    let contains = CheckKind::Contains { value: Some(awkward_text(random).into()), ignore_case: false };
    let metadata = json!({ "input": awkward_text(random), "note": 5, "owner": awkward_text(random) });
    GoldenCase {
        case_id: Name::from(&format!("{}{number}", awkward_text(random).trim())),
        input: Some(Payload::Text(format!("{}{number}{}", awkward_text(random), awkward_text(random)))),
        expected: awkward_value(random),
        context: awkward_value(random),
        checks: Vec::from_iter(random.bool().then(|| Check { hard: true, ..contains.into() })),
        tags,
        split: if random.bool() { Split::Tune } else { Split::Heldout },
        metadata: Payload::from_value(metadata).filter(|_| random.bool()),
        ..GoldenCase::default()
    }
}

#[test]
fn a_set_that_comes_back_untouched_changes_nothing() {
    let (project, mut random) = (Project::new(), Rng::with_seed(1));
    let mut cases: Vec<_> = (0..1000).map(|number| awkward_case(&mut random, 1000 + number)).collect();
    let long = "long\u{1}\r\n".repeat(6000);
    cases[0].expected = Some(Payload::Text(long.clone()));
    cases[1].context = Payload::from_value(json!([long]));
    cases[2].metadata = Payload::from_value(json!({ "source_text": long }));
    cases[3].checks = vec![CheckKind::Exact { value: Some(long.into()), ignore_case: false }.into()];
    project.workbench().add_golden_version("qa", cases, "").unwrap();
    for file in ["set.csv", "set.tsv", "set.xlsx", "set.json", "set.parquet"] {
        project.text(&["golden", "list", "--to", file]);
        let imported = project.json(&["import", "--kind", "cases", file, "--replace"]);
        assert_eq!(imported["golden"][0]["is_new"], false, "{file}: {}", project.json(&["golden", "diff"]));
    }
}

#[test]
fn a_partial_sheet_changes_only_its_own_cells() {
    let project = Project::new();
    let fields = |n| json!({ "expected": 5, "context": 7, "tags": [if n < 2 { "a, b" } else { "c" }], "owner": "ops" });
    import_cases(&project, (0..20).map(|n| case(n, fields(n))));
    project.text(&["golden", "list", "--tag", "a, b", "--to", "part.csv"]);
    let sheet = fs::read_to_string(project.path("part.csv")).unwrap();
    project.write("part.csv", sheet.replace("c001,5,7", "c001,6,"));
    let said = project.text(&["import", "--kind", "cases", "part.csv"]);
    assert!(said.contains("kept (18)"), "{said}");
    let edit = json!({ "case_id": "c001", "fields": ["expected", "context"], "after": { "expected": 6, "context": null } });
    assert_has(&project.json(&["golden", "diff"])["cases"], json!([edit]));

    project.write("columns.csv", "case_id,split,reviewer\nc002,heldout,Kim\n");
    project.text(&["import", "--kind", "cases", "columns.csv"]);
    let after =
        json!({ "expected": 5, "split": "heldout", "metadata": { "owner": "ops", "reviewer": "Kim" } });
    assert_has(
        &project.json(&["golden", "diff"])["cases"],
        json!([{ "fields": ["split", "metadata"], "after": after }]),
    );

    project.text(&["golden", "list", "--tag", "a, b", "--to", "part.json"]);
    assert_has(
        &project.json(&["import", "--kind", "cases", "part.json"])["golden"],
        json!([{ "is_new": false }]),
    );
    project.text(&["import", "--kind", "cases", "part.json", "--replace"]);
    assert_eq!(listed(&project, &[]), ["c000", "c001"]);
}

#[test]
fn an_old_sheet_undoes_no_later_edit_or_retirement() {
    let project = Project::new();
    import_cases(&project, (0..4).map(|n| case(n, json!({ "expected": "old" }))));
    project.text(&["golden", "list", "--to", "sheet.csv"]);
    import_cases(
        &project,
        (0..3).map(|n| case(n, json!({ "expected": if n == 0 { "newer" } else { "old" } }))),
    );

    let sheet = fs::read_to_string(project.path("sheet.csv")).unwrap();
    project.write("sheet.csv", sheet.replace("c001,old", "c001,edited"));
    let said = project.run(&["import", "--kind", "cases", "sheet.csv"]).stderr;
    assert!(said.contains("Changed or retired since the export: c000"), "{said}");
    let cases = [("c000", "newer"), ("c001", "edited"), ("c002", "old")];
    let cases = cases.map(|(id, expected)| json!({ "case_id": id, "expected": expected }));
    assert_has(&project.json(&["golden", "list"]), json!(cases));
    assert_eq!(listed(&project, &[]), ["c000", "c001", "c002"]);
}

#[test]
fn an_old_sheet_undoes_no_edit_by_hand_of_the_cases_file() {
    let project = Project::new();
    project.write("flipside.toml", "[apps.qa]\ncases = 'set.csv'");
    project.write("set.csv", "case_id,input,expected\na,One?,old\nb,Two?,old\n");
    project.text(&["golden", "list", "--to", "sheet.csv"]);
    let file = project.write("set.csv", "case_id,input,expected\na,One?,newer\nb,Two?,old\n");
    let sheet = fs::read_to_string(project.path("sheet.csv")).unwrap().replace("Two?,old", "Two?,edited");

    project.write("sheet.csv", sheet.replace("version set-", "version set-0"));
    let refused = project.run(&["import", "--kind", "cases", "sheet.csv"]);
    assert!(refused.code == 2 && refused.stderr.contains("lacks that version"), "{}", refused.stderr);

    project.write("sheet.csv", sheet);
    project.text(&["import", "--kind", "cases", "sheet.csv"]);
    assert_eq!(fs::read_to_string(file).unwrap(), "case_id,input,expected\na,One?,newer\nb,Two?,edited\n");
}

#[test]
fn a_sheet_edits_the_cases_file_in_one_value() {
    let project = Project::new();
    project.write("flipside.toml", "[apps.qa]\ncases = 'set.jsonl'");
    let rows = |last: Value| {
        [json!({ "input": "One?", "expected": 1.5 }), json!({ "input": "Two?", "expected": last })]
    };
    let file = project.write_jsonl("set.jsonl", rows(json!(2)));
    project.text(&["golden", "list", "--to", "set.csv"]);
    project
        .write("set.csv", fs::read_to_string(project.path("set.csv")).unwrap().replace("Two?,2", "Two?,3"));
    project.text(&["import", "--kind", "cases", "set.csv"]);
    assert_eq!(
        fs::read(file).unwrap(),
        fs::read(project.write_jsonl("wanted.jsonl", rows(json!(3)))).unwrap()
    );
}
