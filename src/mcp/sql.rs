//! The tool that runs SQL.

use std::{ops::ControlFlow, time::Duration};

use rmcp::{Json, handler::server::wrapper::Parameters, tool, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{
    Server,
    page::{Paging, fitting},
};
use crate::{Error, Progress, Result, model::Cell, workbench::agent::shortened};

const NEWEST_RUNS: usize = 10;
const MOST_RUNS: usize = 50;
const MOST_COLUMNS: usize = 40;
const LONGEST_VALUE: usize = 500;
const LONGEST_QUERY: Duration = Duration::from_secs(30);

#[derive(Deserialize, JsonSchema)]
struct Query {
    app: Option<String>,
    /// One DuckDB SELECT. Give it an ORDER BY if you will ask for a second page.
    sql: String,
    /// Up to 50 runs for `results` and `scores` to hold. Left out, they hold the app's newest 10.
    #[serde(default)]
    runs: Vec<String>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize, JsonSchema)]
struct Rows {
    columns: Vec<String>,
    /// Values are cut at 500 characters.
    rows: Vec<Vec<Value>>,
    /// Null on the last page.
    next_offset: Option<usize>,
    /// The runs that `results` and `scores` held.
    runs: Vec<String>,
}

#[tool_router(router = querying, vis = "pub")]
impl Server {
    /// Run read-only SQL on one app. Tables: runs and criteria (of every run), results and scores (of the chosen runs), and golden_cases (the latest set). DESCRIBE shows their columns. Where `withheld` is true, text columns are NULL.
    #[tool(annotations(read_only_hint = true))]
    async fn sql(
        &self,
        Parameters(query): Parameters<Query>,
        cancelled: CancellationToken,
    ) -> Result<Json<Rows>, String> {
        let progress = Progress::default();
        let its_progress = progress.clone();
        let answer = self.answer(move |server| server.rows(&query, &its_progress));
        let answer = cancelled.run_until_cancelled(tokio::time::timeout(LONGEST_QUERY, answer)).await;
        progress.cancel();
        answer
            .and_then(Result::ok)
            .unwrap_or_else(|| Err("the query was stopped after 30 s. Ask for less.".into()))
    }
}

impl Server {
    fn rows(&self, query: &Query, progress: &Progress) -> Result<Rows> {
        if query.runs.len() > MOST_RUNS {
            return Err(Error::new(format!("name at most {MOST_RUNS} runs")));
        }
        let (range, mut seen) = (query.paging.range(50), 0);
        let (mut columns, mut rows) = (Vec::new(), Vec::new());
        let runs = self.agent.sql(
            &self.app(&query.app)?,
            &query.sql,
            (&query.runs, NEWEST_RUNS),
            progress,
            |part| {
                if part.columns.len() > MOST_COLUMNS {
                    return Err(Error::new(format!("select at most {MOST_COLUMNS} columns")));
                }
                columns = part.columns.iter().map(|name| shortened(name, 100)).collect();
                let wanted = (seen..).zip(&part.rows).filter(|(number, _)| range.contains(number));
                rows.extend(wanted.map(|(_, row)| row.iter().map(value).collect::<Vec<_>>()));
                seen += part.rows.len();
                Ok(if seen > range.end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            },
        )?;
        let rows = fitting(rows);
        let end = range.start.saturating_add(rows.len());
        Ok(Rows { columns, rows, next_offset: (end < seen).then_some(end), runs })
    }
}

fn value(cell: &Cell) -> Value {
    match cell {
        Cell::Text(text) | Cell::Json(text) if text.len() > LONGEST_VALUE => {
            shortened(text, LONGEST_VALUE).into()
        }
        _ => serde_json::to_value(cell).unwrap_or_default(),
    }
}
