//! promptfoo's CSV: the variables, then a group of columns for each `[provider] prompt`.

use std::ops::Range;

use itertools::Itertools;

use super::{case, finish, variant};
use crate::{
    Error, Result,
    import::{
        Reading, RunFields,
        assemble::{Assembler, Draft},
        records::Sampled,
        source::unnumbered,
        value::{self, Dialect, Raw},
    },
    model::{Payload, Score, ScoreText, Verdict},
};

const STATUSES: [(&str, Verdict); 3] =
    [("[PASS]", Verdict::Pass), ("[FAIL]", Verdict::Fail), ("[ERROR]", Verdict::Error)];

fn is_variant(name: &str) -> bool {
    name.starts_with('[') && name.contains("] ")
}

/// Older versions have no Status column, and start the output with its status.
fn split_status(cell: &str) -> Option<(Verdict, &str)> {
    STATUSES.iter().find_map(|&(prefix, verdict)| Some((verdict, cell.strip_prefix(prefix)?.trim_start())))
}

pub fn is_sheet(table: &Sampled) -> bool {
    table.names.iter().position(|name| is_variant(name)).is_some_and(|first| {
        let cell = table.records().next().and_then(|row| row.members().nth(first)?.1.text());
        table.names.get(first + 1).is_some_and(|name| name.eq_ignore_ascii_case("status"))
            || cell.is_some_and(|cell| split_status(&cell).is_some())
    })
}

pub fn read_sheet(table: Sampled, mut file: Assembler<'_>) -> Result<Reading> {
    let (names, dialect) =
        (table.names.iter().map(|name| unnumbered(name).to_owned()).collect_vec(), table.dialect);
    let starts = names.iter().positions(|name| is_variant(name)).collect_vec();
    let groups = starts
        .iter()
        .copied()
        .chain([names.len()])
        .tuple_windows()
        .map(|(start, end)| start..end)
        .collect_vec();
    let description = names[..starts[0]].iter().position(|name| name.eq_ignore_ascii_case("description"));
    file.read_records(table.into_jobs(), |row, batch| {
        let cells = row.members().map(|(_, cell)| cell).pad_using(names.len(), |_| Raw::Absent).collect_vec();
        // A test may name the providers or prompts that it is for, and leave the others' cells empty.
        let was_run =
            |group: &&Range<usize>| cells[(*group).clone()].iter().take(2).any(|cell| !cell.is_absent());
        for group in groups.iter().filter(was_run) {
            let mut draft = batch.draft(row.number);
            let variables = (0..starts[0]).filter(|&column| Some(column) != description);
            let variables = variables.map(|column| (names[column].as_str().into(), cells[column]));
            case::describe(
                &mut draft,
                Raw::Absent,
                description.map_or(Raw::Absent, |column| cells[column]),
                variables,
            )?;
            draft.run.name = Some(value::name(&variant(
                group.start as u64,
                &names[group.start].chars().take(100).collect::<String>(),
            ))?);
            add_result(&names[group.clone()], &cells[group.clone()], dialect, &mut draft)?;
            batch.push(draft);
        }
        Ok(())
    })?;
    finish(file, &RunFields::default())
}

fn add_result(names: &[String], cells: &[Raw<'_>], dialect: Dialect, draft: &mut Draft) -> Result<()> {
    let cell = |wanted: &str| {
        names.iter().position(|name| name.eq_ignore_ascii_case(wanted)).map(|column| cells[column])
    };
    let whole = cells[0].text().unwrap_or_default();
    let (status, output) = match cell("Status") {
        Some(status) => (status.verdict(dialect).map_err(|error: Error| error.at("column Status"))?, &*whole),
        None => split_status(&whole).map_or((None, &*whole), |(status, output)| (Some(status), output)),
    };
    if status == Some(Verdict::Error) {
        draft.fail(Raw::cell(output).or(Raw::Text("promptfoo's CSV does not say what the error was")));
        return Ok(());
    }
    draft.attempt.overall = status;
    draft.text(|text| text.output = Some(Payload::Text(output.into())));
    for (name, value) in names.iter().zip(cells) {
        let metric = name.split_once(": ").filter(|(kind, _)| kind.eq_ignore_ascii_case("metric"));
        if let (Some((_, metric)), false) = (metric, value.is_blank()) {
            let score =
                Score { criterion: value::name(metric)?, value: value.number(dialect)?, ..Score::default() };
            let reason = || cell("Grader Reason").filter(|_| score.value != Some(1.0)).and_then(Raw::string);
            draft.score(score, || ScoreText { reason: reason(), ..ScoreText::default() });
        }
    }
    Ok(())
}
