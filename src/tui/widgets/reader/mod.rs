//! Scrolls and searches a document. Only the paragraphs in view are wrapped or marked.

mod diff;
mod document;
mod draw;
mod outline;
mod paragraph;
mod report;

use std::sync::Arc;

pub use document::Document;
use itertools::Itertools;
pub use outline::{outline, readable, structure};
pub use paragraph::Paragraph;
use regex::Regex;

use super::prompt::Prompt;
use crate::{
    tui::{Action, Context, Keys, Pane, Place, Typed},
    workbench::search::matcher,
};

/// The top row in view: a block, and a row within it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    block: usize,
    row: usize,
}

#[derive(Default)]
pub struct Reader {
    document: Arc<Document>,
    top: Spot,
    /// The cells of text in one side's row, and the rows of one side, when last drawn.
    width: u16,
    height: usize,
    /// The last spot that fills the view.
    end: Option<Spot>,
    brackets: bool,
    search: Prompt,
    pattern: Option<Regex>,
    /// The match or change that was last jumped to, which may lie below `top` near the end.
    found: Option<Spot>,
    /// Jump to the first match or change once the width is known.
    must_seek: bool,
    place: Place,
}

impl Reader {
    /// Starts from the top, or from the first match of a search in use. With neither, a first change
    /// that would be out of sight is brought into view.
    pub fn set(&mut self, document: impl Into<Arc<Document>>) {
        self.replace(document);
        (self.top, self.must_seek) = (Spot::default(), true);
    }

    /// A newer version of the same text: the reading position stays.
    pub fn replace(&mut self, document: impl Into<Arc<Document>>) {
        (self.document, self.end, self.found) = (document.into(), None, None);
    }

    /// Highlights these words, as if the user had searched for them.
    pub fn find(&mut self, words: &str) {
        self.search.clear();
        self.type_in(Typed::Paste(words));
    }

    /// Whether the search has the bottom border.
    pub fn is_searching(&self) -> bool {
        self.search.is_in_use()
    }

    fn rows_of(&self, block: usize, side: usize) -> Vec<std::ops::Range<usize>> {
        let paragraph =
            self.document.blocks.get(block).and_then(|block| block.shown(self.brackets)[side].as_ref());
        paragraph.map(|paragraph| paragraph.rows(self.width)).unwrap_or_default()
    }

    fn height_of(&self, block: usize) -> usize {
        self.rows_of(block, 0).len().max(self.rows_of(block, 1).len()).max(1)
    }

    fn moved(&self, from: Spot, rows: isize) -> Spot {
        let (mut block, mut row) = (from.block, from.row as isize + rows);
        while row < 0 && block > 0 {
            block -= 1;
            row += self.height_of(block) as isize;
        }
        while row > 0 && block < self.document.blocks.len() && row >= self.height_of(block) as isize {
            row -= self.height_of(block) as isize;
            block += 1;
        }
        Spot { block, row: row.max(0) as usize }
    }

    fn last_spot(&mut self) -> Spot {
        let past_the_end = Spot { block: self.document.blocks.len(), row: 0 };
        let end = self.end.unwrap_or_else(|| self.moved(past_the_end, -(self.height as isize)));
        *self.end.insert(end)
    }

    fn go_to(&mut self, spot: Spot) {
        self.top = spot.min(self.last_spot());
    }

    /// Keeps the words at the top in place when the wrapping changes.
    fn resize(&mut self, width: u16, height: usize) {
        if (width, height) != (self.width, self.height) {
            let side =
                usize::from(self.rows_of(self.top.block, 1).len() > self.rows_of(self.top.block, 0).len());
            let offset = self.rows_of(self.top.block, side).get(self.top.row).map_or(0, |row| row.start);
            (self.width, self.height, self.end, self.found) = (width, height, None, None);
            self.top.row =
                self.rows_of(self.top.block, side).iter().rposition(|row| row.start <= offset).unwrap_or(0);
        }
        if std::mem::take(&mut self.must_seek) {
            self.found = None;
            let has_stop = (self.pattern.is_some() || self.document.has_two_sides) && self.jump(true);
            let is_in_sight = |stop| stop < self.moved(Spot::default(), height as isize);
            if has_stop && self.pattern.is_none() && self.found.is_some_and(is_in_sight) {
                (self.top, self.found) = (Spot::default(), None);
            }
        }
        self.go_to(self.top);
    }

    /// The rows of a block that hold a match, or with no search, that begin a change.
    fn stops_in(&self, index: usize) -> Vec<Spot> {
        let blocks = &self.document.blocks;
        let rows = match &self.pattern {
            Some(pattern)
                if !blocks[index].sides.iter().flatten().any(|side| pattern.is_match(&side.text)) =>
            {
                vec![]
            }
            Some(pattern) => self
                .rows_with(index, |side| pattern.find_iter(&side.text).map(|found| found.start()).collect()),
            None if !blocks[index].is_changed => vec![],
            None if blocks[index].is_alike => self.rows_with(index, Paragraph::marks),
            None => Vec::from_iter((index == 0 || !blocks[index - 1].is_changed).then_some(0)),
        };
        rows.into_iter().map(|row| Spot { block: index, row }).collect()
    }

