//! An answer and its scores, in the form in which a run keeps them.

use crate::{
    Result,
    import::{Raw, conversation, fingerprint, spelling},
    model::{Attempt, AttemptText, GoldenCase, Payload, Usage, secrets},
    runner::{protocol::Response, scoring::Graded},
};

pub struct Finished {
    pub attempt: Attempt,
    pub text: AttemptText,
}

pub fn facts_and_text(response: Response, repeat: u32, is_cached: bool) -> (Attempt, AttemptText) {
    let Response { tokens_in, tokens_out, latency_ms, cost_usd, .. } = response;
    let attempt = Attempt {
        repeat,
        hedged: response.hedged,
        usage: Usage { tokens_in, tokens_out, latency_ms, cost_usd, cached: Some(is_cached) },
        app_failed: response.error.is_some(),
        ..Attempt::default()
    };
    let text = AttemptText {
        output: response.output,
        retrieved: response.context,
        reasoning: response.reasoning,
        end_state: response.end_state,
        messages: response.messages.map(in_one_form),
        error: response.error,
        trace_id: response.trace_id,
        metadata: response.metadata,
        ..AttemptText::default()
    };
    (attempt, text)
}

/// OpenAI's and Anthropic's messages as the screens read them. Anything else is kept as it came.
fn in_one_form(messages: Payload) -> Payload {
    let Payload::Json(json) = &messages else { return messages };
    conversation::messages(Raw::json(json)).and_then(|read| conversation::payload(&read)).unwrap_or(messages)
}

/// The checks have seen the real text, so its secrets are hidden here.
pub fn finish(
    case: &GoldenCase,
    attempt: Attempt,
    text: AttemptText,
    graded: Vec<Graded>,
) -> Result<Finished> {
    let (mut scores, mut score_texts) = (Vec::new(), Vec::new());
    let holds_a_secret = text.output.as_ref().is_some_and(|output| secrets::holds_any(output.as_str()));
    for mut one in graded {
        if let Some(halt) = one.halt() {
            return Err(halt);
        }
        one.score.labels.take_if(|(expected, actual)| {
            holds_a_secret || secrets::holds_any(expected) || secrets::holds_any(actual)
        });
        scores.push(one.score);
        score_texts.push(one.text);
    }
    let attempt = Attempt {
        case_id: case.case_id,
        input_hash: fingerprint(case.input.as_ref()),
        expected_hash: fingerprint(case.expected.as_ref()),
        spelling_hash: spelling([case.input.as_ref(), case.expected.as_ref()]),
        overall: None,
        scores: scores.into(),
        tags: case.tags.as_slice().into(),
        ..attempt
    };
    let mut text = AttemptText {
        input: case.input.clone(),
        context: case.context.clone(),
        expected: case.expected.clone(),
        scores: score_texts,
        ..text
    };
    secrets::hide_in(&mut text);
    Ok(Finished { attempt, text })
}
