//! JUnit XML, as pytest, promptfoo and other test runners write it.

use std::io::{BufReader, Read, Take};

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesStart, Event},
};

use super::{amount, time};
use crate::{
    Error, Result,
    import::{
        Reading, RunFields,
        assemble::{Assembler, Batch},
        limits,
        source::{BLOCK_BYTES, Block, Job, Record, Stream, Unit},
        value::{self, Raw},
    },
    model::{Payload, Score, ScoreText, Verdict},
};

/// What is gathered for each test. From `input` on, these are properties that the test recorded.
const COLUMNS: [&str; 14] = [
    "variant",
    "timestamp",
    "classname",
    "name",
    "time",
    "failure",
    "error",
    "skipped",
    "system-out",
    "input",
    "context",
    "expected",
    "output",
    "tags",
];
const FIRST_PROPERTY: usize = 9;

#[derive(Default, Clone)]
struct Test([String; COLUMNS.len()]);

fn column(name: &str) -> Option<usize> {
    COLUMNS.iter().position(|&column| column == name)
}

impl Test {
    fn get(&mut self, name: &str) -> &mut String {
        &mut self.0[column(name).unwrap_or_default()]
    }
}

pub fn read(stream: Stream, mut file: Assembler<'_>) -> Result<Reading> {
    let mut xml = Reader::from_reader(BufReader::new(stream).take(0));
    xml.config_mut().expand_empty_elements = true;
    let mut parser = Parser {
        xml,
        buffer: Vec::new(),
        depth: 0,
        is_promptfoo: false,
        suite: Test::default(),
        held: None,
        count: 0,
    };
    file.read_records(std::iter::from_fn(|| parser.block().transpose()), convert)?;
    if file.is_empty() {
        return Err(Error::not_found("this XML file has no JUnit test cases")
            .hint("Write one with, for example, pytest --junitxml=FILE."));
    }
    file.mapping.push("JUnit XML: a case for each test, and a criterion for each test function".into());
    file.finish_as("junit", &RunFields::default())
}

struct Parser {
    xml: Reader<Take<BufReader<Stream>>>,
    buffer: Vec<u8>,
    depth: usize,
    is_promptfoo: bool,
    /// What the enclosing suite says about each of its tests.
    suite: Test,
    /// The last test, held back because pytest may report its teardown as a second element.
    held: Option<Test>,
    count: usize,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("not valid XML: {cause}")).hint("The file may have been cut short. Write it again.")
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Result<String> {
    let Some(found) = element.try_get_attribute(name).map_err(invalid)? else { return Ok(String::new()) };
    Ok(found.normalized_value(XmlVersion::Implicit1_0).map_err(invalid)?.into())
}

impl Parser {
    fn block(&mut self) -> Result<Option<Job>> {
        let mut block = Block::sheet(Unit::Item, &COLUMNS.map(String::from));
        let before = self.count;
        while block.len() < BLOCK_BYTES {
            let next =
                self.test().map_err(|error| error.at(format_args!("byte {}", self.xml.buffer_position())))?;
            if let (Some(held), Some(mut next)) = (&mut self.held, next.clone())
                && next.get("error").starts_with("failed on teardown")
                && ["classname", "name"].iter().all(|name| held.get(name) == next.get(name))
            {
                *held.get("error") = std::mem::take(next.get("error"));
                continue;
            }
            match std::mem::replace(&mut self.held, next) {
                Some(test) => {
                    self.count += 1;
                    test.0
                        .iter()
                        .enumerate()
                        .for_each(|(column, text)| block.push_cell(column, text.as_bytes(), false));
                    block.end_record(self.count);
                }
                None if self.held.is_none() => break,
                None => {}
            }
        }
        Ok((self.count > before).then(|| block.into_job()))
    }

