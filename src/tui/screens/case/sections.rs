//! The parts of a case, each as a document that sets the baseline's attempt beside the candidate's.

use itertools::Itertools;
use strum::{EnumIter, IntoStaticStr};

use super::{checks, viewer::Side};
use crate::{
    analysis::structure::differences,
    model::{AttemptText, Cell, Payload},
    present::numbers,
    tui::{
        Role,
        widgets::{Document, Paragraph, readable, structure},
    },
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, EnumIter, IntoStaticStr)]
pub enum Section {
    #[default]
    Output,
    Checks,
    Input,
    Expected,
    Messages,
    Details,
}

type Field = fn(&AttemptText) -> &Option<Payload>;

const OUTPUT: [(&str, Field); 4] = [
    ("Error", |text| &text.error),
    ("Output", |text| &text.output),
    ("Reasoning", |text| &text.reasoning),
    ("End state", |text| &text.end_state),
];
const INPUT: [(&str, Field); 3] =
    [("Input", |text| &text.input), ("Context", |text| &text.context), ("Retrieved", |text| &text.retrieved)];

impl Section {
    /// `sides` is the baseline's attempt and then the candidate's, or only one of them.
    pub(super) fn document(self, sides: &[Side], is_expanded: bool) -> Document {
        let Some(newest) = sides.last() else { return Document::default() };
        let document = match self {
            Self::Output => fields(&OUTPUT, sides, sides.len() == 2),
            Self::Input => {
                let differ = |(_, field): &(&str, Field)| {
                    !sides.iter().filter_map(|side| field(&side.attempt.text).as_ref()).all_equal()
                };
                fields(&INPUT, sides, INPUT.iter().any(differ))
            }
            Self::Checks => checks::document(sides, is_expanded),
            Self::Expected => expected(&newest.attempt.text),
            Self::Messages => compared(sides, messages),
            Self::Details => compared(sides, details),
        };
        let source = match self {
            Self::Output => newest.attempt.text.output.as_ref().or(newest.attempt.text.error.as_ref()),
            Self::Input => newest.attempt.text.input.as_ref(),
            Self::Expected => newest.attempt.text.expected.as_ref(),
            Self::Messages => newest.attempt.text.messages.as_ref(),
            Self::Checks | Self::Details => None,
        };
        match source {
            _ if document.is_empty() => self.absent(),
            Some(source) => document.copying(source.as_str()),
            None => document,
        }
    }

    pub(super) fn is_in(self, sides: &[Side]) -> bool {
        let has = |field: Field| sides.iter().any(|side| field(&side.attempt.text).is_some());
        match self {
            Self::Output => OUTPUT.into_iter().any(|(_, field)| has(field)),
            Self::Input => INPUT.into_iter().any(|(_, field)| has(field)),
            Self::Checks => sides.iter().any(|side| !side.attempt.scores.is_empty()),
            Self::Expected => has(|text| &text.expected),
            Self::Messages => has(|text| &text.messages),
            Self::Details => true,
        }
    }

    fn absent(self) -> Document {
        let what =
            if self == Self::Expected { "expected value".into() } else { <&str>::from(self).to_lowercase() };
        let mut document = Document::default();
        document.push(Paragraph::styled(&format!("This case has no {what}."), Role::Quiet));
        document
    }
}

fn shown(payload: Option<&Payload>) -> std::borrow::Cow<'_, str> {
    payload.map(readable).unwrap_or_default()
}

fn fields(fields: &[(&str, Field)], sides: &[Side], has_two_sides: bool) -> Document {
    let values =
        |field: Field| sides.iter().map(|side| field(&side.attempt.text).as_ref()).collect::<Vec<_>>();
    let mut present: Vec<_> = fields.iter().map(|&(name, field)| (name, values(field))).collect();
    present.retain(|(_, values)| values.iter().any(Option::is_some));
    let mut document = if has_two_sides { Document::of_two_sides() } else { Document::default() };
    for (name, values) in present {
        // The first needs no heading, as the section bears its name.
        if !document.is_empty() || !["Output", "Input"].contains(&name) {
            document.heading(name);
        }
        match values[..] {
            [before, after] if has_two_sides => compare(&mut document, before, after),
            _ => document.text(&shown(values.into_iter().flatten().next()), Role::Plain),
        }
    }
    document
}

