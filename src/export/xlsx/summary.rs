//! The first tab: the verdict in words, the main figures, and a chart.

use rust_xlsxwriter::{
    Chart, ChartDataLabel, ChartFont, ChartSolidFill, ChartType, Color, Format, FormatAlign, Worksheet,
    XlsxError,
};

use super::{LINE_POINTS, LONGEST_TEXT, cells::Styles, lines};
use crate::{
    export::{
        Tab,
        columns::{self, colours},
        content::Line,
        text::{readable, with_quotes, without_controls},
    },
    model::{Cell, Table, Tone},
};

/// In characters, where no table sets the columns' widths.
const PAGE_WIDTH: usize = 110;
const MOST_BARS: usize = 15;
const BAR_COLOUR: u32 = 0x3B_6F_B6;

pub fn write(
    sheet: &mut Worksheet,
    styles: &mut Styles,
    summary: &[Line],
    figures: Option<&Table>,
    tabs: &[(String, Tab)],
) -> Result<(), XlsxError> {
    let widths = figures.map_or(vec![PAGE_WIDTH / 2; 2], columns::widths);
    sheet.set_screen_gridlines(false).set_print_fit_to_pages(1, 0);
    for (column, &width) in (0..).zip(&widths) {
        sheet.set_column_width(column, width as f64)?;
    }
    for (row, line) in (0..).zip(summary) {
        write_line(sheet, row, line, &widths)?;
    }
    let mut row = summary.len() as u32 + 1;
    let of_figures = figures.and_then(|table| chart(&sheet.name(), row, table));
    if let Some(figures) = figures {
        styles.write_header(sheet, row, figures)?;
        for (row, cells) in (row + 1..).zip(&figures.rows) {
            styles.write_row(sheet, row, cells, None)?;
        }
        row += figures.rows.len() as u32 + 2;
    }
    // One bar says no more than its number does.
    let mut with_bars = tabs.iter().filter(|(_, tab)| tab.head.rows.len() > 1);
    if let Some(chart) = with_bars.find_map(|(name, tab)| chart(name, 0, &tab.head)).or(of_figures) {
        sheet.insert_chart(row, 0, &chart)?;
    }
    Ok(())
}

/// Across the page. A merged row does not fit its text by itself.
fn write_line(sheet: &mut Worksheet, row: u32, line: &Line, widths: &[usize]) -> Result<(), XlsxError> {
    let mut format = Format::new().set_text_wrap().set_align(FormatAlign::VerticalCenter);
    if let Some(tone) = line.tone {
        format = format.set_font_color(Color::RGB(colours(tone)[0]));
    }
    let scale = if line.is_heading { 1.6 } else { 1.0 };
    if line.is_heading {
        let fill = colours(line.tone.unwrap_or(Tone::Quiet))[1];
        format = format.set_bold().set_font_size(15).set_background_color(fill);
    }
    let room = (widths.iter().sum::<usize>() as f64 / scale) as usize;
    sheet.set_row_height(row, scale * (3.0 + LINE_POINTS * lines(&line.text, room, 12).min(12) as f64))?;
    let last = widths.len().max(2) as u16 - 1;
    sheet.merge_range(row, 0, row, last, &readable(&with_quotes(&line.text), LONGEST_TEXT), &format).map(drop)
}

/// A bar for each of the first rows, of the table's first rate. Its header is in row `top` of `tab`.
fn chart(tab: &str, top: u32, table: &Table) -> Option<Chart> {
    let column = table.rows.first()?.iter().position(|cell| matches!(cell, Cell::Rate(_)))?;
    let bars = table.rows.len().min(MOST_BARS) as u32;
    let range = |column: usize| (tab, top + 1, column as u16, top + bars, column as u16);
    let cut = if table.rows.len() > MOST_BARS {
        format!(", first {MOST_BARS} of {}", table.rows.len())
    } else {
        String::new()
    };
    let title = format!("{} by {}{cut}", table.columns[column], table.columns[0]);
    let title = without_controls(&title).into_owned();

    let mut chart = Chart::new(ChartType::Bar);
    chart
        .add_series()
        .set_categories(range(0))
        .set_values(range(column))
        .set_gap(50)
        .set_format(ChartSolidFill::new().set_color(BAR_COLOUR))
        .set_data_label(ChartDataLabel::new().show_value().set_num_format("0.0%"));
    chart.title().set_name(&title).set_font(ChartFont::new().set_size(12));
    chart.legend().set_hidden();
    chart.y_axis().set_reverse();
    // The labels give the values, and a full bar leaves room for its own.
    chart.x_axis().set_min(0).set_max(1.1).set_hidden(true).set_major_gridlines(false);
    chart.set_alt_text(&title).set_width(760).set_height(90 + 28 * bars);
    Some(chart)
}
