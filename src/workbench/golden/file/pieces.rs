//! A text cut into its records, so that some can change while all else keeps its bytes.

use std::ops::Range;

use crate::model::Payload;

/// How one format writes a record.
pub trait Syntax {
    /// Its keys or columns, with their values.
    fn members(&self, record: &str) -> Vec<(String, Option<Payload>)>;

    /// `None` empties the value. An empty `record` is a new one.
    fn set(&mut self, record: &mut String, key: &str, value: Option<&Payload>);

    /// The last step, for what concerns every record.
    fn finish(&self, _: &mut Pieces) {}
}

pub struct Pieces {
    pub opening: String,
    /// Each with the text between it and the one before. A removed record is `None`.
    pub records: Vec<(String, Option<String>)>,
    pub closing: String,
    /// What goes before a new record.
    pub usual_gap: String,
}

impl Pieces {
    /// `spans` are not empty. `lone_gap` is the usual one when there is no gap to go by.
    pub fn of(text: &str, spans: &[Range<usize>], lone_gap: &str) -> Self {
        let mut end = spans.first().map_or(text.len(), |first| first.start);
        let (opening, mut records) = (text[..end].to_owned(), Vec::new());
        for span in spans {
            records.push((text[end..span.start].to_owned(), Some(text[span.clone()].to_owned())));
            end = span.end;
        }
        let gaps = records.iter().skip(1).map(|(gap, _)| gap.as_str());
        let usual_gap = gaps.min_by_key(|gap| gap.len()).unwrap_or(lone_gap).into();
        Self { opening, records, closing: text[end..].into(), usual_gap }
    }

    pub fn push(&mut self, record: String) {
        self.records.push((self.usual_gap.clone(), Some(record)));
    }

    pub fn text(&self) -> String {
        let (mut text, mut gap, mut is_first) = (self.opening.clone(), "", true);
        for (before, record) in &self.records {
            // Of the gaps around a removed record the widest stays, and so does a blank line between groups.
            gap = if before.len() > gap.len() { before } else { gap };
            if let Some(record) = record {
                text.extend([if is_first { "" } else { gap }, record]);
                (gap, is_first) = ("", false);
            }
        }
        text + &self.closing
    }
}

pub fn line_end(text: &str) -> &'static str {
    if text.find('\n').is_some_and(|at| text[..at].ends_with('\r')) { "\r\n" } else { "\n" }
}
