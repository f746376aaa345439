//! What a change writes to the cases file.

use std::fs;

use flipside::{
    model::{GoldenCase, Name, Payload},
    workbench::golden::change::{IfPresent, Retag},
};
use serde_json::json;

use super::sheets::{awkward_case, awkward_text};
use crate::support::Project;

fn with_file(name: &str, text: &str) -> Project {
    let project = Project::new();
    project.write("flipside.toml", format!("[apps.qa]\ncases = '{name}'"));
    project.write(name, text);
    project
}

/// Each command is the words after `golden`, as a shell would take them.
#[track_caller]
fn assert_written(name: &str, before: &str, commands: &[&str], after: &str) {
    let project = with_file(name, before);
    for command in commands {
        let words = shlex::split(&format!("golden {command}")).unwrap();
        project.text(&words.iter().map(String::as_str).collect::<Vec<_>>());
    }
    assert_eq!(fs::read_to_string(project.path(name)).unwrap(), after);
}

#[test]
fn jsonl_keeps_its_order_names_and_spacing() {
    let before = r#"{"question": "Caf\u00e9?",  "id": "z", "answer": 1.50, "tags": ["y", "x"], "split": "test", "owner": "ops"}
{"question": "Gone?", "id": "m", "answer": NaN}

{"id":"a","question":"First?","answer":"no"}
"#;
    let after = r#"{"question": "Caf\u00e9?",  "id": "z", "answer": 1.50, "tags": ["y", "x", "a"], "split": "test", "owner": "ops"}

{"id":"a","question":"First?","answer":"yes", "split": "test"}
{"question": "New?", "id": "n", "answer": {"days": [1, 2]}}
"#;
    let commands = [
        "retag z --add a",
        "add --update --id a --expected yes --split heldout",
        "retire m",
        r#"add --id n --input New? --expected '{"days":[1,2]}'"#,
    ];
    assert_written("set.jsonl", before, &commands, after);
}

#[test]
fn indented_json_keeps_its_wrapper_and_its_indentation() {
    let record = |id: &str, rest: &str| {
        format!("    {{\n      \"id\": \"{id}\",\n      \"input\": \"{id}?\"{rest}\n    }}")
    };
    let document = |records: &[String]| {
        format!("{{\n  \"name\": \"Ours\",\n  \"cases\": [\n{}\n  ]\n}}\n", records.join(",\n"))
    };
    let tags = ",\n      \"tags\": [\n        \"x\",\n        \"y\"\n      ]";
    assert_written(
        "set.json",
        &document(&[record("b", ""), record("a", "")]),
        &["retire b", "retag a --add x,y", "add --id c --input c?"],
        &document(&[record("a", tags), record("c", "")]),
    );
}

#[test]
fn csv_keeps_its_separator_quotes_and_line_ends() {
    let before = "\u{feff}Our cases\r\nID;Question;Gold;Tags;Owner\r\n2;\"Two\nlines\";007;b|a;\"ops\"\r\n1;Sum?;3;;\r\n3;Old?;;;";
    let after = "\u{feff}Our cases\r\nID;Question;Gold;Tags;Owner\r\n2;\"Two\nlines\";007;b|a|c;\"ops\"\r\n1;Sum?;'=1+2;;\r\n4;\"A; \"\"B\"\"\";;;";
    let commands = [
        "retag 2 --add c",
        "add --update --id 1 --expected =1+2",
        "retire 3",
        r#"add --id 4 --input 'A; "B"'"#,
    ];
    assert_written("set.csv", before, &commands, after);
    let held_out = "id\tinput\tsplit\na\tA?\theldout\nb\tB?\t\n";
    assert_written("set.tsv", "id\tinput\na\tA?\nb\tB?\n", &["retag a --split heldout"], held_out);
}

