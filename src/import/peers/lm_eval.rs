//! lm-evaluation-harness samples: a line for each document and filter.

use std::{fs::File, path::Path};

use super::count;
use crate::{
    Result,
    import::{
        Reading, RunFields,
        assemble::{Assembler, Batch},
        records::Sampled,
        source::Record,
        value::{self, Dialect, Mark, Raw},
    },
    model::{Score, ScoreText, Verdict},
};

pub fn read(table: Sampled, path: &Path, mut file: Assembler<'_>) -> Result<Reading> {
    file.read_records(table.into_jobs(), convert)?;
    file.mapping.push("lm-evaluation-harness samples: a criterion for each metric and filter".into());
    let fields = RunFields { app: task(path), model: model_beside(path), ..RunFields::default() };
    file.finish_as("lm-eval", &fields)
}

/// Only the name `samples_TASK_STAMP.jsonl` says which of a folder's tasks a file holds.
fn task(samples: &Path) -> Option<String> {
    let (task, stamp) = samples.file_name()?.to_str()?.strip_prefix("samples_")?.rsplit_once('_')?;
    let is_stamp = stamp.split_once('T').is_some_and(|(day, _)| day.parse::<jiff::civil::Date>().is_ok());
    (is_stamp && !task.is_empty()).then(|| task.into())
}

/// Only `results_STAMP.json` names the model of `samples_TASK_STAMP.jsonl`.
fn model_beside(samples: &Path) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Summary {
        model_name: String,
    }
    let (_, stamp) = samples.file_stem()?.to_str()?.rsplit_once('_')?;
    let summary =
        Some(samples.with_file_name(format!("results_{stamp}.json"))).filter(|path| path.is_file())?;
    let summary: Summary =
        serde_json::from_reader(std::io::BufReader::new(File::open(summary).ok()?)).ok()?;
    Some(summary.model_name).filter(|name| !name.is_empty())
}

fn convert(sample: Record<'_>, batch: &mut Batch) -> Result<()> {
    let [number, document, target, responses, filtered, filter, metrics] =
        sample.pick(["doc_id", "doc", "target", "resps", "filtered_resps", "filter", "metrics"]);
    let mut draft = batch.draft(sample.number);
    // The document is the input: the prompt around it changes with the template and the examples.
    draft.case(Raw::Absent, document, Raw::Absent, target)?;
    (draft.number, draft.is_part) = (count(number), true);
    let suffix = filter
        .word()
        .filter(|filter| filter != "none")
        .map(|filter| format!(",{filter}"))
        .unwrap_or_default();
    let is_metric = |key: &str, value: Raw<'_>| match metrics {
        // Older versions do not list their metrics.
        Raw::Absent => key != "doc_id" && key != "target" && !value.is_text(),
        listed => listed.items().any(|name| name.word().as_deref() == Some(key)),
    };
    for (key, value) in sample.members().filter(|(key, value)| is_metric(key, *value)) {
        // A list of booleans holds a check for each instruction. Other lists feed a corpus-level metric.
        let is_checks = value.items().all(|item| matches!(item, Raw::Json("true" | "false")));
        for value in value.items().filter(|_| is_checks).chain([value]) {
            let (verdict, value) = match value.mark(Dialect::default()) {
                Ok(Some(Mark::Flag(passed))) => (Some(Verdict::of(passed)), None),
                Ok(Some(Mark::Number(number))) => (None, Some(number)),
                _ => continue,
            };
            let score = Score {
                criterion: value::name(&format!("{key}{suffix}"))?,
                verdict,
                value,
                ..Score::default()
            };
            draft.score(score, || ScoreText {
                actual: Some(filtered.first()).filter(|answer| answer.is_text()).and_then(Raw::string),
                ..ScoreText::default()
            });
        }
    }
    draft.text(|text| {
        text.label = number.payload();
        text.output =
            Some(responses.first().first()).filter(|words| words.is_text()).unwrap_or(filtered).payload();
    });
    batch.push(draft);
    Ok(())
}
