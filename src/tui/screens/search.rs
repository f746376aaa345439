//! Full-text search over an app's outputs. Hits show while it runs.

use std::{ops::ControlFlow, sync::Arc};

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Rect},
    text::Line,
};

use super::Case;
use crate::{
    Progress, Result,
    model::{Name, Table},
    present::{numbers, text},
    tui::{
        Action, Context, Job, Keys, Pane, Role, Screen, Subject,
        widgets::{self, Column, Input, List, Rows, Shown, panel},
    },
    workbench::{Workbench, search::Hit},
};

const MOST_HITS: usize = 5_000;
/// Past this many, the list is rebuilt only once it has grown by a quarter.
const SHOWN_AS_FOUND: usize = 200;

type Found = (Arc<Vec<Hit>>, Shown);

pub struct Search {
    input: Input,
    /// The app and the words that `hits` are for.
    asked: (String, String),
    job: Job<Found>,
    hits: Arc<Vec<Hit>>,
    list: List,
}

impl Default for Search {
    fn default() -> Self {
        let input = Input::new("Words to find; lower case matches any case");
        Self {
            input,
            asked: Default::default(),
            job: Job::default(),
            hits: Arc::default(),
            list: List::new("hit"),
        }
    }
}

impl Keys for Search {
    const TITLE: &str = "Search";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Open the case at the words", |search: &mut Self, cx| {
            if let Some(hit) = search.list.row().and_then(|row| search.hits.get(row)) {
                cx.open(Case::of_run(&hit.run_id, Name::from(&hit.case_id)).at(hit.repeat, &search.asked.1));
            }
        })
        .hint("open"),
        Action::new("down ctrl-n", "Move down the hits while typing", |search: &mut Self, _| {
            search.list.scroll(1)
        })
        .shadows()
        .hint("next hit"),
        Action::new("up ctrl-p", "Move up the hits while typing", |search: &mut Self, _| {
            search.list.scroll(-1)
        })
        .shadows(),
    ];
}

impl Screen for Search {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.input, &mut self.list]
    }

    fn subject(&self) -> Subject {
        self.list.subject()
    }

    fn cancel(&mut self, _: &mut Context) -> bool {
        self.job.cancel()
    }

    fn update(&mut self, cx: &mut Context) {
        let wanted = (cx.session.app().unwrap_or_default().to_owned(), self.input.value());
        if wanted != self.asked {
            self.asked = wanted.clone();
            self.hits = Arc::default();
            self.list.clear();
            self.list.when_empty(format!("No output of {} holds these words.", wanted.0), "");
            self.job.abandon();
            if !wanted.1.trim().is_empty() {
                self.job
                    .stream(cx, move |workbench, progress, send| find(workbench, &wanted, progress, send));
            }
        }
        while let Some((hits, rows)) = self.job.take_or_report(cx) {
            self.hits = hits;
            self.list.set(rows);
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let [top, below] = Layout::vertical([Constraint::Length(3), Constraint::Fill(1)]).areas(area);
        let inside = panel(
            top,
            buffer,
            widgets::title(&format!("Search the outputs of {}", self.asked.0)),
            self.input.has_focus(),
        );
        self.input.draw(inside.inner(Margin::new(1, 0)), buffer);
        let note = match self.hits.len() {
            _ if self.job.is_running() => Role::Quiet.span("so far "),
            MOST_HITS => Role::Warning.span(format!("only the first {} ", numbers::count(MOST_HITS))),
            1.. if self.job.progress().is_cancelled() => Role::Warning.span("until the search was stopped "),
            _ => Role::Quiet.span("newest run first "),
        };
        let mut title = widgets::title("Hits");
        title.push_span(note);
        self.list.draw(below, buffer, title);
    }
}

fn find(
    workbench: &Workbench,
    (app, words): &(String, String),
    progress: &Progress,
    send: &(dyn Fn(Found) + Sync),
) -> Result<()> {
    let (mut hits, mut sent) = (Vec::new(), 0);
    workbench.search(app, words, progress, |found| {
        hits.extend(found.into_iter().take(MOST_HITS - hits.len()));
        if sent < SHOWN_AS_FOUND || hits.len() > sent + sent / 4 {
            sent = hits.len();
            send(rows(Arc::new(hits.clone())));
        }
        if hits.len() == MOST_HITS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    send(rows(Arc::new(hits)));
    Ok(())
}

fn rows(hits: Arc<Vec<Hit>>) -> Found {
    let row = |hit: &Hit| {
        vec![(&hit.run_id).into(), (&hit.case_id).into(), (&hit.excerpt).into(), hit.created_at.into()]
    };
    let table = Table::new("Search", &["run", "case", "output", "created (UTC)"], hits.iter().map(row));
    let painted = hits.clone();
    let excerpt = move |row: usize, width: usize| {
        let Hit { excerpt, matched, .. } = &painted[row];
        let start = excerpt.ceil_char_boundary(matched.start.saturating_sub(width / 3));
        let is_cut = start > 0;
        let start =
            start + excerpt[start..matched.start].find(char::is_whitespace).filter(|_| is_cut).unwrap_or(0);
        let part = |role: Role, part: &str| role.span(text::one_line(part));
        Line::from(vec![
            part(Role::Quiet, if is_cut { "…" } else { "" }),
            part(Role::Quiet, excerpt[start..matched.start].trim_start()),
            part(Role::Found, &excerpt[matched.clone()]),
            part(Role::Plain, &excerpt[matched.end..]),
        ])
    };
    let columns = vec![
        Column::new("run").at_most(20),
        Column::new("case").role(Role::Strong).at_most(20),
        Column::new("output").stretch(30, 200).paint(excerpt),
        Column::new("created (UTC)").role(Role::Quiet).priority(1),
    ];
    (hits, Rows::new(table, columns).with_row_numbers().into())
}
