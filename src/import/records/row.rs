//! One record, whose fields are decoded only when asked for.

use std::borrow::Cow;

use super::{Binding, Field, Locator};
use crate::{
    Error, Result,
    import::value::{JsonObject, Raw, quoted, squashed},
    model::{Name, Payload, Time, Verdict},
};

/// Picks a declared field: its name, or its position in the declaration, which is quicker.
pub trait FieldKey: Copy {
    fn index(self, fields: &[Field]) -> usize;
}

impl FieldKey for usize {
    fn index(self, _: &[Field]) -> usize {
        self
    }
}

impl FieldKey for &str {
    fn index(self, fields: &[Field]) -> usize {
        let index = fields.iter().position(|field| field.name == self);
        index.unwrap_or_else(|| panic!("the field {self} was never declared"))
    }
}

/// Each getter gives `None` for a missing key, a null or an empty cell.
pub struct Row<'a> {
    pub(super) binding: &'a Binding,
    pub(super) number: usize,
    /// One for each column, and one for each field.
    pub(super) cells: Vec<Raw<'a>>,
    pub(super) values: Vec<Raw<'a>>,
    /// Keys that the first rows did not have, and that are no field.
    pub(super) late: Vec<(Cow<'a, str>, Raw<'a>)>,
}

impl<'a> Row<'a> {
    /// The line, row or item that an error would name.
    pub fn position(&self) -> usize {
        self.number
    }

    /// The bytes of its values.
    pub fn size(&self) -> usize {
        let values = self.cells.iter().chain(self.late.iter().map(|(_, value)| value));
        values.map(|value| if let Raw::Json(text) | Raw::Text(text) = value { text.len() } else { 0 }).sum()
    }

    /// The value as it lies in the file, which costs nothing.
    pub fn raw(&self, field: impl FieldKey) -> Raw<'a> {
        self.values[field.index(&self.binding.fields)]
    }

    /// The exact text of a string, or the JSON of anything else.
    pub fn text(&self, field: impl FieldKey) -> Option<Cow<'a, str>> {
        self.raw(field).text()
    }

    /// Trimmed and never empty, for an id or a name. `007` stays `007`.
    pub fn word(&self, field: impl FieldKey) -> Option<Cow<'a, str>> {
        self.raw(field).word()
    }

    /// [`Row::word`] as a `String`, in the form that [`Row::required`] takes.
    pub fn id(&self, field: impl FieldKey) -> Result<Option<String>> {
        Ok(self.word(field).map(Cow::into_owned))
    }

    /// [`Row::word`], interned for the life of the process: for criteria and apps, not for trace ids.
    pub fn name(&self, field: impl FieldKey) -> Result<Option<Name>> {
        self.read(field, Raw::name)
    }

    pub fn payload(&self, field: impl FieldKey) -> Option<Payload> {
        self.raw(field).payload()
    }

    /// The list or object in a field, also when a cell holds it as JSON or as Python prints it.
    pub fn structure(&self, field: impl FieldKey) -> Option<Payload> {
        Raw::Json(&self.raw(field).structure()?).payload()
    }

    pub fn verdict(&self, field: impl FieldKey) -> Result<Option<Verdict>> {
        self.read(field, |value| value.verdict(self.binding.dialect))
    }

    pub fn boolean(&self, field: impl FieldKey) -> Result<Option<bool>> {
        self.read(field, Raw::boolean)
    }

    /// Always finite.
    pub fn number(&self, field: impl FieldKey) -> Result<Option<f64>> {
        self.read(field, |value| value.number(self.binding.dialect))
    }

    pub fn count(&self, field: impl FieldKey) -> Result<Option<u32>> {
        self.read(field, |value| value.count(self.binding.dialect))
    }

    pub fn time(&self, field: impl FieldKey) -> Result<Option<Time>> {
        self.read(field, |value| value.time(self.binding.dialect))
    }

    /// Each once, from a list or from one cell.
    pub fn tags(&self, field: impl FieldKey) -> Result<Vec<Name>> {
        Ok(self.read(field, |value| value.tags().map(Some))?.unwrap_or_default())
    }

    /// One of a few words, in any case and with any separator: `Thumbs down` is `thumbs_down`.
    pub fn choice<T: Copy>(&self, field: impl FieldKey, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.read(field, |value| {
            let Some(word) = value.word() else { return Ok(None) };
            let exact = choices.iter().find(|(name, _)| *name == word);
            let chosen = exact.or_else(|| choices.iter().find(|(name, _)| squashed(name) == squashed(&word)));
            chosen.map(|&(_, choice)| Some(choice)).ok_or_else(|| {
                let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
                Error::new(format!("{} is not a known value", quoted(value)))
                    .hint(format!("Write one of {} there.", names.join(", ")))
            })
        })
    }

    /// Turns a getter's `None` into an error: `row.required("at", Row::time)?`.
    pub fn required<K: FieldKey, T>(
        &self,
        field: K,
        get: impl FnOnce(&Self, K) -> Result<Option<T>>,
    ) -> Result<T> {
        get(self, field)?.ok_or_else(|| self.empty(field))
    }

    /// A JSON object of the columns that are no field.
    pub fn metadata(&self) -> Option<Payload> {
        self.metadata_of(self.binding.others(), self.late().cloned())
    }

    /// Puts the field's column in front of an error about its value.
    pub fn blame(&self, field: impl FieldKey, error: Error) -> Error {
        let name = self.binding.fields[field.index(&self.binding.fields)].name;
        let column = self.binding.locator(field).map_or_else(|| name.into(), |at| self.binding.spell(at));
        error.at(format_args!("column {column}"))
    }

    fn read<T>(
        &self,
        field: impl FieldKey,
        parse: impl FnOnce(Raw<'a>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        match self.raw(field) {
            Raw::Absent => Ok(None),
            value => parse(value).map_err(|error| self.blame(field, error)),
        }
    }

    pub(super) fn empty(&self, field: impl FieldKey) -> Error {
        let name = self.binding.fields[field.index(&self.binding.fields)].name;
        Error::new(format!("this record has no {name}")).hint("Fill it in, or remove the record.")
    }

    pub(in crate::import) fn cell(&self, at: &Locator) -> Raw<'a> {
        self.cells[at.column].at(&at.path)
    }

    pub(in crate::import) fn late(&self) -> impl Iterator<Item = &(Cow<'a, str>, Raw<'a>)> {
        self.late.iter()
    }

    /// The members of a column named `metadata` stand beside the other columns.
    pub(in crate::import) fn metadata_of(
        &self,
        columns: impl Iterator<Item = usize>,
        late: impl Iterator<Item = (Cow<'a, str>, Raw<'a>)>,
    ) -> Option<Payload> {
        let mut object = JsonObject::default();
        let cells = columns.map(|column| (self.binding.names[column].as_str().into(), self.cells[column]));
        for (key, value) in cells.chain(late) {
            if key == "metadata" && value.members().next().is_some() {
                value.members().for_each(|(key, value)| object.push(&key, value));
            } else {
                object.push(&key, value);
            }
        }
        object.finish()
    }
}
