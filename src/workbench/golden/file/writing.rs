//! Writes cases back to their file. Only the values that changed are touched, new cases go at the end,
//! and nothing is saved unless it reads back as it should.

use itertools::Itertools;

use super::{
    CasesFile, Rewrite, delimited, json,
    pieces::{Pieces, Syntax},
    spelling::Spelling,
};
use crate::{
    Error, Result,
    analysis::golden::fields::{CaseField, Metadata},
    import::{Raw, Records},
    model::{GoldenCase, NameMap, NameSet, Payload, Time},
    workbench::golden::{cells::reads_as, identity::content_id},
};

struct Writer {
    /// Knows which column is which field.
    records: Records,
    syntax: Box<dyn Syntax>,
    spelling: Spelling,
    is_sheet: bool,
}

impl CasesFile {
    /// `wanted` are in order.
    pub fn rewritten(&self, wanted: &[GoldenCase]) -> Result<Rewrite> {
        let done =
            |cases, after| Rewrite { cases, path: self.path.clone(), before: self.bytes.clone(), after };
        if wanted == self.cases {
            return Ok(done(self.cases.clone(), self.bytes.clone()));
        }
        // An id that comes from a case's content is written down once an edit would change it.
        let mut named = NameSet::default();
        loop {
            let next = self.holding(self.text_with(wanted, &named)?.into_bytes());
            let next =
                next.map_err(|error| self.refusal(&format!("it would not read back ({})", error.message)))?;
            let read: NameMap<&GoldenCase> = next.cases.iter().map(|case| (case.case_id, case)).collect();
            let lost = wanted.iter().map(|case| case.case_id).filter(|id| !read.contains_key(id));
            let known = named.len();
            named.extend(lost);
            if named.len() > known {
                continue;
            }
            let is_wrong =
                |case: &&GoldenCase| read.get(&case.case_id).is_none_or(|it| !reads_back(case, it));
            return match wanted.iter().find(is_wrong) {
                Some(case) => Err(self.refusal(&format!("`{}` would not read back the same", case.case_id))),
                None if read.len() > wanted.len() => Err(self.refusal("it would hold other cases")),
                None => Ok(done(next.cases, next.bytes)),
            };
        }
    }

    fn refusal(&self, reason: &str) -> Error {
        Error::new(format!("cannot write this change to {}: {reason}", self.name)).hint(
            "Edit the file yourself. Or write the set as JSON with `flipside golden list --to FILE.json`, \
             and point `cases` at that. Nothing was changed.",
        )
    }

    fn text_with(&self, wanted: &[GoldenCase], named: &NameSet) -> Result<String> {
        let (mut writer, mut pieces) = self.open_for_writing()?;
        let [known, next] = [&self.cases[..], wanted]
            .map(|cases| cases.iter().map(|it| (it.case_id, it)).collect::<NameMap<_>>());
        let headers = pieces.records.len() - self.rows.len();
        for (row, (_, record)) in self.rows.iter().zip(&mut pieces.records[headers..]) {
            let (Some(id), Some(text)) = (row.case_id, record.as_mut()) else { continue };
            let Some(&case) = next.get(&id) else {
                *record = None;
                continue;
            };
            let has_new_content = known[&id] != case && content_id(case) != Some(id);
            if !row.states_id && (named.contains(&id) || has_new_content) {
                writer.set(text, "case_id", Some(Payload::Text(id.to_string())));
            }
            writer.change(text, known[&id], case);
        }
        for case in wanted.iter().filter(|case| !known.contains_key(&case.case_id)) {
            let needs_id = named.contains(&case.case_id) || content_id(case) != Some(case.case_id);
            pieces.push(writer.new_record(case, &self.app, needs_id));
        }
        writer.syntax.finish(&mut pieces);
        Ok(pieces.text())
    }

    fn open_for_writing(&self) -> Result<(Writer, Pieces)> {
        let cannot = || self.refusal("Flipside writes only JSONL, JSON, CSV and TSV, as plain UTF-8 text");
        let is_blank = self.bytes.trim_ascii().is_empty();
        let text = match self.path.extension().and_then(|end| end.to_str()).map(str::to_lowercase).as_deref()
        {
            _ if !is_blank => str::from_utf8(&self.bytes).map_err(|_| cannot())?,
            Some("csv") => "case_id,input,expected\n",
            Some("tsv") => "case_id\tinput\texpected\n",
            Some("json") => "[]\n",
            Some("jsonl" | "ndjson") => "",
            _ => return Err(cannot()),
        };
        let records = self.records(if text.is_empty() { b"[]" } else { text.as_bytes() })?;
        let lines = self.rows.iter().map(|row| row.position).collect_vec();
        let is_sheet = matches!(records.format(), "csv" | "tsv");
        let cut: Option<(Pieces, Box<dyn Syntax>)> = match records.format() {
            "jsonl" | "json" => {
                json::cut(text, records.columns()).map(|(pieces, it)| (pieces, Box::new(it) as _))
            }
            _ if is_sheet => delimited::cut(text, records.columns(), &lines)
                .map(|(pieces, it)| (pieces, Box::new(it) as _)),
            _ => return Err(cannot()),
        };
        let headers = usize::from(is_sheet);
        let (pieces, syntax) = cut
            .filter(|(pieces, _)| pieces.records.len() == headers + lines.len())
            .ok_or_else(|| self.refusal("its records are laid out in an unusual way"))?;
        let mut spelling = Spelling::new(is_sheet);
        for record in pieces.records[headers..].iter().flat_map(|(_, record)| record) {
            for (key, value) in syntax.members(record) {
                if let Some((field, value)) = records.field_of(&key).and_then(CaseField::named).zip(value) {
                    spelling.learn(field, value);
                }
            }
        }
        Ok((Writer { records, syntax, spelling, is_sheet }, pieces))
    }
}

