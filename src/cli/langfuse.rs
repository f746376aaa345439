//! `langfuse pull` and `langfuse push`.

use clap::{Arg, Subcommand};

use super::{Context, Exit, args::Reading, print};
use crate::{
    Result,
    langfuse::Langfuse,
    model::Time,
    present::langfuse as present,
    workbench::langfuse::{Experiments, PromptPush, Pushing},
};

#[derive(Subcommand)]
pub enum Command {
    /// Exchange datasets, experiments, prompts and labels with Langfuse, over the network
    #[command(after_help = "The keys come from LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY.")]
    Langfuse {
        /// The server's address [default: $LANGFUSE_BASE_URL]
        #[arg(long, global = true, value_name = "URL")]
        url: Option<String>,
        #[command(subcommand)]
        direction: Direction,
    },
}

#[derive(Subcommand)]
pub enum Direction {
    /// Bring a dataset, its experiments or a prompt into the workspace
    #[command(subcommand)]
    Pull(Pull),
    /// Send golden cases, labels or a prompt version
    #[command(subcommand)]
    Push(Push),
}

#[derive(Subcommand)]
pub enum Pull {
    /// Make the golden set's next version from a dataset
    #[command(alias = "cases")]
    Dataset {
        /// [default: the app's name]
        dataset: Option<String>,
        /// Retire the cases that the dataset lacks
        #[arg(long)]
        prune: bool,
    },
    /// Store a dataset's experiments, with their scores, as runs
    #[command(mut_args(for_scores))]
    Experiments {
        /// [default: the app's name]
        dataset: Option<String>,
        /// Only the experiment with this name or id. Repeatable
        #[arg(long = "name", value_name = "NAME")]
        names: Vec<String>,
        /// Only those that ran since this date or age (7d)
        #[arg(long, value_name = "WHEN", value_parser = Time::at_or_ago)]
        since: Option<Time>,
        #[command(flatten)]
        reading: Reading,
    },
    /// Store a prompt's versions. One that quotes a golden case is refused
    Prompt {
        /// Its name in Langfuse [default: the app's name]
        name: Option<String>,
        /// Record Langfuse's production version as live. Only for an app with none
        #[arg(long)]
        production: bool,
    },
}

#[derive(Subcommand)]
pub enum Push {
    /// Write the golden set to a dataset, which is made if need be
    #[command(alias = "dataset")]
    Cases {
        /// [default: the app's name]
        dataset: Option<String>,
        /// Archive the items that the golden set lacks
        #[arg(long)]
        prune: bool,
        /// Say what would change, and send nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Write people's labels as scores on their traces
    Labels {
        /// The scores' name
        #[arg(long, default_value = "human_label")]
        name: String,
    },
    /// Add a version to a prompt, and label it
    Prompt {
        /// [default: latest, or production with --production]
        version: Option<String>,
        /// The prompt's name in Langfuse [default: the app's name]
        #[arg(long)]
        name: Option<String>,
        /// Move this label, such as staging, to it. Repeatable
        #[arg(long = "label", value_name = "LABEL")]
        labels: Vec<String>,
        /// Move Langfuse's production label to it. Only for the version in production here
        #[arg(long)]
        production: bool,
    },
}

/// Of the flags for reading files, only these mean anything for an experiment.
fn for_scores(flag: Arg) -> Arg {
    match flag.get_id().as_str() {
        "criteria" => {
            flag.value_name("SCORE,…").help("The scores that count [default: all]").help_heading(None)
        }
        "pass_at" => flag.help_heading(None),
        _ if flag.get_help_heading().is_some() => flag.hide(true).help_heading(None),
        _ => flag,
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Langfuse { url, direction } = self;
        let langfuse = Langfuse::new(url.as_deref(), &context.progress)?;
        match direction {
            Direction::Pull(pull) => pull.run(context, &langfuse),
            Direction::Push(push) => push.run(context, &langfuse),
        }
    }
}

impl Pull {
    fn run(self, context: &Context, from: &Langfuse) -> Result<Exit> {
        let workbench = &context.workbench;
        let app = &workbench.app_for_new_cases(context.app())?;
        match self {
            Self::Dataset { dataset, prune } => {
                let dataset = dataset.as_ref().unwrap_or(app);
                let pulled = context.working(|_| workbench.pull_dataset(from, dataset, app, prune))?;
                context.answer(&pulled, || present::pulled_cases(&pulled))
            }
            Self::Experiments { dataset, names, since, reading } => {
                let reading = &reading.options();
                let dataset = dataset.as_ref().unwrap_or(app);
                let wanted = Experiments { app, dataset, names: &names, since, reading };
                let pulled =
                    context.working(|progress| workbench.pull_experiments(from, &wanted, progress))?;
                pulled.notes.iter().for_each(|note| print::note(note));
                context.answer(&pulled, || present::pulled_runs(&pulled))
            }
            Self::Prompt { name, production } => {
                let name = name.as_ref().unwrap_or(app);
                let pulled = context.working(|_| workbench.pull_prompt(from, name, app, production))?;
                context.answer(&pulled, || present::pulled_prompt(&pulled))
            }
        }
    }
}

impl Push {
    fn run(self, context: &Context, to: &Langfuse) -> Result<Exit> {
        let workbench = &context.workbench;
        let app = &workbench.app(context.app())?;
        match self {
            Self::Cases { dataset, prune, dry_run } => {
                let (dataset, how) = (dataset.as_ref().unwrap_or(app), Pushing { prune, dry_run });
                let pushed = context.working(|_| workbench.push_cases(to, dataset, app, how))?;
                context.answer(&pushed, || present::pushed_cases(&pushed))
            }
            Self::Labels { name } => {
                let pushed = context.working(|_| workbench.push_labels(to, app, &name))?;
                context.answer(&pushed, || present::pushed_labels(&pushed))
            }
            Self::Prompt { version, name, labels, production } => {
                let (name, version) = (name.as_ref().unwrap_or(app), version.as_deref());
                let push = PromptPush { name, version, labels: &labels, production };
                let pushed = context.working(|_| workbench.push_prompt_to(to, app, &push))?;
                context.answer(&pushed, || present::pushed_prompt(&pushed))
            }
        }
    }
}
