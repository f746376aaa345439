//! Text as a stream of hashed words, the same whatever its letter case, spacing, punctuation or
//! JSON escaping.

use std::ops::Range;

/// The longest escape, `\u00e9`. A letter is read only when this much of the text is at hand.
pub const LOOKAHEAD: usize = 6;

#[derive(Debug, Clone, Default)]
pub struct Word {
    pub hash: u64,
    pub bytes: Range<u64>,
    /// From 0.
    pub line: u64,
}

#[derive(Default)]
pub struct Words {
    /// The word so far; its hash is 0 between words.
    word: Word,
    offset: u64,
}

/// The lower case of each ASCII letter and digit, and 0 for every other byte.
const PLAIN: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0_u8);
    while byte < 128 {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

fn mix(hash: u64, letter: u32) -> u64 {
    (hash.rotate_left(23) ^ u64::from(letter)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Words {
    /// Reads on from the last call, and says how many bytes it took. Unless `is_last`, it leaves a
    /// few for the next call.
    pub fn read(&mut self, text: &[u8], is_last: bool, mut each: impl FnMut(&Word)) -> usize {
        let end = if is_last { text.len() } else { text.len().saturating_sub(LOOKAHEAD) };
        let (mut word, offset, mut at) = (self.word.clone(), self.offset, 0);
        let mut close = |word: &mut Word, at: usize| {
            if word.hash != 0 {
                word.bytes.end = offset + at as u64;
                each(word);
                word.hash = 0;
            }
        };
        while at < end {
            if word.hash == 0 {
                word.bytes.start = offset + at as u64;
            }
            while let Some(letter @ 1..) = text[..end].get(at).map(|&byte| PLAIN[usize::from(byte)]) {
                word.hash = mix(word.hash, letter.into());
                at += 1;
            }
            match text[..end].get(at) {
                None => break,
                // Text that was escaped twice has its backslashes doubled.
                Some(b'\\') if text.get(at + 1) == Some(&b'\\') => at += 1,
                Some(b'\\' | 128..) => {
                    let (letter, length) = decode(&text[at..]);
                    if !letter.is_alphanumeric() {
                        close(&mut word, at);
                    } else if is_unspaced(letter) {
                        close(&mut word, at);
                        (word.hash, word.bytes.start) = (mix(0, letter.into()), offset + at as u64);
                        close(&mut word, at + length);
                    } else {
                        word.hash =
                            letter.to_lowercase().fold(word.hash, |hash, lower| mix(hash, lower.into()));
                    }
                    at += length;
                }
                Some(&byte) => {
                    close(&mut word, at);
                    word.line += u64::from(byte == b'\n');
                    at += 1;
                }
            }
        }
        if is_last {
            close(&mut word, at);
        }
        (self.word, self.offset) = (word, offset + at as u64);
        at
    }
}

/// The letter that `text` starts with, and its length. Whatever is no letter is a space, as are
/// letters past U+FFFF, which JSON splits in two.
fn decode(text: &[u8]) -> (char, usize) {
    let utf8 = |length: usize| str::from_utf8(text.get(..length)?).ok();
    let letter = match text {
        [b'\\', b'n' | b'r' | b't' | b'b' | b'f', ..] => Some((' ', 2)),
        [b'\\', b'u', ..] => utf8(6)
            .and_then(|escape| u32::from_str_radix(&escape[2..], 16).ok())
            .map(|code| (char::from_u32(code).unwrap_or(' '), 6)),
        [0xc0..0xe0, ..] => utf8(2).and_then(|letter| letter.chars().next()).zip(Some(2)),
        [0xe0..0xf0, ..] => utf8(3).and_then(|letter| letter.chars().next()).zip(Some(3)),
        _ => None,
    };
    letter.unwrap_or((' ', 1))
}

/// Thai, Lao, Chinese and Japanese put no spaces between words, so each letter counts as one.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0e00}'..='\u{0eff}' | '\u{2e80}'..='\u{9fff}')
}

pub fn hashes(text: &str) -> Vec<u64> {
    let mut hashes = Vec::new();
    Words::default().read(text.as_bytes(), true, |word| hashes.push(word.hash));
    hashes
}
