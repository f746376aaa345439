//! Cases that are offered to a golden set, and how they join it.

use super::{identity, saving::Draft};
use crate::{
    Error, Result,
    analysis::golden::fields::{CaseField, Metadata},
    model::{GoldenCase, Name, NameMap, NameSet, Time},
    present::text::{CUT_MARK, plural, some_of},
};

/// Up to this many cases may go without anyone saying so, however small the set.
const FEW_CASES: usize = 5;

pub struct Offer {
    pub case: GoldenCase,
    /// The fields that it says something of. A case that is there already keeps its others.
    pub stated: Vec<CaseField>,
}

/// What to do with a case that is already in the set: by its id, or by its input and context.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfPresent {
    Keep,
    /// It takes the fields that the new one states and gains its tags, and keeps its id and age.
    Update,
}

/// What to do with the set's cases that were not offered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Absent {
    Keep,
    /// Unless they are most of the set.
    RetireSome,
    Retire,
}

/// States the fields that it has a value for. Its split and source may be mere defaults, so not those.
impl From<GoldenCase> for Offer {
    fn from(case: GoldenCase) -> Self {
        let may_be_default = |field: &CaseField| matches!(field, CaseField::Split | CaseField::Source);
        let stated = CaseField::all().filter(|field| !may_be_default(field) && field.value(&case).is_some());
        Self { stated: stated.collect(), case }
    }
}

impl Offer {
    pub fn whole(case: GoldenCase) -> Self {
        Self { case, stated: CaseField::all().collect() }
    }

    /// A case keeps its age, and the trace that it came from, so that a purge still finds it.
    pub fn onto(self, known: &GoldenCase) -> GoldenCase {
        let mut case = known.clone();
        self.stated.iter().for_each(|field| field.copy(&self.case, &mut case));
        // A spreadsheet rounds a time, at worst to the minute.
        let is_same_time =
            |then: &Time| case.added_at.is_none_or(|now| now.micros().abs_diff(then.micros()) < 60_000_000);
        case.added_at = known.added_at.filter(is_same_time).or(case.added_at);
        case.target_id = case.target_id.or_else(|| known.target_id.clone());
        if case.metadata != known.metadata
            && Metadata::of(case.metadata.as_ref()) == Metadata::of(known.metadata.as_ref())
        {
            case.metadata.clone_from(&known.metadata);
        }
        case
    }

    /// An export holds only the start of a long text, which must never take the place of the whole.
    fn check_is_whole(&self, known: Option<&GoldenCase>) -> Result<()> {
        let case = &self.case;
        let texts = [(CaseField::Input, &case.input), (CaseField::Expected, &case.expected)];
        for (field, text) in texts.into_iter().chain([(CaseField::Context, &case.context)]) {
            let is_cut = text.as_ref().and_then(|text| start_of_cut(text.as_str())).is_some();
            if is_cut && known.is_none_or(|known| field.differs(known, case)) {
                let problem =
                    format!("the {} of `{}` was cut short by an export", field.name(), case.case_id);
                return Err(Error::new(problem).hint(
                    "Edit that case as JSON, from `flipside golden list --to set.json`. Nothing was changed.",
                ));
            }
        }
        Ok(())
    }
}

/// What an export kept of a text that was too long for its cell.
pub fn start_of_cut(text: &str) -> Option<&str> {
    Some(text.strip_suffix(" more characters]")?.rsplit_once(CUT_MARK)?.0)
}

/// Each offer takes the place of the case with its id, or joins the set.
pub fn replace(draft: &mut Draft, mut offers: Vec<Offer>, absent: Absent) -> Result<()> {
    let is_first = identity::identify(offers.iter_mut().map(|offer| &mut offer.case).collect())?;
    let offered: NameSet = offers.iter().map(|offer| offer.case.case_id).collect();
    let others: Vec<Name> = draft.cases.keys().copied().filter(|id| !offered.contains(id)).collect();
    if absent == Absent::RetireSome && others.len() > FEW_CASES.max(draft.cases.len() / 2) {
        let cases = plural(draft.cases.len(), "case");
        let reach = format!("{} of the set's {cases}: {}", others.len(), some_of(&others, 10));
        return Err(Error::new(format!("this would retire {reach}")).hint(
            "If the file is the whole set, add --replace. To change only its own cases, use \
             `flipside golden add --update FILE`. Nothing was changed.",
        ));
    }
    match absent {
        Absent::Keep => draft.report.not_in_sheet = others,
        _ => draft.cases.retain(|id, _| offered.contains(id)),
    }
    for (offer, is_first) in offers.into_iter().zip(is_first) {
        let id = offer.case.case_id;
        let known = draft.cases.get(&id);
        offer.check_is_whole(known)?;
        match known {
            _ if !is_first => draft.report.already_there.push(id),
            Some(known) => drop(draft.cases.insert(id, offer.onto(known))),
            None => drop(draft.cases.insert(id, offer.case)),
        }
    }
    Ok(())
}

/// Each offer joins the set, unless that has it already.
pub fn add(draft: &mut Draft, offers: Vec<Offer>, if_present: IfPresent) -> Result<()> {
    let mut by_content: NameMap<Name> = identity::by_content(draft.cases.values());
    for mut offer in offers {
        let case = &mut offer.case;
        identity::check(case)?;
        let (content, key) = (identity::content_id(case), identity::content_key(case));
        let twin = key.and_then(|key| by_content.get(&key).copied());
        if case.case_id.is_empty() {
            let holder = content.and_then(|content| draft.cases.get(&content));
            case.case_id = twin.or_else(|| identity::new_id(case, holder)).unwrap_or_default();
        }
        let id = twin.filter(|_| !draft.cases.contains_key(&case.case_id)).unwrap_or(case.case_id);
        offer.check_is_whole(draft.cases.get(&id))?;
        match (draft.cases.get_mut(&id), if_present) {
            (None, _) if content.is_none() && if_present == IfPresent::Update => {
                return draft.existing(id).map(drop);
            }
            (None, _) => {
                by_content.extend(key.map(|key| (key, id)));
                draft.cases.insert(id, offer.case);
            }
            (Some(known), IfPresent::Update) => *known = updated(known, offer),
            // A case that was edited since it was added is still that case.
            (Some(known), IfPresent::Keep) if is_same_origin(known, &offer.case, content) => {
                draft.report.already_there.push(id)
            }
            (Some(_), IfPresent::Keep) => return Err(id_taken(id)),
        }
    }
    Ok(())
}

/// An update takes nothing away: what it leaves empty stays, and tags and metadata add up.
fn updated(known: &GoldenCase, Offer { mut case, mut stated }: Offer) -> GoldenCase {
    stated.retain(|&field| field != CaseField::AddedAt && field.value(&case).is_some());
    case.tags.extend(&known.tags);
    case.target_id = known.target_id.clone().or(case.target_id);
    let mut metadata = Metadata::of(known.metadata.as_ref());
    metadata.0.extend(Metadata::of(case.metadata.as_ref()).0);
    case.metadata = metadata.payload();
    Offer { case, stated }.onto(known)
}

fn is_same_origin(known: &GoldenCase, new: &GoldenCase, content: Option<Name>) -> bool {
    identity::content_id(known) == content
        || Some(known.case_id) == content
        || (known.target_id.is_some() && known.target_id == new.target_id)
}

pub fn id_taken(id: Name) -> Error {
    Error::new(format!("the golden set has another case with the id `{id}`"))
        .hint("Give this one an id of its own. Nothing was changed.")
}
