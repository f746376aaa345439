//! Text prepared for a reader, in one column or two. Built in a job.

use std::sync::OnceLock;

use itertools::Itertools;
use ratatui::style::Style;
use serde_json::Value;

use super::{
    Paragraph, diff,
    outline::{ordered_like, outline},
};
use crate::{
    analysis::structure::{Difference, differences},
    present::{numbers, text},
    tui::Role,
};

/// How much of one text is shown and compared.
const MOST_BYTES: usize = 4_000_000;
/// A longer line is cut into pieces of about this size, so that only those in view are wrapped.
const PIECE: usize = 1_500;
/// The lines of a JSON value, the number of its differences, and the cells of each, for a list of them.
const SEEN_AT_A_GLANCE: usize = 4;
const MOST_LISTED: usize = 12;
const LONGEST_LISTED: usize = 160;

/// What stands on one level: the left side and the right. A document of one column uses the left.
#[derive(Debug, Default)]
pub(super) struct Block {
    pub sides: [Option<Paragraph>; 2],
    pub is_changed: bool,
    /// The sides are close enough for word marks, which are worked out when first seen.
    pub is_alike: bool,
    marked: OnceLock<[Option<Paragraph>; 2]>,
}

impl Block {
    pub fn shown(&self, brackets: bool) -> &[Option<Paragraph>; 2] {
        match &self.sides {
            [Some(before), Some(after)] if self.is_alike => {
                self.marked.get_or_init(|| diff::mark_words(before, after, brackets).map(Some))
            }
            sides => sides,
        }
    }
}

#[derive(Debug, Default)]
pub struct Document {
    pub(super) blocks: Vec<Block>,
    pub(super) has_two_sides: bool,
    /// What `y` copies, exactly as the source gave it.
    pub(super) source: Option<String>,
}

impl Document {
    pub fn of(text: &str) -> Self {
        let mut document = Self::default();
        document.text(text, Role::Plain);
        document.copying(text)
    }

    pub fn of_two_sides() -> Self {
        Self { has_two_sides: true, ..Self::default() }
    }

    #[must_use]
    pub fn copying(self, source: &str) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// In a document of two sides, this goes on the left.
    pub fn push(&mut self, paragraph: Paragraph) {
        self.blocks.push(Block { sides: [Some(paragraph), None], ..Block::default() });
    }

    /// Sets a title apart from what came before it, on each side.
    pub fn heading(&mut self, title: &str) {
        let gap = (!self.is_empty()).then(Paragraph::default);
        for line in gap.into_iter().chain([Paragraph::styled(title, Style::from(Role::Accent).bold())]) {
            let right = self.has_two_sides.then(|| line.clone());
            self.blocks.push(Block { sides: [Some(line), right], ..Block::default() });
        }
    }

    /// Any number of lines, of any length.
    pub fn text(&mut self, text: &str, style: impl Into<Style>) {
        let style = style.into();
        cap_note(text).into_iter().for_each(|note| self.push(note));
        pieces(text).for_each(|piece| self.push(Paragraph::styled(piece, style)));
    }

    /// A text whose lines all stand to the right of a label.
    pub fn labelled(&mut self, label: &str, text: &str) {
        let blank = " ".repeat(label.len());
        cap_note(text).into_iter().for_each(|note| self.push(note));
        for (piece, lead) in pieces(text).zip([label].into_iter().chain(std::iter::repeat(&*blank))) {
            self.push(Paragraph::styled(lead, Role::Quiet).hanging().and(piece, Role::Plain));
        }
    }

    /// Two paragraphs side by side.
    pub fn pair(&mut self, sides: [Option<Paragraph>; 2]) {
        self.has_two_sides = true;
        self.blocks.push(Block { sides, ..Block::default() });
    }

    /// Adds a document of one column, or two of them side by side as they are.
    pub fn extend(&mut self, left: Self, right: Option<Self>) {
        let Some(right) = right else { return self.blocks.extend(left.blocks) };
        let [left, right] =
            [left, right].map(|side| side.blocks.into_iter().flat_map(|block| block.sides).flatten());
        left.zip_longest(right).for_each(|both| self.pair(both.left_and_right().into()));
    }

