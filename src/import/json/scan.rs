//! The grammar: standard JSON, and Python's `NaN` and `Infinity`.

use std::ops::Range;

use crate::{Error, import::limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// More bytes may complete the value.
    Truncated,
    InvalidAt(usize),
    TooDeep,
}

impl Fault {
    pub fn explain(self, bytes: &[u8]) -> Error {
        match self {
            Self::Truncated => Error::new("the JSON stops in the middle of a value")
                .hint("The file may have been cut short. Write or copy it again."),
            Self::InvalidAt(at) => {
                let near = String::from_utf8_lossy(&bytes[at..bytes.len().min(at + 24)]);
                Error::new(format!("not valid JSON at {:?}", near.lines().next().unwrap_or_default()))
                    .hint("Correct the JSON there, or write the file again.")
            }
            Self::TooDeep => limits::too_deep(),
        }
    }
}

#[inline]
pub fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
        at += 1;
        // Indentation is a third of a pretty-printed log.
        while let Some(word) = bytes[at..].first_chunk() {
            let spaces = (u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8])).trailing_zeros() / 8;
            at += spaces as usize;
            if spaces < 8 {
                break;
            }
        }
    }
    at
}

/// Most strings are short keys, for which one word's arithmetic beats a call to `memchr`.
#[inline]
fn next_quote(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::from_le_bytes([1; 16]);
    if let Some(word) = bytes.first_chunk() {
        let zero_at_quotes = u128::from_le_bytes(*word) ^ (ONES * b'"' as u128);
        let found = zero_at_quotes.wrapping_sub(ONES) & !zero_at_quotes & (ONES << 7);
        if found != 0 {
            return Some(found.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr(b'"', bytes)
}

/// `start` is the opening quote.
#[inline]
pub(super) fn string_end(bytes: &[u8], start: usize) -> Result<usize, Fault> {
    let mut at = start + 1;
    loop {
        at += next_quote(&bytes[at..]).ok_or(Fault::Truncated)?;
        let backslashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        at += 1;
        if backslashes % 2 == 0 {
            return Ok(at);
        }
    }
}

pub fn is_number(token: &[u8]) -> bool {
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let count = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &bytes[count..])
    }
    let rest = || {
        let unsigned = token.strip_prefix(b"-").unwrap_or(token);
        let mut rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned))?;
        if let [b'.', fraction @ ..] = rest {
            rest = after_digits(fraction)?;
        }
        match rest {
            [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => {
                after_digits(exponent)
            }
            _ => Some(rest),
        }
    };
    rest().is_some_and(<[u8]>::is_empty)
}

#[inline]
fn scalar_end(bytes: &[u8], start: usize) -> Result<usize, Fault> {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+');
    let end = start + bytes[start..].iter().take_while(is_part).count();
    match &bytes[start..end] {
        b"true" | b"false" | b"null" | b"NaN" | b"Infinity" | b"-Infinity" => Ok(end),
        token if is_number(token) => Ok(end),
        _ if end == bytes.len() => Err(Fault::Truncated),
        _ => Err(Fault::InvalidAt(start)),
    }
}

#[inline]
fn byte_at(bytes: &[u8], at: usize) -> Result<u8, Fault> {
    bytes.get(at).copied().ok_or(Fault::Truncated)
}

/// Reads `"key": `, and gives the key with its quotes and the start of the value.
#[inline]
pub(super) fn key(bytes: &[u8], start: usize) -> Result<(Range<usize>, usize), Fault> {
    if byte_at(bytes, start)? != b'"' {
        return Err(Fault::InvalidAt(start));
    }
    let end = string_end(bytes, start)?;
    let colon = skip_space(bytes, end);
    match byte_at(bytes, colon)? {
        b':' => Ok((start..end, skip_space(bytes, colon + 1))),
        _ => Err(Fault::InvalidAt(colon)),
    }
}

/// Checks the value that starts at `at`, and gives the position after it.
#[inline]
pub fn value_end(bytes: &[u8], at: usize) -> Result<usize, Fault> {
    if bytes.get(at) == Some(&b'"') { string_end(bytes, at) } else { any_value_end(bytes, at) }
}

fn any_value_end(bytes: &[u8], mut at: usize) -> Result<usize, Fault> {
    let mut closers = [0; limits::DEPTH];
    let mut depth = 0;
    loop {
        at = match byte_at(bytes, at)? {
            b'"' => string_end(bytes, at)?,
            opener @ (b'{' | b'[') => {
                let closer = if opener == b'{' { b'}' } else { b']' };
                let inside = skip_space(bytes, at + 1);
                if byte_at(bytes, inside)? != closer {
                    *closers.get_mut(depth).ok_or(Fault::TooDeep)? = closer;
                    depth += 1;
                    at = if opener == b'{' { key(bytes, inside)?.1 } else { inside };
                    continue;
                }
                inside + 1
            }
            _ => scalar_end(bytes, at)?,
        };
        loop {
            let Some(&closer) = closers[..depth].last() else { return Ok(at) };
            at = skip_space(bytes, at);
            match byte_at(bytes, at)? {
                b',' => {
                    at = skip_space(bytes, at + 1);
                    if closer == b'}' {
                        at = key(bytes, at)?.1;
                    }
                    break;
                }
                byte if byte == closer => (at, depth) = (at + 1, depth - 1),
                _ => return Err(Fault::InvalidAt(at)),
            }
        }
    }
}

/// As [`value_end`] for the object at `start`, and shows `member` each key and value.
pub fn object_end(
    bytes: &[u8],
    start: usize,
    mut member: impl FnMut(Range<usize>, Range<usize>),
) -> Result<usize, Fault> {
    let mut at = skip_space(bytes, start + 1);
    if byte_at(bytes, at)? == b'}' {
        return Ok(at + 1);
    }
    loop {
        let (name, value) = key(bytes, at)?;
        let end = value_end(bytes, value)?;
        member(name, value..end);
        at = skip_space(bytes, end);
        match byte_at(bytes, at)? {
            b',' => at = skip_space(bytes, at + 1),
            b'}' => return Ok(at + 1),
            _ => return Err(Fault::InvalidAt(at)),
        }
    }
}

pub fn is_valid(text: &str) -> bool {
    value_end(text.as_bytes(), 0) == Ok(text.len())
}

/// The keys and values in the text of an object, or the items of an array with empty keys. Where
/// the text is cut short, the last value is what remains of it.
#[derive(Default)]
pub struct Children<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Children<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, at: 0 }
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = (&'a str, &'a str);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let bytes = self.text.as_bytes();
        let start =
            matches!(bytes.get(self.at)?, b'{' | b'[' | b',').then(|| skip_space(bytes, self.at + 1))?;
        let (name, value) = if bytes[0] == b'{' { key(bytes, start).ok()? } else { (0..0, start) };
        let end = match value_end(bytes, value) {
            Err(Fault::Truncated) => bytes.len(),
            end => end.ok()?,
        };
        self.at = skip_space(bytes, end);
        Some((&self.text[name], &self.text[value..end]))
    }
}
