//! Markdown that fits a GitHub comment, and says what it had to leave out.

use std::fmt::Write as _;

use itertools::Itertools;

use super::{
    Content, Tab, columns,
    content::Line,
    destination::{Out, Written},
    text::{cut, cut_marker, with_code},
};
use crate::{
    Progress, Result,
    model::{Cell, Table, Tone},
    present::{
        Layout,
        diff::{Span, changes_if_alike},
        numbers::{self, count},
        text::{plural, visible},
    },
};

/// GitHub takes 65,536 characters. Counting bytes is safe, and the rest is for a workflow's own lines.
const MOST_BYTES: usize = 64_000;
/// The summary may take this much of it.
const SUMMARY_BYTES: usize = 12_000;
/// Kept back for each table, to say what is not shown of it.
const NOTE_BYTES: usize = 300;
/// The rest are folded, so that the comment does not bury the conversation.
const UNFOLDED_RECORDS: usize = 3;
const LONGEST_SENTENCE: usize = 600;
const LONGEST_CELL: usize = 240;
const LONGEST_OUTPUT: usize = 900;
/// Of an output, only this much is compared.
const LONGEST_COMPARED: usize = 20_000;
/// Of unchanged text in a long output, this much is kept on each side of a change.
const CONTEXT: usize = 80;
/// Invisible, and ends a mention, a reference or an address.
const JOINER: &str = "&#8288;";

pub(super) fn write(out: Out, content: Content, progress: &Progress) -> Written {
    let is_folded = content.is_folded;
    let (lines, figures, tabs) = content.into_sections();
    let (background, lead): (Vec<_>, Vec<_>) =
        lines.into_iter().partition(|line| is_folded && line.tone == Some(Tone::Quiet));
    let (mut page, mut details) = (summary(&lead), summary(&background));
    if let Some(figures) = figures {
        details += &grid_header(&figures);
        details.extend(figures.rows.iter().map(|row| grid_row(row)));
        details.push('\n');
    }
    page += &if is_folded && !details.is_empty() { fold("Details", &details) } else { details };
    // Records are the point of a report, so they come first. They get the room that the sections leave.
    let has_records = tabs.iter().any(|tab| tab.layout == Layout::Records);
    let (records, others): (Vec<_>, Vec<_>) = tabs.into_iter().partition(|tab| tab.layout == Layout::Records);
    let mut room = MOST_BYTES.saturating_sub(page.len() + NOTE_BYTES * (records.len() + others.len()));
    let mut render = |tabs: Vec<Tab>, parts: usize, is_folded: bool| {
        let (mut text, count) = (String::new(), tabs.len());
        for (index, tab) in tabs.into_iter().enumerate() {
            let section = section(tab, room / (parts * (count - index)), is_folded, progress)?;
            room = room.saturating_sub(section.len().saturating_sub(NOTE_BYTES));
            text += &section;
        }
        Result::<_>::Ok(text)
    };
    let others = render(others, if has_records { 3 } else { 1 }, has_records || is_folded)?;
    let records = render(records, 1, is_folded)?;
    Ok(write!(out, "{page}{records}{others}")?)
}

fn summary(lines: &[Line]) -> String {
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        let words = with_code(cut(&line.text, LONGEST_SENTENCE).trim(), escape);
        if text.len() + words.len() > SUMMARY_BYTES {
            writeln!(text, "- Left out for size: {}.", plural(lines.len() - index, "more line")).ok();
            break;
        }
        text += &match line {
            Line { is_heading: true, .. } => format!("## {words}\n\n"),
            Line { tone: Some(Tone::Bad), .. } => format!("- <b>{words}</b>\n"),
            _ => format!("- {words}\n"),
        };
    }
    if text.is_empty() { text } else { text + "\n" }
}

/// At most `room` and [`NOTE_BYTES`] long.
fn section(mut tab: Tab, room: usize, is_folded: bool, progress: &Progress) -> Result<String> {
    let (is_records, sides) = (tab.layout == Layout::Records, columns::sides(&tab.head));
    let mut body = if is_records { String::new() } else { grid_header(&tab.head) };
    let (mut shown, mut is_whole) = (0, body.len() <= room);
    for row in tab.readable_rows(progress) {
        let row = row?;
        let text = if is_records { record(&tab.head.columns, &row, sides) } else { grid_row(&row) };
        is_whole = body.len() + text.len() <= room;
        if !is_whole {
            break;
        }
        if is_records && shown == UNFOLDED_RECORDS {
            body += "<details><summary>More</summary>\n\n";
        }
        body += &text;
        shown += 1;
    }
    if is_records && shown > UNFOLDED_RECORDS {
        body += "</details>\n";
    }
    if !is_whole {
        body.truncate(if shown == 0 { 0 } else { body.len() });
        let rest = match tab.total {
            Some(total) => format!("{} of {}", count(total - shown), plural(total, "row")),
            None => format!("every row after the first {}", count(shown)),
        };
        write!(body, "\n_Left out for size: {rest}. An export to .html or .xlsx has them all._\n").ok();
    }
    let title = escape(&cut(&tab.head.title, 60));
    Ok(if is_folded { fold(&title, &body) } else { format!("### {title}\n\n{body}\n") })
}

