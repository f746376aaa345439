//! Takes an operator's correction of one field of an answer.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
};

use crate::{
    model::{Name, Override, case_target},
    present,
    tui::{
        Action, Context, Job, Keys, Load, Pane, Screen, Subject,
        widgets::{Field, Form, Input},
    },
    workbench::review::labels::default_labeller,
};

const OTHER: &str = "other";

pub struct Overrides {
    app: Name,
    target_id: String,
    /// The answer's criteria, and the app's trusted reasons.
    load: Load<(), [Vec<String>; 2]>,
    form: Option<Form>,
    saving: Job<String>,
}

pub fn override_case(subject: &mut Subject, cx: &mut Context) {
    if let Some((comparison, case)) = subject.comparison.as_ref().zip(subject.case) {
        let run = comparison.candidate.meta();
        cx.open(Overrides::new(run.app.as_str().into(), &case_target(&run.run_id, &case)));
    }
}

impl Overrides {
    pub fn new(app: Name, target_id: &str) -> Self {
        Self { app, target_id: target_id.into(), load: Load::default(), form: None, saving: Job::default() }
    }

    fn save(&mut self, cx: &mut Context) {
        let values =
            self.form.iter().flat_map(|form| &form.fields).map(|field| field.value().trim().to_owned());
        let Some((criterion, corrected, chosen, typed)) = values.collect_tuple() else { return };
        let correction = Override {
            target_id: self.target_id.clone(),
            app: self.app,
            criterion: criterion.as_str().into(),
            corrected,
            reason: if chosen == OTHER || !typed.is_empty() { typed } else { chosen },
            labeller: Some(default_labeller()),
            ..Override::default()
        };
        self.saving.start(cx, |workbench, _| {
            let stored = workbench.add_override(correction)?;
            Ok(present::review::overridden(&stored, workbench.is_trusted(&stored)))
        });
    }
}

impl Keys for Overrides {
    const TITLE: &str = "Override";
    const ACTIONS: &[Action<Self>] = &[Action::new("enter", "Save the override", Self::save).hint("save")];
}

impl Screen for Overrides {
    fn popup(&self) -> Option<Size> {
        Some(Size::new(74, 4))
    }

    fn crumb(&self) -> String {
        format!("Override {}", self.target_id)
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        self.form.iter_mut().map(|form| form as &mut dyn Pane).collect()
    }

    fn update(&mut self, cx: &mut Context) {
        let (app, target_id) = (self.app, self.target_id.clone());
        let loaded = self.load.poll(cx, (), move |(), workbench, _| {
            let item = workbench.item(Some(&app), &target_id)?;
            Ok([item.correctable(), workbench.config().app(&app).trusted_reasons.0.clone()])
        });
        if let Some([criteria, reasons]) = loaded {
            self.form = Some(Form::new(vec![
                Field::choice("Criterion", criteria, 0),
                Field::text("Corrected", Input::new("what it should have been")),
                Field::choice("Reason", reasons.into_iter().chain([OTHER.into()]), 0),
                Field::text("Or another", Input::new("such as bad audio, which changes no expected value")),
            ]));
        }
        if let Some(outcome) = self.saving.take_or_report(cx) {
            cx.tell(outcome.replace('`', ""));
            cx.session.reload();
            cx.close();
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.load.draw_error(area, buffer);
        self.form.iter_mut().for_each(|form| form.draw(area, buffer));
    }
}
