//! Workers that say too much, too little or too late. An answer stays with its own case.

use serde_json::json;

use super::{assert_says, attempt, cases, commit, shop};
use crate::support::{Project, assert_has};

/// A worker whose `answer` gives the right one. `$id` is the case's id.
fn worker(settings: &str, count: usize, each_line: &str) -> Project {
    let project =
        shop(&format!("target = {{ command = ['sh', 'app.sh'], worker = true }}\n{settings}"), cases(count));
    let script = format!(
        r#"answer() {{ echo "{{\"output\": \"q${{id#c}}\"}}"; }}
        while read -r line; do
          id=${{line#*'"case_id":"'}}; id=${{id%%'"'*}}
          {each_line}
        done"#
    );
    project.write("app.sh", script);
    project
}

#[test]
fn an_extra_answer_is_never_filed_under_another_case() {
    let extra = r#"echo '{"output": "draft"}'"#;
    let habits = [
        format!("answer; [ $id = c3 ] && {extra}"),
        format!("answer; [ $id = c3 ] && sleep 0.1 && {extra}"),
        // From here on each answer comes only after the next request was sent.
        format!("[ $id = c3 ] && {extra}; sleep 0.03; answer"),
        format!("[ $id = c3 ] && {extra}; sleep 0.03; answer; exit"),
        // This one has read the next request by the time that it answers.
        format!("[ $id = c3 ] && {extra}; (sleep 0.1; answer) &"),
    ];
    for habit in habits {
        let project = worker("concurrency = 1", 8, &habit);
        commit(&project);
        // The second run has the cache of the first.
        for _ in 0..2 {
            assert_has(&project.json(&["run"]), json!({ "attempts": 8, "passed": 7, "errors": 1 }));
        }
        assert_says(&attempt(&project, "c3")["error"], "two answers");
    }
}

#[test]
fn an_answer_that_is_written_twice_breaks_nothing() {
    let project = worker("concurrency = 2", 8, "answer; [ $id = c3 ] && sleep 0.1 && answer");
    assert_has(&project.json(&["run"]), json!({ "attempts": 8, "passed": 8 }));
}

#[test]
fn a_log_on_standard_output_is_passed_over() {
    let project =
        worker("concurrency = 1", 6, r#"echo $$ >> pids; echo '{"level": "info"}'; answer; echo done"#);
    assert_has(&project.json(&["run"]), json!({ "passed": 6 }));
    let pids = std::fs::read_to_string(project.path("pids")).unwrap();
    assert_eq!(pids.lines().collect::<Vec<_>>(), [pids.lines().next().unwrap(); 6]);
}

#[test]
fn a_worker_that_exits_after_each_reply_breaks_nothing() {
    for ending in ["exit", "sleep 0.02; exit", "sleep 0.02; exit 1"] {
        let project = worker("concurrency = 2", 12, &format!("answer; {ending}"));
        assert_has(&project.json(&["run"]), json!({ "passed": 12 }));
    }
}

#[test]
fn the_time_out_comes_though_blank_lines_never_end() {
    let project = worker("timeout_s = 0.5", 1, "yes ''");
    assert_has(&project.json(&["run"]), json!({ "errors": 1 }));
    assert_says(&attempt(&project, "c1")["error"], "timed out");
}

#[test]
fn a_judges_extra_verdict_is_not_given_to_another_answer() {
    let settings = "checks = [{ type = 'judge', name = 'tone' }]\nconcurrency = 1\n\
        [models.own]\nprovider = 'command'\nmodel = 'own-1'\ncommand = ['sh', 'judge.sh']\nworker = true\n\
        [judges.tone]\nmodel = 'own'\nrubric = 'Polite?'";
    let project = worker(settings, 5, "answer");
    project.write(
        "judge.sh",
        r#"while read -r line; do
          case $line in *q4*) verdict=FAIL ;; *) verdict=PASS ;; esac
          case $line in *q2*) echo '{"output": "PASS"}' ;; esac
          sleep 0.03; echo "{\"output\": \"$verdict\"}"
        done"#,
    );
    project.json(&["run"]);
    let failed = project.json(&["sql", "SELECT case_id FROM scores WHERE verdict <> 'PASS'"]);
    assert_eq!(failed, json!([{ "case_id": "c4" }]));
}
