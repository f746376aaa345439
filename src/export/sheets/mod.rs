//! Google Sheets. A tab is ours when its id is the one that its title and the export's subject give,
//! so a tab that someone renames, copies or types in becomes theirs.

mod account;
mod client;
mod edits;
mod page;

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::{
    client::{Client, Sheet},
    page::Page,
};
use super::{Content, columns::TabNames};
use crate::{Error, Progress, Result, config::Config, present::numbers::count};

const MOST_CELLS: usize = 10_000_000;
/// Google advises requests of at most 2 MB.
const BATCH_BYTES: usize = 1_900_000;
/// A renamed tab keeps its id, so each title has this many to choose from.
const IDS_FOR_A_TITLE: u64 = 256;
/// Stands in each tab's first cell until all the rows are in.
const UNFINISHED: &str = "This export has not finished. If this line stays, export again.";

pub struct Spreadsheet(Client);

struct Placed<'a> {
    page: Page,
    name: String,
    id: u32,
    /// The tab of the last export that it takes over.
    old: Option<&'a Sheet>,
}

impl Spreadsheet {
    /// Fails unless the spreadsheet can be edited.
    pub fn open(address: &str, config: &Config, progress: &Progress) -> Result<Self> {
        let client = Client::new(id_in(address)?, config)?;
        progress.begin("Checking the spreadsheet", 0);
        // A viewer may read it too, so the check is a write that changes nothing.
        let title = client.describe(progress)?.properties["title"].take();
        let rename =
            json!({ "updateSpreadsheetProperties": { "properties": { "title": title }, "fields": "title" } });
        client.update(vec![rename], progress)?;
        Ok(Self(client))
    }

    /// Gives the number of tabs, and the new titles of those that were kept for their edits. Nothing
    /// is touched until all the rows are at hand and known to fit.
    pub fn write(&self, content: Content, progress: &Progress) -> Result<(usize, Vec<String>)> {
        let subject = content.subject.clone();
        let pages = Page::all_of(content, progress)?;
        let mut sheets = self.0.describe(progress)?.sheets;
        let is_ours =
            |sheet: &Sheet| ids(&subject, &sheet.properties.title).contains(&sheet.properties.sheet_id);
        let kept = edits::set_aside(&self.0, &mut sheets, is_ours, progress)?;
        let (ours, theirs): (Vec<_>, Vec<_>) = sheets.iter().partition(|sheet| is_ours(sheet));
        let cells_of = |sheet: &&Sheet| {
            sheet.properties.grid_properties.row_count * sheet.properties.grid_properties.column_count
        };
        check_size(theirs.iter().map(cells_of).chain(pages.iter().map(Page::cells)).sum())?;

        let placed = place(pages, &subject, &ours, &theirs)?;
        let rename = |(id, title): &(u32, String)| json!({ "updateSheetProperties": { "properties": { "sheetId": id, "title": title }, "fields": "title" } });
        self.0.update(kept.iter().map(rename).chain(preparations(&placed, &ours)).collect(), progress)?;
        let tabs = placed.len();
        self.fill(placed, progress)?;
        Ok((tabs, kept.into_iter().map(|(_, title)| title).collect()))
    }

