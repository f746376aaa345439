//! The SQL in `queries/`, compiled in.

use include_dir::{Dir, include_dir};

use crate::{Error, Result};

static QUERIES: Dir = include_dir!("$CARGO_MANIFEST_DIR/queries");

#[derive(Debug, Clone, Copy)]
pub struct SqlFile {
    pub name: &'static str,
    pub sql: &'static str,
}

fn files_in(folder: &str) -> impl Iterator<Item = SqlFile> + use<> {
    let files = QUERIES.get_dir(folder).into_iter().flat_map(Dir::files);
    files.filter_map(|file| {
        Some(SqlFile { name: file.path().file_stem()?.to_str()?, sql: file.contents_utf8()? })
    })
}

/// The documented views.
pub fn views() -> impl Iterator<Item = SqlFile> {
    files_in("views")
}

/// Ready-made queries for users.
pub fn saved() -> impl Iterator<Item = SqlFile> {
    files_in("saved")
}

/// The tables that an agent's queries see, each a copy of part of the view of its name.
pub fn for_agents() -> impl Iterator<Item = SqlFile> {
    files_in("agent")
}

pub(super) fn internal(name: &str) -> Result<&'static str> {
    let found = files_in("internal").find(|file| file.name == name);
    found
        .map(|file| file.sql)
        .ok_or_else(|| Error::new(format!("queries/internal/{name}.sql is not built in")))
}

/// The comment at the head of a query, as one line.
pub fn description(sql: &str) -> String {
    sql.lines().map_while(|line| line.strip_prefix("--")).map(str::trim).collect::<Vec<_>>().join(" ")
}
