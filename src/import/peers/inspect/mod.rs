//! Inspect logs: `.eval` archives and `.json` documents, which hold the same header and samples.

mod sample;

use itertools::Itertools;

use self::sample::Task;
use super::{add_details, count, time, use_labels};
use crate::{
    Error, Result,
    import::{
        Reading, RunFields,
        assemble::Assembler,
        json::{self, Document},
        source::{Archive, BLOCK_BYTES, Block, Entry, Job, Unit},
        value::Raw,
    },
    model::RunStatus,
};

pub fn read_json(mut document: Document, mut file: Assembler<'_>) -> Result<Reading> {
    let (mut eval, mut status, mut results) = (String::new(), String::new(), String::new());
    document.enter(b'{')?;
    while let Some(key) = document.next_key()? {
        match &*key {
            "eval" => eval = document.value()?,
            "status" => status = document.value()?,
            "results" => results = document.value()?,
            "samples" if document.enter(b'[')? => {
                let task = Task::of(Raw::json(&eval));
                file.read_records(document.items(), |sample, batch| task.convert(sample, batch))?;
            }
            _ => document.skip()?,
        }
    }
    document.end()?;
    finish([&eval, &status, &results].map(|json| Raw::json(json)), file)
}

pub fn read_archive(mut archive: Archive, mut file: Assembler<'_>) -> Result<Reading> {
    // A run that was killed has only the journal's copy of its header, with no status.
    let name = if archive.has("header.json") { "header.json" } else { "_journal/start.json" };
    let (header, others): (Vec<_>, Vec<_>) = archive.entries().partition(|entry| entry.name == name);
    let header = members(&mut archive, header.into_iter().map(|entry| (1, entry)))?;
    let [eval, status, results] =
        header.records().next().map(|header| header.pick(["eval", "status", "results"])).unwrap_or_default();
    let task = Task::of(eval);
    if others.iter().any(|entry| entry.name.ends_with("/skeleton.json")) {
        return Err(Error::new("this Inspect log has chunked samples, which is a form internal to Inspect")
            .hint("Open the log that `inspect log convert-chunked` made it from."));
    }
    let samples = others
        .into_iter()
        .filter(|entry| entry.name.starts_with("samples/") && entry.name.ends_with(".json"));
    let progress = file.progress;
    let jobs = (1..).zip(samples).batching(move |samples| {
        let mut size = 0;
        let group = samples.take_while_inclusive(|(_, entry)| {
            size = (entry.size as usize).saturating_add(size);
            size < BLOCK_BYTES
        });
        let (group, mut archive) = (group.collect_vec(), archive.clone());
        let read =
            progress.advance(group.iter().map(|(_, entry)| entry.packed_size).fold(0, u64::saturating_add));
        (!group.is_empty()).then(|| read.map(|()| Job::new(size, move || members(&mut archive, group))))
    });
    file.read_records(jobs, |sample, batch| task.convert(sample, batch))?;
    finish([eval, status, results], file)
}

/// A record for each of these members, which each hold one object.
fn members(archive: &mut Archive, entries: impl IntoIterator<Item = (usize, Entry)>) -> Result<Block> {
    let (mut block, mut bytes, mut keys) = (Block::builder(Unit::Item), Vec::new(), Vec::new());
    for (number, entry) in entries {
        let start = bytes.len();
        let read = archive.append(&entry, &mut bytes).and_then(|()| {
            let member = &bytes[start..];
            Block::scan_object(member, json::skip_space(member, 0), &mut keys)
                .map_err(|fault| fault.explain(member))?;
            block.note_object(number, start, &keys)
        });
        read.map_err(|error| error.at(entry.name.escape_debug()))?;
    }
    block.finish_with(bytes)
}

/// A task that was drained, or cancelled gracefully, says `success` though samples never ran.
/// Gives how many did, and how many were planned.
fn shortfall(eval: Raw<'_>, results: Raw<'_>) -> Option<(usize, usize)> {
    let [logged, total] = results.pick(["logged_samples", "total_samples"]).map(count);
    let logged = logged? as usize;
    // Scoring a log again shrinks `total_samples` to the samples that it holds.
    let epochs = count(eval.at(&["config", "epochs"])).unwrap_or(1) as usize;
    let chosen = eval.at(&["dataset", "sample_ids"]).items().count().saturating_mul(epochs);
    let planned = chosen.max(total.unwrap_or(0) as usize);
    (logged < planned).then_some((logged, planned))
}

fn finish([eval, status, results]: [Raw<'_>; 3], mut file: Assembler<'_>) -> Result<Reading> {
    let status = status.word().unwrap_or("started".into());
    if file.is_empty() {
        return Err(Error::not_found(format!("this Inspect log has no samples (its status is {status:?})"))
            .hint("Run the eval again to its end, and without --no-log-samples."));
    }
    let keys = [
        "task", "created", "model", "revision", "metadata", "scorers", "eval_id", "run_id", "dataset",
        "packages",
    ];
    let [task, created, model, revision, labels, scorers, eval_id, run_id, dataset, packages] =
        eval.pick(keys);
    file.uniform_criteria = true;
    file.declared_criteria = scorers.items().filter_map(|scorer| scorer.get("name").name().ok()?).collect();
    file.mapping.push("an Inspect log: a criterion for each scorer, and a repeat for each epoch".into());
    let word = |value: Raw<'_>| value.word().map(String::from);
    let mut fields = RunFields {
        app: word(task),
        created_at: time(created),
        model: word(model),
        commit: word(revision.get("commit")),
        ..RunFields::default()
    };
    if status != "success" {
        fields.status = RunStatus::Partial;
        file.notes.push(format!("The run did not finish: its status is {status:?}."));
    } else if let Some((logged, planned)) = shortfall(eval, results) {
        fields.status = RunStatus::Partial;
        file.notes.push(format!("The run did not finish: it stopped after {logged} of {planned} samples."));
    }
    use_labels(labels, &mut fields);
    let version = packages.get("inspect_ai");
    add_details(
        &mut fields,
        [("eval_id", eval_id.or(run_id)), ("dataset", dataset.get("name")), ("inspect_version", version)],
    );
    file.finish_as("inspect", &fields)
}
