//! Every way to ask for a run, so that a front end has one path from a form or flags to a result.

use std::sync::Arc;

use serde::Serialize;

use super::{Estimate, Live, Plan, Ran, RunRequest, SOURCE, ToolPlan};
use crate::{
    Progress, Result,
    analysis::cases::ScoredRun,
    config::Argv,
    model::{Name, RunMeta, RunStatus},
    workbench::{Workbench, compare::Comparison, prompts::FILE, triage::CaseSet},
};

#[derive(Debug, Clone)]
pub enum Order {
    Run(RunRequest),
    Rerun(Arc<ScoredRun>, RunRequest),
    Rescore(Arc<ScoredRun>, RunRequest),
    Resume { run_id: String, max_cost_usd: Option<f64> },
}

pub enum Work {
    Own(Box<Plan>),
    /// Another tool makes the run.
    Tool(Box<ToolPlan>),
}

#[derive(Debug, Clone, Serialize)]
pub struct Preview {
    #[serde(skip)]
    pub meta: RunMeta,
    #[serde(flatten)]
    pub estimate: Estimate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_command: Option<Vec<String>>,
    pub notes: Vec<String>,
}

/// What a rerun's form offers.
#[derive(Debug, Clone, Default)]
pub struct RerunChoices {
    pub models: Vec<String>,
    /// Newest first.
    pub prompts: Vec<String>,
    /// Those that have any cases.
    pub sets: Vec<(CaseSet, Vec<Name>)>,
    pub can_resume: bool,
    pub can_run_golden_set: bool,
}

impl Work {
    pub fn meta(&self) -> &RunMeta {
        match self {
            Self::Own(plan) => &plan.meta,
            Self::Tool(plan) => &plan.meta,
        }
    }

    pub fn notes(&self) -> &[String] {
        match self {
            Self::Own(plan) => &plan.notes,
            Self::Tool(plan) => &plan.notes,
        }
    }

    pub fn live(&self) -> Option<Live> {
        if let Self::Own(plan) = self { Some(plan.live()) } else { None }
    }
}

impl Workbench {
    pub fn prepare(&self, order: &Order) -> Result<Work> {
        let plan = match order {
            Order::Rerun(run, request) if let Some(command) = self.tool_for(run.meta()) => {
                return Ok(Work::Tool(Box::new(self.plan_tool(command, run, request)?)));
            }
            Order::Rerun(run, request) => self.plan_rerun(run, request),
            Order::Run(request) => self.plan_run(request),
            Order::Rescore(run, request) => self.plan_rescore(run, request),
            Order::Resume { run_id, max_cost_usd } => self.plan_resume(run_id, *max_cost_usd),
        };
        Ok(Work::Own(Box::new(plan?)))
    }

    fn tool_for(&self, run: &RunMeta) -> Option<&Argv> {
        let app = self.config.app(&run.app);
        app.rerun.as_ref().filter(|_| run.source != SOURCE || app.target.is_none())
    }

    pub fn preview(&self, work: &Work) -> Preview {
        let (estimate, tool_command) = match work {
            Work::Own(plan) => (self.estimate(plan), None),
            Work::Tool(plan) => {
                (Estimate { cases: plan.cases, ..Estimate::default() }, Some(plan.words.clone()))
            }
        };
        Preview { meta: work.meta().clone(), estimate, tool_command, notes: work.notes().into() }
    }

    pub fn perform(&self, work: Work, progress: &Progress) -> Result<Ran> {
        match work {
            Work::Own(plan) => self.run(*plan, progress),
            Work::Tool(plan) => self.run_tool(*plan, progress),
        }
    }

    pub fn rerun_choices(
        &self,
        app: &str,
        of: Option<&Comparison>,
        progress: &Progress,
    ) -> Result<RerunChoices> {
        let settings = self.config.app(app);
        let versions = self.prompt_history(app)?.versions.into_iter().rev().map(|prompt| prompt.version);
        let mut sets = Vec::new();
        if let Some(comparison) = of {
            for set in [CaseSet::Broken, CaseSet::Flaky, CaseSet::Failing] {
                sets.push((set, self.cases_in(comparison, set, progress)?));
            }
        }
        sets.retain(|(_, cases)| !cases.is_empty());
        let is_stopped = |run: &ScoredRun| run.meta().status == RunStatus::Partial;
        Ok(RerunChoices {
            models: self.config.models.keys().cloned().collect(),
            prompts: settings.prompt.as_ref().map(|_| FILE.into()).into_iter().chain(versions).collect(),
            sets,
            can_resume: of
                .is_some_and(|of| is_stopped(&of.candidate) && self.store.has_journal(of.candidate.id())),
            can_run_golden_set: settings.target.is_some() && !self.golden_versions(app)?.is_empty(),
        })
    }
}
