//! Running evaluations. A request becomes a plan, which can be estimated, and then run.

mod again;
mod against;
mod candidate;
mod cases;
mod estimate;
mod execute;
mod flake;
mod live;
mod meta;
mod order;
mod overrides;
mod plan;
mod rejudge;
mod replay;
mod request;
mod starter;
mod tool;
mod trial;
mod unfinished;

pub use estimate::Estimate;
pub use execute::Ran;
pub use flake::{FlakeCheck, FlakeFinding, FlakeSide};
pub use live::{Live, LiveStatus, has_an_error};
pub use order::{Order, Preview, RerunChoices, Work};
pub use plan::Plan;
pub use request::{CaseScope, RunRequest};
pub use starter::write_starter;
pub use tool::ToolPlan;

pub use crate::error::Stop;

/// What `source` says of a run that Flipside made.
pub const SOURCE: &str = "flipside";
