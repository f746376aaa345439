//! Nothing of a purged trace is left in any byte that Flipside wrote.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use super::{Team, column, decoded, on_the_remote};
use crate::support::{Project, assert_has, wait_until};

const APP: &str = r#"
import json, sys
print(json.dumps({"output": "re " + json.load(sys.stdin)["input"]}))
"#;

fn case(id: &str, input: &str) -> Value {
    json!({ "case_id": id, "input": input, "expected": format!("not {input}"), "tags": [format!("{id}-tag")] })
}

/// A trace that was scored and labelled, became a case, and was run twice.
fn project() -> Project {
    let project = Project::new();
    project.write("app.py", APP);
    project.write("flipside.toml", "[apps.qa]\ntarget = { command = [\"python3\", \"app.py\"] }\n");
    let trace = |id: &str| {
        json!({
            "trace_id": format!("{id}-trace"), "app": "qa", "input": format!("{id}-input"), "output": format!("{id}-output"),
            "tags": [format!("{id}-tag")], "sample_reason": "random", "verdict": "FAIL", "scored_at": "2026-03-05",
        })
    };
    project.write_jsonl("rows.jsonl", ["hush", "open"].map(trace));
    for kind in ["traces", "online"] {
        project.text(&["import", "rows.jsonl", "--kind", kind]);
    }
    project.text(&["label", "hush-trace", "FAIL", "--labeller", "someone", "--note", "hush-note"]);
    let mut made = case("hush-case", "hush-input");
    made["target_id"] = "hush-trace".into();
    project.write_jsonl("rows.jsonl", [case("open-case", "open-input"), made]);
    project.text(&["import", "rows.jsonl", "--kind", "cases", "--app", "qa"]);
    fs::remove_file(project.path("rows.jsonl")).unwrap();
    for _ in 0..2 {
        let run = project.json(&["run"]);
        let target = format!("{}:hush-case", run["run_id"].as_str().unwrap());
        project.text(&["label", &target, "FAIL", "--labeller", "someone", "--note", "hush-note"]);
    }
    project
}

#[test]
fn a_purged_trace_leaves_no_value_tag_or_id_in_any_workspace_or_on_the_remote() {
    let (team, purger) = (Team::in_a_folder(), project());
    team.sync(&purger);
    let other = team.newcomer();
    for parcel in team.folder.files("shared") {
        fs::copy(&parcel, format!("{}#1", parcel.display())).unwrap();
    }
    for machine in [&purger, &other] {
        for folder in ["damaged", "staging", "cache/0"] {
            machine.write(&format!(".flipside/{folder}/left"), "hush-input");
        }
    }
    for word in ["hush-trace", "hush-case", "hush-tag", "hush-note", "not hush-input", "re hush-input"] {
        assert!(on_the_remote(&team).contains(word), "{word}");
    }

    let removed = purger.json(&["purge", "--trace", "hush-trace", "--yes"]);
    assert_has(&removed, json!({ "texts": 2, "cases": [["qa", "hush-case"]], "damaged_files": 1 }));
    team.sync_in_turn([&purger, &other]);
    for bytes in [decoded(purger.files("")), decoded(other.files("")), on_the_remote(&team)] {
        assert!(bytes.contains("re open-input") && bytes.contains("open-tag"));
        assert_eq!(bytes.find("hush").map(|at| bytes[at..].chars().take(60).collect::<String>()), None);
    }
    assert_has(&other.json(&["gate", "latest"]), json!({ "vs_baseline": { "paired": 2 } }));
    assert_has(&purger.json(&["purge", "--trace", "hush-trace", "--yes"]), json!({ "removed": false }));
    assert_eq!(purger.json(&["doctor"])["findings"], json!([]));
}

