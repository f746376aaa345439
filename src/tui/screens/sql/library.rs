//! The queries that are ready to run: saved ones, one for each view, and those run before.

use itertools::Itertools;

use crate::{
    model::{Name, Table},
    tui::{
        Role,
        widgets::{Column, Rows, Shown},
    },
    workbench::Workbench,
};

#[derive(Default)]
pub struct Library {
    /// One for each of `rows`.
    pub texts: Vec<String>,
    pub history: Vec<String>,
    pub rows: Shown,
}

impl Library {
    pub fn read(workbench: &Workbench) -> Self {
        let history = workbench.sql_history();
        let saved = workbench.saved_queries().into_iter().map(|query| {
            (if query.is_built_in { "Built in" } else { "Yours" }, query.name, query.description, query.sql)
        });
        let views = workbench.views().into_iter().map(|view| {
            let sql = format!("SELECT * FROM {} LIMIT 100", view.name);
            ("Views", view.name, view.description, sql)
        });
        let past = history.iter().map(|sql| {
            let words = sql
                .lines()
                .filter(|line| !line.trim_start().starts_with("--"))
                .flat_map(str::split_whitespace)
                .join(" ");
            ("History", words.clone(), words, sql.clone())
        });
        let (groups, names, descriptions, texts): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            saved.chain(views).chain(past).multiunzip();
        let ids =
            groups.iter().zip(&names).map(|(group, name)| Name::from(&format!("{group} {name}"))).collect();
        let table = Table::new(
            "Queries",
            &["query", "about"],
            names.into_iter().zip(descriptions).map(|(name, about)| vec![name.into(), about.into()]),
        );
        let columns = vec![
            Column::new("query").at_most(28),
            Column::new("about").role(Role::Quiet).priority(1).stretch(20, 200),
        ];
        let rows = Rows::new(table, columns)
            .with_ids(ids)
            .with_groups(groups.into_iter().map(Name::from).collect())
            .into();
        Self { texts, history, rows }
    }
}
