//! Fits styled text to a width, by wrapping it or by cutting it.

use std::ops::Range;

use ratatui::{style::Style, text::Line};
use unicode_segmentation::UnicodeSegmentation;

use super::Paragraph;
use crate::present::text;

/// The byte ranges of the rows of one line of visible text. There is always at least one, and those after
/// the first are `indent` cells narrower.
pub(super) fn rows(line: &str, width: usize, indent: usize) -> Vec<Range<usize>> {
    // A statistic stays with its letter, as in "(z 2.86)".
    let is_gap = |at: usize| line.as_bytes()[at] == b' ' && !line[..at].ends_with("(z");
    if line.is_ascii() {
        break_between((0..line.len()).map(|at| (at, 1, is_gap(at))), line.len(), [width, width - indent])
    } else {
        let cells =
            line.grapheme_indices(true).map(|(at, one)| (at, text::width(one), one == " " && is_gap(at)));
        break_between(cells, line.len(), [width, width - indent])
    }
}

/// `pieces` are each grapheme's offset, its width, and whether it is a space.
fn break_between(
    pieces: impl Iterator<Item = (usize, usize, bool)>,
    end: usize,
    widths: [usize; 2],
) -> Vec<Range<usize>> {
    let (mut rows, mut start, mut used) = (Vec::new(), 0, 0);
    // Where the last word began, and the cells used before it.
    let mut word = None;
    let mut may_break = false;
    for (at, cells, is_space) in pieces {
        if !is_space && (may_break || cells > 1) {
            word = Some((at, used));
        }
        // One space may hang past the edge, so that no row begins with it.
        if used + cells > widths[usize::from(start > 0)] + usize::from(is_space) && at > start {
            let (cut, before) = word.take().filter(|word| word.0 > start && !is_space).unwrap_or((at, used));
            rows.push(start..cut);
            (start, used) = (cut, used - before);
        }
        used += cells;
        may_break = is_space || cells > 1;
    }
    rows.push(start..end);
    rows
}

/// Any text as rows of at most `width` cells.
pub fn wrapped(source: &str, style: impl Into<Style>, width: u16) -> Vec<Line<'static>> {
    let style = style.into();
    source.lines().flat_map(|line| Paragraph::styled(line, style).wrapped(width)).collect()
}

/// Cuts a line that is too wide, and ends it with an ellipsis.
pub fn fitted(mut line: Line<'_>, width: usize) -> Line<'_> {
    if line.width() <= width {
        return line;
    }
    let mut room = width;
    line.spans.retain_mut(|span| {
        let (had_room, cells) = (room > 0, span.width());
        if cells >= room {
            span.content = text::cut(&format!("{}  ", span.content), room).into();
        }
        room = room.saturating_sub(cells);
        had_room
    });
    line
}
