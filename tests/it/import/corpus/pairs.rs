//! Two files of the corpus, compared.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{expected, items};
use crate::support::{Project, corpus};

fn compare(command: &str, [baseline, candidate]: &[String; 2], flags: &[&str]) -> Value {
    Project::new().json(&[&[command, candidate, "--baseline", baseline], flags].concat())
}

fn sides(pair: &Value, path: impl Fn(&str) -> String) -> [String; 2] {
    ["baseline", "candidate"].map(|side| corpus(&path(pair[side].as_str().unwrap())))
}

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn the_tools_pairs_flip_the_cases_that_were_scripted_to() {
    for pair in items(&expected("peers")["pairs"]) {
        let flips = compare("flips", &sides(pair, |name| format!("peers/{name}")), &[]);
        let found = |kind: &str| {
            let of_kind = items(&flips).filter(|flip| flip["flip"] == kind);
            of_kind.map(|flip| flip["case_id"].to_string()).sorted().collect_vec()
        };
        let listed = |keys: &[&str]| {
            keys.iter().flat_map(|key| items(&pair[key])).map(Value::to_string).sorted().collect_vec()
        };
        assert_eq!(found("broken"), listed(&["broken", "pass_to_error"]), "{}", pair["candidate"]);
        assert_eq!(found("fixed"), listed(&["fixed"]), "{}", pair["candidate"]);
    }
}

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn the_public_pairs_have_their_flips() {
    type Path = fn(&str) -> String;
    let same: Path = str::to_owned;
    let sets: [(&str, Path, &[&str]); 9] = [
        ("azure-rag", |name| format!("{name}/eval_results.jsonl"), &["--pass-at", "gpt_groundedness=4"]),
        (
            "cookbook-rag",
            |name| match name.split_once(" | ") {
                Some((provider, _)) => format!("retrieval_results.json#{provider}"),
                None => name.into(),
            },
            &[],
        ),
        ("gsm8k", |name| format!("example_model_solutions.jsonl#{name}"), &[]),
        ("ifeval", same, &[]),
        ("inspect-dns-skill", same, &["--criteria", "diagnosis_match"]),
        ("inspect-popularity", same, &[]),
        ("inspect-vitals", same, &[]),
        ("lm-eval-gsm8k", |name| name.replace("results_", "samples_gsm8k_") + "l", &[]),
        ("openai-evals", same, &[]),
    ];
    let public = expected("public");
    for (set, path, flags) in sets {
        // With epochs, the listed flips ask for a pass in every one, and not in most.
        for pair in items(&public[set]["pairs"]).filter(|pair| pair["kind"] != "5 epochs each") {
            let gate = compare("gate", &sides(pair, |name| format!("public/{set}/{}", path(name))), flags);
            let found = &gate["vs_baseline"];
            // A provider that crashed in the baseline is counted there as fixed, and here as unpairable.
            let fixed = found["fixed"].as_u64().unwrap() + found["unpairable"].as_u64().unwrap();
            let found = json!({ "broken": found["broken"], "fixed": fixed, "missing": found["missing"] });
            assert_eq!(
                found,
                json!({ "broken": pair["broken"], "fixed": pair["fixed"], "missing": 0 }),
                "{pair}"
            );
        }
    }
}
