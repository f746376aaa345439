//! promptfoo has no case id, input or expected value: a test has only variables and a description.

use std::borrow::Cow;

use crate::{
    Result,
    import::{
        assemble::Draft,
        value::{JsonObject, Raw},
    },
};

const EXPECTED: [&str; 7] = [
    "expected",
    "expected_output",
    "expected_answer",
    "ground_truth",
    "reference",
    "reference_answer",
    "ideal",
];

/// promptfoo describes a test that it loads from a sheet as `Row #3`, which is a position.
fn is_position(description: &str) -> bool {
    description.strip_prefix("Row #").is_some_and(|number| number.parse::<u32>().is_ok())
}

pub fn describe<'a>(
    draft: &mut Draft,
    mut id: Raw<'a>,
    description: Raw<'_>,
    variables: impl Iterator<Item = (Cow<'a, str>, Raw<'a>)>,
) -> Result<()> {
    let (mut context, mut expected, mut inputs) = (Raw::Absent, Raw::Absent, Vec::new());
    for (name, value) in variables.filter(|(_, value)| !value.is_blank()) {
        match &*name {
            "case_id" | "caseId" | "test_id" | "testId" => id = id.or(value),
            "context" => context = value,
            // These hold a session's or a conversation's own state, and differ from run to run.
            "sessionId" | "_conversation" => {}
            known if EXPECTED.contains(&known) && expected.is_absent() => expected = value,
            other => {
                draft.title = draft.title.or((other == "id").then(|| value.name().ok()?).flatten());
                inputs.push((name, value));
            }
        }
    }
    let title = description.word().filter(|title| !is_position(title) && title.len() <= 200);
    draft.title = draft.title.or(title.as_deref().map(Into::into));
    let several =
        (inputs.len() > 1).then(|| inputs.iter().cloned().collect::<JsonObject>().finish()).flatten();
    let input = match inputs[..] {
        [] => Raw::Json("{}"),
        [(_, only)] => only,
        _ => several.as_ref().map_or(Raw::Absent, |object| Raw::Json(object.as_str())),
    };
    draft.case(id, input, context, expected)?;
    draft.text(|text| text.label = description.payload());
    Ok(())
}
