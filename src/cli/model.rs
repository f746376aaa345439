//! `model`: the registry of logical names.

use clap::Subcommand;
use itertools::Itertools;
use serde_json::json;

use super::{Context, Exit};
use crate::{
    Result,
    present::{self, Document},
};

#[derive(Subcommand)]
pub enum Command {
    /// The model registry
    #[command(subcommand)]
    Model(Model),
}

#[derive(Subcommand)]
pub enum Model {
    /// Each name with its pinned model and its prices
    List,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Model(command) = self;
        match command {
            Model::List => list(context),
        }
    }
}

fn list(context: &Context) -> Result<Exit> {
    let config = context.workbench.config();
    let entries = config.models.iter().map(|(name, entry)| {
        json!({
            "name": name, "provider": entry.provider, "model": entry.model, "price_in": entry.price_in,
            "price_out": entry.price_out, "used_by": config.users_of_model(name),
        })
    });
    context.answer(&entries.collect_vec(), || match config.models.len() {
        0 => Document::default().sentence("The registry is empty. Add [models.NAME] to flipside.toml."),
        _ => Document::of(present::running::models(config)),
    })
}
