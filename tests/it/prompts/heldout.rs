//! No tool shows an agent the text of a held-out case.

use serde_json::json;

use super::{client::Client, *};
use crate::support::assert_has;

/// A run in which every text of every case says where its caller lives. Only held-out cases have `own`.
fn import_chatty_run(project: &Project, run_id: &str, app: &str, id: fn(usize) -> String) {
    let result = |number: usize| {
        let (text, is_heldout) = (said(number), number.is_multiple_of(5));
        let mut scores = vec![json!({
            "criterion": "schedule", "verdict": "FAIL", "expected": { "day": text }, "actual": { "night": text },
            "reason": text, "evidence": text,
        })];
        scores.extend(
            is_heldout.then(
                || json!({ "criterion": "own", "verdict": "FAIL", "expected": SECRET, "actual": "no" }),
            ),
        );
        json!({
            "run_id": run_id, "app": app, "case_id": id(number), "input": text, "context": text, "expected": text, "output": text,
            "reasoning": text, "trace_id": text, "remark": text, "error": (number < 2).then_some(&text), "scores": scores,
        })
    };
    project.import((0..40).map(result));
}

#[track_caller]
fn assert_discreet(agent: &Client) {
    let leak = agent.transcript.lines().find(|line| line.to_lowercase().contains(SECRET));
    assert_eq!(leak, None);
}

#[test]
fn reports_failures_and_comparisons_count_them_and_show_no_text() {
    let project = vetting();
    import_chatty_run(&project, "chatty", "vetting", |number| format!("call-{number:02}"));
    import_chatty_run(&project, "chatty-too", "vetting", |number| format!("call-{number:02}"));
    import_chatty_run(&project, "other-ids", "vetting", |number| format!("row-{number}"));
    import_chatty_run(&project, "other-app", "copy", |number| format!("call-{number:02}"));
    assert_says(&project.text(&["report", "chatty"]), &[SECRET]);
    project.json(&["golden", "retire", "call-05", "--app", "vetting"]);

    let mut agent = Client::stateless(&project, &[]);
    for (run, shown) in [("chatty", 32), ("other-ids", 0), ("other-app", 0)] {
        assert_eq!(agent.call("get_report", json!({ "run": run }))["cases"], 40);
        let baseline = if run == "chatty" { "chatty-too" } else { "chatty" };
        agent.call("compare_runs", json!({ "run": run, "baseline": baseline }));
        assert_says(
            &agent.refusal("compare_runs", json!({ "run": run, "baseline": run })),
            &["its own baseline"],
        );
        let failures =
            agent.call("get_failures", json!({ "run": run, "criterion": "schedule", "limit": 200 }));
        assert_has(&failures, json!({ "total": shown, "withheld": 40 - shown }));
        assert_says(
            &agent.refusal("get_failures", json!({ "run": run, "criterion": "own" })),
            &["no criterion"],
        );
    }
    let second = agent
        .call("get_failures", json!({ "run": "chatty", "criterion": "schedule", "offset": 1, "limit": 1 }));
    assert_has(
        &second["items"][0]["diff"],
        json!([{ "kind": "missing", "path": "day", "expected": said(2) }, { "kind": "extra" }]),
    );
    assert_discreet(&agent);
}

#[test]
fn sql_has_their_verdicts_and_no_way_to_their_text() {
    let project = vetting();
    import_chatty_run(&project, "chatty", "vetting", |number| format!("call-{number:02}"));
    project.write_jsonl(
        "traces.jsonl",
        [json!({ "trace_id": "t1", "input": said(5), "output": "no", "thumbs_down": true })],
    );
    project.json(&["import", "traces.jsonl", "--kind", "traces", "--app", "vetting"]);
    let mut agent = Client::stateless(&project, &[]);
    let mut query =
        |sql: &str| agent.try_call("sql", json!({ "sql": sql })).map(|reply| reply["rows"].clone());

    let counts =
        "SELECT count(*), count(input), count(*) FILTER (withheld) FROM results WHERE run_id = 'chatty'";
    assert_eq!(query(counts).unwrap(), json!([[40, 32, 8]]));
    let tables = ["criteria", "golden_cases", "results", "runs", "scores"];
    assert_eq!(
        query("SELECT DISTINCT table_name FROM duckdb_columns() WHERE NOT internal ORDER BY 1").unwrap(),
        json!(tables.map(|name| [name]))
    );
    for table in tables {
        let found =
            |word: &str| format!("SELECT count(*) > 0 FROM {table} t WHERE t::VARCHAR LIKE '%{word}%'");
        assert_eq!(
            (query(&found("vetting")).unwrap(), query(&found(SECRET)).unwrap()),
            (json!([[true]]), json!([[false]]))
        );
        query(&format!("SELECT stats(COLUMNS(*)) FROM {table} LIMIT 1")).unwrap();
    }
    assert_says(
        &query("SELECT input::INT FROM results WHERE case_id IN ('call-05', 'call-06')").unwrap_err(),
        &[&said(6)],
    );

    let data = project
        .files(".flipside")
        .into_iter()
        .find(|path| path.to_string_lossy().ends_with("golden_cases.parquet"))
        .unwrap();
    for source in [
        "stored_results".into(),
        "stored_golden_cases".into(),
        "memory.results".into(),
        "traces".into(),
        "review_queue".into(),
        "'cases.jsonl'".into(),
        "read_text('cases.jsonl')".into(),
        format!("'{}'", data.display()),
        format!("read_parquet('{}')", data.display()),
    ] {
        query(&format!("FROM {source}")).unwrap_err();
    }
    query("DELETE FROM results").unwrap_err();
    assert_discreet(&agent);
}

