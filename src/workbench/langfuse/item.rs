//! A golden case as an item of a dataset, and back.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Error, Result,
    import::Raw,
    langfuse::{Dataset, DatasetItem, NewItem, Status, as_kept},
    model::{CaseSource, GoldenCase, Name, Payload, Split, Time},
    workbench::golden::read::checks_of,
};

/// The key in an item's metadata for the fields that Langfuse has no place for.
pub const OWN_KEY: &str = "flipside";
const LONGEST_ID: usize = 255;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct OwnFields {
    context: Value,
    checks: Value,
    tags: Vec<String>,
    split: Split,
    source: CaseSource,
    added_at: Option<Time>,
    cause: Option<String>,
    target_id: Option<String>,
}

/// An item's id must be unique in its whole project, so it names the dataset too.
fn item_id(dataset: &Dataset, case_id: &str) -> Result<String> {
    let id = format!("{OWN_KEY}:{}:{case_id}", dataset.id);
    if id.encode_utf16().count() > LONGEST_ID {
        return Err(Error::new(format!("the id of case `{case_id:.40}…` is too long for Langfuse"))
            .hint("Shorten it to 200 characters."));
    }
    Ok(id)
}

pub fn case_id(item_id: &str) -> &str {
    match item_id.splitn(3, ':').collect_tuple() {
        Some((OWN_KEY, _, case_id)) => case_id,
        _ => item_id,
    }
}

/// The `tags` of some metadata, which is free-form and so may hold anything there.
pub fn tags_in(metadata: Raw) -> Vec<Name> {
    metadata.get("tags").tags().unwrap_or_default()
}

/// `earlier` is the item that it takes the place of.
pub fn of_case(case: &GoldenCase, dataset: &Dataset, earlier: Option<&DatasetItem>) -> Result<NewItem> {
    let value = |payload: &Option<Payload>| payload.as_ref().map_or(Value::Null, Payload::to_value);
    let own = OwnFields {
        context: value(&case.context),
        checks: json!(case.checks),
        tags: case.tags.iter().map(ToString::to_string).collect(),
        split: case.split,
        source: case.source,
        added_at: case.added_at,
        cause: case.cause.clone(),
        target_id: case.target_id.clone(),
    };
    let mut metadata = members(value(&case.metadata));
    metadata.insert(OWN_KEY.into(), json!(own));
    Ok(NewItem {
        id: earlier.map_or_else(|| item_id(dataset, &case.case_id), |item| Ok(item.id.clone()))?,
        dataset_name: dataset.name.clone(),
        status: Status::Active,
        input: value(&case.input),
        expected_output: value(&case.expected),
        metadata: metadata.into(),
        source_trace_id: earlier.and_then(|item| item.source_trace_id.clone()),
        source_observation_id: earlier.and_then(|item| item.source_observation_id.clone()),
    })
}

pub fn archived(item: DatasetItem, dataset: &Dataset) -> NewItem {
    NewItem {
        id: item.id,
        dataset_name: dataset.name.clone(),
        status: Status::Archived,
        input: item.input,
        expected_output: item.expected_output,
        metadata: item.metadata,
        source_trace_id: item.source_trace_id,
        source_observation_id: item.source_observation_id,
    }
}

pub fn has_own_fields(item: &DatasetItem) -> bool {
    item.metadata.get(OWN_KEY).is_some()
}

pub fn to_case(item: &DatasetItem) -> Result<GoldenCase> {
    let blame = |error: Error| error.at(format_args!("item `{}`, metadata.{OWN_KEY}", item.id));
    let mut metadata = members(item.metadata.clone());
    let own: OwnFields = match metadata.shift_remove(OWN_KEY) {
        Some(own) => serde_json::from_value(own).map_err(|cause| {
            blame(Error::new(cause.to_string()).hint("Correct it in Langfuse, or push the case again."))
        })?,
        None => OwnFields {
            tags: tags_in(Raw::json(&item.metadata.to_string())).iter().map(ToString::to_string).collect(),
            split: item.metadata["split"].as_str().and_then(|word| word.parse().ok()).unwrap_or_default(),
            source: item.source_trace_id.as_ref().map_or(CaseSource::Handwritten, |_| CaseSource::Production),
            target_id: item.source_trace_id.clone(),
            ..OwnFields::default()
        },
    };
    Ok(GoldenCase {
        case_id: case_id(&item.id).into(),
        input: Payload::from_value(item.input.clone()),
        expected: Payload::from_value(item.expected_output.clone()),
        context: Payload::from_value(own.context),
        checks: checks_of(Payload::from_value(own.checks)).map_err(blame)?,
        tags: own.tags.iter().map(|tag| Name::from(tag.as_str())).sorted().dedup().collect(),
        split: own.split,
        source: own.source,
        added_at: own.added_at.or(Some(item.created_at)),
        cause: own.cause,
        target_id: own.target_id,
        metadata: (!metadata.is_empty()).then(|| Payload::Json(Value::Object(metadata).to_string())),
    })
}

/// Langfuse reorders keys, writes 1.0 as 1 and reads text as JSON. That is no edit, so `known` keeps
/// its spelling, and its age.
pub fn spelled_as(known: &GoldenCase, case: GoldenCase) -> GoldenCase {
    let is_same = |ours: &Payload, theirs: &Payload| {
        let theirs = as_kept(&theirs.to_value());
        let as_json = serde_json::from_str::<Value>(ours.as_str()).ok();
        [ours.to_value()].iter().chain(&as_json).any(|ours| as_kept(ours) == theirs)
    };
    let spell = |ours: &Option<Payload>, theirs: Option<Payload>| match (ours, &theirs) {
        (Some(own), Some(other)) if is_same(own, other) => ours.clone(),
        _ => theirs,
    };
    let has_same_checks = as_kept(&json!(known.checks)) == as_kept(&json!(case.checks));
    GoldenCase {
        input: spell(&known.input, case.input),
        expected: spell(&known.expected, case.expected),
        context: spell(&known.context, case.context),
        metadata: spell(&known.metadata, case.metadata),
        checks: if has_same_checks { known.checks.clone() } else { case.checks },
        added_at: known.added_at,
        ..case
    }
}

/// Langfuse takes any value as metadata, and a case only an object.
fn members(metadata: Value) -> Map<String, Value> {
    match metadata {
        Value::Object(members) => members,
        Value::Null => Map::new(),
        other => Map::from_iter([("metadata".to_owned(), other)]),
    }
}
