//! Golden cases as the rows of a list, and one of them in full.

use itertools::Itertools;

use crate::{
    analysis::{
        cases::Tally,
        golden::{groups::Group, health::Survey, standing::Standing},
        history::Mark,
    },
    model::{Cell, GoldenCase, Tone},
    present::{golden::cases, numbers},
    tui::{
        Role,
        widgets::{Column, Document, Paragraph, Rows, Shown, charts, readable},
    },
    workbench::golden::sheet::DERIVED_COLUMNS,
};

pub fn rows(survey: &Survey, groups: &[Group]) -> Shown {
    let (listed, standings): (Vec<_>, Vec<_>) = survey.cases(groups).unzip();
    let mut table = cases::table(&listed);
    table.columns.extend(DERIVED_COLUMNS.map(String::from));
    for (row, standing) in table.rows.iter_mut().zip(&standings) {
        let passes = Some(standing.passes()).filter(|passes| passes.total > 0);
        row.extend([
            passes.map_or(Cell::Empty, |passes| Cell::Rate(passes.fraction())),
            cases::flag(standing),
        ]);
    }
    let table = cases::with_origin(table, survey.set.id());
    let mark = |tally: Tally| Mark { outcome: tally.outcome(), flaky: tally.is_flaky(), edition: 0 };
    let marks = standings
        .iter()
        .map(|standing| standing.marks.iter().map(|tally| tally.map(mark)).collect_vec())
        .collect_vec();
    let runs = survey.runs.len();
    let history = Column::new("passes")
        .heading(&charts::runs_heading(runs))
        .priority(1)
        .stretch(runs.clamp(4, 12), runs);
    let columns = vec![
        Column::new("case_id").heading("case").role(Role::Strong).at_most(24),
        Column::new("split").priority(3).role(Role::Quiet),
        Column::new("tags").priority(4).at_most(24).role(Role::Quiet),
        Column::new("input").stretch(20, 200),
        history.paint(move |row, width| charts::history(&marks[row], width)),
        Column::new("note").priority(2),
        Column::new("source").priority(5).role(Role::Quiet),
    ];
    Rows::new(table, columns).into()
}

pub fn detail((case, standing): (&GoldenCase, &Standing)) -> Document {
    let mut document = Document::default();
    let facts = itertools::chain!(
        [<&str>::from(case.split).to_owned(), <&str>::from(case.source).to_owned()],
        case.added_at.map(|at| format!("added {}", at.timestamp().strftime("%Y-%m-%d"))),
        Some(standing.passes())
            .filter(|passes| passes.total > 0)
            .map(|passes| format!("passed {} of {}", passes.passed, passes.total)),
    );
    document.push(Paragraph::styled(&facts.format(" · ").to_string(), Role::Quiet));
    if let Some(twin) = standing.duplicate_of {
        document.push(Paragraph::sentence(
            &format!("`{twin}` has the same input and context."),
            Some(Tone::Warning),
        ));
    }
    let payloads = [
        ("input", &case.input),
        ("expected", &case.expected),
        ("context", &case.context),
        ("metadata", &case.metadata),
    ];
    for (name, payload) in payloads {
        payload.iter().for_each(|payload| document.labelled(&format!("{name:11}"), &readable(payload)));
    }
    for name in ["tags", "checks", "cause", "target_id"] {
        let value = Some(cases::field(case, name)).filter(|cell| *cell != Cell::Empty);
        value.iter().for_each(|value| document.labelled(&format!("{name:11}"), &numbers::cell(value)));
    }
    document.copying(&cases::editable(case))
}
