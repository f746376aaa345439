//! One answer as a reviewer reads it, beside what the app had to go on.

use std::ops::Range;

use itertools::Itertools;
use ratatui::style::Style;

use crate::{
    analysis::{
        confidence::Detector,
        labels::Labels,
        wrong::{cause::readable, item::Item},
    },
    model::{Cause, Label, Payload},
    present,
    tui::{
        Role,
        widgets::{self, Document, Paragraph},
    },
    workbench::review::{queue::Entry, wrong::WrongItem},
};

const EXPECTED: Role = Role::Added;
const CLAIM: Role = Role::Removed;
/// Marks are looked for in the start of a text, and the rest is shown plain.
const MARKED_BYTES: usize = 256 << 10;
/// A mark further into the context than this may be out of sight, so its passage is also shown first.
const IN_SIGHT: usize = 240;
const AROUND_A_MARK: usize = 70;
/// Of a longer input, only the start stands above the answer.
const INPUT_BYTES: usize = 400;

type Marks = Vec<(Range<usize>, Role)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Lead {
    #[default]
    Context,
    Verdicts,
    /// The context, and no suggested cause.
    Blind,
}

pub struct Sheet {
    pub answer: Document,
    pub evidence: Document,
    pub cause: Option<Paragraph>,
}

impl Sheet {
    pub fn of(entry: Entry, lead: Lead, detector: &Detector) -> Self {
        let wrong = WrongItem::of(entry.item, &Labels::new(entry.labels));
        let mut parts = [context(&wrong, lead), verdicts(&wrong)];
        if lead == Lead::Verdicts {
            parts.reverse();
        }
        let mut evidence = Document::default();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            (!evidence.is_empty()).then(|| evidence.push(Paragraph::default()));
            evidence.extend(part, None);
        }
        let has_a_cause = lead != Lead::Blind && wrong.item.output.is_some();
        let cause = has_a_cause.then(|| Paragraph::sentence(&present::wrong::cause(&wrong), None));
        Self { answer: answer(&wrong.item, detector), evidence, cause }
    }
}

pub fn cause_choices() -> impl Iterator<Item = (Cause, &'static str)> {
    <Cause as strum::VariantArray>::VARIANTS.iter().map(|&cause| (cause, present::wrong::meaning(cause)))
}

fn title(document: &mut Document, words: &str) {
    document.push(Paragraph::styled(words, Style::from(Role::Accent).bold()));
}

/// An answer with its words of doubt marked.
pub fn output(document: &mut Document, output: &Payload, detector: &Detector) {
    let text = widgets::readable(output);
    let cues = detector.cues(&text[..text.floor_char_boundary(MARKED_BYTES)]);
    marked(document, &text, &cues.into_iter().map(|cue| (cue.at, Role::Found)).collect());
}

fn answer(item: &Item, detector: &Detector) -> Document {
    let mut document = Document::default();
    let input = item.input.as_ref().map(readable).unwrap_or_default();
    let start = &input[..input.floor_char_boundary(INPUT_BYTES)];
    let is_long = start.len() < input.len() || start.lines().count() > 3;
    if is_long {
        document.text(&present::text::cut(start, 100), Role::Quiet);
    } else if !input.is_empty() {
        document.text(&input, Role::Quiet);
    }
    match &item.output {
        Some(answer) => {
            title(&mut document, if item.confident { "Answer" } else { "Answer, not confident" });
            output(&mut document, answer, detector);
        }
        None => document.text("The workspace does not hold this answer.", Role::Quiet),
    }
    if let Some(expected) = &item.expected {
        title(&mut document, if item.case_id.is_some() { "Expected" } else { "The user's correction" });
        document.text(&widgets::readable(expected), Role::Good);
    }
    if is_long {
        document.heading("Input");
        document.text(&input, Role::Plain);
    }
    document
}