impl Writer {
    /// The key that a field has in this record or else in the file, and the value that is there.
    fn place(&self, record: &str, field: &str) -> (String, Option<Payload>) {
        let is_it = |key: &String| self.records.field_of(key) == Some(field);
        let own = self.syntax.members(record).into_iter().filter(|(key, _)| is_it(key));
        let usual = || self.records.columns().iter().find(|key| is_it(key)).cloned();
        own.max_by_key(|(_, value)| value.is_some())
            .unwrap_or_else(|| (usual().unwrap_or(field.into()), None))
    }

    fn set(&mut self, record: &mut String, field: &str, value: Option<Payload>) {
        let (key, _) = self.place(record, field);
        self.syntax.set(record, &key, value.as_ref());
    }

    fn write(&mut self, record: &mut String, field: CaseField, case: &GoldenCase) {
        let (key, own) = self.place(record, field.name());
        self.syntax.set(record, &key, self.spelling.of(field, case, own.as_ref()).as_ref());
    }

    fn change(&mut self, record: &mut String, before: &GoldenCase, after: &GoldenCase) {
        for field in CaseField::all().filter(|field| field.differs(before, after)) {
            match field {
                CaseField::Metadata => self.change_metadata(record, before, after),
                _ => self.write(record, field, after),
            }
        }
    }

    /// A key has a column of its own where the file gives it one, or has no other place for it.
    fn change_metadata(&mut self, record: &mut String, before: &GoldenCase, after: &GoldenCase) {
        let [before, after] = [before, after].map(|case| Metadata::of(case.metadata.as_ref()));
        for key in before.differences(&after) {
            let mut nested = Metadata::of(self.place(record, "metadata").1.as_ref());
            let has_column = self.records.columns().contains(key)
                || self.syntax.members(record).iter().any(|(own, _)| own == key);
            let is_nested = nested.0.contains_key(key)
                || self.records.field_of(key).is_some()
                || (!has_column && (self.is_sheet || self.records.has("metadata")));
            if is_nested {
                nested.set(key, after.0.get(key));
                self.set(record, "metadata", nested.payload());
            } else {
                self.syntax.set(record, key, value_at(&after, key).as_ref());
            }
        }
    }

    /// With its fields in the order of the file's columns.
    fn new_record(&mut self, case: &GoldenCase, app: &str, needs_id: bool) -> String {
        let mut case = case.clone();
        if self.records.has("added_at") {
            let now = Time::now().micros();
            case.added_at.get_or_insert(Time::from_micros(now - now % 1_000_000));
        }
        let has_no_cases = self.records.columns().is_empty();
        let id = (needs_id || has_no_cases || self.records.has("case_id")).then_some("case_id");
        let of_file = self.records.columns().iter().filter_map(|column| self.records.field_of(column));
        let first = id.filter(|_| !self.records.has("case_id"));
        let names = first.into_iter().chain(of_file).chain(CaseField::all().map(CaseField::name));
        let mut record = String::new();
        for name in names.unique().collect_vec() {
            match (name, CaseField::named(name)) {
                ("case_id", _) => self.set(&mut record, name, Some(Payload::Text(case.case_id.to_string()))),
                ("app", _) => self.set(&mut record, name, Some(Payload::Text(app.into()))),
                (_, Some(CaseField::Metadata) | None) => {}
                (_, Some(field)) => self.write(&mut record, field, &case),
            }
        }
        self.change_metadata(&mut record, &GoldenCase::default(), &case);
        record
    }
}

fn value_at(metadata: &Metadata, key: &str) -> Option<Payload> {
    Raw::json(metadata.0.get(key)?).payload()
}

/// As far as a file can tell: a sheet knows no types, and may give a date without its time.
fn reads_back(written: &GoldenCase, read: &GoldenCase) -> bool {
    CaseField::all().filter(|field| field.differs(written, read)).all(|field| match field {
        CaseField::AddedAt => {
            written.added_at.is_none_or(|at| Some(at.day()) == read.added_at.map(Time::day))
        }
        CaseField::Metadata => {
            let [written, read] = [written, read].map(|case| Metadata::of(case.metadata.as_ref()));
            let mut keys = written.differences(&read);
            keys.all(|key| reads_as(value_at(&written, key).as_ref(), value_at(&read, key).as_ref()))
        }
        _ => reads_as(field.value(written).as_ref(), field.value(read).as_ref()),
    })
}
