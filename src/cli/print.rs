//! Lays out documents, JSON, notes and errors for a terminal or a pipe.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::{
    Error, Result,
    error::ErrorKind,
    model::{Cell, Table, Tone},
    present::{
        Block, Document, Layout,
        numbers::{self, count},
        text::{cut, one_line, visible, width},
    },
};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GAP: &str = "  ";
/// A column is dropped rather than squeezed below this.
const NARROWEST_TEXT: usize = 24;
const WIDEST_CELL: usize = 200;
/// Of each text in a record.
const MOST_LINES: usize = 8;

pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::of(ErrorKind::ClosedPipe, "the pipe was closed"),
        _ => Error::io("write to", Path::new("standard output"), &cause),
    })
}

pub fn json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    Ok(serde_json::to_writer_pretty(out, value)?)
}

pub fn note(text: &str) {
    writeln!(anstream::stderr(), "{DIM}{}{DIM:#}", visible(text)).ok();
}

pub fn error(error: &Error) {
    let red = style(Some(Tone::Bad)).bold();
    writeln!(anstream::stderr(), "{red}error:{red:#} {}", visible(&error.to_string())).ok();
}

pub fn document(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let screen = rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .map(|size| usize::from(size.ws_col))
        .filter(|&cells| cells >= 20);
    let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut page = Page { out, screen, has_colour };
    let indent = if matches!(document.blocks.first(), Some(Block::Heading(..))) { GAP } else { "" };
    for block in &document.blocks {
        match block {
            Block::Heading(text, tone) => page.paragraph("", &one_line(text), style(*tone).bold())?,
            Block::Sentence(text, tone) => page.paragraph(indent, &one_line(text), style(*tone))?,
            Block::Table(table, Layout::Plain) => page.grid(table, usize::MAX)?,
            Block::Table(table, _) if table.rows.is_empty() => {}
            Block::Table(table, Layout::Section(most)) => page.section(table, *most)?,
            Block::Table(table, Layout::Records) => {
                table.rows.iter().try_for_each(|row| page.record(&table.columns, row))?
            }
        }
    }
    Ok(())
}

fn style(tone: Option<Tone>) -> Style {
    match tone {
        Some(Tone::Good) => AnsiColor::Green.on_default(),
        Some(Tone::Warning) => AnsiColor::Yellow.on_default(),
        Some(Tone::Bad) => AnsiColor::Red.on_default(),
        Some(Tone::Quiet) => DIM,
        None => Style::new(),
    }
}

fn cell_style(cell: &Cell) -> Style {
    style(if let Cell::Status(_, tone) = cell { Some(*tone) } else { None })
}

struct Page<'a> {
    out: &'a mut dyn Write,
    /// The terminal's width; `None` for a pipe.
    screen: Option<usize>,
    has_colour: bool,
}

