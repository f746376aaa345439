//! The commands that look at runs: `runs`, `report`, `gate`, `flips`, `case`, `search` and `pin`.

use std::ops::ControlFlow;

use clap::Subcommand;
use serde_json::json;

use super::{
    Context, Exit,
    args::{Reading, RunAndBaseline, or_all},
    print,
};
use crate::{
    Result,
    import::Keep,
    present::{self, Document, Layout, numbers::count},
};

#[derive(Subcommand)]
pub enum Command {
    /// List runs, newest first, each with its gate
    Runs {
        /// How many to list; 0 for all
        #[arg(long, value_name = "N", default_value_t = 200)]
        limit: usize,
    },
    /// A run's pass rate and each criterion's accuracy, worst first
    Report {
        /// A run id, the start of one, `latest`, or a result file
        run: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Compare a run with its baseline. Exits 1 when the gate fails
    Gate(RunAndBaseline),
    /// The cases that broke or were fixed, with both outputs
    Flips(RunAndBaseline),
    /// One case across its recent runs
    Case {
        case_id: String,
        /// Look in these result files as well as the workspace
        #[arg(value_name = "FILE")]
        files: Vec<std::path::PathBuf>,
        /// How many runs to show; 0 for all
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
        #[command(flatten)]
        reading: Reading,
    },
    /// Find text in an app's outputs, newest run first. Lower case matches any case
    Search {
        text: String,
        /// How many hits to show; 0 for all
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Make a run its app's default baseline
    Pin {
        /// A run id, the start of one, or `latest`
        #[arg(required_unless_present = "clear")]
        run: Option<String>,
        /// Go back to the newest full run on the main branch
        #[arg(long, conflicts_with = "run")]
        clear: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let workbench = &context.workbench;
        match self {
            Self::Runs { limit } => runs(context, or_all(limit)),
            Self::Report { run, reading } => {
                let run = context.run(&run, &reading.selection(&context.global), Keep::Facts)?;
                let report = workbench.report(&run);
                context.answer(&present::report::json(&report), || present::report::document(&report))
            }
            Self::Gate(args) => {
                let keep = if context.is_exporting() { Keep::Text } else { Keep::Facts };
                let comparison = context.compare(args, keep)?;
                context.answer_gate(&present::gate::json(&comparison), &comparison)
            }
            Self::Flips(args) => {
                let comparison = context.compare(args, Keep::Text)?;
                let flips = workbench.flips(&comparison)?;
                context.answer(&flips, || {
                    let summary = Document::default().sentences(present::gate::flips(&comparison), None);
                    summary.table(present::cases::flips_table(&flips), Layout::Records)
                })
            }
            Self::Case { case_id, files, limit, reading } => {
                context.browse(&files, reading)?;
                let case = workbench.case_across_runs(&case_id, context.app(), or_all(limit))?;
                context.answer(&case, || present::cases::across_runs(&case))
            }
            Self::Search { text, limit } => search(context, &text, or_all(limit)),
            Self::Pin { run, .. } => pin(context, run.as_deref()),
        }
    }
}

fn runs(context: &Context, limit: usize) -> Result<Exit> {
    let list = context.workbench.runs(context.app(), limit)?;
    context.answer(&list.runs, || match list.total {
        0 => Document::default()
            .sentence("There are no runs yet. Add some with `flipside import FILE`, or try `flipside demo`."),
        _ => Document::of(present::runs::table(&list.runs)),
    })?;
    if list.total > limit {
        print::note(&format!(
            "These are the newest {} of {} runs. --limit 0 lists them all.",
            count(limit),
            count(list.total)
        ));
    }
    list.damage.iter().for_each(|damage| print::note(&damage.to_string()));
    Ok(Exit::Success)
}

fn search(context: &Context, text: &str, limit: usize) -> Result<Exit> {
    let (app, mut hits) = (context.workbench.app(context.app())?, Vec::new());
    context.working(|progress| {
        context.workbench.search(&app, text, progress, |found| {
            hits.extend(found);
            if hits.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    })?;
    if hits.len() > limit {
        hits.truncate(limit);
        print::note(&format!("These are the newest {} hits. --limit 0 finds them all.", count(limit)));
    }
    context.answer(&hits, || match hits.len() {
        0 => Document::default().sentence(format!("No output of {app} has that text.")),
        _ => Document::of(present::cases::hits_table(&hits)),
    })
}

fn pin(context: &Context, name: Option<&str>) -> Result<Exit> {
    let workbench = &context.workbench;
    let run = name.map(|name| workbench.find(name, context.app())).transpose()?;
    let (app, sentence) = match &run {
        Some(run) => {
            workbench.pin(run.id())?;
            (run.meta().app.clone(), format!("{} is now the baseline of", run.id()))
        }
        None => {
            let app = workbench.app(context.app())?;
            workbench.unpin(&app)?;
            (app, "The newest full run on the main branch is now the baseline of".into())
        }
    };
    let answer = json!({ "app": app, "pinned": run.as_ref().map(|run| run.id()) });
    context.answer(&answer, || Document::default().sentence(format!("{sentence} {app}.")))
}
