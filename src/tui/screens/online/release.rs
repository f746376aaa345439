//! One release: its finding, its guard metrics, and where to look for a cause.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
};

use super::{follow, traces::TraceQuery, views::Lead};
use crate::{
    analysis::online::deltas::{Delta, WINDOW_DAYS},
    model::{Cell, Table},
    present::{deltas, numbers},
    store::online::TraceFilter,
    tui::{
        Action, Context, Keys, Pane, Role, Screen, Subject,
        widgets::{self, Column, Document, List, Reader, Rows},
    },
};

pub struct Release {
    name: String,
    reader: Reader,
    list: List,
    leads: Vec<Lead>,
}

impl Release {
    pub fn new(delta: &Delta) -> Self {
        let (mut reader, mut list) = (Reader::default(), List::new("place"));
        reader.set(Document::from(&deltas::release_document(delta)));
        let (rows, leads): (Vec<_>, _) = places(delta).into_iter().unzip();
        let table = Table::new(
            "Where to look",
            &["look at", "why"],
            rows.into_iter().map(|row| row.map(Cell::from).to_vec()),
        );
        list.set(
            Rows::new(
                table,
                vec![Column::new("look at").role(Role::Strong), Column::new("why").stretch(20, 100)],
            )
            .into(),
        );
        Self { name: delta.release.clone(), reader, list, leads }
    }
}

fn places(delta: &Delta) -> Vec<([String; 2], Lead)> {
    let until = delta.released_at.map(|at| at.plus_days(WINDOW_DAYS));
    let traces = |what: String, days, filter| {
        Lead::Traces(TraceQuery::new(Some(&delta.app), what, days, filter).into())
    };
    let tags = delta.tag_gaps.iter().map(|gap| {
        let tag = gap.production.tag;
        let lead =
            traces(tag.to_string(), [None, until], TraceFilter { tag: Some(tag), ..TraceFilter::default() });
        ([format!("Traces tagged {tag}"), deltas::gap(gap)], lead)
    });
    let gate = delta.run_id.clone().filter(|_| delta.gate.is_some()).map(|run_id| {
        let why = delta.offline_points.map(|points| format!("{} points offline", numbers::points(points)));
        (
            [format!("The cases of {run_id}"), why.unwrap_or_default()],
            Lead::Gate { run_id, baseline: delta.baseline_run_id.clone() },
        )
    });
    let since = delta
        .released_at
        .map_or_else(|| "of any day".into(), |at| format!("the week from {}", numbers::day(at)));
    let after = (
        ["Failed traces".into(), since.clone()],
        traces(since, [delta.released_at, until], TraceFilter::default()),
    );
    itertools::chain!(tags, gate, [after]).collect()
}

impl Keys for Release {
    const TITLE: &str = "A release";
    const ACTIONS: &[Action<Self>] =
        &[Action::new("enter", "Open those traces or cases", |screen: &mut Self, cx| {
            screen.list.row().into_iter().for_each(|row| follow(screen.leads[row].clone(), cx));
        })
        .hint("open")];
}

impl Screen for Release {
    fn crumb(&self) -> String {
        self.name.clone()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.reader]
    }

    fn subject(&self) -> Subject {
        self.list.subject()
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let height = self.list.wanted_height().min(area.height / 3 + 1);
        let [reader, list] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
        self.reader.draw(reader, buffer, [widgets::title(&self.name)]);
        self.list.draw(list, buffer, widgets::title("Where to look"));
    }
}
