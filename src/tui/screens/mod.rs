//! A module for each screen.

mod case;
mod case_list;
mod cases;
mod columns;
mod criteria;
mod decide;
mod gate;
mod golden;
mod judges;
mod launch;
mod online;
mod page;
mod prompts;
mod review;
mod runs;
mod search;
mod sql;

pub use case::Case;
pub use case_list::CaseList;
pub(super) use cases::copy_ids;
pub use columns::Columns;
pub use criteria::Criteria;
pub use gate::Gate;
pub use golden::{Golden, GoldenCases, GoldenChanges, GoldenVersions};
pub use judges::Judges;
pub use launch::{Flaky, Launch, Running, check_flake, rerun};
pub use online::TraceQuery;
pub use online::{Online, Release, Traces};
pub use page::Page;
pub use prompts::Approval;
pub use prompts::{Prompts, open_prompts};
pub use review::{Fix, Overrides, Reproduce, Review, Wrong};
pub(super) use review::{Source, label_case, override_case};
pub use runs::Runs;
pub use search::Search;
pub use sql::Sql;

/// What an empty workspace shows, and what would fill it.
pub(super) const NO_RUNS: (&str, &str) = (
    "There are no runs here yet.",
    "`flipside import FILE` adds results, and they appear here at once.\n\
     `flipside open OLD NEW` compares two files. `flipside demo` shows sample data.",
);
