//! `wrong`, `localise`, `fix`, `review`, `label` and `override`.

use clap::{
    Args, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use itertools::Itertools;
use strum::VariantArray;

use super::{
    Context, Exit,
    args::{Reading, or_all},
    print,
    run::limits::{Limits, answer_estimate},
};
use crate::{
    Error, Result,
    analysis::labels::ReviewStatus,
    import::Keep,
    model::{Cause, Label, Name, Override, Trace, Verdict},
    present::{self, Document},
    workbench::{
        golden::read::checks_in,
        review::{
            fix::{FixRequest, Obstacle},
            labels::default_labeller,
            queue::{Queue, USUAL_LIMIT},
            reproduce::USUAL_TIMES,
        },
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// List the answers that were wrong and sounded sure, with accuracy on confident answers
    Wrong {
        /// Only this run [default: production and the newest full run]
        run: Option<String>,
        /// The newest this many of production; 0 for all
        #[arg(long, value_name = "N", default_value_t = USUAL_LIMIT)]
        limit: usize,
        #[command(flatten)]
        reading: Reading,
    },
    /// Ask the app again, uncached, with the same prompt version, model and context
    Reproduce {
        /// A trace id, or RUN:CASE
        target_id: String,
        #[arg(long, value_name = "N", default_value_t = USUAL_TIMES)]
        times: u32,
        /// The right answer, for a trace that has none
        #[arg(long, value_name = "TEXT")]
        expected: Option<String>,
        #[command(flatten)]
        limits: Limits,
    },
    /// Show an answer with its expected value and context, and suggest why it was wrong
    #[command(alias = "localize")]
    Localise {
        /// A trace id, or RUN:CASE
        target_id: String,
    },
    /// Make wrong answers and overrides into cases of the next golden set version
    Fix(FixArgs),
    /// List the review queue, most urgent first
    Review {
        /// The confident answers that failed in this run [default: production]
        run: Option<String>,
        /// The answers that were drawn to calibrate this judge
        #[arg(long, value_name = "JUDGE_ID", conflicts_with = "run")]
        judge: Option<String>,
        /// With the items that are labelled or skipped
        #[arg(long)]
        all: bool,
        /// The newest this many open items; 0 for all
        #[arg(long, value_name = "N", default_value_t = USUAL_LIMIT)]
        limit: usize,
    },
    /// Say whether an answer was right, or undo that
    Label(LabelArgs),
    /// Correct one field of an answer, as an operator
    Override {
        /// A trace id, or RUN:CASE
        target_id: String,
        criterion: String,
        corrected: String,
        /// One of the app's trusted_reasons makes it the expected value
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        who: Who,
    },
}

#[derive(Args)]
pub struct FixArgs {
    /// Trace ids, or RUN:CASE [default: all that people failed or overrode]
    #[arg(value_name = "TARGET_ID")]
    target_ids: Vec<String>,
    /// Only those of this cause
    #[arg(long, value_parser = causes(), ignore_case = true)]
    cause: Option<Cause>,
    /// The right answer, for a single target
    #[arg(long, value_name = "TEXT")]
    expected: Option<String>,
    /// What scores the cases, where there is no one right answer: JSON, or types such as `judge:tone`
    #[arg(long)]
    checks: Option<String>,
    /// Only say what would be added
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct LabelArgs {
    /// A trace id, or RUN:CASE
    #[arg(required_unless_present = "undo")]
    target_id: Option<String>,
    #[arg(value_enum, ignore_case = true, required_unless_present = "undo")]
    label: Option<Choice>,
    /// Why it was wrong
    #[arg(long, value_parser = causes(), ignore_case = true)]
    cause: Option<Cause>,
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// The rubric that it was labelled under [default: it counts for any]
    #[arg(long, value_name = "VERSION")]
    rubric_version: Option<String>,
    /// Take back your newest label, or your newest on this target
    #[arg(long, conflicts_with_all = ["label", "cause", "note", "rubric_version"])]
    undo: bool,
    #[command(flatten)]
    who: Who,
}

#[derive(Args)]
pub struct Who {
    /// Your name [default: $FLIPSIDE_LABELLER, else your login]
    #[arg(long, alias = "labeler", value_name = "NAME")]
    labeller: Option<String>,
}

impl Who {
    fn name(&self) -> Name {
        self.labeller
            .as_deref()
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map_or_else(default_labeller, Name::from)
    }
}

#[derive(ValueEnum, Clone, Copy)]
#[value(rename_all = "UPPER")]
enum Choice {
    Pass,
    Fail,
    Skip,
}

fn causes() -> impl TypedValueParser<Value = Cause> {
    PossibleValuesParser::new(Cause::VARIANTS.iter().map(<&str>::from)).try_map(|word| word.parse::<Cause>())
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let workbench = &context.workbench;
        match self {
            Self::Wrong { run, limit, reading } => {
                let wrong = match run {
                    Some(run) => workbench.wrong_in_run(&*context.run(
                        &run,
                        &reading.selection(&context.global),
                        Keep::Text,
                    )?),
                    None => workbench.wrong(&workbench.app(context.app())?, or_all(limit)),
                }?;
                context.answer(&present::wrong::json(&wrong), || {
                    present::wrong::document(&wrong, context.is_exporting())
                })
            }
            Self::Reproduce { target_id, times, expected, limits } => {
                let mut item = workbench.item(context.app(), &target_id)?;
                item.expected = Trace::payload(&expected).or(item.expected);
                if limits.dry_run {
                    return answer_estimate(context, &workbench.estimate_reproduction(&item, times)?);
                }
                let found = context
                    .working(|progress| workbench.reproduce(&item, times, &limits.budget(), progress))?;
                context.answer(&found, || present::wrong::reproduced(&found))?;
                context.progress.check().map(|()| Exit::Success)
            }
            Self::Localise { target_id } => {
                let wrong = workbench.localise(context.app(), &target_id)?;
                context.answer(&present::wrong::item_json(&wrong, None), || present::wrong::localised(&wrong))
            }
            Self::Fix(args) => fix(context, args),
            Self::Review { run, judge, all, limit } => review(context, run, judge, all, limit),
            Self::Label(args) => label(context, args),
            Self::Override { target_id, criterion, corrected, reason, who } => {
                let item = workbench.item(context.app(), &target_id)?;
                let correction = workbench.add_override(Override {
                    target_id: item.target_id,
                    app: item.app,
                    criterion: criterion.trim().into(),
                    corrected,
                    reason,
                    labeller: Some(who.name()),
                    ..Override::default()
                })?;
                let outcome = present::review::overridden(&correction, workbench.is_trusted(&correction));
                context.answer(&correction, || {
                    Document::default().sentence(outcome).sentence("`flipside fix` makes that version.")
                })
            }
        }
    }
}

fn fix(context: &Context, FixArgs { target_ids, cause, expected, checks, dry_run }: FixArgs) -> Result<Exit> {
    let workbench = &context.workbench;
    let items: Vec<_> = target_ids.iter().map(|name| workbench.item(context.app(), name)).try_collect()?;
    let app = match items.iter().map(|item| item.app).all_equal_value() {
        Ok(app) => app.to_string(),
        Err(None) => workbench.app(context.app())?,
        Err(Some(_)) => {
            return Err(Error::new("these targets belong to several apps").hint("Fix one app's at a time."));
        }
    };
    let request = FixRequest {
        target_ids: items.into_iter().map(|item| item.target_id).collect(),
        cause,
        expected,
        checks: checks_in(checks.as_deref().unwrap_or_default())?,
    };
    let fix = if dry_run { workbench.plan_fix(&app, &request) } else { workbench.fix(&app, &request) }?;
    if !target_ids.is_empty()
        && fix.cases.is_empty()
        && fix.left_out.iter().any(|(_, why)| *why != Obstacle::Duplicate)
    {
        let hint = present::wrong::REMEDY;
        return Err(
            Error::new(format!("no case was made. {}", present::wrong::left_out(&fix).join(" "))).hint(hint)
        );
    }
    context.answer(&fix, || present::wrong::fixed(&fix))
}

fn review(
    context: &Context,
    run: Option<String>,
    judge: Option<String>,
    all: bool,
    limit: usize,
) -> Result<Exit> {
    let workbench = &context.workbench;
    let app = || context.app().map(|app| workbench.app(Some(app))).transpose();
    let queue = match (run, judge) {
        (Some(run), _) => workbench.queue_of_run(&*context.run(
            &run,
            &Reading::default().selection(&context.global),
            Keep::Text,
        )?),
        (_, Some(judge)) => workbench.drawn_queue(app()?.as_deref(), &judge).map(Queue::blinded),
        _ => workbench.queue(app()?.as_deref(), or_all(limit)),
    }?;
    let older = if queue.more { " Older items are left out; --limit 0 takes them all." } else { "" };
    print::note(&format!(
        "{}.{older}",
        present::review::counts(queue.entries.iter().map(|entry| entry.status))
    ));
    let entries =
        queue.entries.iter().filter(|entry| all || entry.status == ReviewStatus::Open).collect_vec();
    context.answer(&entries, || Document::of(present::review::queue_table(entries.iter().copied())))
}

fn label(context: &Context, args: LabelArgs) -> Result<Exit> {
    let (workbench, labeller) = (&context.workbench, args.who.name());
    let target = args.target_id.map(|name| workbench.target(context.app(), &name)).transpose()?;
    let Some(((app, target_id), choice)) = target.clone().zip(args.label) else {
        let label = workbench.last_label(context.app(), labeller, target.as_ref().map(|own| &*own.1))?;
        workbench.label(label.undoing())?;
        return context.answer(&label, || {
            Document::default().sentence(format!("Undid {}", present::review::labelled(&label)))
        });
    };
    let label = workbench.label(Label {
        target_id,
        app,
        labeller,
        label: match choice {
            Choice::Pass => Some(Verdict::Pass),
            Choice::Fail => Some(Verdict::Fail),
            Choice::Skip => None,
        },
        cause: args.cause,
        note: args.note,
        rubric_version: args.rubric_version.as_deref().map(Name::from),
        ..Label::default()
    })?;
    context.answer(&label, || Document::default().sentence(present::review::labelled(&label)))
}
