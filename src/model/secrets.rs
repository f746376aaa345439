//! Keeps secrets out of text. Every error, and every run on its way to the store, passes [`hide`].
//!
//! A secret is known by its value, which this process was given, or by a shape that nothing else has.
//! Looser guesses are for production text alone; see [`masking`](crate::analysis::masking).

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{Arc, LazyLock, PoisonError, RwLock},
};

use itertools::Itertools;
use memchr::memmem::Finder;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

use super::{AttemptText, Payload, TextSource};
use crate::Result;

pub const HIDDEN: &str = "[secret]";

/// A shorter value is too likely to be ordinary text as well.
const SHORTEST: usize = 6;
/// Development passwords that are also everyday words.
const COMMON: &[&str] = &["password", "postgres", "secret", "default", "example", "localhost", "ollama"];

/// Each begins with fixed text, so that a search skips ahead quickly. The secret is the group, where
/// there is one. None holds a quote or half of an escape, so JSON stays valid.
const SHAPES: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=:,-]|\\[nr/])*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    r"(?:sk-|[sr]k_live_|[sr]k_test_|gsk_|xai-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|whsec_|ya29\.)[\w-]{16,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"Bearer +([\w.~+/-]{16,}=*)",
    r#"uthorization\\?["']?: *\\?["']?(?:Basic|Bearer|Token) +([\w.~+/-]{8,}=*)"#,
    r"://[\w.%+-]*:([\w.%+~!$&*=^()#-]+)@",
    r"hooks\.slack\.com/[a-z]+/([\w/-]{16,})|/api/webhooks/([\w/-]{16,})",
    r#"(?:api[_-]?[kK]ey|API_KEY|_token|_TOKEN|_secret|_SECRET)\\?["']? ?[:=] ?\\?["']?([\w+/-]{16,}=*)"#,
];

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
        let json = serde_json::Value::from(value).to_string();
        let encoded = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
        let as_in_urls = encoded.replace("%2D", "-").replace("%2E", ".").replace("%5F", "_");
        for spelling in [value, &json[1..json.len() - 1], &encoded, &as_in_urls] {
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

/// Where the secrets are, in no order. They may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    [find_known(text), find_shapes(text)].concat()
}

fn find_known(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for finder in &KNOWN.read().unwrap_or_else(PoisonError::into_inner).finders {
        found.extend(finder.find_iter(text.as_bytes()).map(|at| at..at + finder.needle().len()));
    }
    found
}

fn find_shapes(text: &str) -> Vec<Range<usize>> {
    fn ascii(pattern: &str) -> Regex {
        Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern")
    }
    static ANY: LazyLock<Regex> = LazyLock::new(|| ascii(&SHAPES.join("|")));
    static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| SHAPES.iter().copied().map(ascii).collect());
    let mut found = Vec::new();
    if text.len() < SHORTEST || !ANY.is_match(text) {
        return found;
    }
    for shape in &*EACH {
        for groups in shape.captures_iter(text) {
            let Some(value) = groups.iter().flatten().last() else { continue };
            let is_whole = value.range() == groups.get_match().range();
            let is_password = text[value.end()..].starts_with('@') && groups[0].starts_with("://");
            let is_secret = if is_password {
                !COMMON.contains(&value.as_str())
            } else {
                is_made_up(value.as_str()) && (!is_whole || begins_a_word(&text[..value.start()]))
            };
            found.extend(is_secret.then(|| value.range()));
        }
    }
    found
}

/// Not a name, as `YOUR_API_KEY_GOES_HERE` and `sk-learn-is-a-library` are.
fn is_made_up(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
        || value.starts_with(['-', 'A'])
        || value.contains(char::is_uppercase) && value.contains(char::is_lowercase)
}

/// The `sk-` of `task-…` does not, and one after an escaped line break does.
fn begins_a_word(before: &str) -> bool {
    matches!(before.as_bytes(), [.., b'\\', b'n' | b'r' | b't'])
        || !before.ends_with(|c: char| c.is_ascii_alphanumeric())
}

pub fn holds_any(text: &str) -> bool {
    !find(text).is_empty()
}

pub fn hide(text: &str) -> Cow<'_, str> {
    without(text, find(text))
}

fn without(text: &str, secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    let (mut hidden, mut done) = (String::new(), 0);
    for at in secrets.into_iter().sorted_by_key(|at| at.start) {
        if at.start >= done {
            hidden.push_str(&text[done..at.start]);
            hidden.push_str(HIDDEN);
        }
        done = done.max(at.end);
    }
    if done == 0 { text.into() } else { (hidden + &text[done..]).into() }
}

pub fn hide_string(text: &mut String) {
    if let Cow::Owned(hidden) = hide(text) {
        *text = hidden;
    }
}

/// Call it after scoring. What the case itself says may be a right answer, or be sent to the app
/// again, so there a text that merely looks like a secret is kept.
pub fn hide_in(text: &mut AttemptText) {
    for (name, field) in AttemptText::FIELDS.into_iter().zip(text.fields_mut()) {
        let Some(Payload::Text(value) | Payload::Json(value)) = field else { continue };
        let is_of_case = ["input", "context", "expected"].contains(&name);
        if let Cow::Owned(hidden) = without(value, if is_of_case { find_known(value) } else { find(value) }) {
            *value = hidden;
        }
    }
    text.scores.iter_mut().flat_map(|score| score.fields_mut()).flatten().for_each(hide_string);
}

/// What a source says about a run.
pub fn hide_details(details: &mut BTreeMap<String, String>) {
    for (name, value) in details {
        if is_secret_name(name) && value.len() >= SHORTEST {
            *value = HIDDEN.into();
        }
        hide_string(value);
    }
}

/// The same texts, each as [`hide_in`] leaves it.
pub fn hidden(texts: Arc<dyn TextSource>) -> Arc<dyn TextSource> {
    struct Hidden(Arc<dyn TextSource>);

    impl TextSource for Hidden {
        fn text(&self, row: u32) -> Result<AttemptText> {
            let mut text = self.0.text(row)?;
            hide_in(&mut text);
            Ok(text)
        }
    }
    if texts.hides_secrets() { texts } else { Arc::new(Hidden(texts)) }
}
