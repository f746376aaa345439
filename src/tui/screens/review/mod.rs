//! The screens on which people judge answers: Wrong, the review queue, and what they open.

mod desk;
mod fix;
mod journal;
mod overrides;
mod queue;
mod reproduce;
mod sheet;
mod target;
mod wrong;

pub use fix::Fix;
pub use overrides::Overrides;
pub(in crate::tui) use overrides::override_case;
pub(in crate::tui) use queue::label_case;
pub use queue::{Review, Source};
pub use reproduce::Reproduce;
pub use wrong::Wrong;
