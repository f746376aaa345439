//! What surrounds a screen: the tabs above, the keys and status below, popups and toasts.

use std::time::Duration;

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Position, Rect, Size},
    style::Stylize,
    text::{Line, Span},
    widgets::{Clear, Widget},
};

use super::{
    Context, Role,
    action::Offer,
    context::Toast,
    registry::TABS,
    shell::{Layer, Shell, View},
    widgets::{self, Strip, notice, panel},
};
use crate::present::text;

const SMALLEST: Size = Size::new(60, 16);
/// Work that ends sooner than this shows no spinner.
const PATIENCE: Duration = Duration::from_millis(150);

#[derive(Default)]
pub(super) struct Chrome {
    tabs: Strip,
}

impl Chrome {
    pub fn tab_at(&self, at: Position) -> Option<usize> {
        self.tabs.index_at(at)
    }

    pub fn draw(&mut self, shell: &mut Shell, cx: &Context, buffer: &mut Buffer) {
        let area = buffer.area;
        if area.width < SMALLEST.width || area.height < SMALLEST.height {
            let needed = format!(
                "Flipside needs {} by {}, and is best from 80 by 24.",
                SMALLEST.width, SMALLEST.height
            );
            return notice(area, buffer, "This window is too small", &needed);
        }
        let [top, body, bottom] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        self.draw_tabs(shell, cx, top, buffer);
        let last = shell.visible().len() - 1;
        for (index, view) in shell.visible().iter_mut().enumerate() {
            draw_view(view, index == last, body, buffer, cx);
        }
        draw_footer(shell, cx, bottom, buffer);
        cx.toast.iter().for_each(|toast| draw_toast(toast, body, buffer));
    }

    fn draw_tabs(&mut self, shell: &mut Shell, cx: &Context, area: Rect, buffer: &mut Buffer) {
        let labels = |gap: &str, end: &str| -> Vec<Line<'static>> {
            let label = |(index, title): (usize, &str)| {
                Line::from(vec![
                    Role::Quiet.span(format!("{end}{}{gap}", index + 1)),
                    format!("{title} ").into(),
                ])
            };
            TABS.iter().map(|tab| tab.keys.title).enumerate().map(label).collect()
        };
        let app = text::cut(cx.session.app().unwrap_or_default(), 24);
        let name = Role::Accent.span(" flipside ").bold();
        let app = Role::Strong.span(format!(" {app} "));
        let choices = [
            (Line::from(vec![name, app.clone(), " ".into()]), labels(" ", " ")),
            (Line::from(app.clone()), labels(" ", " ")),
            (Line::from(app), labels(" ", "")),
            (Line::default(), labels("", "")),
        ];
        let fits = |(lead, tabs): &(Line, Vec<Line>)| {
            lead.width() + tabs.iter().map(Line::width).sum::<usize>() <= area.width.into()
        };
        let Some((lead, tabs)) = choices.into_iter().find_or_last(fits) else { return };
        let x = buffer.set_line(area.x, area.y, &lead, area.width).0;
        let x = self.tabs.draw(Rect { x, width: area.right() - x, ..area }, buffer, tabs, shell.tab);

        let opened = shell.stack().iter().skip(1).filter(|view| !view.is_popup());
        let trail = opened.map(|view| format!("› {}", text::one_line(&view.screen.crumb()))).join(" ");
        if text::width(&trail) + 2 < usize::from(area.right().saturating_sub(x)) {
            Line::from(Role::Quiet.span(trail + " ")).right_aligned().render(area, buffer);
        }
    }
}

fn draw_view(view: &mut View, is_top: bool, body: Rect, buffer: &mut Buffer, cx: &Context) {
    // A pane that is not drawn must not take clicks where it used to be.
    view.screen.panes().into_iter().for_each(|pane| pane.place().area = Rect::ZERO);
    let Some(size) = view.screen.popup() else { return view.screen.draw(body, buffer, cx) };
    let (width, height) = (size.width.saturating_add(4), size.height.saturating_add(2));
    let area = body.centered(Constraint::Length(width), Constraint::Length(height));
    Clear.render(area, buffer);
    let inside = panel(area, buffer, widgets::title(&view.screen.crumb()), is_top);
    view.screen.draw(inside.inner(ratatui::layout::Margin::new(1, 0)), buffer, cx);
}

