//! Acceptances, quarantines and notes in words.

use itertools::Itertools;

use super::{
    Document, gate,
    numbers::day,
    text::{cut, plural, some_of, without_backticks},
};
use crate::{
    config::DECISIONS_FILE,
    model::{Cell, Name, Quarantine, Table, Time, Tone},
    workbench::decisions::{Accepted, Remark, RemarkKind},
};

/// Of a reason in a sentence. The table has it whole.
const LONGEST_REASON: usize = 160;
const MOST_SENTENCES: usize = 4;

pub fn kind(kind: RemarkKind) -> String {
    match kind {
        RemarkKind::Accepted => "Accepted".into(),
        RemarkKind::Quarantined { until } if until <= Time::now() => {
            format!("Quarantine ended on {}", day(until))
        }
        RemarkKind::Quarantined { until } => format!("Quarantined until {}", day(until)),
        RemarkKind::Note => "Note".into(),
    }
}

/// For the case that it is about.
pub fn remark(remark: &Remark) -> String {
    without_backticks(&format!(
        "{} ({}, {}): {}",
        kind(remark.kind),
        remark.who,
        day(remark.when),
        remark.why
    ))
}

/// A sentence for each decision, however many cases it names.
pub fn sentences(remarks: &[Remark]) -> Vec<String> {
    let decisions =
        remarks.chunk_by(|a, b| (a.kind, &a.why, a.when) == (b.kind, &b.why, b.when)).collect_vec();
    let sentence = |of_one: &&[Remark]| {
        let ids = of_one.iter().map(|remark| remark.case_id).collect_vec();
        let cases = if ids.len() <= 3 { some_of(&ids, 3) } else { plural(ids.len(), "case") };
        let Remark { kind: what, why, who, .. } = &of_one[0];
        without_backticks(&format!("{}, {cases} ({who}): {}", kind(*what), cut(why, LONGEST_REASON)))
    };
    let rest = decisions.len().saturating_sub(MOST_SENTENCES);
    let more = (rest > 0).then(|| format!("And {} more of these.", rest));
    decisions.iter().take(MOST_SENTENCES).map(sentence).chain(more).collect()
}

pub fn table(remarks: &[Remark]) -> Table {
    let row = |remark: &Remark| {
        vec![
            remark.case_id.into(),
            kind(remark.kind).into(),
            (&remark.why).into(),
            (&remark.who).into(),
            Cell::from(remark.when),
        ]
    };
    Table::new("Decisions and notes", &["case", "what", "why", "who", "when (UTC)"], remarks.iter().map(row))
}

pub fn accepted(accepted: &Accepted) -> String {
    let Accepted { acceptance, comparison } = accepted;
    let excused = comparison
        .remarks()
        .into_iter()
        .filter(|one| one.kind == RemarkKind::Accepted && one.when == acceptance.when);
    let cases = match excused.filter(|one| one.why == acceptance.why).count() {
        0 => "the changes".into(),
        cases => plural(cases, "case"),
    };
    format!("Accepted {cases} of {}. Commit {DECISIONS_FILE} with the change.", acceptance.run)
}

/// With the gate as it now stands.
pub fn after_accepting(accepted: &Accepted) -> Document {
    let mut document = Document::default().sentence(self::accepted(accepted));
    document.blocks.extend(gate::verdict_in_words(&accepted.comparison).blocks);
    document
}

pub fn quarantined(quarantine: &Quarantine) -> (String, Option<Tone>) {
    let (cases, until) = (plural(quarantine.cases.len(), "case"), day(quarantine.until));
    match quarantine.holds_at(Time::now()) {
        true => (format!("Quarantined {cases} until {until}. Commit {DECISIONS_FILE}."), None),
        false => (
            format!(
                "The quarantine of {cases} ended on {until}, so they count as before. --undo removes it."
            ),
            Some(Tone::Warning),
        ),
    }
}

pub fn counts_again(case_ids: &[Name]) -> String {
    format!("Took it back for {}.", plural(case_ids.len(), "case"))
}
