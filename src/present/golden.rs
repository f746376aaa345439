//! Golden sets, their versions and their changes, as words and tables.

use super::text::{plural, some_of};
use crate::{model::Name, workbench::golden::change::GoldenChange};

pub fn change(change: &GoldenChange) -> Vec<String> {
    let GoldenChange { app, dataset_version, cases, .. } = change;
    let cases = plural(*cases, "case");
    let headline = if change.is_new {
        format!("The golden set of {app} is now {dataset_version}, with {cases}.")
    } else {
        format!("Nothing changed. The golden set of {app} is still {dataset_version}, with {cases}.")
    };
    let list = |(verb, ids): (&str, &Vec<Name>)| {
        (!ids.is_empty()).then(|| format!("{verb} {}: {}", plural(ids.len(), "case"), some_of(ids, 5)))
    };
    let lists = [
        ("Added", &change.added),
        ("Changed", &change.changed),
        ("Retired", &change.retired),
        ("Skipped, as already in the set,", &change.already_there),
    ];
    [headline].into_iter().chain(lists.into_iter().filter_map(list)).collect()
}
