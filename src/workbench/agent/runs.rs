//! An agent's runs, one at a time and within its budget.

use super::Agent;
use crate::{
    Error, Progress, Result,
    error::ErrorKind,
    locked,
    model::Mode,
    store::sql::Shown,
    workbench::running::{Estimate, Live, Plan, RunRequest, Stop},
};

/// What is left of a session's cap. Each run or edit gets a [`crate::runner::Budget`] of that size.
#[derive(Debug, Clone)]
pub struct Budget {
    limit_usd: f64,
    spent_usd: f64,
    /// How many more runs or calls of unknown cost may start.
    unpriced: usize,
    /// Apps whose runs turned out to report no cost.
    silent_apps: Vec<String>,
    running: Option<String>,
}

impl Budget {
    pub fn new(limit_usd: f64, unpriced: usize) -> Self {
        Self { limit_usd, spent_usd: 0.0, unpriced, silent_apps: Vec::new(), running: None }
    }

    pub fn spent_usd(&self) -> f64 {
        self.spent_usd
    }

    pub fn left_usd(&self) -> f64 {
        (self.limit_usd - self.spent_usd).max(0.0)
    }

    pub(super) fn spend(&mut self, usd: f64) {
        self.spent_usd += usd;
    }

    /// `what` completes "… would cost". With no estimate, one of the unpriced allowance is used up.
    pub(super) fn admit(&mut self, what: &str, estimate_usd: Option<f64>) -> Result<()> {
        match estimate_usd {
            Some(usd) if usd > self.left_usd() => Err(Error::new(format!(
                "{what} would cost about ${usd:.4}, and ${:.4} of the spending cap is left",
                self.left_usd()
            ))
            .hint("A person can raise the cap with --max-cost.")),
            Some(_) => Ok(()),
            None if self.unpriced == 0 => Err(Error::new(format!("the cost of {what} is unknown, so no cap can hold it"))
                .hint("A person can give the model prices in flipside.toml, or allow some such work with --unpriced N.")),
            None => {
                self.unpriced -= 1;
                Ok(())
            }
        }
    }
}

/// A run that the budget allows. Pass it to [`Agent::run`].
pub struct Launch {
    plan: Plan,
    pub estimate: Estimate,
}

impl Launch {
    pub fn live(&self) -> Live {
        self.plan.live()
    }
}

#[derive(Debug, Clone)]
pub struct Launched {
    pub run_id: String,
    pub stopped: Option<Stop>,
}

impl Agent {
    pub fn budget(&self) -> Budget {
        locked(&self.budget).clone()
    }

    /// A run of a prompt version against production's newest. An agent chooses nothing else about it.
    pub fn launch(&self, app: &str, version: &str, mode: Mode) -> Result<Launch> {
        let request = self.workbench.trial_request(app, version, mode)?;
        let mut budget = locked(&self.budget);
        if let Some(other) = &budget.running {
            return Err(Error::new(format!("{other} is still running")).hint("Wait for it, or cancel it."));
        }
        let plan = |max_cost_usd| {
            let planned = self.workbench.plan_run(&RunRequest { max_cost_usd, ..request.clone() });
            planned.map_err(|error| self.discreet(app, version, error))
        };
        let mut capped = plan(Some(budget.left_usd()))?;
        let estimate = self.workbench.estimate(&capped);
        let is_silent = budget.silent_apps.iter().any(|silent| silent == app);
        // With no estimate, a capped run learns the cost from its first attempt.
        if is_silent || (estimate.cost_usd.is_none() && budget.unpriced > 0) {
            budget.admit("this run", None)?;
            capped = plan(None)?;
        } else {
            budget.admit("this run", estimate.cost_usd.or(Some(f64::MIN_POSITIVE)))?;
        }
        budget.running = Some(capped.run_id().into());
        Ok(Launch { plan: capped, estimate })
    }

    pub fn run(&self, Launch { plan, .. }: Launch, progress: &Progress) -> Result<Launched> {
        let meta = plan.meta().clone();
        let of_run = plan.budget();
        let stopped = self.workbench.run_within(plan, &of_run, progress).map(|ran| ran.stopped);
        let mut budget = locked(&self.budget);
        budget.running = None;
        budget.spend(of_run.used_usd());
        budget.silent_apps.extend(matches!(stopped, Ok(Some(Stop::CostUnknown))).then(|| meta.app.clone()));
        let version = meta.prompt_version.unwrap_or_default();
        Ok(Launched {
            run_id: meta.run_id,
            stopped: stopped.map_err(|error| self.discreet(&meta.app, &version, error))?,
        })
    }

    /// Preparing a run reads every case, so its errors may quote one.
    fn discreet(&self, app: &str, version: &str, error: Error) -> Error {
        let hides_nothing = matches!(self.shown(app), Ok(Shown::All));
        if hides_nothing || error.kind == ErrorKind::Cancelled {
            return error;
        }
        Error::new("the run could not be made, and the reason is withheld since it may quote a held-out case")
            .hint(format!("A person can see it with `flipside run --app {app} --prompt {version}`."))
    }
}
