//! Picks what to run, and shows the command and the cost before anything starts.

use std::sync::Arc;

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect, Size},
    text::Line,
};

use super::{Running, WIDTH, draw_lines, error_lines, lines};
use crate::{
    Progress, Result,
    model::{Mode, Name},
    present::{self, numbers::count},
    tui::{
        Action, Context, Keys, Load, Pane, Role, Screen, Subject,
        widgets::{Field, Form},
    },
    workbench::{
        Workbench,
        compare::Comparison,
        running::{CaseScope, Order, Preview, RerunChoices, RunRequest},
        triage::CaseSet,
    },
};

const REPEATS: [u32; 4] = [1, 3, 5, 10];
const COMMAND_LINES: usize = 2;
/// Room for the command, the estimate and a note, so that the form stays still while they load.
const LINES_BELOW: u16 = 7;

pub struct Launch {
    pointed_at: Option<PointedAt>,
    finding: Load<(), Offer>,
    offer: Option<Offer>,
    form: Form,
    order: Option<Order>,
    command: String,
    previewing: Load<Vec<usize>, Preview>,
    /// With the choices that it is for.
    preview: Option<(Vec<usize>, Preview)>,
}

/// What was on screen when the form was asked for.
#[derive(Clone)]
struct PointedAt {
    app: Option<String>,
    comparison: Option<Arc<Comparison>>,
    run_id: Option<String>,
    cases: Vec<Name>,
    /// The cases were picked from a run, and not from the golden set.
    are_of_run: bool,
}

struct Offer {
    app: String,
    comparison: Option<Arc<Comparison>>,
    /// The comparison's baseline, when it is not the run's usual one.
    baseline: Option<String>,
    choices: RerunChoices,
    scopes: Vec<(String, Scope)>,
}

enum Scope {
    Rest,
    /// With the word that `--only` has for them.
    Cases(Vec<Name>, Option<&'static str>),
    WholeRun,
    GoldenSet(Mode, Vec<Name>),
}

impl Launch {
    /// Asks about a run that is already decided.
    pub fn of(request: RunRequest) -> Self {
        let order = Order::Run(request);
        Self { command: present::running::command(&order, None), order: Some(order), ..Self::new(None) }
    }

    pub(super) fn from_subject(subject: &Subject, cx: &Context) -> Self {
        let of_session = || cx.session.comparison().cloned().filter(|_| subject.run_id.is_none());
        Self::new(Some(PointedAt {
            app: cx.session.app().map(Into::into),
            comparison: subject.comparison.clone().or_else(of_session),
            run_id: subject.run_id.clone(),
            cases: subject.cases(),
            are_of_run: subject.comparison.is_some(),
        }))
    }

    fn new(pointed_at: Option<PointedAt>) -> Self {
        Self {
            pointed_at,
            finding: Load::default(),
            offer: None,
            form: Form::new(Vec::new()),
            order: None,
            command: String::new(),
            previewing: Load::default(),
            preview: None,
        }
    }

    fn chosen(&self) -> Vec<usize> {
        self.form.fields.iter().map(Field::chosen).collect()
    }

    fn current_preview(&self) -> Option<&Preview> {
        self.preview.as_ref().filter(|(chosen, _)| *chosen == self.chosen()).map(|(_, preview)| preview)
    }

    fn start(&mut self, cx: &mut Context) {
        if let Some(order) = self.order.take() {
            cx.close();
            cx.open(Running::start(order, cx));
        }
    }

    fn below(&self) -> Vec<Line<'static>> {
        let mut shown = lines(&self.command, Role::Accent);
        if shown.len() > COMMAND_LINES {
            shown.truncate(COMMAND_LINES);
            shown.push(Role::Quiet.span("… Ctrl-Y copies all of it.").into());
        }
        match (self.finding.error().or(self.previewing.error()), self.current_preview()) {
            (Some(error), _) => shown.extend(error_lines(error)),
            (_, Some(preview)) => {
                shown.extend(lines(&present::running::candidate(&preview.meta), Role::Quiet));
                shown.extend(lines(&present::running::forecast(preview), Role::Strong));
                shown.extend(preview.notes.iter().flat_map(|note| lines(note, Role::Warning)));
            }
            _ => shown.push(Role::Quiet.span("Estimating…").into()),
        }
        shown
    }

    fn form_height(&self) -> u16 {
        if self.form.fields.is_empty() { 0 } else { self.form.height() + 1 }
    }
}

