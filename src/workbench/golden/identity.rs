//! What makes two golden cases the same one, and the id of a case that has none.

use itertools::Itertools;

use crate::{
    Error, Result,
    import::{case_id, case_id_apart, case_id_spelled, fingerprint, spelling},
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

/// Equal for cases that ask the same. Unlike [`content_id`], it tells the text `3.10` from `3.1`.
pub fn content_key(case: &GoldenCase) -> Option<Name> {
    Some(case_id_spelled(content_id(case)?, spelling([case.input.as_ref(), case.context.as_ref()])))
}

/// The first case with each [`content_key`].
pub fn by_content<'a>(cases: impl DoubleEndedIterator<Item = &'a GoldenCase>) -> NameMap<Name> {
    cases.rev().filter_map(|case| Some((content_key(case)?, case.case_id))).collect()
}

/// The id for a new case that has none, where `holder` is the case that has its [`content_id`].
pub fn new_id(case: &GoldenCase, holder: Option<&GoldenCase>) -> Option<Name> {
    let content = content_id(case)?;
    let is_lookalike = holder.is_some_and(|holder| content_id(holder) == Some(content));
    let spelling = spelling([case.input.as_ref(), case.context.as_ref()]);
    Some(if is_lookalike { case_id_apart(content, spelling) } else { content })
}

/// Gives every case an id, and says which are no exact repeats. Two cases under one id are an error.
pub fn identify(mut cases: Vec<&mut GoldenCase>) -> Result<Vec<bool>> {
    cases.iter().try_for_each(|case| check(case))?;
    let unnamed = cases.iter_mut().filter(|case| case.case_id.is_empty());
    for (shared, mut group) in unnamed.into_group_map_by(|case| content_id(case).unwrap_or_default()) {
        let expected = |case: &GoldenCase| fingerprint(case.expected.as_ref());
        let are_apart = !group.iter().map(|case| expected(case)).all_equal();
        for case in &mut group {
            case.case_id = if are_apart { case_id_apart(shared, expected(case)) } else { shared };
        }
        let spelled = |case: &GoldenCase| spelling([case.input.as_ref(), case.expected.as_ref()]);
        for (id, alike) in group.into_iter().into_group_map_by(|case| case.case_id) {
            if !alike.iter().map(|case| spelled(case)).filter(|&spelling| spelling != 0).all_equal() {
                alike.into_iter().for_each(|case| case.case_id = case_id_spelled(id, spelled(case)));
            }
        }
    }
    let (mut places, mut is_first) = (NameMap::<usize>::default(), Vec::new());
    for (position, case) in cases.iter().enumerate() {
        let first = *places.entry(case.case_id).or_insert(position);
        if first != position && cases[first] != *case {
            let (number, id) = (position + 1, case.case_id);
            let problem = format!("case {number} has the id `{id}`, as an earlier and different case does");
            return Err(
                Error::new(problem).hint("Give each its own case_id, or remove one. Nothing was stored.")
            );
        }
        is_first.push(first == position);
    }
    Ok(is_first)
}