    /// Reads to the end of the next `testcase` element.
    fn test(&mut self) -> Result<Option<Test>> {
        let (mut test, mut text_column) = (self.suite.clone(), None);
        self.xml.get_mut().set_limit(limits::RECORD_BYTES as u64);
        loop {
            self.buffer.clear();
            let event = self.xml.read_event_into(&mut self.buffer);
            if self.xml.get_ref().limit() == 0 {
                return Err(limits::record_too_large());
            }
            let text = match event.map_err(invalid)? {
                Event::Start(element) => {
                    self.depth += 1;
                    if self.depth > limits::DEPTH {
                        return Err(limits::too_deep());
                    }
                    match element.name().0 {
                        "testsuites" => self.is_promptfoo = attribute(&element, "name")? == "promptfoo",
                        "testsuite" => {
                            *self.suite.get("timestamp") = attribute(&element, "timestamp")?;
                            *self.suite.get("variant") =
                                if self.is_promptfoo { attribute(&element, "name")? } else { String::new() };
                        }
                        "testcase" => {
                            test = self.suite.clone();
                            for name in ["classname", "name", "time"] {
                                *test.get(name) = attribute(&element, name)?;
                            }
                            // GoogleTest says so in attributes, with no `skipped` element.
                            if attribute(&element, "status")? == "notrun"
                                || attribute(&element, "result")? == "skipped"
                            {
                                *test.get("skipped") = "The test was not run.\n".into();
                            }
                        }
                        kind @ ("failure" | "error" | "skipped") => {
                            // The line break marks the element as present, even with no message.
                            *test.get(kind) += &(attribute(&element, "message")? + "\n");
                            text_column = column(kind);
                        }
                        "system-out" => text_column = column("system-out"),
                        "property" => {
                            text_column = column(&attribute(&element, "name")?)
                                .filter(|&column| column >= FIRST_PROPERTY);
                            if let Some(column) = text_column {
                                test.0[column] = attribute(&element, "value")?;
                            }
                        }
                        _ => {}
                    }
                    continue;
                }
                Event::End(element) => {
                    (self.depth, text_column) = (self.depth.saturating_sub(1), None);
                    if element.name().0 == "testcase" {
                        return Ok(Some(test));
                    }
                    continue;
                }
                Event::Text(text) => text.xml10_content(),
                Event::CData(text) => text.xml10_content(),
                Event::GeneralRef(entity) => match entity.resolve_char_ref().ok().flatten() {
                    Some(character) => character.to_string().into(),
                    None => resolve_predefined_entity(&entity)
                        .map_or_else(|| format!("&{};", &*entity).into(), Into::into),
                },
                Event::Eof if self.depth > 0 => return Err(invalid("an element is never closed")),
                Event::Eof => return Ok(None),
                _ => continue,
            };
            text_column.into_iter().for_each(|column| test.0[column] += &text);
        }
    }
}

fn convert(test: Record<'_>, batch: &mut Batch) -> Result<()> {
    let [
        variant,
        timestamp,
        class,
        name,
        seconds,
        failure,
        error,
        skipped,
        printed,
        input,
        context,
        expected,
        output,
        tags,
    ] = test.pick(COLUMNS);
    let (class, name) = (class.word(), name.word().unwrap_or_default());
    let (id, criterion) = match class {
        // promptfoo's names are `test 3: description`, and the number is a position.
        _ if !variant.is_absent() => (
            name.split_once(": ").map(|(_, title)| title.to_owned()).ok_or_else(no_description)?,
            "assertions",
        ),
        Some(class) => (format!("{class}::{name}"), function(&name).unwrap_or("test")),
        None => (name.to_string(), function(&name).unwrap_or("test")),
    };
    let mut draft = batch.draft(test.number);
    draft.case(Raw::cell(&id), input, context, expected)?;
    (draft.run.name, draft.run.created_at) = (variant.name()?, time(timestamp));
    draft.attempt.tags = tags.tags()?.into();
    draft.attempt.usage.latency_ms = amount(seconds).map(|seconds| seconds * 1e3);
    draft.text(|text| text.output = output.or(printed).payload());
    let explained =
        |message: Raw<'_>| ScoreText { reason: message.word().map(Into::into), ..ScoreText::default() };
    // A failure outranks an error in the teardown that follows it.
    let (verdict, message) = match (failure, error, skipped) {
        (Raw::Text(_), ..) => (Some(Verdict::Fail), failure),
        (_, Raw::Text(_), _) => (Some(Verdict::Error), error),
        (.., Raw::Text(_)) => (None, skipped),
        _ => (Some(Verdict::Pass), Raw::Absent),
    };
    if verdict == Some(Verdict::Error) {
        draft.attempt.app_failed = true;
        draft.text(|text| text.error = error.word().map(|message| Payload::Text(message.into())));
    }
    draft.score(Score { criterion: value::name(criterion)?, verdict, ..Score::default() }, || {
        explained(message)
    });
    batch.push(draft);
    Ok(())
}

/// The function of a parametrised test such as `test_tone[refund-7]`.
fn function(name: &str) -> Option<&str> {
    name.split_once('[').map(|(function, _)| function.trim()).filter(|function| !function.is_empty())
}

fn no_description() -> Error {
    Error::new("promptfoo's JUnit file knows this test only by its position")
        .hint("Give each test a description, or write JSON with `promptfoo eval -o results.json`.")
}
