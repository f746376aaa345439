//! A gate's result in words, tables and JSON.

use itertools::Itertools;
use serde::Serialize;

use super::{
    Document, Layout,
    numbers::{self, count, p_value, points},
    report, rerun,
    text::{plural, some_of},
};
use crate::{
    analysis::{
        gate::{Decision, Gap, Gate, Reason, VsBaseline, Warning},
        pairing::{Breakdown, Change, Pair},
        report::Totals,
    },
    model::{Cell, Name, RunMeta, Table, Tone},
    workbench::compare::Comparison,
};

impl From<Decision> for Cell {
    fn from(decision: Decision) -> Self {
        Self::Status(decision.into(), verdict(decision).1)
    }
}

impl From<Change> for Cell {
    fn from(change: Change) -> Self {
        let (word, tone) = match change {
            Change::Broken => ("broken", Tone::Bad),
            Change::Fixed => ("fixed", Tone::Good),
            Change::StillPasses => ("still passes", Tone::Quiet),
            Change::StillFails => ("still fails", Tone::Quiet),
            Change::OutOfScope => ("not in scope", Tone::Quiet),
            left_out => (left_out.into(), Tone::Warning),
        };
        Self::Status(word, tone)
    }
}

fn verdict(decision: Decision) -> (&'static str, Tone) {
    match decision {
        Decision::Pass => ("✓ GATE PASSED", Tone::Good),
        Decision::Fail => ("✗ GATE FAILED", Tone::Bad),
    }
}

/// The verdict, or for a rerun of picked cases, what became of them.
pub fn heading(comparison: &Comparison) -> (String, Tone) {
    let gate = &comparison.gate;
    let broken = gate.vs_baseline.as_ref().map_or(0, |vs| vs.broken);
    let (word, tone) = verdict(gate.gate);
    rerun::finding(comparison.candidate.meta(), gate.totals.rate(), broken)
        .map_or((word.into(), tone), |found| (found.heading, found.tone))
}

/// "-3.5 points", with "paired" where that is not the gap between the two pass rates.
pub fn net_change(gate: &Gate, vs: &VsBaseline) -> String {
    let net = points(vs.net_points);
    let adds_up = net == points(100.0 * (gate.totals.pass_rate - vs.baseline.pass_rate));
    format!("{net} points{}", if adds_up { "" } else { " paired" })
}

/// "pr-482 (prompt v13) against main-481 (prompt v12)", naming only what differs.
pub fn subject(candidate: &RunMeta, baseline: Option<&RunMeta>) -> String {
    let describe = |run: &RunMeta, other: Option<&RunMeta>| {
        let prompt = run
            .prompt_version
            .as_ref()
            .filter(|_| other.is_none_or(|other| other.prompt_version != run.prompt_version));
        let model = run.model.clone().filter(|_| other.is_none_or(|other| other.model != run.model));
        let version = prompt.map(|version| format!("prompt {version}")).into_iter().chain(model).join(", ");
        if version.is_empty() { run.run_id.clone() } else { format!("{} ({version})", run.run_id) }
    };
    let against = baseline.map(|baseline| format!(" against {}", describe(baseline, Some(candidate))));
    describe(candidate, baseline) + &against.unwrap_or_default()
}

/// What flipped, and whether that is more than noise where the run can tell.
pub fn flips(comparison: &Comparison) -> Option<String> {
    change(&comparison.gate, comparison.candidate.meta().picked_from().is_none())
}

fn change(gate: &Gate, is_a_test: bool) -> Option<String> {
    let vs = gate.vs_baseline.as_ref().filter(|vs| vs.paired > 0)?;
    let among = plural(vs.paired, "paired case");
    if vs.broken + vs.fixed == 0 && vs.z == 0.0 {
        return Some(format!("Nothing flipped among {among}."));
    }
    let errors = if vs.broken_by_errors > 0 {
        format!(" ({} by errors)", count(vs.broken_by_errors))
    } else {
        String::new()
    };
    let finding = match vs.improved {
        true => "That is a real improvement",
        false if gate.reasons.iter().any(|reason| matches!(reason, Reason::Regression { .. })) => {
            "That is more than noise"
        }
        false => "Overall that could be noise",
    };
    let were = if vs.fixed == 1 { "was" } else { "were" };
    let counts =
        format!("{} broke{errors} and {} {were} fixed among {among}.", count(vs.broken), count(vs.fixed));
    Some(if is_a_test { format!("{counts} {finding} (z {:.2}).", vs.deciding_z) } else { counts })
}

