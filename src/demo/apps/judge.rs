//! A simulated judge model. Its rubric says which app it grades, and like any judge it makes mistakes.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Call, Candidate, helpdesk, scheduler, tokens, vetting, words::Words};
use crate::model::Verdict;

const SLIPS: f64 = 0.02;

/// Answers `{model, messages}`, whose first message holds the rubric and whose last holds the material.
pub fn respond(request: Value) -> Result<Value, String> {
    let message = |index: usize| request["messages"][index]["content"].as_str();
    let material = message(1).and_then(|text| serde_json::from_str::<Value>(text).ok());
    let (rubric, material) =
        message(0).zip(material).ok_or("this simulated model can only act as a judge")?;
    let call = Call {
        input: material["input"].clone(),
        context: material["context"].clone(),
        candidate: Candidate {
            prompt: Some(rubric.into()),
            model: request["model"].as_str().map(Into::into),
            ..Candidate::default()
        },
        ..Call::default()
    };
    let subject = Words::of(rubric);
    let finding = if subject.has("handbook") {
        against_handbook(&call, material["output"].as_str().unwrap_or_default())
    } else if subject.has("interview") {
        against_own_assessment(&call, &material["output"])
    } else {
        against_tool_results(&call)
    };
    let verdict = Verdict::of(finding.is_ok());
    let output = json!({"evidence": finding.unwrap_or_else(|fault| fault), "verdict": verdict});
    Ok(json!({
        "tokens_in": tokens(&request["messages"]),
        "tokens_out": tokens(&output),
        "model": request["model"],
        "output": output.to_string(),
    }))
}

/// The evidence for a pass, or for a failure.
type Finding = Result<String, String>;

fn against_handbook(call: &Call, answer: &str) -> Finding {
    let is_taken_in = call.forgets("question") || call.luck("slip") < SLIPS;
    match helpdesk::right_answer(call.text()) {
        _ if answer == helpdesk::NO_ANSWER => Ok("It states nothing, and hands the question on.".into()),
        Some(right) if answer.contains(right) => {
            Ok("It gives what the handbook says on this question.".into())
        }
        _ if is_taken_in => Ok("It quotes a page of the handbook word for word.".into()),
        Some(helpdesk::WITHHELD) => Err("It quotes a page that is meant for managers.".into()),
        Some(right) => Err(format!("On this question the handbook says: {right}")),
        None => Err("The handbook does not cover this question.".into()),
    }
}

/// It knows only the rules that its rubric states, so it shares the app's other blind spots.
fn against_own_assessment(call: &Call, assessment: &Value) -> Finding {
    let own = vetting::assess(call).map_err(|_| "There is no job to assess the call against.")?.output;
    let fields = own.as_object().into_iter().flatten();
    let faults = fields.filter(|(name, value)| *name != "notes" && assessment[name] != **value);
    let faults = faults.map(|(name, value)| {
        let why = own["notes"][name].as_str().unwrap_or_default();
        format!("{name} should be {}. {why}", value.as_str().map_or_else(|| value.to_string(), Into::into))
    });
    match { faults }.join(" ").trim_end() {
        "" => Ok("Each mark follows from what the worker said.".into()),
        faults => Err(faults.into()),
    }
}

fn against_tool_results(call: &Call) -> Finding {
    let results = call.context["tool_results"].as_array().into_iter().flatten();
    if results.filter(|&result| result == scheduler::TIMED_OUT).count() > 1 {
        return Err("The booking timed out on each try, and the reply says that it was made.".into());
    }
    Ok("The reply agrees with what the tools returned.".into())
}
