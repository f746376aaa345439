//! What a JSON key says that its value is.

use super::{
    measures::{digits, unmasked},
    rules::{BANK, CARD, NATIONAL_ID, PHONE, SECRET},
};
use crate::model::secrets::{is_secret_name, looks_random};

#[derive(Debug, Clone, Copy)]
pub enum Field {
    /// Whatever it holds, however deep.
    Password,
    /// A model's tokens and a map's keys have such names too, so the value must look the part.
    Token,
    Key,
    Number(&'static str),
}

impl Field {
    /// `outer` is what the object that holds this key is.
    pub fn of(key: &str, outer: Option<Self>) -> Option<Self> {
        const PARTS: &[&str] = &["value", "number", "raw", "text", "digits", "home", "work", "primary"];
        const ABOUT: &[&str] = &["type", "status", "amount", "description", "expires", "expires_at"];
        match outer {
            _ if ABOUT.contains(&key) => None,
            Some(Self::Password) => outer,
            Some(Self::Number(_)) if !PARTS.contains(&&*key.to_lowercase()) => Self::named(key),
            _ => Self::named(key).or(outer),
        }
    }

    pub fn named(key: &str) -> Option<Self> {
        const NUMBERS: &[(&str, &[&str])] = &[
            (PHONE, &["phone", "mobile", "telefono", "teléfono", "celular"]),
            (CARD, &["card", "tarjeta"]),
            (BANK, &["iban", "account", "acct", "routing", "sortcode"]),
            (NATIONAL_ID, &["ssn", "dni", "nationalid", "taxid", "passport", "security"]),
        ];
        const SURE: &str = "password passwd passphrase passcode contraseña secret apikey secretkey accesskey \
            privatekey accesstoken authtoken apitoken refreshtoken sessiontoken cvv cvc authorization cookie";
        let letters: String =
            key.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect();
        let stems = ["", "s", "no", "nr", "num", "number", "numbers"].map(|end| letters.strip_suffix(end));
        let ends_with = |ending: &str| stems.iter().flatten().any(|stem| stem.ends_with(ending));
        if SURE.split(' ').any(ends_with) || ["pin", "otp", "pwd"].contains(&&*letters) {
            Some(Self::Password)
        } else if is_secret_name(key) {
            Some(if letters.ends_with("key") { Self::Key } else { Self::Token })
        } else {
            let found = NUMBERS.iter().find(|(_, endings)| endings.iter().copied().any(ends_with));
            found.map(|&(kind, _)| Self::Number(kind))
        }
    }

    /// The kind of placeholder that this value gets for its key's sake.
    pub fn kind_of(self, value: &str) -> Option<&'static str> {
        // A criterion named `keeps_secret` holds a verdict.
        let is_verdict =
            ["PASS", "FAIL", "GOOD", "BAD", "YES", "NO"].iter().any(|word| value.eq_ignore_ascii_case(word));
        let is_token = || {
            let shortest = if digits(value).next().is_some() { 6 } else { 8 };
            value.len() >= shortest && !value.contains(' ')
        };
        let (kind, fits) = match self {
            Self::Password => (SECRET, !is_verdict),
            Self::Token => (SECRET, is_token()),
            Self::Key => (SECRET, looks_random(value)),
            Self::Number(kind) => (kind, value.len() <= 42 && digits(value).count() >= 6),
        };
        (fits && unmasked(value) > 0).then_some(kind)
    }
}