    /// Fixed ranges, so that a request that is sent twice does no harm. Headers go last.
    fn fill(&self, placed: Vec<Placed>, progress: &Progress) -> Result<()> {
        progress.begin("Sending", placed.iter().map(|tab| tab.page.rows.count as u64).sum());
        let range = |name: &str, row: usize, rows: &str| {
            format!(r#"{{"range":{},"values":[{rows}]}}"#, Value::from(format!("'{name}'!A{row}")))
        };
        let headers = placed.iter().map(|tab| range(&tab.name, 1, &tab.page.first_row)).join(",");
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for Placed { page, name, .. } in placed {
            let (mut start, mut rows) = (2, Vec::new());
            for row in page.rows.lines()? {
                let row = row?;
                if bytes > 0 && bytes + row.len() > BATCH_BYTES {
                    batch.extend((!rows.is_empty()).then(|| range(&name, start, &rows.join(","))));
                    self.0.write_values(&batch.join(","), progress)?;
                    (start, rows, batch, bytes) = (start + rows.len(), Vec::new(), Vec::new(), 0);
                }
                bytes += row.len() + 1;
                rows.push(row);
                progress.advance(1)?;
            }
            batch.extend((!rows.is_empty()).then(|| range(&name, start, &rows.join(","))));
        }
        batch.push(headers);
        self.0.write_values(&batch.join(","), progress)
    }
}

fn id_in(address: &str) -> Result<&str> {
    let path =
        address.strip_prefix("https://").unwrap_or(address).strip_prefix("docs.google.com/spreadsheets/");
    let id = path.and_then(|path| path.split(['/', '?', '#']).skip_while(|part| *part != "d").nth(1));
    // `e` begins the address of a published copy, which cannot be edited.
    let is_id = |id: &&str| {
        id.len() > 1 && id.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    id.filter(is_id).ok_or_else(|| {
        Error::new("that address is not a Google spreadsheet's")
            .hint("Copy it from the browser: it starts with https://docs.google.com/spreadsheets/d/.")
    })
}

fn ids(subject: &str, title: &str) -> impl Iterator<Item = u32> + use<> {
    let key = format!("flipside\0{subject}\0{title}");
    (0..IDS_FOR_A_TITLE).map(move |seed| (xxh3_64_with_seed(key.as_bytes(), seed) >> 33) as u32)
}

fn check_size(cells: usize) -> Result<()> {
    if cells <= MOST_CELLS {
        return Ok(());
    }
    Err(Error::new(format!(
        "the spreadsheet would have more than the {} cells that Google allows",
        count(MOST_CELLS)
    ))
    .hint("Export to .xlsx or .parquet, or to an emptier spreadsheet. Nothing was changed."))
}

fn place<'a>(
    pages: Vec<Page>,
    subject: &str,
    ours: &[&'a Sheet],
    theirs: &[&Sheet],
) -> Result<Vec<Placed<'a>>> {
    let mut names = TabNames::beside(theirs.iter().map(|sheet| &*sheet.properties.title));
    let mut taken: HashSet<u32> = ours.iter().chain(theirs).map(|sheet| sheet.properties.sheet_id).collect();
    let place = |page: Page| {
        let name = names.claim(&page.title, subject);
        let old = ours.iter().copied().find(|sheet| sheet.properties.title == name);
        let id = old
            .map(|sheet| sheet.properties.sheet_id)
            .or_else(|| ids(subject, &name).find(|&id| taken.insert(id)));
        let id = id.ok_or_else(|| {
            Error::new(format!("the spreadsheet has too many renamed copies of the tab {name}"))
                .hint("Delete some of them.")
        })?;
        Ok(Placed { page, name, id, old })
    };
    pages.into_iter().map(place).collect()
}

/// A tab is emptied rather than deleted, so that formulas which point at it go on working.
fn preparations(placed: &[Placed], ours: &[&Sheet]) -> Vec<Value> {
    let mut requests = Vec::new();
    for Placed { page, name, id, old } in placed {
        let properties = json!({ "sheetId": id, "title": name, "gridProperties": page.grid() });
        if let Some(old) = old {
            let delete_rule = json!({ "deleteConditionalFormatRule": { "sheetId": id, "index": 0 } });
            requests.extend(std::iter::repeat_n(delete_rule, old.conditional_formats.len()));
            requests.extend([
                json!({ "clearBasicFilter": { "sheetId": id } }),
                json!({ "updateCells": { "range": { "sheetId": id }, "fields": "userEnteredValue,userEnteredFormat" } }),
                json!({ "updateSheetProperties": {
                    "properties": properties,
                    "fields": "gridProperties.rowCount,gridProperties.columnCount,gridProperties.frozenRowCount",
                } }),
            ]);
        } else {
            requests.push(json!({ "addSheet": { "properties": properties } }));
        }
        requests.push(json!({ "updateCells": {
            "start": { "sheetId": id, "rowIndex": 0, "columnIndex": 0 },
            "rows": [{ "values": [{ "userEnteredValue": { "stringValue": UNFINISHED } }] }],
            "fields": "userEnteredValue",
        } }));
        requests.extend(page.formatting(*id));
        requests.extend(page.tally.record(*id, *old));
    }
    // After the others, since a spreadsheet may never be without a tab.
    let stale = ours
        .iter()
        .map(|sheet| sheet.properties.sheet_id)
        .filter(|&id| placed.iter().all(|tab| tab.id != id));
    requests.extend(stale.map(|id| json!({ "deleteSheet": { "sheetId": id } })));
    requests
}
