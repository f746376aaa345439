//! What personal data looks like.

use std::{
    net::Ipv6Addr,
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use regex::{Regex, RegexSet};

use super::Found;

const SECRET: &str = "SECRET";
const EMAIL: &str = "EMAIL";
const BANK: &str = "BANK";
const CARD: &str = "CARD";
const NATIONAL_ID: &str = "NATIONAL_ID";
const IP: &str = "IP";
const PHONE: &str = "PHONE";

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
    (SECRET, r"\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)", str::len),
    (SECRET, r"(?i)\b(?:bearer|authorization: *basic) +([\w.~+/-]{8,}=*)", random),
    (SECRET, r"://[\w.%+-]*:((?u:[^\s/@]+))@", str::len),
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
        str::len,
    ),
    (BANK, r"(?i)\b[a-z]{2}\d{2}(?:[ -]?[a-z0-9]){11,30}\b", iban),
    (CARD, r"\b(?:[3-6]\d{3}(?:[ .-]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5})\b", str::len),
    (CARD, r"\b(?:[2-6]\d{12,18}|2[2-7]\d\d(?:[ -]\d{4}){3}|[3-6]\d{3}(?:[ -]\d{4}){3}[ -]\d{3})\b", luhn),
    (
        CARD,
        r"(?i)\b(?:card|tarjeta|visa|mastercard|amex)\b(?u:[^0-9\n]){0,20}(\d(?:[ -]?\d){12,18})\b",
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
        r"(?i)\b(?:(?:tele|cell)?phone|tel|mobile|cell|fax|whatsapp|(?:call|text|reach) (?:me|us|him|her)|my number|tel(?u:[eéÉ])fono|m(?u:[oóÓ])vil|celular|ll(?u:[aáÁ])mame|mi n(?u:[uúÚ])mero)\b(?u:[^0-9\n(+$€£]){0,16}(\(?\d(?:\)?[ .-]?\d){6,13})\b",
        not_a_date,
    ),
];

fn ascii(pattern: &str) -> String {
    format!("(?-u){pattern}")
}

/// Word processors and banks' pages group digits with these.
const WIDE_SPACES: [char; 4] = ['\u{a0}', '\u{2007}', '\u{2009}', '\u{202f}'];

pub(super) fn find(text: &str) -> Vec<Found<'static>> {
    if text.is_ascii() || !text.contains(WIDE_SPACES) {
        return find_in_plain(text);
    }
    // Where each wide space stands in the plain text, and the bytes lost up to its end.
    let (mut shifts, mut lost) = (Vec::new(), 0);
    for (at, space) in text.match_indices(WIDE_SPACES) {
        shifts.push((at - lost, lost + space.len() - 1));
        lost += space.len() - 1;
    }
    let source = |at: usize| {
        at + shifts[..shifts.partition_point(|shift| shift.0 < at)].last().map_or(0, |shift| shift.1)
    };
    find_in_plain(&text.replace(WIDE_SPACES, " "))
        .into_iter()
        .map(|Found { at, kind }| Found { at: source(at.start)..source(at.end), kind })
        .collect()
}

fn find_in_plain(text: &str) -> Vec<Found<'static>> {
    static ANY: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(RULES.iter().map(|rule| ascii(rule.1))).expect("valid patterns"));
    static EACH: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let mut found = Vec::new();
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
            if !at.is_empty() && (matches!(kind, SECRET | EMAIL) || !is_part_of_number(text, &at)) {
                found.push(Found { at, kind });
            }
        }
    }
    found
}

/// The digits of 0.4155550123 are no phone number.
fn is_part_of_number(text: &str, at: &Range<usize>) -> bool {
    let (before, after) = text.as_bytes().split_at(at.start);
    matches!((before, after), ([.., b'0'..=b'9', b'.'], [b'0'..=b'9', ..]))
        || matches!(after[at.len()..], [b'.', b'0'..=b'9', ..]) && !text[at.clone()].contains([' ', '-', ':'])
}

