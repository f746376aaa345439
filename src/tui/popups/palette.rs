//! The palette of every action, app, run and saved query, and the picker of apps.

use itertools::Itertools;

use super::{Choice, Picker};
use crate::{
    Result,
    present::{self, numbers},
    tui::{
        Keys, Theme,
        action::Offer,
        registry::TABS,
        screens::{Gate, Sql},
        shell::Layer,
    },
    workbench::Workbench,
};

/// Of all apps together, newest first. The Runs tab has the rest.
const MOST_RUNS: usize = 500;

pub(in crate::tui) fn palette(offers: Vec<(Layer, Offer)>) -> Picker {
    // Moving the cursor is of little use in a palette, so a pane's actions come last.
    let actions =
        offers.into_iter().sorted_by_key(|(layer, _)| *layer == Layer::Pane).map(|(layer, offer)| {
            Choice::new(offer.binding.about, move |cx| {
                cx.later(move |shell, cx| shell.run(layer, offer.index, cx))
            })
            .note(offer.obstacle.unwrap_or_default())
            .aside(offer.binding.first_key())
        });
    let tabs = TABS.iter().zip(crate::tui::everywhere::TAB_KEYS.split(' ')).map(|(tab, digit)| {
        Choice::new(format!("Go to {}", tab.keys.title), |cx| cx.show_tab(tab.keys.title)).aside(digit)
    });
    let themes = Theme::bundled_names().map(|name| {
        Choice::new(format!("Use the {name} theme"), move |cx| {
            cx.theme = Theme::named(name, || None).unwrap_or_default()
        })
    });
    Picker::new("Commands", actions.chain(tabs).chain(themes).collect()).with_found(|workbench, _| {
        let queries = workbench.saved_queries().into_iter().map(|query| {
            let run = move |cx: &mut crate::tui::Context| {
                cx.show_tab(Sql::TITLE);
                cx.with_screen(move |screen: &mut Sql, cx| screen.run_text(&query.sql, cx));
            };
            Choice::new(query.name, run).note(query.description).aside("query")
        });
        let runs = workbench.runs(None, MOST_RUNS)?.runs.into_iter().map(|run| {
            let gate = numbers::cell(&present::runs::gate_cell(&run)).into_owned();
            let note = format!("{}, {}, gate {gate}", run.meta.app, numbers::time(run.meta.created_at));
            let label = run.meta.run_id.clone();
            let open = move |cx: &mut crate::tui::Context| {
                cx.session.compare(&run.meta.run_id, None);
                cx.show_tab(Gate::TITLE);
            };
            Choice::new(label, open).note(note).aside("run")
        });
        Ok(queries.chain(app_choices(workbench)?).chain(runs).collect())
    })
}

pub(in crate::tui) fn apps() -> Picker {
    Picker::new("Apps", Vec::new()).with_found(|workbench, _| app_choices(workbench))
}

fn app_choices(workbench: &Workbench) -> Result<Vec<Choice>> {
    let choice = |app: String| Choice::new(app.clone(), move |cx| cx.session.choose_app(&app)).aside("app");
    Ok(workbench.apps()?.into_iter().map(choice).collect())
}
