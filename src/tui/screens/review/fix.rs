//! Says what would join the golden set, takes the right answer, and makes the next version.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
};

use crate::{
    model::{Name, Payload, Tone},
    present::{self, text},
    tui::{
        Action, Context, Job, Keys, Load, Pane, Role, Screen,
        widgets::{Field, Form, Input, Paragraph, paragraph},
    },
    workbench::review::fix::{self, FixRequest},
};

const SIZE: Size = Size::new(72, 8);

pub struct Fix {
    app: Name,
    request: FixRequest,
    planning: Load<(), fix::Fix>,
    plan: Option<fix::Fix>,
    /// For a single answer.
    form: Option<Form>,
    saving: Job<fix::Fix>,
}

impl Fix {
    /// Opens it for these answers, each given by its app and its id.
    pub fn open(targets: impl IntoIterator<Item = (Name, String)>, cx: &mut Context) {
        let (apps, target_ids): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
        match apps.into_iter().all_equal_value() {
            Ok(app) => cx.open(Self::new(app, target_ids)),
            Err(_) => cx.warn("Mark the answers of one app."),
        }
    }

    fn new(app: Name, target_ids: Vec<String>) -> Self {
        let request = FixRequest { target_ids, ..FixRequest::default() };
        Self { app, request, planning: Load::default(), plan: None, form: None, saving: Job::default() }
    }

    fn typed(&self) -> Option<String> {
        Some(self.form.as_ref()?.fields[0].value().trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn obstacle(&self) -> Option<&'static str> {
        match &self.plan {
            Some(plan) if !self.saving.is_running() && (!plan.cases.is_empty() || self.typed().is_some()) => {
                None
            }
            Some(_) if self.form.is_some() => Some("Type the right answer first."),
            _ => Some("There is nothing to add."),
        }
    }

    fn save(&mut self, cx: &mut Context) {
        let (app, request) = (self.app, FixRequest { expected: self.typed(), ..self.request.clone() });
        self.saving.start(cx, move |workbench, _| workbench.fix(&app, &request));
    }

    fn words(&self, plan: &fix::Fix) -> Vec<Paragraph> {
        let is_answered = self.typed().is_some();
        let lead = match plan.cases.len().max(is_answered.into()) {
            0 if self.form.is_some() => "Type the right answer to make a case".into(),
            cases => text::plural(cases, "case"),
        };
        let mut words =
            vec![Paragraph::sentence(&format!("{lead} for the next version of `{}`.", self.app), None)];
        if let [case] = &plan.cases[..] {
            let expected = case.expected.as_ref().map(Payload::as_str);
            let parts = [
                ("Cause: ", case.cause.as_deref().unwrap_or_default()),
                ("Expected: ", expected.unwrap_or("none, so its judge scores it")),
            ];
            words.extend(parts.map(|(name, value)| {
                Paragraph::styled(name, Role::Quiet).and(&text::cut(value, 120), Role::Plain)
            }));
        }
        let left_out = present::wrong::left_out(plan).filter(|_| !is_answered);
        words.extend(left_out.map(|why| Paragraph::sentence(&why, Some(Tone::Warning))));
        words
    }
}

impl Keys for Fix {
    const TITLE: &str = "Add to the golden set";
    const ACTIONS: &[Action<Self>] =
        &[Action::new("enter", "Make the next version", Self::save).unless(Self::obstacle).hint("add")];
}

impl Screen for Fix {
    fn popup(&self) -> Option<Size> {
        Some(SIZE)
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        self.form.iter_mut().map(|form| form as &mut dyn Pane).collect()
    }

    fn update(&mut self, cx: &mut Context) {
        let (app, request) = (self.app, self.request.clone());
        if let Some(plan) =
            self.planning.poll(cx, (), move |(), workbench, _| workbench.plan_fix(&app, &request))
        {
            let takes_an_answer = self.request.target_ids.len() == 1
                && plan.left_out.iter().all(|(_, why)| why.is_about_expected());
            let advice = if plan.cases.is_empty() { "type it" } else { "leave empty to keep the above" };
            self.form =
                takes_an_answer.then(|| Form::new(vec![Field::text("Right answer", Input::new(advice))]));
            self.plan = Some(plan);
        }
        if let Some(fix) = self.saving.take_or_report(cx) {
            cx.tell(fix.change.iter().flat_map(present::golden::change).join(" "));
            cx.session.reload();
            cx.close();
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        let Some(plan) = &self.plan else {
            self.planning.draw_error(area, buffer);
            return;
        };
        paragraph(area, buffer, &self.words(plan), area.height.saturating_sub(2));
        self.form.iter_mut().for_each(|form| form.draw(area.rows().next_back().unwrap_or_default(), buffer));
    }
}
