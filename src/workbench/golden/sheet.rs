//! Rows that may have left the golden set as an export. Only the cells that someone changed count, so
//! whatever a sheet cannot hold survives the trip.

use foldhash::HashMap;

use super::{
    cells::{as_shown, cell, shows, typed_like},
    identity,
    offer::{Offer, start_of_cut},
    read::{case_of, cell_value, nested_metadata, read_field},
};
use crate::{
    Error, Result,
    analysis::golden::{
        fields::{CaseField, Metadata},
        merge::Cases,
    },
    import::{Raw, Records, Row, case_id_apart, fingerprint},
    model::{GoldenCase, Name, NameMap, Payload},
};

/// What the list of cases on screen adds to their fields.
pub const DERIVED_COLUMNS: [&str; 2] = ["passes", "note"];

/// Names the version that a row was exported from, so that an old sheet undoes no later edit.
pub const ORIGIN_COLUMN: &str = "exported_from";
/// Goes before the version's id, which a spreadsheet could otherwise take for a number.
pub const ORIGIN_PREFIX: &str = "version ";

/// The set that rows come back to.
pub(super) struct Known {
    cases: Cases,
    /// `None` where several cases ask the same.
    only_with_content: NameMap<Option<Name>>,
    by_shown_id: HashMap<String, Name>,
}

impl Known {
    pub(super) fn of(cases: Cases) -> Self {
        let by_shown_id = cases.keys().map(|&id| (as_shown(&id), id)).collect();
        let mut only_with_content = NameMap::default();
        for case in cases.values() {
            let Some(key) = identity::content_key(case) else { continue };
            only_with_content.entry(key).and_modify(|only| *only = None).or_insert(Some(case.case_id));
        }
        Self { only_with_content, by_shown_id, cases }
    }

    pub(super) fn case(&self, id: Name) -> Option<&GoldenCase> {
        self.cases.get(&id)
    }

    fn case_in(&self, row: &Row) -> Result<Option<&GoldenCase>> {
        let id = match row.name("case_id")? {
            Some(id) if self.cases.contains_key(&id) => Some(id),
            Some(id) => {
                let spellings = [Some(id.as_str()), id.strip_prefix('\'')].into_iter().flatten();
                let mut alike = spellings.filter_map(|spelling| self.by_shown_id.get(&as_shown(spelling)));
                alike.find(|known| shows(&id, known)).copied()
            }
            None => {
                let [input, context] = ["input", "context"].map(|field| cell_value(row.raw(field)));
                let asked = GoldenCase { input, context, ..GoldenCase::default() };
                let Some(content) = identity::content_id(&asked) else { return Ok(None) };
                // Cases that differ only in their expected value have that in their ids.
                let apart = case_id_apart(content, fingerprint(row.raw("expected")));
                let twin = identity::content_key(&asked).and_then(|key| self.only_with_content.get(&key));
                Some(apart).filter(|id| self.cases.contains_key(id)).or(twin.copied().flatten())
            }
        };
        Ok(id.and_then(|id| self.cases.get(&id)))
    }
}

/// What kind of file rows come from.
pub(super) struct Shape {
    /// It is no JSON, so its cells may have lost their types.
    is_table: bool,
    is_sheet: bool,
    /// It has a column for every field, as exports do.
    is_export: bool,
    has_derived: bool,
    skips_empty: bool,
    fields: Vec<CaseField>,
    /// The columns that are metadata.
    others: Vec<String>,
}

impl Shape {
    pub fn of(records: &Records, skips_empty: bool) -> Self {
        let fields: Vec<_> = CaseField::all().filter(|field| records.has(field.name())).collect();
        let is_sheet = matches!(records.format(), "csv" | "tsv" | "xlsx");
        let mut others = records.columns().to_vec();
        others.retain(|column| records.field_of(column).is_none());
        let [has_passes, has_note] = DERIVED_COLUMNS.map(|name| others.iter().any(|other| other == name));
        let has_derived = has_passes && (has_note || records.has("metadata"));
        let is_export = fields.len() == CaseField::all().count();
        let has_derived = has_derived && (is_sheet || is_export);
        others.retain(|column| !has_derived || !DERIVED_COLUMNS.contains(&&**column));
        let is_table = !records.format().starts_with("json");
        Self { is_table, is_sheet, is_export, has_derived, skips_empty, fields, others }
    }

    pub fn may_be_part(&self) -> bool {
        self.is_sheet || self.is_export
    }

    pub fn offer(&self, row: &Row, known: Option<&Known>) -> Result<Offer> {
        let known = known.filter(|_| self.may_be_part()).map(|known| known.case_in(row)).transpose()?;
        if let Some(known) = known.flatten() {
            return self.changes(row, known);
        }
        let mut case = case_of(row)?;
        if self.has_derived {
            case.metadata = self.metadata(row, &GoldenCase::default())?;
        }
        let is_stated = |field: &CaseField| {
            !self.skips_empty || *field == CaseField::Metadata || !row.raw(field.name()).is_blank()
        };
        Ok(Offer { case, stated: CaseField::all().filter(is_stated).collect() })
    }

    fn changes(&self, row: &Row, known: &GoldenCase) -> Result<Offer> {
        let mut case = known.clone();
        for &field in self.fields.iter().filter(|&&field| field != CaseField::Metadata) {
            let raw = row.raw(field.name());
            let says_nothing = self.skips_empty && raw.is_blank();
            if !says_nothing && !self.is_untouched(raw, cell(field, known).as_ref()) {
                read_field(row, field, &mut case)?;
            }
        }
        if self.is_table {
            case.input = typed_like(known.input.as_ref(), case.input);
            case.expected = typed_like(known.expected.as_ref(), case.expected);
            case.context = typed_like(known.context.as_ref(), case.context);
        }
        case.metadata = self.metadata(row, known)?;
        let stated = CaseField::all().filter(|field| field.differs(known, &case)).collect();
        Ok(Offer { case, stated })
    }

    fn is_untouched(&self, raw: Raw, known: Option<&Payload>) -> bool {
        if self.is_table {
            return shows(&raw.text().unwrap_or_default(), known.map_or("", Payload::as_str));
        }
        // An export in JSON respells numbers.
        raw.payload().as_ref().map(Payload::to_value) == known.map(Payload::to_value)
    }

    /// The `metadata` column stands for all of it, and each other column for its own key.
    fn metadata(&self, row: &Row, known: &GoldenCase) -> Result<Option<Payload>> {
        let was = Metadata::of(known.metadata.as_ref());
        let mut metadata = was.clone();
        let raw = row.raw("metadata");
        if self.fields.contains(&CaseField::Metadata) && !self.is_untouched(raw, known.metadata.as_ref()) {
            if raw.text().is_some_and(|text| start_of_cut(&text).is_some()) {
                let cut = Error::new("this was cut short by an export").hint("Edit that case as JSON.");
                return Err(row.blame("metadata", cut));
            }
            metadata = nested_metadata(row);
        }
        let of_columns = Metadata::of(row.metadata().as_ref());
        for key in &self.others {
            let [read, known] = [&of_columns, &was].map(|side| side.0.get(key));
            let known = known.and_then(|json| Raw::json(json).payload());
            if !self.is_untouched(read.map_or(Raw::Absent, |json| Raw::json(json)), known.as_ref()) {
                metadata.set(key, read);
            }
        }
        Ok(if metadata == was { known.metadata.clone() } else { metadata.payload() })
    }
}
