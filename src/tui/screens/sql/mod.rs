//! An editor for read-only SQL over the workspace, with its results and the saved queries.

mod library;

use library::Library;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Rect},
};

use super::{Case, Page};
use crate::{
    Error,
    error::ErrorKind,
    model::{Cell, Name, Payload},
    present::numbers,
    tui::{
        Action, Context, Job, Keys, Load, Pane, Role, Screen, Subject,
        popups::Ask,
        widgets::{self, Document, Input, List, Reader, Rows, Shown, notice, panel, readable},
    },
};

/// More rows than this are left to `flipside sql`.
const MOST_ROWS: usize = 100_000;
/// What an empty editor shows, and runs.
const EXAMPLE: &str = "SELECT * FROM runs";
const LEAST_FOR_SIDEBAR: u16 = 120;

/// What the pane under the editor shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Below {
    Library,
    Results { is_cut: bool },
    Error,
}

pub struct Sql {
    editor: Input,
    below: Below,
    has_sidebar: bool,
    results: List,
    error: Reader,
    query: Job<(Shown, bool)>,
    queries: List,
    library: Library,
    /// Keyed by how often it has changed.
    library_load: Load<(u64, u64), Library>,
    edits: u64,
    /// How far back in the history the editor is, and what it held before.
    recalled: Option<(usize, String)>,
    editing: Job<String>,
    saving: Job<String>,
}

impl Default for Sql {
    fn default() -> Self {
        let mut results = List::new("row");
        results.when_empty("The query gave no rows.", "");
        Self {
            editor: Input::new(EXAMPLE).with_many_lines(),
            below: Below::Library,
            has_sidebar: false,
            results,
            error: Reader::default(),
            query: Job::default(),
            queries: List::new("item"),
            library: Library::default(),
            library_load: Load::default(),
            edits: 0,
            recalled: None,
            editing: Job::default(),
            saving: Job::default(),
        }
    }
}

impl Keys for Sql {
    const TITLE: &str = "SQL";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Run the query, or open the selected row", Self::enter).hint("run or open"),
        Action::new("ctrl-r f5", "Run the query in the editor", Self::run),
        Action::new("ctrl-j alt-enter", "Start a new line", |sql: &mut Self, _| sql.editor.insert("\n"))
            .unless(|sql| (!sql.editor.has_focus()).then_some("Go to the editor with i first."))
            .hint("new line"),
        Action::new("i", "Go to the editor", |_, cx| cx.focus(0)).hint("edit"),
        Action::new("ctrl-o", "Show the saved queries, views and history", |sql: &mut Self, cx| {
            sql.below = if sql.has_sidebar { sql.below } else { Below::Library };
            cx.focus(if sql.below == Below::Library { 1 } else { 2 });
        })
        .hint("queries"),
        Action::new("ctrl-p", "Recall the previous query", |sql, _| sql.recall(1)),
        Action::new("ctrl-n", "Recall the next query", |sql, _| sql.recall(-1)),
        Action::new("ctrl-s", "Save the query under a name", Self::save).unless(Self::is_blank).hint("save"),
        Action::new("ctrl-g", "Edit the query in your editor", |sql, cx| {
            sql.editing.edit(cx, sql.editor.value(), ".sql")
        }),
        Action::new("right l", "Scroll the result's columns right", |sql: &mut Self, _| {
            sql.results.shift_columns(1)
        })
        .shadows(),
        Action::new("left h", "Scroll the result's columns left", |sql, _| sql.results.shift_columns(-1)),
    ];
}

impl Sql {
    pub fn run_text(&mut self, sql: &str, cx: &mut Context) {
        self.editor.set_value(sql.trim());
        self.run(cx);
    }

