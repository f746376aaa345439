//! The rows of a list of cases.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use crate::{
    Result,
    analysis::{cases::ScoredRun, history::History, pairing::Change},
    model::{Cell, Name, NameMap, Payload, Table},
    present::{self, numbers, text},
    tui::{
        Role,
        widgets::{Column, Rows, Shown, charts},
    },
    workbench::{
        Workbench,
        compare::Comparison,
        triage::{CaseSet, ComparedCase},
    },
};

const COLUMNS: [&str; 10] =
    ["case", "change", "outcome", "repeats", "failing", "tags", "input", "first broke in", "flaky", "note"];
/// In bytes. A shorter opening leaves room enough for what follows it.
const LEAST_SHARED: usize = 24;

#[derive(Clone)]
pub enum Pick {
    Set(CaseSet),
    Ids(Arc<[Name]>),
}

impl PartialEq for Pick {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Set(a), Self::Set(b)) => a == b,
            (Self::Ids(a), Self::Ids(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Criterion,
    Tag,
    Nothing,
}

pub fn rows(
    workbench: &Workbench,
    comparison: &Comparison,
    history: Option<Arc<History>>,
    pick: &Pick,
    grouping: Grouping,
) -> Result<Shown> {
    let (cases, title, set): (Vec<_>, _, _) = match pick {
        Pick::Set(set) => {
            let cases = comparison.cases().filter(|case| case.is_in(*set, history.as_deref()));
            (cases.collect(), present::triage::set_name(*set), Some(*set))
        }
        Pick::Ids(ids) => (ids.iter().filter_map(|id| comparison.case(id)).collect(), "Cases", None),
    };
    let mut inputs = inputs_of(workbench, &comparison.candidate)?;
    if let Some(baseline) =
        comparison.baseline.as_ref().filter(|_| cases.iter().any(|case| case.after.is_none()))
    {
        inputs = inputs_of(workbench, baseline)?.into_iter().chain(inputs).collect();
    }
    let groups_of = |case: &ComparedCase| match (grouping, set) {
        (Grouping::Criterion, Some(CaseSet::LeftOut)) => vec![word(&case.change.into())],
        (Grouping::Nothing, _) | (Grouping::Criterion, Some(CaseSet::All | CaseSet::Flaky)) => Vec::new(),
        (Grouping::Criterion, _) => or(case.criteria_at_fault(), || word(&outcome(case))),
        (Grouping::Tag, _) => or(tags(comparison, case).to_vec(), || "no tag".into()),
    };
    let mut members: Vec<_> =
        cases.iter().flat_map(|case| groups_of(case).into_iter().map(move |group| (group, *case))).collect();
    let sizes = members.iter().map(|member| member.0).counts();
    members.sort_by_cached_key(|&(group, _)| (Reverse(sizes[&group]), group));
    let (groups, cases): (Vec<_>, Vec<_>) =
        if members.is_empty() { (Vec::new(), cases) } else { members.into_iter().unzip() };

    let remarks: NameMap<_> =
        comparison.remarks().into_iter().map(|remark| (remark.case_id, remark.why)).collect();
    let row = |case: &ComparedCase| {
        let listed =
            |names: &[Name]| Cell::from(Some(names.iter().join(", ")).filter(|text| !text.is_empty()));
        let attempts = case.after.map(|case| comparison.candidate.attempts(case)).filter(|all| all.len() > 1);
        let repeats =
            attempts.map(|all| all.iter().map(|attempt| present::outcome(attempt.outcome()).0).join(""));
        // With only the two runs themselves, this would name the candidate every time.
        let first_broke =
            history.as_ref().filter(|all| all.runs.len() > 2).and_then(|all| all.of(case.id).first_broke_in);
        vec![
            case.id.into(),
            case.change.into(),
            outcome(case),
            repeats.into(),
            listed(&case.criteria_at_fault()),
            listed(tags(comparison, case)),
            inputs.get(&case.id).filter(|input| !input.is_empty()).into(),
            first_broke.map(|run| &run.run_id).into(),
            case.is_flaky(history.as_deref()).then_some("flaky").into(),
            remarks.get(&case.id).into(),
        ]
    };
    let table = Table::new(title, &COLUMNS, cases.iter().map(row));
    let input = input_column(&cases, &inputs);
    let columns = columns(&cases, input, history, !groups.is_empty() && grouping == Grouping::Criterion);
    Ok(Rows::new(table, columns).with_groups(groups).into())
}

/// An opening that nearly all inputs share, such as a greeting or an instruction, tells none apart.
/// So it is the first thing to go when an input does not fit.
fn input_column(cases: &[ComparedCase], inputs: &NameMap<String>) -> Column {
    let column = Column::new("input").priority(1).stretch(18, 200);
    let sample = cases.iter().step_by(cases.len() / 100 + 1).filter_map(|case| inputs.get(&case.id));
    let sorted = sample.sorted().collect_vec();
    let Some((first, last)) = sorted.get(sorted.len() / 8).zip(sorted.iter().nth_back(sorted.len() / 8))
    else {
        return column;
    };
    let words = first.split_inclusive(' ').zip(last.split_inclusive(' '));
    let shared: String = words.take_while(|(a, b)| a == b).map(|(word, _)| word).collect();
    if shared.len() < LEAST_SHARED || first == last {
        return column;
    }
    let inputs = cases.iter().map(|case| inputs.get(&case.id).cloned().unwrap_or_default()).collect_vec();
    column.paint(move |row, width| {
        let input = &inputs[row];
        if text::width(input) <= width || !input.starts_with(&shared) {
            return text::cut(input, width).into();
        }
        let rests = shared.match_indices(' ').map(|(space, _)| &input[space + 1..]);
        let rest = rests.find_or_last(|rest| text::width(rest) < width).unwrap_or(input);
        text::cut(&format!("…{rest}"), width).into()
    })
}

fn columns(
    cases: &[ComparedCase],
    input: Column,
    history: Option<Arc<History>>,
    is_by_criterion: bool,
) -> Vec<Column> {
    let changes: Vec<Option<Change>> = cases.iter().map(|case| case.change).unique().collect();
    let outcomes = cases.iter().map(|case| case.after.map(|case| case.tally.outcome())).unique().count();
    let ids: Vec<_> = cases.iter().map(|case| case.id).collect();
    let strip = history.filter(|history| history.runs.len() > 1).map(|history| {
        let runs = history.runs.len();
        let heading = charts::runs_heading(runs);
        let column = Column::new("history").heading(&heading).stretch(runs.clamp(4, 12), runs);
        column.paint(move |row, width| charts::history(history.of(ids[row]).marks, width))
    });
    let columns = [
        Some(Column::new("case").role(Role::Strong).at_most(24)),
        (changes.len() > 1 && !is_by_criterion).then(|| Column::new("change").priority(2)),
        (changes == [None] && outcomes > 1).then(|| Column::new("outcome").priority(2)),
        Some(input),
        (!is_by_criterion).then(|| Column::new("failing").role(Role::Bad).priority(5).at_most(30)),
        Some(Column::new("note").role(Role::Warning).priority(1).at_most(24)),
        Some(Column::new("tags").role(Role::Quiet).priority(6).at_most(28)),
        Some(Column::new("repeats").priority(1).at_most(10).styled(charts::outcomes)),
        strip,
        Some(Column::new("flaky").heading("").priority(1).styled(|_| Role::Warning.span("~").into())),
        Some(Column::new("first broke in").role(Role::Quiet).priority(4).at_most(20)),
    ];
    columns.into_iter().flatten().collect()
}

fn inputs_of(workbench: &Workbench, run: &ScoredRun) -> Result<NameMap<String>> {
    let marked = |preview: String| if Payload::fills_preview(&preview) { preview + "…" } else { preview };
    Ok(run.cases.iter().map(|case| case.id).zip(workbench.previews(run)?.into_iter().map(marked)).collect())
}

fn tags<'a>(comparison: &'a Comparison, case: &ComparedCase) -> &'a [Name] {
    let before = || Some(comparison.baseline.as_ref()?.tags(case.before?));
    case.after.map(|case| comparison.candidate.tags(case)).or_else(before).unwrap_or_default()
}

fn outcome(case: &ComparedCase) -> Cell {
    case.after.map(|case| case.tally.outcome()).into()
}

fn word(cell: &Cell) -> Name {
    Name::from(&numbers::cell(cell))
}

fn or(names: Vec<Name>, otherwise: impl FnOnce() -> Name) -> Vec<Name> {
    if names.is_empty() { vec![otherwise()] } else { names }
}
