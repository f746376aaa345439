//! Gives each row of a run its case id and repeat, and joins the rows that make up one attempt.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Entries, draft::Entry, spool::Spool};
use crate::{
    Error, Result,
    import::{
        source::Unit,
        value::{case_id_apart, case_id_spelled},
    },
    model::{Attempt, Name, NameMap, Usage, case_order},
};

/// The attempts, and how many of them are repeats that nothing numbered.
pub fn settle(
    mut entries: Entries,
    unit: Unit,
    mut spool: Option<&mut Spool>,
) -> Result<(Vec<Attempt>, usize)> {
    if entries.iter().any(|entry| !entry.has_own_id || entry.sample.is_some()) {
        identify_samples(&mut entries);
        tell_apart_by_expected(&mut entries);
        tell_apart_by_spelling(&mut entries);
        use_titles(&mut entries);
        tell_apart_by_number(&mut entries);
    }
    let counts_from_one = entries.iter().all(|entry| entry.has_repeat && entry.attempt.repeat > 0);
    // A run keeps its attempts in this order, and ids are cheaper to move than rows.
    let mut order = entries.iter().map(|entry| entry.attempt.case_id).zip(0..).collect_vec();
    order.sort_by(|a, b| case_order(&a.0, &b.0));
    let (mut attempts, mut case) = (Vec::with_capacity(entries.len()), Vec::new());
    let mut unnumbered = 0;
    for rows in order.chunk_by(|a, b| a.0 == b.0) {
        case.clear();
        case.extend(rows.iter().map(|&(_, row): &(_, usize)| std::mem::take(&mut entries[row])));
        let is_numbered = number_repeats(&mut case, unit)?;
        case.sort_by_key(|entry| entry.attempt.repeat);
        for (index, parts) in case.chunk_by_mut(|a, b| a.attempt.repeat == b.attempt.repeat).enumerate() {
            let mut attempt = join(parts, spool.as_deref_mut());
            attempt.repeat =
                if is_numbered { attempt.repeat - u32::from(counts_from_one) } else { index as u32 };
            unnumbered += usize::from(index > 0 && !is_numbered);
            attempts.push(attempt);
        }
    }
    Ok((attempts, unnumbered))
}

fn criterion(entry: &Entry) -> Option<Name> {
    entry.attempt.scores.first().filter(|_| entry.is_part).map(|score| score.criterion)
}

fn made_ids(entries: &mut Entries) -> impl Iterator<Item = &mut Entry> {
    entries.iter_mut().filter(|entry| !entry.has_own_id)
}

/// Each part of a sample takes the first input and expected value that any part has. A later
/// prompt is a judge's.
fn identify_samples(entries: &mut Entries) {
    let mut samples = NameMap::<(Option<(Name, u64)>, u64)>::default();
    for Entry { attempt, sample, .. } in entries.iter() {
        if let Some((input, expected)) = sample.map(|sample| samples.entry(sample).or_default()) {
            *input = input.or((attempt.input_hash != 0).then_some((attempt.case_id, attempt.input_hash)));
            *expected = if *expected == 0 { attempt.expected_hash } else { *expected };
        }
    }
    for Entry { attempt, sample, has_own_id, .. } in entries {
        if let Some((Some(input), expected)) = sample.map(|sample| samples[&sample]) {
            ((attempt.case_id, attempt.input_hash), attempt.expected_hash, *has_own_id) =
                (input, expected, false);
        }
    }
}

/// The made ids under which rows differ in `hash`. The parts of one attempt may each have their
/// criterion's expected value, so only rows of the same criterion are compared.
fn ids_that_differ(entries: &mut Entries, hash: fn(&Attempt) -> u64) -> HashSet<Name> {
    let mut first = HashMap::default();
    let mut shared = HashSet::default();
    for entry in made_ids(entries).filter(|entry| hash(&entry.attempt) != 0) {
        let (case_id, own) = (entry.attempt.case_id, hash(&entry.attempt));
        if *first.entry((case_id, criterion(entry))).or_insert(own) != own {
            shared.insert(case_id);
        }
    }
    shared
}

fn tell_apart_by_expected(entries: &mut Entries) {
    let shared = ids_that_differ(entries, |attempt| attempt.expected_hash);
    for Entry { attempt, .. } in made_ids(entries).filter(|entry| shared.contains(&entry.attempt.case_id)) {
        attempt.case_id = case_id_apart(attempt.case_id, attempt.expected_hash);
    }
}

/// A sample's later parts hold a judge's text, so they are left alone.
fn tell_apart_by_spelling(entries: &mut Entries) {
    let shared = ids_that_differ(entries, |attempt| attempt.spelling_hash);
    let is_shared = |entry: &&mut Entry| entry.sample.is_none() && shared.contains(&entry.attempt.case_id);
    for Entry { attempt, .. } in made_ids(entries).filter(is_shared) {
        attempt.case_id = case_id_spelled(attempt.case_id, attempt.spelling_hash);
    }
}

