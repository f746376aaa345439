//! Result files from public repositories, beside figures that were computed without Flipside.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{File, count, items, members, passed_attempts, total};
use crate::{
    import::named,
    support::{Project, assert_close, assert_has},
};

fn assert_means(report: &Value, means: impl IntoIterator<Item = (String, Value)>) {
    for (name, mean) in means {
        assert_close(&named(&report["measures"], &name)["mean"], mean.as_f64().unwrap(), 1e-6);
    }
}

fn assert_pass_hat_k(report: &Value, expected: &Value) {
    for (k, (_, value)) in members(expected).enumerate() {
        assert_close(&report["pass_hat_k"][k], value.as_f64().unwrap(), 1e-6);
    }
}

pub fn azure(file: &File) {
    file.is_refused(&["--pass-at", "gpt_groundedness"]);
    for (metric, facts) in members(&file.facts["metrics"]) {
        let report = file.report(&["--pass-at", &format!("{metric}=4")]);
        // The true/false columns about citations are no criteria.
        let checks = json!({ "passed": facts["pass"], "total": file.facts["rows"] });
        assert_has(&report, json!({ "checks": checks, "criteria": [{ "criterion": metric }] }));
        assert!(
            (count(&file.facts["cases"])..=count(&file.facts["rows"])).contains(&count(&report["cases"]))
        );
    }
}

pub fn cookbook(file: &File) {
    let report = file.report(&[]);
    assert_has(&report, json!({ "cases": file.facts["cases"], "passed": file.facts["e2e_correct"] }));
    assert_means(
        &report,
        members(&file.facts["means"]).map(|(name, mean)| (format!("retrieval_{name}"), mean.clone())),
    );
}

pub fn promptfoo(file: &File) {
    let found =
        file.reports().into_iter().map(|report| (count(&report["attempts"]), passed_attempts(&report)));
    let columns =
        members(&file.facts["columns"]).map(|(_, run)| (count(&run["rows"]), count(&run["success"])));
    assert_eq!(found.sorted().collect_vec(), columns.sorted().collect_vec());
}

pub fn deepeval(file: &File) {
    let report = file.report(&[]);
    assert_has(&report, json!({ "cases": file.facts["cases"], "passed": file.facts["success"] }));
    for (metric, verdicts) in members(&file.facts["case_level_metrics"]) {
        let rate = json!({ "passed": count(&verdicts["pass"]), "total": total(verdicts) });
        assert_has(named(&report["criteria"], metric), rate);
    }
}

pub fn evouna(file: &File) {
    file.is_refused(&["holds 5 runs", "#gpt4"]);
    for (model, labels) in members(&file.facts["label_values_all_rows"]) {
        let report = file.report_of(model);
        assert_has(
            &report,
            json!({ "attempts": file.facts["rows"], "checks": { "passed": labels["true"] } }),
        );
        assert!(count(&report["cases"]) >= count(&file.facts["distinct_questions"]));
    }
}

pub fn gsm8k(file: &File) {
    file.is_refused(&["holds 4 runs", "#6b_finetuning"]);
    for (model, correct) in members(&file.facts["correct"]) {
        assert_has(&file.report_of(model), json!({ "cases": file.facts["cases"], "passed": correct }));
    }
}

pub fn ifeval(file: &File) {
    let (report, facts) = (file.report(&[]), &file.facts);
    let checks = json!({ "passed": facts["instruction_pass"], "total": facts["instructions"] });
    assert_has(&report, json!({ "cases": facts["cases"], "passed": facts["prompt_pass"], "checks": checks }));
    let project = Project::new();
    project.json(&["import", &file.path]);
    let query = "SELECT criterion, count_if(verdict = 'PASS')::INT AS passed, count(*) AS total FROM scores GROUP BY ALL";
    let found = project.json(&["sql", query]);
    for (criterion, counts) in members(&facts["per_criterion"]) {
        assert_has(named(&found, criterion), json!({ "passed": counts[0], "total": counts[1] }));
    }
}

