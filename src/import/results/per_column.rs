//! Files that set several models side by side, with a verdict and an output column for each.

use itertools::Itertools;

use super::{
    columns::{self, Holds},
    plan::values,
};
use crate::{
    Result,
    import::{
        ReadOptions,
        records::{Binding, Column, Locator, Sampled},
        value::{self, squashed},
    },
    model::Name,
};

pub struct RunColumn {
    pub name: Name,
    pub verdict: Locator,
    pub output: Option<Locator>,
}

/// The runs that `--runs-from` names, or else the verdict columns that each have their own output.
pub fn find(
    binding: &mut Binding,
    table: &Sampled,
    columns: &[Column<'_>],
    options: &ReadOptions,
) -> Result<Vec<RunColumn>> {
    let mut runs = Vec::new();
    for name in &options.runs_from {
        let by_subject = || {
            binding.others().find(|&column| {
                squashed(&columns::subject(&binding.names[column])) == squashed(name)
                    && holds(binding, columns, &column.into()) != Holds::Other
            })
        };
        let at = match binding.resolve(table, name).or_else(|| by_subject().map(Into::into)) {
            Some(at) => at,
            None => binding.locate(table, name, "--runs-from")?,
        };
        let (verdict, output) =
            inside(binding, columns, &at).unwrap_or_else(|| (at.clone(), beside(binding, columns, &at)));
        let name = if at.path.is_empty() { name } else { &binding.names[at.column] };
        runs.push(RunColumn { name: value::name(name)?, verdict, output });
    }
    if !runs.is_empty() || !options.criteria.is_empty() {
        return Ok(runs.into_iter().unique_by(|run| run.name).collect());
    }
    for column in binding.others() {
        let (at, name) = (Locator::from(column), &binding.names[column]);
        if let Some((verdict, output @ Some(_))) = inside(binding, columns, &at) {
            runs.push(RunColumn { name: value::name(name)?, verdict, output });
        } else if holds(binding, columns, &at).is_binary()
            && let output @ Some(_) = beside(binding, columns, &at)
        {
            runs.push(RunColumn { name: value::name(&columns::subject(name))?, verdict: at, output });
        }
    }
    Ok(if runs.len() > 1 && runs.iter().map(|run| run.name).all_unique() { runs } else { Vec::new() })
}

fn holds(binding: &Binding, columns: &[Column<'_>], at: &Locator) -> Holds {
    Holds::of(values(columns, at), binding.dialect)
}

/// The verdict and the output in a column of objects such as `{is_correct, solution}`.
fn inside(binding: &Binding, columns: &[Column<'_>], at: &Locator) -> Option<(Locator, Option<Locator>)> {
    let keys = values(columns, at)
        .take(20)
        .flat_map(|value| value.members())
        .map(|(key, _)| key.into_owned())
        .unique();
    let members = keys.take(100).map(|key| {
        let member = Locator { column: at.column, path: [&at.path[..], std::slice::from_ref(&key)].concat() };
        (holds(binding, columns, &member), key, member)
    });
    let members = members.collect_vec();
    let verdicts = members.iter().filter(|(holds, key, _)| {
        *holds == Holds::Verdicts || (*holds != Holds::Other && columns::names_a_verdict(key))
    });
    let verdict = verdicts.min_by_key(|(holds, ..)| !holds.is_binary())?;
    let output = members.iter().find(|(holds, key, _)| !holds.is_binary() && columns::names_an_output(key));
    Some((verdict.2.clone(), output.map(|output| output.2.clone())))
}

/// The output column that speaks of the same subject as a verdict column.
fn beside(binding: &Binding, columns: &[Column<'_>], at: &Locator) -> Option<Locator> {
    if let [parent @ .., _] = &at.path[..] {
        return inside(binding, columns, &Locator { column: at.column, path: parent.into() })?.1;
    }
    let subject = |column: usize| squashed(&columns::subject(&binding.names[column]));
    let wanted = Some(subject(at.column)).filter(|subject| !subject.is_empty())?;
    let outputs = binding
        .others()
        .filter(|&column| column != at.column && columns::names_an_output(&binding.names[column]));
    let mut outputs = outputs.filter(|&column| subject(column) == wanted).map(Locator::from);
    outputs.find(|output| holds(binding, columns, output) != Holds::Verdicts)
}
