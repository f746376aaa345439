//! The fields of a kind of record, and the other names that they go by.

use std::collections::HashSet;

use crate::import::{ReadOptions, value::squashed};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub name: &'static str,
    /// Beside the common ones for its name. One that starts with `?` counts only when no other does.
    pub aliases: &'static [&'static str],
    /// Every row must have a value.
    pub required: bool,
}

/// A field's own name fits best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Exact,
    Alias,
    LastResort,
}

impl Field {
    pub const fn required(name: &'static str, aliases: &'static [&'static str]) -> Self {
        Self { name, aliases, required: true }
    }

    pub const fn optional(name: &'static str, aliases: &'static [&'static str]) -> Self {
        Self { name, aliases, required: false }
    }

    /// Each name in its [`squashed`] form.
    pub(super) fn names(&self) -> impl Iterator<Item = (String, Fit)> {
        let aliases = self.aliases.iter().copied().chain(common_aliases(self.name).split_whitespace());
        let fit = |alias: &str| if alias.starts_with('?') { Fit::LastResort } else { Fit::Alias };
        std::iter::once((squashed(self.name), Fit::Exact))
            .chain(aliases.map(move |alias| (squashed(alias), fit(alias))))
    }

    pub(in crate::import) fn all_names(&self) -> impl Iterator<Item = String> {
        self.names().map(|(name, _)| name)
    }

    /// Whether a key or a column of this name can be this field.
    pub(in crate::import) fn answers_to(&self, name: &str) -> bool {
        let name = squashed(name);
        self.names().any(|(known, _)| known == name)
    }
}

fn common_aliases(field: &str) -> &'static str {
    match field {
        "case_id" => {
            "id test_id test_case_id sample_id example_id task_id question_id item_id ?case ?qid ?uid"
        }
        "input" => "question prompt query user_input inputs ?instruction ?problem ?user_message ?transcript",
        "output" => {
            "answer response completion prediction outputs model_answer model_output model_response \
             actual_output actual_answer generated_answer generation ?reply ?predicted"
        }
        "expected" => {
            "ground_truth ground_truths truth reference target gold ideal expected_output expected_answer \
             expected_response reference_answer golden_answer gold_answer gold_answers ?correct_answer"
        }
        "verdict" => "passed pass is_pass is_passed pass_fail success is_success acceptable",
        "criterion" => "criterion_name criterion_id scorer_id scorer metric metric_name check_name ?check",
        "tags" => "tag ?categories ?category",
        "reason" => "explanation rationale justification",
        "app" => "application app_name",
        "model" => "model_name model_id",
        "trace_id" => "?request_id",
        "user_id" => "?user",
        "tokens_in" => "input_tokens prompt_tokens",
        "tokens_out" => "output_tokens completion_tokens",
        "latency_ms" => "duration_ms ?elapsed_ms ?response_time_ms ?time_ms",
        "cost_usd" => "cost ?total_cost",
        "labeller" => "labeler annotator reviewer rater",
        "at" | "created_at" | "scored_at" | "added_at" | "released_at" => {
            "timestamp ?datetime ?date ?created_at"
        }
        _ => "",
    }
}

/// Tells a header from a title: whether a cell names a field, or a column that the user named.
pub fn known_names(fields: &[Field], options: &ReadOptions) -> impl Fn(&str) -> bool + use<> {
    let mapped =
        options.map.iter().map(|(_, column)| column).chain(options.pass_at.iter().map(|(name, _)| name));
    let named = mapped.chain(&options.criteria).chain(&options.runs_from).map(|name| squashed(name));
    let names: HashSet<_> = fields.iter().flat_map(Field::names).map(|(name, _)| name).chain(named).collect();
    move |cell| cell.len() < 200 && names.contains(&squashed(cell))
}
