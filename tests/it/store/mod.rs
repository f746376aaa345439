//! The workspace on disk.

mod damage;
mod durability;
mod flips;
mod growth;
mod order;
mod purge;
mod released;
mod round_trip;
mod scratch;
mod sql;

use std::path::PathBuf;

use crate::support::Project;

/// In order of name.
fn run_ids(project: &Project) -> Vec<String> {
    let mut ids: Vec<_> = project
        .workbench()
        .runs(None, usize::MAX)
        .unwrap()
        .runs
        .into_iter()
        .map(|run| run.meta.run_id)
        .collect();
    ids.sort();
    ids
}

fn contents(project: &Project) -> Vec<(PathBuf, Vec<u8>)> {
    project.files(".flipside").into_iter().map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}
