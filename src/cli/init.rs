//! `init`.

use std::path::Path;

use clap::Subcommand;
use serde_json::json;

use super::{Context, Exit};
use crate::{Result, present::Document, workbench::running::write_starter};

#[derive(Subcommand)]
pub enum Command {
    /// Write a commented flipside.toml, a few cases and an example app into this folder
    Init,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let files = write_starter(Path::new(""), context.app())?;
        context.answer(&json!({ "files": files }), || {
            Document::default().sentence(format!("Wrote {}.", files.join(", "))).sentence(
                "`flipside run` runs the example. Then point `target` in flipside.toml at your own app.",
            )
        })
    }
}
