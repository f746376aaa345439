//! One page that needs nothing else: no script, and nothing to fetch.

use std::io;

use itertools::Itertools;

use super::{
    Content, Tab, columns,
    destination::{Out, Written},
    text::{cut, markup, with_code},
};
use crate::{
    Progress,
    model::{Cell, Table, Tone},
    present::{
        Layout,
        diff::{Span, changes_if_alike},
        numbers::{self, count},
    },
};

const STYLE: &str = include_str!("page.css");
const LONGEST_TEXT: usize = 50_000;
/// A cell with more bytes than this wraps.
const LONGEST_LINE: usize = 48;
/// A longer table starts folded, so that the browser need not lay it out to show the page.
const MOST_UNFOLDED_ROWS: usize = 2000;

pub(super) fn write(out: Out, content: Content, progress: &Progress) -> Written {
    let title =
        content.lines.first().filter(|line| line.is_heading).map_or(&content.subject, |line| &line.text);
    writeln!(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
    writeln!(
        out,
        r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#
    )?;
    writeln!(out, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
    writeln!(out, "<title>{}</title>\n<style>\n{STYLE}</style>\n<body>", markup(title))?;

    let (lines, figures, tabs) = content.into_sections();
    for line in lines {
        let (tag, class) = (if line.is_heading { "h1" } else { "p" }, line.tone.map_or("", class));
        writeln!(out, r#"<{tag} class="{class}">{}</{tag}>"#, with_code(&line.text, markup))?;
    }
    if let Some(figures) = figures {
        grid(out, &header(&figures), figures.rows.into_iter().map(Ok))?;
    }
    if tabs.len() > 1 {
        let link = |(index, tab): (usize, &Tab)| format!(r##"<a href="#t{index}">{}</a>"##, name(tab));
        writeln!(out, "<nav>{}</nav>", tabs.iter().enumerate().map(link).join(""))?;
    }
    let is_alone = tabs.len() == 1;
    for (index, mut tab) in tabs.into_iter().enumerate() {
        let is_open = is_alone
            || tab.layout == Layout::Records
            || tab.total.is_some_and(|rows| rows <= MOST_UNFOLDED_ROWS);
        let open = if is_open { " open" } else { "" };
        writeln!(out, r#"<details id="t{index}"{open}><summary><h2>{}</h2></summary>"#, name(&tab))?;
        if tab.layout == Layout::Records {
            let sides = columns::sides(&tab.head);
            for row in tab.readable_rows(progress) {
                record(out, &tab.head.columns, &row?, sides)?;
            }
        } else {
            grid(out, &header(&tab.head), tab.readable_rows(progress))?;
        }
        writeln!(out, "</details>")?;
    }
    Ok(writeln!(out, "</body>\n</html>")?)
}

fn name(tab: &Tab) -> String {
    let rows = tab.total.map(|rows| format!(" <small>{}</small>", count(rows)));
    markup(&tab.head.title) + &rows.unwrap_or_default()
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
        Tone::Quiet => "quiet",
    }
}

fn shown(cell: &Cell) -> String {
    match *cell {
        Cell::Status(word, tone) => {
            format!(r#"<span class="status {}">{}</span>"#, class(tone), markup(word))
        }
        _ => markup(&cut(&numbers::cell(cell), LONGEST_TEXT)),
    }
}

fn header(table: &Table) -> String {
    let cell = |(column, name): (usize, &String)| {
        let class = if columns::is_numeric(table, column) { r#" class="number""# } else { "" };
        format!("<th{class}>{}</th>", markup(name))
    };
    table.columns.iter().enumerate().map(cell).join("")
}

fn grid(out: Out, header: &str, rows: impl Iterator<Item = crate::Result<Vec<Cell>>>) -> Written {
    writeln!(out, r#"<div class="grid"><table><thead><tr>{header}</tr></thead><tbody>"#)?;
    for row in rows {
        write!(out, "<tr>")?;
        for cell in &row? {
            match cell {
                Cell::Text(text) | Cell::Json(text) if text.len() > LONGEST_LINE || text.contains('\n') => {
                    write!(out, "<td><div>{}</div></td>", shown(cell))
                }
                _ if cell.as_number().is_some() => write!(out, r#"<td class="number">{}</td>"#, shown(cell)),
                _ => write!(out, "<td>{}</td>", shown(cell)),
            }?;
        }
        writeln!(out, "</tr>")?;
    }
    Ok(writeln!(out, "</tbody></table></div>")?)
}

/// The first two cells are the heading.
fn record(out: Out, columns: &[String], row: &[Cell], sides: Option<[usize; 2]>) -> io::Result<()> {
    write!(out, "<article><h3>{}</h3><dl>", row.iter().take(2).map(shown).join(" "))?;
    for column in columns::listed(row, sides) {
        write!(out, "<dt>{}</dt><dd>{}</dd>", markup(&columns[column]), shown(&row[column]))?;
    }
    write!(out, "</dl>")?;
    if let Some(sides) = sides {
        let outputs = sides.map(|column| numbers::cell(&row[column]));
        let [before, after] = [0, 1].map(|side| cut(&outputs[side], LONGEST_TEXT));
        write!(out, r#"<div class="sides">"#)?;
        for (spans, column, tag) in itertools::izip!(changes_if_alike(&before, &after), sides, ["del", "ins"])
        {
            let marked = |span: &Span| {
                if span.is_changed {
                    format!("<{tag}>{}</{tag}>", markup(span.text))
                } else {
                    markup(span.text)
                }
            };
            let (name, text) = (markup(&columns[column]), spans.iter().map(marked).join(""));
            write!(out, "<section><h4>{name}</h4><div>{text}</div></section>")?;
        }
        write!(out, "</div>")?;
    }
    writeln!(out, "</article>")
}
