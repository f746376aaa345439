//! Draws a document in one column, side by side, or stacked where two columns would be too narrow.

use ratatui::{
    buffer::Buffer,
    layout::{Margin, Rect},
    text::Line,
    widgets::Widget,
};

use super::Reader;
use crate::tui::{
    Role,
    widgets::{caption, panel},
};

const NARROWEST_SIDE_BY_SIDE: u16 = 100;
/// For the sign beside a changed line.
const GUTTER: u16 = 2;

impl Reader {
    /// Draws the document in a border, with a title for each side. One column takes the last title.
    pub fn draw<const SIDES: usize>(&mut self, area: Rect, buffer: &mut Buffer, titles: [Line; SIDES]) {
        let mut titles = titles.into_iter();
        let (last, first) = (titles.next_back().unwrap_or_default(), titles.next().unwrap_or_default());
        let inside = panel(area, buffer, Line::default(), self.place.focused);
        let top = area.rows().next().unwrap_or_default();
        if !self.document.has_two_sides {
            caption(top, buffer, last);
            self.draw_bare(inside.inner(Margin::new(1, 0)), buffer);
        } else if inside.height < 3 || inside.width < 8 {
            return;
        } else if area.width >= NARROWEST_SIDE_BY_SIDE {
            let width = (inside.width - 1) / 2;
            let (left, right) = (Rect { width, ..inside }, Rect { x: inside.x + width + 1, width, ..inside });
            self.divide(Rect { x: left.right(), width: 1, ..area }, ["┬", "│", "┴"], buffer);
            caption(Rect { width: width + 2, ..top }, buffer, first);
            caption(Rect { x: left.right(), width: width + 2, ..top }, buffer, last);
            self.draw_sides([left, right], true, buffer);
        } else {
            let height = (inside.height - 1) / 2;
            let upper = Rect { height, ..inside };
            let lower = Rect { y: upper.bottom() + 1, height: inside.height - height - 1, ..inside };
            let middle = Rect { y: upper.bottom(), ..top };
            self.divide(middle, ["├", "─", "┤"], buffer);
            caption(top, buffer, first);
            caption(middle, buffer, last);
            self.draw_sides([upper, lower], false, buffer);
        }
        self.place.area = area;
        if !inside.is_empty() {
            self.draw_thumb(Rect { x: area.right() - 1, width: 1, ..inside }, buffer);
            self.search.draw(Rect { y: area.bottom() - 1, ..top }, buffer);
        }
    }

    /// One column with no border, as inside a popup.
    pub fn draw_bare(&mut self, area: Rect, buffer: &mut Buffer) {
        self.place.area = area;
        self.resize(area.width, area.height.into());
        self.draw_side(0, area, 0, false, buffer);
    }

    /// [`Self::draw_bare`] in a popup, whose border then shows the position and the search.
    pub fn draw_in_popup(&mut self, area: Rect, buffer: &mut Buffer) {
        self.draw_bare(area, buffer);
        self.draw_thumb(Rect { x: area.right() + 1, width: 1, ..area }, buffer);
        self.search.draw(Rect { y: area.bottom(), height: 1, ..area }, buffer);
    }

    fn border(&self) -> Role {
        if self.place.focused { Role::Accent } else { Role::Border }
    }

    fn divide(&self, line: Rect, [start, middle, end]: [&str; 3], buffer: &mut Buffer) {
        for (index, at) in line.positions().enumerate() {
            let is_last = index + 1 == line.area() as usize;
            let symbol = if index == 0 {
                start
            } else if is_last {
                end
            } else {
                middle
            };
            buffer[at].set_symbol(symbol).set_style(self.border());
        }
    }

    fn draw_sides(&mut self, areas: [Rect; 2], keep_level: bool, buffer: &mut Buffer) {
        self.resize(areas[0].width - GUTTER - 1, areas[0].height.into());
        for (side, area) in areas.into_iter().enumerate() {
            self.draw_side(side, area, GUTTER, keep_level, buffer);
        }
    }

    fn draw_side(&self, side: usize, area: Rect, gutter: u16, keep_level: bool, buffer: &mut Buffer) {
        let (mut areas, mut skipped) = (area.rows(), self.top.row);
        for (index, block) in self.document.blocks.iter().enumerate().skip(self.top.block) {
            let rows = self.rows_of(index, side);
            let height = if keep_level { self.height_of(index) } else { rows.len() };
            let paragraph = block.shown(self.brackets)[side].as_ref();
            let matches =
                self.pattern.iter().zip(paragraph).flat_map(|(pattern, one)| pattern.find_iter(&one.text));
            let matches: Vec<_> = matches.map(|found| (found.range(), Role::Found.into())).collect();
            for row in std::mem::take(&mut skipped)..height {
                let Some(area) = areas.next() else { return };
                let (Some(paragraph), Some(range)) = (paragraph, rows.get(row)) else { continue };
                if block.is_changed {
                    let (sign, role) = [("-", Role::Bad), ("+", Role::Good)][side];
                    role.span(sign).render(area, buffer);
                }
                let area = Rect { x: area.x + gutter, width: self.width.min(area.width), ..area };
                paragraph.line(range.clone(), self.width, &matches).render(area, buffer);
            }
        }
    }

    fn draw_thumb(&mut self, track: Rect, buffer: &mut Buffer) {
        let end = self.last_spot();
        if end == super::Spot::default() || track.is_empty() {
            return;
        }
        let along =
            |spot: super::Spot| spot.block as f64 + spot.row as f64 / self.height_of(spot.block) as f64;
        let y = track.y + (along(self.top) / along(end) * f64::from(track.height - 1)).round() as u16;
        if let Some(cell) = buffer.cell_mut((track.x, y)) {
            cell.set_symbol("┃").set_style(Role::Strong);
        }
    }
}
