//! The one form in which every format hands over its records: some text, and where the values lie.

use std::{borrow::Cow, ops::Range};

use super::not_utf8;
use crate::{
    Error, Result,
    import::{
        json::{self, Fault},
        limits,
        value::Raw,
    },
};

/// Small enough to stay in a core's cache between reading and parsing.
pub const BLOCK_BYTES: usize = 256 << 10;

/// What a format counts its records in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    Line,
    #[default]
    Row,
    Item,
}

impl Unit {
    pub fn place(self, number: usize) -> String {
        match self {
            Self::Line => format!("line {number}"),
            Self::Row => format!("row {number}"),
            Self::Item => format!("item {number}"),
        }
    }
}

/// The part of making a block that any thread can do.
pub struct Job {
    /// About how many bytes the block holds.
    pub size: usize,
    make: Box<dyn FnOnce() -> Result<Block> + Send>,
}

impl Job {
    pub fn new(size: usize, make: impl FnOnce() -> Result<Block> + Send + 'static) -> Self {
        Self { size, make: Box::new(make) }
    }

    pub fn run(self) -> Result<Block> {
        (self.make)()
    }
}

impl From<Block> for Job {
    fn from(block: Block) -> Self {
        Self::new(block.text.len(), || Ok(block))
    }
}

pub type Member = (Range<usize>, Range<usize>);

struct Span {
    key: Range<usize>,
    value: Range<usize>,
    is_json: bool,
}

#[derive(Default)]
pub struct Block {
    text: String,
    layout: Layout,
}

#[derive(Default)]
struct Layout {
    unit: Unit,
    /// A sheet's column names. JSON has none: its keys lie in the text, with their quotes.
    header: Vec<Range<usize>>,
    spans: Vec<Span>,
    /// Each record's number and spans.
    records: Vec<(usize, Range<usize>)>,
}

impl Block {
    pub fn builder(unit: Unit) -> Builder {
        Builder { bytes: Vec::new(), layout: Layout { unit, ..Layout::default() } }
    }

    pub fn sheet(unit: Unit, header: &[String]) -> Builder {
        let mut builder = Self::builder(unit);
        builder.layout.header = header.iter().map(|name| builder.append(name.as_bytes())).collect();
        builder
    }

    /// Finds the members and the end of a record. A value that is no object has a member with no key.
    pub fn scan_object(bytes: &[u8], start: usize, members: &mut Vec<Member>) -> Result<usize, Fault> {
        members.clear();
        if bytes.get(start) != Some(&b'{') {
            return json::value_end(bytes, start).inspect(|&end| members.push((0..0, start..end)));
        }
        json::object_end(bytes, start, |key, value| {
            if members.len() <= limits::COLUMNS {
                members.push((key, value));
            }
        })
    }

    pub fn len(&self) -> usize {
        self.layout.records.len()
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    pub fn unit(&self) -> Unit {
        self.layout.unit
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let records = self.layout.records.iter();
        records.map(|(number, spans)| Record {
            block: self,
            spans: &self.layout.spans[spans.clone()],
            number: *number,
        })
    }
}

pub struct Builder {
    bytes: Vec<u8>,
    layout: Layout,
}

impl Builder {
    pub fn len(&self) -> usize {
        self.bytes.len() + self.layout.spans.len()
    }

    fn append(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }

    pub fn push_object(&mut self, number: usize, object: &[u8], members: &[Member]) -> Result<()> {
        let start = self.append(object).start;
        self.note_object(number, start, members)
    }

    /// Records an object whose members lie at `offset` in the block's text.
    pub fn note_object(&mut self, number: usize, offset: usize, members: &[Member]) -> Result<()> {
        if members.len() > limits::COLUMNS {
            return Err(limits::too_many_columns());
        }
        if members.first().is_some_and(|(key, _)| key.is_empty()) {
            return Err(Error::new("this is not a JSON object").hint(
                "Write each record as an object, such as {\"case_id\": \"a\", \"verdict\": \"PASS\"}.",
            ));
        }
        let moved = |range: &Range<usize>| range.start + offset..range.end + offset;
        let spans =
            members.iter().map(|(key, value)| Span { key: moved(key), value: moved(value), is_json: true });
        self.layout.spans.extend(spans);
        self.end_record(number);
        Ok(())
    }

    pub fn push_cell(&mut self, column: usize, value: &[u8], is_json: bool) {
        let value = self.append(value);
        self.layout.spans.push(Span { key: self.layout.header[column].clone(), value, is_json });
    }

    pub fn end_record(&mut self, number: usize) {
        let start = self.layout.records.last().map_or(0, |(_, spans)| spans.end);
        self.layout.records.push((number, start..self.layout.spans.len()));
    }

    /// For objects that were noted where they lay in `bytes`.
    pub fn finish_with(self, bytes: Vec<u8>) -> Result<Block> {
        Self { bytes, ..self }.finish()
    }

    pub fn finish(self) -> Result<Block> {
        let Self { bytes, layout } = self;
        let bad_at = |at: usize| {
            let reaches =
                |spans: &Range<usize>| layout.spans[spans.clone()].iter().any(|span| span.value.end > at);
            let record = layout.records.iter().find(|(_, spans)| reaches(spans));
            record.map_or_else(not_utf8, |(number, _)| not_utf8().at(layout.unit.place(*number)))
        };
        let text = utf8(bytes).map_err(bad_at)?;
        // Two cells that are each half a character are whole when they lie side by side.
        match layout.spans.iter().find(|span| !span.is_json && !text.is_char_boundary(span.value.start)) {
            Some(span) => Err(bad_at(span.value.start)),
            None => Ok(Block { text, layout }),
        }
    }

    pub fn into_job(self) -> Job {
        Job::new(self.len(), || self.finish())
    }
}

/// Fails with the position of the first bad byte.
#[expect(unsafe_code, reason = "String has no safe way to take bytes that were checked with SIMD")]
fn utf8(bytes: Vec<u8>) -> Result<String, usize> {
    simdutf8::compat::from_utf8(&bytes).map_err(|error| error.valid_up_to())?;
    // SAFETY: the line above has checked these bytes.
    Ok(unsafe { String::from_utf8_unchecked(bytes) })
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    block: &'a Block,
    spans: &'a [Span],
    pub number: usize,
}

impl<'a> Record<'a> {
    pub fn place(self) -> String {
        self.block.unit().place(self.number)
    }

    /// In the file's order. A sheet's row has a member for each column.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Raw<'a>)> {
        self.spelled_members().map(|(key, value)| (key.text().unwrap_or_default(), value))
    }

    /// With each key as the file spells it.
    #[inline]
    pub fn spelled_members(self) -> impl Iterator<Item = (Raw<'a>, Raw<'a>)> {
        let Block { text, layout } = self.block;
        self.spans.iter().map(|span| {
            let (key, value) = (&text[span.key.clone()], &text[span.value.clone()]);
            let key = if layout.header.is_empty() { Raw::Json(key) } else { Raw::Text(key) };
            (key, if span.is_json { Raw::json(value) } else { Raw::cell(value) })
        })
    }

    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Raw<'a>; N] {
        Raw::pick_from(self.members(), keys)
    }
}
