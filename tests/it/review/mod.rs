//! Confident wrong answers, labels, overrides and judges.

mod calibration;
mod fixing;
mod hedges;
mod judging;
mod labels;
mod privacy;
mod reproducing;
mod wrong;

use serde_json::{Value, json};

use crate::support::{Project, results::merged};

/// Imports records of the app `desk` through a file, which is then removed.
#[track_caller]
pub fn import(project: &Project, kind: &str, rows: impl IntoIterator<Item = Value>) -> Value {
    let file = project.write_jsonl("records.jsonl", rows);
    let imported = project.json(&["import", "records.jsonl", "--kind", kind, "--app", "desk"]);
    std::fs::remove_file(file).unwrap();
    imported
}

/// A trace of the random sample that `helpful@v1` scored, at the given minute.
pub fn scored(trace_id: &str, minute: u32, verdict: &str, fields: Value) -> Value {
    let row = json!({
        "trace_id": trace_id, "sample_reason": "random", "verdict": verdict, "judge_id": "helpful",
        "judge_version": "v1", "scored_at": format!("2026-03-02T{:02}:{:02}:00Z", minute / 60, minute % 60),
        "input": format!("Question {trace_id}?"), "output": format!("Answer {trace_id}."),
    });
    merged(row, &fields)
}

pub fn label(target_id: &str, label: &str, labeller: &str) -> Value {
    json!({ "target_id": target_id, "label": label, "labeller": labeller })
}

pub fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

/// Five answers that users corrected: three on refunds, one on parking, and a hedged one.
pub fn help_desk() -> Project {
    let project = Project::new();
    let trace = |id: &str, minute: u32, [input, output, correction, context]: [&str; 4]| {
        json!({
            "trace_id": id, "at": format!("2026-03-02T09:{minute:02}:00Z"), "input": input, "output": output,
            "corrected": correction, "context": context, "prompt_version": "v7", "model": "small",
        })
    };
    let policy = "Shipping is free.\nThe refund window is 30 days from delivery.";
    #[rustfmt::skip]
    import(&project, "traces", [
        trace("t-model", 5, ["How long is the refund window?", "The refund window is 90 days.", "30 days", policy]),
        trace("t-data", 4, ["What is the refund window for shoes?", "It is 14 days.", "30 days", "The refund window is 14 days (2019)."]),
        trace("t-retrieval", 3, ["Is the refund window long?", "It is 60 days.", "30 days", "Our stores open at nine."]),
        trace("t-parking", 2, ["Where can I park?", "Use the north lot.", "south garage", "Visitors park in the south garage."]),
        trace("t-hedged", 1, ["Do you ship abroad?", "I think we don’t.", "We do", "We ship worldwide."]),
    ]);
    project
}

/// Makes `desk` a program that logs each request, and gives these answers by repeat.
pub fn give_an_app(project: &Project, answers: &[&str], more_settings: &str) {
    let reply = |(repeat, answer): (usize, &&str)| {
        format!("*'\"repeat\":{repeat},'*) echo '{}' ;;\n", json!({ "output": answer }))
    };
    let cases: String = answers.iter().enumerate().map(reply).collect();
    let script = format!(
        "read -r request\nprintf '%s\\n' \"$request\" >> requests.jsonl\ncase \"$request\" in\n{cases}*) exit 3 ;;\nesac\n"
    );
    project.write("app.sh", script);
    project.write(
        "flipside.toml",
        format!("[apps.desk]\ntarget = {{ command = [\"sh\", \"app.sh\"] }}\nretries = 0\n{more_settings}"),
    );
}

/// Defines the judge `helpful`. It fails what holds `word`, and reports itself as `model`.
pub fn give_a_judge(project: &Project, word: &str, model: &str) {
    let reply = |verdict| json!({ "output": json!({ "evidence": "Read it.", "verdict": verdict }).to_string(), "model": model });
    let (fail, pass) = (reply("FAIL"), reply("PASS"));
    project.write(
        "judge.sh",
        format!(
            "while read -r request; do\nprintf '%s\\n' \"$request\" >> judged.jsonl\n\
         case \"$request\" in *{word}*) printf '%s\\n' '{fail}' ;; *) printf '%s\\n' '{pass}' ;; esac\ndone\n"
        ),
    );
    project.write("flipside.toml", "[models.grader]\nprovider = \"command\"\nmodel = \"grader-1\"\n\
        command = [\"sh\", \"judge.sh\"]\nworker = true\n\n[judges.helpful]\nmodel = \"grader\"\nrubric = \"Be right.\"\n");
}

pub fn logged(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.path(name)).unwrap_or_default()
}

/// Labels and verdicts of `helpful@version` on `t000` onward: both pass, false alarms, missed, both fail.
pub fn calibrate(project: &Project, version: &str, counts: [usize; 4]) {
    let kinds = [("PASS", "PASS"), ("PASS", "FAIL"), ("FAIL", "PASS"), ("FAIL", "FAIL")];
    let pairs = kinds.into_iter().zip(counts).flat_map(|(pair, count)| std::iter::repeat_n(pair, count));
    let rows = pairs.enumerate().map(|(index, (human, judge))| {
        let id = format!("t{index:03}");
        let reason = format!("Reasoning on {id}.");
        let verdict = json!({ "target_id": id, "judge_id": "helpful", "judge_version": version, "verdict": judge, "reason": reason });
        (label(&id, human, "first"), verdict)
    });
    let (labels, verdicts): (Vec<_>, Vec<_>) = rows.unzip();
    import(project, "labels", labels);
    import(project, "verdicts", verdicts);
}
