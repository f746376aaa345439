//! The production traces behind a number.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
};

use crate::{
    model::{Name, OnlineScore, Outcome, ScoredTrace, Time, Trace},
    present::{self, numbers},
    store::{Scope, online::TraceFilter},
    tui::{
        Action, Context, Keys, Load, Pane, Role, Screen, Subject,
        screens::{Fix, Reproduce, Review, Source},
        widgets::{self, Column, Document, List, Paragraph, Reader, Rows, Shown, charts},
    },
};

const FIRST_TRACES: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct TraceQuery {
    app: Option<String>,
    /// Whose traces they are, in a few words.
    what: String,
    /// The first day and the last.
    days: [Option<Time>; 2],
    filter: TraceFilter,
}

impl TraceQuery {
    /// It starts with the traces that failed.
    pub fn new(app: Option<&str>, what: String, days: [Option<Time>; 2], filter: TraceFilter) -> Self {
        Self { app: app.map(Into::into), what, days, filter: TraceFilter { only_failed: true, ..filter } }
    }

    pub fn days(&self) -> Option<[Time; 2]> {
        Some([self.days[0]?, self.days[1]?])
    }
}

pub struct Traces {
    query: TraceQuery,
    limit: usize,
    load: Load<(TraceQuery, usize, u64), (Vec<ScoredTrace>, Shown)>,
    found: Option<Vec<ScoredTrace>>,
    list: List,
    reader: Reader,
    read: Option<usize>,
}

impl Traces {
    pub fn new(query: TraceQuery) -> Self {
        let mut list = List::new("trace");
        list.when_empty("No sampled trace matches.", "f switches between the failed traces and all of them.");
        Self {
            query,
            limit: FIRST_TRACES,
            load: Load::default(),
            found: None,
            list,
            reader: Reader::default(),
            read: None,
        }
    }

    fn selected(&self) -> Option<&ScoredTrace> {
        self.found.as_ref()?.get(self.list.row()?)
    }

    /// The marked traces, or else the selected one.
    fn chosen(&self) -> Vec<&Trace> {
        let marks = self.list.marks();
        if marks.is_empty() {
            return self.selected().map(|found| &found.trace).into_iter().collect();
        }
        let all = self.found.iter().flatten().map(|found| &found.trace);
        all.filter(|trace| marks.contains(&Name::from(&trace.trace_id))).collect()
    }

    fn lacks_trace(&self) -> Option<&'static str> {
        self.selected().is_none().then_some("Select a trace first.")
    }

    fn label(&mut self, cx: &mut Context) {
        let ids = self.chosen().into_iter().map(|trace| trace.trace_id.clone());
        cx.open(Review::new(Source::Targets(ids.collect())));
    }

    fn add(&mut self, cx: &mut Context) {
        Fix::open(
            self.chosen().into_iter().map(|trace| (Name::from(&trace.app), trace.trace_id.clone())),
            cx,
        );
    }

    fn reproduce(&mut self, cx: &mut Context) {
        self.selected().into_iter().for_each(|found| cx.open(Reproduce::new(found.clone().into(), None)));
    }

    fn has_more(&self) -> bool {
        self.found.as_ref().is_some_and(|found| found.len() >= self.limit)
    }
}

impl Keys for Traces {
    const TITLE: &str = "Production traces";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Read the trace", |_, cx| cx.focus(1)).hint("read"),
        Action::new("L", "Label the marked traces, or the selected one", Self::label)
            .unless(Self::lacks_trace)
            .shadows()
            .hint("label"),
        Action::new("a", "Add to the next golden set version", Self::add)
            .unless(Self::lacks_trace)
            .hint("add case"),
        Action::new("r", "Reproduce: ask the app again 5 times", Self::reproduce)
            .unless(Self::lacks_trace)
            .shadows()
            .hint("reproduce"),
        Action::new("f", "Switch between the failed traces and all", |screen: &mut Self, _| {
            screen.query.filter.only_failed ^= true
        })
        .hint("failed or all"),
        Action::new("+", "Read further back", |screen: &mut Self, _| screen.limit *= 5)
            .unless(|screen| (!screen.has_more()).then_some("These are all of them."))
            .hint("more"),
    ];
}

