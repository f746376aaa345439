//! One line of text with styles on parts of it, to be wrapped to whatever width it gets.

use std::ops::Range;

use itertools::Itertools;
use ratatui::{
    style::Style,
    text::{Line, Span},
};

use crate::{
    model::Tone,
    present::text,
    tui::{Role, widgets::wrap},
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Paragraph {
    /// With control characters made visible.
    pub(super) text: String,
    pub(super) styles: Vec<(Range<usize>, Style)>,
    /// The indent of the rows after the first.
    hang: usize,
}

impl Paragraph {
    pub fn new(source: &str) -> Self {
        Self::default().and(source, Style::new())
    }

    pub fn styled(source: &str, style: impl Into<Style>) -> Self {
        Self::default().and(source, style)
    }

    /// One of the shared sentences, with the names that it puts in backticks made bold.
    pub fn sentence(words: &str, tone: Option<Tone>) -> Self {
        let style = Style::from(tone.map_or(Role::Plain, Role::from));
        if words.matches('`').count() % 2 == 1 {
            return Self::styled(words, style);
        }
        words
            .split('`')
            .zip([style, style.bold()].into_iter().cycle())
            .fold(Self::default(), |all, (part, style)| all.and(part, style))
    }

    /// Adds text, which may come straight from data.
    #[must_use]
    pub fn and(mut self, source: &str, style: impl Into<Style>) -> Self {
        let (start, style) = (self.text.len(), style.into());
        for (index, line) in source.split('\n').enumerate() {
            self.text.push_str(if index == 0 { "" } else { " " });
            self.text.push_str(&text::visible(line));
        }
        if style != Style::new() {
            self.styles.push((start..self.text.len(), style));
        }
        self
    }

    #[must_use]
    pub fn and_spans<'a>(self, spans: impl IntoIterator<Item = Span<'a>>) -> Self {
        spans.into_iter().fold(self, |paragraph, span| paragraph.and(&span.content, span.style))
    }

    /// Later rows line up under whatever is added next.
    #[must_use]
    pub fn hanging(self) -> Self {
        Self { hang: text::width(&self.text), ..self }
    }

    /// Where each changed stretch of words begins.
    pub(super) fn marks(&self) -> Vec<usize> {
        self.styles.iter().filter(|(_, style)| style.bg.is_some()).map(|(range, _)| range.start).collect()
    }

    fn indent(&self, width: usize) -> usize {
        let leading = self.text.len() - self.text.trim_start_matches(' ').len();
        self.hang.max(leading).min(width / 2)
    }

    pub(super) fn rows(&self, width: u16) -> Vec<Range<usize>> {
        let width = usize::from(width).max(2);
        wrap::rows(&self.text, width, self.indent(width))
    }

    /// One of [`Self::rows`], with `extra` styles over its own.
    pub(super) fn line(
        &self,
        row: Range<usize>,
        width: u16,
        extra: &[(Range<usize>, Style)],
    ) -> Line<'static> {
        let styles: Vec<_> = self
            .styles
            .iter()
            .chain(extra)
            .filter(|(range, _)| range.start < row.end && row.start < range.end)
            .collect();
        let edges =
            styles.iter().flat_map(|(range, _)| [range.start, range.end]).filter(|edge| row.contains(edge));
        let span = |(start, end): (usize, usize)| {
            let covering = styles.iter().filter(|(range, _)| range.contains(&start));
            Span::styled(
                self.text[start..end].to_owned(),
                covering.fold(Style::new(), |all, one| all.patch(one.1)),
            )
        };
        let indent = (row.start > 0).then(|| Span::raw(" ".repeat(self.indent(width.into()))));
        let spans = edges.chain([row.start, row.end]).sorted().dedup().tuple_windows().map(span);
        indent.into_iter().chain(spans).collect()
    }

    pub fn wrapped(&self, width: u16) -> Vec<Line<'static>> {
        self.rows(width).into_iter().map(|row| self.line(row, width, &[])).collect()
    }
}
