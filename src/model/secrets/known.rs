//! The secret values that this process has been given, starting with those of its environment.

use std::{
    collections::BTreeSet,
    ops::Range,
    sync::{LazyLock, PoisonError, RwLock},
};

use itertools::Itertools;
use memchr::memmem::Finder;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{COMMON, HIDDEN, SHORTEST};

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(|| {
    let mut known = Known::default();
    for (name, value) in std::env::vars_os() {
        if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
            known.add_url(value);
            // Such a variable may also say where a key is kept.
            if is_secret_name(name) && !std::path::Path::new(value).exists() {
                known.add(value);
            }
        }
    }
    RwLock::new(known)
});

#[derive(Default)]
struct Known {
    spellings: BTreeSet<String>,
    finders: Vec<Finder<'static>>,
}

impl Known {
    fn add(&mut self, value: &str) {
        let value = value.trim();
        if value.len() < SHORTEST || value == HIDDEN || COMMON.contains(&&*value.to_lowercase()) {
            return;
        }
        let encoded = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
        let as_in_urls = encoded.replace("%2D", "-").replace("%2E", ".").replace("%5F", "_");
        let in_json = [in_json(value), in_ascii(&in_json(value))];
        // JSON within a JSON string is escaped once more.
        let nested = in_json.each_ref().map(|once| self::in_json(once));
        let in_urls = [as_in_urls.replace("%20", "+"), as_in_urls, encoded];
        for spelling in
            [value].into_iter().chain(in_json.iter().chain(&nested).chain(&in_urls).map(String::as_str))
        {
            if self.spellings.insert(spelling.into()) {
                self.finders.push(Finder::new(spelling).into_owned());
            }
        }
        if let Some(("Bearer" | "Basic" | "Token", token)) = value.split_once(' ') {
            self.add(token);
        }
    }

    fn add_url(&mut self, address: &str) {
        let Ok(url) = reqwest::Url::parse(address) else { return };
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (user, password) = (decoded(url.username()), url.password().map(decoded));
        if password.is_some() || looks_random(&user) {
            self.add(url.password().unwrap_or(url.username()));
            self.add(password.as_ref().unwrap_or(&user));
        }
        for (name, value) in url.query_pairs() {
            if is_secret_name(&name) || looks_random(&value) {
                self.add(&value);
            }
        }
    }
}

fn in_json(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json[1..json.len() - 1].into()
}

/// As Python's `json.dumps` writes it.
fn in_ascii(json: &str) -> String {
    let spell = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(spell).collect()
}

fn learn(add: impl FnOnce(&mut Known)) {
    add(&mut KNOWN.write().unwrap_or_else(PoisonError::into_inner));
}

/// From now on this value is hidden, also as JSON and URLs spell it.
pub fn remember(value: &str) {
    learn(|known| known.add(value));
}

/// Remembers an address's credentials.
pub fn remember_url(url: &str) {
    learn(|known| known.add_url(url));
}

/// Remembers what is secret of a variable, header or setting that an app is given.
pub fn remember_setting(name: &str, value: &str) {
    remember_url(value);
    let is_commit = value.len() == 40 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_secret_name(name) || looks_random(value) && !is_commit && !value.contains([' ', '/']) {
        remember(value);
    }
}

/// `OPENAI_API_KEY` and `x-auth-token` are. `MAX_TOKENS`, `sort_key` and `KEY_FILE` are not.
pub fn is_secret_name(name: &str) -> bool {
    const ENDINGS: &str = "password passwd passphrase passcode contraseña secret token apikey secretkey \
        accesskey privatekey authorization cookie credential credentials signature webhook webhookurl";
    const LAST_WORDS: &[&str] = &["key", "pass", "auth", "sig", "pat"];
    const HARMLESS: &str = "sort cache primary foreign partition group row id object trace public \
        publishable eos bos pad stop page next max first last per must should";
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect_vec();
    if words.iter().rev().nth(1).is_some_and(|word| HARMLESS.split(' ').contains(word)) {
        return false;
    }
    let joined = words.concat();
    words.last().is_some_and(|word| LAST_WORDS.contains(word))
        || ENDINGS.split(' ').any(|ending| joined.ends_with(ending))
}

/// Has a long stretch of letters and digits mixed, as no name of a model or a region has.
pub fn looks_random(value: &str) -> bool {
    let is_mixed =
        |run: &str| run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic);
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= 16 && is_mixed(run))
}

pub fn find_known(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for finder in &KNOWN.read().unwrap_or_else(PoisonError::into_inner).finders {
        found.extend(finder.find_iter(text.as_bytes()).map(|at| at..at + finder.needle().len()));
    }
    found
}