#[test]
fn prompts_diffs_notes_and_refusals_leave_their_passages_out() {
    let project = bare();
    push(&project, &format!("{LIVE}Example: {}\n", said(5)), &["--production", "-m", &said(10)]);
    let mut agent = Client::stateless(&project, &[]);
    let text = agent.call("get_prompt", json!({}))["text"].clone();
    assert_eq!(text, format!("{LIVE}Example: [held-out text withheld].\n"));
    assert_says(&agent.refusal("push_prompt", json!({ "text": text, "note": "" })), &["Leave it out"]);
    agent.call("push_prompt", json!({ "text": GOOD, "note": "" }));
    assert_says(
        agent.call("get_prompt", json!({ "version": "v2", "diff_from": "v1" }))["text"].as_str().unwrap(),
        &["-Example: [held-out"],
    );
    agent.call("list_prompts", json!({}));
    let guess = json!({ "text": format!("{LIVE}{}", said(25)), "note": "" });
    assert_says(&agent.refusal("push_prompt", guess), &["line 2 quotes a held-out case"]);
    assert!(!agent.transcript.contains("call-25"));
    assert_discreet(&agent);
}

#[test]
fn an_error_that_could_quote_one_is_withheld() {
    let project = vetting();
    let case = json!({ "case_id": "call-40", "input": "?", "split": "heldout", "checks": [{ "type": "judge", "name": SECRET }] });
    project.write_jsonl("more.jsonl", [case]);
    project.json(&["golden", "add", "more.jsonl"]);
    assert_says(&project.error(&["run"]), &[SECRET]);
    let mut agent = Client::stateless(&project, &[]);
    assert_says(&agent.refusal("start_run", json!({ "version": "v1" })), &["A person can see it"]);
    assert_discreet(&agent);
}

/// One held-out case expects a key of its own, under a hard check, and so fails every run.
fn with_a_telling_key() -> Project {
    let project = vetting();
    let case = json!({ "case_id": "call-40", "input": "?", "split": "heldout", "expected": { SECRET: "GOOD" },
        "checks": [{ "type": "fields", "hard": true }] });
    project.write_jsonl("more.jsonl", [case]);
    project.json(&["golden", "add", "more.jsonl"]);
    assert_says(&run(&project, &["--prompt", "production"]).to_string(), &[SECRET]);
    project
}

#[test]
fn no_tool_names_a_criterion_after_one_of_their_keys() {
    let project = with_a_telling_key();
    let mut agent = Client::stateless(&project, &[]);
    let criteria = agent.call("get_report", json!({ "run": "latest" }))["criteria"]["items"].clone();
    let names = json!([{ "criterion": "[withheld]", "total": 1 }, { "criterion": "transport" }, { "criterion": "pay" }]);
    assert_has(&criteria, names);
    agent.call("push_prompt", json!({ "text": GOOD, "note": "" }));
    assert_has(&agent.run("v2")["result"], json!({ "gate": "fail", "reasons": ["hard_check"] }));
    agent.call("compare_runs", json!({ "run": "latest" }));
    agent.call("get_promotion_status", json!({}));
    agent.refusal("request_promotion", json!({ "version": "v2", "criterion": "transport", "note": "" }));
    for table in ["criteria", "scores"] {
        let sql = format!("SELECT DISTINCT criterion FROM {table} ORDER BY 1");
        assert_eq!(
            agent.call("sql", json!({ "sql": sql }))["rows"],
            json!([["[withheld]"], ["pay"], ["transport"]])
        );
    }
    let guesses = |agent: &mut Client, criterion: &str| {
        let call = json!({ "run": "latest", "version": "v2", "criterion": criterion, "note": "" });
        ["get_failures", "get_promotion_status", "request_promotion"]
            .map(|tool| agent.refusal(tool, call.clone()).replace(criterion, "GUESS"))
    };
    let wrong = guesses(&mut agent, "timbuktu");
    assert_discreet(&agent);
    assert_eq!(guesses(&mut agent, SECRET), wrong);
}

#[test]
fn improve_never_tells_its_model_one_of_their_keys() {
    let project = with_a_telling_key();
    let replies = [GOOD, STRICT].map(|prompt| json!({ "prompt": prompt, "note": "" }).to_string());
    project.write("replies.json", json!(replies).to_string());
    project.text(&["improve", "--criterion", "transport", "--max-rounds", "2"]);
    let asked = std::fs::read_to_string(project.path("asked.jsonl")).unwrap();
    assert!(asked.contains("gate_failed") && !asked.contains(SECRET), "{asked}");
}

#[test]
fn a_tune_case_whose_answer_repeats_one_is_withheld_too() {
    let project = vetting();
    let result = |number: usize, output: String| {
        json!({ "run_id": "echo", "app": "vetting", "case_id": format!("call-{number:02}"), "output": output,
            "scores": [{ "criterion": "transport", "verdict": "FAIL" }] })
    };
    project.import([result(1, format!("Someone else said: {}", said(5))), result(2, "No.".into())]);
    let mut agent = Client::stateless(&project, &[]);
    let failures = agent.call("get_failures", json!({ "run": "echo", "criterion": "transport" }));
    assert_has(&failures, json!({ "items": [{ "case_id": "call-02" }], "withheld": 1 }));
    let outputs =
        agent.call("sql", json!({ "sql": "SELECT output FROM results ORDER BY case_id", "runs": ["echo"] }));
    assert_eq!(outputs["rows"], json!([[null], ["No."]]));
    assert_discreet(&agent);
}
