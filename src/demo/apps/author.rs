//! A simulated model that edits the interviewer's prompt: it adds the rule that most failures call for.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{tokens, vetting};

#[derive(Deserialize)]
struct Brief {
    criterion: String,
    prompt: String,
    failures: Vec<Value>,
}

/// Answers `{messages}`, whose last message holds the brief.
pub fn respond(request: Value) -> Result<Value, String> {
    let brief = request["messages"].as_array().and_then(|messages| messages.last()?["content"].as_str());
    let Brief { criterion, prompt, failures } = brief
        .and_then(|text| serde_json::from_str(text).ok())
        .ok_or("this simulated model can only edit a prompt")?;
    let lines = failures.iter().filter_map(|failure| failure["reasoning"].as_str()).flat_map(str::lines);
    let rules = lines.filter(|line| line.starts_with(&criterion)).filter_map(vetting::rule_for);
    let commonest = rules.filter(|rule| !prompt.contains(rule)).counts().into_iter();
    let (rule, _) = commonest
        .max_by_key(|&(rule, failures)| (failures, rule))
        .ok_or_else(|| format!("this simulated model knows no further rule for {criterion}"))?;
    let output = json!({"prompt": format!("{}\n\n{rule}\n", prompt.trim_end()), "note": rule});
    Ok(json!({
        "tokens_in": tokens(&request["messages"]),
        "tokens_out": tokens(&output),
        "output": output.to_string(),
    }))
}
