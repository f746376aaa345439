//! The harness's figures in one line, for another screen.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Margin, Rect},
    text::Line,
    widgets::Widget,
};

use crate::{
    model::Name,
    present::harness,
    tui::{Context, Load, Role, widgets::fitted},
};

#[derive(Default)]
pub struct HarnessBrief {
    load: Load<(Name, u64), Vec<harness::Line>>,
    parts: Vec<harness::Line>,
}

impl HarnessBrief {
    pub fn update(&mut self, app: Name, cx: &Context) {
        let key = (app, cx.session.revision);
        let parts = self.load.poll(cx, key, |(app, _), workbench, _| {
            Ok(harness::brief(&workbench.harness_report(Some(&app), 1)?))
        });
        if parts.is_some() || self.load.error().is_some() {
            self.parts = parts.unwrap_or_default();
        }
    }

    /// Takes the last row of `area` if it has something to say, and returns the rest.
    pub fn draw(&self, area: Rect, buffer: &mut Buffer) -> Rect {
        let Some(row) = area.rows().next_back().filter(|_| !self.parts.is_empty()) else { return area };
        let parts = self.parts.iter().map(|(words, tone)| Role::from(*tone).span(words));
        let line: Line = Itertools::intersperse(parts, Role::Border.span(" · ")).collect();
        let row = row.inner(Margin::new(1, 0));
        fitted(line, row.width.into()).render(row, buffer);
        Rect { height: area.height - 1, ..area }
    }
}
