//! promptfoo's JSON (versions 1 to 3), JSONL and CSV. Each prompt and provider pair is a run.

mod case;
mod result;
mod sheet;

use itertools::Itertools;
pub use sheet::{is_sheet, read_sheet};

use super::{add_details, time, use_labels};
use crate::{
    Error, Result,
    import::{Reading, RunFields, assemble::Assembler, json::Document, records::Sampled, value::Raw},
};

pub fn read_json(mut document: Document, mut file: Assembler<'_>) -> Result<Reading> {
    let mut fields = RunFields::default();
    document.enter(b'{')?;
    read_object(&mut document, &mut fields, &mut file, true)?;
    document.end()?;
    if file.is_empty() {
        return Err(Error::not_found("this promptfoo file has no results").hint(
            "Write them with `promptfoo eval -o results.json`, or from code with `toEvaluateSummary()`.",
        ));
    }
    finish(file, &fields)
}

/// The summary is the whole file, or lies under `results` beside the configuration.
fn read_object(
    document: &mut Document,
    fields: &mut RunFields,
    file: &mut Assembler<'_>,
    is_outer: bool,
) -> Result<()> {
    while let Some(key) = document.next_key()? {
        match &*key {
            "results" if document.enter(b'[')? => file.read_records(document.items(), result::convert)?,
            "results" | "config" if is_outer && document.enter(b'{')? => {
                read_object(document, fields, file, false)?
            }
            "timestamp" => fields.created_at = time(Raw::json(&document.value()?)),
            "tags" => use_labels(Raw::json(&document.value()?), fields),
            "evalId" => add_details(fields, [("eval_id", Raw::json(&document.value()?))]),
            "description" => add_details(fields, [("description", Raw::json(&document.value()?))]),
            "metadata" if is_outer => {
                add_details(
                    fields,
                    [("promptfoo_version", Raw::json(&document.value()?).get("promptfooVersion"))],
                );
            }
            _ => document.skip()?,
        }
    }
    Ok(())
}

pub fn read_lines(table: Sampled, mut file: Assembler<'_>) -> Result<Reading> {
    file.read_records(table.into_jobs(), result::convert)?;
    finish(file, &RunFields::default())
}

/// Two variants can have the same name, so each is known by its column until the file has been read.
fn variant(column: u64, name: &str) -> String {
    format!("{column:020} {name}")
}

fn finish(mut file: Assembler<'_>, fields: &RunFields) -> Result<Reading> {
    file.uniform_criteria = true;
    file.mapping.push("promptfoo results: its own pass or fail decides each attempt".into());
    let mut reading = file.finish_as("promptfoo", fields)?;
    reading.runs.sort_by(|a, b| a.name.cmp(&b.name));
    let mut names = reading.runs.iter_mut().filter_map(|run| run.name.as_mut()).collect_vec();
    names.iter_mut().for_each(|name| drop(name.drain(..variant(0, "").len())));
    let shared = names.iter().map(|name| name.to_string()).duplicates().collect_vec();
    for (column, name) in (1..).zip(names).filter(|(_, name)| shared.contains(name)) {
        *name += &format!(" ({column})");
    }
    Ok(reading)
}
