//! The verdict, its reasons, and the cases behind them.

use std::sync::Arc;

use ratatui::{
    buffer::Buffer,
    layout::{Margin, Position, Rect},
    text::Line,
};
use strum::IntoEnumIterator;

use super::{
    Page, Runs,
    cases::{Browser, Grouping, Pick, is_same_pair},
    decide::{self, Decider},
};
use crate::{
    analysis::{gate::Reason, history::History},
    model::Tone,
    present::{self, numbers, text, triage::set_name},
    tui::{
        Action, Context, Keys, Load, Pane, Role, Same, Screen, Subject,
        widgets::{Document, Paragraph, Strip, caption, notice, paragraph},
    },
    workbench::{Workbench, compare::Comparison, triage::CaseSet},
};

/// Everything above the list.
struct Findings {
    comparison: Arc<Comparison>,
    sentences: Vec<Paragraph>,
    sets: Vec<(CaseSet, usize)>,
}

pub struct Gate {
    findings: Option<Findings>,
    load: Load<(Same<Comparison>, Option<Same<History>>), Findings>,
    /// `None` until the user chooses.
    set: Option<CaseSet>,
    strip: Strip,
    browser: Browser,
    /// As it was before a new run was opened, so that Esc finds the same case selected.
    left: Option<Box<Gate>>,
    pub(super) decider: Decider,
}

impl Default for Gate {
    fn default() -> Self {
        let browser = Browser::new(Grouping::Criterion);
        Self {
            findings: None,
            load: Load::default(),
            set: None,
            strip: Strip::default(),
            browser,
            left: None,
            decider: Decider::default(),
        }
    }
}

impl Keys for Gate {
    const TITLE: &str = "Gate";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Open the case", |gate: &mut Self, cx| gate.browser.open(cx))
            .unless(|gate| gate.subject().lacks_case())
            .hint("open"),
        Action::new(
            "right",
            "Show the next set: fixed, flaky, left out, failing, all",
            |gate: &mut Self, _| gate.step(1),
        )
        .unless(Self::is_empty)
        .hint("next set"),
        Action::new("left h", "Show the previous set", |gate, _| gate.step(-1)),
        Action::new("b", "Group by criterion, by tag or not at all", |gate: &mut Self, cx| {
            gate.browser.regroup(cx)
        })
        .unless(Self::is_empty)
        .hint("group"),
        Action::new("i", "Explain the gate in full, by criterion and by tag", Self::explain)
            .unless(Self::is_empty)
            .hint("why"),
        Action::new("a", "Accept the marked cases, or the selected one", |gate: &mut Self, cx| {
            decide::accept(&gate.subject(), gate.subject().cases(), cx)
        })
        .unless(Self::cannot_decide)
        .hint("accept"),
        Action::new("+", "Accept all that this run changed", |gate: &mut Self, cx| {
            decide::accept(&gate.subject(), Vec::new(), cx)
        })
        .unless(|gate| gate.is_empty().or(gate.decider.is_busy())),
        Action::new(
            "z",
            "Quarantine the marked cases, or the selected one, for 14 days",
            |gate: &mut Self, cx| decide::quarantine(&gate.subject(), cx),
        )
        .unless(Self::cannot_decide),
        Action::new("t", "Type a note on the marked cases, or the selected one", |gate: &mut Self, cx| {
            decide::note(&gate.subject(), cx)
        })
        .unless(Self::cannot_decide),
        Action::new("u", "Undo the last acceptance, quarantine or note", |gate: &mut Self, cx| {
            gate.decider.undo(cx)
        })
        .unless(|gate| gate.decider.has_nothing_to_undo()),
        Action::new("x", "Swap the baseline and the candidate", |_: &mut Self, cx| cx.session.swap()).unless(
            |gate| {
                let baseline = gate.findings.as_ref().and_then(|shown| shown.comparison.baseline.as_ref());
                baseline.is_none().then_some("There is no baseline.")
            },
        ),
        Action::new("c", "Choose other runs to compare", |_, cx| cx.show_tab(Runs::TITLE)),
    ];
}

