//! The lines above a case: what became of it, its history, its input and why it fails.

use itertools::Itertools;
use ratatui::{buffer::Buffer, layout::Rect, text::Line};

use super::{checks, viewer::Side};
use crate::{
    analysis::history::{HISTORY_RUNS, History},
    model::{Cell, Tone, Verdict},
    present::{decisions, text},
    tui::{
        Role,
        widgets::{Paragraph, caption, charts, paragraph},
    },
    workbench::{decisions::Remark, triage::ComparedCase},
};

/// Returns what is left below.
pub fn draw(
    case: &ComparedCase,
    remarks: &[Remark],
    side: Option<&Side>,
    history: Option<&History>,
    area: Rect,
    buffer: &mut Buffer,
) -> Rect {
    let is_tall = area.height > 30;
    let area = Rect { y: area.y + u16::from(is_tall), height: area.height - u16::from(is_tall), ..area };
    let outcome = case.after.map(|case| case.tally.outcome());
    let badge = match case.change.map_or(Cell::from(outcome), Cell::from) {
        Cell::Status(word, tone) => {
            let role = match tone {
                Tone::Bad => Role::BadBadge,
                Tone::Good => Role::GoodBadge,
                Tone::Warning | Tone::Quiet => Role::Chosen,
            };
            role.span(format!(" {} ", word.to_uppercase()))
        }
        _ => "".into(),
    };
    let past = history.map(|history| past(case, history, area.width)).unwrap_or_default();
    let tags = side.map(|side| side.attempt.tags.iter().join(", ")).unwrap_or_default();
    let name = Line::from(vec![
        badge,
        Role::Strong.span(format!(" {}", text::one_line(&case.id))),
        Role::Quiet.span(format!("  {}", text::one_line(&tags))),
    ]);
    let top = Rect { height: 1, ..area };
    caption(Rect { width: top.width.saturating_sub(past.width() as u16 + 1), ..top }, buffer, name);
    caption(top, buffer, past.right_aligned());

    let mut below = Rect { y: area.y + 1, height: area.height - 1, ..area };
    let remarks =
        remarks.iter().map(|remark| Paragraph::sentence(&decisions::remark(remark), Some(Tone::Warning)));
    below = paragraph(below, buffer, &remarks.collect_vec(), 2);
    let Some(side) = side else { return below };
    let rows = if is_tall { 3 } else { 1 };
    if let Some(input) = &side.attempt.text.input {
        let start = text::cut(input.as_str(), usize::from(area.width * rows));
        below = paragraph(
            below,
            buffer,
            &[Paragraph::styled("› ", Role::Accent).hanging().and(&start, Role::Plain)],
            rows,
        );
    }
    let failed = side
        .attempt
        .scores
        .iter()
        .filter(|score| matches!(score.verdict, Some(Verdict::Fail | Verdict::Error)));
    let reasons: Vec<_> =
        failed.filter(|_| side.attempt.text.error.is_none()).take(5).map(checks::summary).collect();
    below = paragraph(below, buffer, &reasons, rows + 1);
    Rect { y: below.y + u16::from(is_tall), height: below.height - u16::from(is_tall), ..below }
}

fn past(case: &ComparedCase, history: &History, width: u16) -> Line<'static> {
    if history.runs.len() < 3 {
        return Line::default();
    }
    let own = history.of(case.id);
    let finding = match own.first_broke_in {
        _ if own.flipped_with_no_change => {
            Role::Warning.span(if width < 100 { "flaky  " } else { "has flipped with no change  " })
        }
        Some(run) => Role::Quiet.span(format!(
            "{} {}  ",
            if width < 100 { "since" } else { "first broke in" },
            text::cut(&run.run_id, 20)
        )),
        None => "".into(),
    };
    [finding].into_iter().chain(charts::history(own.marks, HISTORY_RUNS)).collect()
}
