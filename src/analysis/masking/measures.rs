//! Closer looks at what a rule matched. Each says how many of its bytes are the value, or none.

use std::{net::Ipv6Addr, sync::LazyLock};

use regex::Regex;

use crate::model::secrets::looks_random;

pub fn digits(text: &str) -> impl DoubleEndedIterator<Item = u8> {
    text.bytes().filter(u8::is_ascii_digit).map(|byte| byte - b'0')
}

fn whole_if(text: &str, accepted: bool) -> usize {
    if accepted { text.len() } else { 0 }
}

/// Masking twice changes nothing.
pub fn unmasked(text: &str) -> usize {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^["']?\[(?:[A-Z0-9_]+_[0-9]+|secret)\]"#).expect("a valid pattern"));
    if PLACEHOLDER.is_match(text) { 0 } else { text.trim_end_matches(['.', ',', ';']).len() }
}

/// Not a plain word, as in "the password is wrong".
pub fn random(text: &str) -> usize {
    let text = &text[..unmasked(text)];
    let is_odd = |c: char| c.is_ascii_digit() || c.is_uppercase() || "@#$%^*+=".contains(c);
    whole_if(text, text.chars().skip(1).any(is_odd))
}

pub fn luhn(text: &str) -> usize {
    let doubled = |digit: u8| digit * 2 - if digit > 4 { 9 } else { 0 };
    let terms =
        digits(text).rev().enumerate().map(|(i, digit)| if i % 2 == 1 { doubled(digit) } else { digit });
    whole_if(text, terms.map(u32::from).sum::<u32>() % 10 == 0)
}

/// The match may run on into the next words, so the checksum says where the number ends.
pub fn iban(text: &str) -> usize {
    let checks_out = |number: &str| {
        let values = number[4..].chars().chain(number[..4].chars()).filter_map(|c| c.to_digit(36));
        values.fold(0, |rest, value| (rest * if value > 9 { 100 } else { 10 } + value) % 97) == 1
    };
    let ends =
        || text.rmatch_indices([' ', '-']).map(|(at, _)| at).chain([text.len()]).filter(|&end| end >= 15);
    let is_mistyped = |number: &str| digits(number).count() >= 14 && !number.contains(char::is_lowercase);
    let valid = ends().filter(|&end| digits(&text[..end]).count() >= 8 && checks_out(&text[..end])).max();
    valid.or_else(|| ends().filter(|&end| is_mistyped(&text[..end])).max()).unwrap_or(0)
}

pub fn ipv6(text: &str) -> usize {
    whole_if(text, text.parse::<Ipv6Addr>().is_ok() && digits(text).next().is_some())
}

pub fn not_a_date(text: &str) -> usize {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^(?:(?:19|20)\d\d-[01]\d-[0-3]\d|[0-3]?\d[.-][0-3]?\d[.-](?:19|20)\d\d)\b")
            .expect("a valid pattern")
    });
    whole_if(text, !DATE.is_match(text))
}

pub fn not_a_decimal(text: &str) -> usize {
    whole_if(text, text.matches('.').count() != 1 || text.parse::<f64>().is_err())
}

/// 700 000 000 is an amount.
pub fn not_round(text: &str) -> usize {
    whole_if(text, digits(text).rev().take(5).any(|digit| digit != 0))
}

pub fn dialled(text: &str) -> usize {
    if digits(text).count() >= 10 { not_a_date(text) } else { 0 }
}

/// logo@2x.png is a file. A file that is named after an address still holds one.
pub fn not_a_file(text: &str) -> usize {
    const EXTENSIONS: &str = "png jpg jpeg gif svg webp avif ico bmp tiff pdf css js json html txt csv tgz";
    let Some((stem, last)) = text.rsplit_once('.') else { return text.len() };
    if !EXTENSIONS.split(' ').any(|extension| last.eq_ignore_ascii_case(extension)) {
        return text.len();
    }
    whole_if(stem, stem.rsplit_once('.').is_some_and(|(_, last)| last.chars().all(char::is_alphabetic)))
}

/// A webhook's path, and not that of a page about webhooks.
pub fn holds_a_key(path: &str) -> usize {
    let path = path.trim_end_matches('.');
    let is_key = |part: &str| looks_random(part) || part.len() >= 5 && digits(part).count() >= 3;
    whole_if(path, path.split(['/', '-']).any(is_key))
}

/// For a value whose end is marked, so that a last full stop is part of it.
pub fn whole_if_unmasked(text: &str) -> usize {
    whole_if(text, unmasked(text) > 0)
}
