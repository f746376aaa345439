//! Finds the verdict in a judge's reply.

use itertools::Itertools;
use serde_json::Value;

use crate::{model::Verdict, runner::protocol::text_of};

/// The JSON asked for, or prose whose last sentence is the verdict alone. A PASS anywhere else may be
/// a quotation, or part of "does not PASS".
pub fn verdict_in(reply: &str) -> Option<(Verdict, String)> {
    let reply = after_thinking(reply.trim())?.trim();
    let fenced = reply.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let reply = fenced.map_or(reply, |inside| inside.trim_start_matches("json").trim());
    if reply.starts_with('{') {
        let object: Value = serde_json::from_str(reply).ok()?;
        let evidence = ["evidence", "reason", "reasoning"].iter().find_map(|key| object.get(key));
        return Some((verdict_in_json(&object)?, evidence.map(text_of).unwrap_or_default()));
    }
    let text = reply.trim_end_matches(['.', '*', '!']);
    let (evidence, last) = text.split_at(text.rfind(['\n', '.']).map_or(0, |end| end + 1));
    let words = last
        .split([' ', ':', '*', '#', '_'])
        .filter(|word| !word.is_empty())
        .map(str::to_uppercase)
        .collect_vec();
    let (word, lead) = words.split_last()?;
    let only_announces = lead.iter().all(|word| matches!(&**word, "FINAL" | "VERDICT"));
    Some((pass_or_fail(word).filter(|_| only_announces)?, evidence.trim().into()))
}

pub fn verdict_in_json(object: &Value) -> Option<Verdict> {
    pass_or_fail(object["verdict"].as_str()?)
}

fn pass_or_fail(word: &str) -> Option<Verdict> {
    word.trim().to_uppercase().parse().ok().filter(|verdict| *verdict != Verdict::Error)
}

/// Open models put their reasoning first, where a verdict is only a draft. Some servers leave out the
/// opening tag. `None` when the reasoning never ends.
fn after_thinking(reply: &str) -> Option<&str> {
    match reply.split_once("</think>") {
        Some((_, rest)) if !reply.starts_with(['{', '`']) => Some(rest),
        None if reply.starts_with("<think>") => None,
        _ => Some(reply),
    }
}