impl Page<'_> {
    fn paint(&self, text: &str, style: Style) -> String {
        if self.has_colour { format!("{style}{text}{style:#}") } else { text.into() }
    }

    fn paragraph(&mut self, indent: &str, text: &str, style: Style) -> io::Result<()> {
        let options = textwrap::Options::new(self.screen.unwrap_or(usize::MAX));
        let lines = textwrap::wrap(text, options.initial_indent(indent).subsequent_indent(GAP));
        lines.iter().try_for_each(|line| writeln!(self.out, "{}", self.paint(line, style)))
    }

    fn section(&mut self, table: &Table, most: usize) -> io::Result<()> {
        writeln!(self.out, "\n{}", self.paint(&one_line(&table.title), BOLD))?;
        if table.columns.len() == 1 {
            let mut cells = table.rows.iter().take(most).flatten();
            cells.try_for_each(|cell| {
                self.paragraph("- ", &one_line(&numbers::cell(cell)), cell_style(cell))
            })?;
        } else {
            self.grid(table, most)?;
        }
        match table.rows.len().saturating_sub(most) {
            0 => Ok(()),
            more => self.paragraph("", &format!("… and {} more", count(more)), DIM),
        }
    }

    fn grid(&mut self, table: &Table, most: usize) -> io::Result<()> {
        let rows = &table.rows[..table.rows.len().min(most)];
        let column = |index: usize| rows.iter().map(move |row| &row[index]);
        let natural = table.columns.iter().enumerate().map(|(index, name)| {
            column(index)
                .map(|cell| width(&cut(&numbers::cell(cell), WIDEST_CELL)))
                .chain([width(&one_line(name))])
                .max()
                .unwrap_or(0)
        });
        let widths = fit(natural.collect(), self.screen);
        let is_numeric: Vec<_> =
            (0..widths.len()).map(|index| column(index).any(|cell| cell.as_number().is_some())).collect();
        let header: Vec<_> = table.columns.iter().map(Cell::from).collect();
        for (row, row_style) in
            std::iter::once((&header, Some(DIM))).chain(rows.iter().map(|row| (row, None)))
        {
            let cells = itertools::izip!(row, &widths, &is_numeric).map(|(cell, &cells, &is_numeric)| {
                let text = cut(&numbers::cell(cell), cells);
                let (padding, text) = (
                    " ".repeat(cells.saturating_sub(width(&text))),
                    self.paint(&text, row_style.unwrap_or(cell_style(cell))),
                );
                if is_numeric { padding + &text } else { text + &padding }
            });
            let line = itertools::join(cells, GAP);
            writeln!(self.out, "{}", line.trim_end())?;
        }
        match &table.columns[widths.len()..] {
            [] => Ok(()),
            hidden => self.paragraph(
                "",
                &one_line(&format!("No room for {}. --json has everything.", hidden.join(", "))),
                DIM,
            ),
        }
    }

    /// The first two cells are the heading.
    fn record(&mut self, columns: &[String], row: &[Cell]) -> io::Result<()> {
        let heading = row
            .iter()
            .take(2)
            .map(|cell| self.paint(&one_line(&numbers::cell(cell)), cell_style(cell).bold()));
        let heading = itertools::join(heading, GAP);
        writeln!(self.out, "\n{heading}")?;
        let margin = columns.iter().skip(2).map(|name| width(name)).max().unwrap_or(0);
        let room =
            self.screen.unwrap_or(WIDEST_CELL).saturating_sub(margin + 2 * GAP.len()).max(NARROWEST_TEXT);
        for (name, cell) in columns.iter().zip(row).skip(2).filter(|(_, cell)| **cell != Cell::Empty) {
            let text = numbers::cell(cell);
            let start = visible(&text[..text.floor_char_boundary(4 * room * (MOST_LINES + 1))]);
            let mut lines = textwrap::wrap(&start, room);
            if lines.len() > MOST_LINES {
                lines.truncate(MOST_LINES - 1);
                lines.push(self.paint("… --json has all of it", DIM).into());
            }
            for (label, line) in std::iter::once(&**name).chain(std::iter::repeat("")).zip(lines) {
                let line = format!("{GAP}{}{GAP}{line}", self.paint(&format!("{label:margin$}"), DIM));
                writeln!(self.out, "{}", line.trim_end())?;
            }
        }
        Ok(())
    }
}

/// Drops columns from the right until the rest can fit, then narrows the widest.
fn fit(mut widths: Vec<usize>, screen: Option<usize>) -> Vec<usize> {
    let Some(screen) = screen else { return widths };
    let total = |widths: &[usize], cap: usize| {
        widths.iter().map(|&cells| cells.min(cap) + GAP.len()).sum::<usize>().saturating_sub(GAP.len())
    };
    while widths.len() > 1 && total(&widths, NARROWEST_TEXT) > screen {
        widths.pop();
    }
    let cap = (NARROWEST_TEXT..=WIDEST_CELL).rfind(|&cap| total(&widths, cap) <= screen).unwrap_or(screen);
    widths.into_iter().map(|cells| cells.min(cap)).collect()
}
