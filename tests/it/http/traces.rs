use std::{collections::BTreeSet, fs::File, sync::Mutex};

use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Api, project, send};
use crate::support::{Project, assert_has, parquet_rows, wait_until};

const ROUTE: &str = "/v1/online/scores";

fn trace(id: &str, output: &str) -> Value {
    json!({ "trace_id": id, "app": "qa", "sample_reason": "random", "input": "well?", "output": output })
}

fn ids_in(project: &Project, view: &str) -> Vec<String> {
    let rows = project.json(&["sql", &format!("SELECT trace_id FROM {view} ORDER BY 1")]);
    rows.as_array().unwrap().iter().map(|row| row["trace_id"].as_str().unwrap().into()).collect()
}

#[test]
fn posted_traces_are_masked_stored_once_and_judged_and_no_others_are() {
    let project = project();
    project.write_jsonl("traces.jsonl", [trace("named", "yes"), trace("unasked", "yes")]);
    project.text(&["import", "traces.jsonl", "--kind", "traces"]);
    let api = Api::start(&project, &[]);
    let batch = json!([trace("a", "yes, write to someone@example.com"), trace("b", "no")]);
    for body in [batch.clone(), batch, trace("a", "yes")] {
        assert_eq!(api.post(ROUTE, body).0, 202);
    }
    let naming = |id| json!({ "trace_id": id, "app": "qa", "sample_reason": "thumbs_down" });
    assert_eq!(api.post(ROUTE, json!([trace("c", "yes"), naming("absent")])).0, 404);
    assert_eq!(api.post(ROUTE, naming("named")).0, 202);

    wait_until("they are judged", || ids_in(&project, "online_scores").len() >= 3);
    assert_eq!(ids_in(&project, "online_scores"), ["a", "b", "named"]);
    assert_has(&project.json(&["online", "report"]), json!({ "scored": 3, "pass_rate": 2.0 / 3.0 }));
    assert!(!parquet_rows(project.files(".flipside")).contains("someone@example.com"));
}

#[test]
fn what_was_acknowledged_survives_a_kill_and_the_next_server_judges_it() {
    let project = project();
    let (api, acknowledged) = (Api::start(&project, &[]), Mutex::new(BTreeSet::new()));
    std::thread::scope(|threads| {
        for sender in 0..8 {
            let (api, acknowledged) = (&api, &acknowledged);
            threads.spawn(move || {
                for id in (0..).map(|number| format!("t{sender}-{number}")) {
                    let Ok((status, _)) = send(api.request(Method::POST, ROUTE).json(&trace(&id, "yes")))
                    else {
                        break;
                    };
                    assert_eq!(status, 202);
                    acknowledged.lock().unwrap().insert(id);
                }
            });
        }
        wait_until("many are taken", || acknowledged.lock().unwrap().len() > 100);
        api.signal(Signal::KILL);
    });
    let stored = ids_in(&project, "traces");
    assert!(acknowledged.into_inner().unwrap().iter().all(|id| stored.contains(id)));
    let _next = Api::start(&project, &[]);
    wait_until("each is judged once", || ids_in(&project, "online_scores") == stored);
}

#[test]
fn a_full_queue_answers_429_and_takes_nothing() {
    let project = project();
    let api = Api::start(&project, &["--queue", "1"]);
    let other_writer = File::open(project.path(".flipside/lock")).unwrap();
    other_writer.lock().unwrap();
    let statuses = std::thread::scope(|threads| {
        let api = &api;
        let senders = ["a", "b"].map(|id| threads.spawn(move || api.post(ROUTE, trace(id, "yes")).0));
        wait_until("one is refused", || senders.iter().any(|sender| sender.is_finished()));
        drop(other_writer);
        senders.map(|sender| sender.join().unwrap())
    });
    assert_eq!(BTreeSet::from(statuses), [202, 429].into());
    assert_eq!(ids_in(&project, "traces").len(), 1);
    wait_until("there is room again", || api.post(ROUTE, trace("c", "yes")).0 == 202);
}

#[test]
fn a_posted_correction_is_kept_and_a_conflict_is_named() {
    let project = project();
    let api = Api::start(&project, &[]);
    assert_eq!(api.post(ROUTE, trace("a", "no")), (202, json!({ "accepted": 1, "conflicts": [] })));
    let feedback = json!({ "trace_id": "a", "app": "qa", "sample_reason": "corrected", "correction": "yes", "stars": 1 });
    assert_eq!(api.post(ROUTE, feedback).0, 202);
    let (_, reply) = api.post(ROUTE, json!([trace("b", "yes"), trace("a", "perhaps")]));
    assert_eq!(reply["conflicts"], json!([{ "trace_id": "a", "fields": ["output"] }]));
    let stored =
        json!([{ "output": "no", "correction": "yes", "corrected": true, "metadata": r#"{"stars":1}"# }]);
    assert_has(&project.json(&["sql", "FROM traces WHERE trace_id = 'a'"]), stored);
}
