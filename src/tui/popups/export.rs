//! Exports the table on screen or a run's whole report, and copies a table as cells.

use std::{any::Any, path::Path, sync::Arc};

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Rect, Size},
    text::{Line, Text},
    widgets::Widget,
};

use crate::{
    Error, Progress, Result,
    export::{Destination, Listing, report},
    model::{Name, NameSet},
    present::text::{cut, plural},
    tui::{
        Action, Context, Job, Keys, Pane, Role, Screen, Subject,
        widgets::{Field, Form, Input, Shown, wrapped},
    },
    workbench::{Workbench, bundle, compare::Comparison},
};

const WIDTH: u16 = 76;
const LONGEST_COPY: usize = 4 << 20;
const SHEETS: &str = "Sheets";
/// Each file ending, and who it is for.
const FORMATS: [(&str, &str); 9] = [
    ("xlsx", "A workbook for Excel, Numbers or LibreOffice."),
    ("html", "One page that needs nothing else, with the differences marked."),
    ("md", "Markdown that fits a pull request comment."),
    ("csv", "One table. Of a whole report, that is every case."),
    ("tsv", "One table. Of a whole report, that is every case."),
    ("json", "Every table, for a program."),
    ("parquet", "One table. Of a whole report, that is every case."),
    (bundle::ENDING, "Of a whole report only: the run and its baseline, for `flipside open`."),
    (SHEETS, "The address of a Google spreadsheet that you have shared with the service account."),
];
const WHAT: usize = 0;
const FORMAT: usize = 1;
const TO: usize = 2;

#[derive(Clone)]
enum What {
    /// Every row that is shown, or only those with these ids.
    Rows(Shown, Option<Arc<NameSet>>),
    Report(Arc<Comparison>),
    ReportOn(String),
}

enum Done {
    Written(String),
    Cells(String),
}

pub struct Export {
    /// Each with the start of its file's name.
    choices: Vec<(What, String)>,
    comparison: Option<Arc<Comparison>>,
    app: String,
    /// The spreadsheet that the app's reports go to.
    sheet: String,
    form: Form,
    /// The choices that the suggested name was made for.
    named_for: Option<[usize; 2]>,
    suggestion: String,
    /// A file that exists, about which the user has been warned.
    replacing: Option<String>,
    error: Option<Error>,
    job: Job<Done>,
    is_done: bool,
}

impl Export {
    pub fn open(subject: &mut Subject, cx: &mut Context) {
        let export = Self::of(subject, cx);
        if export.choices.is_empty() { cx.warn("There is nothing to export here.") } else { cx.open(export) }
    }

    /// The marked rows, or else all that are shown.
    pub fn copy(subject: &mut Subject, cx: &mut Context) {
        let mut export = Self::of(subject, cx);
        let Some((What::Rows(shown, marked), _)) = export.choices.first().cloned() else {
            return cx.warn("There is no table here.");
        };
        let comparison = export.comparison.clone();
        export.job.start(cx, move |workbench, progress| {
            let listing = listing(workbench, &shown, marked.as_deref(), comparison.as_deref());
            listing.cells(LONGEST_COPY, progress).map(Done::Cells)
        });
        // Closed at once, it works out of sight.
        cx.open(export);
        cx.close();
    }

    fn of(subject: &Subject, cx: &Context) -> Self {
        let app = cx.session.app().unwrap_or_default().to_owned();
        let mut choices = Vec::new();
        if let Some(shown) = &subject.table {
            let (ids, title) = (shown.ids(), shown.title());
            let marked = ids.iter().filter(|id| subject.marked.contains(*id)).count();
            let stem = format!("{} {title}", subject.comparison.as_ref().map_or("", |of| of.candidate.id()));
            if marked > 0 {
                let rows = What::Rows(shown.clone(), Some(subject.marked.clone()));
                choices.push((format!("{marked} marked"), (rows, format!("{stem} marked"))));
            }
            let label = format!("This table: {}", plural(ids.len(), "row"));
            choices.push((label, (What::Rows(shown.clone(), None), stem)));
        }
        let report = match (&subject.run_id, subject.comparison.as_ref().or(cx.session.comparison())) {
            (Some(id), _) => Some((id.clone(), What::ReportOn(id.clone()))),
            (None, shown) => shown.map(|shown| (shown.candidate.id().into(), What::Report(shown.clone()))),
        };
        choices.extend(
            report.map(|(id, what)| {
                (format!("Whole report on {}", cut(&id, 16)), (what, format!("{id} report")))
            }),
        );
        let (labels, choices): (Vec<_>, _) = choices.into_iter().unzip();
        Self {
            choices,
            comparison: subject.comparison.clone(),
            sheet: cx.workbench.config().app(&app).deliver.sheet.clone().unwrap_or_default(),
            app,
            form: Form::new(vec![
                Field::choice("What", labels, 0),
                Field::choice("As", FORMATS.map(|format| format.0), 0),
                Field::text("To", Input::new("")),
            ]),
            named_for: None,
            suggestion: String::new(),
            replacing: None,
            error: None,
            job: Job::default(),
            is_done: false,
        }
    }

    fn to(&self) -> String {
        self.form.fields[TO].value().trim().into()
    }

