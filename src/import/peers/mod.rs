//! Other tools' result files: a module for each tool, and what their free-form metadata has in common.

mod deepeval;
mod inspect;
mod junit;
mod lm_eval;
mod openai;
mod promptfoo;

use std::path::Path;

use super::{
    Reading, RunFields,
    assemble::{Assembler, Draft},
    records::Sampled,
    source::Peer,
    value::{Dialect, Raw},
};
use crate::{Result, model::Time};

pub fn read(peer: Peer, mut file: Assembler<'_>) -> Result<Reading> {
    file.names_its_criteria = true;
    match peer {
        Peer::InspectArchive(archive) => inspect::read_archive(archive, file),
        Peer::Inspect(document) => inspect::read_json(document, file),
        Peer::Promptfoo(document) => promptfoo::read_json(document, file),
        Peer::DeepEval(document) => deepeval::read(document, file),
        Peer::Junit(stream) => junit::read(stream, file),
    }
}

/// A tool whose file is, on its face, a table like any other.
#[derive(Clone, Copy)]
pub enum TableWriter {
    PromptfooLines,
    PromptfooSheet,
    LmEval,
    OpenAi,
}

impl TableWriter {
    pub fn of(table: &Sampled) -> Option<Self> {
        let has = |keys: &[&str]| keys.iter().all(|key| table.names.iter().any(|name| name == key));
        if has(&["testIdx", "promptIdx", "success"]) || has(&["gradingResult", "vars", "success"]) {
            Some(Self::PromptfooLines)
        } else if has(&["doc_id", "doc", "filtered_resps"]) {
            Some(Self::LmEval)
        } else if has(&["event_id", "sample_id", "type", "data"]) || table.has_path("spec.eval_name") {
            Some(Self::OpenAi)
        } else {
            promptfoo::is_sheet(table).then_some(Self::PromptfooSheet)
        }
    }

    pub fn read(self, table: Sampled, path: &Path, mut file: Assembler<'_>) -> Result<Reading> {
        file.names_its_criteria = true;
        match self {
            Self::PromptfooLines => promptfoo::read_lines(table, file),
            Self::PromptfooSheet => promptfoo::read_sheet(table, file),
            Self::LmEval => lm_eval::read(table, path, file),
            Self::OpenAi => openai::read(table, file),
        }
    }
}

/// Takes tags, a trace id and the rest from a case's metadata, and gives the id that its author put there.
fn use_metadata<'a>(metadata: Raw<'a>, draft: &mut Draft) -> Result<Raw<'a>> {
    let keys =
        ["case_id", "caseId", "test_id", "testId", "id", "tags", "tag", "category", "topic", "trace_id"];
    let [case_id, camel_case_id, test_id, camel_test_id, id, tags, tag, category, topic, trace_id] =
        metadata.pick(keys);
    draft.attempt.tags = tags.or(tag).or(category).or(topic).tags()?.into();
    // A bare `id` may be an order's or a document's, so it names the case only if no other case has it.
    draft.title = id.name().ok().flatten();
    draft.text(|text| {
        text.metadata = metadata.members().next().and_then(|_| metadata.payload());
        text.trace_id = trace_id.payload();
    });
    Ok(case_id.or(camel_case_id).or(test_id).or(camel_test_id))
}

/// Fills a run's fields from the labels that its author gave it. The others become details.
fn use_labels(labels: Raw<'_>, fields: &mut RunFields) {
    for (key, value) in labels.members().filter(|(_, value)| !value.is_object() && !value.is_array()) {
        let Some(word) = value.word().filter(|word| word.len() <= 200) else { continue };
        let field = match &*key {
            "app" => &mut fields.app,
            "model" => &mut fields.model,
            "prompt_version" => &mut fields.prompt_version,
            "commit" => &mut fields.commit,
            "branch" => &mut fields.branch,
            "dataset_version" => &mut fields.dataset_version,
            _ if looks_secret(&key) => continue,
            _ => {
                fields.details.insert(key.into(), word.into());
                continue;
            }
        };
        *field = Some(word.into());
    }
}

fn looks_secret(key: &str) -> bool {
    let is_telling = |word: &String| {
        ["key", "apikey", "token", "secret", "password", "authorization"].contains(&word.as_str())
    };
    super::value::words(key).iter().any(is_telling)
}

fn add_details<const N: usize>(fields: &mut RunFields, details: [(&str, Raw<'_>); N]) {
    fields
        .details
        .extend(details.into_iter().filter_map(|(key, value)| Some((key.into(), value.word()?.into()))));
}

fn time(value: Raw<'_>) -> Option<Time> {
    value.time(Dialect::default()).ok()?
}

fn count(value: Raw<'_>) -> Option<u32> {
    value.count(Dialect::default()).ok()?
}

/// A cost or a duration.
fn amount(value: Raw<'_>) -> Option<f64> {
    value.number(Dialect::default()).ok()?.filter(|amount| *amount >= 0.0)
}
