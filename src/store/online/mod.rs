//! Production data is by far the most rows, so it is read through summaries, or by trace.

mod ab_tests;
mod daily;
mod masked;
mod pending;
mod select;
mod summary;
mod traces;

pub use daily::latest_likely;
pub use masked::Stored;
pub(super) use summary::update_summaries;
pub use traces::TraceFilter;

/// Whether a table is worked out from others, and comes back by itself once its segment is replaced.
pub(super) fn is_summary(table: &str) -> bool {
    [daily::DAYS, daily::FACETS, ab_tests::TESTS].contains(&table)
}
