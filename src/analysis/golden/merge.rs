//! Brings one side's changes to a golden set into the other's cases, field by field.

use indexmap::IndexMap;
use serde::Serialize;

use super::{
    diff::edits,
    fields::{CaseField, Metadata},
};
use crate::model::{GoldenCase, Name, Payload};

pub type Cases = IndexMap<Name, GoldenCase>;

/// Something that both sides changed, each in its own way.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Conflict {
    pub case_id: Name,
    /// `None` where one side retired the case and the other edited it. It is then retired.
    pub field: Option<String>,
    pub kept: Option<Payload>,
    pub other: Option<Payload>,
}

/// Applies to `ours` what turned `base` into `theirs`. Where the two clash, our value stays.
pub fn merge(base: &[GoldenCase], ours: &mut Cases, theirs: &[GoldenCase]) -> Vec<Conflict> {
    let mut conflicts = Vec::new();
    for edit in edits(base, theirs) {
        let case_id = edit.case_id;
        let retired_and_edited = Conflict { case_id, field: None, kept: None, other: None };
        match (edit.before, ours.get_mut(&case_id), edit.after) {
            (Some(base), Some(own), None) => {
                conflicts.extend((*own != base).then_some(retired_and_edited));
                ours.swap_remove(&case_id);
            }
            (Some(base), Some(own), Some(other)) => conflicts.extend(merge_case(&base, own, &other)),
            (Some(_), None, Some(_)) => conflicts.push(retired_and_edited),
            (None, Some(own), Some(other)) => conflicts.extend(merge_namesakes(own, other)),
            (None, None, Some(other)) => drop(ours.insert(case_id, other)),
            (_, _, None) => {}
        }
    }
    conflicts
}

/// Each side added a case with this id.
fn merge_namesakes(own: &mut GoldenCase, other: GoldenCase) -> Vec<Conflict> {
    // One question's right answer must not become that of another.
    if CaseField::Input.differs(own, &other) {
        own.split = own.split.max(other.split);
        return vec![conflict(CaseField::Input, own, &other)];
    }
    merge_case(&GoldenCase::default(), own, &GoldenCase { added_at: own.added_at, ..other })
}

fn merge_case(base: &GoldenCase, own: &mut GoldenCase, other: &GoldenCase) -> Vec<Conflict> {
    let mut conflicts = Vec::new();
    for field in CaseField::all() {
        if !field.differs(base, other) || !field.differs(own, other) {
            continue;
        }
        match field {
            CaseField::Metadata => conflicts.extend(merge_metadata(base, own, other)),
            _ if !field.differs(base, own) => field.copy(other, own),
            CaseField::Tags => merge_items(&base.tags, &mut own.tags, &other.tags),
            CaseField::Checks => {
                // Both sides' checks stay, also where they are two rewordings of one.
                let is_reworded = |check| !own.checks.contains(check) && !other.checks.contains(check);
                let is_clash = base.checks.iter().any(is_reworded);
                merge_items(&base.checks, &mut own.checks, &other.checks);
                conflicts.extend(is_clash.then(|| conflict(field, own, other)));
            }
            _ => conflicts.push(conflict(field, own, other)),
        }
    }
    conflicts
}

fn merge_items<T: Clone + PartialEq>(base: &[T], own: &mut Vec<T>, other: &[T]) {
    own.retain(|item| other.contains(item) || !base.contains(item));
    for item in other {
        if !base.contains(item) && !own.contains(item) {
            own.push(item.clone());
        }
    }
}

fn merge_metadata(base: &GoldenCase, own: &mut GoldenCase, other: &GoldenCase) -> Vec<Conflict> {
    let [base, mut ours, theirs] = [base, &*own, other].map(|case| Metadata::of(case.metadata.as_ref()));
    let mut conflicts = Vec::new();
    for key in base.differences(&theirs) {
        let [was, kept, other] = [&base, &ours, &theirs].map(|side| side.0.get(key).cloned());
        if kept == was {
            ours.set(key, other.as_ref());
            own.metadata = ours.payload();
        } else if kept != other {
            let [kept, other] = [kept, other].map(|json| serde_json::from_str(&json?).ok());
            conflicts.push(Conflict { case_id: own.case_id, field: Some(key.clone()), kept, other });
        }
    }
    conflicts
}

fn conflict(field: CaseField, own: &GoldenCase, other: &GoldenCase) -> Conflict {
    Conflict {
        case_id: own.case_id,
        field: Some(field.name().into()),
        kept: field.value(own),
        other: field.value(other),
    }
}