/// What a JSON key says that its value is.
pub(super) fn kind_of_field(key: &str) -> Option<&'static str> {
    const ENDINGS: &[(&str, &[&str])] = &[
        (
            SECRET,
            &["password", "passwd", "passcode", "contraseña", "secret", "apikey", "secretkey", "accesskey"],
        ),
        (
            SECRET,
            &[
                "privatekey",
                "accesstoken",
                "authtoken",
                "apitoken",
                "refreshtoken",
                "sessiontoken",
                "cvv",
                "cvc",
            ],
        ),
        (PHONE, &["phone", "mobile", "telefono", "teléfono", "celular"]),
        (CARD, &["card", "tarjeta"]),
        (BANK, &["iban", "account", "acct", "routing", "sortcode"]),
        (NATIONAL_ID, &["ssn", "dni", "nationalid", "taxid", "passport", "security"]),
    ];
    let key: String = key.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect();
    let stems = ["", "s", "no", "nr", "num", "number", "numbers"].map(|suffix| key.strip_suffix(suffix));
    ENDINGS
        .iter()
        .find(|(_, endings)| {
            stems.iter().flatten().any(|stem| endings.iter().any(|ending| stem.ends_with(ending)))
        })
        .map(|found| found.0)
}

pub(super) fn fits_field(kind: &str, value: &str) -> bool {
    // A criterion named `keeps_secret` holds a verdict.
    let is_verdict =
        ["PASS", "FAIL", "GOOD", "BAD", "YES", "NO"].iter().any(|word| value.eq_ignore_ascii_case(word));
    unmasked(value) > 0
        && if kind == SECRET { !is_verdict } else { value.len() <= 42 && digits(value).count() >= 6 }
}

/// Two spellings of one value have one identity.
pub(super) fn identity(kind: &str, value: &str) -> String {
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

fn digits(text: &str) -> impl DoubleEndedIterator<Item = u8> {
    text.bytes().filter(u8::is_ascii_digit).map(|byte| byte - b'0')
}

fn whole_if(text: &str, accepted: bool) -> usize {
    if accepted { text.len() } else { 0 }
}

/// Masking twice changes nothing.
fn unmasked(text: &str) -> usize {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^["']?\[[A-Z0-9_]+_[0-9]+\]"#).expect("a valid pattern"));
    if PLACEHOLDER.is_match(text) { 0 } else { text.trim_end_matches(['.', ',', ';']).len() }
}

/// Not a plain word, as in "the password is wrong".
fn random(text: &str) -> usize {
    let text = &text[..unmasked(text)];
    let is_odd = |c: char| c.is_ascii_digit() || c.is_uppercase() || "@#$%^*+=".contains(c);
    whole_if(text, text.chars().skip(1).any(is_odd))
}

fn luhn(text: &str) -> usize {
    let doubled = |digit: u8| digit * 2 - if digit > 4 { 9 } else { 0 };
    let terms =
        digits(text).rev().enumerate().map(|(i, digit)| if i % 2 == 1 { doubled(digit) } else { digit });
    whole_if(text, terms.map(u32::from).sum::<u32>() % 10 == 0)
}

/// The match may run on into the next words, so the checksum says where the number ends.
fn iban(text: &str) -> usize {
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

fn ipv6(text: &str) -> usize {
    whole_if(text, text.parse::<Ipv6Addr>().is_ok() && digits(text).next().is_some())
}

fn not_a_date(text: &str) -> usize {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^(?:(?:19|20)\d\d-[01]\d-[0-3]\d|[0-3]?\d[.-][0-3]?\d[.-](?:19|20)\d\d)\b")
            .expect("a valid pattern")
    });
    whole_if(text, !DATE.is_match(text))
}

fn not_a_decimal(text: &str) -> usize {
    whole_if(text, text.matches('.').count() != 1 || text.parse::<f64>().is_err())
}

/// 700 000 000 is an amount.
fn not_round(text: &str) -> usize {
    whole_if(text, digits(text).rev().take(5).any(|digit| digit != 0))
}

fn dialled(text: &str) -> usize {
    if digits(text).count() >= 10 { not_a_date(text) } else { 0 }
}
