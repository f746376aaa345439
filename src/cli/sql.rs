//! `sql`.

use std::{ops::ControlFlow, path::PathBuf};

use clap::Subcommand;

use super::{Context, Exit, args::Reading, print};
use crate::{
    Result,
    export::{self, Content, Format, objects},
    model::Table,
    present::{Document, Layout, numbers::count},
    workbench::sql::SavedQuery,
};

/// A table for reading is laid out whole, so it is cut here. JSON streams every row.
const MOST_PRINTED_ROWS: usize = 10_000;

#[derive(Subcommand)]
pub enum Command {
    /// Run one read-only SQL statement on the workspace. With none, list the views and saved queries
    Sql {
        /// A SELECT, or the name of a saved query
        query: Option<String>,
        /// Let the views show these result files as well as the workspace
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        reading: Reading,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Sql { query, files, reading } = self;
        let Some(query) = query else { return list(context) };
        let saved = context.workbench.saved_queries().into_iter().find(|saved| saved.name == query);
        let sql = saved.map_or(query, |saved| saved.sql);
        context.browse(&files, reading)?;
        if context.is_exporting() {
            return context.export(|to, progress| {
                if let (Some(Format::Parquet), Some(path)) = (to.format(), to.path()) {
                    let read = |each: &mut dyn FnMut(_) -> Result<()>| {
                        context
                            .workbench
                            .sql_in_batches(&sql, progress, |batch| each(batch).map(ControlFlow::Continue))
                    };
                    return to.write_batches(path, read, progress);
                }
                let read =
                    |each: &mut dyn FnMut(Table) -> _| context.workbench.sql_in_parts(&sql, progress, each);
                export::streamed(None, read, |tab| {
                    to.write(Content::of("sql", Document::default()).with_tab(tab), progress)
                })
            });
        }
        if context.global.json {
            return stream_json(context, &sql);
        }
        let result = context.working(|progress| context.workbench.sql(&sql, MOST_PRINTED_ROWS, progress))?;
        let note = result.is_cut.then(|| {
            format!(
                "These are the first {} rows. --json or --to gives them all.",
                count(result.table.rows.len())
            )
        });
        context.answer(&(), || Document::of(result.table))?;
        note.iter().for_each(|note| print::note(note));
        Ok(Exit::Success)
    }
}

fn list(context: &Context) -> Result<Exit> {
    let table = |title, queries: Vec<SavedQuery>| {
        Table::new(
            title,
            &["name", "description"],
            queries.into_iter().map(|query| vec![query.name.into(), query.description.into()]),
        )
    };
    let (views, saved) = (
        table("Views", context.workbench.views()),
        table("Saved queries", context.workbench.saved_queries()),
    );
    let answer = serde_json::json!({ "views": objects(&views), "saved": objects(&saved) });
    context.answer(&answer, || {
        let intro = Document::default().sentence("Run `flipside sql 'DESCRIBE runs'` for a view's columns, or `flipside sql NAME` for a saved query.");
        intro.table(views, Layout::Section(usize::MAX)).table(saved, Layout::Section(usize::MAX))
    })
}

fn stream_json(context: &Context, sql: &str) -> Result<Exit> {
    let mut is_first = true;
    context.workbench.sql_in_parts(sql, &context.progress, |part| {
        print::to_stdout(|out| {
            objects(&part).iter().try_for_each(|row| {
                out.write_all(if std::mem::take(&mut is_first) { b"[\n" } else { b",\n" })?;
                Ok(serde_json::to_writer(&mut *out, row)?)
            })
        })?;
        Ok(ControlFlow::Continue(()))
    })?;
    print::to_stdout(|out| out.write_all(if is_first { b"[]\n" } else { b"\n]\n" }))?;
    Ok(Exit::Success)
}