impl Offer {
    fn find(at: PointedAt, workbench: &Workbench, progress: &Progress) -> Result<Self> {
        let comparison = match (at.comparison, at.run_id) {
            (None, Some(id)) => Some(Arc::new(workbench.compare(workbench.load(&id)?, None)?)),
            (comparison, _) => comparison,
        };
        let run = comparison.as_ref().map(|comparison| &comparison.candidate);
        let app = run.map_or_else(|| workbench.app(at.app.as_deref()), |run| Ok(run.meta().app.clone()))?;
        let choices = workbench.rerun_choices(&app, comparison.as_deref(), progress)?;
        let usual = run.and_then(|run| workbench.default_baseline(run.meta()).ok().flatten());
        let baseline = comparison.as_ref().and_then(|comparison| comparison.baseline.as_ref());
        let baseline = baseline.filter(|baseline| usual.is_none_or(|usual| usual.id() != baseline.id()));

        let mut scopes = Vec::from_iter(choices.can_resume.then(|| ("the rest".into(), Scope::Rest)));
        let mut picked = at.cases;
        picked.retain(|id| !at.are_of_run || run.is_some_and(|run| run.case(id).is_some()));
        if !picked.is_empty() {
            let label = if picked.len() == 1 {
                "this case".into()
            } else {
                format!("{} marked", count(picked.len()))
            };
            let scope =
                if at.are_of_run { Scope::Cases(picked, None) } else { Scope::GoldenSet(Mode::Full, picked) };
            scopes.push((label, scope));
        }
        for (set, cases) in &choices.sets {
            let word = match set {
                CaseSet::Broken => "broken",
                CaseSet::Flaky => "flaky",
                _ => "failed",
            };
            scopes.push((format!("{} {word}", count(cases.len())), Scope::Cases(cases.clone(), Some(word))));
        }
        scopes.extend(run.map(|run| (format!("all {}", count(run.cases.len())), Scope::WholeRun)));
        if choices.can_run_golden_set || scopes.is_empty() {
            scopes.push(("smoke".into(), Scope::GoldenSet(Mode::Smoke, Vec::new())));
            scopes.push(("golden set".into(), Scope::GoldenSet(Mode::Full, Vec::new())));
        }
        Ok(Self { app, baseline: baseline.map(|run| run.id().into()), comparison, choices, scopes })
    }

    fn form(&self) -> Form {
        let after_default = |others: &[String]| ["default".to_owned()].into_iter().chain(others.to_vec());
        Form::new(vec![
            Field::choice("Cases", self.scopes.iter().map(|(label, _)| label), 0),
            Field::choice("Model", after_default(&self.choices.models), 0),
            Field::choice("Prompt", after_default(&self.choices.prompts), 0),
            Field::choice("Repeats", after_default(&REPEATS.map(|repeats| repeats.to_string())), 0),
        ])
    }

    /// With its command line.
    fn order(&self, form: &Form) -> Option<(Order, String)> {
        let [scope, model, prompt, repeats] = &form.fields[..] else { return None };
        let other = |field: &Field| (field.chosen() > 0).then(|| field.value());
        let request = RunRequest {
            model: other(model),
            prompt_version: other(prompt),
            repeats: repeats.value().parse().ok(),
            ..RunRequest::default()
        };
        let run = self.comparison.as_ref().map(|comparison| comparison.candidate.clone());
        let again = RunRequest { baseline: self.baseline.clone(), ..request.clone() };
        let (order, only) = match &self.scopes.get(scope.chosen())?.1 {
            Scope::Rest => (Order::Resume { run_id: run?.id().into(), max_cost_usd: None }, None),
            Scope::Cases(ids, only) => {
                (Order::Rerun(run?, RunRequest { scope: CaseScope::of_cases(ids.clone()), ..again }), *only)
            }
            Scope::WholeRun => (Order::Rerun(run?, again), None),
            Scope::GoldenSet(mode, ids) => {
                let (app, scope) = (Some(self.app.clone()), CaseScope::of_cases(ids.clone()));
                (Order::Run(RunRequest { app, mode: *mode, scope, ..request }), None)
            }
        };
        let command = present::running::command(&order, only);
        Some((order, command))
    }
}

impl Keys for Launch {
    const TITLE: &str = "Start a run";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("enter", "Start the run", Self::start)
            .unless(|launch| {
                launch.current_preview().is_none().then_some("There is no estimate to start from.")
            })
            .hint("start"),
        Action::new("ctrl-y", "Copy the command", |launch: &mut Self, cx| cx.copy(launch.command.clone()))
            .hint("copy the command"),
    ];
}

impl Screen for Launch {
    fn popup(&self) -> Option<Size> {
        Some(Size::new(WIDTH, self.form_height() + LINES_BELOW.max(self.below().len() as u16)))
    }

    fn crumb(&self) -> String {
        match &self.order {
            Some(Order::Rerun(run, _)) => format!("Rerun {}", run.id()),
            _ => Self::TITLE.into(),
        }
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        if self.form.fields.is_empty() { Vec::new() } else { vec![&mut self.form] }
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(at) = self.pointed_at.clone()
            && let Some(offer) =
                self.finding.poll(cx, (), |(), workbench, progress| Offer::find(at, workbench, progress))
        {
            (self.form, self.pointed_at) = (offer.form(), None);
            self.offer = Some(offer);
        }
        if self.current_preview().is_some() {
            return;
        }
        if let Some((order, command)) = self.offer.as_ref().and_then(|offer| offer.order(&self.form)) {
            (self.order, self.command, self.preview) = (Some(order), command, None);
        }
        let Some(order) = self.order.clone() else { return };
        let preview =
            move |_, workbench: &Workbench, _: &Progress| Ok(workbench.preview(&workbench.prepare(&order)?));
        if let Some(preview) = self.previewing.poll(cx, self.chosen(), preview) {
            self.preview = Some((self.chosen(), preview));
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let [form, below] =
            Layout::vertical([Constraint::Length(self.form_height()), Constraint::Fill(1)]).areas(area);
        self.form.draw(form, buffer);
        draw_lines(self.below(), below, buffer);
    }
}
