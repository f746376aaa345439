//! Recognises a file by its content.

use std::borrow::Cow;

use super::{Archive, BLOCK_BYTES, Jobs, Stream, csv::Csv, header::IsKnown, lines::Lines, parquet, xlsx};
use crate::{
    Error, Progress, Result,
    import::{
        ReadOptions,
        json::{self, Children, Document},
    },
};

/// A file of rows and columns, or of JSON records.
pub struct Opened {
    /// `jsonl`, `json`, `csv`, `tsv`, `xlsx` or `parquet`.
    pub format: &'static str,
    /// A sheet's column names; for JSON, the first record's keys.
    pub names: Vec<String>,
    pub jobs: Jobs,
    pub separator: Option<u8>,
    pub note: Option<String>,
}

/// Another tool's file that is no table.
pub enum Peer {
    InspectArchive(Archive),
    Inspect(Document),
    Promptfoo(Document),
    DeepEval(Document),
    Junit(Stream),
}

pub enum Format {
    Table(Opened),
    Peer(Peer),
}

/// Keys under which a document may hold its records.
const WRAPPERS: [&str; 13] = [
    "results", "rows", "records", "data", "items", "cases", "samples", "examples", "traces", "labels",
    "outcomes", "verdicts", "attempts",
];

fn table(format: &'static str, names: Vec<String>, jobs: Jobs) -> Opened {
    Opened { format, names, jobs, separator: None, note: None }
}

impl Format {
    pub fn of(
        stream: Stream,
        options: &ReadOptions,
        is_known: IsKnown<'_>,
        progress: &Progress,
    ) -> Result<Self> {
        let mut stream = stream.unpacked()?;
        match stream.peek(4)? {
            b"PAR1" => {
                let (names, jobs) = parquet::open(stream.into_file()?, progress)?;
                Ok(Self::Table(table("parquet", names, jobs)))
            }
            b"PK\x03\x04" | b"PK\x05\x06" => {
                Self::of_archive(Archive::open(stream.into_file()?)?, options, is_known)
            }
            b"\xd0\xcf\x11\xe0" => Err(Error::new("this is an old or password-protected Excel workbook")
                .hint("Save it as .xlsx or CSV, without a password.")),
            _ => Self::of_text(stream.decoded(options.encoding.as_deref())?, is_known),
        }
    }

    fn of_archive(archive: Archive, options: &ReadOptions, is_known: IsKnown<'_>) -> Result<Self> {
        if archive.has("header.json") || archive.has("_journal/start.json") {
            Ok(Self::Peer(Peer::InspectArchive(archive)))
        } else if archive.has("xl/workbook.xml") {
            let sheet = xlsx::open(archive, options.sheet.as_deref(), is_known)?;
            Ok(Self::Table(Opened { note: sheet.note, ..table("xlsx", sheet.names, sheet.jobs) }))
        } else {
            Err(Error::new("this zip archive is neither an .xlsx workbook nor an Inspect log")
                .hint("Unpack it and name the files in it, or save the sheet as .xlsx."))
        }
    }

    fn of_text(mut stream: Stream, is_known: IsKnown<'_>) -> Result<Self> {
        let head = stream.peek(BLOCK_BYTES)?;
        let is_whole = head.len() < BLOCK_BYTES;
        let head = String::from_utf8_lossy(head).trim_ascii_start().to_owned();
        let second = head.get(1..).unwrap_or_default().trim_ascii_start().bytes().next();
        match (head.bytes().next(), second) {
            (None, _) if is_whole => {
                Err(Error::new("the file is empty").hint("Check the step that writes it."))
            }
            (Some(b'{'), _) => Self::of_object(stream, &head),
            (Some(b'['), None | Some(b'{' | b'[' | b']' | b'"' | b'0'..=b'9')) => {
                let mut document = Document::new(stream);
                document.enter(b'[')?;
                let first = Children::of(&head).next().map_or("", |(_, item)| item);
                Ok(Self::Table(table("json", keys(first), items(document, Within::Array))))
            }
            (Some(b'<'), _) if head.starts_with("<?xml") || head.contains("<testsuite") => {
                Ok(Self::Peer(Peer::Junit(stream)))
            }
            _ if is_wrapped(&head) => Err(Error::new("line 1 is a comment or a code fence, and not data")
                .hint("Remove each such line.")),
            _ if head.bytes().take(64).any(|byte| byte == 0) => {
                Err(Error::new("this is not text in UTF-8, nor a format that Flipside reads")
                    .hint("For UTF-16 text, add --encoding utf-16le. docs/formats.md lists the formats."))
            }
            _ => {
                let csv = Csv::open(stream, is_known)?;
                let format = if csv.separator == b'\t' { "tsv" } else { "csv" };
                Ok(Self::Table(Opened {
                    separator: Some(csv.separator),
                    ..table(format, csv.names.clone(), Box::new(csv))
                }))
            }
        }
    }

