use clap::{Args, Subcommand};
use serde_json::json;

use super::{confirm, review};
use crate::{
    Error, Result,
    cli::{Context, Exit},
    model::{Cell, Table},
    present::{
        Document,
        promotion::{model_status, model_status_json},
    },
    workbench::review::labels::default_labeller,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the registry's names, and the apps and judges that use each
    List,
    /// Show the evidence for a change of model, and what blocks it
    Status(Change),
    /// Give a name another entry's settings in flipside.toml, once every app that uses it has clean runs on them
    Promote {
        #[command(flatten)]
        change: Change,
        /// Approve without being asked. The rules still apply
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Change {
    /// The logical name that apps use
    name: String,
    /// The entry of [models] that it should become
    candidate: String,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let workbench = &context.workbench;
        match self {
            Self::List => list(context),
            Self::Status(Change { name, candidate }) => {
                let status = workbench.model_status(&name, &candidate)?;
                context.answer(&model_status_json(&status), || model_status(&status))
            }
            Self::Promote { change: Change { name, candidate }, yes } => {
                let status = workbench.model_status(&name, &candidate)?;
                review(&model_status(&status));
                if !status.is_promotable() {
                    return Err(Error::new(format!("`{name}` was not changed")).hint(format!(
                        "`flipside run --app APP --model {candidate} --mode full --no-cache` makes a fresh full run."
                    )));
                }
                confirm(context, &format!("Point `{name}` at {}?", status.to), yes)?;
                workbench.promote_model(&status, &default_labeller())?;
                let sentence = format!("`{name}` now names {}, in place of {}.", status.to, status.from);
                let answer = json!({ "name": name, "model": status.to, "replaced": status.from });
                context.print(&answer, || Document::default().sentence(sentence))
            }
        }
    }
}

fn list(context: &Context) -> Result<Exit> {
    let (mut answer, mut rows) = (Vec::new(), Vec::new());
    for (name, entry) in &context.workbench.config().models {
        let (apps, judges) = context.workbench.users_of_model(name);
        let provider = json!(entry.provider);
        let [price_in, price_out] = [entry.price_in, entry.price_out].map(|price| price.map(|usd| usd.0));
        answer.push(json!({
            "name": name, "provider": provider, "model": entry.model, "price_in": price_in, "price_out": price_out,
            "apps": apps, "judges": judges,
        }));
        rows.push(vec![
            name.into(),
            provider.as_str().into(),
            (&entry.model).into(),
            price_in.map(Cell::Usd).into(),
            price_out.map(Cell::Usd).into(),
            [apps, judges].concat().join(", ").into(),
        ]);
    }
    context.answer(&answer, || match rows.len() {
        0 => Document::default().sentence("The registry is empty. Add [models.NAME] to flipside.toml."),
        _ => Document::of(Table::new(
            "Models",
            &["name", "provider", "model", "1M in", "1M out", "used by"],
            rows,
        )),
    })
}
