//! Days and parts of the day, in English and Spanish.

use super::words::Words;

pub const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
pub const ENGLISH_DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub const SPANISH_DAYS: [&str; 7] =
    ["lunes", "martes", "miércoles", "jueves", "viernes", "sábado", "domingo"];
pub const PERIODS: [&str; 3] = ["morning", "afternoon", "night"];
pub const SPANISH_PERIODS: [&str; 3] = ["mañana", "tarde", "noche"];
pub const SATURDAY: usize = 5;

/// Monday is 0.
pub fn day(word: &str) -> Option<usize> {
    (0..DAYS.len()).find(|&day| {
        word.starts_with(&ENGLISH_DAYS[day].to_lowercase()) || word.starts_with(SPANISH_DAYS[day])
    })
}

pub fn period(word: &str) -> Option<usize> {
    (0..PERIODS.len())
        .find(|&part| word.starts_with(PERIODS[part]) || word.starts_with(SPANISH_PERIODS[part]))
}

/// The days that a phrase names, with those inside "Monday to Thursday" if `fill_ranges`.
pub fn days(phrase: &Words, fill_ranges: bool) -> Vec<usize> {
    if phrase.any(&["weekend", "fines de semana"]) {
        return (SATURDAY..DAYS.len()).collect();
    }
    match phrase.iter().filter_map(day).collect::<Vec<_>>()[..] {
        [first, last] if fill_ranges && phrase.any(&["to ", "through ", "de "]) => (first..=last).collect(),
        ref named => named.to_vec(),
    }
}
