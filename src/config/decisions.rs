//! The file of decisions. People read and edit it, so a change leaves the rest as it was typed.

use std::{fs, path::Path};

use serde::Serialize;
use serde_json::Value;
use toml_edit::{ArrayOfTables, DocumentMut, Item};

use super::error_in_toml;
use crate::{
    Error, Result,
    error::OrCannot,
    model::{Decisions, Name},
    store::disk::WholeFile,
};

pub const ACCEPT: &str = "accept";
pub const QUARANTINE: &str = "quarantine";
const HEADER: &str = "# Changes that were accepted, and cases in quarantine. `flipside accept` and `flipside quarantine`\n\
                      # write this file. Commit it with the change that it explains.\n\n";

/// None, where there is no file.
pub fn read(path: &Path) -> Result<Decisions> {
    let text = text_of(path)?;
    let mut table: toml::Table = toml::from_str(&text).map_err(|cause| error_in_toml(path, &text, &cause))?;
    // Someone who edits a date may well leave out the quotes.
    let entries = table.iter_mut().filter_map(|(_, list)| list.as_array_mut()).flatten();
    for (_, value) in entries.filter_map(toml::Value::as_table_mut).flatten() {
        if let Some(date) = value.as_datetime() {
            *value = date.to_string().into();
        }
    }
    let decisions: Decisions = table.try_into().map_err(|cause: toml::de::Error| {
        Error::new(cause.to_string().trim().replace('\n', " "))
            .at(path.display())
            .hint("Correct that entry, or remove it.")
    })?;
    for acceptance in &decisions.acceptances {
        if let Some((id, _)) =
            acceptance.cases.iter().find(|(_, values)| values.of == 0 || values.passed > values.of)
        {
            return Err(Error::new(format!("`{id}` cannot have passed that many attempts"))
                .at(format!("{}, acceptance {}", path.display(), acceptance.id))
                .hint("Correct that entry, or remove it."));
        }
    }
    Ok(decisions)
}

fn text_of(path: &Path) -> Result<String> {
    if path.exists() { fs::read_to_string(path).or_cannot("read", path) } else { Ok(String::new()) }
}

/// The file, open for a change. Entries have the places that they have in [`Decisions`].
pub struct Editor<'a> {
    path: &'a Path,
    document: DocumentMut,
}

impl<'a> Editor<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let text = text_of(path)?;
        // A comment belongs to the entry below it, and this one must outlive the first entry.
        let document = text.strip_prefix(HEADER).unwrap_or(&text).parse();
        Ok(Self { path, document: document.map_err(|cause| cannot_edit(path, cause))? })
    }

    pub fn push(&mut self, kind: &str, entry: &impl Serialize) -> Result<()> {
        let fields = serde_json::to_value(entry).map_err(|cause| cannot_edit(self.path, cause))?;
        let mut table = in_toml(&fields).as_inline_table().cloned().unwrap_or_default().into_table();
        // A line for each case.
        if let Some(cases) = table.get_mut("cases")
            && let Some(inline) = cases.as_inline_table().cloned()
        {
            *cases = Item::Table(inline.into_table());
        }
        if let Some(day) = table.get("until").and_then(|until| until.as_str()?.strip_suffix("T00:00:00Z")) {
            table["until"] = toml_edit::value(day);
        }
        self.entries(kind)?.push(table);
        Ok(())
    }

    pub fn remove(&mut self, kind: &str, place: usize) -> Result<()> {
        self.entries(kind)?.remove(place);
        Ok(())
    }

    /// Takes cases out of an entry's lists, and out of its table of cases.
    pub fn remove_cases(&mut self, kind: &str, place: usize, case_ids: &[Name]) -> Result<()> {
        let is_kept = |id: &str| case_ids.iter().all(|removed| removed != id);
        let Some(entry) = self.entries(kind)?.get_mut(place) else { return Ok(()) };
        for (_, item) in entry.iter_mut() {
            if let Some(list) = item.as_array_mut() {
                list.retain(|id| id.as_str().is_none_or(is_kept));
                list.fmt();
            } else if let Some(cases) = item.as_table_like_mut() {
                case_ids.iter().for_each(|id| drop(cases.remove(id)));
            }
        }
        Ok(())
    }

    fn entries(&mut self, kind: &str) -> Result<&mut ArrayOfTables> {
        let entries = self.document.entry(kind).or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        entries
            .as_array_of_tables_mut()
            .ok_or_else(|| cannot_edit(self.path, format!("`{kind}` is not written as [[{kind}]]")))
    }

    /// A file with nothing left in it is removed.
    pub fn save(self) -> Result<()> {
        let (text, path) = (self.document.to_string(), self.path);
        if text.trim().is_empty() {
            return fs::remove_file(path).or_cannot("remove", path);
        }
        let text = format!("{HEADER}{}", text.trim_start());
        WholeFile::replace(path.canonicalize().unwrap_or(path.into()), text).or_cannot("write", path)
    }
}

fn in_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, in_toml(value))).collect(),
        Value::Array(items) => items.iter().map(in_toml).collect(),
        Value::Number(count) => count.as_i64().unwrap_or_default().into(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn cannot_edit(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot change {}: {cause}", path.display())).hint("Edit it by hand.")
}
