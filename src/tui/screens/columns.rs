//! Asks what a table's columns mean, and shows at once what each answer gives.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
};

use crate::{
    import::{ColumnUse, DateOrder, Decimal, Preview, ReadOptions},
    model::{Cell, Table, Tone},
    present::{numbers, text},
    tui::{
        Action, Context, Job, Keys, Pane, Role, Screen, Session,
        popups::{Ask, Choice, Picker},
        widgets::{self, Column, List, Paragraph, Rows, paragraph},
    },
    workbench::opening::{Opened, Unmapped},
};

pub struct Columns {
    file: Unmapped,
    columns: List,
    rows: List,
    previewing: Job<Preview>,
    opening: Job<Opened>,
    saving: Job<String>,
}

impl Keys for Columns {
    const TITLE: &str = "The columns of a file";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Say what the selected column holds", Self::ask).hint("read as"),
        Action::new("o", "Open the files with this mapping", Self::open)
            .unless(Self::is_unsettled)
            .hint("open"),
        Action::new("ctrl-s", "Save the mapping for an app, in flipside.toml", Self::save)
            .unless(Self::is_unsettled)
            .hint("save"),
        Action::new("d", "Read 03/04/2026 with its day first, or its month", |screen: &mut Self, cx| {
            let options = screen.file.preview.options.clone();
            let order = if options.dates == Some(DateOrder::Dmy) { DateOrder::Mdy } else { DateOrder::Dmy };
            screen.read_with(ReadOptions { dates: Some(order), ..options }, cx);
        }),
        Action::new(",", "Read numbers with a decimal comma, or a point", |screen: &mut Self, cx| {
            let options = screen.file.preview.options.clone();
            let mark = if options.decimal == Some(Decimal::Comma) { Decimal::Point } else { Decimal::Comma };
            screen.read_with(ReadOptions { decimal: Some(mark), ..options }, cx);
        }),
        Action::new("c", "Copy the flags that say the same", |screen: &mut Self, cx| {
            cx.copy(screen.file.preview.options.flags())
        })
        .hint("copy flags"),
    ];
}

impl Columns {
    pub fn new(file: Unmapped) -> Self {
        let (mut columns, mut rows) = (List::new("column"), List::new("row"));
        columns.set(uses(&file.preview).into());
        rows.set(first_rows(&file.preview).into());
        Self {
            file,
            columns,
            rows,
            previewing: Job::default(),
            opening: Job::default(),
            saving: Job::default(),
        }
    }

