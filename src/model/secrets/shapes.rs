//! The shapes that only a secret has.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{COMMON, SHORTEST};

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

pub fn find_shapes(text: &str) -> Vec<Range<usize>> {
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
