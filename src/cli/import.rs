//! `import`.

use clap::{Args, Subcommand, ValueEnum};

use super::{Context, Exit, args::Reading, print};
use crate::{
    Error, Result,
    present::{
        Document, golden,
        text::{plural, some_of},
    },
    workbench::{
        import::{Imported, Stated},
        online::ingest::Keeping,
        records::RecordFiles,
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
    /// The branch that the run was made on [default: the file's own, else CI's]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The commit that it was made from [default: the file's own, else CI's]
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,
    /// Send each app's newest new run where its configuration says, as when a run finishes
    #[arg(long)]
    deliver: bool,
    /// The cases are the whole golden set: retire all others, however many
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(ValueEnum, Clone, Copy, Default)]
enum Kind {
    /// Eval results, in Flipside's own shapes or another tool's
    #[default]
    Results,
    /// Golden cases, which become the set's next version
    Cases,
    /// Verdicts on production traces
    Online,
    /// Production traces, all of which are kept
    Traces,
    /// Tasks of an A/B test
    Outcomes,
    /// Releases, each with the run that stood for it
    Releases,
    /// Incidents in production
    Incidents,
    /// People's PASS or FAIL on traces and results
    Labels,
    /// Judges' verdicts, to be set against labels
    Verdicts,
    /// Operators' corrections of answers
    Overrides,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Import(Import { files, kind, run_id, branch, commit, deliver, replace, reading }) = self;
        if [&run_id, &branch, &commit].iter().any(|flag| flag.is_some()) && !matches!(kind, Kind::Results) {
            return Err(Error::new(
                "--run-id, --branch and --commit describe a run, and only results make one",
            )
            .hint("Leave them out."));
        }
        let stated = Stated { run_id, commit, branch };
        if replace && !matches!(kind, Kind::Cases) {
            return Err(Error::new("--replace is for --kind cases").hint("Leave it out."));
        }
        let names: Vec<&str> = files.iter().map(String::as_str).collect();
        let (workbench, selection) = (&context.workbench, reading.selection(&context.global));
        let files = RecordFiles { names: &names, selection: &selection, progress: &context.progress };
        let imported = context.working(|progress| match kind {
            Kind::Results => workbench.import(&names, &selection, &stated, progress),
            Kind::Cases if replace => workbench.replace_cases_from(files),
            Kind::Cases => workbench.import_cases(files),
            Kind::Online => workbench.import_online_scores(files),
            Kind::Traces => workbench.import_traces(files, Keeping::All).map(|(imported, _)| imported),
            Kind::Outcomes => workbench.import_outcomes(files),
            Kind::Releases => workbench.import_releases(files),
            Kind::Incidents => workbench.import_incidents(files),
            Kind::Labels => workbench.import_labels(files),
            Kind::Verdicts => workbench.import_verdicts(files),
            Kind::Overrides => workbench.import_overrides(files),
        })?;
        if deliver {
            let new = imported.runs.iter().filter(|id| !imported.unchanged.contains(id));
            super::export::deliver_newest(context, new)?;
        }
        answer(context, &imported)
    }
}

/// Says how the files were read, and what was stored.
pub fn answer(context: &Context, imported: &Imported) -> Result<Exit> {
    for (path, mapping) in imported.mappings.iter().filter(|(_, mapping)| !mapping.is_empty()) {
        print::note(&format!("{}:\n  {}", path.display(), mapping.join("\n  ")));
    }
    imported.notes.iter().for_each(|note| print::note(note));
    context.answer(imported, || {
        let rows = plural(imported.rows, "row");
        let new: Vec<_> = imported.runs.iter().filter(|id| !imported.unchanged.contains(id)).collect();
        let runs = (!new.is_empty())
            .then(|| format!("Read {rows} and stored {}: {}", plural(new.len(), "run"), some_of(&new, 6)));
        let unchanged = (!imported.unchanged.is_empty())
            .then(|| format!("Already stored, and unchanged: {}", some_of(&imported.unchanged, 6)));
        let records =
            imported.stored.map(|new| format!("Read {rows} and stored {}.", plural(new, "new record")));
        let versions = imported.golden.iter().flat_map(golden::change);
        Document::default().sentences(itertools::chain!(runs, unchanged, records, versions), None)
    })
}