    /// The name follows the choices. One that the user typed keeps all but its ending.
    fn suggest_name(&mut self) {
        let chosen @ [what, format] = [WHAT, FORMAT].map(|field| self.form.fields[field].chosen());
        let before = match self.named_for.replace(chosen) {
            Some(before) if before == chosen => return,
            before => before.unwrap_or(chosen),
        };
        let (ending, typed) = (FORMATS[format].0, self.to());
        let is_own = typed != self.suggestion && !typed.is_empty();
        self.suggestion =
            if ending == SHEETS { self.sheet.clone() } else { file_name(&self.choices[what].1, ending) };
        let name = match (is_own, [ending, FORMATS[before[FORMAT]].0].contains(&SHEETS)) {
            (true, _) if before[FORMAT] == format => typed,
            (true, false) => Path::new(&typed).with_extension(ending).to_string_lossy().into_owned(),
            _ => self.suggestion.clone(),
        };
        let example = if ending == SHEETS { "https://docs.google.com/spreadsheets/d/…" } else { "" };
        self.form.fields[TO] = Field::text("To", Input::new(example).with_value(&name));
    }

    fn start(&mut self, cx: &mut Context) {
        let name = self.to();
        // No shell has seen this name.
        let in_home = name.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        let path = in_home.map_or(name.clone(), |path| path.to_string_lossy().into_owned());
        self.error = None;
        if Path::new(&path).exists() && self.replacing.replace(name.clone()) != Some(name) {
            return;
        }
        let what = self.choices[self.form.fields[WHAT].chosen()].0.clone();
        let (comparison, app) = (self.comparison.clone(), self.app.clone());
        self.job.start(cx, move |workbench, progress| {
            let to = Destination::open(&path, workbench.config(), progress)?;
            write(workbench, what, comparison.as_deref(), &app, &to, progress).map(Done::Written)
        });
    }

    fn obstacle(&self) -> Option<&'static str> {
        let is_unnamed = self.to().is_empty().then_some("Say where to export to first.");
        self.job.is_running().then_some("The export is under way.").or(is_unnamed)
    }

    fn advice_lines(&self) -> Vec<Line<'static>> {
        let (text, role): (String, _) = match &self.error {
            _ if self.job.is_running() => ("Esc leaves it running. Ctrl-C cancels.".into(), Role::Quiet),
            Some(error) => (error.to_string(), Role::Bad),
            None if self.replacing == Some(self.to()) => {
                ("That file exists. Enter again replaces it.".into(), Role::Warning)
            }
            None => (FORMATS[self.form.fields[FORMAT].chosen()].1.into(), Role::Quiet),
        };
        wrapped(&text, role, WIDTH - 4)
    }
}

fn write(
    workbench: &Workbench,
    what: What,
    comparison: Option<&Comparison>,
    app: &str,
    to: &Destination,
    progress: &Progress,
) -> Result<String> {
    match what {
        What::Rows(shown, marked) => {
            listing(workbench, &shown, marked.as_deref(), comparison).write(app, to, progress)
        }
        What::Report(comparison) => report::write(workbench, &comparison, to, progress),
        What::ReportOn(id) => {
            report::write(workbench, &workbench.compare(workbench.load(&id)?, None)?, to, progress)
        }
    }
}

fn listing<'a>(
    workbench: &'a Workbench,
    shown: &Shown,
    marked: Option<&NameSet>,
    comparison: Option<&'a Comparison>,
) -> Listing<'a> {
    let (mut table, mut ids) = (shown.to_table(), shown.ids().into_iter());
    let is_wanted = |id: Name| marked.is_none_or(|marked| marked.contains(&id));
    table.rows.retain(|_| ids.next().is_some_and(is_wanted));
    Listing { workbench, table, comparison }
}

/// A run's id is data, so only its letters and digits reach a path.
fn file_name(words: &str, ending: &str) -> String {
    let words = words.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let stem = words.collect::<Vec<_>>().join("-").to_lowercase();
    format!("{}.{ending}", if stem.is_empty() { "table" } else { &stem[..stem.floor_char_boundary(120)] })
}

impl Keys for Export {
    const TITLE: &str = "Export";
    const ACTIONS: &[Action<Self>] =
        &[Action::new("enter", "Export", Self::start).unless(Self::obstacle).hint("export")];
}

impl Screen for Export {
    fn popup(&self) -> Option<Size> {
        Some(Size::new(WIDTH, self.form.height() + 1 + self.advice_lines().len().clamp(1, 8) as u16))
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.form]
    }

    fn running(&self) -> Option<Line<'static>> {
        self.job.is_running().then(|| "Exporting".into())
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.job.cancel()
    }

    fn update(&mut self, cx: &mut Context) {
        self.suggest_name();
        let Some(reply) = self.job.take() else { return };
        self.job.abandon();
        self.is_done = reply.is_ok();
        match reply {
            Ok(Done::Written(news)) => cx.tell(news),
            Ok(Done::Cells(text)) => cx.copy(text),
            Err(error) => {
                cx.report(&error);
                self.error = Some(error);
            }
        }
        // It may be out of sight by now, and the view on top another.
        cx.later(|shell, _| {
            if (&*shell.top().screen as &dyn Any).downcast_ref::<Self>().is_some_and(|top| top.is_done) {
                shell.close();
            }
        });
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let heights = [Constraint::Length(self.form.height()), Constraint::Fill(1)];
        let [fields, advice] = Layout::vertical(heights).spacing(1).areas(area);
        self.form.draw(fields, buffer);
        Text::from(self.advice_lines()).render(advice.inner(Margin::new(2, 0)), buffer);
    }
}
