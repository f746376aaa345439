//! Starting runs from the workbench: a form, the run as it goes on, and the check for a flake.

mod flaky;
mod form;
mod running;

pub use flaky::Flaky;
pub use form::Launch;
use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
    text::{Line, Text},
    widgets::Widget,
};
pub use running::Running;

use crate::{
    Error,
    present::{Block, Document},
    tui::{
        Context, Role, Subject,
        widgets::{Paragraph, wrapped},
    },
};

const WIDTH: u16 = 72;

pub fn rerun(subject: &mut Subject, cx: &mut Context) {
    cx.open(Launch::from_subject(subject, cx));
}

pub fn check_flake(subject: &mut Subject, cx: &mut Context) {
    match subject.comparison.clone().zip(subject.case) {
        Some((comparison, case_id)) => cx.open(Flaky::new(comparison, case_id)),
        None => cx.warn("Select a case of a run first."),
    }
}

fn lines(words: &str, role: Role) -> Vec<Line<'static>> {
    wrapped(words, role, WIDTH)
}

fn error_lines(error: &Error) -> Vec<Line<'static>> {
    [lines(&error.message, Role::Bad), error.hint.iter().flat_map(|hint| lines(hint, Role::Quiet)).collect()]
        .concat()
}

fn document_lines(document: &Document) -> Vec<Line<'static>> {
    let of_block = |block: &Block| match block {
        Block::Heading(words, tone) | Block::Sentence(words, tone) => {
            Paragraph::sentence(words, *tone).wrapped(WIDTH)
        }
        Block::Table(..) => Vec::new(),
    };
    document.blocks.iter().flat_map(of_block).collect()
}

fn size_of(lines: &[Line]) -> Size {
    Size::new(WIDTH, lines.len() as u16)
}

fn draw_lines(lines: Vec<Line>, area: Rect, buffer: &mut Buffer) {
    Text::from(lines).render(area, buffer);
}
