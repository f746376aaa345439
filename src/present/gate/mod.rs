//! A gate's result in words, tables and JSON.

mod baseline;
mod json;
mod reasons;

use itertools::Itertools;

pub use self::{
    baseline::unfit,
    json::{GateJson, json},
    reasons::{next_step, reason, warning},
};
use super::{
    Document, Layout, decisions,
    numbers::{self, count, points},
    report, rerun,
    text::plural,
};
use crate::{
    analysis::{
        gate::{Decision, Gate, Reason, Staleness, VsBaseline, Warning},
        pairing::{Breakdown, Change, Pair},
        report::Totals,
    },
    model::{Cell, RunMeta, Table, Tone},
    workbench::compare::Comparison,
};

type Sentence = (String, Option<Tone>);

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
    // Green is for a run that was compared with something.
    let is_alone = gate.passed() && gate.vs_baseline.is_none();
    let (word, tone) = if is_alone { ("○ NOT COMPARED", Tone::Warning) } else { verdict(gate.gate) };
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
        let other = if vs.accepted > 0 { " else" } else { "" };
        return Some(format!("Nothing{other} flipped among {among}."));
    }
    let errors = if vs.broken_by_errors > 0 {
        let cancelled = (vs.cancelled_errors > 0)
            .then(|| format!(", and {} of the baseline's errors went away", count(vs.cancelled_errors)));
        format!(" ({} by errors{})", count(vs.broken_by_errors), cancelled.unwrap_or_default())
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

/// The cases that the test could not use.
pub fn left_out(vs: &VsBaseline) -> Option<String> {
    let kinds = [
        (vs.missing, "missing"),
        (vs.added, "added"),
        (vs.changed, "changed"),
        (vs.unpairable, "unpairable"),
        (vs.edited, "edited"),
        (vs.accepted, "accepted"),
        (vs.quarantined, "quarantined"),
    ];
    let listed = kinds
        .iter()
        .filter(|(cases, _)| *cases > 0)
        .map(|(cases, kind)| format!("{} {kind}", count(*cases)))
        .join(", ");
    (!listed.is_empty()).then(|| format!("Left out of the test: {listed}."))
}

/// What edits have taken out of the test, which a reviewer must not miss.
fn edits(vs: &VsBaseline) -> Option<Sentence> {
    let edited = (vs.edited > 0)
        .then(|| format!("The golden set's edits rewrite or retire {}.", plural(vs.edited, "case")));
    let held = (vs.held > 0).then(|| {
        format!(
            "Held against the run: {} that passed, or passed a check, before an edit.",
            plural(vs.held, "case")
        )
    });
    let tone = held.as_ref().map(|_| Tone::Warning);
    Some((edited.into_iter().chain(held).join(" "), tone)).filter(|(text, _)| !text.is_empty())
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

/// Every sentence under the heading, most important first. The quiet ones are background.
pub fn sentences(comparison: &Comparison) -> Vec<Sentence> {
    let gate = &comparison.gate;
    let vs = gate.vs_baseline.as_ref();
    let caveat = rerun::caveat(comparison.candidate.meta());
    let is_a_test = caveat.is_none();
    let mut all = Vec::new();
    let mut add =
        |tone, texts: Vec<Option<String>>| all.extend(texts.into_iter().flatten().map(|text| (text, tone)));

    add(Some(Tone::Warning), vec![caveat]);
    add(None, vec![flips(comparison)]);
    // The heading and the sentence on what flipped say these two already.
    let is_said = |why: &&Reason| matches!(why, Reason::Regression { .. } | Reason::FailingOnRerun { .. });
    add(
        Some(Tone::Bad),
        gate.reasons.iter().filter(|why| !is_said(why)).map(|why| Some(reason_beside(why, vs))).collect(),
    );
    let passed_over = baseline::passed_over(&comparison.choice.passed_over);
    let lacks_a_baseline = comparison.choice.lacks_a_baseline();
    add(
        None,
        vec![
            passed_over.clone().filter(|_| lacks_a_baseline),
            next_step(comparison),
            is_a_test.then(|| rates(gate)),
        ],
    );
    add(Some(Tone::Warning), report::gaps(&gate.totals).into_iter().map(Some).collect());
    for one in gate.warnings.iter().filter(|one| !(lacks_a_baseline && **one == Warning::NoBaseline)) {
        let is_routine = matches!(one, Warning::StaleAcceptance { why: Staleness::Spent, .. });
        add(Some(if is_routine { Tone::Quiet } else { Tone::Warning }), vec![Some(warning(one))]);
    }
    if let Some((text, tone)) = vs.and_then(edits) {
        add(tone, vec![Some(text)]);
    }
    add(None, decisions::sentences(&comparison.remarks_that_matter()).into_iter().map(Some).collect());
    add(Some(Tone::Quiet), vec![vs.and_then(left_out)]);
    if is_a_test {
        let sensitivity = vs.filter(|vs| vs.paired > 0).map(sensitivity);
        add(
            Some(Tone::Quiet),
            vec![
                sensitivity,
                cost_and_latency(gate),
                baseline::chosen(comparison),
                passed_over.filter(|_| !lacks_a_baseline),
            ],
        );
    }
    all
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

fn rates(gate: &Gate) -> String {
    let Some(vs) = &gate.vs_baseline else { return report::pass_rate(&gate.totals) };
    let [before, after] = [&vs.baseline, &gate.totals].map(|totals| numbers::rate(totals.rate()));
    format!("Pass rate {before} → {after}, {} points when paired.", points(vs.net_points))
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
        .table(decisions::table(&comparison.remarks()), Layout::Section(5))
}
