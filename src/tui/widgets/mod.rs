//! The parts that screens are built from.

pub mod charts;
mod form;
mod input;
mod list;
mod panel;
mod prompt;
mod reader;
mod wrap;

pub use form::{Field, Form};
pub use input::Input;
pub use list::{Column, List, Rows, Shown};
pub use panel::{Strip, caption, notice, panel, paragraph, title};
pub use reader::{Document, Paragraph, Reader, outline, readable, structure};
pub use wrap::{fitted, wrapped};