fn draw_footer(shell: &mut Shell, cx: &Context, area: Rect, buffer: &mut Buffer) {
    let status = status(shell, cx);
    let room = usize::from(area.width).saturating_sub(status.width());
    let mut hints = hints(shell);
    let width = |(key, word, _): &Hint| text::width(key) + text::width(word) + 3;
    while hints.iter().map(width).sum::<usize>() > room
        && let Some(least) = hints.iter().position_max_by_key(|hint| hint.2)
    {
        hints.remove(least);
    }
    let spans = hints.into_iter().flat_map(|(key, word, _)| {
        [Role::Accent.span(format!(" {key}")), Role::Quiet.span(format!(" {word} "))]
    });
    spans.collect::<Line>().render(area, buffer);
    status.right_aligned().render(area, buffer);
}

/// A key, its word, and its rank: where room is short, the last hint of the highest rank goes.
type Hint = (&'static str, &'static str, u8);

fn hints(shell: &mut Shell) -> Vec<Hint> {
    let is_opened = shell.stack().len() > 1;
    let view = shell.top();
    if view.pane().is_some_and(|pane| pane.is_prompting()) {
        return vec![("enter", "keep", 0), ("esc", "clear", 0)];
    }
    let (is_popup, is_typing) = (view.is_popup(), view.is_typing());
    let hint = |(layer, offer): (Layer, Offer)| {
        let key = offer.binding.first_key();
        let is_taken =
            is_typing && (key == "space" || key.len() == 1) || is_popup && layer == Layer::Everywhere;
        let rank = match (layer, key) {
            (Layer::Everywhere, "?") => 0,
            (Layer::Screen, _) => 1,
            (Layer::Feature, _) => 2,
            (Layer::Everywhere, ":") => 3,
            (Layer::Pane, _) => 4,
            (Layer::Everywhere, _) => 5,
        };
        Some((key, offer.binding.hint.filter(|_| !is_taken && offer.obstacle.is_none())?, rank))
    };
    // The first action with a key takes it, also when it cannot run.
    let offers = shell.offers().into_iter().unique_by(|(_, offer)| offer.binding.first_key());
    let mut hints: Vec<_> = offers.filter_map(hint).collect();
    match (is_popup, is_typing) {
        (true, _) => hints.push(("esc", "close", 0)),
        (_, true) => hints.extend([("esc", "leave", 0), ("f1", "help", 0)]),
        _ if is_opened => hints.insert(0, ("esc", "back", 0)),
        _ => {}
    }
    hints
}

fn status(shell: &Shell, cx: &Context) -> Line<'static> {
    let slow = cx.jobs.oldest().filter(|(age, _)| *age > PATIENCE);
    let frame = slow.as_ref().map_or(0, |(age, _)| age.as_millis() / 100) as usize;
    let spinner = Role::Accent.span(format!(" {} ", ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧'][frame % 8]));
    let words = shell.running().map(|line| line.spans).or_else(|| {
        let (age, progress) = slow?;
        let stage = Some(progress.stage()).filter(|stage| !stage.is_empty());
        let amount = progress
            .fraction()
            .map_or(format!("{} s", age.as_secs()), |done| format!("{:.0}%", done * 100.0));
        Some(vec![format!("{} {amount}", text::one_line(stage.as_deref().unwrap_or("Working"))).into()])
    });
    words.map_or_else(Line::default, |words| {
        [spinner].into_iter().chain(words).chain([Span::raw(" ")]).collect()
    })
}

fn draw_toast(toast: &Toast, body: Rect, buffer: &mut Buffer) {
    let lines = widgets::wrapped(&toast.text, Role::Plain, body.width.min(100) - 8);
    let width = lines.iter().map(Line::width).max().unwrap_or(0) as u16 + 4;
    let height = lines.len().min(8) as u16 + 2;
    let area = Rect::new(body.right() - width - 2, body.bottom() - height - 1, width, height);
    Clear.render(area, buffer);
    buffer.set_style(area, toast.role);
    let block = ratatui::widgets::Block::bordered().border_type(ratatui::widgets::BorderType::Rounded);
    let inside = block.inner(area).inner(ratatui::layout::Margin::new(1, 0));
    block.render(area, buffer);
    ratatui::text::Text::from(lines).render(inside, buffer);
}
