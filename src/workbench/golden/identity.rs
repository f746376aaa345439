//! What makes two golden cases the same one, and the id of a case that has none.

use itertools::Itertools;

use crate::{
    Error, Result,
    import::{case_id, case_id_apart, fingerprint},
    model::{GoldenCase, Name, NameMap},
};

/// The id that a result with this input and context gets when it has none of its own.
pub fn content_id(case: &GoldenCase) -> Option<Name> {
    case.input.as_ref().map(|input| case_id(fingerprint(Some(input)), case.context.as_ref()))
}

pub fn check(case: &GoldenCase) -> Result<()> {
    if case.case_id.is_empty() && case.input.is_none() {
        return Err(
            Error::new("a case has neither a case_id nor an input").hint("Give it one, or remove it.")
        );
    }
    Ok(())
}

/// Gives every case an id, and sets aside the ids of exact repeats. Two cases under one id are an error.
pub fn identified(mut cases: Vec<GoldenCase>) -> Result<(Vec<GoldenCase>, Vec<Name>)> {
    cases.iter().try_for_each(check)?;
    let unnamed = cases.iter_mut().filter(|case| case.case_id.is_empty());
    for (shared, mut group) in unnamed.into_group_map_by(|case| content_id(case).unwrap_or_default()) {
        let expected = |case: &GoldenCase| fingerprint(case.expected.as_ref());
        let are_apart = !group.iter().map(|case| expected(case)).all_equal();
        for case in &mut group {
            case.case_id = if are_apart { case_id_apart(shared, expected(case)) } else { shared };
        }
    }
    let (mut places, mut kept) = (NameMap::<usize>::default(), Vec::<GoldenCase>::new());
    let mut repeats = Vec::new();
    for (position, case) in cases.into_iter().enumerate() {
        match places.get(&case.case_id) {
            None => {
                places.insert(case.case_id, kept.len());
                kept.push(case);
            }
            Some(&first) if kept[first] == case => repeats.push(case.case_id),
            Some(_) => {
                let problem = format!(
                    "case {} has the id `{}`, as an earlier and different case does",
                    position + 1,
                    case.case_id
                );
                return Err(
                    Error::new(problem).hint("Give each its own case_id, or remove one. Nothing was stored.")
                );
            }
        }
    }
    Ok((kept, repeats))
}