    fn is_blank(&self) -> Option<&'static str> {
        self.editor.value().trim().is_empty().then_some("Type a query first.")
    }

    fn enter(&mut self, cx: &mut Context) {
        if self.editor.has_focus() {
            self.run(cx);
        } else if !self.queries.has_focus() {
            self.open_row(cx);
        } else if let Some(sql) = self.queries.row().and_then(|row| self.library.texts.get(row)).cloned() {
            self.run_text(&sql, cx);
            cx.focus(1);
        }
    }

    fn run(&mut self, cx: &mut Context) {
        if self.is_blank().is_some() {
            self.editor.set_value(EXAMPLE);
        }
        let sql = self.editor.value();
        self.recalled = None;
        self.library.history.retain(|earlier| *earlier != sql);
        self.library.history.insert(0, sql.clone());
        self.query.start(cx, move |workbench, progress| {
            workbench.remember_sql(&sql);
            let mut result = workbench.sql(&sql, MOST_ROWS, progress)?;
            if result.is_cut {
                // An export bears this title, and must not pass for the whole result.
                result.table.title = format!("First {} rows", numbers::count(result.table.rows.len()));
            }
            Ok((Rows::numbered(result.table).into(), result.is_cut))
        });
    }

    fn recall(&mut self, step: isize) {
        let (back, draft) = self.recalled.take().unwrap_or_else(|| (0, self.editor.value()));
        let earlier: Vec<_> = self.library.history.iter().filter(|&sql| *sql != draft).collect();
        let back = back.saturating_add_signed(step).min(earlier.len());
        self.editor.set_value(back.checked_sub(1).map_or(&draft, |index| earlier[index]));
        self.recalled = (back > 0).then_some((back, draft));
    }

    fn save(&mut self, cx: &mut Context) {
        let sql = self.editor.value();
        cx.open(Ask::new("Save the query as", "", |name, cx| {
            cx.with_screen(|screen: &mut Self, cx| {
                screen.saving.start(cx, move |workbench, _| {
                    Ok(format!("Saved {}.", workbench.save_query(&name, &sql)?.display()))
                });
            });
        }));
    }

    /// A row that names a run and a case opens that case; any other opens in full.
    fn open_row(&mut self, cx: &mut Context) {
        if !matches!(self.below, Below::Results { .. }) || self.results.row().is_none() {
            return;
        }
        let value = |column: &str| {
            self.results.cells().find(|cell| cell.0 == column).map(|cell| numbers::cell(cell.1))
        };
        if let Some((run_id, case_id)) = value("run_id").zip(value("case_id")) {
            return cx.open(Case::of_run(&run_id, Name::from(&case_id)));
        }
        let mut document = Document::default();
        for (column, cell) in self.results.cells() {
            document.heading(column);
            match cell {
                Cell::Empty => document.text("NULL", Role::Quiet),
                other => document.text(&readable(&Payload::Text(numbers::cell(other).into())), Role::Plain),
            }
        }
        cx.open(Page::new("Row", document));
    }

    fn show_error(&mut self, error: &Error) {
        let mut document = Document::default();
        document.text(&error.message, Role::Bad);
        error.hint.iter().for_each(|hint| document.text(hint, Role::Plain));
        self.error.set(document);
        self.below = Below::Error;
    }
}

impl Screen for Sql {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        let shown: &mut dyn Pane = match self.below {
            Below::Library => return vec![&mut self.editor, &mut self.queries],
            Below::Results { .. } => &mut self.results,
            Below::Error => &mut self.error,
        };
        let sidebar = self.has_sidebar.then_some(&mut self.queries as &mut dyn Pane);
        [&mut self.editor, shown].into_iter().chain(sidebar).collect()
    }

    fn subject(&self) -> Subject {
        if matches!(self.below, Below::Results { .. }) { self.results.subject() } else { Subject::default() }
    }

    fn back(&mut self, cx: &mut Context) -> bool {
        if !self.cancel(cx) {
            cx.focus(1);
        }
        true
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.query.cancel()
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(reply) = self.query.take() {
            self.query.abandon();
            self.edits += 1;
            match reply {
                Ok((rows, is_cut)) => {
                    self.results.clear();
                    self.results.set(rows);
                    self.below = Below::Results { is_cut };
                }
                Err(error) if error.kind == ErrorKind::Cancelled => cx.warn("The query was cancelled."),
                Err(error) => self.show_error(&error),
            }
        }
        if let Some(edited) = self.editing.take_or_report(cx) {
            self.editor.set_value(edited.trim_end());
        }
        if let Some(news) = self.saving.take_or_report(cx) {
            cx.tell(news);
            self.edits += 1;
        }
        if let Some(mut library) =
            self.library_load
                .poll(cx, (self.edits, cx.session.revision), |_, workbench, _| Ok(Library::read(workbench)))
        {
            // With no workspace the history is not written, and lasts only as long as this screen.
            if library.history.is_empty() {
                library.history = std::mem::take(&mut self.library.history);
            }
            self.queries.set(library.rows.clone());
            self.library = library;
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.has_sidebar = area.width >= LEAST_FOR_SIDEBAR;
        let sidebar_width = if self.has_sidebar && self.below != Below::Library { 34 } else { 0 };
        let [main, sidebar] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(sidebar_width)]).areas(area);
        let lines =
            (self.editor.value().split('\n').count().min(100) as u16).clamp(3, (area.height / 3).max(3));
        let [top, below] = Layout::vertical([Constraint::Length(lines + 2), Constraint::Fill(1)]).areas(main);
        let mut title = widgets::title("Query");
        title.push_span(Role::Quiet.span("DuckDB SQL, read-only "));
        let inside = panel(top, buffer, title, self.editor.has_focus());
        self.editor.draw(inside.inner(Margin::new(1, 0)), buffer);
        if sidebar_width > 0 {
            self.queries.draw(sidebar, buffer, widgets::title("Queries"));
        }
        match self.below {
            _ if self.query.is_running() => {
                notice(
                    panel(below, buffer, widgets::title("Result"), false),
                    buffer,
                    "Running the query…",
                    "Esc cancels it.",
                );
            }
            Below::Library => self.queries.draw(below, buffer, widgets::title("Queries")),
            Below::Error => self.error.draw(below, buffer, [widgets::title("Error")]),
            Below::Results { is_cut } => {
                let mut title = widgets::title("Result");
                title.extend(
                    is_cut.then(|| Role::Warning.span("only its first rows; `flipside sql` gives them all ")),
                );
                self.results.draw(below, buffer, title);
            }
        }
    }
}
