//! Pulling from Langfuse and pushing to it. Each operation reads the other side first and writes
//! only what differs, so it keeps no record of its own and can be repeated or resumed.

mod cases;
mod experiments;
mod item;
mod labels;
mod private;
mod prompts;
mod results;

pub use cases::{PulledCases, PushedCases, Pushing};
pub use experiments::{Experiments, PulledRuns};
pub use labels::PushedLabels;
pub use prompts::{PromptPush, PulledPrompt, PushedPrompt, Refusal};
