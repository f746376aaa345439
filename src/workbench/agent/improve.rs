//! The unattended loop: read a criterion's failures, have a model edit the prompt, and run it.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Agent, Launched};
use crate::{
    Error, Progress, Result,
    analysis::{
        gate::Reason,
        promotion::{Finding, Trial},
        prompts::{PRODUCTION, after},
        report::accuracies,
    },
    locked,
    model::{ImprovementStep, Mode, Name, PromptVersion, StepKind, Time},
    runner::{
        Budget,
        model::{Chat, ModelClient, Tokens},
    },
    store::Scope,
    workbench::{
        Workbench,
        promotion::Setup,
        running::{Estimate, Stop},
    },
};

const INSTRUCTIONS: &str = include_str!("improve.md");
const FAILURES_SHOWN: usize = 12;
const CHARS_SHOWN: usize = 3000;
/// For the note and the edit itself, beyond the length of the prompt.
const SPARE_REPLY_TOKENS: u32 = 1000;

#[derive(Debug, Clone)]
pub struct Assignment<'a> {
    pub app: &'a str,
    pub criterion: Name,
    /// Left out, it is the app's `improve_with`.
    pub model: Option<&'a str>,
    pub rounds: usize,
}

impl Workbench {
    /// The steps of the app's newest improvement, in order.
    pub fn last_improvement(&self, app: &str) -> Result<Vec<ImprovementStep>> {
        let mut steps: Vec<ImprovementStep> = self.store.snapshot()?.records(&Scope::app(app))?;
        let newest = steps.iter().map(|step| step.began_at).max();
        steps.retain(|step| Some(step.began_at) == newest);
        Ok(steps)
    }
}

impl Agent {
    fn writer_of<'a>(&'a self, &Assignment { app, model, .. }: &Assignment<'a>) -> Result<&'a str> {
        model.or(self.workbench.config.app(app).improve_with.as_deref()).ok_or_else(|| {
            Error::new("no model is named to write the edits")
                .hint(format!("Give --model NAME, or set `improve_with` under [apps.{app}]. `flipside model list` has the names."))
        })
    }

    /// Of a run of production, and then of every round with its edit and a whole streak of runs.
    pub fn estimate_improvement(&self, assignment: &Assignment) -> Result<Estimate> {
        let (workbench, app) = (&self.workbench, assignment.app);
        let writer = ModelClient::new(&workbench.config, self.writer_of(assignment)?)?;
        let run = workbench.estimate(&workbench.plan_run(&workbench.trial_request(
            app,
            PRODUCTION,
            Mode::Full,
        )?)?);
        let runs = 1 + assignment.rounds * workbench.config.app(app).promotion.clean_runs;
        let mut all = Estimate::of_all(&vec![run; runs]);
        let production = self.prompt(app, PRODUCTION)?;
        let failures = (FAILURES_SHOWN * CHARS_SHOWN / 4) as u32;
        let edit = cost_of_edit(
            &writer,
            Chat::new(Some(INSTRUCTIONS), &production.text).tokens() + failures,
            &production,
        );
        all.cost_usd = all.cost_usd.zip(edit).map(|(runs, edit)| runs + edit * assignment.rounds as f64);
        Ok(all)
    }

    /// Each step is stored and told as it happens. Once work has begun, whatever stops it is its last step.
    pub fn improve(
        &self,
        assignment: &Assignment,
        progress: &Progress,
        tell: &dyn Fn(&ImprovementStep),
    ) -> Result<Vec<ImprovementStep>> {
        let app = assignment.app;
        let name = self.writer_of(assignment)?;
        let writer = ModelClient::new(&self.workbench.config, name)?;
        writer.check_ready()?;
        let production = self.prompt(app, PRODUCTION)?;
        self.workbench.trial_request(app, PRODUCTION, Mode::Full)?;
        let known = self.workbench.baseline_of(Setup { app, prompt: Some(&production), model: None })?;
        known.iter().try_for_each(|run| self.workbench.check_criterion(run, assignment.criterion))?;

        let mut session =
            Session { agent: self, assignment, writer, progress, tell, round: 0, steps: Vec::new() };
        session.record(StepKind::Began, Some(&production), None, name)?;
        let ending = match session.work(production, known.map(|run| run.id().into())) {
            Ok(version) => session.record(StepKind::Requested, Some(&version), None, ""),
            Err(reason) => {
                session.record(StepKind::Stopped, None, None, &reason.to_string().replacen('\n', ". ", 1))
            }
        };
        ending.map(|()| session.steps)
    }
}