    fn is_unsettled(&self) -> Option<&'static str> {
        (self.file.preview.outcome.is_err() || self.previewing.is_running())
            .then_some("Say what the columns mean first.")
    }

    fn read_with(&mut self, options: ReadOptions, cx: &Context) {
        let preview = self.file.preview.clone();
        self.previewing.start(cx, move |_, _| preview.under(&options));
    }

    fn assign(column: usize, wanted: ColumnUse, cx: &mut Context) {
        cx.with_screen(move |screen: &mut Self, cx| {
            screen.read_with(screen.file.preview.assigning(column, wanted), cx)
        });
    }

    fn ask(&mut self, cx: &mut Context) {
        let Some(index) = self.columns.row() else { return };
        let column = &self.file.preview.columns[index];
        let name = text::cut(&column.name, 30);
        let choice =
            |label, note, wanted| {
                let is_current = wanted == column.read_as;
                Choice::new(label, move |cx| Self::assign(index, wanted, cx))
                    .note(note)
                    .aside(if is_current { "now" } else { "" })
            };
        let marked = column.range.map(|(least, most)| {
            let question = format!("{name} ({least} to {most}) passes from");
            Choice::new("a score with a pass mark", move |cx| {
                cx.open(Ask::new(&question, &most.to_string(), move |mark, cx| match mark.parse::<f64>() {
                    Ok(mark) if mark.is_finite() => Self::assign(index, ColumnUse::PassAt(mark), cx),
                    _ => cx.warn("A pass mark is a number, such as 0.8."),
                }))
            })
        });
        let verdicts = [
            choice("a criterion", "each value is a pass or a fail", ColumnUse::Criterion),
            choice("a run of its own", "one model's verdicts, beside others", ColumnUse::Run),
        ];
        let choices = itertools::chain!(
            marked,
            verdicts.into_iter().filter(|_| column.could_be_verdict),
            Preview::fields().map(|field| choice(field, "", ColumnUse::Field(field))),
            [choice("metadata", "kept, and decides nothing", ColumnUse::Other)],
        );
        cx.open(Picker::new(&format!("{name} holds"), choices.collect()));
    }

    fn open(&mut self, cx: &mut Context) {
        let mut opening = self.file.opening.clone();
        opening.selection.reading = self.file.preview.options.clone();
        self.opening.start(cx, move |workbench, progress| workbench.open_named(&opening, progress));
    }

    fn save(&mut self, cx: &mut Context) {
        cx.open(Ask::new("Save the mapping for the app", &self.file.app, |app, cx| {
            cx.with_screen(|screen: &mut Self, cx| {
                let preview = screen.file.preview.clone();
                screen.saving.start(cx, move |workbench, _| {
                    workbench
                        .save_mapping(&app, &preview)
                        .map(|path| format!("Saved for {app} in {}.", path.display()))
                });
            })
        }));
    }

    fn summary(&self) -> Vec<Paragraph> {
        let Preview { outcome, options, .. } = &self.file.preview;
        let state = match outcome {
            Ok(rate) => Paragraph::sentence(
                &format!("Attempts that pass in the first rows: {}.", numbers::rate(*rate)),
                Some(Tone::Good),
            ),
            Err(error) => {
                Paragraph::sentence(&format!("Not yet readable: {}.", error.message), Some(Tone::Warning))
            }
        };
        let step = match outcome {
            Ok(_) if options.flags().is_empty() => "It needs no flags.".into(),
            Ok(_) => options.flags(),
            Err(error)
                if error
                    .hint
                    .as_ref()
                    .is_some_and(|hint| hint.contains("--dates") || hint.contains("--decimal")) =>
            {
                "d sets the order of dates, and , the decimal mark.".into()
            }
            Err(_) => "Select a column, and press Enter to say what it holds.".into(),
        };
        vec![state, Paragraph::styled(&step, Role::Quiet)]
    }
}

impl Screen for Columns {
    fn crumb(&self) -> String {
        self.file.preview.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.columns, &mut self.rows]
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.opening.cancel()
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(preview) = self.previewing.take_or_report(cx) {
            self.previewing.abandon();
            self.columns.set(uses(&preview).into());
            self.file.preview = preview;
        }
        if let Some(saved) = self.saving.take_or_report(cx) {
            cx.tell(saved);
        }
        if let Some(opened) = self.opening.take_or_report(cx) {
            cx.close();
            cx.session.reload();
            Session::show(opened, cx);
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let below = paragraph(area, buffer, &self.summary(), 4);
        let height = self.columns.wanted_height().min(below.height - below.height / 3);
        let [columns, rows] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(below);
        self.columns.draw(columns, buffer, widgets::title("Columns"));
        self.rows.draw(rows, buffer, widgets::title("First rows"));
    }
}

fn uses(preview: &Preview) -> Rows {
    let rows = preview.columns.iter().enumerate().map(|(index, column)| {
        let read_as = match column.read_as {
            ColumnUse::Field(field) => field.into(),
            ColumnUse::Criterion => Cell::Status("criterion", Tone::Good),
            ColumnUse::PassAt(mark) => format!("passes from {mark}").into(),
            ColumnUse::Run => Cell::Status("run", Tone::Good),
            ColumnUse::Other if column.range.is_some() => Cell::Status("a number", Tone::Quiet),
            ColumnUse::Other => Cell::Status("metadata", Tone::Quiet),
        };
        let values =
            preview.rows.iter().map(|row| text::cut(&row[index], 40)).filter(|value| !value.is_empty());
        vec![(&column.name).into(), read_as, values.unique().join(" · ").into()]
    });
    let columns = vec![
        Column::new("column"),
        Column::new("read_as"),
        Column::new("values").stretch(12, 200).role(Role::Quiet),
    ];
    Rows::new(Table::new("Columns", &["column", "read_as", "values"], rows), columns).with_row_numbers()
}

fn first_rows(preview: &Preview) -> Rows {
    let names = preview.columns.iter().map(|column| &*column.name).collect_vec();
    let rows = preview.rows.iter().map(|row| row.iter().map(Cell::from).collect());
    Rows::numbered(Table::new("First rows", &names, rows))
}
