//! A client for Langfuse's public API. Each call blocks, and each list is read to its last page.

mod records;
mod transport;
mod values;

use itertools::Itertools;
pub use records::{
    Dataset, DatasetItem, Experiment, ExperimentItem, NewItem, NewScore, Prompt, Score, Status,
};
use reqwest::Method;
use serde_json::{Value, json};
pub use transport::Langfuse;
pub use values::as_kept;

use self::records::PromptListing;
use crate::{Error, Result, model::Time};

/// Lists of experiments need a start, and this one is before Langfuse's own.
const EVER: &str = "2020-01-01T00:00:00Z";
const IDS_IN_A_QUERY: usize = 100;

impl Langfuse {
    pub fn dataset(&self, name: &str) -> Result<Option<Dataset>> {
        self.get(&["v2", "datasets", name], &[])
    }

    pub fn existing_dataset(&self, name: &str) -> Result<Dataset> {
        self.dataset(name)?.ok_or_else(|| absent("dataset", name))
    }

    pub fn create_dataset(&self, name: &str) -> Result<Dataset> {
        self.write_once(Method::POST, &["v2", "datasets"], &json!({ "name": name }))
    }

    /// The active ones, since Langfuse lists no others.
    pub fn dataset_items(&self, dataset: &Dataset) -> Result<Vec<DatasetItem>> {
        let items: Vec<DatasetItem> = self.list(&["dataset-items"], &[("datasetName", &dataset.name)])?;
        // Numbered pages shift when an item is written, and one that repeats has pushed another out.
        if items.iter().map(|item| &item.id).all_unique() { Ok(items) } else { Err(transport::shifted()) }
    }

    /// Each takes the place of the item with its id.
    pub fn put_items(&self, items: &[NewItem]) -> Result<()> {
        self.post_each(&["dataset-items"], items)
    }

    pub fn experiments(&self, dataset: &Dataset, since: Option<Time>) -> Result<Vec<Experiment>> {
        let since = since.map_or(EVER.into(), |since| since.to_string());
        let query = [("datasetId", &*dataset.id), ("fromStartTime", &*since), ("fields", "core,metadata")];
        let listed: Vec<Experiment> = self.list(&["experiments"], &query)?;
        // One that ran for over a day can be on two pages.
        Ok(listed.into_iter().unique_by(|experiment| experiment.id.clone()).collect())
    }

    /// All of them, with all their scores. Those are asked for apart: with its item, Langfuse gives
    /// only the first day's, at most 50, and no comments.
    pub fn experiment_items(&self, experiment: &Experiment) -> Result<Vec<ExperimentItem>> {
        let fields = "core,dataset,io,itemMetadata";
        let query = [("experimentId", &*experiment.id), ("fromStartTime", EVER), ("fields", fields)];
        let mut items: Vec<ExperimentItem> = self.list(&["experiment-items"], &query)?;
        for some in items.chunks_mut(IDS_IN_A_QUERY) {
            let traces = some.iter().map(|item| &item.trace_id).unique().join(",");
            let scores: Vec<Score> =
                self.list(&["v3", "scores"], &[("traceId", &traces), ("fields", "details,subject")])?;
            for item in some {
                item.scores = scores.iter().filter(|score| score.is_of(item)).cloned().collect();
            }
        }
        Ok(items)
    }

    /// Those of `ids` that Langfuse has.
    pub fn known_scores(&self, ids: &[&str]) -> Result<Vec<String>> {
        let list = |ids: &[&str]| self.list::<Score>(&["v3", "scores"], &[("id", &ids.join(","))]);
        ids.chunks(IDS_IN_A_QUERY).map(list).flatten_ok().map_ok(|score| score.id).collect()
    }

    pub fn put_scores(&self, scores: &[NewScore]) -> Result<()> {
        self.post_each(&["scores"], scores)
    }

    pub fn delete_score(&self, id: &str) -> Result<()> {
        self.delete(&["scores", id])
    }

    /// Oldest first. None, when there is no such prompt.
    pub fn prompt_versions(&self, name: &str) -> Result<Vec<Prompt>> {
        let listed: Vec<PromptListing> = self.list(&["v2", "prompts"], &[("name", name)])?;
        let numbers = listed.into_iter().filter(|one| one.name == name).flat_map(|one| one.versions);
        let version = |number: u64| self.get(&["v2", "prompts", name], &[("version", &number.to_string())]);
        numbers.sorted().map(version).filter_map(Result::transpose).collect()
    }

    /// A list of messages makes a chat prompt. The new version has no label but `latest`.
    pub fn create_prompt(&self, name: &str, prompt: &Value, config: &Value, note: &str) -> Result<Prompt> {
        let body = json!({
            "name": name,
            "type": if prompt.is_array() { "chat" } else { "text" },
            "prompt": prompt,
            "config": config,
            "labels": [],
            "commitMessage": note,
        });
        self.write_once(Method::POST, &["v2", "prompts"], &body)
    }

    /// The version keeps its other labels, and other versions lose these.
    pub fn label_prompt(&self, name: &str, version: u64, labels: &[String]) -> Result<Prompt> {
        let path = ["v2", "prompts", name, "versions", &version.to_string()];
        self.write_once(Method::PATCH, &path, &json!({ "newLabels": labels }))
    }
}

pub fn absent(kind: &str, name: &str) -> Error {
    Error::not_found(format!("Langfuse has no {kind} `{name}`"))
        .hint("Check the name, the address, and that the keys are those of the right project.")
}
