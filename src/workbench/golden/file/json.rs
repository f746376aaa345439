//! Changes the members of records in JSONL and JSON, in the file's own spacing.

use std::ops::Range;

use serde_json::Value;

use super::pieces::{Pieces, Syntax, line_end};
use crate::{
    import::{
        Raw,
        json::{object_end, skip_space, unescape, value_end},
    },
    model::Payload,
};

/// Where a key and its value lie.
type Member = (Range<usize>, Range<usize>);

/// The text around a record's members, as the file's first record has it.
pub struct Json {
    opening: String,
    colon: String,
    comma: String,
    closing: String,
}

/// `columns` are the keys of the records, which tell them from an object that wraps them.
pub fn cut(text: &str, columns: &[String]) -> Option<(Pieces, Json)> {
    let (bytes, line_end) = (text.as_bytes(), line_end(text));
    let start = skip_space(bytes, text.len() - text.trim_start_matches('\u{feff}').len());
    let outer = if bytes.get(start) == Some(&b'{') { members(text, start) } else { Vec::new() };
    let is_wrapper =
        outer.iter().any(|(key, _)| !columns.iter().any(|it| *it == unescape(&text[key.clone()])));
    let holds_records = |value: &usize| {
        bytes[*value] == b'[' && matches!(bytes.get(skip_space(bytes, value + 1)), Some(b'{' | b']'))
    };
    let list = match bytes.get(start) {
        Some(b'[') => Some(start),
        _ if is_wrapper => {
            let lists = outer.iter().map(|(_, value)| value.start).filter(holds_records);
            Some(lists.max_by_key(|&at| value_end(bytes, at).map_or(0, |end| end - at))?)
        }
        _ => None,
    };
    let spans = objects(text, list.map_or(start, |list| list + 1))?;
    let pieces = match (list, spans.first()) {
        (None, Some(_)) => Pieces { usual_gap: line_end.into(), ..Pieces::of(text, &spans, line_end) },
        (Some(list), Some(first)) => Pieces::of(text, &spans, &format!(",{}", &text[list + 1..first.start])),
        (None, None) => Pieces { closing: line_end.into(), ..Pieces::of("", &[], line_end) },
        (Some(list), None) => Pieces {
            closing: format!("{line_end}{}", text[list + 1..].trim_start()),
            ..Pieces::of(&format!("{}{line_end}  ", &text[..=list]), &[], &format!(",{line_end}  "))
        },
    };
    Some((pieces, Json::like(spans.first().map_or("{}", |first| &text[first.clone()]))))
}

/// The objects from `at` to the end of their list, or of the text.
fn objects(text: &str, mut at: usize) -> Option<Vec<Range<usize>>> {
    let mut spans = Vec::new();
    loop {
        let rest = text[at..].trim_start_matches([' ', '\t', '\r', '\n', ',', '\u{feff}']);
        if !rest.starts_with('{') {
            return Some(spans);
        }
        let start = text.len() - rest.len();
        at = value_end(text.as_bytes(), start).ok()?;
        spans.push(start..at);
    }
}

fn members(text: &str, start: usize) -> Vec<Member> {
    let mut members = Vec::new();
    // The reader has checked this text already.
    object_end(text.as_bytes(), start, |key, value| members.push((key, value))).ok();
    members
}

impl Json {
    fn like(record: &str) -> Self {
        let members = members(record, 0);
        let (Some((key, value)), Some((_, last))) = (members.first(), members.last()) else {
            return Self { opening: "{".into(), colon: ": ".into(), comma: ", ".into(), closing: "}".into() };
        };
        let (opening, colon) = (&record[..key.start], &record[key.end..value.start]);
        let commas = members.windows(2).map(|pair| &record[pair[0].1.end..pair[1].0.start]);
        let comma = match commas.min_by_key(|comma| comma.len()) {
            Some(comma) => comma.into(),
            None if opening.contains('\n') => opening.replacen('{', ",", 1),
            None => colon.trim_start().replacen(':', ",", 1),
        };
        Self { opening: opening.into(), colon: colon.into(), comma, closing: record[last.end..].into() }
    }

    /// Compact JSON with the file's spaces, and on several lines if `is_tall`.
    fn spaced(&self, json: &str, is_tall: bool) -> String {
        let margin = &self.comma[self.comma.find(',').map_or(0, |at| at + 1)..];
        let outer = self.closing.trim_start_matches(['\r', '\n']).len() - 1;
        let step = margin.trim_start_matches(['\r', '\n']).get(outer..).unwrap_or_default();
        let new_line = |depth: usize| format!("{margin}{}", step.repeat(depth));
        let (mut text, mut at, mut depth) = (String::new(), 0, 0);
        while let Some(&byte) = json.as_bytes().get(at) {
            let is_empty = json[at..].starts_with("[]") || json[at..].starts_with("{}");
            let end = match byte {
                b',' | b':' | b']' | b'}' => at + 1,
                b'[' | b'{' if !is_empty => at + 1,
                _ => value_end(json.as_bytes(), at).unwrap_or(json.len()),
            };
            let token = &json[at..end];
            match token {
                ":" => text += &self.colon,
                "[" | "{" if is_tall => {
                    depth += 1;
                    text.extend([token, &new_line(depth)]);
                }
                "]" | "}" if is_tall => {
                    depth -= 1;
                    text.extend([&new_line(depth), token]);
                }
                "," if is_tall => text.extend([token, &new_line(depth)]),
                "," if self.colon.ends_with(' ') => text += ", ",
                _ => text += token,
            }
            at = skip_space(json.as_bytes(), end);
        }
        text
    }
}

impl Syntax for Json {
    fn members(&self, record: &str) -> Vec<(String, Option<Payload>)> {
        Raw::json(record).members().map(|(key, value)| (key.into(), value.payload())).collect()
    }

    fn set(&mut self, record: &mut String, key: &str, value: Option<&Payload>) {
        let members = if record.is_empty() { Vec::new() } else { members(record, 0) };
        let place = members.iter().rposition(|(own, _)| unescape(&record[own.clone()]) == key);
        let is_tall = match place {
            Some(index) => record[members[index].1.clone()].contains('\n'),
            None => self.comma.contains('\n'),
        };
        let json = value.map(|value| match value {
            Payload::Text(text) => Value::from(text.as_str()).to_string(),
            Payload::Json(json) => self.spaced(json, is_tall && self.comma.contains('\n')),
        });
        match (place, json) {
            (Some(index), Some(json)) => record.replace_range(members[index].1.clone(), &json),
            (Some(0), None) if members.len() == 1 => *record = "{}".into(),
            (Some(0), None) => record.replace_range(members[0].0.start..members[1].0.start, ""),
            (Some(index), None) => record.replace_range(members[index - 1].1.end..members[index].1.end, ""),
            (None, Some(json)) => {
                let member = format!("{}{}{json}", Value::from(key), self.colon);
                match members.last() {
                    Some((_, last)) => record.insert_str(last.end, &format!("{}{member}", self.comma)),
                    None => *record = format!("{}{member}{}", self.opening, self.closing),
                }
            }
            (None, None) => {}
        }
    }
}
