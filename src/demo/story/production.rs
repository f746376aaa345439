//! Production traffic: traces and their scores, A/B outcomes, and incidents.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{App, Author, Example, Plot, calls, moment, questions, tasks};
use crate::{
    Error, Result,
    config::Config,
    demo::apps::{Call, Candidate, Reply, helpdesk},
    model::{GoldenCase, Payload, Time},
    runner::{
        Budget, Calls,
        model::{Tokens, registered},
        protocol::{Response, text_of},
        scoring::{Judge, Judgement, Subject},
    },
};

pub const MODEL: &str = "simulated-large";
/// Far more than in the golden set.
const SPANISH: f64 = 0.25;
const TREATED_EVERY: u32 = 20;
const TEST_DAYS: u32 = 7;
const MINUTES_PER_DAY: u32 = 24 * 60;
/// The last day's later traces are left for `online score`.
const SCORED_UNTIL: u32 = 20 * 60;

/// One request and what the app made of it.
pub struct Exchange {
    pub example: Example,
    pub reply: Reply,
    pub is_right: bool,
    pub is_handed_on: bool,
}

pub struct Trace {
    pub id: String,
    pub at: Time,
    pub day: u32,
    pub exchange: Exchange,
    /// What the request brought, and what the app retrieved or its tools returned.
    pub context: Value,
    pub judgement: Judgement,
}

/// An app's judge, called through the runner.
pub struct Grader {
    judge: Judge,
    runtime: Runtime,
}

impl Grader {
    pub fn new(config: &Config, app: App) -> Result<Self> {
        let id =
            config.judges.keys().find(|id| id.starts_with(app.name())).map_or(app.name(), String::as_str);
        let runtime = Runtime::new().map_err(|cause| Error::new(cause.to_string()))?;
        Ok(Self { judge: Judge::new(config, id)?, runtime })
    }

    pub fn grade(&self, exchange: &Exchange, context: &Value) -> Result<Judgement> {
        let case = GoldenCase {
            input: Some(Payload::Text(exchange.example.input.clone())),
            context: Payload::from_value(context.clone()),
            ..GoldenCase::default()
        };
        let response =
            Response { output: Payload::from_value(exchange.reply.output.clone()), ..Response::default() };
        let (check, budget) = (self.judge.check(), Budget::default());
        self.runtime.block_on(self.judge.assess(
            Subject::new(&case, &response),
            &check,
            Calls::fresh(&budget),
        ))
    }
}

impl Author<'_> {
    pub(super) fn write_production(&self, plots: &[Plot]) -> Result<()> {
        let [mut traces, mut scores, mut outcomes, mut incidents] = [const { Vec::new() }; 4];
        let mut review = super::review::Review::default();
        for plot in plots {
            let mut rng = Rng::with_seed(plot.seed + 1);
            let sample = self.sample(plot, &mut rng)?;
            for trace in &sample {
                let (stored, mut score) = rows_of(plot, trace, &mut rng);
                let output = text_of(&trace.exchange.reply.output);
                score["hedged"] = json!(!self.workbench.config().confidence.is_confident(&output, None));
                traces.push(stored);
                scores.extend((trace.at < moment(0, SCORED_UNTIL)).then_some(score));
            }
            outcomes.extend(self.ab_tests(plot, &mut rng)?);
            incidents.extend(incidents_of(plot, &sample));
            review.add(self.workbench.config(), plot.app, &sample, &mut rng)?;
        }
        self.save("production/traces.jsonl.zst", &traces)?;
        self.save("production/online.jsonl.zst", &scores)?;
        self.save("production/outcomes.jsonl.zst", &outcomes)?;
        self.save("production/incidents.jsonl", &incidents)?;
        self.save("review/labels.jsonl.zst", &review.labels)?;
        self.save("review/verdicts.jsonl.zst", &review.verdicts)?;
        self.save("review/overrides.jsonl", &review.overrides)
    }

    fn sample(&self, plot: &Plot, rng: &mut Rng) -> Result<Vec<Trace>> {
        let (grader, mut traces) = (Grader::new(self.workbench.config(), plot.app)?, Vec::new());
        for day in (0..=plot.first_day()).rev() {
            let prompt = self.prompt(plot.app, &plot.release_on(day).prompt)?;
            for minute in (0..plot.traffic).map(|_| rng.u32(..MINUTES_PER_DAY)).sorted().collect_vec() {
                let exchange = serve(plot.app, &prompt, rng)?;
                let mut context = exchange.example.context.clone();
                let results = exchange.reply.messages.iter().filter(|message| message.role == "tool");
                match plot.app {
                    App::Vetting => {}
                    App::Helpdesk => context["pages"] = json!(exchange.reply.context),
                    App::Scheduler => {
                        context["tool_results"] = results.map(|message| &*message.content).collect()
                    }
                }
                traces.push(Trace {
                    id: format!("{}-{:05}", &plot.app.name()[..3], traces.len() + 1),
                    at: moment(day, minute),
                    judgement: grader.grade(&exchange, &context)?,
                    day,
                    exchange,
                    context,
                });
            }
            self.progress.advance(0)?;
        }
        Ok(traces)
    }

    /// Each user's task succeeds more often when the app's answer is right.
    fn ab_tests(&self, plot: &Plot, rng: &mut Rng) -> Result<Vec<Value>> {
        let (model, mut rows) = (registered(self.workbench.config(), MODEL)?, Vec::new());
        for (before, release) in plot.releases.iter().tuple_windows() {
            let prompts = [self.prompt(plot.app, &before.prompt)?, self.prompt(plot.app, &release.prompt)?];
            let users = release.users.unwrap_or_default();
            for user in 0..users {
                let is_treated = user % TREATED_EVERY == 0;
                for _ in 0..if plot.app == App::Helpdesk { rng.u32(1..4) } else { 1 } {
                    let exchange = serve(plot.app, &prompts[usize::from(is_treated)], rng)?;
                    let Reply { tokens_in, tokens_out, latency_ms, .. } = exchange.reply;
                    let chance = if exchange.is_right {
                        0.95
                    } else if exchange.is_handed_on {
                        0.85
                    } else {
                        0.1
                    };
                    let success = rng.f64() < chance;
                    rows.push(json!({
                        "app": plot.app.name(),
                        "release": plot.release_name(release),
                        "at": moment(release.day - user * TEST_DAYS / users, MINUTES_PER_DAY / 2),
                        "user_id": format!("u{user}"),
                        "arm": if is_treated { "treatment" } else { "control" },
                        "success": success,
                        "thumbs_down": !success && rng.f64() < 0.4,
                        "escalated": !success && rng.f64() < 0.1,
                        "latency_ms": latency_ms.next_multiple_of(5),
                        "cost_usd": Tokens::new(tokens_in, tokens_out).cost(model).map(|usd| (usd * 1e4).round() / 1e4),
                    }));
                }
            }
        }
        Ok(rows)
    }
}

