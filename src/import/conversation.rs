//! Chat messages as OpenAI, Anthropic and Inspect write them, brought to one form.

use itertools::Itertools;

use super::value::Raw;
use crate::model::{Message, Payload, ToolCall};

/// The words of a message's content: a string, or a list of typed parts. Reasoning is left out.
pub fn words(content: Raw<'_>) -> String {
    if !content.is_array() {
        return content.string().unwrap_or_default();
    }
    let parts = content.items().filter_map(|part| {
        let [kind, text, result] = part.pick(["type", "text", "content"]);
        match kind.word().as_deref() {
            Some("reasoning" | "thinking" | "tool_use") => None,
            Some("tool_result") => Some(words(result)),
            Some(kind) if text.is_absent() => Some(format!("[{kind}]")),
            _ => text.or(part).string(),
        }
    });
    parts.into_iter().join("\n")
}

pub fn reasoning(content: Raw<'_>) -> Option<Payload> {
    let thoughts = content.items().filter_map(|part| {
        match part.pick(["reasoning", "thinking", "summary", "redacted"]) {
            [.., summary, redacted] if redacted.is_true() => summary.string(),
            [reasoning, thinking, ..] => reasoning.or(thinking).string(),
        }
    });
    Some(thoughts.into_iter().join("\n")).filter(|text| !text.is_empty()).map(Payload::Text)
}

fn tool_call(call: Raw<'_>) -> ToolCall {
    let function = call.get("function");
    let [name, arguments, input, parameters] = if function.is_object() { function } else { call }.pick([
        "name",
        "arguments",
        "input",
        "inputParameters",
    ]);
    ToolCall {
        name: name.or(function).string().unwrap_or_default(),
        arguments: arguments.or(input).or(parameters).string().unwrap_or_default(),
    }
}

fn message(turn: Raw<'_>) -> Option<Message> {
    let [role, content, name, function, calls, error] =
        turn.pick(["role", "content", "name", "function", "tool_calls", "error"]);
    let uses = content.items().filter(|part| part.get("type") == Raw::Json("\"tool_use\""));
    Some(Message {
        role: role.string()?,
        content: Some(words(content))
            .filter(|words| !words.is_empty())
            .or_else(|| error.get("message").string())
            .unwrap_or_default(),
        name: name.or(function).string(),
        tool_calls: calls.items().chain(uses).map(tool_call).collect(),
    })
}

/// `None` unless every item of the list is a message.
pub fn messages(list: Raw<'_>) -> Option<Vec<Message>> {
    let messages: Option<Vec<_>> = Raw::Json(&list.structure()?).items().map(message).collect();
    messages.filter(|messages| !messages.is_empty())
}

/// One turn, for a source that lists the tools that were called and not the conversation.
pub fn of_tool_calls(calls: Raw<'_>) -> Option<Vec<Message>> {
    let tool_calls = Some(calls.items().map(tool_call).collect_vec()).filter(|calls| !calls.is_empty())?;
    Some(vec![Message { role: "assistant".into(), tool_calls, ..Message::default() }])
}

pub fn payload(messages: &[Message]) -> Option<Payload> {
    serde_json::to_string(messages).ok().map(Payload::Json)
}

/// The last thing that the assistant said.
pub fn last_answer(messages: &[Message]) -> Option<Payload> {
    let answer = messages.iter().rfind(|message| message.role == "assistant" && !message.content.is_empty());
    answer.map(|message| Payload::Text(message.content.clone()))
}

/// A case's input that may be a list of messages: one turn's words, or else each turn under its
/// role. The ids that tools put on messages differ from run to run, and are left out.
pub fn prompt(list: Raw<'_>) -> Option<String> {
    Some(match &messages(Some(list).filter(|list| list.is_array())?)?[..] {
        [only] => only.content.clone(),
        turns => turns.iter().map(|turn| format!("{}: {}", turn.role, turn.content)).join("\n\n"),
    })
}
