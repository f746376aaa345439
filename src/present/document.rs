//! A command's answer as sentences and tables, which a terminal or an export then lays out.

use crate::model::{Table, Tone};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Document {
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Block {
    Heading(String, Option<Tone>),
    Sentence(String, Option<Tone>),
    Table(Table, Layout),
}

/// How a terminal shows a table. An export always gets all of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Every row, with no title: the table is the answer.
    Plain,
    /// Under its title, cut to this many rows. Left out when it has none.
    Section(usize),
    /// A paragraph for each row, for long text.
    Records,
}

impl Document {
    pub fn of(table: Table) -> Self {
        Self::default().table(table, Layout::Plain)
    }

    #[must_use]
    pub fn heading(self, text: impl Into<String>, tone: Option<Tone>) -> Self {
        self.with(Block::Heading(text.into(), tone))
    }

    #[must_use]
    pub fn sentence(self, text: impl Into<String>) -> Self {
        self.with(Block::Sentence(text.into(), None))
    }

    #[must_use]
    pub fn sentences(self, texts: impl IntoIterator<Item = String>, tone: Option<Tone>) -> Self {
        texts.into_iter().fold(self, |document, text| document.with(Block::Sentence(text, tone)))
    }

    #[must_use]
    pub fn table(self, table: Table, layout: Layout) -> Self {
        self.with(Block::Table(table, layout))
    }

    fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }
}
