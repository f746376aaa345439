//! The golden cases that wrong answers became, and the answers that were left out.

use itertools::Itertools;

use super::PRINTED_ITEMS;
use crate::{
    model::{Table, Tone},
    present::{
        Document, Layout, golden,
        text::{plural, some_of},
    },
    workbench::review::fix::{Fix, Obstacle},
};

/// For the answers that lack a right one.
pub const REMEDY: &str = r#"Give the right answer with `flipside fix TARGET_ID --expected TEXT`. Where there is no single one, say what to check, as in --checks '{"type": "not_contains", "value": "guaranteed"}', or --checks judge:NAME for a judge in flipside.toml."#;

fn obstacle(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::NotStored => "the workspace does not hold the text",
        Obstacle::NoInput => "there is no input",
        Obstacle::Duplicate => "the set has a case with the same input and context",
        Obstacle::NoExpected => "nothing says what the right answer is",
        Obstacle::WrongExpected => "the expected value is at fault, and needs the right one",
        Obstacle::OnlyVerdict => "its override is a verdict, and does not say what the right answer is",
        Obstacle::Masked => "the right answer holds a masked value, which the app could never give",
    }
}

/// What was left out of a fix, a sentence for each reason.
pub fn left_out(fix: &Fix) -> impl Iterator<Item = String> {
    let by_reason = fix.left_out.iter().map(|(id, why)| (obstacle(*why), id)).into_group_map();
    by_reason.into_iter().sorted().map(|(why, ids)| format!("Left out {}: {why}.", some_of(&ids, 3)))
}

pub fn fixed(fix: &Fix) -> Document {
    let outcome = match &fix.change {
        Some(change) => golden::change(change),
        None if !fix.cases.is_empty() => {
            vec![format!("This would add or update {}.", plural(fix.cases.len(), "case"))]
        }
        None if fix.left_out.is_empty() => {
            vec!["No case is proposed. A FAIL label or an override proposes one.".into()]
        }
        None => Vec::new(),
    };
    let lacks_expected = fix.left_out.iter().any(|(_, why)| why.is_about_expected());
    let rows = fix.cases.iter().map(|case| {
        vec![
            case.target_id.as_ref().into(),
            case.cause.as_ref().into(),
            case.input.as_ref().into(),
            case.expected.as_ref().into(),
        ]
    });
    Document::default()
        .sentences(outcome, None)
        .sentences(left_out(fix), Some(Tone::Warning))
        .sentences(lacks_expected.then(|| REMEDY.into()), None)
        .table(
            Table::new("Cases", &["target", "cause", "input", "expected"], rows),
            Layout::Section(PRINTED_ITEMS),
        )
}
