//! `import`.

use clap::{Args, Subcommand, ValueEnum};

use super::{Context, Exit, args::Reading, print};
use crate::{
    Result,
    present::{
        Document,
        text::{plural, some_of},
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Store files in the workspace. Importing the same content again changes nothing
    Import(Import),
}

#[derive(Args)]
pub struct Import {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// What the files hold
    #[arg(long, value_enum, default_value_t)]
    kind: Kind,
    /// The run's id [default: the file's own, else its name and a hash of its content]
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(ValueEnum, Clone, Copy, Default)]
enum Kind {
    /// Eval results, in Flipside's own shapes or another tool's
    #[default]
    Results,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Import(Import { files, kind, run_id, reading }) = self;
        let files: Vec<&str> = files.iter().map(String::as_str).collect();
        let selection = reading.selection(&context.global);
        let imported = context.working(|progress| match kind {
            Kind::Results => context.workbench.import(&files, &selection, run_id.as_deref(), progress),
        })?;
        for (path, mapping) in imported.mappings.iter().filter(|(_, mapping)| !mapping.is_empty()) {
            print::note(&format!("{}:\n  {}", path.display(), mapping.join("\n  ")));
        }
        imported.notes.iter().for_each(|note| print::note(note));
        context.answer(&imported, || {
            let new: Vec<_> = imported.runs.iter().filter(|id| !imported.unchanged.contains(id)).collect();
            let stored = (!new.is_empty()).then(|| {
                format!(
                    "Read {} and stored {}: {}",
                    plural(imported.rows, "row"),
                    plural(new.len(), "run"),
                    some_of(&new, 6)
                )
            });
            let unchanged = (!imported.unchanged.is_empty())
                .then(|| format!("Already stored, and unchanged: {}", some_of(&imported.unchanged, 6)));
            Document::default().sentences(stored.into_iter().chain(unchanged), None)
        })
    }
}