    fn rows_with(&self, index: usize, offsets: impl Fn(&Paragraph) -> Vec<usize>) -> Vec<usize> {
        let of_side = |side: &Paragraph| {
            let rows = side.rows(self.width);
            offsets(side).into_iter().map(move |offset| rows.partition_point(|row| row.end <= offset))
        };
        self.document.blocks[index]
            .shown(self.brackets)
            .iter()
            .flatten()
            .flat_map(of_side)
            .sorted()
            .dedup()
            .collect()
    }

    /// Goes round at either end. False if there is nowhere to go.
    fn jump(&mut self, forward: bool) -> bool {
        let (count, from) = (self.document.blocks.len(), self.found.unwrap_or(self.top));
        let stops = |blocks: std::ops::Range<usize>| blocks.flat_map(|index| self.stops_in(index));
        let stop = if forward {
            let is_ahead = |spot: &Spot| *spot > from || (*spot == from && self.found.is_none());
            stops(from.block..count).find(is_ahead).or_else(|| stops(0..count.min(from.block + 1)).next())
        } else {
            stops(0..count.min(from.block + 1))
                .rfind(|spot| *spot < from)
                .or_else(|| stops(from.block..count).next_back())
        };
        let Some(stop) = stop else { return false };
        self.go_to(self.moved(stop, -((self.height / 4).min(2) as isize)));
        self.found = Some(stop);
        true
    }

    fn jump_or_say(&mut self, forward: bool, cx: &mut Context) {
        if !self.jump(forward) {
            cx.warn(if self.pattern.is_some() { "No match in this text." } else { "Nothing differs here." });
        }
    }

    fn page(&mut self, halves: isize) {
        self.scroll(halves * self.height.max(2) as isize / 2);
    }
}

impl Keys for Reader {
    const TITLE: &str = "Text";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("j down", "Scroll down", |reader, _| reader.scroll(1)),
        Action::new("k up", "Scroll up", |reader, _| reader.scroll(-1)),
        Action::new("ctrl-d", "Scroll down half a page", |reader, _| reader.page(1)),
        Action::new("ctrl-u", "Scroll up half a page", |reader, _| reader.page(-1)),
        Action::new("pagedown space", "Scroll down a page", |reader, _| reader.page(2)),
        Action::new("pageup", "Scroll up a page", |reader, _| reader.page(-2)),
        Action::new("g home", "Go to the start", |reader, _| {
            (reader.top, reader.found) = (Spot::default(), None)
        }),
        Action::new("G end", "Go to the end", |reader, _| {
            (reader.top, reader.found) = (reader.last_spot(), None)
        }),
        Action::new(
            "n",
            "Go to the next match, or with no search the next change",
            |reader: &mut Self, cx| reader.jump_or_say(true, cx),
        )
        .unless(Self::has_no_stops)
        .hint("next change"),
        Action::new("N", "Go to the previous match or change", |reader: &mut Self, cx| {
            reader.jump_or_say(false, cx)
        })
        .unless(Self::has_no_stops),
        Action::new("/", "Search this text", |reader: &mut Self, _| {
            reader.back();
            reader.search.is_open = true;
        })
        .hint("search"),
    ];
}

impl Reader {
    fn has_no_stops(&self) -> Option<&'static str> {
        (self.pattern.is_none() && !self.document.has_two_sides).then_some("Search with / first.")
    }
}

impl Pane for Reader {
    fn place(&mut self) -> &mut Place {
        &mut self.place
    }

    fn update(&mut self, cx: &mut Context) {
        self.brackets = !cx.theme.has_colour();
    }

    fn is_typing(&self) -> bool {
        self.search.is_open
    }

    fn is_prompting(&self) -> bool {
        self.search.is_open
    }

    fn type_in(&mut self, typed: Typed) {
        let before = self.search.value();
        self.search.type_in(typed);
        let words = self.search.value();
        if words != before {
            self.pattern = matcher(&words).ok().filter(|_| !words.is_empty());
            self.must_seek = self.pattern.is_some();
        }
    }

    fn back(&mut self) -> bool {
        (self.pattern, self.found) = (None, None);
        self.search.clear()
    }

    fn scroll(&mut self, rows: isize) {
        self.found = None;
        self.go_to(self.moved(self.top, rows));
    }

    fn text(&self) -> Option<String> {
        let side = usize::from(self.document.has_two_sides);
        let lines = self.document.blocks.iter().filter_map(|block| Some(&block.sides[side].as_ref()?.text));
        self.document
            .source
            .clone()
            .or_else(|| Some(lines.into_iter().join("\n")))
            .filter(|text| !text.is_empty())
    }
}
