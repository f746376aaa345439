//! What differs between two versions of a golden set.

use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;
use strum::IntoStaticStr;

use super::fields::CaseField;
use crate::model::{CaseEdits, Check, GoldenCase, Name, case_order};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Edit {
    Added,
    Changed,
    Retired,
}

impl Edit {
    pub const ALL: [Self; 3] = [Self::Added, Self::Changed, Self::Retired];

    /// The ids of the cases that had this kind of edit.
    pub fn among(self, edits: &[CaseEdit]) -> impl Iterator<Item = Name> {
        edits.iter().filter(move |edit| edit.change == self).map(|edit| edit.case_id)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CaseEdit {
    pub case_id: Name,
    pub change: Edit,
    /// Those that differ, for a changed case.
    pub fields: Vec<&'static str>,
    pub before: Option<GoldenCase>,
    pub after: Option<GoldenCase>,
}

/// Both sides are in [`case_order`], and so is the result.
pub fn edits(before: &[GoldenCase], after: &[GoldenCase]) -> Vec<CaseEdit> {
    let pairs = before.iter().merge_join_by(after, |a, b| case_order(&a.case_id, &b.case_id));
    let edit = |pair: EitherOrBoth<&GoldenCase>| {
        let (case_id, change, fields) = match pair {
            EitherOrBoth::Both(before, after) if before == after => return None,
            EitherOrBoth::Both(before, after) => {
                (after.case_id, Edit::Changed, differing_fields(before, after))
            }
            EitherOrBoth::Left(before) => (before.case_id, Edit::Retired, Vec::new()),
            EitherOrBoth::Right(after) => (after.case_id, Edit::Added, Vec::new()),
        };
        let (before, after) = pair.left_and_right();
        Some(CaseEdit { case_id, change, fields, before: before.cloned(), after: after.cloned() })
    };
    pairs.filter_map(edit).collect()
}

fn differing_fields(before: &GoldenCase, after: &GoldenCase) -> Vec<&'static str> {
    CaseField::all().filter(|field| field.differs(before, after)).map(CaseField::name).collect()
}

/// The edits after which a case's verdict can no longer be compared with its earlier one.
pub fn case_edits(edits: &[CaseEdit], app_checks: &[Check]) -> CaseEdits {
    let mut found = CaseEdits::default();
    for edit in edits {
        match (&edit.before, &edit.after) {
            (Some(before), Some(after)) if asks_something_else(before, after, app_checks) => {
                found.rewritten.push(edit.case_id)
            }
            (Some(_), None) => found.retired.push(edit.case_id),
            _ => {}
        }
    }
    found
}

/// A criterion that was only added or dropped leaves the others comparable.
fn asks_something_else(before: &GoldenCase, after: &GoldenCase, app_checks: &[Check]) -> bool {
    let checks_of = |case: &GoldenCase, criterion: &str| {
        let named = case.checks_or(app_checks).iter().filter(|check| check.criterion_name() == criterion);
        named.map(|check| (check.kind.clone(), check.path.clone())).collect_vec()
    };
    let is_redefined = |check: &Check| {
        let is = checks_of(after, check.criterion_name());
        !is.is_empty() && is != checks_of(before, check.criterion_name())
    };
    (&before.input, &before.context, &before.expected) != (&after.input, &after.context, &after.expected)
        || before.checks_or(app_checks).iter().any(is_redefined)
}
