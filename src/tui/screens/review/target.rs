//! An answer's id where room is short. The run gives way, since the case tells answers apart.

use itertools::Itertools;

use crate::{
    analysis::wrong::item::Item,
    model::case_target,
    present::text::{cut, width},
    tui::widgets::Column,
};

const WIDEST: usize = 24;

pub struct Target {
    run_id: Option<String>,
    /// Of the case or the trace.
    id: String,
}

impl Target {
    pub fn of(item: &Item) -> Self {
        match (&item.run_id, item.case_id) {
            (Some(run_id), Some(case_id)) => Self { run_id: Some(run_id.clone()), id: case_id.to_string() },
            _ => Self { run_id: None, id: item.target_id.clone() },
        }
    }

    pub fn cut(&self, cells: usize) -> String {
        let id = cut(&self.id, cells);
        match (&self.run_id, cells.saturating_sub(width(&id) + 1)) {
            (Some(run_id), room @ 1..) => case_target(&cut(run_id, room), &id),
            _ => id,
        }
    }

    /// `items` are in the order of the table's rows.
    pub fn column<'a>(items: impl Iterator<Item = &'a Item>) -> Column {
        let targets = items.map(Self::of).collect_vec();
        Column::new("target").at_most(WIDEST).paint(move |row, cells| targets[row].cut(cells).into())
    }
}
