//! The `golden` commands that make a new version.

use clap::{ArgGroup, Args, Subcommand};

use super::{source, split};
use crate::{
    Result,
    analysis::golden::fields::CaseField,
    cli::{Context, Exit, args::Reading, import},
    import::Raw,
    model::{CaseSource, GoldenCase, Name, Split},
    present::{Document, golden},
    workbench::{
        golden::{
            change::{IfPresent, Offer, Retag},
            read::{cell_value, checks_in},
        },
        records::RecordFiles,
    },
};

#[derive(Subcommand)]
pub enum Change {
    /// Add the cases of files, or one case given by flags, to the next version
    Add(Box<Add>),
    /// Change cases' tags or split, in a new version
    #[command(group = ArgGroup::new("change").required(true).multiple(true))]
    Retag {
        #[arg(required = true, value_name = "CASE_ID")]
        cases: Vec<Name>,
        /// Tags to add
        #[arg(long, value_name = "TAG,…", value_delimiter = ',', group = "change", value_parser = name)]
        add: Vec<Name>,
        /// Tags to remove
        #[arg(long, value_name = "TAG,…", value_delimiter = ',', group = "change", value_parser = name)]
        remove: Vec<Name>,
        /// Move them to tune or heldout
        #[arg(long, value_parser = split, group = "change")]
        split: Option<Split>,
    },
    /// Leave cases out of the next version. Earlier versions keep them
    Retire {
        #[arg(required = true, value_name = "CASE_ID")]
        cases: Vec<Name>,
        /// Why, for `golden versions` to show
        #[arg(long, default_value = "Retired")]
        note: String,
    },
    /// Join versions that were made apart, or add to the cases file what only the workspace has
    Merge,
    /// Undo the change that made a version, and keep the changes made since
    Revert {
        /// A version's id or number [default: the latest]
        #[arg(value_name = "VERSION")]
        dataset_version: Option<String>,
    },
}

#[derive(Args)]
pub struct Add {
    /// Cases, as `import --kind cases` reads them
    #[arg(value_name = "FILE", required_unless_present_any = ["input", "case_id"], conflicts_with = "OneCase")]
    files: Vec<String>,
    /// A case that is already in the set takes the new values, and is not skipped
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    case: OneCase,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "One case")]
struct OneCase {
    /// [default: a hash of the input and the context]
    #[arg(long, visible_alias = "id", value_name = "ID", value_parser = name)]
    case_id: Option<Name>,
    /// Text, or a JSON object or array
    #[arg(long, allow_hyphen_values = true)]
    input: Option<String>,
    /// The right answer
    #[arg(long, allow_hyphen_values = true)]
    expected: Option<String>,
    /// What the app is given beside the input
    #[arg(long)]
    context: Option<String>,
    /// JSON, or types such as `contains,judge:tone` [default: the app's]
    #[arg(long)]
    checks: Option<String>,
    /// Its tags
    #[arg(long, visible_alias = "tags", value_name = "TAG,…", value_delimiter = ',', value_parser = name)]
    tag: Vec<Name>,
    /// tune (the default) or heldout
    #[arg(long, value_parser = split)]
    split: Option<Split>,
    /// handwritten (the default), production or incident
    #[arg(long, value_parser = source)]
    source: Option<CaseSource>,
}

fn name(text: &str) -> Result<Name, &'static str> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(Name::from).ok_or("it is empty")
}

impl OneCase {
    fn into_offer(self) -> Result<Offer> {
        let value = |text: &Option<String>| cell_value(Raw::cell(text.as_deref()?));
        let mut offer = Offer::from(GoldenCase {
            case_id: self.case_id.unwrap_or_default(),
            input: value(&self.input),
            expected: value(&self.expected),
            context: value(&self.context),
            checks: checks_in(self.checks.as_deref().unwrap_or_default())?,
            tags: self.tag,
            split: self.split.unwrap_or_default(),
            source: self.source.unwrap_or_default(),
            ..GoldenCase::default()
        });
        offer.stated.extend(self.split.map(|_| CaseField::Split));
        offer.stated.extend(self.source.map(|_| CaseField::Source));
        Ok(offer)
    }
}

impl Change {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let workbench = &context.workbench;
        let app = || workbench.golden_app(context.app());
        let change = match self {
            Self::Add(add) => {
                let Add { files, update, case, reading } = *add;
                let if_present = if update { IfPresent::Update } else { IfPresent::Keep };
                if !files.is_empty() {
                    let names: Vec<&str> = files.iter().map(String::as_str).collect();
                    let selection = reading.selection(&context.global);
                    let files =
                        RecordFiles { names: &names, selection: &selection, progress: &context.progress };
                    return import::answer(
                        context,
                        &context.working(|_| workbench.add_cases_from(files, if_present))?,
                    );
                }
                let app = workbench.app_for_new_cases(context.app())?;
                workbench.add_golden_cases(&app, vec![case.into_offer()?], if_present, "Added by hand")?
            }
            Self::Retag { cases, add, remove, split } => {
                workbench.retag_golden_cases(&app()?, &cases, &Retag { add, remove, split })?
            }
            Self::Retire { cases, note } => workbench.retire_golden_cases(&app()?, &cases, &note)?,
            Self::Merge => workbench.merge_golden_versions(&app()?)?,
            Self::Revert { dataset_version } => {
                workbench.revert_golden_version(&app()?, dataset_version.as_deref())?
            }
        };
        context.answer(&change, || Document::default().sentences(golden::change(&change), None))
    }
}