pub fn reason(reason: &Reason) -> String {
    match reason {
        Reason::HardCheck { criterion, case_ids } => {
            format!(
                "Hard check `{criterion}` failed on {}: {}.",
                plural(case_ids.len(), "case"),
                some_of(case_ids, 3)
            )
        }
        Reason::Regression { z } => format!("More cases broke than noise explains (z {z:.2})."),
        Reason::CriterionRegression { criterion, broken, fixed, p_adjusted } => {
            format!(
                "`{criterion}` regressed: {broken} newly failed it, {fixed} newly passed (adjusted p {}).",
                p_value(*p_adjusted)
            )
        }
        Reason::Incomplete(Gap::NotFinished { run_id }) => format!("{run_id} did not finish."),
        Reason::Incomplete(Gap::NoCases) => "The run has no cases.".into(),
        Reason::Incomplete(Gap::NoPairs) => {
            "No case could be paired with the baseline, so nothing was compared.".into()
        }
        Reason::Incomplete(Gap::HardCheckNotEvaluated { criterion, case_ids }) => {
            format!(
                "Hard check `{criterion}` could not be evaluated on {}: {}.",
                plural(case_ids.len(), "case"),
                some_of(case_ids, 3)
            )
        }
        Reason::Incomplete(Gap::Unscored { run_id, attempts, of }) => {
            format!(
                "Too much of {run_id} is unscored or has a scorer error: {} of {}.",
                count(*attempts),
                plural(*of, "attempt")
            )
        }
        Reason::Incomplete(Gap::Errors { attempts, of }) => {
            format!(
                "The app failed to answer in most of the run: {} of {}.",
                count(*attempts),
                plural(*of, "attempt")
            )
        }
        Reason::Incomplete(Gap::LeftOut { cases, of }) => {
            format!(
                "Too much of the baseline is missing, changed or unpairable: {} of {}.",
                count(*cases),
                plural(*of, "case")
            )
        }
    }
}

pub fn warning(warning: &Warning) -> String {
    match warning {
        Warning::JudgeNotTrusted(doubt) => super::judges::doubt(doubt),
        Warning::NoBaseline => "There is no baseline, so nothing was compared.".into(),
        Warning::JudgeChanged { criterion, baseline, candidate } => format!(
            "`{criterion}` was judged by {} before and by {} now, so its flips may come from the judge.",
            some_of(baseline, 2),
            some_of(candidate, 2)
        ),
        Warning::CriterionVanished { criterion } => {
            format!("`{criterion}` is in the baseline and was not checked in this run.")
        }
        Warning::UnequalRepeats => {
            "The runs repeat cases a different number of times, so z compares pass fractions.".into()
        }
    }
}

/// The cases that the test could not use.
pub fn left_out(vs: &VsBaseline) -> Option<String> {
    let kinds = [
        (vs.missing, "missing"),
        (vs.added, "added"),
        (vs.changed, "changed"),
        (vs.unpairable, "unpairable"),
    ];
    let listed = kinds
        .iter()
        .filter(|(cases, _)| *cases > 0)
        .map(|(cases, kind)| format!("{} {kind}", count(*cases)))
        .join(", ");
    (!listed.is_empty()).then(|| format!("Left out of the test: {listed}."))
}

/// How small a drop this comparison could have shown.
pub fn sensitivity(vs: &VsBaseline) -> String {
    match vs.detectable_points {
        Some(drop) => format!("The smallest drop that this comparison could show is {drop:.1} points."),
        None => "These are too few paired cases to tell any drop from noise.".into(),
    }
}

/// Cost and latency on both sides, where both are known.
pub fn cost_and_latency(gate: &Gate) -> Option<String> {
    let vs = gate.vs_baseline.as_ref()?;
    let (before, after) = (&vs.baseline, &gate.totals);
    let for_a_thousand = |totals: &Totals| {
        let cost_usd = totals.cost_usd.map(|usd| usd * 1000.0 / totals.attempts as f64);
        report::cost(&Totals { cost_usd, ..totals.clone() })
    };
    // A smoke run costs less than its baseline without being cheaper.
    let cost = before.cost_usd.and(after.cost_usd).map(|_| match before.attempts == after.attempts {
        true => format!("Cost {} → {}.", report::cost(before), report::cost(after)),
        false => format!("Cost of 1,000 attempts {} → {}.", for_a_thousand(before), for_a_thousand(after)),
    });
    let latencies = before.p95_latency_ms.zip(after.p95_latency_ms);
    let latency =
        latencies.map(|(was, is)| format!("p95 latency {} → {}.", numbers::millis(was), numbers::millis(is)));
    Some(cost.into_iter().chain(latency).join(" ")).filter(|text| !text.is_empty())
}

/// Every sentence under the heading, most important first.
pub fn sentences(comparison: &Comparison) -> Vec<(String, Option<Tone>)> {
    let gate = &comparison.gate;
    let Some(caveat) = rerun::caveat(comparison.candidate.meta()) else { return explanation(gate) };
    let is_of_a_test =
        |why: &Reason| matches!(why, Reason::Regression { .. } | Reason::CriterionRegression { .. });
    let reasons = gate.reasons.iter().filter(|why| !is_of_a_test(why));
    itertools::chain!(
        [(caveat, Some(Tone::Warning))],
        flips(comparison).map(|text| (text, None)),
        reasons.map(|why| (reason(why), Some(Tone::Bad))),
        warnings(gate),
        gate.vs_baseline.as_ref().and_then(left_out).map(|text| (text, Some(Tone::Quiet))),
    )
    .collect()
}