impl Gate {
    fn is_empty(&self) -> Option<&'static str> {
        self.findings.is_none().then_some("No run is shown.")
    }

    fn cannot_decide(&self) -> Option<&'static str> {
        self.subject().lacks_case().or(self.decider.is_busy())
    }

    fn position(&self) -> usize {
        let sets = self.findings.iter().flat_map(|findings| &findings.sets);
        sets.into_iter().position(|&(set, _)| Some(set) == self.set).unwrap_or(0)
    }

    fn step(&mut self, step: isize) {
        let Some(Findings { sets, .. }) = &self.findings else { return };
        self.set = Some(sets[(self.position() as isize + step).rem_euclid(sets.len() as isize) as usize].0);
    }

    fn explain(&mut self, cx: &mut Context) {
        if let Some(findings) = &self.findings {
            cx.open(Page::new(
                "The gate in full",
                Document::from(&present::gate::document(&findings.comparison)),
            ));
        }
    }
}

impl Screen for Gate {
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        if self.findings.is_some() { self.browser.panes() } else { Vec::new() }
    }

    fn subject(&self) -> Subject {
        if self.findings.is_some() { self.browser.subject() } else { Subject::default() }
    }

    fn back(&mut self, cx: &mut Context) -> bool {
        let has_returned = cx.session.go_back();
        if let Some(left) = self.left.take().filter(|_| has_returned) {
            *self = Self { decider: std::mem::take(&mut self.decider), ..*left };
        }
        has_returned
    }

    fn click(&mut self, at: Position, _: &mut Context) {
        let clicked = self.strip.index_at(at).and_then(|index| self.findings.as_ref()?.sets.get(index));
        self.set = clicked.map(|&(set, _)| set).or(self.set);
    }

    fn update(&mut self, cx: &mut Context) {
        self.decider.update(cx);
        let comparison = cx.session.comparison().cloned();
        let is_stale =
            |shown: &Findings| comparison.as_ref().is_none_or(|now| !is_same_pair(now, &shown.comparison));
        if self.findings.as_ref().is_some_and(is_stale) {
            let mut left = std::mem::take(self);
            self.decider = std::mem::take(&mut left.decider);
            self.left = cx.session.is_visiting().then(|| left.into());
        }
        let Some(comparison) = comparison else { return };
        let set = *self.set.get_or_insert_with(|| first_set(&comparison));
        self.browser.list.when_empty(
            format!("No case is {}.", set_name(set).to_lowercase()),
            "← and → show the other sets.",
        );
        self.browser.update(cx, &comparison, Pick::Set(set));
        let key = (Same(comparison), self.browser.history.clone().map(Same));
        let found = self.load.poll(cx, key, |(comparison, history), workbench, _| {
            Ok(findings(workbench, comparison.0, history.as_ref().map(|history| &*history.0)))
        });
        self.findings = found.or(self.findings.take());
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let Some(findings) = &self.findings else {
            return cx
                .session
                .absence()
                .into_iter()
                .for_each(|(message, step)| notice(area, buffer, message, step));
        };
        let gap = u16::from(area.height > 30);
        let area = Rect { y: area.y + gap, height: area.height - gap, ..area };
        let below = draw_headline(&findings.comparison, area, buffer);
        let below = paragraph(below, buffer, &findings.sentences, (area.height / 5).max(3));
        let title = self.browser.draw(below, buffer, Line::default());
        let label = |&(set, cases): &(CaseSet, usize)| {
            let role = match set {
                _ if cases == 0 => Role::Quiet,
                CaseSet::Broken => Role::Bad,
                CaseSet::Fixed => Role::Good,
                CaseSet::Flaky | CaseSet::LeftOut => Role::Warning,
                CaseSet::Failing | CaseSet::All => Role::Plain,
            };
            Line::from(role.span(format!(" {} {} ", set_name(set), numbers::count(cases))))
        };
        let chosen = self.position();
        self.strip.draw(
            title.inner(Margin::new(1, 0)),
            buffer,
            findings.sets.iter().map(label).collect(),
            chosen,
        );
    }
}