#[test]
fn a_purged_result_keeps_no_hash_of_a_decimal() {
    let project = Project::new();
    let row =
        json!({ "case_id": "c", "trace_id": "t", "input": "Balance?", "expected": "812.50", "passed": true });
    project.write_jsonl("run.jsonl", [row]);
    project.text(&["import", "run.jsonl"]);
    let hashes = "SELECT count(input_hash) + count(expected_hash) + count(spelling_hash) AS n FROM results";
    assert_eq!(project.json(&["sql", hashes]), json!([{ "n": 3 }]));
    project.text(&["purge", "--trace", "t", "--yes"]);
    assert_eq!(project.json(&["sql", hashes]), json!([{ "n": 0 }]));
}

#[test]
fn a_later_case_under_a_purged_cases_id_stays() {
    let (team, purger, late) = (Team::new(), project(), Project::new());
    purger.text(&["purge", "--trace", "hush-trace", "--yes"]);
    team.sync(&purger);
    late.write_jsonl("cases.jsonl", [case("hush-case", "another question")]);
    late.text(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);
    team.sync(&late);
    assert!(column(&late, "SELECT input FROM stored_golden_cases").contains(&"another question".into()));
}

#[test]
fn a_purged_case_leaves_the_repositorys_golden_file_and_an_old_branch_does_not_bring_it_back() {
    let project = Project::new();
    project.write("app.py", APP);
    let settings = "[apps.qa]\ntarget = { command = [\"python3\", \"app.py\"] }\ncases = \"golden.jsonl\"\n";
    project.write("flipside.toml", settings);
    let (kept, mut made) = (case("open-case", "open-input"), case("hush-case", "hush-input"));
    made["target_id"] = "hush-trace".into();
    let file = project.write_jsonl("golden.jsonl", [kept.clone(), made]);
    let old_branch = fs::read(&file).unwrap();
    assert_eq!(project.json(&["run"])["cases"], 2);

    assert!(project.error(&["purge", "--trace", "hush-trace"]).contains("golden.jsonl"));
    assert_eq!(fs::read(&file).unwrap(), old_branch);
    project.text(&["purge", "--trace", "hush-trace", "--yes"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{kept}\n"));
    assert!(!decoded(project.files("")).contains("hush"));

    fs::write(&file, old_branch).unwrap();
    assert_eq!(project.json(&["run"])["cases"], 1);
    assert!(!decoded(project.files(".flipside")).contains("hush"));
}

#[test]
fn a_purged_trace_leaves_the_journal_of_a_run_that_was_killed() {
    let project = project();
    let never_answers_one = r#"
import json, os, sys, time
text = json.load(sys.stdin)["input"]
while text == "open-input" and os.path.exists("hold"):
    time.sleep(0.05)
print(json.dumps({"output": "late " + text}))
"#;
    project.write("app.py", never_answers_one);
    let hold = project.write("hold", "");
    let mut run = project.command(&["run"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let has_answer = |file| fs::read_to_string(file).is_ok_and(|text| text.contains("late hush-input"));
    wait_until("one answer is in the journal", || {
        project.files(".flipside/journal").into_iter().any(has_answer)
    });
    assert!(project.error(&["purge", "--trace", "hush-trace", "--yes"]).contains("running"));
    run.kill().and_then(|()| run.wait()).unwrap();
    fs::remove_file(hold).unwrap();

    assert_has(&project.json(&["purge", "--trace", "hush-trace", "--yes"]), json!({ "texts": 3 }));
    assert!(!decoded(project.files("")).contains("hush"));
}

#[test]
fn a_trace_whose_id_is_an_address_is_purged_by_that_address() {
    let (team, project) = (Team::new(), Project::new());
    let trace = json!({ "trace_id": "ada@example.com", "app": "qa", "input": "hush", "output": "hush" });
    project.write_jsonl("rows.jsonl", [trace]);
    project.text(&["import", "rows.jsonl", "--kind", "traces"]);
    team.sync(&project);
    let purge = ["purge", "--trace", "ada@example.com", "--yes"];
    let job = Project::new();
    assert!(job.error(&purge).contains("Sync first"));
    team.sync(&job);
    assert_has(&job.json(&purge), json!({ "rows": { "traces": 1 } }));
    team.sync_in_turn([&job, &project]);
    assert!(!decoded(project.files(".flipside")).contains("hush"));
}