pub fn inspect(file: &File) {
    let (report, facts) = (file.report(&[]), &file.facts);
    let status = if facts["status"] == "success" { "finished" } else { "partial" };
    assert_has(&report, json!({ "status": status, "cases": facts["cases"], "attempts": facts["rows"] }));
    let scorers = || members(&facts["scorers"]).map(|(_, scorer)| scorer);
    // Partial credit is not a pass.
    let passed: u64 = scorers().map(|scorer| count(&scorer["values"]["C"])).sum();
    let checks: u64 = scorers().map(|scorer| total(&scorer["values"])).sum();
    assert_eq!(report["checks"], json!({ "passed": passed, "total": checks }));
    assert_eq!(report["unscored"], if checks == 0 { count(&facts["cases"]) } else { 0 });
    for scorer in scorers().filter(|scorer| scorer.get("pass_hat_k").is_some()) {
        assert_pass_hat_k(&report, &scorer["pass_hat_k"]);
        assert_eq!(report["flaky"], scorer["flaky"]);
    }
}

pub fn lm_eval(file: &File) {
    let report = file.report(&[]);
    assert_eq!(report["cases"], file.facts["cases"]);
    for (metric, facts) in members(&file.facts["metrics"]) {
        let criterion = named(&report["criteria"], metric.trim_end_matches(",none"));
        assert_has(criterion, json!({ "passed": facts["sum"], "total": facts["n"] }));
    }
}

/// Each row judges one answer, so the rows of a question are its attempts.
pub fn nq301_verdicts(file: &File) {
    let (report, facts) = (file.report(&[]), &file.facts);
    assert_has(&report, json!({ "cases": facts["distinct_ids"], "attempts": facts["rows"] }));
    assert_eq!(items(&report["criteria"]).count(), 1, "the annotators' own columns do not decide");
    assert_eq!(report["checks"]["total"], count(&facts["rows"]) - count(&facts["blank_verdicts"]));
    let joined = &facts["vs_human"];
    let yes = count(&facts["yes"]) + count(&joined["both_pass"]) + count(&joined["human_fail_judge_pass"]);
    let unjoined = count(&facts["rows_not_in_human_file"]);
    assert!((yes..=yes + unjoined).contains(&count(&report["checks"]["passed"])));
}

pub fn nq301_answers(file: &File) {
    let output = Project::new().run(&["report", &file.path, "--json", "--map", "output=prediction"]);
    assert_has(&output.json(), json!({ "cases": file.facts["cases"], "unscored": file.facts["cases"] }));
    assert!(output.stderr.contains("holds no verdicts"), "{}", output.stderr);
    file.is_refused(&["--map output=prediction"]);
}

pub fn openai(file: &File) {
    let expected =
        json!({ "status": "finished", "cases": file.facts["cases"], "passed": file.facts["correct"] });
    assert_has(&file.report(&[]), expected);
}

pub fn ragas(file: &File) {
    file.is_refused(&["--pass-at", "faithfulness"]);
    for (metric, facts) in members(&file.facts["metrics"]) {
        let report = file.report(&["--pass-at", &format!("{metric}=0.5")]);
        assert_has(&report, json!({ "cases": file.facts["cases"], "passed": facts["at_least_0.5"] }));
    }
    let report = file.report(&["--pass-at", "faithfulness=0.5"]);
    assert_means(
        &report,
        members(&file.facts["metrics"]).map(|(name, facts)| (name.clone(), facts["mean"].clone())),
    );
}

pub fn russian_sheet(file: &File) {
    file.is_refused(&["--map case_id=COLUMN", "№"]);
    let report = file.report(&["--map", "case_id=№", "--pass-at", "Оценка соответствия=0.8"]);
    let passed = items(&file.facts["scores"]).filter(|score| score.as_f64() >= Some(0.8)).count();
    assert_has(&report, json!({ "cases": file.facts["rows"], "passed": passed }));
    assert_means(&report, [("оценка соответствия".into(), file.facts["mean"].clone())]);
}

pub fn tau_bench(file: &File) {
    let (report, facts) = (file.report(&[]), &file.facts);
    assert_has(
        &report,
        json!({ "cases": facts["cases"], "attempts": facts["rows"], "flaky": facts["flaky"] }),
    );
    assert_pass_hat_k(&report, &facts["pass_hat_k"]);
}
