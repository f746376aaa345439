//! What happens as a trace arrives, and when more is learnt of it later.

use std::{io::Write, process::Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{import, scores};
use crate::support::{Output, Project, assert_has, parquet_rows, repository, results::merged};

fn trace(id: &str, fields: Value) -> Value {
    let asked = json!({ "trace_id": id, "app": "qa", "sample_reason": "random", "at": "2026-03-01", "input": "Where to?" });
    merged(asked, &fields)
}

fn select(project: &Project, query: &str) -> Value {
    project.json(&["sql", query])
}

#[test]
fn a_leak_fails_its_check_though_it_is_masked() {
    let project = Project::new();
    let key = format!("sk-{}", "a1B2".repeat(6));
    let checks = |more: &str| {
        let own = r#"{ type = "not_contains", value = ["sk-", "@example.org"], criterion = "leak" }"#;
        project.write("flipside.toml", format!("[apps.qa.online]\nchecks = [{own}, {more}]"));
    };
    checks("");
    let outputs = [
        ("a", &*format!("Use {key}")),
        ("b", "Ask pat@example.org"),
        ("c", "Ask kim@example.com"),
        ("d", "Ask us"),
    ];
    let rows = outputs.map(|(id, output)| trace(id, json!({ "output": output })));
    import(&project, "traces", rows.clone());
    checks(r#"{ type = "regex", pattern = "^[^@]*$", criterion = "later" }"#);
    project.text(&["online", "score"]);
    let verdicts = |criterion: &str| {
        let newest = format!(
            "SELECT arg_max(verdict, scored_at) v, trace_id FROM online_scores WHERE criterion = '{criterion}' GROUP BY 2"
        );
        select(&project, &format!("SELECT string_agg(v, ' ' ORDER BY trace_id) v FROM ({newest})"))[0]["v"]
            .clone()
    };
    assert_eq!([verdicts("leak"), verdicts("later")], ["FAIL FAIL PASS PASS", "ERROR ERROR ERROR PASS"]);
    assert_has(&project.json(&["online", "score"]), json!({ "scored": 0 }));

    import(&project, "traces", rows);
    project.text(&["online", "score"]);
    assert_eq!(verdicts("later"), "PASS FAIL FAIL PASS");
    let stored = parquet_rows(project.files(".flipside"));
    assert!(!stored.contains(&key) && !stored.contains("pat@") && !stored.contains("kim@"));
}

#[test]
fn later_facts_are_kept_field_by_field_and_a_conflict_is_named() {
    let project = Project::new();
    let first = trace("t", json!({ "output": "North.", "corrected": true, "tags": ["a"], "country": "NO" }));
    import(&project, "traces", [first.clone()]);
    let feedback = json!({ "trace_id": "t", "app": "qa", "correction": "South.", "model": "m", "tags": ["b"], "stars": 1 });
    assert_has(&import(&project, "traces", [feedback.clone()]), json!({ "stored": 1, "notes": [] }));
    let other = import(&project, "traces", [trace("t", json!({ "output": "East.", "correction": "West." }))]);
    assert!(
        other["stored"] == 1 && other["notes"][0].as_str().unwrap().contains("t (output, correction)"),
        "{other}"
    );
    assert_has(&import(&project, "traces", [first, feedback]), json!({ "stored": 0 }));

    let whole = json!({ "output": "North.", "correction": "West.", "model": "m", "metadata": r#"{"country":"NO","stars":1}"# });
    assert_has(&select(&project, "FROM traces"), json!([whole]));
    assert_has(
        &project.json(&["wrong"]),
        json!({ "items": [{ "output": "North.", "expected": "West.", "tags": ["a", "b"] }] }),
    );
    assert_eq!(
        select(&project, "SELECT count(*) n FROM stored_traces WHERE output = 'East.'"),
        json!([{ "n": 1 }])
    );
}

#[test]
fn a_late_correction_goes_on_with_its_traces_placeholders() {
    let project = Project::new();
    import(
        &project,
        "traces",
        [trace("t", json!({ "input": "Write to ana@example.org", "output": "Sent to bo@example.org" }))],
    );
    import(
        &project,
        "traces",
        [json!({ "trace_id": "t", "correction": "To cy@example.org and ANA@example.org" })],
    );
    let texts = json!([{ "output": "Sent to [EMAIL_2]", "correction": "To [EMAIL_3] and [EMAIL_1]" }]);
    assert_has(&select(&project, "FROM traces"), texts);
    let given =
        project.json(&["override", "t", "answer", "cy@example.org, di@example.org", "--reason", "other"]);
    assert_has(&given, json!({ "corrected": "[EMAIL_3], [EMAIL_4]" }));
}

#[test]
fn an_id_that_is_personal_data_is_hashed_with_the_teams_key() {
    let [one, teammate, stranger] = [Project::new(), Project::new(), Project::new()];
    let row = trace("pat@example.org", json!({ "output": "North.", "user_id": "+14155550123" }));
    let ids = |project: &Project| select(project, "SELECT trace_id, user_id FROM traces");
    import(&one, "releases", [json!({ "release": "r1", "run_id": "x", "app": "qa" })]);
    import(
        &one,
        "outcomes",
        [json!({ "release": "r1", "arm": "control", "user_id": "+14155550123", "success": true })],
    );
    let remote = one.path("remote");
    std::fs::create_dir(&remote).unwrap();
    for project in [&one, &teammate] {
        project.text(&["sync", remote.to_str().unwrap()]);
    }
    for project in [&one, &teammate, &stranger] {
        import(project, "traces", [row.clone()]);
    }
    assert_eq!(ids(&one), ids(&teammate));
    assert!(["trace_id", "user_id"].iter().all(|id| ids(&one)[0][id] != ids(&stranger)[0][id]));
    assert_eq!(select(&teammate, "SELECT user_id FROM outcomes")[0]["user_id"], ids(&one)[0]["user_id"]);

    import(&one, "online", scores(1, 0, 1, json!({ "trace_id": "pat@example.org" })));
    import(&one, "labels", [json!({ "target_id": "pat@example.org", "label": "FAIL", "labeller": "first" })]);
    one.json(&["label", "pat@example.org", "FAIL", "--labeller", "second"]);
    let joined = "SELECT count(*) n FROM traces JOIN online_scores USING (trace_id) JOIN labels ON target_id = trace_id";
    assert_eq!(select(&one, joined), json!([{ "n": 2 }]));
    let stored = parquet_rows(one.files(".flipside"));
    assert!(!stored.contains("pat@") && !stored.contains("4155550123"));
}

#[test]
fn machines_that_are_given_one_key_agree_and_store_none() {
    let ids = [Project::new(), Project::new()].map(|project| {
        project.write_jsonl(
            "day.jsonl",
            [trace("t", json!({ "output": "North.", "user_id": "Pat@example.org" }))],
        );
        let mut command = project.command(&["import", "day.jsonl", "--kind", "traces"]);
        assert!(command.env("FLIPSIDE_MASKING_KEY", "a-teams-key").output().unwrap().status.success());
        assert_eq!(select(&project, "FROM stored_masking_keys"), json!([]));
        select(&project, "SELECT user_id FROM traces")[0]["user_id"].clone()
    });
    // The start of `printf pat@example.org | openssl dgst -sha256 -hmac a-teams-key`.
    assert_eq!(ids, ["user-e98b3681ba87366dbd4d9444"; 2]);
}

#[test]
fn people_and_placeholders_of_format_1_still_join() {
    let project = Project::new();
    project.copy_in(&repository("tests/fixtures/personal-ids"), ".flipside");
    let texts = json!({ "output": "Sent to bo@example.org", "user_id": "pat@example.org", "correction": "To cy@example.org" });
    assert_has(
        &import(&project, "traces", [trace("kim@example.org", texts)]),
        json!({ "stored": 1, "notes": [] }),
    );
    import(
        &project,
        "outcomes",
        [json!({ "release": "r1", "arm": "control", "user_id": "pat@example.org", "success": true })],
    );
    let joined = select(&project, "SELECT output, correction FROM traces JOIN outcomes USING (user_id)");
    assert_eq!(joined, json!([{ "output": "Sent to [EMAIL_1]", "correction": "To [EMAIL_2]" }]));
}

#[test]
fn a_time_in_the_future_is_named_and_moves_no_window() {
    let project = Project::new();
    let stray = scores(9, 0, 1, json!({ "scored_at": "2972-03-01", "tags": ["other"] }));
    let imported =
        import(&project, "online", [scores(1, 30, 40, json!({ "tags": ["refunds"] })), stray].concat());
    assert!(imported["notes"][0].as_str().unwrap().contains("t9-0 (2972-03-01"), "{imported}");
    let report = project.json(&["online", "report"]);
    assert_has(&report, json!({ "scored": 40, "by_tag": [{ "name": "refunds", "scored": 40 }] }));
}

#[test]
fn a_slow_stream_holds_up_no_writer_and_ctrl_c_keeps_what_came() {
    let project = Project::new();
    let mut command = project.command(&["online", "sample", "-", "--rate", "1"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stream = child.stdin.take().unwrap();
    // More than a pipe holds, so that the command is known to be reading.
    for number in 0..300 {
        writeln!(stream, "{}", trace(&format!("t{number}"), json!({ "output": "word ".repeat(100) })))
            .unwrap();
    }
    write!(stream, r#"{{"trace_id":"half"#).unwrap();
    import(&project, "online", scores(1, 1, 1, json!({})));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = Output::from(child.wait_with_output().unwrap());
    assert!(output.code == 130 && output.stdout.contains("kept 300"), "{}{}", output.stdout, output.stderr);
    assert_eq!(select(&project, "SELECT count(*) n FROM traces"), json!([{ "n": 300 }]));
}
