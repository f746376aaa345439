use clap::Args;
use serde_json::json;

use crate::{
    Result,
    cli::{
        Context, Exit, print,
        run::limits::{answer_estimate, dollars},
    },
    mcp,
    model::StepKind,
    present::{self, Document},
    workbench::agent::{Agent, Assignment, Budget},
};

#[derive(Args)]
struct Limits {
    /// The most to spend in all, in US dollars
    #[arg(long, value_name = "USD", default_value = "10", value_parser = dollars)]
    max_cost: f64,
    /// How many runs or model calls may start although their cost is unknown
    #[arg(long, value_name = "N", default_value = "0")]
    unpriced: usize,
}

impl Limits {
    fn agent(&self, context: &Context, name: &str) -> Agent {
        Agent::new(context.workbench.clone(), name, Budget::new(self.max_cost, self.unpriced))
    }
}

#[derive(Args)]
pub struct Mcp {
    #[command(flatten)]
    limits: Limits,
}

impl Mcp {
    pub fn run(self, context: &Context) -> Result<Exit> {
        mcp::serve(self.limits.agent(context, "agent"), context.app(), &context.progress)?;
        Ok(Exit::Success)
    }
}

#[derive(Args)]
pub struct Improve {
    /// The criterion to raise
    #[arg(long)]
    criterion: String,
    /// The model of the registry that writes the edits [default: the app's `improve_with`]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The most edits to try
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u16).range(1..))]
    max_rounds: u16,
    /// Estimate the cost of every round, and call nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    limits: Limits,
}

impl Improve {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let app = context.workbench.app(context.app())?;
        let assignment = Assignment {
            app: &app,
            criterion: self.criterion.as_str().into(),
            model: self.model.as_deref(),
            rounds: self.max_rounds.into(),
        };
        let agent = self.limits.agent(context, "improve");
        if self.dry_run {
            return answer_estimate(context, &agent.estimate_improvement(&assignment)?);
        }
        let steps = agent.improve(&assignment, &context.progress, &|step| {
            if !matches!(step.kind, StepKind::Requested | StepKind::Stopped) {
                print::note(&present::promotion::step(step).0);
            }
        })?;
        let last = steps.last();
        let requested =
            last.filter(|step| step.kind == StepKind::Requested).and_then(|step| step.version.as_ref());
        let answer =
            json!({ "requested": requested, "spent_usd": last.map(|step| step.spent_usd), "steps": steps });
        context.print(&answer, || {
            let (outcome, tone) = last.map(present::promotion::step).unwrap_or_default();
            let next = requested.map(|_| {
                format!("Review it with `flipside prompt promote --app {app}`, or with P in the workbench.")
            });
            Document::default().sentences(outcome.lines().map(Into::into), tone).sentences(next, None)
        })?;
        context.progress.check().map(|()| Exit::Success)
    }
}
