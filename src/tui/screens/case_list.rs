//! The cases behind a number.

use std::sync::Arc;

use ratatui::{buffer::Buffer, layout::Rect};

use super::cases::{Browser, Grouping, Pick};
use crate::{
    model::Name,
    tui::{Action, Context, Keys, Pane, Screen, Subject, widgets},
    workbench::compare::Comparison,
};

pub struct CaseList {
    title: String,
    comparison: Arc<Comparison>,
    pick: Pick,
    browser: Browser,
}

impl CaseList {
    pub fn new(title: impl Into<String>, comparison: Arc<Comparison>, case_ids: Vec<Name>) -> Self {
        Self {
            title: title.into(),
            comparison,
            pick: Pick::Ids(case_ids.into()),
            browser: Browser::new(Grouping::Nothing),
        }
    }
}

impl Keys for CaseList {
    const TITLE: &str = "The cases behind a number";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Open the case", |list: &mut Self, cx| list.browser.open(cx)).hint("open"),
        Action::new("b", "Group by criterion, by tag or not at all", |list: &mut Self, cx| {
            list.browser.regroup(cx)
        })
        .hint("group"),
    ];
}

impl Screen for CaseList {
    fn crumb(&self) -> String {
        self.title.clone()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        self.browser.panes()
    }

    fn subject(&self) -> Subject {
        self.browser.subject()
    }

    fn update(&mut self, cx: &mut Context) {
        self.browser.update(cx, &self.comparison, self.pick.clone());
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.browser.draw(area, buffer, widgets::title(&self.title));
    }
}