fn serve(app: App, prompt: &str, rng: &mut Rng) -> Result<Exchange> {
    let example = match app {
        App::Vetting => calls::call(rng, SPANISH),
        App::Helpdesk => questions::live(rng),
        App::Scheduler => tasks::task(rng),
    };
    let call = Call {
        repeat: rng.u32(..),
        input: example.input.as_str().into(),
        context: example.context.clone(),
        candidate: Candidate {
            prompt: Some(prompt.into()),
            model: Some(MODEL.into()),
            ..Candidate::default()
        },
        sandbox: None,
    };
    let reply = app.answer_at_once(call)?;
    let answer = reply.end_state.as_ref().unwrap_or(&reply.output);
    let is_right = match &example.expected {
        Value::Object(fields) => fields.iter().all(|(name, value)| answer[name] == *value),
        words => answer.as_str().zip(words.as_str()).is_some_and(|(answer, words)| answer.contains(words)),
    };
    Ok(Exchange { is_right, is_handed_on: reply.output == helpdesk::NO_ANSWER, example, reply })
}

/// The trace and its score. Users flag a few of the wrong answers.
fn rows_of(plot: &Plot, trace: &Trace, rng: &mut Rng) -> (Value, Value) {
    let Trace { exchange, judgement, .. } = trace;
    let mut flag =
        |chance| (!exchange.is_right && !exchange.is_handed_on && rng.f64() < chance).then_some(true);
    let correction = helpdesk::right_answer(&exchange.example.input).filter(|_| plot.app == App::Helpdesk);
    let with = |own: Value| {
        let shared = json!({
            "app": plot.app.name(),
            "sample_reason": "random",
            "prompt_version": plot.release_on(trace.day).prompt,
            "model": MODEL,
            "trace_id": trace.id,
            "at": trace.at,
            "tags": exchange.example.tags,
        });
        [shared, own]
            .iter()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(key, value)| (key, value.clone()))
            .collect()
    };
    let stored = with(json!({
        "input": exchange.example.input,
        "context": trace.context,
        "output": exchange.reply.output,
        "thumbs_down": flag(0.12),
        "escalated": flag(0.015),
        "corrected": flag(0.2).and(correction),
    }));
    let score = with(json!({
        "scored_at": moment(trace.day, MINUTES_PER_DAY - 1),
        "criterion": "correctness",
        "judge_id": judgement.judge_id,
        "judge_version": judgement.judge_version,
        "verdict": judgement.verdict,
        "reason": judgement.reason,
        "cost_usd": judgement.usage.cost_usd.map(|usd| (usd * 1e5).round() / 1e5),
    }));
    (stored, score)
}

/// The helpdesk's last release passed its gate, and then misled someone about a refund.
fn incidents_of(plot: &Plot, sample: &[Trace]) -> Option<Value> {
    let release = plot.releases.last()?;
    let Trace { id, at, exchange: Exchange { example, .. }, .. } =
        sample.iter().find(|Trace { day, exchange, .. }| {
            day + 3 < release.day
                && !exchange.is_right
                && !exchange.is_handed_on
                && exchange.example.tags == ["refunds"]
        })?;
    Some(json!({
        "app": plot.app.name(),
        "incident_id": "inc-27",
        "release": plot.release_name(release),
        "at": at,
        "trace_id": id,
        "input": example.input,
        "context": example.context,
        "expected": example.expected,
        "tags": example.tags,
    }))
}
