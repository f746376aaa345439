//! How a table's columns and cells should look, for the destinations that people read.

use std::{borrow::Cow, collections::HashSet};

use super::text;
use crate::{
    model::{Cell, Table, Time, Tone},
    present::{numbers, text::width},
};

/// In characters.
const WIDEST: usize = 50;
/// Room for a filter's button beside a header.
const BUTTON: usize = 5;
pub const SAMPLE_ROWS: usize = 256;
/// Spreadsheets keep 15 digits, so a longer whole number is an id and is written as text.
const LARGEST_WHOLE: u64 = 999_999_999_999_999;
/// From the day that spreadsheets count from, to 1970.
const DAYS_TO_EPOCH: f64 = 25_569.0;

pub const HEADER_FILL: u32 = 0x1F_2A_44;

/// The colours of the text and of what is behind it.
pub fn colours(tone: Tone) -> [u32; 2] {
    match tone {
        Tone::Good => [0x11_63_29, 0xDA_FB_E1],
        Tone::Warning => [0x7D_4E_00, 0xFF_F8_C5],
        Tone::Bad => [0xA4_0E_26, 0xFF_EB_E9],
        Tone::Quiet => [0x57_60_6A, 0xF6_F8_FA],
    }
}

/// In characters, judged from the first rows.
pub fn widths(table: &Table) -> Vec<usize> {
    let widest = if table.columns.len() <= 2 { 2 * WIDEST } else { WIDEST };
    let of_column = |(index, name): (usize, &String)| {
        let of_cell = |row: &Vec<Cell>| {
            let text = numbers::cell(&row[index]);
            let indent = if matches!(row[index], Cell::Text(_) | Cell::Json(_)) { 3 } else { BUTTON };
            text[..text.floor_char_boundary(8 * widest)].lines().map(width).max().unwrap_or(0) + indent
        };
        let longest = table.rows.iter().take(SAMPLE_ROWS).map(of_cell).max().unwrap_or(0);
        longest.max(width(name) + BUTTON).clamp(8, widest)
    };
    table.columns.iter().enumerate().map(of_column).collect()
}

pub fn is_numeric(table: &Table, column: usize) -> bool {
    table.rows.iter().take(SAMPLE_ROWS).any(|row| row[column].as_number().is_some())
}

/// The columns that hold two runs' outputs, to be shown side by side with their differences marked.
pub fn sides(table: &Table) -> Option<[usize; 2]> {
    let of_text = |name: &str| {
        let column = table.columns.iter().position(|column| column == name)?;
        let is_text = |row: &Vec<Cell>| matches!(row[column], Cell::Text(_) | Cell::Json(_) | Cell::Empty);
        table.rows.iter().all(is_text).then_some(column)
    };
    Some([of_text("baseline")?, of_text("candidate")?])
}

/// The fields of a record that are neither in its heading, nor side by side, nor empty.
pub fn listed(row: &[Cell], sides: Option<[usize; 2]>) -> impl Iterator<Item = usize> {
    (2..row.len()).filter(move |column| {
        row[*column] != Cell::Empty && !sides.is_some_and(|sides| sides.contains(column))
    })
}

/// A cell as a spreadsheet holds it.
pub enum Entry<'a> {
    Blank,
    Text(Cow<'a, str>),
    Bool(bool),
    /// With its number format.
    Number(f64, &'static str),
}

pub const TIME_FORMAT: &str = "yyyy-mm-dd hh:mm";
pub const GENERAL: &str = "General";

impl<'a> Entry<'a> {
    pub fn of(cell: &'a Cell, longest_text: usize) -> Self {
        match *cell {
            Cell::Empty => Self::Blank,
            Cell::Text(ref text) | Cell::Json(ref text) => Self::Text(text::readable(text, longest_text)),
            Cell::Status(word, _) => Self::Text(word.into()),
            Cell::Bool(value) => Self::Bool(value),
            Cell::Integer(whole) if whole.unsigned_abs() > LARGEST_WHOLE => Self::Text(text::exact(cell)),
            _ if cell.as_number().is_some_and(|number| !number.is_finite()) => Self::Text(text::exact(cell)),
            Cell::Integer(whole) => Self::Number(whole as f64, "0"),
            Cell::Number(number) => Self::Number(number, GENERAL),
            Cell::Rate(fraction) => Self::Number(fraction, "0.0%"),
            Cell::Points(points) => Self::Number(points, "+0.0#;-0.0#;0.0"),
            Cell::Usd(amount) => Self::Number(amount, "\"$\"#,##0.00##"),
            Cell::Millis(millis) => Self::Number(millis, "#,##0\" ms\""),
            Cell::Time(time) => {
                Self::Number(DAYS_TO_EPOCH + time.micros() as f64 / Time::MICROS_PER_DAY as f64, TIME_FORMAT)
            }
        }
    }
}

/// Gives out names for tabs that both Excel and Sheets accept, no two alike in any letter case.
pub struct TabNames(HashSet<String>);

impl TabNames {
    const LONGEST: usize = 31;

    pub fn beside<'a>(taken: impl IntoIterator<Item = &'a str>) -> Self {
        // Excel keeps this one for itself.
        Self(taken.into_iter().chain(["History"]).map(str::to_lowercase).collect())
    }

    /// `qualifier` tells it from a tab that already has the title.
    pub fn claim(&mut self, title: &str, qualifier: &str) -> String {
        let legal = |text: &str, room: usize| {
            let mut units = 0;
            let text = text::without_controls(text);
            let fitting = text.chars().take_while(|letter| {
                units += letter.len_utf16();
                units <= room
            });
            let legal =
                |letter: char| if letter.is_control() || "*?:[]\\/'".contains(letter) { ' ' } else { letter };
            fitting.map(legal).collect::<String>().trim().to_owned()
        };
        let qualifiers =
            std::iter::once(legal(qualifier, 12)).chain((2..).map(|number: u32| number.to_string()));
        let endings = qualifiers.filter(|text| !text.is_empty()).map(|text| format!(" ({text})"));
        std::iter::once(String::new())
            .chain(endings)
            .map(|ending| legal(title, Self::LONGEST - ending.encode_utf16().count()) + &ending)
            .find(|name| !name.is_empty() && self.0.insert(name.to_lowercase()))
            .unwrap_or_default()
    }
}