fn context(wrong: &WrongItem, lead: Lead) -> Document {
    let mut document = Document::default();
    let Some(text) = wrong.item.readable_context() else { return document };
    let (expected, claims) = (&wrong.diagnosis.expected_at, &wrong.diagnosis.claim_at);
    let mut marks: Marks = expected.iter().map(|at| (at.clone(), EXPECTED)).collect();
    marks.extend(claims.iter().filter(|_| lead != Lead::Blind).map(|at| (at.clone(), CLAIM)));
    let firsts = marks.iter().unique_by(|mark| mark.1 as u8).cloned().collect_vec();
    let legend = firsts.iter().fold(
        Paragraph::styled("Context", Style::from(Role::Accent).bold()),
        |line, &(_, role)| {
            line.and("  ", Role::Plain).and(if role == EXPECTED { "expected" } else { "answered" }, role)
        },
    );
    document.push(legend);
    if firsts.iter().any(|(at, _)| at.start > IN_SIGHT) {
        for (at, role) in firsts {
            let before = &text[text.ceil_char_boundary(at.start.saturating_sub(AROUND_A_MARK))..at.start];
            let after = &text[at.end..text.floor_char_boundary(at.end + AROUND_A_MARK)];
            let passage = Paragraph::styled("…", Role::Quiet).and(before, Role::Plain).and(&text[at], role);
            document.push(passage.and(after, Role::Plain).and("…", Role::Quiet));
        }
        document.heading("All of it");
    }
    marks.sort_by_key(|(at, _)| at.start);
    marked(&mut document, &text, &marks);
    document
}

fn verdicts(WrongItem { item, labels, .. }: &WrongItem) -> Document {
    let mut document = Document::default();
    let flags = present::wrong::flags(item).join(", ");
    if !flags.is_empty() {
        document.push(Paragraph::styled("The user: ", Role::Quiet).and(&flags, Role::Warning));
    }
    for score in item.scores.iter().sorted_by_key(|score| score.verdict == crate::model::Verdict::Pass) {
        let (word, tone) = present::review::verdict(score.verdict);
        document.push(
            Paragraph::styled(word, Role::from(tone))
                .and(&format!(" {}", present::wrong::scorer(score)), Role::Quiet),
        );
        score.reason.iter().for_each(|reason| document.text(reason, Role::Plain));
    }
    for label in labels {
        document.push(
            Paragraph::styled(&present::review::label(label), role(label))
                .and(&format!(" by {}", label.labeller), Role::Quiet),
        );
        label.note.iter().for_each(|note| document.text(note, Role::Plain));
    }
    document
}

fn role(label: &Label) -> Role {
    label.label.map_or(Role::Quiet, |verdict| present::review::verdict(verdict).1.into())
}

/// `marks` are in order. Only lines that hold one are built here, so the rest keep the reader's limits.
fn marked(document: &mut Document, text: &str, marks: &Marks) {
    let (mut shown, mut marks) = (0, marks.iter().peekable());
    while let Some((first, _)) = marks.peek() {
        let start = text[..first.start].rfind('\n').map_or(0, |at| at + 1).max(shown);
        if start > shown {
            document.text(&text[shown..start - 1], Role::Plain);
        }
        let line_end = |from: usize| text[from..].find('\n').map_or(text.len(), |at| from + at);
        let (mut line, mut at, mut end) = (Paragraph::default(), start, line_end(first.end));
        while let Some((mark, role)) = marks.next_if(|(mark, _)| mark.start <= end) {
            if mark.start >= at {
                line = line.and(&text[at..mark.start], Role::Plain).and(&text[mark.clone()], *role);
                (at, end) = (mark.end, line_end(mark.end));
            }
        }
        let cut = text.floor_char_boundary(end.min(at + MARKED_BYTES));
        document.push(line.and(&text[at..cut], Role::Plain));
        shown = cut + usize::from(cut == end);
    }
    if shown < text.len() {
        document.text(&text[shown..], Role::Plain);
    }
}