fn warnings(gate: &Gate) -> impl Iterator<Item = (String, Option<Tone>)> {
    let texts = report::gaps(&gate.totals).into_iter().chain(gate.warnings.iter().map(warning));
    texts.map(|text| (text, Some(Tone::Warning)))
}

/// A criterion can break on more cases than broke overall, which looks like a slip unless it is said.
fn reason_beside(why: &Reason, vs: Option<&VsBaseline>) -> String {
    match (why, vs) {
        (Reason::CriterionRegression { broken, .. }, Some(vs)) if *broken > vs.broken => {
            format!("{} That counts cases that already failed on others.", reason(why))
        }
        _ => reason(why),
    }
}

/// The sentences of a run that is a test of its own.
fn explanation(gate: &Gate) -> Vec<(String, Option<Tone>)> {
    let vs = gate.vs_baseline.as_ref();
    let rates = match vs {
        Some(vs) => format!(
            "Pass rate {} → {}, {} points when paired.",
            numbers::rate(vs.baseline.rate()),
            numbers::rate(gate.totals.rate()),
            points(vs.net_points)
        ),
        None => report::pass_rate(&gate.totals),
    };
    // The sentence on what flipped already states an overall regression.
    let reasons = gate.reasons.iter().filter(|reason| !matches!(reason, Reason::Regression { .. }));
    let background =
        [vs.and_then(left_out), vs.filter(|vs| vs.paired > 0).map(sensitivity), cost_and_latency(gate)];
    (change(gate, true).map(|text| (text, None)).into_iter())
        .chain(reasons.map(|why| (reason_beside(why, vs), Some(Tone::Bad))))
        .chain([(rates, None)])
        .chain(warnings(gate))
        .chain(background.into_iter().flatten().map(|text| (text, Some(Tone::Quiet))))
        .collect()
}

/// The criteria or tags on which something flipped.
pub fn breakdown_table(title: &str, kind: &str, breakdowns: &[Breakdown]) -> Table {
    let rows = breakdowns.iter().filter(|test| test.broken + test.fixed > 0).map(|test| {
        let finding = if test.regressed { Cell::Status("regressed", Tone::Bad) } else { Cell::Empty };
        vec![
            test.name.into(),
            test.broken.into(),
            test.fixed.into(),
            test.paired.into(),
            Cell::Points(test.net_points),
            finding,
        ]
    });
    Table::new(title, &[kind, "broken", "fixed", "of", "points", "finding"], rows)
}

/// The cases whose change is `wanted`, by id alone, which needs no text.
pub fn cases_table(title: &str, comparison: &Comparison, wanted: impl Fn(Change) -> bool) -> Table {
    let row = |pair: &Pair| {
        let (_, after) = comparison.sides(pair);
        let failing = after.map(|case| match case.tally.outcome() {
            outcome if outcome.is_decided() => case.failing_criteria().join(", ").into(),
            outcome => Cell::from(outcome),
        });
        vec![
            pair.case_id.into(),
            pair.change.into(),
            failing.into(),
            after.map(|case| comparison.candidate.tags(case).iter().join(", ")).into(),
        ]
    };
    Table::new(
        title,
        &["case", "change", "failing", "tags"],
        comparison.pairs().iter().filter(|pair| wanted(pair.change)).map(row),
    )
}

/// The heading and the sentences under it.
pub fn verdict_in_words(comparison: &Comparison) -> Document {
    let (word, tone) = heading(comparison);
    let subject = subject(comparison.candidate.meta(), comparison.baseline.as_ref().map(|run| run.meta()));
    let heading = Document::default().heading(format!("{word}  {subject}"), Some(tone));
    sentences(comparison).into_iter().fold(heading, |document, (text, tone)| document.sentences([text], tone))
}

pub fn document(comparison: &Comparison) -> Document {
    let document = verdict_in_words(comparison);
    let Some(vs) = &comparison.gate.vs_baseline else { return document };
    document
        .table(breakdown_table("By criterion", "criterion", &vs.by_criterion), Layout::Section(8))
        .table(breakdown_table("By tag", "tag", &vs.by_tag), Layout::Section(5))
        .table(cases_table("Broken", comparison, |change| change == Change::Broken), Layout::Section(12))
        .table(cases_table("Left out", comparison, Change::is_left_out), Layout::Section(5))
}

/// A gate as scripts get it: each reason and warning carries its sentence.
#[derive(Serialize)]
pub struct GateJson<'a> {
    #[serde(flatten)]
    gate: &'a Gate,
    reasons: Vec<Worded<'a, Reason>>,
    warnings: Vec<Worded<'a, Warning>>,
    left_out: Vec<LeftOut>,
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
}

pub fn json(comparison: &Comparison) -> GateJson<'_> {
    let gate = &comparison.gate;
    let left_out = comparison.pairs().iter().filter(|pair| pair.change.is_left_out());
    GateJson {
        gate,
        reasons: gate.reasons.iter().map(|item| Worded { item, message: reason(item) }).collect(),
        warnings: gate.warnings.iter().map(|item| Worded { item, message: warning(item) }).collect(),
        left_out: left_out.map(|pair| LeftOut { case_id: pair.case_id, why: pair.change }).collect(),
    }
}
