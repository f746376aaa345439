//! What may not come in as Langfuse has it: text from production is masked, and what was purged stays out.

use serde_json::Value;

use super::item;
use crate::{
    Result,
    analysis::masking::{Masker, TraceMask},
    langfuse::{DatasetItem, ExperimentItem},
    model::{GoldenCase, GoldenSet, Payload},
    store::purge::Purged,
};

fn is_from_production(item: &DatasetItem) -> bool {
    item.source_trace_id.is_some() || item.source_observation_id.is_some()
}

/// The item's case as Flipside may store it. One that was written by hand stays exact.
pub fn masked_case(item: &DatasetItem, masker: &Masker) -> Result<GoldenCase> {
    let mut case = item::to_case(item)?;
    if is_from_production(item) {
        let mut mask = masker.trace();
        case.input.iter_mut().for_each(|input| mask.payload(input));
        case.expected.iter_mut().for_each(|expected| mask.known_only(expected));
        case.context.iter_mut().chain(&mut case.metadata).for_each(|text| mask.payload(text));
        mask.tags(&mut case.tags);
    }
    Ok(case)
}

/// For a push: where `ours` only holds a masked copy of the item's text, the item keeps its own.
pub fn unmasked_case(ours: &GoldenCase, item: &DatasetItem, masker: &Masker) -> GoldenCase {
    let mut case = ours.clone();
    let (Ok(whole), Ok(masked)) = (item::to_case(item), masked_case(item, masker)) else { return case };
    if masked == whole {
        return case;
    }
    let masked = item::spelled_as(ours, masked);
    let fields = [
        (&mut case.input, masked.input, whole.input),
        (&mut case.expected, masked.expected, whole.expected),
        (&mut case.context, masked.context, whole.context),
        (&mut case.metadata, masked.metadata, whole.metadata),
    ];
    for (own, masked, whole) in fields {
        if *own == masked {
            *own = whole;
        }
    }
    if case.tags == masked.tags {
        case.tags = whole.tags;
    }
    case
}

/// `source` is the dataset's item that it ran. One that is no longer listed may be from production.
/// The scores' values are Langfuse's verdicts, and stay as they are.
pub fn mask_result(result: &mut ExperimentItem, source: Option<&DatasetItem>, masker: &Masker) {
    if source.is_some_and(|source| !is_from_production(source)) {
        return;
    }
    let mut mask = masker.trace();
    mask_value(&mut result.input, &mut mask, TraceMask::payload);
    mask_value(&mut result.expected_output, &mut mask, TraceMask::known_only);
    mask_value(&mut result.output, &mut mask, TraceMask::payload);
    mask_value(&mut result.experiment_item_metadata, &mut mask, TraceMask::payload);
    for score in &mut result.scores {
        score.comment.iter_mut().for_each(|comment| mask.string(comment));
        if let Value::String(remark) = &mut score.value {
            mask.string(remark);
        }
    }
}

fn mask_value<'a>(value: &mut Value, mask: &mut TraceMask<'a>, how: fn(&mut TraceMask<'a>, &mut Payload)) {
    if let Some(mut payload) = Payload::from_value(value.take()) {
        how(mask, &mut payload);
        *value = payload.to_value();
    }
}

/// What was purged from one app.
pub struct Gone<'a> {
    pub purged: Purged,
    pub app: &'a str,
    pub golden: &'a GoldenSet,
}

impl Gone<'_> {
    pub fn has_item(&self, item: &DatasetItem) -> bool {
        let own_target = item.metadata[item::OWN_KEY]["target_id"].as_str();
        let mut traces = item.source_trace_id.as_deref().into_iter().chain(own_target);
        self.has_id(&item.id) || traces.any(|trace| self.purged.has_trace(self.app, trace))
    }

    pub fn has_result(&self, result: &ExperimentItem, source: Option<&DatasetItem>) -> bool {
        self.has_id(&result.experiment_item_id)
            || self.purged.has_trace(self.app, &result.trace_id)
            || source.is_some_and(|source| self.has_item(source))
    }

    /// A purged case's id may since have gone to another.
    fn has_id(&self, item_id: &str) -> bool {
        let id = item::case_id(item_id);
        self.purged.has_case_id(self.app, id) && self.golden.case(id).is_none()
    }
}
