//! What came of asking the app again.

use crate::{
    analysis::wrong::reproduction::Finding,
    model::{Table, Tone},
    present::{Document, Layout, text::plural},
    workbench::review::reproduce::{Reproduction, Rerun},
};

pub fn finding(found: &Reproduction) -> Document {
    let (meaning, tone) = match found.finding {
        Finding::Systematic => {
            ("The fault is in the prompt, the model or the context, and not in chance.", Tone::Bad)
        }
        Finding::Sampling => ("The app can get it right, and does not do so reliably.", Tone::Warning),
        Finding::NotReproduced => {
            ("It is rare, or something that the app reads has changed since.", Tone::Good)
        }
        Finding::Inconclusive => {
            ("Some attempts gave an error, or an answer that nothing could score.", Tone::Warning)
        }
    };
    let name = <&str>::from(found.finding).replace('_', " ");
    let unchecked = "No check applies, so the same answer counts as wrong, and one that holds the expected value as right.";
    Document::default()
        .heading(format!("Wrong {} of {}: {name}", found.wrong, plural(found.times, "time")), Some(tone))
        .sentence(found.stopped.as_deref().unwrap_or(meaning))
        .sentences((!found.is_checked).then(|| unchecked.into()), Some(Tone::Quiet))
}

pub fn reproduced(found: &Reproduction) -> Document {
    let row = |(index, answer): (usize, &Rerun)| {
        vec![
            (index + 1).into(),
            answer.outcome.into(),
            answer.output.as_ref().into(),
            answer.reason.as_ref().into(),
        ]
    };
    let table = Table::new(
        "Answers",
        &["attempt", "outcome", "output", "reason"],
        found.answers.iter().enumerate().map(row),
    );
    finding(found).table(table, Layout::Section(usize::MAX))
}
