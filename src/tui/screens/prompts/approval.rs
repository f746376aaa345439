//! The diff and the evidence on the whole screen, before a version goes to production.

use ratatui::{buffer::Buffer, layout::Rect};

use super::{Prompts, changes::Change};
use crate::{
    present,
    tui::{
        Action, Context, Keys, Pane, Role, Screen,
        widgets::{self, Document, Paragraph, Reader},
    },
    workbench::{promotion::PromptStatus, review::labels::default_labeller},
};

pub struct Approval {
    reviewed: PromptStatus,
    reader: Reader,
}

impl Approval {
    pub(super) fn of(reviewed: PromptStatus) -> Self {
        let mut reader = Reader::default();
        reader.set(review(&reviewed));
        Self { reviewed, reader }
    }

    fn approve(&mut self, cx: &mut Context) {
        let reviewed = self.reviewed.clone();
        cx.close();
        cx.with_screen(move |screen: &mut Prompts, cx| {
            screen.changing.start(cx, move |workbench, _| {
                let moved = workbench.approve_promotion(&reviewed, &default_labeller())?;
                Ok(Change::Done(present::prompts::moved(&moved)))
            });
        });
    }
}

/// The diff is set as plain text, since a sentence would lose its backticks.
pub(super) fn review(status: &PromptStatus) -> Document {
    let mut document = Document::from(&present::promotion::standing(status));
    if let Some(live) = status.replaced() {
        document.push(Paragraph::default());
        for line in present::prompts::diff(live, &status.version).lines() {
            document.text(line, present::prompts::tone_in_diff(line).map_or(Role::Plain, Role::from));
        }
    }
    document.push(Paragraph::default());
    document.extend(
        Document::from(&present::promotion::with_runs_of(status, present::Document::default())),
        None,
    );
    document.copying(&status.version.text)
}

impl Keys for Approval {
    const TITLE: &str = "Approval";
    const ACTIONS: &[Action<Self>] = &[Action::new("y", "Put this version in production", Self::approve)
        .shadows()
        .hint("put it in production")];
}

impl Screen for Approval {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.reader]
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let version = &self.reviewed.version;
        let question = format!("Put {} of {} in production?", version.version, version.app);
        self.reader.draw(area, buffer, [widgets::title(&question)]);
    }
}