/// Two JSON values are compared by structure, so key order and spacing make no difference.
fn compare(document: &mut Document, before: Option<&Payload>, after: Option<&Payload>) {
    match (before.and_then(structure), after.and_then(structure)) {
        (Some(was), Some(is)) => {
            if before != after && differences(&was, &is).is_empty() {
                document.pair([
                    None,
                    Some(Paragraph::styled("The same JSON, written differently.", Role::Quiet)),
                ]);
            }
            document.diff_structures(&was, &is);
        }
        _ => document.diff(&shown(before), &shown(after)),
    }
}

/// The expected value beside the output.
fn expected(text: &AttemptText) -> Document {
    let mut document = Document::of_two_sides();
    let actual = text.end_state.as_ref().or(text.output.as_ref());
    if text.expected.is_some() {
        compare(&mut document, text.expected.as_ref(), actual);
    }
    document
}

fn compared(sides: &[Side], write: fn(&Side) -> String) -> Document {
    let texts: Vec<_> = sides.iter().map(write).collect();
    let mut document = Document::default();
    match &texts[..] {
        all if all.iter().all(String::is_empty) => {}
        [before, after] => document.diff(before, after),
        only => document.text(&only.concat(), Role::Plain),
    }
    document.style_lines("● ", Role::Accent);
    document.style_lines("  → ", Role::Warning);
    document
}

fn messages(side: &Side) -> String {
    let indented = |text: &str, by: &str| text.lines().map(|line| format!("{by}{line}")).collect::<Vec<_>>();
    let mut lines = Vec::new();
    for message in side.attempt.text.conversation() {
        lines.push(format!("● {}", [Some(message.role), message.name].into_iter().flatten().join(" ")));
        lines.extend(indented(&shown(Some(&Payload::Text(message.content))), "  "));
        for call in message.tool_calls {
            lines.push(format!("  → {}", call.name));
            lines.extend(indented(&shown(Some(&Payload::Json(call.arguments))), "      "));
        }
    }
    lines.join("\n")
}

fn details(side: &Side) -> String {
    let (meta, usage) = (side.run.meta(), side.attempt.usage);
    let known = |facts: Vec<(&str, Cell)>| {
        let known = facts.into_iter().filter(|(_, cell)| *cell != Cell::Empty);
        known.map(|(name, cell)| format!("  {name}: {}", numbers::cell(&cell))).join("\n")
    };
    let run = known(vec![
        ("id", (&meta.run_id).into()),
        ("created", meta.created_at.into()),
        ("prompt", meta.prompt_version.as_ref().into()),
        ("model", meta.model.as_ref().into()),
        ("branch", meta.branch.as_ref().into()),
        ("commit", meta.commit.as_ref().into()),
        ("dataset", meta.dataset_version.as_ref().into()),
    ]);
    let attempt = known(vec![
        ("repeat", format!("{} of {}", side.repeat + 1, numbers::count(side.outcomes.len())).into()),
        ("tags", Some(side.attempt.tags.iter().join(", ")).filter(|tags| !tags.is_empty()).into()),
        ("label", side.attempt.text.label.as_ref().into()),
        ("trace", side.attempt.text.trace_id.as_ref().into()),
        ("tokens in", usage.tokens_in.into()),
        ("tokens out", usage.tokens_out.into()),
        ("latency", usage.latency_ms.map(Cell::Millis).into()),
        ("cost", usage.cost_usd.map_or("unknown".into(), Cell::Usd)),
        ("cached", usage.cached.into()),
        ("hedged", side.attempt.hedged.into()),
    ]);
    let metadata = side
        .attempt
        .text
        .metadata
        .as_ref()
        .map(|json| format!("\n● Metadata\n  {}", shown(Some(json)).replace('\n', "\n  ")));
    format!("● Attempt\n{attempt}\n● Run\n{run}{}", metadata.unwrap_or_default())
}
