//! What personal data looks like.

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use regex::{Regex, RegexSet};

use super::{
    Found,
    measures::{
        dialled, digits, holds_a_key, iban, ipv6, luhn, not_a_date, not_a_decimal, not_a_file, not_round,
        random, unmasked, whole_if_unmasked,
    },
    spelling::Plain,
};
use crate::model::secrets;

pub const SECRET: &str = "SECRET";
pub const EMAIL: &str = "EMAIL";
pub const BANK: &str = "BANK";
pub const CARD: &str = "CARD";
pub const NATIONAL_ID: &str = "NATIONAL_ID";
pub const IP: &str = "IP";
pub const PHONE: &str = "PHONE";
pub const KINDS: [&str; 7] = [SECRET, EMAIL, BANK, CARD, NATIONAL_ID, IP, PHONE];

/// How many bytes of a match are the value: none when a closer look rejects it.
type Measure = fn(&str) -> usize;

/// The value is a pattern's group where it has one. `\b`, `\d` and `\w` are ASCII, which keeps the
/// search in the fast engine. Of two rules that find the same text, the earlier names it.
const RULES: &[(&str, &str, Measure)] = &[
    (
        SECRET,
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?u:(?s:.*?))(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
        str::len,
    ),
    (
        SECRET,
        r"\b(?:[sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|whsec_|ya29\.)[\w-]{16,}",
        random,
    ),
    (SECRET, r"(?i)\bbearer +([\w.~+/-]{8,}=*)", random),
    // Headers, under any scheme, and then addresses that are themselves the key.
    (SECRET, r#"(?i)authorization["']? *[:=] *["']?(?:[a-z][\w-]* +)?([\w.~+/:=\[\]-]{6,})"#, random),
    (SECRET, r#"(?i)authorization["']? *[:=] *["']?(?:basic|bearer|token) +([\w.~+/:=-]{6,})"#, str::len),
    (
        SECRET,
        r#"(?i)cookies?["']? *[:=] *["']?([\w.-]+=(?u:[^\s"';]*)(?:; *[\w.-]+=(?u:[^\s"';]*))*)"#,
        str::len,
    ),
    (SECRET, r"(?i)://[\w./-]*?hook[\w.-]*/([\w./@?=&%-]{12,})", holds_a_key),
    (
        SECRET,
        r"(?i)(?:[_?&-]key|token|secret|\bauth|\bsig|signature|sess(?:ion)?[_-]?id|\bsid|\bsession)=([\w.~+/%-]{8,}=*)",
        random,
    ),
    (SECRET, r#"(?i)(?:token|secret)["']? *: *["']?([\w.~+/-]{8,}=*)"#, random),
    (SECRET, r#"(?i)--(?:password|token|api-key|secret) +["']?((?u:[^\s"'-][^\s"']{3,}))"#, random),
    (SECRET, r"://[\w.%+-]*:((?u:[^\s/@]+))@", whole_if_unmasked),
    (
        SECRET,
        r#"(?i)(?:pass(?:word|wd|code|phrase)|\bpwd|contrase(?u:[nñÑ])a|api[ _-]?key|(?:secret|access|private)[_-]?key|_secret|(?:access|auth|api|refresh|session)[_-]?token)["']? *[:=] *("(?u:[^"\n]+)"|'(?u:[^'\n]+)'|(?u:[^\s"'&]+))"#,
        unmasked,
    ),
    (
        SECRET,
        r#"(?i)\b(?:pass(?:word|code)|contrase(?u:[nñÑ])a|clave|api key|secret|token|pin|cvv|cvc)(?: +(?:is|was|es):? +| *[:=] *)["']?((?u:[^\s"'&]{3,}))"#,
        random,
    ),
    (
        EMAIL,
        r"(?u:[\w.%+-][\w.%+'-]*)(?:@|%40)(?u:[\w-]+\.)+(?:[A-Za-z]{2,}|(?u:\p{Cyrillic}{2,}))",
        not_a_file,
    ),
    (BANK, r"(?i)\b[a-z]{2}\d{2}(?:[ -]?[a-z0-9]){11,30}\b", iban),
    (CARD, r"\b(?:[3-6]\d{3}(?:[ .-]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5})\b", str::len),
    (CARD, r"\b(?:[2-6]\d{12,18}|2[2-7]\d\d(?:[ -]\d{4}){3}|[3-6]\d{3}(?:[ -]\d{4}){3}[ -]\d{3})\b", luhn),
    (
        CARD,
        r"(?i)\b(?:card|tarjeta|visa|mastercard|amex)(?:\b(?u:[^0-9\n]){0,20})?(\d(?:[ -]?\d){12,18})\b",
        str::len,
    ),
    (
        BANK,
        r"(?i)\b(?:account|acct|routing|sort code|cuenta|clabe)\b(?u:[^0-9\n$€£]){0,20}(\d(?:[ -]?\d){5,21})\b",
        not_a_date,
    ),
    // The United States, Spain, the United Kingdom, Mexico and Brazil.
    (
        NATIONAL_ID,
        r"\b(?:\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}|(?i:(?:\d{8}|\d\d\.\d{3}\.\d{3}|[XYZ]-?\d{7})-?[A-Z])|[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]|[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z0-9]\d|\d{3}\.\d{3}\.\d{3}-\d\d)\b",
        str::len,
    ),
    (
        NATIONAL_ID,
        r"(?i)\b(?:ssn|social security|seguro social|national id|tax id|passport|pasaporte|driver'?s licen[cs]e|dni|nie|nif|cpf|aadhaar|c(?u:[eéÉ])dula)\b(?u:[^0-9\n]){0,20}?\b([a-z]{0,3}\d(?:[ .-]?\d){5,13}[a-z]?)\b",
        not_a_date,
    ),
    (IP, r"\b(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d)\b", str::len),
    (IP, r"(?i)\b[0-9a-f]{4}(?::[0-9a-f]{0,4}){2,7}\b", ipv6),
    (PHONE, r"\+\d(?:(?u:[ .\u{2011}\u{2013}-])?\(?\d\)?){7,14}\b", not_a_decimal),
    // North America, Spain and Mexico, then the countries that dial 0 first.
    (
        PHONE,
        r"(?:\b1[ .-])?(?:\(\d{3}\) ?|\b\d{3}(?u:[ .\u{2011}\u{2013}-]))\d{3}(?u:[ .\u{2011}\u{2013}-])?\d{4}\b",
        str::len,
    ),
    (
        PHONE,
        r"\b(?:1?[2-9]\d\d[2-9]\d{6}|[67]\d{8}|[6-9]\d\d(?:[ -]\d{3}[ -]\d{3}|(?:[ .-]\d\d){3})|\d\d \d{4} \d{4})\b",
        not_round,
    ),
    (PHONE, r"(?:\(0\d{1,4}\)|\b0[1-9]\d{0,3})(?:[ .-]?\d){6,9}\b", dialled),
    (
        PHONE,
        r"(?i)\b(?:(?:tele|cell)?phone|tel|mobile|cell|fax|whatsapp|(?:call|text|reach) (?:me|us|him|her)|my number|tel(?u:[eéÉ])fono|m(?u:[oóÓ])vil|celular|ll(?u:[aáÁ])mame|mi n(?u:[uúÚ])mero)(?:\b(?u:[^0-9\n(+$€£]){0,16})?(\(?\d(?:\)?[ .-]?\d){6,13})\b",
        not_a_date,
    ),
];

fn ascii(pattern: &str) -> String {
    format!("(?-u){pattern}")
}

/// `key` is the JSON key that the text stands under, if any.
pub fn find(text: &str, key: &str) -> Vec<Found<'static>> {
    let mut found = find_as_spelt(text, key);
    if let Some(plain) = Plain::of(text) {
        // An escape's own digits, as in %2B14155550123, belong to no number.
        found.retain(|found| !plain.splits_an_escape(&found.at));
        let more = find_as_spelt(&plain.text, key).into_iter();
        found.extend(more.map(|Found { at, kind }| Found { at: plain.source(at), kind }));
    }
    found
}

fn find_as_spelt(text: &str, key: &str) -> Vec<Found<'static>> {
    static ANY: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(RULES.iter().map(|rule| ascii(rule.1))).expect("valid patterns"));
    static EACH: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let mut found: Vec<_> = secrets::find(text).into_iter().map(|at| Found { at, kind: SECRET }).collect();
    // Every rule needs one of these, and most short texts have none.
    if !text.bytes().any(|byte| byte.is_ascii_digit() || b"@:=_-.".contains(&byte)) {
        return found;
    }
    for index in ANY.matches(text) {
        let (kind, pattern, measure) = RULES[index];
        let regex = EACH[index].get_or_init(|| Regex::new(&ascii(pattern)).expect("a valid pattern"));
        let mut from = 0;
        while let Some(groups) = regex.captures_at(text, from) {
            let value = groups.get(1).unwrap_or(groups.get_match());
            let at = value.start()..value.start() + measure(value.as_str());
            from = if at.is_empty() { value.end() } else { at.end };
            if at.is_empty() || !matches!(kind, SECRET | EMAIL) && is_part_of_number(text, &at) {
                continue;
            }
            let before = if at.start == 0 { key } else { &text[..at.start] };
            if !is_named_otherwise(kind, before, &text[at.clone()]) {
                found.push(Found { at, kind });
            }
        }
    }
    found
}

/// Bare digits after "order" are no phone number, and dotted ones after "version" are no address.
fn is_named_otherwise(kind: &str, before: &str, value: &str) -> bool {
    static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
        let names = "order|invoice|ticket|tracking|shipment|ref|reference|confirmation|booking|transaction|\
            receipt|serial|sku|isbn|part|item|product|timestamp|amount|total|pedido|factura";
        let pattern = format!(
            r"(?i)(?:^|[^a-z])(?:{names})s?[ _-]?(?:id|no|nr|num|number|code)?(?: is| was)?[ #:=.~_-]*$"
        );
        Regex::new(&pattern).expect("a valid pattern")
    });
    static VERSIONED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)(?:(?:versi[oó]n|\bver|\bv|build|release|firmware|section|clause|up(?:grad|dat)ed? to)(?: is| was)?[ :=.~_-]*|[\w][=>~]=|(?:chrome|safari|edg|opr)/)$";
        Regex::new(pattern).expect("a valid pattern")
    });
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(40))..];
    match kind {
        PHONE => value.bytes().all(|byte| byte.is_ascii_digit()) && NUMBERED.is_match(before),
        IP => VERSIONED.is_match(before),
        _ => false,
    }
}

/// The digits of 0.4155550123 are no phone number.
fn is_part_of_number(text: &str, at: &Range<usize>) -> bool {
    let (before, after) = text.as_bytes().split_at(at.start);
    matches!((before, after), ([.., b'0'..=b'9', b'.'], [b'0'..=b'9', ..]))
        || matches!(after[at.len()..], [b'.', b'0'..=b'9', ..]) && !text[at.clone()].contains([' ', '-', ':'])
}

/// Two spellings of one value have one identity.
pub fn identity(kind: &str, value: &str) -> String {
    let plain = Plain::of(value).filter(|_| kind != SECRET);
    let value = plain.as_ref().map_or(value, |plain| &plain.text);
    match kind {
        // Without the country's prefix.
        PHONE => digits(value).rev().take(9).map(|digit| char::from(b'0' + digit)).collect(),
        BANK | CARD | NATIONAL_ID => {
            value.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
        }
        EMAIL | IP => value.to_lowercase(),
        _ => value.trim_matches(['"', '\'']).into(),
    }
}
