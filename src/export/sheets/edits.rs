//! Tells a tab that someone has typed in from one that is as its export left it.

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    UNFINISHED,
    client::{Client, Sheet},
};
use crate::{Progress, Result, export::columns::TabNames};

/// Of the note that Google keeps with a tab, out of sight.
const KEY: &str = "flipside_cells";

/// Stands for a tab's cells in any order, since sorting them is no edit. It rests on letters and
/// digits alone, which Google gives back as they were sent.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tally(u64);

impl Tally {
    pub fn add(&mut self, cell: &Value) {
        let letters: String = match cell {
            Value::String(text) if text.is_empty() => return,
            Value::String(text) => text.chars().filter(|letter| letter.is_alphanumeric()).collect(),
            _ => cell.as_f64().map_or_else(|| cell.to_string(), |number| format!("{:.8e}", number + 0.0)),
        };
        self.0 = self.0.wrapping_add(xxh3_64(letters.as_bytes()));
    }

    /// The requests that leave it with a tab, in place of the last export's.
    pub fn record(self, id: u32, old: Option<&Sheet>) -> Vec<Value> {
        let lookup = json!({ "metadataKey": KEY, "metadataLocation": { "sheetId": id } });
        let delete =
            json!({ "deleteDeveloperMetadata": { "dataFilter": { "developerMetadataLookup": lookup } } });
        let create = json!({ "createDeveloperMetadata": { "developerMetadata": {
            "metadataKey": KEY, "metadataValue": self.0.to_string(),
            "location": { "sheetId": id }, "visibility": "DOCUMENT",
        } } });
        old.and_then(Self::recorded).map(|_| delete).into_iter().chain([create]).collect()
    }

    fn recorded(sheet: &Sheet) -> Option<Self> {
        let note = sheet.developer_metadata.iter().find(|note| note["metadataKey"] == KEY)?;
        note["metadataValue"].as_str()?.parse().ok().map(Self)
    }
}

/// Gives each of our tabs that was typed in another title, which makes it theirs. The result is the
/// id and the new title of each.
pub fn set_aside(
    client: &Client,
    sheets: &mut [Sheet],
    is_ours: impl Fn(&Sheet) -> bool,
    progress: &Progress,
) -> Result<Vec<(u32, String)>> {
    let mut names = TabNames::beside(sheets.iter().map(|sheet| &*sheet.properties.title));
    let mut renamed = Vec::new();
    for sheet in sheets.iter_mut().filter(|sheet| is_ours(sheet)) {
        let Some(recorded) = Tally::recorded(sheet) else { continue };
        let rows = client.read_values(&sheet.properties.title, progress)?;
        let mut tally = Tally::default();
        rows.iter().flatten().for_each(|cell| tally.add(cell));
        let is_unfinished = rows.iter().flatten().next().is_some_and(|first| first == UNFINISHED);
        if tally != recorded && !is_unfinished {
            sheet.properties.title = names.claim(&sheet.properties.title, "edited");
            renamed.push((sheet.properties.sheet_id, sheet.properties.title.clone()));
        }
    }
    Ok(renamed)
}
