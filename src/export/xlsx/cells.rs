//! Cells with their formats. Text is only ever written as a string, so none of it is a formula.

use itertools::Itertools;
use rust_xlsxwriter::{Color, Format, FormatAlign, FormatBorder, FormatUnderline, Worksheet, XlsxError};

use super::LONGEST_TEXT;
use crate::{
    export::{
        columns::{self, Entry, GENERAL, HEADER_FILL, colours},
        text::readable,
    },
    model::{Cell, Table, Tone},
    present::{
        diff::{Span, changes_if_alike},
        numbers,
    },
};

const RULE: Color = Color::RGB(0xD0_D7_DE);

/// A number format, or none for text, and a status's tone.
type Look = (Option<&'static str>, Option<Tone>);

/// Each format is made once.
#[derive(Default)]
pub struct Styles(Vec<(Look, Format)>);

/// Clear of a header's filter button, and of the text in the next column.
fn on_the_right(format: Format) -> Format {
    format.set_align(FormatAlign::Right).set_indent(2)
}

impl Styles {
    fn format(&mut self, look: Look) -> &Format {
        let index = self.0.iter().position(|(known, _)| *known == look).unwrap_or_else(|| {
            let format = Format::new().set_align(FormatAlign::Top);
            let format = match look {
                (Some(pattern), _) => on_the_right(format).set_num_format(pattern),
                (None, None) => format.set_text_wrap(),
                (None, Some(tone)) => {
                    let [text, fill] = colours(tone).map(Color::RGB);
                    format.set_font_color(text).set_background_color(fill)
                }
            };
            self.0.push((look, format.set_border(FormatBorder::Thin).set_border_color(RULE)));
            self.0.len() - 1
        });
        &self.0[index].1
    }

    pub fn write_header(&mut self, sheet: &mut Worksheet, row: u32, table: &Table) -> Result<(), XlsxError> {
        let format = Format::new().set_bold().set_font_color(Color::White).set_background_color(HEADER_FILL);
        for (column, name) in (0..=u16::MAX).zip(&table.columns) {
            let is_numeric = columns::is_numeric(table, column.into());
            let format = if is_numeric { on_the_right(format.clone()) } else { format.clone() };
            sheet.write_string_with_format(row, column, readable(name, LONGEST_TEXT), &format)?;
        }
        Ok(())
    }

    /// The words that differ between the two `sides` are coloured.
    pub fn write_row(
        &mut self,
        sheet: &mut Worksheet,
        row: u32,
        cells: &[Cell],
        sides: Option<[usize; 2]>,
    ) -> Result<(), XlsxError> {
        for (column, cell) in (0..).zip(cells) {
            let tone = if let Cell::Status(_, tone) = cell { Some(*tone) } else { None };
            match Entry::of(cell, LONGEST_TEXT) {
                Entry::Blank => sheet.write_blank(row, column, self.format((None, None))),
                Entry::Text(text) => {
                    sheet.write_string_with_format(row, column, text, self.format((None, tone)))
                }
                Entry::Bool(value) => {
                    sheet.write_boolean_with_format(row, column, value, self.format((Some(GENERAL), None)))
                }
                Entry::Number(number, pattern) => {
                    sheet.write_number_with_format(row, column, number, self.format((Some(pattern), None)))
                }
            }?;
        }
        let Some(sides) = sides else { return Ok(()) };
        let outputs = sides.map(|column| numbers::cell(&cells[column]));
        let [before, after] = [0, 1].map(|side| readable(&outputs[side], LONGEST_TEXT));
        for (spans, column, tone) in
            itertools::izip!(changes_if_alike(&before, &after), sides, [Tone::Bad, Tone::Good])
        {
            if spans.iter().any(|span| span.is_changed) {
                let plain = Format::new();
                let marked = Format::new()
                    .set_bold()
                    .set_font_color(colours(tone)[0])
                    .set_underline(FormatUnderline::Single);
                let runs = spans
                    .iter()
                    .map(|&Span { text, is_changed }| (if is_changed { &marked } else { &plain }, text));
                let (runs, format) = (runs.collect_vec(), self.format((None, None)));
                match sheet.write_rich_string_with_format(row, column as u16, &runs, format) {
                    // The library counts the marks against the cell's limit. The plain text stays.
                    Ok(_) | Err(XlsxError::MaxStringLengthExceeded) => {}
                    Err(cause) => return Err(cause),
                }
            }
        }
        Ok(())
    }
}