/// The set that explains the verdict.
fn first_set(comparison: &Comparison) -> CaseSet {
    let gate = &comparison.gate;
    let has_hard_failure = gate.reasons.iter().any(|reason| matches!(reason, Reason::HardCheck { .. }));
    match &gate.vs_baseline {
        Some(vs) if vs.broken > 0 => CaseSet::Broken,
        Some(_) if !gate.passed() && !has_hard_failure && comparison.count(CaseSet::LeftOut, None) > 0 => {
            CaseSet::LeftOut
        }
        Some(vs) if vs.fixed > 0 && gate.passed() => CaseSet::Fixed,
        _ if gate.totals.passed < gate.totals.cases => CaseSet::Failing,
        _ => CaseSet::All,
    }
}

fn findings(workbench: &Workbench, comparison: Arc<Comparison>, history: Option<&History>) -> Findings {
    let gate = &comparison.gate;
    let mut sentences = present::gate::sentences(&comparison);
    let after_reasons =
        sentences.iter().rposition(|sentence| sentence.1 == Some(Tone::Bad)).map_or(1, |last| last + 1);
    let has_repeats = gate.totals.attempts > gate.totals.cases;
    let repeats =
        has_repeats.then(|| present::report::repeats(&workbench.report(&comparison.candidate))).flatten();
    let added = present::triage::pattern(comparison.pattern(history)).into_iter().chain(repeats);
    sentences.splice(after_reasons..after_reasons, added.map(|text| (text, None)));
    // Warnings must not be the lines that a short screen leaves out.
    let first_plain = after_reasons.min(sentences.len());
    sentences[first_plain..].sort_by_key(|sentence| sentence.1 != Some(Tone::Warning));

    let applies = |set: &CaseSet| {
        comparison.baseline.is_some() || matches!(set, CaseSet::Flaky | CaseSet::Failing | CaseSet::All)
    };
    let sets = CaseSet::iter().filter(applies).map(|set| (set, comparison.count(set, history))).collect();
    let sentences = sentences.iter().map(|(text, tone)| Paragraph::sentence(text, *tone)).collect();
    Findings { comparison, sentences, sets }
}

/// The pass rates, which say nothing of a few picked cases.
fn figures(comparison: &Comparison) -> Line<'static> {
    if comparison.candidate.meta().picked_from().is_some() {
        return Line::default();
    }
    let gate = &comparison.gate;
    let mut figures = Line::from(Role::Strong.span(numbers::percent(gate.totals.pass_rate)));
    if let Some(vs) = &gate.vs_baseline {
        let role = if vs.net_points < 0.0 { Role::Bad } else { Role::Good };
        figures.spans.insert(0, Role::Quiet.span(format!("{} → ", numbers::percent(vs.baseline.pass_rate))));
        figures.push_span(role.span(format!("  {}", present::gate::net_change(gate, vs))));
    }
    figures
}

/// Returns what is left below it.
fn draw_headline(comparison: &Comparison, area: Rect, buffer: &mut Buffer) -> Rect {
    let (heading, tone) = present::gate::heading(comparison);
    let badge = match tone {
        Tone::Good => Role::GoodBadge,
        Tone::Bad => Role::BadBadge,
        Tone::Warning | Tone::Quiet => Role::Chosen,
    };
    let (candidate, baseline) =
        (comparison.candidate.meta(), comparison.baseline.as_ref().map(|run| run.meta()));
    let figures = figures(comparison);
    let badge = badge.span(format!(" {heading} "));
    let subject = Role::Strong.span(text::one_line(&present::gate::subject(candidate, baseline)));
    let fits_beside = badge.width() + subject.width() + figures.width() + 5 <= area.width.into();
    let top = Rect { height: 1, ..area };
    caption(top, buffer, figures.right_aligned());
    if fits_beside {
        caption(top, buffer, Line::from(vec![badge, " ".into(), subject]));
        return Rect { y: area.y + 1, height: area.height - 1, ..area };
    }
    caption(top, buffer, badge.into());
    caption(Rect { y: top.y + 1, ..top }, buffer, subject.into());
    Rect { y: area.y + 2, height: area.height - 2, ..area }
}