fn use_titles(entries: &mut Entries) {
    let mut owners = NameMap::<Option<Name>>::default();
    for entry in entries.iter() {
        let id = entry.attempt.case_id;
        if let Some(title) = if entry.has_own_id { Some(id) } else { entry.title } {
            owners
                .entry(title)
                .and_modify(|owner| *owner = owner.filter(|&owner| owner == id))
                .or_insert(Some(id));
        }
    }
    for entry in made_ids(entries) {
        if let Some(title) = entry.title.filter(|title| owners[title].is_some()) {
            entry.attempt.case_id = title;
        }
    }
}

/// The lowest number keeps the id, and the others add `-2`, `-3` and so on.
fn tell_apart_by_number(entries: &mut Entries) {
    let mut numbers = NameMap::<Vec<u32>>::default();
    for entry in made_ids(entries) {
        entry
            .number
            .into_iter()
            .for_each(|number| numbers.entry(entry.attempt.case_id).or_default().push(number));
    }
    for numbers in numbers.values_mut() {
        numbers.sort_unstable();
        numbers.dedup();
    }
    for Entry { attempt, number, .. } in made_ids(entries) {
        if let Some(Ok(rank @ 1..)) = number.map(|number| numbers[&attempt.case_id].binary_search(&number)) {
            attempt.case_id = format!("{}-{}", attempt.case_id, rank + 1).as_str().into();
        }
    }
}

/// Gives equal repeats to the rows of one attempt. True if they are the file's own numbers.
fn number_repeats(case: &mut [Entry], unit: Unit) -> Result<bool> {
    if let [only] = case {
        return Ok(only.has_repeat);
    }
    let has_parts = case.iter().any(|entry| entry.is_part);
    if case.iter().all(|entry| entry.has_repeat) {
        case.sort_by_key(|entry| entry.attempt.repeat);
        let twice =
            case.iter().tuple_windows().find(|(a, b)| !has_parts && a.attempt.repeat == b.attempt.repeat);
        match twice {
            None => return Ok(true),
            Some((first, again)) if again.has_own_id => {
                let Attempt { case_id, repeat, .. } = again.attempt;
                let first = unit.place(first.position as usize);
                return Err(Error::new(format!("repeat {repeat} of case {:?} is already at {first}", case_id.as_str()))
                    .hint("Remove one of them. If the file holds several runs, name their column with --map run_id=COLUMN.")
                    .at(unit.place(again.position as usize)));
            }
            Some(_) => {}
        }
    }
    // There are as many attempts as the rarest criterion has rows: any other was checked twice.
    let totals = case.iter().filter_map(criterion).counts();
    let scored = totals.values().copied().min().unwrap_or(0);
    let (mut seen, mut whole) = (NameMap::<usize>::default(), scored..);
    for entry in case {
        let repeat = criterion(entry).map(|criterion| {
            let before = *seen.entry(criterion).and_modify(|count| *count += 1).or_default();
            before * scored / totals[&criterion]
        });
        entry.attempt.repeat = repeat.or_else(|| whole.next()).unwrap_or(0) as u32;
    }
    Ok(false)
}

fn join(parts: &mut [Entry], mut spool: Option<&mut Spool>) -> Attempt {
    let mut whole = std::mem::take(&mut parts[0].attempt);
    if parts.len() == 1 {
        return whole;
    }
    let (mut scores, mut tags) = (whole.scores.to_vec(), whole.tags.to_vec());
    for part in parts[1..].iter_mut().map(|entry| std::mem::take(&mut entry.attempt)) {
        scores.extend(part.scores);
        tags.extend(part.tags);
        let (usage, more) = (whole.usage, part.usage);
        whole.usage = Usage {
            tokens_in: usage.tokens_in.or(more.tokens_in),
            tokens_out: usage.tokens_out.or(more.tokens_out),
            latency_ms: usage.latency_ms.or(more.latency_ms),
            cost_usd: usage.cost_usd.or(more.cost_usd),
            cached: usage.cached.or(more.cached),
        };
        // The greatest does not depend on the order of the rows, and an absent value is the least.
        whole.input_hash = whole.input_hash.max(part.input_hash);
        whole.expected_hash = whole.expected_hash.max(part.expected_hash);
        whole.spelling_hash = whole.spelling_hash.max(part.spelling_hash);
        whole.app_failed |= part.app_failed;
        whole.overall = whole.overall.or(part.overall);
        whole.hedged = whole.hedged.or(part.hedged);
        if let Some(spool) = &mut spool {
            spool.join(whole.row, part.row);
        }
    }
    Attempt { scores: scores.into(), tags: tags.into_iter().unique().collect(), ..whole }
}
