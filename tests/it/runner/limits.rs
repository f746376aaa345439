//! Rate limits, refused keys and faults that pass. None of them is a regression.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::{Server, assert_says, attempt, cases, completion, judge, output, refusal, reply, shop};
use crate::support::{Output, assert_has};

const JUDGED: &str = "checks = [{ type = 'judge', name = 'tone' }]\n";

/// Takes 10 calls in each window of 150 ms, and turns the rest away.
fn limited(says_how_long: bool, answer: fn(&Value) -> ResponseTemplate) -> Server {
    const WINDOW: Duration = Duration::from_millis(150);
    let state = Mutex::new((Instant::now(), 0));
    Server::new(move |request| {
        let (began, taken) = &mut *state.lock().unwrap();
        if began.elapsed() >= WINDOW {
            (*began, *taken) = (Instant::now(), 0);
        }
        *taken += 1;
        let wait = WINDOW.saturating_sub(began.elapsed()).as_millis() + 1;
        match (*taken <= 10, says_how_long) {
            (true, _) => answer(request),
            (false, true) => {
                refusal(429, "rate_limit_exceeded").insert_header("retry-after-ms", wait.to_string())
            }
            (false, false) => ResponseTemplate::new(429),
        }
    })
}

/// Gives `fault` while the switch is on.
fn switched(fault: ResponseTemplate, answer: fn(&Value) -> ResponseTemplate) -> (Server, Arc<AtomicBool>) {
    let switch = Arc::new(AtomicBool::new(true));
    let is_on = switch.clone();
    (Server::new(move |request| if is_on.load(SeqCst) { fault.clone() } else { answer(request) }), switch)
}

fn echo(request: &Value) -> ResponseTemplate {
    output(&request["input"])
}

#[test]
fn a_rate_limit_of_the_app_or_the_judge_fails_no_case() {
    for says_how_long in [true, false] {
        let (app, grader) = (limited(says_how_long, echo), limited(!says_how_long, |_| completion("PASS")));
        let project =
            shop(&(app.target() + "retries = 0\n" + JUDGED + &judge(&grader, "Polite?")), cases(80));
        assert_has(&project.json(&["run"]), json!({ "status": "finished", "passed": 80, "errors": 0 }));
    }
}

#[test]
fn a_rate_limit_that_does_not_end_leaves_a_run_to_resume() {
    for fault in [ResponseTemplate::new(429), ResponseTemplate::new(429).insert_header("retry-after", "3600")]
    {
        let (app, is_limited) = switched(fault, echo);
        let project = shop(&(app.target() + "rate_limit_wait_s = 0.3"), cases(5));
        let stopped = project.run(&["run", "--json"]);
        assert_has(
            &stopped.json(),
            json!({ "gate": "fail", "status": "partial", "stopped": "rate_limited", "errors": 0 }),
        );
        assert_says(stopped.stderr, "flipside run --resume");
        is_limited.store(false, SeqCst);
        assert_has(
            &project.json(&["run", "--resume", "latest"]),
            json!({ "status": "finished", "passed": 5 }),
        );
    }
}

#[test]
fn a_refused_key_or_no_credit_stops_the_run_at_once() {
    let low_balance = json!({ "type": "error", "error": {
        "type": "invalid_request_error", "message": "Your credit balance is too low to access the Anthropic API.",
    } });
    let faults = [
        refusal(429, "insufficient_quota"),
        ResponseTemplate::new(401),
        ResponseTemplate::new(402),
        ResponseTemplate::new(400).set_body_json(low_balance),
        reply(json!({ "error": "RateLimitError: Error code: 429 - {'code': 'insufficient_quota'}" })),
    ];
    for fault in faults {
        let (app, _) = switched(fault, echo);
        let project = shop(&(app.target() + "concurrency = 4"), cases(100));
        let stopped = project.json(&["run"]);
        assert_has(
            &stopped,
            json!({ "gate": "fail", "status": "partial", "stopped": "refused", "errors": 0 }),
        );
        assert!(app.calls() <= 4, "{} calls", app.calls());
    }
}