fn fold(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n</details>\n\n")
}

fn cell(cell: &Cell) -> String {
    escape(&cut(&numbers::cell(cell), LONGEST_CELL))
}

fn grid_header(table: &Table) -> String {
    let rule = |column| if columns::is_numeric(table, column) { "--:" } else { "---" };
    let names = table.columns.iter().map(Cell::from).collect_vec();
    format!("{}|{}|\n", grid_row(&names), (0..names.len()).map(rule).join("|"))
}

fn grid_row(row: &[Cell]) -> String {
    format!("| {} |\n", row.iter().map(cell).join(" | "))
}

/// The first two cells are the heading.
fn record(columns: &[String], row: &[Cell], sides: Option<[usize; 2]>) -> String {
    let mut text = format!("#### {}\n\n", row.iter().take(2).map(cell).join(" · "));
    for column in columns::listed(row, sides) {
        writeln!(text, "- **{}:** {}", escape(&columns[column]), cell(&row[column])).ok();
    }
    if let Some(sides) = sides {
        let outputs = sides.map(|column| numbers::cell(&row[column]));
        let [before, after] = [0, 1].map(|side| cut(&outputs[side], LONGEST_COMPARED));
        let [was, is] = changes_if_alike(&before, &after);
        let (was, is) = (output(&was, &outputs[0], "del"), output(&is, &outputs[1], "ins"));
        write!(text, "\n| baseline | candidate |\n|---|---|\n| {was} | {is} |\n").ok();
    }
    text + "\n"
}

/// A long output loses the middle of what did not change, so that a late change is still seen.
fn output(spans: &[Span], whole: &str, tag: &str) -> String {
    let is_thinned = whole.chars().nth(LONGEST_OUTPUT).is_some() && spans.iter().any(|span| span.is_changed);
    let (mut text, mut room, mut passed) = (String::new(), LONGEST_OUTPUT, 0);
    for span in spans {
        let letters = span.text.chars().collect_vec();
        if is_thinned && !span.is_changed && letters.len() > 3 * CONTEXT && room > 2 * CONTEXT {
            let [start, end] =
                [&letters[..CONTEXT], &letters[letters.len() - CONTEXT..]].map(String::from_iter);
            let skipped = count(letters.len() - 2 * CONTEXT);
            text += &escape(&format!("{start}… [{skipped} unchanged characters] …{end}"));
            (room, passed) = (room - 2 * CONTEXT, passed + letters.len());
            continue;
        }
        let kept = letters.len().min(room);
        let words = escape(&String::from_iter(&letters[..kept]));
        text += &if span.is_changed && kept > 0 { format!("<{tag}>{words}</{tag}>") } else { words };
        (room, passed) = (room - kept, passed + kept);
        if kept < letters.len() {
            return text + &escape(&cut_marker(whole.chars().count().saturating_sub(passed)));
        }
    }
    text
}

/// One line in which nothing is markup, a link, a mention or a reference.
fn escape(text: &str) -> String {
    let letters = visible(&text.replace("\r\n", "\n")).chars().collect_vec();
    let digits = letters.iter().take_while(|letter| letter.is_ascii_digit()).count();
    let mut escaped = String::with_capacity(text.len());
    for (index, &letter) in letters.iter().enumerate() {
        let (before, next) = (&letters[..index], letters.get(index + 1).copied());
        let is_in_word = before.last().is_some_and(|last| last.is_alphanumeric())
            && next.is_some_and(char::is_alphanumeric);
        let follows = |word: &str| {
            before.len() >= word.len()
                && String::from_iter(&before[index - word.len()..]).eq_ignore_ascii_case(word)
        };
        let starts_a_list = next.is_none_or(|next| next == ' ' || next == '-')
            && ((index == 0 && "-+".contains(letter))
                || (index == digits && index > 0 && ".)".contains(letter)));
        match letter {
            '\n' => escaped += "<br>",
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            // A table is split at its bars before any backslash is read.
            '|' => escaped += "&#124;",
            '_' if is_in_word => escaped.push(letter),
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' | '#' => escaped.extend(['\\', letter]),
            _ if starts_a_list => escaped.extend(['\\', letter]),
            _ => escaped.push(letter),
        }
        let links = match letter {
            '@' | '#' => true,
            ':' => next.is_some_and(|next| next == '/' || next.is_ascii_lowercase()),
            '-' => follows("gh"),
            _ => next == Some('.') && letter.eq_ignore_ascii_case(&'w') && follows("ww"),
        };
        if links {
            escaped += JOINER;
        }
    }
    escaped
}
