//! Small screens that float over another.

mod ask;
mod confirm;
mod export;
mod help;
mod palette;
mod picker;

pub use ask::Ask;
pub use confirm::Confirm;
pub use export::Export;
pub use help::Help;
pub(super) use palette::{apps, palette};
pub use picker::{Choice, Picker};