    /// Gives a role to every line that begins with `start`.
    pub fn style_lines(&mut self, start: &str, role: Role) {
        let lines = self.blocks.iter_mut().flat_map(|block| &mut block.sides).flatten();
        lines
            .filter(|line| line.text.starts_with(start))
            .for_each(|line| line.styles = vec![(0..line.text.len(), role.into())]);
    }

    /// Two JSON values side by side. Key order and spacing make no difference.
    pub fn diff_structures(&mut self, before: &Value, after: &Value) {
        let [was, is] = [before, after].map(|value| outline(&ordered_like(value, before)));
        let found = differences(before, after);
        // In a longer value the changes could lie out of sight, so they are listed first.
        if (1..=MOST_LISTED).contains(&found.len()) && is.lines().nth(SEEN_AT_A_GLANCE).is_some() {
            found.iter().for_each(|difference| self.list(difference));
            self.heading("In full");
        }
        self.diff(&was, &is);
    }

    fn list(&mut self, difference: &Difference) {
        let (path, values) = match difference {
            Difference::Missing { path, expected } => (path, [Some(expected), None]),
            Difference::Extra { path, actual } => (path, [None, Some(actual)]),
            Difference::Changed { path, expected, actual } => (path, [Some(expected), Some(actual)]),
        };
        let line = |value: &Value| {
            let value = if value.is_string() { outline(value) } else { value.to_string() };
            format!("{path}: {}", text::cut(&value, LONGEST_LISTED))
        };
        let [was, is] = values.map(|value| value.map(line).unwrap_or_default());
        self.diff(&was, &is);
    }

    /// Two texts side by side, with their lines matched up and the changed words marked.
    pub fn diff(&mut self, before: &str, after: &str) {
        self.has_two_sides = true;
        if let notes @ ([Some(_), _] | [_, Some(_)]) = [before, after].map(cap_note) {
            self.pair(notes);
        }
        let [before, after] =
            [before, after].map(|text| pieces(text).filter(|_| !text.is_empty()).collect::<Vec<_>>());
        self.blocks.extend(diff::align(&before, &after).into_iter().map(|sides| {
            let is_changed = sides[0] != sides[1];
            let is_alike = is_changed && matches!(sides, [Some(was), Some(is)] if diff::is_alike(was, is));
            Block {
                sides: sides.map(|side| side.map(Paragraph::new)),
                is_changed,
                is_alike,
                ..Block::default()
            }
        }));
    }
}

fn cap_note(text: &str) -> Option<Paragraph> {
    (text.len() > MOST_BYTES).then(|| {
        let (shown, whole) = (MOST_BYTES / 1_000_000, numbers::count(text.len().div_ceil(1_000_000)));
        Paragraph::styled(
            &format!("Only the first {shown} MB of {whole} MB is shown. v opens it all, Y saves it."),
            Role::Warning,
        )
    })
}

/// A final line break counts as a last, empty line, so that a diff shows it.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text[..text.floor_char_boundary(MOST_BYTES)].split('\n').flat_map(|line| {
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let (piece, after) = rest?.split_at(piece_end(rest?));
            rest = Some(after).filter(|after| !after.is_empty());
            Some(piece)
        })
    })
}

/// Cuts after the space whose preceding bytes hash lowest. The choice rests on the text and not on
/// its position, so two long lines fall back into step after an insertion.
fn piece_end(line: &str) -> usize {
    if line.len() <= 2 * PIECE {
        return line.len();
    }
    let bytes = line.as_bytes();
    let spaces = memchr::memchr_iter(b' ', &bytes[PIECE / 2..2 * PIECE]).map(|at| at + PIECE / 2 + 1);
    let cut =
        spaces.min_by_key(|&end| (bytes[end - 2] != b'.', xxhash_rust::xxh3::xxh3_64(&bytes[end - 24..end])));
    cut.unwrap_or_else(|| line.floor_char_boundary(PIECE))
}
