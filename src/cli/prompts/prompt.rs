use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
};

use clap::{Args, Subcommand};
use itertools::Itertools;
use serde_json::json;

use super::{confirm, review};
use crate::{
    Error, Result,
    analysis::prompts::{LATEST, PRODUCTION},
    cli::{Context, Exit, print},
    error::OrCannot,
    present::{self, Document, prompts::Listing, text::visible},
    workbench::{
        promotion::Moved,
        prompts::{Audience, FILE, NewPrompt, read_prompt},
        review::labels::default_labeller,
    },
};

/// The authors that `mcp` and `improve` record.
const AGENTS: [&str; 2] = ["agent", "improve"];

#[derive(Subcommand)]
#[command(
    after_help = "VERSION is a version's name or hash, `latest`, `production`, or `file` for the app's prompt file."
)]
pub enum Command {
    /// List the versions, newest first
    List,
    /// Print a version's text
    Show {
        #[arg(default_value = LATEST)]
        version: String,
    },
    /// Show what changed. With one version, it is compared with production
    Diff {
        #[arg(value_name = "VERSION", num_args = 0..=2)]
        versions: Vec<String>,
    },
    /// Store an edit as `latest`. Text that quotes a golden case is refused
    Push(Push),
    /// Show a version's streak of clean runs, and what blocks its promotion
    Status(Candidate),
    /// Review a version's diff and evidence, and put it in production
    Promote {
        #[command(flatten)]
        candidate: Candidate,
        /// Approve without being asked, unless it is an agent's edit. The rules still apply
        #[arg(long)]
        yes: bool,
    },
    /// Turn down the promotion that awaits approval
    Reject {
        /// Why
        #[arg(long, short = 'm', default_value = "", hide_default_value = true)]
        note: String,
    },
    /// Put an earlier production version back
    Rollback {
        /// [default: the one before the present one]
        version: Option<String>,
    },
}

#[derive(Args)]
pub struct Push {
    /// The new text, or - for stdin [default: the app's prompt file]
    file: Option<PathBuf>,
    /// What changed, and why
    #[arg(long, short = 'm', default_value = "", hide_default_value = true)]
    note: String,
    /// The version's name [default: the next number]
    #[arg(long)]
    name: Option<String>,
    /// Record it as what is live already. Only for an app with no production version
    #[arg(long)]
    production: bool,
}

#[derive(Args)]
pub struct Candidate {
    /// [default: the one that awaits approval, else latest]
    version: Option<String>,
    /// The criterion that must clear the bar [default: the request's, else production's worst]
    #[arg(long)]
    criterion: Option<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (workbench, app) = (&context.workbench, &context.workbench.app(context.app())?);
        let status =
            |of: Candidate| workbench.prompt_status(app, of.version.as_deref(), of.criterion.as_deref());
        match self {
            Self::List => list(context, app),
            Self::Show { version } => show(context, app, &version),
            Self::Diff { versions } => {
                let (before, after) = match &versions[..] {
                    [before, after] => (&**before, &**after),
                    other => (PRODUCTION, other.first().map_or(LATEST, String::as_str)),
                };
                let (before, after) = (workbench.prompt(app, before)?, workbench.prompt(app, after)?);
                let diff = present::prompts::diff(&before, &after);
                if !context.global.json && !io::stdout().is_terminal() {
                    return verbatim(&diff);
                }
                let answer = json!({ "from": before.version, "to": after.version, "diff": diff });
                context.print(&answer, || present::prompts::with_diff(Document::default(), &before, &after))
            }
            Self::Push(push) => push.run(context, app),
            Self::Status(candidate) => {
                let status = status(candidate)?;
                context
                    .answer(&present::promotion::status_json(&status), || present::promotion::status(&status))
            }
            Self::Promote { candidate, yes } => {
                let status = status(candidate)?;
                let version = &status.version.version;
                review(&present::promotion::review(&status));
                if !status.blockers.is_empty() {
                    let run = format!("flipside run --app {app} --prompt {version} --mode full --no-cache");
                    return Err(Error::new(format!("{version} was not promoted"))
                        .hint(format!("`{run}` makes a fresh full run.")));
                }
                // An agent that also has a shell would otherwise approve its own work in passing.
                let is_an_agents = status.request.is_some() || AGENTS.contains(&&*status.version.author);
                confirm(context, &format!("Put {version} in production?"), yes && !is_an_agents).map_err(|error| {
                    if is_an_agents {
                        error.hint("An agent wrote or proposed this version, so --yes does not approve it. Answer in a terminal, or press P in the workbench.")
                    } else {
                        error
                    }
                })?;
                moved(context, &workbench.approve_promotion(&status, &default_labeller())?)
            }
            Self::Reject { note } => {
                let rejection = workbench.reject_promotion(app, &note, &default_labeller())?;
                let sentence = present::prompts::rejected(&rejection);
                context.print(&rejection, || Document::default().sentence(sentence))
            }
            Self::Rollback { version } => {
                moved(context, &workbench.roll_back_prompt(app, version.as_deref(), &default_labeller())?)
            }
        }
    }
}

fn list(context: &Context, app: &str) -> Result<Exit> {
    let history = context.workbench.prompts_with_file(app)?;
    let awaited = context.workbench.pending_promotion(app)?.and_then(|request| request.hash);
    let listings = history.versions.iter().rev().map(|one| Listing::of(one, &history)).collect_vec();
    context.answer(&listings, || match listings.len() {
        0 => Document::default()
            .sentence(format!("{app} has no stored prompt. Add one with `flipside prompt push FILE`.")),
        _ => Document::of(present::prompts::table(&history, awaited.as_deref())),
    })
}

fn show(context: &Context, app: &str, which: &str) -> Result<Exit> {
    let prompt = context.workbench.prompt(app, which)?;
    if context.global.json {
        return context.print(&prompt, Document::default);
    }
    if !io::stdout().is_terminal() {
        return verbatim(&prompt.text);
    }
    print::to_stdout(|out| writeln!(out, "{}", visible(prompt.text.trim_end()))).map(|()| Exit::Success)
}

/// For a file or a pipe, which should get the exact text.
fn verbatim(text: &str) -> Result<Exit> {
    match io::Write::write_all(&mut io::stdout(), text.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write to", Path::new("stdout"), &cause))
        }
        _ => Ok(Exit::Success),
    }
}

fn moved(context: &Context, moved: &Moved) -> Result<Exit> {
    let answer = json!({ "app": moved.to.app, "production": moved.to.version, "replaced": moved.from });
    context.print(&answer, || Document::default().sentence(present::prompts::moved(moved)))
}

impl Push {
    fn run(self, context: &Context, app: &str) -> Result<Exit> {
        let workbench = &context.workbench;
        let text = match &self.file {
            Some(path) => read(path)?,
            None => workbench.prompt(app, FILE)?.text,
        };
        let new = NewPrompt {
            app: app.into(),
            text,
            version: self.name,
            note: self.note,
            author: default_labeller().to_string(),
            ..NewPrompt::default()
        };
        let pushed = if self.production {
            workbench.adopt_prompt(new)?
        } else {
            workbench.push_prompt(new, Audience::Person)?
        };
        let history = workbench.prompt_history(app)?;
        let sentence =
            format!("{} of {app} is labelled {}.", pushed.version, history.labels(&pushed).join(" and "));
        context.print(&Listing::of(&pushed, &history), || Document::default().sentence(sentence))
    }
}

fn read(path: &Path) -> Result<String> {
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path).or_cannot("read", path)?),
    };
    read_prompt(source, path)
}
