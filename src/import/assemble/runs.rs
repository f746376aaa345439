//! Sorts rows into runs. A run's fields may stand on any of its rows.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Entries, RunKey, draft::Entry};
use crate::{
    Error, Result,
    import::{RunFields, source::Unit},
    model::{Name, NameMap, Time},
};

/// Rows that say the same about their run, with the earliest time that one gives.
type Group = (RunKey, Entries);

#[derive(Default)]
pub struct Groups(IndexMap<RunKey, (Option<Time>, Entries), RandomState>);

fn earliest(one: Option<Time>, other: Option<Time>) -> Option<Time> {
    one.into_iter().chain(other).min()
}

impl Groups {
    pub fn add(&mut self, mut key: RunKey, entry: Entry) {
        let time = key.created_at.take();
        let (first, entries) = match self.0.last_mut() {
            Some((last, group)) if *last == key => group,
            _ => self.0.entry(key).or_default(),
        };
        *first = earliest(*first, time);
        entries.push(entry);
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values().flat_map(|(_, entries)| entries)
    }

    /// Each run's name in the file, its fields, and its rows in the file's order.
    pub fn into_runs(
        self,
        unit: Unit,
        notes: &mut Vec<String>,
    ) -> Result<Vec<(Option<String>, RunFields, Entries)>> {
        let all =
            self.0.into_iter().map(|(key, (created_at, entries))| (RunKey { created_at, ..key }, entries));
        let mut runs = vec![(Vec::new(), all.collect_vec())];
        type Part = (&'static str, fn(&RunKey) -> Option<Name>);
        let parts: [Part; 5] = [
            ("run_id", |key| key.run_id),
            ("app", |key| key.app),
            ("run", |key| key.name),
            ("model", |key| key.model),
            ("prompt_version", |key| key.prompt_version),
        ];
        for (field, value) in parts {
            let mut split = Vec::new();
            for (path, groups) in runs {
                let is_variant = matches!(field, "model" | "prompt_version");
                let differ = groups.iter().filter_map(|(key, _)| value(key)).unique().nth(1).is_some();
                if !differ || (is_variant && !share_cases(&groups, value)) {
                    split.push((path, groups));
                    continue;
                }
                if is_variant {
                    notes.push(format!("The same cases appear under more than one {field}, so each {field} is a run of its own."));
                }
                let mut by_value = IndexMap::<Name, Vec<Group>>::new();
                for group in groups {
                    let name = value(&group.0).ok_or_else(|| {
                        Error::new(format!("this record has no {field}, and the others have several"))
                            .hint(format!("Give every record its {field}."))
                            .at(unit.place(group.1[0].position as usize))
                    })?;
                    by_value.entry(name).or_default().push(group);
                }
                split.extend(
                    by_value.into_iter().map(|(name, groups)| ([&path[..], &[name]].concat(), groups)),
                );
            }
            runs = split;
        }
        let shared_ids =
            runs.iter().filter_map(|(_, groups)| groups.iter().find_map(|(key, _)| key.run_id)).counts();
        let finished = runs.into_iter().map(|(path, groups)| {
            let name = (!path.is_empty()).then(|| path.iter().join("-"));
            let mut fields = fields(&groups);
            // Runs that were told apart by something else must not share an id.
            if let (Some(id), Some(name)) = (&mut fields.run_id, &name)
                && shared_ids[&Name::from(id.as_str())] > 1
            {
                *id = if path[0] == id.as_str() { name.clone() } else { format!("{id}-{name}") };
            }
            let entries = groups.into_iter().map(|(_, entries)| entries);
            let mut entries = entries.reduce(|mut all, more| (all.extend(more), all).1).unwrap_or_default();
            entries.sort_by_key(|entry| entry.position);
            (name, fields, entries)
        });
        Ok(finished.filter(|(.., entries)| !entries.is_empty()).collect())
    }
}

/// Whether some attempt was made under two values. If none was, the app chose among them within one run.
fn share_cases(groups: &[Group], value: fn(&RunKey) -> Option<Name>) -> bool {
    let mut seen = NameMap::<(Name, u32)>::default();
    let mut rows = groups.iter().filter_map(|(key, entries)| Some((value(key)?, entries)));
    rows.any(|(value, entries)| {
        entries.iter().any(|Entry { attempt, .. }| {
            let (first_value, repeat) = *seen.entry(attempt.case_id).or_insert((value, attempt.repeat));
            first_value != value && repeat == attempt.repeat
        })
    })
}

fn fields(groups: &[Group]) -> RunFields {
    let keys = || groups.iter().map(|(key, _)| key);
    let first = |field: fn(&RunKey) -> Option<Name>| keys().find_map(field).map(|name| name.to_string());
    RunFields {
        run_id: first(|key| key.run_id),
        app: first(|key| key.app),
        mode: keys().find_map(|key| key.mode).unwrap_or_default(),
        created_at: keys().map(|key| key.created_at).fold(None, earliest),
        prompt_version: first(|key| key.prompt_version),
        model: first(|key| key.model),
        commit: first(|key| key.commit),
        branch: first(|key| key.branch),
        dataset_version: first(|key| key.dataset_version),
        baseline_run_id: first(|key| key.baseline_run_id),
        ..RunFields::default()
    }
}