struct Session<'a> {
    agent: &'a Agent,
    assignment: &'a Assignment<'a>,
    writer: ModelClient,
    progress: &'a Progress,
    tell: &'a dyn Fn(&ImprovementStep),
    round: usize,
    steps: Vec<ImprovementStep>,
}

/// The version with the highest accuracy among those that pass the gate. Each edit starts from it.
struct Best {
    prompt: PromptVersion,
    run_id: String,
    accuracy: f64,
}

#[derive(Deserialize)]
struct Edit {
    prompt: String,
    #[serde(default)]
    note: String,
}

impl Session<'_> {
    /// The version whose promotion it requested, or why there is none.
    fn work(&mut self, production: PromptVersion, baseline: Option<String>) -> Result<PromptVersion> {
        let &Assignment { app, criterion, rounds, .. } = self.assignment;
        let run_id = baseline.map_or_else(|| self.run(&production), Ok)?;
        let run = self.agent.workbench.load(&run_id)?;
        self.agent.workbench.check_criterion(&run, criterion)?;
        let to_beat = accuracies(&run).get(&criterion).map_or(0.0, |rate| rate.fraction());
        self.record(StepKind::Baseline, Some(&production), Some((&run_id, Some(to_beat))), "")?;
        let mut best = Best { prompt: production, run_id, accuracy: to_beat };
        while self.round < rounds {
            self.round += 1;
            let Some(version) = self.edit(&best)? else { continue };
            let (kind, trial) = self.try_out(&version, to_beat)?;
            let accuracy = trial.accuracy.map_or(0.0, |rate| rate.fraction());
            if kind == StepKind::Clean {
                let status =
                    self.agent.request_promotion(app, &version.version, &criterion, &version.note)?;
                let is_requested = status.blockers.is_empty();
                return is_requested
                    .then_some(version)
                    .ok_or_else(|| Error::new("`flipside prompt status` says what blocks it."));
            }
            if kind == StepKind::BelowBar && accuracy > best.accuracy {
                best = Best { prompt: version, run_id: trial.run_id, accuracy };
            }
        }
        Err(Error::new(format!(
            "round {rounds} was the last, and the best version is {}.",
            best.prompt.version
        )))
    }

    /// `None` when the reply could not be used.
    fn edit(&mut self, best: &Best) -> Result<Option<PromptVersion>> {
        let reply = self.ask(best)?;
        let object = reply.find('{').zip(reply.rfind('}')).and_then(|(start, end)| reply.get(start..=end));
        let pushed = match object.and_then(|json| serde_json::from_str::<Edit>(json).ok()) {
            None => Err(Error::new("the reply was not a JSON object with a `prompt`")),
            Some(edit) if edit.prompt.trim() == best.prompt.text.trim() => {
                Err(Error::new("the reply changed nothing"))
            }
            Some(edit) => self.agent.push_prompt(
                self.assignment.app,
                edit.prompt,
                edit.note,
                Some(best.prompt.version.clone()),
            ),
        };
        // Running a version again until it is lucky would prove nothing.
        let is_new = |version: &PromptVersion| {
            self.steps.iter().all(|step| step.version.as_ref() != Some(&version.version))
        };
        match pushed {
            Ok(version) if is_new(&version) => {
                self.record(StepKind::Edited, Some(&version), None, &version.note).map(|()| Some(version))
            }
            Ok(tried) => self
                .record(StepKind::Refused, None, None, &format!("the reply was {} again", tried.version))
                .map(|()| None),
            Err(error) => self.record(StepKind::Refused, None, None, &error.message).map(|()| None),
        }
    }

    fn ask(&self, best: &Best) -> Result<String> {
        let &Assignment { app, criterion, .. } = self.assignment;
        let failures =
            self.agent.failures(&best.run_id, Some(app), criterion, 0..FAILURES_SHOWN, CHARS_SHOWN)?;
        match (failures.shown, failures.withheld) {
            (0, 0) => return Err(Error::new(format!("no case fails `{criterion}`."))),
            (0, _) => {
                return Err(Error::new(format!(
                    "only held-out cases fail `{criterion}`, and a model may not read them."
                )));
            }
            _ => {}
        }
        let earlier = self.steps.iter().filter(|step| step.round > 0).map(|step| {
            json!({ "round": step.round, "event": step.kind, "version": step.version, "accuracy": step.accuracy, "note": step.note })
        });
        let brief = json!({
            "criterion": criterion, "accuracy": best.accuracy, "prompt": best.prompt.text,
            "failures": failures.page, "earlier_rounds": earlier.collect_vec(),
        });
        let chat = Chat { schema: Some(reply_schema()), ..Chat::new(Some(INSTRUCTIONS), &brief.to_string()) };
        let estimate = cost_of_edit(&self.writer, chat.tokens(), &best.prompt);
        locked(&self.agent.budget).admit("the next edit", estimate)?;
        let budget = Budget::new(estimate.map(|_| self.agent.budget().left_usd()));
        let reply = self.writer.ask(&chat, &budget, estimate, self.progress);
        locked(&self.agent.budget).spend(budget.used_usd());
        Ok(reply?.text)
    }

    /// Runs a version until it has its streak, or a run is not clean.
    fn try_out(&mut self, version: &PromptVersion, to_beat: f64) -> Result<(StepKind, Trial)> {
        let &Assignment { app, criterion, .. } = self.assignment;
        loop {
            let run_id = self.run(version)?;
            let evidence = self.agent.prompt_status(app, Some(&version.version), Some(&criterion))?.evidence;
            let trial = evidence.runs.into_iter().find(|trial| trial.run_id == run_id);
            let trial = trial.ok_or_else(|| Error::new("the golden set changed during a run."))?;
            let accuracy = trial.accuracy.map(|rate| rate.fraction());
            let kind = match trial.finding {
                Finding::Clean if accuracy > Some(to_beat) => StepKind::Clean,
                Finding::Clean => StepKind::NoBetter,
                Finding::BelowBar => StepKind::BelowBar,
                Finding::GateFailed => StepKind::GateFailed,
                _ => {
                    return Err(Error::new(format!(
                        "{run_id} does not count. `flipside prompt status` says why."
                    )));
                }
            };
            let reasons = trial.reasons.iter().map(|reason| match reason {
                Reason::CriterionRegression { criterion, .. } => format!("`{criterion}` regressed"),
                Reason::HardCheck { criterion, .. } => format!("hard check `{criterion}` failed"),
                other => <&str>::from(other).into(),
            });
            self.record(kind, Some(version), Some((&run_id, accuracy)), &reasons.dedup().join(", "))?;
            if kind != StepKind::Clean || evidence.streak >= evidence.rules.clean_runs {
                return Ok((kind, trial));
            }
        }
    }

    fn run(&self, version: &PromptVersion) -> Result<String> {
        let launch = self.agent.launch(self.assignment.app, &version.version, Mode::Full)?;
        let Launched { run_id, stopped } = self.agent.run(launch, self.progress)?;
        match stopped {
            None => Ok(run_id),
            Some(Stop::Cancelled) => Err(Error::cancelled()),
            Some(Stop::MaxCost) => Err(Error::new(format!("{run_id} reached the spending cap."))),
            Some(Stop::CostUnknown) => {
                Err(Error::new("the app reports no cost, so no cap can hold its runs")
                    .hint("Allow some with --unpriced N."))
            }
            Some(stop) => Err(Error::new(format!("{run_id} stopped, since {}.", stop.reason()))),
        }
    }

    fn record(
        &mut self,
        kind: StepKind,
        version: Option<&PromptVersion>,
        run: Option<(&str, Option<f64>)>,
        note: &str,
    ) -> Result<()> {
        let at = after(self.steps.last().map(|last| last.at), Time::now());
        let step = ImprovementStep {
            app: self.assignment.app.into(),
            began_at: self.steps.first().map_or(at, |first| first.at),
            at,
            criterion: self.assignment.criterion.to_string(),
            round: self.round,
            kind,
            version: version.map(|version| version.version.clone()),
            run_id: run.map(|(id, _)| id.into()),
            accuracy: run.and_then(|(_, accuracy)| accuracy),
            note: note.into(),
            spent_usd: self.agent.budget().spent_usd(),
        };
        self.agent.workbench.store.write(|transaction| transaction.append(std::slice::from_ref(&step)))?;
        (self.tell)(&step);
        self.steps.push(step);
        Ok(())
    }
}

fn cost_of_edit(writer: &ModelClient, tokens_in: u32, prompt: &PromptVersion) -> Option<f64> {
    Tokens::new(tokens_in, Chat::new(None, &prompt.text).tokens() + SPARE_REPLY_TOKENS)
        .cost(writer.settings())
}

fn reply_schema() -> Value {
    json!({
        "type": "object",
        "properties": { "prompt": { "type": "string" }, "note": { "type": "string" } },
        "required": ["prompt", "note"],
        "additionalProperties": false,
    })
}
