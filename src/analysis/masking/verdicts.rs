//! Tells when a check on masked text may not say what it would have said of the original.

use itertools::Itertools;
use serde_json::Value;

use super::{
    Kind, Masker,
    numbering::placeholders,
    rules::{CARD, KINDS, PHONE},
};
use crate::model::{Check, CheckKind, secrets::HIDDEN};

pub const CHANGED_REASON: &str =
    "part of the output was masked before this check ran, which could change its verdict";

/// For a run's stored output, in which only secrets are hidden.
pub fn could_change(check: &Check, output: &str) -> bool {
    is_unsure(check, output, |text| text.matches(HIDDEN).take(1).collect())
}

impl Masker {
    /// For a trace's stored output.
    pub fn could_change(&self, check: &Check, output: &str) -> bool {
        let is_ours = |kind: &str| KINDS.contains(&kind) || self.patterns.contains_key(&Kind(kind.into()));
        is_unsure(check, output, |text| {
            placeholders(text).filter(|found| is_ours(found.1)).map(|found| found.0).unique().collect()
        })
    }
}

/// Whether an expected value stands for personal data that the app is not given, and so cannot say.
pub fn has_unknown_placeholder(expected: &str, given: &[&str]) -> bool {
    placeholders(expected)
        .any(|(whole, kind, _)| KINDS.contains(&kind) && !given.iter().any(|text| text.contains(whole)))
}

/// A judge is meant to read masked text, and is left to it.
fn is_unsure(check: &Check, output: &str, gaps_in: impl Fn(&str) -> Vec<&str>) -> bool {
    if matches!(check.kind, CheckKind::Judge { .. }) || gaps_in(output).is_empty() {
        return false;
    }
    let part = checked_part(check, output);
    let text = part.as_deref().unwrap_or(output);
    let gaps = gaps_in(text);
    let (value, needs_all) = match &check.kind {
        _ if gaps.is_empty() => return false,
        CheckKind::Contains { value: Some(value), .. } => (value, true),
        CheckKind::NotContains { value: Some(value), .. } => (value, false),
        _ => return true,
    };
    let sought = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let Some(sought) = sought.iter().map(Value::as_str).collect::<Option<Vec<_>>>() else { return true };
    let is_in_sight = |word: &str| text.contains(word) && !gaps.iter().any(|gap| gap.contains(word));
    if !needs_all && sought.iter().any(|word| is_in_sight(word)) {
        return false;
    }
    let hide_digits = gaps.iter().all(|gap| gap[1..].starts_with(PHONE) || gap[1..].starts_with(CARD));
    let is_words = |word: &str| {
        word.chars().all(|c| c.is_alphabetic() || c == ' ')
            && !gaps.iter().any(|gap| gap.to_lowercase().contains(&word.to_lowercase()))
    };
    !sought.iter().all(|word| is_in_sight(word) || hide_digits && is_words(word))
}

/// What the check's path reaches, where it has one. A command sees the whole output.
fn checked_part(check: &Check, output: &str) -> Option<String> {
    let path = check.path.as_ref().filter(|_| !matches!(check.kind, CheckKind::Command { .. }))?;
    let steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty()).join("/");
    serde_json::from_str::<Value>(output).ok()?.pointer(&format!("/{steps}")).map(Value::to_string)
}
