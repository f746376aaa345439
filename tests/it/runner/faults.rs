//! Apps that refuse, hang, crash and talk nonsense. Each fault is one case's error.

use std::{
    io::{Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde_json::json;
use wiremock::ResponseTemplate;

use super::{Server, assert_says, attempt, cases, output, shop};
use crate::support::{Output, assert_has, wait_until};

#[test]
fn a_rate_limit_is_waited_out_and_is_no_time_out() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    let app = Server::new(move |request| {
        let mut times = seen.lock().unwrap();
        times.push(Instant::now());
        if times.len() == 1 {
            ResponseTemplate::new(429).insert_header("retry-after", "3")
        } else {
            output(&request["input"])
        }
    });
    let project = shop(&(app.target() + "timeout_s = 2.5"), cases(1));
    assert_has(&project.json(&["run"]), json!({ "passed": 1 }));
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(3));
}

#[test]
fn a_hang_garbage_or_a_refusal_is_one_cases_error() {
    let app = Server::new(|request| match request["case_id"].as_str().unwrap() {
        "c1" => output("q1").set_delay(Duration::from_secs(600)),
        "c2" => ResponseTemplate::new(200).set_body_string("<html>Welcome</html>"),
        "c3" => ResponseTemplate::new(200).set_body_string(r#"["q3"]"#),
        "c4" => ResponseTemplate::new(200).set_body_string(r#"{"answer": "q4"}"#),
        "c5" => ResponseTemplate::new(500),
        "c6" => ResponseTemplate::new(400).set_body_string("bad token sk-test-0123456789"),
        _ => output(&request["input"]),
    });
    let target =
        format!("target = {{ url = '{}', token_env = 'SHOP_TOKEN' }}\ntimeout_s = 2\nretries = 1", app.url());
    let project = shop(&target, cases(8));
    assert_says(project.error(&["run"]), "SHOP_TOKEN is not set");
    let ran: Output =
        project.command(&["run", "--json"]).env("SHOP_TOKEN", "sk-test-0123456789").output().unwrap().into();
    assert_has(&ran.json(), json!({ "status": "finished", "passed": 2, "errors": 6, "pass_rate": 0.25 }));
    assert_says(ran.stderr, "The first error, in case c1: the app timed out after 2 s");
    let errors = project.json(&["sql", "SELECT error FROM results ORDER BY case_id"]);
    let causes = ["timed out", "<html>Welcome", "JSON expected", "no `output`", "500", "bad token [secret]"];
    causes.iter().enumerate().for_each(|(index, cause)| assert_says(&errors[index]["error"], cause));
    assert_eq!(app.calls(), 10, "only the 500 and the time-out are tried again");
    assert_eq!(app.requests()[0].headers["authorization"], "Bearer sk-test-0123456789");
}

#[test]
fn a_server_that_does_not_speak_http_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = shop(
        &format!("target = {{ url = 'http://{}' }}\nretries = 0", listener.local_addr().unwrap()),
        cases(1),
    );
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
        stream.write_all(b"\xff\x00garbage\r\n\r\n").unwrap();
    });
    assert_has(&project.json(&["run"]), json!({ "errors": 1 }));
    server.join().unwrap();
}

const APP: &str = r#"
while read -r line; do
  echo $$ >> pids
  case $line in
    *'"c1"'*) sleep 600 & echo $! > grandchild; wait ;;
    *'"c2"'*) echo 'KeyError: pay' >&2; exit 3 ;;
    *'"c3"'*) echo '{"output": NaN}' ;;
    *'"c4"'*) echo '{"output": "q4"}' ;;
    *) echo '{"output": "q5"}' ;;
  esac
done"#;

#[test]
fn a_program_that_hangs_is_ended_with_its_children() {
    for worker in [false, true] {
        let settings = format!(
            "target = {{ command = ['sh', 'app.sh'], worker = {worker} }}\ntimeout_s = 2\nconcurrency = 1"
        );
        let project = shop(&settings, cases(5));
        project.write("app.sh", APP);
        assert_has(&project.json(&["run"]), json!({ "passed": 2, "errors": 3 }));
        assert_says(&attempt(&project, "c1")["error"], "timed out");
        assert_says(&attempt(&project, "c2")["error"], "status 3: KeyError: pay");
        let read = |name| std::fs::read_to_string(project.path(name)).unwrap();
        let pids = read("pids");
        let pids: Vec<_> = pids.lines().collect();
        assert_eq!(pids[3] == pids[4], worker, "a sound worker serves the next case");
        wait_until("the grandchild has ended", || super::has_ended(read("grandchild").trim()));
    }
}

#[test]
fn a_missing_program_or_judge_stops_the_run_before_it_starts() {
    let project = shop("target = { command = ['./no-such-app'] }", cases(2));
    assert_says(project.error(&["run"]), "there is no program `./no-such-app`");
    assert_says(project.error(&["run", "--check", "judge:tone"]), "the judge `tone` is not configured");
    assert_eq!(project.json(&["runs"]), json!([]));
}