#[test]
fn an_id_that_came_from_the_content_outlasts_an_edit() {
    let project = with_file("set.csv", "input,expected\nWho?,Ann\nWho?,Bob\nWhy?,So\n");
    let workbench = project.workbench();
    let cases = workbench.golden_set("qa", None).unwrap().cases;
    let of = |expected| {
        cases.iter().find(|case| case.expected == Some(Payload::Text(String::from(expected)))).unwrap()
    };
    let edited = GoldenCase { input: Some(Payload::Text("How?".into())), ..of("So").clone() };
    workbench.edit_golden_case("qa", of("So"), edited).unwrap();
    workbench.retire_golden_cases("qa", &[of("Ann").case_id], "").unwrap();
    let after =
        format!("input,expected,case_id\nWho?,Bob,{}\nHow?,So,{}\n", of("Bob").case_id, of("So").case_id);
    assert_eq!(fs::read_to_string(project.path("set.csv")).unwrap(), after);
}

#[test]
fn another_apps_cases_stay_in_a_shared_file() {
    let before = "app,id,input\nqa,a,A?\nchat,a,Hi\nqa,b,B?\n";
    let after = "app,id,input\nchat,a,Hi\nqa,b,B?\nqa,c,C?\n";
    let project = with_file("set.csv", before);
    assert!(project.error(&["golden", "list"]).contains("line 3: column app: no app named \"chat\""));
    project.write("flipside.toml", "apps.qa.cases = 'set.csv'\napps.chat.cases = './set.csv'");
    project.text(&["golden", "retire", "a", "--app", "qa"]);
    project.text(&["golden", "add", "--id", "c", "--input", "C?", "--app", "qa"]);
    assert_eq!(fs::read_to_string(project.path("set.csv")).unwrap(), after);
}

#[test]
fn a_workbook_is_read_and_never_rewritten() {
    let project = with_file("set.jsonl", &json!({ "id": "a", "input": "A?" }).to_string());
    for name in ["set.xlsx", "set.parquet"] {
        project.text(&["golden", "list", "--to", name]);
        project.write("flipside.toml", format!("[apps.qa]\ncases = '{name}'"));
        let before = fs::read(project.path(name)).unwrap();
        assert!(
            project.error(&["golden", "retag", "a", "--add", "x"]).contains("only JSONL, JSON, CSV and TSV")
        );
        assert_eq!(fs::read(project.path(name)).unwrap(), before);
    }
}

#[test]
fn random_changes_are_all_written_and_touch_no_other_record() {
    let files = [
        ("set.jsonl", "{ \"id\" :\"kept\", \"input\":\"\\u0041\" }"),
        ("set.json", "[\n\t{\n\t\t\"id\": \"kept\",\n\t\t\"input\": \"\\u0041\"\n\t}\n]"),
        ("set.csv", "id,input\r\n\"kept\",\"A\"\r\n"),
        ("set.tsv", "id\tinput\nkept\t\"A\""),
    ];
    for (seed, (name, text)) in (0..).zip(files) {
        let (project, mut random) = (with_file(name, text), fastrand::Rng::with_seed(seed));
        let workbench = project.workbench();
        let cases: Vec<_> = (0..60).map(|number| awkward_case(&mut random, number)).collect();
        workbench.add_golden_cases("qa", cases.clone(), IfPresent::Keep, "").unwrap();
        for case in &cases[..6] {
            let known = workbench.golden_set("qa", None).unwrap().case(&case.case_id).unwrap().clone();
            let edited = GoldenCase { case_id: known.case_id, ..awkward_case(&mut random, 99) };
            assert_eq!(workbench.edit_golden_case("qa", &known, edited).unwrap().changed, [case.case_id]);
        }
        let tag = Name::from(&format!("t{}t", awkward_text(&mut random)));
        let retag = Retag { add: vec![tag], ..Retag::default() };
        workbench.retag_golden_cases("qa", &[cases[7].case_id], &retag).unwrap();
        workbench.retire_golden_cases("qa", &[cases[8].case_id], "").unwrap();

        let set = workbench.golden_set("qa", None).unwrap();
        assert!(set.cases.len() == 60 && set.case(&cases[7].case_id).unwrap().tags.contains(&tag));
        for case in &cases[9..] {
            let read = set.case(&case.case_id).unwrap();
            assert_eq!((&read.tags, &read.checks, read.split), (&case.tags, &case.checks, case.split));
            assert!(!name.contains("json") || read == case, "{read:?} is not {case:?}");
        }
        let kept = text.trim_end_matches(['\n', '\r', ']']).split_inclusive('\n').next_back().unwrap();
        assert!(fs::read_to_string(project.path(name)).unwrap().contains(kept));
    }
}
