//! What differs between two versions of a golden set, a case at a time.

use std::sync::Arc;

use ratatui::{buffer::Buffer, layout::Rect};

use super::list_over_reader;
use crate::{
    analysis::golden::diff::CaseEdit,
    model::{Cell, GoldenCase, Payload, Table},
    present::{golden, numbers},
    tui::{
        Action, Context, Keys, Load, Pane, Role, Same, Screen, Subject,
        widgets::{self, Column, Document, List, Paragraph, Reader, Rows, Shown, paragraph, readable},
    },
    workbench::golden::GoldenDiff,
};

#[derive(Default)]
pub struct GoldenChanges {
    /// The app, and the older and the newer version.
    wanted: (String, Option<String>, Option<String>),
    load: Load<u64, (GoldenDiff, Shown)>,
    diff: Option<Arc<GoldenDiff>>,
    list: List,
    sides_load: Load<(Same<GoldenDiff>, usize), Document>,
    sides: Reader,
}

impl Keys for GoldenChanges {
    const TITLE: &str = "Changes to a golden set";
    const ACTIONS: &[Action<Self>] = &[];
}

impl GoldenChanges {
    /// As [`Workbench::golden_diff`](crate::workbench::Workbench::golden_diff) takes them.
    pub fn new(app: &str, from: Option<String>, to: Option<String>) -> Self {
        let mut list = List::new("case");
        list.when_empty("The two versions hold the same cases.", "");
        Self { wanted: (app.into(), from, to), list, ..Self::default() }
    }
}

impl Screen for GoldenChanges {
    fn crumb(&self) -> String {
        "Changes".into()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.list, &mut self.sides]
    }

    fn subject(&self) -> Subject {
        self.list.subject()
    }

    fn update(&mut self, cx: &mut Context) {
        let (app, from, to) = self.wanted.clone();
        if let Some((diff, rows)) = self.load.poll(cx, cx.session.revision, move |_, workbench, _| {
            let diff = workbench.golden_diff(&app, from.as_deref(), to.as_deref())?;
            let rows = rows(&diff);
            Ok((diff, rows))
        }) {
            self.diff = Some(Arc::new(diff));
            self.list.set(rows);
            self.list.update(cx);
        }
        let Some(key) = self.diff.clone().map(Same).zip(self.list.row()) else { return };
        if let Some(document) = self
            .sides_load
            .poll(cx, key, |(diff, row), _, _| Ok(diff.0.cases.get(row).map(sides).unwrap_or_default()))
        {
            self.sides.set(document);
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let has_failed = self.load.draw_error(area, buffer);
        let Some(diff) = self.diff.as_ref().filter(|_| !has_failed) else { return };
        let area =
            paragraph(area, buffer, &[Paragraph::styled(&golden::diff_headline(diff), Role::Strong)], 2);
        if let Some((_, below)) = list_over_reader(&mut self.list, "Changes", area, buffer) {
            self.sides.draw(
                below,
                buffer,
                [diff.from.as_deref().unwrap_or("nothing"), &diff.to].map(widgets::title),
            );
        }
    }
}

fn rows(diff: &GoldenDiff) -> Shown {
    let row = |edit: &CaseEdit| {
        let input = edit.after.as_ref().or(edit.before.as_ref()).and_then(|case| case.input.as_ref());
        let fields = (!edit.fields.is_empty()).then(|| edit.fields.join(", "));
        vec![edit.case_id.into(), edit.change.into(), fields.into(), input.into()]
    };
    let table = Table::new("Changes", &["case", "change", "fields", "input"], diff.cases.iter().map(row));
    let columns = vec![
        Column::new("case").role(Role::Strong).at_most(24),
        Column::new("change"),
        Column::new("fields").priority(1).at_most(30),
        Column::new("input").priority(2).stretch(16, 200).role(Role::Quiet),
    ];
    Rows::new(table, columns).into()
}

/// The fields that changed, or all that an added or retired case has.
fn sides(edit: &CaseEdit) -> Document {
    let text = |case: &Option<GoldenCase>, field| match case
        .as_ref()
        .map(|case| golden::cases::field(case, field))
        .unwrap_or_default()
    {
        Cell::Json(json) => readable(&Payload::Json(json)).into_owned(),
        other => numbers::cell(&other).into_owned(),
    };
    let all = ["input", "expected", "context", "checks", "tags", "split", "source"];
    let mut document = Document::of_two_sides();
    for &field in if edit.fields.is_empty() { &all[..] } else { &edit.fields } {
        let (before, after) = (text(&edit.before, field), text(&edit.after, field));
        if !(before.is_empty() && after.is_empty()) {
            document.heading(field);
            document.diff(&before, &after);
        }
    }
    document
}