impl Screen for Traces {
    fn crumb(&self) -> String {
        let kind = if self.query.filter.only_failed { "Failed traces" } else { "Sampled traces" };
        if self.query.what.is_empty() { kind.into() } else { format!("{kind} of {}", self.query.what) }
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.reader]
    }

    fn subject(&self) -> Subject {
        self.list.subject()
    }

    fn update(&mut self, cx: &mut Context) {
        let key = (self.query.clone(), self.limit, cx.session.revision);
        if let Some((found, rows)) = self.load.poll(cx, key, |(query, limit, _), workbench, _| {
            let scope = Scope::of_days(query.app, query.days);
            let found = workbench.sampled_traces(&scope, &query.filter, limit)?;
            let rows = rows(&found);
            Ok((found, rows))
        }) {
            self.list.set(rows);
            self.list.update(cx);
            let at = |traces: &[ScoredTrace], row: Option<usize>| traces.get(row?).cloned();
            let is_same =
                at(self.found.as_deref().unwrap_or_default(), self.read) == at(&found, self.list.row());
            (self.found, self.read) = (Some(found), if is_same { self.list.row() } else { Some(usize::MAX) });
        }
        if self.read != self.list.row() {
            self.read = self.list.row();
            self.reader.set(self.selected().map(document).unwrap_or_default());
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        if self.load.draw_error(area, buffer) || self.found.is_none() {
            return;
        }
        let height = if self.read.is_some() {
            self.list.wanted_height().min(area.height * 2 / 5)
        } else {
            area.height
        };
        let [list, reader] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        let mut title = widgets::title(&self.crumb());
        if self.has_more() {
            title.push_span(Role::Quiet.span(format!("the newest {} ", numbers::count(self.limit))));
        }
        self.list.draw(list, buffer, title);
        if let Some(id) = self.list.selected() {
            self.reader.draw(reader, buffer, [widgets::title(&id)]);
        }
    }
}

fn rows(found: &[ScoredTrace]) -> Shown {
    let columns = vec![
        Column::new("trace").role(Role::Strong).at_most(16),
        Column::new("verdict"),
        Column::new("fails").role(Role::Bad).priority(2).at_most(20),
        Column::new("input").priority(1).stretch(16, 80),
        Column::new("at (UTC)").role(Role::Quiet).priority(3),
        Column::new("tags").role(Role::Quiet).priority(4).at_most(24),
        Column::new("prompt").role(Role::Quiet).priority(5),
    ];
    Rows::new(present::online::traces_table(found), columns).into()
}

fn document(ScoredTrace { trace, scores, .. }: &ScoredTrace) -> Document {
    let mut document = Document::default();
    let flags =
        [(trace.thumbs_down, "thumbs-down"), (trace.escalated, "escalated"), (trace.corrected, "corrected")];
    let names = itertools::chain!(trace.prompt_version, trace.model, trace.tags.iter().copied())
        .map(|name| name.as_str());
    let time = numbers::time(trace.at);
    let facts = itertools::chain!(
        [&*time],
        names.map(|name| -> &str { name }),
        flags.iter().filter(|flag| flag.0).map(|flag| flag.1)
    )
    .join(" · ");
    document.push(Paragraph::styled(&facts, Role::Quiet));
    for score in OnlineScore::standing(scores) {
        let name = score.criterion.or(score.judge_id).map_or("verdict", |name| name.as_str());
        let line = Paragraph::default().and_spans([charts::outcome(Outcome::of_all([score.verdict]))]);
        let line = line.and(&format!(" {name}  "), Role::Strong).hanging();
        document.push(line.and(score.reason.as_deref().unwrap_or_default(), Role::Plain));
    }
    let texts = [
        ("Input", &trace.input),
        ("Output", &trace.output),
        ("The user's correction", &trace.correction),
        ("Context", &trace.context),
    ];
    for (heading, payload) in
        texts.into_iter().filter_map(|(heading, text)| Some((heading, Trace::payload(text)?)))
    {
        document.heading(heading);
        document.text(&widgets::readable(&payload), Role::Plain);
    }
    document
}
