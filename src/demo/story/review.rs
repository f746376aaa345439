//! Labels from two simulated labellers, the judges' verdicts on the same traces, and operators' overrides.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    App, moment, pick,
    production::{Grader, Trace},
};
use crate::{Result, config::Config, model::Verdict};

const LABELLERS: [&str; 2] = ["simulated-a", "simulated-b"];
const LABELLERS_SLIP: f64 = 0.025;
const LABELLED_ON: u32 = 6;
const PASSES: usize = 95;
const FAILURES: usize = 35;
const OVERRIDES: usize = 6;
const TRUSTED_REASONS: [&str; 3] = ["wrong_assessment", "too_little_follow_up", "misread_transcript"];

#[derive(Default)]
pub struct Review {
    pub labels: Vec<Value>,
    pub verdicts: Vec<Value>,
    pub overrides: Vec<Value>,
}

impl Review {
    pub fn add(&mut self, config: &Config, app: App, sample: &[Trace], rng: &mut Rng) -> Result<()> {
        let mut older: Vec<_> = sample.iter().filter(|trace| trace.day > LABELLED_ON).collect();
        rng.shuffle(&mut older);
        let (passes, failures): (Vec<&Trace>, Vec<_>) =
            older.iter().partition(|trace| trace.exchange.is_right || trace.exchange.is_handed_on);
        // The scheduler's judge has too few labels to be calibrated.
        let share = if app == App::Scheduler { 4 } else { 1 };
        let first_judge =
            (app == App::Helpdesk).then(|| Grader::new(&on_small_model(config), app)).transpose()?;
        for (traces, count, is_pass) in [(passes, PASSES, true), (failures, FAILURES, false)] {
            for trace in traces.into_iter().take(count / share) {
                let at = moment(LABELLED_ON, rng.u32(9 * 60..17 * 60));
                self.labels.extend(LABELLERS.map(|labeller| {
                    let label = Verdict::of(is_pass != (rng.f64() < LABELLERS_SLIP));
                    json!({"target_id": trace.id, "label": label, "labeller": labeller, "at": at})
                }));
                let earlier = first_judge
                    .as_ref()
                    .map(|judge| judge.grade(&trace.exchange, &trace.context))
                    .transpose()?;
                for (judgement, day) in earlier
                    .iter()
                    .map(|judgement| (judgement, LABELLED_ON))
                    .chain([(&trace.judgement, LABELLED_ON - 1)])
                {
                    self.verdicts.push(json!({
                        "target_id": trace.id,
                        "judge_id": judgement.judge_id,
                        "judge_version": judgement.judge_version,
                        "verdict": judgement.verdict,
                        "reason": judgement.reason,
                        "at": moment(day, 18 * 60),
                    }));
                }
            }
        }
        if app == App::Vetting {
            self.overrides.extend(
                sample.iter().rev().step_by(3).filter_map(|trace| override_of(trace, rng)).take(OVERRIDES),
            );
        }
        Ok(())
    }
}

fn on_small_model(config: &Config) -> Config {
    let mut config = config.clone();
    config.judges.values_mut().for_each(|judge| judge.model = "simulated-small".into());
    config
}

fn override_of(Trace { id, at, exchange, .. }: &Trace, rng: &mut Rng) -> Option<Value> {
    let mut marks = exchange.example.expected.as_object()?.iter();
    let (criterion, corrected) =
        marks.find(|(name, mark)| mark.is_string() && exchange.reply.output[name] != **mark)?;
    let reason =
        if exchange.example.tags.contains(&"bad-audio") { "bad_audio" } else { pick(rng, &TRUSTED_REASONS) };
    Some(json!({
        "target_id": id,
        "criterion": criterion,
        "corrected": corrected,
        "reason": reason,
        "labeller": "simulated-operator",
        "at": at,
    }))
}
