//! Replies that fit a model's context.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Of the JSON of one page: about 6,000 tokens.
pub const MOST_BYTES: usize = 24_000;
const MOST_ITEMS: usize = 200;

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
pub struct Paging {
    /// How many items to skip.
    #[serde(default)]
    pub offset: usize,
    /// The most items wanted. A page ends sooner when they are large.
    limit: Option<usize>,
}

impl Paging {
    pub fn range(self, usual: usize) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.limit.unwrap_or(usual).clamp(1, MOST_ITEMS))
    }

    pub fn page<T: Serialize>(self, usual: usize, all: impl ExactSizeIterator<Item = T>) -> Page<T> {
        let (range, total) = (self.range(usual), all.len());
        Page::of(all.take(range.end).skip(range.start), range.start, total)
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Page<T> {
    items: Vec<T>,
    /// On all pages.
    total: usize,
    /// Null on the last page.
    next_offset: Option<usize>,
}

impl<T: Serialize> Page<T> {
    /// `items` begin at `offset`.
    pub fn of(items: impl IntoIterator<Item = T>, offset: usize, total: usize) -> Self {
        let items = fitting(items);
        let end = offset.saturating_add(items.len());
        Self { items, total, next_offset: (end < total).then_some(end) }
    }
}

/// As many as fit, and at least one.
pub fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut bytes = 0;
    let fits = |item: &T| {
        let is_first = bytes == 0;
        bytes += serde_json::to_vec(item).map_or(0, |json| json.len());
        is_first || bytes <= MOST_BYTES
    };
    items.into_iter().take_while(fits).collect()
}
