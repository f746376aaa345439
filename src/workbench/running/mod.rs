//! Running evaluations. A request becomes a plan, which can be estimated, and then run.

mod again;
mod candidate;
mod cases;
mod estimate;
mod execute;
mod flake;
mod live;
mod meta;
mod order;
mod plan;
mod replay;
mod request;
mod starter;
mod tool;
mod trial;
mod unfinished;

pub use estimate::Estimate;
pub use execute::{Ran, Stop};
pub use flake::{FlakeCheck, FlakeFinding, FlakeSide};
pub use live::{Live, LiveStatus, has_an_error};
pub use order::{Order, Preview, RerunChoices, Work};
pub use plan::Plan;
pub use request::{CaseScope, RunRequest};
pub use starter::write_starter;
pub use tool::ToolPlan;

/// What `source` says of a run that Flipside made.
pub const SOURCE: &str = "flipside";

/// The keys under which a run describes itself in [`RunMeta::details`](crate::model::RunMeta).
pub mod detail {
    pub const PROMPT_HASH: &str = crate::model::PromptVersion::HASH_DETAIL;
    /// `true` when the app was called for every attempt.
    pub const FRESH: &str = "fresh";
    /// JSON, when the request had any of its own.
    pub const OVERRIDES: &str = "overrides";
    pub const CHECKS: &str = "checks";
    /// The registry's name for the pinned model.
    pub const MODEL_NAME: &str = "model_name";
    /// Hashes of that model's settings, and of the app's own checks, as they stood.
    pub const MODEL_SETTINGS: &str = "model_settings";
    pub const APP_CHECKS: &str = "app_checks";
    /// On the app and the judges, leaving out what came from the cache.
    pub const SPENT_USD: &str = "spent_usd";
    pub const RERUN_OF: &str = "rerun_of";
    pub const RESCORE_OF: &str = "rescore_of";
    /// `true` when the files differed from the commit.
    pub const UNCOMMITTED: &str = "uncommitted";
}
