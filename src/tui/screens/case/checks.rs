//! Each criterion's verdict on an attempt, with its reason, its values and how they differ.

use itertools::Itertools;

use super::viewer::Side;
use crate::{
    model::{Outcome, Payload},
    present::{
        cases::difference,
        numbers,
        text::{cut, plural},
    },
    tui::{
        Role,
        widgets::{Document, Paragraph, charts, readable},
    },
    workbench::cases::ScoreDetail,
};

/// A longer value is folded until the user asks for it.
const FOLDED_LINES: usize = 6;
const FOLDED_BYTES: usize = 600;

/// Failing criteria come first, and each starts level with itself on the other side.
pub(super) fn document(sides: &[Side], is_expanded: bool) -> Document {
    let by_criterion: Vec<_> = sides
        .iter()
        .map(|side| side.attempt.scores.iter().into_group_map_by(|score| score.criterion))
        .collect();
    let failing = sides
        .iter()
        .rev()
        .flat_map(|side| &side.criteria)
        .filter(|(_, outcome)| !outcome.passed())
        .map(|one| one.0);
    let all = sides.iter().rev().flat_map(|side| &side.attempt.scores).map(|score| score.criterion);
    let mut document = Document::default();
    for name in failing.chain(all).unique() {
        let mut parts = by_criterion.iter().map(|scores| {
            let mut part = Document::default();
            scores.get(&name).into_iter().flatten().for_each(|score| write(&mut part, score, is_expanded));
            part
        });
        document.extend(parts.next().unwrap_or_default(), parts.next());
    }
    document
}

fn verdict(score: &ScoreDetail) -> Paragraph {
    let symbol = charts::outcome(Outcome::of_all(score.verdict));
    let line =
        Paragraph::default().and_spans([symbol, " ".into()]).hanging().and(&score.criterion, Role::Strong);
    line.and(if score.hard { " (hard check)" } else { "" }, Role::Warning)
}

/// Why a check failed, in brief.
pub(super) fn summary(score: &ScoreDetail) -> Paragraph {
    let values = match (&score.diff, &score.text.expected, &score.text.actual) {
        (Some(diff), ..) if !diff.is_empty() => {
            format!("  {}", diff.iter().take(4).map(difference).join("; "))
        }
        (_, Some(expected), Some(actual)) => {
            format!("  expected {}, got {}", cut(expected, 40), cut(actual, 40))
        }
        _ => String::new(),
    };
    let reason = cut(score.text.reason.as_deref().unwrap_or_default(), FOLDED_BYTES);
    verdict(score).and(&cut(&values, FOLDED_BYTES), Role::Plain).and(&format!("  {reason}"), Role::Quiet)
}

fn write(document: &mut Document, score: &ScoreDetail, is_expanded: bool) {
    let value = score.value.filter(|value| score.verdict.is_none() || ![0.0, 1.0].contains(value));
    let notes = [
        value.map(|value| numbers::cell(&value.into()).into_owned()),
        score.scorer_version.map(|version| version.to_string()),
    ];
    document.push(verdict(score).and(&format!("  {}", notes.into_iter().flatten().join(" · ")), Role::Quiet));

    let diff = score
        .diff
        .as_ref()
        .map(|diff| diff.iter().map(difference).join("\n"))
        .filter(|lines| !lines.is_empty());
    let text = &score.text;
    let values = [
        ("reason", &text.reason),
        ("diff", &diff),
        ("expected", &text.expected),
        ("actual", &text.actual),
        ("evidence", &text.evidence),
    ];
    for (label, value) in values.into_iter().filter_map(|(label, value)| Some((label, value.as_ref()?))) {
        let payload = Payload::Text(value.clone());
        let whole = readable(&payload);
        let line_end = whole.match_indices('\n').nth(FOLDED_LINES - 1).map_or(whole.len(), |found| found.0);
        let end =
            if is_expanded { whole.len() } else { line_end.min(whole.floor_char_boundary(FOLDED_BYTES)) };
        document.labelled(&format!("  {label:<9}"), &whole[..end]);
        let folded = match whole[end..].matches('\n').count() {
            _ if end == whole.len() => continue,
            0 => plural(whole[end..].chars().count(), "more character"),
            lines => plural(lines, "more line"),
        };
        document.push(Paragraph::styled(&format!("{:11}… {folded}; z unfolds", ""), Role::Accent));
    }
}
