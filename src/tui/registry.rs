//! Every tab, view and app-wide action. Adding one takes one line here.

use super::{Action, Keys, Screen, Subject, keymap::Keymap, popups, screens};

/// In the order of their digits, with SQL last.
#[rustfmt::skip]
pub(super) const TABS: &[Tab] = &[
    Tab::of::<screens::Runs>(),
    Tab::of::<screens::Gate>(),
    Tab::of::<screens::Criteria>(),
    Tab::of::<screens::Wrong>(),
    Tab::of::<screens::Golden>(),
    Tab::of::<screens::Online>(),
    Tab::of::<screens::Judges>(),
    Tab::of::<screens::Sql>(),
];

/// Screens and popups that other screens open.
#[rustfmt::skip]
pub(super) const VIEWS: &[Keymap] = &[
    Keymap::of::<screens::Case>(),
    Keymap::of::<screens::CaseList>(),
    Keymap::of::<screens::GoldenCases>(),
    Keymap::of::<screens::GoldenVersions>(),
    Keymap::of::<screens::GoldenChanges>(),
    Keymap::of::<screens::Search>(),
    Keymap::of::<screens::Review>(),
    Keymap::of::<screens::Reproduce>(),
    Keymap::popup::<screens::Fix>(),
    Keymap::popup::<screens::Overrides>(),
    Keymap::of::<screens::Traces>(),
    Keymap::of::<screens::Release>(),
    Keymap::of::<screens::Page>(),
    Keymap::of::<screens::Columns>(),
    Keymap::popup::<screens::Launch>(),
    Keymap::popup::<screens::Running>(),
    Keymap::popup::<screens::Flaky>(),
    Keymap::of::<screens::Prompts>(),
    Keymap::of::<screens::Approval>(),
    Keymap::popup::<popups::Picker>(),
    Keymap::popup::<popups::Confirm>(),
    Keymap::popup::<popups::Ask>(),
    Keymap::popup::<popups::Export>(),
    Keymap::popup::<popups::Help>(),
];

/// Actions on whatever the current screen shows.
#[rustfmt::skip]
const FEATURES: &[Action<Subject>] = &[
    Action::new("r", "Rerun the selected, marked, broken or flaky cases, or the run", screens::rerun).hint("rerun"),
    Action::new("R", "Is it flaky? Run the case 3 times on each side", screens::check_flake).unless(Subject::lacks_case),
    Action::new("I", "Copy the ids of the marked cases, or of the selected one", screens::copy_ids).unless(Subject::lacks_case),
    Action::new("L", "Label the marked cases, or the selected one", screens::label_case).hint("label").unless(Subject::lacks_case),
    Action::new("O", "Override a field of the selected case, as an operator", screens::override_case).unless(Subject::lacks_case),
    Action::new("P", "Edit, run and promote the prompts of this app", screens::open_prompts),
    Action::new("e", "Export this table, or the whole report", popups::Export::open).hint("export"),
    Action::new("E", "Copy this table as cells for a spreadsheet", popups::Export::copy),
];

impl Keys for Subject {
    const TITLE: &str = "The selection";
    const ACTIONS: &[Action<Self>] = FEATURES;
}

pub(super) struct Tab {
    pub keys: Keymap,
    pub make: fn() -> Box<dyn Screen>,
}

impl Tab {
    const fn of<S: Screen + Keys + Default>() -> Self {
        Self { keys: Keymap::of::<S>(), make: || Box::new(S::default()) }
    }
}
