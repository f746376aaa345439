//! An answer in the form that the phrase lists are written in.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// Lower-case words and marks with a space on each side, and contractions spelled out. A quotation
/// or a piece of code is a single `"`, since its doubt is someone else's.
pub struct Words {
    pub text: String,
    /// Where each word starts in `text`, and where it stands in the answer.
    places: Vec<(usize, Range<usize>)>,
}

impl Words {
    /// A mark with no partner this near is an inch sign or a slip.
    const LONGEST_QUOTATION: usize = 1000;

    pub fn of(answer: &str) -> Self {
        let mut words = Self { text: String::with_capacity(answer.len() * 5 / 4 + 2), places: Vec::new() };
        words.text.push(' ');
        let mut quoted_until = 0;
        for (start, word) in answer.split_word_bound_indices() {
            let at = start..start + word.len();
            if start < quoted_until || matches!(word, "*" | "_") {
                continue;
            }
            if let Some(end) = Self::quotation_end(answer, &at) {
                quoted_until = end;
                words.push("\"", start..end);
            } else if word.contains('\n') {
                words.push(".", at);
            } else if !word.trim().is_empty() {
                words.push(word.trim().trim_matches('_'), at);
            }
        }
        words
    }

    /// The part of the answer that a range of `text` came from.
    pub fn source(&self, at: Range<usize>) -> Range<usize> {
        let word_at = |byte| &self.places[self.places.partition_point(|place| place.0 <= byte) - 1].1;
        word_at(at.start).start..word_at(at.end - 1).end
    }

    fn push(&mut self, word: &str, at: Range<usize>) {
        let start = self.text.len();
        self.places.push((start, at));
        if word.is_ascii() {
            self.text.push_str(word);
            self.text[start..].make_ascii_lowercase();
        } else {
            // Lowering is slow, and most scripts have no case.
            let lowered = word.contains(char::is_uppercase).then(|| word.to_lowercase());
            let straight = |letter| if matches!(letter, '’' | '‘' | 'ʼ') { '\'' } else { letter };
            self.text.extend(lowered.as_deref().unwrap_or(word).chars().map(straight));
        }
        let word = &self.text[start..];
        let spelled_out = match word {
            "can't" | "cant" | "cannot" => Some((word.len(), "can not")),
            "won't" => Some((word.len(), "will not")),
            "dont" => Some((2, " not")),
            "it's" | "that's" | "there's" => Some((2, " is")),
            "i'm" => Some((2, " am")),
            "i'd" => Some((2, " would")),
            _ => word.ends_with("n't").then_some((3, " not")),
        };
        if let Some((cut, ending)) = spelled_out {
            self.text.truncate(self.text.len() - cut);
            self.text.push_str(ending);
        }
        self.text.push(' ');
    }

    fn quotation_end(answer: &str, mark: &Range<usize>) -> Option<usize> {
        let closer = match &answer[mark.clone()] {
            "`" if answer[mark.start..].starts_with("```") => "```",
            same @ ("\"" | "'" | "`") => same,
            "“" => "”",
            "‘" => "’",
            "«" => "»",
            _ => return None,
        };
        let (before, rest) = (&answer[..mark.start], &answer[mark.end..]);
        if before.ends_with(char::is_alphanumeric) {
            return None;
        }
        let near =
            if closer == "```" { rest } else { &rest[..rest.floor_char_boundary(Self::LONGEST_QUOTATION)] };
        // An apostrophe is followed by a letter, and a closing mark is not.
        let mut ends = near.match_indices(closer).map(|(at, _)| mark.end + at + closer.len());
        let end = ends.find(|&end| !answer[end..].starts_with(char::is_alphanumeric))?;
        let is_whole_answer = before.trim_end().is_empty() && answer[end..].trim_start().is_empty();
        (!is_whole_answer).then_some(end)
    }
}
