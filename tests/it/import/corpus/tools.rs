//! Files that each tool wrote against scripted models, beside what the tool itself reported.

use serde_json::json;

use super::{File, count, items, members, passed_attempts, total};
use crate::{
    import::named,
    support::{Project, assert_close, assert_has},
};

pub fn deepeval(file: &File) {
    let (report, peer) = (file.report(&[]), &file.facts["peer"]);
    assert_has(&report, json!({ "cases": peer["cases"], "passed": peer["passes"] }));
    for metric in items(&peer["metrics"]) {
        assert_has(
            named(&report["criteria"], metric["metric"].as_str().unwrap()),
            json!({ "passed": metric["passes"], "total": peer["cases"], "errors": metric["errors"] }),
        );
    }
}

pub fn inspect(file: &File) {
    let (report, peer, computed) = (file.report(&[]), &file.facts["peer"], &file.facts["computed"]);
    let status = if peer["status"] == "success" { "finished" } else { "partial" };
    let flaky = computed["mixed_across_repeats"].as_object().map_or(0, |cases| cases.len());
    assert_has(&report, json!({ "status": status, "attempts": peer["samples_read"], "flaky": flaky }));
    if let Some(verdicts) = computed.get("all_scorers_verdict") {
        assert_eq!(passed_attempts(&report), count(&verdicts["pass"]));
    }
    // Inspect averages over epochs, where a case here goes by its majority.
    if peer["epochs"] != 1 {
        return;
    }
    assert_eq!(report["errors"], items(&computed["errored"]).count());
    for score in peer["scores"].as_array().into_iter().flatten() {
        let name = score["name"].as_str().unwrap();
        let mean = score.get("accuracy").unwrap_or(&score["mean"]).as_f64().unwrap();
        match items(&report["measures"]).find(|measure| measure["criterion"] == name) {
            Some(measure) => assert_close(&measure["mean"], mean, 1e-9),
            // Inspect leaves errors out of the denominator.
            None => assert_has(
                named(&report["criteria"], name),
                json!({ "passed": (mean * count(&score["scored"]) as f64).round(), "total": peer["samples_read"] }),
            ),
        }
    }
    let project = Project::new();
    project.json(&["import", &file.path]);
    let sums =
        project.json(&["sql", "SELECT sum(tokens_in)::INT AS i, sum(tokens_out)::INT AS o FROM results"]);
    if let Some((_, tokens)) = members(&peer["tokens"]).find(|(model, _)| *model != "mock/judge") {
        assert_eq!(sums, json!([{ "i": tokens[0], "o": tokens[1] }]));
    }
}

pub fn promptfoo(file: &File) {
    let (reports, peer, computed) = (file.reports(), &file.facts["peer"], &file.facts["computed"]);
    // The console counts repeats in its own way, so the file's statistics come first.
    let counts = peer.get("stats").cloned().unwrap_or_else(
        || json!({ "successes": peer["passes"], "failures": peer["fails"], "errors": peer["errors"] }),
    );
    let sum = |key: &str| reports.iter().map(|report| count(&report[key])).sum::<u64>();
    assert_eq!(reports.len(), if file.path.contains("2x2") { 4 } else { 1 });
    assert_eq!(sum("attempts"), total(&counts));
    assert_eq!(reports.iter().map(passed_attempts).sum::<u64>(), count(&counts["successes"]));
    match computed.get("mixed_across_repeats") {
        Some(mixed) => assert_eq!(sum("flaky"), members(mixed).count() as u64),
        None => assert_eq!(sum("errors"), count(&counts["errors"])),
    }
    for (report, column) in reports.iter().zip(peer["columns"].as_array().into_iter().flatten()) {
        assert_eq!(passed_attempts(report), count(&column["testPassCount"]));
        assert_eq!(report["checks"]["passed"], column["assertPassCount"]);
        assert_close(&report["cost_usd"], column["cost"].as_f64().unwrap(), 1e-9);
    }
}

pub fn pytest(file: &File) {
    let peer = &file.facts["peer"];
    let passed = count(&peer["tests"])
        - ["failures", "errors", "skipped"].map(|key| count(&peer[key])).iter().sum::<u64>();
    assert_has(
        &file.report(&[]),
        json!({ "cases": peer["tests"], "passed": passed, "errors": peer["errors"], "unscored": peer["skipped"] }),
    );
}
