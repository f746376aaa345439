//! SQL for agents. What they may see is copied into a new database, which then loses all access to
//! files. Held-out text is not in it, so no query, function or error message can bring it out.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::{
    cells, guard, in_new_database, library,
    relations::{self, literal},
    stream,
};
use crate::{
    Progress, Result,
    model::{Name, NameSet, Table, Time},
    store::{Scope, Snapshot},
};

/// The cases whose text may be seen, or the criteria whose names may.
#[derive(Debug, Clone)]
pub enum Shown {
    All,
    Only(NameSet),
}

impl Shown {
    pub fn has(&self, case_id: Name) -> bool {
        match self {
            Self::Only(ids) => ids.contains(&case_id),
            Self::All => true,
        }
    }

    /// As a list in SQL, where null stands for all.
    fn listed(&self) -> String {
        match self {
            Self::Only(names) => format!("[{}]", names.iter().map(|name| literal(name)).join(", ")),
            Self::All => "NULL".into(),
        }
    }
}

pub struct Excerpt<'a> {
    pub app: &'a str,
    /// Those whose results and scores are copied, each with its time.
    pub runs: &'a [(String, Time)],
    pub shown: &'a Shown,
    pub criteria: &'a Shown,
}

impl Snapshot {
    /// As [`Snapshot::user_batches`].
    pub fn blinded_query(
        &self,
        sql: &str,
        excerpt: &Excerpt,
        progress: &Progress,
        mut each: impl FnMut(Table) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut setup = format!(
            "SET VARIABLE runs = [{}]::VARCHAR[]; SET VARIABLE cases = {}; SET VARIABLE criteria = {};\n{}",
            excerpt.runs.iter().map(|(id, _)| literal(id)).join(", "),
            excerpt.shown.listed(),
            excerpt.criteria.listed(),
            library::internal("blind_begin")?
        );
        for table in relations::mentioned_in(sql, library::for_agents()) {
            let is_of_chosen_runs = table.sql.contains("getvariable('runs')");
            let times = || excerpt.runs.iter().map(|&(_, at)| at).filter(|_| is_of_chosen_runs);
            let scope = Scope { since: times().min(), until: times().max(), ..Scope::app(excerpt.app) };
            setup += &relations::checked_views(self, &scope, table.name)?;
            setup += &format!("CREATE TABLE agent.{} AS\n{};\n", table.name, table.sql);
        }
        setup += library::internal("blind_end")?;
        let answer = in_new_database(&setup, progress, |connection| {
            guard::check(connection, sql)?;
            stream(connection, sql, &[], |batch| each(cells::table(&batch)))
        });
        answer.map_err(|error| match error.message.starts_with("Catalog Error: Table") {
            true => error.hint(format!(
                "The tables are {}.",
                library::for_agents().map(|table| table.name).join(", ")
            )),
            false => error,
        })
    }
}