    /// `head` is the start of a file that opens with an object.
    fn of_object(stream: Stream, head: &str) -> Result<Self> {
        let members: Vec<(Cow<'_, str>, &str)> =
            Children::of(head).map(|(key, value)| (json::unescape(key), value)).collect();
        let get = |wanted: &str| members.iter().find(|(key, _)| key == wanted).map(|(_, value)| *value);
        let has = |key: &str| get(key).is_some();
        let (first, rest) = head.split_at(json::value_end(head.as_bytes(), 0).unwrap_or(head.len()));
        let is_alone = rest.trim_ascii().is_empty();
        let is_record = ["case_id", "trace_id", "input", "question"].into_iter().any(has);
        let opens = |key: &str, opener: char| get(key).is_some_and(|value| value.starts_with(opener));
        if is_alone && !is_record {
            let first_result = get("results").and_then(|results| Children::of(results).next());
            let has_prompt = first_result
                .is_some_and(|(_, result)| keys(result).iter().any(|key| key == "vars" || key == "prompt"));
            if opens("eval", '{') && (has("version") || has("status") || has("plan")) {
                return Ok(Self::Peer(Peer::Inspect(Document::new(stream))));
            } else if has("testCases") || has("testRunData") || has("conversationalTestCases") {
                return Ok(Self::Peer(Peer::DeepEval(Document::new(stream))));
            } else if has("evalId")
                || has("_resultsLoaded")
                || get("results")
                    .is_some_and(|results| keys(results).first().is_some_and(|key| key == "version"))
                || (matches!(get("version"), Some("1" | "2" | "3")) && (opens("prompts", '[') || has_prompt))
            {
                return Ok(Self::Peer(Peer::Promptfoo(Document::new(stream))));
            } else if opens("results", '{') && (has("configs") || has("group_subtasks")) {
                return Err(Error::not_found(
                    "this is lm-evaluation-harness's summary, which holds no cases",
                )
                .hint("Open the samples_*.jsonl file beside it. lm_eval writes one with --log_samples."));
            }
            let holds_objects = |value: &str| {
                value.strip_prefix('[').is_some_and(|rest| rest.trim_ascii_start().starts_with(['{', ']']))
            };
            if let Some((wrapper, list)) =
                members.iter().find(|(key, value)| WRAPPERS.contains(&&**key) && holds_objects(value))
            {
                let mut document = Document::new(stream);
                document.enter(b'{')?;
                while document.next_key()?.is_some_and(|key| key != *wrapper) {
                    document.skip()?;
                }
                document.enter(b'[')?;
                let names = keys(Children::of(list).next().map_or("", |(_, item)| item));
                return Ok(Self::Table(table("json", names, items(document, Within::Object))));
            }
        }
        // A first line that ends in a brace is a record, if a damaged one.
        let first_line = first.lines().next().unwrap_or_default();
        Ok(Self::Table(
            if first_line.len() < first.len() && first_line.trim_ascii_end().ends_with(['{', '[', ',']) {
                table("json", keys(first), items(Document::new(stream), Within::Nothing))
            } else {
                table("jsonl", keys(first), Box::new(Lines::new(stream)))
            },
        ))
    }
}

/// Data that was pasted from a chat, or JSON under a comment.
fn is_wrapped(head: &str) -> bool {
    let is_above_json =
        head.lines().nth(1).is_some_and(|line| line.starts_with("{\"") || matches!(line, "[" | "{"));
    head.starts_with("```") || (is_above_json && (head.starts_with("//") || head.starts_with('#')))
}

fn keys(object: &str) -> Vec<String> {
    let members = if object.starts_with('{') { Children::of(object) } else { Children::default() };
    members.map(|(key, _)| json::unescape(key).into_owned()).collect()
}

/// What surrounds a document's records.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing,
    Array,
    /// An array under one key of an object.
    Object,
}

fn items(mut document: Document, within: Within) -> Jobs {
    let mut count = Some(0);
    let mut next = move || {
        let job = document.next_items(&mut count, within != Within::Nothing)?;
        if job.is_some() && count.is_none() {
            if within == Within::Object {
                document.leave()?;
            }
            document.end()?;
        }
        Ok(job)
    };
    Box::new(std::iter::from_fn(move || next().transpose()))
}
