//! A dataset and an app's golden set.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    item,
    private::{self, Gone},
};
use crate::{
    Error, Result,
    langfuse::{Dataset, DatasetItem, Langfuse},
    model::{GoldenCase, Name, NameSet, Payload, Split},
    workbench::{Workbench, golden::change::GoldenChange},
};

#[derive(Debug, Serialize)]
pub struct PulledCases {
    #[serde(flatten)]
    pub change: GoldenChange,
    /// Cases that the dataset lacks, and that were kept.
    pub only_here: Vec<Name>,
    /// Items that were left out, since they were purged here.
    pub purged: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Pushing {
    /// Archives the items that the golden set lacks.
    pub prune: bool,
    pub dry_run: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct PushedCases {
    pub dataset: String,
    pub dataset_version: String,
    pub dry_run: bool,
    pub added: Vec<Name>,
    pub changed: Vec<Name>,
    pub archived: Vec<String>,
    pub unchanged: usize,
    /// Items that the golden set lacks, and that were left active.
    pub only_there: Vec<String>,
}

impl Workbench {
    /// With `prune`, the cases that the dataset lacks are retired.
    pub fn pull_dataset(&self, from: &Langfuse, name: &str, app: &str, prune: bool) -> Result<PulledCases> {
        let items = self.items_to_pull(from, &from.existing_dataset(name)?)?;
        if items.is_empty() {
            return Err(Error::new(format!("the dataset `{name}` has no active items"))
                .hint("Add some in Langfuse, or with `flipside langfuse push cases`. Nothing was changed."));
        }
        self.store.write(|transaction| {
            let (known, heldout) = (self.latest_golden_set(app)?.unwrap_or_default(), self.heldout_ids(app)?);
            let gone = Gone { purged: self.purged()?, app, golden: &known };
            let mut cases = Vec::new();
            for item in items.iter().filter(|item| !gone.has_item(item)) {
                let case = private::masked_case(item, &self.config.masking)?;
                cases.push(pulled(item, case, known.case(item::case_id(&item.id)), &heldout));
            }
            let purged = items.len() - cases.len();
            let there: NameSet = cases.iter().map(|case| case.case_id).collect();
            let kept = known.cases.iter().filter(|case| !prune && !there.contains(&case.case_id));
            let only_here = kept.clone().map(|case| case.case_id).collect();
            cases.extend(kept.cloned());
            let note = format!("Pulled {name} from Langfuse");
            let change = self.replace_cases(transaction, app, cases, &note)?.finish()?;
            Ok(PulledCases { change, only_here, purged })
        })
    }

    /// With each source trace under the id that Flipside stores for it.
    pub(super) fn items_to_pull(&self, from: &Langfuse, dataset: &Dataset) -> Result<Vec<DatasetItem>> {
        let mut items = from.dataset_items(dataset)?;
        for item in &mut items {
            item.source_trace_id = item.source_trace_id.take().map(|id| self.stored_id(id)).transpose()?;
        }
        Ok(items)
    }

    pub fn push_cases(&self, to: &Langfuse, name: &str, app: &str, how: Pushing) -> Result<PushedCases> {
        let set = self.golden_set(app, None)?;
        let dataset = to.dataset(name)?;
        let items = dataset.as_ref().map(|dataset| to.dataset_items(dataset)).transpose()?;
        let mut items: BTreeMap<String, DatasetItem> =
            items.into_iter().flatten().map(|item| (item::case_id(&item.id).to_owned(), item)).collect();
        let mut pushed = PushedCases {
            dataset: name.into(),
            dataset_version: set.id().into(),
            dry_run: how.dry_run,
            ..PushedCases::default()
        };
        let mut differing = Vec::new();
        for case in &set.cases {
            let earlier = items.remove(case.case_id.as_str());
            let case = match &earlier {
                Some(item) => private::unmasked_case(case, item, &self.config.masking),
                None => case.clone(),
            };
            match &earlier {
                Some(item) if holds(item, &case) => {
                    pushed.unchanged += 1;
                    continue;
                }
                Some(_) => pushed.changed.push(case.case_id),
                None => pushed.added.push(case.case_id),
            }
            differing.push((case, earlier));
        }
        let others = if how.prune { &mut pushed.archived } else { &mut pushed.only_there };
        others.extend(items.keys().cloned());
        if !how.dry_run {
            let dataset = dataset.map_or_else(|| to.create_dataset(name), Ok)?;
            let new = differing.iter().map(|(case, earlier)| item::of_case(case, &dataset, earlier.as_ref()));
            let archived =
                items.into_values().filter(|_| how.prune).map(|one| Ok(item::archived(one, &dataset)));
            to.put_items(&new.chain(archived).collect::<Result<Vec<_>>>()?)?;
        }
        Ok(pushed)
    }
}

/// What the item does not state stays as it is, and a held-out case stays held out.
fn pulled(
    item: &DatasetItem,
    mut case: GoldenCase,
    known: Option<&GoldenCase>,
    heldout: &NameSet,
) -> GoldenCase {
    if let Some(known) = known {
        case = item::spelled_as(known, case);
        if !item::has_own_fields(item) {
            case = GoldenCase {
                input: case.input,
                expected: case.expected,
                metadata: case.metadata,
                split: case.split.max(known.split),
                tags: known.tags.iter().copied().chain(case.tags).collect(),
                ..known.clone()
            };
        }
    }
    if heldout.contains(&case.case_id) {
        case.split = Split::Heldout;
    }
    case
}

fn holds(item: &DatasetItem, case: &GoldenCase) -> bool {
    let Ok(theirs) = item::to_case(item) else { return false };
    // Text that Langfuse holds as a number or an object is sent again, as text.
    let texts =
        |case: &GoldenCase| [&case.input, &case.expected].map(|one| matches!(one, Some(Payload::Text(_))));
    texts(&theirs) == texts(case) && item::spelled_as(case, theirs) == *case
}
