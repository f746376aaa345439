//! Words for going through a comparison's cases.

use itertools::Itertools;

use super::{numbers::count, text::code};
use crate::workbench::triage::{CaseSet, Pattern};

pub fn set_name(set: CaseSet) -> &'static str {
    match set {
        CaseSet::Broken => "Broken",
        CaseSet::Fixed => "Fixed",
        CaseSet::Flaky => "Flaky",
        CaseSet::LeftOut => "Left out",
        CaseSet::Failing => "Failing",
        CaseSet::All => "All",
    }
}

/// "17 of the 22 fail `transport`. 3 have flipped before with no change."
pub fn pattern(pattern: Pattern) -> Option<String> {
    let broken = count(pattern.broken);
    let shared = pattern.commonest.filter(|&(_, cases)| cases > 1).map(|(criterion, cases)| {
        let how_many =
            if cases == pattern.broken { "All".into() } else { format!("{} of the", count(cases)) };
        format!("{how_many} {broken} fail {}.", code(&criterion))
    });
    let flaky = (pattern.flipped_before > 0).then(|| {
        let have = if pattern.flipped_before == 1 { "has" } else { "have" };
        let of = if shared.is_some() { String::new() } else { format!(" of the {broken}") };
        format!("{}{of} {have} flipped before with no change.", count(pattern.flipped_before))
    });
    Some(shared.into_iter().chain(flaky).join(" ")).filter(|text| !text.is_empty())
}
