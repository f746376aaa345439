//! A gate as scripts get it: each reason and warning carries its sentence.

use serde::Serialize;

use super::reasons::{next_step, reason, warning};
use crate::{
    analysis::{
        baseline::Choice,
        gate::{Gate, Reason, Warning},
        pairing::Change,
    },
    model::Name,
    workbench::{compare::Comparison, decisions::Remark},
};

#[derive(Serialize)]
pub struct GateJson<'a> {
    #[serde(flatten)]
    gate: &'a Gate,
    reasons: Vec<Worded<'a, Reason>>,
    next_step: Option<String>,
    warnings: Vec<Worded<'a, Warning>>,
    #[serde(flatten)]
    choice: &'a Choice,
    left_out: Vec<LeftOut>,
    decisions: Vec<Remark>,
}

#[derive(Serialize)]
struct Worded<'a, T> {
    #[serde(flatten)]
    item: &'a T,
    message: String,
}

#[derive(Serialize)]
struct LeftOut {
    case_id: Name,
    why: Change,
    held: bool,
}

pub fn json(comparison: &Comparison) -> GateJson<'_> {
    let gate = &comparison.gate;
    let left_out = comparison.pairs().iter().filter(|pair| pair.change.is_left_out());
    GateJson {
        gate,
        reasons: gate.reasons.iter().map(|item| Worded { item, message: reason(item) }).collect(),
        next_step: next_step(comparison),
        warnings: gate.warnings.iter().map(|item| Worded { item, message: warning(item) }).collect(),
        choice: &comparison.choice,
        left_out: left_out
            .map(|pair| LeftOut { case_id: pair.case_id, why: pair.change, held: pair.is_held })
            .collect(),
        decisions: comparison.remarks(),
    }
}