#[test]
fn answers_that_were_paid_for_outlast_a_judge_with_no_credit() {
    let app = Server::new(|request| reply(json!({ "output": request["input"], "cost_usd": 0.25 })));
    let (grader, is_broke) = switched(refusal(429, "insufficient_quota"), |_| completion("PASS"));
    let project = shop(&(app.target() + "concurrency = 3\n" + JUDGED + &judge(&grader, "Polite?")), cases(8));
    assert_has(&project.json(&["run"]), json!({ "stopped": "refused", "cases": 0 }));
    is_broke.store(false, SeqCst);
    assert_has(&project.json(&["run", "--resume", "latest"]), json!({ "passed": 8 }));
    assert_eq!(app.calls(), 8);
    // Eight answers at $0.25, and eight verdicts at $0.0035.
    crate::support::assert_close(&project.json(&["harness", "report"])["spend_total"]["ci_usd"], 2.028, 1e-9);
    assert!(project.files(".flipside/cache").is_empty());
}

#[test]
fn a_program_that_dies_of_its_providers_rate_limit_is_asked_again() {
    let project = shop("target = { command = ['sh', 'app.sh'] }", cases(1));
    project.write(
        "app.sh",
        r#"echo >> calls
        [ $(wc -l < calls) -gt 3 ] && echo '{"output": "q1"}' && exit
        echo 'openai.RateLimitError: Error code: 429' >&2; exit 1"#,
    );
    assert_has(&project.json(&["run"]), json!({ "passed": 1 }));
}

#[test]
fn a_passing_fault_is_tried_once_more_at_the_end() {
    let first_tries = AtomicUsize::new(0);
    let app = Server::new(move |request| match request["case_id"].as_str().unwrap() {
        "c1" if first_tries.fetch_add(1, SeqCst) == 0 => ResponseTemplate::new(504),
        "c2" => ResponseTemplate::new(502),
        "c3" => ResponseTemplate::new(500),
        "c4" => ResponseTemplate::new(429).set_body_string("Request too large for m-1 on tokens per min"),
        _ => echo(request),
    });
    let project = shop(&(app.target() + "concurrency = 1\nretries = 0"), cases(5));
    assert_has(&project.json(&["run"]), json!({ "status": "finished", "passed": 2, "errors": 3 }));
    let asked: Value = app.bodies().iter().map(|body| body["case_id"].clone()).collect();
    assert_eq!(asked, json!(["c1", "c2", "c3", "c4", "c5", "c1", "c2"]));
}

#[test]
fn a_judges_fault_does_not_earn_the_app_another_answer() {
    let (answers, verdicts) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let app = Server::new(move |_| output(["a leak", "clean"][answers.fetch_add(1, SeqCst).min(1)]));
    let grader = Server::new(move |_| match verdicts.fetch_add(1, SeqCst) {
        0 => ResponseTemplate::new(504),
        _ => completion("PASS"),
    });
    let checks = "checks = [{ type = 'not_contains', value = 'leak', hard = true }, { type = 'judge', name = 'tone' }]\n";
    let grader_settings = judge(&grader, "Polite?").replace("price_in", "retries = 0\nprice_in");
    let project = shop(&(app.target() + checks + &grader_settings), cases(1));
    assert_has(&project.json(&["run"]), json!({ "hard_check_failures": 1 }));
    assert_has(&attempt(&project, "c1"), json!({ "scores": [{ "verdict": "FAIL" }, { "verdict": "PASS" }] }));
    assert_eq!([app.calls(), grader.calls()], [1, 2]);
}

#[test]
fn a_low_limit_on_open_files_breaks_no_case() {
    let project = shop("target = { command = ['sh', 'app.sh'] }\nconcurrency = 100", cases(100));
    project.write("app.sh", r#"sleep 0.05; sed 's/.*"input":\("[^"]*"\).*/{"output": \1}/'"#);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -n 256 && exec \"$0\" run --json", env!("CARGO_BIN_EXE_flipside")]);
    let ran: Output =
        shell.current_dir(project.path("")).env_remove("FLIPSIDE_WORKSPACE").output().unwrap().into();
    assert_has(&ran.json(), json!({ "passed": 100 }));
}
