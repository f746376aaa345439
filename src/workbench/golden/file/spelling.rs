//! How a cases file spells the fields that can be spelled in several ways.

use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    analysis::golden::fields::CaseField,
    import::Raw,
    model::{CaseSource, Check, CheckKind, GoldenCase, Name, Payload, Split},
    workbench::golden::{cells::joined_tags, read::checks_of},
};

/// The first few values of a field are enough to go by.
const EXAMPLES: usize = 32;

pub struct Spelling {
    is_sheet: bool,
    examples: HashMap<CaseField, Vec<Payload>>,
}

impl Spelling {
    pub fn new(is_sheet: bool) -> Self {
        Self { is_sheet, examples: HashMap::default() }
    }

    pub fn learn(&mut self, field: CaseField, value: Payload) {
        use CaseField::{AddedAt, Checks, Source, Split, Tags};
        let examples = self.examples.entry(field).or_default();
        let can_vary = matches!(field, Checks | Tags | Split | Source | AddedAt);
        if can_vary && examples.len() < EXAMPLES && !examples.contains(&value) {
            examples.push(value);
        }
    }

    /// What to write for a field of `case`, where its record held `own`.
    pub fn of(&self, field: CaseField, case: &GoldenCase, own: Option<&Payload>) -> Option<Payload> {
        let examples = own.into_iter().chain(self.examples.get(&field).into_iter().flatten()).collect_vec();
        let in_words = examples.first().map(|example| example.structure().is_none());
        let word_for = |means: &dyn Fn(&str) -> bool| {
            examples.iter().find(|example| means(example.as_str().trim())).map(|&word| word.clone())
        };
        let spelled = match field {
            CaseField::Tags => return self.tags(&case.tags, own, &examples),
            CaseField::Checks if in_words == Some(true) => checks_in_words(&case.checks),
            CaseField::Split => match word_for(&|word| word.parse() == Ok(case.split)) {
                None if case.split == Split::default() => return None,
                word => word,
            },
            CaseField::Source => match word_for(&|word| word.parse() == Ok(case.source)) {
                None if case.source == CaseSource::default() => return None,
                word => word,
            },
            CaseField::AddedAt if examples.first().is_some_and(|example| !example.as_str().contains(':')) => {
                case.added_at.map(|at| Payload::Text(at.timestamp().strftime("%Y-%m-%d").to_string()))
            }
            _ => None,
        };
        spelled.or_else(|| field.value(case))
    }

    /// Those that the record had stay in their order.
    fn tags(&self, tags: &[Name], own: Option<&Payload>, examples: &[&Payload]) -> Option<Payload> {
        let had = Raw::from(own).tags().unwrap_or_default();
        let tags = had.iter().filter(|tag| tags.contains(tag)).chain(tags).unique().copied().collect_vec();
        let is_list = |example: &&Payload| Raw::from(Some(*example)).structure().is_some();
        let is_text = examples.first().map_or(self.is_sheet, |example| !is_list(example));
        let mut separators = examples.iter().filter(|example| !is_list(example)).filter_map(|example| {
            [", ", ",", "; ", ";", " | ", "|"].into_iter().find(|&it| example.as_str().contains(it))
        });
        let text = joined_tags(&tags, separators.next().unwrap_or(", ")).filter(|_| is_text);
        text.or_else(|| CaseField::Tags.value(&GoldenCase { tags, ..GoldenCase::default() }))
    }
}

/// `exact, judge:tone`, where that says it all.
fn checks_in_words(checks: &[Check]) -> Option<Payload> {
    let word = |check: &Check| {
        let kind = <&str>::from(&check.kind);
        match &check.kind {
            CheckKind::Command { name } | CheckKind::Judge { name } => format!("{kind}:{name}"),
            _ => kind.into(),
        }
    };
    let words = Payload::Text(checks.iter().map(word).join(", "));
    let says_it_all = !checks.is_empty() && checks_of(Some(words.clone())).is_ok_and(|read| read == checks);
    says_it_all.then_some(words)
}
