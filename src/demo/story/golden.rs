//! The versions of each app's golden set, with the flaws that a real one collects.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{App, Author, Example, Plot, calls, moment, questions, tasks};
use crate::{Result, demo::load};

const SPANISH: f64 = 0.05;
const OLDEST_DAY: u32 = 260;
const HELD_OUT_EVERY: usize = 4;
/// A held-out call with this index is also in the training file.
const LEAKED_CALL: usize = 43;
const TRAINING_CALLS: usize = 12;
/// The helpdesk's prompt uses the question that starts so as its example.
const LEAKED_QUESTION: &str = "How long until my new bank account";

impl Author<'_> {
    pub(super) fn write_golden_sets(&self, plot: &Plot) -> Result<()> {
        let mut rng = Rng::with_seed(plot.seed);
        let size = plot.golden.iter().filter_map(|version| version.cases).max().unwrap_or_default();
        let (prefix, examples) = match plot.app {
            App::Vetting => ("call", self.calls(&mut rng, size)?),
            App::Helpdesk => ("ask", asked(&mut rng)),
            App::Scheduler => ("task", (0..size).map(|_| tasks::task(&mut rng)).collect()),
        };
        let mut cases = Vec::new();
        for (number, version) in (1..).zip(&plot.golden) {
            for example in &examples[cases.len()..version.cases.unwrap_or(examples.len())] {
                let is_held_out = cases.len() % HELD_OUT_EVERY == LEAKED_CALL % HELD_OUT_EVERY
                    || example.input.starts_with(LEAKED_QUESTION);
                let day = if number == 1 { rng.u32(version.day..OLDEST_DAY) } else { version.day };
                cases.push(json!({
                    "case_id": format!("{prefix}-{:04}", cases.len() + 1),
                    "input": example.input,
                    "context": example.context,
                    "expected": example.expected,
                    "checks": example.checks,
                    "tags": example.tags,
                    "split": if is_held_out { "heldout" } else { "tune" },
                    "source": if number > 1 || rng.f64() < 0.15 { "production" } else { "handwritten" },
                    "added_at": moment(day, 0),
                }));
            }
            let name = format!("cases/{}/v{number}.jsonl.zst", plot.app.name());
            self.save(&name, &cases)?;
            load::import_cases(&self.workbench, plot.app, &self.folder.join(name), self.progress)?;
        }
        Ok(())
    }

    /// One call was pasted in twice, and one was also used for fine-tuning.
    fn calls(&self, rng: &mut Rng, count: usize) -> Result<Vec<Example>> {
        let mut calls = (0..count + TRAINING_CALLS).map(|_| calls::call(rng, SPANISH)).collect_vec();
        let mut training = calls.split_off(count);
        training[TRAINING_CALLS / 2] = calls[LEAKED_CALL].clone();
        calls[count - 2] = calls[0].clone();
        let chat = |call: Example| -> Value {
            let turns = [("user", call.input), ("assistant", call.expected.to_string())];
            json!({"messages": turns.map(|(role, content)| json!({"role": role, "content": content}))})
        };
        self.save("training/vetting.jsonl", &training.into_iter().map(chat).collect_vec())?;
        Ok(calls)
    }
}

/// One case still expects the referral bonus of an earlier year.
fn asked(rng: &mut Rng) -> Vec<Example> {
    let mut examples = questions::golden();
    if let Some(outdated) = examples.iter_mut().find(|example| example.expected == "$75") {
        outdated.expected = "$50".into();
    }
    rng.shuffle(&mut examples);
    examples
}
